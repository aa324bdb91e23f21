"""The plot of a fit's beliefs, and their section of its page."""

from matplotlib.figure import Figure

from ambiguity_fit.figures import Target, grid, legend_below, plain, style
from ambiguity_fit.lottery.quantities import BELIEFS
from ambiguity_fit.reporting.page import Picture, Section
from ambiguity_fit.results.fit import Fit, FitLike, as_fit

MOST_URNS = 12


def plot_beliefs(
    fit: FitLike, urn: str | None = None, mask: tuple[float, float] = (0, 1), *, ax: Target = None
) -> Figure:
    """Draw the belief about each urn, or one, as a density over a mask with its 95% band."""
    fit = as_fit(fit)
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


def beliefs_section(fit: Fit) -> Section:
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
