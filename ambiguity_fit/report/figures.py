"""What all plots share: colours, panels and saving."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike, atomic_path

# From Okabe and Ito's palette, which stays distinct under the common colour blindnesses.
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#666666"

FORMATS = ("png", "pdf", "svg")


def panels(count: int, title: str) -> tuple[Figure, list[Axes]]:
    """Return a figure with one row of panels, unknown to pyplot."""
    figure = Figure(figsize=(max(5 * count, 7), 4.2), layout="constrained")
    figure.suptitle(title, fontsize="medium")
    axes = [figure.add_subplot(1, count, i + 1) for i in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def plot_format(path: PathLike) -> str:
    """Return the format that a file's name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"Cannot save a plot as {path}. End the name with .png, .pdf or .svg.")
    return suffix


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a figure, whole or not at all."""
    suffix = plot_format(path)
    try:
        with atomic_path(path) as temporary:
            figure.savefig(temporary, format=suffix, dpi=150)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
