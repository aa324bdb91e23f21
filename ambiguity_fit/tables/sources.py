"""From the files of a study to its sheets, with what their names say about them."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.finding import BIDS_TRIALS, File, Paths, assign, find_files
from ambiguity_fit.tables.formats.headers import Wanted, count_wanted
from ambiguity_fit.tables.formats.opening import is_often_derived, read_sheets, table_noun
from ambiguity_fit.tables.formats.sheets import (
    NoTable,
    Sheet,
    as_written,
    check_size,
    columns_called,
    numbered,
    sheet_from_frame,
)
from ambiguity_fit.tables.formats.ztree import SESSION
from ambiguity_fit.tables.layouts.layout import Source
from ambiguity_fit.tables.layouts.patterns import fields_in
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import LABEL, LINE, PLACE, Place, Rows
from ambiguity_fit.tables.runs import RUN, marks_of_runs, note_restarts

type Data = Paths | pd.DataFrame
type Opened = list[tuple[Source, Sheet]]

FILE, ROW, POSITION = "@file", "@row", "@position"
_BIDS_FIELDS = {
    "sub": "subject",
    "ses": "session",
    "task": "task",
    "acq": "acq",
    "ce": "ceagent",
    "rec": "rec",
    "dir": "dir",
    "run": "run",
}


def open_sources(
    data: Data,
    sources: Sequence[Source],
    tidy_names: Collection[str],
    log: Log,
    besides: PathLike | None = None,
) -> Opened:
    """Every sheet of the study with its source, in input order. Folders skip `besides`."""
    tables = [besides, *(source.join.file for source in sources if source.join)]
    skipped = {Path(path).resolve() for path in tables if path}
    if isinstance(data, pd.DataFrame):
        if len(sources) > 1:
            raise InputError(
                "A layout with several [[source]] tables needs files, not a DataFrame."
            )
        sheet = open_frame(data)
        _refuse_idle_renaming(sources, sheet.rows.columns)
        return [(sources[0], _with_fields(sheet, {}, sources[0]))]
    for path in filter(None, tables):
        log.add_folder(Path(path).parent)
    files = find_files(data, sources, skipped, log)
    assigned = assign(files, sources, log)
    check_size("The study", size=sum(path.stat().st_size for path in {a[0] for a in assigned}))
    opened, total, headers, errors = [], 0, set(), {}
    places: dict[str, Place] = {}
    for path, source, fields in assigned:
        try:
            sheets = open_file(path, source, wanted_by(source, tidy_names), log)
        except InputError as error:
            errors[path] = error
            continue
        for sheet, more in sheets:
            headers |= set(sheet.rows.columns)
            stem = Path(path.name.removesuffix(".gz")).stem
            place = places.setdefault(sheet.place.name, sheet.place)  # sources may share a sheet
            rows = sheet.rows.assign(**{FILE: _composed(stem), PLACE: place})
            sheet = replace(sheet, place=place, rows=rows, path=path)
            sheet = _with_bids_fields(_with_fields(sheet, fields | more, source), path)
            total += len(sheet.rows.frame)
            check_size("The study", rows=total)
            opened.append((source, sheet))
    if not opened:
        raise together(errors)
    _leave_out_or_refuse(errors, files, opened, log)
    _refuse_idle_renaming(sources, list(headers))
    return _with_sessions_apart(opened, log)


def _leave_out_or_refuse(
    errors: dict[Path, InputError], files: list[File], opened: Opened, log: Log
) -> None:
    """Go on without empty files, and without a stray one that is of another kind than the data."""
    endings = {sheet.path.suffix for _, sheet in opened if sheet.path}
    named, refused = {file.path for file in files if file.named}, {}
    for path, error in errors.items():
        if isinstance(error, NoTable):
            log.empty.append(str(path))
        elif is_often_derived(path) and path.suffix not in endings and path not in named:
            log.warnings.append(f"Did not read {path}. {error}")
        else:
            refused[path] = error
    if refused:
        raise together(refused)


def together(errors: Mapping[Any, InputError]) -> InputError:
    """Return the first file's error, with the names of all others that have one."""
    (_, first), *rest = errors.items()
    others = f" These files cannot be read either: {listed((file for file, _ in rest), 50)}."
    return InputError(f"{first}{others}") if rest else first


def _refuse_idle_renaming(sources: Sequence[Source], headers: list[str]) -> None:
    for old in (old for source in sources for old in source.rename):
        if not columns_called(old, headers):
            known = (header for header in sorted(headers) if not header.startswith("@"))
            raise InputError(f"Under [rename]: {unknown_name('column', old, known)}")


def _with_sessions_apart(opened: Opened, log: Log) -> Opened:
    """z-Tree numbers the subjects of every session from 1, so those of two need longer ids."""
    of_ztree = [sheet for _, sheet in opened if SESSION in sheet.rows and "Subject" in sheet.rows]
    if len({session for sheet in of_ztree for session in sheet.rows[SESSION].unique()}) > 1:
        log.notes.append("Each z-Tree session has its own subjects, so ids begin with the session.")
        for frame in (sheet.rows.frame for sheet in of_ztree):
            frame["Subject"] = frame[SESSION] + "-" + frame["Subject"]
    return opened


