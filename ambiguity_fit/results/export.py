"""The groups that ArviZ needs, worked out from a fit."""

import numpy as np
import pandas as pd
import xarray as xr

from ambiguity_fit.arguments import checked_count
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import draw_priors, variables
from ambiguity_fit.results.draws import SAMPLE, labelled_draws, sampled_arrays

PRIOR_DRAWS = 500


def arviz_tree(
    plan: Plan, trace: xr.DataTree, observed: pd.DataFrame, seed: int, thin: int
) -> xr.DataTree:
    """Return the trace with ArviZ's other groups, in which `answer` covers the answered trials."""
    kept = {"draw": slice(None, None, checked_count("thin", thin, 1, 1_000_000))}
    posterior = trace["posterior"].to_dataset().isel(kept)
    rng = np.random.default_rng(seed)
    from_prior = draw_priors(plan, (1, PRIOR_DRAWS), rng)
    prior = labelled_draws(plan, from_prior)
    before, after = Evaluator(plan, from_prior), Evaluator(plan, sampled_arrays(plan, posterior))
    trial = {"trial": observed.index.to_numpy()}

    edges = observed.filter(["answer_low", "answer_high"]).columns

    def by_trial(draws: xr.Dataset, values: np.ndarray) -> xr.Dataset:
        shaped = values.reshape(draws.sizes["chain"], draws.sizes["draw"], -1)
        coords = {dim: draws[dim] for dim in SAMPLE} | trial
        return xr.Dataset({"answer": ((*SAMPLE, "trial"), shaped)}, coords)

    def columns(*names: str) -> xr.Dataset:
        return xr.Dataset({name: ("trial", observed[name].to_numpy()) for name in names}, trial)

    return xr.DataTree.from_dict(
        {
            "posterior": posterior,
            "sample_stats": trace["sample_stats"].to_dataset().isel(kept),
            "log_likelihood": by_trial(posterior, after.log_likelihood(observed)),
            "log_prior": log_prior(plan, posterior),
            "posterior_predictive": by_trial(posterior, after.answers(observed, rng)),
            "prior": prior,
            "prior_predictive": by_trial(prior, before.answers(observed, rng)),
            "observed_data": columns("answer"),
            "constant_data": columns("subject", "response", *edges).rename(subject="trial_subject"),
        }
    )


def log_prior(plan: Plan, posterior: xr.Dataset) -> xr.Dataset:
    """Return the log density of the top-level priors, the ones that a Model sets."""
    sampled, declared, densities = sampled_arrays(plan, posterior), variables(plan), {}
    for part in plan.parts.values():
        for name, density in part.log_prior(sampled).items():
            densities[name] = (*SAMPLE, *declared[name].dims), density
    return xr.Dataset(densities, {dim: posterior[dim] for dim in SAMPLE})
