"""The trial list of an experiment, or the candidates of an adaptive one."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.lottery.columns import BLOCK, CANDIDATES, COLUMNS, SWITCH
from ambiguity_fit.lottery.events import event_sets
from ambiguity_fit.lottery.ladders import has_inner
from ambiguity_fit.lottery.task import TASK
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tasks.base import Design
from ambiguity_fit.tasks.reading import read_design

MAX_TRIALS = 5_000
# The columns that a session adds to those of its trials.
ADDED = ("trial", "lottery_side", "rt", "paid", "payment", "check_errors", "seed")

type TrialList = Design | PathLike | pd.DataFrame


def trial_list(design: TrialList, needed: Collection[str] = ()) -> pd.DataFrame:
    """Return a built-in design or the user's as a tidy table, with its `response` column."""
    if isinstance(design, str) and design in TASK.designs:
        design = TASK.designs[design]()
    if isinstance(design, str | os.PathLike) and (
        Path(design).suffix == ".nc" or Path(design, "fit.nc").exists()
    ):
        raise InputError(
            f"{design} is a saved fit. As the design, give a built-in one or a file of trials."
        )
    if isinstance(design, str | os.PathLike) and not (Path(design).exists() or Path(design).suffix):
        unknown = unknown_name("lottery design", str(design), TASK.designs)
        raise InputError(f"{unknown} Or give a CSV file of trials.")
    table = read_design(design.trials if isinstance(design, Design) else design, used=needed)
    unshown = {
        "bets on events": bool(event_sets(table)),
        "options with more than two outcomes": has_inner(table).any(),
        "lists in which the chance changes": (table["response"] == SWITCH).any(),
        "feedback on outcomes": BLOCK in table,
    }
    if kinds := [kind for kind, is_there in unshown.items() if is_there]:
        raise InputError(f"The browser study and adaptive sessions cannot show {listed(kinds)}.")
    table = table.drop(columns=CANDIDATES, errors="ignore").dropna(axis="columns", how="all")
    return table.rename(columns={k: f"design_{k}" for k in table if name_key(k) in ADDED})


def fixed_trials(design: TrialList) -> pd.DataFrame:
    """Return the one list that everybody gets."""
    table = trial_list(design)
    if "subject" in table:
        lists = [rows.drop(columns="subject") for _, rows in table.groupby("subject")]
        if len({rows.to_csv(index=False) for rows in lists}) > 1:
            raise InputError(
                f"The design has different lists for its {len(lists):,} subjects, and a study has "
                "one. Leave out the column subject, or write a study for each list."
            )
        table = _impersonal(lists[0].reset_index(drop=True))
    if "block" not in table:
        table = table.rename(columns={k: "block" for k in table if name_key(k) == "block"})
    return _not_too_long(table, "trials")


def candidate_trials(design: TrialList, needed: Collection[str] = ()) -> pd.DataFrame:
    """Return a list's distinct choices. Tidy columns and `needed` ones tell them apart."""
    table = trial_list(design, needed)
    if others := sorted(set(table["response"]) - {"choice"}):
        raise InputError(
            f"Adaptive trials are choices, but the candidates also ask for {listed(others)}. Give "
            "each a reference option, in ref_prize, or use a design of choices such as levy."
        )
    columns = identifying(table, needed)
    # A list with subjects is probably data, whose other columns may describe people.
    table = table[columns] if "subject" in table else table.drop(columns="response")
    return _not_too_long(table.drop_duplicates(columns, ignore_index=True), "different candidates")


def identifying(table: pd.DataFrame, needed: Collection[str]) -> list[str]:
    """Return the columns in which two candidates may differ."""
    telling = {*COLUMNS, *TASK.counterparts, *needed} - {"subject"}
    return [name for name in table if name in telling]


def as_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return rows of plain values, with None for a blank."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _impersonal(table: pd.DataFrame) -> pd.DataFrame:
    """Drop what may be about one subject or their session, so that nobody else inherits it."""
    recorded = {f"design_{name}" for name in ADDED if name != "trial"}
    others = table.drop(columns=[*identifying(table, ()), "response"])
    personal = [k for k in others if name_key(k) in recorded or others[k].nunique() == 1]
    return table.drop(columns=personal)


def _not_too_long(table: pd.DataFrame, noun: str) -> pd.DataFrame:
    if len(table) > MAX_TRIALS:
        raise InputError(f"There are {len(table):,} {noun}, and the limit is {MAX_TRIALS:,}.")
    return table
