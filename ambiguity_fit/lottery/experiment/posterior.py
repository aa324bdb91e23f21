"""One person's posterior, by importance sampling.

The table's particles are enough to pick trials. But after many answers, or under a wide prior, few
of them keep any weight, and their spread would overstate the precision. So estimates come from new
particles, which are moved to where the posterior is. Unlike `score`, this also weights the draws of
the population, because those from a Model's priors lie far apart.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import ndtri, softmax

from ambiguity_fit.lottery.experiment.particles import Particles, sobol_points
from ambiguity_fit.lottery.experiment.prior import DRAWS, Prior
from ambiguity_fit.numerics.arrays import Floats

_ENOUGH, _ROUNDS = 1500, 8
_LEAST_ESS = 40  # to estimate a mean and a covariance from
_DEGREES, _WIDER = 5, 2.0  # of the Student-t proposal, and its variance over the posterior's
_EVEN = 0.1  # the share of the proposal that is spread evenly over the population's draws
_STEP = 0.01

type Answers = list[tuple[int, int]]


class Weighted(NamedTuple):
    particles: Particles
    weights: Floats


class Posterior:
    def __init__(self, prior: Prior) -> None:
        self._prior, self._start = prior, Particles.spread(prior)
        self._answers: Answers = []
        self._found = Weighted(self._start, np.full(DRAWS, 1 / DRAWS))

    def given(self, answers: Answers) -> Weighted:
        """Return weighted particles, given each candidate that was answered and the choice."""
        if answers != self._answers:
            self._found, self._answers = self._sampled(answers), answers
        return self._found

    def contraction(self, answers: Answers) -> Floats:
        """Return 1 - posterior variance / prior variance, of each quantity's latent."""
        particles, weights = self.given(answers)
        after = weights @ (particles.latents - weights @ particles.latents) ** 2
        return 1 - after / self._start.latents.var(axis=0)

    def _sampled(self, answers: Answers) -> Weighted:
        candidates, choices = np.transpose(answers)
        particles, log_ratio = self._start, np.zeros(DRAWS)
        rounds, sizes = [], [0.0]
        for _ in range(_ROUNDS):
            log_weights = log_ratio + particles.log_likelihood(candidates, choices).sum(axis=1)
            rounds.append(Weighted(particles, softmax(log_weights)))
            sizes.append(ess := _ess(log_weights))
            if ess >= _ENOUGH or _ENOUGH / 2 < ess < 1.3 * sizes[-2]:
                break
            particles, log_ratio = self._proposal(particles, log_weights)
        return rounds[np.argmax(sizes[1:])]

    def _proposal(self, particles: Particles, log_weights: Floats) -> tuple[Particles, Floats]:
        """Return particles nearer the posterior, and the log of their prior over their proposal.

        The latents' moments so far serve as a Gaussian pseudo-likelihood, which gives each draw of
        the population a weight, and a Normal posterior for its deviates.
        """
        if _ess(log_weights) < _LEAST_ESS:  # then the best particles count alike
            log_weights = np.minimum(log_weights, np.sort(log_weights)[-_LEAST_ESS])
        weights, latents = softmax(log_weights), particles.latents
        centre = weights @ latents
        covariance = (weights * (latents - centre).T) @ (latents - centre)
        (intercepts, slopes), (scores, log_density) = self._linear, self._student
        precision, off = np.linalg.pinv(_WIDER * covariance, 1e-9, True), centre - intercepts
        variance = np.linalg.inv(np.eye(scores.shape[1]) + slopes.mT @ precision @ slopes)
        pull, root = slopes.mT @ (off @ precision)[..., None], np.linalg.cholesky(variance)
        means, log_scale = variance @ pull, np.log(root.diagonal(0, 1, 2)).sum(axis=1)
        misfit = (off @ precision * off).sum(axis=1) - (pull * means).sum(axis=(1, 2))

        n = len(self._prior.subjects)
        shares = softmax(log_scale - misfit / 2).reshape(-1, n).sum(axis=1)
        shares = (1 - _EVEN) * shares + _EVEN / len(shares)
        picked = np.searchsorted(shares.cumsum(), (np.arange(len(shares)) + 0.5) / len(shares))
        rows = (picked[:, None] * n + np.arange(n)).ravel()
        deviates = (means[rows] + root[rows] @ scores[..., None])[..., 0]
        log_proposal = log_density - log_scale[rows] + np.log(shares[picked]).repeat(n)
        moved = Particles(self._prior, deviates, picked)
        return moved, -(deviates**2).sum(axis=1) / 2 - log_proposal

    @cached_property
    def _linear(self) -> tuple[Floats, Floats]:
        """A particle's latents are linear in its deviates. These are the intercepts and slopes."""
        zero = np.zeros((DRAWS, self._prior.n_latents))
        steps = [0, *(_STEP * np.eye(self._prior.n_latents))]
        at_zero, *moved = (Particles(self._prior, zero + step).latents for step in steps)
        return at_zero, np.stack([(latents - at_zero) / _STEP for latents in moved], axis=-1)

    @cached_property
    def _student(self) -> tuple[Floats, Floats]:
        """Standard multivariate Student-t points, and their log density up to a constant."""
        count = self._prior.n_latents
        points = sobol_points(count + 1, DRAWS, seed=1)
        radius = np.sqrt(_DEGREES / scipy.stats.chi2.ppf(points[:, -1:], _DEGREES))
        scores = ndtri(points[:, :-1]) * radius
        return scores, -(_DEGREES + count) / 2 * np.log1p((scores**2).sum(axis=1) / _DEGREES)


def _ess(log_weights: Floats) -> float:
    return 1 / (softmax(log_weights) ** 2).sum()
