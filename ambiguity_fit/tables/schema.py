"""What a task must say about its tidy table. The rest of this folder serves every task."""

import difflib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.layouts.layout import Lists
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import Rows

FILL_IN = "Fill it in, or give the column a `default` in a layout."


@dataclass(frozen=True)
class Column:
    """A tidy column. An id is exact text; labels that differ only in case are one label."""

    meaning: str
    kind: Literal["id", "label", "number", "response", "list"] = "number"
    # A regular expression for other names that labs give it, in lower case without "_".
    also_called: str = ""
    # Lets a starter layout suggest a rule for percentages, or for answers coded otherwise.
    scale: Literal["any", "share", "binary"] = "any"
    # Words, in lower case, that a column of numbers may hold instead, and the number of each.
    words: Mapping[str, str] = field(default_factory=dict)
    # A regular expression for the value labels that show 1 to mean the opposite of what it should.
    contrary_labels: str = ""
    # Added to the message about a cell that is not a number.
    if_not_a_number: str = ""
    # Whether a layout may create another column with a similar name, such as hit beside hits.
    allows_near_names: bool = False
    # The two columns that hold this answer where it is an interval.
    edges: tuple[str, ...] = ()


SUBJECT = Column(
    "who answered",
    "id",
    r"(sub|subj|subject|participant|pp|ppt|person|worker)(id|idx|nr|no|num|number|code)?"
    r"|id|pid|sid|observer",
)


@dataclass(frozen=True)
class Schema:
    """One task's table. Its functions get numbers as floats, and NaN for every blank."""

    task: str
    # In the order in which the table shows them.
    columns: Mapping[str, Column]
    # Check rows that share one header, derive columns and fill defaults.
    tidy: Callable[[Rows], Rows]
    # Check the rows of all files together.
    join: Callable[[Rows], Rows]
    # Check a trial list that has no answers, and return it with a column `response`.
    design: Callable[[Rows], Rows]
    describe: Callable[[pd.DataFrame], list[str]]
    warnings: Callable[[pd.DataFrame], list[str]]
    # Exclusion rules: 1 for a trial that fails, 0 for one that passes, NaN for the rest.
    failures: Mapping[str, Callable[[pd.DataFrame], pd.Series]] = field(default_factory=dict)
    # Make one answer of each list of choices, where the task has such lists. With no settings,
    # it must find them itself.
    collapse: Callable[[Rows, Lists | None, Log], Rows] | None = None
    # Whether each row is from a file that this package wrote, which holds one whole session.
    in_session: Callable[[pd.DataFrame], pd.Series] = lambda frame: pd.Series(False, frame.index)

    # The columns that may hold ordered words in place of numbers, and a check of rows that do.
    worded: tuple[str, ...] = ()
    check_worded: Callable[[Rows], None] = lambda rows: None
    # Whether its stimuli are whatever columns an agent names, so that no header can reveal it.
    is_open: bool = False

    def named(self, *kinds: str) -> list[str]:
        return [name for name, column in self.columns.items() if column.kind in kinds]

    def answered(self, table: pd.DataFrame) -> np.ndarray:
        present = [name for name in self.named("response") if name in table]
        return table[present].notna().any(axis="columns").to_numpy()


def resembles(header: str, name: str, column: Column) -> bool:
    """Whether a header is a likely misspelling of a tidy column, or another name for it."""
    given, tidy = (name_key(text).replace("_", "") for text in (header, name))
    if column.also_called and re.fullmatch(column.also_called, given):
        return True
    return given[:1] == tidy[:1] and difflib.SequenceMatcher(None, given, tidy).ratio() >= 0.8


def without_window(headers: list[str]) -> list[str]:
    """A width beside a height is that of the screen, and not of a stimulus."""
    size = [header for header in headers if name_key(header) in ("width", "height")]
    return [header for header in headers if len(size) < 2 or header not in size]


def lookalike(rows: Rows, name: str, columns: Mapping[str, Column]) -> str | None:
    """The first carried column that may have been meant as the tidy column `name`."""
    carried = (header for header in without_window(rows.columns) if header not in columns)
    return next((header for header in carried if resembles(header, name, columns[name])), None)


def require(rows: Rows, name: str, columns: Mapping[str, Column], advice: str = "") -> None:
    """Refuse a table that lacks the tidy column `name`."""
    if name in rows:
        return
    if header := lookalike(rows, name, columns):
        fix = f"If that is your column {header!r}, add --column {_option(name, header)}."
    elif columns[name].kind == "response":
        fix = f"Name yours with --column {name}=YOURS."
    else:
        fix = f"Name yours with --column {name}=YOURS, or give one value with --set {name}=VALUE."
    raise InputError(
        f"{rows.file} has no column {name!r} ({columns[name].meaning}). {fix} {advice}".strip()
        + f" Columns found: {rows.header_in_words()}."
    )


def refuse_lookalike(rows: Rows, name: str, columns: Mapping[str, Column]) -> None:
    """Refuse to fall back on an optional column's default when the file may be giving it."""
    if name not in rows and (header := lookalike(rows, name, columns)):
        raise InputError(
            f"{rows.file} has a column {header!r} but none called {name!r} "
            f"({columns[name].meaning}). If they are the same, add --column "
            f"{_option(name, header)}. If not, add --ignore {header!r}."
        )


def if_percent(name: str) -> str:
    """Return the advice for a column of shares that may have been given in percent."""
    rule = f'{name} = {{ from = "YOURS", divide_by = 100 }}'
    return f"If it is in percent, divide it by 100, in a layout with {rule}."


def _option(name: str, header: str) -> str:
    return f'"{name}={header}"' if " " in header else f"{name}={header}"
