"""How much of the default account of risk a study's trials can carry.

An attitude to ambiguity is the gap between masked and known odds. So whatever the model gets wrong
about known odds passes for that attitude. docs/models.md gives the rules, and their evidence.
"""

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Constants, Decision
from ambiguity_fit.errors import in_prose
from ambiguity_fit.lottery.agents import spline
from ambiguity_fit.lottery.agents.valuation import DOMINANCE, PRELEC, dominance
from ambiguity_fit.lottery.sides import as_options, with_fixed_reference
from ambiguity_fit.lottery.task import OUTCOMES

_ABSENT = {each.name: float(each.absent or 0) for each in (*spline.SHAPES, PRELEC, DOMINANCE)}
_CHOICE = ["low", "better", "worse", "ref_low", "ref_better", "ref_worse"]
_WITH_ZERO = 0.25  # the least share of trials
_POINTS_FOR_BOTH = 6
_LEAST_CHANCES = 3  # for a curve of weights


def decide(options: Constants, stimuli: pd.DataFrame, known: pd.DataFrame) -> list[Decision]:
    """Decide what refines rho, given the `known` odds whose answers depend on it."""
    if options["utility"] != "spline":
        return []
    carried = _carried(options["weighting"], known)
    if not carried:
        reason = "the trials with known odds cannot tell another curve from a plain power"
        left_out = {
            k: x for k, x in _ABSENT.items() if k != "prelec" or options["weighting"] == "auto"
        }
        return [Decision("the shape of utility", left_out, False, reason)]
    reason = (
        "the trials with known odds can show how people depart from a plain power of the amount, "
        "which would otherwise pass for an attitude to ambiguity. For the plain power, put "
        'utility = "power" under [options]'
    )
    decisions = [Decision(in_prose(carried), {k: _ABSENT[k] for k in carried}, True, reason)]
    if dominance(stimuli[stimuli["response"] == "choice"]).any():
        reason = "some choices have an option that cannot pay less than the other"
        decisions.append(Decision(DOMINANCE.name, {DOMINANCE.name: 0.0}, True, reason))
    wanted = {name for decision in decisions for name in decision.values}
    wanted |= {PRELEC.name} if options["weighting"] != "auto" else set()
    return [
        *decisions,
        *(Decision(k, {k: x}, False, "") for k, x in _ABSENT.items() if k not in wanted),
    ]


def _carried(weighting: str, known: pd.DataFrame) -> list[str]:
    """Return one parameter for each point of indifference, but the first, which rho takes."""
    if known.empty:
        return []
    trials = as_options(known).assign(subject=known.get("subject", ""))
    trials = trials[["subject", "response", "high", "ref_high", *_CHOICE]].drop_duplicates()
    trials = with_fixed_reference(trials).drop(columns=["high", "ref_high"]).drop_duplicates()
    # With no outcome of 0, a lower rho and a greater bend would curve utility in the same way.
    has_zero = (trials[OUTCOMES] == 0).any(axis="columns").mean() >= _WITH_ZERO
    shapes = ["bend", "twist"] if has_zero else ["twist"]
    shapes = shapes[: max(len(spline.sizes(known)) - (2 if has_zero else 3), 0)]
    room = max(_points(trials) - 1, 0)
    # For one pair of outcomes, a curve of weights and a curve of utility are the same thing.
    beside_weights = shapes[: _typical(trials, ["better", "worse"]) - 1]
    if weighting == "prelec":
        return beside_weights[: max(room - 1, 0)]
    if weighting == "none" or _typical(trials, ["low", "ref_low"]) < _LEAST_CHANCES:
        return shapes[:room]
    # Prices follow the chance step by step. Choices among a few amounts turn on those amounts.
    if (trials["response"] == "ce").any() or not has_zero:
        return ["prelec", *beside_weights][:room]
    # There, weights and sensitivity trade off unless the points are many.
    has_room = beside_weights == shapes and room + 1 >= _POINTS_FOR_BOTH
    return [*shapes, "prelec"] if has_room else shapes[:room]


def _typical(trials: pd.DataFrame, columns: list[str]) -> int:
    """Return how many combinations of some columns the median subject meets."""
    return int(trials.drop_duplicates(["subject", *columns])["subject"].value_counts().median())


def _points(trials: pd.DataFrame) -> int:
    """Count the points of indifference that the median subject's distinct trials can find.

    Choices that differ in one thing alone, such as the prize, find one point between them. A price
    is one point too, but every second one is left over to show the noise.
    """
    is_choice = trials["response"] == "choice"
    choices, prices = trials[is_choice], trials[~is_choice]
    # A sure amount is both outcomes of the reference, so the two change together.
    choices = choices.assign(ref_worse=choices["ref_worse"].where(choices["ref_low"] < 1))
    series = [choices.drop(columns=name).drop_duplicates()["subject"] for name in _CHOICE]
    of_choices = pd.concat([each.value_counts() for each in series], axis=1).min(axis=1)
    of_prices = np.ceil(prices["subject"].value_counts() / 2)
    return int(of_choices.add(of_prices, fill_value=0).median())
