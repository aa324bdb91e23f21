"""A subject's runs of the task, which must not be pooled if one repeats another.

A run ends with its file. Inside a file, it ends at the next header or list of JSON, or where the
number of the trial falls back.
"""

import re
from collections.abc import Iterable
from itertools import combinations
from statistics import median_low
from typing import NamedTuple

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables.cells import name_key, parse_numbers
from ambiguity_fit.tables.layouts.layout import RUN
from ambiguity_fit.tables.record import Log, counted
from ambiguity_fit.tables.rows import LINE, PLACE, Place, Rows
from ambiguity_fit.tables.schema import Schema

# BIDS fields that tell a subject's scans apart. Two versions of one scan have the same answers.
SCANS = ("acq", "ceagent", "rec", "dir")
TRAITS = ("sex", "gender", "age", "group")
# Columns that, by differing between two runs, say that one person was tested more than once.
_OCCASIONS = ("session", "visit", "run", "block", "task", "acq", "dir", "condition", "trial")
_COUNTER = re.compile(r"(trial|round)_?(index|idx|n|nr|no|num|number|count)?|trials?\.thisn")
_MOST_FALLS = 0.25  # beyond this share of steps, a column names trials and does not count them


class _Run(NamedTuple):
    place: Place
    lines: list[int]
    values: dict[str, set]


def note_restarts(rows: Rows) -> None:
    """Tell a sheet's Place where the number of the trial falls back."""
    for name in _counters(rows)[:1] if len(rows.frame) else ():
        steps = parse_numbers(rows[name], ".").dropna().diff()
        if (steps < 0).sum() <= _MOST_FALLS * (steps > 0).sum():
            rows[PLACE].iloc[0].starts.update(rows[LINE][steps.index[steps < 0]])


def with_runs_numbered(rows: Rows, names: Iterable[str]) -> Rows:
    """Fill in the columns that a layout takes from RUN, with each subject's count from 1."""
    numbered = {}
    for name in (name for name in names if name in rows):
        runs = _runs(rows.frame).groupby(rows["subject"]).rank(method="dense").astype(int)
        numbered[name] = runs.astype("str").where(rows[name].str.startswith(RUN), rows[name])
    return rows.assign(**numbered)


def marks_of_runs(rows: Rows) -> pd.Series:
    """Return text that differs between runs, to stand in until the subjects are known."""
    return f"{RUN} {rows.file} " + _runs(rows.frame).astype("str")


def with_first_visits(rows: Rows, schema: Schema, log: Log) -> Rows:
    """Sessions that were saved with no visit, beside others that have one, are of the first."""
    if "visit" not in rows:
        return rows
    lacks = (rows["visit"].fillna("") == "") & schema.in_session(rows.frame)
    if lacks.any():
        who = counted(rows["subject"][lacks].nunique(), "subject")
        log.notes.append(f"Sessions that name no visit are taken as visit 1, for {who}.")
    return rows.assign(visit=rows["visit"].mask(lacks, "1"))


