"""Rows that remember where they came from, so that a message can point at them."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables.cells import cell_text
from ambiguity_fit.tables.record import LeftOut, Log, spans_in_words, spans_of

PLACE, LINE = "@place", "@line"
ANSWER = "@answer"  # while a layout is applied, tells apart the answers on one line
LABEL = "@label of "  # with a header, names the hidden column of its value labels

type Selection = pd.Series | np.ndarray


@dataclass(frozen=True, eq=False)
class Place:
    """A file or sheet, what its user calls a row there, and the rows at which a new run starts."""

    name: str
    unit: str = "line"
    starts: set[int] = field(default_factory=set)

    def at(self, *lines: int) -> str:
        return f"{self.name}, {spans_in_words(self.unit, spans_of(lines))}"

    def left_out(self, lines: Selection | list[int], reason: str, trials: int = 0) -> LeftOut:
        return LeftOut(self.name, reason, spans_of(lines), self.unit, trials)


@dataclass(frozen=True)
class Rows:
    """A frame that has the columns PLACE and LINE beside the data."""

    frame: pd.DataFrame
    # What the user calls each tidy column that was renamed or set.
    origins: dict[str, str] = field(default_factory=dict)
    # Whether each line of the file was split into several trials.
    is_split: bool = False

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def __getitem__(self, column: str) -> pd.Series:
        return self.frame[column]

    @property
    def columns(self) -> list[str]:
        return [
            name for name in self.frame if name not in (PLACE, LINE, ANSWER) and LABEL not in name
        ]

    @property
    def file(self) -> str:
        return self.frame[PLACE].iloc[0].name

    def filled(self, column: str) -> pd.Series:
        """Whether each row has a value in a column, which may be absent."""
        return self[column].notna() if column in self else pd.Series(False, self.frame.index)

    def worded(self, column: str) -> pd.Series:
        """A column's value labels if every cell has one, or else the cells themselves."""
        text, labels = self[column], self.frame.get(LABEL + column)
        return text if labels is None or ((labels == "") & (text != "")).any() else labels

    def assign(self, **columns: object) -> "Rows":
        return replace(self, frame=self.frame.assign(**columns))

    def without(self, *columns: str) -> "Rows":
        return replace(self, frame=self.frame.drop(columns=list(columns), errors="ignore"))

    def leave_out(self, unwanted: Selection, reason: str, log: Log) -> "Rows":
        """Drop rows, and log which and why."""
        if not unwanted.any():
            return self
        for place, lines in self.frame[unwanted].groupby(PLACE, sort=False)[LINE]:
            log.left_out.append(place.left_out(lines, reason, len(lines) * self.is_split))
        return replace(self, frame=self.frame[~unwanted].reset_index(drop=True))

    def where(self, chosen: Selection) -> str:
        """For example "study.csv, lines 2-4, 9"."""
        by_place = self.frame[chosen].groupby(PLACE, sort=False)[LINE]
        place, lines = next(iter(by_place))
        others = f" (and in {by_place.ngroups - 1} more)" if by_place.ngroups > 1 else ""
        return place.at(*lines) + others

    def refuse(self, bad: Selection, column: str, problem: str) -> None:
        """Raise InputError if any row is bad, naming the rows, the column and its values."""
        if not bad.any():
            return
        values = self[column][bad].drop_duplicates().head(50)
        shown = listed((_shown(value) for value in values), 4)
        origin = self.origins.get(column, column)
        name = repr(column) if origin == column else f"{column!r} (from {origin})"
        raise InputError(f"{self.where(bad)}: column {name} is {shown}. {problem}")

    def header_in_words(self) -> str:
        return listed((name for name in self.columns if not name.startswith("@")), 30)


def _shown(value: object) -> str:
    text = cell_text(value)
    if isinstance(value, str):
        return repr(text[:40]) if text else "blank"
    return text or "blank or NA"
