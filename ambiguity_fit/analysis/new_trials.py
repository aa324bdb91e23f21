"""Trials that were not in a fit, checked and coded as the fitted ones were."""

from functools import partial

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.model.declarations import declared_parameters
from ambiguity_fit.model.observations import predictor_columns, with_columns
from ambiguity_fit.model.past import with_past
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.resolving.columns import on_every_row, refuse_blanks
from ambiguity_fit.model.resolving.missing import lacking
from ambiguity_fit.model.resolving.outliers import refuse_unlike
from ambiguity_fit.model.terms.predictors import PREFIX, Predictor, of_other_option
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.tables.cells import NO_LABEL, column_text, is_blank
from ambiguity_fit.tasks.registry import TASKS

_NEEDED = "The fit needs it, so fill it in, or leave those rows out."


def new_stimuli(fit: Fit, table: pd.DataFrame, is_answered: bool) -> pd.DataFrame:
    """Return the new trials' stimuli, with their `subject` and `response`."""
    task = TASKS[fit.trials.task]
    if is_answered:
        response = task.answers(table)["response"].reindex(table.index)
        if len(fit.plan.responses) == 1:
            response = response.fillna(fit.plan.responses[0])
    else:
        response = table["response"]
    if lacking := task.preview(table).columns.difference(table.columns).tolist():
        raise InputError(f"The trials need the column {listed(lacking)}.")
    shown = task.like(fit.trials.numbered, table).assign(response=response)
    if (
        blank := shown.drop(columns=list(task.index_columns), errors="ignore").isna().any(axis=1)
    ).any():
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
    shown = with_columns(task.name, shown, table, fit.plan.declared.columns)
    check_parameters(fit, shown, "Leave those trials out, or use a fit that has some like them.")
    return shown


def with_new_past(fit: Fit, rows: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Give rows of a new table, which have their predictors, what came before them in it."""
    task, declared = fit.plan.task, fit.plan.declared
    stimuli = partial(task.like, fit.trials.numbered, table)
    return with_past(task, rows, table, declared.sequence, declared.columns, stimuli)


def check_ranges(fit: Fit, new: pd.DataFrame) -> None:
    """Refuse amounts, predictors and other numbers that are far from any that the fit has seen."""
    plan, fitted = fit.plan, fit.observed()
    plan.task.check_amounts(fitted, new)
    coded = [*plan.predictors.values(), *(measure.column for measure in plan.measures.values())]
    names = {PREFIX + column.name: column.name for column in coded if not column.levels}
    names |= {name: name for name in plan.declared.columns if name != plan.declared.sequence}
    for key in (key for key in names if key in new):
        values = (pd.to_numeric(x[key], errors="coerce").astype(float) for x in (new, fitted))
        refuse_unlike(names[key], *values)


def check_parameters(fit: Fit, stimuli: pd.DataFrame, instead: str) -> None:
    """Refuse trials that turn on a parameter which the fit lacks, since others would absorb it."""
    plan = fit.plan
    possible = declared_parameters(plan.agent, plan.responses, plan.options)

    def wanting(trials: pd.DataFrame) -> dict[str, str]:
        needs = (each for each in plan.agent.decide(trials) if each.estimated)
        absent = possible.keys() - plan.terms.keys()
        return {name: each.reason for each in needs for name in each.values if name in absent}

    attitude = plan.agent.attitude
    is_assumed = attitude and attitude.name in plan.fixed.keys() - fit.model.fixed.keys()
    if attitude and is_assumed and plan.agent.bears_on(attitude.name, stimuli).any():
        raise InputError(f"The fit did not estimate {attitude.name}, which these need. {instead}")
    if (needed := wanting(stimuli)) and not wanting(fit.observed()):
        name, reason = next(iter(needed.items()))
        raise InputError(
            f"The fit has no {name}. These trials need it, because {reason}. {instead}"
        )


def new_columns(
    plan: Plan, table: pd.DataFrame, stimuli: pd.DataFrame, known: pd.Series
) -> pd.DataFrame:
    """Return the columns that the Plan reads. A `known` subject's lasting ones are the fit's."""
    subject = stimuli["subject"]
    columns, task = pd.DataFrame({"subject": subject}), plan.task.name
    position = pd.Index(plan.subjects).get_indexer(subject)
    for name, predictor in plan.predictors.items():
        key, lasting = PREFIX + name, not predictor.within
        if predictor.counterpart:
            columns = columns.join(predictor_columns(task, table, [name, predictor.counterpart]))
            for rows in (columns, of_other_option(columns, {name: predictor.counterpart})):
                _values(predictor, rows)
            continue
        absent = name not in table and lasting and known.all()
        columns[key] = None if absent else predictor_columns(task, table, [name])[key]
        values = _values(predictor, columns)
        if lasting:
            fitted = np.array(predictor.by_subject)[position]
            _refuse_changed(name, subject[known & ~np.isnan(values) & ~np.isclose(values, fitted)])
            values = np.where(known, fitted, values)
        values = pd.Series(values, table.index)
        blank = lacking(plan.agent, plan.asked_about(name), stimuli, values.isna())
        if lasting:
            values = values.fillna(values.groupby(subject).transform("first"))
        refuse_blanks(name, blank, columns, _NEEDED)
        columns[key] = values.map(dict(enumerate(predictor.levels))) if predictor.levels else values
    # A new person may belong to a new group, or to none that is known, and may lack a measure.
    for name, grouping in plan.coded.items():
        if name not in plan.predictors and (grouping.within or name in table):
            text = column_text(predictor_columns(task, table, [name])[PREFIX + name])
            columns[PREFIX + name] = text
            if grouping.within:
                refuse_blanks(name, is_blank(text, NO_LABEL), columns, _NEEDED)
                _values(grouping, columns[known])
            else:
                differs = grouping.values(columns) != np.array(grouping.by_subject)[position]
                _refuse_changed(name, subject[known & differs & ~is_blank(text, NO_LABEL)])
                columns[PREFIX + name] = on_every_row(text, subject)
    for measure in plan.measures.values():
        column = measure.column
        if column.name in table:
            columns[PREFIX + column.name] = on_every_row(table[column.name], subject)
            _values(column, columns)
    return columns.drop(columns="subject")


def _refuse_changed(name: str, subjects: pd.Series) -> None:
    if len(subjects):
        raise InputError(
            f"{name} differs from the fit's for subject {listed(subjects.unique())}. "
            "To predict for somebody like that, give a new id."
        )


def _values(predictor: Predictor, rows: pd.DataFrame) -> np.ndarray:
    """Return a column's values, or refuse one that is neither blank nor known to the fit."""
    text, values = column_text(rows[PREFIX + predictor.name]), predictor.values(rows)
    if (unknown := np.isnan(values) & ~is_blank(text, NO_LABEL)).any():
        where = listed(rows.index[unknown] + 1)
        raise InputError(
            f"{predictor.name} is {text[unknown].iloc[0]!r} in rows {where}, but the fit knows "
            f"only {listed(predictor.levels, 30) or 'numbers'}."
        )
    return values
