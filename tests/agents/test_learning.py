"""Agents that learn, against plain loops over trials."""

from pathlib import Path
from typing import ClassVar

import mpmath
import numpy as np
import pandas as pd
import pytensor.tensor as pt
import pytest
from scipy.special import expit

import ambiguity_fit as af
from ambiguity_fit.bandit.designs import BANDIT_DESIGNS
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.population import draw_priors
from tests.agents.test_events import mean_of

CASES = Path(__file__).parents[1] / "cases"
SHORT_ROUNDS = BANDIT_DESIGNS["bandit-expert"]().trials.assign(n_steps=12)
RATE = af.Population("expit(x)", "Normal(0, 1)")


class TwoArms(af.Agent):
    task, columns, sequence = "choices", ("reward_1", "reward_0"), "block"
    state: ClassVar = {"q1": 0.5, "q0": 0.5}
    rate = af.Parameter("rate", "learning rate", RATE, "LogitNormal(-1, 0.8)", (0, 1))

    def predict(self, params, data, response, constants):
        return data["q1"] - data["q0"]

    def update(self, params, data):
        rate, took = params["rate"][data["unit"]], data["choice"]
        one, other = took * (data["reward_1"] - data["q1"]), data["reward_0"] - data["q0"]
        other *= 1 - took
        return {
            "q1": data["q1"] + rate * one,
            "q0": data["q0"] + rate * other,
            "error": one + other,
        }


def two_arms(p, state, row):
    chosen = f"q{row.choice:.0f}"
    error = getattr(row, f"reward_{row.choice:.0f}") - state[chosen]
    return state | {chosen: state[chosen] + p["rate"] * error}


class Tangled(TwoArms):
    """Each state bends the other."""

    def update(self, params, data):
        rate, error = params["rate"][data["unit"]], data["reward_1"] - data["q1"]
        gain = pt.switch(error > 0, rate, rate**2) * pt.sigmoid(data["q0"])
        moved = pt.clip(data["q1"] + data["choice"] * gain * error, 0.1, 0.9)
        return {"q1": moved, "q0": pt.tanh(pt.sqrt(abs(error) + 1) / (1 + data["q0"] ** 2))}


def tangled(p, state, row):
    error = row.reward_1 - state["q1"]
    gain = (p["rate"] if error > 0 else p["rate"] ** 2) * expit(state["q0"])
    moved = min(max(state["q1"] + row.choice * gain * error, 0.1), 0.9)
    return {"q1": moved, "q0": np.tanh(np.sqrt(abs(error) + 1) / (1 + state["q0"] ** 2))}


def arms(blocks=4, length=30, seed=1):
    rng, block = np.random.default_rng(seed), np.arange(blocks * length) // length
    rich = rng.random(blocks * length) < np.where(block % 2, 0.75, 0.25)
    poor = rng.random(blocks * length) < np.where(block % 2, 0.25, 0.75)
    return pd.DataFrame({"block": block, "reward_1": 1.0 * rich, "reward_0": 1.0 * poor})


def scores(model, trials, names):
    """Return the answered trials' log-likelihood at a draw, and their values of some parameters."""
    plan, observed = planned(af.Model.load(model), trials)
    evaluator = Evaluator(plan, draw_priors(plan, (1, 1), np.random.default_rng(3)))
    values = {name: evaluator.parameter(observed, name)[0] for name in names}
    found = evaluator.log_likelihood(observed)[0]
    some = observed.sample(frac=0.3, random_state=1)
    assert evaluator.log_likelihood(some)[0] == pytest.approx(
        pd.Series(found, observed.index)[some.index].to_numpy(), abs=1e-12
    )
    return pd.DataFrame(values, observed.index).assign(found=found)


def log_chance(p, lead, choice, pull=0.0):
    log_odds = (p["sensitivity"] * lead + pull) * (2 * choice - 1)
    return np.log(p["lapse"] / 2 + (1 - p["lapse"]) * expit(log_odds))


