"""Regressors as BIDS events files: one for each scan, with a sidecar that describes its columns."""

import json
import re
from pathlib import Path

import pandas as pd

from ambiguity_fit.analysis.regressors import MEANINGS
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike
from ambiguity_fit.outputs import Output
from ambiguity_fit.tables.cells import NO_LABEL, column_text, is_blank, name_key
from ambiguity_fit.tasks.schemas import schema_of

TIMING = ("onset", "duration")
# The entities of a functional scan, in the order of the specification, and their columns.
_ENTITIES = {
    "sub": ["subject"],
    "ses": ["session", "ses", "visit"],
    "task": ["task"],
    "acq": ["acq"],
    "ce": ["ceagent"],
    "rec": ["rec"],
    "dir": ["dir"],
    "run": ["run"],
}
_LABEL = "A-Za-z0-9+"


def has_timing(table: pd.DataFrame) -> bool:
    return set(TIMING) <= set(map(name_key, table.columns))


def write_events(
    table: pd.DataFrame, folder: PathLike, task: str | None = None, *, overwrite: bool = False
) -> list[Path]:
    """Write the output of `regressors` as BIDS events files with sidecars. Return the .tsv paths.

    It needs the columns `onset` and `duration`, in seconds. The columns `session` (or `visit`),
    `task`, `acq`, `ceagent`, `rec`, `dir` and `run` tell scans apart, where there are any. Nothing
    is written unless every row can be placed.

    Args:
        table: The output of `regressors`.
        folder: The root of a BIDS folder.
        task: The task's name. By default the column `task`, or else "ambiguity".
        overwrite: Also replace files that this package did not write, or that were edited since.
    """
    files = event_files(table, task)
    Output(Path(folder), "regressors", overwrite).write(files)
    return [Path(folder) / name for name in files if name.endswith(".tsv")]


def event_files(table: pd.DataFrame, task: str | None) -> dict[str, bytes]:
    """Return the contents of each file, by its path inside a BIDS folder."""
    table = table.reset_index(drop=True)
    headers = {name_key(name): name for name in table}
    if absent := [name for name in TIMING if name not in headers]:
        raise InputError(
            f"Events files need the column {listed(absent)}. Name yours when you fit, as in "
            f"--column {absent[0]}=YOURS."
        )
    entities = _entities(table, headers, task)
    times = pd.DataFrame({name: _seconds(table, headers[name]) for name in TIMING})
    rest = table.drop(columns=[headers[k] for k in ("subject", *TIMING, "run") if k in headers])
    events = times.join(rest.astype(dict.fromkeys(rest.select_dtypes("bool"), int)))
    sidecar, files = _sidecar(events), dict[str, bytes]()
    for _, scan in entities.groupby(list(entities.columns)):
        parts = {key: f"{key}-{label}" for key, label in scan.iloc[0].items() if label}
        name = "_".join([*parts.values(), "events"])
        rows = events.loc[scan.index].sort_values("onset", kind="stable")
        if len(twice := rows.index[rows["onset"].duplicated(keep=False) & rows["onset"].notna()]):
            raise InputError(
                f"Rows {listed(twice + 1, 4)} would share an onset in {name}.tsv. If they come "
                "from different scans, tell those apart with a column `session`, `task` or `run`."
            )
        path = "/".join([*(parts[key] for key in ("sub", "ses") if key in parts), "func", name])
        # Programs read these files, so text is not escaped against spreadsheet formulas.
        text = rows.to_csv(sep="\t", na_rep="n/a", index=False, lineterminator="\n")
        files |= {f"{path}.tsv": text.encode(), f"{path}.json": sidecar}
    return files


def unfit_ids(table: pd.DataFrame) -> list[str]:
    """Return the subjects whose id leaves no BIDS label, or the same one as another's."""
    text = column_text(table["subject"])
    labels = _bare(text, "sub")
    return text[(labels == "") | _is_merged(text, labels)].unique().tolist()


def _entities(table: pd.DataFrame, headers: dict[str, str], task: str | None) -> pd.DataFrame:
    """Return each row's labels, which are empty where its scan has no such entity."""
    if task is not None and not re.fullmatch(f"[{_LABEL}]+", task):
        raise InputError(f"A BIDS task name has only letters, digits and +, but this is {task!r}.")
    scans = pd.DataFrame("", table.index, list(_ENTITIES), dtype="str")
    for entity, names in _ENTITIES.items():
        if header := next((headers[name] for name in names if name in headers), None):
            scans[entity] = _labels(table, header, entity)
    if task and scans["task"].nunique() > 1:
        raise InputError(
            f"The column task tells scans apart ({listed(scans['task'].unique())}), so they cannot "
            f"all be called {task!r}. Give no task name or, for one scan, rename the column."
        )
    return scans.assign(task=task or scans["task"].replace("", "ambiguity"))


def _labels(table: pd.DataFrame, name: str, entity: str) -> pd.Series:
    text = column_text(table[name])
    text = text if entity == "sub" else text.mask(is_blank(text, NO_LABEL), "")
    if entity == "run":
        runs = text.str.removeprefix("run-")
        _refuse(table, name, ~runs.str.fullmatch("[0-9]*"), "a whole number")
        return runs
    labels = _bare(text, entity)
    _refuse(table, name, (labels == "") & (text != ""), "a label with letters or digits")
    if (merged := _is_merged(text, labels)).any():
        raise InputError(
            f"BIDS labels keep only letters, digits and +, so {name} "
            f"{listed(map(repr, text[merged].unique()))} would share files. Rename them."
        )
    return labels


def _bare(text: pd.Series, entity: str) -> pd.Series:
    return text.str.removeprefix(f"{entity}-").str.replace(f"[^{_LABEL}]", "", regex=True)


def _is_merged(text: pd.Series, labels: pd.Series) -> pd.Series:
    """Whether different texts share a label, ignoring case as some file systems do."""
    return text.groupby(labels.str.lower()).transform("nunique") > 1


def _seconds(table: pd.DataFrame, name: str) -> pd.Series:
    """Read onsets or durations. BIDS allows either to be blank, and an onset to be negative."""
    seconds = pd.to_numeric(table[name], errors="coerce")
    wrong = seconds.isna() & ~is_blank(column_text(table[name]))
    if name_key(name) == "duration":
        wrong |= seconds < 0
    _refuse(table, name, wrong, "a number of seconds")
    return seconds


def _sidecar(events: pd.DataFrame) -> bytes:
    tidy = schema_of(None, events.columns).columns

    def meaning(name: str) -> str:
        if name in tidy:
            return tidy[name].meaning
        is_users_column = f"model_{name}" in events
        described_as = None if is_users_column else MEANINGS.get(re.sub("^(model_)+", "", name))
        return described_as or "a column of the study's own files"

    described = {name: {"Description": meaning(name)} for name in events.columns.drop(list(TIMING))}
    return (json.dumps(described, indent=2, ensure_ascii=False) + "\n").encode()


def _refuse(table: pd.DataFrame, name: str, wrong: pd.Series, needed: str) -> None:
    if wrong.any():
        value, rows = column_text(table[name])[wrong].iloc[0], listed(table.index[wrong] + 1, 5)
        raise InputError(
            f"For events files, {name} must be {needed}, but is {value!r} (rows {rows})."
        )