def open_frame(frame: pd.DataFrame, label: str = "the DataFrame") -> Sheet:
    return sheet_from_frame(frame, Place(label, "row"), frame_lines(frame))


def frame_lines(frame: pd.DataFrame) -> np.ndarray:
    """A DataFrame's rows are named by its index if that is whole numbers, else by position."""
    is_numbered = pd.api.types.is_integer_dtype(frame.index) and frame.index.is_unique
    return frame.index.to_numpy() if is_numbered else np.arange(len(frame))


def wanted_by(source: Source, tidy_names: Collection[str]) -> Wanted:
    keys = {*map(name_key, source.headers()), *tidy_names}
    wide = [pattern for patterns in source.wide.values() for pattern in patterns]
    return lambda header: (
        name_key(header) in keys
        or any(fields_in(pattern, header.strip()) is not None for pattern in wide)
    )


def open_file(
    path: Path, source: Source, wanted: Wanted, log: Log
) -> list[tuple[Sheet, dict[str, str]]]:
    """The sheets of one file that a source asks for, with the fields in their names."""
    sheets = read_sheets(path, str(path), wanted)
    names = listed((repr(sheet.name) for sheet in sheets), 20)
    kind = table_noun(path)
    if source.sheet is not None and any(sheet.name for sheet in sheets):
        fitting = [(sheet, fields_in(source.sheet, sheet.name.strip())) for sheet in sheets]
        chosen = [(sheet, fields) for sheet, fields in fitting if fields is not None]
        if not chosen:
            raise InputError(f"{path} has no {kind} {source.sheet!r}. It has {names}.")
    else:
        hits = [-1 if own.is_aside else count_wanted(own.rows.columns, wanted) for own in sheets]
        # Any sheet with over half the best sheet's known columns may hold trials too.
        least = min(max(hits), max(hits) // 2 + 1)
        chosen = [(sheet, {}) for sheet, n in zip(sheets, hits, strict=True) if n >= least]
        if len(chosen) > 1:
            raise InputError(
                f"{path} has several {kind}s that could hold the trials, among {names}. "
                'Choose one with --sheet NAME, or read them all with --sheet "*".'
            )
    if len(chosen) < len(sheets):
        used = listed(repr(sheet.name) for sheet, _ in chosen)
        log.notes.append(f"Of the {kind}s {names}, read {used}.")
    return chosen


def _with_fields(sheet: Sheet, fields: dict[str, str], source: Source) -> Sheet:
    """Rename headers and drop extra ones, then add the row number and the fields of the name."""
    rows, log = _renamed(sheet.rows, source.rename), sheet.log
    rows = rows.leave_out(rows.frame.index < source.extra_header_rows, "extra header rows", log)
    for name, value in fields.items():
        for header in columns_called(name, rows.columns):
            rows.refuse(
                ~rows[header].isin([value, ""]),
                header,
                f"The name of the file or sheet says {value!r}. Mend one of them, or give the "
                f"field {{{name}}} another name.",
            )
            rows = rows.without(header)
    if ROW in source.headers():
        fields = {**fields, ROW: (rows.frame.index + 1).astype("str")}
    note_restarts(rows)
    if RUN in source.headers() and len(rows.frame):
        fields = {**fields, RUN: marks_of_runs(rows)}
    marks = source.decimal if source.decimal and sheet.needs_marks else sheet.marks
    return replace(sheet, rows=rows.assign(**fields), marks=marks)


def _renamed(rows: Rows, rename: dict[str, str]) -> Rows:
    """The second of two equal headers is "name #2". A name that is taken becomes such a repeat."""
    new: dict[str, str] = {}
    for old, name in rename.items():
        new |= dict.fromkeys([old] if old in rows else columns_called(old, rows.columns)[:1], name)
    if not new:
        return rows
    seen = Counter([PLACE, LINE])
    new = {old: numbered(new.get(old) or as_written(old), seen) for old in rows.columns}
    labels = {LABEL + old: LABEL + name for old, name in new.items()}
    return Rows(rows.frame.rename(columns=new | labels))


def _with_bids_fields(sheet: Sheet, path: Path) -> Sheet:
    """A BIDS name gives the subject, session and run, unless the file has its own."""
    if not BIDS_TRIALS.fullmatch(path.name):
        return sheet
    entities = dict(part.split("-", 1) for part in _composed(path.name).split("_")[:-1])
    fields = {
        name: entities[entity]
        for entity, name in _BIDS_FIELDS.items()
        if entity in entities and not columns_called(name, sheet.rows.columns)
    }
    return replace(sheet, rows=sheet.rows.assign(**fields))


def _composed(name: str) -> str:
    """macOS spells the accents of file names as separate characters."""
    return unicodedata.normalize("NFC", name)
