"""Plots of how well models predict: data against one model, and models against each other."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ambiguity_fit.analysis.comparison import Comparison
from ambiguity_fit.analysis.predictive import predictive_check
from ambiguity_fit.figures import (
    GREY,
    ORANGE,
    SKY,
    Target,
    grid,
    height_for,
    intervals,
    legend_below,
    plain,
    style,
)
from ambiguity_fit.results.fit import FitLike, as_fit
from ambiguity_fit.tables.cells import cell_text
from ambiguity_fit.tasks.base import Task

MOST_ROWS = 32


def plot_predictive(
    fit: FitLike, by: str | Sequence[str] | None = None, *, prior: bool = False, ax: Target = None
) -> Figure:
    """Draw people's mean answers against the model's. The arguments are `predictive_check`'s."""
    fit = as_fit(fit)
    return plot_check_table(fit.plan.task, predictive_check(fit, by, prior=prior), ax)


def split_name(task: Task, columns: list[str], joint: str) -> str:
    """Name a split by a task's alias for its columns, or else by joining them."""
    aliases = (alias for alias, named in task.aliases.items() if named == columns)
    return next(aliases, joint.join(columns))


def plot_check_table(task: Task, table: pd.DataFrame, ax: Target = None) -> Figure:
    """Draw a row for each group of trials or, if there are many, observed against predicted."""
    keys = table.iloc[:, :-7]
    name = plain(split_name(task, list(keys.columns), ", "))
    responses = list(table.groupby(table.iloc[:, -7]))
    longest = max(len(rows) for _, rows in responses)
    height = height_for(longest) if longest <= MOST_ROWS else 3.8
    figure, axes = grid(len(responses), height, 1, ax)
    for panel, (response, rows) in zip(axes, responses, strict=True):
        mean = task.responses[response].mean.capitalize()
        if longest > MOST_ROWS:
            handles = _scatter(panel, rows)
            panel.set(xlabel=f"{mean}: model", ylabel="People", title=f"By {name.lower()}")
            continue
        labels = [", ".join(map(_short, row)) for row in keys.loc[rows.index].to_numpy()]
        if len(keys.columns) > 1 and ", " not in name:  # the two ends of a range
            labels = [" to ".join(dict.fromkeys(label.split(", "))) for label in labels]
        handles = _rows(panel, rows, labels)
        panel.set(xlabel=mean, ylabel=name[0].upper() + name[1:])
    legend_below(figure, handles, ["Model, 95%", "People", "People, outside it"], ax)
    return figure


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else plain(cell_text(value), 16)


def _rows(panel: Axes, rows: pd.DataFrame, labels: list[str]) -> list:
    position = np.arange(len(rows))
    band = panel.hlines(position, rows["lower"], rows["upper"], SKY, lw=6)
    panel.set_yticks(position, labels, fontsize="small")
    panel.set_ylim(len(rows) - 0.3, -0.7)
    return [band, *_points(panel, rows["observed"].to_numpy(), position, rows)]


def _scatter(panel: Axes, rows: pd.DataFrame) -> list:
    many = len(rows) > 1000
    band = panel.vlines(rows["median"], rows["lower"], rows["upper"], SKY, lw=1, rasterized=many)
    points = _points(panel, rows["median"].to_numpy(), rows["observed"].to_numpy(), rows, 2.5)
    for markers in points:
        markers.set_rasterized(many)
    return [band, *points]


def _points(panel: Axes, x: np.ndarray, y: np.ndarray, rows: pd.DataFrame, size: float = 4) -> list:
    outside = rows["outside"].to_numpy()
    return [
        *panel.plot(x[~outside], y[~outside], "o", color="black", ms=size),
        *panel.plot(x[outside], y[outside], "X", color=ORANGE, ms=1.7 * size),
    ]


def plot_comparison(comparison: Comparison, *, ax: Target = None) -> Figure:
    """Draw how far each model is behind the best, with 95% intervals."""
    table = comparison.table
    figure, (panel,) = grid(1, height_for(len(table)) + 0.3, ax=ax)
    labels = [plain(name, 20) for name in table["model"]]
    intervals(panel, table.assign(median=table["elpd_diff"]), labels)
    panel.axvline(0, color=GREY, linestyle=":")
    panel.locator_params("x", nbins=5)
    panel.set(xlabel="elpd_loo less the best's", ylabel="Model")
    return figure


def plot_comparison_subjects(comparison: Comparison, *, ax: Target = None) -> Figure:
    """Draw, for each model, how much better it predicts each subject than the best overall does."""
    scores = comparison.subjects.pivot(index="subject", columns="model", values="elpd_loo")
    best, *others = comparison.table["model"]
    figure, (panel,) = grid(1, 3.4, ax=ax)
    lines = []
    for position, name in enumerate(others):
        ahead = np.sort(scores[name] - scores[best])
        lines += panel.plot(np.arange(len(ahead)) + 1, ahead, marker=".", **style(position))
    panel.axhline(0, color=GREY, linestyle=":")
    panel.locator_params("x", integer=True)
    panel.set(
        xlabel="Subjects, in order for each model", ylabel=f"elpd_loo ahead of {plain(best, 16)}"
    )
    legend_below(figure, lines, [plain(name, 40) for name in others], ax)
    return figure
