"""Fits of the standard study. They have one graph, which is compiled once."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import ambiguity_fit as af

SHORT = {"draws": 20, "tune": 60, "chains": 2, "quiet": True}


def beside_truth(estimates, study):
    return estimates.merge(study.truth)


def test_converges_and_does_not_cry_wolf(standard_fit):
    checks = standard_fit.checks
    assert checks.converged
    assert checks.divergences == 0 and checks.max_r_hat <= 1.01 and checks.min_ess_bulk >= 400
    assert "phi" not in checks.undetermined
    assert not any("trades off" in message for message in checks.messages)


def test_recovers_attitudes_and_beliefs(standard_fit, standard_study):
    people = beside_truth(standard_fit.subjects(), standard_study).query("parameter == 'phi'")
    assert len(people) == 30
    assert people["median"].corr(people["value"]) > 0.9
    assert people["value"].between(people["lower"], people["upper"]).mean() > 0.8
    group = beside_truth(standard_fit.group().assign(subject=""), standard_study)
    means = group.query("parameter == 'belief_mean'")
    np.testing.assert_allclose(means["median"], [1 / 3, 1 / 2, 2 / 3], atol=0.01)
    assert group.query("parameter == 'phi'")["sd"].item() < 0.2


def test_gives_each_belief_fenced_to_any_mask(standard_fit):
    def fenced_mean(a, b):
        return stats.beta(a, b).expect(lb=0.1, ub=0.7, conditional=True)

    shapes = [(3, 6), (2, 2), (6, 3)]
    fenced = standard_fit.beliefs(0.1, 0.7)
    assert fenced[["urn", "colour"]].to_numpy().tolist() == [[urn, "blue"] for urn in "ABC"]
    np.testing.assert_allclose(fenced["median"], [fenced_mean(*own) for own in shapes], atol=0.01)
    other = standard_fit.beliefs(0.1, 0.7, other_colour=True)["median"]
    np.testing.assert_allclose(other, [fenced_mean(b, a) for a, b in shapes], atol=0.01)
    density = standard_fit.belief_density(0.1, 0.7).query("urn == 'A'")
    assert integrate.trapezoid(density["mean"], density["p"]) == pytest.approx(1, abs=0.01)


def test_says_that_one_colour_leaves_phi_on_a_ridge():
    trials = af.simulate("reu", "one-colour", seed=1).trials
    fit = af.fit(trials, seed=1, draws=300, tune=400, chains=2, quiet=True)
    assert "phi" in fit.checks.undetermined
    assert not fit.group().query("parameter == 'phi'")["determined"].item()
    [message] = [text for text in fit.checks.messages if "trades off" in text]
    assert "Group phi" in message and "the beliefs" in message and "other colour" in message


def test_neither_cores_nor_row_order_change_the_draws(standard_study, chosen_seeds):
    first = af.fit(standard_study.trials, cores=1, **SHORT)
    shuffled = standard_study.trials.table.sample(frac=1, random_state=0)
    second = af.fit(shuffled, cores=2, seed=first.seed, **SHORT)
    pd.testing.assert_frame_equal(first.subjects(), second.subjects(), check_exact=True)
    assert not first.checks.converged
    assert "did NOT converge" in first.checks.messages[0]


def test_stores_nothing_by_trial(standard_fit):
    assert set(standard_fit.trace["posterior"].dims) == {"chain", "draw", "subject", "urn"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": 0}, "draws must be"),
        ({"chains": 1.5}, "chains must be"),
        ({"target_accept": 90}, "between 0 and 1"),
        ({"draws": 1_000_000, "chains": 200}, "the limit is"),
        ({"model": "grether"}, "explains inference trials"),
    ],
)
def test_refuses_bad_settings(standard_study, options, message):
    with pytest.raises(af.InputError, match=message):
        af.fit(standard_study.trials, **{"seed": 1} | options)
