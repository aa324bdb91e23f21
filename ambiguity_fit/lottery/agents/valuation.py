"""From matching probabilities and utilities to the values of two options, and to answers."""

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import POSITIVE, Constants, Option, Parameter, Population
from ambiguity_fit.errors import InputError
from ambiguity_fit.lottery.agents.utility import sure_amount, utilities
from ambiguity_fit.lottery.task import OUTCOMES
from ambiguity_fit.numerics.arrays import Arrays, Tensors

WEIGHTING = Option(
    "weighting",
    '"prelec": a chance p counts as exp(-(-ln p)^prelec), "none", or "auto": as the trials and the '
    "utility call for",
    "auto",
    choices=("auto", "none", "prelec"),
    is_extension=True,
)
PRELEC = Parameter(
    "prelec",
    "curvature of probability weighting; 1 is none, and below 1 overweights small chances",
    Population("2*expit(x)", "Normal(0, 1)"),
    typical="LogNormal(-0.35, 0.25)",
    domain=POSITIVE,
    needs=("weighting", "prelec", "auto"),
    absent=1.0,
)
# How people treat choices with an obvious answer would otherwise set their sensitivity in the rest.
DOMINANCE = Parameter(
    "dominance",
    "how much further ahead an option seems if it cannot pay less than the other; 0 is no further",
    "Normal(0, 0.25)",
    typical=0.0,
    needs=("utility", "spline"),
    optional=True,
    absent=0.0,
    refines="rho",
)
CHOICE_RULE = Option(
    "choice_rule",
    'V - V_ref is divided by the trial\'s "range" of utility, by the same for all trials '
    '("difference"), or by |V| + |V_ref| ("ratio")',
    "range",
    choices=("range", "difference", "ratio"),
    is_extension=True,
)
# In place of a choice rule, these ask for one option's own value.
VALUE_OF = ("value_lottery", "value_reference")

type Weights = tuple[TensorVariable, ...]


def dominance(stakes: pd.DataFrame) -> np.ndarray:
    """Return 1 where the lottery cannot pay less than the reference, and -1 for the reverse."""
    better, worse, ref_better, ref_worse = stakes[OUTCOMES].to_numpy().T
    return 1.0 * (worse >= ref_better) - (ref_worse >= better)


def refuse_signs_alone(stimuli: pd.DataFrame) -> None:
    """Refuse choices whose ratio leaps from -1 to 1, which no gradient warns the sampler of."""
    better, worse = (stimuli[OUTCOMES[k::2]].to_numpy() for k in range(2))
    is_mixed, is_nothing = (better > 0) & (worse < 0), (better == 0) & (worse == 0)
    if (is_mixed.any(axis=1) & is_nothing.any(axis=1)).any():
        raise InputError(
            "Some trials set a lottery with a gain and a loss against nothing. There, choice_rule "
            '= "ratio" keeps only the sign of its value, which cannot be fitted. Use "range" or '
            '"difference", or leave those trials out with [keep] in a layout.'
        )


def compared(
    m: TensorVariable, params: Tensors, data: Tensors, constants: Constants
) -> TensorVariable:
    """Return how far each row's lottery is ahead of its reference, under the choice rule."""
    rule, row = constants.get("choice_rule", CHOICE_RULE.default), data["row_stakes"]
    found = utilities(params, data, constants)
    outcomes, (best, worst), inner = found[:4], found[4:6], found[6:]
    if rule == "range":  # where all outcomes are equal, so are the two values
        span = pt.switch(best > worst, best - worst, 1.0)
        outcomes = [u / span for u in outcomes]
        inner = [u / span[row[data["inner_row"]]] for u in inner]
    weights = _weights(m, data["mask_unit"], params)

    # Whatever does not depend on a mask is worked out once for each of the stakes.
    floor, lottery = _value(weights, data["row_mask"], outcomes[:2], row)
    if "row_ref_mask" in data:
        ref_floor, reference = _value(weights, data["row_ref_mask"], outcomes[2:], row)
    else:
        known = _weights(data["ref_chance"], data["stakes_unit"], params)
        ref_floor = pt.add(*_value(known, slice(None), outcomes[2:], slice(None)))
        reference = 0.0
    if inner:
        further = _inner_values(weights, inner, data)
        lottery, reference = lottery + further[0], reference + further[1]
    edge = pt.zeros_like(best)
    if "dominance" in params and "dominance_sign" in data:
        edge = params["dominance"][data["stakes_unit"]] * data["dominance_sign"]
    if rule in ("range", "difference"):
        edge = edge if rule == "range" else edge * (best - worst)
        return lottery - reference + (floor - ref_floor + edge)[row]
    lottery, reference = lottery + floor[row], reference + ref_floor[row]
    if rule in VALUE_OF:
        return (lottery, reference)[VALUE_OF.index(rule)]
    size = pt.abs(lottery) + pt.abs(reference)
    return (lottery - reference) / pt.switch(size > 0, size, 1.0) + edge[row]


