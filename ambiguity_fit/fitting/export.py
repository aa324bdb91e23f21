"""The groups that ArviZ needs, which PyMC cannot supply for a Potential."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from ambiguity_fit.agents.base import Arrays
from ambiguity_fit.agents.registry import get_agent
from ambiguity_fit.fitting.draws import SAMPLE, each_draw, labelled_draws
from ambiguity_fit.model.arguments import checked_count
from ambiguity_fit.model.hierarchy import draw_priors, unit_values
from ambiguity_fit.model.likelihood import Likelihood, observations, with_units
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.priors import parse_prior
from ambiguity_fit.tables.trials import Trials

_PRIOR_DRAWS = 500


def arviz_tree(plan: Plan, trace: xr.DataTree, trials: Trials, seed: int, thin: int) -> xr.DataTree:
    """Add to a trace one variable, `answer`, over the answered rows of the trial table."""
    kept = {"draw": slice(None, None, checked_count("thin", thin, 1, 1_000_000))}
    posterior = trace["posterior"].to_dataset().isel(kept)
    agent, observed = get_agent(plan.agent), observations(trials)
    likelihood = Likelihood(agent, plan.constants)
    blocks = likelihood.blocks(with_units(observed, plan.subjects))
    rng = np.random.default_rng(seed)
    prior = labelled_draws(plan, draw_priors(plan, (1, _PRIOR_DRAWS), rng), agent.probe(observed))
    trial = {"trial": observed.index.to_numpy()}

    def by_trial(draws: xr.Dataset, compute: Callable[[Arrays], np.ndarray]) -> xr.Dataset:
        values = np.empty((draws.sizes["chain"], draws.sizes["draw"], len(observed)))
        for row, draw in zip(
            values.reshape(-1, len(observed)), each_draw(plan, draws), strict=True
        ):
            row[:] = compute(draw | unit_values(plan, draw))
        coords = {dim: draws[dim] for dim in SAMPLE} | trial
        return xr.Dataset({"answer": ((*SAMPLE, "trial"), values)}, coords)

    def columns(*names: str) -> xr.Dataset:
        return xr.Dataset({name: ("trial", observed[name].to_numpy()) for name in names}, trial)

    return xr.DataTree.from_dict(
        {
            "posterior": posterior,
            "sample_stats": trace["sample_stats"].to_dataset().isel(kept),
            "log_likelihood": by_trial(posterior, lambda draw: likelihood.logp(blocks, draw)),
            "log_prior": _log_prior(plan, posterior),
            "posterior_predictive": by_trial(posterior, lambda d: likelihood.draw(blocks, d, rng)),
            "prior": prior,
            "prior_predictive": by_trial(prior, lambda draw: likelihood.draw(blocks, draw, rng)),
            "observed_data": columns("answer"),
            "constant_data": columns("subject", "response").rename(subject="trial_subject"),
        }
    )


def _log_prior(plan: Plan, posterior: xr.Dataset) -> xr.Dataset:
    """Return the log density of the top-level priors, the ones that a Model sets."""
    priors: dict[str, str | float] = dict(plan.shared)
    if plan.has_population:
        for name, population in plan.varying.items():
            priors |= {f"{name}_mu": population.mu, f"{name}_sigma": population.sd}
    priors |= {name: term.prior for name, term in plan.estimated_per_urn.items()}
    densities = {}
    for name, prior in priors.items():
        if isinstance(prior, str):
            density = xr.apply_ufunc(parse_prior(prior).scipy.logpdf, posterior[name])
            if name in plan.per_urn:
                density = density.where(density["urn"].isin(plan.per_urn[name].estimated), 0.0)
            densities[name] = density
    return xr.Dataset(densities)
