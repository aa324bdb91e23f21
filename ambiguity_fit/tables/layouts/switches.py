"""From the row at which a person switched in a price list to the interval that it stands for."""

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables import cells
from ambiguity_fit.tables.intervals import list_text
from ambiguity_fit.tables.layouts.layout import EvenSteps, Rule
from ambiguity_fit.tables.layouts.list_cells import MOST_VALUES, number_lists
from ambiguity_fit.tables.layouts.rules import Cells, apply_rule, constant, find_column

type Lists = tuple[np.ndarray, list[np.ndarray]]
"""Which list each row has, and the distinct lists."""


def switch_intervals(rule: Rule, column: Cells) -> pd.DataFrame:
    """Return each row's lower edge, upper edge and list of values. An open edge is blank."""
    never = column.among(rule.never)
    plain = rule.model_copy(update={"divide_by": None, "negate": None})
    given = apply_rule(plain, column.holding(column.text.mask(never, "")), None, True).to_numpy()
    answered = never.to_numpy() | ~np.isnan(given)
    which, lists = _lists(rule, column)
    edges = np.full((2, len(given)), np.nan)
    for position, rows in pd.Series(which).groupby(which).indices.items():
        values, rows = lists[position], rows[answered[rows]]
        if not len(rows):
            continue
        steps = np.diff(values)
        if len(values) < 2 or not ((steps > 0).all() or (steps < 0).all()):
            raise InputError(
                f"{column.rows.where(np.isin(np.arange(len(given)), rows))}: the `values` of the "
                "list must be two or more numbers that only rise or only fall, but are "
                f"{', '.join(map(cells.cell_text, values[:12])) or 'blank'}."
            )
        before, allowed = _rows_before(rule, given[rows], values)
        before[never.to_numpy()[rows]] = len(values)
        if len(wrong := rows[~np.isin(before, np.arange(len(values) + 1))]):
            column.rows.refuse(
                np.isin(np.arange(len(given)), wrong),
                column.header,
                f"With switch = {rule.switch!r} it must be {allowed}. List a code for never "
                "switching under `never`, and one for no answer under `missing`.",
            )
        padded = np.r_[np.nan, values, np.nan]
        around = padded[[before.astype(int), before.astype(int) + 1]]
        edges[:, rows] = around if steps[0] > 0 else around[::-1]
    divisor = rule.divisor
    low, high = (edges / divisor).round(12)[:: int(np.sign(divisor))]
    offered = written([offers / divisor for offers in lists], which)
    return pd.DataFrame({"low": low, "high": high, "values": offered}, column.text.index)


def written(lists: list[np.ndarray], which: np.ndarray) -> pd.api.extensions.ExtensionArray:
    """Return each row's list in the tidy spelling, or a blank for an empty one."""
    return pd.array([list_text(values) or None for values in lists], dtype="str").take(which)


def _rows_before(rule: Rule, given: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, str]:
    """Return how many rows come before each switch, and in words what may be given."""
    if rule.switch == "value":
        matches = np.isclose(given[:, None], values, rtol=1e-6, atol=0)
        return np.where(matches.any(axis=1), matches.argmax(axis=1), -1), "one of the `values`"
    first = 1 if rule.switch == "row" else 0
    return given - first, f"a whole number from {first} to {first + len(values)}"


def _lists(rule: Rule, column: Cells) -> Lists:
    def cells_of(name: str) -> Cells:
        return Cells(column.rows, find_column(column.rows, name, "under `values`"), column.marks)

    if isinstance(rule.values, str):
        return number_lists(cells_of(rule.values))
    if not isinstance(rule.values, EvenSteps):
        values = np.array([constant(text, "One of the `values`") for text in rule.values or ()])
        return np.zeros(len(column.text), int), [values]
    parts = {
        name: cells_of(part).numbers() if isinstance(part, str) else part
        for name, part in rule.values.model_dump(exclude_none=True).items()
    }
    ranges = pd.DataFrame(parts, column.text.index)
    if "step" in ranges:
        ranges["rows"] = ((ranges["last"] - ranges["first"]) / ranges["step"]).abs().round(6) + 1
    column.rows.refuse(
        ranges["rows"].notna() & ~ranges["rows"].isin(range(2, MOST_VALUES + 1)),
        column.header,
        f"Its list's `values` must go from `first` to `last` in 2 to {MOST_VALUES:,} whole rows.",
    )
    which, distinct = pd.MultiIndex.from_frame(ranges[["first", "last", "rows"]]).factorize()
    return which, [
        np.empty(0) if np.isnan([a, b, n]).any() else np.linspace(a, b, int(n)).round(12)
        for a, b, n in distinct
    ]
