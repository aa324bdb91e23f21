"""How much one person's trials can say about each parameter, judged before any answer is seen."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ambiguity_fit.model.hierarchy import belief_shapes, draw_priors, lone_prior, unit_values
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.links import parse_link
from ambiguity_fit.model.plan import Plan

_STEP = 0.1


def latent_information(
    plan: Plan, likelihood: Likelihood, stimuli: pd.DataFrame
) -> dict[str, float]:
    """Return the Fisher information of an average unit's trials about each varying latent.

    It is the curvature of the log-likelihood of answers simulated at the centre of the priors.
    """
    rng = np.random.default_rng(0)
    draws = draw_priors(replace(plan, varying={}), (1000,), rng)
    typical = {name: np.median(values, axis=0) for name, values in draws.items()}

    def params(moved: str = "", step: float = 0.0) -> dict[str, np.ndarray]:
        values = dict(typical)
        for name, population in plan.varying.items():
            latent = lone_prior(population)[0] + step * (name == moved)
            values[name] = parse_link(population.link)(np.full(len(plan.subjects), latent))
        return unit_values(plan, values) | belief_shapes(plan, values)

    # Sorted, so that the order of a file's rows cannot matter.
    ordered = stimuli.sort_values(list(stimuli.columns))
    answers = likelihood.draw(likelihood.blocks(ordered), params(), rng)
    blocks = likelihood.blocks(ordered.assign(answer=answers))
    information = {}
    for name in plan.varying:
        below, at, above = (likelihood.logp(blocks, params(name, k * _STEP)) for k in (-1, 0, 1))
        curvature = (2 * at - below - above).sum() / _STEP**2 / len(plan.subjects)
        information[name] = float(f"{max(curvature, 0):.2g}")
    return information
