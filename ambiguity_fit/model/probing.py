"""Evaluates an agent's Probe, such as the premium, at many values of its parameter."""

import numpy as np
from numpy.typing import NDArray

from ambiguity_fit.agents.base import Probe
from ambiguity_fit.agents.registry import get_agent
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.plan import Plan

_CHUNK = 4096


def restate(plan: Plan, probe: Probe, values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the probe's quantity for each value, treating each as a unit with one trial."""
    size = min(values.size, _CHUNK)
    likelihood = Likelihood(get_agent(plan.agent), {**plan.constants, **probe.others})
    stimulus = probe.stimulus.drop(columns="answer", errors="ignore")
    blocks = likelihood.blocks(stimulus.iloc[[0] * size].assign(unit=np.arange(size)))
    others = {name: np.full(size, value) for name, value in probe.others.items()}
    flat, found = values.ravel(), np.empty(values.size)
    for start in range(0, values.size, size):
        own = flat[start : start + size]
        predicted = likelihood.predict(blocks, others | {probe.parameter: np.resize(own, size)})
        found[start : start + size] = probe.restate(predicted[: len(own)])
    return found.reshape(values.shape)
