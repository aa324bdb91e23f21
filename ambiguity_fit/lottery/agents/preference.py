"""A plain preference for one source over another, between options that have the same odds.

If nothing else differs, no amount says how strong it is. An attitude could then explain a person
who always takes one source only by running to its limit, so the preference has its own scale.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import SHARE, Constants, Decision, Parameter, Population
from ambiguity_fit.lottery.task import OUTCOMES, has_mask
from ambiguity_fit.model.terms.predictors import PREFIX
from ambiguity_fit.numerics.arrays import Arrays, Tensors

PREFERENCE = Parameter(
    "preference",
    "chance of choosing one source over another at the same odds and prizes; 0.5 is no preference",
    Population("expit(x)", "Normal(0, 1.5)", "HalfNormal(2.5)"),
    typical="LogitNormal(1, 1.5)",
    domain=SHARE,
    optional=True,
    family="preference",
)
_NEARLY = 1e-12


def find_sources(stimuli: pd.DataFrame) -> dict[str, float]:
    """Number the sources that meet at the same odds. The others are set against the first."""
    if "rival" not in stimuli:
        return {}
    return {name: float(k) for k, name in enumerate(stimuli["rival"].cat.categories[1:])}


def members(sources: Sequence[str]) -> tuple[Parameter, ...]:
    return tuple(
        replace(
            PREFERENCE,
            name=PREFERENCE.name + (f"_{k}" if len(sources) > 2 else ""),
            meaning=f"chance of choosing {source} over {sources[0]} at the same odds and prizes",
            sentence=f"At the same odds and prizes, {source} is chosen over {sources[0]} with a "
            "chance of {}.",
        )
        for k, source in enumerate(sources[1:], start=1)
    )


def is_contest(stimuli: pd.DataFrame) -> pd.Series:
    """Whether two sources meet at the same odds."""
    return stimuli["rival"] != "" if "rival" in stimuli else pd.Series(False, stimuli.index)


def is_plain(stimuli: pd.DataFrame) -> pd.Series:
    """Whether a trial's options differ in their source alone, and a preference should decide it."""
    contest = is_contest(stimuli)
    return contest & (contest.any() and not _why_not(stimuli))


def _has_same_outcomes(stimuli: pd.DataFrame) -> np.ndarray:
    outcomes = stimuli[OUTCOMES].to_numpy()
    return (outcomes[:, :2] == outcomes[:, 2:]).all(axis=1)


def _why_not(stimuli: pd.DataFrame) -> str:
    contest = is_contest(stimuli)
    if not _has_same_outcomes(stimuli[contest]).all():
        return "prizes differ where two sources meet, and so put a price on each"
    masked = ~contest & has_mask(stimuli)
    for name in stimuli.filter(regex=f"^{PREFIX}(?!(ref_)?source$)") if masked.any() else ():
        if set(stimuli.loc[contest, name]).isdisjoint(stimuli.loc[masked, name]):
            column = name.removeprefix(PREFIX)
            return (
                f"a formula's {column} gives an attitude of their own to the trials of two sources"
            )
    return ""


def decide(options: Constants, stimuli: pd.DataFrame) -> list[Decision]:
    if "sources" not in options:
        return [Decision(PREFERENCE.name, {PREFERENCE.name: 0.5}, False, "")]
    values = {member.name: 0.5 for member in members(list(options["sources"]))}
    if reason := _why_not(stimuli):
        return [Decision(PREFERENCE.name, values, False, reason)]
    reason = "some options differ in nothing but their source. No attitude applies to those trials"
    decisions = [Decision(PREFERENCE.name, values, True, reason)]
    if (is_contest(stimuli) | (stimuli["response"] != "choice")).all():
        reason = "no choice is between options of different value"
        decisions.append(Decision("sensitivity", {"sensitivity": 1.0}, False, reason))
    return decisions


def prepare(rows: pd.DataFrame, constants: Constants) -> Arrays:
    """Return, by source and row, 1 if it is the lottery's and -1 if it is the reference's."""
    if "rival" not in rows or "sources" not in constants:
        return {}
    sides = [
        1.0 * (rows["rival"] == source) - (rows["ref_rival"] == source)
        for source in list(constants["sources"])[1:]
    ]
    is_priced = ~(is_contest(rows) & _has_same_outcomes(rows))
    return {"source_sides": np.array(sides), "is_priced": is_priced.to_numpy()}


def with_preference(
    lead: TensorVariable, params: Tensors, data: Tensors, constants: Constants
) -> TensorVariable:
    """Add the preference to each row's lead, in the unit that sensitivity makes log-odds of."""
    names = [member.name for member in members(list(constants.get("sources", ())))]
    held = [k for k, name in enumerate(names) if name in params and constants.get(name) != 0.5]
    if "source_sides" not in data or not held:
        return lead
    log_odds = 0.0
    for k in held:
        chance = pt.clip(params[names[k]], _NEARLY, 1 - _NEARLY)
        own = (pt.log(chance) - pt.log1p(-chance)) / params["sensitivity"]
        log_odds += own[data["unit"]] * data["source_sides"][k]
    return lead * data["is_priced"] + log_odds
