"""`table`: a result as a table for a paper."""

import os
from collections.abc import Callable, Sequence
from typing import Literal

import pandas as pd

from ambiguity_fit.analysis.comparison import Comparison
from ambiguity_fit.analysis.contrasts import simple_effects
from ambiguity_fit.analysis.people.types import Types
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.description import prior_rows
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.base import statistic_name
from ambiguity_fit.reporting.naming import meaning_of, neutral_value
from ambiguity_fit.reporting.paper.formats import WRITERS, PaperTable
from ambiguity_fit.reporting.paper.rounding import estimate_columns, interval, number
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.studies.loading import load
from ambiguity_fit.studies.robustness_tables import Robustness
from ambiguity_fit.tables.record import counted

DAGGER = "\N{DAGGER}"
_INTERVALS = "Values are posterior medians with equal-tailed 95% credible intervals."
_POSITIVE = "P(> 0) is the posterior probability that the value is above 0."
_DIFFERENCE = "An effect written [b - a] is the median person's value at b less that at a."
# What a table calls each statistic of a parameter, and how its note explains that.
_STATISTICS = {
    "sd": (
        "spread",
        "A spread is half the distance from the 16th to the 84th percentile of people, net of "
        "any predictors.",
    ),
    "effect_sd": ("spread of effect", "The spread of an effect is its SD between people."),
    "reliability": (
        "reliability",
        "A reliability is the correlation between a person's latent values at two levels.",
    ),
}


def table(
    result: Fit | Comparison | Types | Robustness | PathLike,
    which: str | None = None,
    format: Literal["markdown", "latex", "html"] = "markdown",
    *,
    parameters: Sequence[str] | str = (),
) -> str:
    """Return a table for a paper, with a title and a note, rounded to suit each interval.

    Args:
        result: A fit, a comparison, types or a robustness study, or where it was saved.
        which: For a fit, "estimates" (the default), "effects", "simple-effects", "correlations" or
            "priors". Other results have only one table.
        format: "markdown", "latex", or "html", which is a page to open and paste into Word.
        parameters: The parameters whose estimates or effects to list. By default, all.
    """
    if format not in WRITERS:
        raise InputError(unknown_name("format", format, WRITERS))
    opened = load(result) if isinstance(result, str | os.PathLike) else result
    if not (makers := TABLES.get(type(opened).__name__)):
        raise InputError(
            f"There is no table for {type(opened).__name__}. Give a fit, a comparison, types or a "
            "robustness study."
        )
    which = next(iter(makers)) if which is None else which
    if which not in makers:
        raise InputError(unknown_name("table", which, makers))
    names = [parameters] if isinstance(parameters, str) else list(parameters)
    if names and which not in ("estimates", "effects", "simple-effects"):
        raise InputError(f"Only estimates and effects can be cut to some parameters, not {which}.")
    return WRITERS[format](makers[which](opened, *names))


def estimates_table(fit: Fit, *names: str) -> PaperTable:
    plan, rows = fit.plan, fit.group()
    if not plan.has_population:
        rows = pd.concat([part for part in (fit.subjects(), rows) if len(part)])
        rows = rows.iloc[pd.factorize(rows["parameter"])[0].argsort(kind="stable")]
    rows = _of_parameters(plan, rows, names)
    parts = [_parts(plan, name) for name in rows["parameter"]]
    statistics = _statistics(plan)
    labels = [f"{name}, {statistics[kind][0]}" if kind else name for name, kind in parts]
    is_split = rows["level"].ne("").groupby(rows["parameter"].to_numpy()).transform("any")
    levels = rows["level"].mask(is_split & (rows["level"] == ""), "Average")
    notes = [
        _INTERVALS,
        *(["Each parameter is that of the median person."] if plan.has_population else []),
    ]
    notes += [statistics[kind][1] for kind in dict.fromkeys(kind for _, kind in parts) if kind]
    return _of_fit(
        fit,
        "Estimates",
        rows,
        {"Parameter": labels, "Level": list(levels)},
        [*notes, *_meanings(plan, [name for name, _ in parts])],
        [neutral_value(plan, name) for name in rows["parameter"]],
    )


