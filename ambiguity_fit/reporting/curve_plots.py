"""People's mean answers as curves, over the model's. Each task says how to lay them out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from ambiguity_fit.analysis.predictive import predictive_checks
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.figures import BLUE, GREY, PALETTE, SLANTED, Curves, Target, grid, readable_scale
from ambiguity_fit.reporting.curve_layouts import layouts_of
from ambiguity_fit.reporting.naming import capitalised
from ambiguity_fit.results.fit import Fit, FitLike, as_fit

KEY = "Points: people's means. Lines and bands: the model's median and 95% range."
_POINT = "~point"
_MARKERS = "osD^vP"


class Panel(NamedTuple):
    """One panel's layout, and a row for each of its points, as `predictive_check` gives them."""

    response: str
    layout: Curves
    points: pd.DataFrame
    mean: str


def plot_choices(
    fit: FitLike,
    by: str | None = None,
    *,
    overlay: bool = False,
    log: bool = False,
    ax: Target = None,
) -> Figure:
    """Draw choice curves for known and for hidden odds: people's choices over the model's.

    Points are the share of trials on which the lottery was chosen. Lines are the model's median for
    the same people and trials. Bands hold 95% of the shares that it simulates, so about 1 point in
    20 lies outside its band if the model is right. They are not intervals for the population.

    Args:
        fit: A Fit to choices between lotteries, or a saved one.
        by: A column, such as a group or a condition, whose levels get panels of their own.
        overlay: Draw those levels as curves in one panel, and give each usual curve a panel.
        log: Give the horizontal axis a log scale.
        ax: Matplotlib Axes to draw on, one for each panel, in place of a new figure.
    """
    return _plot(as_fit(fit), "choice", by, overlay, log, ax)


def plot_stated_values(
    fit: FitLike,
    by: str | None = None,
    *,
    overlay: bool = False,
    log: bool = False,
    ax: Target = None,
) -> Figure:
    """Draw mean prices or matching probabilities against the odds, over the model's.

    Points, lines and bands are as in `plot_choices`, and so are the arguments. A price counts as a
    share of the way from the worse outcome to the better one, and an interval as its middle.
    """
    return _plot(as_fit(fit), "stated", by, overlay, log, ax)


def _plot(fit: Fit, kind: str, by: str | None, overlay: bool, log: bool, ax: Target) -> Figure:
    if not (layouts := layouts_of(fit, by, [kind], overlay)):
        answers = {"choice": "choices between lotteries", "stated": "stated values of lotteries"}
        raise InputError(f"This fit has no {answers[kind]}. plot_predictive draws any answers.")
    return draw_curves(checked_curves(fit, layouts)[0], ax, log)


def checked_curves(
    fit: Fit, layouts: list[tuple[str, Curves]], splits: Sequence[Sequence[str]] = ()
) -> tuple[list[Panel], list[pd.DataFrame]]:
    """Return the panels, and `predictive_check` for other splits from the same simulation."""
    point, numbered, first = np.full(len(fit.trials.table), -1), [], 0
    for _, layout in layouts:
        groups = layout.trials.groupby(["curve", "x"], as_index=False)
        point[layout.trials.index] = first + groups.ngroup()
        numbered.append(groups.mean().set_axis(first + np.arange(groups.ngroups)))
        first += groups.ngroups
    trials = replace(fit.trials, table=fit.trials.table.assign(**{_POINT: point}))
    means, *others = predictive_checks(replace(fit, trials=trials), [[_POINT], *splits])
    means = means[means[_POINT] >= 0].set_index(_POINT)
    pairs = zip(layouts, numbered, strict=True)
    answers = fit.plan.task.responses
    panels = [Panel(k, layout, x.join(means), answers[k].mean) for (k, layout), x in pairs]
    return panels, others


