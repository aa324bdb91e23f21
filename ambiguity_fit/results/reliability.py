"""How much of the spread in people's estimates is real."""

import numpy as np
import pandas as pd

from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.quantities import people
from ambiguity_fit.numerics.arrays import Arrays, Floats, quantiles

COLUMNS = ["parameter", "level", "median", "lower", "upper"]
_LEAST_PEOPLE = 3


def reliability_table(plan: Plan, sampled: Arrays, observed: pd.DataFrame) -> pd.DataFrame:
    """Summarise the squared correlation between people's estimates and their true latents."""
    rows = [
        (row.parameter, row.level, *quantiles(draws[None], [0.5, 0.025, 0.975])[:, 0])
        for row in people(plan, sampled, observed)
        if row.seen.sum() >= _LEAST_PEOPLE
        for draws in [_shared_variance(row.latent.reshape(-1, len(row.seen))[:, row.seen])]
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _shared_variance(latents: Floats) -> Floats:
    """Take each draw in turn as the truth. What moves everybody alike is no error in a ranking."""
    latents = latents - latents.mean(axis=1, keepdims=True)
    estimates = latents.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->i", latents, latents)) * np.linalg.norm(estimates)
    return np.maximum(latents @ estimates / lengths, 0) ** 2
