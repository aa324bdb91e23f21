"""Findings on what the data determine: ridges, estimates that repeat their prior, and effects."""

from typing import Any

import pandas as pd

from ambiguity_fit.model.plan import Plan
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.results.ridges import Key, Ridges
from ambiguity_fit.results.summaries import UNDETERMINED_BELOW, WEAK_BELOW, Summaries
from ambiguity_fit.tables.labels import labelled

ESTIMATE = ["median", "lower", "upper"]


def main_ridges(ridges: Ridges, plan: Plan) -> Ridges:
    """Leave out the ridges of what is estimated only so that nothing leaks into the rest."""
    return {key: x for key, x in ridges.items() if not plan.is_incidental(key.name, key.term)}


def ridge_findings(ridges: Ridges, plan: Plan, observed: pd.DataFrame) -> list[Finding]:
    """Describe each ridge once, from the first parameter on it."""
    findings: list[Finding] = []
    told: set[Key] = set()
    for key, partners in main_ridges(ridges, plan).items():
        median = key._replace(statistic="")
        # Skip the spread of a parameter that is already reported, and a ridge with no new partner.
        if median in told and (median != key or told.issuperset(partners)):
            continue
        told |= {key, *partners}
        names, what = {partner.parameter for partner in partners}, key.in_words(plan)
        figures = {
            "what": f"group {what}" if plan.has_population and not key.term else what,
            "partners": {partner.in_words(plan): r for partner, r in partners.items()},
            "with_beliefs": bool(plan.equivalents and names.intersection(plan.equivalents.names)),
            "advice": plan.agent.advise(plan.topic(key.name), names, observed),
        }
        findings.append(Finding("ridge", "warn", key.name, figures))
    return findings


def prior_findings(summaries: Summaries, plan: Plan, observed: pd.DataFrame) -> list[Finding]:
    """Report group parameters whose posterior is little narrower than their prior."""
    group = _underived(plan, summaries.group)
    group = group[~is_incidental(plan, group)]
    lost = group[group["contraction"] < UNDETERMINED_BELOW]
    weak = group[group["determined"] & (group["contraction"] < WEAK_BELOW)]
    advice = (plan.agent.advise(plan.topic(name), (), observed) for name in lost["parameter"])

    def figures(rows: pd.DataFrame) -> dict[str, object]:
        names = list(map(labelled, rows["parameter"], rows["level"]))
        return {"names": names, "of_group": plan.has_population}

    advised = {"advice": " ".join(dict.fromkeys(filter(None, advice)))}
    return [
        *([Finding("undetermined", "warn", "", figures(lost) | advised)] if len(lost) else []),
        *([Finding("weak", "note", "", figures(weak))] if len(weak) else []),
    ]


def is_incidental(plan: Plan, rows: pd.DataFrame) -> pd.Series:
    return pd.Series(map(plan.is_incidental, rows["parameter"], rows["level"]), rows.index, bool)


def identification_findings(summaries: Summaries, plan: Plan) -> list[Finding]:
    """Name the levels that the trials cannot identify, and give what they identify instead."""
    findings, effects = [], summaries.effects
    for name in dict.fromkeys(k for k, _ in plan.unidentified if k in plan.estimates):
        reported = pd.concat([summaries.group, summaries.subjects]).query("parameter == @name")
        lost = [k for k in reported["level"].unique() if k and (name, k) in plan.unidentified]
        known = effects[(effects["parameter"] == name) & effects["determined"]]
        combined = known[known["term"].str.startswith("(")]
        figures = {"levels": lost, "estimates": _by_term(combined if len(combined) else known)}
        findings.append(Finding("unidentified", "warn", name, figures))
    return findings


def reach_findings(summaries: Summaries, plan: Plan) -> list[Finding]:
    """Say so if the derived quantity lies beyond what the trials could have shown."""
    if not ((derived := plan.derived) and derived.reach):
        return []
    table = summaries.group if plan.has_population else summaries.subjects
    rows = table[(table["parameter"] == derived.name) & table["determined"]]
    beyond = rows[~rows["median"].between(*derived.reach)]
    figures = {"levels": beyond["level"].tolist(), "why": derived.out_of_reach}
    return [Finding("out of reach", "note", derived.name, figures)] if len(beyond) else []


