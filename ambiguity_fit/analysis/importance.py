"""Pareto-smoothed importance sampling (Vehtari et al. 2024), for many sets of draws at once.

ArviZ takes one set at a time, which is too slow for every trial of a study. Tests hold these values
to its own.
"""

import numpy as np

from ambiguity_fit.numerics.arrays import Floats

LEAST_TAIL = 5


def tail_length(n_draws: int, efficiency: float) -> int:
    """Return how many of the largest weights to smooth, given the draws' relative ESS."""
    return int(3 * (n_draws / efficiency) ** 0.5 if n_draws * efficiency > 225 else n_draws / 5)


def pareto_limit(n_draws: int) -> float:
    """Return the Pareto k above which PSIS is unreliable, as ArviZ takes it."""
    return min(1 - 1 / np.log10(n_draws), 0.7)


def smoothed(log_ratios: Floats, length: int) -> tuple[Floats, Floats]:
    """Return each row's normalised log weights, and its Pareto k, which is 0 if it has no tail."""
    logs = log_ratios - log_ratios.max(axis=1, keepdims=True)
    k = np.zeros(len(logs))
    if length >= LEAST_TAIL:
        rows = np.arange(len(logs))[:, None]
        largest = logs.argpartition(-length - 1)[:, -length - 1 :]
        largest = largest[rows, logs[rows, largest].argsort()]
        cutoff, tail = np.exp(logs[rows, largest[:, :1]]), logs[rows, largest[:, 1:]]
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            shape, scale = _pareto(np.exp(tail) - cutoff)
            depth = -np.log1p(-np.arange(0.5, length) / length)
            fitted = np.log(
                cutoff + scale * np.where(shape, np.expm1(shape * depth) / shape, depth)
            )
        logs[rows, largest[:, 1:]] = np.where(np.isfinite(shape), np.minimum(fitted, 0), tail)
        k = np.where(tail[:, 0] == 0, 0, shape[:, 0])
    logs -= log_sum(logs)[:, None]
    return logs, k


def log_sum(logs: Floats) -> Floats:
    """Return log(sum(exp(row))) for each row. SciPy's logsumexp is several times slower."""
    top = logs.max(axis=1, keepdims=True)
    below = logs - top
    return top[:, 0] + np.log(np.exp(below, out=below).sum(axis=1))


def _pareto(excess: Floats) -> tuple[Floats, Floats]:
    """Fit a generalised Pareto's shape and scale to each sorted row, as Zhang and Stephens do."""
    length = excess.shape[1]
    points, quartile = 30 + int(length**0.5), excess[:, [int(length / 4 - 0.5)]]
    grid = (1 - np.sqrt(points / np.arange(0.5, points))) / (3 * quartile) + 1 / excess[:, -1:]
    terms = -grid[..., None] * excess[:, None]
    shapes = np.log1p(terms, out=terms).mean(axis=2)
    profile = length * (np.log(-grid / shapes) - shapes - 1)
    best = (grid * np.exp(profile - log_sum(profile)[:, None])).sum(axis=1, keepdims=True)
    shape = np.log1p(-best * excess).mean(axis=1, keepdims=True)
    shrunk = np.where(np.isnan(shape), np.inf, (length * shape + 5) / (length + 10))  # towards 0.5
    return np.where(quartile > excess[:, :1], shrunk, np.nan), -shape / best