def check_runs(rows: Rows, schema: Schema, log: Log) -> None:
    """Refuse two runs with one id, when they may be two people, or one person counted twice."""
    runs = _runs(rows.frame)
    counts = runs.groupby(rows["subject"], sort=False).agg(["nunique", "size"])
    files = rows.frame[["subject", PLACE]].drop_duplicates()["subject"].value_counts()
    # Where everybody's file has several runs, those are the blocks of the study.
    is_unusual = (counts > counts.agg(median_low)).all(axis="columns") | (len(counts) == 1)
    suspects = counts.index[(is_unusual & (counts["nunique"] > 1)) | (files[counts.index] > 1)]
    if suspects.empty:
        return
    occasions = [name for name in rows.columns if name_key(name).startswith(_OCCASIONS)]
    occasions = [name for name in occasions if not name_key(name).endswith(("time", "onset"))]
    occasions += _counters(rows)
    traits = [name for name in rows.columns if name_key(name) in TRAITS]
    scans = [name for name in SCANS if name in rows]
    frame = rows.frame[rows["subject"].isin(suspects)]
    in_sessions = set(frame["subject"][schema.in_session(frame)])
    conflicts, twice = [], []
    for subject, own in _by_subject(frame, runs, [*occasions, *scans, *traits], schema).items():
        for first, second in combinations(own, 2):
            one, other = first.values, second.values
            is_begun_again = len(counts) > 1 or len(first.lines) < len(second.lines)
            if first.place is second.place and not (is_unusual[subject] and is_begun_again):
                continue
            differing = {k for k in one if one[k] and other[k] and one[k].isdisjoint(other[k])}
            conflicts += [f"{name} of {subject!r}" for name in traits if name in differing]
            is_other_scan = one["answered"] != other["answered"] and any(
                one[k] != other[k] for k in scans
            )
            if subject in in_sessions:  # Prolific gives a new session_id to somebody who restarts
                differing -= {"offered", "session_id"}
            if differing.isdisjoint([*occasions, "offered"]) and not is_other_scan:
                twice.append((subject, first, second))
    if twice:
        raise _same_trials_twice(twice)
    if joined := (files > 1).sum():
        log.notes.append(
            f"Joined the trials of {counted(joined, 'subject')} from more than one file, by id."
        )
    if conflicts:
        log.warnings.append(
            f"Files disagree about the {listed(dict.fromkeys(conflicts))}. "
            "Is each of these ids one person?"
        )


def _counters(rows: Rows) -> list[str]:
    return [name for name in rows.columns if _COUNTER.fullmatch(name_key(name))]


def _runs(frame: pd.DataFrame) -> pd.Series:
    """Number the runs of all rows, in input order."""
    runs, before, lines = np.zeros(len(frame), int), 0, frame[LINE].to_numpy()
    for place, positions in frame.groupby(PLACE, sort=False).indices.items():
        runs[positions] = before + np.searchsorted(sorted(place.starts), lines[positions], "right")
        before += len(place.starts) + 1
    return pd.Series(runs, frame.index)


def _by_subject(
    frame: pd.DataFrame, runs: pd.Series, names: list[str], schema: Schema
) -> dict[str, list[_Run]]:
    """Return each subject's runs, with the values that some columns have in them."""
    stimuli = [name for name in schema.named("label", "number") if name in frame]
    answers = [name for name in schema.named("response") if name in frame]
    frame = frame[list(dict.fromkeys(["subject", PLACE, LINE, *names]))].assign(
        offered=pd.util.hash_pandas_object(frame[stimuli], index=False),
        answered=pd.util.hash_pandas_object(frame[stimuli + answers], index=False),
    )
    found: dict[str, list[_Run]] = {}
    for (subject, _), trials in frame.groupby(["subject", runs[frame.index]], sort=False):
        values = {name: set(trials[name].dropna().tolist()) - {""} for name in frame.columns[3:]}
        run = _Run(trials[PLACE].iloc[0], trials[LINE].tolist(), values)
        found.setdefault(subject, []).append(run)
    return found


def _same_trials_twice(pairs: list[tuple[str, _Run, _Run]]) -> InputError:
    (subject, first, second), *rest = pairs
    shares_none = first.values["offered"].isdisjoint(second.values["offered"])
    on = "as whole sessions" if shares_none else "on the same trials"
    if first.place is second.place:
        runs = (
            f"{counted(len(run.lines), 'trial')} ({run.place.at(*run.lines)})"
            for run in pairs[0][1:]
        )
        start = f"Subject {subject!r} has two runs {on}, of {' and of '.join(runs)}."
        remove = "delete its rows"
    else:
        both = f"{first.place.name} and {second.place.name}"
        start = f"Subject {subject!r} is in both {both}, {on}"
        start += (
            " with the same answers. If one file repeats the other, leave it out."
            if first.values["answered"] == second.values["answered"]
            else " with different answers. If these are two people, give each file a [[source]] "
            "with its own subject `prefix` in a layout."
        )
        remove = "move it away"
    places = (
        f"{who!r} in {' and '.join(dict.fromkeys([one.place.name, other.place.name]))}"
        for who, one, other in rest
    )
    others = f" The same goes for {listed(dict.fromkeys(places), 50)}." if rest else ""
    return InputError(
        f"{start} If one person was tested twice, add --column run={RUN}. If a run was aborted and "
        f"begun again, {remove}.{others}"
    )
