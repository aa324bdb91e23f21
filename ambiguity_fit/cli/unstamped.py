"""Recognises result files from version 0.2.0, which wrote no stamps, by their contents.

Each function takes a folder, and yields the names of the result files in it that show no sign of
having been edited.
"""

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import ambiguity_fit as af
from ambiguity_fit.analysis.events import is_earlier_table
from ambiguity_fit.outputs import stamps_in
from ambiguity_fit.reporting.writing import PAGE, is_earlier_page
from ambiguity_fit.results.storage import is_format_1
from ambiguity_fit.tables.writing import csv_bytes

_UNREADABLE = (af.AmbiguityFitError, OSError, ValueError, KeyError)
_MOMENT = 0.05  # seconds; copying a folder may make one file this much newer than another


def fit_results(folder: Path) -> Iterator[str]:
    if is_format_1(folder / "fit.nc"):
        yield "fit.nc"
        with suppress(*_UNREADABLE):
            fit = af.load(folder)
            tables = {"group": fit.group(), "subjects": fit.subjects(), "effects": fit.effects()}
            yield from _unchanged(
                folder, {f"{k}.csv": table.drop(columns="ess_tail") for k, table in tables.items()}
            )
            saved = json.loads((folder / "checks.json").read_bytes())
            if all(getattr(fit.checks, key, None) == value for key, value in saved.items()):
                yield "checks.json"
    yield from _page(folder)
    yield from regressor_results(folder)


def regressor_results(folder: Path) -> Iterator[str]:
    if is_earlier_table(folder / "regressors.csv"):
        yield "regressors.csv"
    for path in folder.glob("sub-*/**/func/*_events.tsv"):
        if is_earlier_table(path):
            yield path.relative_to(folder).as_posix()


def study_results(folder: Path) -> Iterator[str]:
    if not stamps_in(folder):
        with suppress(*_UNREADABLE):
            yield from _unchanged(folder, af.load_study(folder).tables())
    yield from _page(folder)


def comparison_results(folder: Path) -> Iterator[str]:
    with suppress(*_UNREADABLE):
        saved = af.Comparison.load(folder)
        yield "comparison.json"
        yield from _unchanged(folder, saved.tables())
    yield from _page(folder)


def simulation_results(folder: Path) -> Iterator[str]:
    """Recognise trials.csv if it has the same people as truth.csv, and is no newer than it."""
    with suppress(*_UNREADABLE):
        paths = [folder / "trials.csv", folder / "truth.csv"]
        truth = _read(paths[1].read_bytes())
        if list(truth) == ["subject", "parameter", "level", "value"]:
            yield "truth.csv"
            people = set(truth["subject"]) - {""}
            same_people = not people or people == set(_read(paths[0].read_bytes())["subject"])
            if same_people and paths[0].stat().st_mtime <= paths[1].stat().st_mtime + _MOMENT:
                yield "trials.csv"


def is_picked_list(path: Path, candidates: pd.DataFrame, size: int) -> bool:
    """Whether a file holds exactly `size` rows of the candidates, in their order."""
    header, *lines = csv_bytes(candidates).splitlines()
    saved, position = path.read_bytes().splitlines(), {line: n for n, line in enumerate(lines)}
    order = [position.get(line, -1) for line in saved[1:]]
    return (
        saved[:1] == [header] and len(order) == size and min(order) >= 0 and order == sorted(order)
    )


def _page(folder: Path) -> list[str]:
    return [PAGE] * is_earlier_page(folder / PAGE)


def _unchanged(folder: Path, tables: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    for name, table in tables.items():
        with suppress(*_UNREADABLE):
            saved, made = _read((folder / name).read_bytes()), _read(csv_bytes(table))
            if list(saved) == list(made) and len(saved) == len(made):
                old, new = [text.apply(pd.to_numeric, errors="coerce") for text in (saved, made)]
                if ((saved == made) | np.isclose(old, new, rtol=1e-9, atol=0)).all(axis=None):
                    yield name


def _read(contents: bytes) -> pd.DataFrame:
    return pd.read_csv(io.BytesIO(contents), dtype=str, keep_default_na=False)


RESULTS = {
    "fit": fit_results,
    "regressors": regressor_results,
    "study": study_results,
    "comparison": comparison_results,
    "simulation": simulation_results,
    "types": _page,
    "quick power": _page,
}
