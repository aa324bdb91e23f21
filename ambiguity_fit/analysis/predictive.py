"""Predictive checks: model-free rates, beside those of answers that the model makes up."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy

from ambiguity_fit.errors import InputError
from ambiguity_fit.fitting.evaluation import Evaluator
from ambiguity_fit.fitting.result import Fit, FitLike, as_fit
from ambiguity_fit.model.hierarchy import draw_priors
from ambiguity_fit.model.observations import column_named
from ambiguity_fit.tables.lottery_columns import is_masked
from ambiguity_fit.tables.lottery_draws import seen_draws

REPLICATES = 1000
MAX_GROUPS = 50_000
_MOST_DISTINCT = 200


def predictive_check(
    fit: FitLike, by: str | Sequence[str] | None = None, *, prior: bool = False
) -> pd.DataFrame:
    """Set the mean answer in each group of trials beside the model's prediction of it.

    For choices the mean is the share of lotteries (or risky arms) chosen. A certainty equivalent
    counts as a share of the way from the worse outcome to the better one.

    Args:
        fit: A Fit, or a saved one.
        by: Columns of the trials, such as "prize" or "subject". For lotteries there are also
            "mask" (the default), "width" (to a tenth), "odds" (known or masked) and "domain"
            (gain, loss or mixed). The bandit has "bayes_belief" (to a tenth), and the inference
            task has "lead" (high signals less low ones).
        prior: Draw the parameters from the priors, and not from the posterior.

    Returns:
        For each group and response: `trials`, the `observed` mean, the `median` and the 95%
        interval of the replicated means, and whether the observed one is `outside` that.
    """
    fit = as_fit(fit)
    split = usual_splits(fit)[0] if by is None else [by] if isinstance(by, str) else by
    return predictive_checks(fit, [split], prior=prior)[0]


def usual_splits(fit: Fit) -> list[list[str]]:
    """Return the ways to split a fit's trials that show most, the main one first."""
    table, task = fit.trials.table, fit.trials.task
    splits = {"bandit": [["bayes_belief"], ["r", "sigma"]], "inference": [["lead"], ["prior"]]}
    if task == "lottery":
        jittered = len(table.drop_duplicates(["p_low", "p_high"])) > _MOST_DISTINCT
        has_prizes = "prize" in table and 1 < table["prize"].nunique() <= _MOST_DISTINCT
        splits[task] = [["width" if jittered else "mask"], *[["prize"]] * has_prizes]
        if is_masked(table, "ref_").any() and not jittered:
            splits[task].append(["ref_p_low", "ref_p_high"])
        if seen_draws(table)["draws"].any():
            splits[task].append(["odds", "draws", "hits"])
    return splits[task] + [["subject"]] * fit.plan.has_population


def predictive_checks(
    fit: Fit, splits: Sequence[Sequence[str]], *, prior: bool = False
) -> list[pd.DataFrame]:
    """Return `predictive_check` for each of several splits, from one set of made-up answers."""
    observed, rng = fit.observed(), np.random.default_rng(fit.seed)
    grouped = [_grouped(fit, observed, split) for split in splits]
    evaluator = fit.evaluator(REPLICATES)
    if prior:
        evaluator = Evaluator(fit.plan, draw_priors(fit.plan, (1, REPLICATES), rng))
    sums = [np.zeros((groups.ngroups, evaluator.size)) for groups in grouped]
    for chunk in evaluator.chunks(observed):
        answers = pd.DataFrame(evaluator.answers(chunk, rng).T)
        for own, groups in zip(sums, grouped, strict=True):
            added = answers.groupby(groups.ngroup()[chunk.index].to_numpy()).sum()
            own[added.index] += added.to_numpy()
    return list(map(_summarised, grouped, sums))


def _grouped(fit: Fit, observed: pd.DataFrame, split: Sequence[str]) -> SeriesGroupBy:
    task, table = fit.trials.task, fit.trials.table
    aliases = {"mask": ["p_low", "p_high"]} if task == "lottery" else {}
    names = dict.fromkeys(own for name in split for own in aliases.get(name, [name]))
    keys = pd.DataFrame({name: column_named(task, table, name) for name in names}, observed.index)
    if "subject" in keys:
        keys["subject"] = pd.Categorical(keys["subject"], fit.plan.subjects)
    columns = [*(keys[name] for name in keys), observed["response"]]
    groups = observed["answer"].groupby(columns, dropna=False)
    if groups.ngroups > MAX_GROUPS:
        raise InputError(f"That makes {groups.ngroups:,} groups, and the limit is {MAX_GROUPS:,}.")
    return groups


def _summarised(groups: SeriesGroupBy, sums: np.ndarray) -> pd.DataFrame:
    table = groups.agg(trials="size", observed="mean")
    means = sums / table[["trials"]].to_numpy()
    median, lower, upper = np.quantile(means, [0.5, 0.025, 0.975], axis=1)
    inside = table["observed"].between(lower - 1e-12, upper + 1e-12)
    table = table.assign(median=median, lower=lower, upper=upper, outside=~inside)
    table = table.reset_index(allow_duplicates=True)
    return table.astype({"subject": "str"}) if "subject" in table else table
