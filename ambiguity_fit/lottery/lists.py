"""Choices that make up a price list, a bisection or a staircase, collapsed to one interval each.

A list with one switch is one answer. Treating its rows as independent would overstate precision.
"""

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.lottery.chance_lists import chance_offers
from ambiguity_fit.lottery.columns import (
    AMOUNTS,
    BLOCK,
    CANDIDATES,
    COLUMNS,
    IN_LIST,
    SAME_CHANCE,
    SWITCH,
    is_masked,
)
from ambiguity_fit.lottery.ladders import has_inner
from ambiguity_fit.lottery.list_signs import LEAST_ROWS, found_lists
from ambiguity_fit.lottery.outcomes import amounts
from ambiguity_fit.tables.intervals import list_text
from ambiguity_fit.tables.layouts.layout import Lists
from ambiguity_fit.tables.layouts.rules import find_column
from ambiguity_fit.tables.record import Log, counted
from ambiguity_fit.tables.rows import LINE, PLACE, Rows

_LOTTERY = ["p_low", "p_high", "prize", "other", "urn", "bet_on", "event", "draws", "hits"]
_LOTTERY += [name for name in COLUMNS if name.startswith(("outcome_", "chance_"))]
_OF_A_CHOICE = [name for name in COLUMNS if name.startswith(("ref_", "choice", "catch_", IN_LIST))]
_FOUND = (
    "The choices are in order and seldom switch twice, so they were read as price lists. If each "
    f"was made by itself, add --set {IN_LIST}=0. "
)


def collapse(rows: Rows, settings: Lists | None, log: Log) -> Rows:
    """Replace each list that has one switch at most by a row with its interval.

    With no settings, the lists are those that the column IN_LIST or the choices themselves show.
    """
    if "choice" not in rows:
        if settings:
            raise InputError(f"[lists] collapses choices, but {rows.file} has no column 'choice'.")
        return rows
    frame, lottery = rows.frame, [name for name in _LOTTERY if name in rows]
    by = [find_column(rows, name, "under [lists]") for name in settings.by] if settings else []
    steps, lists = _steps(frame, by, bool(settings) or IN_LIST in rows), None
    may_find = CANDIDATES not in rows and "ref_source" not in rows
    if may_find and len(turned := _turned_steps(frame)):
        _refuse_turned(rows, found_lists(rows, turned, False))
    if not settings:
        if is_told := IN_LIST in rows and bool((frame[IN_LIST] == 1).any()):
            steps = steps[frame[IN_LIST][steps.index] == 1]
        elif steps.empty or not may_find:
            return rows
        lists = found_lists(rows, steps, is_told)
        if lists is not None and lists.empty:
            return rows
    if lists is not None:
        steps = steps.loc[lists.index].assign(list=lists)
    else:
        _check_lists(rows, steps, settings or Lists())
    if IN_LIST in rows:  # what is left stays as it is when the tidy table is read again
        frame = frame.assign(**{IN_LIST: 0.0})

    lists = steps.assign(
        low=steps["offer"].where(steps["choice"] == 1),
        high=steps["offer"].where(steps["choice"] == 0),
        kind=_numbered(frame, lottery).mask(steps["response"] == SWITCH, _numbered(frame, AMOUNTS)),
        row=steps.index,
    ).groupby("list")
    intervals = lists.agg(
        {"low": "max", "high": "min"}
        | dict.fromkeys(["response", "kind", "row", SAME_CHANCE], "first")
    )
    offered = lists["offer"].agg(list_text).astype("str")
    # In a bisection the offers differ between people, so there is no fixed list to record.
    is_fixed = offered.groupby([intervals["kind"], intervals["response"]]).transform("nunique") == 1
    intervals["values"] = offered.where(is_fixed)
    unclear = intervals["low"] >= intervals["high"]
    _report(frame, steps, frame.loc[intervals.loc[unclear, "row"], "subject"], len(intervals), log)
    if not settings and IN_LIST not in rows:
        log.notes[-1] = _FOUND + log.notes[-1]
    members = steps.loc[~steps["list"].map(unclear), "list"]
    return Rows(_replaced(frame, members, intervals[~unclear], log), rows.origins)


