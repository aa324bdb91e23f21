"""Pareto-smoothed importance sampling (Vehtari et al. 2024), from ArviZ."""

import numpy as np

from ambiguity_fit.numerics.arrays import Floats


def pareto_limit(n_draws: int) -> float:
    """Return the Pareto k above which PSIS is unreliable, as ArviZ takes it."""
    return min(1 - 1 / np.log10(n_draws), 0.7)


def smoothed(log_ratios: Floats, efficiency: float = 1.0) -> tuple[Floats, Floats]:
    """Return each row's normalised log weights and its Pareto k, given the draws' relative ESS."""
    from arviz_stats.base import array_stats  # slow to import, and scoring people needs none of it

    logs, shapes = log_ratios - log_sum(log_ratios)[:, None], np.zeros(len(log_ratios))
    for row, ratios in enumerate(log_ratios):
        try:
            with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
                weights, k = array_stats.psislw(-ratios, r_eff=efficiency)
        except ValueError:  # equal weights, or too few, have no tail
            continue
        if np.isnan(weights).any():  # the tail is so heavy that its fit overflows
            shapes[row] = np.inf
        else:
            logs[row], shapes[row] = weights, k
    return logs, shapes


def log_sum(logs: Floats) -> Floats:
    """Return log(sum(exp(row))) for each row. SciPy's logsumexp is several times slower."""
    top = logs.max(axis=1, keepdims=True)
    below = logs - top
    return top[:, 0] + np.log(np.exp(below, out=below).sum(axis=1))
