"""The reference option of a choice: a sure amount, a known risk or a masked lottery."""

import numpy as np
import pandas as pd

from ambiguity_fit.lottery.columns import COLUMNS, DECIMALS, check_chance
from ambiguity_fit.lottery.draws import refuse_unless_zero
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import FILL_IN, refuse_lookalike, require

_DEFAULTS = {"ref_p": 1.0, "ref_other": 0.0}
_EDGES = ("ref_p_low", "ref_p_high")
_NEVER_GUESSED = (
    "The reference option is never guessed. For a sure 5, use --set ref_prize=5; "
    "for a 50% chance of 5, add --set ref_p=0.5."
)


def check_reference(rows: Rows, is_choice: pd.Series) -> Rows:
    """Check the reference option and fill its defaults. `ref_p` is the middle of any mask."""
    if "ref_prize" not in rows and not is_choice.any():
        rows = rows.assign(ref_prize=np.nan)
    require(rows, "ref_prize", COLUMNS, _NEVER_GUESSED)
    rows = _mask(rows, is_choice)
    for name, default in _DEFAULTS.items():
        refuse_lookalike(rows, name, COLUMNS)
        if name not in rows:
            rows = rows.assign(**{name: default})
    for name in ("ref_prize", "ref_other"):
        rows.refuse(is_choice & ~rows.filled(name), name, f"Each choice needs it. {FILL_IN}")
    check_chance(rows, "ref_p", is_choice)
    return rows.assign(ref_p=rows["ref_p"].clip(0, 1))


def _mask(rows: Rows, is_choice: pd.Series) -> Rows:
    if not any(rows.filled(name).any() for name in _EDGES):
        how = "Give the reference option's mask as ref_p_low and ref_p_high."
        for header in rows.columns:
            if name_key(header).replace("_", "") == "refambiguity":
                refuse_unless_zero(rows, header, f"{how} Or add --ignore {header!r}.")
        for name in _EDGES:
            refuse_lookalike(rows, name, COLUMNS)
        for name in ("ref_urn", "ref_bet_on"):
            if rows.filled(name).any() and "ref_p" not in rows:
                require(rows, _EDGES[0], COLUMNS, f"It goes with the column {name!r}.")
        return rows
    for name in ("ref_urn", "ref_bet_on", "ref_source"):
        refuse_lookalike(rows, name, COLUMNS)
    needed = rows.filled(_EDGES[0]) | rows.filled(_EDGES[1]) | (is_choice & ~rows.filled("ref_p"))
    for name in _EDGES:
        require(rows, name, COLUMNS, "A mask has two edges.")
        check_chance(rows, name, needed)
    low, high = (rows[name].round(DECIMALS).clip(0, 1) for name in _EDGES)
    rows.refuse(low > high, "ref_p_low", "That is above ref_p_high. Are the two edges swapped?")
    middle = ((low + high) / 2).round(DECIMALS)
    if "ref_p" in rows:
        problem = "That is not the middle of ref_p_low and ref_p_high. Leave one of them blank."
        rows.refuse((rows["ref_p"] - middle).abs() > 1e-6, "ref_p", problem)
        middle = middle.fillna(rows["ref_p"])
    return rows.assign(ref_p_low=low, ref_p_high=high, ref_p=middle)


def join_reference(rows: Rows) -> Rows:
    """Complete files that have no choices, or no masked reference, beside files that have."""
    rows = rows.assign(**{k: rows[k].fillna(value) for k, value in _DEFAULTS.items() if k in rows})
    if not any(name in rows for name in _EDGES):
        return rows
    edges = rows.frame.reindex(columns=_EDGES)
    return rows.assign(**{name: edges[name].fillna(rows["ref_p"]) for name in _EDGES})
