"""Fits that say how people differ, and what follows from them."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ambiguity_fit as af
from ambiguity_fit.analysis.loo import subjectwise_loo
from ambiguity_fit.cli.main import main
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.population import draw_people
from tests.example_agents import SOURCES, example
from tests.real_studies import read_study

SHORT = ["--draws", "30", "--tune", "60", "--chains", "2", "--seed", "1"]
ESTIMATE = ["median", "lower", "upper"]


def command(*arguments):
    return main([str(argument) for argument in arguments])


def refitted(fit, subject, rounds=50):
    """Fit again without somebody, and average their likelihood over people from that population."""
    table, rng = fit.trials.table, np.random.default_rng(1)
    is_theirs = table["subject"] == subject
    others = af.fit(table[~is_theirs], fit.model, seed=fit.seed, quiet=True)
    observed = observations(af.read(table[is_theirs]), others.plan.columns)
    plan, draws, logs = replace(others.plan, subjects=(subject,)), others.sampled(), []
    for _ in range(rounds):
        people = draw_people(others.plan, draws, observed.iloc[:1], rng)
        logs.append(Evaluator(plan, draws | people).total_log_likelihood(observed))
    return special.logsumexp(logs) - np.log(np.size(logs))


def sites(count, size, spread, rng):
    """Return max-min people whose sites differ by `spread`, on the latent scale."""
    site = np.arange(count).repeat(size)
    latent = 0.4 + spread * rng.standard_normal(count)[site] + rng.normal(0, 0.3, len(site))
    return pd.DataFrame({"subject": range(len(site)), "site": site, "aversion": np.tanh(latent)})


def mixed(shares, design, subjects, seed):
    """Simulate people of each agent. Each one's id begins with the name of their agent."""
    tables = []
    for number, (agent, share) in enumerate(shares.items()):
        people = pd.DataFrame({"subject": [f"{agent} {k}" for k in range(round(share * subjects))]})
        tables.append(af.simulate(agent, design, people, seed=10 * seed + number).trials.table)
    return af.read(pd.concat(tables, ignore_index=True))


def test_scoring_a_fitted_person_gives_nearly_the_fits_own_estimates(clinic_fit):
    """Their answers then count twice for the population, which moves it little."""
    scored, fitted = af.score(clinic_fit, clinic_fit.trials), clinic_fit.subjects()
    assert list(scored)[: len(fitted.columns)] == list(fitted) and scored["in_fit"].all()
    for name in ("subject", "parameter", "level", "one_answer", "missed"):
        assert scored[name].tolist() == fitted[name].tolist()
    off = (scored[ESTIMATE] - fitted[ESTIMATE]).div(fitted["sd"], axis=0).abs()
    assert off["median"].mean() < 0.15 and off.mean().max() < 0.3
    assert scored["ess_bulk"].min() >= 400
    own = scored.query("parameter == 'aversion' and level == ''")
    assert own["median"].corr(own["percentile"], method="spearman") > 0.99
    assert 40 < own["percentile"].mean() < 60


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_somebody_far_outside_the_population_needs_no_great_effort(seed, clinic_fit, monkeypatch):
    """p1 never gambles, so only the draws with a wide spread of rho can explain them."""
    monkeypatch.setattr("ambiguity_fit.analysis.people.scoring._MOST_EFFORT", 8)
    theirs = clinic_fit.trials.table.query("subject == 'p1'").assign(subject="new")
    assert af.score(clinic_fit, theirs, seed=seed)["ess_bulk"].min() >= 400


def test_new_people_need_the_fits_predictors(clinic_fit):
    table = clinic_fit.trials.table.query("subject == 'p2'").assign(subject="new")
    for wrong, message in (
        (table.drop(columns="group"), "column 'group'"),
        (table.assign(group=None), "The fit needs it"),
        (table.assign(other=-5.0), "no loss_aversion"),
        (table.assign(group="other"), "knows only control, patient"),
        (table.assign(group=np.where(table["visit"] == 1, "control", "patient")), "changes within"),
    ):
        with pytest.raises(af.InputError, match=message):
            af.score(clinic_fit, wrong)


