"""Predictive checks: people's mean answers, beside those of answers simulated from the model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.observations import column_named
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.results.checks.replication import replicated_means, split_keys
from ambiguity_fit.results.fit import Fit, FitLike, as_fit

REPLICATES = 1000
MAX_GROUPS = 50_000
_MOST_DISTINCT = 200  # values of an agent's column, for it to be a default split


def predictive_check(
    fit: FitLike, by: str | Sequence[str] | None = None, *, prior: bool = False
) -> pd.DataFrame:
    """Set the mean answer in each group of trials beside the model's prediction of it.

    For choices the mean is the share of lotteries (or risky arms) chosen. A certainty equivalent
    counts as a share of the way from the worse outcome to the better one.

    Args:
        fit: A Fit, or a saved one.
        by: Columns of the trials, such as "subject", or labels that the task derives. The manual
            lists those under "After a fit".
        prior: Draw the parameters from the priors, and not from the posterior.

    Returns:
        For each group and response: `trials`, the `observed` mean, the `median` and the 95%
        interval of the replicated means, and whether the observed one is `outside` that.
    """
    fit = as_fit(fit)
    split = usual_splits(fit)[0] if by is None else [by] if isinstance(by, str) else by
    return predictive_checks(fit, [split], prior=prior)[0]


def usual_splits(fit: Fit) -> list[list[str]]:
    """Return the most informative ways to group a fit's trials, the main one first."""
    table = fit.trials.numbered
    of_agent = [[k] for k in fit.plan.declared.columns if table[k].nunique() <= _MOST_DISTINCT]
    splits = fit.plan.task.splits(table) or of_agent
    return [*splits, ["subject"]] if fit.plan.has_population or not splits else splits


def predictive_checks(
    fit: Fit, splits: Sequence[Sequence[str]], *, prior: bool = False
) -> list[pd.DataFrame]:
    """Return `predictive_check` for each of several splits, from one set of simulated answers."""
    observed, rng = fit.observed(), np.random.default_rng(fit.seed)
    keys = [_keys(fit, observed, split) for split in splits]
    evaluator = fit.evaluator(REPLICATES)
    if prior:
        evaluator = Evaluator(evaluator.plan, draw_priors(fit.plan, (1, REPLICATES), rng))
    tables = replicated_means(evaluator, observed, keys, rng)
    tables = [table.drop(columns="sd").reset_index(allow_duplicates=True) for table in tables]
    return [table.astype({"subject": "str"}) if "subject" in table else table for table in tables]


def _keys(fit: Fit, observed: pd.DataFrame, split: Sequence[str]) -> list[pd.Series]:
    task, table = fit.trials.task, fit.trials.numbered
    names = dict.fromkeys(k for name in split for k in fit.plan.task.aliases.get(name, [name]))
    for name in names:
        if name in fit.trials.record.withheld and name not in table:
            raise InputError(f"The fit left out {name}. To keep it, fit with --carry {name}.")
    columns = pd.DataFrame(
        {name: column_named(task, table, name) for name in names}, observed.index
    )
    if "subject" in columns:
        columns["subject"] = pd.Categorical(columns["subject"], fit.plan.subjects)
    keys = split_keys(observed, columns)
    if (count := observed.groupby(keys, dropna=False).ngroups) > MAX_GROUPS:
        raise InputError(f"That makes {count:,} groups, and the limit is {MAX_GROUPS:,}.")
    return keys
