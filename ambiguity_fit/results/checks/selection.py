"""A check of each subject's answers that stays sharp when their trials were picked adaptively.

Picking keeps a person's share of choices near one half, and so near any model's prediction. The
usual check, which compares it with the spread of simulated shares, then notices almost nothing.

Let S count the lotteries taken in some of a person's trials, and let M and V be its mean and
variance under one draw of the parameters. Each trial is picked before its own answer, so S - M is a
martingale, and (S - M)^2 has the expectation V however the trials were picked. That also holds on
average over the posterior, and what is left of it is tested across subjects.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.results.checks.findings import Finding

KIND = "missed adaptive subjects"
_FALSE_ALARM, _LEAST_SUBJECTS = 0.005, 10
_LEAST_EXCESS = 0.1  # as a share of the variance that the model expects


def excess_variance(evaluator: Evaluator, choices: pd.DataFrame) -> pd.Series:
    """Return, by subject, how much the squared misses by kind of trial exceed what is expected."""
    parts, sums = evaluator.plan.task.telling_parts(choices), []
    for chunk in evaluator.chunks(choices, copies=3):
        chance, groups = evaluator.chance_of_one(chunk, "choice").T, [chunk["subject"], parts]
        misses = pd.DataFrame(chunk[["answer"]].to_numpy() - chance, chunk.index)
        sums.append(misses.assign(v=(chance * (1 - chance)).mean(axis=1)).groupby(groups).sum())
    table = pd.concat(sums).groupby(level=[0, 1]).sum()
    expected = table.pop("v").groupby(level=0).sum()
    return ((table**2).mean(axis=1).groupby(level=0).sum() - expected) / expected.mean()


def adaptive_findings(evaluator: Evaluator, choices: pd.DataFrame) -> list[Finding]:
    """Check the answered choices of the subjects who had adaptive sessions."""
    if (count := choices["subject"].nunique()) < _LEAST_SUBJECTS:
        return []
    excess = excess_variance(evaluator, choices)
    needed = max(-stdtrit(count - 1, _FALSE_ALARM) * excess.std() / np.sqrt(count), _LEAST_EXCESS)
    worst = excess.sort_values(ascending=False, kind="stable").index[:5].tolist()
    figures = {"excess": float(excess.mean()), "who": worst}
    return [Finding(KIND, "warn", "", figures)] if excess.mean() > needed else []
