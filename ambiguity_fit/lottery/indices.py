"""Measures that need no model: premiums, or Baillon's two indices where there are events."""

import itertools
from collections.abc import Sequence

import pandas as pd

from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.lottery.events import singles_of
from ambiguity_fit.lottery.outcomes import amounts
from ambiguity_fit.lottery.premiums import premiums
from ambiguity_fit.lottery.stated import as_numbers
from ambiguity_fit.lottery.task import TASK
from ambiguity_fit.tables.cells import column_text, name_key
from ambiguity_fit.tasks.reading import read
from ambiguity_fit.tasks.trials import Trials

_HOW = (
    "Name three events and their three unions, as in red, green, blue, red+green, red+blue and "
    "green+blue, or as in E1, E2, E3, E12, E13 and E23."
)


def ambiguity_indices(
    trials: Trials | pd.DataFrame | PathLike, by: str | Sequence[str] = (), *, event: str = "event"
) -> pd.DataFrame:
    """Return each subject's attitude to ambiguity, with no model.

    For choices, prices and matching probabilities, this is a `premium` in percentage points, from
    answers to masks and to known odds at the same prizes. It is the mean over the person's `masks`.
    Where somebody never switched, `lower` and `upper` give the range that their answers allow.

    For bets on three events and their unions, these are Baillon's two indices. With `ms` and `mc`
    the mean matching probability of the single events and of the unions, aversion is 1 - ms - mc
    and insensitivity is 1 - 3 (mc - ms). Repeats of an event are averaged first, and an interval
    counts as its middle. Both are blank where any of the six has no answer, and `missing` names
    those.

    Args:
        trials: The output of `read`, or a tidy table.
        by: Columns to split each subject's trials by, such as a source, a visit or "mask".
        event: The column that names the event that was bet on. It is blank on other trials.
    """
    trials = trials if isinstance(trials, Trials) else read(trials)
    if trials.task != TASK.name:
        raise InputError(f"These measures are for lotteries, and these are {trials.task} trials.")
    table = as_numbers(whole := trials.numbered)
    split = [
        k for name in ([by] if isinstance(by, str) else by) for k in TASK.aliases.get(name, [name])
    ]
    keys = list(dict.fromkeys(_header(table, name) for name in ("subject", *split)))
    is_natural = (
        "matching_p" in table
        and (table["p_low"] < table["p_high"])[table["matching_p"].notna()].any()
    )
    if event == "event" and not (is_natural and event in map(name_key, table)):
        return premiums(whole, whole[keys])
    names = column_text(table[_header(table, event)]).str.strip()
    table = table[names != ""].assign(**{"@event": names})
    if "matching_p" not in table or table["matching_p"].isna().all():
        raise InputError(f"No trial has both an {event} and a matching_p. {_HOW}")
    if (amounts(table)["prize"] < amounts(table)["other"]).any():
        raise InputError(
            "Some events bring the worse outcome. The indices need bets that win on their event."
        )
    parts = {name: tuple(singles_of(name)) for name in table["@event"].unique()}
    rows = []
    for key, bets in table.groupby(keys, sort=False, dropna=False):
        singles = sorted({single for name in bets["@event"].unique() for single in parts[name]})
        if len(singles) > 3 or any(len(parts[name]) > 2 for name in bets["@event"].unique()):
            raise InputError(
                f"Subject {key[0]} has the events {listed(bets['@event'].unique())}. {_HOW} If "
                "there are several sets of six, split them with --by."
            )
        answers = bets["matching_p"].groupby(bets["@event"].map(parts).map("+".join)).mean()
        unions = ["+".join(pair) for pair in itertools.combinations(singles, 2)]
        answers = answers.reindex([*singles, *unions])
        missing = [*answers.index[answers.isna()], *(["a third event"] if len(singles) < 3 else [])]
        means = (None, None) if missing else (answers[singles].mean(), answers[unions].mean())
        rows.append((*key, *means, listed(missing)))
    indices = pd.DataFrame(rows, columns=[*keys, "ms", "mc", "missing"])
    ms, mc = (indices.pop(name).astype(float) for name in ("ms", "mc"))
    missing = indices.pop("missing")
    return indices.assign(
        aversion=1 - ms - mc, insensitivity=1 - 3 * (mc - ms), ms=ms, mc=mc, missing=missing
    )


def _header(table: pd.DataFrame, name: str) -> str:
    for header in table:
        if name_key(header) == name_key(name):
            return header
    raise InputError(unknown_name("column", name, table))
