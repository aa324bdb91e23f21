"""Estimates for people who were not in a fit, from its population and without sampling again."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ambiguity_fit.analysis.new_trials import check_ranges, new_columns, new_stimuli, with_new_past
from ambiguity_fit.analysis.people.particles import (
    Integrator,
    effective_size,
    integrators,
    normalised,
    population_draws,
)
from ambiguity_fit.arguments import chosen_seed
from ambiguity_fit.errors import InputError, InputWarning, listed
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.derived import with_derived
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import draw_people
from ambiguity_fit.model.quantities import people
from ambiguity_fit.model.terms.predictors import PREFIX
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.results.checks.convergence import MIN_ESS
from ambiguity_fit.results.checks.oversights import repeat_one_answer
from ambiguity_fit.results.fit import Fit, FitLike, as_fit
from ambiguity_fit.results.summaries import subject_table
from ambiguity_fit.tables.labels import natural_order
from ambiguity_fit.tasks.reading import read
from ambiguity_fit.tasks.trials import Trials

_DRAWS, _KEPT = 400, 1000
_ROUNDS = 3  # of adaptation, and one more for each unit of effort
_MOST_EFFORT = 16  # each doubling takes four times as many particles
_REFERENCE = 20_000  # people from the population, among whom a percentile is found
_PERCENTILES = {"median": "percentile", "lower": "percentile_lower", "upper": "percentile_upper"}
_IN_FIT = (
    "The fit has subject {} too. If that is the same person with the same answers, use the fit's "
    "own estimates, as these count the answers twice."
)
_FEW_PARTICLES = (
    "The estimates of subject {} rest on few particles. Their answers may be unlike any that the "
    "fit expects, so check them, or fit them with the others."
)


def score(
    fit: FitLike, trials: Trials | pd.DataFrame | PathLike, *, seed: int | None = None
) -> pd.DataFrame:
    """Estimate the parameters of new people, with a fit's population as their prior.

    Each person is scored alone, so their estimates do not depend on who else is scored.

    Args:
        fit: A Fit, or a saved one.
        trials: The new people's answers, with the fit's predictors. The trials may differ from the
            fit's. A correlated column, or a grouping, is used for those who have it.
        seed: For the particles. By default, the fit's.

    Returns:
        The columns of `Fit.subjects`, and each estimate's `percentile` in the fit's population,
        from 0 to 100, with `percentile_lower` and `percentile_upper`. `ess_bulk` is the effective
        number of particles, and `r_hat` is blank. `in_fit` marks an id that the fit has too.
        Somebody who gave no answer has blank estimates.
    """
    fit = as_fit(fit)
    plan, sampled = fit.live_plan, fit.sampled()
    if not (plan.has_population and plan.n_latents):
        why = "gives people no parameter of their own" if plan.has_population else "has one subject"
        raise InputError(f"This fit {why}, so it has no population to score new people against.")
    trials = trials if isinstance(trials, Trials) else read(trials, task=fit.trials.task)
    observed = _observed(fit, trials)
    seed = fit.seed if seed is None else chosen_seed(seed)
    table = pd.concat(_scored(plan, sampled, observed, seed), ignore_index=True)
    if len(silent := trials.missed().index.difference(observed["subject"].unique())):
        blank = pd.DataFrame({"subject": silent, "determined": False})
        rows = table[["parameter", "level"]].drop_duplicates()
        table = pd.concat([table, blank.merge(rows, how="cross")], ignore_index=True)
    order = pd.Index(natural_order(table["subject"].unique())).get_indexer(table["subject"])
    table = table.iloc[order.argsort(kind="stable")].reset_index(drop=True)
    for text, rows in (
        (_IN_FIT, table["subject"].isin(plan.subjects)),
        (_FEW_PARTICLES, table["ess_bulk"] < MIN_ESS),
    ):
        if rows.any():
            who = listed(table.loc[rows, "subject"].unique())
            warnings.warn(text.format(who), InputWarning, stacklevel=2)
    return table.drop(columns="ess_tail").assign(
        one_answer=table["subject"].isin(repeat_one_answer(trials, observed)),
        missed=trials.missed().reindex(table["subject"]).to_numpy(),
        ess_tail=table["ess_tail"],
        **_percentiles(table, plan, sampled, fit, np.random.default_rng(seed)),
        in_fit=table["subject"].isin(plan.subjects),
    )


def _observed(fit: Fit, trials: Trials) -> pd.DataFrame:
    """Return the answered trials, coded as the fitted ones were."""
    if trials.task != fit.trials.task:
        raise InputError(f"The fit is of {fit.trials.task} trials, but these are {trials.task}.")
    if not trials.answered.any():
        raise InputError("No trial has an answer, so there is nobody to score.")
    plan, whole = fit.plan, trials.numbered
    answers = plan.task.answers(whole)
    table = whole if plan.task.feedback else whole.loc[answers.index]
    shown = new_stimuli(fit, table, is_answered=True).loc[answers.index]
    nobody = pd.Series(False, shown.index)
    columns = new_columns(plan, table.loc[shown.index], shown, nobody)
    changing = [
        *(k for k, column in plan.coded.items() if column.within),
        *plan.counterparts,
        *plan.counterparts.values(),
    ]
    lasting = columns.drop(columns=[PREFIX + name for name in changing], errors="ignore")
    for key, counts in lasting.replace("", None).groupby(shown["subject"]).nunique().items():
        if (counts > 1).any():
            raise InputError(
                f"{str(key).removeprefix(PREFIX)} changes within subject "
                f"{listed(counts.index[counts > 1])}, but in the fit each person has one."
            )
    check_ranges(fit, shown.join(columns))
    rows = shown.drop(columns=answers.columns, errors="ignore").join([answers, columns])
    return with_new_past(fit, rows, whole)


def _scored(
    plan: Plan, sampled: Arrays, observed: pd.DataFrame, seed: int, effort: int = 1
) -> Iterator[pd.DataFrame]:
    """Yield tables of people. Those with too few effective particles go again, with more."""
    draws = population_draws(plan, sampled, _DRAWS * effort)
    size, n_draws = plan.latents_per_subject, len(next(iter(draws.values())))
    count = -(-_DRAWS * max(size, 3) * effort**2 // n_draws)
    again: list[str] = []
    rng = np.random.default_rng(seed)
    for integrator in integrators(plan, draws, observed, n_draws * count, rng):
        # Everybody gets the same random numbers, whoever else is scored.
        integrator.rng = np.random.default_rng([seed, effort])
        theirs = observed[observed["subject"].isin(integrator.plan.subjects)]
        table = _estimates(integrator.adapt(effort, _ROUNDS + effort), count, theirs)
        is_done = (table["ess_bulk"] >= MIN_ESS) | (effort >= _MOST_EFFORT)
        again += table.loc[~is_done, "subject"].tolist()
        yield table[is_done]
    if again:
        yield from _scored(
            plan, sampled, observed[observed["subject"].isin(again)], seed, 2 * effort
        )


def _estimates(integrator: Integrator, count: int, observed: pd.DataFrame) -> pd.DataFrame:
    log_weights, latents = integrator.sample(count)
    n, plan = log_weights.shape[-1], integrator.plan
    weights = normalised(log_weights.reshape(-1, n))
    # Systematic resampling: the nth particle is kept once for each step that its weight covers.
    offset = integrator.rng.uniform(0.01, 0.99)
    steps = np.floor(weights.T.cumsum(axis=1) * _KEPT + offset).astype(int)
    copies = np.diff(steps, prepend=0).ravel()
    kept = np.tile(np.arange(len(weights)), n).repeat(copies).reshape(n, _KEPT).T
    values = integrator.values(np.arange(integrator.n_draws), latents)
    # The population that an estimate is judged against must not follow anybody's own weights.
    even = np.linspace(0, len(weights) - 1, _KEPT).astype(int)
    resampled = {name: x[None, even] for name, x in values.items() if name in integrator.draws}
    for name in values.keys() - integrator.draws.keys():
        index = kept.reshape(_KEPT, *[1] * (values[name].ndim - 2), n)
        resampled[name] = np.take_along_axis(values[name], index, axis=0)[None]
    ess = effective_size(weights)
    diagnosed = {"ess_bulk": ess, "r_hat": np.full(n, np.nan), "ess_tail": ess}
    table = subject_table(plan, people(plan, resampled, observed), diagnosed=diagnosed)
    # Few particles look like a narrow posterior.
    return table.assign(determined=table["determined"] & (table["ess_bulk"] >= MIN_ESS))


def _percentiles(
    table: pd.DataFrame, plan: Plan, sampled: Arrays, fit: Fit, rng: np.random.Generator
) -> pd.DataFrame:
    """Rank each estimate among new people who are described as the fitted ones were."""
    draws = population_draws(plan, sampled, max(_REFERENCE // len(plan.subjects), 50))
    others = {k: x[None] for k, x in (draws | draw_people(plan, draws, None, rng)).items()}
    found = pd.DataFrame(np.nan, table.index, list(_PERCENTILES))
    rows = table.groupby(["parameter", "level"]).indices
    for row in people(plan, others, fit.observed() if plan.predictors else table):
        for name, values in with_derived(plan, row.parameter, row.draws).items():
            if (at := rows.get((name, row.level))) is not None:
                estimates = table[list(_PERCENTILES)].to_numpy()[at]
                found.iloc[at] = 100 * np.sort(values, None).searchsorted(estimates) / values.size
    return found.where(table[found.columns].notna()).rename(columns=_PERCENTILES).round(1)
