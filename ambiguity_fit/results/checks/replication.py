"""Mean answers in groups of trials, beside the means of answers simulated from a model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.numerics.arrays import quantiles

_DRAWS_AT_ONCE = 16  # so that the work stays in the processor's cache


def split_keys(observed: pd.DataFrame, keys: pd.DataFrame) -> list[pd.Series]:
    """Return what to group the answered trials by. Kinds of answer are never mixed."""
    return [*(keys.loc[observed.index, name] for name in keys), observed["response"]]


def replicated_means(
    evaluator: Evaluator,
    observed: pd.DataFrame,
    splits: Sequence[list[pd.Series]],
    rng: np.random.Generator,
) -> list[pd.DataFrame]:
    """Return a table for each split, from one set of simulated answers.

    It is indexed by the groups, and has `trials`, the `observed` mean, the `median`, `lower`,
    `upper` and `sd` of the replicated means, and whether the observed one is `outside` that range.
    """
    grouped = [observed["answer"].groupby(split, dropna=False) for split in splits]
    firsts = np.cumsum([0, *(groups.ngroups for groups in grouped)])
    members = pd.concat([groups.ngroup() for groups in grouped], axis=1) + firsts[:-1]
    sums = np.zeros((firsts[-1], evaluator.size))
    for chunk in evaluator.chunks(observed):
        present, rows = np.unique(members.loc[chunk.index].to_numpy().ravel(), return_inverse=True)
        belongs = csc_array((np.ones(len(rows)), rows, np.arange(0, len(rows) + 1, len(splits))))
        parts = np.array_split(evaluator.answers(chunk, rng), -(-evaluator.size // _DRAWS_AT_ONCE))
        sums[present] += np.hstack([belongs @ answers.T for answers in parts])
        del parts  # or two chunks of answers would be held at once
    tables = []
    for groups, totals in zip(grouped, np.split(sums, firsts[1:-1]), strict=True):
        table = groups.agg(trials="size", observed="mean")
        means = totals / table[["trials"]].to_numpy()
        median, lower, upper = quantiles(means, [0.5, 0.025, 0.975])
        inside = table["observed"].between(lower - 1e-12, upper + 1e-12)
        tables.append(
            table.assign(median=median, lower=lower, upper=upper, outside=~inside, sd=means.std(1))
        )
    return tables
