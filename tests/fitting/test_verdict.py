"""The three questions of the verdict, and the record of the sampler's runs."""

import json
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.reporting.finding import finding_of, verdict_of
from ambiguity_fit.results.checks.convergence import Run, moved_findings, sampler_findings
from ambiguity_fit.results.checks.determination import level_findings
from ambiguity_fit.results.checks.extensions import gains
from ambiguity_fit.results.checks.misfit import misfit_findings
from ambiguity_fit.results.checks.wording import message
from ambiguity_fit.results.summaries import summarise
from tests.plans import planned

GOOD = Run(1000, 500, 0.9, 0, 1.003, 900.0, 800.0, 0.9, 0)


def test_a_sound_fit_is_green_and_its_record_is_complete(standard_fit):
    checks = json.loads(standard_fit.checks.to_json())
    assert checks["describes_data"] is True and verdict_of(standard_fit).tone == "good"
    assert [run["then"] for run in checks["runs"]] == ["kept"]
    phi = standard_fit.subjects().query("parameter == 'phi'")["ess_tail"]
    theirs = az.ess(standard_fit.trace, var_names="phi", method="tail", prob=(0.05, 0.95))["phi"]
    np.testing.assert_allclose(phi, theirs)
    assert 400 <= checks["min_ess_tail"] <= phi.min()
    assert checks["runs"][0]["min_bfmi"] == pytest.approx(
        az.bfmi(standard_fit.trace)["energy"].min()
    )


def test_arviz_finds_every_diagnostic(standard_fit):
    _, found = az.diagnose(
        standard_fit.trace, var_names=["phi_mu"], show_diagnostics=False, return_diagnostics=True
    )
    assert {"divergent", "treedepth", "bfmi"} <= set(found)


@pytest.mark.parametrize(
    ("change", "kind", "words"),
    [
        ({"min_ess_tail": 120.0}, "not converged", "tail ESS down to 120"),
        ({"min_bfmi": 0.12}, "low energy", "BFMI 0.12"),
        ({"at_max_depth": 800}, "max depth", "20%"),
    ],
)
def test_tails_energy_and_depth_are_checked(change, kind, words, standard_fit):
    found = sampler_findings([replace(GOOD, **change)], standard_fit.settings)[-1]
    assert found.kind == kind and found.severity != "note" and words in message(found)


def test_the_methods_tell_of_every_run(standard_fit):
    runs = [*(replace(GOOD, divergences=n, then="smaller steps") for n in (40, 7)), GOOD]
    paragraph, _ = af.methods(replace(standard_fit, checks=replace(standard_fit.checks, runs=runs)))
    assert "Run 1 had 40 divergences" in paragraph and "Run 2 had 7 divergences" in paragraph
    assert "In the last run there were no divergences" in paragraph


@pytest.mark.parametrize("then", ["extended", "smaller steps", "restarted"])
def test_the_methods_tell_of_jumps_only_in_draws_that_were_kept(then, standard_fit):
    runs = [replace(GOOD, min_ess_tail=120.0, jumped=2, then=then), GOOD]
    paragraph, _ = af.methods(replace(standard_fit, checks=replace(standard_fit.checks, runs=runs)))
    assert ("Metropolis" in paragraph) == (then == "extended")


def test_a_retry_whose_estimates_moved_is_not_green(standard_fit):
    final = pd.DataFrame([[1, 0, 2], [5, 4, 6]], ["phi", "rho"], ["median", "lower", "upper"])
    assert moved_findings({1: final + 0.1}, final) == []
    [moved] = moved_findings({1: final.assign(lower=[-3, 4])}, final)
    assert "phi was 1 [-3, 2] and is now 1 [0, 2]" in message(moved)
    checks = replace(standard_fit.checks, findings=[*standard_fit.checks.findings, moved])
    assert verdict_of(replace(standard_fit, checks=checks)).tone == "warn"
    assert "phi differed between the runs" in af.methods(replace(standard_fit, checks=checks))[0]


def misses(table, model, **values):
    """What the checks say if the posterior lies closely about these values."""
    plan, observed = planned(table, model)
    rng = np.random.default_rng(1)
    sampled = draw_priors(plan, (2, 200), rng)
    sampled |= {k: own + 1e-4 * rng.normal(size=sampled[k].shape) for k, own in values.items()}
    summaries = summarise(plan, sampled, observed)
    return {
        own.kind: own
        for own in misfit_findings(af.read(table), observed, plan, sampled, summaries, 1)
    }


