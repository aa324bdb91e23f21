"""What all plots share: colours, panels and saving."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator, StrMethodFormatter

from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.outputs import write_file

# From Okabe and Ito's palette, which stays distinct under the common colour blindnesses.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#666666"
SKY = "#56B4E9"
PALETTE = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", SKY)
_LINES = ("-", "--", "-.", (0, (1, 1)), (0, (5, 1, 1, 1, 1, 1)))

PANEL_WIDTH = 4.2  # inches

SLANTED: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}  # tick labels

FORMATS = ("png", "pdf", "svg")


type Target = Axes | Sequence[Axes] | np.ndarray | None
"""The user's Axes to draw on, one for each panel, or None for a new figure."""


@dataclass(frozen=True)
class Curves:
    """How a task lays out one panel of people's mean answers over the model's.

    Attributes:
        trials: A row for each trial in the panel, with the number of its `curve` and its place
            `x`. It may have an `anchor`, which is an answer to judge the others against.
        names: The name of each curve, under the heading `legend`.
        is_ordered: Whether the curves form a scale, which their colours should show.
        ticks: The word for each `x`, if it stands for one.
        anchor: What the legend calls the anchors.
        averaged: The columns that differ between the trials of one point.
    """

    title: str
    xlabel: str
    trials: pd.DataFrame
    legend: str = ""
    names: Sequence[str] = ("",)
    is_ordered: bool = True
    ticks: Mapping[float, str] = field(default_factory=dict)
    anchor: str = ""
    averaged: tuple[str, ...] = ()


def panels(count: int, title: str, ax: Target = None) -> tuple[Figure, list[Axes]]:
    """Return a figure with one row of panels under a title."""
    figure, axes = grid(count, 4.2, count, ax, width=max(5, 7 / count))
    if ax is None:
        figure.suptitle(title, fontsize="medium")
    return figure, axes


def plot_format(path: PathLike) -> str:
    """Return the format that a file's name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"Cannot save a plot as {path}. End the name with .png, .pdf or .svg.")
    return suffix


def save_figure(
    figure: Figure, path: PathLike, overwrite: bool = False, made_from: Path | None = None
) -> None:
    """Write a figure, whole or not at all."""
    image = io.BytesIO()
    with mpl.rc_context({"pdf.fonttype": 42}):  # many journals refuse the default, Type 3
        figure.savefig(image, format=plot_format(path), dpi=300)
    write_file(path, image.getvalue(), "plot", overwrite, made_from=made_from)


def grid(
    count: int,
    height: float = 3.0,
    most_across: int = 3,
    ax: Target = None,
    width: float = PANEL_WIDTH,
) -> tuple[Figure, list[Axes]]:
    """Return a figure whose panels are each narrow enough to be read on a phone.

    It is not registered with pyplot. Given `ax`, return those panels and their figure instead.
    """
    if ax is not None:
        given = list(np.ravel(np.array(ax, dtype=object)))
        if len(given) != count or not all(isinstance(panel, Axes) for panel in given):
            needed = "one Matplotlib Axes" if count == 1 else f"a list of {count} Matplotlib Axes"
            raise InputError(f"ax must be {needed}: one for each panel of this plot.")
        return given[0].figure.figure, given  # the first `figure` may be a subfigure
    across = min(count, most_across)
    down = -(-count // across)
    figure = Figure(figsize=(width * across, height * down), layout="constrained")
    axes = [figure.add_subplot(down, across, i + 1) for i in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plain(text: object, most: int = 24) -> str:
    """Return a user's text, cut to length, in a form that Matplotlib will not take for maths."""
    flat = " ".join(str(text).split())
    cut = flat if len(flat) <= most else f"{flat[: most // 2]}…{flat[1 - most // 2 :]}"
    return cut.replace("$", r"\$")


