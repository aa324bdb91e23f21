"""Trial-wise PSIS-LOO, in chunks, so that no array of all draws by all trials is ever held."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ambiguity_fit.analysis.importance import log_sum, smoothed, tail_length
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.numerics.arrays import Floats, distinct
from ambiguity_fit.responses.stated import FIFTY_FIFTY, SLIP
from ambiguity_fit.results.fit import Fit

_TRIALS_AT_ONCE = 8  # so that the work stays in the processor's cache


def pointwise_loo(fit: Fit, as_cells: bool = False) -> pd.DataFrame:
    """Return `elpd`, `pareto_k` and `p_loo` for each answered row of the fit's trial table.

    With `as_cells`, a stated value is scored by the probability of its step of the scale, even
    under a Model that scores it by a density.
    """
    observed, evaluator = fit.observed(), fit.evaluator()
    scorer = evaluator
    if as_cells and not scores_cells(fit):
        options = fit.plan.options | {"rounded": True, "censored": True}
        fixed = {} if fit.plan.options["rounded"] else {SLIP: 0.0, FIFTY_FIFTY: 0.0}
        scorer = Evaluator(replace(evaluator.plan, options=options).fixing(fixed), fit.sampled())
    unlike, row = distinct(observed, list(observed.columns))  # repeated trials score alike
    ess = pd.concat([fit.group()["ess_bulk"], fit.subjects()["ess_bulk"]]).astype(float)
    efficiency = float(np.clip(np.nan_to_num(ess.mean() / evaluator.size, nan=1.0), 0.01, 1))
    scores = pd.DataFrame(index=unlike.index, columns=["elpd", "pareto_k", "p_loo"], dtype=float)
    for chunk in evaluator.chunks(unlike):
        fitted = evaluator.log_likelihood(chunk).T
        scored = fitted if scorer is evaluator else scorer.log_likelihood(chunk).T
        steps = range(_TRIALS_AT_ONCE, len(chunk), _TRIALS_AT_ONCE)
        parts = np.split(fitted, steps)
        pairs = zip(parts, parts if scored is fitted else np.split(scored, steps), strict=True)
        scores.loc[chunk.index] = np.vstack([_leave_out(*pair, efficiency) for pair in pairs])
        del fitted, scored, parts, pairs  # or two chunks would be held at once
    return scores.iloc[row].set_axis(observed.index)


def scores_cells(fit: Fit) -> bool:
    """Whether a fit scores answers by probabilities, with the ends of the scale censored."""
    return all(fit.plan.options.get(name, True) for name in ("rounded", "censored"))


def pareto_limit(n_draws: int) -> float:
    """Return the Pareto k above which PSIS is unreliable, as ArviZ takes it."""
    return min(1 - 1 / np.log10(n_draws), 0.7)


def _leave_out(log_likelihood: Floats, score: Floats, efficiency: float) -> Floats:
    n_draws, fitted = score.shape[1], np.ascontiguousarray(log_likelihood)
    score = fitted if score is log_likelihood else np.ascontiguousarray(score)
    log_weights, k = smoothed(-fitted, tail_length(n_draws, efficiency))
    elpd = log_sum(log_weights + score)
    return np.column_stack([elpd, k, log_sum(score) - np.log(n_draws) - elpd])
