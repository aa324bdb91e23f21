"""Bets on events, against quadrature and against what two colours give."""

import io

import mpmath
import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.planning import planned
from ambiguity_fit.reporting.finding import finding_of

EVENTS = ["a", "b", "c", "a+b", "a+c", "b+c"]
BELIEF = {"a": 0.2, "b": 0.5, "c": 0.3}
CHANCES = np.array([0.2, 0.5, 0.3, 0.7, 0.5, 0.8])
NATURAL = pd.DataFrame({"event": EVENTS})
ELLSBERG = pd.DataFrame(
    {
        "event": ["red", "black", "yellow", "red+black", "red+yellow", "black+yellow"],
        "p_low": np.array([1, 0, 0, 1, 1, 2]) / 3,
        "p_high": np.array([1, 2, 2, 3, 3, 2]) / 3,
    }
)


def matched(agent, design, options=None, **truth):
    """The matching probabilities of somebody with no noise."""
    model = af.Model(agent, options={"rounded": False, **(options or {})}, fixed={"noise": 1e-13})
    model = af.Model(
        agent, options=model.options, fixed=model.fixed, estimate=[k for k in truth if "conc" in k]
    )
    return af.simulate(model, design, 1, truth=truth, seed=1).trials.table["matching_p"].to_numpy()


def mean_of(function, a, b):
    """Substitute p^a and (1 - p)^b, which takes the poles out of the two halves."""
    half = lambda f, a, b: mpmath.quad(  # noqa: E731
        lambda t: f(t ** (1 / a)) * (1 - t ** (1 / a)) ** (b - 1) / a, mpmath.linspace(0, 0.5**a, 9)
    )
    return (half(function, a, b) + half(lambda q: function(1 - q), b, a)) / mpmath.beta(a, b)


@pytest.mark.parametrize(("phi", "total"), [(-3.0, 3.0), (0.5, 1.0), (1e-7, 3.0), (4.0, 30.0)])
def test_natural_events_agree_with_quadrature(phi, total):
    found = matched("reu", NATURAL, phi=phi, belief_mean=BELIEF, belief_concentration=total)
    with mpmath.workdps(25):
        expected = [
            mean_of(lambda p, n=n: (0.01 * n / 3 + 0.99 * p) ** phi, total * c, total * (1 - c))
            ** (1 / mpmath.mpf(phi))
            for c, n in zip(CHANCES, [1, 1, 1, 2, 2, 2], strict=True)
        ]
    np.testing.assert_allclose(found, np.array(expected, float), atol=1e-8, rtol=0)


@pytest.mark.parametrize(("agent", "name", "value"), [("reu", "phi", -2.0), ("reu-exp", "k", 3.0)])
def test_ellsbergs_urn_is_conditioned_on_its_red_balls(agent, name, value):
    belief = {"black": 0.4 * 2 / 3, "yellow": 0.6 * 2 / 3}
    found = matched(
        agent,
        ELLSBERG,
        {"margin": 0.0},
        belief_mean=belief,
        belief_concentration=9.0,
        **{name: value},
    )
    there, back = (lambda p: p**value), (lambda x: x ** (1 / value))
    if agent == "reu-exp":
        there, back = (lambda p: mpmath.exp(-value * p)), (lambda x: -mpmath.log(x) / value)
    expected = [
        back(mean_of(lambda p, low=low: there(low + 2 / 3 * p), 9 * share, 9 * (1 - share)))
        for low in (0, 1 / 3)
        for share in (0.4, 0.6)
    ]
    np.testing.assert_allclose(found, np.array([1 / 3, *expected, 2 / 3], float), atol=1e-8, rtol=0)


NEUTRAL = {
    "reu": {"phi": 1.0},
    "reu-exp": {"k": 0.0},
    "neutral": {},
    "maxmin": {"aversion": 0.0},
    "levy-exp": {"aversion": 0.0},
    "neo-additive": {"aversion": 0.0, "insensitivity": 0.0},
}


