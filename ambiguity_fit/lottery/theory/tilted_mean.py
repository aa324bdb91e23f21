"""ln E[exp(theta g)] / theta under a Beta density, for any function g, with its gradient."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.numerics.kernel_op import KernelOp
from ambiguity_fit.numerics.kernels import fast_exp, kernel

_NEARLY_NEUTRAL = 1e-5  # below this, dividing by theta costs more digits than a series does


@kernel
def _tilted_means(
    theta: Floats, a: Floats, b: Floats, spans: NDArray[np.int32], nodes: Floats
) -> tuple[Floats, Floats]:
    n = len(theta)
    value, slopes = np.empty(n), np.empty((3, n))
    plain, tilted = np.empty(nodes.shape[1]), np.empty(nodes.shape[1])
    for i in range(n):
        first, last = spans[0, i], spans[1, i]
        g, ln_p, ln_q = nodes[0, first:last], nodes[1, first:last], nodes[2, first:last]
        open_p, open_q, rest = nodes[3, first:last], nodes[4, first:last], nodes[5, first:last]
        own, ln_a, ln_b, top, tilted_top = theta[i], math.log(a[i]), math.log(b[i]), -1e300, -1e300
        for k in range(len(g)):
            plain[k] = (
                a[i] * ln_p[k] + b[i] * ln_q[k] + ln_a * open_p[k] + ln_b * open_q[k] + rest[k]
            )
            tilted[k] = plain[k] + own * g[k]
        for k in range(len(g)):
            top, tilted_top = max(top, plain[k]), max(tilted_top, tilted[k])
        for k in range(len(g)):
            plain[k] = fast_exp(max(plain[k] - top, -200.0))
        for k in range(len(g)):
            tilted[k] = fast_exp(max(tilted[k] - tilted_top, -200.0))
        mass = tilted_mass = tilted_g = 0.0
        for k in range(len(g)):
            mass, tilted_mass = mass + plain[k], tilted_mass + tilted[k]
            tilted_g += tilted[k] * g[k]
        # Each slope in a shape is the change that the tilt makes to the mean of that shape's score.
        if abs(own) > _NEARLY_NEUTRAL:
            value[i] = (tilted_top - top + math.log(tilted_mass / mass)) / own
            slopes[0, i] = (tilted_g / tilted_mass - value[i]) / own
            for k in range(len(g)):
                tilted[k] = (tilted[k] / tilted_mass - plain[k] / mass) / own
        else:
            mean = variance = 0.0
            for k in range(len(g)):
                mean += plain[k] * g[k] / mass
            for k in range(len(g)):
                tilted[k] = plain[k] * (g[k] - mean) / mass
                variance += tilted[k] * (g[k] - mean)
            value[i], slopes[0, i] = mean + own * variance / 2, variance / 2
        by_a = by_b = 0.0
        for k in range(len(g)):
            by_a += tilted[k] * (ln_p[k] + open_p[k] / a[i])
            by_b += tilted[k] * (ln_q[k] + open_q[k] / b[i])
        slopes[1, i], slopes[2, i] = by_a, by_b
        if np.isnan(own + ln_a + ln_b):  # fast_exp does not pass NaN on
            value[i] = np.nan
    return value, slopes


class TiltedMean(KernelOp):
    """Takes each entry's theta and two shapes, where its nodes begin and end, and the nodes.

    Those have six rows: g, and the five terms of `beta_nodes`.
    """

    kernel = staticmethod(_tilted_means)
    takes, gives, n_variables = "f1 f1 f1 i2 f2", "f1 f2", 3

    def slopes(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        return [cotangents[0] * outputs[1][k] for k in range(3)]
