"""Plots of a fit's estimates."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ambiguity_fit.arguments import checked_count
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.figures import (
    GREY,
    Target,
    grid,
    height_for,
    intervals,
    legend_below,
    plain,
    readable_scale,
    style,
)
from ambiguity_fit.model.quantities import group_quantities, people
from ambiguity_fit.reporting.naming import axis_label, neutral_value
from ambiguity_fit.results.fit import FitLike, as_fit
from ambiguity_fit.tables.labels import joined

MOST_NAMED = 40
_TRACE_POINTS = 150


def plot_subjects(
    fit: FitLike, parameter: str | None = None, level: str = "", *, ax: Target = None
) -> Figure:
    """Draw each subject's median and 95% interval, in order. Hollow points are not determined.

    Args:
        fit: A Fit, or a saved one.
        parameter: By default the first, which is the attitude to ambiguity.
        level: A condition or visit. By default, each person's average over them.
        ax: Matplotlib Axes to draw on, in place of a new figure.
    """
    fit = as_fit(fit)
    table = fit.subjects()
    parameter = chosen_name("parameter of subjects", parameter, table["parameter"])
    table = table[table["parameter"] == parameter]
    level = chosen_name("level", level or None, table["level"])
    table = table[table["level"] == level].sort_values("median", kind="stable")
    named = len(table) <= MOST_NAMED
    figure, (panel,) = grid(1, height_for(len(table)) if named else 4.5, ax=ax)
    intervals(panel, table, [plain(name, 16) for name in table["subject"]] if named else None)
    note = readable_scale(panel, table[["lower", "upper"]].to_numpy())
    if (neutral := neutral_value(fit.plan, parameter)) is not None:
        line = panel.axvline(neutral, color=GREY, linestyle=":")
        legend_below(figure, [line], ["Neutral"], ax)
    panel.set(
        xlabel=axis_label(fit.plan, parameter) + note,
        ylabel="Subject" if named else f"{len(table):,} subjects, in order",
        title=plain(level),
    )
    return figure


def plot_effects(fit: FitLike, parameter: str | None = None, *, ax: Target = None) -> Figure:
    """Draw the effects on one parameter, by default the first, with their 95% intervals."""
    table = as_fit(fit).effects()
    parameter = chosen_name("parameter with effects", parameter, table["parameter"])
    table = table[table["parameter"] == parameter]
    figure, (panel,) = grid(1, height_for(len(table)) + 0.15 * len(table), ax=ax)
    labels = (plain(label, 44) for label in map(joined, table["level"], table["term"]))
    intervals(panel, table, [label.replace("[", "\n[", 1) for label in labels])
    panel.axvline(0, color=GREY, linestyle=":")
    panel.locator_params("x", nbins=4)
    panel.set(xlabel=f"Effect on {parameter}", ylabel="Term")
    return figure


def plot_chains(fit: FitLike, most: int = 4, *, ax: Target = None) -> Figure:
    """Draw the chains of the group estimates that mixed worst. Good ones look like one band."""
    fit = as_fit(fit)
    sampled = fit.sampled()
    draws = {(row.name, row.level): row.draws for row in group_quantities(fit.plan, sampled)}
    table = fit.group()
    if not fit.plan.has_population:
        alone = people(fit.plan, sampled, fit.observed())
        draws |= {(row.parameter, row.level): row.draws[..., 0] for row in alone}
        table = pd.concat([table, fit.subjects()])
    keys = table.sort_values("ess_bulk", kind="stable")[["parameter", "level"]].to_numpy()
    worst = [key for key in map(tuple, keys) if key in draws][: checked_count("most", most, 1, 100)]
    figure, axes = grid(len(worst), 1.5, most_across=1, ax=ax)
    for panel, key in zip(axes, worst, strict=True):
        steps = np.arange(0, fit.settings.draws, -(-fit.settings.draws // _TRACE_POINTS))
        for chain, values in enumerate(draws[key][:8]):
            panel.plot(steps, values[steps], color=style(chain)["color"], lw=0.6)
        panel.set_ylabel("\n".join(plain(part, 16) for part in key if part), fontsize="small")
    axes[-1].set_xlabel("Draw (one colour for each chain)")
    return figure


def chosen_name(kind: str, name: str | None, known: pd.Series) -> str:
    if known.empty:
        raise InputError(f"This fit has no {kind}.")
    if name is not None and name not in set(known):
        raise InputError(unknown_name(kind, name, known.unique()))
    return known.iloc[0] if name is None else name
