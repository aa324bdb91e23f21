"""Scores trials that sway their subject's own parameters too much for Pareto smoothing.

The posterior's draws then miss where that person would lie without the trial. So their latents are
drawn anew, for each of some draws of the population. docs/sampler.md gives the method.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ambiguity_fit.analysis.importance import log_sum, pareto_limit, smoothed
from ambiguity_fit.analysis.people.particles import Integrator, integrators, population_draws
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.numerics.arrays import Arrays, Floats

_DRAWS, _PARTICLES = 128, 32  # of the population, and of a person for each of those
_EFFORTS = (1, 2, 4)

type Scoring = Callable[[Plan], Plan]
"""Turns the Plan that was fitted into the one under which answers are scored."""


def integrated_scores(
    plan: Plan,
    sampled: Arrays,
    observed: pd.DataFrame,
    rows: pd.Index,
    scoring: Scoring,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Return the `elpd` and `pareto_k` of some rows of the answered trials."""
    draws, wanted = population_draws(plan, sampled, _DRAWS), observed.loc[rows]
    theirs = observed[observed["subject"].isin(wanted["subject"])]
    scores = pd.DataFrame(np.nan, rows, ["elpd", "pareto_k"])
    evidence: dict[str, Floats] = {}
    # One proposal for each person serves most of their trials.
    for people in integrators(plan, draws, theirs, _DRAWS * _PARTICLES, rng):
        by_draw = people.adapt().evidence(_PARTICLES)
        evidence |= dict(zip(people.plan.subjects, by_draw, strict=True))
        trials = wanted[wanted["subject"].isin(people.plan.subjects)]
        scores.loc[trials.index] = _scored(people, trials, by_draw, _PARTICLES, scoring)
    # Each trial that is left gets a copy of its person, with a proposal that leaves it out.
    for effort in _EFFORTS:
        left = wanted[~(scores["pareto_k"] <= pareto_limit(_DRAWS * _PARTICLES))]
        if left.empty:
            break
        owners = left["subject"].rename_axis("trial").reset_index()
        pairs = owners.merge(theirs["subject"].rename_axis("row").reset_index())
        copies = theirs.loc[pairs["row"]].set_axis(pairs.index)
        copies["subject"] = pairs["trial"].astype("str")
        held, count = copies[pairs["trial"] == pairs["row"]], _PARTICLES * effort
        for people in integrators(plan, draws, copies, _DRAWS * count, rng, held.index):
            trials = held[held["subject"].isin(people.plan.subjects)]
            owner = left["subject"][list(map(int, people.plan.subjects))]
            by_draw = np.array([evidence[name] for name in owner])
            found = _scored(people.adapt(effort), trials, by_draw, count, scoring)
            scores.loc[pairs["trial"][trials.index]] = found
    return scores


def _scored(
    people: Integrator, trials: pd.DataFrame, evidence: Floats, count: int, scoring: Scoring
) -> Floats:
    """Return each trial's score and Pareto k, given each person's log `evidence` by draw."""
    log_weights, latents = people.sample(count)
    # The population's draws already reflect this person's answers, which must not count twice.
    log_weights = (log_weights - evidence.T[:, None]).reshape(-1, len(evidence)).T
    values = {k: x[None] for k, x in people.values(np.arange(people.n_draws), latents).items()}
    plan, found = people.plan, pd.DataFrame(np.nan, trials.index, ["elpd", "pareto_k"])
    fitted, scorer = Evaluator(plan, values), Evaluator(scoring(plan), values)
    for chunk in fitted.chunks(trials, copies=4):
        with np.errstate(invalid="ignore"):  # far out, a link may overflow
            own = np.fmax(fitted.log_likelihood(chunk).T, -1e250)
            score = own if scorer.plan is plan else np.fmax(scorer.log_likelihood(chunk).T, -1e250)
        ratios = log_weights[pd.Index(plan.subjects).get_indexer(chunk["subject"])]
        ratios = ratios if people.leaves_out else ratios - own
        weights, k = smoothed(ratios)
        found.loc[chunk.index] = np.column_stack([log_sum(weights + score), k])
    return found.to_numpy()
