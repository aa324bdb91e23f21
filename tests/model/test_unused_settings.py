"""Parts of a Model, or levels of a predictor, that the trials cannot speak to."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.model.description import spelt_out
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.results.checks.oversights import data_findings
from tests.plans import planned


@pytest.fixture(scope="module")
def table():
    found = af.simulate("maxmin", "levy", 8, seed=1).trials.table
    width = (found["p_high"] - found["p_low"]).round(2)
    return found.assign(
        two=np.where(width > 0, "ambiguity", "risk"),
        three=np.select([width == 0, width < 0.6], ["risk", "narrow"], "wide"),
        cover=width,
    )


def group_latents(plan, draws):
    return {(row.entry, row.cell): row.latent for row in plan.terms["aversion"].levels(draws)}


def test_a_level_with_no_mask_has_no_aversion_and_is_no_part_of_the_average(table):
    plan, _ = planned(table, af.Model("maxmin", formula="aversion + rho ~ three"))
    draws = draw_priors(plan, (1, 5), np.random.default_rng(1))
    latents = group_latents(plan, draws)
    assert [level for _, level in latents] == ["", "narrow", "wide"]
    np.testing.assert_allclose(latents["", ""], (latents["", "narrow"] + latents["", "wide"]) / 2)
    assert [own.term for own in plan.terms["aversion"].effects(draws)] == ["three[wide - narrow]"]
    assert len(plan.terms["rho"].effects(draws)) == 3
    assert any("none for three = risk" in line for line in plan.decisions)


def test_with_one_level_left_the_fit_is_the_plain_one(table):
    plan, _ = planned(table, af.Model("maxmin", formula="aversion ~ two"))
    assert plan.terms == planned(table, "maxmin")[0].terms
    assert any("two is left out" in line and "= ambiguity" in line for line in plan.decisions)


def test_a_condition_that_only_says_which_trials_are_masked_is_not_called_pooled(table):
    trials = af.read(table.assign(condition=table["two"], session=table.index % 2))
    plan, observed = planned(trials.table, "maxmin")
    assert [own.subject for own in data_findings(trials, observed, plan)] == ["session"]


def test_a_number_is_centred_on_the_trials_that_bear_on_the_parameter(table):
    plan, _ = planned(table, af.Model("maxmin", formula="aversion ~ cover"))
    assert plan.predictors["cover"].centre == pytest.approx(np.mean([0.24, 0.5, 0.74]))


def test_many_categories_are_listed_one_by_one():
    rng, names = np.random.default_rng(1), [f"b{n}" for n in range(12)]
    people = pd.DataFrame(rng.integers(2, size=(60, 12)), columns=names).assign(subject=range(60))
    trials = af.simulate("maxmin", "narrow-masks", people, seed=1).trials.table
    plan, _ = planned(trials, af.Model("maxmin", formula=f"aversion ~ b0:b1 + {' + '.join(names)}"))
    latents = group_latents(plan, {"aversion_coefficients": rng.normal(size=(1, 14))})
    assert len(latents) == 1 + 12 * 2 + 4
    both = [latents["", f"b0=1, b1={level}"] for level in "01"]
    assert latents["", "b0=1"] == pytest.approx(np.mean(both))


@pytest.mark.parametrize(
    ("ages", "refused"),
    [
        ([22, 31, -99, 25, 40, 36, 28, 19], "-99 for subject s3"),
        ([22, 31, 25, 999, 40, 36, 999, 19], "999 for subject s4, s7"),
        ([0, 1, 1, 0, 1, 0, 99, 1], "99 for subject s7"),
        ([0, 300, -99, 150, 20, 400, 5, 80], "-99"),
        ([60, 71, 99, 85, 90, 66, 88, 77], None),
        ([-1, 0, 1, -1, 0, 1, 0, 1], None),
        ([-1, 1, 1, -1, -1, 1, -1, 1], None),
    ],
)
def test_a_code_for_no_value_is_not_taken_for_a_number(table, ages, refused):
    aged = table.assign(
        age=table["subject"].map(dict(zip(table["subject"].unique(), ages, strict=True)))
    )
    model = af.Model("maxmin", formula="aversion ~ age")
    if refused:
        with pytest.raises(af.InputError, match=refused):
            planned(aged, model)
    else:
        assert "age" in planned(aged, model)[0].predictors


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"effects": {"phi": 0.1}}, "effects.phi"),
        ({"priors": {"belief_mean": "Beta(8, 2)"}}, "priors.belief_mean"),
        ({"priors": {"noise": {"sd": 1.0}}}, "priors.noise"),
        ({"fixed": {"slip": 0.1}}, "fixed.slip"),
        ({"options": {"censored": False}}, "options.censored"),
        ({"estimate": ["noise"]}, 'estimate = ["noise"]'),
    ],
)
def test_a_key_without_effect_is_named(table, settings, key):
    assert list(planned(table, af.Model("reu", **settings))[0].unused) == [key]


@pytest.mark.parametrize("name", ["reu", "cra-linear", "levy-linear", "neo-additive"])
def test_defaults_that_are_spelt_out_are_not_named(table, name):
    assert planned(table, spelt_out(af.Model.load(name)))[0].unused == {}
