"""Opens any saved result. Each kind's code is imported only when it is needed."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import ambiguity_fit as af
from ambiguity_fit.agents.base import Agent
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike
from ambiguity_fit.outputs import MAIN_FILES
from ambiguity_fit.results.fit import load_fit
from ambiguity_fit.studies.store import read_results

if TYPE_CHECKING:
    from ambiguity_fit.studies.outcome import Outcome

_OPENERS = {
    MAIN_FILES["study"]: lambda folder: load_study(folder),
    MAIN_FILES["comparison"]: lambda folder: af.Comparison.load(folder),
    MAIN_FILES["types"]: lambda folder: af.Types.load(folder),
}


def load(path: PathLike, agent: Agent | None = None) -> Any:
    """Open a saved fit, comparison, result of `types` or study, from its file or folder.

    A fit's tables and checks need no agent. Whatever makes predictions looks the agent up by its
    name, unless you give the `agent` here.
    """
    place = saved_place(path)
    if not place.is_dir() or (place / MAIN_FILES["fit"]).exists():
        return load_fit(place, agent)
    for name, open_result in _OPENERS.items():
        if (place / name).exists():
            return open_result(place)
    raise InputError(f"{place} has no result: none of {listed([MAIN_FILES['fit'], *_OPENERS])}.")


def saved_place(path: PathLike) -> Path:
    """Return the folder of a result that has one, and otherwise its file."""
    is_main_file = Path(path).name in (MAIN_FILES["fit"], *_OPENERS) and Path(path).is_file()
    return Path(path).parent if is_main_file else Path(path)


def load_study(folder: PathLike) -> "Outcome":
    """Return the result of `recover`, `calibrate`, `power` or `robustness` from its folder."""
    from ambiguity_fit.studies.calibration import Calibration
    from ambiguity_fit.studies.power_tables import Power
    from ambiguity_fit.studies.recovery_tables import Recovery
    from ambiguity_fit.studies.robustness_tables import Robustness

    results = read_results(folder)
    for outcome in (Recovery, Calibration, Power, Robustness):
        if outcome.kind == results.kind:
            return outcome.of(results)
    raise InputError(f"{folder} holds a {results.kind} study, which a script of its own reads.")
