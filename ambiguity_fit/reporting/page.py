"""The parts of a page, and their assembly into one HTML file that needs no other."""

import base64
import io
import math
import warnings
from dataclasses import dataclass, field
from functools import cache, cached_property

import jinja2
import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from ambiguity_fit import __version__
from ambiguity_fit.reporting.finding import Verdict

MOST_ROWS = 4000


@dataclass(frozen=True)
class Picture:
    """A figure. If it has a `name`, a folder of results also gets it as a file."""

    figure: Figure
    caption: str
    name: str = ""

    @cached_property
    def svg(self) -> bytes:
        """Text stays text, so browsers show letters that Matplotlib lacks."""
        svg = io.BytesIO()
        with (
            mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "page"}),
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", "Glyph .* missing")
            # Left to `savefig`, the layout would cost a second drawing of the whole figure.
            FigureCanvasSVG(self.figure)  # so that text is measured as it will be written
            if layout := self.figure.get_layout_engine():
                layout.execute(self.figure)
                self.figure.set_layout_engine(None)
            self.figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
        return svg.getvalue()

    @property
    def data_url(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()

    @property
    def wide(self) -> float:
        """Its width in inches, if it is too wide to share a row or to shrink to a phone."""
        width = self.figure.get_figwidth()
        return width if self.name and width > 6 else 0


@dataclass(frozen=True)
class Table:
    """A table. If it has a `summary`, the page shows only that until the reader expands it."""

    frame: pd.DataFrame
    summary: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    bullets: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    listings: dict[str, str] = field(default_factory=dict)  # text to copy, under a summary


@dataclass(frozen=True)
class Page:
    title: str
    verdict: Verdict
    finding: list[str]
    sections: list[Section]

    def html(self) -> str:
        return _template().render(page=self, version=__version__, most_rows=MOST_ROWS)

    def figure_files(self) -> dict[str, bytes]:
        pictures = (picture for section in self.sections for picture in section.pictures)
        return {f"{picture.name}.svg": picture.svg for picture in pictures if picture.name}


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ambiguity_fit.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": _cell, "filled": _filled}
    return environment.get_template("page.html")


def _filled(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.loc[:, (frame.notna() & (frame.astype(object) != "")).any()]


def _cell(value: object, column: str) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "NO" if column in ("determined", "converged", "passed") else "no"
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    if column == "r_hat":
        return f"{value:.3f}"
    return f"{value:,.{int('elpd' in column)}f}" if abs(value) >= 100 else f"{value:.3g}"
