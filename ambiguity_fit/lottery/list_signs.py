"""Whether choices are the rows of price lists, where no layout says so.

A list shows its offers in order, and people seldom switch twice in it. Choices that are made one by
one have their own response times, and are less consistent. docs/stated-values.md has the rule.
"""

import re

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.lottery.columns import IN_LIST
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.rows import Rows

LEAST_ROWS = 5
_MOSTLY = 0.8  # of the rows lie in ordered runs, if the file is in order
# The share of lists with one switch from which they are surely lists, and from which they may be,
# by whether the offers are in order and whether each row has a time of its own.
_SINGLE = {
    (True, False): (0.8, 0.5),
    (True, True): (np.inf, 0.9),
    (False, False): (np.inf, 0.95),
    (False, True): (np.inf, 0.99),
}
_LEAST_UNORDERED = 10  # lists with a switch. Fewer may all be consistent by chance.
_TIME = re.compile(r"(.*_)?(rt|onset|latency|(resp|response|reaction)_?time)(_.*)?")


def ordered_runs(steps: pd.DataFrame) -> pd.Series:
    """Number each run of at least LEAST_ROWS offers that rise or fall. Other rows are left out."""
    steps = steps.sort_values("list", kind="stable")
    direction = np.sign(steps["offer"].diff()).where(steps["list"].diff() == 0, 0)
    run = (direction != direction.shift()).cumsum()
    is_long = (direction != 0) & (run.map(run.value_counts()) >= LEAST_ROWS - 1)
    # A run begins one row before its first rise or fall.
    return run.where(is_long).fillna(run.where(is_long).shift(-1)).dropna().sort_index()


def found_lists(rows: Rows, steps: pd.DataFrame, is_told: bool) -> pd.Series | None:
    """Return the list of each row that has one, or refuse a file that leaves it in doubt.

    `steps` has each choice's `offer`, and in `list` a number for its person and lottery. If the
    file `is_told` to hold lists and they are not in order, the result is None.
    """
    long = steps[steps.groupby("list")["offer"].transform("nunique") >= LEAST_ROWS]
    runs = ordered_runs(steps)
    is_ordered = len(runs) > 0 and len(runs) >= _MOSTLY * len(long)
    if is_told:
        return runs if is_ordered and len(long) >= _MOSTLY * len(steps) else None
    showing = long.groupby(["list", "offer"]).cumcount()
    lists = runs if is_ordered else long.groupby(["list", showing]).ngroup()
    lists = lists[lists.map(lists.value_counts()) >= LEAST_ROWS - 1]
    offer, choice = (steps.loc[lists.index, name] for name in ("offer", "choice"))
    edges = pd.DataFrame(
        {
            "low": offer.where(choice == 1).groupby(lists).max(),
            "high": offer.where(choice == 0).groupby(lists).min(),
        }
    ).dropna()
    if lists.empty or not (is_ordered or len(edges) >= _LEAST_UNORDERED):
        return lists.iloc[:0]
    single = (edges["low"] < edges["high"]).mean() if len(edges) else 1.0
    times = [name for name in rows.columns if _TIME.fullmatch(name_key(name))]
    is_timed = any(rows[k][lists.index].groupby(lists).nunique().median() > 1 for k in times)
    sure, possible = _SINGLE[is_ordered, is_timed]
    if possible <= single < sure:
        first = rows.frame.index.isin(lists.index[lists == lists.iloc[0]])
        raise InputError(
            f"{rows.where(first)}: one lottery is set against several offers, and {single:.0%} of "
            "such sets have a single switch. They may be price lists, whose rows together are one "
            f"answer. If people saw each set as a list or a staircase, add --set {IN_LIST}=1. If "
            f"they made each choice by itself, add --set {IN_LIST}=0. In a layout, that is "
            f"{IN_LIST} = {{ value = 0 }} under [columns]."
        )
    return lists if single >= sure else lists.iloc[:0]
