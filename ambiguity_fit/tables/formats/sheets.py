"""A sheet is one table of text from any format. This names its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables.cells import cell_text, column_text, decimal_marks, is_ambiguous, name_key
from ambiguity_fit.tables.formats.headers import by_position, is_header_again, key_of
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import LINE, PLACE, Place, Rows

MOST_ROWS = 5_000_000
MOST_BYTES = 500_000_000
MOST_CELLS = 250_000_000
_SEARCHED = 50  # columns, for the names of a later header


class NoTable(InputError):
    """A file is empty, or holds nothing like a table. Among other files, it is left out."""


@dataclass(frozen=True)
class Sheet:
    """Stripped text cells under unique headers, with "" for a blank."""

    place: Place
    rows: Rows
    # Its decimal marks, as `parse_numbers` takes them.
    marks: str = ".,"
    # Whether any number depends on the marks. Numbers that are not stored as text do not.
    needs_marks: bool = True
    # Its name in a file of several tables.
    name: str = ""
    # What to report if this sheet is used.
    log: Log = field(default_factory=Log)
    # Whether its program uses it for bookkeeping, so that it is read only if asked for by name.
    is_aside: bool = False
    path: Path | None = None


def check_size(what: str, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    """Refuse input far larger than any study, before time and memory are spent on it."""
    if rows > MOST_ROWS:
        excess = f"{rows:,} rows, and the limit is {MOST_ROWS:,}"
    elif rows * columns > MOST_CELLS:
        excess = f"{rows:,} rows of {columns:,} columns, and the limit is {MOST_CELLS:,} cells"
    elif size > MOST_BYTES:
        excess = f"{size / 1e6:,.0f} MB, and the limit is {MOST_BYTES / 1e6:,.0f} MB"
    else:
        return
    raise InputError(f"{what} holds {excess}. Give only the trials, with one row for each.")


def mixed_forms(label: str, line: int, form: str) -> InputError:
    return InputError(
        f"{label}, line {line}: a run {form} begins here, unlike the one before it. Save the two "
        "kinds of run in separate files, and give them all."
    )


def rows_under_header(
    place: Place, header: Sequence[str], columns: Sequence[pd.Series], lines: np.ndarray, log: Log
) -> Rows:
    """Name and strip columns of text. The rows under a later header are named by that one."""
    columns = [column.str.strip().reset_index(drop=True) for column in columns]
    later = _later_headers(header, columns)
    orders = {0: list(header)}
    for position, cells in later.items():
        if list(map(key_of, cells)) != list(map(key_of, orders[max(orders)])):
            orders[position] = cells
    spelling = {key_of(title): title for title in header}
    frames = []
    for (start, titles), end in zip(orders.items(), [*list(orders)[1:], len(lines)], strict=True):
        titles = (
            [spelling.get(key_of(title), title) for title in titles] if titles != header else titles
        )
        frames.append(_named(titles, [column[start:end] for column in columns]))
        if others := frames[0].columns.symmetric_difference(frames[-1].columns).tolist():
            log.warnings.append(
                f"{place.at(lines[start])}: this header has other columns than the first. Those "
                f"that one of them lacks were read as blank there: {listed(others)}."
            )
    frame = pd.concat(frames).fillna("") if len(frames) > 1 else frames[0]
    is_empty = (frame == "").all(axis="columns").to_numpy()
    is_header = np.isin(np.arange(len(lines)), list(later))
    place.starts.update(lines[is_header].tolist())
    rows = Rows(frame.assign(**{LINE: lines, PLACE: place})[~is_empty].reset_index(drop=True))
    return rows.leave_out(is_header[~is_empty], "the header again", log)


def _later_headers(header: Sequence[str], columns: list[pd.Series]) -> dict[int, list[str]]:
    """Return the cells of each row that is a header, by its position."""
    names = {title.strip().lstrip("\ufeff").lower() for title in header} - {""}
    first = [column.str.lower() for column in columns[:_SEARCHED]]
    hits = sum((column.str.lstrip("\ufeff").isin(names) for column in first), start=0)
    filled = sum((column != "" for column in first), start=0)
    found: dict[int, list[str]] = {}
    above = {-1: list(header)}
    for position in np.flatnonzero(2 * hits > filled).tolist():
        cells = [column.iloc[position] for column in columns]
        # Right under a header, a survey's row of questions repeats some names in their places.
        titles = above.get(position - 1, [])
        in_place = [a == b for a, b in zip(cells, titles, strict=False) if a.lower() in names]
        is_questions = bool(titles) and all(in_place) and cells != titles
        if is_header_again(cells, header) and not is_questions:
            found[position] = above[position] = cells
    return found


def _named(header: Sequence[str], columns: list[pd.Series]) -> pd.DataFrame:
    """Return columns under unique names, without those that are unnamed and empty."""
    named: dict[str, pd.Series] = {}
    seen: Counter[str] = Counter([PLACE, LINE])
    for position, (title, text) in enumerate(zip(header, columns, strict=True), start=1):
        if title.strip() or (text != "").any():
            named[numbered(" ".join(title.split()) or by_position(position), seen)] = text
    return pd.DataFrame(named, columns[0].index if columns else None)


def numbered(name: str, seen: Counter[str]) -> str:
    """Count a header, and number it if it came before."""
    seen[name] += 1
    return name if seen[name] == 1 else numbered(f"{name} #{seen[name]}", seen)


def as_written(name: str) -> str:
    """A header without the number that tells it from an earlier one of the same name."""
    return re.sub(r" #\d+$", "", name)


def columns_called(name: str, headers: Sequence[str]) -> list[str]:
    """The headers that read as `name`, when case and spaces do not count."""
    key = name_key(name)
    return [header for header in headers if key in (name_key(header), name_key(as_written(header)))]


def sheet_from_frame(
    frame: pd.DataFrame, place: Place, lines: np.ndarray | None = None, name: str = ""
) -> Sheet:
    """A sheet from typed columns. An index that has a name is a column too."""
    lines = np.arange(1, len(frame) + 1) if lines is None else lines
    check_size(place.name, rows=len(frame))
    if levels := [level for level in frame.index.names if level and level not in frame.columns]:
        frame = frame.reset_index(levels)
    header = [cell_text(title) for title in frame.columns]
    return typed_sheet(place, header, [column for _, column in frame.items()], lines, name, Log())


def typed_sheet(
    place: Place, header: list[str], stored: list[pd.Series], lines: np.ndarray, name: str, log: Log
) -> Sheet:
    """A sheet whose numbers may be stored as numbers, or as text in the user's own spelling."""
    columns = [_composed(column_text(column)) for column in stored]
    as_text = [_is_text(column) for column in stored]
    written = pd.concat(
        [pd.Series([""]), *(text[is_text] for text, is_text in zip(columns, as_text, strict=True))]
    ).drop_duplicates()
    shown = decimal_marks(written)
    needs_marks = "," in shown or bool(is_ambiguous(written).any())
    marks = ".,"
    if needs_marks:
        marks = shown if len(shown) == 1 else ""
        # Write a stored 1.125 as 1.1250, so that it cannot be misread as 1125.
        columns = [
            text.mask(~is_text & is_ambiguous(text), text + "0")
            for text, is_text in zip(columns, as_text, strict=True)
        ]
    rows = rows_under_header(place, header, columns, lines, log)
    return Sheet(place, rows, marks, needs_marks, name, log)


def _composed(text: pd.Series) -> pd.Series:
    """Spell each accented letter as one character, so that an id is the same in every format."""
    return text.str.normalize("NFC") if text.str.contains("[\u0300-\u036f]").any() else text


def _is_text(column: pd.Series) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(column) or isinstance(column.dtype, pd.StringDtype):
        return np.full(len(column), isinstance(column.dtype, pd.StringDtype))
    return np.array([isinstance(cell, str) for cell in column], dtype=bool)
