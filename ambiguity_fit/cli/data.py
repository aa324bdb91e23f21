"""The commands `tidy` and `layout`, and the options of every command that reads data."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ambiguity_fit.cli.options import Repeated
from ambiguity_fit.cli.output import print_csv, utf8_stdout
from ambiguity_fit.errors import InputError

if TYPE_CHECKING:
    from ambiguity_fit.tasks.trials import Trials

Columns = Annotated[Repeated, Parameter(metavar="COLUMN")]


@Parameter(name="*", group="Data")
@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """How to read the data.

    Attributes:
        layout: A TOML file that maps your columns to the tidy table, or one of hbayesdm, adopy and
            published.
        column: Your name for a tidy column, as in subject=sub. May be repeated.
        set: One value for every row, as in ref_prize=5. May be repeated.
        ignore: A column to leave out of the table, with * for any text. May be repeated.
        sheet: Which of a file's tables holds the trials: a sheet, struct or data frame.
        participants: A table with one row per subject, whose columns are joined by id.
        exclude: Leave out subjects above that share of missed, dominated or (failed) catch trials,
            as in missed=0.2. May be repeated.
        outcomes: If prizes are words, all of them from worst to best, as in "no effect < relief <
            cure".
    """

    layout: Annotated[str | None, Parameter(metavar="NAME|FILE")] = None
    column: Annotated[Repeated, Parameter(metavar="TIDY=THEIRS")] = ()
    set: Annotated[Repeated, Parameter(metavar="TIDY=VALUE")] = ()
    ignore: Columns = ()
    sheet: str | None = None
    participants: Path | None = None
    exclude: Annotated[Repeated, Parameter(metavar="RULE=SHARE")] = ()
    outcomes: str | None = None

    def read(
        self, paths: Sequence[Path], task: str | None = None, in_full: bool = False
    ) -> "Trials":
        """Read the study, and say on standard error what was read. A log may be passed on."""
        from ambiguity_fit.tables.layouts.rules import constant
        from ambiguity_fit.tasks.personal import without_values
        from ambiguity_fit.tasks.reading import read
        from ambiguity_fit.tasks.schemas import unrecognisable

        limits = named_values("--exclude", self.exclude, "missed=0.2")
        trials = read(
            paths,
            self.layout,
            columns=named_values("--column", self.column, "subject=sub"),
            constants=named_values("--set", self.set, "ref_prize=5"),
            participants=self.participants,
            exclude={rule: constant(share, f"--exclude {rule}") for rule, share in limits.items()},
            ignore=self.ignore,
            sheet=self.sheet,
            task=task and unrecognisable(task),
            outcomes=self.outcomes or (),
        )
        shown = trials if in_full else replace(trials, record=without_values(trials.record))
        print(*shown.describe(), sep="\n", file=sys.stderr)
        return trials


def tidy(*data: Path, options: DataOptions | None = None) -> None:
    """Check your data, and print the tidy trial table as CSV.

    Args:
        data: The study's files or folders: delimited text, JSON, workbooks, Stata, SPSS, R,
            z-Tree, MATLAB or Parquet.
    """
    print_csv((options or DataOptions()).read(data, in_full=True).table)


def layout(*data: Path, sheet: str | None = None) -> None:
    """Print a starter layout for your files, to complete and give to --layout.

    Args:
        data: The study's files or folders.
        sheet: Which of a file's tables holds the trials: a sheet, struct or data frame.
    """
    from ambiguity_fit.tasks.starter.layout_text import starter_layout

    text = starter_layout(data, sheet)
    with utf8_stdout() as stdout:
        stdout.write(text)


def named_values(option: str, given: Sequence[str], example: str) -> dict[str, str]:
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
