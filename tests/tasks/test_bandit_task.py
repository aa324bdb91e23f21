import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import kstest

import ambiguity_fit as af
from ambiguity_fit.bandit.task import BanditTask
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.past import PAST
from ambiguity_fit.tables.writing import write_csv
from ambiguity_fit.theory.bandit.beliefs import stopping_cdf

BANDIT = {"r": 0.2, "theta_lo": 0, "theta_hi": 1, "sigma": 0.4, "delta": 0.9}
ROUND = BANDIT | {"p0": 0.8, "dt": 0.05}
EXACT = {"alpha": 0.14, "sensitivity": 1e12, "lapse": 0}


@pytest.fixture(scope="module")
def study():
    return af.simulate("robust-bandit", "bandit-expert", 8, seed=1).trials


def test_simulated_people_quit_by_the_first_passage_law():
    design = pd.DataFrame([ROUND | {"dt": 0.02, "quit_final": 1, "n_steps": 51}] * 40)
    table = af.simulate("robust-bandit", design, 150, truth=EXACT, seed=1).trials.table
    distance = logit(0.8) - logit(af.solve_bandit(**BANDIT, alpha=0.14).cutoff)
    for theta, ends in table.groupby(["subject", "round"]).tail(1).groupby("theta"):
        quit_at = ((ends["step"] - 1) * 0.02).where(ends["arm"] == 0)
        for time in (0.2, 0.5, 1.0):
            chance = stopping_cdf(time, distance, 2.5, theta == 1, 0.02)
            # Four standard errors, and the error of the law's correction for steps.
            allowed = 4 * math.sqrt(chance * (1 - chance) / len(ends)) + 0.01
            assert (quit_at <= time + 1e-9).mean() == pytest.approx(chance, abs=allowed)


def test_the_simulator_and_the_fit_see_the_same_history():
    design = pd.DataFrame([ROUND | {"n_steps": 15, "gamma": gamma} for gamma in (np.nan, 0.5)] * 5)
    table = af.simulate("robust-bandit-literal", design, 3, truth=EXACT, seed=1).trials.table
    seen = BanditTask().stimuli(table)
    index = seen["log_odds"] + seen["distrust"] / 0.14 + seen["bonus"]
    assert 0 < table["arm"].mean() < 1
    assert (table["arm"] == (index > logit(seen["break_even"] + seen["cost"] / 0.14))).all()


def test_payoffs_signals_and_lengths_have_the_stated_laws(study):
    table = study.table
    for name, noise, seen in [
        ("payoff", "sigma", table[table["arm"] == 1]),
        ("signal", "gamma", table[table["gamma"].notna()]),
    ]:
        shocks = (seen[name] - seen["theta"] * 0.05) / (seen[noise] * 0.05**0.5)
        assert kstest(shocks, "norm").pvalue > 0.001
    safe = table[table["arm"] == 0]
    np.testing.assert_allclose(safe["payoff"], safe["r"] * 0.05)
    lengths = table[table["quit_final"] == 0].groupby(["subject", "round"]).size()
    mean = 1 / (1 - math.exp(-0.9 * 0.05))
    assert lengths.mean() == pytest.approx(mean, abs=4 * mean / math.sqrt(len(lengths)))


def test_people_go_back_only_where_quitting_is_not_final(study):
    after_safe = study.table[study.table.groupby(["subject", "round"])["arm"].shift() == 0]
    assert (after_safe["quit_final"] == 0).all()
    assert (after_safe["arm"] == 1).any()


def test_a_saved_study_reads_back_the_same_even_with_its_rounds_interleaved(study, tmp_path):
    interleaved = study.table.sort_values("step", kind="stable")
    write_csv(interleaved, tmp_path / "trials.csv")
    again = af.read(tmp_path / "trials.csv")
    assert again.warnings == ()
    pd.testing.assert_frame_equal(
        observations(again).set_axis(interleaved.index).sort_index().drop(columns=PAST),
        observations(study).drop(columns=PAST),
    )


def test_a_table_of_steps_serves_as_a_design(study):
    table = study.table[study.table["subject"] < "s4"].assign(group="a", rt=lambda t: t.index)
    again = af.simulate("bayes-bandit", table, seed=2).trials.table
    kept = ["subject", "round", "r", "sigma", "p0", "gamma", "quit_final", "group"]
    assert (
        again[kept]
        .drop_duplicates(ignore_index=True)
        .equals(table[kept].drop_duplicates(ignore_index=True))
    )
    assert "rt" not in again


@pytest.mark.parametrize(
    ("change", "subjects", "message"),
    [
        ({"dt": 1e-5}, 1, "lasts 111,112 steps on average"),
        ({"n_steps": 2000}, 2000, "8,000,000 steps in all"),
        ({"round": "x"}, 1, "one row for each round"),
        ({"sigma": 0}, 1, "column 'sigma' is 0"),
    ],
)
def test_impossible_designs_are_refused(change, subjects, message):
    with pytest.raises(af.InputError, match=message):
        af.simulate("robust-bandit", pd.DataFrame([ROUND | change] * 2), subjects, seed=1)
