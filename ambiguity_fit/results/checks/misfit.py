"""Whether the model describes the data. docs/checks.md gives the thresholds and their reasons."""

import json
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import bdtrc, chdtrc, ndtri

from ambiguity_fit.model.declarations import RESPONSES, STATED
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.observations import column_named
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.plain import Shared, Varying
from ambiguity_fit.model.terms.predictors import Predictor
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Arrays, distinct
from ambiguity_fit.results.checks import carried, selection
from ambiguity_fit.results.checks.extensions import LARGE_GAIN, gains
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.results.checks.replication import replicated_means, split_keys
from ambiguity_fit.results.summaries import Summaries
from ambiguity_fit.tables.cells import cell_text
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.trials import Trials

KINDS = (
    *("miss", "missed column", "missed subjects", selection.KIND, carried.KIND),
    *("needs option", "needs attitude", "careless", "capped"),
)

REPLICATES = 400
_FALSE_ALARM = 0.005  # for each way of splitting the trials
# To count, a miss must exceed both a share of one answer's sd and a share of the response scale.
_LEAST_EFFECT = 0.2
_LEAST_MISS = {"stated": 0.01, "choice": 0.05}
_LEAST_TRIALS = 10  # in a group. The mean of fewer answers with slips is far from Normal.
_LEAST_OUTSIDE = 0.1  # of the subjects
_MOST_CARELESS = 0.25  # of the answers
_NEAR_CAP, _MOST_CAPPED = 0.95, 0.25  # of the cap, and of the subjects
_MOST_COLUMNS = 3  # that are reported, since several may be copies of one


def misfit_findings(
    trials: Trials,
    observed: pd.DataFrame,
    plan: Plan,
    sampled: Arrays,
    summaries: Summaries,
    seed: int,
) -> list[Finding]:
    """Return each way in which the model fails to describe the answers."""
    evaluator = Evaluator(plan, sampled, REPLICATES)
    misses = answer_findings(trials, observed, evaluator, np.random.default_rng(seed))
    return [*misses, *careless_findings(plan, summaries.group), *_capped(plan, summaries)]


def answer_findings(
    trials: Trials, observed: pd.DataFrame, evaluator: Evaluator, rng: np.random.Generator
) -> list[Finding]:
    """Return the ways in which people's answers differ from those of a model or a mixture."""
    plans = [part.plan for part, _ in evaluator.parts]
    plan, task, table = evaluator.plan, TASKS[trials.task], trials.numbered
    if usual := task.splits(table):
        main = [pd.DataFrame({name: column_named(task.name, table, name) for name in usual[0]})]
        shown = table.loc[observed.index, task.shown(table)]
    else:  # only the agents know what describes a trial
        read = list(dict.fromkeys(name for each in plans for name in each.declared.columns))
        shown = table.loc[observed.index, read]
        main = [_quarters(shown[name]).to_frame() for name in read]
    columns = carried.grouping_columns(
        table, observed, [name for each in plans for name in carried.used_columns(each)]
    )
    # An attitude shows on some trials only, so its misses would be diluted by the others.
    parts = task.telling_parts(observed).to_frame("part")
    predictors = {name: column for each in plans for name, column in each.predictors.items()}
    levels = {name: _binned(predictor, observed) for name, predictor in predictors.items()}
    of_columns = {name: x for name, x in columns.items() if not _follows_from(x, shown)}
    keys = {
        **{("trials", str(k)): x for k, x in enumerate([*main, _recurring(shown)])},
        **{("predictor", k): x.to_frame("level").join(parts) for k, x in levels.items()},
        **{("column", k): x.to_frame("level").join(parts) for k, x in of_columns.items()},
    }
    if plan.has_population:
        keys["subjects", "whole"] = observed[["subject"]]
        keys["subjects", "parts"] = observed[["subject"]].join(parts)
    splits = {key: split_keys(observed, x) for key, x in keys.items() if len(x.columns)}
    means = replicated_means(evaluator, observed, list(splits.values()), rng)
    tables = dict(zip(splits, map(_scored, means), strict=True))

    def misses(kind: str, alarm: float = _FALSE_ALARM) -> dict[str, dict[str, Any]]:
        found = {k: _miss(x, plan, alarm) for (of, k), x in tables.items() if of == kind}
        return {name: figures for name, figures in found.items() if figures}

    findings, advice = _option_findings(evaluator, observed)
    for figures in list(misses("trials", _FALSE_ALARM / max(len(main), 1)).values())[:1]:
        findings.insert(0, Finding("miss", "warn", "", figures | {"advice": advice}))
    for name, figures in misses("predictor").items():
        owner = next(each for each in plans if name in each.predictors)
        findings.append(Finding("miss", "warn", name, figures | _rivals(owner, name)))
    by_column = (
        carried.people_findings(evaluator, columns, observed["subject"]) if not plans[1:] else []
    )
    for name, figures in misses("column", carried.FALSE_ALARM / max(len(of_columns), 1)).items():
        if name not in (finding.subject for finding in by_column):
            formula = carried.formula_with(plan, next(iter(plan.estimates)), name)
            by_column.append(Finding("missed column", "warn", name, figures | {"formula": formula}))
    of_subjects = (_missed_subjects(x, plan) for (of, _), x in tables.items() if of == "subjects")
    findings += [*by_column[:_MOST_COLUMNS], *islice(filter(None, of_subjects), 1)]
    picked = task.is_adaptive(table)[observed.index] & (observed["response"] == "choice")
    return findings + selection.adaptive_findings(evaluator, observed[picked])


