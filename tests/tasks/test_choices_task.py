"""The plain task, with the manual's discounting agent."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.terms.links import parse_link
from tests.example_agents import example, offers

EXPONENTIAL = (
    ("Hyperbolic(", "Exponential("),
    (
        '/ (1 + params["k"][data["unit"]] * data["days"])',
        '* 2.718 ** (-params["k"][data["unit"]] * data["days"])',
    ),
)


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    return example("discounting", tmp_path_factory.mktemp("agent"))


@pytest.fixture(scope="module")
def study(agent):
    return af.simulate(agent, offers(), seed=1)


@pytest.fixture(scope="module")
def fit(agent, study):
    return af.fit(study.trials.table, agent, seed=1, quiet=True)


def test_people_s_rates_are_recovered(fit, study):
    assert fit.checks.converged and fit.checks.describes_data and not fit.checks.undetermined
    rows = fit.subjects().merge(study.truth).query("parameter == 'k'")
    assert np.corrcoef(np.log(rows["value"]), np.log(rows["median"]))[0, 1] > 0.9
    assert rows["value"].between(rows["lower"], rows["upper"]).mean() > 0.8


def test_the_likelihood_is_that_of_a_plain_model(fit):
    tree, table = fit.to_arviz(thin=1000), fit.trials.table
    draw = tree["posterior"].to_dataset().isel(chain=0, draw=0).sel(subject=list(table["subject"]))
    lead = table["later"] / (1 + draw["k"].to_numpy() * table["days"]) - table["now"]
    lapse = draw["lapse"].item()
    one = lapse / 2 + (1 - lapse) * expit(draw["sensitivity"].to_numpy() * lead)
    expected = np.log(np.where(table["choice"] == 1, one, 1 - one))
    np.testing.assert_allclose(tree["log_likelihood"]["answer"][0, 0], expected, rtol=1e-9)


def test_a_saved_fit_is_reported_checked_and_used(fit, study, tmp_path):
    fit.save(tmp_path / "fit.nc")
    page = af.report(tmp_path).read_text("utf-8")
    assert "By days" in page and not re.search(r"lotter|\burn\b|mask ", page)
    assert af.predictive_check(tmp_path)["later"].tolist() == [22, 25, 30, 40, 60, 100]
    chances = af.predict(tmp_path, pd.DataFrame({"later": [100, 22], "days": [2, 365], "now": 20}))
    assert chances["predicted"].round().tolist() == [1, 0]
    values = af.regressors(tmp_path)
    assert ((values["prediction"] > 0) == values["choice"]).mean() > 0.9


def test_a_lab_s_files_are_read_through_a_layout(study, tmp_path):
    table = study.trials.table.head(3 * len(offers()))
    for subject, rows in table.groupby("subject"):
        theirs = rows.assign(key=rows["choice"].map({1: "j", 0: "f"}), Delay=rows["days"])
        theirs[["later", "Delay", "now", "key"]].to_csv(tmp_path / f"{subject}.csv", index=False)
    (layout := tmp_path / "layout.toml").write_text(
        'task = "choices"\n[columns]\nsubject = "@file"\ndays = "Delay"\n'
        'choice = { from = "key", recode = { j = 1, f = 0 } }'
    )
    trials = af.read(tmp_path, layout)
    assert not trials.warnings
    pd.testing.assert_frame_equal(trials.table[table.columns], table, check_dtype=False)


def test_bad_input_is_named(agent, study):
    table = study.trials.table
    with pytest.raises(af.InputError, match=r"needs a design.*later, days, now"):
        af.simulate(agent, seed=1)
    with pytest.raises(af.InputError, match="1, 0 or blank"):
        af.fit(table.assign(choice=table["choice"] + 1), agent, seed=1)
    with pytest.raises(af.InputError, match="column 'days'"):
        af.fit(table.drop(columns="days"), agent, seed=1)
    with pytest.raises(af.InputError, match=r"days.*'7 d'.*rows 3"):
        af.fit(table.astype({"days": object}).replace({"days": {7: "7 d"}}), agent, seed=1)
    with pytest.raises(af.InputError, match=r"days.*'inf'.*rows 3"):
        af.fit(table.replace({"days": {7: np.inf}}), agent, seed=1)


@pytest.mark.slow
def test_a_wrong_theory_loses_and_is_said_to_miss(fit, study, tmp_path):
    rival = af.fit(study.trials, example("discounting", tmp_path, *EXPONENTIAL), seed=1, quiet=True)
    assert af.compare(fit, rival).winner == "hyperbolic"
    assert not rival.checks.describes_data


def test_the_unit_of_money_drops_out(agent, study):
    table = study.trials.table
    cents = table.assign(later=100 * table["later"], now=100 * table["now"])
    plans = (planned(af.Model(agent), af.read(x, task="choices"))[0] for x in (table, cents))
    dollars, cents = (parse_link(plan.terms["sensitivity"].link) for plan in plans)
    assert dollars(0.3) == pytest.approx(100 * cents(0.3))


@pytest.mark.slow
def test_people_who_hardly_ever_err_are_fitted(agent):
    study = af.simulate(agent, offers(), truth={"sensitivity": "LogNormal(0.5, 1.5)"}, seed=1)
    fit = af.fit(study.trials, agent, seed=1, quiet=True)
    rows = fit.subjects().merge(study.truth).query("parameter == 'k'")
    assert fit.checks.converged and rows["value"].between(rows["lower"], rows["upper"]).mean() > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "recover --design offers.csv --subjects 12 --replicates 2 --cores 1 --seed 1 --out out",
        "power --design offers.csv --subjects 12 --replicates 1 --cores 1 --seed 1 --out out",
        "design check offers.csv",
        "design optimise offers.csv --trials 10",
        "fit trials.csv --formula k~group --seed 1 --out out",
    ],
)
def test_commands(line, study, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example("discounting", tmp_path)
    table = study.trials.table
    af.write_csv(offers(), "offers.csv")
    af.write_csv(table.assign(group=np.where(table["subject"] < "s16", "a", "b")), "trials.csv")
    assert main([*line.split(), "--agent", "discounting.py"]) == 0
    expected = {"power": "false_positive", "design optimise": "later,days,now"}
    assert (
        next((x for k, x in expected.items() if line.startswith(k)), " k ")
        in capsys.readouterr().out
    )
