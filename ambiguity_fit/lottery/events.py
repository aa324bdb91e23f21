"""Events that people bet on, such as the colours of Ellsberg's urn or ranges of temperature.

An urn's single events exclude each other and cover everything. What the masks show of them is
known, and the rest of the chance is shared among the hidden ones.
"""

import itertools
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.lottery.columns import COLUMNS, SIDES, is_masked, label
from ambiguity_fit.tables.cells import column_text, name_key
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import refuse_lookalike

MAX_EVENTS = 8
_TOLERANCE = 0.011  # a third may be typed as 0.33
_LEAST_EVENTS = 5  # for one answer to them all to be no chance
_BITS, _SIZES = 2**12, 16


class EventSet(NamedTuple):
    """An urn's hidden single events, by their keys, and the chance that they share."""

    names: dict[str, str]
    chance: float
    parts: dict[str, tuple[str, ...]]  # the singles of each event, as the table spells it


def event_code(
    number: np.ndarray | int, size: np.ndarray | int, bits: np.ndarray | int
) -> np.ndarray:
    """Pack which of a set's `size` hidden events a bet is on. Set 0 has no belief."""
    return np.asarray((number * _SIZES + size) * _BITS + bits)


def decoded(code: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Undo `event_code`. A mask that has no events has a size of 0."""
    rest, bits = np.divmod(np.asarray(code, int), _BITS)
    return *np.divmod(rest, _SIZES), bits


def complement(code: np.ndarray) -> np.ndarray:
    return np.asarray(code, int) ^ (2 ** decoded(code)[1] - 1)


def singles_of(event: str, known: Collection[str] = ()) -> dict[str, str]:
    """Return the key and the spelling of each single event in one such as up+flat or E12."""
    parts = [part.strip() for part in event.split("+")]
    if len(parts) == 1 and (numbered := re.fullmatch(r"(\D*)([1-8]{2,7})", parts[0])):
        split = [numbered[1] + digit for digit in numbered[2]]
        is_union = re.fullmatch("[123]{2}", numbered[2]) or all(
            x.casefold() in known for x in split
        )
        parts = split if is_union and len(set(split)) == len(split) else parts
    return dict(sorted((part.casefold(), part) for part in parts))


def event_sets(table: pd.DataFrame) -> dict[str, EventSet]:
    """Return each urn whose masks are what its events imply. Any other keeps its masks as given."""
    if "event" not in table:
        return {}
    bets = pd.concat([_bets(table, side) for side in SIDES]).drop_duplicates()
    masked = bets["low"] < bets["high"]
    # A known chance needs no urn, so one that has none may describe any.
    shown, found = bets[~masked & (bets["event"] != "")], {}
    for urn, own in bets[masked].groupby("urn"):
        if (own["event"] != "").all() and (own["colour"] == "").all():
            found[urn] = _set_of(pd.concat([own, shown[shown["urn"].isin([urn, ""])]]))
    return {str(urn): events for urn, events in found.items() if events}


def _bets(table: pd.DataFrame, side: str) -> pd.DataFrame:
    low, high = (table.get(f"{side}p_{end}", table.get(f"{side}p", 1.0)) for end in ("low", "high"))
    labels = {"urn": "urn", "event": "event", "colour": "bet_on"}
    named = {k: column_text(label(table, side + name)) for k, name in labels.items()}
    return pd.DataFrame({**named, "low": low, "high": high})


def _set_of(bets: pd.DataFrame) -> EventSet | None:
    known = {event.casefold() for event in bets["event"]}
    parts = {event: singles_of(event, known) for event in bets["event"].unique()}
    names = dict(sorted(pair for each in reversed(parts.values()) for pair in each.items()))
    if not 2 <= len(names) <= MAX_EVENTS:
        return None
    has = np.array([[key in parts[event] for key in names] for event in bets["event"]])
    low, high = bets["low"].to_numpy(), bets["high"].to_numpy()
    chance, ways = (high - low).max(), []
    every = itertools.product([True, False], repeat=len(names))
    for hidden in map(np.array, itertools.islice(every, 1) if chance == 1 else every):
        inside = has[:, hidden].sum(axis=1)
        is_whole = inside == hidden.sum()
        width = chance * ((inside > 0) & ~is_whole)
        if hidden.sum() > 1 and np.allclose(high - low, width, 0, _TOLERANCE):
            rows = np.vstack([has[:, ~hidden], np.ones(len(names) - hidden.sum())])
            sums = np.r_[low - chance * is_whole, 1 - chance]
            if np.allclose(rows @ np.linalg.lstsq(rows, sums)[0], sums, 0, _TOLERANCE):
                ways.append(hidden)
    if len(ways) != 1:
        return None
    hidden_names = dict(itertools.compress(names.items(), ways[0]))
    return EventSet(hidden_names, float(chance), {k: tuple(x) for k, x in parts.items()})


def event_columns(fitted: pd.DataFrame, table: pd.DataFrame, losses: dict[str, pd.Series]) -> dict:
    """Return each option's `event`, as the code of those that bring its better outcome."""
    if not (sets := event_sets(fitted)):
        return {}
    columns: dict[str, object] = {}
    for side in SIDES:
        bets, code = _bets(table, side), np.zeros(len(table), int)
        masked = bets[bets["low"] < bets["high"]].reset_index(names="row")
        for (urn, event), rows in masked.groupby(["urn", "event"]):
            if urn in sets:
                at = table.index.get_indexer(rows["row"])
                code[at] = _code(event, list(sets).index(urn) + 1, sets[urn], rows)
        columns[f"{side}event"] = np.where(losses[side], complement(code), code)
    names = [
        f"{number}\t{events.chance}\t{urn if len(sets) > 1 else ''}\t{name}"
        for number, (urn, events) in enumerate(sets.items(), start=1)
        for name in events.names.values()
    ]
    return columns | {"events": pd.Categorical.from_codes(np.zeros(len(table), int), names)}


def _code(event: str, number: int, events: EventSet, bets: pd.DataFrame) -> np.ndarray:
    every = {key for parts in events.parts.values() for key in parts}
    singles = singles_of(event, every)
    bits = sum(2**k for k, key in enumerate(events.names) if key in singles)
    is_like = np.allclose(bets["high"] - bets["low"], events.chance, 0, _TOLERANCE)
    if not (singles.keys() <= every and 0 < bits < 2 ** len(events.names) - 1 and is_like):
        raise InputError(
            f"The event {event!r} in rows {listed(bets['row'] + 1)} does not suit the fit, whose "
            f"hidden events are {listed(events.names.values())} and share a chance of "
            f"{events.chance:.3g}."
        )
    return event_code(number, len(events.names), bits)


def unmoved(table: pd.DataFrame, cells: pd.DataFrame) -> pd.Series:
    """Return the answers of people who state one value for every natural event of a set."""
    natural = [urn for urn, events in event_sets(table).items() if events.chance == 1]
    is_bet = label(table, "urn").isin(natural) & is_masked(table) & (cells["response"] != "choice")
    if not is_bet.any():
        return is_bet
    bets = cells.assign(event=table["event"])[is_bet]
    counts = bets.groupby([table["subject"], label(table, "urn")])[["event", "answer"]].transform(
        "nunique"
    )
    is_unmoved = (counts["event"] >= _LEAST_EVENTS) & (counts["answer"] == 1)
    return is_unmoved.reindex(table.index, fill_value=False)


def describe_events(table: pd.DataFrame) -> list[str]:
    if "event" not in table or "bet_on" in table or not is_masked(table).any():
        return []
    lines = [
        f"Hidden events{f' of {urn}' if urn else ''}, which share a chance of {events.chance:.3g}: "
        f"{listed(events.names.values())}."
        for urn, events in event_sets(table).items()
    ]
    return lines or [
        "The masks are taken as they are, and no belief about events is estimated. For that, each "
        "mask must be the whole range that the event's chance could have."
    ]


def with_event_masks(rows: Rows) -> Rows:
    """Give a mask from 0 to 1 to each event whose chance is left blank."""
    for side in SIDES:
        chances = [f"{side}{name}" for name in ("p", "p_low", "p_high")]
        is_bare = rows.filled(f"{side}event") & rows.frame.filter(chances).isna().all(
            axis="columns"
        )
        if not is_bare.any():
            continue
        for name in chances if is_bare.all() else ():
            refuse_lookalike(rows, name, COLUMNS)
        rows = _with_urns(rows, side, is_bare)
        for urn, events in rows[f"{side}event"][is_bare].groupby(label(rows.frame, f"{side}urn")):
            known = set(events.str.casefold())
            if (
                count := len({k for x in events.unique() for k in singles_of(x, known)})
            ) > MAX_EVENTS:
                raise InputError(
                    f"{rows.file} has {count} single events{f' for {urn}' if urn else ''}, and the "
                    f"limit is {MAX_EVENTS}. If they belong to several sources, name each trial's "
                    "in a column `source`. If they are no events to bet on, give each one's chance."
                )
        given = rows.frame.reindex(columns=[*chances, "ambiguity"])
        filled = {f"{side}p_low": 0.0, f"{side}p_high": 1.0}
        if not side and "p" in rows and "p_low" not in rows:
            filled, given = {"p": 0.5, "ambiguity": 1.0}, given.fillna({"ambiguity": 0.0})
        elif side and "ref_p" not in rows and "ref_p_low" not in rows:
            given = given.fillna(1.0)  # the other references are sure
        rows = rows.assign(**{k: given[k].mask(is_bare, x) for k, x in filled.items()})
    return rows


def _with_urns(rows: Rows, side: str, is_bare: pd.Series) -> Rows:
    """Let each source have events of its own, unless a column says which urn they belong to."""
    names = {name_key(name): name for name in rows.columns}
    keys = [f"{side}urn", *(["ref_source", "urn"] if side else []), "source"]
    header = next((names[key] for key in keys if key in names), f"{side}urn")
    if header == f"{side}urn":
        return rows
    return rows.assign(**{f"{side}urn": rows[header].mask(rows[header] == "")})


def join_events(rows: Rows) -> Rows:
    """Complete the labels of all files. Two events under masks of their own are two colours."""
    if "event" not in rows or "bet_on" in rows or not is_masked(rows.frame).any():
        return rows
    if "urn" in rows and "ref_event" in rows and "ref_urn" not in rows:
        rows = rows.assign(ref_urn=rows["urn"])
    bets = pd.concat([_bets(rows.frame, side) for side in SIDES])
    masked = bets[bets["low"] < bets["high"]]
    if (masked["high"] - masked["low"] == 1).all():
        return _with_urns(rows, "", masked["event"] != "") if len(event_sets(rows.frame)) else rows
    is_single = (masked["event"] != "") & ~masked["event"].str.contains("+", regex=False)
    has_two = is_single.all() and masked.groupby("urn")["event"].nunique().max() == 2
    # A label that known chances have too describes something else, such as a visit.
    if has_two and (bets["event"] != "").sum() == len(masked) and not event_sets(rows.frame):
        return rows.assign(
            **{f"{k}bet_on": rows[f"{k}event"] for k in SIDES if f"{k}event" in rows}
        )
    return rows
