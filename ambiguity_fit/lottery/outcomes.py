"""A lottery's outcomes, which are amounts or ordered words."""

import numpy as np
import pandas as pd

from ambiguity_fit.lottery.columns import AMOUNTS, COLUMNS, SAME_CHANCE
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import require
from ambiguity_fit.tables.words import ordered_words


def outcome_words(table: pd.DataFrame) -> list[str]:
    """Return a table's outcomes from worst to best, if they are words."""
    return ordered_words(table, AMOUNTS)


def check_worded(rows: Rows) -> None:
    """Refuse trials that need outcomes to be amounts."""
    no_zero = "Words have no 0 to fall back on."
    for name in ("prize", "other"):
        require(rows, name, COLUMNS, no_zero)
    if "ref_prize" in rows and (rows.frame.filter(["ref_p", "ref_p_low"]) < 1).any(axis=None):
        require(rows, "ref_other", COLUMNS, no_zero)
    for name in ("outcome_1", "ref_outcome_1", SAME_CHANCE):
        rows.refuse(rows.filled(name), name, "That needs outcomes that are amounts.")
    for name in ("ce", *COLUMNS["ce"].edges):
        problem = "A certainty equivalent needs outcomes that are amounts."
        rows.refuse(rows.filled(name), name, problem)


def amounts(table: pd.DataFrame) -> pd.DataFrame:
    """Return the AMOUNTS as numbers, with ranks for words and NaN for an absent column."""
    numbers = table.reindex(columns=AMOUNTS)
    for name in numbers.select_dtypes("category"):
        count, categories = len(outcome_words(table)), numbers[name].cat.categories
        values = [*range(count), np.nan, *map(float, categories[count + 1 :])]
        numbers[name] = numbers[name].cat.codes.map(dict(enumerate(values)))
    return numbers.astype(float)


def in_words(table: pd.DataFrame) -> pd.Series:
    """Return whether each trial's outcomes are words."""
    if not (words := outcome_words(table)):
        return pd.Series(False, table.index)
    return table["prize"].cat.codes < len(words)
