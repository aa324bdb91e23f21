"""A Plan's priors, as PyMC variables and as NumPy draws.

Both give the same names: a parameter's own for its natural values, and `<name>_mu` and
`<name>_sigma` for its population on the latent scale. `regression` names the rest.
"""

from collections.abc import Mapping

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.agents.base import Arrays, Population
from ambiguity_fit.model.links import parse_link
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.priors import add_variable, lone_prior, mean_and_variance, parse_prior
from ambiguity_fit.model.regression import parts
from ambiguity_fit.model.regression_graph import add_regression


def add_priors(plan: Plan, information: Mapping[str, float]) -> dict[str, TensorVariable]:
    """Add every estimated parameter to the current PyMC model, and return its natural values.

    `information` is how much one person's trials say about each latent. It shapes the space
    that is sampled, and leaves the prior as it is.
    """
    values = {name: add_variable(name, prior) for name, prior in plan.shared.items()}
    for name, term in plan.plain_per_urn.items():
        # A wide prior's median is a very sharp belief, from which a chain may never escape.
        vague = parse_prior(str(plan.parameters[name].prior)).scipy.median()
        values[name] = add_variable(name, term.prior, len(term.estimated), start=vague)
    for name, population in plan.varying.items():
        if plan.has_population:
            latent = _people(name, population, len(plan.subjects), information[name])
        else:
            latent = pm.Normal(f"{name}_latent", *lone_prior(population), shape=1)
        values[name] = pm.Deterministic(name, parse_link(population.link)(latent))
    for name, regression in plan.regressions.items():
        values[f"{name}_people"] = add_regression(name, regression, len(plan.subjects), information)
    return values


def draw_priors(
    plan: Plan, shape: tuple[int, ...], rng: np.random.Generator, *, people: bool = True
) -> Arrays:
    """Draw from the priors that `add_priors` declares, with leading dimensions `shape`."""
    n = len(plan.subjects)

    def draw(prior: str | float, *size: int) -> np.ndarray:
        if not isinstance(prior, str):
            return np.full((*shape, *size), prior)
        return parse_prior(prior).scipy.rvs(size=(*shape, *size), random_state=rng)

    draws = {name: draw(prior) for name, prior in plan.shared.items()}
    for name, term in plan.plain_per_urn.items():
        draws[name] = draw(term.prior, len(term.estimated))
    for name, population in plan.varying.items():
        if plan.has_population:
            draws[f"{name}_mu"], draws[f"{name}_sigma"] = draw(population.mu), draw(population.sd)
            mu, sd = draws[f"{name}_mu"][..., None], draws[f"{name}_sigma"][..., None]
        else:
            mu, sd = map(np.asarray, lone_prior(population))
        if people:
            draws[name] = parse_link(population.link)(rng.normal(mu, sd, (*shape, n)))
    for name, regression in plan.regressions.items():
        mu, sd = regression.prior()
        draws[f"{name}_coefficients"] = rng.normal(mu, sd, (*shape, len(regression.urns), len(mu)))
        if regression.personal:
            draws[f"{name}_spreads"] = draw(regression.sd, len(regression.personal))
        if people:
            bases = regression.subject_bases()
            draws[f"{name}_people"] = regression.draw_people(*parts(name, draws)[:2], bases, n, rng)
    return draws


def _people(name: str, population: Population, n: int, information: float) -> TensorVariable:
    """Return n latents from Normal(mu, sigma), sampled as their own mean and deviations from it.

    The data fix the people's mean far better than the population's, so separating the two removes
    a strong correlation. The deviations are scaled by their expected posterior spread, which is
    the non-centred form when people's trials say little and the centred one when they say much.
    """
    sigma = add_variable(f"{name}_sigma", population.sd)
    sampling_variance = sigma**2 / n
    if isinstance(population.mu, str) and parse_prior(population.mu).family == "Normal":
        centre, variance = mean_and_variance(population.mu)
        mean = pm.Normal(f"{name}_mean", centre, pt.sqrt(variance + sampling_variance))
        trust = variance / (variance + sampling_variance)
        doubt = pt.sqrt(trust * sampling_variance) * pm.Normal(f"{name}_offset")
        pm.Deterministic(f"{name}_mu", centre + trust * (mean - centre) + doubt)
    else:
        mu = add_variable(f"{name}_mu", population.mu)
        mean = mu + pt.sqrt(sampling_variance) * pm.Normal(f"{name}_offset")
    sharpening = pt.sqrt(1 + pm.Data(f"{name}_information", information) * sigma**2)
    deviations = pm.ZeroSumNormal(f"{name}_deviations", sharpening, shape=n)
    return mean + sigma / sharpening * deviations
