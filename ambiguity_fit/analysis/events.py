"""Regressors as BIDS events files, one for each subject, session and run."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike
from ambiguity_fit.tables.cells import column_text, is_blank, name_key
from ambiguity_fit.tables.writing import write_csv

TIMING = ("onset", "duration", "run")
_SESSION = ("session", "ses", "visit")
_OURS = re.compile(rb"missed\t(model_)*(matching_probability|belief)\b")


def has_timing(table: pd.DataFrame) -> bool:
    return set(TIMING) <= set(map(name_key, table.columns))


def write_events(table: pd.DataFrame, folder: PathLike, task: str = "ambiguity") -> list[Path]:
    """Write the output of `regressors` as BIDS events files, and return their paths.

    It needs the columns `onset` and `duration`, in seconds, and `run`. A column `session` or
    `visit` becomes the BIDS session. Nothing is written unless every row can be placed.
    """
    files = event_files(table, task)
    refuse_overwriting(Path(folder), files)
    for name, events in files.items():
        write_events_file(events, Path(folder) / name)
    return [Path(folder) / name for name in files]


def refuse_overwriting(folder: Path, files: Mapping[str, pd.DataFrame]) -> None:
    """A study's raw events files have these same names, and must never be replaced."""
    for name in files:
        if (path := folder / name).exists() and not _OURS.search(path.read_bytes()):
            raise InputError(
                f"{path} exists, and is not a file of regressors. Write to another folder, such "
                "as one under derivatives/."
            )


def write_events_file(events: pd.DataFrame, path: Path) -> None:
    write_csv(events, path, separator="\t", blank="n/a")


def event_files(table: pd.DataFrame, task: str) -> dict[str, pd.DataFrame]:
    """Return each file's rows, in order of onset, by its path inside a BIDS folder."""
    if not re.fullmatch("[A-Za-z0-9]+", task):
        raise InputError(f"A BIDS task name has only letters and digits, but this is {task!r}.")
    headers = {name_key(name): name for name in table}
    if absent := [name for name in TIMING if name not in headers]:
        raise InputError(
            f"Events files need the column {listed(absent)}. Name yours when you fit, as in "
            f"--column {absent[0]}=YOURS."
        )
    times = pd.DataFrame({name: _seconds(table, headers[name]) for name in TIMING[:2]})
    entities = {"sub": _labels(table, "subject", "sub"), "run": _runs(table, headers["run"])}
    if session := next((headers[name] for name in _SESSION if name in headers), None):
        entities["ses"] = _labels(table, session, "ses")
    rest = table.drop(columns=["subject", *(headers[name] for name in TIMING)])
    events = times.join(rest.astype(dict.fromkeys(rest.select_dtypes("bool"), int)))
    return dict(_split(events, pd.DataFrame(entities), task))


def _split(
    events: pd.DataFrame, entities: pd.DataFrame, task: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    for _, own in entities.groupby(list(entities.columns)):
        labels = own.iloc[0]
        place = [f"{key}-{labels[key]}" for key in ("sub", "ses") if key in labels]
        name = "_".join([*place, f"task-{task}", f"run-{labels['run']}", "events.tsv"])
        rows = events.loc[own.index].sort_values("onset", kind="stable")
        if len(twice := rows.index[rows["onset"].duplicated(keep=False)]):
            raise InputError(
                f"Rows {listed(twice + 1, 4)} would share an onset in {name}. If they come from "
                "different scans, tell those apart with a column `session` or with `run`."
            )
        yield "/".join([*place, "func", name]), rows


def _seconds(table: pd.DataFrame, name: str) -> pd.Series:
    """BIDS lets a duration be unknown, and an onset be negative."""
    seconds = pd.to_numeric(table[name], errors="coerce")
    wrong = seconds.isna()
    if name_key(name) == "duration":
        wrong = (wrong & ~is_blank(column_text(table[name]))) | (seconds < 0)
    _refuse(table, name, wrong, "a number of seconds")
    return seconds


def _runs(table: pd.DataFrame, name: str) -> pd.Series:
    runs = column_text(table[name]).str.removeprefix("run-")
    _refuse(table, name, ~runs.str.fullmatch("[0-9]+"), "a whole number")
    return runs


def _labels(table: pd.DataFrame, name: str, entity: str) -> pd.Series:
    text = column_text(table[name])
    labels = text.str.removeprefix(f"{entity}-").str.replace("[^A-Za-z0-9]", "", regex=True)
    _refuse(table, name, labels == "", "a label with letters or digits")
    # Some file systems take no notice of case.
    merged = text.groupby(labels.str.lower()).transform("nunique") > 1
    if merged.any():
        raise InputError(
            f"BIDS labels keep only letters and digits, so {name} "
            f"{listed(map(repr, text[merged].unique()))} would share files. Rename them."
        )
    return labels


def _refuse(table: pd.DataFrame, name: str, wrong: pd.Series, needed: str) -> None:
    if wrong.any():
        found, rows = column_text(table[name])[wrong].iloc[0], listed(table.index[wrong] + 1, 5)
        raise InputError(
            f"For events files, {name} must be {needed}, but is {found!r} (rows {rows})."
        )
