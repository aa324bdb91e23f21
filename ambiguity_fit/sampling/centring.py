"""Partial centring: people's latents as standard scores under a Gaussian pseudo-likelihood.

docs/sampler.md derives it. With P = precision + the population's precision = L L',

    x - mean = P^-1 (natural - precision mean) + L'^-1 z

Arrays have people on their last axis, so that every inner loop vectorises.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.numerics.kernel_op import KernelOp
from ambiguity_fit.numerics.kernels import fast_log, inlined, kernel


class PseudoLikelihood(NamedTuple):
    """exp(natural . x - x . precision x / 2), for each person's latents x."""

    precision: Floats  # (latent, latent, person)
    natural: Floats  # (latent, person)

    @classmethod
    def matching(
        cls, centres: Floats, covariances: Floats, means: Floats, population: Floats
    ) -> "PseudoLikelihood":
        """Return the one that turns a population into posteriors with these moments.

        `covariances` has people on its first axis, and so may the covariance of the `population`.
        """
        whitening = np.linalg.inv(np.linalg.cholesky(population))
        variances, axes = np.linalg.eigh(whitening @ covariances @ whitening.mT)
        gained = np.maximum(1 / variances - 1, 0)  # in units of the population's precision
        axes = whitening.mT @ axes
        precision = ((axes * gained[:, None]) @ axes.mT).transpose(1, 2, 0)
        pull = whitening.mT @ whitening @ (centres - means).T[..., None]
        natural = (precision * centres).sum(axis=1) + pull[..., 0].T
        return cls(np.ascontiguousarray(precision), natural)


@inlined
def _inverse_root(precision: Floats, prior: Floats) -> Floats:
    """Return L^-1, by elimination. Only its lower triangle is set."""
    size, n = len(prior), precision.shape[2]
    rest, root = precision.copy(), np.zeros((size, size, n))
    for k in range(size):
        pivot = root[k, k]
        for i in range(n):
            pivot[i] = 1 / np.sqrt(rest[k, k, i] + prior[k, k])
        for j in range(k):
            for i in range(n):
                root[k, j, i] *= pivot[i]
        for row in range(k + 1, size):
            factor = rest[row, k]
            for i in range(n):
                factor[i] = (factor[i] + prior[row, k]) * pivot[i]
            for j in range(k + 1):
                _add_product(root[row, j], -1.0, factor, root[k, j])
            for j in range(k + 1, row + 1):
                _add_product(rest[row, j], -1.0, factor, rest[j, k])
    return root


@inlined
def _add_product(total: Floats, sign: float, one: Floats, other: Floats) -> None:
    for i in range(len(total)):
        total[i] += sign * one[i] * other[i]


@inlined
def _times(root: Floats, vectors: Floats, transposed: bool) -> Floats:
    """Multiply each person's vector by their lower triangle, or by its transpose."""
    found = np.zeros(vectors.shape)
    for row in range(len(vectors)):
        for column in range(row + 1):
            to, by = (column, row) if transposed else (row, column)
            _add_product(found[to], 1.0, root[row, column], vectors[by])
    return found


@inlined
def _take_off(total: Floats, precision: Floats, vectors: Floats) -> Floats:
    for row in range(len(vectors)):
        for column in range(len(vectors)):
            _add_product(total[row], -1.0, precision[row, column], vectors[column])
    return total


@kernel
def _forward(
    mean: Floats, prior: Floats, z: Floats, precision: Floats, natural: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return x - mean, the log Jacobian's terms, L^-1, and x - mean where z is 0."""
    root = _inverse_root(precision, prior)
    centre = _times(root, _times(root, _take_off(natural.copy(), precision, mean), False), True)
    deviations, log_jacobian = _times(root, z, True), np.empty(z.shape)
    for k in range(len(prior)):
        for i in range(z.shape[1]):
            deviations[k, i] += centre[k, i]
            log_jacobian[k, i] = fast_log(root[k, k, i])
    return deviations, log_jacobian, root, centre


@kernel
def _backward(
    by_deviations: Floats,
    by_jacobian: Floats,
    z: Floats,
    precision: Floats,
    root: Floats,
    centre: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Return the gradients in mean, the population's precision and z."""
    by_z = _times(root, by_deviations, False)
    solved = _times(root, by_z, True)
    size, n = z.shape
    by_prior = np.zeros((size, size))
    earlier, inner = np.empty(n), np.empty(n)
    # A change D in P moves L by L times the lower half of L^-1 D L'^-1.
    for k in range(size):
        earlier[:] = 0.0
        for row in range(k, size):
            for i in range(n):
                w = root[row, k, i]
                inner[i] = z[row, i] * (earlier[i] + w * by_z[row, i] / 2)
                inner[i] += w * by_jacobian[row, i] / 2
                earlier[i] += w * by_z[row, i]
            for j in range(row + 1):
                by_prior[j, k] -= _dot(root[row, j], inner)
        for j in range(size):
            by_prior[j, k] -= _dot(solved[j], centre[k])
    return _take_off(np.zeros((size, n)), precision, solved), by_prior, by_z


@inlined
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for i in range(len(one)):
        total += one[i] * other[i]
    return total


class _Backward(KernelOp):
    kernel = staticmethod(_backward)
    takes, gives = "f2 f2 f2 f3 f3 f2", "f2 f2 f2"


class Deviations(KernelOp):
    """Maps the population's mean and precision, z and a PseudoLikelihood to x - mean and ln |J|."""

    kernel = staticmethod(_forward)
    takes, gives, n_variables = "f2 f2 f2 f3 f2", "f2 f2 f3 f2", 3

    def slopes(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        return _Backward()(*cotangents[:2], *inputs[2:4], *outputs[2:])


def scores(pseudo: PseudoLikelihood, x: Floats, mean: Floats, prior: Floats) -> Floats:
    """Return the z that gives these latents."""
    _, _, root, centre = Deviations.run(mean, prior, x, *pseudo)
    z = x - mean - centre
    for k in reversed(range(len(z))):
        z[k] = (z[k] - (root[k + 1 :, k] * z[k + 1 :]).sum(axis=0)) / root[k, k]
    return z
