"""Outcomes that people saw after choosing, from which they learn a hidden chance."""

import numpy as np
import pandas as pd

from ambiguity_fit.lottery.columns import BLOCK, COLUMNS, SEEN, SIDES, is_masked, label
from ambiguity_fit.lottery.draws import MAX_DRAWS
from ambiguity_fit.lottery.ladders import is_partly_hidden, outcomes_of
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import FILL_IN, require
from ambiguity_fit.tasks.base import IS_STICKY


def _is_lesson(table: pd.DataFrame, side: str) -> pd.Series:
    return table.get(side + SEEN, pd.Series(np.nan, table.index)).notna() & is_masked(table, side)


def _blocks(table: pd.DataFrame) -> list[pd.Series]:
    return [table.get("subject", label(table, BLOCK)), label(table, BLOCK)]


def check_feedback(rows: Rows) -> None:
    """Refuse outcomes that an option cannot pay, and blocks with more than one thing to learn."""
    frame = rows.frame
    for side in SIDES:
        if not rows.filled(name := side + SEEN).any():
            continue
        what = "It says which trials learn from each other. If all of a person's do, set it to 1."
        require(rows, BLOCK, COLUMNS, what)
        rows.refuse(rows.filled(name) & ~rows.filled(BLOCK), BLOCK, f"{what} {FILL_IN}")
        is_paid = np.isclose(outcomes_of(frame, side), frame[[name]]).any(axis=1)
        rows.refuse(rows.filled(name) & ~is_paid, name, "That option has no such outcome.")
        seen = _is_lesson(frame, side).groupby(_blocks(frame)).transform("sum")
        rows.refuse(seen > MAX_DRAWS, BLOCK, f"A block may show up to {MAX_DRAWS:,} outcomes.")
        learns, urn = (seen > 0) & is_masked(frame, side), label(frame, f"{side}urn")
        kind = urn + (~np.isnan(outcomes_of(frame, side))).sum(axis=1).astype(str)
        rows.refuse(
            learns & (kind.where(learns).groupby(_blocks(frame)).transform("nunique") > 1),
            BLOCK,
            f"Its trials differ in {side}urn, or in their number of outcomes, so they cannot learn "
            "from each other. Give each urn a block of its own.",
        )
        other = SIDES[not side]
        shares = is_masked(frame, other) & (urn != "") & (urn == label(frame, f"{other}urn"))
        rows.refuse(
            learns
            & (shares | is_partly_hidden(frame, side) | (label(frame, f"{side}event") != "")),
            name,
            "Learning is not modelled for bets on events, for two bets on one urn, or for an "
            "option with several outcomes of which only some have hidden chances.",
        )
    if BLOCK in rows:
        is_stated = frame.filter(regex="^(ce|matching|switch)(_p|_low|_high)?$").notna().any(axis=1)
        rows.refuse(
            rows.filled(BLOCK) & is_stated, BLOCK, "It is for choices. Leave it blank here."
        )
        rows.refuse(
            _changes_sides(frame),
            BLOCK,
            "In that block, one hidden option is now the lottery and now the reference, so what "
            "people saw of it would be split. Always give it as the lottery. If these are two "
            "urns, name them in urn and ref_urn.",
        )


def _changes_sides(frame: pd.DataFrame) -> pd.Series:
    """Whether a hidden lottery is also a reference in its block. Two are told apart by prize."""
    if not (is_masked(frame).any() and is_masked(frame, "ref_").any()):
        return pd.Series(False, frame.index)
    blocks, is_pair = _blocks(frame), is_masked(frame) & is_masked(frame, "ref_")
    own, ref = (
        (label(frame, f"{k}urn") + frame[f"{k}prize"].astype("str").where(is_pair, "")).where(
            is_masked(frame, k)
        )
        for k in SIDES
    )
    learns = (_is_lesson(frame, "") | _is_lesson(frame, "ref_")).groupby(blocks).transform("any")
    references = pd.MultiIndex.from_arrays([*blocks, ref])[(own != ref) & ref.notna()]
    return learns & (own != ref) & pd.MultiIndex.from_arrays([*blocks, own]).isin(references)


def feedback_columns(table: pd.DataFrame) -> dict[str, pd.Series]:
    """Return whether each choice has a block, and how many outcomes a hidden option shows in it."""
    if BLOCK not in table:
        return {}
    seen = {
        f"{side}learns": _is_lesson(table, side).groupby(_blocks(table)).transform("sum")
        * is_masked(table, side)
        for side in SIDES
    }
    return {IS_STICKY: label(table, BLOCK) != "", **seen}


def seen_ranks(table: pd.DataFrame, stimuli: pd.DataFrame) -> pd.DataFrame:
    """Return how many outcomes are better than the one that a hidden option showed, or else -1.

    For an urn of two colours, that is counted as in a bet on its first colour.
    """
    ranks = pd.DataFrame(-1.0, table.index, [f"{side}seen_rank" for side in SIDES])
    for side in (side for side in SIDES if _is_lesson(table, side).any()):
        outcomes, seen = outcomes_of(table, side), table[[side + SEEN]].to_numpy()
        better = ((outcomes > seen) & ~np.isclose(outcomes, seen)).sum(axis=1)
        rank = np.where(stimuli[f"{side}mirrored"], 1 - better, better)
        ranks[f"{side}seen_rank"] = np.where(_is_lesson(table, side), rank, -1.0)
    return ranks


def describe_feedback(table: pd.DataFrame) -> list[str]:
    if BLOCK not in table:
        return []
    blocks = len(table.loc[label(table, BLOCK) != "", ["subject", BLOCK]].drop_duplicates())
    seen = sum(_is_lesson(table, side).sum() for side in SIDES)
    return [f"In {counted(blocks, 'block')}, people saw {counted(seen, 'outcome')} of hidden odds."]
