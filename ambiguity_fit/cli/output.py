"""Result folders, and tables for the terminal."""

import io
import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import atomic_path

if TYPE_CHECKING:
    import pandas as pd


def check_folder(folder: Path, names: Iterable[str], inputs: Iterable[Path | str | None]) -> None:
    """Refuse, before any long work, a folder that cannot be written or would lose an input."""
    sources = [Path(source) for source in inputs if source and Path(source).is_file()]
    for target in (folder / name for name in names):
        if target.is_dir() or (target.exists() and any(map(target.samefile, sources))):
            what = "a folder" if target.is_dir() else "one of the inputs"
            raise InputError(f"The results would replace {target}, {what}. Choose another --out.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot write to --out {folder}: {error.strerror}.") from None


def write_folder(folder: Path, writers: Mapping[str, Callable[[Path], object]]) -> None:
    """Write every file under a temporary name first, so that an interruption leaves none."""
    with ExitStack() as renames:
        for name, write in writers.items():
            write(renames.enter_context(atomic_path(folder / name)))
    print(f"Wrote {listed(writers, 6)} in {folder}", file=sys.stderr)


def write_tables(folder: Path, tables: Mapping[str, "pd.DataFrame"]) -> None:
    from ambiguity_fit.tables.writing import write_csv

    write_folder(folder, {name: partial(write_csv, table) for name, table in tables.items()})


def print_text(result: object) -> None:
    with utf8_stdout() as stdout:
        print(result, file=stdout)


def print_csv(table: "pd.DataFrame") -> None:
    from ambiguity_fit.tables.writing import write_csv

    with utf8_stdout() as stdout:
        write_csv(table, stdout)


@contextmanager
def utf8_stdout() -> Iterator[TextIO]:
    """Standard output in UTF-8, whatever the system's code page. Its reader may stop early."""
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
    shown = table[[name for name in leading if (table[name] != "").any()]].assign(
        median=table["median"],
        **{
            "95% interval": "["
            + table["lower"].map(number)
            + ", "
            + table["upper"].map(number)
            + "]"
        },
        **{name: table[name] for name in ["p_positive"] if name in table},
        determined=table["determined"].map({True: "yes", False: "NO"}),
    )
    print_text(shown.to_string(index=False, float_format=number))
