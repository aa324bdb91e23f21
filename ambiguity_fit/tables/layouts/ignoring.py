"""The columns that a user asked to leave out, by name or by a pattern with `*`."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ambiguity_fit.errors import listed
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.formats.sheets import as_written, columns_called
from ambiguity_fit.tables.record import Log


def columns_fitting(name: str, headers: Sequence[str]) -> list[str]:
    """Return the headers that read as `name`, in which a `*` stands for any text."""
    if (hits := columns_called(name, headers)) or "*" not in name:
        return hits
    pattern = name_key(name).replace("[", "[[]").replace("?", "[?]")
    real = (header for header in headers if not header.startswith("@"))
    return [header for header in real if fnmatchcase(name_key(as_written(header)), pattern)]


def ignored_columns(names: Iterable[str], headers: Sequence[str], log: Log) -> list[str]:
    """Return the headers that match any name, and log which names had a match."""
    ignored = []
    for name in names:
        hits = columns_fitting(name, headers)
        log.ignores[name] = log.ignores.get(name, False) or bool(hits)
        ignored += hits
    return ignored


def warn_of_unknown_ignores(log: Log) -> None:
    if unknown := [repr(name) for name, matched in log.ignores.items() if not matched]:
        log.add_remark(f"There is no column {listed(unknown)} to ignore.")
