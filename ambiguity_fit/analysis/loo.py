"""PSIS-LOO by trial or by subject, in chunks, so that no array of draws by trials is ever held."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ambiguity_fit.analysis.importance import log_sum, pareto_limit, smoothed
from ambiguity_fit.analysis.people.left_out import integrated_scores
from ambiguity_fit.analysis.people.particles import Integrator, integrators, population_draws
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.numerics.arrays import Arrays, Floats, distinct
from ambiguity_fit.responses.stated import FIFTY_FIFTY, SLIP
from ambiguity_fit.results.fit import Fit

SUBJECT_DRAWS = 1000
_PARTICLES = 4  # for each draw and latent
_MOST_NOISE, _MOST_EFFORT = 3.5, 4  # how far two estimates of one log evidence may differ
_COLUMNS = ["elpd", "pareto_k", "p_loo"]
# Pareto k is noisy, and misses some trials that pin a parameter. Their p_loo is above this.
_MOST_SWAY = 0.2
_TRIALS_AT_ONCE = 8  # so that the work stays in the processor's cache


def pointwise_loo(fit: Fit, as_cells: bool = False) -> pd.DataFrame:
    """Return `elpd`, `pareto_k` and `p_loo` for each answered row of the fit's trial table.

    With `as_cells`, a stated value is scored by the probability of its step of the scale, even
    under a Model that scores it by a density.
    """
    observed, (evaluator, scorer, efficiency) = fit.observed(), _evaluators(fit, as_cells)
    unlike, row = distinct(observed, list(observed.columns))  # repeated trials score alike
    scores = pd.DataFrame(index=unlike.index, columns=_COLUMNS, dtype=float)
    for chunk in evaluator.chunks(unlike):
        fitted = evaluator.log_likelihood(chunk).T
        scored = fitted if scorer is evaluator else scorer.log_likelihood(chunk).T
        steps = range(_TRIALS_AT_ONCE, len(chunk), _TRIALS_AT_ONCE)
        parts = np.split(fitted, steps)
        pairs = zip(parts, parts if scored is fitted else np.split(scored, steps), strict=True)
        scores.loc[chunk.index] = np.vstack([_leave_out(*pair, efficiency) for pair in pairs])
        del fitted, scored, parts, pairs  # or two chunks would be held at once
    plan = evaluator.plan
    is_sound = (scores["pareto_k"] <= pareto_limit(evaluator.size)) & (scores["p_loo"] < _MOST_SWAY)
    swaying = scores.index[~is_sound]
    if len(swaying) and plan.has_population and plan.n_latents:
        scoring = (lambda fitted: fitted) if scorer is evaluator else _by_cells
        rng = np.random.default_rng(fit.seed)
        better = integrated_scores(plan, fit.sampled(), observed, swaying, scoring, rng)
        better["p_loo"] = scores["p_loo"] + scores["elpd"] - better["elpd"]
        scores.loc[swaying] = better
    return scores.iloc[row].set_axis(observed.index)


def sequencewise_loo(fit: Fit, sequence: pd.Series, as_cells: bool = False) -> pd.DataFrame:
    """As `pointwise_loo`, for the answers of each sequence together."""
    observed, (evaluator, scorer, efficiency) = fit.observed(), _evaluators(fit, as_cells)

    def totals(model: Evaluator) -> Floats:
        parts = (
            pd.DataFrame(model.log_likelihood(chunk).T, chunk.index).groupby(sequence).sum()
            for chunk in model.chunks(observed)
        )
        return pd.concat(parts).groupby(level=0).sum().to_numpy()

    fitted = totals(evaluator)
    scores = _leave_out(fitted, fitted if scorer is evaluator else totals(scorer), efficiency)
    return pd.DataFrame(scores, columns=_COLUMNS)


def subjectwise_loo(fit: Fit, as_cells: bool = False) -> pd.DataFrame:
    """As `pointwise_loo`, for all of each subject's answers, with their latents integrated out."""
    plan, observed, rng = fit.live_plan, fit.observed(), np.random.default_rng(fit.seed)
    draws = population_draws(plan, fit.sampled(), SUBJECT_DRAWS)
    scorer = _by_cells(plan) if as_cells and not scores_cells(fit) else None
    efficiency = _efficiency(fit.group(), len(next(iter(draws.values()))))
    tables = _by_subject(plan, scorer, draws, observed, efficiency, rng)
    return pd.concat(tables).loc[list(plan.subjects)]


def _by_subject(
    plan: Plan,
    scorer: Plan | None,
    draws: Arrays,
    observed: pd.DataFrame,
    efficiency: float,
    rng: np.random.Generator,
    effort: int = 1,
) -> Iterator[pd.DataFrame]:
    """Yield tables of people. Those whose evidence is too noisy go again, with more particles."""
    count = max(_PARTICLES * effort**2 * plan.latents_per_subject, 1)
    again: list[str] = []
    for fitted in integrators(plan, draws, observed, SUBJECT_DRAWS * count, rng):
        # The weights and the scores get separate particles, or their noise would bias the result.
        first, second = fitted.adapt(effort).evidence(count), fitted.evidence(count)
        pairs = [(first, second), (second, first)]
        if scorer:
            theirs = observed[observed["subject"].isin(fitted.plan.subjects)]
            scored = Integrator(scorer, draws, theirs, rng).adapt(effort).evidence(count)
            pairs = [(first, scored), (second, scored)]
        scores = np.mean([_leave_out(*pair, efficiency) for pair in pairs], axis=0)
        table = pd.DataFrame(scores, fitted.plan.subjects, _COLUMNS)
        is_done = (np.abs(first - second).max(axis=1) < _MOST_NOISE) | (effort >= _MOST_EFFORT)
        again += table.index[~is_done].tolist()
        yield table[is_done]
    if again:
        theirs = observed[observed["subject"].isin(again)]
        yield from _by_subject(plan, scorer, draws, theirs, efficiency, rng, 2 * effort)


def _evaluators(fit: Fit, as_cells: bool) -> tuple[Evaluator, Evaluator, float]:
    """Return the model that was fitted, the one that scores, and the draws' relative ESS."""
    scorer = fitted = fit.evaluator()
    if as_cells and not scores_cells(fit):
        scorer = Evaluator(_by_cells(fitted.plan), fit.sampled())
    return fitted, scorer, _efficiency(pd.concat([fit.group(), fit.subjects()]), fitted.size)


def _by_cells(plan: Plan) -> Plan:
    fixed = {} if plan.options["rounded"] else {SLIP: 0.0, FIFTY_FIFTY: 0.0}
    return replace(plan, options=plan.options | {"rounded": True, "censored": True}).fixing(fixed)


def _efficiency(estimates: pd.DataFrame, n_draws: int) -> float:
    share = estimates["ess_bulk"].astype(float).mean() / n_draws
    return float(np.clip(np.nan_to_num(share, nan=1.0), 0.01, 1))


def scores_cells(fit: Fit) -> bool:
    """Whether a fit scores answers by probabilities, with the ends of the scale censored."""
    return all(fit.plan.options.get(name, True) for name in ("rounded", "censored"))


def _leave_out(log_likelihood: Floats, score: Floats, efficiency: float) -> Floats:
    n_draws, fitted = score.shape[1], np.ascontiguousarray(log_likelihood)
    score = fitted if score is log_likelihood else np.ascontiguousarray(score)
    log_weights, k = smoothed(-fitted, efficiency)
    elpd = log_sum(log_weights + score)
    return np.column_stack([elpd, k, log_sum(score) - np.log(n_draws) - elpd])
