"""Writing CSV files that are safe to open in a spreadsheet and that read back unchanged."""

import os
import re
from typing import TextIO

import pandas as pd

from ambiguity_fit.files import PathLike, atomic_path
from ambiguity_fit.tables.cells import PLAIN_NUMBER

# Apostrophes already there are guarded too, so that taking one off undoes the guard exactly.
_FORMULA = r"'*\s*[=+@-]"
_NEEDS_GUARD = re.compile(rf"(?!(?=-){PLAIN_NUMBER}\Z){_FORMULA}")


def write_csv(
    frame: pd.DataFrame, destination: PathLike | TextIO, *, separator: str = ",", blank: str = ""
) -> None:
    """Write a table without its index, as UTF-8, to a path (atomically) or a text stream.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    if isinstance(destination, str | os.PathLike):
        with atomic_path(destination) as path, path.open("w", encoding="utf-8", newline="") as file:
            write_csv(frame, file, separator=separator, blank=blank)
        return
    guarded = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool", "datetime"]):
        guarded[name] = frame[name].map(_guard)
    guarded.rename(columns=_guard).to_csv(
        destination, sep=separator, na_rep=blank, index=False, lineterminator="\n"
    )


def unguard(text: pd.Series) -> pd.Series:
    """Take off the apostrophes that `write_csv` put on."""
    if not text.str.startswith("'").any():
        return text
    return text.mask(text.str.match(f"'{_FORMULA}"), text.str.slice(1))


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_GUARD.match(cell) else cell
