"""Figures that explain the task and the models. They need no data."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ambiguity_fit.figures import BLUE, GREY, ORANGE, PANEL_WIDTH, Target, grid, legend_below, style
from ambiguity_fit.lottery.theory.fenced_beta import check_mask, matching_probability

_EXAMPLES = ((0.5, 0.5), (0.38, 0.62), (0.13, 0.87), (0.0, 0.4))


def plot_masks(masks: Sequence[tuple[float, float]] = _EXAMPLES, *, ax: Target = None) -> Figure:
    """Draw lotteries as subjects see them: an urn of two colours, partly covered."""
    low, high = np.array(masks, dtype=float).T
    check_mask(low, high)
    figure, (panel,) = grid(1, 3.0, ax=ax, width=max(PANEL_WIDTH, 0.8 * len(masks)))
    position = np.arange(len(masks))
    bars = [
        panel.bar(position, low, 0.6, color=BLUE),
        panel.bar(position, 1 - high, 0.6, high, color=ORANGE),
        panel.bar(
            position, high - low, 0.75, low, color="#CCCCCC", edgecolor=GREY, hatch="//", lw=0
        ),
    ]
    labels = [f"{a:.0%}" if a == b else f"{100 * a:.0f}-{b:.0%}" for a, b in masks]
    panel.set_xticks(position, labels)
    panel.set(
        xlabel="Chance of winning, as the subject knows it", ylabel="Share of the urn", ylim=(0, 1)
    )
    legend_below(figure, bars, ["Wins", "Loses", "Hidden by the mask"], ax)
    return figure


def plot_mask_width(
    phis: Sequence[float] = (-1, -6),
    beliefs: Sequence[tuple[float, float]] = ((1, 1), (3, 3)),
    aversion: float = 0.5,
    *,
    ax: Target = None,
) -> Figure:
    """Draw a mask's value against its width: a line for max-min, and curves for REU.

    The mask is centred on one half, and its value is the matching probability.

    Args:
        phis: REU's attitudes to draw.
        beliefs: The two shapes of each Beta belief to draw them with.
        aversion: Max-min's attitude.
        ax: Matplotlib Axes to draw on, in place of a new figure.
    """
    width = np.linspace(0, 0.98, 99)
    return _values(0.5 - width / 2, 0.5 + width / 2, phis, beliefs, aversion, ax)


def plot_masks_from_zero(
    phis: Sequence[float] = (1, -1),
    beliefs: Sequence[tuple[float, float]] = ((3, 6), (2, 2), (6, 3)),
    aversion: float = 0.5,
    *,
    ax: Target = None,
) -> Figure:
    """Draw the value of masks that start at 0 against their width, as `plot_mask_width` does.

    Under REU such a mask is worth exactly 0 if phi is at or below minus the belief's first shape.
    """
    high = np.linspace(0, 1, 101)
    return _values(0 * high, high, phis, beliefs, aversion, ax, ", which starts at 0")


def _values(
    low: np.ndarray,
    high: np.ndarray,
    phis: Sequence[float],
    beliefs: Sequence[tuple[float, float]],
    aversion: float,
    ax: Target,
    note: str = "",
) -> Figure:
    width = high - low
    figure, (panel,) = grid(1, 3.0, ax=ax)
    lines = panel.plot(width, (low + high) / 2 - aversion * width / 2, color="black")
    labels = [f"Max-min, aversion {aversion:g}"]
    for colour, phi in enumerate(phis):
        for line, (a, b) in enumerate(beliefs):
            look = {"color": style(colour)["color"], "linestyle": style(line)["linestyle"]}
            lines += panel.plot(width, matching_probability(low, high, a, b, phi), **look)
            labels.append(f"REU, phi {phi:g}, belief Beta({a:g}, {b:g})")
    panel.set(xlabel=f"Width of the mask{note}", ylabel="Matching probability", xlim=(0, 1))
    legend_below(figure, lines, labels, ax)
    return figure
