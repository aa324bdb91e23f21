"""Metropolis steps that every kept draw takes by itself, where the chains explore too slowly.

Somebody with an odd answer may be precise with a slip, or noisy with none, and a chain seldom
crosses between the two. The steps leave the posterior as it is. docs/sampler.md has the method.
"""

import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import batched

import numpy as np
import pandas as pd
from scipy.cluster.vq import kmeans2
from scipy.special import logsumexp
from scipy.stats import zscore

from ambiguity_fit.model.by_person import ByPerson
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import conditionals, for_new_people, latents_in
from ambiguity_fit.model.terms.base import Variable, log_priors
from ambiguity_fit.numerics.arrays import Arrays, Floats

MOST_PEOPLE = 40
_CLUSTERS = 10
_PEOPLE_AT_ONCE = 8  # they share the work on each draw, but each may have a value in every trial
# Each stretch is as long as all those before it.
_JUMPS, _SWEEPS = (8, 8, 16, 32), (10, 10, 20, 40, 80)
# The most that a latent may correlate over the last stretch, and its mean may move, in sds.
_MOST_MEMORY, _MOST_DRIFT = 0.2, 0.075
_LEAP = 3.0  # on the latent scale, about as far as two peaks lie apart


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


class _Walk:
    """The `draws` of a Plan's variables, and some people's latents `x` by draw, row and person."""

    def __init__(
        self, plan: Plan, sampled: Arrays, trials: pd.DataFrame, rng: np.random.Generator
    ) -> None:
        flat = {name: draws.reshape(-1, *draws.shape[2:]) for name, draws in sampled.items()}
        self.rng, self.at = rng, pd.Index(plan.subjects).get_indexer(trials["subject"].unique())
        self.x = latents_in(plan, flat, self.at)
        self.plan, self.draws = for_new_people(plan, flat, trials, rng)
        self._each = ByPerson(self.plan, trials)
        self._fit = self._each.log_likelihood(self._each.params(self.draws, self.x))

    @property
    def can_move(self) -> bool:
        return bool(np.isfinite(self.x).all() and self.x.std(axis=0).all())

    def put_people(self, sampled: Arrays) -> None:
        for name, values in self._each.people(self.draws, self.x).items():
            sampled[name][..., self.at] = values.reshape(*sampled[name].shape[:-1], -1)

    def jump(self, count: int) -> None:
        """Propose latents for each person from around their own draws."""
        proposals = [_Proposal(own.T, self.rng) for own in self.x.T]

        def log_density(x: Floats) -> Floats:
            return np.array([q.log_density(own.T) for q, own in zip(proposals, x.T, strict=True)]).T

        for _ in range(count):
            x = np.stack([q.draw(len(self.x), self.rng) for q in proposals], axis=-1)
            self._move_people(x, log_density(self.x) - log_density(x))

    def leap(self, weights: Floats) -> None:
        """Propose a long step in a sum of latents, which may land on a peak with no draw yet."""
        step = weights / (weights @ weights)
        lengths = self.rng.normal(0, _LEAP, self.x[:, :1].shape)
        self._move_people(self.x + step[:, None] * lengths, 0.0)

    def shift(self, variables: Mapping[str, Variable]) -> None:
        """Propose a step in these variables, along the difference between two other draws."""
        count, rng = len(self.x), self.rng
        first, second, size = rng.permutation(count), rng.permutation(count), rng.uniform(0.2, 1)
        old = {name: self.draws[name] for name in variables}
        new = self.draws | {name: x + size * (x[first] - x[second]) for name, x in old.items()}
        before, after = (log_priors(variables, draws).values() for draws in (self.draws, new))
        gain = sum((y - x).reshape(count, -1).sum(1) for x, y in zip(before, after, strict=True))
        now, params = self._each.params(self.draws, self.x), self._each.params(new, self.x)
        is_same = all(np.array_equal(x, now[name]) for name, x in params.items())
        fit = self._fit if is_same else self._each.log_likelihood(params)
        by_person = fit + self._log_population(new, self.x) - self._log_posterior()
        accepts = np.log(rng.random(count)) < gain + by_person.sum(axis=1)
        self.draws |= {name: np.where(accepts, new[name].T, x.T).T for name, x in old.items()}
        self._fit = np.where(accepts[:, None], fit, self._fit)

    def _move_people(self, x: Floats, log_ratio: Floats | float) -> None:
        """Given the population, people are independent, so each accepts or refuses alone."""
        fit = self._each.log_likelihood(self._each.params(self.draws, x))
        gain = fit + self._log_population(self.draws, x) - self._log_posterior() + log_ratio
        accepts = np.log(self.rng.random(gain.shape)) < gain
        self.x, self._fit = np.where(accepts[:, None], x, self.x), np.where(accepts, fit, self._fit)

    def _log_posterior(self) -> Floats:
        return self._fit + self._log_population(self.draws, self.x)

    def _log_population(self, draws: Arrays, x: Floats) -> Floats:
        found = np.empty(x[:, 0].shape)
        for people, means, root in conditionals(self.plan, draws):
            scores = np.linalg.inv(root) @ (x[..., people] - means)
            log_scale = np.log(root.diagonal(0, 1, 2)).sum(axis=1, keepdims=True)
            found[:, people] = -(scores**2).sum(axis=1) / 2 - log_scale
        return found


