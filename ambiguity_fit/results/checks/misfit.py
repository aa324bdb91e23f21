"""Whether the model describes the data. docs/checks.md gives the thresholds and their reasons."""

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
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.results.checks import selection
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.results.checks.replication import replicated_means, split_keys
from ambiguity_fit.results.summaries import Summaries
from ambiguity_fit.tables.cells import cell_text
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.trials import Trials

KINDS = ("miss", "missed subjects", selection.KIND, "careless", "capped")

_REPLICATES = 400
_FALSE_ALARM = 0.005  # for each way of splitting the trials
# To count, a miss must exceed both a share of one answer's sd and a share of the response scale.
_LEAST_EFFECT = 0.2
_LEAST_MISS = {"stated": 0.01, "choice": 0.05}
_LEAST_OUTSIDE = 0.1  # of the subjects
_MOST_CARELESS = 0.25  # of the answers
_NEAR_CAP, _MOST_CAPPED = 0.95, 0.25  # of the cap, and of the subjects


def misfit_findings(
    trials: Trials,
    observed: pd.DataFrame,
    plan: Plan,
    sampled: Arrays,
    summaries: Summaries,
    seed: int,
) -> list[Finding]:
    """Return each way in which the model fails to describe the answers."""
    task, table = TASKS[trials.task], trials.numbered
    main = pd.DataFrame(
        {name: column_named(task.name, table, name) for name in task.splits(table)[0]}
    )
    # An attitude shows on some trials only, so its misses would be diluted by the others.
    parts = task.telling_parts(observed).to_frame("part")
    by_trials = {"": main} | {
        name: parts.assign(level=_binned(predictor, observed))[["level", "part"]]
        for name, predictor in plan.predictors.items()
    }
    by_subject = [observed[["subject"]], observed[["subject"]].join(parts)] * plan.has_population
    splits = [split_keys(observed, keys) for keys in (*by_trials.values(), *by_subject)]
    evaluator, rng = Evaluator(plan, sampled, _REPLICATES), np.random.default_rng(seed)
    tables = list(map(_scored, replicated_means(evaluator, observed, splits, rng)))
    misses = [_miss(name, table, plan) for name, table in zip(by_trials, tables, strict=False)]
    of_subjects = (_missed_subjects(table, plan) for table in tables[len(by_trials) :])
    misses.append(next(filter(None, of_subjects), None))
    picked = task.is_adaptive(table)[observed.index] & (observed["response"] == "choice")
    misses += selection.adaptive_findings(evaluator, observed[picked])
    return [*filter(None, misses), *_careless(plan, summaries), *_capped(plan, summaries)]


def _binned(predictor: Predictor, observed: pd.DataFrame) -> pd.Series:
    """Return each trial's level, or which quarter of a number's values it lies in."""
    values = pd.Series(predictor.values(observed), observed.index)
    if predictor.levels:
        return values.map(dict(enumerate(predictor.levels)))
    quarters = values.groupby(
        pd.qcut(values, 4, duplicates="drop") if values.nunique() > 5 else values
    )
    low, high = (quarters.transform(end).map("{:.4g}".format) for end in ("min", "max"))
    return low.mask(low != high, low + " to " + high)


def _scored(table: pd.DataFrame) -> pd.DataFrame:
    """Add each group's `miss`, its `z` score, and the `least` miss that would matter."""
    miss, stated = table["observed"] - table["median"], table.index.isin(list(STATED), level=-1)
    # The sd of a share of choices is floored, so that one surprising choice is not a large z.
    sd = np.maximum(table["sd"], np.where(stated, 1e-9, 1 / table["trials"]))
    least = np.where(stated, _LEAST_MISS["stated"], _LEAST_MISS["choice"])
    effect = _LEAST_EFFECT * table["sd"] * np.sqrt(table["trials"])
    return table.assign(miss=miss, z=miss / sd, least=np.maximum(least, effect))


def _miss(split: str, table: pd.DataFrame, plan: Plan) -> Finding | None:
    """Find groups of trials whose miss is large, and significant after Bonferroni correction."""
    is_sure = table["outside"] & (table["z"].abs() > -ndtri(_FALSE_ALARM / 2 / len(table)))
    # Small groups are skipped, because the mean of a few answers with slips is far from Normal.
    missed = table[is_sure & (table["miss"].abs() > table["least"]) & (table["trials"] >= 10)]
    if missed.empty:
        return None
    worst = missed.iloc[missed["miss"].abs().argmax()]
    *labels, response = worst.name
    where = dict(zip(table.index.names, map(cell_text, labels), strict=False))
    figures = {
        "where": where,
        "place": plan.task.place(where),
        "response": response,
        "mean": plan.task.responses[response].mean,
        "groups": len(missed),
        "of": len(table),
        "observed": float(worst["observed"]),
        "predicted": worst[["median", "lower", "upper"]].astype(float).tolist(),
    }
    if not split:
        return Finding("miss", "warn", "", figures | {"advice": plan.agent.remedy(plan.constants)})
    has_formula = [k for k, term in plan.having(Regression).items() if split in term.predictors]
    others = [k for k in (*plan.having(Varying), *plan.having(Regression)) if k not in has_formula]
    figures["parameters"] = [*others, *has_formula][:1] + has_formula
    return Finding("miss", "warn", split, figures)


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


def _careless(plan: Plan, summaries: Summaries) -> list[Finding]:
    """Find rates so high that the agent explains little of the answers."""
    rates = {p.name for k in plan.responses for p in RESPONSES[k].parameters if 0 in p.ends}
    rows = summaries.group[summaries.group["parameter"].isin(rates)]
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