@pytest.mark.parametrize("formula", [(), "rate ~ half"])
@pytest.mark.parametrize(("agent", "update"), [(TwoArms, two_arms), (Tangled, tangled)])
def test_the_likelihood_is_that_of_a_plain_loop(agent, update, formula):
    """Sequences are unequal and interleaved, and have missed trials and a changing predictor."""
    rng = np.random.default_rng(1)
    table = arms(1, 400).assign(
        subject=rng.choice(list("abc"), 400), choice=rng.integers(2, size=400)
    )
    table = table.assign(block=rng.choice(3, 400, p=[0.8, 0.19, 0.01]), half=np.arange(400) // 200)
    table = table.astype({"choice": float, "half": float})
    table.loc[rng.random(400) < 0.1, ["choice", "reward_1", "half"]] = np.nan
    model = af.Model(agent, formula=formula)
    found = scores(model, af.read(table, task="choices"), ["rate", "sensitivity", "lapse"])
    states, expected = {}, []
    for row in table.dropna().itertuples():
        state, p = states.get((row.subject, row.block), agent.state), found.loc[row.Index]
        expected.append(log_chance(p, state["q1"] - state["q0"], row.choice))
        states[row.subject, row.block] = update(p, state, row)
    np.testing.assert_allclose(found["found"], expected, atol=1e-10, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "design"),
    [
        (TwoArms, None),
        (Tangled, None),
        *((name, SHORT_ROUNDS) for name in ("delta-rule", "kalman", "robust-bandit")),
    ],
)
def test_gradients_and_simulated_answers(agent, design):
    assert "gradients in" in af.check_agent(agent, design)[1]


def test_a_block_starts_afresh_at_each_visit():
    once = af.simulate(TwoArms, arms(2, 10), 2, seed=1).trials.table
    twice = pd.concat([once.assign(visit=k) for k in (1, 2)], ignore_index=True)
    found = scores(TwoArms, af.read(twice, task="choices"), [])["found"].to_numpy()
    assert found[:40] == pytest.approx(found[40:])
    people = pd.DataFrame({"subject": "a", "drug": ["off", "on"]})
    assert af.simulate(TwoArms, arms(2, 10), people, seed=1).trials.table["block"].nunique() == 4


def test_mistakes_are_named():
    table = af.simulate(TwoArms, arms(2, 10).assign(trial=range(20)), 2, seed=1).trials.table
    with pytest.raises(af.InputError, match="trial does not rise within one block"):
        af.fit(table[::-1], TwoArms)
    for change, message in [
        ({"sequence": ""}, "go together"),
        ({"update": lambda self, params, data: {"q1": data["q1"]}}, "dict that has q0"),
        ({"update": lambda self, p, data: {"q1": data["q1"].cumsum(), "q0": 0}}, "not possible"),
        ({"update": lambda self, params, data: data["q"]}, "update of mistaken asks for 'q'"),
    ]:
        with pytest.raises(af.InputError, match=message):
            af.fit(table, type("Mistaken", (TwoArms,), change))


@pytest.mark.parametrize("agent", ["delta-rule", "kalman", "bayes-bandit"])
def test_bandit_agents_are_plain_loops(agent):
    table = af.simulate(agent, SHORT_ROUNDS, 2, seed=1).trials.table
    table.loc[table.index[(table["quit_final"] == 0)][::7], ["arm", "payoff"]] = np.nan
    own = {"delta-rule": ["learning_rate", "risky_bias"], "bayes-bandit": []}.get(
        agent, ["directed_exploration", "random_exploration", "horizon"]
    )
    found = scores(agent, af.read(table), [*own, "sensitivity", "lapse", "stickiness"])
    plain = scores(af.Model(agent, fixed={"stickiness": 0.0}), af.read(table), [])
    expected = []
    for _, steps in table.astype({"arm": float}).groupby(["subject", "round"], sort=False):
        first, last = steps.iloc[0], 0
        p = found[table["subject"][found.index] == first.subject].iloc[0]
        mean, variance, odds = first.p0, first.p0 * (1 - first.p0), first.p0 / (1 - first.p0)
        for row in steps.itertuples():
            if agent == "kalman":
                bonus = p.directed_exploration + p.horizon * ((13 - row.step) / 12 - 0.5)
                sd = np.sqrt(variance)
                lead = (mean - row.r + bonus * sd) * (0.5 / sd) ** p.random_exploration
            elif agent == "delta-rule":
                lead = mean - row.r + p.risky_bias
            else:
                bandit = af.solve_bandit(
                    r=0.5,
                    theta_lo=0,
                    theta_hi=1,
                    delta=0.9,
                    sigma=row.sigma,
                    alpha=np.inf,
                    gamma=np.nan_to_num(row.gamma, nan=np.inf),
                )
                ratio = (1 - bandit.expert_cutoff) / bandit.expert_cutoff
                lead = odds * ratio / (1 + odds * ratio) - row.r
            if not np.isnan(row.arm):
                expected.append(log_chance(p, lead, row.arm, p.stickiness * last))
                last = (2 * row.arm - 1) * (1 - row.quit_final)
            for paid, noise in [
                (row.payoff if row.arm == 1 else np.nan, row.sigma),
                (row.signal, row.gamma),
            ]:
                if not np.isnan(paid):
                    gain = p.get("learning_rate", variance / (variance + noise**2 / row.dt))
                    mean, variance = mean + gain * (paid / row.dt - mean), (1 - gain) * variance
                    odds *= np.exp((paid - row.dt / 2) / noise**2)
    np.testing.assert_allclose(found["found"], expected, atol=1e-10, rtol=0)
    assert not np.allclose(found["found"], plain["found"])


