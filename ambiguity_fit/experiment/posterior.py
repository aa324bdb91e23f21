"""One person's posterior, by importance sampling.

The table's particles are enough to pick trials. But after many answers, or under a wide prior, few
of them keep any weight, and their spread would overstate the precision. So estimates come from new
particles, which are moved to where the posterior is.
"""

from functools import cached_property

import numpy as np
import scipy
from scipy.special import ndtri, softmax

from ambiguity_fit.experiment.particles import Particles, Prior, sobol_points
from ambiguity_fit.numerics.arrays import Floats

_SIZE, _ENOUGH, _ROUNDS = 2**14, 2000, 8
_LEAST_ESS = 40  # to estimate a mean and a covariance from
_DEGREES, _WIDER = 5, 2.0  # of the Student-t proposal, and its variance over the posterior's
_EVEN = 0.1  # the share of the proposal that is spread evenly over the population's draws
_STEP = 0.01

type History = list[tuple[int, int]]


class Posterior:
    def __init__(self, prior: Prior) -> None:
        self._start = Particles(prior, _SIZE)
        self._last: tuple[History, Particles, Floats] = [], self._start, np.full(_SIZE, 1 / _SIZE)

    def given(self, history: History) -> tuple[Particles, Floats]:
        """Return particles and their weights, given each candidate shown and its answer."""
        if history != self._last[0]:
            particles, log_ratio, rounds = self._start, np.zeros(_SIZE), []
            while True:
                log_weights = log_ratio + _log_likelihood(particles, history)
                rounds.append((_ess(log_weights), particles, softmax(log_weights)))
                if rounds[-1][0] >= _ENOUGH or len(rounds) == _ROUNDS or _has_stalled(rounds):
                    break
                particles, log_ratio = self._proposal(particles, log_weights)
            self._last = history, *max(rounds, key=lambda each: each[0])[1:]
        return self._last[1:]

    def contraction(self, particles: Particles, weights: Floats) -> Floats:
        """Return 1 - posterior variance / prior variance of each quantity's latent."""
        after, before = self._latents(particles), self._latents(self._start)
        return 1 - weights @ (after - weights @ after) ** 2 / before.var(axis=0)

    @cached_property
    def _linear(self) -> tuple[Floats, Floats]:
        """Each particle's latents are linear in its deviates. These are the intercepts and slopes."""
        start, zero = self._start, np.zeros_like(self._start.deviates)
        steps = [0, *(_STEP * np.eye(zero.shape[1]))]
        at_zero, *moved = (start.at(zero + step, start.picked).latents for step in steps)
        slopes = np.stack([(latents - at_zero) / _STEP for latents in moved], axis=-1)
        return at_zero, slopes

    @cached_property
    def _student(self) -> tuple[Floats, Floats]:
        """Standard multivariate Student-t points, and their log density up to a constant."""
        count = self._start.deviates.shape[1]
        points = sobol_points(count + 1, _SIZE, seed=1)
        radius = np.sqrt(_DEGREES / scipy.stats.chi2.ppf(points[:, -1:], _DEGREES))
        scores = ndtri(points[:, :-1]) * radius
        return scores, -(_DEGREES + count) / 2 * np.log1p((scores**2).sum(axis=1) / _DEGREES)

    def _latents(self, particles: Particles) -> Floats:
        intercepts, slopes = (_of_draws(x, particles.picked) for x in self._linear)
        return intercepts + (slopes @ particles.deviates[..., None])[..., 0]

    def _proposal(self, particles: Particles, log_weights: Floats) -> tuple[Particles, Floats]:
        """Return particles nearer the posterior, and the log of their prior over their proposal.

        The latents' moments so far serve as a Gaussian pseudo-likelihood, which gives each draw of
        the population a weight, and a Normal posterior for its deviates.
        """
        while _ess(log_weights) < _LEAST_ESS:
            log_weights = 0.7 * log_weights
        weights, latents = softmax(log_weights), self._latents(particles)
        centre = weights @ latents
        covariance = (weights * (latents - centre).T) @ (latents - centre)
        (intercepts, slopes), (scores, log_density) = self._linear, self._student
        precision, off = np.linalg.pinv(_WIDER * covariance, 1e-9, True), centre - intercepts
        variance = np.linalg.inv(np.eye(scores.shape[1]) + slopes.mT @ precision @ slopes)
        pull, root = slopes.mT @ (off @ precision)[..., None], np.linalg.cholesky(variance)
        means = variance @ pull
        log_scale = np.log(np.diagonal(root, axis1=1, axis2=2)).sum(axis=1)
        misfit = (off @ precision * off).sum(axis=1) - (pull * means).sum(axis=(1, 2))
        n_draws = len(particles.picked)
        shares = softmax(log_scale - misfit / 2).reshape(n_draws, -1).sum(axis=1)
        shares = (1 - _EVEN) * shares + _EVEN / n_draws
        picked = np.searchsorted(shares.cumsum(), (np.arange(n_draws) + 0.5) / n_draws)
        means, root, log_scale = (_of_draws(x, picked) for x in (means, root, log_scale))
        deviates = (means + root @ scores[..., None])[..., 0]
        log_proposal = log_density - log_scale + np.log(shares[picked]).repeat(_SIZE // n_draws)
        return particles.at(deviates, picked), -(deviates**2).sum(axis=1) / 2 - log_proposal


def _of_draws(by_particle: Floats, picked: np.ndarray) -> Floats:
    return by_particle.reshape(len(picked), -1)[picked].reshape(by_particle.shape)


def _log_likelihood(particles: Particles, history: History) -> Floats:
    candidates, choices = np.transpose(history)
    chances = particles.chances(candidates.tolist())
    return np.log(np.maximum(np.where(choices, chances, 1 - chances), 1e-12)).sum(axis=1)


def _ess(log_weights: Floats) -> float:
    return 1 / (softmax(log_weights) ** 2).sum()


def _has_stalled(rounds: list[tuple[float, Particles, Floats]]) -> bool:
    return len(rounds) > 1 and _ENOUGH / 10 < rounds[-1][0] < 1.3 * rounds[-2][0]
