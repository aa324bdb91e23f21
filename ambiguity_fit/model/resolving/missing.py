"""Leaves out, on request and on record, the trials and people that lack a predictor."""

from dataclasses import replace

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.model.observations import column_named
from ambiguity_fit.model.spec import Model
from ambiguity_fit.tables.cells import NO_LABEL, column_text, is_blank
from ambiguity_fit.tables.labels import natural_order
from ambiguity_fit.tables.record import Exclusion, counted
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.trials import Trials


def without_missing(trials: Trials, model: Model) -> tuple[Trials, list[str]]:
    """Return the trials that have every column of the Model's formulas, and what was left out."""
    said, excluded, task = [], [], TASKS[trials.task]
    paired = [name for name, twin in task.twins.items() if twin in trials.table]
    for name in (name for name in model.predictors if name not in paired):
        table = trials.numbered
        blank = is_blank(column_text(column_named(task.name, table, name)), NO_LABEL)
        blank &= trials.answered
        if task.feedback:  # each trial follows from those before it, so only whole people can go
            blank = blank.groupby(table["subject"]).transform("any")
        lacks = blank[trials.answered].groupby(table["subject"]).mean()
        gone, partly = (natural_order(lacks.index[rows]) for rows in (lacks == 1, lacks % 1 > 0))
        if len(gone) == len(lacks):
            raise InputError(f"{name} is missing for everybody, so nobody would be left.")
        if gone:
            who = f"{counted(len(gone), 'subject')} with no {name}: {listed(gone, len(gone))}"
            said.append(f"Left out, as asked, {who}.")
        if partly:
            count = counted(int((blank & table["subject"].isin(partly)).sum()), "trial")
            who = f"of subject {listed(partly, len(partly))}"
            said.append(f"Left out, as asked, {count} with no {name}, {who}.")
        excluded += [Exclusion(who, name, 1.0, 0.0, lacks=True) for who in gone]
        trials = replace(
            trials, table=trials.table[~(blank | table["subject"].isin(gone)).to_numpy()]
        )
    record = trials.record
    record = replace(record, excluded=(*record.excluded, *excluded), notes=(*record.notes, *said))
    return replace(trials, record=record), said
