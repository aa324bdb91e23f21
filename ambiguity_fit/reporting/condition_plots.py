"""People's estimates in each condition, visit or group."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ambiguity_fit.errors import InputError
from ambiguity_fit.figures import (
    GREY,
    PALETTE,
    PANEL_WIDTH,
    SLANTED,
    Target,
    grid,
    legend_below,
    plain,
    readable_scale,
)
from ambiguity_fit.model.terms.predictors import cells
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.reporting.fit_plots import chosen_name
from ambiguity_fit.reporting.naming import axis_label, capitalised, neutral_value
from ambiguity_fit.results.fit import Fit, FitLike, as_fit
from ambiguity_fit.tables.labels import joined

_MANY = 300  # people, beyond whom their points and lines are stored as one image


def plot_conditions(fit: FitLike, parameter: str | None = None, *, ax: Target = None) -> Figure:
    """Draw each person's estimate in each condition, visit or group, with the group's estimate.

    Small points are people's medians, joined by a line if they took part in several conditions.
    The model pulls them towards their group, so judge a difference by `fit.effects()`. Large points
    are the median person, with a 95% interval, and are hollow if the data do not determine them.

    Args:
        fit: A Fit whose formula has categories, or a saved one.
        parameter: By default the first that has categories, as a premium if it has one.
        ax: Matplotlib Axes to draw on, in place of a new figure. One for each panel.
    """
    fit = as_fit(fit)
    if not (terms := by_category(fit)):
        raise InputError(
            'This fit has no conditions or groups. Fit it with a formula, such as "phi ~ visit".'
        )
    name = chosen_name("parameter with conditions", parameter, pd.Series(list(terms)))
    term = terms[name]
    width = max(PANEL_WIDTH, 1 + 0.4 * len(_shown_cells(term)))
    figure, axes = grid(len(term.entries), 3.4, 2, ax, width)
    for panel, entry in zip(axes, term.entries, strict=True):
        legend = _draw(panel, fit, term, name, entry)
    legend_below(figure, list(legend.values()), list(legend), ax)
    return figure


def by_category(fit: Fit) -> dict[str, Regression]:
    """Return the formula of each quantity that has categories, the most readable one first."""
    plan, terms = fit.plan, {}
    for name, term in plan.having(Regression).items():
        # Indexed parameters with different formulas are reported only for all categories at once.
        reported = _summary(fit, name).index
        if any(joined(term.entries[0], label) in reported for label in _shown_cells(term)):
            terms[name] = term
    if plan.derived and plan.derived.parameter in terms:
        terms = {plan.derived.name: terms[plan.derived.parameter]} | terms
    return dict(sorted(terms.items(), key=lambda pair: pair[1].is_inherited))


def _summary(fit: Fit, name: str) -> pd.DataFrame:
    """Return the estimates of the median person, or of the only one, by level."""
    table = fit.group() if fit.plan.has_population else fit.subjects()
    return table[table["parameter"] == name].set_index("level")


def _shown_cells(term: Regression) -> dict[str, dict[str, int]]:
    """Return the fullest crossing of categories that the fit reports, group by group."""
    reported = cells(term.predictors.values(), term.listed_terms)
    names = max(reported.values(), key=len).keys()
    between = [name for name in names if not term.predictors[name].within]
    shown = [(label, cell) for label, cell in reported.items() if cell and cell.keys() == names]
    return dict(sorted(shown, key=lambda pair: [pair[1][name] for name in between]))


def _draw(panel: Axes, fit: Fit, term: Regression, name: str, entry: str) -> dict[str, object]:
    """Draw one block of conditions for each group, and return the legend's entries."""
    people = fit.subjects().query("parameter == @name")
    medians = people.pivot(index="subject", columns="level", values="median")
    summary = _summary(fit, name)
    personal = cells(term.within, term.listed_terms)
    blocks: dict[tuple, list[tuple[str, dict[str, int]]]] = {}
    for label, cell in _shown_cells(term).items():
        group = tuple((k, at) for k, at in cell.items() if not term.predictors[k].within)
        blocks.setdefault(group, []).append(
            (label, {k: cell[k] for k in cell if k not in dict(group)})
        )

    legend: dict[str, object] = {}
    ticks, drawn, start = {}, [], 0.0
    for position, (group, block) in enumerate(blocks.items()):
        labels, conditions = zip(*block, strict=True)
        x, colour = start + np.arange(len(block)), PALETTE[position % len(PALETTE)]
        start = x[-1] + (1.4 if len(block) > 1 else 1)
        members = np.full(len(fit.plan.subjects), fit.plan.has_population)
        for predictor, at in group:
            members &= np.equal(term.predictors[predictor].by_subject, at)
        levels = [
            next((joined(entry, k) for k, cell in personal.items() if cell == condition), None)
            for condition in conditions
        ]
        ids = np.array(fit.plan.subjects, dtype=object)[members]
        values = medians.reindex(ids, columns=levels).to_numpy(float)
        rows = summary.reindex([joined(entry, label) for label in labels])
        _draw_people(panel, x, values, colour)
        marker = _draw_summary(panel, x + 0.22 * np.isfinite(values).any(), rows, colour)
        drawn += [values.ravel(), rows[["lower", "upper"]].to_numpy(float).ravel()]
        # Groups are named on the axis if nothing else is, or if colours cannot tell them apart.
        on_axis = dict(group) if not conditions[0] or len(blocks) > len(PALETTE) else {}
        for place, condition in zip(x, conditions, strict=True):
            ticks[place] = _levels(term, on_axis | condition)
        if group and not on_axis:
            legend[_levels(term, dict(group), with_names=True)] = marker
    is_crowded = len(ticks) * max(map(len, ticks.values())) > 40
    panel.set_xticks(list(ticks), list(ticks.values()), **(SLANTED if is_crowded else {}))
    everything, note = np.concatenate(drawn), ""
    if name == term.name:  # a derived quantity is on a readable scale already
        note = readable_scale(panel, everything[np.isfinite(everything)], "y")
    if (neutral := neutral_value(fit.plan, name)) is not None:
        legend["Neutral"] = panel.axhline(neutral, color=GREY, linestyle=":", lw=1, zorder=0)
    panel.set(
        xlabel=capitalised(" and ".join(map(plain, on_axis | conditions[0]))),
        ylabel=axis_label(fit.plan, name) + note.replace(" ", "\n", 1),
        xlim=(-0.5, x[-1] + 0.6),
        title=f"{capitalised(fit.plan.task.index)} {plain(entry)}" if entry else "",
    )
    whose = "Median person" if fit.plan.has_population else "Median"
    key = panel.errorbar([], [], [], fmt="D", color="black", ms=5)
    return legend | {f"{whose}, 95%": key}


