"""Predictive checks: model-free rates, beside those of answers that the model makes up."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.fitting.evaluation import Evaluator
from ambiguity_fit.fitting.result import FitLike, as_fit
from ambiguity_fit.model.hierarchy import draw_priors
from ambiguity_fit.model.labels import natural_order
from ambiguity_fit.model.observations import column_named

REPLICATES = 1000
MAX_GROUPS = 50_000
_STANDS_FOR = {"lottery": {"mask": ["p_low", "p_high"]}}


def predictive_check(
    fit: FitLike, by: str | Sequence[str] | None = None, *, prior: bool = False
) -> pd.DataFrame:
    """Set the mean answer in each group of trials beside the model's prediction of it.

    For choices the mean is the share of lotteries (or risky arms) chosen. A certainty equivalent
    counts as a share of the way from the worse outcome to the better one.

    Args:
        fit: A Fit, or a saved one.
        by: Columns of the trials, such as "prize" or "subject". For lotteries there are also
            "mask" (the default), "odds" (known or masked) and "domain" (gain, loss or mixed).
        prior: Draw the parameters from the priors, and not from the posterior.

    Returns:
        For each group and response: `trials`, the `observed` mean, the `median` and the 95%
        interval of the replicated means, and whether the observed one is `outside` that.
    """
    fit = as_fit(fit)
    task, observed = fit.trials.task, fit.observed()
    aliases = _STANDS_FOR.get(task, {})
    asked = [next(iter(aliases), "subject")] if by is None else [by] if isinstance(by, str) else by
    names = dict.fromkeys(own for name in asked for own in aliases.get(name, [name]))
    keys = pd.DataFrame(
        {name: column_named(task, fit.trials.table, name) for name in names}, observed.index
    ).assign(response=observed["response"])
    if "subject" in keys:
        keys["subject"] = pd.Categorical(keys["subject"], natural_order(fit.plan.subjects))
    groups = observed["answer"].groupby([keys[name] for name in keys], dropna=False)
    if groups.ngroups > MAX_GROUPS:
        raise InputError(f"That makes {groups.ngroups:,} groups, and the limit is {MAX_GROUPS:,}.")

    rng = np.random.default_rng(fit.seed)
    evaluator = fit.evaluator(REPLICATES)
    if prior:
        evaluator = Evaluator(fit.plan, draw_priors(fit.plan, (1, REPLICATES), rng))
    sums, group = np.zeros((groups.ngroups, evaluator.size)), groups.ngroup()
    for chunk in evaluator.chunks(observed):
        np.add.at(sums, group[chunk.index].to_numpy(), evaluator.answers(chunk, rng).T)
    table = groups.agg(trials="size", observed="mean")
    means = sums / table[["trials"]].to_numpy()
    median, lower, upper = np.quantile(means, [0.5, 0.025, 0.975], axis=1)
    inside = table["observed"].between(lower - 1e-12, upper + 1e-12)
    table = table.assign(median=median, lower=lower, upper=upper, outside=~inside)
    table = table.reset_index(allow_duplicates=True)
    return table.astype({"subject": "str"}) if "subject" in keys else table
