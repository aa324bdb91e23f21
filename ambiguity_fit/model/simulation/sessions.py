"""Who takes part in a simulation, and which trials each of them gets."""

import os

import numpy as np
import pandas as pd

from ambiguity_fit.arguments import checked_count
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike
from ambiguity_fit.tasks.base import MAX_TRIALS, Task
from ambiguity_fit.tasks.reading import read_people

DEFAULT_SUBJECTS = 30

type Subjects = int | pd.DataFrame | PathLike | None


def assign(
    task: Task, trials: pd.DataFrame, subjects: Subjects, sequence: str = ""
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of sessions, and every trial with the position of its session as `subject`.

    A session is one person's pass through the trial list. A person may have several.
    """
    lists, names = np.zeros(len(trials), dtype=int), pd.Index([])
    if "subject" in trials:
        lists, names = pd.factorize(trials["subject"])
    most = MAX_TRIALS * max(len(names), 1) // len(trials)
    if isinstance(subjects, pd.DataFrame | str | os.PathLike):
        sessions = read_people(subjects)
        checked_count("The number of rows of people", len(sessions), 1, most)
        if shared := sessions.columns.drop("subject").intersection(trials.columns).tolist():
            raise InputError(f"Both the design and the people have {listed(shared)}. Rename one.")
    elif len(names) and subjects in (None, len(names)):
        return pd.DataFrame({"subject": names}), trials.assign(subject=lists)
    else:
        count = checked_count(
            "subjects", DEFAULT_SUBJECTS if subjects is None else subjects, 1, most
        )
        ids = [f"s{number:0{len(str(count))}}" for number in range(1, count + 1)]
        sessions = pd.DataFrame({"subject": ids})
    rows = pd.Series(lists).groupby(lists).indices
    dealt = [rows[position % len(rows)] for position in range(len(sessions))]
    table = trials.iloc[np.concatenate(dealt)].drop(columns="subject", errors="ignore")
    table.insert(0, "subject", np.repeat(np.arange(len(dealt)), list(map(len, dealt))))
    name = sequence or task.sequence  # which starts afresh in each session
    if sessions["subject"].duplicated().any() and name in trials.columns.difference(["subject"]):
        nth = sessions.groupby("subject").cumcount().to_numpy() + 1
        table[name] = nth[table["subject"]].astype(str) + "_" + table[name].astype("str")
    return sessions, table.reset_index(drop=True)


def resized(task: Task, trials: pd.DataFrame, size: int) -> pd.DataFrame:
    """Resize each list to `size` trials: whole copies of it, and then a balanced sample of it."""
    shuffled = trials.reset_index(drop=True).sample(frac=1, random_state=0)
    whose = shuffled["subject"] if "subject" in trials else np.zeros(len(trials))
    kinds = shuffled.groupby([whose, *task.kinds(shuffled)], dropna=False)
    turn = kinds.cumcount() / kinds[trials.columns[0]].transform("size")
    rows = [
        np.sort(np.resize(turns.sort_values(kind="stable").index, size))
        for _, turns in turn.groupby(whose)
    ]
    return numbered(task, trials.iloc[np.concatenate(rows)])


def numbered(task: Task, trials: pd.DataFrame) -> pd.DataFrame:
    """Number a design's rounds or trials afresh, after some were repeated or left out."""
    trials = trials.reset_index(drop=True)
    whose = trials["subject"] if "subject" in trials else np.zeros(len(trials))
    return task.numbered(trials, trials.groupby(whose).cumcount() + 1)


def with_people(table: pd.DataFrame, sessions: pd.DataFrame) -> pd.DataFrame:
    """Undo `assign`: give each trial its person's id and the other columns of its session."""
    return table.assign(**sessions.iloc[table["subject"].to_numpy()].set_axis(table.index))
