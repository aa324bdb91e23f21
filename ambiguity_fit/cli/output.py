"""Result folders, and tables for the terminal."""

import io
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.folders import Contents
from ambiguity_fit.outputs import Output

if TYPE_CHECKING:
    import pandas as pd

PAGE = "report.html"
FIGURES = ("choices.svg", "stated-values.svg", "conditions.svg")  # that a fit may write
QUICK_POWER = "quick-power.csv"
# The file by which a folder is known to hold each kind of result.
_MAIN_FILES = {
    "fit": "fit.nc",
    "study": "study.json",
    "comparison": "comparison.json",
    "types": "types.json",
    "quick power": QUICK_POWER,
}


def checked_folder(
    folder: Path, kind: str, names: Collection[str], inputs: Collection[Any], overwrite: bool
) -> Output:
    """Return where a command's results go, or refuse the folder before any long work."""
    from ambiguity_fit.cli.unstamped import RESULTS

    for other, name in _MAIN_FILES.items() if kind in _MAIN_FILES else ():
        if other != kind and (folder / name).exists():
            raise InputError(f"{folder} holds other results, in {name}. Choose another --out.")
    supersedes = (kind, "regressors") if kind == "fit" else (kind,)
    output = Output(folder, kind, overwrite, supersedes, RESULTS[kind], inputs)
    output.check([*names, *[PAGE] * (kind in _MAIN_FILES), *FIGURES * (kind == "fit")])
    return output


def write_results(output: Output, files: Mapping[str, Contents], result: Any = None) -> None:
    """Write the files, and the page and figures of `result`. If those fail, write the files."""
    files = dict(files)
    try:
        if result is not None:
            from ambiguity_fit.reporting.writing import page_files

            files |= page_files(result)
    finally:
        output.write(files)
        print(f"Wrote {listed(files, 8)} in {output.folder}", file=sys.stderr)


def as_files(tables: Mapping[str, "pd.DataFrame"]) -> dict[str, Contents]:
    from ambiguity_fit.tables.writing import csv_bytes

    return {name: csv_bytes(table) for name, table in tables.items()}


def print_text(result: object) -> None:
    with utf8_stdout() as stdout:
        print(result, file=stdout)


def print_csv(table: "pd.DataFrame") -> None:
    from ambiguity_fit.tables.writing import write_csv

    with utf8_stdout() as stdout:
        write_csv(table, stdout)


@contextmanager
def utf8_stdout() -> Iterator[TextIO]:
    """Yield standard output in UTF-8 on every system, and tolerate a pipe that closes early."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        yield sys.stdout
        sys.stdout.flush()
    except BrokenPipeError:  # as with `| head`; Python would complain again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_estimates(table: "pd.DataFrame", leading: list[str]) -> None:
    """Print estimates with their intervals, after the columns named in `leading`."""
    number = "{:.3g}".format
    interval = "[" + table["lower"].map(number) + ", " + table["upper"].map(number) + "]"
    shown = table[[name for name in leading if (table[name] != "").any()]].assign(
        median=table["median"],
        **{"95% interval": interval},
        **{name: table[name] for name in ["p_positive"] if name in table},
        determined=table["determined"].map({True: "yes", False: "NO"}),
    )
    print_text(shown.to_string(index=False, float_format=number))
