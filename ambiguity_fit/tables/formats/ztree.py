"""z-Tree's output, which is text though it ends in .xls. Each of its tables is a sheet."""

import re
from collections import defaultdict

import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.formats.delimited import Line, gather_columns
from ambiguity_fit.tables.formats.headers import Wanted
from ambiguity_fit.tables.formats.sheets import NoTable, Sheet, rows_under_header
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import LINE, Place, Rows

# A line begins with its session, its treatment's number and its table. The first is a header.
ZTREE_LINE = r"\d{6}(_\w{4}|\w\w)\t\d+\t([A-Za-z]\w*\t(Period|Subject)\s|(clients|logfile)\t)"
SESSION = "ztree.session"
_BOOKKEEPING = re.compile(r"globals|summary|session|logfile|clients|OLD.*")


def read_ztree(text: str, label: str, wanted: Wanted) -> list[Sheet]:
    """A table's header comes again in each period, and may differ between treatments."""
    tables: dict[str, dict[tuple[str, ...], list[Line]]] = defaultdict(dict)
    headers: dict[tuple[str, ...], tuple[str, ...]] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        session, treatment, name, *row = line.split("\t") + [""] * (3 - line.count("\t"))
        if not treatment.isdigit():
            raise InputError(f"{label}, line {number}: this is no line of a z-Tree table.")
        block = (session, treatment, name)
        if block not in headers or row[0] in ("Period", "Subject"):
            headers[block] = (SESSION, "ztree.treatment", *row)
        else:
            tables[name].setdefault(headers[block], []).append((number, [session, treatment, *row]))
    if all(map(_BOOKKEEPING.fullmatch, tables)):
        raise NoTable(f"{label} is from z-Tree, but has no period of any subject.")
    return [_sheet(tables[name], Place(f"{label} ({name})"), name) for name in tables]


def _sheet(by_header: dict[tuple[str, ...], list[Line]], place: Place, name: str) -> Sheet:
    log, frames = Log(), []
    for header, lines in by_header.items():
        columns, numbers = gather_columns(iter(lines), list(header), "\t", place, log)
        frames.append(rows_under_header(place, header, columns, numbers, log).frame)
    rows = Rows(pd.concat(frames).fillna("").sort_values(LINE, ignore_index=True))
    return Sheet(place, rows, name=name, log=log, is_aside=bool(_BOOKKEEPING.fullmatch(name)))
