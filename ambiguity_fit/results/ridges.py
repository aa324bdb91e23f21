"""Parameters that trade off with each other, which contraction alone would miss."""

from typing import NamedTuple

import numpy as np

from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.base import statistic_name
from ambiguity_fit.numerics.arrays import Floats

RIDGE_CORRELATION = 0.7


class Key(NamedTuple):
    """A group-level parameter, a `statistic` such as its spread, or the effect of a `term`."""

    parameter: str
    entry: str = ""
    term: str = ""
    statistic: str = ""

    @property
    def name(self) -> str:
        return statistic_name(self.parameter, self.statistic)

    def in_words(self, plan: Plan) -> str:
        owner = f"{plan.task.index} {self.entry}" if self.entry in plan.entries else self.entry
        name = f"{self.name} of {owner}" if self.entry else self.name
        return f"the effect of {self.term} on {name}" if self.term else name


type Ridges = dict[Key, dict[Key, float]]
"""For each parameter on a ridge, its posterior correlation with each partner."""


def find_ridges(plan: Plan, latents: dict[Key, Floats]) -> Ridges:
    """Find the ridges among posterior draws."""
    if len(latents) < 2:
        return {}
    with np.errstate(invalid="ignore", divide="ignore"):
        return ridges_in(plan, list(latents), np.corrcoef([x.ravel() for x in latents.values()]))


def ridges_in(plan: Plan, keys: list[Key], correlations: Floats) -> Ridges:
    """Find parameters that trade off with others.

    A parameter correlates with its own spread and effects, and with whatever refines it, even when
    all are well determined, so those pairs do not count. Those in `plan.equivalents` likewise
    correlate with each other, so they are only ever listed as the partners of another.
    """
    ridges, in_sets = {}, plan.equivalents.names if plan.equivalents else ()
    whole = {name: parameter.refines or name for name, parameter in plan.parameters.items()}
    for key, row in zip(keys, correlations, strict=True):
        partners = {
            other: float(r)
            for other, r in zip(keys, row, strict=True)
            if whole.get(other.parameter, other.parameter)
            != whole.get(key.parameter, key.parameter)
            and abs(r) > RIDGE_CORRELATION
        }
        if partners and key.name not in in_sets:
            ridges[key] = partners
    return ridges


def on_ridges(ridges: Ridges) -> set[Key]:
    return set(ridges).union(*ridges.values())
