"""A triangular transport map, which can straighten one curved ridge. docs/sampler.md explains it.

The shared coordinates, with a square and a cube of the first, give a row of features. That row
times the coefficients is the model's shared coordinates, and a shift of people's. The powers never
move the coordinate that they come from, so the Jacobian is constant and the density needs no term.
"""

from typing import Any

import numpy as np
import pytensor.tensor as pt

from ambiguity_fit.numerics.arrays import Floats

TRIANGULAR = "triangular"  # the name of its coefficients
N_POWERS = 4  # the features that depend on the first coordinate alone

_REACH = 8.0  # standard deviations, past which the powers level off


def features(shared: Any, library: Any = np) -> Any:
    """Return 1, the first coordinate, its two powers and the rest, along the last axis."""
    first = shared[..., :1]
    held = _REACH * library.tanh(first / _REACH)
    powers = [library.ones_like(first), first, held * held, held * held * held]
    return library.concatenate([*powers, shared[..., 1:]], axis=-1)


def shifted(point: Any, coefficients: Any) -> Any:
    """Return the moved point, as a tensor."""
    n_shared = coefficients.shape[0] - N_POWERS + 1
    moved = pt.dot(features(point[:n_shared], pt), coefficients)
    return moved[n_shared:].inc(point[n_shared:])


def no_shift(n_shared: int, size: int) -> Floats:
    coefficients = np.zeros((n_shared + N_POWERS - 1, size))
    coefficients[[1, *range(N_POWERS, len(coefficients))], range(n_shared)] = 1
    return coefficients
