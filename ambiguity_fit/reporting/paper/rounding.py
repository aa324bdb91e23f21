"""Numbers with as many digits as their uncertainty supports."""

import math
from collections.abc import Iterable

import pandas as pd

_MOST_DECIMALS, _MOST_EXTRA = 12, 2


def decimals_for(lower: float, upper: float, reference: float | None = None) -> int:
    """Return the decimals that show an interval's width to two significant digits.

    Up to two more are added if an end would be rounded onto the `reference`, such as 0 for an
    effect, which would hide whether the interval holds it.
    """
    if not 0 < upper - lower < math.inf:
        return 2
    usual = min(max(1 - math.floor(math.log10(upper - lower)), 0), _MOST_DECIMALS)
    for decimals in range(usual, usual + _MOST_EXTRA):
        if all(round(end, decimals) != reference or end == reference for end in (lower, upper)):
            return decimals
    return usual + _MOST_EXTRA


def number(value: float, decimals: int) -> str:
    """Write a number with a true minus sign, which a value that is rounded to 0 does not keep."""
    return "" if pd.isna(value) else _with_minus(f"{value:z.{decimals}f}")


def interval(lower: float, upper: float, decimals: int) -> str:
    """Write an interval. An end that is rounded to 0 keeps its sign, to show its side of 0."""
    if pd.isna(lower) or pd.isna(upper):
        return ""
    return _with_minus(f"[{lower + 0.0:.{decimals}f}, {upper + 0.0:.{decimals}f}]")


def probability(p: float) -> str:
    """Write a share of draws, which can never show that something is certain."""
    if not 0.001 <= p <= 0.999:
        return "< 0.001" if p < 0.5 else "> 0.999"
    return f"{p:.{2 if 0.05 < round(p, 2) < 0.95 else 3}f}"


def estimate_columns(
    rows: pd.DataFrame, references: Iterable[float | None] | None = None
) -> dict[str, list[str]]:
    """Round `median`, `lower`, `upper` and any `p_positive`, under their headings.

    Each row's reference is the value that its interval is judged against. By default it is 0.
    """
    ends = rows[["lower", "upper"]].to_numpy(float).tolist()
    pairs = zip(ends, [0.0] * len(ends) if references is None else references, strict=True)
    decimals = [decimals_for(lower, upper, reference) for (lower, upper), reference in pairs]
    columns = {
        "Median": list(map(number, rows["median"], decimals)),
        "95% interval": list(map(interval, rows["lower"], rows["upper"], decimals)),
    }
    if "p_positive" in rows:
        columns["P(> 0)"] = list(map(probability, rows["p_positive"]))
    return columns


def _with_minus(text: str) -> str:
    return text.replace("-", "\N{MINUS SIGN}")
