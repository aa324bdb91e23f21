"""A fit's verdict and its finding, in plain words."""

from typing import NamedTuple

import pandas as pd

from ambiguity_fit.agents.registry import get_agent
from ambiguity_fit.errors import listed
from ambiguity_fit.fitting.checks import effect_messages, ridge_messages
from ambiguity_fit.fitting.result import Fit
from ambiguity_fit.reporting.fit_plots import neutral_value
from ambiguity_fit.tables.record import counted


class Verdict(NamedTuple):
    """`tone` is good, warn or bad."""

    tone: str
    headline: str
    details: list[str]


def verdict_of(fit: Fit) -> Verdict:
    checks = fit.checks
    details = [checks.messages[0], *ridge_messages(fit.ridges, fit.plan, fit.observed())]
    details += fit.trials.warnings
    if not checks.converged:
        return Verdict("bad", "This fit did not converge. Do not report it.", details)
    if fit.ridges:
        names = listed(dict.fromkeys(key.parameter for key in fit.ridges))
        return Verdict("warn", f"The fit converged, but {names} lies on a ridge.", details)
    if checks.undetermined:
        headline = f"The fit converged, but does not determine {listed(checks.undetermined)}."
        return Verdict("warn", headline, details)
    if fit.trials.warnings:
        return Verdict("warn", "The fit converged, but check the data first.", details)
    return Verdict("good", "The fit converged, and the data determine it.", details)


def finding_of(fit: Fit) -> list[str]:
    """Return a few sentences. What the checks doubt is never stated as a result."""
    probe = get_agent(fit.plan.agent).probe(fit.observed())
    table = pd.concat([own for own in (fit.group(), fit.subjects()) if len(own)])
    overall = table[table["level"] == ""].drop_duplicates("parameter").set_index("parameter")
    if probe and probe.name in overall.index and neutral_value(fit, probe.name) is not None:
        said = _attitude(fit, overall, probe.parameter, probe.meaning)
        if "penalty" in fit.plan.parameters:
            given = f"{fit.plan.fixed.get('penalty', 0):g}"
            size = _value(overall.loc["penalty"]) if "penalty" in overall.index else given
            said[0] = (
                f"Any mask costs a chance of {size}, whatever its width. Beyond that: {said[0]}"
            )
    else:
        whose = "The median person has" if fit.plan.has_population else "This person has"
        own = overall[overall.index.isin(fit.plan.parameters)]
        said = [
            f"{whose} {listed(f'{name} {_value(row)}' for name, row in own.iterrows())}."
        ] * bool(len(own))
    if fit.plan.estimated_per_urn:
        means = fit.group().query("parameter == 'belief_mean' and level in @fit.plan.urns")
        each = (
            f"{_value(row)}{f' for urn {row.level}' * bool(row.level)}"
            for _, row in means.iterrows()
        )
        said += [f"On average, people believe the share to be {listed(each)}."] * bool(len(means))
    said += effect_messages(fit.effects(), probe)
    if not fit.checks.converged:
        said.insert(
            0, "What follows is provisional and may be wrong, because the fit did not converge."
        )
    return said


def _attitude(fit: Fit, overall: pd.DataFrame, name: str, meaning: str) -> list[str]:
    attitude, premium = overall.loc[name], overall.loc["premium"]
    who = "the median person" if fit.plan.has_population else "this person"
    numbers = (
        f"{name} is {_value(attitude)}, where {neutral_value(fit, name):g} is neutral. That is a "
        f"premium of {_value(premium)} {meaning}."
    )
    if not attitude["determined"]:
        return [
            f"These data cannot say whether {who} is averse to ambiguity. Largely by the priors, "
            + numbers
        ]
    side = "cannot be told from neutral"
    if premium["lower"] > 0 or premium["upper"] < 0:
        side = "is averse to ambiguity" if premium["lower"] > 0 else "seeks ambiguity"
    said = [f"{who.capitalize()} {side}: {numbers}"]
    if fit.plan.has_population and name not in fit.plan.shared:
        people = fit.subjects().query("parameter == 'premium' and level == ''")
        known = people[people["determined"]]
        averse, seeking = (known["lower"] > 0).sum(), (known["upper"] < 0).sum()
        said += [
            f"Of {counted(len(people), 'subject')}, the 95% interval shows aversion in {averse} "
            f"and seeking in {seeking}, and leaves it open for {len(people) - averse - seeking}."
        ] * bool(len(people))
    return said


def _value(row: pd.Series) -> str:
    doubt = "" if row["determined"] else " (not determined)"
    return f"{row['median']:.3g} [{row['lower']:.3g}, {row['upper']:.3g}]{doubt}"
