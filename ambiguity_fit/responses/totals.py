"""The summed log-likelihood of all answers of one kind, with its gradient, in one pass.

Each Op equals the sum of its response's `logp`. It takes a collapsed block, whose rows must be
sorted by unit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.numerics.kernel_op import KernelOp
from ambiguity_fit.numerics.kernels import fast_exp, fast_log, kernel

_BATCH = 512  # rows


class _Total(KernelOp):
    """Gives the total, and then its gradient in each variable."""

    def slopes(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        return [cotangents[0][0] * slope for slope in outputs[1:]]


@kernel
def _choices(
    prediction: Floats,
    sensitivity: Floats,
    lapse: Floats,
    runs: NDArray[np.int32],
    count: Floats,
    side: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    n, total, run = len(prediction), np.empty(1), 0
    by_prediction, steepness, rate, chance = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    by_sensitivity, by_lapse, summed = np.zeros(len(sensitivity)), np.zeros(len(lapse)), 0.0
    # A batch of units at a time, which stays in the cache. Short loops vectorise and pipeline best,
    # and unsigned indices spare numba's check for negative ones.
    while run < runs.shape[1]:
        first, begin, size = run, np.uint64(runs[1, run]), np.uint64(0)
        while run < runs.shape[1] and size < _BATCH:
            own, end = (
                (sensitivity[runs[0, run]], lapse[runs[0, run]]),
                np.uint64(runs[2, run]) - begin,
            )
            for i in range(size, end):
                steepness[i], rate[i] = own
            run, size = run + 1, end
        for i in range(size):
            chance[i] = fast_exp(-abs(steepness[i] * prediction[begin + i]))
        for i in range(size):
            row, tail, lapses = begin + i, chance[i], rate[i]
            log_odds, likelier = side[row] * steepness[i] * prediction[row], 1 / (1 + tail)
            attentive = likelier if log_odds > 0 else tail * likelier
            chance[i] = lapses / 2 + (1 - lapses) * attentive
            weight = count[row] / chance[i]
            by_odds = weight * (1 - lapses) * tail * likelier * likelier * side[row]
            by_prediction[row] = by_odds * steepness[i]
            # From here on, these two hold each row's slope in them.
            steepness[i] = by_odds * prediction[row]
            rate[i] = weight * (0.5 - attentive) if lapses > 0 else 0.0
            # fast_exp clamps its argument at -700, so add back what it cut off.
            summed += count[row] * (min(log_odds + 700, 0.0) if lapses == 0 else 0.0)
        for i in range(size):
            summed += count[begin + i] * fast_log(chance[i])
        for each in range(first, run):
            one = other = 0.0
            for i in range(np.uint64(runs[1, each]) - begin, np.uint64(runs[2, each]) - begin):
                one, other = one + steepness[i], other + rate[i]
            by_sensitivity[runs[0, each]] += one
            by_lapse[runs[0, each]] += other
    total[0] = summed
    return total, by_prediction, by_sensitivity, by_lapse


class ChoiceTotal(_Total):
    """Takes each row's prediction, each unit's sensitivity and lapse, their `runs`, the choices."""

    kernel = staticmethod(_choices)
    takes, gives, n_variables = "f1 f1 f1 i2 f1 f1", "f1 f1 f1 f1", 3


@kernel
def _exact(
    prediction: Floats, noise: Floats, unit: NDArray[np.int32], moments: Floats
) -> tuple[Floats, Floats, Floats]:
    by_prediction, by_noise, total = np.empty(len(prediction)), np.empty(len(noise)), 0.0
    starts = np.searchsorted(unit, np.arange(len(noise) + 1))
    for index in range(len(noise)):
        precision, answers, misfit = 1 / noise[index] ** 2, 0.0, 0.0
        for row in range(np.uint64(starts[index]), np.uint64(starts[index + 1])):
            count, error = moments[0, row], moments[1, row] - prediction[row]
            answers += count
            misfit += moments[2, row] + count * error * error
            by_prediction[row] = count * error * precision
        total -= answers * np.log(noise[index] * np.sqrt(2 * np.pi)) + misfit * precision / 2
        by_noise[index] = (misfit * precision - answers) / noise[index]
    return np.full(1, total), by_prediction, by_noise


class ExactTotal(_Total):
    """Takes each row's prediction, each unit's noise, and the answers that are not censored."""

    kernel = staticmethod(_exact)
    takes, gives, n_variables = "f1 f1 i1 f2", "f1 f1 f1", 2
