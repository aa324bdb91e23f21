"""A Plan's priors, as PyMC variables and as NumPy draws, and the values that agents receive.

Both give the same names: a parameter's own for its natural values, and `<name>_mu` and
`<name>_sigma` for its population on the latent scale.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.agents.base import Arrays, Population
from ambiguity_fit.model.links import parse_link
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.priors import mean_and_variance, parse_prior


def add_priors(plan: Plan, information: Mapping[str, float]) -> dict[str, TensorVariable]:
    """Add every estimated parameter to the current PyMC model, and return its natural values.

    `information` is how much one person's trials say about each latent. It shapes the space
    that is sampled, and leaves the prior as it is.
    """
    values = {name: _variable(name, prior) for name, prior in plan.shared.items()}
    for name, term in plan.estimated_per_urn.items():
        values[name] = _variable(name, term.prior, shape=len(term.estimated))
    for name, population in plan.varying.items():
        if plan.has_population:
            latent = _people(name, population, len(plan.subjects), information[name])
        else:
            latent = pm.Normal(f"{name}_latent", *lone_prior(population), shape=1)
        values[name] = pm.Deterministic(name, parse_link(population.link)(latent))
    return values


def draw_priors(plan: Plan, shape: tuple[int, ...], rng: np.random.Generator) -> Arrays:
    """Draw from the priors that `add_priors` declares, with leading dimensions `shape`."""

    def draw(prior: str | float, *size: int) -> np.ndarray:
        if not isinstance(prior, str):
            return np.full(shape, prior)
        return parse_prior(prior).scipy.rvs(size=(*shape, *size), random_state=rng)

    draws = {name: draw(prior) for name, prior in plan.shared.items()}
    for name, term in plan.estimated_per_urn.items():
        draws[name] = draw(term.prior, len(term.estimated))
    for name, population in plan.varying.items():
        if plan.has_population:
            draws[f"{name}_mu"], draws[f"{name}_sigma"] = draw(population.mu), draw(population.sd)
            mu, sd = draws[f"{name}_mu"][..., None], draws[f"{name}_sigma"][..., None]
        else:
            mu, sd = map(np.asarray, lone_prior(population))
        draws[name] = parse_link(population.link)(rng.normal(mu, sd, (*shape, len(plan.subjects))))
    return draws


def lone_prior(population: Population) -> tuple[float, float]:
    """Return the mean and sd that the hierarchy implies for the latent of one person."""
    centre, centre_variance = mean_and_variance(population.mu)
    spread, spread_variance = mean_and_variance(population.sd)
    return float(centre), math.sqrt(centre_variance + spread**2 + spread_variance)


def belief_shapes(plan: Plan, estimated: Mapping[str, Any]) -> dict[str, Any]:
    """Return belief_a and belief_b for every urn, from arrays or tensors of the estimates."""
    if not plan.per_urn:
        return {}

    def over_urns(name: str) -> Any:
        """The parameter for each urn, and 0 for urns that use the other pair."""
        term = plan.per_urn[name]
        fixed = np.array([term.fixed.get(urn, 0.0) for urn in plan.urns])
        if not term.estimated:
            return fixed
        if term.estimated == plan.urns:
            return estimated[name]
        free = np.isin(plan.urns, term.estimated)
        return estimated[name][..., np.maximum(free.cumsum() - 1, 0)] * free + fixed

    mean, concentration = over_urns("belief_mean"), over_urns("belief_concentration")
    return {
        "belief_a": over_urns("belief_a") + mean * concentration,
        "belief_b": over_urns("belief_b") + (1 - mean) * concentration,
    }


def unit_values(plan: Plan, estimated: Mapping[str, Any]) -> dict[str, Any]:
    """Return one value per unit of each parameter that is not per urn, for one draw."""
    ones = np.ones(len(plan.subjects))
    return {
        **{name: value * ones for name, value in plan.fixed.items()},
        **{name: estimated[name] * ones for name in plan.shared},
        **{name: estimated[name] for name in plan.varying},
    }


def _variable(name: str, prior: str | float, **shape: int) -> TensorVariable:
    if not isinstance(prior, str):
        return pm.Deterministic(name, pt.constant(prior, dtype="float64"))
    parsed = parse_prior(prior)
    return getattr(pm, parsed.family)(name, **parsed.arguments, **shape)


def _people(name: str, population: Population, n: int, information: float) -> TensorVariable:
    """Return n latents from Normal(mu, sigma), sampled as their own mean and deviations from it.

    The data fix the people's mean far better than the population's, so separating the two removes
    a strong correlation. The deviations are scaled by their expected posterior spread, which is
    the non-centred form when people's trials say little and the centred one when they say much.
    """
    sigma = _variable(f"{name}_sigma", population.sd)
    sampling_variance = sigma**2 / n
    if isinstance(population.mu, str) and parse_prior(population.mu).family == "Normal":
        centre, variance = mean_and_variance(population.mu)
        mean = pm.Normal(f"{name}_mean", centre, pt.sqrt(variance + sampling_variance))
        trust = variance / (variance + sampling_variance)
        doubt = pt.sqrt(trust * sampling_variance) * pm.Normal(f"{name}_offset")
        pm.Deterministic(f"{name}_mu", centre + trust * (mean - centre) + doubt)
    else:
        mu = _variable(f"{name}_mu", population.mu)
        mean = mu + pt.sqrt(sampling_variance) * pm.Normal(f"{name}_offset")
    sharpening = pt.sqrt(1 + pm.Data(f"{name}_information", information) * sigma**2)
    deviations = pm.ZeroSumNormal(f"{name}_deviations", sharpening, shape=n)
    return mean + sigma / sharpening * deviations
