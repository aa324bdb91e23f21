import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.agents.registry import all_agents
from tests import oracles


def true(study, parameter):
    rows = study.truth.query("parameter == @parameter")
    return rows.set_index(["subject", "level"])["value"]


@pytest.mark.slow
@pytest.mark.parametrize("agent", all_agents())
def test_every_agent_simulates_a_table_that_reads_back(agent):
    trials = af.simulate(agent, subjects=2, seed=1).trials
    assert trials.answered.all()
    pd.testing.assert_frame_equal(
        af.read(trials.table).table, trials.table, check_like=True, check_dtype=False
    )


@pytest.mark.parametrize(
    ("design", "trials"),
    [("both-colours", 60), ("one-colour", 60), ("from-zero", 60), ("levy", 84)],
)
def test_built_in_designs(design, trials):
    assert len(af.simulate("reu", design, 2, seed=1).trials.table) == 2 * trials


def test_answers_scatter_around_the_plain_model_with_the_stated_noise():
    study = af.simulate("reu", "both-colours", 10, seed=1)
    beliefs = {"A": (3, 6), "B": (2, 2), "C": (6, 3)}
    phi = true(study, "phi")
    residuals = [
        row.matching_p
        - oracles.matching(
            "reu",
            row.p_low,
            row.p_high,
            {"phi": phi[row.subject, ""]},
            beliefs[row.urn][:: -1 if row.bet_on == "red" else 1],
        )
        for row in study.trials.table.itertuples()
    ]
    assert np.mean(residuals) == pytest.approx(0, abs=3 * 0.03 / 600**0.5)
    assert np.std(residuals) == pytest.approx(0.03, rel=0.1)


def test_one_kind_of_answer_may_have_lists_where_another_has_none():
    rows = {"response": ["ce", "matching_p"], "list_values": ["2 4 6 8", ""]}
    design = pd.DataFrame(rows).assign(p_low=0.0, p_high=1.0, prize=10)
    truth = {"aversion": 0.1, "rho": 1, "noise": 0.01}
    table = af.simulate("maxmin", design, 1, truth=truth, seed=1).trials.table
    assert table.loc[0, ["ce_low", "ce_high"]].tolist() == [4, 6]
    assert table.loc[1, "matching_p"] == pytest.approx(0.45, abs=0.04)


def test_an_unseeded_run_can_be_repeated_from_its_seed(chosen_seeds):
    first = af.simulate(subjects=2)
    assert af.simulate(subjects=2, seed=first.seed).trials.table.equals(first.trials.table)


def test_a_table_of_people_gives_true_values_and_predictors():
    people = pd.DataFrame(
        {
            "subject": ["007", "007", "7"],
            "visit": [1, 2, 1],
            "phi": [-1.0, 2.0, 0.5],
            "belief_mean.A": [0.2, 0.5, 0.8],
        }
    )
    design = pd.DataFrame({"p_low": [0.1], "p_high": [0.9], "urn": ["A"]})
    model = af.Model("reu", options={"rounded": False}, fixed={"noise": 1e-9})
    study = af.simulate(model, design, people, seed=1)
    table, mean = study.trials.table, people["belief_mean.A"]
    expected = af.matching_probability(0.1, 0.9, 2 * mean, 2 * (1 - mean), people["phi"])
    np.testing.assert_allclose(table["matching_p"], expected, atol=1e-7)
    assert table[["subject", "visit"]].to_dict() == people[["subject", "visit"]].to_dict()
    assert "phi" not in table
    assert true(study, "phi")["007", "2"] == 2
    assert true(study, "belief_mean")["7", "A, 1"] == 0.8


def test_a_person_who_plays_the_bandit_twice_has_distinct_rounds():
    people = pd.DataFrame({"subject": "a", "visit": [1, 2]})
    trials = af.read(af.simulate("robust-bandit", subjects=people, seed=1).trials.table)
    assert trials.table["round"].nunique() == 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"design": "both-colors"}, "Did you mean 'both-colours'"),
        ({"subjects": 0}, "whole number from 1"),
        ({"subjects": 10**9}, "whole number from 1"),
        ({"truth": {"noise": -1}}, "above 0"),
        ({"subjects": pd.DataFrame({"subject": ["a"], "noise": [-1]})}, "above 0"),
        ({"subjects": pd.DataFrame({"subject": ["a"], "phi": ["low"]})}, "must be a number"),
        ({"subjects": pd.DataFrame({"subject": ["a"], "urn": ["A"]})}, "Both the design and"),
        ({"seed": -1}, "seed"),
    ],
)
def test_refuses_bad_arguments(arguments, message):
    with pytest.raises(af.InputError, match=message):
        af.simulate("reu", **{"seed": 1} | arguments)
