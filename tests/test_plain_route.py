"""Fits with no private interface, because one is broken or because the user asks for that."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from tests.example_agents import SOURCES, offers

pytestmark = pytest.mark.slow

DISCOUNTING = SOURCES["discounting"]
NOTICE = "Taking the plain, slower route"
# Python runs each of these as it starts, so that the self-test's own process meets it too.
BREAKAGES = {
    "NumPy's inner loops are gone": """
import ctypes
usual = ctypes.PYFUNCTYPE
def opening(*types):
    if types[1:] == (ctypes.py_object, ctypes.c_char_p) and "LP_" in types[0].__name__:
        raise AttributeError("_get_strided_loop")
    return usual(*types)
ctypes.PYFUNCTYPE = opening
""",
    "NumPy's struct has moved, which crashes": """
import ctypes
usual = ctypes.PYFUNCTYPE
def opening(*types):
    if types[1:] == (ctypes.py_object, ctypes.c_char_p) and "LP_" in types[0].__name__:
        return lambda _: lambda *_: [8, 8, 8]
    return usual(*types)
ctypes.PYFUNCTYPE = opening
""",
    "numba calls by another convention": """
import sys
from numba.core.callconv import CPUCallConv
usual = CPUCallConv.get_function_type
def changed(*arguments):
    if "ambiguity_fit" in sys._getframe(1).f_code.co_filename:
        raise TypeError("another convention")
    return usual(*arguments)
CPUCallConv.get_function_type = changed
""",
    "nutpie's model has other fields": """
import nutpie.compile_pymc
nutpie.compile_pymc.CompiledPyMCModel = lambda required_by_a_patch_release: None
""",
    "nutpie's raw trace has changed": """
import nutpie
usual = nutpie.sample
nutpie.sample = lambda *a, **k: object() if k.get("return_raw_trace") else usual(*a, **k)
""",
}
# A running sum has no step, so this agent's density needs PyTensor's compiler.
HALVES = '(params["k"][:, None] * [0.5, 0.5]).cumsum(axis=1)[:, 1]'
WITH_NO_STEP = DISCOUNTING.replace('params["k"]', HALVES)
NO_COMPILER = """
import pytensor.link.numba.dispatch.basic as basic
import pytensor.link.numba.dispatch, pytensor.link.numba.linker
del basic.register_funcify_and_cache_key
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """A cache in which no self-test has passed."""
    return tmp_path_factory.mktemp("cache")


def same_posterior(folder, model, design, *options, start="", **variables):
    """Fit in a new process, and compare that with a fit on the tape."""
    folder.joinpath("sitecustomize.py").write_text(start)
    trials = af.simulate(model, design, 6, seed=1).trials
    af.write_csv(trials.table, folder / "trials.csv")
    code = "import sys; from ambiguity_fit.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "fit", "trials.csv", "--seed", "1", "--out", "out"]
    environment = os.environ | {"PYTHONPATH": str(folder), **variables}
    done = subprocess.run(
        [*command, *options], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count(NOTICE) == 1 and "object mode" not in done.stderr
    fits = af.load(folder / "out"), af.fit(trials, model, seed=2, quiet=True)
    plain, taped = (pd.concat([fit.group(), fit.subjects()], ignore_index=True) for fit in fits)
    # A median's Monte Carlo error is 1.25 sd / sqrt(ESS). The interval gives an sd free of tails.
    sd = (taped["upper"] - taped["lower"]) / 3.92
    error = 1.25 * sd * np.sqrt(1 / plain["ess_bulk"] + 1 / taped["ess_bulk"])
    assert ((plain["median"] - taped["median"]).abs() < 4.5 * error).all()


@pytest.fixture
def own_agent(tmp_path):
    def written(source):
        (tmp_path / "agent.py").write_text(source)
        exec(source, names := {})
        return names["Hyperbolic"](), offers(), "--agent", "agent.py"

    return written


@pytest.mark.parametrize(
    ("agent", "design"),
    [("reu", "both-colours"), ("robust-bandit", "bandit"), ("grether", "inference")],
)
def test_each_task_on_request(agent, design, tmp_path):
    same_posterior(tmp_path, agent, design, "--model", agent, AMBIGUITY_FIT_PLAIN="1")


def test_the_plain_task_on_request(own_agent, tmp_path):
    same_posterior(tmp_path, *own_agent(DISCOUNTING), AMBIGUITY_FIT_PLAIN="1")


@pytest.mark.parametrize("fault", BREAKAGES)
def test_a_broken_interface_only_costs_time(fault, own_agent, cache, tmp_path):
    for stale in [*cache.rglob("*.passed"), *cache.rglob("steps.step_*")]:
        stale.unlink()
    given = {"start": BREAKAGES[fault], "AMBIGUITY_FIT_CACHE": str(cache)}
    same_posterior(tmp_path, *own_agent(DISCOUNTING), **given)


def test_a_broken_compiler_only_costs_time(own_agent, cache, tmp_path):
    given = {"start": NO_COMPILER, "AMBIGUITY_FIT_CACHE": str(cache)}
    same_posterior(tmp_path, *own_agent(WITH_NO_STEP), **given)
