"""The commands `tidy` and `layout`, and the options of every command that reads data."""

import io
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

from cyclopts import Parameter

from ambiguity_fit.errors import InputError

if TYPE_CHECKING:
    from ambiguity_fit.tables.trials import Trials

Repeated = Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)]


@Parameter(name="*", group="Data")
@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """How to read the data.

    Parameters
    ----------
    layout
        A TOML file that maps your columns to the tidy table, or one of hbayesdm, adopy and
        published.
    column
        TIDY=THEIRS: your name for a tidy column, as in subject=sub. May be repeated.
    set
        TIDY=VALUE: one value for every row, as in ref_prize=5. May be repeated.
    ignore
        A column to leave out of the table. May be repeated.
    sheet
        The sheet of a workbook, or struct of a MATLAB file, that holds the trials.
    participants
        A table with one row per subject, whose columns are joined by id.
    exclude
        RULE=SHARE: leave out subjects above that share of missed, dominated or (failed) catch
        trials, as in missed=0.2. May be repeated.
    """

    layout: str | None = None
    column: Repeated = ()
    set: Repeated = ()
    ignore: Repeated = ()
    sheet: str | None = None
    participants: Path | None = None
    exclude: Repeated = ()

    def read(self, paths: Sequence[Path]) -> "Trials":
        """Read the study, and say on standard error what was read."""
        from ambiguity_fit.tables.reading import read
        from ambiguity_fit.tables.rules import constant

        limits = _pairs("--exclude", self.exclude, "missed=0.2")
        trials = read(
            paths,
            self.layout,
            columns=_pairs("--column", self.column, "subject=sub"),
            constants=_pairs("--set", self.set, "ref_prize=5"),
            participants=self.participants,
            exclude={rule: constant(share, f"--exclude {rule}") for rule, share in limits.items()},
            ignore=self.ignore,
            sheet=self.sheet,
        )
        print(*trials.describe(), sep="\n", file=sys.stderr)
        return trials


def tidy(*data: Path, options: DataOptions | None = None) -> None:
    """Check your data, and print the tidy trial table as CSV.

    Parameters
    ----------
    data
        The study's files or folders: delimited text, workbooks, MATLAB or Parquet.
    """
    from ambiguity_fit.tables.writing import write_csv

    write_csv((options or DataOptions()).read(data).table, _utf8_stdout())


def _utf8_stdout() -> TextIO:
    """Redirected output would otherwise be in the system's code page, and lose some ids."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    return sys.stdout


def _pairs(option: str, given: Sequence[str], example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise InputError(
                f"{option} needs a name, = and a value, as in {example}, not {text!r}."
            )
        if pairs.setdefault(name, value) != value:
            raise InputError(f"{option} gives {name} twice: {pairs[name]!r} and {value!r}.")
    return pairs
