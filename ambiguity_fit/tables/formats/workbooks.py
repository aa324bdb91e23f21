"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.cells import cell_text
from ambiguity_fit.tables.formats.headers import HEADER_WITHIN, Wanted, by_position, split_at_header
from ambiguity_fit.tables.formats.sheets import NoTable, Sheet, check_size, typed_sheet
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import Place

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>(?!</)')
_MOST_EMPTY = 5_000_000


def read_workbook(path: Path, label: str, wanted: Wanted) -> list[Sheet]:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_size(f"{label}, unpacked,", size=sum(m.file_size for m in archive.infolist()))
            for name in archive.namelist():
                if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                    _refuse_stray_cell(archive.read(name), label)
                elif name == "content.xml":
                    _refuse_stray_row(archive.read(name), label)
    grids = {}
    with CalamineWorkbook.from_path(path) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows = enumerate(sheet.to_python(skip_empty_area=False), start=1)
            grids[name] = {n: row for n, row in rows if row.count("") < len(row)}
    grids = {name: grid for name, grid in grids.items() if grid}
    if not grids:
        raise NoTable(f"{label} is empty.")
    return [
        _sheet(grid, Place(f"{label} ({name})" if len(grids) > 1 else label, "row"), name, wanted)
        for name, grid in grids.items()
    ]


def _refuse_stray_cell(xml: bytes, label: str) -> None:
    """The library makes room for every cell up to the farthest, which can take all memory."""
    last_row = {cell[1]: cell[2] for cell in _FILLED_CELL.finditer(xml)}
    if not last_row:
        return
    right = max(last_row, key=lambda letters: (len(letters), letters))
    bottom = max(last_row, key=lambda letters: int(last_row[letters]))
    width = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(right)))
    if width * int(last_row[bottom]) > _MOST_EMPTY + 100 * xml.count(b"c>"):
        far = right if width > 1_000 else bottom
        raise _nearly_empty(label, f"reaches to the cell {(far + last_row[far]).decode()}")


def _refuse_stray_row(xml: bytes, label: str) -> None:
    """OpenDocument gives no addresses, but counts the empty rows."""
    for table in xml.split(b"<table:table "):
        if re.search(rb'rows-repeated="\d{6}', table.rpartition(b"value-type")[0]):
            raise _nearly_empty(label, "has a cell over 100,000 rows below the others")


def _nearly_empty(label: str, where: str) -> InputError:
    return InputError(
        f"A sheet of {label} {where}, and is nearly all empty. Delete what lies far from the "
        "table, or save the table as CSV."
    )


def _sheet(grid: dict[int, list], place: Place, name: str, wanted: Wanted) -> Sheet:
    log, lines, rows = Log(), list(grid), list(grid.values())
    top = [[cell_text(cell) for cell in row] for row in rows[:HEADER_WITHIN]]
    header, start = split_at_header(top, lines, wanted, place, log)
    start += header is not None
    header = header or [by_position(n) for n in range(1, len(top[0]) + 1)]
    columns = [pd.Series(column[start:], dtype=object) for column in zip(*rows, strict=True)]
    return typed_sheet(place, header, columns, np.array(lines[start:], int), name, log)
