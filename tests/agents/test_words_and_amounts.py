"""Gains in money and outcomes in words, in one study."""

import io

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.population import draw_priors

WORDS = {0: "none", 5: "slight", 8: "moderate", 12: "major", 25: "cure"}


def both(money, medical):
    worded = {
        name: medical[name].map(WORDS) for name in ("prize", "other", "ref_prize", "ref_other")
    }
    return pd.concat([money, medical.assign(**worded)], ignore_index=True)


def test_each_kind_is_read_and_valued_as_it_is_alone():
    money = af.simulate("maxmin", "levy", 2, seed=1).trials.table
    given = both(money, money).sample(frac=1, random_state=1).reset_index(drop=True)
    trials = af.read(given, outcomes=list(WORDS.values()))
    af.write_csv(trials.table, text := io.StringIO())
    again = af.read(pd.read_csv(io.StringIO(text.getvalue())), outcomes=list(WORDS.values()))
    assert again.table.equals(trials.table) and af.read(trials.table).table.equals(trials.table)
    assert trials.table["prize"].astype(str).tolist() == [
        str(x).removesuffix(".0") for x in given["prize"]
    ]

    plan, observed = planned(af.Model("maxmin"), trials)
    draws = draw_priors(plan, (1, 3), np.random.default_rng(1))
    together, is_worded = Evaluator(plan, draws).log_likelihood(observed), observed["in_words"]
    for rows, words in ((is_worded, list(WORDS.values())), (~is_worded, ())):
        model = af.Model("maxmin", options={"utility": "levels" if words else "spline"})
        alone, theirs = planned(model, af.read(given[rows], outcomes=words))
        own = {name: draws[name] * (name != "dominance" or not words) for name in draws}
        together = Evaluator(plan, own).log_likelihood(observed)
        np.testing.assert_allclose(Evaluator(alone, own).log_likelihood(theirs), together[:, rows])


def test_a_trial_cannot_mix_the_two():
    table = pd.DataFrame({"subject": "a", "p": 0.5, "prize": ["cure", 9], "choice": 1})
    with pytest.raises(af.InputError, match="not among the outcomes"):
        af.read(table.assign(other=["none", 0], ref_prize=5), outcomes="none < cure")


@pytest.mark.slow
def test_the_two_attitudes_are_recovered_and_correlated(tmp_path):
    own = np.random.default_rng(1).multivariate_normal([0.6, 0.2], [[0.2, 0.15], [0.15, 0.2]], 40)
    money, medical = (
        af.simulate("maxmin", "levy", pd.DataFrame({"subject": range(40), "aversion": x}), seed=k)
        for k, x in enumerate(np.tanh(own.T))
    )
    trials = af.read(both(money.trials.table, medical.trials.table), outcomes=list(WORDS.values()))
    names = ["aversion[amounts]", "aversion[words]"]
    fit = af.fit(trials, "maxmin", formula="aversion ~ stakes", correlate=names, seed=1, quiet=True)
    effect, pair = fit.effects().iloc[0], fit.correlations().iloc[0]
    assert fit.checks.converged and {"rho", "step_1"} <= set(fit.plan.estimates)
    assert effect["lower"] < np.diff(np.tanh(own.mean(axis=0))) < effect["upper"] < 0
    assert 0 < pair["lower"] < np.corrcoef(own.T)[0, 1] < pair["upper"]
    assert af.regressors(fit)["value_lottery"].notna().all()
    assert "words" in af.report(fit, tmp_path).read_text("utf-8")
