"""Each urn's fitted belief, whole or restricted (fenced) to a mask."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ambiguity_fit.arguments import checked_count
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.lottery.quantities import BELIEFS
from ambiguity_fit.lottery.task import first_colours
from ambiguity_fit.lottery.theory.fenced_beta import (
    check_mask,
    fenced_density,
    matching_probability,
)
from ambiguity_fit.model.quantities import indexed_draws
from ambiguity_fit.model.terms.indexed import Indexed
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.results.summaries import estimates


@dataclass(frozen=True)
class Beliefs:
    fit: Fit

    def means(self, low: float, high: float, other_colour: bool) -> pd.DataFrame:
        """Summarise the mean of each urn's belief within the mask."""
        rows = [
            _labelled(estimates(matching_probability(low, high, a, b, 1.0)[:, None]), about)
            for about, a, b in self._each_urn(other_colour)
        ]
        return pd.concat(rows, ignore_index=True)

    def densities(
        self, low: float, high: float, other_colour: bool, points: int, urn: str | None
    ) -> pd.DataFrame:
        """Summarise each urn's density at the centres of equal steps across the mask."""
        low, high = float(low), float(high)
        check_mask(np.array([low]), np.array([high]))
        if urn not in (None, *self.fit.plan.entries):
            raise InputError(unknown_name("urn", str(urn), self.fit.plan.entries))
        if low == high:
            raise InputError("A density needs a mask of some width: p_high must be above p_low.")
        steps = np.arange(checked_count("points", points, 1, 10_000))
        p = low + (high - low) * (steps + 0.5) / points
        rows = [
            _labelled(estimates(fenced_density(p, low, high, a, b)), about | {"p": p})
            for about, a, b in self._each_urn(other_colour)
            if urn in (None, about["urn"])
        ]
        return pd.concat(rows, ignore_index=True)

    def _each_urn(self, other_colour: bool) -> Iterator[tuple[dict[str, object], Floats, Floats]]:
        """Yield what each belief is about, with draws of its two shapes."""
        plan, colours = self.fit.plan, first_colours(self.fit.trials.numbered)
        by_cell = indexed_draws(plan, self.fit.sampled())
        terms = [plan.having(Indexed)[name] for name in BELIEFS.names]
        for position, urn in enumerate(plan.entries):
            colour = colours.get(urn, "")
            for cell, draws in by_cell.items():
                about = {
                    "urn": urn,
                    "level": cell,
                    "colour": f"not {colour}" if other_colour and colour else colour,
                    "estimated": any(urn in term.estimated for term in terms),
                }
                shapes = [draws[name][..., position].flatten() for name in BELIEFS.received]
                if not about["estimated"]:  # keep two equal draws, so that the sd is exactly 0
                    shapes = [shape[:2] for shape in shapes]
                yield about, shapes[other_colour], shapes[not other_colour]


def _labelled(table: pd.DataFrame, labels: dict[str, object]) -> pd.DataFrame:
    return table.assign(**labels)[[*labels, *table.columns]]