def test_stickiness_is_left_out_where_quitting_is_final():
    plan, _ = planned(af.Model("kalman"), af.simulate("kalman", "bandit", 2, seed=1).trials)
    assert {"stickiness", "horizon"}.isdisjoint(plan.terms)


FEEDBACK = """
[columns]
p_low = { value = 0 }
p_high = { value = 1 }
prize = { value = 12 }
ref_prize = { value = 3 }
choice = { from = "picked", recode = { Y = 1, X = 0 } }
feedback_block = { value = 1 }

[[source]]
keep = { left = "Y" }
columns = { seen_outcome = "left_paid" }

[[source]]
keep = { right = "Y" }
columns = { seen_outcome = "right_paid" }
"""
PLAIN = {"options": {"utility": "power"}, "fixed": {"rho": 1.0}}


@pytest.fixture
def feedback(tmp_path):
    (tmp_path / "layout.toml").write_text(FEEDBACK)
    return af.read(CASES / "learning-from-feedback.csv", tmp_path / "layout.toml")


def test_seen_outcomes_are_draws_that_fade(feedback):
    fixed = {"rho": 1.0, "belief_mean": 0.4, "belief_concentration": 3.0}
    model = af.Model("reu", options={"utility": "power"}, fixed=fixed)
    found = scores(
        model, feedback, ["phi", "memory", "stickiness", "habit", "sensitivity", "lapse"]
    )
    expected = []
    for _, trials in feedback.table.groupby("subject"):
        hits, misses, signs = 0, 0, []
        for row in trials.itertuples():
            p = found.loc[row.Index]
            a, b = 1.2 + hits, 1.8 + misses
            with mpmath.workdps(25):
                moments = [mpmath.betainc(a + k, b, 0.005, 0.995) for k in (p.phi, 0)]
                m = float((moments[0] / moments[1]) ** (1 / mpmath.mpf(p.phi)))
            pull = p.stickiness * signs[-1] + p.habit * np.mean(signs) if signs else 0
            expected.append(log_chance(p, m - 3 / 12, row.choice, pull))
            hit = row.seen_outcome == 12
            hits, misses = p.memory * hits + hit, p.memory * misses + (not hit)
            signs.append(2 * row.choice - 1)
    assert len(expected) == 16
    np.testing.assert_allclose(found["found"], expected, atol=1e-10, rtol=0)


def matching(table, agent="reu", **fixed):
    model = af.Model(agent, options={"utility": "power"}, fixed={"rho": 1.0, **fixed})
    plan, observed = planned(model, af.read(table))
    evaluator = Evaluator(plan, draw_priors(plan, (1, 1), np.random.default_rng(1)))
    return evaluator.under(plan.agent.predict).predictions(observed)[0]


