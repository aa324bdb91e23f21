"""The log-likelihood of interval-censored answers (cells of a scale), with its gradient."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.numerics.kernel_op import KernelOp
from ambiguity_fit.numerics.kernels import fast_exp, fast_log, inlined, kernel, scaled_normal_tail

# Stands in for the infinite edge of an open cell, which would spoil the gradient.
OPEN_END = 1e12
_ROOT_2_PI = math.sqrt(2 * math.pi)


@inlined
def _exp_or_zero(x: float) -> float:
    """Return exp(x), or 0 for very negative x, since subnormal numbers are slow to multiply."""
    return fast_exp(max(x, -500.0)) * (x > -500)


@kernel
def _cells(
    prediction: Floats,
    noise: Floats,
    slip: Floats,
    fifty_fifty: Floats,
    unit: NDArray[np.int32],
    cells: Floats,
) -> tuple[Floats, Floats]:
    """Return each row's log-likelihood, and its slope in each of the first four arguments."""
    n = len(prediction)
    count, low, high, at_random, holds_half = cells[0], cells[1], cells[2], cells[3], cells[4]
    # Each step is a separate loop, so that the loops without indirect indexing vectorise.
    precision, slips, halves, inverse = np.empty(n), np.empty(n), np.empty(n), 1 / noise
    for row in range(n):
        index = np.uint32(unit[row])  # unsigned, so that numba adds no code for negative indices
        precision[row], slips[row], halves[row] = inverse[index], slip[index], fifty_fifty[index]

    # The cell is mirrored into the upper tail, where a difference of two tails loses no digits.
    side, near, far = np.empty(n), np.empty(n), np.empty(n)
    for row in range(n):
        below, above = low[row] - prediction[row], high[row] - prediction[row]
        side[row] = 1.0 if below + above > 0 else -1.0
        near[row] = max(below, -above) * precision[row]
        far[row] = max(above, -below) * precision[row]
    # If no slip or 50-50 answer can explain a row, scale its chance by exp(shift) to avoid
    # underflow.
    careless, shift = np.empty(n), np.empty(n)
    for row in range(n):
        careless[row] = (1 - halves[row]) * slips[row] * at_random[row]
        careless[row] += halves[row] * holds_half[row]
    for row in range(n):
        shift[row] = max(near[row], 0.0) ** 2 / 2 * (careless[row] == 0)
    at_near, at_far, mass = np.empty(n), np.empty(n), np.empty(n)
    for row in range(n):
        at_near[row] = _exp_or_zero(shift[row] - near[row] ** 2 / 2)
    for row in range(n):
        at_far[row] = _exp_or_zero(shift[row] - far[row] ** 2 / 2)
    for row in range(n):
        tail = at_near[row] * scaled_normal_tail(abs(near[row]))
        mass[row] = tail if near[row] > 0 else 1 - tail
    for row in range(n):
        mass[row] = max(mass[row] - at_far[row] * scaled_normal_tail(far[row]), 1e-300)

    chance, logp, slopes = np.empty(n), np.empty(n), np.empty((4, n))
    for row in range(n):
        chance[row] = (1 - halves[row]) * (1 - slips[row]) * mass[row] + careless[row]
    for row in range(n):
        logp[row] = count[row] * (fast_log(chance[row]) - shift[row])
        if np.isnan(near[row] + chance[row]):  # fast_exp and fast_log do not pass NaN on
            logp[row] = np.nan
    for row in range(n):
        chance[row] = count[row] / chance[row]
    by_prediction, by_noise, by_slip, by_half = slopes[0], slopes[1], slopes[2], slopes[3]
    for row in range(n):
        precision[row] *= chance[row] * (1 - halves[row]) * (1 - slips[row]) / _ROOT_2_PI
    for row in range(n):
        by_prediction[row] = precision[row] * side[row] * (at_near[row] - at_far[row])
    for row in range(n):
        by_noise[row] = precision[row] * (near[row] * at_near[row] - far[row] * at_far[row])
    # A rate of exactly 0 is fixed, and needs no slope.
    for row in range(n):
        gain = (1 - halves[row]) * (at_random[row] - mass[row])
        by_slip[row] = chance[row] * gain * (slips[row] > 0)
    for row in range(n):
        mass[row] += slips[row] * (at_random[row] - mass[row])
    for row in range(n):
        by_half[row] = chance[row] * (holds_half[row] - mass[row]) * (halves[row] > 0)
    return logp, slopes


class CellLikelihood(KernelOp):
    """Takes each row's prediction, each unit's noise and two rates, and the cells.

    The cells have five rows: a count, the two edges, the chance that a slip lands there, and the
    chance that an answer of one half does.
    """

    kernel = staticmethod(_cells)
    takes, gives, n_variables = "f1 f1 f1 f1 i1 f2", "f1 f2", 4

    def slopes(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        by_prediction, *by_row = (cotangents[0] * outputs[1][k] for k in range(4))
        by_unit = zip(inputs[1:4], by_row, strict=True)
        return [by_prediction, *(x.zeros_like()[inputs[4]].inc(slope) for x, slope in by_unit)]
