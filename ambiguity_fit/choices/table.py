"""The plain table: who chose, and which option. Every other column is carried along."""

import pandas as pd

from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import SUBJECT, Column, Schema, require

COLUMNS = {
    "subject": SUBJECT,
    "choice": Column(
        "1 if the option whose lead the agent predicts was chosen, and 0 if the other was",
        "response",
        "resp|response|answer|decision|chosen|chose.*",
        "binary",
    ),
}


def _tidy(rows: Rows) -> Rows:
    require(rows, "choice", COLUMNS)
    rows.refuse(
        rows.filled("choice") & ~rows["choice"].isin([0, 1]),
        "choice",
        "It must be 1, 0 or blank. If yours is coded otherwise, `recode` it in a layout.",
    )
    return rows


def _describe(table: pd.DataFrame) -> list[str]:
    return [f"Option 1 was chosen in {table['choice'].mean():.0%} of the answered trials."]


SCHEMA = Schema(
    task="choices",
    columns=COLUMNS,
    tidy=_tidy,
    join=lambda rows: rows,
    design=lambda rows: rows.without("choice").assign(response="choice"),
    describe=_describe,
    warnings=lambda table: [],
    is_open=True,
)
