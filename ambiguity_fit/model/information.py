"""How much one person's trials can say about each parameter, judged before any answer is seen."""

import numpy as np

from ambiguity_fit.agents.base import Arrays
from ambiguity_fit.model.hierarchy import draw_priors
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.links import parse_link
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.priors import lone_prior
from ambiguity_fit.model.units import Units, unit_values

_STEP = 0.1


def latent_information(plan: Plan, likelihood: Likelihood, units: Units) -> dict[str, float]:
    """Return the Fisher information of an average subject's trials about each personal latent.

    It is the curvature of the log-likelihood of answers simulated near the centre of the priors.
    A parameter with a formula has a latent for each of its blocks, named by their position.
    """
    rng, n = np.random.default_rng(0), len(plan.subjects)
    draws = draw_priors(plan, (1000,), rng, people=False)
    typical = {name: np.median(values, axis=0) for name, values in draws.items()}

    def params(moved: str = "", step: float = 0.0) -> Arrays:
        values = dict(typical)
        for name, population in plan.varying.items():
            latent = lone_prior(population)[0] + step * (name == moved)
            values[name] = parse_link(population.link)(np.full(n, latent))
        for name, regression in plan.regressions.items():
            latents = np.array(
                [
                    regression.centre * (position == 0)
                    + step * (moved == f"{name}_{position}" and column == 0)
                    for position, block in enumerate(regression.blocks)
                    for column in range(block.width)
                ]
            )
            values[f"{name}_people"] = np.tile(latents[:, None], (len(regression.urns), 1, n))
        return unit_values(plan, values, units.arrays)

    # Sorted, so that the order of a file's rows cannot matter.
    stimuli = units.trials.drop(columns="answer")
    ordered = stimuli.sort_values(list(stimuli.columns))
    unanswered = likelihood.blocks(ordered)

    def curvature(name: str, at: float) -> float:
        answers = likelihood.draw(unanswered, params(name, at), rng)
        blocks = likelihood.blocks(ordered.assign(answer=answers))
        logp = [likelihood.logp(blocks, params(name, at + k * _STEP)).sum() for k in (-1, 0, 1)]
        return max(-np.diff(logp, 2).item() / _STEP**2, 0.0)

    copies = dict.fromkeys(plan.varying, n) | {
        f"{name}_{position}": n * len(regression.urns)
        for name, regression in plan.regressions.items()
        for position in range(len(regression.blocks))
    }
    # Choices say little about people far from the centre, and real people often are.
    places = (-1.0, 0.0, 1.0) if plan.responses == ("choice",) else (0.0,)
    information = {}
    for name, count in copies.items():
        variance = np.mean([1 / (1 + curvature(name, at) / count) for at in places])
        information[name] = float(f"{1 / variance - 1:.2g}")
    return information