def effects_table(fit: Fit, *names: str) -> PaperTable:
    if (rows := fit.effects()).empty:
        raise InputError('This fit has no effects. Fit it with a formula, such as "phi ~ group".')
    rows = _of_parameters(fit.plan, rows, names)
    index = fit.plan.task.index.capitalize()
    words = {"Parameter": rows["parameter"], index: rows["level"], "Effect": rows["term"]}
    kinds = rows.drop_duplicates("meaning")
    notes = [
        _INTERVALS,
        _POSITIVE,
        *(f"{row.term}: {row.meaning}." for row in kinds.itertuples() if "[" not in row.term),
    ]
    if rows["term"].str.contains("[", regex=False).any():
        notes.append(_DIFFERENCE)
    if rows["term"].str.contains(":", regex=False).any():
        notes.append(
            "A colon marks an interaction on the latent scale, restated in the parameter's units."
        )
    notes += _meanings(fit.plan, list(rows["parameter"]))
    return _of_fit(fit, "Effects", rows, {k: list(cells) for k, cells in words.items()}, notes)


def simple_effects_table(fit: Fit, *names: str) -> PaperTable:
    if (rows := simple_effects(fit)).empty:
        raise InputError('This fit has no interaction, as "phi ~ group * drug" would give it.')
    rows = _of_parameters(fit.plan, rows, names)
    headings = {"parameter": "Parameter", "level": fit.plan.task.index.capitalize()}
    headings |= {"term": "Effect", "within": "Within"}
    words = {heading: list(rows[name]) for name, heading in headings.items()}
    notes = [_INTERVALS, _POSITIVE, _DIFFERENCE, *_meanings(fit.plan, list(rows["parameter"]))]
    return _of_fit(fit, "Simple effects", rows, words, notes)


def correlations_table(fit: Fit) -> PaperTable:
    if (rows := fit.correlations()).empty:
        raise InputError("This fit has no correlations. Name what to correlate with --correlate.")
    words = {"Between": list(rows["first"]), "And": list(rows["second"])}
    about = (
        "Correlations are between people's latent values, free of trial noise and net of any "
        "predictors."
    )
    return _of_fit(fit, "Correlations", rows, words, [_INTERVALS, _POSITIVE, about])


def priors_table(fit: Fit) -> PaperTable:
    plan, rows = fit.plan, []
    for name, text in prior_rows(plan):
        meaning = meaning_of(plan, name)
        if option := plan.declared.options.get(name):
            meaning, text = option.meaning, text.removesuffix(f" ({option.meaning})")
        rows.append([name, meaning, text])
    headings = ("Parameter", "Meaning", "Prior or value")
    note = (
        "Where a parameter is given as a function of x, x is its latent value. The second argument "
        "of a Normal distribution is its standard deviation."
    )
    words = dict(zip(headings, map(list, zip(*rows, strict=True)), strict=True))
    return PaperTable(f"Priors and settings of the {plan.declared.name} model", words, {}, note)


def comparison_table(comparison: Comparison) -> PaperTable:
    rows = comparison.table
    ends = rows[["lower", "upper"]].to_numpy(float)[1:]
    numbers = {
        "ELPD": [number(value, 1) for value in rows["elpd_loo"]],
        "SE": [number(value, 1) for value in rows["se"]],
        "Effective parameters": [number(value, 1) for value in rows["p_loo"]],
        "Difference": ["", *(number(value, 1) for value in rows["elpd_diff"].iloc[1:])],
        "95% interval": ["", *(interval(lower, upper, 1) for lower, upper in ends)],
    }
    unit = "participants" if comparison.subjects["subject"].nunique() > 1 else "trials"
    left_out = "participant" if comparison.leave_out == "subject" else comparison.leave_out
    note = (
        f"ELPD is the expected log predictive density of a left-out {left_out}, summed over "
        f"{left_out}s. Higher is better. Differences are from the best model. Standard errors (SE) "
        f"and confidence intervals take {unit} as the unit."
    )
    title = _warned("Comparison of models", rows["converged"].all())
    words = {"Model": list(rows["model"])}
    return PaperTable(title, words, numbers, " ".join([note, *comparison.messages]))


def types_table(types: Types) -> PaperTable:
    title = _warned("Share of the population that each model describes", types.converged)
    numbers = estimate_columns(types.table, [None] * len(types.table))
    note = " ".join([_INTERVALS, *types.messages])
    return PaperTable(title, {"Model": list(types.table["model"])}, numbers, note)


