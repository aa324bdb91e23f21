"""What follows from lottery agents' parameters: beliefs in two forms, and outcomes' values."""

import math
from collections.abc import Sequence
from typing import Any

from ambiguity_fit.tasks.base import EquivalentSets, Totals

BELIEFS = EquivalentSets(
    "belief",
    usual=("belief_mean", "belief_concentration"),
    received=("belief_a", "belief_b"),
    receive=lambda mean, concentration: (mean * concentration, (1 - mean) * concentration),
    restate=lambda a, b: (a / (a + b), a + b),
    sentence="On average, people believe the share to be {}.",
)


def level_values(steps: Sequence[Any]) -> list[Any]:
    """Return the value of each outcome between the worst, at 0, and the best, at 1."""
    return [math.prod(steps[k:]) for k in range(len(steps))]


VALUES = Totals(
    "value",
    "an outcome's utility, where the worst has 0 and the best 1",
    family="step",
    labels=lambda constants: list(constants["levels"])[1:-1],
    of=level_values,
)
