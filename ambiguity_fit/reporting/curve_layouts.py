"""Splits a task's panels of curves, so that no point averages over unlike trials."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.figures import PALETTE, Curves, plain
from ambiguity_fit.model.observations import column_named
from ambiguity_fit.reporting.naming import capitalised
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.tables.cells import column_text
from ambiguity_fit.tables.labels import natural_order
from ambiguity_fit.tasks.registry import KINDS

MOST_PANELS = 24
_MOST_UNASKED = 12  # panels

type Layouts = list[tuple[str, Curves]]
"""The response and the layout of each panel."""


def layouts_of(
    fit: Fit,
    by: str | None = None,
    kinds: Sequence[str] = ("choice", "stated"),
    overlay: bool = False,
) -> Layouts:
    """Return each panel that the fit's task can draw."""
    observed, table, layouts = fit.observed(), fit.trials.numbered, []
    for response, stimuli in observed.groupby("response"):
        if (kind := KINDS[response]) in kinds:
            panels = fit.plan.task.curves(kind, table.loc[stimuli.index], stimuli)
            layouts += [(response, one) for one in panels]
    if by in fit.trials.record.withheld and by not in table:
        raise InputError(f"The fit left out {by}. To keep it, fit with --carry {by}.")
    if overlay and by is None:
        raise InputError("An overlay needs a column whose levels it draws. Name it with --by.")

    def text(name: str) -> pd.Series:
        return column_text(column_named(fit.trials.task, table, name)).rename(name)

    if by is not None:
        split = _overlaid if overlay else _split
        layouts = [(response, part) for response, one in layouts for part in split(one, text(by))]
        if len(layouts) > MOST_PANELS:
            raise InputError(
                f"By {by} there are {len(layouts):,} panels, and the limit is {MOST_PANELS}."
            )
    conditions = [k for k, each in fit.plan.predictors.items() if each.within and each.levels]
    for name in dict.fromkeys([*conditions, *fit.plan.task.shown(table)]):
        layouts = _apart(layouts, text(name))
    return layouts


def _apart(layouts: Layouts, column: pd.Series) -> Layouts:
    """Split the panels whose points mix a column's values or, if those are many, say so."""
    mixes = [
        column[one.trials.index].groupby([one.trials["curve"], one.trials["x"]]).nunique().max() > 1
        for _, one in layouts
    ]
    pairs = list(zip(layouts, mixes, strict=True))
    count = sum(column[one.trials.index].nunique() if mixed else 1 for (_, one), mixed in pairs)
    if count <= max(_MOST_UNASKED, min(2 * len(layouts), MOST_PANELS)):
        return [
            (k, x) for (k, one), mixed in pairs for x in (_split(one, column) if mixed else [one])
        ]
    return [
        (k, replace(one, averaged=(*one.averaged, plain(column.name))) if mixed else one)
        for (k, one), mixed in pairs
    ]


def _split(layout: Curves, column: pd.Series) -> list[Curves]:
    level, heading = column[layout.trials.index], capitalised(plain(column.name))
    return [
        replace(
            layout,
            title=f"{heading}: {plain(name) or 'none'}\n{layout.title}",
            trials=layout.trials[level == name],
        )
        for name in natural_order(level.unique())
    ]


def _overlaid(layout: Curves, column: pd.Series) -> list[Curves]:
    """Give each curve a panel, in which the column's levels are the curves."""
    if len(names := natural_order(column.unique())) > len(PALETTE):
        raise InputError(
            f"{column.name} has {len(names)} levels, and an overlay takes {len(PALETTE)}."
        )
    return [
        replace(
            layout,
            title="\n".join(filter(None, [layout.title, _curve_name(layout, curve)])),
            trials=trials.assign(curve=pd.Index(names).get_indexer(column[trials.index])),
            legend=plain(column.name),
            names=[plain(name) or "none" for name in names],
            is_ordered=False,
        )
        for curve, trials in layout.trials.groupby("curve")
    ]


def _curve_name(layout: Curves, curve: int) -> str:
    return ": ".join(filter(None, [layout.legend, layout.names[curve]]))