def robustness_table(result: Robustness) -> PaperTable:
    order = pd.factorize(result.estimates["quantity"])[0].argsort(kind="stable")
    rows = result.estimates.iloc[order].merge(result.table[["variant", "elpd_diff", "converged"]])
    numbers = estimate_columns(rows)
    numbers["Median"] = _marked(numbers["Median"], rows["determined"] & rows["converged"])
    numbers["ELPD difference"] = [number(value, 1) for value in rows["elpd_diff"]]
    first = rows["quantity"].mask(rows["quantity"].duplicated(), "")
    notes = [
        _INTERVALS,
        "Each variant changes one thing. A negative ELPD difference means that it predicts "
        "left-out trials worse than the fitted model.",
    ]
    if not (rows["determined"] & rows["converged"]).all():
        notes.append(f"{DAGGER} Not determined, or not converged, and so not to be interpreted.")
    words = {"Quantity": list(first), "Variant": list(rows["variant"])}
    return PaperTable("Estimates under other specifications", words, numbers, " ".join(notes))


# For each kind of result, its tables. The first is the default.
TABLES: dict[str, dict[str, Callable[..., PaperTable]]] = {
    "Fit": {
        "estimates": estimates_table,
        "effects": effects_table,
        "simple-effects": simple_effects_table,
        "correlations": correlations_table,
        "priors": priors_table,
    },
    "Comparison": {"comparison": comparison_table},
    "Types": {"types": types_table},
    "Robustness": {"robustness": robustness_table},
}


def _of_fit(
    fit: Fit,
    subject: str,
    rows: pd.DataFrame,
    words: dict[str, list[str]],
    notes: list[str],
    references: Sequence[float | None] | None = None,
) -> PaperTable:
    """Finish a table of a fit's estimates, with whatever its checks put in doubt."""
    numbers = estimate_columns(rows, references)
    words = {name: cells for name, cells in words.items() if any(cells)}
    if "determined" in rows and not rows["determined"].all():
        numbers["Median"] = _marked(numbers["Median"], rows["determined"])
        notes = [
            *notes,
            f"{DAGGER} The data do not determine this value, which leans on its prior.",
        ]
    if fit.checks.describes_data is False:
        notes = [*notes, "Posterior predictive checks showed that the model misses the data."]
    people = counted(len(fit.plan.subjects), "participant")
    title = _warned(
        f"{subject} under the {fit.plan.declared.name} model ({people})", fit.checks.converged
    )
    return PaperTable(title, words, numbers, " ".join(notes))


def _marked(cells: list[str], known: pd.Series) -> list[str]:
    return [x if is_known else DAGGER + x for x, is_known in zip(cells, known, strict=True)]


def _warned(title: str, converged: bool) -> str:
    return title if converged else f"NOT CONVERGED, DO NOT REPORT. {title}"


def _statistics(plan: Plan) -> dict[str, tuple[str, str]]:
    """Return the usual statistics, and those of each grouping, such as site."""
    known = dict(_STATISTICS)
    for name in (grouping.column.name for _, grouping in plan.groupings):
        about = f"The spread by {name} is that between its levels."
        known[f"{name}_sd"] = f"spread by {name}", about
        known[f"by_{name}"] = f"by {name}", f"Values by {name} are partially pooled."
    return known


def _parts(plan: Plan, name: str) -> tuple[str, str]:
    """Split a row's name, such as phi_sd, into its parameter and its statistic."""
    names = [*plan.terms, *(name for each in plan.composites for name in each.meanings)]
    named = {statistic_name(k, kind): (k, kind) for k in names for kind in _statistics(plan)}
    return (name, "") if name in plan.terms else named.get(name, (name, ""))


def _of_parameters(plan: Plan, rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Keep the rows about the named parameters, in that order, or else all."""
    about = [_parts(plan, name)[0] for name in rows["parameter"]]
    for name in names:
        if name not in about:
            raise InputError(unknown_name("parameter in this table", name, dict.fromkeys(about)))
    kept = [k for name in dict.fromkeys(names) for k, one in enumerate(about) if one == name]
    return (rows.iloc[kept] if names else rows).reset_index(drop=True)


def _meanings(plan: Plan, names: list[str]) -> list[str]:
    meanings = {name: meaning_of(plan, name) for name in names}
    return [f"{name}: {meaning}." for name, meaning in meanings.items() if meaning]
