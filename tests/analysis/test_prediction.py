import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af

CHOICE = {"p_low": 0.13, "p_high": 0.87, "prize": 25, "ref_prize": 5, "visit": 1}
RATING = {"p_low": 0.1, "p_high": 0.9, "urn": "A", "bet_on": "red"}


def test_a_fitted_subject_gets_their_own_prediction(standard_fit):
    found = af.predict(standard_fit, pd.DataFrame([RATING | {"subject": "s07"}])).iloc[0]
    draws = standard_fit.trace["posterior"].sel(subject="s07", urn="A")
    m = af.matching_probability(0.1, 0.9, draws["belief_b"], draws["belief_a"], draws["phi"])
    assert not found["new_subject"]
    assert found["predicted"] == pytest.approx(m.mean(), abs=0.003)
    assert found["upper"] - found["lower"] == pytest.approx(2 * 1.96 * 0.03, rel=0.15)


def test_new_subjects_come_from_their_group_s_population(clinic_fit):
    rows = pd.DataFrame([CHOICE | {"group": group} for group in ("control", "patient")])
    found = af.predict(clinic_fit, rows)
    rng, draws = np.random.default_rng(0), clinic_fit.trace["posterior"]
    base, by_group, by_visit = draws["aversion_coefficients"].values.reshape(-1, 3).T
    spread = np.hypot(*draws["aversion_spreads"].values.reshape(-1, 2).T)

    def person(name, most):
        mu, sigma = (draws[f"{name}_{part}"].values.ravel() for part in ("mu", "sigma"))
        return most / (1 + np.exp(-rng.normal(mu, sigma, (20, len(mu)))))

    for row, sign in zip(found.itertuples(), (1, -1), strict=True):
        latent = rng.normal(base + sign * by_group + by_visit, spread, (20, len(base)))
        advantage = 0.5 - 0.37 * np.tanh(latent) - 0.2 ** person("rho", 3)
        attentive = 1 / (1 + np.exp(-person("sensitivity", 100) * advantage))
        lapse = draws["lapse"].values.ravel()
        assert row.new_subject
        assert row.predicted == pytest.approx(
            (lapse / 2 + (1 - lapse) * attentive).mean(), abs=0.03
        )


def test_a_fitted_subject_needs_no_group(clinic_fit):
    row = pd.DataFrame([CHOICE | {"subject": "7"}])
    with_group = af.predict(clinic_fit, row.assign(group="patient"))
    assert af.predict(clinic_fit, row)["predicted"].item() == with_group["predicted"].item()


@pytest.mark.parametrize(
    ("which", "row", "message"),
    [
        ("clinic_fit", CHOICE, "Unknown column 'group'"),
        ("clinic_fit", CHOICE | {"group": "sibling"}, "knows only control, patient"),
        ("clinic_fit", CHOICE | {"subject": "7", "group": "control"}, "differs from the fit's"),
        ("standard_fit", RATING | {"urn": "D"}, "no urn 'D'"),
        ("standard_fit", RATING | {"bet_on": "green"}, "Use the fit's colours"),
        ("standard_fit", RATING | {"prize": 10}, "ask for ce"),
    ],
)
def test_refuses_what_the_fit_cannot_speak_to(which, row, message, request):
    with pytest.raises(af.InputError, match=message):
        af.predict(request.getfixturevalue(which), pd.DataFrame([row]))
