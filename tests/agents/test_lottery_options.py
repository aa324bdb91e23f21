"""Every option of the lottery agents, with every response, against the plain model."""

import itertools
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ambiguity_fit as af
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.terms.plain import Varying
from tests import oracles
from tests.plans import planned

AGENTS = ["reu", "reu-exp", "neutral", "regret", "maxmin", "levy-exp", "neo-additive"]
BELIEFS = {"A": (3.0, 6.0), "B": (0.8, 1.5)}
AMOUNTS = [-10, 0, 5, 12, 30]
PERSON = {
    **{"phi": -1.5, "k": 3.0, "aversion": 0.3, "insensitivity": 0.4, "penalty": 0.04},
    **{"rho": 0.7, "loss_aversion": 1.8, "prelec": 0.6, "step_1": 0.6, "step_2": 0.8},
    **{"step_3": 0.5, "noise": 0.1, "sensitivity": 3.0, "lapse": 0.04},
    **{"slip": 0.03, "fifty_fifty": 0.1},
}
SPLINE = {"bend": 0.5, "twist": -0.8, "dominance": 0.1}
STRAIGHT = dict.fromkeys(SPLINE, 0)
VALUES = dict(zip(AMOUNTS, [0, 0.24, 0.4, 0.5, 1], strict=True))
ALL_ON = {"mask_penalty": True, "weighting": "prelec", "lapses": "subject"}


@pytest.fixture(scope="module")
def table():
    """Gains, losses and both, against sure, risky and masked references, with and without draws."""
    rng, rows = np.random.default_rng(0), []
    references = [(1, 1, 5, 0), (0.4, 0.4, -10, 12), (0.3, 0.9, 12, 0), (0.2, 0.7, -10, 5)]
    for mask, prizes, draws, response in itertools.product(
        [(0, 1), (0.2, 0.5), (0.3, 0.3)],
        [(30, 0), (12, 5), (-10, 0), (12, -10)],
        [0, 5],
        ["ce", "matching_p", *references],
    ):
        share = rng.uniform()
        row = dict(zip(["p_low", "p_high", "prize", "other"], mask + prizes, strict=True))
        if isinstance(response, str):
            row[response] = (
                prizes[1] + share * (prizes[0] - prizes[1]) if response == "ce" else share
            )
        else:
            names = ["ref_p_low", "ref_p_high", "ref_prize", "ref_other"]
            row |= dict(zip(names, response, strict=True)) | {"choice": round(share)}
        for side in ("", "ref_"):
            row |= {f"{side}urn": rng.choice(["A", "B"]), f"{side}bet_on": rng.choice(["b", "r"])}
        rows.append(row | {"subject": "s", "draws": draws, "hits": rng.integers(draws + 1)})
    return af.read(pd.DataFrame(rows)).table


def log_likelihood(table, model, person):
    plan, observed = planned(table, model)
    person = SPLINE | person | plan.fixed
    params = {name: np.array([person.get(name)], float) for name in plan.parameters}
    shapes = np.array([BELIEFS.get(urn, (1, 1)) for urn in plan.entries], float).T.copy()
    params |= dict(zip(("belief_a", "belief_b"), shapes, strict=True))
    likelihood = Likelihood(plan.agent, plan.constants)
    return likelihood.logp(
        likelihood.blocks(observed.drop(columns="subject").assign(unit=0)), params
    )


def for_agent(table, agent):
    return table if agent in ("reu", "reu-exp", "neutral") else table.query("draws == 0")


def assert_plain(table, agent, options, person):
    def belief(trial, side):
        return BELIEFS[trial[f"{side}urn"]][:: -1 if trial[f"{side}bet_on"] == "r" else 1]

    rule, is_bent = options.get("choice_rule", "range"), "utility" not in options
    model = af.Model(agent, options=options, estimate=list(SPLINE) if is_bent else ())
    if is_bent:
        knots = list(planned(table, model)[0].options["knots"].values())
        person = person | SPLINE | {"knots": knots, "has_prices": table["ce"].notna().any()}
        amounts = table[table["matching_p"].isna()].filter(regex="^(ref_)?(prize|other)$")
        person["unit"] = amounts.abs().max(axis=None) ** person["rho"]
    expected = [
        oracles.trial_log_likelihood(
            agent, trial, person, belief(trial, ""), belief(trial, "ref_"), rule
        )
        for trial in table.to_dict("records")
    ]
    found = log_likelihood(table, model, PERSON)
    np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.slow
def test_every_agent_with_every_option_at_once(agent, table):
    assert_plain(for_agent(table, agent), agent, ALL_ON, PERSON)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["range", "difference", "ratio"])
