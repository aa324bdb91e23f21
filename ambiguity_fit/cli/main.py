"""The entry point: the list of commands, and the exit status."""

import atexit
import gc
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from ambiguity_fit import __version__
from ambiguity_fit.cli import (
    agents,
    analysis,
    data,
    experiment,
    fitting,
    modelling,
    paper,
    people,
    studies,
)
from ambiguity_fit.errors import AmbiguityFitError, InputError, InputWarning
from ambiguity_fit.tasks.commands import solve

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = App(
    name="ambiguity-fit",
    help="Fit ambiguity attitudes and beliefs to people's answers about masked lotteries.",
    version=__version__,
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(fitting.demo)
app.command(fitting.fit)
app.command(analysis.compare)
app.command(people.types)
app.command(people.score)
app.command(analysis.report)
app.command(paper.table)
app.command(paper.figure)
app.command(paper.methods)
app.command(analysis.check)
app.command(analysis.sensitivity)
app.command(analysis.regressors)
app.command(analysis.predict)
app.command(analysis.indices)
app.command(modelling.simulate)
app.command(studies.recover)
app.command(studies.calibrate)
app.command(studies.power)
app.command(studies.design)
app.command(experiment.experiment)
app.command(modelling.models)
app.command(agents.check_agent)
app.command(data.tidy)
app.command(data.layout)
app.command(solve)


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
