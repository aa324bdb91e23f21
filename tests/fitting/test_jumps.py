"""Metropolis jumps for people whose own parameters mix slowly."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ambiguity_fit as af
from ambiguity_fit.sampling.jumps import jump
from tests import oracles
from tests.plans import planned


def test_they_give_two_explanations_their_exact_weights():
    """Either of two answers could be the slip, and nine draws in ten begin on the wrong one."""
    person = {"noise": 0.03, "slip": 0.05, "fifty_fifty": 0.0}
    model = af.Model(
        "maxmin", fixed=person, priors={"aversion": {"link": "x", "mu": 0.4, "sd": 0.5}}
    )
    trials = pd.DataFrame({"p": 0.5, "ambiguity": [0.6, 0.8], "matching_p": [0.32, 0.7]})
    table = pd.DataFrame({"subject": ["a", "b"]}).merge(trials.assign(rounding=0.01), how="cross")
    plan, observed = planned(table, model)
    grid = np.linspace(-2, 2.5, 451)
    logs = stats.norm.logpdf(grid, 0.4, 0.5) + [
        sum(
            oracles.cell_log_likelihood(answer - 0.005, answer + 0.005, 0.5 - x * width / 2, person)
            for width, answer in trials[["ambiguity", "matching_p"]].to_numpy()
        )
        for x in grid
    ]
    exact, rng = np.exp(logs) / np.exp(logs).sum(), np.random.default_rng(1)
    start = rng.normal(np.where(rng.random((4, 1000, 2)) < 0.1, 0.6, -0.5), 0.09)
    sampled = {"aversion_mu": np.full((4, 1000), 0.4), "aversion_sigma": np.full((4, 1000), 0.5)}
    sampled["aversion"] = start.copy()
    jump(plan, observed, sampled, ["b"], rng)
    found = sampled["aversion"][..., 1]
    assert (found > 0).mean() == pytest.approx(exact[grid > 0].sum(), abs=0.025)
    assert found.mean() == pytest.approx(exact @ grid, abs=0.03)
    assert (sampled["aversion"][..., 0] == start[..., 0]).all()


def test_they_leave_a_converged_posterior_as_it_is(clinic_fit):
    before = clinic_fit.sampled()
    after = {name: draws.copy() for name, draws in before.items()}
    jump(clinic_fit.plan, clinic_fit.observed(), after, ["p2", "p3"], np.random.default_rng(1))
    for name in ("aversion_people", "rho", "sensitivity"):
        at = [clinic_fit.plan.subjects.index(who) for who in ("p2", "p3")]
        old, new = (draws[name][..., at] for draws in (before, after))
        assert (old != new).mean() > 0.9
        assert (np.abs((new - old).mean((0, 1))) < 0.15 * old.std((0, 1))).all()
        np.testing.assert_allclose(new.std((0, 1)), old.std((0, 1)), rtol=0.15)