def test_somebody_who_gave_no_answer_is_listed_with_blank_estimates(clinic_fit):
    table = clinic_fit.trials.table.query("subject == 'p2'")
    scored = af.score(clinic_fit, pd.concat([table, table.assign(subject="away", choice=np.nan)]))
    away, present = (scored[scored["subject"] == who] for who in ("away", "p2"))
    assert len(away) == len(present) and (away["missed"] == len(table)).all()
    assert away[[*ESTIMATE, "percentile"]].isna().all(axis=None) and not away["determined"].any()
    assert present[[*ESTIMATE, "percentile"]].notna().all(axis=None)


def test_the_evidence_of_a_person_is_the_integral_over_their_latent():
    """With the population fixed, leaving somebody out changes nothing, and quadrature is exact."""
    people = {"aversion": {"link": "x", "mu": 0.3, "sd": 0.4}}
    fixed = {"rho": 1.0, "sensitivity": 12.0}
    model = af.Model("maxmin", priors=people | {"lapse": "Uniform(0.0199, 0.0201)"}, fixed=fixed)
    table = af.simulate("maxmin", "levy", 4, truth=fixed, seed=1).trials.table
    fit = af.fit(table, model, seed=1, draws=100, tune=50, chains=2, quiet=True)
    grid = np.linspace(-3, 3, 6001)[:, None]
    scored = af.score(fit, table).query("parameter == 'aversion'").set_index("subject")
    for who, rows in table.groupby("subject"):
        low, high, prize, choice = rows[["p_low", "p_high", "prize", "choice"]].to_numpy(float).T
        ahead = ((low + high) / 2 - grid * (high - low) / 2) - 5 / prize
        chance = 0.01 + 0.98 * special.expit(12 * ahead)
        joint = stats.bernoulli.pmf(choice, chance).prod(axis=1) * stats.norm.pdf(
            grid[:, 0], 0.3, 0.4
        )
        assert subjectwise_loo(fit).loc[who, "elpd"] == pytest.approx(
            np.log(joint.sum() / 1000), abs=0.03
        )
        exact = np.interp([0.5, 0.025, 0.975], joint.cumsum() / joint.sum(), grid[:, 0])
        np.testing.assert_allclose(scored.loc[who, ESTIMATE].astype(float), exact, atol=0.04)
        rank = 100 * stats.norm.cdf(exact[0], 0.3, 0.4)
        assert scored.loc[who, "percentile"] == pytest.approx(rank, abs=5)


@pytest.mark.slow
def test_korems_correlations_agree_with_numpyro(real_data, tmp_path):
    trials, names = read_study(real_data, "korem-qualmod"), ["aversion", "rho", "sensitivity"]
    model = af.Model("maxmin", options={"utility": "power"})  # as the reference has it
    fit = af.fit(trials, model, correlate=names, seed=1, quiet=True)
    reference = [[-0.11, -0.41, 0.22], [0.12, -0.18, 0.41], [-0.12, -0.39, 0.16]]
    assert fit.checks.converged
    np.testing.assert_allclose(fit.correlations()[ESTIMATE], reference, atol=0.04)
    fit.save(tmp_path / "fit.nc")
    loaded = af.load(tmp_path)
    assert loaded.plan == fit.plan
    pd.testing.assert_frame_equal(loaded.correlations(), fit.correlations())
    r = fit.trace["posterior"]["correlation"].to_numpy().reshape(-1, 3).T
    partial = (r[0] - r[1] * r[2]) / np.sqrt((1 - r[1] ** 2) * (1 - r[2] ** 2))
    assert loaded.correlations(partial=True)["median"][0] == pytest.approx(np.median(partial))


