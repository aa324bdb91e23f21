"""Answers that no attitude explains: a liking for a source, and treating two urns alike."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.model.planning import planned
from ambiguity_fit.reporting.finding import finding_of
from benchmarks.study_ready_types import SHARES, price_lists


def contests(rates, rng, sources=("conflict", "vague")):
    """Each person chooses 20 times between two sources at like odds, with either on the left."""
    table = pd.DataFrame({"subject": range(len(rates)), "rate": rates}).merge(
        pd.DataFrame({"half": np.repeat([0.1, 0.2, 0.3, 0.4, 0.5], 4), "side": [0, 1] * 10}),
        "cross",
    )
    side, half, takes_second = (
        table.pop("side"),
        table.pop("half"),
        rng.random(len(table)) < table.pop("rate"),
    )
    edges = {
        f"{k}p_{end}": 0.5 + sign * half
        for k in ("", "ref_")
        for end, sign in (("low", -1), ("high", 1))
    }
    named = {"source": np.take(sources, side), "ref_source": np.take(sources, 1 - side)}
    return table.assign(**edges, **named, prize=20, ref_prize=20, choice=1 * (takes_second == side))


@pytest.mark.slow
@pytest.mark.parametrize("with_others", [False, True])
@pytest.mark.parametrize("agent", ["maxmin", "reu"])
def test_a_preference_is_recovered_from_rates_of_0_to_1(agent, with_others):
    rng = np.random.default_rng(1)
    rates = np.r_[0, 0, 1, 1, 1, 1, 1, 1, rng.beta(1.2, 0.6, 32)]
    table = contests(rates, rng)
    if with_others:
        people = pd.DataFrame({"subject": range(40), "aversion": rng.uniform(0.2, 0.6, 40)})
        others = af.simulate("maxmin", "levy", people, seed=1).trials.table
        others["source"] = np.resize(["conflict", "vague", "vague", "conflict"], len(others))
        table = table.assign(other=0, ref_other=0)
        table = pd.concat([table, others.astype({"subject": int})], ignore_index=True)
    fit = af.fit(table, agent, seed=1, quiet=True)
    own = fit.subjects().query("parameter == 'preference'")
    assert fit.checks.converged and np.corrcoef(own["median"], rates)[0, 1] > 0.95
    assert np.abs(own["median"] - rates).mean() < 0.08
    assert "vague is chosen over conflict with a chance of 0." in " ".join(finding_of(fit))
    if with_others:
        effect = fit.effects().iloc[0]
        assert effect["lower"] < 0 < effect["upper"]


def test_the_likelihood_of_three_sources_is_by_their_log_odds():
    rng = np.random.default_rng(1)
    table = pd.concat([contests([0.5], rng, pair) for pair in (("a", "b"), ("b", "c"), ("a", "c"))])
    fixed = {"preference_1": 0.8, "preference_2": 0.2}
    fit = af.fit(table, af.Model("maxmin", fixed=fixed), seed=1, draws=10, tune=20, quiet=True)
    lapse = fit.draws("lapse")["overall"].mean()
    odds = table[["source", "ref_source"]].map({"a": 1, "b": 4, "c": 0.25}.get)
    expected = lapse / 2 + (1 - lapse) * odds["source"] / odds.sum(axis=1)
    np.testing.assert_allclose(af.predict(fit, fit.trials)["predicted"], expected)


def test_attitudes_explain_sources_whose_prizes_differ():
    study = af.simulate("maxmin", "two-sources", 4, seed=1)
    assert "preference" not in planned(af.Model("maxmin"), study.trials)[0].terms


@pytest.mark.slow
def test_people_who_treat_two_urns_alike_are_a_type():
    table, truth = price_lists(np.random.default_rng(1))
    found = af.types(table, seed=1, quiet=True)
    shares = found.table.set_index("model")["median"]
    assert found.converged and found.describes_data
    assert shares.to_dict() == pytest.approx(SHARES, abs=0.1)
    likeliest = found.subjects.set_index("model").groupby("subject")["probability"].idxmax()
    assert (likeliest == truth[likeliest.index]).mean() > 0.9