def draw_curves(panels: list[Panel], ax: Target = None, log: bool = False) -> Figure:
    across = 3 if len(panels) == 3 else 2
    figure, axes = grid(len(panels), 3.2, across, ax, width=3.6)
    # Panels that have the same curves share one legend, if the figure is ours to put it under.
    legends = {(one.layout.legend, one.layout.anchor, *one.layout.names) for one in panels}
    is_shared = len(legends) == 1 and ax is None
    for position, panel in enumerate(axes):
        response, layout, points, mean = panels[position]
        handles = _draw(panel, layout, points, log)
        is_first = position % across == 0 or panels[position - 1].response != response
        if is_first or ax is not None:
            panel.set_ylabel(capitalised(mean))
        if not handles or (is_shared and position):
            continue
        look: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small", "frameon": False}
        look |= {"handles": handles, "title": layout.legend, "columnspacing": 1.0}
        longest = max(len(str(handle.get_label())) for handle in handles)
        columns = 3 if longest < 11 else 2 if longest < 20 else 1
        if is_shared:
            figure.legend(loc="outside lower center", ncols=columns * min(len(panels), 2), **look)
        else:
            inches = 0.45 + 0.04 * max(map(len, layout.ticks.values()), default=0)
            under = offset_copy(panel.transAxes, figure, y=-inches)
            look |= {"bbox_to_anchor": (0.5, 0), "bbox_transform": under}
            panel.legend(loc="upper center", ncols=columns, **look)
    if ax is None:
        figure.set_layout_engine("constrained", hspace=0.06, wspace=0.04)
        figure.set_figheight(figure.get_figheight() * (1 if is_shared else 1.2) + 0.1)
    return figure


def _draw(panel: Axes, layout: Curves, points: pd.DataFrame, log: bool) -> list[Line2D]:
    """Draw one panel, and return what its legend needs."""
    count = len(layout.names)
    colours: Any = PALETTE
    if layout.is_ordered:  # from dark to light, so that the order survives printing in grey
        colours = mpl.colormaps["viridis"](np.linspace(0.05, 0.8, count)) if count > 1 else [BLUE]
    for curve, rows in points.groupby("curve"):
        x, colour = rows["x"].to_numpy(), colours[curve]
        if len(rows) > 1:
            panel.fill_between(x, rows["lower"], rows["upper"], color=colour, alpha=0.25, lw=0)
        else:  # a band through one point would have no width
            panel.plot(
                [x[0]] * 2,
                rows[["lower", "upper"]].iloc[0],
                color=colour,
                alpha=0.3,
                lw=9,
                solid_capstyle="butt",
            )
        panel.plot(
            x, rows["median"], color=colour, lw=1.2, marker=("_" if len(rows) == 1 else ""), ms=9
        )
        panel.plot(
            x,
            rows["observed"],
            _MARKERS[curve],
            color=colour,
            ms=4.5,
            mec="white",
            mew=0.4,
            zorder=3,
        )
    handles = [
        Line2D([], [], color=colours[curve], marker=_MARKERS[curve], ms=4, lw=1.2, label=name)
        for curve, name in enumerate(layout.names)
        if name and (count > 1 or layout.legend)
    ]
    if layout.anchor:
        anchor = points.groupby("x")["anchor"].mean()
        look: dict[str, Any] = {"color": GREY, "lw": 1, "label": layout.anchor, "zorder": 1}
        handles += panel.plot(anchor.index, anchor, ":" if len(anchor) > 1 else "+", **look)
    at, note = np.unique(points["x"]), ""
    if log and not layout.ticks and at.min() > 0:
        panel.set_xscale("log")
        panel.minorticks_off()
        shown = at if len(at) <= 6 else at[np.linspace(0, len(at) - 1, 5).round().astype(int)]
        panel.set_xticks(shown, [f"{x:.3g}" for x in shown])
        note = " (log scale)"
    elif layout.ticks:
        panel.set_xticks(at, [layout.ticks.get(x, "") for x in at], fontsize="small", **SLANTED)
    elif len(at) == 1 or (len(at) <= 6 and np.diff(at).min() > np.ptp(at) / 8):
        panel.set_xticks(at, [f"{x:.4g}" for x in at])
    elif not layout.xlabel.endswith("(%)"):  # a chance is never put on a log scale
        note = readable_scale(panel, at)
    panel.set(xlabel=layout.xlabel + note, ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
    averaged = f"\n(averaged over {listed(layout.averaged, 2)})" if layout.averaged else ""
    panel.set_title(capitalised(layout.title) + averaged, fontsize="medium", y=1)
    return handles