@pytest.mark.slow
def test_sites_a_group_and_a_score_that_some_lack_are_recovered_together(tmp_path, capsys):
    rng = np.random.default_rng(1)
    people = sites(12, 8, 0.4, rng).assign(group=np.resize(["control", "patient"], 96))
    latent = np.arctanh(people["aversion"])
    own = stats.zscore(latent - latent.groupby(people["site"]).transform("mean"))
    patient = people["group"] == "patient"
    # Patients are more anxious and more averse, which is no correlation within groups.
    people["anxiety"] = (40 + 20 * patient + 6 * own + rng.normal(0, 8, 96)).mask(
        people.index % 6 == 0
    )
    people["aversion"] = np.tanh(latent + 0.5 * patient)
    trials = af.simulate("maxmin", "levy", people, seed=1).trials
    formula = "aversion ~ group + (1 | site)"
    fit = af.fit(
        trials, "maxmin", formula=formula, correlate=["aversion", "anxiety"], seed=1, quiet=True
    )
    assert fit.checks.converged and len(fit.plan.subjects) == 96
    [(_, low, high)] = fit.correlations()[ESTIMATE].to_numpy()
    assert 0 < low < 0.6 < high
    draws = fit.sampled()
    low, high = np.quantile(draws["aversion_grouping_1_sigma"], [0.025, 0.975])
    assert 0.1 < low < 0.4 < high
    low, high = np.quantile(2 * np.abs(draws["aversion_coefficients"][..., 1]), [0.025, 0.975])
    assert low < 0.5 < high
    assert {"aversion_site_sd", "aversion_by_site"} <= set(fit.group()["parameter"])

    fit.save(tmp_path / "fit.nc")
    fit = af.load(tmp_path)
    assert "correlation_vine" in fit.to_arviz(thin=50)["log_prior"]
    assert "correlation" in set(af.prior_sensitivity(fit)["parameter"])
    assert af.regressors(fit)["value_lottery"].notna().all()
    assert "anxiety" in af.report(fit, tmp_path).read_text()
    # Known odds say nothing about aversion, so a new person's rests on their score and their site.
    known = trials.table.query("subject == '1' and p_low == p_high")
    cases = {"calm": (20, 0), "anxious": (90, 0), "unknown": (None, 0), "elsewhere": (None, 99)}
    new = pd.concat(known.assign(subject=k, anxiety=x, site=at) for k, (x, at) in cases.items())
    scored = af.score(fit, new).query("parameter == 'aversion'").set_index("subject")
    assert scored["median"]["calm"] < scored["median"]["unknown"] < scored["median"]["anxious"]
    assert scored["contraction"]["elsewhere"] < scored["contraction"]["unknown"]
    masked = new.assign(p_low=0.1, p_high=0.9, prize=25).drop(columns="choice")
    chance = af.predict(fit, masked).groupby("subject")["predicted"].mean()
    assert chance["anxious"] < chance["unknown"] < chance["calm"]


@pytest.mark.slow
def test_leaving_a_subject_out_agrees_with_refitting_and_can_judge_a_group():
    rng, patient = np.random.default_rng(1), np.arange(20) % 2
    aversion = np.tanh(rng.normal(1.2 * patient - 0.3, 0.15))
    people = pd.DataFrame({"subject": range(20), "patient": patient, "aversion": aversion})
    trials = af.simulate("maxmin", "levy", people, seed=1).trials
    fits = {
        name: af.fit(trials, "maxmin", formula=formula, seed=1, quiet=True)
        for name, formula in (("plain", ()), ("groups", "aversion ~ patient"))
    }
    scores = subjectwise_loo(fits["groups"])["elpd"]
    for who in ("0", "1"):
        assert scores[who] == pytest.approx(refitted(fits["groups"], who), abs=0.2)
    assert af.compare(fits, leave_out="subject").winner == "groups"
    assert "--leave-out subject" in af.compare(fits).messages[-1]


@pytest.mark.slow
def test_a_preference_between_sources_at_like_odds_is_recovered():
    truth = {"phi": {"conflict": "Normal(-3, 1.5)", "vague": "Normal(0, 1)"}}
    study = af.simulate("reu", "two-sources", 30, truth=truth, seed=1)
    fit = af.fit(study.trials, "reu", seed=1, quiet=True)
    effect = fit.effects().iloc[0]
    assert fit.checks.converged and effect["term"] == "source[vague - conflict]"
    assert 0 < effect["lower"] < 3 < effect["upper"]
    alike = study.trials.table.query("prize == 20 and p_low == ref_p_low")
    takes = af.predict(fit, alike.drop(columns="choice"))["predicted"]
    vague = alike["source"] == "vague"
    expected = takes.where(vague, 1 - takes).mean()
    assert expected > 0.65 and expected == pytest.approx(
        (alike["choice"] == vague).mean(), abs=0.06
    )
    rows = af.score(fit, study.trials).merge(study.truth.query("parameter == 'phi'"))
    assert len(rows) == 60 and rows["value"].between(rows["lower"], rows["upper"]).mean() > 0.85


