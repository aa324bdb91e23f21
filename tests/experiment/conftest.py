import itertools
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import tomli_w

import ambiguity_fit as af
from tests.experiment.browser import BRIEF, installed_jspsych, running_lab

ODDS = [(0.25, 0.25), (0.5, 0.5), (0.75, 0.75), (0.38, 0.62), (0.25, 0.75), (0.13, 0.87)]


@pytest.fixture(scope="session")
def grid():
    """60 candidates against a sure 5."""
    pairs = itertools.product(ODDS, np.geomspace(6, 60, 10).round())
    rows = [(*odds, prize, 5.0) for odds, prize in pairs]
    return pd.DataFrame(rows, columns=["p_low", "p_high", "prize", "ref_prize"])


@pytest.fixture(scope="session")
def jspsych(tmp_path_factory):
    if not (os.environ.get("CI") or all(map(shutil.which, ["chromium", "npm"]))):
        pytest.skip("Chromium or npm is not installed")
    return installed_jspsych(tmp_path_factory.mktemp("npm"))


@pytest.fixture(scope="module")
def running(tmp_path_factory, jspsych):
    with running_lab(tmp_path_factory.mktemp("site"), jspsych) as lab:
        yield lab


@pytest.fixture
def lab(running):
    running.tabs = 0
    yield running
    for context in running.browser.contexts:
        context.close()
    found = running.errors + running.strays
    for name in ("uploads", "failures", "runs", "ended", "errors", "strays"):
        getattr(running, name).clear()
    assert found == []


@pytest.fixture
def write(lab, request):
    """Return a function that writes the test's study, and returns its link."""

    def written(design, settings=BRIEF, **options):
        name = re.sub(r"\W", "-", request.node.name)
        usual = {"pause_ms": 0, "data": {"save": f"{lab.address}/save?name={{file}}"}}
        (file := lab.folder / f"{name}.toml").write_text(tomli_w.dumps(usual | settings), "utf-8")
        af.write_experiment(design, lab.folder / name, settings=file, **options)
        return f"{name}/index.html"

    return written