def certainty_equivalent(
    m: TensorVariable, params: Tensors, data: Tensors, constants: Constants
) -> TensorVariable:
    """Return the sure amount worth V, on the scale where worse is 0 and better is 1."""
    row, weights = data["row_stakes"], _weights(m, data["mask_unit"], params)
    found = utilities(params, data, constants)
    floor, rest = _value(weights, data["row_mask"], found[:2], row)
    if inner := found[6:]:
        rest += _inner_values(weights, inner, data)[0]
    amount = sure_amount(floor[row] + rest, params, data, constants)
    better, worse = data["amounts"][0], data["amounts"][1]
    return (amount - worse[row]) / (better - worse)[row]


def switching_chance(params: Tensors, data: Tensors, constants: Constants) -> TensorVariable:
    """Return the chance of the better outcome at which the two options have one value."""
    better, worse, ref_better, ref_worse = utilities(params, data, constants)[:4]
    unit, is_same = data["stakes_unit"], data["same_chance"]
    fixed = _weights(data["ref_chance"], unit, params)[0] * (1 - is_same) * (ref_better - ref_worse)
    weight = (ref_worse + fixed - worse) / (better - worse - is_same * (ref_better - ref_worse))
    chance = _prelec(weight, 1 / params["prelec"][unit]) if "prelec" in params else weight
    return chance[data["row_stakes"]]


def prepare_inner(inner: pd.DataFrame, index: np.ndarray, n_rows: int) -> Arrays:
    """Locate each inner outcome's mask, and the next better one's, in all masks' `index`."""
    own, option = index[-len(inner) :], (inner["side"] * n_rows + inner["row"]).to_numpy()
    before = np.where(np.r_[-1, option[:-1]] == option, np.r_[0, own[:-1]], index[option])
    return {
        "inner_row": inner["row"].to_numpy(),
        "inner_option": option,
        "inner_masks": np.array([own, before]),
        "inner_nothing": np.zeros(2 * n_rows),
    }


def _inner_values(weights: Weights, inner: list[TensorVariable], data: Tensors) -> TensorVariable:
    """Return, by side and row, what inner outcomes add to the value of the best and worst alone.

    Each takes the place of the worst outcome, for as much weight as its rank gives it.
    """
    (utility, worst), own, before = inner, data["inner_masks"][0], data["inner_masks"][1]
    added = (weights[0][own] - weights[0][before]) * (utility - worst)
    if len(weights) > 1:
        lost = pt.minimum(utility, 0) - pt.minimum(worst, 0)
        added += (
            weights[1][before] - weights[1][own] - weights[0][own] + weights[0][before]
        ) * lost
    return data["inner_nothing"][data["inner_option"]].inc(added).reshape((2, -1))


def _weights(chance: TensorVariable, unit: TensorVariable, params: Tensors) -> Weights:
    """Return the weight of the better outcome and, under weighting, of the worse one."""
    if "prelec" not in params:
        return (chance,)
    return tuple(_prelec(p, params["prelec"][unit]) for p in (chance, 1 - chance))


def _prelec(chance: TensorVariable, curvature: TensorVariable) -> TensorVariable:
    inside = (chance > 0) & (chance < 1)
    log_surprise = pt.log(-pt.log(pt.switch(inside, chance, 0.5)))
    return pt.switch(inside, pt.exp(-pt.exp(curvature * log_surprise)), chance)


def _value(
    weights: Weights,
    mask: TensorVariable | slice,
    outcomes: list[TensorVariable],
    row: TensorVariable | slice,
) -> tuple[TensorVariable, TensorVariable | float]:
    """Return an option's value as a part by stakes, and a part by row.

    As in cumulative prospect theory, gains are weighted from the best down, and losses from the
    worst up.
    """
    better, worse = outcomes
    if len(weights) == 1:
        return worse, weights[0][mask] * (better - worse)[row]
    floor = pt.switch(worse >= 0, worse, pt.switch(better <= 0, better, 0.0))
    return floor, weights[0][mask] * (better - floor)[row] + weights[1][mask] * (worse - floor)[row]