def may_pass_for_lists(table: pd.DataFrame) -> bool:
    """Whether a table of choices sets one lottery against as many offers as a list has."""
    if not {"choice", "ref_p", "ref_other"} <= set(table) or "ref_source" in table:
        return False
    frame = table.assign(**amounts(table))
    found = (x for x in (_steps(frame, [], False), _turned_steps(frame)) if len(x))
    return any(steps.groupby("list")["offer"].nunique().max() >= LEAST_ROWS for steps in found)


def _turned_steps(frame: pd.DataFrame) -> pd.DataFrame:
    """As `_steps`, for the choices in which the lottery is the offer and the reference is not."""
    is_sure = (frame["p_low"] == 1) & (frame["ref_p"] < 1)
    rows = frame[is_sure | (is_masked(frame, "ref_") & ~is_masked(frame))]
    if rows.empty:
        return rows
    names = {name: f"ref_{name}" for name in _LOTTERY}
    turned = rows.rename(columns=names | {ref: name for name, ref in names.items()})
    edges = {k: turned.get(k, rows["ref_p"]).fillna(rows["ref_p"]) for k in ("p_low", "p_high")}
    return _steps(turned.assign(**edges, ref_p=rows["p_low"], choice=1 - rows["choice"]), [], False)


def _refuse_turned(rows: Rows, lists: pd.Series | None) -> None:
    if lists is not None and len(lists):
        raise InputError(
            f"{rows.where(rows.frame.index.isin(lists.index))}: these look like price lists, but "
            "their offers are given as the lottery. Give the offers as ref_prize and ref_p, and "
            "the option that stays the same as the lottery. If people made each choice by itself, "
            f"add --set {IN_LIST}=0."
        )


def _steps(frame: pd.DataFrame, by: list[str], is_told: bool) -> pd.DataFrame:
    """Return the choices of one person and lottery that have several offers, as a `list` each.

    Among the others, the offer may be the lottery's own chance.
    """
    asking = _numbered(frame, [k for k in ("subject", PLACE, *_LOTTERY, *by) if k in frame])
    steps = (
        _offers(frame, asking).assign(asking=asking, choice=frame["choice"]).dropna(subset="offer")
    )
    steps = _varied(steps.assign(list=_numbered(steps, ["asking", "response"])))
    rest = frame[_is_usable(frame) & ~frame.index.isin(steps.index)]
    keys = [k for k in ("subject", PLACE, *AMOUNTS, *by) if k in frame]
    chances = _varied(chance_offers(rest, False).assign(list=_numbered(rest, keys)))
    # A fixed reference is also how choices are made one by one, so such lists must be announced.
    if is_told and steps.empty and chances.empty:
        chances = _varied(chance_offers(rest, True).assign(list=_numbered(rest, [*keys, "ref_p"])))
    chances["list"] += len(frame)
    return pd.concat([steps, chances]).sort_index()


def _varied(steps: pd.DataFrame) -> pd.DataFrame:
    return steps[steps.groupby("list")["offer"].transform("nunique") > 1]


def _is_usable(frame: pd.DataFrame) -> pd.Series:
    """Whether each choice could be a row of some list."""
    usable = ~is_masked(frame, "ref_") & (frame["prize"] != frame["other"])
    usable &= frame.filter(["catch_answer", BLOCK]).isna().all(axis="columns")
    return usable & (frame[IN_LIST] != 0) if IN_LIST in frame else usable


