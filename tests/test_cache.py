"""The cache of compiled code, as new processes meet it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ambiguity_fit

pytestmark = pytest.mark.slow

# One kernel that uses a helper from another file.
CODE = """
import numpy as np, ambiguity_fit, pytensor, pytensor.tensor as pt
from ambiguity_fit.responses.totals import ChoiceTotal
arrays = [np.ones(1), np.ones(1), np.zeros(1), np.int32([[0], [0], [1]]), np.ones(1), np.ones(1)]
print(np.round(ChoiceTotal.run(*arrays)[0][0], 4))
"""
IN_A_GRAPH = """
from ambiguity_fit.numerics.kernel_op import allow_compiling
allow_compiling()
x = pt.dvector()
graph = pytensor.function([x], ChoiceTotal()(x, *arrays[1:])[0], mode="NUMBA")
print(np.round(graph(arrays[0])[0], 4))
"""
RIGHT = "-0.3133"  # ln expit(1)


@pytest.fixture
def run(tmp_path):
    """Runs a copy of the package, with a home of its own."""
    package, stale = Path(ambiguity_fit.__file__).parent, shutil.ignore_patterns("*.nb[ic]")
    shutil.copytree(package, tmp_path / "ambiguity_fit", ignore=stale)
    (tmp_path / "home").mkdir()

    def run(more="", **variables):
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "home"), **variables}
        command = [sys.executable, "-c", CODE + more]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run


def test_it_lies_in_one_place_heals_and_follows_every_helper(run, tmp_path):
    cache = tmp_path / "elsewhere"
    moved = {"AMBIGUITY_FIT_CACHE": str(cache)}
    assert run(**moved).stdout.strip() == RIGHT
    files = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nb[ic]")}
    assert files and all(path.is_relative_to(cache) for path in files)
    assert not list((tmp_path / "home").iterdir())
    run(PYTENSOR_FLAGS=f"base_compiledir={cache}")
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nb[ic]")} == files

    for ending, damage in {
        "nbi": lambda own: own[:20],
        "nbc": lambda own: own[:2000] + bytes(500) + own[2500:],
    }.items():
        damaged = {path: damage(path.read_bytes()) for path in cache.rglob(f"*.{ending}")}
        for path, contents in damaged.items():
            path.write_bytes(contents)
        assert run(**moved).stdout.strip() == RIGHT
        assert all(path.read_bytes() != contents for path, contents in damaged.items())

    assert run(IN_A_GRAPH, **moved).stdout.split() == [RIGHT, RIGHT]
    helpers = tmp_path / "ambiguity_fit" / "numerics" / "kernels.py"
    helpers.write_text(
        helpers.read_text().replace("return total * ratio +", "return 1 + total * ratio +")
    )
    assert run(IN_A_GRAPH, **moved).stdout.split() == ["0.6867", "0.6867"]


@pytest.mark.parametrize("name", ["o'brien", 'a "b", #1 \\ é'])
def test_a_home_may_have_any_name(run, tmp_path, name):
    assert run(HOME=str(tmp_path / name)).stdout.strip() == RIGHT
    assert {path.name for path in tmp_path.iterdir()} == {"ambiguity_fit", "home", name}
    assert len(list((tmp_path / name).glob("**/compiled-*/cpu-*"))) == 1


def test_nobody_is_told_to_install_a_compiler(run):
    warning = """
import logging
logging.getLogger("pytensor.configdefaults").warning("g++ not available: `conda install gxx`")
logging.getLogger("pytensor.configdefaults").warning("something else")
"""
    said = run(warning, PATH="").stderr
    assert "something else" in said and "g++" not in said


def test_a_place_that_cannot_be_written_to_only_costs_time(run, tmp_path):
    (tmp_path / "file").touch()  # unlike permissions, this also stops an administrator
    done = run(HOME=str(tmp_path / "file"))
    assert done.stdout.strip() == RIGHT and "AMBIGUITY_FIT_CACHE" in done.stderr
