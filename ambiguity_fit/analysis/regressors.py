"""The model's own quantities for every trial, to set beside brain or eye data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ambiguity_fit.model.observations import beside, predictor_columns, with_columns
from ambiguity_fit.model.past import with_past
from ambiguity_fit.numerics.arrays import distinct, medians
from ambiguity_fit.results.checks.slips import slip_probabilities, stated_with_slips
from ambiguity_fit.results.fit import FitLike, as_fit
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.schemas import SCHEMAS

DRAWS = 1000
MEANINGS = {
    "missed": "1 if the trial has no answer",
    "prediction": "what the agent predicts, before any noise",
    "value_chosen": "the value of the option that was chosen",
    "choice_probability": "the chance of the choice that is coded 1",
    "slip_probability": "the chance that the answer was a slip",
    "fifty_fifty_probability": "the chance that the answer was a fifty-fifty",
    **{name: meaning for task in TASKS.values() for name, meaning in task.regressors.items()},
}


def regressors(fit: FitLike, *, carry: str | Sequence[str] = ()) -> pd.DataFrame:
    """Return the fit's trial table, in input order, with the model's values for every row.

    Values are posterior medians, and `choice_probability` is a posterior mean. `missed` marks
    trials without an answer, which still have every value that needs none. Values are blank
    where the subject has no estimates, or the row lacks its stimulus or a predictor. Trials that
    came from a DataFrame keep its index.

    Args:
        fit: A Fit, or a saved one.
        carry: Columns to show though they may describe a person, from a fit of format 1.
    """
    fit = as_fit(fit)
    trials = fit.shared_trials(carry)
    evaluator = fit.evaluator(DRAWS)
    table, plan, task = trials.numbered, evaluator.plan, fit.plan.task
    shown = task.stimuli(table)
    usable = shown.drop(columns=list(task.index_columns), errors="ignore").notna().all(axis=1)
    shown = shown.assign(subject=table["subject"])
    shown = shown.join(predictor_columns(task.name, table, plan.columns))
    usable &= table["subject"].isin(plan.subjects)
    usable &= table[list(plan.declared.columns)].replace("", None).notna().all(axis=1)
    for predictor in plan.coded.values():
        usable &= ~np.isnan(predictor.values(shown))
    every, declared = shown, plan.declared
    shown = with_columns(task.name, shown[usable], table, declared.columns)
    shown = with_past(task, shown, table, declared.sequence, declared.columns, lambda: every)
    keys = shown.join(table.filter(SCHEMAS[task.name].columns).add_suffix(" as given"))
    if not plan.agent.is_built_in:  # it may read any column, so no trial is like another
        keys = keys.index.to_frame(name="row")
    unlike, row = distinct(keys, list(keys.columns))  # repeated trials are worked out once

    def of(chunk: pd.DataFrame) -> pd.DataFrame:
        found = plan.agent.regressors(evaluator, chunk, table.loc[chunk.index])
        if plan.agent.state and not plan.agent.is_built_in:
            learnt = evaluator.learnt(chunk.assign(response=plan.responses[0]))
            found |= {name: medians(draws) for name, draws in learnt.items()}
        return pd.DataFrame(found, chunk.index)

    values = pd.concat(map(of, evaluator.chunks(shown.loc[unlike.index], copies=8)))
    values = values.loc[unlike.index[row]].set_axis(shown.index)
    if stated_with_slips(plan):
        values = values.join(slip_probabilities(plan, fit.sampled(), fit.observed()))
    results = pd.DataFrame({"missed": ~trials.answered}, table.index).join(values)
    return beside(table, results).set_axis(trials.table.index)
