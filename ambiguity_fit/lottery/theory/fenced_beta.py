"""A Beta belief fenced (truncated) to a mask, and the matching probability that it implies."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlog1py, xlogy

from ambiguity_fit.errors import InputError
from ambiguity_fit.lottery.theory.power_mean import adaptive_power_means, log_masses
from ambiguity_fit.numerics.arrays import Floats

SHAPE_LIMITS = (1e-6, 1e5)


def matching_probability(
    p_low: ArrayLike, p_high: ArrayLike, belief_a: ArrayLike, belief_b: ArrayLike, phi: ArrayLike
) -> Floats:
    """Return the known chance that an REU subject likes as much as a masked one.

    This is E[p^phi]^(1/phi), with p from Beta(belief_a, belief_b) fenced to [p_low, p_high].
    Arguments broadcast. No margin is applied to the mask.

    Raises:
        InputError: If a mask is not inside [0, 1], a shape is outside 1e-6 to 1e5, or phi is NaN.
    """
    arrays = np.broadcast_arrays(
        *(np.asarray(x, dtype=float) for x in (p_low, p_high, belief_a, belief_b, phi))
    )
    low, high, a, b, attitude = (x.flatten() for x in arrays)
    check_mask(low, high)
    for name, shape in (("belief_a", a), ("belief_b", b)):
        wrong = ~((shape >= SHAPE_LIMITS[0]) & (shape <= SHAPE_LIMITS[1]))
        if wrong.any():
            raise InputError(f"{name} must lie between 1e-6 and 1e5, but is {shape[wrong][0]:g}.")
    if np.isnan(attitude).any():
        raise InputError("phi must be a number, but is NaN.")
    return adaptive_power_means(low, high, a, b, attitude).reshape(arrays[0].shape)[()]


def fenced_density(p: Floats, low: float, high: float, a: Floats, b: Floats) -> Floats:
    """Return the density of Beta(a, b) fenced to [low, high], with shape (belief, p)."""
    shape_a, shape_b = a[:, None], b[:, None]
    log_mass = log_masses(low, high, a, b)[:, None]
    inside = (p >= low) & (p <= high)
    log_density = xlogy(shape_a - 1, p) + xlog1py(shape_b - 1, -p) - log_mass
    return np.exp(np.where(inside, log_density, -np.inf))


def check_mask(low: Floats, high: Floats) -> None:
    """Raise InputError unless 0 <= low <= high <= 1 throughout."""
    wrong = ~((low >= 0) & (low <= high) & (high <= 1))
    if wrong.any():
        raise InputError(
            "A mask needs 0 <= p_low <= p_high <= 1, as shares and not percent, but one is "
            f"[{low[wrong][0]:g}, {high[wrong][0]:g}]."
        )


def with_margin(low: Floats, high: Floats, margin: float) -> tuple[Floats, Floats]:
    """Move a mask's edges just short of certainty. Known risks are untouched."""
    inner_low, inner_high = np.maximum(low, margin * high), np.minimum(high, 1 - margin * (1 - low))
    return inner_low, np.maximum(inner_low, inner_high)
