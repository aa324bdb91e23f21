"""How far the estimates lean on their priors, by power scaling (Kallioinen et al. 2023)."""

import numpy as np
import pandas as pd

from ambiguity_fit.model.quantities import correlations, effects, group_quantities, people
from ambiguity_fit.model.terms.correlation import CORRELATION
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.results.export import log_prior
from ambiguity_fit.results.fit import FitLike, as_fit
from ambiguity_fit.tables.labels import joined

_POWERS = 0.99, 1.01
_NOTABLE = 0.05


def prior_sensitivity(fit: FitLike) -> pd.DataFrame:
    """Say how much each group estimate and effect moves when the prior or likelihood is scaled.

    Only the priors that a Model sets are scaled, and not the population that people come from.

    Returns:
        `parameter`, `level` (or an effect's term), the sensitivity to the `prior` and to the
        `likelihood`, and ArviZ's `diagnosis`. A sensitivity above 0.05 is worth a look.
    """
    fit = as_fit(fit)
    plan, observed, posterior = fit.plan, fit.observed(), fit.trace["posterior"].to_dataset()
    sampled, evaluator = fit.sampled(), fit.evaluator()
    latents = {
        (row.name, row.level): row.latent
        for row in group_quantities(plan, sampled)
        if np.ptp(row.latent) > 1e-9
    }
    if not plan.has_population:
        alone = people(plan, sampled, observed)
        latents |= {(row.parameter, row.level): row.latent[..., 0] for row in alone}
    for effect in effects(plan, sampled):
        latents[effect.parameter, f"{effect.level} {effect.term}".strip()] = effect.latent
    for pair, draws in correlations(plan, sampled).items():
        latents[CORRELATION, joined(*pair)] = draws
    densities = (x.to_numpy() for x in log_prior(plan, posterior).data_vars.values())
    prior = np.sum([x.reshape(evaluator.size, -1).sum(axis=1) for x in densities], axis=0)
    draws = np.reshape(list(latents.values()), (len(latents), -1))
    table = power_scaling(draws, prior, evaluator.total_log_likelihood(observed))
    return pd.DataFrame(list(latents), columns=["parameter", "level"]).join(table.round(3))


def power_scaling(draws: Floats, log_prior: Floats, log_likelihood: Floats) -> pd.DataFrame:
    """Return each row's sensitivity to both, with the diagnosis of ArviZ's `psense_summary`."""
    prior, likelihood = _sensitivity(draws, log_prior), _sensitivity(draws, log_likelihood)
    diagnosis = np.select(
        [np.minimum(prior, likelihood) >= _NOTABLE, prior > _NOTABLE],
        ["potential prior-data conflict", "potential strong prior / weak likelihood"],
        "fine",
    )
    return pd.DataFrame({"prior": prior, "likelihood": likelihood, "diagnosis": diagnosis})


def _sensitivity(draws: Floats, log_density: Floats) -> Floats:
    """Return how far the distribution of each row moves, per doubling of the density's power."""
    from arviz_stats.base import array_stats

    weights = (np.exp(array_stats.power_scale_lw(log_density, power)) for power in _POWERS)
    lower, upper = (np.broadcast_to(x / x.sum(), draws.shape)[:, None] for x in weights)
    return array_stats.power_scale_sense(draws[:, None], lower, upper, *_POWERS)
