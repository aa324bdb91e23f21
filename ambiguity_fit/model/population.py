"""The population of a Plan, and draws from its priors."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.base import Normals, Values, Variable
from ambiguity_fit.numerics.arrays import Arrays, Floats

type Latents = Callable[[dict[str, Normals]], Mapping[str, Any]]
"""Gives people their latents, by parameter, from each parameter's population."""


@dataclass(frozen=True)
class JointNormal:
    """Everybody's latents together, as tensors. `means` is by latent and person."""

    means: Any
    sigmas: Any

    @classmethod
    def of(cls, populations: Mapping[str, Normals]) -> "JointNormal":
        return cls(*(pt.concatenate(parts) for parts in zip(*populations.values(), strict=True)))

    def precision(self, identity: Any) -> Any:
        """Return the precision matrix of one person's latents, given an identity of its size."""
        return identity / self.sigmas**2

    def logp(self, deviations: Any) -> Any:
        """Return the log density of latents that lie so far from their means."""
        log_scale = deviations.shape[1] * pt.log(self.sigmas * math.sqrt(2 * math.pi)).sum()
        return -((deviations / self.sigmas[:, None]) ** 2).sum() / 2 - log_scale


def variables(plan: Plan) -> dict[str, Variable]:
    """Return every variable whose prior the Model sets."""
    terms = sorted(plan.estimates.values(), key=lambda term: (term.rank, term.parameter.per_urn))
    return {name: variable for term in terms for name, variable in term.variables().items()}


def people_arrays(plan: Plan, people: pd.DataFrame | None = None) -> dict[str, Arrays]:
    """Return each term's data about new people with these predictors, or about the Plan's."""
    n = len(plan.subjects if people is None else people)
    return {name: term.arrays(n, people) for name, term in plan.estimates.items()}


def populations(plan: Plan, values: Values, arrays: Mapping[str, Values]) -> dict[str, Normals]:
    found = {name: term.population(values, arrays[name]) for name, term in plan.estimates.items()}
    return {name: normals for name, normals in found.items() if normals is not None}


def people_values(
    plan: Plan, values: Values, arrays: Mapping[str, Values], latents_of: Latents
) -> dict[str, Any]:
    """Return the variables that have a value for each person, as arrays or as tensors."""
    latents = latents_of(populations(plan, values, arrays))
    return {
        key: value
        for name, term in plan.estimates.items()
        for key, value in term.people(values, arrays[name], latents.get(name)).items()
    }


def draw_priors(
    plan: Plan, shape: tuple[int, ...], rng: np.random.Generator, *, people: bool = True
) -> Arrays:
    """Draw from the priors, with leading dimensions `shape`."""
    draws = {
        name: variable.prior.draw((*shape, *variable.shape), rng)
        for name, variable in variables(plan).items()
    }
    return draws | draw_people(plan, draws, None, rng) if people else draws


def draw_people(
    plan: Plan, draws: Arrays, people: pd.DataFrame | None, rng: np.random.Generator
) -> Arrays:
    """Draw new people from each draw's population: with these predictors, or the Plan's own."""

    def drawn(normals: dict[str, Normals]) -> Arrays:
        return {k: rng.normal(means, sigmas[..., None]) for k, (means, sigmas) in normals.items()}

    values = {name: np.asarray(draw) for name, draw in draws.items()}
    return people_values(plan, values, people_arrays(plan, people), drawn)


def people_at(plan: Plan, draws: Arrays, people: pd.DataFrame | None, deviates: Floats) -> Arrays:
    """Place people in each draw's population, by standard Normal deviates.

    `deviates` has the draws' leading axes, and then one for the latents and one for the people.
    """

    def placed(normals: dict[str, Normals]) -> Arrays:
        ends = np.cumsum([each.sigmas.shape[-1] for each in normals.values()])
        parts = zip(normals.items(), np.split(deviates, ends[:-1], axis=-2), strict=True)
        return {k: means + sigmas[..., None] * z for (k, (means, sigmas)), z in parts}

    values = {name: np.asarray(draw) for name, draw in draws.items()}
    return people_values(plan, values, people_arrays(plan, people), placed)
