import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main


def expected_sd(check, parameter, scope):
    return check.table.query("parameter == @parameter and scope == @scope")[
        "expected_sd"
    ].to_numpy()


@pytest.mark.parametrize("design", ["one-colour", "from-zero"])
def test_finds_the_ridge_and_says_what_to_add(design):
    check = af.check_design(design)
    assert "phi" in check.undetermined
    assert "Bets on the other colour" in check.messages[0]
    assert not any("More trials" in message for message in check.messages)


def test_foretells_what_the_sampler_finds(standard_fit):
    check = af.check_design("both-colours")
    assert not check.undetermined
    group, people = standard_fit.group(), standard_fit.subjects()
    beliefs = group.query("parameter == 'belief_mean'")["sd"]
    np.testing.assert_allclose(expected_sd(check, "belief_mean", "group"), beliefs, rtol=0.25)
    phi = np.sqrt((people.query("parameter == 'phi'")["sd"] ** 2).mean())
    np.testing.assert_allclose(expected_sd(check, "phi", "subject"), phi, rtol=0.25)


def test_says_what_a_fit_would_leave_fixed():
    design = pd.DataFrame({"p": 0.5, "ambiguity": [0.2, 0.8], "prize": 20, "ref_prize": 5})
    messages = " ".join(af.check_design(design).messages)
    assert "could not estimate rho" in messages and "could not estimate beliefs" in messages


def test_the_best_trials_for_maxmin_are_the_widest_masks():
    """Its information is width^2 / (2 noise)^2, so the answer is known."""
    pool = pd.DataFrame({"p": 0.5, "ambiguity": [0.1, 0.4, 0.9, 0.6]})
    picked = af.optimise_design(pool, 4, "aversion", "maxmin", repeats=2)
    assert sorted((picked["p_high"] - picked["p_low"]).round(2)) == [0.6, 0.6, 0.9, 0.9]


def test_writes_a_conditions_file_that_simulate_takes(tmp_path):
    path = tmp_path / "conditions.csv"
    assert main(["design", "optimise", "both-colours", "--trials", "12", "--out", str(path)]) == 0
    picked = pd.read_csv(path)
    assert all(map(str.isidentifier, picked.columns))
    assert len(picked.drop_duplicates(["urn", "bet_on"])) == 6
    assert len(af.simulate("reu", path, 2, seed=1).trials.table) == 24


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "name"), [("robust-bandit", "alpha"), ("minimax", "kappa")])
def test_serves_the_learning_tasks(agent, name):
    picked = af.optimise_design(model=agent, trials=12)
    first = af.simulate(agent, subjects=1, seed=1).trials.table
    first = (
        first[first["round"].astype(int) <= 12]
        if name == "alpha"
        else first.head(12).drop(columns="k")
    )
    optimised, plain = (
        expected_sd(af.check_design(own, agent), name, "subject") for own in (picked, first)
    )
    assert optimised < plain