@pytest.mark.parametrize("utility", ["spline", "power", "levels"])
@pytest.mark.parametrize("weighted", [False, True], ids=["masked reference", "weighted"])
def test_every_rule_with_every_utility(rule, utility, weighted, table):
    options = {"choice_rule": rule} | (ALL_ON if weighted else {"weighting": "none"})
    options |= {"utility": utility} if utility != "spline" else {}
    person = PERSON | ({} if weighted else {"prelec": 1, "penalty": 0})
    person |= {"values": VALUES} if utility == "levels" else {}
    rows = table.query("ref_p_low == ref_p_high") if weighted else table
    assert_plain(rows, "reu", options, person)


@pytest.mark.parametrize(
    ("lottery", "reference", "is_refused"),
    [
        ((8, -4), (0, 0), True),
        ((0, 0), (8, -4), True),
        ((8, -4), (1, 1), False),
        ((8, 0), (0, 0), False),
    ],
)
def test_a_ratio_is_refused_only_where_it_leaps(lottery, reference, is_refused):
    amounts = dict(
        zip(["prize", "other", "ref_prize", "ref_other"], lottery + reference, strict=True)
    )
    table = pd.DataFrame({"subject": "s", "choice": [0, 1], "p": 0.5, "ref_p": 0.5, **amounts})
    with pytest.raises(af.InputError, match="only the sign") if is_refused else nullcontext():
        plan, _ = planned(table, af.Model("maxmin", options={"choice_rule": "ratio"}))
        assert plan.options["choice_rule"] == "ratio"


@pytest.mark.parametrize("shape", [STRAIGHT, {}], ids=["straight", "bent"])
def test_by_default_a_difference_does_not_depend_on_the_unit_of_money(shape, table):
    choices, options = table[table["choice"].notna()], {"choice_rule": "difference"}
    in_cents = choices.assign(**100 * choices.filter(regex="^(ref_)?(prize|other)$"))
    model = af.Model("reu", options=options, fixed=shape, estimate=sorted(SPLINE.keys() - shape))
    first, second = (log_likelihood(each, model, PERSON) for each in (choices, in_cents))
    np.testing.assert_allclose(first, second, rtol=1e-9)


LINEAR_STEPS = {"step_1": 10 / 15, "step_2": 15 / 22, "step_3": 22 / 40}


@pytest.mark.parametrize(
    ("options", "neutral"),
    [
        ({"mask_penalty": True}, {"penalty": 0}),
        ({"weighting": "prelec"}, {"prelec": 1}),
        ({"lapses": "subject"}, {}),
        ({"lapses": "off"}, {"lapse": 0}),
        ({"utility": "spline"}, STRAIGHT | {"prelec": 1}),
        ({"utility": "levels"}, LINEAR_STEPS | {"rho": 1, "loss_aversion": 1}),
    ],
)
def test_an_option_at_its_neutral_value_is_the_plain_model(options, neutral, table):
    models = (af.Model("reu", options={"utility": "power"} | own) for own in (options, {}))
    extended, plain = (log_likelihood(table, own, PERSON | neutral) for own in models)
    np.testing.assert_allclose(extended, plain, rtol=1e-10)


def test_columns_at_their_neutral_values_are_the_plain_table(table):
    known = table.query("ref_p_low == ref_p_high and draws == 0")
    plain = known.drop(
        columns=["draws", "hits", "ref_p_low", "ref_p_high", "ref_urn", "ref_bet_on"]
    )
    assert (log_likelihood(known, "reu", PERSON) == log_likelihood(plain, "reu", PERSON)).all()


def test_neutral_loss_aversion_and_neo_additive_are_expected_utility(table):
    rows, neutral = table.query("draws == 0"), {"aversion": 0, "insensitivity": 0}
    found = log_likelihood(rows, "neo-additive", PERSON | neutral | {"loss_aversion": 1})
    plain = log_likelihood(rows, af.Model("maxmin", fixed={"loss_aversion": 1}), PERSON | neutral)
    np.testing.assert_allclose(found, plain, rtol=1e-12)


def predictions(trials, model, **params):
    plan, observed = planned(pd.DataFrame(trials).assign(subject="s"), model)
    likelihood = Likelihood(plan.agent, plan.options)
    blocks = likelihood.blocks(observed.drop(columns="subject").assign(unit=0))
    return likelihood.predict(blocks, {k: np.array(v, float, ndmin=1) for k, v in params.items()})


SEEN = {
    "p_low": 0,
    "p_high": 1,
    "draws": [4, 4, 9, 1000],
    "hits": [0, 3, 9, 400],
    "matching_p": 0.5,
}


