"""The population of a Plan, and draws from its priors."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.base import Normals, Values, Variable
from ambiguity_fit.model.terms.correlation import CORRELATION
from ambiguity_fit.numerics.arrays import Arrays, Floats


@dataclass(frozen=True)
class JointNormal:
    """Everybody's latents together, as tensors. `means` is by latent and person.

    If they are correlated, `root` is the Cholesky factor of the correlations, with its `inverse`.
    """

    means: Any
    sigmas: Any
    identity: Any
    root: Any = None
    inverse: Any = None

    def precision(self) -> Any:
        """Return the precision matrix of one person's latents."""
        if self.root is None:
            return self.identity / self.sigmas**2
        whitening = self.inverse / self.sigmas
        return whitening.T @ whitening

    def scores(self, deviations: Any) -> Any:
        """Turn deviations from the means into independent standard scores."""
        if self.root is None:
            return deviations / self.sigmas[:, None]
        return (self.inverse / self.sigmas) @ deviations

    def log_scales(self) -> Any:
        """Return the log of what each latent's density is divided by."""
        left = 1.0 if self.root is None else (self.root * self.identity).sum(axis=1)
        return pt.log(self.sigmas * left * math.sqrt(2 * math.pi))

    def logp(self, deviations: Any) -> Any:
        """Return the log density of latents that lie so far from their means."""
        log_scale = deviations.shape[1] * self.log_scales().sum()
        return -(self.scores(deviations) ** 2).sum() / 2 - log_scale

    def given(self, count: int, values: Any) -> tuple["JointNormal", Any]:
        """Return the rest, given the values of the first `count`, and the log density of those."""
        first, rest = (self._part(rows) for rows in (slice(count), slice(count, None)))
        deviations = values - first.means
        slopes = rest.sigmas[:, None] * self.root[count:, :count]
        rest = replace(rest, means=rest.means + slopes @ first.scores(deviations))
        return rest, first.logp(deviations)

    def _part(self, rows: slice) -> "JointNormal":
        matrices = (matrix[rows, rows] for matrix in (self.identity, self.root, self.inverse))
        return JointNormal(self.means[rows], self.sigmas[rows], *matrices)


class Conditional(NamedTuple):
    """The population of some `people`'s latents, given their measures, with leading axes of draws.

    `means` is by latent and person, and `root` is the Cholesky factor of the covariance.
    """

    people: np.ndarray
    means: Floats
    root: Floats


def variables(plan: Plan) -> dict[str, Variable]:
    """Return every variable whose prior the Model sets."""
    terms = sorted(plan.estimates.values(), key=lambda term: (term.rank, term.parameter.index))
    parts = (*terms, *(part for name, part in plan.parts.items() if name not in plan.estimates))
    return {name: variable for part in parts for name, variable in part.variables().items()}


def people_arrays(plan: Plan) -> dict[str, Arrays]:
    """Return each part's data about the Plan's people."""
    return {name: part.arrays(len(plan.subjects)) for name, part in plan.parts.items()}


def populations(plan: Plan, values: Values, arrays: Mapping[str, Values]) -> dict[str, Normals]:
    """Return the population of each measure, and then of each parameter's latents."""
    terms = {**plan.measures, **plan.estimates}
    found = {name: term.population(values, arrays[name]) for name, term in terms.items()}
    return {name: normals for name, normals in found.items() if normals is not None}


def joint_normal(plan: Plan, values: Values, arrays: Mapping[str, Values], identity: Any) -> Any:
    """Return the measures and the latents as one JointNormal, or None if there are none."""
    if not (normals := populations(plan, values, arrays)):
        return None
    means, sigmas = map(pt.concatenate, zip(*normals.values(), strict=True))
    joint = JointNormal(means, sigmas, identity)
    if not plan.correlation:
        return joint
    root = plan.correlation.root(values, arrays[CORRELATION])
    return replace(joint, root=root, inverse=plan.correlation.inverse(root, arrays[CORRELATION]))


def people_values(
    plan: Plan, values: Values, arrays: Mapping[str, Values], latents: Any
) -> dict[str, Any]:
    """Return the variables that have a value for each person, from `latents` by row and person."""
    found, first = dict[str, Any](), 0
    for name, term in plan.estimates.items():
        rows = slice(first, first + term.count_latents(arrays[name]))
        part = None if latents is None or not term.n_latents else latents[..., rows, :]
        found |= term.people(values, arrays[name], part)
        first = rows.stop
    return found


def latents_in(plan: Plan, draws: Values, people: Iterable[int]) -> Floats:
    """Undo `people_values` for the people at these positions."""
    arrays, terms = people_arrays(plan), [x for x in plan.estimates.values() if x.n_latents]
    own = ([term.latents(draws, arrays[term.name], at) for term in terms] for at in people)
    return np.stack([np.concatenate(parts, axis=-1) for parts in own], axis=-1)


def draw_priors(
    plan: Plan, shape: tuple[int, ...], rng: np.random.Generator, *, people: bool = True
) -> Arrays:
    """Draw from the priors, with leading dimensions `shape`."""
    draws = {
        name: variable.prior.draw((*shape, *variable.shape), rng)
        for name, variable in variables(plan).items()
    }
    draws |= draw_groups(plan, draws, rng)
    if not people:
        return draws
    # Real scores would lie far out in most populations of the prior, and pull people with them.
    unmeasured = _with_scores(plan, np.full((len(plan.measures), len(plan.subjects)), np.nan))
    return draws | draw_people(unmeasured, draws, None, rng)


