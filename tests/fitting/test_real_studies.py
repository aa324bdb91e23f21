"""The public lottery studies. An independent implementation gave figures for a plain power."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.analysis.loo import pointwise_loo
from ambiguity_fit.cli.main import main
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.reporting.finding import finding_of, verdict_of
from tests.real_studies import read_study

pytestmark = pytest.mark.slow

# The group's median with its 95% interval, and elpd_loo.
EXPECTED = {
    ("korem-qualmod", "reu"): ({"phi": (-3.1, -6.4, -1.2), "rho": (0.95, 0.84, 1.07)}, -1793.3),
    ("korem-qualmod", "maxmin"): ({"aversion": (0.55, 0.38, 0.70)}, -1793.5),
    ("korem-qualmod", "levy-linear"): ({"aversion": (0.47, 0.31, 0.63)}, -1779.8),
    ("hbayesdm-cra", "reu"): ({"phi": (-4.8, -24, 0.15), "rho": (0.59, 0.33, 1.03)}, -199.6),
    ("hbayesdm-cra", "maxmin"): ({"aversion": (0.63, 0.21, 0.87)}, -198.6),
    ("vives-tutorial", "reu"): ({"phi": (-1.1, -43, 7.7), "rho": (0.54, 0.14, 1.57)}, -60.1),
    ("vives-tutorial", "maxmin"): ({"aversion": (0.44, -0.69, 0.96)}, -60.1),
    ("levy-medical-online", "reu"): (
        {"phi": (-7.5, -12.3, -4.9), "rho": (0.43, 0.39, 0.47)},
        -4573.9,
    ),
    ("levy-medical-online", "maxmin"): ({"aversion": (0.73, 0.66, 0.81)}, -4634.0),
    ("dvs-ambiguity", "reu"): ({"phi": (1.17, 0.81, 1.57)}, -1131.2),
    ("dvs-ambiguity", "maxmin"): ({"aversion": (0.0, -0.07, 0.07)}, -1128.5),
    ("bland-rosokha-urns", "reu"): (
        {"phi": (0.47, 0.27, 0.69), "rho": (0.35, 0.24, 0.47)},
        -1231.5,
    ),
    ("bland-rosokha-urns", "maxmin"): ({"aversion": (0.14, 0.08, 0.19)}, -1229.3),
}


@pytest.fixture(scope="module")
def fitted(real_data):
    @cache
    def fit(study, name, utility="power"):
        model = replace(af.Model.load(name), options={"utility": utility})
        found = af.fit(read_study(real_data, study, as_choices=True), model, seed=1, quiet=True)
        print(study, name, found.settings, found.checks, found.group().to_string(), sep="\n")
        return found

    return fit


def assert_agrees(row, expected, latent=lambda value: value):
    """Within a tenth of the interval's width, which covers rounding and Monte Carlo error."""
    found, expected = (
        latent(np.array(own, float)) for own in (row[["median", "lower", "upper"]], expected)
    )
    np.testing.assert_allclose(found, expected, atol=0.1 * np.ptp(expected))


@pytest.mark.parametrize(("study", "model"), EXPECTED)
def test_converges_and_agrees(fitted, study, model):
    fit, (figures, elpd) = fitted(study, model), EXPECTED[study, model]
    assert fit.checks.converged
    group = fit.group().set_index("parameter")
    for name, expected in figures.items():
        latent = parse_link(fit.plan.terms[name].link).inverse
        assert_agrees(group.loc[name], expected, latent)
    found = pointwise_loo(fit)["elpd"].sum()
    print(f"elpd_loo {found:.1f}")
    assert found == pytest.approx(elpd, abs=1, rel=0.002)


@pytest.mark.parametrize("study", ["dvs-linked-lottery", "levy-ptb-raw-mat"])
def test_two_tasks_as_one_study_and_one_person_alone(fitted, study):
    fit = fitted(study, "reu", "spline")
    assert fit.checks.converged
    assert ("phi" in set(fit.group()["parameter"])) == (study == "dvs-linked-lottery")
    assert {"phi", "rho"} < set(fit.subjects()["parameter"])


