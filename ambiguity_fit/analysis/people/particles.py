"""Integrates out people's latents by importance sampling. docs/sampler.md gives the method."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from ambiguity_fit.analysis.importance import log_sum
from ambiguity_fit.model.by_person import ByPerson
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import conditionals, for_new_people
from ambiguity_fit.model.terms.links import unbounding_link
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.sampling.centring import Deviations, PseudoLikelihood

_FREEDOM = 4  # of the Student-t, whose tails outlast any Normal population's
_VALUES_AT_ONCE = 8_000_000
_VALUES_IN_CACHE = 50_000
_MOST_FEATURES = 12
_DRAWS_TO_ADAPT_ON, _MOST_ROUNDS = 128, 12


class Particles(NamedTuple):
    """Arrays by draw and particle, with people last. A person's mean weight is their evidence."""

    log_weights: Floats
    latents: Floats


class Integrator:
    """Some people who have the same measures, and a proposal for each of them.

    The proposal is the population times a Gaussian pseudo-likelihood, with Student-t tails. It
    moves with what everybody shares, as an attitude does with the beliefs.

    Attributes:
        draws: Draws of the Plan's variables, along one leading axis.
        size: The number of latents that each person has.
        leaves_out: Whether the answers in some rows, which were given as `left_out`, do not count.
    """

    def __init__(
        self,
        plan: Plan,
        draws: Arrays,
        observed: pd.DataFrame,
        rng: np.random.Generator,
        left_out: Collection[int] = (),
    ) -> None:
        self.plan, self.draws = for_new_people(plan, draws, observed, rng)
        self.n_draws, n = len(next(iter(draws.values()))), len(self.plan.subjects)
        self.size, self.rng = self.plan.latents_per_subject, rng
        self._each = ByPerson(self.plan, observed, left_out)
        self.leaves_out = bool(observed.index.isin(left_out).any())
        self.pseudo = PseudoLikelihood(
            np.zeros((self.size, self.size, n)), np.zeros((self.size, n))
        )
        self._features = _features(plan, draws, self.n_draws)
        self._gaps: Floats = np.zeros(0)
        if self.size:
            [(_, self._means, self._root)] = conditionals(self.plan, self.draws)
            self._whitening = np.linalg.inv(self._root)

    def adapt(self, effort: int = 1, rounds: int | None = None) -> "Integrator":
        """Move each proposal towards its person's posterior, until nearly all are near it.

        With a given number of `rounds`, nobody's proposal depends on the others'.
        """
        some = np.linspace(0, self.n_draws - 1, min(_DRAWS_TO_ADAPT_ON * effort, self.n_draws))
        least = 8 + 3 * (self.size + self._features.shape[1])  # particles to take moments from
        count = -(-8 * least * effort // len(some))
        for _ in range(rounds or _MOST_ROUNDS if self.size else 0):
            log_weights, latents = self.sample(count, some.astype(int))
            logs = log_weights.reshape(-1, log_weights.shape[-1])
            ess = effective_size(normalised(logs))
            # While a few particles have all the weight, the best ones count alike.
            cap = np.where(ess < least, np.partition(logs, -least, axis=0)[-least], np.inf)
            weights = normalised(np.minimum(logs, cap)).reshape(log_weights.shape)
            self._match(weights, latents, some.astype(int))
            if not rounds and np.quantile(ess, 0.1 / effort**2) > len(logs) / 5:
                break
        return self

    def sample(self, count: int, some: np.ndarray | slice = slice(None)) -> Particles:
        """Return so many particles for each draw, or for `some` of the draws."""
        draws, n = np.arange(self.n_draws)[some], len(self.plan.subjects)
        latents, log_weights = np.zeros((len(draws), count, 0, n)), np.zeros((len(draws), count, n))
        if self.size:
            latents, log_weights = self._proposed(draws, count)
        step = max(_VALUES_IN_CACHE // (count * len(self._each.units.subject)), 1)
        with np.errstate(over="ignore", invalid="ignore"):  # far out, a link may overflow
            for part in (slice(start, start + step) for start in range(0, len(draws), step)):
                params = self._each.params(self.values(draws[part], latents[part]))
                found = self._each.log_likelihood(params)
                log_weights[part] += found.reshape(-1, count, n) if self._each.blocks else 0.0
        return Particles(np.fmax(log_weights, -1e300, out=log_weights), latents)

    def evidence(self, count: int) -> Floats:
        """Return the log probability of each person's answers, by person and draw."""
        by_person = self.sample(count).log_weights.transpose(2, 0, 1)
        return log_sum(by_person.reshape(-1, count)).reshape(by_person.shape[:2]) - np.log(count)

    def values(self, draws: np.ndarray, latents: Floats) -> Arrays:
        """Return the Plan's variables, with a row for each particle of these draws."""
        rows = draws.repeat(latents.shape[1])
        values = {name: x[rows] for name, x in self.draws.items()}
        flat = latents.reshape(len(rows), *latents.shape[2:])
        return values | self._each.people(values, flat)

    def _proposed(self, draws: np.ndarray, count: int) -> tuple[Floats, Floats]:
        """Return latents, and the log of their density in the population over the proposal's."""
        means, whitening = self._means[draws], self._whitening[draws]
        centres, log_scales, roots = self._normals(draws)
        if self._gaps.size:
            centres += self._shifts(draws, roots)
        t, log_density = _student_points(len(draws), count, self.size, self.rng)
        deviations = (t @ roots.reshape(len(draws), self.size, -1)).reshape(*t.shape, -1)
        deviations += centres[:, None]
        scores = whitening[:, None] @ deviations
        log_ratio = np.einsum("sgkn,sgkn->sgn", scores, scores) / -2
        of_draw = np.log(whitening.diagonal(0, 1, 2) / np.sqrt(2 * np.pi)).sum(axis=1)
        log_ratio += (of_draw[:, None] + log_scales.sum(axis=1))[:, None]
        log_ratio -= log_density[..., None]
        deviations += means[:, None]
        return deviations, log_ratio

    def _normals(self, draws: np.ndarray) -> tuple[Floats, Floats, Floats]:
        """Return the population times the pseudo-likelihood: deviations, log scales and roots."""
        runs = (
            Deviations.run(mean, whitening.T @ whitening, np.zeros(mean.shape), *self.pseudo)
            for mean, whitening in zip(self._means[draws], self._whitening[draws], strict=True)
        )
        centres, log_scales, roots, _ = map(np.array, zip(*runs, strict=True))
        return centres, log_scales, roots

    def _shifts(self, draws: np.ndarray, roots: Floats) -> Floats:
        """Return what moves the centres onto their learnt trend in the features.

        It pulls as a likelihood would, so a draw with a narrow population hardly gives way.
        """
        gaps = np.tensordot(self._features[draws], self._gaps, 1)
        covariances = np.einsum("skin,skjn->sijn", roots, roots)
        precision = np.linalg.inv(covariances.mean(axis=0).T).T
        return np.einsum("sijn,sjn->sin", covariances, np.einsum("ijn,sjn->sin", precision, gaps))

    def _match(self, weights: Floats, latents: Floats, draws: np.ndarray) -> None:
        """Regress each person's latents on the features, and match the moments that are left."""
        features, k = self._features[draws], self._features.shape[1]
        by_draw, means, root = weights.sum(axis=1), self._means[draws], self._root[draws]
        gram = (by_draw.T[:, None] * features.T) @ features
        gram += np.diag(np.arange(k) > 0) * k / effective_size(by_draw)[:, None, None]

        def regressed(weighted: Floats) -> Floats:
            across = np.tensordot(features.T, weighted, 1).transpose(2, 0, 1)
            return np.linalg.solve(gram, across).transpose(1, 2, 0)

        slopes = regressed((weights[:, :, None] * latents).sum(axis=1))
        left = latents - np.tensordot(features, slopes, 1)[:, None]
        ess = effective_size(weights.reshape(-1, weights.shape[-1]))[:, None, None]
        covariances = np.einsum("sgin,sgjn->nij", left * weights[:, :, None], left)
        covariances = covariances / np.maximum(1 - k / ess, 0.5) + 1e-12 * np.eye(self.size)
        # An unusual person's weight lies on draws with a wide population, so those must suit them.
        self.pseudo = PseudoLikelihood.matching(
            slopes[0],
            covariances,
            np.einsum("sn,sin->in", by_draw, means),
            np.tensordot(by_draw.T, root @ root.mT, 1),
        )
        self._gaps = slopes - regressed(by_draw[:, None] * (means + self._normals(draws)[0]))


def integrators(
    plan: Plan,
    draws: Arrays,
    observed: pd.DataFrame,
    particles: int,
    rng: np.random.Generator,
    left_out: Collection[int] = (),
) -> Iterator[Integrator]:
    """Share out the people of these trials, so that this many particles of each fit in memory."""
    first = {name: x[:1] for name, x in draws.items()}
    theirs, first = for_new_people(plan, first, observed, rng)
    subjects = np.array(theirs.subjects, object)
    most = max(
        _VALUES_AT_ONCE * len(subjects) // (particles * max(theirs.n_latents, len(subjects))), 1
    )
    for alike in [subjects[part.people] for part in conditionals(theirs, first)] or [subjects]:
        for some in np.array_split(alike, -(-len(alike) // most)):
            yield Integrator(plan, draws, observed[observed["subject"].isin(some)], rng, left_out)


def population_draws(plan: Plan, sampled: Arrays, most: int) -> Arrays:
    """Return at most so many evenly spaced draws, without people's own values, along one axis."""
    names = [k for part in plan.parts.values() for k in part.variables()]
    names += [grouping.effects for _, grouping in plan.groupings]
    flat = {name: sampled[name].reshape(-1, *sampled[name].shape[2:]) for name in names}
    total = len(flat[names[0]])
    return {k: x[np.linspace(0, total - 1, min(most, total)).astype(int)] for k, x in flat.items()}


def normalised(log_weights: Floats) -> Floats:
    """Return weights whose columns sum to 1."""
    weights = np.exp(np.maximum(log_weights - log_weights.max(axis=0), -100))  # no slow underflow
    return weights / weights.sum(axis=0)


def effective_size(weights: Floats) -> Floats:
    return 1 / np.einsum("ij,ij->j", weights, weights)


def _features(plan: Plan, draws: Arrays, n_draws: int) -> Floats:
    """Return 1, and the principal components of what everybody shares in the likelihood."""
    columns = [np.zeros((n_draws, 1))]
    for name, term in plan.estimates.items():
        if isinstance(term, Shared):
            columns.append(unbounding_link(term.parameter.domain).inverse(draws[name]))
        elif isinstance(term, Regression) and not term.personal:
            columns.append(draws[term.key("coefficients")])
    shared = np.hstack([column.reshape(n_draws, -1) for column in columns])
    shared = (shared - shared.mean(axis=0)) / np.maximum(shared.std(axis=0), 1e-9)
    components, sizes, _ = np.linalg.svd(shared, full_matrices=False)
    most = min(_MOST_FEATURES, n_draws // 8)
    return np.hstack([np.ones((n_draws, 1)), components[:, sizes > 1e-3][:, :most] * n_draws**0.5])


def _student_points(
    n_draws: int, count: int, size: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return evenly spread points, shifted at random for each draw, and their log density."""
    golden = 2.0  # the root of x^(size + 1) = x + 1, whose powers spread a lattice most evenly
    for _ in range(40):
        golden = (1 + golden) ** (1 / (size + 1))
    lattice = np.arange(count)[:, None] / golden ** np.arange(1, size + 1)
    uniform = (lattice + rng.random((n_draws, 1, size))) % 1
    t = special.stdtrit(_FREEDOM, uniform.clip(1e-12, 1 - 1e-12))
    constant = special.betaln(0.5, _FREEDOM / 2) + np.log(_FREEDOM) / 2
    return t, (-(_FREEDOM + 1) / 2 * np.log1p(t * t / _FREEDOM) - constant).sum(axis=-1)