def _levels(term: Regression, cell: Mapping[str, int], with_names: bool = False) -> str:
    return ", ".join(
        (f"{capitalised(plain(name, 16))}: " if with_names else "")
        + plain(term.predictors[name].levels[at], 16)
        for name, at in cell.items()
    )


def _draw_people(panel: Axes, x: np.ndarray, values: np.ndarray, colour: str) -> None:
    # Each person has one offset in every condition. The golden ratio spreads them evenly.
    places = x + 0.2 * (np.arange(len(values))[:, None] * 0.618 % 1 - 0.5)
    faint = float(np.clip(4 / np.sqrt(len(values) + 1), 0.1, 0.7))
    is_many = len(values) > _MANY
    if len(x) > 1:
        seen = np.isfinite(values)
        lines = [np.c_[at[has], y[has]] for at, y, has in zip(places, values, seen, strict=True)]
        panel.add_collection(
            LineCollection(lines, colors=colour, lw=0.6, alpha=faint / 2, rasterized=is_many)
        )
    panel.plot(
        places.ravel(),
        values.ravel(),
        "o",
        color=colour,
        ms=3,
        mew=0,
        alpha=faint,
        rasterized=is_many,
    )


def _draw_summary(panel: Axes, x: np.ndarray, rows: pd.DataFrame, colour: str) -> object:
    known = rows["determined"].eq(True).to_numpy()
    panel.vlines(x, rows["lower"], rows["upper"], "black", lw=1.4, zorder=3)
    panel.plot(x[~known], rows["median"][~known], "D", mec=colour, mfc="white", zorder=4)
    return panel.plot(x[known], rows["median"][known], "D", mec="black", mfc=colour, zorder=4)[0]
