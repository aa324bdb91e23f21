"""Posteriors with two peaks, between which no chain can cross. docs/sampler.md has the method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from ambiguity_fit.model.by_person import ByPerson
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import latents_in
from ambiguity_fit.model.terms.base import Estimate
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.sampling.compiler import Compiled
from ambiguity_fit.sampling.coordinates import with_latents
from ambiguity_fit.sampling.density import LATENTS

_GRID = 96
_LEAST_SCALE = 1.5  # of the logistic distribution that spaces the grid, on the latent scale
_FAR = 1.0  # a move on the latent scale that may have crossed a valley
_MOST_TURNS, _DRAWS_CHECKED = 8, 32
_MOST_UNVISITED = 0.025  # more would change an end of a 95% interval
_STRAYS = 0.001  # so small a share of the draws is no visit


class _Personal:
    """A weighted sum of each person's latents. Its arrays have people on their last axis."""

    def __init__(self, each: ByPerson, plan: Plan, weights: Floats) -> None:
        self.plan, self.weights, self._each = plan, weights, each

    def values(self, compiled: Compiled, points: Floats, sampled: Arrays) -> Floats:
        everybody = range(len(self.plan.subjects))
        return self.weights @ np.concatenate(latents_in(self.plan, sampled, everybody))

    def placed(self, compiled: Compiled, points: Floats, values: Floats) -> Floats:
        x = compiled.expand(points, LATENTS)[LATENTS[0]]
        return with_latents(compiled, points, _with_sum(x, self.weights, values))

    def scan(self, compiled: Compiled, point: Floats, is_first: bool) -> tuple[Floats, Floats]:
        """Return a grid of values, and the log of each one's weight."""
        plan, weights = self.plan, self.weights
        found = compiled.expand(point[None], [*LATENTS, *plan.stored])
        x, means, precision = (found[name][0] for name in LATENTS)
        scale = max(weights @ weights * (weights @ precision @ weights) ** -0.5, _LEAST_SCALE)
        grid, log_widths = _grid(weights @ x, weights @ means, scale)
        latents = _with_sum(x, weights, grid)
        values = {name: found[name].repeat(_GRID, axis=0) for name in plan.stored}
        with np.errstate(over="ignore", invalid="ignore"):  # far out, a link may overflow
            log_likelihood = self._each.log_likelihood(self._each.params(values, latents))
        if is_first:  # everybody may be on the wrong peak, and the population with them
            return grid, log_likelihood
        log_prior = -((latents - means) * (precision @ (latents - means))).sum(axis=1) / 2
        return grid, log_likelihood + log_prior + log_widths


@dataclass(frozen=True)
class _Common:
    """A weighted sum of coordinates that everybody shares, or of a study's only subject's."""

    weights: Floats

    def values(self, compiled: Compiled, points: Floats, sampled: Arrays) -> Floats:
        return compiled.moved(points) @ self.weights[:, None]

    def placed(self, compiled: Compiled, points: Floats, values: Floats) -> Floats:
        return _with_sum(points[..., None], self.weights, values)[..., 0]

    def scan(self, compiled: Compiled, point: Floats, is_first: bool) -> tuple[Floats, Floats]:
        moved, weights = compiled.moved(point[None]), self.weights
        grid, log_widths = _grid(moved @ weights, compiled.start[None] @ weights, _LEAST_SCALE)
        logp = compiled.unmoved().evaluate(self.placed(compiled, moved, grid))
        return grid, logp[0][:, None] + log_widths


