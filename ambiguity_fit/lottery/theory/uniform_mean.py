"""m = E[p^phi]^(1/phi) in closed form, for a uniform belief on a mask that stays above 0.

With h half of ln(high / low) and S(x) = ln(sinh(x) / x),

    ln m = ln sqrt(low * high) + (S((phi + 1) h) - S(h)) / phi
"""

import numpy as np

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.numerics.kernels import fast_exp, fast_log, inlined, kernel

_SERIES_BELOW = 0.1
_NEAR_ZERO = 1e-5  # closer to phi = 0, dividing by it costs more digits than a tangent does


@inlined
def _log_sinhc(x: float) -> tuple[float, float]:
    """Return S(x) and its derivative."""
    size, square = max(abs(x), _SERIES_BELOW), x * x
    tail = fast_exp(-2 * size)
    value = size + fast_log((1 - tail) / (2 * size))
    slope = np.copysign((1 + tail) / (1 - tail) - 1 / size, x)
    near = square * (1 / 6 - square * (1 / 180 - square * (1 / 2835 - square / 37800)))
    near_slope = x * (1 / 3 - square * (1 / 45 - square * (2 / 945 - square / 4725)))
    return (near, near_slope) if abs(x) < _SERIES_BELOW else (value, slope)


@kernel
def uniform_terms(low: Floats, high: Floats) -> Floats:
    """Return sqrt(low * high), h, S(h), and the mean and variance of ln p about the first."""
    terms = np.empty((5, len(low)))
    for mask in range(len(low)):
        h = np.log(high[mask] / low[mask]) / 2 if low[mask] < high[mask] else 0.0
        value, slope = _log_sinhc(h)
        terms[0, mask] = np.sqrt(low[mask] * high[mask]) if h > 0 else low[mask]
        terms[1, mask], terms[2, mask], terms[3, mask] = h, value, h * slope
        terms[4, mask] = -np.expm1(-2 * value)
    return terms


@kernel
def uniform_power_means(phi: Floats, terms: Floats) -> tuple[Floats, Floats]:
    """Return m and its derivative, for a phi beside each column of `uniform_terms`."""
    m, by_phi = np.empty(len(phi)), np.empty(len(phi))
    for i in range(len(phi)):
        h, mean, variance = terms[1, i], terms[3, i], terms[4, i]
        near = abs(phi[i]) < _NEAR_ZERO
        inverse = 1 / (1.0 if near else phi[i])
        value, slope = _log_sinhc((phi[i] + 1) * h)
        shift = mean + phi[i] * variance / 2 if near else (value - terms[2, i]) * inverse
        m[i] = root = terms[0, i] * fast_exp(shift)
        by_phi[i] = root * (variance / 2 if near else (h * slope - shift) * inverse)
    return m, by_phi
