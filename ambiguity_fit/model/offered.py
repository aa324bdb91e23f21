"""What adaptive sessions could have shown. It decides a Plan, since what they showed depends on
the answers.
"""

import pandas as pd

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.model.observations import with_columns
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.trials import Trials


def offered_stimuli(trials: Trials, observed: pd.DataFrame, agent: Agent) -> pd.DataFrame | None:
    """Return the candidates, and then the answered trials that are none of them, if any are."""
    task, shown = TASKS[trials.task], trials.numbered
    table = task.with_candidates(shown)
    if len(table) == len(shown):
        return None
    stimuli = task.stimuli(table).assign(response=observed["response"])
    rows = [*table.index[len(shown) :], *observed.index]
    stimuli = with_columns(task.name, stimuli.loc[rows], table, agent.columns)
    return stimuli.fillna({"response": "choice"}).drop_duplicates().reset_index(drop=True)
