"""Answers as cells: the likelihood against mpmath, and simulated answers against the likelihood."""

import itertools

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ambiguity_fit as af
from ambiguity_fit.model.observations import observations
from ambiguity_fit.numerics.kernels import scaled_normal_tail
from ambiguity_fit.results.checks.slips import slip_probabilities
from tests import oracles
from tests.plans import planned
from tests.predictions import Evaluated

MESSY = {"noise": 0.15, "slip": 0.1, "fifty_fifty": 0.2}
CLEAN = {"noise": 0.15, "slip": 0, "fifty_fifty": 0}


def known(p, **columns):
    """At a known chance, max-min predicts that chance."""
    return pd.DataFrame({"subject": "a", "p": p, **columns})


def test_the_normal_tail_is_scipy_s():
    x = np.r_[np.linspace(0, 40, 801), 1e3, 1e13]
    found = list(map(numba.njit(lambda own: scaled_normal_tail(own)), x))
    np.testing.assert_allclose(found, special.erfcx(x / np.sqrt(2)) / 2, rtol=1e-13)


@pytest.mark.parametrize("rates", [(0, 0), (0.05, 0), (0, 0.1), (0.05, 0.1)])
@pytest.mark.parametrize("noise", [0.004, 0.05, 3])
def test_intervals_against_mpmath_far_into_the_tails(noise, rates):
    cells = [(np.nan, 0.1), (0.1, 0.1001), (0.2, 0.5), (0.5, 0.55), (0.45, 0.6), (0.9, np.nan)]
    table = known(
        0.3, **dict(zip(["matching_low", "matching_high"], np.transpose(cells), strict=True))
    )
    person = dict(zip(MESSY, (noise, *rates), strict=True))
    expected = [
        oracles.cell_log_likelihood(np.nan_to_num(low), np.nan_to_num(high, nan=1), 0.3, person)
        for low, high in cells
    ]
    found = Evaluated("maxmin", table).logp(aversion=0, **person)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("rates", [{}, {"slip": 0.05, "fifty_fifty": 0.1}])
def test_the_gradient(rates):
    table = pd.DataFrame(
        [(who, 0.1, 0.7, answer) for who, answer in itertools.product("ab", (0, 0.3, 0.5, 0.5, 1))],
        columns=["subject", "p_low", "p_high", "matching_p"],
    )
    agent = Evaluated("maxmin", table.assign(rounding=0.05))
    agent.assert_sampler_agrees(aversion=[0.3, -0.5], noise=[0.04, 0.3], **rates)


def test_a_prediction_that_is_no_number_has_no_likelihood():
    table = known(0.5, ambiguity=0.5, matching_p=[0.4])
    assert np.isnan(Evaluated("maxmin", table).logp(aversion=np.nan, **MESSY)).all()


SCALES = {
    "whole steps": {"matching_p": np.arange(21) / 20, "rounding": 0.05},
    "middles of steps": {"matching_p": (np.arange(10) + 0.5) / 10, "rounding": 0.1},
    "steps that overshoot": {"prize": 5.5, "ce": [0, 2, 4, 6], "rounding": 2},
    "a list": {"prize": 20, "ce_low": [np.nan, 3, 10, 12], "ce_high": [3, 10, 12, np.nan]},
}