@pytest.mark.parametrize(("agent", "attitude"), [("reu", {"phi": -1.0}), ("reu-exp", {"k": 2.0})])
@pytest.mark.parametrize("prize", [12, -12])
def test_a_perfect_memory_gives_draws(feedback, agent, attitude, prize):
    """Some bets are on the urn's other colour."""
    table = feedback.table.filter(regex="^(subject|p_|ref_prize|choice|feedback)")
    is_red, is_hit = np.arange(16) % 3 > 0, feedback.table["seen_outcome"] == 12
    table = table.assign(prize=prize, ref_prize=prize / 4, bet_on=np.where(is_red, "red", "blue"))
    draws = table.groupby("subject").cumcount()
    reds = (is_hit == is_red).groupby(table["subject"]).cumsum() - (is_hit == is_red)
    told = table.drop(columns="feedback_block").assign(
        draws=draws, hits=reds.where(is_red, draws - reds)
    )
    fixed = attitude | {"belief_mean": 0.3, "belief_concentration": 4.0}
    found = matching(table.assign(seen_outcome=prize * is_hit), agent, memory=1.0, **fixed)
    assert found == pytest.approx(matching(told, agent, **fixed), abs=1e-7)


def test_either_option_may_have_many_outcomes_to_learn():
    seen, amounts = np.array([4, 9, 9, 1, 4, 9.0]), np.array([9, 4, 1])
    table = pd.DataFrame({"subject": "s", "choice": [0, 1] * 3, "feedback_block": 1})
    many = {f"outcome_{k}": x for k, x in enumerate(amounts[::-1], start=1)} | {
        "seen_outcome": seen
    }
    expected, counts = [], np.zeros(3)
    for outcome in seen:
        shapes = (1 + counts).cumsum()
        chances = [
            1 / mean_of(lambda p, k=k: 1 / (0.01 * (k + 1) / 3 + 0.99 * p), a, shapes[-1] - a)
            for k, a in enumerate(shapes[:2])
        ]
        expected.append(float(1 + 5 * chances[0] + 3 * chances[1] - 5) / 8)
        counts = 0.7 * counts + (amounts == outcome)
    found = matching(table.assign(**many, ref_prize=5), phi=-1.0, memory=0.7)
    assert found == pytest.approx(expected, abs=1e-8)
    swapped = table.assign(**{f"ref_{k}": x for k, x in many.items()}, p=1, prize=5, other=5)
    assert matching(swapped, phi=-1.0, memory=0.7) == pytest.approx(-found)


def test_feedback_that_cannot_be_right_is_refused(feedback, tmp_path):
    table = feedback.table
    for wrong, message in [
        (table.drop(columns="feedback_block"), "which trials learn from each other"),
        (table.assign(seen_outcome=3), "no such outcome"),
        (table.assign(urn=["A", "B"] * 8), "a block of its own"),
    ]:
        with pytest.raises(af.InputError, match=message):
            af.read(wrong)
    with pytest.raises(af.InputError, match="no belief to learn"):
        af.fit(feedback, "maxmin")
    with pytest.raises(af.InputError, match="cannot show feedback"):
        af.write_experiment(table, tmp_path / "study")


def test_a_lottery_agent_of_the_users_has_its_state_in_match():
    class Tiring(af.LotteryAgent):
        sequence = "subject"
        state: ClassVar = {"gambles": 0.0}

        def match(self, params, data):
            return data["midpoint"] - data["width"] * data["gambles"] / 100

        def update(self, params, data):
            return {"gambles": data["gambles"] + data["choice"]}

    table = pd.DataFrame({"subject": "s", "p_low": 0, "p_high": 1, "choice": [1, 0, 1, 1]})
    found = matching(table.assign(prize=10, ref_prize=5), Tiring)
    assert found == pytest.approx([0, -0.01, -0.01, -0.02])


@pytest.fixture(scope="module")
def learners():
    study = af.simulate(TwoArms, arms(), 12, seed=1)
    return study, af.fit(study.trials, TwoArms, seed=1, quiet=True)


