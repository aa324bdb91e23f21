import gc
import os
import random
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

import ambiguity_fit as af
from ambiguity_fit import arguments

# Two test processes already fill the cores, and more BLAS threads would wait for each other.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
threadpool_limits(1)
os.environ["MPLBACKEND"] = "agg"  # or ArviZ's plots would open windows

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
# It is kept plain, so that tests can work out its predictions by hand.
CLINIC_MODEL = af.Model(
    "maxmin",
    formula=["aversion ~ group + visit", "rho + sensitivity ~ 1"],
    options={"utility": "power"},
)


@pytest.fixture(scope="session", autouse=True)
def no_chosen_seed():
    """Fail wherever a test leaves the seed to chance, unless it uses `chosen_seeds`."""
    with pytest.MonkeyPatch.context() as patch:
        refusing = SimpleNamespace(randbelow=lambda _: pytest.fail("This test needs a seed."))
        patch.setattr(arguments, "secrets", refusing)
        yield


@pytest.fixture
def chosen_seeds(monkeypatch):
    """Let the package choose seeds, which differ from call to call but not from run to run."""
    monkeypatch.setattr(arguments, "secrets", SimpleNamespace(randbelow=random.Random(1).randrange))


@pytest.fixture
def link():
    """Make a symbolic link, or skip the test where the system will not."""

    def make(path, target):
        with suppress(OSError):
            Path(path).symlink_to(target)
        if not Path(path).is_symlink():
            pytest.skip("Windows makes symbolic links only for privileged users")

    return make


@pytest.fixture(scope="session")
def real_data():
    """The folder of public studies, which is kept beside the checkout and not in it."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public studies are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def standard_study():
    return af.simulate("reu", "both-colours", seed=1)


@pytest.fixture(scope="session")
def standard_fit(standard_study):
    return af.fit(standard_study.trials, "reu", seed=1, quiet=True)


@pytest.fixture(scope="session")
def clinic():
    """Two groups, at two visits, choose in a scanner. The data are as untidy as real ones."""
    rng, n = np.random.default_rng(1), 24
    ids = ["007", "7", "NA", "1e3", "Zoë", "=1+1", *(f"p{number}" for number in range(n - 6))]
    people = pd.DataFrame(
        {"subject": ids, "group": ["control", "patient"] * (n // 2), "own": rng.normal(0, 0.3, n)}
    ).merge(pd.DataFrame({"visit": [1, 2]}), how="cross")
    latent = people.pop("own") + 0.8 * (people["group"] == "patient") + rng.normal(0, 0.1, 2 * n)
    people = people.assign(aversion=np.tanh(latent)).query("subject != 'p0' or visit == 1")
    study = af.simulate(CLINIC_MODEL, "levy", people, seed=1)
    table = study.trials.table
    position = table.groupby(["subject", "visit"]).cumcount()
    table = table.assign(run=position // 42 + 1, onset=position % 42 * 8.5, duration=3.5)
    table.loc[table["subject"] == "p1", "choice"] = 0
    table.loc[[3, 10, 200], "choice"] = np.nan
    return replace(study, trials=af.read(table))


@pytest.fixture(scope="session")
def clinic_fit(clinic):
    options = {"seed": 1, "draws": 500, "quiet": True}
    return af.fit(clinic.trials, CLINIC_MODEL, **options)


def pytest_collection_finish():
    """Spare the garbage collector all that was imported, as the command line does."""
    gc.freeze()
    gc.set_threshold(5_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep tests that share a fit or a fixture in one process, so that it is made once."""
    for item in items:
        shares_fits = item.path.parent.name in ("analysis", "fitting") or (
            {"standard_fit", "clinic_fit"} & set(item.fixturenames)
        )
        group = "fits" if shares_fits and not item.get_closest_marker("slow") else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))
