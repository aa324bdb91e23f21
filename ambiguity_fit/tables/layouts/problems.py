"""Looking up what each trial offered in a table of problems."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables import cells
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.formats.sheets import columns_called
from ambiguity_fit.tables.layouts.layout import Join, Source
from ambiguity_fit.tables.layouts.rules import Cells, find_column
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import LABEL, Rows
from ambiguity_fit.tables.sources import open_file, wanted_by


@dataclass(frozen=True)
class Problems:
    """A table with one row for each problem, whose `columns` are indexed by its keys."""

    join: Join
    columns: pd.DataFrame

    @classmethod
    def open(cls, join: Join, source: Source, tidy_names: Collection[str], log: Log) -> Self:
        if not Path(join.file).is_file():
            raise InputError(f"[join] names {join.file}, but there is no such file.")
        keys, wanted = set(map(name_key, join.on.values())), wanted_by(source, tidy_names)
        path, table = Path(join.file), Source(sheet=join.sheet)
        sheets = open_file(path, table, lambda h: name_key(h) in keys or wanted(h), log)
        sheet = sheets[0][0]
        if len(sheets) > 1 or sheet.rows.frame.empty:
            raise InputError(f"[join] needs one table with rows in {join.file}. Name its `sheet`.")
        log.add(sheet.log)
        headers = [find_column(sheet.rows, name, "under [join]") for name in join.on.values()]
        rows = Rows(sheet.rows.frame.drop_duplicates(sheet.rows.columns))
        index = _keys(rows, headers, sheet.marks)
        problem = "Several rows have that, and disagree. Give each problem one row."
        rows.refuse(index.duplicated(keep=False), headers[0], problem)
        columns = {
            name: cells.unambiguous(cells.with_decimal_points(rows[name], sheet.marks), sheet.marks)
            for name in rows.without(*headers).columns
        }
        columns |= {LABEL + name: rows[LABEL + name] for name in columns if LABEL + name in rows}
        return cls(join, pd.DataFrame(columns, rows.frame.index).set_axis(index))

    def new_columns(self, rows: Rows) -> list[str]:
        """Return the headers that the join adds."""
        for name in Rows(self.columns).columns:
            if columns_called(name, rows.columns):
                raise InputError(
                    f"Both {rows.file} and {self.join.file} have a column {name!r}. Add it to `on` "
                    "under [join], or rename one."
                )
        return list(self.columns)

    def added_to(self, rows: Rows, marks: str) -> Rows:
        """Add each trial's problem, or blanks where there is none."""
        problems = self.columns.reset_index(drop=True).reindex(self._positions(rows, marks))
        return rows.assign(**problems.fillna("").set_axis(rows.frame.index))

    def refuse_unknown(self, rows: Rows, marks: str) -> None:
        header = find_column(rows, next(iter(self.join.on)), "under [join]")
        problem = f"{self.join.file} has no such problem. Add it there, or [drop] these rows."
        rows.refuse(self._positions(rows, marks) < 0, header, problem)

    def _positions(self, rows: Rows, marks: str) -> np.ndarray:
        headers = [find_column(rows, name, "under [join]") for name in self.join.on]
        return self.columns.index.get_indexer(_keys(rows, headers, marks))


def _keys(rows: Rows, headers: list[str], marks: str) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([Cells(rows, name, marks).meanings() for name in headers])