@pytest.mark.slow
def test_everything_after_the_fit_follows(learners, tmp_path):
    study, fit = learners
    fit.save(tmp_path / "fit.nc")
    fit, table = af.load(tmp_path / "fit.nc"), study.trials.table
    own = fit.subjects().query("parameter == 'rate'").reset_index()
    assert fit.checks.converged
    values, rate = af.regressors(fit), own["median"][0]
    state, errors = TwoArms.state, []
    for row in values[:30].itertuples():
        assert (row.q1, row.q0) == pytest.approx((state["q1"], state["q0"]), abs=0.02)
        errors.append([row.reward_0 - state["q0"], row.reward_1 - state["q1"]][int(row.choice)])
        state = two_arms({"rate": rate}, state, row)
    assert values["error"][:30].to_numpy() == pytest.approx(errors, abs=0.02)
    assert af.predict(fit, table)["predicted"].to_numpy() == pytest.approx(
        values["choice_probability"].to_numpy(), abs=0.02
    )
    again = af.score(fit, table.query("subject == 's01'").assign(subject="new"))
    assert again.set_index("parameter").loc["rate", "median"] == pytest.approx(rate, abs=0.05)
    assert af.report(fit, tmp_path).exists() and not af.check_design(fit, TwoArms).undetermined


@pytest.mark.slow
def test_whole_sequences_can_be_left_out(learners):
    study, fit = learners
    slow = af.fit(study.trials, af.Model(TwoArms, fixed={"rate": 0.9}), seed=1, quiet=True)
    by_trial, by_block = (af.compare(fit, slow, leave_out=k) for k in ("trial", "sequence"))
    assert by_trial.winner == by_block.winner == "two-arms #1"
    assert "history that the person really had" in " ".join(by_trial.messages)
    assert 0 < by_trial.table["elpd_loo"][0] - by_block.table["elpd_loo"][0] < 20


@pytest.mark.slow
def test_a_design_check_keeps_sequences_whole():
    """Blocks of one trial say nothing about learning, however often they are repeated."""
    assert "rate" in af.check_design(arms(60, 1), TwoArms).undetermined
    assert not af.check_design(arms(), TwoArms).undetermined
    with pytest.raises(af.InputError, match="break up the sequences"):
        af.optimise_design(arms(), 20, model=TwoArms)
    with pytest.raises(af.InputError, match="break up the sequences"):
        af.power(TwoArms, arms(), trials=[20], seed=1)


@pytest.mark.slow
def test_pymc_compiles_a_learner():
    model = af.to_pymc(af.simulate(Tangled, arms(2, 10), 3, seed=1).trials, Tangled)
    compiled, plain = (model.compile_dlogp(mode=mode) for mode in ("NUMBA", "FAST_COMPILE"))
    assert compiled(model.initial_point(1)) == pytest.approx(plain(model.initial_point(1)))


@pytest.mark.slow
def test_learning_rates_are_recovered():
    study = af.simulate(TwoArms, arms(24, 20), 40, seed=1)
    fit = af.fit(study.trials, TwoArms, seed=1, quiet=True)
    own = fit.subjects().query("parameter == 'rate'").merge(study.truth)
    assert fit.checks.converged and own["median"].corr(own["value"]) > 0.8


@pytest.mark.slow
def test_phi_and_memory_are_recovered_while_people_learn(tmp_path):
    rng, block = np.random.default_rng(1), np.arange(240) // 8
    design = pd.DataFrame({"feedback_block": block, "p_low": 0, "p_high": 1, "prize": 10})
    hits = rng.random(240) < rng.random(30)[block]
    design = design.assign(seen_outcome=10 * hits, ref_prize=10, ref_p=rng.uniform(0.1, 0.9, 240))
    # With one colour, phi trades off with the belief, and the fit takes far longer.
    design["bet_on"] = np.where(block % 2, "red", "blue")
    study = af.simulate("reu", design, 16, seed=1)
    fit = af.fit(study.trials.table, "reu", seed=1, quiet=True)
    own = fit.subjects().merge(study.truth).groupby("parameter")
    found = own.apply(lambda x: x["median"].corr(x["value"], "spearman"))
    assert fit.checks.converged and found[["phi", "memory"]].min() > 0.6
    assert "memory parameter" in af.methods(fit)[0] and af.report(fit, tmp_path).exists()
    assert af.regressors(fit)["matching_probability"].std() > 0.1
