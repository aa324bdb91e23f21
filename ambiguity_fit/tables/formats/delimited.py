"""Delimited text: commas, semicolons, tabs, bars or runs of spaces."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import accumulate, batched, islice, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.cells import decimal_marks
from ambiguity_fit.tables.formats.headers import (
    HEADER_WITHIN,
    Wanted,
    by_position,
    count_wanted,
    find_header,
    is_header_again,
    split_at_header,
)
from ambiguity_fit.tables.formats.sheets import MOST_BYTES, Sheet, mixed_forms, rows_under_header
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import Place, Rows
from ambiguity_fit.tables.writing import unguard

_DELIMITERS = "\t;,| "
_BATCH = 2_000
_JSON_LINE = re.compile(r'\n\[?\{"[^"\n]+":')
_reader = partial(csv.reader, skipinitialspace=True)

type Line = tuple[int, list[str]]


def read_delimited(text: str, label: str, wanted: Wanted) -> list[Sheet]:
    """Read a text file as its one sheet."""
    place, log = Place(label), Log()
    if found := _JSON_LINE.search(text):
        raise mixed_forms(label, text.count("\n", 0, found.end()) + 1, "in JSON")
    csv.field_size_limit(MOST_BYTES)  # a cell may hold a whole page, or a mouse's path
    first_lines = list(islice(io.StringIO(text[:2_000_000]), 50 * HEADER_WITHIN))
    tops = {delimiter: _top(first_lines, delimiter) for delimiter in _DELIMITERS}
    delimiter = max(_DELIMITERS, key=lambda delimiter: _fit(tops[delimiter], delimiter, wanted))
    top = tops[delimiter]
    firsts = list(accumulate((length for length, _ in top), initial=1))
    header, start = split_at_header([row for _, row in top], firsts, wanted, place, log)
    records = _records(text, firsts[start] - 1, delimiter, place)
    if header is None:
        header = [by_position(n) for n in range(1, len(top[start][1]) + 1)]
    else:
        header = unguard(pd.Series(next(records)[1], dtype="str")).tolist()
    columns, lines = gather_columns(records, header, delimiter, place, log)
    header += [""] * (len(columns) - len(header))
    rows = rows_under_header(place, header, columns, lines, log)
    return [Sheet(place, rows, _marks(rows, delimiter), log=log)]


def _marks(rows: Rows, delimiter: str) -> str:
    """The file's decimal mark, which settles whether 1.200 is 1.2 or 1200."""
    distinct = (rows[name].drop_duplicates() for name in rows.columns)
    marks = decimal_marks(pd.concat([pd.Series([""]), *distinct]).drop_duplicates())
    if len(marks) == 1:
        return marks
    # Spreadsheets with decimal commas separate cells with anything but a comma.
    return ".," if delimiter == "," else ""


def _top(lines: list[str], delimiter: str) -> list[tuple[int, list[str]]]:
    """Return the first records, each with its number of lines, as a quoted cell may span some."""
    records: list[tuple[int, list[str]]] = []
    start = 0
    while start < len(lines) and len(records) < HEADER_WITHIN:
        rest = (line.strip("\n ") for line in lines[start:])
        reader = _reader(rest, delimiter=delimiter, strict=True)
        try:
            cells, length = next(reader), reader.line_num
        except csv.Error:  # a stray quote in a title must not swallow the header
            cells, length = next(_reader([lines[start].strip("\n ")], delimiter=delimiter)), 1
        records.append((length, cells))
        start += length
    return records


def _fit(top: list[tuple[int, list[str]]], delimiter: str, wanted: Wanted) -> tuple[bool, int, int]:
    """Score a delimiter by the wanted headers that it finds, then by lines of the same width."""
    start = find_header([row for _, row in top], wanted)
    header = top[start][1]
    # Reject the space if the header has another delimiter, as in "id, p, choice".
    if len(header) < 2 or (delimiter == " " and set("".join(header)) & set(_DELIMITERS[:-1])):
        return False, 0, 0
    hits = count_wanted(header, wanted)
    as_wide = sum(length for length, row in top[start:] if len(row) == len(header))
    return True, hits if hits >= 2 else 0, as_wide


def _records(text: str, start: int, delimiter: str, place: Place) -> Iterator[Line]:
    """Each record from the header on, with the line on which it begins."""
    lines = islice(io.StringIO(text), start, None)
    spaced = (line.strip() for line in lines) if delimiter == " " else lines
    reader = _reader(spaced, delimiter=delimiter, strict=True)
    line = start + 1
    try:
        for cells in reader:
            yield line, cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{place.at(line)}: a quotation mark is unclosed or out of place ({error}). "
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from None


def gather_columns(
    records: Iterator[Line], header: list[str], delimiter: str, place: Place, log: Log
) -> tuple[list[pd.Series], np.ndarray]:
    """Gather columns a batch at a time, as Python's own strings take ten times the memory."""
    width, named = len(header), _count_named(header)
    pieces = [[pa.array([], pa.large_string())] for _ in header]
    lines: list[int] = []
    short = []
    for batch in batched(records, _BATCH):
        for line, cells in batch:
            if len(cells) == width:
                continue
            if is_header_again(cells, header):
                width, named = len(cells), _count_named(cells)
                blank = pa.repeat(pa.scalar("", pa.large_string()), len(lines))
                pieces += [[blank] for _ in range(width - len(pieces))]
            elif len(cells) == 1 and is_header_again(re.split("[\t;,|]", cells[0]), header):
                raise mixed_forms(place.name, line, "with another separator")
            elif "".join(cells[width:]).strip():
                raise _ragged(place, line, len(cells), width)
            elif 1 < len(cells) < named and "".join(cells).strip():
                if delimiter == " ":  # nothing marks which cell is the absent one
                    raise _ragged(place, line, len(cells), width)
                short.append(line)
        lines += [line for line, _ in batch]
        transposed = zip_longest([""] * len(pieces), *(cells for _, cells in batch), fillvalue="")
        for piece, column in zip(pieces, transposed, strict=False):
            piece.append(pa.array(column[1:], pa.large_string()))
    if short:
        log.warnings.append(
            f"{place.at(*short)}: there are fewer cells than headers, so the last columns were "
            "read as blank. Check that no cell was lost, and that the file is whole."
        )
    columns = [unguard(pd.Series(pa.concat_arrays(piece), dtype="str")) for piece in pieces]
    return columns, np.array(lines, dtype=np.int64)


def _count_named(header: list[str]) -> int:
    return max((n for n, title in enumerate(header, 1) if title.strip()), default=0)


def _ragged(place: Place, line: int, cells: int, width: int) -> InputError:
    return InputError(
        f"{place.at(line)}: there are {cells} cells under {width} headers. Give every column a "
        "header and every row all its cells, and put quotes around a cell that holds the "
        'separator, such as "0,5". From R, write the file with row.names = FALSE.'
    )