def _check_lists(rows: Rows, steps: pd.DataFrame, settings: Lists) -> None:
    if steps.empty:
        raise InputError(
            f"There is no list in {rows.file}. In a list, one lottery is set against several "
            "sure amounts (ref_prize), or against several known chances (ref_p) of its own prize. "
            "Or the two options stay the same, and the chance changes."
        )
    if not settings.staircase:
        rows.refuse(
            rows.frame.index.isin(steps.index[steps.duplicated(["list", "offer"])]),
            "subject",
            "That person met the same offer for the same lottery before. If these are several "
            'lists, name the column that tells them apart, as in by = "list" under [lists] in a '
            "layout. If it is one staircase, add staircase = true there.",
        )


def _numbered(frame: pd.DataFrame, keys: list[str]) -> pd.Series:
    return frame.groupby(keys, dropna=False, sort=False).ngroup()


def _offers(frame: pd.DataFrame, asking: pd.Series) -> pd.DataFrame:
    """Return which `response` each choice is a step towards, and its `offer` on that scale."""
    prize, other, ref, chance = (frame[k] for k in ("prize", "other", "ref_prize", "ref_p"))
    usable = _is_usable(frame)
    sure = usable & (chance == 1)
    matched = (usable & ~has_inner(frame)) & (
        ((ref == prize) & (frame["ref_other"] == other))
        | ((ref == other) & (frame["ref_other"] == prize))
    )
    # A sure offer of the whole prize fits both kinds of list, so the other offers decide.
    matched &= ~sure | (matched & ~sure).groupby(asking).transform("any")
    of_better = chance.where(ref > frame["ref_other"], 1 - chance).round(12)
    return pd.DataFrame(
        {
            "response": np.where(matched, "matching_p", "ce"),
            "offer": of_better.where(matched, ref.where(sure)),
        }
    )


def _replaced(
    frame: pd.DataFrame, members: pd.Series, lists: pd.DataFrame, log: Log
) -> pd.DataFrame:
    """Put each list's interval in the place of its first row."""
    carried = [name for name in frame if name not in (*COLUMNS, PLACE, LINE)]
    steady = frame.loc[members.index, carried].groupby(members).nunique() <= 1
    whole, switches = frame.loc[lists["row"]].set_axis(lists.index), lists["response"] == SWITCH
    first = whole.drop(columns=_OF_A_CHOICE, errors="ignore")
    if switches.any():
        reference = whole[["ref_prize", "ref_other", "ref_p"]].where(switches, axis="index")
        first = first.assign(**reference, **{SAME_CHANCE: lists[SAME_CHANCE]})
    first[carried] = first[carried].where(steady, "")
    for response, edges in lists.groupby("response"):
        low, high = COLUMNS[response].edges
        first = first.assign(**{low: edges["low"], high: edges["high"]})
    if lists["values"].notna().any():
        first["list_values"] = lists["values"]
    if changing := [name for name in carried if not steady[name].all()]:
        log.notes.append(f"Blank for a list within which they change: {listed(changing, 20)}.")
    rest = frame.drop(index=members.index)
    parts = [first.set_axis(lists["row"]), *([rest] if len(rest) else [])]
    return pd.concat(parts).sort_index().reset_index(drop=True)


def _report(frame: pd.DataFrame, steps: pd.DataFrame, unclear: pd.Series, n: int, log: Log) -> None:
    said = [f"Of {counted(n, 'list')}, {n - len(unclear):,} became one interval each."]
    if len(unclear):
        counts = unclear.value_counts()
        said.append(
            f"The other {len(unclear):,} switch more than once or the wrong way, and stay choices. "
            f"They belong to {counted(len(counts), 'subject')}: "
            f"{listed((f'{who} ({count})' for who, count in counts.items()), 50)}."
        )
    if skipped := steps["choice"].isna().sum():
        said.append(f"The lists have {counted(skipped, 'row')} with no answer.")
    if alone := frame["choice"].drop(index=steps.index).count():
        said.append(f"Also kept: {counted(alone, 'choice')} outside any list.")
    log.notes.append(" ".join(said))