def test_korem_is_missed_by_a_plain_power_and_described_by_default(fitted):
    plain, default = fitted("korem-qualmod", "maxmin"), fitted("korem-qualmod", "maxmin", "spline")
    assert not plain.checks.describes_data and 'utility = "spline"' in str(plain.checks)
    assert "the known chance 0.25, with prize = 25" in str(plain.checks)
    assert default.checks.converged and verdict_of(default).tone == "good"
    assert pointwise_loo(default)["elpd"].sum() > -1563.3  # the authors' best model


@pytest.mark.parametrize(("agent", "expected"), [("maxmin", (0.36, 0.59)), ("reu", (-4, -1))])
def test_the_online_study_s_attitude_is_that_of_free_levels(agent, expected, real_data):
    table = read_study(real_data, "levy-medical-online").table
    table = table[table["subject"].isin(table["subject"].unique()[:130])]
    fit = af.fit(table, agent, seed=1, quiet=True)
    attitude, premium = fit.group().iloc[0], fit.group().iloc[1]
    assert fit.checks.converged and expected[0] < attitude["median"] < expected[1]
    assert premium["upper"] < 25 and "the mask [0.25, 0.75]" in finding_of(fit)[0]


def test_flags_never_gamblers_and_nobody_in_a_screened_study(fitted):
    online = fitted("levy-medical-online", "reu")
    never = online.trials.table.groupby("subject")["choice"].max().loc[lambda most: most == 0].index
    assert len(never) == 50
    assert set(never) <= set(online.checks.one_answer)
    phi = online.subjects().query("parameter == 'phi'").set_index("subject")
    assert not phi.loc[never, "determined"].any()
    assert not fitted("levy-medical-online", "maxmin").ridges
    assert fitted("korem-qualmod", "reu").subjects().query("parameter == 'phi'")["determined"].all()


@pytest.mark.parametrize("study", ["vives-tutorial", "korem-qualmod", "levy-medical-online"])
def test_pages_of_3_66_and_394_people_are_small(fitted, study, tmp_path):
    assert af.report(fitted(study, "reu"), tmp_path).stat().st_size < 5e6


def test_beats_the_authors_classic_model_and_cannot_tell_reu_from_maxmin(fitted):
    result = af.compare({name: fitted("korem-qualmod", name) for name in ("reu", "maxmin")})
    print(result)
    assert result.table["elpd_loo"].max() > -1910.8 + 110
    assert result.winner is None


def test_real_beliefs_trade_off_with_phi_until_one_is_fixed(fitted):
    free = fitted("dvs-ambiguity-urns", "reu")
    assert "phi" in free.checks.undetermined
    assert any("trades off with the beliefs" in text for text in free.checks.messages)

    (unseen,) = set(free.plan.entries) - {"narrow", "skew", "wide"}
    model = af.Model("reu", fixed={"belief_mean": {unseen: 0.5}})
    fit = af.fit(free.trials, model, seed=1, quiet=True)
    print(fit.settings, fit.checks, fit.group().to_string(), sep="\n")
    assert fit.checks.converged
    group = fit.group().set_index(["parameter", "level"])
    assert_agrees(group.loc["phi", ""], (1.39, 0.36, 2.60))
    beliefs = {"narrow": (0.42, 0.38, 0.45), "skew": (0.71, 0.67, 0.76), "wide": (0.39, 0.32, 0.44)}
    for urn, expected in beliefs.items():
        assert_agrees(group.loc["belief_mean", urn], expected)


def test_one_command_fits_a_lab_s_file(real_data, tmp_path):
    mapping = "--column subject=sub --column p=risk --column prize=value --set ref_prize=5"
    data = real_data / "korem-qualmod" / "mon_clean.csv"
    assert main(["fit", str(data), *mapping.split(), "--seed", "2", "--out", str(tmp_path)]) == 0
    assert json.loads((tmp_path / "checks.json").read_text())["converged"]
    assert pd.read_csv(tmp_path / "subjects.csv")["subject"].nunique() == 66
