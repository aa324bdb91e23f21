"""Predictions for new trials, of the fitted subjects or of new ones."""

import numpy as np
import pandas as pd

from ambiguity_fit.analysis.new_trials import check_ranges, new_columns, new_stimuli, with_new_past
from ambiguity_fit.arguments import chosen_seed
from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.declarations import RESPONSES
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.observations import beside
from ambiguity_fit.model.population import draw_people, for_new_people
from ambiguity_fit.model.terms.predictors import PREFIX
from ambiguity_fit.numerics.arrays import distinct, quantiles
from ambiguity_fit.responses.choice import Choice
from ambiguity_fit.results.fit import Fit, FitLike, as_fit
from ambiguity_fit.tables.words import ordered_words
from ambiguity_fit.tasks.personal import shareable
from ambiguity_fit.tasks.reading import read, read_design
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.schemas import SCHEMAS
from ambiguity_fit.tasks.trials import Trials

DRAWS = 2000
_COLUMNS = ["predicted", "lower", "upper"]


def predict(
    fit: FitLike, trials: Trials | pd.DataFrame | PathLike, *, seed: int | None = None
) -> pd.DataFrame:
    """Predict the answer to each row of a trial list.

    A row whose `subject` is in the fit uses that person's estimates. Any other id is a new
    person from the population, and so is every row of a list with no `subject` column.

    Args:
        fit: A Fit, or a saved one.
        trials: A trial list like those of `simulate`, or the output of `read`. It needs every
            predictor, except a fitted subject's between-subject ones, such as their group.
        seed: For the draws of new people and of noise. By default, the fit's.

    Returns:
        The rows, without columns that may describe a person and under a DataFrame's own index,
        with `new_subject`, and `predicted`, `lower` and
        `upper`. For a choice these are the mean and 95% interval of the chance of choosing the
        lottery or the risky arm. Otherwise they are those of the answer itself, noise included.
    """
    fit = as_fit(fit)
    fitted = fit.evaluator(DRAWS)
    rng = np.random.default_rng(fit.seed if seed is None else chosen_seed(seed))
    has_past = fit.plan.declared.sequence or fit.plan.task.sequence in fit.trials.table
    if has_past and not isinstance(trials, Trials):
        trials = read(trials, task=fit.trials.task)  # a stimulus depends on the earlier answers
    given = _new_table(fit, trials)
    table = given.reset_index(drop=True)
    shown = new_stimuli(fit, table, is_answered=isinstance(trials, Trials))
    known = shown["subject"].isin(fit.plan.subjects)
    if not known.all() and not fit.plan.has_population:
        raise InputError(
            f"A fit of one subject says nothing about others. Give the trials a column `subject` "
            f"that holds {fit.plan.subjects[0]!r}."
        )
    shown = shown.join(new_columns(fit.plan, table, shown, known))
    check_ranges(fit, shown)
    shown = with_new_past(fit, shown, table) if has_past else shown
    unlike, row = distinct(shown, list(shown.columns))  # repeated trials are predicted once
    results = []
    for is_known, rows in unlike.sort_index().groupby(known):
        evaluator = fitted
        if not is_known:
            # New people who are described alike have the same prediction.
            changing = [k for k, column in fit.plan.coded.items() if column.within]
            changing += fit.plan.counterparts.values()
            keys = rows.filter([PREFIX + k for k in fit.plan.columns if k not in changing])
            kind = distinct(keys, list(keys))[1] if len(keys.columns) else 0
            rows = rows.assign(subject=pd.Series(kind, rows.index).astype("str"))
            evaluator = _for_new_people(fitted, rows, rng)
        for response, asked in rows.groupby("response"):
            for chunk in evaluator.chunks(asked, copies=2):
                if isinstance(RESPONSES[response], Choice):
                    draws = evaluator.chance_of_one(chunk, response)
                else:
                    draws = evaluator.answers(chunk, rng)
                summary = [draws.mean(axis=0), *quantiles(draws.T, [0.025, 0.975])]
                results.append(pd.DataFrame(np.transpose(summary), chunk.index, _COLUMNS))
    task = TASKS[fit.trials.task]
    scaled = pd.concat(results).loc[unlike.index[row]].set_axis(table.index)
    answers = scaled.apply(lambda share: task.as_answered(table, shown["response"], share))
    return beside(table, (~known).to_frame("new_subject").join(answers)).set_axis(given.index)


def _new_table(fit: Fit, trials: Trials | pd.DataFrame | PathLike) -> pd.DataFrame:
    used = [*fit.plan.columns, *fit.plan.declared.columns]
    if not isinstance(trials, Trials):
        words = ordered_words(fit.trials.table, SCHEMAS[fit.trials.task].worded)
        return read_design(trials, fit.trials.task, words, keep_index=True, used=used)
    if trials.task != fit.trials.task:
        raise InputError(f"The fit is of {fit.trials.task} trials, but these are {trials.task}.")
    return shareable(trials, used).table


def _for_new_people(fitted: Evaluator, rows: pd.DataFrame, rng: np.random.Generator) -> Evaluator:
    """Replace the fitted people, in every draw, by new ones from that draw's population."""
    plan, draws = for_new_people(fitted.plan, fitted.draws, rows, rng)
    draws |= draw_people(plan, draws, None, rng)
    return Evaluator(plan, {name: values[None] for name, values in draws.items()})
