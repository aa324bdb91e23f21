"""The regressors that all built-in bandit agents give."""

from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.numerics.arrays import Arrays, Floats


def arm_values(posterior: Any, stimuli: pd.DataFrame, table: pd.DataFrame, lead: Floats) -> Arrays:
    """Return payoffs per unit of time, given the risky arm's as a lead in theta_hi - theta_lo."""
    low, high, safe = table[["theta_lo", "theta_hi", "r"]].to_numpy().T
    risky, arm = safe + (high - low) * lead, table["arm"].astype(float)
    return {
        "value_risky": risky,
        "value_safe": safe,
        "value_chosen": np.select([arm == 1, arm == 0], [risky, safe], np.nan),
        "choice_probability": posterior.chance_of_one(stimuli, "arm").mean(axis=0),
    }