def draw_groups(plan: Plan, draws: Arrays, rng: np.random.Generator) -> Arrays:
    """Draw a new shift for every level of every grouping."""
    shifts = {}
    for _, each in plan.groupings:
        sigma = np.asarray(draws[each.sigma])[..., None, None]
        shifts[each.effects] = sigma * rng.standard_normal((*sigma.shape[:-2], *each.shape))
    return shifts


def draw_measures(plan: Plan, draw: Arrays, rng: np.random.Generator) -> Plan:
    """Return the Plan with new scores from one draw's population, for the people who have any."""
    if not (plan.correlation and (count := len(plan.measures))):
        return plan
    arrays = people_arrays(plan)
    means, sigmas = _stacked(populations(plan, draw, arrays))
    root = (sigmas[:, None] * plan.correlation.root(draw, arrays[CORRELATION]))[:count, :count]
    scores = means[:count] + root @ rng.standard_normal(means[:count].shape)
    return _with_scores(plan, scores + 0 * plan.correlation.scores)


def _with_scores(plan: Plan, scores: Floats) -> Plan:
    measures = tuple(x.scored(row) for x, row in zip(plan.measures.values(), scores, strict=True))
    correlation = plan.correlation and replace(plan.correlation, measures=measures)
    return replace(plan, correlation=correlation)


def for_new_people(
    plan: Plan, draws: Arrays, rows: pd.DataFrame, rng: np.random.Generator
) -> tuple[Plan, Arrays]:
    """Return the Plan for the people of these rows, and draws that include their new groups."""
    terms = {name: term.of_people(rows) for name, term in plan.terms.items()}
    measures = tuple(measure.of_people(rows) for measure in plan.measures.values())
    correlation = plan.correlation and replace(plan.correlation, measures=measures)
    subjects = tuple(rows["subject"].unique())
    plan = replace(plan, subjects=subjects, terms=terms, correlation=correlation)
    shifts = draw_groups(plan, draws, rng)
    for name, drawn in shifts.items():
        drawn[..., : draws[name].shape[-1]] = draws[name]
    return plan, draws | shifts


def conditionals(plan: Plan, draws: Arrays) -> list[Conditional]:
    """Return the people who have the same measures together, or nothing if there are no latents."""
    arrays, count = people_arrays(plan), len(plan.measures)
    if not (normals := populations(plan, draws, arrays)):
        return []
    (means, sigmas), everybody = _stacked(normals), np.arange(len(plan.subjects))
    root = np.eye(sigmas.shape[-1])
    if plan.correlation:
        root = plan.correlation.root(draws, arrays[CORRELATION])
    if not (plan.correlation and count):
        return [Conditional(everybody, means, sigmas[..., None] * root)]
    found, scores, matrix = [], plan.correlation.scores, root @ root.mT
    patterns, pattern = np.unique(~np.isnan(scores), axis=1, return_inverse=True)
    for position, has in enumerate(patterns.T):
        people, seen = everybody[pattern.ravel() == position], np.flatnonzero(has)
        across, sd = matrix[..., seen, count:], sigmas[..., count:, None]
        slopes = np.linalg.solve(matrix[..., seen[:, None], seen], across).mT
        off = (scores[seen] - means[..., seen, :])[..., people] / sigmas[..., seen, None]
        left = np.linalg.cholesky(matrix[..., count:, count:] - slopes @ across)
        found.append(
            Conditional(people, means[..., count:, people] + sd * (slopes @ off), sd * left)
        )
    return found


def draw_people(
    plan: Plan,
    draws: Arrays,
    people: pd.DataFrame | None,
    rng: np.random.Generator,
    deviates: Floats | None = None,
) -> Arrays:
    """Draw new people from each draw's population: with these columns, or the Plan's own.

    Any `deviates` are their standard scores, by the draws' leading axes, latent and person.
    """
    values, latents = {name: np.asarray(draw) for name, draw in draws.items()}, None
    if people is not None:
        rows = people.reset_index(drop=True).assign(subject=lambda rows: rows.index.astype("str"))
        plan, values = for_new_people(plan, values, rows, rng)
    if parts := conditionals(plan, values):
        if deviates is None:
            leading, n = parts[0].means.shape[:-2], len(plan.subjects)
            sizes = (term.n_latents for term in plan.estimates.values())
            deviates = np.concatenate([rng.standard_normal((*leading, k, n)) for k in sizes], -2)
        placed = [part.means + part.root @ deviates[..., part.people] for part in parts]
        order = np.concatenate([part.people for part in parts]).argsort()
        latents = np.concatenate(placed, axis=-1)[..., order]
    return people_values(plan, values, people_arrays(plan), latents)


def people_at(plan: Plan, draws: Arrays, people: pd.DataFrame | None, deviates: Floats) -> Arrays:
    return draw_people(plan, draws, people, np.random.default_rng(0), deviates)


def _stacked(normals: Mapping[str, Normals]) -> Normals:
    means, sigmas = zip(*normals.values(), strict=True)
    return Normals(np.concatenate(means, axis=-2), np.concatenate(sigmas, axis=-1))
