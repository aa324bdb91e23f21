import numpy as np
import pytest


def effect(fit, parameter, term):
    return fit.effects().set_index(["parameter", "term"]).loc[parameter, term]


def test_finds_the_difference_between_groups(clinic_fit):
    found = effect(clinic_fit, "aversion", "group[patient - control]")
    assert 0 < found["lower"] < np.tanh(0.8) < found["upper"]
    assert found["p_positive"] > 0.99


def test_says_that_the_visits_do_not_differ(clinic_fit):
    found = effect(clinic_fit, "aversion", "visit[2 - 1]")
    assert found["lower"] < 0 < found["upper"]
    [message] = [text for text in clinic_fit.checks.messages if "No clear difference" in text]
    assert "visit[2 - 1]" in message and "group" not in message


def test_a_difference_is_that_of_the_levels_medians(clinic_fit):
    base, by_group, _ = np.moveaxis(
        clinic_fit.trace["posterior"]["aversion_coefficients"].values, 3, 0
    )
    expected = np.tanh(base - by_group) - np.tanh(base + by_group)
    found = effect(clinic_fit, "aversion", "group[patient - control]")["mean"]
    assert found == pytest.approx(expected.mean())
    # The widest mask within the known chances covers 50 points.
    assert effect(clinic_fit, "premium", "group[patient - control]")["mean"] == pytest.approx(
        25 * found
    )


def test_reliability_is_the_correlation_between_two_visits(clinic_fit):
    stable, changing = np.moveaxis(clinic_fit.trace["posterior"]["aversion_spreads"].values, 2, 0)
    own, change = np.random.default_rng(0).normal(size=(2, 4000, 1))
    first, second = (
        own * stable.ravel()[::10] + s * change * changing.ravel()[::10] for s in (1, -1)
    )
    correlations = (first * second).mean(0) / np.sqrt((first**2).mean(0) * (second**2).mean(0))
    row = clinic_fit.group().set_index(["parameter", "level"]).loc["aversion_reliability", "visit"]
    assert row["mean"] == pytest.approx(correlations.mean(), abs=0.04)


def test_lists_each_cell_and_each_visit_that_a_subject_attended(clinic_fit, clinic):
    cells = clinic_fit.group().query("parameter == 'aversion'")["level"].tolist()
    assert cells == ["", "control, 1", "control, 2", "patient, 1", "patient, 2"]
    people = clinic_fit.subjects().query("parameter == 'aversion'")
    assert people.query("subject == 'p0'")["level"].tolist() == ["", "1"]
    matched = people.merge(clinic.truth)
    assert len(matched) == 47
    assert matched["median"].corr(matched["value"]) > 0.8


def test_flags_the_never_gambler_and_counts_missed_trials(clinic_fit):
    assert clinic_fit.checks.one_answer == ["p1"]
    missed = clinic_fit.subjects().groupby("subject")["missed"].first()
    assert missed[missed > 0].to_dict() == {"007": 2, "7": 1}
    assert {"007", "7", "NA", "1e3", "Zoë"} <= set(missed.index)
