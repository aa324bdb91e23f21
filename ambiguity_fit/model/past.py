"""What came before each trial in its sequence.

Every row points to its own past. So rows can still be taken in any order, and some at a time.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ambiguity_fit.agents.habits import habit_columns
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.model.terms.predictors import PREFIX
from ambiguity_fit.numerics.arrays import Arrays, distinct
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tasks.base import IS_STICKY, Task

PAST = ["past", "past_from", "past_to"]  # a Past, and where a row's earlier steps begin and end


@dataclass(frozen=True, eq=False)
class Past:
    """The `steps` of all sequences, one sequence after another, each with its `choice`."""

    steps: pd.DataFrame

    @staticmethod
    def of(rows: pd.DataFrame) -> "Past":
        return rows["past"].cat.categories[0]

    def given_to(self, rows: pd.DataFrame, first: np.ndarray, last: np.ndarray) -> pd.DataFrame:
        whole = pd.Categorical.from_codes(np.zeros(len(rows), int), pd.Index([self], object))
        return rows.assign(past=whole, past_from=first, past_to=last)


def sequences(task: Task, table: pd.DataFrame, declared: str) -> pd.Series | None:
    """Number a table's sequences, by the agent's column or else by any of the task's."""
    if (name := declared or task.sequence) not in table:
        return None
    # A block that has the same label at another visit is another block.
    visits = [k for k in table if name_key(k) in ("visit", "session") and name != "subject"]
    keys = [table[k].to_numpy() for k in ("subject", name, *(() if task.feedback else visits))]
    return table.groupby(keys, sort=False, dropna=False).ngroup()


def with_past(
    task: Task,
    rows: pd.DataFrame,
    table: pd.DataFrame,
    declared: str,
    columns: Iterable[str],
    stimuli: Callable[[], pd.DataFrame],
) -> pd.DataFrame:
    """Give some rows of a table their past, and their habits. `stimuli` gives those of all rows."""
    if (sequence := sequences(task, table, declared)) is None:
        return rows
    if not task.feedback:  # such a task has checked the order itself
        _check_order(table, sequence, declared or task.sequence)
    shown = stimuli()
    has_answers = not table.columns.intersection(list(task.responses)).empty
    choice = task.answers(table)["answer"] if has_answers else pd.Series(0.0, table.index)
    # A missed trial may lack its predictors, and then takes those of a neighbour.
    predictors = rows.filter(regex=f"^{PREFIX}").loc[choice.index.intersection(rows.index)]
    predictors = predictors.reindex(table.index).groupby(sequence).ffill().groupby(sequence).bfill()
    own = rows[[name for name in columns if name not in shown]]
    steps = shown.drop(columns=predictors.columns, errors="ignore").join([own, predictors])
    steps = steps.assign(**task.lessons(table, shown), choice=choice)
    order = sequence.sort_values(kind="stable").index
    last = pd.Series(np.arange(len(order)), order)[rows.index]
    first = last - sequence.groupby(sequence).cumcount()[rows.index]
    if IS_STICKY in rows and has_answers:
        rows = rows.join(habit_columns(steps["choice"], sequence, shown[IS_STICKY]))
    return Past(steps.loc[order]).given_to(rows, first.to_numpy(), last.to_numpy())


def _check_order(table: pd.DataFrame, sequence: pd.Series, name: str) -> None:
    for header in (k for k in table if name_key(k) == "trial" and table[k].dtype.kind in "iuf"):
        goes_back = (table[header].groupby(sequence).diff() <= 0) & table[name].notna()
        if goes_back.any():
            raise InputError(
                f"{header} does not rise within one {name}, in rows "
                f"{listed(table.index[goes_back] + 1)}. Each trial is explained by the rows before "
                f"it, so sort them. If these are two sequences, give each a {name} of its own. If "
                f"the rows are in order, add --ignore {header}."
            )


def own_steps(
    rows: pd.DataFrame, owner: str, learns_from: Callable[[pd.DataFrame], pd.Series]
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Return a copy for each `owner` of the steps that their rows learnt from, and each's range."""
    steps = Past.of(rows).steps
    is_lesson = learns_from(steps).to_numpy()
    first, last = (np.r_[0, is_lesson.cumsum()][rows[name]] for name in PAST[1:])
    chains, chain = distinct(rows[[owner]].assign(first=first), [owner, "first"])
    lengths = pd.Series(last - first).groupby(chain).max().to_numpy()
    starts, whose = lengths.cumsum() - lengths, np.repeat(np.arange(len(chains)), lengths)
    taken = (chains["first"].to_numpy() - starts)[whose] + np.arange(len(whose))
    copies = steps[is_lesson].iloc[taken].assign(**{owner: chains[owner].to_numpy()[whose]})
    return copies.reset_index(drop=True), starts[chain], starts[chain] + last - first


def side_by_side(rows: pd.DataFrame) -> tuple[pd.DataFrame, Arrays]:
    """Return the rows' earlier steps in the order that `recur` needs, and where each row reads."""
    first, last = rows["past_from"].to_numpy(), rows["past_to"].to_numpy()
    lengths = (
        pd.Series(last - first).groupby(first).max().sort_values(ascending=False, kind="stable")
    )
    sizes = len(lengths) - np.bincount(lengths).cumsum()[:-1]
    starts, time = sizes.cumsum() - sizes, np.repeat(np.arange(len(sizes)), sizes)
    taken = lengths.index.to_numpy()[np.arange(len(time)) - starts[time]] + time
    position = np.zeros(last.max() + 1, int)
    position[taken + 1] = np.arange(len(taken)) + 1
    where = {"_sizes": sizes, "_row_state": np.where(last > first, position[last], 0)}
    return Past.of(rows).steps.iloc[taken], where
