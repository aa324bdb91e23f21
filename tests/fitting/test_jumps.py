"""Metropolis jumps for people whose own parameters mix slowly."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ambiguity_fit as af
from ambiguity_fit.results.checks.convergence import Run, Settings
from ambiguity_fit.sampling import retries, run
from ambiguity_fit.sampling.jumps import jump
from tests import oracles
from tests.plans import planned


@pytest.mark.parametrize("on_likelier", [0.1, 0.02, 0.002])
def test_they_give_two_explanations_their_exact_weights_or_change_nothing(on_likelier):
    """Either of two answers could be the slip, and most draws begin on the wrong one."""
    person = {"noise": 0.03, "slip": 0.05, "fifty_fifty": 0.0}
    model = af.Model(
        "maxmin", fixed=person, priors={"aversion": {"link": "x", "mu": 0.4, "sd": 0.5}}
    )
    trials = pd.DataFrame({"p": 0.5, "ambiguity": [0.6, 0.8], "matching_p": [0.32, 0.7]})
    table = pd.DataFrame({"subject": [*"abc"]}).merge(trials.assign(rounding=0.01), how="cross")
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
    start = rng.normal(np.where(rng.random((4, 1000, 3)) < on_likelier, 0.6, -0.5), 0.09)
    sampled = {"aversion_mu": np.full((4, 1000), 0.4), "aversion_sigma": np.full((4, 1000), 0.5)}
    sampled["aversion"] = start.copy()
    moved = jump(plan, observed, sampled, ["c", "a"], rng)
    is_moved = (sampled["aversion"] != start).any(axis=(0, 1))
    assert is_moved.sum() == moved and not is_moved[1]
    assert moved == 2 or on_likelier < 0.01  # so few draws may not outline their peak
    for found in sampled["aversion"].T[is_moved]:
        assert (found > 0).mean() == pytest.approx(exact[grid > 0].sum(), abs=0.025)
        assert found.mean() == pytest.approx(exact @ grid, abs=0.03)


def test_they_leave_a_converged_posterior_as_it_is(clinic_fit):
    before = clinic_fit.sampled()
    after = {name: draws.copy() for name, draws in before.items()}
    people = [f"p{number}" for number in range(11, 1, -1)]  # more than move at once
    jump(clinic_fit.plan, clinic_fit.observed(), after, people, np.random.default_rng(1))
    for name in ("aversion_people", "rho", "sensitivity"):
        at = [clinic_fit.plan.subjects.index(who) for who in people]
        old, new = (draws[name][..., at] for draws in (before, after))
        assert (old != new).mean() > 0.9
        assert (np.abs((new - old).mean((0, 1))) < 0.15 * old.std((0, 1))).all()
        np.testing.assert_allclose(new.std((0, 1)), old.std((0, 1)), rtol=0.15)


@pytest.mark.parametrize(
    ("group", "person", "jumps"),
    [(1.0, 1.03, True), (1.03, 1.03, False), (1.03, 1.2, True), (1.2, 1.2, False)],
)
def test_they_are_taken_only_if_they_can_change_what_comes_next(clinic_fit, group, person, jumps):
    """Above an R-hat of 1.01 the chains go on, and above 1.05 they start again."""
    usual, moved = clinic_fit._summaries, []
    is_slow = usual.subjects["subject"] == "p2"
    subjects = usual.subjects.assign(r_hat=np.where(is_slow, person, 1.0))
    summaries = replace(usual, group=usual.group.assign(r_hat=group), subjects=subjects)
    statistics = {k: x.to_numpy() for k, x in clinic_fit.trace["sample_stats"].items()}
    statistics["maxdepth_reached"] = np.zeros(1, bool)
    sampler = SimpleNamespace(statistics=statistics, settings=clinic_fit.settings, sampled={})
    attempts = retries.Attempts(
        None, [], 1, 1, True, True, jump=lambda _, people: moved.extend(people)
    )
    attempts._jumped(sampler, Run.of(summaries, statistics, sampler.settings), summaries)
    assert moved == (["p2"] if jumps else [])


@pytest.mark.parametrize("people", [1, 2])
def test_a_fit_with_no_group_estimate_goes_on_when_its_people_fall_short(people, monkeypatch):
    monkeypatch.setattr(run, "default_settings", lambda *_: Settings(1, 40, 100, chains=2))
    monkeypatch.setattr(retries, "MAX_RUNS", 2)
    fixed = {"noise": 0.03, "slip": 0.0, "fifty_fifty": 0.0}
    model = af.Model("maxmin", fixed=fixed, priors={"aversion": {"mu": 0.4, "sd": 0.5}})
    table = pd.DataFrame({"subject": range(people), "p": 0.5, "ambiguity": 0.6, "matching_p": 0.4})
    fit = af.fit(table, model, seed=1, chains=2, quiet=True)
    assert fit.group().empty and len(fit.checks.runs) == 2
