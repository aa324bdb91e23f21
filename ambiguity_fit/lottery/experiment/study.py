"""Writes a study for the browser: one folder of static files."""

import hashlib
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from ambiguity_fit.arguments import checked_count
from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike
from ambiguity_fit.lottery.columns import COLUMNS
from ambiguity_fit.lottery.experiment.amounts import payable, slider_steps
from ambiguity_fit.lottery.experiment.designs import (
    ADDED,
    MAX_TRIALS,
    TrialList,
    as_rows,
    fixed_trials,
)
from ambiguity_fit.lottery.experiment.jspsych import jspsych_files
from ambiguity_fit.lottery.experiment.settings import DEFAULTS, load_settings
from ambiguity_fit.lottery.experiment.summary import study_in_words
from ambiguity_fit.lottery.experiment.urns import check_whole_balls, urns_of
from ambiguity_fit.lottery.outcomes import outcome_words
from ambiguity_fit.outputs import Output
from ambiguity_fit.tables.cells import name_key

SETTINGS = "settings.toml"
STANDALONE = "adaptive_session.py"

_PACKAGE = files("ambiguity_fit.lottery.experiment")
_SCRIPTS = (
    *("basics", "options", "slider", "answers", "picker", "payment", "drawing", "result"),
    *("link", "storage", "session", "saving", "screens", "guide", "people", "ending", "main"),
)
_START = '''

def start(**settings: Any) -> Engine:
    """Start one person's session of this study. `Engine` lists the settings."""
    import json

    return Engine(Table(json.loads(_TABLE)), **{{"trials": {trials}, "pay": {pay}, **settings}})


_TABLE = {table!r}
'''


def write_experiment(
    design: TrialList,
    out: PathLike,
    *,
    adaptive: int | None = None,
    population: Any = None,
    settings: PathLike | None = None,
    jspsych: PathLike | None = None,
    overwrite: bool = False,
) -> str:
    """Write a jsPsych study, whose participants' files `fit` reads as they are.

    Args:
        design: A built-in design, or a trial list as a file or a DataFrame.
        out: The folder for index.html and all that it needs.
        adaptive: Give each person this many choices, picked from the design by their answers.
        population: For `adaptive`: a Fit, a saved one, an agent or a Model, as for `af.adaptive`.
        settings: A TOML file of texts and settings. By default the folder's own settings.toml,
            which is written if it is not there.
        jspsych: The folder of jsPsych's npm package, to copy it for use with no network.
        overwrite: Also replace files that ambiguity-fit did not write, or that were edited since.

    Returns:
        What was written, in words.
    """
    if (adaptive is None) != (population is None):
        raise InputError(
            "An adaptive study needs both --adaptive, the number of trials, and --population, a "
            "saved fit or a Model such as maxmin."
        )
    folder, own = Path(out), Path(out) / SETTINGS
    source = Path(settings) if settings is not None else own if own.exists() else None
    chosen, (library, copies) = load_settings(source), jspsych_files(jspsych)
    inputs = [design] if isinstance(design, str | Path) else []
    output = Output(folder, "experiment", overwrite, ("experiment",), inputs=inputs)
    beside = Output(folder, "experiment settings", overwrite)
    keeps_settings = source is not None and source.resolve() == own.resolve()
    output.check(["index.html"])
    beside.check([SETTINGS] if not keeps_settings else [])

    if adaptive is None:
        table, exported = fixed_trials(design), None
    else:
        # A fixed study needs no model, which is slow to import.
        from ambiguity_fit.lottery.experiment.prior import make_prior
        from ambiguity_fit.lottery.experiment.table import exported as table_of

        adaptive = checked_count("adaptive", adaptive, 1, MAX_TRIALS)
        prior = make_prior(population, design)
        table, exported = prior.candidates.assign(response="choice"), table_of(prior)
    study = _study(table, adaptive or len(table), chosen, exported)
    contents = _page(study, library)
    if exported:
        start = _START.format(
            trials=adaptive, pay=chosen["payment"]["enabled"], table=json.dumps(exported)
        )
        contents[STANDALONE] = (_PACKAGE / "engine.py").read_bytes() + start.encode()
    output.write(contents | copies)
    if not keeps_settings:
        beside.write({SETTINGS: (source or DEFAULTS).read_bytes()})
    return study_in_words(study, table, folder / "index.html", source or own)


def _page(study: dict[str, Any], library: dict[str, dict[str, str]]) -> dict[str, bytes]:
    """The scripts become one, so that a browser has all of them, in one version, or none."""
    page = _PACKAGE / "page"
    script = b"\n".join((page / f"{name}.js").read_bytes() for name in _SCRIPTS)
    style = (page / "style.css").read_bytes()
    template = jinja2.Template((page / "index.html").read_text("utf-8"), autoescape=True)
    version = hashlib.sha256(script + style).hexdigest()[:8]
    html = template.render(
        study=study, settings=study["settings"], library=library, version=version
    )
    return {"index.html": html.encode(), "page/study.js": script, "page/style.css": style}


def _study(
    table: pd.DataFrame, length: int, settings: dict[str, Any], exported: dict[str, Any] | None
) -> dict[str, Any]:
    """Return all that the page needs to know."""
    if outcome_words(table):
        raise InputError("The browser study shows amounts, and these outcomes are words.")
    steps = slider_steps(table)
    if "rounding" in table:
        table = table.assign(rounding=steps.where(table["rounding"].notna()))
    if settings["picture"] == "urn":
        check_whole_balls(table)
    taken = {"visit", *COLUMNS, *ADDED, *map(name_key, table)}
    for name in settings["ids"]["keep"]:
        if name_key(name) in {*COLUMNS, *ADDED}:
            raise InputError(f"ids.keep has {name!r}, which is a column of the results already.")
    least = payable(table, settings["default_prize"]).min()
    study = {
        "length": length,
        "columns": list(table),
        "trials": as_rows(table.assign(_step=steps)),
        "urns": urns_of(table, settings),
        "keep": [name for name in settings["ids"]["keep"] if name_key(name) not in taken],
        "endowment": max(settings["payment"]["endowment"], -least),
        "table": exported and {k: exported[k] for k in ("levels", "chances", "repeats")},
        "firstRow": exported["first_row"] if exported else {},
    }
    # An unfinished session goes on while this name stays the same.
    lasting = json.dumps([length, study["trials"]], default=str)
    name = hashlib.sha256(lasting.encode()).hexdigest()[:16]
    return json.loads(json.dumps(study | {"name": name, "settings": settings}, default=str))
