"""A transport map of each coordinate by itself, which shortens a long tail on one side.

A person's posterior often has a sharp peak beside a plateau, where the attitude is so extreme that
no answer changes. A skew has a column for each coordinate y, which becomes

    centre + along * y + across * sqrt(1 + y^2)
"""

import itertools
from typing import Any

import numpy as np
import pytensor.tensor as pt

from ambiguity_fit.numerics.arrays import Floats

SKEW = "skew"  # the name of its array

# Where the bend may lie and how wide it is, in standard deviations, and half the log of the ratio
# of the slopes on its two sides.
_BENDS = list(itertools.product((-1.2, -0.5, 0.2, 0.9), ((0.8, 0.3), (0.5, 0.6), (0.3, 0.9))))
_WORTHWHILE = 0.97
_VALUES_AT_ONCE = 16_000  # so that the work stays in the processor's cache


def no_skew(size: int) -> Floats:
    return np.array([[0.0], [1.0], [0.0]]) * np.ones(size)


def skewed(point: Any, skew: Any) -> tuple[Any, Any]:
    """Return the moved point and the log Jacobian, as tensors."""
    root = pt.sqrt(1 + point * point)
    moved = skew[0] + skew[1] * point + skew[2] * root
    return moved, pt.log(skew[1] + skew[2] * point / root).sum()


def learn_skew(draws: Floats, slopes: Floats) -> tuple[Floats, ...]:
    """Return the skew that leaves each coordinate most nearly Normal, draws before it, and misfits.

    A misfit is the sd of a coordinate times that of its gradient: 1 for a Normal, and else more.
    """
    step = _VALUES_AT_ONCE // len(draws) + 1
    blocks = (slice(start, start + step) for start in range(0, draws.shape[1], step))
    found = [_best(draws[:, k].copy(), slopes[:, k].copy()) for k in blocks]
    return tuple(np.hstack(parts) for parts in zip(*found, strict=True))


def _best(draws: Floats, slopes: Floats) -> tuple[Floats, Floats, Floats]:
    mean, sd = draws.mean(axis=0), draws.std(axis=0)
    side = np.where(((draws - mean) ** 2 * (draws - mean)).mean(axis=0) < 0, -1.0, 1.0)
    skew, points = no_skew(draws.shape[1]), draws.copy()
    least = sd * slopes.std(axis=0)
    worthwhile = _WORTHWHILE * least
    for place, (width, tilt) in _BENDS:
        centre, along, across = mean + side * place * sd, np.cosh(tilt), side * np.sinh(tilt)
        scaled = (draws - centre) / (width * sd)
        y = along * scaled - across * np.sqrt(1 + scaled**2)
        root = np.sqrt(1 + y**2)
        slope = along + across * y / root
        gradient = slopes * (width * sd) * slope + across / (root * root * root * slope)
        misfit = y.std(axis=0) * gradient.std(axis=0)
        better = misfit < np.minimum(least, worthwhile)
        least[better], points[:, better] = misfit[better], y[:, better]
        skew[:, better] = np.stack([centre, along * width * sd, across * width * sd])[:, better]
    return skew, points, least
