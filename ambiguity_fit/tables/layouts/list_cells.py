"""Cells that hold a whole list, such as ["known", "unknown"] or 2; 4; 6."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.tables import cells
from ambiguity_fit.tables.formats.sheets import check_size
from ambiguity_fit.tables.layouts.rules import Cells, find_column
from ambiguity_fit.tables.record import Log, counted, spans_in_words, spans_of
from ambiguity_fit.tables.rows import LINE, PLACE, Rows

MOST_VALUES = 1_000  # in one price list
_MOST_NAMED = 200
_BRACKETED = re.compile(r"c?[\[({](.*)[\])}]", re.DOTALL)


def items_in(text: str) -> list[str]:
    """Split a list as JSON, Python, R or a person writes it."""
    bracketed = _BRACKETED.fullmatch(text)
    inside = " ".join((bracketed[1] if bracketed else text).split())
    if inside.lower() in cells.NO_NUMBER:
        return []
    # If spaces separate the numbers, as in 2,5 5 7,5, a comma is a decimal mark.
    marks = (
        ";|" if re.fullmatch(r"[^ ]*\d( [-+]?\d[^ ]*)+", inside) and ", " not in inside else ";|,"
    )
    separator = next((mark for mark in marks if mark in inside), " ")
    quote = "'" if inside.startswith("'") else '"'
    [items] = csv.reader([inside], delimiter=separator, quotechar=quote, skipinitialspace=True)
    if not bracketed and items[-1] == "":  # a separator was written after every item
        items.pop()
    return [item.strip() for item in items]


def unpack(rows: Rows, names: Sequence[str], marks: str, log: Log) -> Rows:
    """Give each step of the lists in some columns a row of its own."""
    headers = list(dict.fromkeys(find_column(rows, name, "under `unpack`") for name in names))
    lists = pd.DataFrame({header: _split(rows[header]) for header in headers})
    lengths = lists.map(len)
    disagree = lengths.nunique(axis="columns") > 1
    if disagree.any():
        # Nothing says which step is the extra one, so pairing by position could misread them all.
        odd = rows.frame[disagree].groupby(PLACE, sort=False)[LINE]
        where = [
            f"{Path(place.name).name} ({spans_in_words(place.unit, spans_of(lines))})"
            for place, lines in odd
        ]
        log.warnings.append(
            f"In {counted(disagree.sum(), 'row')} the lists in {' and '.join(map(repr, headers))} "
            "differ in length, so their steps cannot be paired, and they are left out: "
            f"{listed(where, _MOST_NAMED)}."
        )
    rows = rows.leave_out(disagree, "their lists differ in length", log)
    lists, lengths = lists[~disagree], lengths.loc[~disagree, headers[0]].clip(lower=1)
    check_size(f"The study, with one row for each step of {headers[0]!r},", rows=lengths.sum())
    steps = {}
    for header in headers:
        text = lists[header].explode(ignore_index=True).fillna("").astype("str")
        steps[header] = cells.unambiguous(text, _marks(text, marks))
    frame = rows.frame.iloc[np.repeat(np.arange(len(lengths)), lengths)].reset_index(drop=True)
    return Rows(frame.assign(**steps), is_split=True)


def number_lists(column: Cells) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return which list each row has, and the distinct lists of numbers, which may be empty."""
    which, texts = pd.factorize(column.text)
    items = pd.Series([items_in(text) for text in texts], dtype=object).explode().dropna()
    numbers = cells.parse_numbers(items.astype("str"), _marks(items.astype("str"), column.marks))
    bad = np.isin(which, numbers.index[numbers.isna()])
    column.rows.refuse(bad, column.header, "That is not a list of numbers, such as 2; 4; 6.")
    lists = dict(iter(numbers.groupby(level=0)))
    long = [position for position, values in lists.items() if len(values) > MOST_VALUES]
    column.rows.refuse(np.isin(which, long), column.header, f"The limit is {MOST_VALUES:,} values.")
    return which, [np.array(lists.get(k, []), dtype=float) for k in range(len(texts))]


def _marks(items: pd.Series, of_file: str) -> str:
    """Prefer the decimal mark that the lists show, since it may differ from the file's."""
    shown = cells.decimal_marks(items.drop_duplicates())
    return shown if len(shown) == 1 else of_file


def _split(text: pd.Series) -> pd.Series:
    return text.map({cell: items_in(cell) for cell in text.unique()}.get)
