"""What a design's trials can pay, and the steps of their sliders."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd

from ambiguity_fit.lottery.columns import AMOUNTS, label

_USUAL_STEPS = 100  # at least


def payable(table: pd.DataFrame, default_prize: float) -> np.ndarray:
    """Return every amount that a trial can pay. A slider's offers lie between two of them."""
    given = table.reindex(columns=[*AMOUNTS, "ref_p", "ref_p_low", "ref_p_high"])
    given = given.fillna({"prize": default_prize, "other": 0.0, "ref_other": 0.0})
    is_choice = table["response"] == "choice"
    low, high = (given[name].fillna(given["ref_p"]) for name in ("ref_p_low", "ref_p_high"))
    possible = [
        given["prize"][~is_choice | (table["p_high"] > 0)],
        given["other"][~is_choice | (table["p_low"] < 1)],
        given["ref_prize"][is_choice & (high > 0)].fillna(default_prize),
        given["ref_other"][is_choice & (low < 1)],
    ]
    offers = " ".join(label(table, "list_values")[table["response"] == "ce"]).split()
    return np.concatenate([*possible, np.array(offers, float)])


def slider_steps(table: pd.DataFrame) -> pd.Series:
    """Return a step for each trial that has a slider, by which it reaches both ends."""
    given = table.reindex(columns=["prize", "other", "rounding"])
    spans = (given["prize"] - given["other"].fillna(0)).abs().where(table["response"] == "ce", 1.0)
    rows = table.index[(table["response"] != "choice") & (label(table, "list_values") == "")]
    return pd.Series([_step(spans[row], given["rounding"][row]) for row in rows], rows, float)


def _step(span: float, wanted: float) -> float:
    """Return the largest step that divides both. Unequal steps would not be what a fit assumes."""
    if math.isnan(wanted):
        most = span / _USUAL_STEPS * (1 + 1e-9)
        unit = 10.0 ** math.floor(math.log10(most))
        wanted = next(size * unit for size in (5, 2, 1) if size * unit <= most)
    count = max(round(span / wanted), 1)
    if not math.isclose(span / wanted, count, abs_tol=1e-4):
        count = (Fraction(f"{span:.10f}") / Fraction(f"{wanted:.10f}")).numerator
    # A step that is a hair too long would leave the last one out.
    return math.floor(Fraction(f"{span:.10f}") / count * 10**14) / 10**14
