"""Turning one row per subject into one row per trial, with fields taken from the headers."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.formats.sheets import as_written, check_size, columns_called
from ambiguity_fit.tables.layouts.patterns import fields_in
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import LABEL, Rows

type Wide = Mapping[str, Sequence[str]]


def lengthen(rows: Rows, wide: Wide, log: Log, stimuli: Collection[str] = ()) -> Rows:
    """Stack the columns that match the patterns. Columns with equal fields form one trial."""
    fields, headers = _trials_in_header(rows, wide)
    filled = headers != ""
    for name in (name for name in wide if name_key(name) in stimuli and len(wide) > 1):
        if not (filled[name] & (filled.sum(axis="columns") > 1)).any():
            firsts = listed(repr(headers[own][filled[own]].iloc[0]) for own in wide)
            raise InputError(
                f"[wide] makes one trial of the columns with equal fields, but in {rows.file} no "
                f"column of {name} has the fields of another. They begin with {firsts}."
            )
    stacked = [header for header in headers.to_numpy().ravel() if header]
    rest = rows.without(*stacked, *(LABEL + header for header in stacked))
    for name in [*fields, *wide]:
        if clash := columns_called(name, rest.columns):
            raise InputError(
                f"[wide] makes a column {name!r}, but {rows.file} has {clash[0]!r} already. "
                "Use another name in the layout, or list theirs under `ignore`."
            )
    _warn_of_near_misses(rest, stacked, wide, log)
    people, trials = len(rows.frame), len(fields)
    check_size(f"{rows.file}, with one row per trial,", rows=people * trials)
    person, trial = np.divmod(np.arange(people * trials), trials)
    long = {name: fields[name].array.take(trial) for name in fields}
    blank = pd.Series("", index=rows.frame.index, dtype="str")
    for name, kind in product(wide, ("", LABEL)):
        if any(kind + header in rows for header in headers[name]):
            cells = pd.concat([rows.frame.get(kind + header, blank) for header in headers[name]])
            long[kind + name] = cells.array.take(trial * people + person)
    return Rows(rest.frame.iloc[person].reset_index(drop=True).assign(**long), is_split=True)


def is_stacked(header: str, wide: Wide) -> bool:
    patterns = (pattern for group in wide.values() for pattern in group)
    return any(fields_in(pattern, as_written(header)) is not None for pattern in patterns)


def _trials_in_header(rows: Rows, wide: Wide) -> tuple[pd.DataFrame, pd.DataFrame]:
    """For each trial, its fields, and which header holds each of its stacked values."""
    trials: dict[tuple, dict[str, str]] = {}
    repeats: Counter[tuple] = Counter()
    for header in rows.columns:
        original = _before_renaming(header, rows, wide)
        fitting = (
            (name, captured)
            for name, patterns in wide.items()
            for pattern in patterns
            if (captured := fields_in(pattern, original)) is not None
        )
        if not header.startswith("@") and (match := next(fitting, None)):
            name, fields = match[0], tuple(sorted(match[1].items()))
            repeats[name, fields] += 1
            trials.setdefault((fields, repeats[name, fields]), {})[name] = header
    headers = pd.DataFrame(list(trials.values()), dtype="str").fillna("")
    for name, patterns in wide.items():
        if name not in headers:
            raise InputError(
                f"No column of {rows.file} fits {listed(map(repr, patterns))}. "
                f"Columns found: {rows.header_in_words()}."
            )
    return pd.DataFrame([dict(key) for key, _ in trials], dtype="str").fillna(""), headers


def _before_renaming(header: str, rows: Rows, wide: Wide) -> str:
    """A repeated header without the ending that R or pandas gave it: x.1, x.2 or x...7."""
    name = re.sub(r"\.\.\.\d+$", "", as_written(header))
    repeat = re.fullmatch(r"(.+)\.([1-9]\d?)", name)
    if not repeat:
        return name
    first, count = repeat[1], int(repeat[2])
    if not all(earlier in rows for earlier in [first, *(f"{first}.{n}" for n in range(1, count))]):
        return name
    patterns = [pattern for group in wide.values() for pattern in group]
    is_declared = any(p.endswith(".*") and fields_in(p, name) is not None for p in patterns)
    for pattern in () if is_declared else patterns:
        last = list((fields_in(pattern, name) or {}).values())[-1:]
        if pattern.endswith("}") and last and re.fullmatch(r"-?\d+\.\d+", last[0]):
            raise InputError(
                f"In {rows.file}, the column {name!r} may repeat {first!r}, or be for {last[0]}. "
                f'If it is a repeat, add the pattern "{pattern}.*" under [wide]. '
                f"If not, rename it {name + '0'!r}."
            )
    return first


def _warn_of_near_misses(rest: Rows, stacked: list[str], wide: Wide, log: Log) -> None:
    starts = {p.split("{")[0].split("*")[0].lower() for ps in wide.values() for p in ps}
    prefixes = tuple(start for start in starts if len(start) >= 3)
    lowered = [header.lower() for header in stacked]
    near = [
        header
        for header in rest.columns
        if header.lower().startswith(prefixes)
        or difflib.get_close_matches(header.lower(), lowered, n=1, cutoff=0.7)
    ]
    said = (
        "These columns nearly fit a [wide] pattern, but were not read as trials: "
        f"{listed(near, 30)}. Add a pattern for them, put a misnamed one right under [rename], or "
        "list them under `ignore`."
    )
    # A trial's name with a word after it is about that trial, as risk_25_8_time is.
    about = re.compile(rf"(?:{'|'.join(map(re.escape, lowered))})[_. ][^\W\d]{{2}}")
    if near and all(about.match(header.lower()) for header in near):
        log.add_remark(said)
    elif near:
        log.warnings.append(said)
