"""JSON: a list of records, a record or a list on each line, or such lists inside objects."""

import json
import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.formats.headers import Wanted, count_wanted
from ambiguity_fit.tables.formats.sheets import NoTable, Sheet, check_size, mixed_forms, typed_sheet
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import Place

# Counts the lists or objects at the top of a file. JATOS writes one for each run of a component.
RESULT = "@result"
_BETWEEN = re.compile(r"[\s,\ufeff]*")

type Records = list[dict[str, Any]]


def read_json(text: str, label: str, wanted: Wanted) -> list[Sheet]:
    records: Records = []
    results, log = list(_results(text, label)), Log()
    for number, result in enumerate(results, start=1):
        items = list(_items(_by_row(result) if len(results) == 1 else result))
        found = [_flattened(item) for item in items if isinstance(item, dict)]
        if len(found) < len(items):
            log.notes.append(f"Did not read the values in {label} that are outside any record.")
        for record in found:
            record[RESULT] = number
        records += found
    if not records:
        raise NoTable(f'{label} holds no records, such as [{{"subject": "a", "choice": 1}}].')
    # A record on each line is a trial, and not a run.
    runs = [record[RESULT] for record in records] if len(records) > len(results) else []
    return list(_sheets(records, runs, label, "", wanted, log))


def _results(text: str, label: str) -> Iterator[Any]:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            keys = pd.Index([key for key, _ in pairs])
            raise InputError(f"{label}: a record has the key {keys[keys.duplicated()][0]!r} twice.")
        return record

    decoder, end = json.JSONDecoder(object_pairs_hook=unique, strict=False), 0
    while (start := _BETWEEN.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = decoder.raw_decode(text, start)
            # Text that was turned into JSON twice is a string.
            yield decoder.decode(value) if isinstance(value, str) and value[:1] == "[" else value
        except json.JSONDecodeError as error:
            if end and error.pos == start and re.match(r'"?\w+"?[,;\t]', text[start : start + 200]):
                raise mixed_forms(label, error.lineno, "in CSV") from None
            hint = "Was it cut short, or edited by hand?"
            if text.lstrip()[0] not in "[{":
                hint = "It is plain text. If that is a table, give it the ending .csv."
            raise InputError(
                f"{label}, line {error.lineno}, character {error.colno}: this is not valid JSON "
                f"({error.msg.removesuffix(' at')}). {hint}"
            ) from None


def _by_row(value: Any) -> Any:
    """Turn a table that pandas or R wrote by column, or under its header, into records."""
    if not isinstance(value, dict) or not value:
        return value
    if {"columns", "data"} <= value.keys() <= {"columns", "data", "index"}:
        return [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
    parts = list(value.values())
    if all(isinstance(part, dict) and part and "".join(part).isdigit() for part in parts):
        rows = dict.fromkeys(row for part in parts for row in part)
        return [{name: part.get(row) for name, part in value.items()} for row in rows]
    # Records under their row numbers, or under the keys that a database gave them.
    shapes = [frozenset(part) for part in parts if isinstance(part, dict)]
    are_ids = all(re.search(r"\d|\S{20}", key) for key in value)  # and not "practice" or "main"
    is_keyed = "".join(value).isdigit() or (are_ids and len(set(shapes)) == 1 < len(shapes))
    if len(shapes) == len(parts) and is_keyed:
        return [{"key": key, **part} for key, part in value.items()]
    is_column = [isinstance(part, list) and not _holds_records(part) for part in parts]
    if all(is_column) and len(set(map(len, parts))) == 1:
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return value


def _items(value: Any) -> Iterator[Any]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, list):
            yield from _items(item)
        elif item is not None:
            yield item


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """Give a nested field a dotted name, as in response.Q0."""
    if dict not in map(type, record.values()):
        return record
    flat = {key: value for key, value in record.items() if not isinstance(value, dict)}
    for key in (key for key, value in record.items() if isinstance(value, dict)):
        flat |= {f"{key}.{name}": value for name, value in _flattened(record[key]).items()}
    return flat


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and isinstance(next(_items(value), None), dict)


def _keys(records: Iterable[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for shape in dict.fromkeys(map(tuple, records)) for key in shape))


def _sheets(
    records: Records, runs: list[int], label: str, name: str, wanted: Wanted, log: Log
) -> Iterator[Sheet]:
    """Yield the records as a sheet or, if each is a session that holds trials, those trials."""
    place, keys = Place(f"{label} ({name})" if name else label, "record"), _keys(records)
    place.starts.update((np.flatnonzero(np.diff(runs)) + 2).tolist())
    check_size(place.name, rows=len(records), columns=len(keys))
    columns = {key: [record.get(key) for record in records] for key in keys}
    lists = [key for key, cells in columns.items() if list in map(type, cells)]
    inner = {
        key: [
            (number, _flattened(item))
            for number, cell in enumerate(columns[key])
            for item in (_items(cell) if isinstance(cell, list) else ())
            if isinstance(item, dict)
        ]
        for key in lists
    }
    inner = {key: items for key, items in inner.items() if items}
    own_keys = {key: _keys(item for _, item in items) for key, items in inner.items()}
    news = (count_wanted(list(set(own) - set(keys)), wanted) for own in own_keys.values())
    are_trials = "trial_type" in keys or count_wanted(keys, wanted) >= 3
    if is_table := not inner or (are_trials and max(news) < 2):
        stored = [_column(columns[key]) for key in keys]
        yield typed_sheet(place, keys, stored, np.arange(1, len(records) + 1), name, log)
        # A trial may hold records too, such as mouse positions. Those stay in their cell, but
        # trials inside a record that is no trial would be lost there.
        inner = {
            key: items
            for key, items in inner.items()
            if count_wanted(own_keys[key], wanted)
            >= 3
            > count_wanted([*records[items[0][0]]], wanted)
        }
    for key, items in inner.items():
        apart = {other.split(".")[0] for other in inner} - {key.split(".")[0]}
        shared = [own for own in keys if own not in inner and own.split(".")[0] not in apart]
        # The id of a session and the id of a trial may have one name.
        names = {own: f"parent.{own}" if own in own_keys[key] else own for own in shared}
        trials = [{names[own]: columns[own][n] for own in shared} | item for n, item in items]
        own_log = deepcopy(log)
        if not is_table and (without := set(range(len(records))) - {n for n, _ in items}):
            own_log.left_out.append(place.left_out([n + 1 for n in without], f"no {key!r} in them"))
        parents = [n for n, _ in items]
        yield from _sheets(trials, parents, label, f"{name}.{key}".lstrip("."), wanted, own_log)


def _column(cells: list[Any]) -> pd.Series:
    kinds = set(map(type, cells)) - {type(None)}
    if list in kinds:
        cells = [json.dumps(c, ensure_ascii=False) if isinstance(c, list) else c for c in cells]
    # Only whole numbers below 2^53 are exact as floats, and an id may be longer.
    if kinds <= {int, float} and max(map(abs, filter(None, cells)), default=0) < 1e15:
        return pd.Series(cells, dtype=float)
    return pd.Series(cells, dtype="str" if kinds <= {str, list} else object)
