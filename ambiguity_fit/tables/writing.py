"""Writing CSV files that are safe to open in a spreadsheet and that read back unchanged."""

import io
import os
import re
from typing import TextIO

import numpy as np
import pandas as pd

from ambiguity_fit.files import PathLike
from ambiguity_fit.outputs import USER, write_file
from ambiguity_fit.tables.cells import PLAIN_NUMBER

# Apostrophes already there are guarded too, so that taking one off undoes the guard exactly.
_FORMULA = r"'*\s*[=+@-]"
_NEEDS_GUARD = re.compile(rf"(?!(?=-){PLAIN_NUMBER}\Z){_FORMULA}")


def write_csv(
    frame: pd.DataFrame,
    destination: PathLike | TextIO,
    *,
    separator: str = ",",
    blank: str = "",
    overwrite: bool = False,
) -> None:
    """Write a table without its index, as UTF-8, to a path (atomically) or a text stream.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. Unless `overwrite` is
    set, a file that this package did not write, or that was edited since, is not replaced.
    """
    if isinstance(destination, str | os.PathLike):
        write_file(destination, csv_bytes(frame, separator, blank), USER, overwrite)
        return
    guarded = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        guarded.isetitem(position, _cells(column))
    guarded.rename(columns=_guard).to_csv(
        destination, sep=separator, na_rep=blank, index=False, lineterminator="\n"
    )


def csv_bytes(frame: pd.DataFrame, separator: str = ",", blank: str = "") -> bytes:
    text = io.StringIO()
    write_csv(frame, text, separator=separator, blank=blank)
    return text.getvalue().encode()


def unguard(text: pd.Series) -> pd.Series:
    """Take off the apostrophes that `write_csv` put on."""
    if not text.str.startswith("'").any():
        return text
    return text.mask(text.str.match(f"'{_FORMULA}"), text.str.slice(1))


def _cells(column: pd.Series) -> pd.Series:
    """Guard text. Floats are slow to format and often repeat, so format each only once."""
    if column.dtype == np.float64:
        codes, bits = pd.factorize(column.to_numpy().view(np.int64))  # so that -0.0 keeps its sign
        text = np.array(list(map(repr, bits.view(np.float64).tolist())), dtype=object)
        return pd.Series(text[codes], column.index, object).mask(column.isna())
    return column.map(_guard) if column.dtype.kind in "OU" else column


def _guard(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _NEEDS_GUARD.match(cell) else cell
