"""The Bayes factor against no effect, by the Savage-Dickey ratio."""

import numpy as np

from ambiguity_fit.numerics.arrays import Floats

MOST = 1000.0  # draws cannot measure a density further out than this
PRIOR_SCALES = {"bayes_factor": 1.0, "bayes_factor_narrow": 0.5, "bayes_factor_wide": 2.0}
_BANDWIDTH, _LEAST_NEAR = 0.5, 50  # in posterior sds, and in draws


def bayes_factors(draws: Floats, prior_sd: float) -> dict[str, float]:
    """Return the evidence for an effect whose prior is Normal about 0, and for other prior sds."""
    draws = draws.ravel()
    log_ratio = -np.log(prior_sd * np.sqrt(2 * np.pi)) - _log_density_at_zero(draws)
    factors = {}
    for name, scale in PRIOR_SCALES.items():
        # Another prior changes the evidence by the posterior mean of its ratio to the first.
        change = np.exp((1 - scale**-2) * (draws / prior_sd) ** 2 / 2).mean() / scale
        factors[name] = float(min(np.exp(min(log_ratio, 100)) * change, MOST))
    return factors


def _log_density_at_zero(draws: Floats) -> float:
    """Fit a Normal curve to the draws near 0 (local likelihood; Loader, 1996).

    Unlike a plain kernel estimate, that flattens neither a peak nor a tail.
    """
    nearest = np.sort(np.abs(draws))[:_LEAST_NEAR][-1]
    bandwidth = max(_BANDWIDTH * draws.std(), nearest / 2)
    weights = np.exp(-((draws / bandwidth) ** 2) / 2)
    mean = np.average(draws, weights=weights)
    variance = np.average((draws - mean) ** 2, weights=weights)
    return float(np.log(weights.mean() / np.sqrt(2 * np.pi * variance)) - mean**2 / variance / 2)
