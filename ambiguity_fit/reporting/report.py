"""`report`: the page of any result, fresh or saved."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ambiguity_fit.analysis.comparison import Comparison
from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike
from ambiguity_fit.outputs import write_file
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.studies.loading import load, saved_place

if TYPE_CHECKING:
    from ambiguity_fit.analysis.people.types import Types
    from ambiguity_fit.studies.outcome import Outcome
    from ambiguity_fit.studies.quick_power import QuickPower

PAGE = "report.html"
# What makes each kind of result's page. It is imported when needed, as each takes long to load.
_PAGES = {
    "Fit": "fit_page.fit_page",
    "Comparison": "comparison_page.comparison_page",
    "Types": "people_sections.types_page",
    "Recovery": "study_pages.recovery_page",
    "Power": "study_pages.power_page",
    "QuickPower": "study_pages.quick_power_page",
    "Calibration": "study_pages.calibration_page",
    "Robustness": "robustness_page.robustness_page",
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
        result, place = load(source), saved_place(source)
        default = place / PAGE if place.is_dir() else place.with_suffix(".html")
    if type(result).__name__ not in _PAGES:
        raise InputError(
            f"There is no page for {type(result).__name__}. Give a fit, comparison or study."
        )
    target = default if path is None else Path(path)
    if target.is_dir() or not target.suffix:
        target /= PAGE
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A page's name must end in .html, but this is {target}.")
    write_file(target, page_files(result)[PAGE], "page", overwrite, source)
    return target


def page_files(result: Any) -> dict[str, bytes]:
    """Return the page and, by their file names, those of its figures that suit a paper."""
    module, function = _PAGES[type(result).__name__].split(".")
    page = getattr(import_module(f"{__package__}.{module}"), function)(result)
    return {PAGE: page.html().encode(), **page.figure_files()}
