"""The columns that formulas name, coded so that units and order do not matter."""

import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.tables.cells import column_text
from ambiguity_fit.tables.labels import joined

type Bases = Mapping[str, Floats]
"""For each predictor, its columns in the design matrix, by row."""

# Predictors travel beside the stimuli under this prefix, so that their names cannot clash.
PREFIX = "~"
MAX_LEVELS = 30
MAX_COMBINATIONS = 24  # the most combinations of levels that each get a row of estimates


@dataclass(frozen=True)
class Predictor:
    """A category with `levels`, or else a number with a `centre` and a `scale`.

    A value is a number, or the position of a level. `by_subject` has one for each subject,
    unless the predictor changes within subjects. No trial at an `uninformative` level bears on the
    parameter, so it gets no coefficient and enters no average. If it describes one option of a
    trial, its `counterpart` is the column that describes the other.
    """

    name: str
    levels: tuple[str, ...] = ()
    centre: float = 0.0
    scale: float = 1.0
    by_subject: tuple[float, ...] = ()
    uninformative: tuple[str, ...] = ()
    counterpart: str = ""

    @property
    def within(self) -> bool:
        return not self.by_subject

    @property
    def active(self) -> list[int]:
        """The positions of the levels that are informative."""
        return [
            position
            for position, level in enumerate(self.levels)
            if level not in self.uninformative
        ]

    @property
    def width(self) -> int:
        return len(self.active) - 1 if self.levels else 1

    @property
    def step(self) -> float:
        """The length, in the design matrix, of a change of level or of two standard deviations."""
        return math.sqrt(2 * len(self.active)) if self.levels else 2.0

    def values(self, trials: pd.DataFrame) -> Floats:
        """Return each trial's value, or NaN where it is blank or not one of the levels."""
        column = trials[PREFIX + self.name]
        if not self.levels:
            return pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        text = column_text(column)
        if self.counterpart:  # it is blank where it makes no difference, so any level will do
            other = column_text(trials[PREFIX + self.counterpart])
            text = text.mask(text == "", other).replace("", self.levels[self.active[0]])
        position = pd.Index(self.levels).get_indexer(text)
        return np.where(position < 0, np.nan, position)

    def of_people(self, people: pd.DataFrame) -> "Predictor":
        """Return the same coding for other people, who each have one row."""
        return (
            self if self.within else replace(self, by_subject=tuple(self.values(people).tolist()))
        )

    def basis(self, values: Floats) -> Floats:
        """Return columns with a mean square of 1, in which no level is the reference.

        A blank gets 0, which is the average.
        """
        if not self.levels:
            return np.nan_to_num((values[:, None] - self.centre) / self.scale)
        by_level, count = np.zeros((len(self.levels) + 1, self.width)), len(self.active)
        by_level[self.active] = math.sqrt(count) * helmert(count).T
        return by_level[np.nan_to_num(values, nan=-1).astype(int)]


def of_other_option(trials: pd.DataFrame, counterparts: Mapping[str, str]) -> pd.DataFrame:
    """Return trials as their second option sees them, with predictors and counterparts swapped."""
    names = {PREFIX + name: PREFIX + counterpart for name, counterpart in counterparts.items()}
    return trials.rename(columns=names | {counterpart: name for name, counterpart in names.items()})


def by_option(trials: pd.DataFrame, counterparts: Mapping[str, str]) -> pd.DataFrame:
    """Return a row for each option that has these predictors or, given none, for each trial."""
    if not counterparts:
        return trials
    both = pd.concat([trials, of_other_option(trials, counterparts)], ignore_index=True)
    both = both[(both[[PREFIX + name for name in counterparts]] != "").all(axis=1)]
    return both if len(both) else trials


def cells(
    predictors: Iterable[Predictor], terms: Iterable[tuple[str, ...]] | None = None
) -> dict[str, dict[str, int]]:
    """Return the overall level, "", and then each combination of the categories' levels.

    Given `terms`, only categories that occur in the same term are combined, and labels have the
    form name=level.
    """
    categories = {predictor.name: predictor for predictor in predictors if predictor.levels}
    crossed = [tuple(categories)]
    if terms is not None:
        crossed = [term for term in terms if categories.keys() >= set(term)]
    by_label: dict[str, dict[str, int]] = {"": {}}
    for names in crossed:
        for positions in itertools.product(*(categories[name].active for name in names)):
            cell = dict(zip(names, positions, strict=True))
            labels = (
                (f"{k}=" if terms is not None else "") + categories[k].levels[at]
                for k, at in cell.items()
            )
            by_label[joined(*labels)] = cell
    return by_label


def cell_bases(predictors: Iterable[Predictor], cell: Mapping[str, float]) -> Bases:
    """Return one row, with numbers at their mean and categories not in `cell` averaged over."""
    return {
        predictor.name: predictor.basis(np.array([cell[predictor.name]]))
        if predictor.name in cell
        else np.zeros((1, predictor.width))
        for predictor in predictors
    }
