"""The ordinary PyMC model, against the one that `fit` samples."""

from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.optimize import least_squares

import ambiguity_fit as af
from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.model.simulation.simulator import find_design
from ambiguity_fit.tasks.registry import TASKS
from tests.densities import Flat, tuned
from tests.plans import planned

PEOPLE = pd.DataFrame({"subject": list("abcd"), "group": list("xxyy")}).merge(
    pd.DataFrame({"visit": [1, 2]}), how="cross"
)


def few_trials(agent):
    """Some trials with each kind of answer."""
    task = TASKS[all_agents()[agent].task]
    designs = (task.designs[name]().trials.iloc[::5] for name in task.for_checks)
    design = pd.concat(designs, ignore_index=True)
    if task.name == "lottery":
        design = design.fillna({"prize": 1, "other": 0, "urn": "A", "bet_on": "red"})
    return af.simulate(agent, design, PEOPLE, seed=1).trials.table


def assert_same_density(table, model, centred=False):
    """Both models map a point to the stored variables, where their densities must be equal."""
    names, built = planned(table, model)[0].stored, af.to_pymc(table, model, centred=centred)
    ours, plain = tuned(table, model), Flat(built, [built[name] for name in names])
    assert ours.size == plain.size

    def stored(density, x):
        return np.concatenate([np.ravel(value) for value in density.named(x)])

    def on_stored_scale(density, x):
        steps = 1e-6 * np.eye(len(x))
        slopes = np.array([stored(density, x + h) - stored(density, x - h) for h in steps]) / 2e-6
        return density.logp(x) - np.log(np.linalg.svd(slopes, compute_uv=False)).sum()

    for x in np.random.default_rng(0).normal(0, 0.3, (2, plain.size)):
        target = stored(plain, x)
        same = least_squares(
            lambda y, target=target: np.arcsinh(stored(ours, y)) - np.arcsinh(target),
            np.zeros(ours.size),
            **dict.fromkeys(["xtol", "ftol", "gtol"], 1e-14),
        ).x
        np.testing.assert_allclose(stored(ours, same), target, atol=1e-9)
        assert on_stored_scale(ours, same) == pytest.approx(on_stored_scale(plain, x), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "formula"),
    [
        *((agent, "") for agent in all_agents()),
        # A formula is applied before the agent is, so one or two of each task will do.
        *((agent, "group * visit") for agent in ("reu", "maxmin", "robust-bandit", "minimax")),
    ],
)
def test_every_agent_has_the_density_that_fit_samples(agent, formula):
    table = few_trials(agent)
    first = next(k for k, term in planned(table, agent)[0].estimates.items() if term.n_latents)
    assert_same_density(table, af.Model(agent, formula=[f"{first} ~ {formula}"] * bool(formula)))


@pytest.mark.parametrize(
    ("model", "subjects", "centred"),
    [
        (af.Model("neutral", formula="belief_mean ~ group + visit + (1 | subject)"), "abcd", True),
        ("reu", "a", False),
        ("reu-published", "abcd", True),
    ],
    ids=["beliefs", "one subject", "exact numbers"],
)
@pytest.mark.slow
def test_other_forms_have_it_too(model, subjects, centred):
    table = af.simulate("reu", "both-colours", PEOPLE, seed=1).trials.table.iloc[::7]
    assert_same_density(table[table["subject"].isin(list(subjects))], model, centred)


def test_it_has_dims_named_priors_and_observed_variables():
    table = few_trials("maxmin")
    table.loc[table["choice"].first_valid_index(), "choice"] = np.nan
    model = af.to_pymc(table, "maxmin", formula=["rho ~ group * visit", "aversion ~ 1"])
    assert {rv.name for rv in model.observed_RVs} == {"ce", "choice", "matching_p"}
    assert list(model.coords["choice_trial"]) == list(table["choice"].dropna().index)
    assert model.coords["subject"] == tuple("abcd")
    assert model.coords["rho_coefficient"] == ("intercept", "group", "visit", "visit:group")
    assert model.named_vars_to_dims["aversion"] == model.named_vars_to_dims["rho"] == ("subject",)
    assert "aversion_mu -> aversion" in pm.model_to_graphviz(model).source.replace('"', "")
    with pytest.raises(AssertionError, match="call to_pymc on them"):
        logp = pm.logp(model["ce"], np.zeros(len(model.coords["ce_trial"])))
        logp.eval(mode="FAST_COMPILE")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Numba will use object mode")
@pytest.mark.parametrize(
    ("agent", "thinning", "centred"),
    [("reu", 1, True), ("robust-bandit", 3, False), ("known-precision", 1, False)],
)
def test_pymc_samples_the_same_posterior_and_its_tools_work(agent, thinning, centred):
    truth = {"noise": "LogNormal(-3, 0.5)"} if agent == "reu" else {}
    design = find_design(all_agents()[agent], None)
    design = replace(design, trials=design.trials.iloc[::thinning])
    trials = af.simulate(agent, design, 8, truth=truth, seed=1).trials
    fit = af.fit(trials, agent, seed=1, quiet=True)
    quiet = {"progressbar": False}
    with af.to_pymc(trials, agent, centred=centred) as model:
        trace = pm.sample(2000, tune=500, chains=2, target_accept=0.95, random_seed=1, **quiet)
        few = trace.isel(draw=slice(None, None, 10))
        pm.compute_log_likelihood(few, **quiet)
        replicated = pm.sample_posterior_predictive(few, random_seed=1, **quiet)
        prior = pm.sample_prior_predictive(20, random_seed=1)
    assert fit.checks.converged and not trace["sample_stats"]["diverging"].any()
    ours, theirs = (
        az.summary(each, var_names=fit.plan.stored, round_to="none") for each in (fit.trace, trace)
    )
    assert theirs["r_hat"].max() <= 1.01
    for moment in ("mean", "sd"):
        error = np.hypot(ours[f"mcse_{moment}"], theirs[f"mcse_{moment}"])
        z = (ours[moment] - theirs[moment]) / error
        print(f"{agent}: largest z of {len(z)} values of the {moment} is {z.abs().max():.2f}")
        assert z.notna().all() and z.abs().max() < 4

    [name] = (rv.name for rv in model.observed_RVs)
    exported = fit.to_arviz(thin=10)
    assert few["log_likelihood"][name].sum(f"{name}_trial").mean() == pytest.approx(
        exported["log_likelihood"]["answer"].sum("trial").mean(), abs=1.5
    )
    means = [
        draws.mean(["chain", "draw"])
        for draws in (
            replicated["posterior_predictive"][name],
            exported["posterior_predictive"]["answer"],
        )
    ]
    assert np.corrcoef(*means)[0, 1] > 0.98
    assert prior["prior_predictive"][name].shape == (1, 20, len(trials.table))
