"""The array types that the whole package shares, and a few functions of arrays."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd
    from pytensor.tensor import TensorVariable

type Floats = NDArray[np.float64]
type Arrays = dict[str, NDArray[Any]]
type Tensors = Mapping[str, "TensorVariable"]


def distinct(rows: "pd.DataFrame", columns: list[str]) -> tuple["pd.DataFrame", np.ndarray]:
    """Return the sorted distinct combinations of `columns`, and each row's index among them."""
    index = rows.groupby(columns, dropna=False, observed=True).ngroup().to_numpy()
    return rows.iloc[np.unique(index, return_index=True)[1]], index


def runs(values: np.ndarray) -> np.ndarray:
    """Return three rows: the value of each run of equal entries, its start and its end."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return np.stack([values[starts], starts, np.r_[starts[1:], len(values)]])


def quantiles(rows: Floats, shares: Sequence[float]) -> Floats:
    """Return `np.quantile(rows, shares, axis=1)`, which is several times slower than sorting."""
    ordered = np.array(rows, float, order="C")
    ordered.sort()
    at = np.multiply(shares, ordered.shape[1] - 1)
    low, high = (ordered[:, end(at).astype(int)] for end in (np.floor, np.ceil))
    gap, part = high - low, at % 1
    between = np.where(part < 0.5, low + gap * part, high - gap * (1 - part))
    return np.where(np.isnan(ordered[:, -1:]), np.nan, between).T


def medians(draws: Floats) -> Floats:
    """Return the median of each column."""
    return quantiles(draws.T, [0.5])[0]
