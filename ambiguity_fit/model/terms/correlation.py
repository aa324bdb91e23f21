"""Correlations between people's latents, and outside measures of the same people.

The coordinates are the measures, and then every latent in the Plan's order. The LKJ prior is put on
their partial correlations along a vine, which are then independent (Lewandowski et al., 2009).
"""

import itertools
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from ambiguity_fit.errors import listed
from ambiguity_fit.model.terms.base import Labelled, Values, Variable, log_priors
from ambiguity_fit.model.terms.predictors import PREFIX, Predictor
from ambiguity_fit.model.terms.priors import Prior
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Arrays, Floats

LKJ_SHAPE = 2.0
CORRELATION = "correlation"
VINE = "correlation_vine"  # the partial correlations, moved from (-1, 1) to (0, 1)


@dataclass(frozen=True)
class Measure(Regression):
    """A `column` that describes people, with each one's standard score, or None if they lack it.

    It has the predictors and groupings that the correlated parameters have between people. So a
    correlation is between what those leave unexplained, and their effects keep their meaning.
    """

    column: Predictor = field(kw_only=True)
    scores: tuple[float | None, ...] = field(kw_only=True)

    @property
    def stored(self) -> list[str]:
        return super().stored[:-1]

    def labelled(self, draws: Values) -> Labelled:
        return self._labelled_population(draws)

    def of_people(self, rows: pd.DataFrame) -> Self:
        given = self.column.values(rows) if PREFIX + self.column.name in rows else np.nan
        values = pd.Series(given, rows.index).groupby(rows["subject"], sort=False).first()
        return super().of_people(rows).scored((values - self.column.centre) / self.column.scale)

    def scored(self, scores: Any) -> Self:
        return replace(self, scores=tuple(None if np.isnan(x) else float(x) for x in scores))


@dataclass(frozen=True)
class Coordinate:
    """What is correlated. Its `sign` is -1 if it falls as the coordinate at `position` rises."""

    name: str
    position: int
    sign: int = 1


@dataclass(frozen=True)
class Condition:
    """A parameter in one condition: a weighted sum of the latents at some `positions`.

    Each latent's sd is one of the variable `spreads`, at its place in `spread_of`.
    """

    name: str
    positions: tuple[int, ...]
    weights: tuple[float, ...]
    spreads: str
    spread_of: tuple[int, ...]


@dataclass(frozen=True)
class Correlation:
    """The `named` coordinates, among `size` in all. The others are independent of everything.

    If any condition is correlated, `asked` has what results list in their place.
    """

    named: tuple[Coordinate, ...]
    size: int
    measures: tuple[Measure, ...] = ()
    asked: tuple[Coordinate | Condition, ...] = ()

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.asked or self.named]

    @property
    def stored(self) -> list[str]:
        return [VINE]

    @property
    def scores(self) -> Floats:
        """The measures by person, with NaN where one is lacking."""
        return np.array([measure.scores for measure in self.measures], float)

    def variables(self) -> dict[str, Variable]:
        shapes = LKJ_SHAPE + (len(self.named) - 2 - np.triu_indices(len(self.named), 1)[0]) / 2
        edges = [str(number) for number in range(1, len(shapes) + 1)]
        prior = Prior("Beta", {"alpha": shapes, "beta": shapes})
        return {VINE: Variable(prior, {"correlation_edge": edges})}

    def log_prior(self, draws: Values) -> dict[str, Floats]:
        return log_priors(self.variables(), draws)

    def labelled(self, draws: Values) -> Labelled:
        return {VINE: (("correlation_edge",), draws[VINE])}

    def arrays(self, n: int) -> Arrays:
        edge, positions = np.full((self.size, self.size), -1), self._positions
        for count, (first, second) in enumerate(itertools.combinations(sorted(positions), 2)):
            edge[second, first] = count
        return {
            "edge": np.maximum(edge, 0),
            "has_edge": (edge >= 0).astype(float),
            "identity": np.eye(self.size),
            "earlier": np.triu(np.ones(edge.shape), 1),
        }

    def root(self, values: Values, arrays: Values) -> Any:
        """Return the lower Cholesky factor of the correlation matrix, as an array or a tensor."""
        xp: Any = pt if isinstance(values[VINE], pt.TensorVariable) else np
        partial = (2 * values[VINE] - 1)[..., arrays["edge"]] * arrays["has_edge"]
        unexplained = xp.exp(xp.log1p(-partial * partial) @ arrays["earlier"] / 2)
        return (partial + arrays["identity"]) * unexplained

    def inverse(self, root: Any, arrays: Values) -> Any:
        """Invert the root by Newton's iteration, which is exact after so many steps."""
        inverse = arrays["identity"] / (root * arrays["identity"]).sum(axis=-1)
        for _ in range((len(self.named) - 1).bit_length()):
            inverse = 2 * inverse - inverse @ root @ inverse
        return inverse

    def pairs(self, draws: Values, partial: bool = False) -> dict[tuple[str, str], Floats]:
        """Return each pair's correlation or, if `partial`, that with all others held constant."""
        root = self.root(draws, self.arrays(0))
        rows = np.stack([_direction(each, root, draws) for each in self.asked or self.named], -2)
        matrix = rows @ rows.mT
        if partial:
            precision = np.linalg.inv(matrix)
            scale = np.sqrt(precision.diagonal(0, -2, -1))
            matrix = -precision / scale[..., None] / scale[..., None, :]
        return {
            (one, other): matrix[..., i, j]
            for (i, one), (j, other) in itertools.combinations(enumerate(self.names), 2)
        }

    def in_words(self) -> list[str]:
        names = listed((each.name for each in self.named), len(self.named))
        scaled = "each column standardised, with mean ~ Normal(0, 1) and sd ~ HalfNormal(1)"
        return [f"LKJ({LKJ_SHAPE:g}), between {names}", *([scaled] if self.measures else [])]

    @property
    def _positions(self) -> list[int]:
        return [each.position for each in self.named]


def _direction(what: Coordinate | Condition, root: Floats, draws: Values) -> Floats:
    """Return a vector of length 1, whose product with another such is their correlation."""
    if isinstance(what, Coordinate):
        return what.sign * root[..., what.position, :]
    weights = draws[what.spreads][..., list(what.spread_of)] * what.weights
    summed = (weights[..., None] * root[..., list(what.positions), :]).sum(axis=-2)
    return summed / np.linalg.norm(summed, axis=-1, keepdims=True)
