"""The plot of a fit's beliefs, and their section of its page."""

import numpy as np
from matplotlib.figure import Figure

from ambiguity_fit.errors import InputError
from ambiguity_fit.figures import (
    BLUE,
    GREY,
    ORANGE,
    Target,
    grid,
    intervals,
    legend_below,
    plain,
    style,
)
from ambiguity_fit.lottery.quantities import BELIEFS
from ambiguity_fit.reporting.page import Picture, Section
from ambiguity_fit.results.fit import Fit, FitLike, as_fit

MOST_URNS = 12
_CORNERS = np.array([[0, 0], [0.5, 0.75**0.5], [1, 0]])


def plot_beliefs(
    fit: FitLike, urn: str | None = None, mask: tuple[float, float] = (0, 1), *, ax: Target = None
) -> Figure:
    """Draw the belief about each urn, or one, as a density over a mask with its 95% band.

    For three natural events, it draws each person's belief as a point in a triangle instead.
    """
    fit = as_fit(fit)
    if fit.plan.composites:
        return _plot_events(fit, ax)
    table = fit.belief_density(*mask, points=100, urn=urn)
    by_urn = list(table.groupby("urn", sort=False))
    figure, axes = grid(len(by_urn), 2.8, ax=ax)
    for panel, (name, rows) in zip(axes, by_urn, strict=True):
        shown = rows if rows["level"].nunique() == 1 else rows[rows["level"] != ""]
        levels = list(shown.groupby("level", sort=False))
        lines = []
        for position, (_, curve) in enumerate(levels):
            lines += panel.plot(curve["p"], curve["median"], **style(position))
            shade = lines[-1].get_color()
            panel.fill_between(
                curve["p"], curve["lower"], curve["upper"], color=shade, alpha=0.25, lw=0
            )
        # The band can be infinite near 0 and 1, so only its middle sets the height of the panel.
        middle = rows[rows["p"].between(0.05, 0.95)]
        top = max(rows["median"].quantile(0.99), middle["upper"].max())
        colour, assumed = rows["colour"].iloc[0], not rows["estimated"].iloc[0]
        panel.set(
            title=(f"Urn {plain(name)}" if name else "Belief") + (" (assumed)" if assumed else ""),
            xlabel=f"Share of {plain(colour)}" if colour else "Chance of the prize",
            ylabel="Believed density",
            xlim=mask,
            ylim=(0, 1.1 * top),
        )
    if len(levels) > 1:
        legend_below(figure, lines, [plain(level, 40) for level, _ in levels], ax)
    return figure


def _plot_events(fit: Fit, ax: Target) -> Figure:
    group, people = (x.query("parameter == 'belief_mean'") for x in (fit.group(), fit.subjects()))
    if group.empty:
        raise InputError("This fit's beliefs about events were fixed, so there are none to draw.")
    beliefs = fit.plan.composites[:MOST_URNS]
    figure, axes = grid(len(beliefs), 3.6, ax=ax)
    for panel, belief in zip(axes, beliefs, strict=True):
        labels = list(belief.labels)
        own = people[people["level"].isin(labels)]
        if len(labels) != 3 or own.empty:
            rows = group[group["level"].isin(labels)]
            intervals(panel, rows, [plain(label) for label in rows["level"]])
            panel.set(xlabel="Believed chance", ylabel="Event", xlim=(0, 1))
            continue
        chances = own.pivot(index="subject", columns="level", values="mean")[labels]
        is_known = own.groupby("subject")["determined"].any()[chances.index]
        panel.plot(*_CORNERS[[0, 1, 2, 0]].T, color=GREY, lw=1)
        for chosen, face, name in (
            (~is_known, "none", "Not determined"),
            (is_known, BLUE, "A person"),
        ):
            points = chances[chosen].to_numpy() @ _CORNERS
            panel.plot(*points.T, "o", ms=3, mfc=face, mec=GREY, mew=0.3, alpha=0.6, label=name)
        middle = group.set_index("level").loc[labels, "mean"].to_numpy() @ _CORNERS
        panel.plot(*middle, "D", color=ORANGE, mec="black", label="The median person")
        for corner, label in zip(_CORNERS, labels, strict=True):
            side = "bottom" if corner[1] else "top"
            panel.annotate(
                plain(label, 16),
                corner,
                (0, 4 if corner[1] else -4),
                textcoords="offset points",
                ha="center",
                va=side,
            )
        panel.set(aspect="equal", xlim=(-0.15, 1.15), ylim=(-0.1, 0.97))
        panel.set_axis_off()
        panel.legend(loc="upper right", fontsize="x-small", frameon=False)
    return figure


def beliefs_section(fit: Fit) -> Section:
    if any(belief.members[0] in fit.plan.estimates for belief in fit.plan.composites):
        caption = "Believed chances. In a triangle, a point lies nearer to the likelier events."
        return Section("Beliefs", pictures=[Picture(plot_beliefs(fit), caption, "beliefs")])
    if fit.plan.estimates.keys().isdisjoint(BELIEFS.names):
        text = "Beliefs were not estimated. Their fixed values are under Model and priors."
        return Section("Beliefs", [text])
    urns = fit.plan.entries[:MOST_URNS]
    more = f" These are the first {len(urns)} urns." if len(urns) < len(fit.plan.entries) else ""
    return Section(
        "Beliefs",
        [f"What people believe about the hidden odds, before a mask narrows them.{more}"],
        pictures=[
            Picture(plot_beliefs(fit, urn), "Median density, with its 95% band.") for urn in urns
        ],
    )
