"""Which rows are headers. A table may have a title, no header at all, or one for each run."""

import re
from collections.abc import Callable, Sequence

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.cells import NO_NUMBER, name_key
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import Place

HEADER_WITHIN = 100

# Whether a piece of text is a header that the reader is looking for.
type Wanted = Callable[[str], bool]
type Top = Sequence[Sequence[str]]

_NUMBER = re.compile(r"'?[-+$€£]?\d*[.,]?\d+(e[-+]?\d+)?%?'?")
_NEARLY_FULL = 0.7


def count_wanted(cells: Sequence[str], wanted: Wanted) -> int:
    return sum(wanted(cell) for cell in set(cells) if cell)


def by_position(position: int) -> str:
    """Return the name of a column that has no header, counted from 1."""
    return f"column_{position}"


def find_header(top: Top, wanted: Wanted) -> int:
    """Which of the top rows is the first header.

    It is the row that names most wanted columns or, failing that, the first nearly full one.
    """
    hits = [count_wanted(row, wanted) for row in top]
    if max(hits) >= 2:
        best = hits.index(max(hits))
        return next(
            n
            for n, row in enumerate(top)
            if n == best or (hits[n] > hits[best] / 2 and is_header_again(row, top[best]))
        )
    filled = list(map(_filled, top))
    return next(n for n, count in enumerate(filled) if count >= _NEARLY_FULL * max(filled))


def is_header_again(row: Sequence[str], header: Sequence[str]) -> bool:
    """Whether most cells of a row are names from the header, in any order."""
    own, names = ([key_of(cell) for cell in cells if cell.strip()] for cells in (row, header))
    shared = {name for name in {*own} & {*names} if not _is_number(name)}
    is_mostly_names = len(shared) >= 2 and sum(name in shared for name in own) > len(own) / 2
    return bool(shared) and (is_mostly_names or sorted(own) == sorted(names))


def key_of(cell: str) -> str:
    return name_key(cell.lstrip("\ufeff"))


def split_at_header(
    top: Top, lines: Sequence[int], wanted: Wanted, place: Place, log: Log
) -> tuple[list[str] | None, int]:
    """Return the header, or None if there is none, and which of the top rows begins the table."""
    start = find_header(top, wanted)
    header, below = list(top[start]), [row for row in top[start + 1 :] if _filled(row)]
    if _is_data(header, below, wanted):
        # A search for the wanted names may have gone past the first trial.
        start = find_header(top, lambda _: False)
        log.notes.append(
            f"{place.at(lines[start])} looks like data, and not like a header. So it was read as "
            f"data, and the columns are called {by_position(1)}, {by_position(2)} and so on."
        )
        found = None
    else:
        found = header
        if early := [
            n for n, row in zip(lines, top[:start], strict=False) if _fits(row, header, below)
        ]:
            raise InputError(
                f"{place.at(*early)}: this looks like data, but stands above the header in "
                f"{place.unit} {lines[start]}. Put a header above it, or delete it."
            )
    if above := [n for n, row in zip(lines, top[:start], strict=False) if _filled(row)]:
        log.left_out.append(place.left_out(above, "above the header"))
    return found, start


def _is_data(first: Sequence[str], below: Top, wanted: Wanted) -> bool:
    """Whether the first row is like those below it, or the layout names its columns by position."""
    cells = [cell.strip() for cell in first]
    is_named = any(wanted(cell) for cell in cells if cell and not _is_number(cell))
    if not is_named and any(cell and wanted(by_position(n)) for n, cell in enumerate(cells, 1)):
        return any(map(_is_number, cells))
    if cells in ([str(n) for n in range(start, start + len(cells))] for start in (0, 1)):
        return False  # as pandas numbers columns
    others = [row for row in below if not is_header_again(row, first)]
    columns = [{row[n].strip() for row in others if n < len(row)} for n in range(len(cells))]
    return any(map(_is_number, cells)) and all(map(_is_one_of, cells, columns))


def _is_one_of(cell: str, column: set[str]) -> bool:
    """Whether a cell has the form of one in its column, as s01 has that of s02."""
    forms = {re.sub(r"\d+", "0", each) for each in column}
    is_blank_word = bool(cell) and cell.lower() in NO_NUMBER
    return _is_number(cell) or is_blank_word or re.sub(r"\d+", "0", cell) in forms


def _fits(row: Sequence[str], header: Sequence[str], below: Top) -> bool:
    """Whether a row above the header is as full as a trial, with as many numbers."""
    trials = [each for each in below if _numbers(each) >= 2] or [header]
    is_full = _filled(row) >= _NEARLY_FULL * min(map(_filled, trials))
    return is_full and _numbers(row) >= max(2, _NEARLY_FULL * min(map(_numbers, trials)))


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _numbers(row: Sequence[str]) -> int:
    return sum(map(_is_number, row))


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))
