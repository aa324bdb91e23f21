"""The checked trial table, which everything else in the package starts from."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.tables.record import LeftOut, Record, counted, spans_in_words
from ambiguity_fit.tasks.schemas import SCHEMAS


@dataclass(frozen=True, eq=False)
class Trials:
    """One study's trials, in input order. A missed trial is kept, with no answer.

    A table that was read from a DataFrame keeps its index, so that results line up with it.
    Get one from `read` or `simulate`: the constructor checks nothing.
    """

    task: str
    table: pd.DataFrame
    record: Record = field(default_factory=Record)

    @classmethod
    def restore(cls, task: str, table: pd.DataFrame, record_json: str) -> "Trials":
        """Rebuild saved trials from their table and the text of `record_json()`."""
        return cls(task, table, Record.from_json(record_json))

    def record_json(self) -> str:
        """Who and what was left out and why, with the notes and warnings, as JSON."""
        return self.record.to_json()

    @property
    def numbered(self) -> pd.DataFrame:
        """The table with its rows numbered from 0, whatever index a DataFrame gave it."""
        return self.table.reset_index(drop=True)

    @property
    def answered(self) -> np.ndarray:
        """Whether each row has an answer."""
        return SCHEMAS[self.task].answered(self.table)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Signs that the data do not mean what the table says."""
        return self.record.warnings

    def missed(self) -> pd.Series:
        """The number of missed trials of every subject, in order of first appearance."""
        missed = pd.Series(~self.answered, name="missed")
        return missed.groupby(self.numbered["subject"], sort=False).sum()

    def describe(self) -> list[str]:
        """Say in plain lines what was read, what was left out, and what looks wrong."""
        schema = SCHEMAS[self.task]
        files = self.record.files
        origin = f" from {files[0] if len(files) == 1 else counted(len(files), 'file')}"
        lines = [f"Read {self.size()}{origin if files else ''}.", *schema.describe(self.numbered)]
        lines += self._missed_in_words()
        if carried := [name for name in self.table if name not in schema.columns]:
            lines.append(f"Further columns, carried along: {listed(carried, 20)}.")
        if empty := self.record.empty:
            lines.append(
                f"Left out {counted(len(empty), 'file')} that gave no trial: {listed(empty, 200)}."
            )
        lines += _left_out_in_words(self.record.left_out)
        lines += [
            f"Excluded subject {entry.subject}: the share for {entry.rule!r} is "
            f"{entry.share:.3g}, above the limit of {entry.limit:g}."
            for entry in self.record.excluded
            if not entry.lacks  # a note names those
        ]
        if withheld := self.record.withheld:
            lines.append(f"Not kept, as they may describe a person: {listed(withheld, 40)}.")
        return [*lines, *self.record.notes, *(f"Warning: {text}" for text in self.warnings)]

    def __repr__(self) -> str:
        return f"<Trials: {self.size()}>"

    def size(self) -> str:
        """The number of trials and of subjects, in words."""
        subjects = counted(self.table["subject"].nunique(), "subject")
        noun = "trial" if SCHEMAS[self.task].is_open else f"{self.task} trial"
        return f"{counted(len(self.table), noun)} of {subjects}"

    def _missed_in_words(self) -> list[str]:
        missed = self.missed()
        if not missed.any():
            return ["No missed trials."]
        worst_first = missed[missed > 0].sort_values(ascending=False, kind="stable")
        counts = listed((f"{subject} ({count})" for subject, count in worst_first.items()), 30)
        lines = [f"{counted(missed.sum(), 'missed trial')}, kept but not fitted: {counts}."]
        silent = missed.index[missed == self.table.groupby("subject", sort=False).size()]
        if len(silent):
            lines.append(f"Subjects with no answer at all: {listed(silent, len(silent))}.")
        return lines


def _left_out_in_words(left_out: tuple[LeftOut, ...]) -> list[str]:
    by_reason = defaultdict(list)
    for entry in left_out:
        by_reason[entry.reason].append(entry)
    lines = []
    for reason, entries in by_reason.items():
        rows = counted(sum(entry.count for entry in entries), "row")
        if any(entry.trials for entry in entries):
            rows = (
                f"{sum(entry.trials or entry.count for entry in entries):,} of the trials in {rows}"
            )
        where = listed((f"{e.file}, {spans_in_words(e.unit, e.spans)}" for e in entries), 3)
        lines.append(f"Left out {rows} ({reason}): {where}.")
    return lines
