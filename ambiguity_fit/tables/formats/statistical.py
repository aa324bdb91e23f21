"""The files of Stata, SPSS and R. A code that the file declares as missing becomes a blank."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables.cells import cell_text
from ambiguity_fit.tables.formats.headers import Wanted
from ambiguity_fit.tables.formats.sheets import NoTable, Sheet, check_size
from ambiguity_fit.tables.formats.text import unpacked
from ambiguity_fit.tables.formats.value_labels import labelled_sheet
from ambiguity_fit.tables.rows import Place


def read_stata_or_spss(path: Path, label: str, wanted: Wanted) -> list[Sheet]:
    import pyreadstat

    readers: dict[str, Any] = {".dta": pyreadstat.read_dta, ".por": pyreadstat.read_por}
    read = readers.get(path.suffix.lower(), pyreadstat.read_sav)
    about = read(path, metadataonly=True)[1]
    check_size(label, rows=about.number_rows or 0, columns=about.number_columns)
    notes = []
    try:
        frame, about = read(path)
    except (OverflowError, ValueError):
        frame, about = read(path, disable_datetime_conversion=True)
        notes.append(f"{label} has an impossible date, so its dates were read as numbers.")
    # Stata's usual type has seven digits, and 0.24 would otherwise become 0.23999999463558197.
    short = [name for name, kind in about.readstat_variable_types.items() if kind == "float"]
    frame = frame.astype({name: "float32" for name in short if frame[name].dtype == float})
    sheet = labelled_sheet(frame, about.variable_value_labels, Place(label, "row"))
    sheet.log.notes += notes
    return [sheet]


class _Labelled(NamedTuple):
    values: pd.Series
    labels: Mapping[Any, str]


class _DataFrame(NamedTuple):
    columns: Mapping[str, Any]
    attributes: Mapping[str, Any]


def read_r(path: Path, label: str, wanted: Wanted) -> list[Sheet]:
    """Each data frame is a table, also where it is in a list."""
    import rdata

    with warnings.catch_warnings(action="ignore"):  # of every class that it has no constructor for
        data = unpacked(path)
        try:
            parsed = rdata.parser.parse_data(data)
        except (ValueError, NotImplementedError) as error:
            raise InputError(
                f"Cannot read {label} ({error}). It is damaged, or holds something that only R can "
                "open, such as a fitted model. Save the data frame alone, with saveRDS."
            ) from None
        objects = [leaf for name, node in _saved(parsed) for leaf in _leaves(name, node, parsed)]
    sheets = [
        _sheet(value, Place(f"{label} ({name})" if name else label, "row"), name)
        for name, value in objects
        if isinstance(value, _DataFrame)
    ]
    others = listed((name for name, value in objects if not isinstance(value, _DataFrame)), 20)
    if not sheets:
        only = f", only {others}" if others else ""
        raise NoTable(f"{label} holds no data frame{only}.")
    for sheet in sheets if others else ():
        sheet.log.notes.append(f"Did not read these objects, which are no data frames: {others}.")
    return sheets


def _saved(parsed: Any) -> Iterator[tuple[str, Any]]:
    """Yield the named objects of an .RData file, or the one object of an .rds file."""
    node = parsed.object
    if node.info.type.name != "LIST":
        yield "", node
    while node.info.type.name == "LIST":
        yield _converted(node.tag, parsed), node.value[0]
        node = node.value[1]


def _leaves(name: str, node: Any, parsed: Any) -> Iterator[tuple[str, Any]]:
    """Yield a data frame, the data frames of a plain list, or None for anything else."""
    value = _converted(node, parsed) if node.info.type.name == "VEC" else None
    parts = value if isinstance(value, dict) else {}
    parts = dict(enumerate(value, start=1)) if isinstance(value, list) else parts
    is_plain = parts and not node.info.object and len(parts) == len(node.value)  # no name is twice
    if is_plain and any(isinstance(part, _DataFrame) for part in parts.values()):
        yield from ((f"{name}.{key}".lstrip("."), part) for key, part in parts.items())
    else:
        yield str(name), value


def _converted(node: Any, parsed: Any) -> Any:
    from rdata.conversion import convert

    # Old files do not say how their text is encoded.
    for encoding in (parsed.extra.encoding or "utf-8", "utf-8", "windows-1252"):
        warnings.filterwarnings("error", "Exception while decoding")
        try:
            return convert(node, _CLASSES, default_encoding=encoding)
        except UserWarning:
            continue
        except (AssertionError, NotImplementedError):  # as for the functions in a fitted model
            break
    return None


def _sheet(table: _DataFrame, place: Place, name: str) -> Sheet:
    headers = pd.Index(table.attributes.get("names", []))
    if headers.has_duplicates:  # the library keeps only the last
        raise InputError(
            f"{place.name} has several columns called {headers[headers.duplicated()][0]!r}. Give "
            "them different names in R, as make.unique does, or save the trials as CSV."
        )
    columns = dict(_columns(table))
    names = _vector(table.attributes["row.names"])
    if names.dtype == "str" and not names.str.fullmatch("0|[1-9][0-9]*").all():
        columns = {"row.names": names, **columns}
    labels = {key: own.labels for key, own in columns.items() if isinstance(own, _Labelled)}
    columns = {key: own.values if key in labels else own for key, own in columns.items()}
    # A POSIXlt time is a list of its parts, and would add a row for each.
    rows = mode([len(own) for own in columns.values()] or [0])
    whole = {key: own for key, own in columns.items() if len(own) == rows}
    sheet = labelled_sheet(pd.DataFrame(whole), labels, place, name)
    if others := listed(key for key in columns if key not in whole):
        sheet.log.notes.append(f"Did not read these columns, which only R can open: {others}.")
    return sheet


def _columns(table: _DataFrame, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, column in table.columns.items():
        name = f"{prefix}{key}"
        if isinstance(column, _DataFrame):
            yield from _columns(column, f"{name}.")
        elif isinstance(column, _Labelled | pd.Series):
            yield name, column
        elif isinstance(column, list | dict):
            items = column.values() if isinstance(column, dict) else column
            yield name, pd.Series(["; ".join(map(cell_text, _vector(item))) for item in items])
        elif column.ndim == 2 and column.shape[1] > 1:
            yield from ((f"{name}.{n}", _vector(own)) for n, own in enumerate(column.T, start=1))
        else:
            yield name, _vector(column)


def _vector(values: Any) -> pd.Series:
    """R's NA is flagged in whole numbers and truth values, None in text, and NaN otherwise."""
    if isinstance(values, _DataFrame | dict | list):
        return pd.Series(["(nested)"])
    array = np.ma.ravel(values if isinstance(values, np.ndarray) else np.asarray(values))
    return pd.Series(array.data).mask(np.ma.getmaskarray(array))


