"""Evaluates an agent's derived quantity, such as the premium, at many values of its parameter."""

from typing import cast

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import DerivedQuantity
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.numerics.arrays import Floats

_AT_ONCE = 512


def derive(plan: Plan, values: Floats) -> Floats:
    """Return the Plan's derived quantity for each value, treating each as a unit with one trial."""
    derived = cast(DerivedQuantity, plan.derived)
    size = min(values.size, _AT_ONCE)
    likelihood = Likelihood(plan.agent, {**plan.constants, **derived.others})
    trials = pd.DataFrame({**derived.stimulus, "unit": np.arange(size)})
    blocks = likelihood.blocks(
        trials.astype({k: "category" for k in plan.task.index_columns if k in trials})
    )
    params = {name: np.full(size, value) for name, value in derived.others.items()}
    params[derived.parameter] = np.resize(values, (-(-values.size // size), size))
    predicted = likelihood.predict(blocks, params).ravel()[: values.size]
    return derived.scale * (predicted.reshape(values.shape) - derived.neutral)


def with_derived(plan: Plan, name: str, draws: Floats) -> dict[str, Floats]:
    """Return draws under their name, and those of the derived quantity if it restates them."""
    if plan.derived and plan.derived.parameter == name:
        return {name: draws, plan.derived.name: derive(plan, draws)}
    return {name: draws}
