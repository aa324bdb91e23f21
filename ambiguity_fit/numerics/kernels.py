"""What the compiled kernels share: numba's settings, and an exp, log and erfc that vectorise."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
from numba import njit
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from ambiguity_fit.cache import kernel_folder

# Not the whole of fast-math, since infinities and NaN carry meaning here.
FLAGS: dict[str, Any] = {
    "fastmath": {"contract", "reassoc", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
# A helper that is not inlined is compiled twice, with different rounding, and the cache decides
# which copy runs. Inlining leaves one copy, so a seed gives the same draws on every run.
inlined = njit(no_cpython_wrapper=True, forceinline=True, **FLAGS)  # type: ignore[call-overload]


@contextmanager
def kept_on_disk() -> Iterator[None]:
    """Have numba cache what is defined here in the package's folder, and nothing else."""
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(kernel_folder())
    try:
        yield
    finally:
        config.CACHE_DIR = usual


def kernel(function: Callable) -> Any:
    with kept_on_disk():
        return njit(cache=True, **FLAGS)(function)


_LN_2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(1, 13))
_ATANH_SERIES = (*(2 / k for k in range(1, 20, 2)), 0.0, 0.0)
_BEND = 4.0


def _tail_series() -> tuple[float, ...]:
    """Fit (x + c) exp(x^2 / 2) Phi(-x), which is nearly constant, in t = (x - c) / (x + c)."""

    def target(t: np.ndarray) -> np.ndarray:
        x = _BEND * (1 + t) / (1 - t)
        return (x + _BEND) * erfcx(x / math.sqrt(2)) / 2

    return tuple(Chebyshev.interpolate(target, 23).convert(kind=Polynomial).coef.tolist())


_TAIL_LOW, _TAIL_HIGH = itertools.batched(_tail_series(), 12)


@inlined
def _series(x: float, c: tuple[float, ...]) -> float:
    """Evaluate 12 polynomial terms by Estrin's scheme, which pipelines better than Horner's."""
    square = x * x
    low = c[0] + c[1] * x + (c[2] + c[3] * x) * square
    middle = c[4] + c[5] * x + (c[6] + c[7] * x) * square
    high = c[8] + c[9] * x + (c[10] + c[11] * x) * square
    return low + (middle + high * (square * square)) * (square * square)


@inlined
def fast_exp(x: float) -> float:
    """exp on [-700, 700], clamped. Unlike a call to libm, it vectorises."""
    x = min(max(x, -700.0), 700.0)
    twos = np.floor(x / _LN_2 + 0.5)
    rest = x - twos * _LN_2
    total = 1 + rest * _series(rest, _EXP_SERIES)
    return total * np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)


@inlined
def fast_log(x: float) -> float:
    """ln of a positive normal number. Unlike a call to libm, it vectorises."""
    twos = (np.float64(x * math.sqrt(2)).view(np.int64) >> 52) - 1023
    rest = np.int64(np.float64(x).view(np.int64) - (twos << 52)).view(np.float64)
    ratio = (rest - 1) / (rest + 1)
    total = _series(ratio * ratio, _ATANH_SERIES)
    return total * ratio + np.int32(twos) * _LN_2


@inlined
def scaled_normal_tail(x: float) -> float:
    """exp(x^2 / 2) Phi(-x) for x of 0 or more, to 14 digits."""
    inverse = 1 / (x + _BEND)
    t = (x - _BEND) * inverse
    fourth = (t * t) * (t * t)
    return (_series(t, _TAIL_LOW) + fourth * fourth * fourth * _series(t, _TAIL_HIGH)) * inverse