def relabel(
    figure: Figure,
    words: Mapping[str, str] | None = None,
    *,
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str | None = None,
) -> Figure:
    """Put your own labels on a figure, and return it.

    Args:
        words: What to write in place of any word or phrase, in its titles, axes and legends.
        xlabel, ylabel: For each panel that has such a label.
        title: For the whole figure.
    """
    figure.draw_without_rendering()  # only then do ticks have their texts
    texts = [text for text in figure.findobj(Text) if text.get_text()]
    axes = [axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)]
    ticks_of, changed = {axis: axis.get_majorticklabels() for axis in axes}, set[Text]()
    for old, new in (words or {}).items():
        pattern = re.compile(rf"(?<!\w){re.escape(plain(old, 999))}(?!\w)", re.IGNORECASE)
        if not (found := [text for text in texts if pattern.search(text.get_text())]):
            said = {" ".join(text.get_text().split()) for text in texts}
            raise InputError(unknown_name("label", old, sorted(x for x in said if x[0].isalpha())))
        changed.update(found)
        for text in found:
            text.set_text(plain(new, 999).join(pattern.split(text.get_text())))
    for panel in figure.axes:
        for axis, label in ((panel.xaxis, xlabel), (panel.yaxis, ylabel)):
            if changed.intersection(ticks := ticks_of[axis]):  # or they would be written afresh
                axis.set_ticks(axis.get_majorticklocs(), [tick.get_text() for tick in ticks])
            if label is not None and axis.get_label_text():
                axis.set_label_text(plain(label, 999))
    if title:
        figure.suptitle(plain(title, 999))
    return figure


def style(position: int) -> dict[str, Any]:
    """Return a colour and a line that together tell up to 30 series apart."""
    return {"color": PALETTE[position % 6], "linestyle": _LINES[position % 5]}


def legend_below(
    figure: Figure, handles: Sequence[Any], labels: Sequence[str], ax: Target = None
) -> None:
    """Add a legend under the figure. In a figure of the user's, it goes inside the last panel."""
    if ax is not None:
        np.ravel(np.array(ax, dtype=object))[-1].legend(handles, labels, fontsize="small")
        return
    across = 2 if max(map(len, labels)) < 22 else 1
    figure.set_figheight(figure.get_figheight() + 0.22 * -(-len(labels) // across))
    figure.legend(handles, labels, loc="outside lower center", ncols=across, frameon=False)


def intervals(panel: Axes, table: pd.DataFrame, labels: Sequence[str] | None) -> None:
    """Draw each row's median and interval from the top down, hollow if it is not determined."""
    rows = np.arange(len(table))
    known = table["determined"].to_numpy(bool) if "determined" in table else rows >= 0
    size = 5 if labels else 2.5
    colours = [SKY if is_known else "#BBBBBB" for is_known in known]
    panel.hlines(rows, table["lower"], table["upper"], colours, lw=size / 3)
    for chosen, edge, face in ((known, BLUE, BLUE), (~known, GREY, "white")):
        panel.plot(table["median"][chosen], rows[chosen], "o", ms=size, mec=edge, mfc=face, mew=0.8)
    panel.set_yticks(rows if labels else [], labels or [], fontsize="small")
    margin = max(0.7, len(table) / 50)
    panel.set_ylim(len(table) - 1 + margin, -margin)


def height_for(rows: int) -> float:
    return 1.0 + 0.2 * max(rows, 4)


def readable_scale(panel: Axes, values: np.ndarray, axis: str = "x") -> str:
    """Compress an axis whose values have long tails. Return what to add to its label."""
    low, high = np.min(values), np.max(values)
    scaled = getattr(panel, f"{axis}axis")
    if low > 0 and high > 30 * low:
        scale, options = "log", {}
    elif low <= 0 and high - low > np.maximum(30, 4 * np.ptp(np.quantile(values, [0.25, 0.75]))):
        scale, options = "asinh", {"linear_width": 2}
    else:
        scaled.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        return ""
    getattr(panel, f"set_{axis}scale")(scale, **options)
    powers = 10.0 ** np.arange(-12 if scale == "log" else 1, 13)
    ticks = np.r_[-powers[::-1], 0, powers]
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    scaled.set_major_locator(FixedLocator(ticks, nbins=5))
    scaled.set_major_formatter(StrMethodFormatter("{x:g}"))
    scaled.set_minor_locator(NullLocator())
    return " (log scale)" if scale == "log" else " (tails compressed)"
