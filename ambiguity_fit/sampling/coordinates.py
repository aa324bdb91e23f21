"""Learns, from warm-up draws, coordinates in which the posterior is nearly a standard Normal.

Only the speed of sampling depends on them. They are data, so nothing is compiled again.
docs/sampler.md gives the method.
"""

from dataclasses import replace

import numpy as np

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.sampling.centring import PseudoLikelihood, scores
from ambiguity_fit.sampling.compiler import Compiled
from ambiguity_fit.sampling.density import (
    LATENTS,
    NOISE_RATIO,
    PSEUDO_LIKELIHOOD,
    RATES,
    STRAIGHTENING,
    UNSTRAIGHTENED,
    USUAL_NOISE,
)
from ambiguity_fit.sampling.skew import SKEW, learn_skew
from ambiguity_fit.sampling.triangular import N_POWERS, TRIANGULAR, features

_DRAWS_PER_UNKNOWN = 4
_ON_A_RIDGE = 0.4  # the most of its variance that a latent on a ridge has of its own
_AUTOCORRELATION = 2.0  # draws are correlated, so slopes are this many times noisier than they seem


def learn_coordinates(compiled: Compiled, points: Floats) -> tuple[Compiled, Floats]:
    """Return the model in better coordinates, and the same draws in them. Rows are draws."""
    n_latents = len(compiled.arrays.get(PSEUDO_LIKELIHOOD[0], []))
    if len(points) < _DRAWS_PER_UNKNOWN * (n_latents + N_POWERS):
        return compiled, points
    try:
        with np.errstate(all="ignore"):
            learnt, moved = _learn(compiled, points)
            skew, moved, misfits = learn_skew(moved, learnt.evaluate(moved)[1])
            learnt = learnt.with_arrays({SKEW: skew})
    except np.linalg.LinAlgError:
        return compiled, points
    # Chains that have hardly moved teach nothing.
    is_sound = np.isfinite(moved).all() and np.isfinite(learnt.evaluate(moved[-1:])[0]).all()
    has_ridge = np.any(learnt.arrays.get(STRAIGHTENING, 0) > UNSTRAIGHTENED)
    learnt = replace(learnt, is_nearly_normal=not has_ridge, misfit=misfits.max())
    return (learnt, moved) if is_sound else (compiled, points)


def with_latents(compiled: Compiled, points: Floats, x: Floats) -> Floats:
    """Return the points with other latents for the people, before any coordinates are learnt."""
    _, means, priors = compiled.expand(points, LATENTS).values()
    ratio = np.ones((len(points), 1))
    if USUAL_NOISE in compiled.arrays:
        ratio = compiled.expand(points, [NOISE_RATIO])[NOISE_RATIO][:, None]
    pseudo = PseudoLikelihood(*(compiled.arrays[name] for name in PSEUDO_LIKELIHOOD))
    points = points.copy()
    points[:, compiled.n_shared :][:, : x[0].size] = _scores(pseudo, x, means, priors, ratio)
    return points


def _scores(
    pseudo: PseudoLikelihood, x: Floats, means: Floats, priors: Floats, ratio: Floats
) -> Floats:
    draws = zip(x, means, priors * ratio[..., None] ** 2, strict=True)
    return np.array([scores(pseudo, *draw).ravel() for draw in draws]) / ratio


