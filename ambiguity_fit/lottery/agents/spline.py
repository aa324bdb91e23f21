"""A utility whose power may differ between small, middling and large amounts.

On log scales, a power is a straight line with the slope rho. The spline has three straight pieces
between four knots, whose slopes have the mean rho. docs/models.md has the formula.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import Constants, Parameter, Population
from ambiguity_fit.lottery.ladders import inner_amounts
from ambiguity_fit.lottery.task import OUTCOMES
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors

BEND = Parameter(
    "bend",
    "how much steeper utility's power is for small amounts than for large ones; 0 is one power",
    Population("x", "Normal(0, 1)"),
    typical="Normal(0.3, 0.6)",
    needs=("utility", "spline"),
    optional=True,
    absent=0.0,
    refines="rho",
)
TWIST = Parameter(
    "twist",
    "how much steeper utility's power is for middling amounts than for the others; 0 is no steeper",
    Population("x", "Normal(0, 1)"),
    typical="Normal(0, 0.6)",
    needs=("utility", "spline"),
    optional=True,
    absent=0.0,
    refines="rho",
)
SHAPES = (BEND, TWIST)

FOR_PRICES = "spline_for_prices"  # among the constants, if any answer is a price
_KNOTS = ("least", "lower", "upper", "greatest")


def find_knots(known: pd.DataFrame) -> dict[str, float]:
    """Return the knots, which part into thirds the amounts that trials with known odds compare."""
    if len(ordered := sizes(known)) < 3:
        return {}
    positions = np.linspace(0, len(ordered) - 1, len(_KNOTS)).round().astype(int)
    return dict(zip(_KNOTS, ordered[positions].tolist(), strict=True))


def sizes(known: pd.DataFrame) -> Floats:
    """Return the sizes of the outcomes, and of a neutral person's prices, in order."""
    amounts = known[OUTCOMES].mul(known["scale"], axis="index")
    expected = known["low"] * amounts["better"] + (1 - known["low"]) * amounts["worse"]
    prices = expected[known["response"] == "ce"]
    found = np.abs(np.r_[amounts.to_numpy().ravel(), inner_amounts(known), prices])
    rounded = {float(f"{size:.10g}") for size in np.unique(found)}
    return np.array(sorted(size for size in rounded if size > 1e-9 * found.max()))


def is_bent(constants: Constants) -> bool:
    """Whether utility may differ from a plain power."""
    return "knots" in constants and any(constants.get(shape.name) != 0 for shape in SHAPES)


def prepare(log_sizes: Floats, log_knots: Floats) -> Arrays:
    """Return how far each size lies short of each piece's end. The outer pieces have no limit."""
    _, lower, upper, greatest = log_knots
    along = [
        np.minimum(log_sizes, lower) - lower,
        log_sizes.clip(lower, upper) - upper,
        np.maximum(log_sizes, upper) - greatest,
    ]
    return {"pair_along": np.array(along), "log_knots": log_knots}


class Spline(NamedTuple):
    """Each unit's log utility at the greatest knot, and its power on each piece."""

    end: TensorVariable
    powers: list[TensorVariable]
    log_knots: TensorVariable

    @classmethod
    def of(cls, params: Tensors, data: Tensors, constants: Constants) -> "Spline":
        rho, knots = params["rho"], data["log_knots"]
        bend, twist = (params.get(shape.name, 0.0) for shape in SHAPES)
        steepness = [pt.exp(bend), pt.exp(twist), pt.exp(-bend)]
        shares = [(knots[k + 1] - knots[k]) / (knots[3] - knots[0]) for k in range(3)]
        pieces = list(zip(shares, steepness, strict=True))
        if constants.get(FOR_PRICES):  # a price follows the inverse, whose slopes are 1 / power
            power = rho * sum(share / each for share, each in pieces)
        else:
            power = rho / sum(share * each for share, each in pieces)
        return cls(rho * knots[3], [power * each for each in steepness], knots)

    def log_utility(self, along: TensorVariable, unit: TensorVariable) -> TensorVariable:
        return self.end[unit] + sum(x[unit] * along[k] for k, x in enumerate(self.powers))

    def log_size(self, log_utility: TensorVariable, unit: TensorVariable) -> TensorVariable:
        """Undo `log_utility`."""
        lower, upper, greatest = (self.log_knots[k] for k in range(1, 4))
        first, second, third = self.powers
        at_upper = self.end - third * (greatest - upper)
        above, middle = log_utility - at_upper[unit], (second * (upper - lower))[unit]
        beyond, below = pt.maximum(above, 0), pt.minimum(above + middle, 0)
        between = above - below - beyond
        return upper + below / first[unit] + between / second[unit] + beyond / third[unit]