def priced(people, shift=lambda table: 0):
    """Max-min people with an aversion of 0.3 and a noise of 0.1."""
    truth = {"aversion": 0.3, "noise": 0.1}
    table = af.simulate("maxmin", "narrow-masks", people, truth=truth, seed=1).trials.table
    return table.assign(matching_p=table["matching_p"] + shift(table), age=table.index // 40)


EXACT = af.Model("maxmin", fixed={"noise": 0.1, "slip": 0})


def test_a_miss_is_given_with_its_size_and_a_remedy():
    assert misses(priced(30), EXACT, aversion=0.3) == {}
    found = misses(priced(30, lambda t: -0.08 * (t["p_low"] == 0.48)), EXACT, aversion=0.3)
    text = message(found["miss"])
    assert "the mask 0.48 to 0.52" in text and "is 0.4" in text and "mask_penalty" in text


def test_a_small_miss_in_a_large_study_is_no_alarm():
    assert misses(priced(600, lambda t: -0.012 * (t["p_low"] == 0.48)), EXACT, aversion=0.3) == {}


def test_people_whom_the_model_misses_are_counted():
    found = misses(priced(100, lambda t: 0.07 * (t.index < 19 * 40)), EXACT, aversion=0.3)
    assert {f"s{n:03}" for n in range(1, 20)} <= set(found["missed subjects"].figures["who"])


def test_a_miss_along_a_predictor():
    model = replace(EXACT, formula="aversion ~ age")
    table = priced(80, lambda t: 0.05 * np.where(abs(t.index // 40 - 39.5) < 20, 1, -1))
    found = misses(table, model, aversion_people=np.arctanh(0.3))
    assert found["miss"].subject == "age" and "effects of age in doubt" in message(found["miss"])


def test_a_high_lapse_and_a_pile_up_at_a_cap():
    truth = {"aversion": 0.99, "rho": 1, "sensitivity": 20, "lapse": 0.59}
    table = af.simulate("maxmin", "levy", 20, truth=truth, seed=1).trials.table
    found = misses(table, af.Model("maxmin", options={"utility": "power"}), **truth)
    assert set(found) == {"careless", "capped"}
    assert "lapse is 0.59" in message(found["careless"])
    assert 'aversion = { link = "x" }' in message(found["capped"])


def test_an_occasion_that_no_formula_uses_is_named(standard_study, standard_fit):
    table = standard_study.trials.table
    table = table.assign(
        session=table.index % 2, Condition=table.index // 900, block=table.index % 3
    )
    checks = af.fit(table, draws=20, tune=60, chains=2, seed=1, quiet=True).checks
    assert [own.subject for own in checks.findings if own.kind == "pooled"] == [
        "session",
        "Condition",
    ]


@pytest.mark.parametrize(("sd", "differs"), [(0.2, False), (0.05, True)])
def test_levels_are_said_to_differ_only_if_their_difference_is_clear(sd, differs):
    people = pd.DataFrame({"subject": range(6), "group": list("aaabbb")})
    table = af.simulate("maxmin", "narrow-masks", people, seed=1).trials.table
    plan, observed = planned(table, af.Model("maxmin", formula="aversion ~ group"))
    rng = np.random.default_rng(1)
    sampled = draw_priors(plan, (2, 500), rng)
    # One group's latent is 0.5 and the other's 0.05, each with this sd.
    sampled["aversion_coefficients"] = rng.normal([0.275, 0.225], sd / 2**0.5, (2, 500, 1, 2))
    [found] = level_findings(summarise(plan, sampled, observed), plan)
    assert ("differs between levels" in message(found)) == differs
    assert ("does not show that the levels differ" in message(found)) != differs


@pytest.mark.slow
def test_aversion_for_gains_and_seeking_for_losses_is_not_summed_up_as_neutral():
    design = pd.DataFrame({"p": 0.5, "ambiguity": [0.3, 0.6, 0.9] * 2})
    people = pd.DataFrame({"subject": range(20)}).assign(own=np.linspace(-0.1, 0.1, 20))
    halves = [
        af.simulate(
            "maxmin",
            design.assign(prize=prize, response="matching_p"),
            people.assign(aversion=people["own"] + mean),
            seed=seed,
        )
        for seed, (prize, mean) in enumerate([(10, 0.4), (-10, -0.4)])
    ]
    table = pd.concat([own.trials.table for own in halves], ignore_index=True)
    fit = af.fit(table, "maxmin", formula="aversion ~ domain", seed=1, quiet=True)
    said = " ".join(finding_of(fit))
    assert (
        "For gain, the median person is averse" in said
        and "For loss, the median person seeks" in said
    )
    assert "cannot be told from neutral" not in said
    assert any("aversion differs between levels" in own for own in fit.checks.messages)


def test_a_miss_at_one_stimulus_is_found_though_it_cancels_over_prizes():
    truth = {"aversion": 0.3, "rho": 0.7, "sensitivity": 6, "lapse": 0.02}
    table = af.simulate("maxmin", "levy", 60, truth=truth, seed=1).trials.table
    model = af.Model("maxmin", fixed={name: x for name, x in truth.items() if name != "aversion"})
    assert misses(table, model, aversion=0.3) == {}
    swapped = table["prize"].where(table["p_low"] != 0.5, table["prize"].replace({8: 12, 12: 8}))
    found = misses(table.assign(prize=swapped), model, aversion=0.3)
    assert "the known chance 0.5, with prize = " in message(found["miss"])


def test_a_carried_column_that_matters_is_named_and_idle_or_answered_ones_are_not():
    table = priced(30, lambda t: 0.04 * np.where(t.index % 80 < 40, 1, -1) * (-1) ** t.index)
    wording = np.where((table.index % 80 < 40) ^ (table.index % 2 == 0), "gain", "loss")
    found = misses(table.assign(wording=wording, block=table.index % 3), EXACT, aversion=0.3)
    assert found["missed column"].subject == "wording"
    truth = {"rho": 0.7, "sensitivity": 6, "lapse": 0.02}
    table = af.simulate("maxmin", "levy", truth=truth | {"aversion": 0.3}, seed=1).trials.table
    paid = np.where(table["choice"] == 1, table["prize"] * (table.index % 2), 5)
    assert misses(table.assign(paid=paid), af.Model("maxmin", fixed=truth), aversion=0.3) == {}


@pytest.mark.parametrize(
    ("options", "truth", "named"),
    [
        ({"weighting": "prelec"}, {"prelec": 0.5}, 'weighting = "prelec"'),
        ({"mask_penalty": True}, {"penalty": "Uniform(-0.15, 0.15)"}, "mask_penalty = true"),
        ({"lapses": "subject"}, {"lapse": "LogitNormal(-2, 2)"}, 'lapses = "subject"'),
    ],
)
def test_the_option_that_would_help_most_comes_first(options, truth, named):
    fixed = {"rho": 0.7, "sensitivity": 15}
    true = af.Model("maxmin", options=options, fixed=fixed, truth=truth | {"aversion": 0.3})
    table = af.simulate(true, "levy", seed=1).trials.table
    found = misses(table, af.Model("maxmin", fixed=fixed), aversion=0.3, lapse=0.02)
    assert next(iter(found["needs option"].figures["gains"])) == named


@pytest.mark.parametrize(
    ("options", "fixed"),
    [
        ({"utility": "levels"}, {"step": 0.6, "sensitivity": 15}),
        ({"utility": "power", "choice_rule": "difference"}, {"sensitivity": 1.5}),
    ],
)
def test_an_option_is_weighed_against_the_model_that_was_fitted(options, fixed):
    """The spline also takes the place of the levels, or changes the unit of sensitivity."""
    model = af.Model("maxmin", options=options, fixed=fixed)
    values = {"aversion": 0.3, "lapse": 0.02} | ({} if "step" in fixed else {"rho": 0.7})
    plan, observed = planned(af.simulate(model, "levy", truth=values, seed=1).trials.table, model)
    draws = draw_priors(plan, (1, 2), np.random.default_rng(1))
    draws |= {name: np.full_like(draws[name], value) for name, value in values.items()}
    assert gains(Evaluator(plan, draws), observed) == []


def test_attitudes_that_differ_both_ways_are_a_miss_for_a_model_with_none():
    fixed = {"rho": 0.7, "sensitivity": 15}
    truth = fixed | {"aversion": "Normal(0, 0.55)"}
    table = af.simulate("maxmin", "levy", truth=truth, seed=1).trials.table
    assert "needs attitude" in misses(table, af.Model("neutral", fixed=fixed), lapse=0.02)
