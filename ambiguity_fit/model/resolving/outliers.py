"""Values of a column that are too far out to be trusted with a slope or a correlation."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.tables.cells import cell_text
from ambiguity_fit.tables.labels import natural_order

_MOST_TYPOS, _FEWEST_VALUES = 3, 5
_MOST_SHARE = 1 / 3  # of the column's variance, for one value
_LEAST_SDS, _CHANCE, _GAP = 5.0, 0.001, 1.5
_NARROW = 0.1  # sds; new values that span less than this, off centre, are in another unit
_is_simulated = ContextVar("is_simulated", default=False)


@contextmanager
def simulated_values() -> Iterator[None]:
    """Refuse no outliers here. Simulated values have no typos, and some lie far out by chance."""
    token = _is_simulated.set(True)
    try:
        yield
    finally:
        _is_simulated.reset(token)


def refuse_outliers(name: str, column: pd.Series, subject: pd.Series) -> None:
    """Refuse a value that would by itself decide a slope or a correlation."""
    pairs = pd.DataFrame({"subject": subject, "value": column}).dropna().drop_duplicates()
    is_far = _is_far(pairs["value"].to_numpy(float))
    if is_far.any() and not _is_simulated.get():
        far, rest = pairs[is_far], pairs.loc[~is_far, "value"]
        raise InputError(
            f"{name} is {listed(map(cell_text, far['value'].unique()))} for subject "
            f"{listed(natural_order(far['subject'].unique()))}, and otherwise from {rest.min():g} "
            f"to {rest.max():g}. A value so far out would decide the result by itself. If it is a "
            "typo, mend it. If it is real, give the column as logarithms or as ranks."
        )


def _is_far(values: Floats) -> np.ndarray:
    """Judge the farthest values by the others, so that two typos cannot hide each other."""
    n = len(values)
    distance = np.abs(values - np.median(values))
    order = np.argsort(-distance)
    for count in range(min(_MOST_TYPOS, 1 + n // 16), 0, -1) if n >= _FEWEST_VALUES else ():
        nearest, rest = order[count - 1], values[order[count:]]
        if np.ptp(rest) == 0 or distance[nearest] < _GAP * distance[order[count]]:
            continue
        sds = abs(values[nearest] - rest.mean()) / rest.std(ddof=1)
        by_chance = -stdtrit(len(rest) - 1, _CHANCE / (2 * n))  # the sd of a few is unsure
        if sds > max(_LEAST_SDS, by_chance) and sds**2 / (sds**2 + n) > _MOST_SHARE:
            return distance >= distance[nearest]
    return np.full(n, False)


def refuse_unlike(name: str, new: pd.Series, fitted: pd.Series) -> None:
    """Refuse new values that a fit can say nothing about, as when they are in another unit."""
    new, fitted = new.dropna(), fitted.dropna()
    if new.empty:
        return
    low, high, sd = fitted.min(), fitted.max(), fitted.std(ddof=0)
    is_odd = ~new.between(low - sd, high + sd)
    is_off_centre = abs(new.mean() - fitted.mean()) > sd
    if new.nunique() >= _FEWEST_VALUES and np.ptp(new) < _NARROW * sd and is_off_centre:
        is_odd[:] = True
    if is_odd.any():
        raise InputError(
            f"{name} is {listed(map(cell_text, new[is_odd].unique()), 4)} in rows "
            f"{listed(new.index[is_odd] + 1, 4)}, but in the fit it runs from {low:g} to {high:g}. "
            "Check that it is in the fit's unit, and is no code for a missing value. If it is "
            "right, the fit cannot speak for it, so leave those rows out, or add them to the fit."
        )
