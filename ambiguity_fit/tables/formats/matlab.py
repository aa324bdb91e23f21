"""MATLAB files. Each struct is a sheet, and so are the loose variables together."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables.formats.headers import Wanted
from ambiguity_fit.tables.formats.sheets import NoTable, Sheet, sheet_from_frame
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import Place

_MOST_SLICES = 1_000  # a larger array is an image or a signal, unless the layout asks for it
_OBJECT_MARK = 0xDD000000  # begins the numbers that stand in for an object
_OBJECTS = (
    "A MATLAB table, string or categorical is an object that only MATLAB can open. Save a table "
    'with writetable(T, "trials.csv"), and turn the others into text with cellstr.'
)


def read_matlab(path: Path, label: str, wanted: Wanted) -> list[Sheet]:
    """Vectors become columns, and a scalar is repeated on every row."""
    from pymatreader import read_mat  # slow to import, and few studies need it

    with warnings.catch_warnings(record=True, action="always") as said:
        variables = {name: value for name, value in read_mat(path).items() if name[0] not in "_#"}
    objects = [name for name, value in variables.items() if _is_object(value)]
    variables = {
        name: _as_struct(value) for name, value in variables.items() if name not in objects
    }
    advice = f"{_OBJECTS} Here that is {listed(objects)}." if objects else _OBJECTS if said else ""
    structs = {name: value for name, value in variables.items() if isinstance(value, dict)}
    loose = {name: value for name, value in variables.items() if name not in structs}
    sheets, unread = [], []
    for name, struct in {**structs, "": loose}.items():
        place, log = Place(f"{label} ({name})" if name else label, "trial"), Log()
        beside = {key: value for key, value in loose.items() if wanted(key)}
        fields = dict(_flattened(beside | struct, wanted))
        frame = _frame(fields, place, wanted, log)
        if len(frame):
            sheets.append(replace(sheet_from_frame(frame, place, name=name), log=log))
        else:
            unread += [name] if name else [key for key in loose if key not in beside]
    others = f"Did not read, as they have no value for each trial: {listed(unread, 20)}."
    notes = list(filter(None, [others if unread else "", advice]))
    if not sheets and objects:
        raise InputError(f"Cannot read {label}. {advice}")
    if not sheets:
        raise NoTable(
            f"{label} has no vectors with one value per trial. Save the trials as a struct of "
            f"vectors, or with writetable. {' '.join(notes)}".strip()
        )
    for sheet in sheets:
        sheet.log.notes += notes
    return sheets


def _is_object(value: Any) -> bool:
    if isinstance(value, dict):
        return "_ObjectMetadata" in value
    return getattr(value, "dtype", None) == np.uint32 and _OBJECT_MARK in value.ravel()[:1]


def _as_struct(value: Any) -> Any:
    """Return the columns of a cell array whose first row names them, or else the value itself."""
    if _is_cell_matrix(value):
        names, *rows = value
        has_numbers = not all(isinstance(cell, str) for row in rows for cell in row)
        if has_numbers and len({name for name in names if isinstance(name, str)}) == len(names):
            return dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    return value


def _is_cell_matrix(value: Any) -> bool:
    are_rows = isinstance(value, list) and all(isinstance(row, list) for row in value)
    is_even = are_rows and len(set(map(len, value))) == 1 and len(value[0]) > 0
    return is_even and all(_is_one_cell(cell) for row in value for cell in row)


def _flattened(
    struct: dict[str, Any], wanted: Wanted, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Fields by dotted name, with None for one that is no scalar, vector or array of numbers.

    The columns of a matrix are name.1, name.2, ..., and so are the cells of an array of vectors.
    """
    for key, value in struct.items():
        name, value = prefix + key, _as_struct(value)
        if _is_object(value):
            yield name, None
        elif isinstance(value, dict):
            yield from _flattened(value, wanted, f"{name}.")
        elif _is_cell_matrix(value):
            columns = {str(n): list(own) for n, own in enumerate(zip(*value, strict=True), start=1)}
            yield from _flattened(columns, wanted, f"{name}.")
        elif isinstance(value, np.ndarray) and value.ndim == 2:
            yield from ((f"{name}.{n}", column) for n, column in enumerate(value.T, start=1))
        elif np.isscalar(value) or (isinstance(value, np.ndarray) and value.ndim in (1, 3)):
            yield name, value
        elif isinstance(value, list) and all(map(_is_one_cell, value)):
            yield name, [cell if np.isscalar(cell) else None for cell in value]
        elif isinstance(value, list):
            cells = {str(n): cell for n, cell in enumerate(value, start=1)}
            inner = dict(_flattened(cells, wanted, f"{name}."))
            # Cells of many lengths are something like each trial's mouse path.
            is_even = len({np.shape(own) for own in inner.values()} - {()}) == 1
            yield from inner.items() if is_even or any(map(wanted, inner)) else [(name, None)]
        else:
            yield name, None


def _is_one_cell(value: object) -> bool:
    """A scalar, or the [] that a struct array holds for a trial with no value."""
    is_empty = isinstance(value, list | np.ndarray) and len(value) == 0
    return is_empty or value is None or np.isscalar(value)


def _frame(fields: dict[str, Any], place: Place, wanted: Wanted, log: Log) -> pd.DataFrame:
    cubes = {name: value for name, value in fields.items() if getattr(value, "ndim", 0) == 3}
    scalars = {name for name, value in fields.items() if np.isscalar(value)}
    lengths = {
        name: len(value)
        for name, value in fields.items()
        if not (value is None or name in scalars or name in cubes)
    }
    needed = {name: length for name, length in lengths.items() if wanted(name)}
    if len(set(needed.values())) > 1:
        sizes = listed(f"{name} has {length}" for name, length in needed.items())
        raise InputError(
            f"{place.name}: the vectors differ in length ({sizes}), so they cannot be lined up. "
            "If the session ended early, pad the answers with NaN."
        )
    common = Counter(filter(None, (needed or lengths).values())) or Counter(
        map(len, cubes.values())
    )
    if not common:
        return pd.DataFrame()
    trials, columns, unread = common.most_common(1)[0][0], {}, []
    for name, value in fields.items():
        # Scalars deep in a struct are display settings, unless the layout asks for them.
        if lengths.get(name) == trials or (name in scalars and ("." not in name or wanted(name))):
            columns[name] = value
        elif name in cubes and (slices := _slices(name, value, trials, wanted, log)):
            columns |= slices
        else:
            unread.append(re.sub(r"\.\d+$", "", name))
    if unread:
        log.notes.append(
            f"Did not read these fields, which are no columns of the {trials:,} trials: "
            f"{listed(dict.fromkeys(unread), 20)}."
        )
    return pd.DataFrame(columns)


def _slices(name: str, cube: np.ndarray, trials: int, wanted: Wanted, log: Log) -> dict[str, Any]:
    """Return name.1.1, name.1.2, ... along the first dimension that is as long as the trials."""
    if trials not in cube.shape:
        return {}
    axis = cube.shape.index(trials)
    turned = np.moveaxis(cube, axis, -1)
    slices = {f"{name}.{i + 1}.{j + 1}": turned[i, j] for i, j in np.ndindex(turned.shape[:2])}
    if len(slices) > _MOST_SLICES and not any(map(wanted, slices)):
        return {}
    said = log.warnings if cube.shape.count(trials) > 1 and any(map(wanted, slices)) else log.notes
    said.append(
        f"{name} has three dimensions ({' x '.join(map(str, cube.shape))}). Dimension {axis + 1} "
        f"is read as the trials, in the columns {name}.1.1 to {next(reversed(slices))}."
    )
    return slices
