"""Lists in which the chance changes from row to row, as Holt and Laury's.

Their answer, `switch_p`, is the chance of the prize at which the two options are liked alike.
"""

import numpy as np
import pandas as pd

from ambiguity_fit.lottery.columns import AMOUNTS, COLUMNS, SAME_CHANCE, SWITCH, is_masked
from ambiguity_fit.lottery.ladders import has_inner
from ambiguity_fit.tables.rows import Rows

_CHANCES = ["p_low", "p_high", "ref_p", "ref_p_low", "ref_p_high"]


def crosses(frame: pd.DataFrame, is_same: pd.Series) -> pd.Series:
    """Whether each option is the better one at some chance, with gains alone."""
    prize, other, ref, ref_other = (frame[name] for name in AMOUNTS)
    worst = ref_other.where(frame["ref_p"] < 1, ref)
    is_nested = ((prize - ref) * (other - ref_other) < 0) & (ref >= ref_other)
    is_between = (np.maximum(ref, worst) <= prize) & (np.minimum(ref, worst) >= other)
    is_gain = (prize > other) & (other >= 0) & (ref_other >= 0)
    return is_gain & is_nested.where(is_same, is_between)


def chance_offers(frame: pd.DataFrame, any_reference: bool) -> pd.DataFrame:
    """Return the choices that may be rows of such lists. `choice` is 1 below the switch.

    Unless `any_reference` is allowed, the two options must have the same chance.
    """
    is_known = ~(is_masked(frame) | is_masked(frame, "ref_") | has_inner(frame))
    is_same = pd.Series(not any_reference, frame.index)
    fits = is_known & crosses(frame, is_same)
    fits &= any_reference or np.isclose(frame["p_low"], frame["ref_p"])
    rises = any_reference | (frame["prize"] > frame["ref_prize"])
    choice = frame["choice"].mask(rises, 1 - frame["choice"])
    offers = pd.DataFrame({"response": SWITCH, "offer": frame["p_low"], "choice": choice})
    return offers.assign(**{SAME_CHANCE: 1.0 * is_same})[fits]


def is_switch(rows: Rows) -> pd.Series:
    """Whether each row gives or asks for a `switch_p`."""
    given = rows.frame.filter([SWITCH, *COLUMNS[SWITCH].edges]).notna().any(axis="columns")
    return given | rows.filled(SAME_CHANCE)


def with_any_chance(rows: Rows) -> Rows:
    """Stand in for the chances that such a list does not have, while its rows are checked."""
    if not (switches := is_switch(rows)).any():
        return rows
    given = rows.frame.reindex(columns=[SAME_CHANCE, "p", *_CHANCES])
    is_same = switches & (given[SAME_CHANCE] == 1)
    names = ["p"] if "p" in rows and "p_low" not in rows else _CHANCES[:2]
    filled = {name: given[name].mask(switches, 0.5) for name in names}
    reference = given["ref_p"] if "ref_p" in rows else given["ref_p"].fillna(1.0)
    same = given[SAME_CHANCE].mask(switches, 1.0 * is_same)
    return rows.assign(**filled, ref_p=reference.mask(is_same, 0.5), **{SAME_CHANCE: same})


def without_chance(rows: Rows) -> Rows:
    """Check that each list has a switch to find, and blank the chances that it does not have."""
    if not (switches := is_switch(rows)).any():
        return rows
    is_same = rows[SAME_CHANCE] == 1
    rows.refuse(
        switches & ~(crosses(rows.frame, is_same) & ~is_masked(rows.frame, "ref_")),
        "prize",
        f"A {SWITCH} needs two options with known odds and no loss, each of which is the better "
        f"one at some chance of the prize. If both have that chance, set {SAME_CHANCE} to 1.",
    )
    blank = {k: switches if k in _CHANCES[:2] else is_same for k in _CHANCES if k in rows}
    return rows.assign(**{name: rows[name].mask(where) for name, where in blank.items()})