@pytest.mark.parametrize("agent", NEUTRAL)
def test_neutral_peoples_matching_probabilities_add_up_to_1(agent):
    found = matched(agent, NATURAL, belief_mean=BELIEF, **NEUTRAL[agent])
    urn = matched(agent, ELLSBERG, belief_mean={"black": 0.2}, **NEUTRAL[agent])
    assert [found[:3].sum(), urn[:3].sum(), found[3:].sum()] == pytest.approx([1, 1, 2], abs=1e-8)
    assert found == pytest.approx(CHANCES, abs=0.002)


@pytest.mark.parametrize(
    ("agent", "averse"),
    [
        ("reu", {"phi": -1.0}),
        ("reu-exp", {"k": 4.0}),
        ("maxmin", {"aversion": 0.4}),
        ("levy-exp", {"aversion": 0.4}),
    ],
)
def test_averse_people_make_ellsbergs_choices(agent, averse):
    table = af.simulate(agent, "ellsberg", 20, truth=averse, seed=1).trials.table
    assert (table.query("prize == ref_prize").groupby("event")["choice"].mean() < 0.4).all()


def test_max_min_and_neo_additive_by_hand():
    for aversion, expected in ((0.4, 0.6 * CHANCES), (-0.4, CHANCES + 0.4 * (1 - CHANCES))):
        assert matched("maxmin", NATURAL, belief_mean=BELIEF, aversion=aversion) == pytest.approx(
            expected
        )
    found = matched("neo-additive", NATURAL, belief_mean=BELIEF, aversion=0.1, insensitivity=0.4)
    assert found == pytest.approx(CHANCES + 0.4 * (0.5 - CHANCES) - 0.05)
    losses = matched(
        "maxmin", NATURAL.assign(prize=-5, response="matching_p"), belief_mean=BELIEF, aversion=0.0
    )
    assert losses == pytest.approx(1 - CHANCES)


def test_an_agent_of_the_users_gets_the_belief_as_its_midpoint():
    class Squared(af.LotteryAgent):
        def match(self, params, data):
            return data["midpoint"] ** (1 + data["width"])

    assert matched(Squared, NATURAL, belief_mean=BELIEF) == pytest.approx(CHANCES**2)


@pytest.mark.parametrize("masks", [[(0, 1)] * 2, [(0.1, 0.6), (0.2, 0.9)]])
def test_two_events_give_the_likelihood_of_two_colours(masks):
    table = pd.DataFrame(masks, columns=["p_low", "p_high"]).assign(
        matching_p=[0.3, 0.55], subject="s"
    )
    found = []
    for column, mean in (("bet_on", 0.4), ("event", {"blue": 0.4} if masks[0] == (0, 1) else 0.4)):
        fixed = {"belief_mean": mean, "belief_concentration": 5.0, "noise": 0.2, "slip": 0.0}
        trials = af.read(table.assign(**{column: ["blue", "red"]}))
        plan, observed = planned(af.Model("reu", fixed=fixed), trials)
        found.append(Evaluator(plan, {"phi": np.array([[[-2.0], [0.5]]])}).log_likelihood(observed))
    np.testing.assert_allclose(*found, atol=1e-10, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["reu", "maxmin", "neo-additive"])
@pytest.mark.parametrize("design", ["natural-events", "ellsberg"])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_gradients_and_simulated_answers(agent, design):
    assert "gradients in" in af.check_agent(agent, design)[1]


def test_equal_masks_from_the_manual_and_other_events_keep_their_meaning():
    table = af.simulate("neo-additive", "three-events", 3, seed=1).trials.table
    levy = af.simulate("reu", "levy", 3, seed=1).trials.table
    for given, agent in (
        (table, "neo-additive"),
        (levy.assign(event=["pre", "post"] * 126), "reu"),
    ):
        with_events, without = (
            planned(af.Model(agent), af.read(x)) for x in (given, given.drop(columns="event"))
        )
        assert with_events[0].terms == without[0].terms and with_events[1].equals(without[1])


def test_each_source_has_its_own_events_and_the_table_reads_back():
    table = pd.concat([NATURAL.assign(source=name) for name in ("rain", "stocks")])
    table = pd.concat(
        [table.assign(subject=who, matching_p=np.linspace(0.2, 0.7, 12)) for who in "xyz"]
    )
    trials = af.read(table.reset_index(drop=True))
    af.write_csv(trials.table, text := io.StringIO())
    assert af.read(pd.read_csv(io.StringIO(text.getvalue()))).table.equals(trials.table)
    plan, _ = planned(af.Model("maxmin", formula="aversion ~ source"), trials)
    assert [each.labels[0] for each in plan.composites] == ["rain, a", "stocks, a"]
    assert plan.inherited == []


