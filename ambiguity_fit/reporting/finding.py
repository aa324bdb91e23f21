"""A fit's verdict and its finding, in plain words."""

from typing import NamedTuple

import pandas as pd

from ambiguity_fit.analysis.contrasts import simple_effects
from ambiguity_fit.declarations import DerivedQuantity
from ambiguity_fit.errors import listed
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.model.terms.predictors import MAX_COMBINATIONS
from ambiguity_fit.results.checks import misfit
from ambiguity_fit.results.checks.determination import (
    correlation_findings,
    differing_levels,
    effect_findings,
    main_ridges,
)
from ambiguity_fit.results.checks.wording import interval, message
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.tables.record import counted


class Verdict(NamedTuple):
    """What heads a page. Its `tone` is "good", "warn" or "bad"."""

    tone: str
    headline: str
    details: list[str]


def verdict_of(fit: Fit) -> Verdict:
    sampler, *others = fit.findings()
    doubts = [finding for finding in others if finding.severity != "note"]
    details = list(map(message, [sampler, *doubts]))
    if not fit.checks.converged:
        return Verdict("bad", "This fit did not converge. Do not report it.", details)
    kinds, undetermined = {finding.kind for finding in doubts}, fit.checks.undetermined
    ridges = main_ridges(fit.ridges, fit.plan)
    on_ridge = listed(dict.fromkeys(key.name for key in ridges))
    of_sampling = ["moved", "low energy", "max depth"]
    buts = {
        "the data need checking": "data" in kinds,
        f"{on_ridge} lies on a ridge": bool(ridges),
        f"it does not determine {listed(undetermined)}": bool(undetermined and not ridges),
        "the model does not describe the data": not kinds.isdisjoint(misfit.KINDS),
        "its sampling needs a second look": not kinds.isdisjoint(of_sampling),
        "part of the Model has no effect": "idle setting" in kinds,
    }
    if said := [text for text, holds in buts.items() if holds]:
        return Verdict("warn", f"The fit converged, but {', and '.join(said)}.", details)
    headline = "The fit converged, the data determine it, and the model describes them."
    return Verdict("good", headline, details)


def finding_of(fit: Fit) -> list[str]:
    """Sum up a fit in a few sentences, marking any estimate that the checks put in doubt."""
    plan, derived = fit.plan, fit.plan.derived
    table = pd.concat([table for table in (fit.group(), fit.subjects()) if len(table)])
    overall = table[table["level"] == ""].drop_duplicates("parameter").set_index("parameter")
    if derived and derived.name in overall.index and derived.parameter in plan.declared.neutral:
        by_level = table.drop_duplicates(["parameter", "level"])
        levels = differing_levels(by_level, fit.effects(), plan)
        if len(levels):
            said = _attitude_by_level(fit, table, levels, derived)
        else:
            said = _attitude(fit, overall, derived)
        for name in derived.beyond.keys() & plan.terms.keys():
            is_estimated = name in overall.index
            size = _value(overall.loc[name]) if is_estimated else f"{plan.fixed.get(name, 0):g}"
            said[0] = f"{derived.beyond[name].format(size)} Beyond that: {said[0]}"
        said += [message(each) for each in fit.findings() if each.kind == "out of reach"]
    else:
        whose = "The median person has" if plan.has_population else "This person has"
        rows = overall[overall.index.isin(plan.parameters)]
        values = listed(f"{name} {_value(row)}" for name, row in rows.iterrows())
        said = [f"{whose} {values}."] if len(rows) else []
    for name in (name for name in plan.estimates if name in overall.index):
        if sentence := plan.parameters[name].sentence:
            said.append(_value(overall.loc[name]).join(sentence.rsplit("{}", 1)))
    said += [message(each) for each in fit.findings() if each.kind == "unidentified"]
    if plan.equivalents:
        group = fit.group()
        means = group[
            (group["parameter"] == plan.equivalents.usual[0]) & group["level"].isin(plan.entries)
        ]
        by_entry = (
            f"{_value(row)} for {plan.task.index} {row.level}" if row.level else _value(row)
            for _, row in means.iterrows()
        )
        said += [plan.equivalents.sentence.format(listed(by_entry))] if len(means) else []
    for each in plan.composites:
        rows = fit.group().query("parameter == @each.name and level in @each.labels")
        by_label = (f"{_value(row)} for {row.level}" for _, row in rows.iterrows())
        said += [each.sentence.format(listed(by_label))] if len(rows) else []
    said += map(message, effect_findings(fit.effects(), plan))
    if len(simple := simple_effects(fit)):
        said.append(
            "With an interaction, each effect above is an average that may describe no condition. "
            "These are the effects within conditions."
        )
        said += map(message, effect_findings(simple, plan))
    said += map(message, correlation_findings(fit.correlations()))
    if not fit.checks.converged:
        caveat = "What follows is provisional and may be wrong, because the fit did not converge."
        said.insert(0, caveat)
    return said


def _attitude(fit: Fit, overall: pd.DataFrame, derived: DerivedQuantity) -> list[str]:
    name = derived.parameter
    attitude, size = overall.loc[name], overall.loc[derived.name]
    who = "the median person" if fit.plan.has_population else "this person"
    numbers = (
        f"{name} is {_value(attitude)}, where {fit.plan.declared.neutral[name]:g} is neutral. "
        f"That is a {derived.name} of {_value(size)} {derived.meaning}."
    )
    if not attitude["determined"]:
        return [
            f"These data cannot say whether {who} is averse to ambiguity. Largely by the priors, "
            + numbers
        ]
    said = [f"{who.capitalize()} {_side(size)}: {numbers}"]
    if fit.plan.has_population and name not in fit.plan.having(Shared):
        people = fit.subjects().query("parameter == @derived.name and level == ''")
        known = people[people["determined"]]
        averse, seeking = (known["lower"] > 0).sum(), (known["upper"] < 0).sum()
        if len(people):
            said.append(
                f"Of {counted(len(people), 'subject')}, the 95% interval shows aversion in "
                f"{averse} and seeking in {seeking}, and leaves it open for "
                f"{len(people) - averse - seeking}."
            )
    return said


def _attitude_by_level(
    fit: Fit, table: pd.DataFrame, levels: pd.DataFrame, derived: DerivedQuantity
) -> list[str]:
    """Describe each level and give no average, in which aversion and seeking could cancel out."""
    name, neutral = derived.parameter, fit.plan.declared.neutral[derived.parameter]
    who = "the median person" if fit.plan.has_population else "this person"
    attitudes = table[table["parameter"] == name].drop_duplicates("level").set_index("level")
    return [
        f"The attitude is given for each level. {name} is neutral at {neutral:g}, "
        f"and a {derived.name} is the {derived.meaning}.",
        *(
            f"For {row['level']}, {who} {_side(row)}: {name} is "
            f"{_value(attitudes.loc[row['level']])}, a {derived.name} of {_value(row)}."
            for _, row in levels.head(MAX_COMBINATIONS).iterrows()
        ),
    ]


def _side(row: pd.Series) -> str:
    if not row["determined"]:
        return "has an attitude that these data do not determine"
    if row["lower"] > 0 or row["upper"] < 0:
        return "is averse to ambiguity" if row["lower"] > 0 else "seeks ambiguity"
    return "cannot be told from neutral"


def _value(row: pd.Series) -> str:
    doubt = "" if row["determined"] else " (not determined)"
    return interval([row["median"], row["lower"], row["upper"]]) + doubt
