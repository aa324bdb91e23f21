"""Prices and matching probabilities as cells of a scale, where the worse outcome is 0 and the
better one 1. responses/stated.py describes the columns.
"""

import numpy as np
import pandas as pd

from ambiguity_fit.lottery.columns import COLUMNS, EDGES, STATED
from ambiguity_fit.lottery.stated import answer_scale, given_intervals, lists_offered, steps_shown
from ambiguity_fit.tables.intervals import bracket, list_numbers, list_text, middle
from ambiguity_fit.tables.rounding import FINEST


def planned_cells(design: pd.DataFrame, response: pd.Series) -> pd.DataFrame:
    """Return how each trial of a design is to be answered."""
    stated = response.isin(STATED)
    cells = pd.DataFrame(index=design.index)
    if not stated.any():
        return cells
    worse, span = answer_scale(design, response)
    rounding = design.get("rounding", np.nan) / span
    cells = cells.assign(
        rounding=rounding.where(stated).fillna(FINEST).round(12),
        origin=(-worse / span % rounding).where(stated).fillna(0.0).round(12),
    )
    if "list_values" in design:
        cells["edges"] = _inner_edges(design["list_values"].where(stated), worse, span)
    return cells


def answered_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Return the `response`, `answer` and cell of each answered trial."""
    given = given_intervals(table)
    table, response = table.loc[given.index], given["response"]
    worse, span = answer_scale(table, response)
    low, high = (((given[edge] - worse) / span).round(12) for edge in EDGES)
    cells = pd.DataFrame({"response": response, "answer": low})
    if not response.isin(STATED).any():
        return cells
    step, origin = steps_shown(table, given)
    cells = cells.assign(rounding=step, origin=origin)
    if not (listed := low < high).any():
        return cells
    edges = _inner_edges(lists_offered(table, given), worse, span)
    # A lottery is worth between its two outcomes, so list values outside them give no bound.
    which, lists = pd.factorize(edges[listed])
    first, last = (bracket(np.full(len(which), end), which, lists) for end in (0.0, 1.0))
    low, high = low[listed], high[listed]
    cells = cells.assign(edges=edges, answer_low=cells["answer"], answer_high=cells["answer"])
    low, high = (
        low.mask(low >= 1, last[0]).mask(low <= 0, -np.inf),
        high.mask(high <= 0, first[1]).mask(high >= 1, np.inf),
    )
    cells.loc[listed, ["answer_low", "answer_high", "answer"]] = np.transpose(
        [low, high, middle(low.to_numpy(), high.to_numpy())]
    )
    return cells


def tidy_answers(design: pd.DataFrame, drawn: pd.Series) -> pd.DataFrame:
    """Return drawn answers in the tidy columns and the units that a design asks for."""
    response = design["response"]
    worse, span = answer_scale(design, response)
    edges = planned_cells(design, response).get("edges", pd.Series("", design.index))
    listed, columns = edges != "", {}
    for name in (*STATED, "choice"):
        if (asked := (response == name) & ~listed).any():
            columns[name] = (worse + span * drawn).round(10).where(asked)
        if (asked := (response == name) & listed).any():
            shares = bracket(drawn[asked].to_numpy(), *pd.factorize(edges[asked]))
            for edge, share in zip(COLUMNS[name].edges, shares, strict=True):
                amount = worse[asked] + span[asked] * share
                columns[edge] = amount.round(9).where(np.isfinite(amount))
    return pd.DataFrame(columns, design.index)


def _inner_edges(values: pd.Series, worse: pd.Series, span: pd.Series) -> pd.Series:
    """Return each list's values that lie inside the scale, as text, or "" where it has no list."""
    edges = pd.Series("", values.index, dtype="str")
    for (text, start, size), rows in values.groupby([values, worse, span]).groups.items():
        shares = ((list_numbers(text) - start) / size).round(12)
        edges[rows] = list_text(shares[(shares > 0) & (shares < 1)]) or " "
    return edges
