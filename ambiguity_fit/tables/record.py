"""What happened between the files and the table. It is saved with every fit."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from ambiguity_fit.errors import listed

type Spans = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class LeftOut:
    """Rows of one file that are not in the table, as spans of (first, last) line.

    Where a row holds several trials, `trials` counts those left out. Its others may have been read.
    """

    file: str
    reason: str
    spans: Spans
    unit: str = "line"
    trials: int = 0

    @property
    def count(self) -> int:
        return sum(last - first + 1 for first, last in self.spans)


@dataclass(frozen=True)
class Exclusion:
    """A subject whose `share` of trials under `rule` was above the user's `limit`.

    If they were left out because a predictor `lacks` their value, `rule` is its name.
    """

    subject: str
    rule: str
    share: float
    limit: float
    lacks: bool = False


@dataclass(frozen=True)
class Dropped:
    """How many whole `people`, and how many answered `trials` of the others, were left out.

    That was by a layout's rules on the `columns`, or because they `lack` a value there.
    """

    columns: tuple[str, ...]
    people: int
    trials: int
    lack: bool = False


@dataclass(frozen=True)
class Record:
    """The files that were read, who and what was left out, and remarks on the rest.

    Attributes:
        asides: The notes that may name people or quote their data. Results leave these out.
        remarks: The warnings that cannot change an estimate, unless a model uses the column that
            stands beside them.
        empty: The files that were left out as they hold no trial, such as aborted runs.
        folders: Where the files were, each with its final separator. Results leave these out.
        withheld: Columns that a fit left out, as they may describe a person.
        carried: Columns that the user asked it to keep.
    """

    files: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    excluded: tuple[Exclusion, ...] = ()
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    asides: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()
    carried: tuple[str, ...] = ()
    remarks: tuple[tuple[str, str], ...] = ()
    empty: tuple[str, ...] = ()
    dropped: tuple[Dropped, ...] = ()

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Record":
        return TypeAdapter(cls).validate_json(text)


@dataclass
class Log:
    """A Record while it is being gathered."""

    files: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    excluded: list[Exclusion] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    remarks: list[tuple[str, str]] = field(default_factory=list)
    empty: list[str] = field(default_factory=list)
    dropped: list[Dropped] = field(default_factory=list)
    ignores: dict[str, bool] = field(default_factory=dict)  # whether each has found a column
    copies: dict[str, str] = field(default_factory=dict)  # the unread namesake of each file

    def add(self, other: "Log") -> None:
        for name, entries in other._lists().items():
            getattr(self, name).extend(entries)
        self.ignores |= {
            name: found or self.ignores.get(name, False) for name, found in other.ignores.items()
        }

    def add_remark(self, warning: str, column: str = "") -> None:
        self.warnings.append(warning)
        self.remarks.append((warning, column))

    def add_aside(self, note: str) -> None:
        self.notes.append(note)
        self.asides.append(note)

    def add_folder(self, folder: Path) -> None:
        if folder != Path():
            self.folders.append(str(folder).rstrip(os.sep) + os.sep)

    def record(self) -> Record:
        return Record(**{k: tuple(dict.fromkeys(entries)) for k, entries in self._lists().items()})

    def _lists(self) -> dict[str, list]:
        return {name: value for name, value in vars(self).items() if isinstance(value, list)}


def spans_of(lines: Iterable[int]) -> Spans:
    """Collapse line numbers into runs: 2, 3, 4, 9 become (2, 4), (9, 9)."""
    ordered = np.unique(np.fromiter(lines, dtype=np.int64))
    firsts = ordered[~np.isin(ordered - 1, ordered)]
    lasts = ordered[~np.isin(ordered + 1, ordered)]
    return tuple(zip(firsts.tolist(), lasts.tolist(), strict=True))


def spans_in_words(unit: str, spans: Spans) -> str:
    """For example "lines 2-4, 9"."""
    words = [str(first) if first == last else f"{first}-{last}" for first, last in spans]
    plural = "s" if spans[0][0] != spans[-1][1] else ""
    return f"{unit}{plural} {listed(words, 6)}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
