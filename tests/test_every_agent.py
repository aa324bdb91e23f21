"""Everything downstream of the sampler, for every agent. Prior draws stand in for a posterior."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.lottery.columns import AMOUNTS
from ambiguity_fit.lottery.designs import LOTTERY_DESIGNS
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.planning import make_plan
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.terms.plain import Varying
from ambiguity_fit.sampling import run
from ambiguity_fit.sampling.chains import STATISTICS

pytestmark = pytest.mark.slow

PEOPLE = pd.DataFrame({"subject": list("abcd"), "group": list("xxyy")}).merge(
    pd.DataFrame({"visit": [1, 2]}), how="cross"
)


@pytest.fixture
def from_prior(monkeypatch):
    def sample(attempts, settings, _):
        shape = (settings.chains, settings.draws)
        return SimpleNamespace(
            sampled=draw_priors(attempts.compiled, shape, np.random.default_rng(0)),
            statistics=dict.fromkeys(STATISTICS, np.zeros(shape)),
            settings=settings,
            unvisited=list,
        )

    monkeypatch.setattr(run, "build_density", lambda plan, _: plan)
    monkeypatch.setattr(run, "compile_density", lambda plan: plan)
    monkeypatch.setattr(run.Attempts, "_started", sample)
    return lambda *given, **more: af.fit(*given, **more, draws=20, chains=2, seed=1, quiet=True)


EVERY_OPTION = {"weighting": "prelec", "mask_penalty": True, "lapses": "subject"}
WORDS = pd.CategoricalDtype(["worse", "no change", "=better", "much better", "cured"], ordered=True)


def everything():
    """A design with all that a lottery table can hold, but words."""
    designs = ("mixed-signs", "two-masks", "draws", "long-odds")
    trials = pd.concat(LOTTERY_DESIGNS[name]().trials.iloc[::4] for name in designs)
    return trials.assign(
        urn="A", ref_urn="B", other=trials["other"].fillna(0), prize=trials["prize"].fillna(1)
    )


def worded():
    trials, words = (
        LOTTERY_DESIGNS["levels"]().trials,
        dict(zip([0, 5, 8, 12, 25], WORDS.categories, strict=True)),
    )
    return trials.assign(**{name: trials[name].map(words).astype(WORDS) for name in AMOUNTS})


@pytest.mark.parametrize(
    ("design", "options", "formula"),
    [
        (everything, {"choice_rule": "difference"}, ["penalty + prelec + belief_mean ~ group"]),
        (worded, {"utility": "levels", "choice_rule": "ratio"}, ["step ~ visit"]),
    ],
)
def test_every_option_downstream(design, options, formula, from_prior, tmp_path):
    model = af.Model("reu", options=EVERY_OPTION | options)
    study = af.simulate(model, design(), PEOPLE, seed=1)
    from_prior(study.trials, model, formula=formula, carry="group").save(tmp_path / "fit.nc")
    fit = af.load(tmp_path)
    pd.testing.assert_frame_equal(fit.trials.table, study.trials.table)
    assert {"penalty", "prelec", "lapse"} < set(fit.subjects()["parameter"])
    assert np.isfinite(af.regressors(fit)["value_lottery"]).all()
    af.write_csv(design().assign(group="x", visit=1), tmp_path / "new.csv")
    assert np.isfinite(af.predict(fit, tmp_path / "new.csv")["predicted"]).all()
    assert "Prelec" in af.report(fit, tmp_path).read_text("utf-8")
    assert {"penalty", "prelec", "lapse"} < set(af.check_design(fit).table["parameter"])
    if design is worded:
        true = study.truth.query("subject == ''").set_index(["parameter", "level"])["value"]
        assert true["value", "no change"] == pytest.approx(1 / 4, abs=1e-3)
        group = fit.group().set_index(["parameter", "level"])["median"]
        assert group["value", "much better, 2"] == group["step_3", "2"]
        assert group["value", "no change"] < group["value", "=better"]


@pytest.mark.parametrize("agent", all_agents())
def test_formulas_saving_analyses_and_the_page(agent, from_prior, tmp_path):
    trials = af.simulate(agent, subjects=PEOPLE, seed=1).trials
    first = next(iter(make_plan(af.Model(agent), observations(trials)).having(Varying)))
    from_prior(trials, agent, formula=f"{first} ~ group * visit").save(tmp_path / "fit.nc")
    fit = af.load(tmp_path)
    assert fit.effects()["term"].tolist()[:3] == [
        *("group[y - x]", "visit[2 - 1]", "group[y - x]:visit[2 - 1]")
    ]
    for table in (af.regressors(fit), af.predict(fit, trials)):
        added = table.drop(columns=trials.table.columns).astype(float)
        if "prediction_error" in added:  # only the risky arm can surprise
            assert (np.isfinite(added.pop("prediction_error")) == (table["arm"] == 1)).all()
        assert len(added) == len(trials.table) and np.isfinite(added).all(axis=None)
    assert "Effects" in af.report(fit, tmp_path).read_text("utf-8")
    assert first in set(af.check_design(fit).table["parameter"])


def test_the_bandit_s_belief_is_bayes_rule_on_earlier_steps(from_prior):
    trials = af.simulate("robust-bandit", subjects=2, seed=1).trials
    table = af.regressors(from_prior(trials, "robust-bandit"))
    for _, steps in table.groupby(["subject", "round"]):
        belief = steps["p0"].iloc[0]
        for step in steps.itertuples():
            assert step.belief == pytest.approx(belief)
            good, bad = (
                np.exp(-((step.payoff - mean * step.dt) ** 2) / (2 * step.sigma**2 * step.dt))
                for mean in (step.theta_hi, step.theta_lo)
            )
            belief = belief * good / (belief * good + (1 - belief) * bad)


def test_the_learning_tasks_are_predicted_from_files(from_prior, tmp_path):
    trials = af.simulate("bayes-bandit", subjects=2, seed=1).trials
    fit = from_prior(trials, "bayes-bandit")
    af.write_csv(trials.table, tmp_path / "steps.csv")
    np.testing.assert_allclose(
        af.predict(fit, tmp_path / "steps.csv")["predicted"],
        af.regressors(fit)["choice_probability"],
    )
    fit = from_prior(af.simulate("grether", subjects=2, seed=1).trials, "grether")
    with pytest.raises(af.InputError, match="need the column k"):
        af.predict(fit, pd.DataFrame({"n": [4], "prior": 0.5}))


@pytest.mark.parametrize(
    ("people", "formula"),
    [
        (PEOPLE.head(2), "phi ~ visit"),
        (PEOPLE, ["belief_mean ~ group + (1 | subject)", "belief_concentration ~ visit"]),
    ],
    ids=["one subject", "beliefs"],
)
def test_formulas_on_one_subject_and_on_beliefs(people, formula, from_prior, tmp_path):
    trials = af.simulate(subjects=people, seed=1).trials
    model = af.Model("reu", formula=formula, fixed={"belief_mean": {"B": 0.5}})
    fit = from_prior(trials, model)
    assert (fit.beliefs().query("urn == 'B'")["median"] - 0.5).abs().max() < 1e-9
    assert np.isfinite(fit.to_arviz()["log_likelihood"]["answer"]).all()
    assert af.predict(fit, trials)["predicted"].between(0, 1).all()
    assert len(af.prior_sensitivity(fit)) > len(fit.effects().query("parameter != 'premium'"))
    assert "Effects" in af.report(fit, tmp_path).read_text("utf-8")
