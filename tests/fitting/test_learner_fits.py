"""Fits of the learning agents, to simulated people and to real ones."""

import arviz as az
import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from tests.studies import LAYOUTS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("model", "design", "subjects", "names"),
    [
        ("robust-bandit-literal", "bandit-expert", 6, ["alpha"]),
        ("minimax", "inference", 8, ["kappa", "delta"]),
        ("beta-precision", "inference", 8, ["precision_a", "precision_b"]),
        ("reu-exp", "both-colours", 6, ["k"]),
    ],
)
def test_a_default_fit_finds_the_truth_and_survives_saving(model, design, subjects, names, tmp_path):
    study = af.simulate(model, design, subjects, seed=1)
    fit = af.fit(study.trials, model, seed=1, quiet=True)
    assert fit.checks.converged
    people = fit.subjects().merge(study.truth)
    people = people[people["parameter"].isin(names)]
    assert len(people) == subjects * len(names)
    assert ((people["value"] - people["mean"]).abs() < 4 * people["sd"]).all()
    assert (people["contraction"].median() > 0.3) and people["determined"].any()

    fit.save(tmp_path / "fit.nc")
    loaded = af.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.group(), fit.group())
    assert loaded.describe() == fit.describe()
    tree = loaded.to_arviz(thin=40)
    assert tree["log_likelihood"].sizes["trial"] == len(study.trials.table)
    assert np.isfinite(az.loo(tree).elpd)
    predicted = tree["posterior_predictive"]["answer"].mean("trial")
    assert predicted.min() < tree["observed_data"]["answer"].mean() < predicted.max()


def test_reu_takes_minimax_regret_for_neutrality():
    uniform = af.Model("reu", fixed={"belief_a": 1, "belief_b": 1}, options={"margin": 0})
    fit = af.fit(af.simulate("regret", seed=1).trials, uniform, seed=1, quiet=True)
    phi = fit.group().set_index("parameter").loc["phi"]
    assert fit.checks.converged
    assert phi["sd"] < 0.03
    assert phi["median"] == pytest.approx(1, abs=4 * phi["sd"])
