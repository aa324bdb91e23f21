"""Intercepts for the levels of a grouping other than the subject, as in (1 | site)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ambiguity_fit.model.resolving.columns import refuse_misspelt
from ambiguity_fit.model.terms.base import Labelled, Quantity, Values, spread
from ambiguity_fit.model.terms.links import Link
from ambiguity_fit.model.terms.predictors import MAX_LEVELS, PREFIX, Predictor
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.tables.cells import NO_LABEL, column_text, is_blank


@dataclass(frozen=True)
class Grouping:
    """Each level shifts a parameter's latent by a Normal amount, with a mean of 0.

    Attributes:
        effects: The name of the variable that holds the shifts, by entry and level. It is numbered,
            because not every column's name can be a variable's.
        dimension: What traces call the axis of the `entries`.
    """

    column: Predictor
    parameter: str
    effects: str
    entries: tuple[str, ...]
    dimension: str

    @property
    def sigma(self) -> str:
        """The name of the variable that holds the sd of the shifts."""
        return f"{self.effects}_sigma"

    @property
    def dims(self) -> dict[str, tuple[str, ...]]:
        return {self.dimension: self.entries, f"{self.effects}_level": self.column.levels}

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.entries), len(self.column.levels)

    def shifts(self, values: Values, arrays: Values) -> Any:
        """Return the shift of each entry, for each person or unit that `arrays` is about."""
        return values[self.effects][..., arrays[self.effects]]

    def labelled(self, draws: Values) -> Labelled:
        return {self.effects: (tuple(self.dims), draws[self.effects])}

    def group(self, draws: Values, link: Link, intercepts: Floats) -> Iterator[Quantity]:
        """Yield the spread between levels and, unless they are many, each one's median person."""
        name, levels, sigma = self.column.name, self.column.levels, draws[self.sigma]
        for u, entry in enumerate(self.entries):
            mu = intercepts[..., u]
            yield Quantity(self.parameter, spread(link, mu, sigma), sigma, entry, "", f"{name}_sd")
            for position, level in enumerate(levels if len(levels) <= MAX_LEVELS else ()):
                latent = mu + draws[self.effects][..., u, position]
                yield Quantity(self.parameter, link(latent), latent, entry, level, f"by_{name}")

    def of_people(self, rows: pd.DataFrame) -> "Grouping":
        """Add the new levels of other people. Somebody who has none gets one of their own."""
        key = PREFIX + self.column.name
        text = column_text(rows[key]) if key in rows else pd.Series("", rows.index)
        blank = is_blank(text, NO_LABEL)
        refuse_misspelt(
            self.column.name, tuple(dict.fromkeys([*self.column.levels, *text[~blank]]))
        )
        text = text.mask(blank, "unknown for " + rows["subject"])
        column = replace(self.column, levels=tuple(dict.fromkeys([*self.column.levels, *text])))
        people = rows.assign(**{key: text}).drop_duplicates("subject")
        return replace(self, column=column.of_people(people))