def test_a_neutral_subject_follows_laplace_s_rule():
    model = af.Model("neutral", options={"margin": 0})
    found = predictions(SEEN, model, belief_a=1, belief_b=1)
    np.testing.assert_allclose(found, [1 / 6, 4 / 6, 10 / 11, 401 / 1002], rtol=1e-9)


def test_regret_follows_hodges_and_lehmann_and_turns_draws_round_for_a_loss():
    found = predictions(SEEN | {"prize": [1, -1, 1, 1]}, "regret")
    expected = [1 / 6, 2 / 6, 10.5 / 12, (400 + 1000**0.5 / 2) / (1000 + 1000**0.5)]
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_the_entropy_penalty_stays_exact_after_many_draws():
    found = predictions(SEEN, "reu-exp", k=5, belief_a=1, belief_b=1)[-1]
    mean = stats.beta(401, 601).expect(lambda p: np.exp(-5 * p), lb=0.2, ub=0.6)
    assert found == pytest.approx(-np.log(mean) / 5, abs=1e-8)


@pytest.mark.parametrize(
    ("ref_urn", "colour", "theirs"), [("A", "r", 2 / 6), ("A", "b", 4 / 6), ("B", "r", 1 / 2)]
)
def test_draws_bear_on_a_reference_only_if_it_is_the_same_urn(ref_urn, colour, theirs):
    trial = {"p_low": 0, "p_high": 1, "ref_p_low": 0, "ref_p_high": 1, "prize": 1, "ref_prize": 1}
    trial |= {"urn": "A", "bet_on": "b", "ref_urn": ref_urn, "ref_bet_on": colour}
    trial |= {"draws": 4, "hits": 3, "choice": 1}
    model = af.Model("neutral", options={"margin": 0})
    found = predictions([trial], model, rho=1, belief_a=[1, 1], belief_b=[1, 1])
    assert found[0] == pytest.approx(4 / 6 - theirs, abs=1e-9)


@pytest.mark.parametrize("agent", ["maxmin", "levy-exp", "neo-additive"])
def test_an_agent_that_cannot_use_draws_says_so(agent, table):
    for attempt in (lambda: af.fit(table, agent), lambda: af.simulate(agent, "draws")):
        with pytest.raises(af.InputError, match=f"draws, and {agent} has no way to learn"):
            attempt()


def test_loss_aversion_exists_only_where_signs_mix(table):
    gains = table.query("prize > 0 and other >= 0 and not ref_prize < 0")
    assert "loss_aversion" in planned(table, "reu")[0].having(Varying)
    plan, _ = planned(gains, "reu")
    assert "loss_aversion" not in str((plan.parameters, plan.decisions))
    assert "loss_aversion" in planned(gains, af.Model("reu", estimate=["loss_aversion"]))[0].having(
        Varying
    )


def test_a_setting_for_step_reaches_each_step_that_has_none(table):
    model = af.Model(
        "reu", options={"utility": "levels"}, priors={"step": {"sd": 0.3}}, fixed={"step_2": 0.5}
    )
    plan, _ = planned(table, model)
    assert [plan.terms[name].prior.sd for name in ("step_1", "step_3")] == [0.3, 0.3]
    assert plan.fixed == {"step_2": 0.5}
    assert plan.parameters["step_2"].meaning == "the value of 5, as a share of the value of 12"
    with pytest.raises(af.InputError, match=r"no step_4. They have step_1, step_2, step_3"):
        planned(table, af.Model("reu", options={"utility": "levels"}, fixed={"step_4": 0.5}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"truth": {"penalty": 0.1}}, r"unless \[options\] has mask_penalty = true"),
        ({"formula": "prelec ~ age", "options": {"weighting": "none"}}, 'has weighting = "prelec"'),
        ({"options": {"utility": "levels"}, "fixed": {"rho": 1}}, 'has utility = "spline"'),
        ({"options": {"utility": "level"}}, "Did you mean 'levels'"),
        ({"options": {"lapses": "off"}, "estimate": ["lapse"]}, "options fix lapse at 0"),
        ({"options": {"mask_penalty": "yes"}}, "true or false"),
        ({"utility": "levels"}, r"under a line \[options\]"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings, message):
    with pytest.raises(af.InputError, match=message):
        af.Model.from_dict({"agent": "reu", **settings})


def test_too_many_levels_are_refused():
    trials = pd.DataFrame(
        {"subject": "s", "p": 0.5, "prize": range(1, 20), "ref_prize": 1, "choice": 1}
    )
    with pytest.raises(af.InputError, match="up to 12 outcomes"):
        planned(trials, af.Model("reu", options={"utility": "levels"}))