def effect_findings(effects: pd.DataFrame, plan: Plan) -> list[Finding]:
    effects = _underived(plan, effects)
    known, clear = effects["determined"], is_clear(effects)
    asked = ~effects["parameter"].isin(plan.inherited)
    kinds = {
        "clear effects": asked & known & clear,
        "unclear effects": asked & known & ~clear,
        "lost effects": asked & ~known,
        "other effects": ~asked & known & clear,
    }
    return [
        Finding(kind, "note", "", {"estimates": _by_term(effects[chosen])})
        for kind, chosen in kinds.items()
        if chosen.any()
    ]


def correlation_findings(pairs: pd.DataFrame) -> list[Finding]:
    known, clear = pairs["determined"], is_clear(pairs)
    kinds = {
        "clear correlations": clear,
        "unclear correlations": known & ~clear,
        "lost correlations": ~known & ~clear,
    }
    return [
        Finding(kind, "note", "", {"estimates": by_pair(pairs[chosen])})
        for kind, chosen in kinds.items()
        if chosen.any()
    ]


def by_pair(pairs: pd.DataFrame) -> dict[str, list[float]]:
    return {
        f"{row.first} with {row.second}": [row.median, row.lower, row.upper]
        for row in pairs.itertuples()
    }


def is_clear(rows: pd.DataFrame) -> pd.Series:
    """Whether each 95% interval excludes 0."""
    return (rows["lower"] > 0) | (rows["upper"] < 0)


def differing_levels(group: pd.DataFrame, effects: pd.DataFrame, plan: Plan) -> pd.DataFrame:
    """Return the derived quantity's levels, if their average would misdescribe some of them."""
    if plan.derived is None:
        return group.iloc[:0]
    levels = group[(group["parameter"] == plan.derived.name) & (group["level"] != "")]
    if (plan.derived.parameter, "") in plan.unidentified:  # so there is no average to give
        return levels[levels["determined"]]
    sides = (levels["lower"] > 0).astype(int) - (levels["upper"] < 0)
    is_misleading = _levels_differ(effects, plan.derived.parameter) or sides.nunique() > 1
    return levels if is_misleading else levels.iloc[:0]


def _levels_differ(effects: pd.DataFrame, parameter: str) -> bool:
    known = effects[(effects["parameter"] == parameter) & effects["determined"]]
    return bool(is_clear(known[known["term"].str.endswith("]")]).any())


def level_findings(summaries: Summaries, plan: Plan) -> list[Finding]:
    levels = differing_levels(summaries.group, summaries.effects, plan)
    if plan.derived is None or levels.empty or (plan.derived.parameter, "") in plan.unidentified:
        return []
    rows = summaries.group.set_index(["parameter", "level"]).loc[plan.derived.parameter]
    estimates = {level: rows.loc[level, ESTIMATE].tolist() for level in levels["level"]}
    is_shown = _levels_differ(summaries.effects, plan.derived.parameter)
    kind = "levels differ" if is_shown else "levels may differ"
    return [Finding(kind, "note", plan.derived.parameter, {"estimates": estimates})]


def subject_findings(summaries: Summaries, plan: Plan) -> list[Finding]:
    subjects, group = summaries.subjects, summaries.group
    flagged = subjects[subjects["contraction"] < UNDETERMINED_BELOW]
    flagged = flagged[~is_incidental(plan, flagged)]
    known_for_group = set(group.loc[group["determined"], "parameter"])
    findings = []
    for name in [*plan.parameters, *(each.name for each in plan.composites[:1])]:
        who = flagged.loc[flagged["parameter"] == name, "subject"].drop_duplicates().tolist()
        if not who:
            continue
        kind = "undetermined subjects"
        if not plan.has_population:
            kind = "undetermined alone"
        elif len(who) > len(plan.subjects) / 2 and name in known_for_group:
            kind = "alike subjects"
        findings.append(Finding(kind, "note", name, {"who": who, "of": len(plan.subjects)}))
    return findings


def _underived(plan: Plan, table: pd.DataFrame) -> pd.DataFrame:
    return table[table["parameter"] != (plan.derived.name if plan.derived else "")]


def _by_term(effects: pd.DataFrame) -> dict[str, list[float]]:
    return {effect_name(row): [row.median, row.lower, row.upper] for row in effects.itertuples()}


def effect_name(row: Any) -> str:
    """Name a row of a table of effects or of contrasts."""
    within = f" within {row.within}" if getattr(row, "within", "") else ""
    return f"{row.term} on {labelled(row.parameter, row.level)}{within}"
