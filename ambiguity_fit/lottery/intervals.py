"""The checks on answers that are intervals, and on the columns that describe a scale."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ambiguity_fit.lottery.columns import COLUMNS, RESPONSES, STATED
from ambiguity_fit.lottery.stated import answer_scale
from ambiguity_fit.tables.cells import column_text
from ambiguity_fit.tables.intervals import list_numbers
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import refuse_lookalike, require

_FINEST_ROUNDING = 1e-6  # of the scale


def answer_columns(rows: Rows) -> dict[str, list[str]]:
    """For each kind of answer that the rows have, the columns that hold it."""
    present = {name: [k for k in (name, *COLUMNS[name].edges) if k in rows] for name in RESPONSES}
    return {name: columns for name, columns in present.items() if columns}


def check_intervals(rows: Rows) -> Rows:
    """Refuse edges that make no interval, or that are not among their list's values."""
    for name in STATED:
        low, high = COLUMNS[name].edges
        if low not in rows and high not in rows:
            for edge in () if answer_columns(rows) else (low, high):
                refuse_lookalike(rows, edge, COLUMNS)
            continue
        for edge in (low, high):
            require(rows, edge, COLUMNS, "An interval has two edges, and an open one is blank.")
        rows.refuse(rows[low] > rows[high], low, f"That is above {high}. Are the two swapped?")
        if (both := rows.filled(name) & (rows.filled(low) | rows.filled(high))).any():
            # The number is then a summary of the interval, such as its middle.
            problem = f"That lies outside {low} to {high}. --ignore the number or the interval."
            rows.refuse((rows[name] < rows[low]) | (rows[name] > rows[high]), name, problem)
            split = {name: rows[name].mask(both), f"original_{name}": column_text(rows[name])}
            rows = rows.assign(**split)
        if "list_values" in rows:
            for edge in (low, high):
                problem = "That is not among the row's list_values. Are both in the same unit?"
                rows.refuse(_off_list(rows[edge], rows["list_values"]), edge, problem)
    return rows


def _off_list(edges: pd.Series, lists: pd.Series) -> pd.Series:
    off = pd.Series(False, edges.index)
    for text, given in edges.dropna().groupby(lists):
        nearest = np.abs(given.to_numpy()[:, None] - list_numbers(text)).min(axis=1)
        off[given.index] = nearest > 1e-6 * given.abs()
    return off


def with_numbers(rows: Rows) -> Rows:
    """Put the mean of each interval's edges where its number would be, to check their unit."""
    for name in STATED:
        if (edges := list(COLUMNS[name].edges))[0] in rows:
            numbers = rows.frame[edges].mean(axis="columns")
            origins = rows.origins if name in rows else rows.origins | {name: " and ".join(edges)}
            numbers = rows[name].fillna(numbers) if name in rows else numbers
            rows = replace(rows.assign(**{name: numbers}), origins=origins)
    return rows


def check_rounding(rows: Rows, asked: pd.DataFrame) -> None:
    """Refuse a `rounding` that does not suit the scale. `asked` marks each response's rows."""
    for name in (name for name in STATED if name in asked and "rounding" in rows):
        span = answer_scale(rows.frame, pd.Series(name, rows.frame.index))[1]
        rows.refuse(
            asked[name]
            & rows.filled("rounding")
            & ~(rows["rounding"] / span).between(_FINEST_ROUNDING, 0.5),
            "rounding",
            f"It is the step between answers, in the unit of {name}, and at most half of their "
            "scale. Whole percent is 0.01. If the column means something else, --ignore it.",
        )
