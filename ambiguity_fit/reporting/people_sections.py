"""Plots and pages about how people differ: correlations, reliability and types."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ambiguity_fit.analysis.people.types import Types
from ambiguity_fit.errors import InputError
from ambiguity_fit.figures import (
    BLUE,
    GREY,
    PALETTE,
    Target,
    grid,
    height_for,
    intervals,
    legend_below,
    plain,
    readable_scale,
)
from ambiguity_fit.reporting.finding import Verdict
from ambiguity_fit.reporting.fit_plots import MOST_NAMED
from ambiguity_fit.reporting.page import Page, Picture, Section, Table
from ambiguity_fit.results.fit import Fit, FitLike, as_fit
from ambiguity_fit.results.summaries import FOR_DISPLAY
from ambiguity_fit.tables.labels import labelled

_MOST_DRAWN = 45  # pairs, as among ten names
_MOST_SCATTERS = 6
_NO_CORRELATIONS = "This fit has no correlations. Name what to correlate with --correlate."


def plot_correlations(fit: FitLike, *, partial: bool = False, ax: Target = None) -> Figure:
    """Draw each correlation, or each partial one, with its 95% interval."""
    table = as_fit(fit).correlations(partial=partial)
    if table.empty:
        raise InputError(_NO_CORRELATIONS)
    figure, (panel,) = grid(1, height_for(len(table)) + 0.15 * len(table), ax=ax)
    pairs = table[["first", "second"]].to_numpy()
    intervals(panel, table, [f"{plain(first)}\nwith {plain(second)}" for first, second in pairs])
    panel.axvline(0, color=GREY, linestyle=":")
    kind = "Partial correlation" if partial else "Correlation"
    panel.set(xlabel=f"{kind} (latent scale)", ylabel="Pair", xlim=(-1, 1))
    return figure


def plot_scatter(fit: FitLike, *, ax: Target = None) -> Figure:
    """Draw people's medians for each pair that is correlated, up to six, with its correlation.

    The model pulls estimates towards its own correlation, so quote that, and not the points'.
    """
    fit = as_fit(fit)
    if (pairs := fit.correlations()).empty:
        raise InputError(_NO_CORRELATIONS)
    rows = fit.subjects()
    rows["name"] = list(map(labelled, rows["parameter"], rows["level"]))
    values = rows.pivot(index="subject", columns="name", values="median")
    for each in fit.plan.measures.values():
        scores = pd.Series(each.scores, fit.plan.subjects, float)
        values[each.column.name] = each.column.centre + each.column.scale * scores
    pairs = pairs.head(_MOST_SCATTERS)
    figure, axes = grid(len(pairs), 3.2, ax=ax, width=3.4)
    for panel, pair in zip(axes, pairs.itertuples(), strict=True):
        x, y = values[[pair.second, pair.first]].dropna().to_numpy().T
        panel.plot(x, y, "o", color=BLUE, ms=4, mew=0, alpha=0.6, rasterized=len(x) > 300)
        panel.set_title(
            f"r = {pair.median:.2f} [{pair.lower:.2f}, {pair.upper:.2f}]", size="medium"
        )
        for axis, name, drawn in (("x", pair.second, x), ("y", pair.first, y)):
            is_estimate = name in set(rows["name"])
            note = readable_scale(panel, drawn, axis) if is_estimate else ""
            panel.set(**{f"{axis}label": plain(name, 36) + note})
    return figure


def plot_types(result: Types, *, ax: Target = None) -> Figure:
    """Draw each subject's probability of being of each type, as one bar."""
    names = list(result.table["model"])
    chances = result.subjects.pivot_table("probability", "subject", "model", sort=False)[names]
    chances = chances.iloc[(chances @ np.arange(len(names))).argsort(kind="stable")]
    named, rows = len(chances) <= MOST_NAMED, np.arange(len(chances) + 1) - 0.5
    figure, (panel,) = grid(1, height_for(len(chances)) if named else 4.5, ax=ax)
    ends = chances.cumsum(axis=1)
    bars = [
        panel.stairs(
            ends[name],
            rows,
            baseline=(ends - chances)[name].to_numpy(),
            orientation="horizontal",
            fill=True,
            color=colour,
        )
        for name, colour in zip(names, PALETTE, strict=False)
    ]
    labels = [plain(name, 16) for name in chances.index] * named
    panel.set_yticks(range(len(labels)), labels, fontsize="small")
    panel.set(
        xlabel="Probability of each type",
        ylabel="Subject" if named else f"{len(chances):,} subjects, in order",
        xlim=(0, 1),
        ylim=(rows[-1], rows[0]),
    )
    legend_below(figure, bars, list(map(plain, names)), ax)
    return figure


def correlations_section(fit: Fit) -> Section | None:
    if (table := fit.correlations()).empty:
        return None
    text = (
        "These are correlations between people's true values, free of trial noise and net of any "
        "predictors. They are on each parameter's latent scale, on which people are taken to be "
        "Normal. A positive one means that the two rise together."
    )
    pictures = []
    if len(table) <= _MOST_DRAWN:
        caption = "Medians and 95% intervals. A hollow point is not determined."
        pictures = [Picture(plot_correlations(fit), caption, "correlations")]
    caption = "People's medians. The model pulls them towards its correlation, which is on top."
    pictures.append(Picture(plot_scatter(fit), caption, "scatter"))
    shown = table.filter(["first", "second", *FOR_DISPLAY])
    return Section("Correlations", [text], pictures=pictures, tables=[Table(shown)])


def reliability_section(fit: Fit) -> Section | None:
    if (table := fit.reliability()).empty:
        return None
    text = (
        "This is how much of the spread in people's estimates is real, with its 95% interval. Near "
        "1, people can be ranked by their estimates. Near 0, their differences are noise."
    )
    return Section("Reliability", [text], tables=[Table(table.round(2))])


def types_page(result: Types) -> Page:
    verdict = Verdict("good", "The mixture converged.", [])
    if result.describes_data is False:
        verdict = Verdict("warn", "The mixture converged, but it does not describe the data.", [])
    if not result.converged:
        verdict = Verdict("bad", "This mixture did not converge. Do not report it.", [])
    sections = [
        Section("What was read", bullets=result.read),
        Section(
            "The share of each type",
            ["Medians and 95% intervals, for the population that these people came from."],
            tables=[Table(result.table.filter(["model", *FOR_DISPLAY]))],
        ),
        Section(
            "Each subject",
            pictures=[Picture(plot_types(result), "A bar of one colour is a sure type.", "types")],
            tables=[Table(result.subjects, "Every subject's probabilities")],
        ),
        Section(
            "Each type's population",
            ["Each value is the median person's. A name that ends in _sd is their spread."],
            tables=[Table(result.group.filter(["model", *FOR_DISPLAY]))],
        ),
        Section("Models and priors", [f"The seed was {result.seed}."], listings=result.models),
    ]
    if result.describes_data is False:  # its shares would pass for findings
        sections = [sections[0], sections[-1]]
    return Page(f"Types of people: {', '.join(result.models)}", verdict, result.messages, sections)
