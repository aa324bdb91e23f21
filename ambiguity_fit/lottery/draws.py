"""Draws that a subject saw from the lottery's urn."""

import re

import pandas as pd

from ambiguity_fit.lottery.columns import COLUMNS, is_masked
from ambiguity_fit.tables.cells import is_blank, name_key, parse_numbers
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import FILL_IN, require

MAX_DRAWS = 1000
_OF_THE_LOTTERY = (
    "Only draws from the lottery's urn are modelled, so these trials would be misread. Make the "
    "sampled option the lottery, or leave them out with [drop] in a layout."
)


def check_draws(rows: Rows) -> Rows:
    """Refuse counts that cannot be right, and draws under a name that would be passed over."""
    for header in rows.columns:
        key = name_key(header).replace("_", "")
        match = re.fullmatch("(?:n|num)(draws|hits)", key)
        if match and match[1] not in rows:
            fix = f"If that is {match[1]!r}, add --column {match[1]}={header}."
            refuse_unless_zero(rows, header, f"{fix} If not, add --ignore {header!r}.")
        elif re.fullmatch("ref(draws|hits)", key):
            fix = f"If the column means something else, add --ignore {header!r}."
            refuse_unless_zero(rows, header, f"{_OF_THE_LOTTERY} {fix}")
    counts = rows.frame.reindex(columns=["draws", "hits"]).fillna(0)
    if counts["hits"].between(0, 1).all():
        rule = 'hits = { product = ["YOUR_DRAWS", "YOUR_SHARE"] }'
        problem = (
            f"It must be a whole number. If it is a share of the draws, put {rule} in a layout."
        )
        rows.refuse(counts["hits"] % 1 != 0, "hits", problem)
    for name, partner in (("draws", "hits"), ("hits", "draws")):
        if counts[name].any():
            rows.refuse(
                ~counts[name].between(0, MAX_DRAWS) | (counts[name] % 1 != 0),
                name,
                f"It must be a whole number from 0 to {MAX_DRAWS:,}. If that is a code for no "
                "draws, list it under `missing` in a layout.",
            )
            advice = f"It goes with {name!r}. If that means something else, add --ignore {name}."
            require(rows, partner, COLUMNS, advice)
            problem = f"It is needed wherever {name!r} is above 0. {FILL_IN}"
            rows.refuse((counts[name] > 0) & ~rows.filled(partner), partner, problem)
    rows.refuse(counts["hits"] > counts["draws"], "hits", "That is more than 'draws'.")
    return rows


def refuse_unless_zero(rows: Rows, header: str, problem: str) -> None:
    """Refuse a carried column that would change what a trial means, unless it never does."""
    rows.refuse(~is_blank(rows[header]) & (parse_numbers(rows[header], ".") != 0), header, problem)


def join_draws(rows: Rows) -> Rows:
    """A blank, or a file without the columns, means that nothing was drawn."""
    if "draws" in rows:
        of_known = (rows["draws"] > 0) & ~is_masked(rows.frame)
        # Draws from a known urn teach nothing. Found only beside a mask, they must be the mask's.
        if is_masked(rows.frame, "ref_")[of_known].all():
            rows.refuse(of_known, "draws", _OF_THE_LOTTERY)
    return rows.assign(
        **{name: rows[name].fillna(0.0) for name in ("draws", "hits") if name in rows}
    )


def seen_draws(table: pd.DataFrame) -> pd.DataFrame:
    """Return `draws` and `hits`, with 0 where the chance is known and so nothing is learnt."""
    counts = table.reindex(columns=["draws", "hits"]).fillna(0.0)
    return counts.mul(is_masked(table), axis="index")


def describe_draws(table: pd.DataFrame) -> list[str]:
    seen = seen_draws(table).query("draws > 0")
    if seen.empty:
        return []
    return [
        f"Up to {seen['draws'].max():g} draws were seen on {counted(len(seen), 'masked trial')}, "
        f"and {seen['hits'].sum() / seen['draws'].sum():.1%} were hits."
    ]
