"""Rank-normalised ESS and R-hat (Vehtari et al. 2021), from ArviZ."""

import numpy as np

from ambiguity_fit.numerics.arrays import Arrays, Floats


def diagnose(draws: Floats) -> Arrays:
    """Return `ess_bulk`, `ess_tail` and `r_hat` for draws of shape (chain, draw, quantity)."""
    from arviz_stats.base import array_stats  # slow to import, and a saved fit has its values

    by_quantity = np.ascontiguousarray(np.moveaxis(draws, -1, 0), float)
    with np.errstate(invalid="ignore", divide="ignore"):  # a chain that never moved gives NaN
        return {
            "ess_bulk": array_stats.ess(by_quantity, method="bulk"),
            "ess_tail": array_stats.ess(by_quantity, method="tail", prob=(0.05, 0.95)),
            "r_hat": array_stats.rhat(by_quantity),
        }