@np.errstate(all="ignore")  # far out, a link may overflow, and such a step is refused
def jump(
    plan: Plan,
    observed: pd.DataFrame,
    sampled: Arrays,
    subjects: Sequence[str],
    rng: np.random.Generator,
) -> int:
    """Move these people's draws, in place, and count those whose draws were replaced."""
    moved = 0
    for some in batched(subjects, _PEOPLE_AT_ONCE):
        walk = _Walk(plan, sampled, observed[observed["subject"].isin(some)], rng)
        # The group's draws stay as they are, and a latent that follows them always has a memory.
        if _settles(walk, walk.jump, _JUMPS, lambda x: x, most_memory=np.inf):
            walk.put_people(sampled)
            moved += len(some)
    return moved


@np.errstate(all="ignore")
def sweep(
    plan: Plan,
    observed: pd.DataFrame,
    sampled: Arrays,
    subjects: Sequence[str],
    weights: Floats,
    rng: np.random.Generator,
) -> int:
    """Move everybody between the peaks of these sums of latents, and the group too, in place.

    The walk must settle for these `subjects`. Counts the people whose draws were replaced.
    """
    walk = _Walk(plan, sampled, observed, rng)
    of_groupings = [grouping.sigma for _, grouping in plan.groupings]
    steps = [
        {name: variable for name, variable in term.variables().items() if name not in of_groupings}
        for term in plan.estimates.values()
    ]

    def go(count: int) -> None:
        for _ in range(count):
            for row in weights:
                walk.leap(row)
            walk.jump(2)
            for variables in steps:
                walk.shift(variables)

    is_watched = np.isin(walk.plan.subjects, subjects)
    if not _settles(walk, go, _SWEEPS, lambda x: weights @ x[..., is_watched]):
        return 0
    walk.put_people(sampled)
    for name in (name for step in steps for name in step):
        sampled[name][:] = walk.draws[name].reshape(sampled[name].shape)
    return len(walk.at)


def _settles(
    walk: _Walk,
    go: Callable[[int], None],
    stretches: Sequence[int],
    watched: Callable[[Floats], Floats],
    most_memory: float = _MOST_MEMORY,
) -> bool:
    """Walk until the `watched` values have forgotten where they began, and say if they have.

    The draws may start with the peaks in the wrong shares. Every chain takes the same steps, so
    R-hat would pass a walk that had stopped halfway.
    """
    if not walk.can_move:
        return False
    for stretch, count in enumerate(stretches):
        before = watched(walk.x)
        go(count)
        after = watched(walk.x)
        memory = (zscore(before) * zscore(after)).mean(axis=0)
        drift = np.abs((after - before).mean(axis=0)) / after.std(axis=0)
        if stretch and ((memory < most_memory) & (drift < _MOST_DRIFT)).all():
            go(count)  # what is left of the start then lies within the Monte Carlo error
            return True
    return False
