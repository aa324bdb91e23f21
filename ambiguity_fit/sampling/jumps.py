"""Metropolis jumps for the few people whose own parameters the chains explore too slowly.

Somebody with an odd answer may be precise with a slip, or noisy with none, and a chain seldom
crosses between the two. Given the population, people are independent. So each kept draw of such a
person can take further steps by itself, which leave the posterior as it is.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans2
from scipy.special import logsumexp

from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import (
    conditionals,
    for_new_people,
    people_arrays,
    people_values,
)
from ambiguity_fit.model.units import lay_units, unit_values
from ambiguity_fit.numerics.arrays import Arrays, Floats

MOST_PEOPLE = 40
_JUMPS, _CLUSTERS = 24, 10


class _Proposal:
    """Normal distributions around clusters of a person's draws, and a wide one around them all."""

    def __init__(self, draws: Floats, rng: np.random.Generator) -> None:
        with warnings.catch_warnings(action="ignore"):  # a cluster may end up empty
            _, label = kmeans2(draws / draws.std(axis=0), _CLUSTERS, minit="points", seed=rng)
        clusters = [draws[label == k] for k in range(_CLUSTERS) if (label == k).sum() > 20]
        whole = np.atleast_2d(np.cov(draws.T))
        covariances = [4 * whole, *(1.5 * np.cov(x.T) + 1e-3 * whole for x in clusters)]
        self.means = np.array([x.mean(axis=0) for x in (draws, *clusters)])
        self.roots = np.linalg.cholesky(covariances)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        which = rng.integers(len(self.means), size=count)
        scores = rng.standard_normal((count, self.means.shape[1], 1))
        return self.means[which] + (self.roots[which] @ scores)[..., 0]

    def log_density(self, points: Floats) -> Floats:
        scores = np.linalg.inv(self.roots) @ (points.T - self.means[..., None])
        log_scales = np.log(self.roots.diagonal(0, 1, 2)).sum(axis=1, keepdims=True)
        return logsumexp(-(scores**2).sum(axis=1) / 2 - log_scales, axis=0)


def jump(
    plan: Plan,
    observed: pd.DataFrame,
    sampled: Arrays,
    subjects: Sequence[str],
    rng: np.random.Generator,
) -> None:
    """Move these people's draws, in place."""
    flat = {name: draws.reshape(-1, *draws.shape[2:]) for name, draws in sampled.items()}
    arrays, personal = people_arrays(plan), [x for x in plan.estimates.values() if x.n_latents]
    for subject in subjects:
        at = plan.subjects.index(subject)
        latents = np.hstack([term.latents(flat, arrays[term.name], at) for term in personal])
        if np.isfinite(latents).all() and latents.std(axis=0).all():
            theirs = observed[observed["subject"] == subject]
            for name, values in _jumped(plan, flat, theirs, latents, rng).items():
                sampled[name][..., at] = values.reshape(sampled[name].shape[:-1])


def _jumped(
    plan: Plan, draws: Arrays, trials: pd.DataFrame, latents: Floats, rng: np.random.Generator
) -> Arrays:
    """Return one person's variables after the jumps, given their latents by draw."""
    plan, draws = for_new_people(plan, draws, trials, rng)
    units, arrays = lay_units(plan, trials), people_arrays(plan)
    likelihood, proposal = Likelihood(plan.agent, plan.constants), _Proposal(latents, rng)
    blocks = likelihood.blocks_by_person(units.trials, units.subject)
    [(_, means, root)] = conditionals(plan, draws)
    whitening = np.linalg.inv(root)

    def log_weight(x: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):  # far out, a link may overflow
            values = draws | people_values(plan, draws, arrays, x[..., None])
            fit = likelihood.by_person(blocks, unit_values(plan, values, units.arrays))[:, 0]
        scores = whitening @ (x[..., None] - means)
        return fit - (scores**2).sum(axis=(1, 2)) / 2 - proposal.log_density(x)

    weights = log_weight(latents)
    for _ in range(_JUMPS):
        proposed = proposal.draw(len(latents), rng)
        theirs = log_weight(proposed)
        accepts = np.log(rng.random(len(latents))) < theirs - weights
        latents = np.where(accepts[:, None], proposed, latents)
        weights = np.where(accepts, theirs, weights)
    return people_values(plan, draws, arrays, latents[..., None])