def _learn(compiled: Compiled, points: Floats) -> tuple[Compiled, Floats]:
    n_shared, n_draws = compiled.n_shared, len(points)
    shared, z = np.split(compiled.moved(points), [n_shared], axis=1)
    x = points[:, None, :0]
    if has_latents := PSEUDO_LIKELIHOOD[0] in compiled.arrays:
        x, means, priors = compiled.expand(points, LATENTS).values()
    has_enough = n_draws >= _DRAWS_PER_UNKNOWN * (n_shared + N_POWERS)

    standard = (shared - shared.mean(axis=0)) / shared.std(axis=0)
    pivot = _pivot(standard, x.reshape(n_draws, -1))
    order = [pivot, *np.delete(np.arange(n_shared), pivot)]
    standard = standard[:, order]
    basis, _ = np.linalg.qr(features(standard)[:, : None if has_enough else N_POWERS])
    if STRAIGHTENING in compiled.arrays:
        unexplained = _residuals(basis[:, :N_POWERS], x.reshape(n_draws, -1)).var(axis=0)
        slides = unexplained.reshape(x.shape[1:]) < _ON_A_RIDGE * x.var(axis=0)
        k = np.maximum(slides * compiled.arrays[RATES][:, None], UNSTRAIGHTENED)
        compiled = compiled.with_arrays({STRAIGHTENING: k})
        x, means = np.sinh(k * x) / k, np.sinh(k * means) / k
    if has_latents:
        pseudo, ratio = _pseudo_likelihood(x, means, priors, basis), np.ones((n_draws, 1))
        if USUAL_NOISE in compiled.arrays:
            ratio = compiled.expand(points, [NOISE_RATIO])[NOISE_RATIO][:, None]
            change = np.sqrt((ratio**2).mean())
            compiled = compiled.with_arrays({USUAL_NOISE: compiled.arrays[USUAL_NOISE] * change})
            ratio = ratio / change
        compiled = compiled.with_arrays(dict(zip(PSEUDO_LIKELIHOOD, pseudo, strict=True)))
        z[:, : x[0].size] = _scores(pseudo, x, means, priors, ratio)
    compiled = compiled.unmoved()
    if not has_enough:
        return compiled, np.hstack([shared, z])

    def expressed(coordinates: Floats, shift: Floats) -> tuple[Compiled, Floats]:
        fitted, _, rank, _ = np.linalg.lstsq(
            features(coordinates), np.hstack([shared, shift]), 1e-9
        )
        if rank < len(fitted):
            raise np.linalg.LinAlgError("The draws do not span the shared coordinates.")
        fitted[2:, pivot] = 0  # but for rounding it is already, and the Jacobian depends on it
        return compiled.with_arrays({TRIANGULAR: fitted}), np.hstack([coordinates, z - shift])

    slopes = compiled.evaluate(np.hstack([shared, z]))[1]
    shift = _expected_scores(z, slopes[:, n_shared:], basis)
    halfway, moved = expressed(standard, shift)
    slopes = halfway.evaluate(moved)[1]
    return expressed(_whitened(standard, slopes[:, 1:n_shared], basis[:, :N_POWERS]), shift)


def _pivot(standard: Floats, x: Floats) -> int:
    """Return the shared coordinate that most else moves with, as it does along a ridge."""
    everything = np.hstack([standard, (x - x.mean(axis=0)) / x.std(axis=0)])
    explained = (standard.T @ everything / len(standard)) ** 2
    return int((explained**2).sum(axis=1).argmax())


def _pseudo_likelihood(x: Floats, means: Floats, priors: Floats, basis: Floats) -> PseudoLikelihood:
    """Match each person's posterior mean, and their covariance given the shared coordinates."""
    residuals = _residuals(basis, x.reshape(len(x), -1)).reshape(x.shape).transpose(2, 1, 0)
    residuals = np.ascontiguousarray(residuals)
    covariances = residuals @ residuals.mT / (len(x) - basis.shape[1])
    population = np.linalg.inv(priors).mean(axis=0)
    return PseudoLikelihood.matching(x.mean(axis=0), covariances, means.mean(axis=0), population)


def _expected_scores(z: Floats, slopes: Floats, basis: Floats) -> Floats:
    """Regress people's coordinates on the shared ones, and shrink the slopes towards 0.

    Given the shared ones, a coordinate's gradient has a mean of 0 and follows its noise. So it
    serves as a control variate, which removes most of that noise.
    """
    noise, control = _residuals(basis, z), _residuals(basis, slopes)
    controlled = z - slopes * (noise * control).sum(axis=0) / (control**2).sum(axis=0)
    weights = basis.T @ controlled
    by_chance = _AUTOCORRELATION * _residuals(basis, controlled).var(axis=0).sum()
    shrinkage = np.maximum(1 - by_chance / np.maximum((weights**2).sum(axis=1), 1e-300), 0)
    return basis @ (shrinkage[:, None] * weights)


def _whitened(standard: Floats, slopes: Floats, powers: Floats) -> Floats:
    """Take the first coordinate's curve out of the others, and then their correlations.

    The covariance used is the geometric mean of the draws' and the inverse of the gradients',
    which is exact for a Normal posterior however little of it the chains have seen.
    """
    weights = np.linalg.lstsq(np.hstack([powers, slopes]), standard[:, 1:])[0]
    rest = standard[:, 1:] - powers @ weights[:N_POWERS]
    root = np.linalg.cholesky(slopes.T @ slopes)
    sizes, axes = np.linalg.eigh(root.T @ rest.T @ rest @ root)
    half = np.linalg.solve(root.T, axes * sizes**0.25)
    white = np.linalg.solve(np.linalg.cholesky(half @ half.T), rest.T).T
    return np.hstack([standard[:, :1], white])


def _residuals(basis: Floats, values: Floats) -> Floats:
    """Return what an orthonormal basis leaves unexplained."""
    return values - basis @ (basis.T @ values)
