"""Which trials and people lack a predictor. They are left out only on request, and on record."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.model.declarations import bears_on
from ambiguity_fit.model.observations import column_named, observations
from ambiguity_fit.model.spec import Model
from ambiguity_fit.tables.cells import NO_LABEL, column_text, is_blank
from ambiguity_fit.tables.labels import natural_order
from ambiguity_fit.tables.record import Dropped, Exclusion, counted
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.trials import Trials


def lacking(
    agent: Agent, parameters: Iterable[str], stimuli: pd.DataFrame, blank: pd.Series
) -> pd.Series:
    """Return the trials that need the predictor of these parameters, and in which it is `blank`.

    A trial that bears on none of them does not need it. Nor do those that have no bearing on one of
    them, if it is blank in all those: it then describes the other trials alone.
    """
    if not blank.any():
        return blank
    bearing = [bears_on(agent, name, stimuli) for name in parameters]
    needs = pd.concat(bearing, axis=1).any(axis=1) if bearing else blank
    for bears in (bears for bears in bearing if (blank | bears).all()):
        needs &= bears
    return blank & (needs | blank.groupby(stimuli["subject"]).transform("all"))


def without_missing(trials: Trials, model: Model) -> tuple[Trials, list[str]]:
    """Return the trials that have every column of the Model's formulas, and what was left out."""
    said, excluded, task = [], [], TASKS[trials.task]
    dropped = list(trials.record.dropped)
    paired = [
        name for name, counterpart in task.counterparts.items() if counterpart in trials.table
    ]
    for name in (name for name in model.predictors if name not in paired):
        table = trials.numbered
        blank = is_blank(column_text(column_named(task.name, table, name)), NO_LABEL)
        blank &= trials.answered
        if users := [k for k, formula in model.formulas.items() if name in formula.columns]:
            observed = observations(trials, (), model.implementation.columns)
            needed = lacking(model.implementation, users, observed, blank[observed.index])
            blank = needed.reindex(table.index, fill_value=False)
        # Where each trial follows from those before it, only whole people can go.
        if model.implementation.sequence or task.sequence in table:
            blank = blank.groupby(table["subject"]).transform("any")
        lacks = blank[trials.answered].groupby(table["subject"]).mean()
        gone, partly = (natural_order(lacks.index[rows]) for rows in (lacks == 1, lacks % 1 > 0))
        if len(gone) == len(lacks):
            raise InputError(f"{name} is missing for everybody, so nobody would be left.")
        if gone:
            who = f"{counted(len(gone), 'subject')} with no {name}: {listed(gone, len(gone))}"
            said.append(f"Left out, as asked, {who}.")
        if partly:
            dropped.append(
                Dropped((name,), 0, int(blank[table["subject"].isin(partly)].sum()), True)
            )
            count = counted(dropped[-1].trials, "trial")
            who = f"of subject {listed(partly, len(partly))}"
            said.append(f"Left out, as asked, {count} with no {name}, {who}.")
        excluded += [Exclusion(who, name, 1.0, 0.0, lacks=True) for who in gone]
        trials = replace(
            trials, table=trials.table[~(blank | table["subject"].isin(gone)).to_numpy()]
        )
    record = trials.record
    record = replace(record, excluded=(*record.excluded, *excluded), notes=(*record.notes, *said))
    return replace(trials, record=replace(record, dropped=tuple(dropped))), said
