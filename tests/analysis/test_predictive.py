from dataclasses import replace

import numpy as np
import pytest

import ambiguity_fit as af


@pytest.fixture(scope="module")
def by_mask(clinic_fit):
    return af.predictive_check(clinic_fit)


def test_sets_the_model_beside_the_raw_choice_rates(by_mask, clinic_fit):
    rates = clinic_fit.trials.table.groupby(["p_low", "p_high"])["choice"].mean()
    np.testing.assert_allclose(by_mask["observed"], rates)
    np.testing.assert_allclose(by_mask["median"], rates, atol=0.04)
    assert by_mask["trials"].sum() == clinic_fit.trials.answered.sum()


def test_the_prior_predicts_far_more_loosely(by_mask, clinic_fit):
    prior = af.predictive_check(clinic_fit, "mask", prior=True)
    assert (prior["upper"] - prior["lower"] > 3 * (by_mask["upper"] - by_mask["lower"])).all()


def test_shows_where_the_model_is_wrong(clinic_fit):
    table = clinic_fit.trials.table
    spoilt = table.assign(choice=table["choice"].mask(table["subject"] == "p1", 1))
    found = af.predictive_check(replace(clinic_fit, trials=af.read(spoilt)), ["subject", "odds"])
    assert len(found) == 48
    assert found.query("subject == 'p1'")["outside"].all()
    assert found["outside"].sum() <= 6


def test_an_unknown_column_is_refused(clinic_fit):
    with pytest.raises(af.InputError, match="Did you mean 'prize'"):
        af.predictive_check(clinic_fit, "price")


def test_well_determined_estimates_do_not_lean_on_the_prior(clinic_fit):
    table = af.prior_sensitivity(clinic_fit).set_index(["parameter", "level"])
    effect = table.loc["aversion", "group[patient - control]"]
    assert effect["prior"] < 0.05
    assert table.loc[("lapse", ""), "likelihood"] > 0.05