@dataclass(frozen=True)
class Peaks:
    """Scans the posterior along the latents of the parameters that have `two_peaks`."""

    subjects: tuple[str, ...]
    lines: list[_Personal | _Common]

    @classmethod
    def of(cls, plan: Plan, observed: pd.DataFrame, compiled: Compiled) -> "Peaks | None":
        """Return None if the Plan estimates no such parameter."""
        lines: list[_Personal | _Common] = []
        axes, first = np.eye(plan.latents_per_subject), 0
        for term in plan.estimates.values():
            own, first = axes[first : first + term.n_latents], first + term.n_latents
            if term.parameter.two_peaks and term.n_latents and len(plan.subjects) > 1:
                each = ByPerson(plan, observed)
                lines += [_Personal(each, plan, row) for row in (*own, *_cells(term, own))]
            elif term.parameter.two_peaks:
                cells = _cells(term, _moving(compiled, term.stored[:1]))
                lines += map(_Common, (*_moving(compiled, term.stored), *cells))
        return cls(plan.subjects, lines) if lines else None

    def starts(
        self,
        compiled: Compiled,
        settle: Callable[[Floats | None], Floats],
        rng: np.random.Generator,
    ) -> Floats:
        """Return a point for each chain, on a peak that is drawn by its probability.

        `settle` runs the chains briefly from some points, or from their usual starts.
        """
        points = settle(None)
        for turn in range(_MOST_TURNS):
            farthest = 0.0
            for line in self.lines:
                grid, chances = _scanned(line, compiled, points, is_first=turn == 0)
                picked = (chances.cumsum(axis=1)[:, :-1] < rng.random(grid[:, :1].shape)).sum(1)
                values = np.take_along_axis(grid, picked[:, None], 1)[:, 0]
                farthest = max(farthest, np.abs(values - grid[:, 0]).max())
                points = line.placed(compiled, points, values)
            if farthest < _FAR:
                break
            points = settle(points)
        return points

    @property
    def weights(self) -> Floats:
        """The sums of each person's latents that may have two peaks, a row for each."""
        return np.array([line.weights for line in self.lines if isinstance(line, _Personal)])

    def unvisited(self, compiled: Compiled, points: Floats, sampled: Arrays) -> list[str]:
        """Return the subjects who have much of their posterior beyond all that was `sampled`."""
        is_missed = np.zeros(len(self.subjects), bool)
        for line in self.lines:
            drawn = line.values(compiled, points, sampled)
            grid, chances = _scanned(line, compiled, points[:: -(-len(points) // _DRAWS_CHECKED)])
            low, high = np.quantile(drawn, [_STRAYS, 1 - _STRAYS], axis=0)
            # A grid begins with a draw, which has all the weight if its peak is narrow.
            beyond = (chances * ((grid < low) | (grid > high)))[:, 1:]
            is_missed |= beyond.sum(axis=1).mean(axis=0) > max(_MOST_UNVISITED, 10 / len(points))
        return [who for who, missed in zip(self.subjects, is_missed, strict=True) if missed]


def _cells(term: Estimate, axes: Floats) -> list[Floats]:
    """Return the cells that lie along no axis, since one alone may be on the other peak."""
    return [row @ axes for row in term.cell_weights() if np.count_nonzero(row) > 1]


def _with_sum(x: Floats, weights: Floats, values: Floats) -> Floats:
    """Return the points nearest to the columns of x whose weighted sums are these values."""
    step = weights[:, None] / (weights @ weights)
    return x - step * (weights @ x)[..., None, :] + step * values[:, None]


def _moving(compiled: Compiled, names: list[str]) -> Floats:
    """Return the axes of the shared coordinates that these variables depend on."""
    nudges = np.eye(compiled.n_shared + 1, len(compiled.start), -1)
    found = compiled.expand(compiled.start + nudges, names).values()
    values = np.hstack([x.reshape(len(x), -1) for x in found])
    return nudges[1:][(values[1:] != values[0]).any(axis=1)]


def _grid(values: Floats, centres: Floats, scale: float) -> tuple[Floats, Floats]:
    """Return a grid for each value, and the log of its cells' widths.

    It begins with the value itself, so that a draw from it is an exact Gibbs step.
    """
    shares = expit((values - centres) / scale) + np.arange(_GRID)[:, None] / _GRID
    shares = (shares % 1).clip(1e-12, 1 - 1e-12)
    grid = np.vstack([values, centres + scale * logit(shares[1:])])
    return grid, -np.log(shares * (1 - shares))


def _scanned(
    line: _Personal | _Common, compiled: Compiled, points: Floats, is_first: bool = False
) -> tuple[Floats, Floats]:
    """Return each point's grid, and the probability of each of its values."""
    grids, logs = zip(*(line.scan(compiled, point, is_first) for point in points), strict=True)
    return np.array(grids), softmax(np.fmax(logs, -1e300), axis=1)
