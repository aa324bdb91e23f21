"""The entry point: the list of commands, and the exit status."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from cyclopts import App, CycloptsError, Group, Parameter

from ambiguity_fit import __version__
from ambiguity_fit.cli import (
    agents,
    analysis,
    data,
    experiment,
    fitting,
    modelling,
    paper,
    scoring,
    studies,
)
from ambiguity_fit.cli.solve import solve
from ambiguity_fit.errors import AmbiguityFitError, InputError, InputWarning

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = App(
    name="ambiguity-fit",
    help="Fit ambiguity attitudes and beliefs to people's answers about masked lotteries.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_STAGES: dict[str, list[Any]] = {
    "Getting started": [fitting.demo, modelling.models, agents.check_agent],
    "Planning a study": [
        *(modelling.simulate, studies.design, studies.recover, studies.power, studies.calibrate),
        experiment.experiment,
    ],
    "Reading and fitting data": [data.layout, data.tidy, analysis.indices, fitting.fit],
    "After a fit": [
        *(analysis.contrast, analysis.check, analysis.sensitivity, studies.robustness),
        *(analysis.compare, scoring.types, scoring.score, analysis.predict, analysis.regressors),
    ],
    "Writing it up": [analysis.report, paper.table, paper.figure, paper.methods],
    "The theory of the learning tasks": [solve],
}
for _stage, _commands in _STAGES.items():
    _group = Group.create_ordered(_stage)
    for _position, _command in enumerate(_commands):
        if isinstance(_command, App):
            _command.group, _command.sort_key = (_group,), _position
            app.command(_command)
        else:
            app.command(_command, group=_group, sort_key=_position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. With no `arguments`, it is the whole program."""
    if arguments is None:
        _tune_process()
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # as a cluster ends a job
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", InputWarning)
            warnings.showwarning = lambda text, *_, **__: print(f"Warning: {text}", file=sys.stderr)
            return app(arguments, exit_on_error=False) or 0
    except CycloptsError:  # cyclopts has printed the message
        return BAD_INPUT
    except (AmbiguityFitError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError | OSError) else FAILED
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return INTERRUPTED


def _tune_process() -> None:
    """Spare a short process the seconds that libraries spend on nothing as they load and unload."""

    def after_imports(*_: object) -> None:
        gc.callbacks.remove(after_imports)
        gc.freeze()
        gc.set_threshold(5_000)

    # Imports make at least this many objects, and hardly any garbage, so those are never examined.
    gc.set_threshold(300_000)
    gc.callbacks.append(after_imports)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # idle threads spin for 2^n cycles
