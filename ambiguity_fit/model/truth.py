"""The true parameters of a simulation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ambiguity_fit.agents.base import Arrays, Probe
from ambiguity_fit.model.plan import Plan, belief_pair, by_urn
from ambiguity_fit.model.priors import parse_prior
from ambiguity_fit.model.probing import restate
from ambiguity_fit.tasks.base import Truth


@dataclass(frozen=True)
class DrawnTruth:
    """The `values` that the agent receives, and each population's median and spread."""

    values: Arrays
    populations: dict[str, tuple[float, float]]


def draw_truth(
    plan: Plan, layers: Sequence[Mapping[str, Truth]], rng: np.random.Generator
) -> DrawnTruth:
    """Draw each subject's parameters. Later layers of settings override earlier ones."""
    values, populations = _beliefs(plan, layers), {}
    for name, parameter in plan.parameters.items():
        if parameter.per_urn:
            continue
        truth = [parameter.typical, *(layer[name] for layer in layers if name in layer)][-1]
        if isinstance(truth, str):
            distribution = parse_prior(truth).scipy
            values[name] = distribution.rvs(size=len(plan.subjects), random_state=rng)
            below, median, above = distribution.ppf(ndtr([-1, 0, 1]))
            populations[name] = (median, (above - below) / 2)
        else:
            values[name] = np.full(len(plan.subjects), truth, dtype=float)
            populations[name] = (values[name][0], 0.0)
    return DrawnTruth(values, populations)


def truth_table(plan: Plan, truth: DrawnTruth, probe: Probe | None) -> pd.DataFrame:
    """Lay the truth out under the names that a fit's summaries use."""
    group: list[tuple[str, str, float]] = []
    people = {}
    for name, (median, spread) in truth.populations.items():
        group.append((name, "", median))
        if name in plan.varying or spread > 0:
            group.append((f"{name}_sd", "", spread))
            people[name] = truth.values[name]
    if probe:
        median = np.array([truth.populations[probe.parameter][0]])
        group.append((probe.name, "", restate(plan, probe, median)[0]))
        if probe.parameter in people:
            people[probe.name] = restate(plan, probe, people[probe.parameter])
    if plan.per_urn:
        for name, values in all_belief_forms(truth.values).items():
            group += [(name, urn, value) for urn, value in zip(plan.urns, values, strict=True)]
    rows = [("", *row) for row in group] + [
        (subject, name, "", values[unit])
        for unit, subject in enumerate(plan.subjects)
        for name, values in people.items()
    ]
    table = pd.DataFrame(rows, columns=["subject", "parameter", "level", "value"])
    return table.assign(value=table["value"].round(12))


def all_belief_forms(shapes: Arrays) -> Arrays:
    """Return beliefs as mean and concentration as well as shapes."""
    a, b = shapes["belief_a"], shapes["belief_b"]
    return {"belief_mean": a / (a + b), "belief_concentration": a + b, "belief_a": a, "belief_b": b}


def _beliefs(plan: Plan, layers: Sequence[Mapping[str, Truth]]) -> Arrays:
    """Start each urn from a uniform belief, and change what each layer mentions."""
    if not plan.per_urn:
        return {}
    shapes = {"belief_a": np.ones(len(plan.urns)), "belief_b": np.ones(len(plan.urns))}
    for layer in layers:
        current = all_belief_forms(shapes)
        for position, urn in enumerate(plan.urns):
            if not (pair := belief_pair(layer, urn, plan.urns)):
                continue
            first, second = (
                by_urn(layer, name, plan.urns).get(urn, current[name][position]) for name in pair
            )
            if "belief_mean" in pair:
                first, second = first * second, (1 - first) * second
            shapes["belief_a"][position], shapes["belief_b"][position] = first, second
    return shapes