@pytest.mark.parametrize("person", [CLEAN, MESSY], ids=["clean", "messy"])
@pytest.mark.parametrize("scale", SCALES)
def test_the_chances_sum_to_one_and_are_those_of_the_draws(scale, person):
    params = {"aversion": 0, "rho": 1, **person}
    table = known(0.8, **SCALES[scale])
    cells = Evaluated("maxmin", table)
    chances = np.exp(cells.logp(**params))
    assert chances.sum() == pytest.approx(1, abs=1e-12)
    many = Evaluated("maxmin", pd.concat([table] * (20_000 // len(table)), ignore_index=True))
    drawn = pd.Series(many.draw(np.random.default_rng(1), **params)).round(9)
    counts = drawn.value_counts().reindex(cells.rows["answer"].round(9), fill_value=0)
    assert counts.sum() == len(drawn)
    common = chances * len(drawn) > 5
    assert (
        stats.chisquare(counts[common], chances[common] * len(drawn), sum_check=False).pvalue
        > 0.001
    )


@pytest.mark.parametrize("rounded", [True, False])
def test_simulated_answers_have_the_floor_that_the_likelihood_has(rounded):
    model = af.Model("maxmin", options={"noise_floor": 0.05, "rounded": rounded})
    design = pd.DataFrame({"p": [0.5] * 200})
    table = af.simulate(model, design, 20, truth={"noise": 0.001}, seed=1).trials.table
    assert table["matching_p"].std() == pytest.approx(0.05, rel=0.05)
    floored, plain = (
        Evaluated("maxmin", table[:50], noise_floor=0.05, rounded=rounded).logp(
            aversion=0, noise=own
        )
        for own in (0.001, 0.05)
    )
    np.testing.assert_array_equal(floored, plain)


def test_an_end_of_the_scale_is_open_however_it_is_written():
    edges = {
        "ce_low": [np.nan, 0, np.nan, 5, 15, 15, 20],
        "ce_high": [5, 5, 0, 15, np.nan, 20, np.nan],
    }
    logp = Evaluated("maxmin", known(0.4, prize=20, **edges)).logp(aversion=0, rho=1, **MESSY)
    assert len(set(logp[:3])) == len(set(logp[4:])) == 1
    assert np.exp(logp[2:5]).sum() == pytest.approx(1)


def test_a_list_of_losses_runs_from_the_worse_outcome():
    table = known(0.25, prize=-20, ce_low=[-8], ce_high=[-4])
    found = Evaluated("maxmin", table).logp(aversion=0, rho=1, **CLEAN)
    assert found[0] == pytest.approx(np.log(np.diff(stats.norm(-5, 3).cdf([-8, -4]))[0]))


def steps(table):
    return (
        observations(af.read(table))[["rounding", "origin"]].drop_duplicates().to_numpy().tolist()
    )


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (lambda x: x, [0.001, 0]),
        (lambda x: x.round(2), [0.01, 0]),
        (lambda x: (20 * x).round() / 20, [0.05, 0]),
        (lambda x: ((20 * x).round() / 20).astype("float32").astype(float), [0.05, 0]),
        (lambda x: np.r_[0.333, (20 * x[1:]).round() / 20], [0.05, 0]),
        (lambda x: np.r_[0, 1, (np.floor(100 * x[2:]) + 0.5) / 100], [0.01, 0.005]),
        (lambda x: (6 * x).round() / 6, [1 / 6, 0]),
    ],
)
def test_the_step_is_read_from_the_whole_study(record, expected):
    answers = record(np.random.default_rng(1).random(60))
    table = known(0.5, matching_p=answers).assign(subject=np.arange(60) // 2)
    assert steps(table) == [pytest.approx(expected, abs=1e-9)]


def test_prices_are_round_in_money_and_some_people_round_further():
    rng = np.random.default_rng(1)
    prize = np.tile([10, 25], 20)
    assert steps(known(0.5, prize=prize, ce=(prize * rng.random(40)).round())) == [
        [0.1, 0],
        [0.04, 0],
    ]
    both = np.r_[rng.integers(1, 100, 30) / 100, rng.integers(1, 10, 30) / 10]
    table = known(0.5, matching_p=both).assign(subject=np.arange(60) // 30)
    assert steps(table) == [[0.01, 0], [0.1, 0]]
    assert steps(known(0.5, matching_p=[0.3, 0.7])) == [[0.01, 0]]  # too few to prove more


def test_the_chance_of_a_slip_is_bayes_rule():
    table = known(0.2, matching_p=[0.2, 0.5, 0.9], rounding=0.1)
    plan, observed = planned(table, af.Model("maxmin", fixed=MESSY, estimate=["aversion"]))
    found = slip_probabilities(plan, {"aversion": np.zeros((1, 2, 1))}, observed)
    meant = np.diff(stats.norm(0.2, 0.15).cdf([[0.15, 0.25], [0.45, 0.55], [0.85, 0.95]]))[:, 0]
    joint = np.array([np.full(3, 0.8 * 0.1 * 0.1), [0, 0.2, 0], 0.8 * 0.9 * meant])
    np.testing.assert_allclose(found, (joint / joint.sum(axis=0))[:2].T)


def test_truth_gives_slips_halves_and_rounding():
    design = pd.DataFrame({"p": [0.1] * 500})
    truth = {"noise": 0.02, "slip": 0.2, "fifty_fifty": 0.1, "rounding": 0.05}
    answers = af.simulate("maxmin", design, 20, truth=truth, seed=1).trials.table["matching_p"]
    assert set(answers) == set(np.arange(21) / 20)
    assert (answers == 0.5).mean() == pytest.approx(0.1 + 0.9 * 0.2 * 0.05, abs=0.01)
    assert (answers > 0.51).mean() == pytest.approx(0.9 * 0.2 * 0.475, abs=0.01)


def test_each_person_may_have_a_rounding_of_their_own():
    people = pd.DataFrame({"subject": ["a", "b"], "rounding": [0.25, 0.01]})
    table = af.simulate(subjects=people, seed=1).trials.table
    assert set(table.query("subject == 'a'")["matching_p"]) <= {0, 0.25, 0.5, 0.75, 1}
    assert table.query("subject == 'b'")["matching_p"].nunique() > 20


@pytest.mark.parametrize(
    ("model", "design", "rounding", "message"),
    [
        ("reu", "both-colours", 5, "Whole percent is 0.01"),
        ("reu", "levy", 0.05, "for stated values"),
        ("reu-published", "both-colours", 0.05, "rounded = false"),
        ("grether", None, 0.3, "equal steps"),
    ],
)
def test_a_rounding_that_cannot_be_is_refused(model, design, rounding, message):
    with pytest.raises(af.InputError, match=message):
        af.simulate(model, design, truth={"rounding": rounding})


def test_a_simulated_price_list_reads_back_and_serves_as_a_design(tmp_path):
    trials = af.simulate("reu", "price-list", 5, truth={"slip": 0.2}, seed=1).trials
    af.write_csv(trials.table, tmp_path / "trials.csv")
    again = af.read(tmp_path / "trials.csv")
    pd.testing.assert_frame_equal(observations(again), observations(trials))
    assert again.warnings == () and "ce" not in again.table
    widths = (again.table["ce_high"] - again.table["ce_low"]) / again.table["prize"]
    np.testing.assert_allclose(widths.dropna(), 0.05)
    bare = again.table.drop(columns="list_values")
    redone = af.simulate("reu", bare, seed=2).trials.table
    assert set(redone["ce_low"].dropna()) <= {*bare["ce_low"], *bare["ce_high"]}