def _option_findings(evaluator: Evaluator, observed: pd.DataFrame) -> tuple[list[Finding], str]:
    """Return a finding if an option would help much, and what to advise about any other miss."""
    plans, found = [part.plan for part, _ in evaluator.parts], gains(evaluator, observed)
    large = [gain for gain in found if gain.by_answer >= LARGE_GAIN]
    if not found:
        return [], plans[0].agent.remedy(plans[0].constants)
    settings = {
        f"{gain.extension.option} = {json.dumps(gain.extension.value)}": gain.total
        for gain in large or found
    }
    attitudes = (x.estimates.get(x.agent.attitude.name) for x in plans if x.agent.attitude)
    has_attitude = any(term and term.n_latents for term in attitudes)
    # With no attitude of their own, people gain from anything that acts on an option's odds.
    for extension, total, _ in large if not has_attitude else ():
        if plans[0].agent.is_by_option(extension.parameter.name):
            return [Finding("needs attitude", "warn", "", {"gain": total})], ""
    if large:
        return [Finding("needs option", "warn", "", {"gains": settings})], ""
    if not has_attitude:
        return [], plans[0].agent.remedy(plans[0].constants)
    return [], f"Of the options, {next(iter(settings))} would help most."


def _recurring(shown: pd.DataFrame) -> pd.DataFrame:
    """Blank the stimuli that are too rare to check, so that they take no room."""
    if shown.columns.empty:
        return shown
    _, stimulus = distinct(shown, list(shown))
    return shown.where(
        pd.Series(np.bincount(stimulus)[stimulus] >= _LEAST_TRIALS, shown.index), axis=0
    )


def _follows_from(column: pd.Series, shown: pd.DataFrame) -> bool:
    """Whether a column only restates stimuli that are checked by themselves."""
    if shown.columns.empty:
        return False
    by_stimulus = column.groupby(distinct(shown, list(shown))[1])
    return by_stimulus.nunique().max() == 1 and by_stimulus.size().median() >= _LEAST_TRIALS


def _rivals(plan: Plan, predictor: str) -> dict[str, list[str]]:
    """Return a parameter that a predictor may act on too, and then those that it does act on."""
    has_formula = [k for k, term in plan.having(Regression).items() if predictor in term.predictors]
    others = [name for name in plan.estimates if name not in has_formula]
    return {"parameters": [*others, *has_formula][:1] + has_formula}


def _binned(predictor: Predictor, observed: pd.DataFrame) -> pd.Series:
    """Return each trial's level, or which quarter of a number's values it lies in."""
    values = pd.Series(predictor.values(observed), observed.index)
    if predictor.levels:
        return values.map(dict(enumerate(predictor.levels)))
    return _quarters(values)


def _quarters(values: pd.Series) -> pd.Series:
    """Name the quarter of a number's values that each lies in. Text stays as it is."""
    if values.dtype.kind not in "iuf":
        return values
    quarters = values.groupby(
        pd.qcut(values, 4, duplicates="drop") if values.nunique() > 5 else values
    )
    low, high = (quarters.transform(end).map("{:.4g}".format) for end in ("min", "max"))
    return low.mask(low != high, low + " to " + high).where(values.notna())