def _labelled(values: Any, attributes: Mapping[str, Any]) -> _Labelled | pd.Series:
    """A column that haven read from Stata or SPSS, or that Hmisc gave a title."""
    if "levels" in attributes:
        return _factor(values, attributes)
    column, labels = _vector(values), attributes.get("labels")
    missing = column.isin(_vector(attributes.get("na_values", np.array([]))))
    if "na_range" in attributes:
        missing |= column.between(*attributes["na_range"])
    named = labels.to_series().items() if hasattr(labels, "to_series") else ()  # type: ignore[union-attr]
    return _Labelled(column.mask(missing), {code: str(label) for label, code in named})


def _factor(codes: Any, attributes: Mapping[str, Any]) -> pd.Series:
    return _vector(codes).map(dict(enumerate(attributes["levels"].tolist(), start=1)))


def _integer64(bits: Any, _: Mapping[str, Any]) -> pd.Series:
    whole = pd.Series(np.asarray(bits, float).view(np.int64), dtype="Int64")
    return whole.mask(whole == np.iinfo(np.int64).min)


_CLASSES: dict[str | bytes, Any] = {
    "data.frame": lambda columns, attributes: _DataFrame(columns or {}, attributes),
    "factor": _factor,
    "haven_labelled": _labelled,
    "labelled": _labelled,
    "integer64": _integer64,
    "Date": lambda days, _: pd.to_datetime(_vector(days), unit="D", errors="coerce").dt.date,
    "POSIXct": lambda seconds, _: pd.to_datetime(_vector(seconds), unit="s", errors="coerce"),
}
