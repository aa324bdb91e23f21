import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.arguments import Sampling
from ambiguity_fit.studies import power
from ambiguity_fit.studies.calibration import Calibration
from ambiguity_fit.studies.refitting import refit
from ambiguity_fit.studies.store import Results

SHORT = {"draws": 50, "tune": 150, "chains": 2, "cores": 1, "seed": 1, "quiet": True}


def from_ranks(ranks):
    common = {"condition": 0, "seed": 0, "converged": True}
    records = [
        common | {"number": number, "ranks": dict(zip("abc", row, strict=True))}
        for number, row in enumerate(ranks)
    ]
    return Calibration.of(Results("calibration", {"conditions": ["x"]}, 0, records))


def test_the_verdict_follows_the_ranks():
    uniform = np.random.default_rng(0).uniform(size=(100, 3))
    assert from_ranks(uniform).passed
    assert from_ranks(uniform[:10]).passed is None
    skewed = from_ranks(uniform ** [1, 2, 1])
    assert skewed.passed is False
    assert "FAILED: the ranks of b are" in skewed.messages[0]


def test_a_biased_simulator_puts_the_truth_outside_the_draws(standard_fit):
    ranks = af.calibrate("reu", "both-colours", replicates=1, bias={"noise": 1.5}, **SHORT).ranks
    assert ranks["subject noise"].item() < 0.01
    assert ranks["log-likelihood"].item() < 0.01
    assert {"group phi", "group belief_mean (A)", "subject phi"} < set(ranks.columns)


@pytest.fixture
def job_of(monkeypatch):
    """Return the job that `power` would run."""
    monkeypatch.setattr(power, "run_study", lambda job, _: job)
    monkeypatch.setattr(power.Power, "of", lambda job: job)
    return lambda **arguments: af.power(**{"subjects": 2000, "trials": 6} | arguments)


def people(job, condition):
    study = job.simulate(condition, seed=1)
    values = study.truth.query("subject != '' and parameter == @job.parameter")
    return values.merge(study.trials.table.drop_duplicates("subject"))


def test_groups_differ_by_the_effect_or_not_at_all(job_of):
    job = job_of(effect=0.5)
    for condition, difference in enumerate([0.5 * 0.8, 0]):
        means = people(job, condition).groupby("group")["value"].mean()
        assert means["B"] - means["A"] == pytest.approx(difference, abs=0.11)


def test_the_covariate_correlates_by_the_effect_or_not_at_all(job_of):
    job = job_of(question="correlation", effect=-0.4)
    for condition, r in enumerate([-0.4, 0]):
        own = people(job, condition)
        assert own["value"].corr(own["covariate"]) == pytest.approx(r, abs=0.07)


@pytest.mark.parametrize(("agent", "averse", "neutral"), [("reu", 0.2, 1), ("maxmin", 0.2, 0)])
def test_an_averse_group_lies_on_the_averse_side(job_of, agent, averse, neutral):
    job = job_of(model=agent, question="averse", effect=1)
    medians = [people(job, condition)["value"].median() for condition in (0, 1)]
    np.testing.assert_allclose(medians, [averse, neutral], atol=0.07)


@pytest.mark.slow
def test_every_task_can_be_given_more_or_fewer_trials(job_of):
    job = job_of(model="robust-bandit", subjects=4, trials=[5, 50])
    rounds = [job.simulate(condition, 1).trials.table["round"].nunique() for condition in (0, 2)]
    assert rounds == [5, 50]


def test_a_large_effect_is_found(standard_fit):
    result = af.power(question="averse", effect=2, subjects=30, replicates=1, **SHORT)
    assert result.table[["subjects", "trials", "power"]].to_numpy().tolist() == [[30, 60, 1]]
    assert len(result.replicates) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"question": "correlation", "effect": 1.5}, "between -1 and 1"),
        ({"effect": 0}, "cannot be 0"),
        ({"parameter": "noise"}, "the same in everybody"),
        ({"subjects": 2}, "from 4"),
        ({"model": "robust-bandit", "question": "averse"}, "no neutral value"),
    ],
)
def test_power_refuses_a_question_without_an_answer(arguments, message):
    with pytest.raises(af.InputError, match=message):
        af.power(**arguments)


def test_a_simulated_score_that_lies_far_out_by_chance_is_fitted():
    scores = [1.24, 1.37, 1.27, 1.33, 1.35, 1.35, 1.30, 1.29, 1.30, 0.73]
    people = pd.DataFrame({"subject": list("abcdefghij"), "score": scores})
    trials = af.simulate("maxmin", "narrow-masks", people, seed=1).trials
    model = af.Model("maxmin", correlate=["aversion", "score"])
    fit = refit(trials, model, 1, Sampling(draws=20, tune=20, chains=1))
    assert len(fit.correlations()) == 1
    with pytest.raises(af.InputError, match="so far out"):
        af.fit(trials, model, seed=1)