@pytest.mark.slow
def test_types_are_recovered(tmp_path, capsys):
    af.write_csv(
        mixed({"reu": 0.3, "maxmin": 0.7}, "both-colours", 20, 1).table, tmp_path / "t.csv"
    )
    models, out = ["--model", "reu", "--model", "maxmin"], tmp_path / "out"
    assert command("types", tmp_path / "t.csv", *models, "--seed", 1, "--out", out) == 0
    shares, people = (pd.read_csv(out / name) for name in ("types.csv", "types_subjects.csv"))
    assert list(shares)[:4] == ["model", *ESTIMATE]
    assert list(people) == ["subject", "model", "probability"]
    right = people[people["subject"].str.split().str[0] == people["model"]]
    assert (right["probability"] > 0.9).all()
    # Once everybody's type is known, the share has a Beta posterior.
    exact = stats.beta(1 + 6, 1 + 14).ppf([0.5, 0.025, 0.975])
    np.testing.assert_allclose(shares[ESTIMATE].iloc[0], exact, atol=0.025)
    assert repr(af.Types.load(out)) in capsys.readouterr().out
    assert command("report", out) == 0


@pytest.mark.slow
def test_a_model_that_nests_another_does_not_claim_its_people():
    trials = mixed({"neutral": 1.0}, "both-colours", 20, 1)
    found = af.types(trials, ["reu", "neutral"], seed=1, quiet=True)
    assert found.converged and found.table["median"][0] < 0.15


@pytest.mark.slow
def test_the_commands_work_for_an_agent_of_the_users(tmp_path, capsys):
    name = next(iter(SOURCES))
    agent, file = example(name, tmp_path), ["--agent", tmp_path / f"{name}.py"]
    people = pd.DataFrame({"subject": list("abcdefgh"), "age": [20, 31, None, 45, 28, 60, 52, 37]})
    af.write_csv(
        af.simulate(agent, "levy", people, seed=1).trials.table, data := tmp_path / "t.csv"
    )
    names = [x for k in (agent.attitude.name, "rho", "age") for x in ("--correlate", k)]
    assert command("fit", data, *file, *names, "--partial", *SHORT, "--out", tmp_path / "a") == 3
    for table in ("correlations.csv", "partial_correlations.csv"):
        header = (tmp_path / "a" / table).read_text().splitlines()[0]
        assert header.startswith("first,second,median,lower,upper,p_positive")
    assert len(pd.read_csv(tmp_path / "a" / "reliability.csv")) >= 3
    aged = ["--formula", "rho ~ age", "--drop-missing"]
    assert command("fit", data, *file, *aged, *SHORT, "--out", tmp_path / "b") == 3
    assert "1 subject with no age: c." in capsys.readouterr().err
    assert command("score", tmp_path / "a", data, *file) == 0
    assert set(pd.read_csv(io.StringIO(capsys.readouterr().out))["subject"]) == set("abcdefgh")
    models = ["--model", agent.name, "--model", "neutral"]
    assert command("types", data, *file, *models, *SHORT, "--out", tmp_path / "c") == 3


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (["reu"], "number of Models"),
        ({"a": "reu", "b": "reu"}, "one model"),
        (["reu", "reu-published"], "different ways"),
    ],
)
def test_types_that_cannot_be_weighed_are_refused(standard_study, models, message):
    with pytest.raises(af.InputError, match=message):
        af.types(standard_study.trials, models, seed=1, quiet=True)


def test_stored_types_open_whole(tmp_path):
    """This file must never be made again: it stands for the results that users have kept."""
    folder = Path(__file__).parents[1] / "stored" / "format-1-types"
    found = af.Types.load(folder)
    assert found.to_json() == (folder / "types.json").read_bytes()
    assert found.subjects.groupby("subject")["probability"].sum().round(4).eq(1).all()
    assert "maxmin describes" in af.report(folder, tmp_path).read_text()