def _scored(table: pd.DataFrame) -> pd.DataFrame:
    """Add each group's `miss`, its `z` score, and the `least` miss that would matter."""
    miss, stated = table["observed"] - table["median"], table.index.isin(list(STATED), level=-1)
    # The sd of a share of choices is floored, so that one surprising choice is not a large z.
    sd = np.maximum(table["sd"], np.where(stated, 1e-9, 1 / table["trials"]))
    least = np.where(stated, _LEAST_MISS["stated"], _LEAST_MISS["choice"])
    effect = _LEAST_EFFECT * table["sd"] * np.sqrt(table["trials"])
    return table.assign(miss=miss, spread=sd, z=miss / sd, least=np.maximum(least, effect))


def _miss(table: pd.DataFrame, plan: Plan, false_alarm: float) -> dict[str, Any]:
    """Describe the worst miss that is large, and significant after Bonferroni correction."""
    table = table[(table["trials"] >= _LEAST_TRIALS) & table.index.get_level_values(0).notna()]
    # A share near 0 or 1 has a long tail, so its variance is taken half-way to the observed one.
    usual, halfway = table["median"], table["median"] + table["miss"] / 2
    further = (halfway * (1 - halfway) - usual * (1 - usual)).clip(lower=0) / table["trials"]
    further = further.mask(table.index.isin(list(STATED), level=-1), 0.0)
    z = table["miss"].abs() / np.sqrt(table["spread"] ** 2 + further)
    is_sure = z > -ndtri(false_alarm / 2 / max(len(table), 1))
    missed = table[table["outside"] & is_sure & (table["miss"].abs() > table["least"])]
    if missed.empty:
        return {}
    worst = missed.iloc[missed["miss"].abs().argmax()]
    *labels, response = worst.name
    where = dict(zip(table.index.names, map(cell_text, labels), strict=False))
    return {
        "where": where,
        "place": plan.task.place(where),
        "response": response,
        "mean": plan.task.responses[response].mean,
        "groups": len(missed),
        "of": len(table),
        "observed": float(worst["observed"]),
        "predicted": worst[["median", "lower", "upper"]].astype(float).tolist(),
    }


def _missed_subjects(table: pd.DataFrame, plan: Plan) -> Finding | None:
    """Test whether subjects' means miss their predictions more often, or by more, than chance."""
    outside = table[table["outside"] & (table["miss"].abs() > table["least"])]
    by_count = bdtrc(len(outside) - 1, len(table), 0.05)
    # Each score is capped, so that one odd person does not condemn the model.
    by_size = chdtrc(len(table), (table["z"].clip(-3, 3) ** 2).sum())
    ordered = outside["miss"].abs().sort_values(ascending=False, kind="stable")
    who = ordered.index.unique("subject").tolist()
    if min(by_count, by_size) > _FALSE_ALARM / 2 or len(who) < _LEAST_OUTSIDE * len(plan.subjects):
        return None
    figures = {
        "who": who,
        "of": len(plan.subjects),
        "typical": float(ordered.median()),
        "lapse_is_shared": "lapse" in plan.having(Shared) and "lapses" in plan.options,
    }
    return Finding("missed subjects", "warn", "", figures)


def careless_findings(plan: Plan, group: pd.DataFrame) -> list[Finding]:
    """Find rates so high that the agent explains little of the answers."""
    rates = {p.name for k in plan.responses for p in RESPONSES[k].parameters if 0 in p.ends}
    rows = group[group["parameter"].isin(rates)]
    rows = rows[rows["determined"] | (rows["lower"] > _MOST_CARELESS / 2)]
    highest = rows.sort_values("median", ascending=False).drop_duplicates("parameter")
    return [
        Finding("careless", "warn", row.parameter, {"estimate": [row.median, row.lower, row.upper]})
        for row in highest.itertuples()
        if row.median > _MOST_CARELESS
    ]


def _capped(plan: Plan, summaries: Summaries) -> list[Finding]:
    """Find parameters that pile up at a bound of their link which lies inside their domain."""
    findings, subjects = [], summaries.subjects
    for name, term in (plan.having(Varying) | plan.having(Regression)).items():
        least, most = plan.parameters[name].domain
        link, rows = parse_link(term.link), subjects[subjects["parameter"] == name]
        medians = rows.loc[rows["level"] == "", "median"]
        for cap in link(np.array([-np.inf, np.inf])).tolist() if link.is_bounded else ():
            count = int((medians / cap > _NEAR_CAP).sum()) if cap and least < cap < most else 0
            if count > _MOST_CAPPED * len(medians):
                unbounded = "x" if least < 0 else "exp(x)"
                wider = unbounded if np.isinf(most) else "tanh(x)"
                figures = {"cap": cap, "count": count, "of": len(medians), "link": wider}
                findings.append(Finding("capped", "warn", name, figures))
    return findings
