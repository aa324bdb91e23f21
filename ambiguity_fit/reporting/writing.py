"""`report`: the page of any result, fresh or saved."""

import os
import re
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ambiguity_fit as af
from ambiguity_fit.analysis.comparison import COMPARISON_FILE, Comparison
from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike
from ambiguity_fit.outputs import write_file
from ambiguity_fit.results.fit import Fit, load

if TYPE_CHECKING:
    from ambiguity_fit.analysis.people.types import Types
    from ambiguity_fit.studies.outcome import Outcome
    from ambiguity_fit.studies.quick_power import QuickPower

PAGE = "report.html"
_EARLIER_ENDING = re.compile(rb"Written by ambiguity-fit 0\.[12]\.0\.</footer>\s</body>\s</html>\Z")
# What makes each kind of result's page. It is imported when needed, as each takes long to load.
_PAGES = {
    "Fit": "fit_page.fit_page",
    "Comparison": "comparison_page.comparison_page",
    "Types": "people.types_page",
    "Recovery": "study_pages.recovery_page",
    "Power": "study_pages.power_page",
    "QuickPower": "study_pages.quick_power_page",
    "Calibration": "study_pages.calibration_page",
}


def report(
    result: "Fit | Comparison | Types | Outcome | QuickPower | PathLike",
    path: PathLike | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Write one HTML page that opens offline, and return its path.

    Args:
        result: A fit, a comparison or a study, or the file or folder that it was saved to.
        path: The page, or a folder for report.html. By default it goes beside the saved result,
            or else in the current folder.
        overwrite: Also replace a page that this package did not write, or that was edited since.
    """
    default, source = Path(PAGE), None
    if isinstance(result, str | os.PathLike):
        source = Path(result)
        result, default = open_saved(result)
    if type(result).__name__ not in _PAGES:
        raise InputError(
            f"There is no page for {type(result).__name__}. Give a fit, comparison or study."
        )
    target = default if path is None else Path(path)
    if target.is_dir() or not target.suffix:
        target /= PAGE
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A page's name must end in .html, but this is {target}.")
    write_file(target, page_files(result)[PAGE], "page", overwrite, is_earlier_page, source)
    return target


def page_files(result: Any) -> dict[str, bytes]:
    """Return the page and, by their file names, those of its figures that suit a paper."""
    module, function = _PAGES[type(result).__name__].split(".")
    page = getattr(import_module(f"{__package__}.{module}"), function)(result)
    return {PAGE: page.html().encode(), **page.figure_files()}


def is_earlier_page(path: Path) -> bool:
    """Whether a file ends with the footer that version 0.1.0 or 0.2.0 wrote."""
    return path.is_file() and bool(_EARLIER_ENDING.search(path.read_bytes().replace(b"\r", b"")))


def open_saved(path: PathLike) -> tuple["Fit | Comparison | Outcome", Path]:
    """Return a saved result, and the place of its page."""
    source = Path(path)
    if source.name in ("study.json", COMPARISON_FILE, "types.json", "fit.nc"):
        source = source.parent
    if not source.is_dir():
        return load(source), source.with_suffix(".html")
    openers: dict[str, Callable[[Path], Any]] = {
        "fit.nc": load,
        "study.json": lambda folder: af.load_study(folder),
        COMPARISON_FILE: Comparison.load,
        "types.json": lambda folder: af.Types.load(folder),
    }
    for name, open_result in openers.items():
        if (source / name).exists():
            return open_result(source), source / PAGE
    raise InputError(f"{source} has no result to report: none of {', '.join(openers)}.")
