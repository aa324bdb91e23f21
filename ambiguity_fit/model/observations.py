"""From a tidy table to what a model is fitted to."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.model.past import PAST, with_past
from ambiguity_fit.model.spec import Model
from ambiguity_fit.model.terms.predictors import PREFIX
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.schemas import SCHEMAS
from ambiguity_fit.tasks.trials import Trials


def observations(
    trials: Trials,
    predictors: Iterable[str] = (),
    columns: Collection[str] = (),
    sequence: str = "",
) -> pd.DataFrame:
    """Return each answered trial's stimulus, `subject`, `response`, `answer` and predictors.

    `columns` and `sequence` are those that an agent declares.
    """
    task, table = TASKS[trials.task], trials.numbered
    stimuli = task.stimuli(table).assign(subject=table["subject"])
    stimuli = stimuli.join(predictor_columns(task.name, table, predictors))
    rows = with_columns(task.name, stimuli.join(task.answers(table), how="inner"), table, columns)
    return with_past(task, rows, table, sequence, columns, lambda: stimuli)


def columns_read(model: Model, table: pd.DataFrame) -> list[str]:
    """Return the columns of a table that a Plan for this Model is decided from."""
    counterparts = TASKS[model.implementation.task].counterparts
    paired = (name for pair in counterparts.items() if pair[1] in table for name in pair)
    return list(dict.fromkeys([*model.predictors, *model.measures, *paired]))


def planned_stimuli(
    agent: Agent, design: pd.DataFrame, predictors: Iterable[str] = ()
) -> pd.DataFrame:
    """As `observations`, for a design that has subjects and no answers."""
    task = TASKS[agent.task]
    stimuli = task.planned(design).assign(subject=design["subject"])
    stimuli = stimuli.join(predictor_columns(task.name, design, predictors))
    rows = with_columns(task.name, stimuli, task.preview(design), agent.columns)
    if task.feedback or not agent.state:
        return rows
    return with_past(task, rows, design, agent.sequence, agent.columns, lambda: stimuli)


def with_columns(
    task: str, stimuli: pd.DataFrame, table: pd.DataFrame, names: Iterable[str]
) -> pd.DataFrame:
    """Add to stimuli the further columns of their table that an agent reads."""
    schema = SCHEMAS[task]
    for name in names:
        if name in ("subject", *schema.named("response"), *TASKS[task].feedback):
            raise InputError(f"An agent cannot read {name}: it sees neither subjects nor answers.")
        if name in stimuli and name in schema.columns:
            continue
        if name in ("unit", "ref_unit", "response", *PAST, *stimuli) or name.startswith("answer"):
            raise InputError(f"Agents get something else as {name!r}. Rename that column.")
        if name not in table:
            raise InputError(
                f"The agent reads further columns. {unknown_name('column', name, table)}"
            )
        column = table.loc[stimuli.index, name]
        if (blank := column.isna() | (column.astype(object) == "")).any():
            rows = listed(column.index[blank] + 1)
            raise InputError(f"The agent reads {name}, which is blank in rows {rows}. Fill it in.")
        if column.dtype == "str" and column.str.lower().isin(["true", "false"]).all():
            column = column.str.lower() == "true"
        elif column.dtype == "str" or column.dtype.kind == "f":
            is_odd = ~np.isfinite(pd.to_numeric(column, errors="coerce"))
            # No schema has checked these, and one stray cell makes text of a column of numbers.
            if schema.is_open and 0 < is_odd.mean() < 0.5:
                raise InputError(
                    f"{name} holds numbers, but is '{column[is_odd].iloc[0]}' in rows "
                    f"{listed(column.index[is_odd] + 1)}. Mend those, or leave them out."
                )
        stimuli = stimuli.assign(**{name: column})
    return stimuli


def predictor_columns(task: str, table: pd.DataFrame, names: Iterable[str]) -> pd.DataFrame:
    """Return the named columns of a table, or those that its task derives, under their PREFIX."""
    found, names = pd.DataFrame(index=table.index), list(names)
    if any(counterpart in names for counterpart in TASKS[task].counterparts.values()):
        table = table.assign(**TASKS[task].by_option(table))
    for name in names:
        if name in ("subject", *SCHEMAS[task].named("response")):
            raise InputError(
                f"{name} cannot be a predictor. Answers are what the model explains, and subjects "
                "get their own values through (1 | subject)."
            )
        found[PREFIX + name] = column_named(task, table, name)
    return found


def column_named(task: str, table: pd.DataFrame, name: str) -> pd.Series:
    """Return a column of a table, or one that its task derives, or raise InputError."""
    if name in table:
        return table[name]
    derived = TASKS[task].derived(table)
    if name not in derived:
        unknown = unknown_name("column", name, [*table, *derived])
        raise InputError(f"{unknown} To join a table of subjects, use --participants.")
    return derived[name]


def beside(table: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Add results to the user's table, under other names where it already has theirs."""
    names = {}
    for name in results:
        names[name] = name
        while names[name] in table:
            names[name] = f"model_{names[name]}"
    return table.join(results.rename(columns=names))
