"""Whether to use the tape, or public interfaces alone. docs/sampler.md explains both routes."""

import os
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from ambiguity_fit.cache import kernel_folder
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.numerics.graphs import COMPILED, IN_PYTHON, Graph, Plain

VARIABLE = "AMBIGUITY_FIT_PLAIN"
_SELF_TEST = "ambiguity_fit.numerics.tape.self_test"
_PATIENCE = 600  # seconds
_faults: list[str] = []


def for_analysis(graph: Graph, arrays: Arrays, changing: Collection[str]) -> Any:
    """Return a Tape, or else a Plain that checks every index and needs no compiling."""
    if tape_passes("check_steps"):
        from ambiguity_fit.numerics.tape.playing import NoStepError, Tape

        with suppress(NoStepError):
            return Tape(graph, arrays, changing, may_compile=False)
    return Plain(graph, arrays, changing)


def for_sampling(graph: Graph, arrays: Arrays, changing: Collection[str], is_density: bool) -> Any:
    """Return a Tape, or else a Plain. Only a density is evaluated often enough to compile it."""
    if tape_passes("check_steps") and tape_passes("check_sampler"):
        from ambiguity_fit.numerics.tape.playing import NoStepError, Tape

        with suppress(NoStepError):
            return Tape(graph, arrays, changing, may_compile=False)
        if tape_passes("check_compiler"):
            return Tape(graph, arrays, changing)
    return Plain(graph, arrays, changing, COMPILED if is_density else IN_PYTHON)


def tape_passes(check: str) -> bool:
    """Whether this check of the tape passes, and no other has failed."""
    return not _faults and _passes(check)


@cache
def _passes(check: str) -> bool:
    """Run a check, first in another process, where a crash does no harm."""
    if os.environ.get(VARIABLE, "0") not in ("0", ""):
        fault = f"{VARIABLE} is set"
    elif not _passes_apart(check):
        fault = "the self-test of the quick route failed with these libraries"
    else:
        try:
            getattr(import_module(_SELF_TEST), check)()
            return True
        except Exception as error:  # a changed library can raise anything
            fault = f"the self-test of the quick route failed ({type(error).__name__}: {error})"
    print(f"Taking the plain, slower route, because {fault}.", file=sys.stderr)
    _faults.append(fault)
    return False


def _passes_apart(check: str) -> bool:
    passed = kernel_folder() / f"{check}.passed"
    if passed.exists():
        return True
    command = [sys.executable, "-c", f"import {_SELF_TEST} as test; test.{check}()"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with suppress(subprocess.SubprocessError, OSError):
        subprocess.run(command, env=environment, capture_output=True, timeout=_PATIENCE, check=True)
        passed.touch()
    return passed.exists()