def test_refusals(tmp_path):
    with pytest.raises(af.InputError, match="9 single events"):
        af.read(pd.DataFrame({"subject": "s", "event": list("abcdefghi"), "matching_p": 0.2}))
    with pytest.raises(af.InputError, match="add up to 1"):
        matched("maxmin", NATURAL, belief_mean={"a": 0.5, "b": 0.5, "c": 0.5})
    for design, words in (
        ("ellsberg", "bets on events"),
        ("three-outcomes", "more than two outcomes"),
    ):
        with pytest.raises(af.InputError, match=f"cannot show .*{words}"):
            af.write_experiment(design, tmp_path)


@pytest.fixture(scope="module")
def forecast():
    """News moves beliefs from c to a. The first four people give one answer throughout."""
    rng, n = np.random.default_rng(1), 60
    news = np.arange(n) % 2
    logs = np.log([0.2, 0.5, 0.3]) + rng.normal(0, 0.3, (n, 3)) + np.outer(news, [0.7, 0, -0.7])
    chances = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    people = pd.DataFrame(chances, columns=[f"belief_mean.{k}" for k in "abc"])
    people = people.assign(
        subject=range(n), news=news, insensitivity=np.r_[rng.normal(0.35, 0.15, n - 3), 1, 1, 1]
    )
    study = af.simulate("neo-additive", NATURAL, people, truth={"noise": 0.03}, seed=1)
    table = study.trials.table
    table.loc[table["subject"].astype(int) < 4, "matching_p"] = 0.5
    return study, af.fit(table, "neo-additive", formula="belief_mean ~ news", seed=1, quiet=True)


@pytest.mark.slow
def test_personal_beliefs_and_an_effect_on_them_are_recovered(forecast):
    study, fit = forecast
    people = fit.subjects().query("parameter == 'belief_mean'").merge(study.truth)
    is_blind = ~people["subject"].astype(int).between(4, 56)
    assert (
        not people.loc[is_blind, "determined"].any()
        and people.loc[~is_blind, "determined"].mean() > 0.8
    )
    assert (
        people[~is_blind].groupby("level").apply(lambda x: x["median"].corr(x["value"])).min()
        > 0.85
    )
    effect = fit.effects().set_index(["parameter", "level"]).loc["belief_mean", "a"]
    by_group = (
        people.query("level == 'a'").groupby(people["subject"].astype(int) % 2)["value"].median()
    )
    assert 0 < effect["lower"] < by_group.diff().iloc[-1] < effect["upper"]
    assert af.contrast(fit, "belief_mean", "news")["median"][0] == pytest.approx(effect["median"])
    assert fit.checks.one_answer == list("0123") and "class of their own" in str(fit.checks)


@pytest.mark.slow
def test_everything_after_the_fit_follows(forecast, tmp_path):
    study, fit = forecast
    fit.save(tmp_path / "fit.nc")
    fit = af.load(tmp_path / "fit.nc")
    assert "believes the chances to be 0." in " ".join(finding_of(fit))
    assert "Beliefs" in af.report(fit, tmp_path).read_text("utf-8")
    assert len(af.plot_beliefs(fit).axes[0].lines) == 4
    own = af.regressors(fit).query("subject == '10'")
    assert own["matching_probability"].to_numpy() == pytest.approx(
        own["matching_p"].to_numpy(), abs=0.08
    )
    assert "spread" in af.table(fit, parameters="tilt") and "class" in af.methods(fit)[0]
    predicted = af.predict(fit, NATURAL.assign(news=1))["predicted"]
    assert predicted[0] > predicted[2]
    with pytest.raises(af.InputError, match="does not suit the fit"):
        af.predict(fit, pd.DataFrame({"event": ["d"], "news": 1}))
    new = study.trials.table.query("subject == '10'").assign(subject="new")
    assert "belief_mean" in set(af.score(fit, new)["parameter"])
    assert not af.check_design(fit, "neo-additive").undetermined
    assert len(af.prior_sensitivity(fit).query("parameter == 'belief_mean'"))
