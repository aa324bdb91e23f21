"""Fits of the learning agents, to simulated people and to real ones."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import ambiguity_fit as af
from tests.real_studies import LAYOUTS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("model", "design", "subjects", "names"),
    [
        ("robust-bandit-literal", "bandit-expert", 6, ["alpha"]),
        ("minimax", "inference", 8, ["kappa", "delta"]),
        ("beta-precision", "inference", 8, ["precision_a", "precision_b"]),
        ("reu-exp", "narrow-masks", 6, ["k"]),
    ],
)
def test_a_default_fit_finds_the_truth_and_survives_saving(
    model, design, subjects, names, tmp_path
):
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


def test_the_simplest_lottery_agents_are_sampled_too():
    """Every other agent is sampled by the test above, or with real studies, or against PyMC."""
    trials = af.simulate("regret", subjects=6, truth={"noise": 0.05}, seed=1).trials
    for agent in ("regret", "neutral", "levy-exp"):
        fit = af.fit(trials, agent, seed=1, quiet=True)
        noise = fit.group().set_index("parameter").loc["noise"]
        assert fit.checks.converged and abs(noise["mean"] - 0.05) < 4 * noise["sd"]


def test_reu_takes_minimax_regret_for_neutrality():
    uniform = af.Model("reu", fixed={"belief_a": 1, "belief_b": 1}, options={"margin": 0})
    fit = af.fit(af.simulate("regret", seed=1).trials, uniform, seed=1, quiet=True)
    phi = fit.group().set_index("parameter").loc["phi"]
    assert fit.checks.converged
    assert phi["sd"] < 0.03
    assert phi["median"] == pytest.approx(1, abs=4 * phi["sd"])


def first_subjects(path, name, count):
    """A whole study takes minutes. The docs give its figures."""
    table = af.read(path, LAYOUTS / f"{name}.toml").table
    return af.read(table[table["subject"].isin(table["subject"].unique()[:count])])


def test_with_stickiness_gershmans_people_explore_as_much_as_predicted(real_data):
    name = "gershman-2018-one-armed"
    trials = first_subjects(real_data / name / "data1.csv", name, 10)
    fit = af.fit(trials, "robust-bandit", seed=1, quiet=True)
    assert fit.checks.converged
    premiums = fit.subjects().query("parameter == 'premium'")
    assert (premiums["lower"] < 0.5).mean() > 0.5
    predicted = fit.to_arviz(thin=40)["posterior_predictive"]["answer"].mean("trial")
    assert predicted.min() < trials.table["arm"].mean() < predicted.max()


def test_kongs_people_neglect_the_base_rate(real_data):
    name = "kong-base-rate"
    trials = first_subjects(real_data / name / "data.txt", name, 20)
    fit = af.fit(trials, "grether", seed=1, quiet=True)
    assert fit.checks.converged
    group = fit.group().set_index("parameter")
    assert group.loc["prior_weight", "upper"] < 0.8

    # Each person's own least squares, with Bayes' rule worked out afresh.
    table = trials.table
    ratio = (table["high_if_1"] / table["high_if_0"]).where(
        table["k"] == 1, (1 - table["high_if_1"]) / (1 - table["high_if_0"])
    )
    terms = np.column_stack([logit(table["prior"]), np.log(ratio)])
    reports = logit(table["report"].clip(0.01, 0.99)).to_numpy()
    rows = table.groupby("subject").indices.values()
    weights = np.mean([np.linalg.lstsq(terms[own], reports[own])[0] for own in rows], axis=0)
    estimates = group.loc[["prior_weight", "signal_weight"], "median"]
    np.testing.assert_allclose(estimates, weights, atol=0.05)
