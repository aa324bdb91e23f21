"""What the Plan decides about noise, slips and fifty-fifty answers."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.model.description import error_differences, spelt_out
from ambiguity_fit.model.terms.plain import Shared
from tests.plans import planned


def answers(count, middles=None, **columns):
    middles = np.linspace(0.15, 0.85, count) if middles is None else np.resize(middles, count)
    trials = pd.DataFrame({"p": middles, "ambiguity": np.linspace(0.1, 0.2, count), **columns})
    table = pd.DataFrame({"subject": list("abcd")}).merge(trials, how="cross")
    return table.assign(matching_p=table["p"])


def noise_of(plan):
    term = plan.terms["noise"]
    return plan.fixed.get("noise") or getattr(term, "link", None) or term.prior


@pytest.mark.parametrize(
    ("agent", "count", "noise", "slip"),
    [
        ("maxmin", 1, 0.05, 0),
        ("maxmin", 2, "0.025+LogNormal(-2.525729, 1)", 0.03),
        ("maxmin", 3, "0.025+exp(x)", 0.03),
        ("maxmin", 23, "0.025+exp(x)", 0.03),
        ("maxmin", 24, "0.025+exp(x)", None),
        ("maxmin", 30, "0.01+exp(x)", None),
    ],
)
def test_more_answers_carry_a_richer_model(agent, count, noise, slip):
    plan, _ = planned(answers(count), agent)
    assert noise_of(plan) == noise and plan.fixed.get("slip") == slip
    assert ("fifty_fifty" in plan.having(Shared)) == (slip != 0)
    assert {line.partition(":")[0] for line in plan.decisions} == {"noise", "slip", "fifty_fifty"}


def test_repeats_of_a_few_trials_carry_no_slips():
    plan, _ = planned(pd.concat([answers(2)] * 30, ignore_index=True), "maxmin")
    assert plan.fixed["slip"] == plan.fixed["fifty_fifty"] == 0


def test_simulated_people_slip_only_if_they_are_asked_to():
    design = answers(6).drop(columns=["subject", "matching_p"]).head(6)
    truth = af.simulate("maxmin", design, seed=1).truth.set_index("parameter")["value"]
    assert truth["slip"] == truth["fifty_fifty"] == 0


@pytest.mark.parametrize("count", [2, 3, 5, 24, 30])
def test_every_agent_gets_the_same_model_of_errors(count):
    plans = [planned(answers(count), agent)[0] for agent in ("neutral", "maxmin", "neo-additive")]
    errors = [[plan.terms[name] for name in ("noise", "slip", "fifty_fifty")] for plan in plans]
    assert errors[0] == errors[1] == errors[2]


def test_the_noise_of_one_answer_is_estimated_if_nothing_else_is():
    plans = {agent: planned(answers(1), agent)[0] for agent in ("neutral", "maxmin")}
    assert "under neutral, fixed at 0.05 under maxmin" in error_differences(plans)[0]


def test_a_formula_leaves_the_model_of_errors_as_it_is():
    table = answers(24, visit=np.resize([1, 2], 24))
    model = af.Model("neo-additive", formula="aversion + insensitivity ~ visit")
    assert not error_differences({"a": planned(table, model)[0], "b": planned(table, "reu")[0]})


def test_a_difference_in_errors_that_a_model_asks_for_is_named():
    own = af.Model("maxmin", fixed={"slip": 0}, options={"personal_noise": False})
    [said] = error_differences(
        {k: planned(answers(30), x)[0] for k, x in [("a", "reu"), ("b", own)]}
    )
    assert "slip is shared under a, fixed at 0 under b" in said
    assert "noise is personal (at least 0.01) under a, shared (at least 0.01) under b" in said


def test_one_half_is_no_sign_on_centred_masks():
    plan, _ = planned(answers(60, middles=[0.5]), "maxmin")
    assert "slip" in plan.having(Shared) and plan.fixed["fifty_fifty"] == 0


def test_the_answers_play_no_part():
    table = answers(30)
    assert planned(table, "reu")[0] == planned(table.assign(matching_p=0.5), "reu")[0]


@pytest.mark.parametrize(
    ("count", "settings", "noise"),
    [
        (1, {"estimate": ["noise"]}, "0.025+LogNormal(-2.525729, 1)"),
        (2, {"options": {"personal_noise": True}}, "0.025+exp(x)"),
        (2, {"priors": {"noise": {"sd": 0.3}}}, "0.025+exp(x)"),
        (2, {"priors": {"noise": {"link": "exp(x)"}}}, "exp(x)"),
        (60, {"options": {"personal_noise": False, "noise_floor": 0}}, "LogNormal(-2.525729, 1)"),
        (60, {"options": {"noise_floor": 0.05}}, "0.05+exp(x)"),
        (60, {"priors": {"noise": {"shared": "HalfNormal(1)"}}}, "HalfNormal(1)"),
        (2, {"options": {"rounded": False}}, "exp(x)"),
    ],
)
def test_a_model_overrules_the_noise(count, settings, noise):
    assert noise_of(planned(answers(count), af.Model("maxmin", **settings))[0]) == noise


def test_a_model_overrules_the_rates():
    plan, _ = planned(answers(6), af.Model("maxmin", estimate=["slip"], fixed={"fifty_fifty": 0.1}))
    assert "slip" in plan.having(Shared) and plan.fixed["fifty_fifty"] == 0.1


@pytest.mark.parametrize("count", [1, 2, 6, 60])
def test_a_model_that_is_spelt_out_leaves_the_decisions_open(count):
    model = af.Model("maxmin")
    assert planned(answers(count), spelt_out(model))[0] == planned(answers(count), model)[0]


def test_the_published_model_has_no_rates_and_takes_no_intervals():
    assert not {"slip", "fifty_fifty"} & set(planned(answers(60), "reu-published")[0].parameters)
    listed = af.simulate("reu", "price-list", 2, seed=1).trials
    with pytest.raises(af.InputError, match="intervals"):
        af.fit(listed, "reu-published")
