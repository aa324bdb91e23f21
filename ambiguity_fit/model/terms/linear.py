"""The design matrices of a formula.

Each subject has a coefficient for each column that changes within subjects, the intercept being
the first. Each of those is a regression on what differs between subjects, plus a deviation if its
term is personal. Draws are three arrays, after any leading dimensions:

    coefficients  (entry, coefficient)         the population's
    spreads       (personal term,)             the standard deviation of each term's deviations
    people        (entry, within column, subject)
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from ambiguity_fit.model.terms.formulas import Product
from ambiguity_fit.model.terms.predictors import Bases, Predictor, cell_bases
from ambiguity_fit.numerics.arrays import Floats


@dataclass(frozen=True)
class Crossing:
    """A within-subject term of `width` columns, and the between-subject terms that cross it."""

    term: Product
    width: int
    between: tuple[Product, ...]
    scales: Floats  # the prior sd of the coefficient of each between-subject column


@dataclass(frozen=True)
class LinearModel:
    """A formula, resolved for one study. The parameter is link(latent).

    Attributes:
        centre: The mean of the intercept's Normal prior, whose sd is `scale`.
        effect: The prior sd of a difference between levels, or over two sd of a number.
        sd: The prior of each personal term's spread.
        entries: Those that it is estimated for, each with its own coefficients, or ("",).
        by_term: Whether estimates are listed term by term, because the categories have too many
            combinations to list.
    """

    link: str
    centre: float
    scale: float
    effect: float
    sd: str | float
    terms: tuple[Product, ...]
    personal: tuple[Product, ...]
    predictors: dict[str, Predictor]
    entries: tuple[str, ...] = ("",)
    by_term: bool = False

    @property
    def listed_terms(self) -> tuple[Product, ...] | None:
        """The `terms` argument of `cells`: None, unless estimates are listed term by term."""
        return self.terms if self.by_term else None

    @property
    def within(self) -> list[Predictor]:
        return [predictor for predictor in self.predictors.values() if predictor.within]

    @property
    def crossings(self) -> list[Crossing]:
        crossed: dict[Product, list[Product]] = {}
        for term in self.terms:
            within = tuple(name for name in term if self.predictors[name].within)
            crossed.setdefault(within, []).append(tuple(k for k in term if k not in within))
        return [
            Crossing(term, self.width(term), tuple(between), self._scales(term, between))
            for term, between in crossed.items()
        ]

    def width(self, term: Product) -> int:
        return math.prod(self.predictors[name].width for name in term)

    def bases(self, trials: pd.DataFrame) -> Bases:
        return {k: column.basis(column.values(trials)) for k, column in self.predictors.items()}

    def between_bases(self) -> Bases:
        """Return the predictors that differ between people, with a row for each."""
        between = [predictor for predictor in self.predictors.values() if not predictor.within]
        return {column.name: column.basis(np.array(column.by_subject)) for column in between}

    def within_design(self, bases: Bases, rows: int = 1) -> Floats:
        """Return the columns that each subject has a coefficient for."""
        return np.hstack([columns(crossing.term, bases, rows) for crossing in self.crossings])

    def design(self, bases: Bases, rows: int = 1, only: Product | None = None) -> Floats:
        """Return the columns of the population's coefficients, with all but `only` at zero."""
        parts = []
        for crossing in self.crossings:
            between = [
                columns(term, bases, rows) * (only is None or {*crossing.term, *term} == set(only))
                for term in crossing.between
            ]
            parts.append(_crossed(columns(crossing.term, bases, rows), np.hstack(between)))
        return np.hstack(parts)

    def prior(self) -> tuple[Floats, Floats]:
        """Return the mean and sd of each coefficient's Normal prior."""
        scales = [np.tile(crossing.scales, crossing.width) for crossing in self.crossings]
        sd = np.concatenate(scales)
        return self.centre * (np.arange(len(sd)) == 0), sd

    def column_spreads(self, spreads: Floats) -> Floats:
        """Return the spread of each within column, which is 0 unless its term is personal."""
        terms = [crossing.term for crossing in self.crossings for _ in range(crossing.width)]
        return spreads @ np.array(
            [[personal == term for term in terms] for personal in self.personal], dtype=float
        ).reshape(-1, len(terms))

    def cell_design(self, cell: Mapping[str, float]) -> Floats:
        """Return the design of one cell, which has levels' positions, or numbers."""
        return self.design(cell_bases(self.predictors.values(), cell))[0]

    def cell_latent(self, coefficients: Floats, cell: dict[str, int]) -> Floats:
        """Return the median person's latent in one cell, with the entries as the last axis."""
        return coefficients @ self.cell_design(cell)

    def _scales(self, within: Product, between: list[Product]) -> Floats:
        def scale(term: Product) -> float:
            steps = math.prod(self.predictors[name].step for name in term)
            return self.effect / steps if term else self.scale

        return np.concatenate([[scale(within + term)] * self.width(term) for term in between])


def columns(term: Product, bases: Bases, rows: int) -> Floats:
    """Return every product of one column from each of a term's predictors."""
    return reduce(_crossed, (bases[name] for name in term), np.ones((rows, 1)))


def _crossed(left: Floats, right: Floats) -> Floats:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
