"""Predictions for new trials, of the fitted subjects or of new ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ambiguity_fit.arguments import chosen_seed
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.declarations import RESPONSES
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.observations import beside, predictor_columns, with_columns
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import draw_people
from ambiguity_fit.model.terms.predictors import PREFIX, refuse_blanks
from ambiguity_fit.numerics.arrays import Arrays, distinct, quantiles
from ambiguity_fit.responses.choice import Choice
from ambiguity_fit.results.fit import Fit, FitLike, as_fit
from ambiguity_fit.tables.cells import column_text
from ambiguity_fit.tasks.reading import read, read_design
from ambiguity_fit.tasks.registry import TASKS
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
        The rows, under a DataFrame's own index, with `new_subject`, and `predicted`, `lower` and
        `upper`. For a choice these are the mean and 95% interval of the chance of choosing the
        lottery or the risky arm. Otherwise they are those of the answer itself, noise included.
    """
    fit = as_fit(fit)
    rng = np.random.default_rng(fit.seed if seed is None else chosen_seed(seed))
    if fit.plan.task.feedback and not isinstance(trials, Trials):
        trials = read(trials, task=fit.trials.task)  # a stimulus depends on the earlier answers
    given = _new_table(fit, trials)
    table = given.reset_index(drop=True)
    shown = _stimuli(fit, table, is_answered=isinstance(trials, Trials))
    known = shown["subject"].isin(fit.plan.subjects)
    if not known.all() and not fit.plan.has_population:
        raise InputError(
            f"A fit of one subject says nothing about others. Give the trials a column `subject` "
            f"that holds {fit.plan.subjects[0]!r}."
        )
    shown = shown.join(_predictors(fit.plan, fit.trials.task, table, shown["subject"]))
    unlike, row = distinct(shown, list(shown.columns))  # repeated trials are predicted once
    fitted, results = fit.evaluator(DRAWS), []
    for is_known, rows in unlike.sort_index().groupby(known):
        evaluator = fitted
        if not is_known:
            # New people with the same between-subject predictors have the same prediction.
            lasting = [PREFIX + k for k, column in fit.plan.predictors.items() if not column.within]
            kind = rows.groupby(lasting).ngroup() if lasting else 0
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
    if not isinstance(trials, Trials):
        return read_design(trials, fit.trials.task, fit.plan.task.words(fit.trials.table), True)
    if trials.task != fit.trials.task:
        raise InputError(f"The fit is of {fit.trials.task} trials, but these are {trials.task}.")
    return trials.table


def _stimuli(fit: Fit, table: pd.DataFrame, is_answered: bool) -> pd.DataFrame:
    """Return the new trials' stimuli, with their `subject` and `response`."""
    task = TASKS[fit.trials.task]
    if is_answered:
        response = task.answers(table)["response"].reindex(table.index)
        if len(fit.plan.responses) == 1:
            response = response.fillna(fit.plan.responses[0])
    else:
        response = table["response"]
    if lacking := task.preview(table).columns.difference(table.columns).tolist():
        raise InputError(f"To be predicted, the trials need the column {listed(lacking)}.")
    shown = task.like(fit.trials.numbered, table).assign(response=response)
    if (blank := shown.drop(columns=list(task.urns), errors="ignore").isna().any(axis=1)).any():
        raise InputError(
            f"Rows {listed(table.index[blank] + 1)} do not say what was shown, or which answer "
            "was asked for. Fill them in, or leave them out."
        )
    if unfitted := set(response) - set(fit.plan.responses):
        raise InputError(
            f"The trials ask for {listed(sorted(unfitted))}, but the fit knows the noise of "
            f"{listed(fit.plan.responses)} only. Say what they ask for in a column `response`."
        )
    shown = shown.join(task.scales(table, response)).assign(subject=table.get("subject", ""))
    return with_columns(task.name, shown, table, fit.plan.declared.columns)


def _predictors(plan: Plan, task: str, table: pd.DataFrame, subject: pd.Series) -> pd.DataFrame:
    """Return the predictors, taking a fitted subject's between-subject ones from the fit."""
    position = pd.Index(plan.subjects).get_indexer(subject)
    known = pd.Series(position >= 0, table.index)
    columns = pd.DataFrame({"subject": subject})
    for name, predictor in plan.predictors.items():
        key, lasting = PREFIX + name, not predictor.within
        absent = name not in table and lasting and known.all()
        columns[key] = None if absent else predictor_columns(task, table, [name])[key]
        text, values = column_text(columns[key]), predictor.values(columns)
        if (unknown := np.isnan(values) & (text != "")).any():
            allowed = listed(predictor.levels, 30) or "numbers"
            raise InputError(
                f"{name} is {text[unknown].iloc[0]!r} in rows {listed(table.index[unknown] + 1)}, "
                f"but the fit knows only {allowed}."
            )
        if lasting:
            fitted = np.array(predictor.by_subject)[position]
            if (changed := known & ~np.isnan(values) & ~np.isclose(values, fitted)).any():
                who = listed(subject[changed].unique())
                raise InputError(
                    f"{name} differs from the fit's for subject {who}. "
                    "To predict for somebody like that, give a new id."
                )
            values = np.where(known, fitted, values)
        refuse_blanks(name, pd.Series(np.isnan(values), table.index), columns)
        columns[key] = (
            np.array(predictor.levels)[values.astype(int)] if predictor.levels else values
        )
    return columns.drop(columns="subject")


def _for_new_people(fitted: Evaluator, rows: pd.DataFrame, rng: np.random.Generator) -> Evaluator:
    """Replace the fitted people, in every draw, by new ones from that draw's population."""
    people = rows.drop_duplicates("subject")
    plan, draws = fitted.plan, fitted.draws | draw_people(fitted.plan, fitted.draws, people, rng)
    one_chain: Arrays = {name: values[None] for name, values in draws.items()}
    return Evaluator(replace(plan, subjects=tuple(people["subject"])), one_chain)
