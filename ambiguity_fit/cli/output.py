"""Result folders, and tables for the terminal."""

import errno
import io
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from ambiguity_fit.errors import InputError, Interrupted, listed
from ambiguity_fit.folders import Contents
from ambiguity_fit.outputs import DERIVED, MAIN_FILES, Output

if TYPE_CHECKING:
    import pandas as pd

PAGE = "report.html"
FIGURES = ("choices.svg", "stated-values.svg", "conditions.svg")  # that a fit may write
QUICK_POWER = MAIN_FILES["quick power"]


def checked_folder(
    folder: Path, kind: str, names: Collection[str], inputs: Collection[Any], overwrite: bool
) -> Output:
    """Return where a command's results go, or refuse the folder before any long work."""
    for other, name in MAIN_FILES.items() if kind in MAIN_FILES else ():
        if other != kind and (folder / name).exists():
            raise InputError(f"{folder} holds other results, in {name}. Choose another --out.")
    supersedes = {kind, DERIVED} if kind in MAIN_FILES else {kind}
    supersedes |= {"regressors"} if kind == "fit" else set()
    output = Output(folder, kind, overwrite, supersedes, inputs)
    figures = FIGURES if kind == "fit" else ()
    output.check([*names, *([PAGE] if kind in MAIN_FILES else []), *figures])
    return output


@contextmanager
def keeping_finished_run(output: Output, write: Callable[[Any, Output], None]) -> Iterator[None]:
    """If a later run of the sampler is interrupted, save the one before it."""
    try:
        yield
    except Interrupted as stop:
        if (output.folder / MAIN_FILES[output.writer]).exists():  # those may well be better
            output = replace(output, folder=output.folder / "interrupted")
        write(stop.result, output)
        print("These are from the last finished run, which had not converged.", file=sys.stderr)
        raise


def write_results(output: Output, files: Mapping[str, Contents], result: Any = None) -> None:
    """Write the files, and the page and figures of `result`. If those fail, write the files."""
    files = dict(files)
    try:
        if result is not None:
            from ambiguity_fit.reporting.report import page_files

            files |= page_files(result)
    finally:
        gone = output.write(files)
        print(f"Wrote {listed(files, 8)} in {output.folder}", file=sys.stderr)
        if gone:
            print(f"Removed what belonged to the earlier results: {listed(gone)}", file=sys.stderr)


def saved_folder(folder: Path, saved: Any, inputs: Collection[Any], overwrite: bool) -> Output:
    """As `checked_folder`, for a class of Saved results."""
    names = [MAIN_FILES[saved.kind], *saved.files.values()]
    return checked_folder(folder, saved.kind, names, inputs, overwrite)


def write_saved(result: Any, output: Output) -> None:
    files = {MAIN_FILES[result.kind]: result.to_json(), **as_files(result.tables())}
    write_results(output, files, result)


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
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # as with `| head`; Windows says EINVAL
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit would complain


def print_estimates(table: "pd.DataFrame", leading: list[str]) -> None:
    """Print estimates with their intervals, after the columns named in `leading`."""
    from ambiguity_fit.results.display import as_text

    number = "{:.3g}".format
    interval = "[" + table["lower"].map(number) + ", " + table["upper"].map(number) + "]"
    shown = table[[name for name in leading if (table[name] != "").any()]].assign(
        median=table["median"],
        **{"95% interval": interval},
        **{name: table[name] for name in ["p_positive"] if name in table},
        determined=table["determined"].map({True: "yes", False: "NO"}),
    )
    print_text(as_text(shown))
