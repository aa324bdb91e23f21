"""Stated values in the lottery table: numbers with their step, and intervals with their list."""

import numpy as np
import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.lottery.columns import AMOUNTS, COLUMNS, EDGES, RESPONSES, STATED
from ambiguity_fit.lottery.outcomes import amounts
from ambiguity_fit.tables.intervals import list_text, middle
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tables.rounding import FINEST, common_grid, personal_step


def answer_scale(table: pd.DataFrame, response: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Return each scale's start and length: worse to better outcome for a price, else 0 to 1."""
    given, is_price = amounts(table), response == "ce"
    prize, other = given["prize"], given["other"]
    return prize.clip(upper=other).where(is_price, 0.0), (prize - other).abs().where(is_price, 1.0)


def given_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """The `response`, `low` and `high` of each answered trial. For a number, the two are equal."""
    parts = []
    for name in RESPONSES:
        number = table.reindex(columns=[name])[name].dropna().astype(float)
        parts.append(pd.DataFrame({"response": name, "low": number, "high": number}))
    for name in STATED:
        edges = table.reindex(columns=COLUMNS[name].edges).dropna(how="all")
        edges = edges.set_axis(EDGES, axis="columns").astype(float)
        parts.append(edges.fillna({"low": -np.inf, "high": np.inf}).assign(response=name))
    given = pd.concat(parts)
    return given.loc[table.index[table.index.isin(given.index)]]


def as_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """The table with the middle of each interval as its `ce` or `matching_p`."""
    if not any(COLUMNS[name].edges[0] in table for name in STATED):
        return table
    given = given_intervals(table)
    worse, span = answer_scale(table.loc[given.index], given["response"])
    low, high = ((given[edge] - worse) / span for edge in EDGES)
    numbers = given["low"].mask(low < high, worse + span * middle(low, high))
    asked = {name: given["response"] == name for name in STATED}
    return table.assign(**{name: numbers[rows] for name, rows in asked.items() if rows.any()})


def steps_shown(table: pd.DataFrame, given: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """The step and origin of each number's grid, as shares of its scale.

    They come from `rounding`, or else from the coarsest grid that the answers of the study, or of
    the subject, lie on.
    """
    worse, span = answer_scale(table, given["response"])
    step, origin = pd.Series(FINEST, given.index), pd.Series(0.0, given.index)

    def coarsen(steps: pd.Series, origins: pd.Series | float) -> None:
        coarser = steps.index[steps.round(12) > step[steps.index]]
        step[coarser] = steps[coarser].round(12)
        origin[coarser] = (origins % steps)[coarser].round(12)

    is_number = given["low"] == given["high"]
    for name in STATED:
        number = given["low"][is_number & (given["response"] == name)]
        if number.empty:
            continue
        start, size = worse[number.index], span[number.index]
        share = ((number - start) / size).round(12)
        telling = share.between(0, 1, inclusive="neither") & (share != 0.5)
        common, common_origin = common_grid(share, telling)
        coarsen(pd.Series(common, share.index), common_origin)
        if size.nunique() > 1 or start.any():  # prices may be round in money, and not as shares
            unit = size.max()
            grid = common_grid(number / unit, telling)
            if grid[0] > FINEST:
                coarsen(grid[0] * unit / size, (grid[1] * unit - start) / size)
        subject = table.get("subject", pd.Series("", table.index))[share.index]  # none in a design
        coarsen(personal_step(share, subject, telling, common), 0.0)
    if "rounding" in table:
        told = (pd.to_numeric(table["rounding"], errors="coerce") / span)[
            is_number & given["response"].isin(STATED)
        ].dropna()
        step[told.index] = told.round(12)
        origin[told.index] = (((given["low"] - worse) / span)[told.index] % told).round(12)
    return step, origin.mask(np.isclose(origin, step), 0.0)


def lists_offered(table: pd.DataFrame, given: pd.DataFrame) -> pd.Series:
    """The values of each interval's list, as text, and a blank for a number.

    Where `list_values` does not give them, they are the edges of everybody's answers to that trial.
    """
    listed = given[given["low"] < given["high"]]
    lottery = table.loc[listed.index].filter(["p_low", "p_high", *AMOUNTS])
    keys = [listed["response"], *(lottery[name] for name in lottery)]
    offered = pd.Series(np.nan, given.index, dtype="str")
    for _, answers in listed.groupby(keys, dropna=False, observed=True):
        edges = answers[list(EDGES)].to_numpy().ravel()
        offered[answers.index] = list_text(edges[np.isfinite(edges)])
    if "list_values" in table:
        return table["list_values"].fillna(offered).where(offered.notna())
    return offered


def scales_shown(table: pd.DataFrame) -> dict[str, pd.Series]:
    """The `rounding` and `list_values` that a table's answers show, where they show any."""
    given = given_intervals(table)
    answered = table.loc[given.index]
    step = steps_shown(answered, given)[0]
    rounding = (step * answer_scale(answered, given["response"])[1])[step > FINEST]
    shown = {"rounding": rounding.round(12), "list_values": lists_offered(answered, given).dropna()}
    return {
        name: table[name].fillna(values) if name in table else values
        for name, values in shown.items()
        if len(values)
    }


def describe_stated(table: pd.DataFrame) -> list[str]:
    """Count the numbers and intervals, and say which step the numbers are fitted with."""
    given = given_intervals(table)
    given = given[given["response"].isin(STATED)]
    table, is_number = table.loc[given.index], given["low"] == given["high"]
    step = steps_shown(table, given)[0]
    unscaled = step * answer_scale(table, given["response"])[1]
    lines = []
    for name, rows in given[is_number].groupby("response"):
        steps = unscaled[rows.index][step[rows.index] > FINEST].map("{:.4g}".format)
        rounded = f", fitted as rounded to steps of {listed(steps.value_counts().index, 4)}"
        lines.append(
            f"{counted(len(rows), 'answer')} in {name!r}, from {rows['low'].min():.3g} to "
            f"{rows['low'].max():.3g}{rounded if len(steps) else ''}."
        )
    for name, rows in given[~is_number].groupby("response"):
        edges = rows[list(EDGES)].replace([-np.inf, np.inf], np.nan)
        lines.append(
            f"{counted(len(rows), 'interval')} for {name!r}, with edges from "
            f"{edges.min(axis=None):.3g} to {edges.max(axis=None):.3g}, of which "
            f"{edges.isna().any(axis=1).sum():,} have an open end."
        )
    return lines
