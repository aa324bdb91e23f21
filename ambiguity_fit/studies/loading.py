"""Opens a study's folder."""

from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike
from ambiguity_fit.studies.calibration import Calibration
from ambiguity_fit.studies.outcome import Outcome
from ambiguity_fit.studies.power_tables import Power
from ambiguity_fit.studies.recovery_tables import Recovery
from ambiguity_fit.studies.store import read_results

_KINDS = {outcome.kind: outcome.of for outcome in (Recovery, Calibration, Power)}


def load_study(folder: PathLike) -> Outcome:
    """Return the result of `recover`, `calibrate` or `power` from the folder that it wrote to."""
    results = read_results(folder)
    if results.kind not in _KINDS:
        raise InputError(f"{folder} holds a {results.kind} study, which a script of its own reads.")
    return _KINDS[results.kind](results)
