import math

import mpmath as mp
import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit, rel_entr

import ambiguity_fit as af
from ambiguity_fit.theory.minimax import equilibrium, rules
from ambiguity_fit.theory.minimax.robustness import asymptotic_log_error


def quartic(p):
    return p**4


DIVERGENCES = {
    "squared": lambda q, a: (q - a) ** 2,
    "log": lambda q, a: rel_entr(q, a) + rel_entr(1 - q, 1 - a),
    quartic: lambda q, a: q**4 - a**4 - 4 * a**3 * (q - a),
}


def binomial_joint(n, prior, precisions):
    k, p = np.arange(n + 1), np.asarray(precisions)[:, None]
    return prior * stats.binom.pmf(k, n, p), (1 - prior) * stats.binom.pmf(k, n, 1 - p)


def plain_regret(one, zero, rule, loss):
    mass = one + zero
    truth = np.divide(one, mass, out=np.zeros_like(mass), where=mass > 0)
    return (mass * DIVERGENCES[loss](truth, np.clip(rule, 1e-300, 1 - 2e-16))).sum(axis=1)


def assert_saddle_point(solution, loss, joint, choices):
    """Check both bounds on the value with plain sums, which round at about 1e-15."""
    one, zero = joint(solution.support)
    mass = solution.weights @ (one + zero)
    seen = mass > 1e-250
    assert solution.weights.sum() == pytest.approx(1, abs=1e-12)
    assert solution.rule[seen] == pytest.approx(
        (solution.weights @ one)[seen] / mass[seen], abs=1e-10
    )
    forced = solution.weights @ plain_regret(one, zero, solution.rule, loss)
    assert forced == pytest.approx(solution.value, abs=solution.gap + 1e-15)
    worst = plain_regret(*joint(choices), solution.rule, loss).max()
    assert worst <= solution.value + solution.gap + 1e-15
    assert solution.gap < 1e-10 * max(1, 20 * solution.value)


def assert_solves_state_game(n, prior, loss, low=0.5, high=1.0, points=1001):
    solution = af.solve_minimax(n, prior, loss, low=low, high=high)
    grid = low + (high - low) * np.linspace(0, 1, points) ** 2
    assert_saddle_point(solution, loss, lambda p: binomial_joint(n, prior, p), grid)
    return solution


def assert_solves_lottery(low, high, n, loss):
    def joint(chances):
        mass = stats.binom.pmf(np.arange(n + 1), n, chances[:, None])
        return chances[:, None] * mass, (1 - chances[:, None]) * mass

    solution = af.solve_masked_lottery(low, high, n, loss)
    assert_saddle_point(solution, loss, joint, np.linspace(low, high, 2001))


@pytest.mark.parametrize("loss", DIVERGENCES)
@pytest.mark.parametrize(("n", "prior"), [(1, 0.5), (2, 0.9), (3, 1e-3), (17, 0.3), (200, 0.999)])
def test_no_precision_on_a_fine_grid_beats_the_value_by_more_than_the_gap(n, prior, loss):
    solution = assert_solves_state_game(n, prior, loss)
    assert solution.support.size == 2


def test_the_counts_left_out_at_large_n_do_not_matter():
    assert_solves_state_game(3000, 0.2, "log", points=301)


@pytest.mark.parametrize("loss", DIVERGENCES)
@pytest.mark.parametrize(("low", "high", "n"), [(0, 1, 9), (0.05, 0.9, 30), (0.3, 0.4, 4)])
def test_no_chance_in_the_mask_beats_the_value_by_more_than_the_gap(low, high, n, loss):
    assert_solves_lottery(low, high, n, loss)


@pytest.mark.slow
def test_a_wide_sweep_of_games():
    rng = np.random.default_rng(1)
    for i in range(150):
        loss, n = ("squared", "log")[i % 2], int(10 ** rng.uniform(0, 2.7))
        prior = expit(rng.uniform(-12, 12))
        assert assert_solves_state_game(n, prior, loss).support.size == 2
        assert_solves_state_game(n, prior, loss, *np.sort(rng.uniform(0.5, 0.9, 2)))
        assert_solves_lottery(*np.sort(rng.beta(0.5, 0.5, 2)), min(n, 100), loss)


@pytest.mark.parametrize("prior", [1e-12, 1 - 1e-12])
def test_an_extreme_prior_keeps_its_digits(prior):
    n, solution = 12, af.solve_minimax(12, prior, "log")

    def regret(p):
        total = 0
        for k, log_odds in enumerate(solution.log_odds):
            one = prior * mp.binomial(n, k) * p**k * (1 - p) ** (n - k)
            zero = (1 - prior) * mp.binomial(n, k) * (1 - p) ** k * p ** (n - k)
            total += one * mp.log(one / (one + zero) / mp.sigmoid(log_odds))
            total += zero * mp.log(zero / (one + zero) / mp.sigmoid(-log_odds))
        return float(total / solution.value)

    with mp.workdps(50):
        assert [regret(mp.mpf(p)) for p in solution.support] == pytest.approx([1, 1], abs=1e-9)
        assert max(regret(mp.mpf(p)) for p in np.linspace(0.501, 0.999, 60)) < 1


def test_the_papers_limit_and_the_approach_to_it():
    c, w = rules.informative_atom(math.inf, 0.5)
    assert (c, w) == pytest.approx((0.799, 0.476), abs=5e-4)
    precision, weight = rules.informative_atom(10_000, 0.5)
    assert (precision - 0.5) * 100 == pytest.approx(c - 0.327e-4, abs=1e-7)
    assert weight == pytest.approx(w - 0.0203e-4, abs=1e-7)


def test_the_limit_rule_and_its_regret():
    solution = af.solve_minimax(math.inf, 0.3)
    c, w = solution.support[1], solution.weights[1]

    def rule(z):
        return expit(logit(0.3) + rules.limit_evidence(z, c, logit(w)))

    assert rule(solution.at) == pytest.approx(solution.rule, abs=1e-12)
    z, strengths = np.arange(-40, 40, 0.05), np.linspace(0, 12, 61)
    one, zero = (stats.norm.pdf(z, sign * strengths[:, None]) * 0.05 for sign in (2, -2))
    regrets = plain_regret(0.3 * one, 0.7 * zero, rule(z), "squared")
    assert solution.regret(strengths) == pytest.approx(regrets, abs=1e-12)
    assert regrets.max() <= solution.value + solution.gap


@pytest.mark.parametrize("n", [1, 2, 3, 64])
def test_the_stable_form_is_the_solved_rule(n):
    priors = np.array([[0.3], [0.5]])
    precision, weight = rules.informative_atom(n, priors, "log")
    evidence = rules.two_point_evidence(n, np.arange(n + 1), logit(precision), logit(weight))
    solved = [af.solve_minimax(n, prior, "log").log_odds for prior in priors.flat]
    np.testing.assert_allclose(logit(priors) + evidence, solved, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "generator"),
    [
        ("squared", lambda p: p**2 - 3 * p),
        ("log", lambda p: p * np.log(p) + (1 - p) * np.log(1 - p)),
    ],
)
def test_a_generator_gives_the_named_losses(name, generator):
    named, own = af.solve_minimax(16, 0.3, name), af.solve_minimax(16, 0.3, generator)
    assert own.value == pytest.approx(named.value, abs=own.gap)
    assert own.rule == pytest.approx(named.rule, abs=1e-7)


def test_an_unfinished_search_is_an_error(monkeypatch):
    monkeypatch.setattr(equilibrium, "MOST_ROUNDS", 1)
    monkeypatch.setattr(equilibrium, "best_weights", lambda chances, loss, weights, _: weights)
    with pytest.raises(af.AmbiguityFitError, match="not solved"):
        af.solve_minimax(10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 0}, "n must be at least 1"),
        ({"n": 2.5}, "whole number"),
        ({"n": 1e7}, "above the limit"),
        ({"prior": 0}, "prior must be between"),
        ({"prior": math.nan}, "prior must be between"),
        ({"low": 0.4}, "low must be between 0.5 and 1"),
        ({"low": 0.8, "high": 0.7}, "low must be below high"),
        ({"high": 0.5 + 1e-9}, "at least 1e-06 apart"),
        ({"n": math.inf, "low": 0.6}, "no bounds"),
        ({"n": 5000, "low": 0.9}, "too small to compute"),
        ({"loss": "square"}, "Did you mean 'squared'"),
        ({"loss": lambda p: -(p**2)}, "strictly convex"),
        ({"loss": lambda p: 2 * p}, "strictly convex"),
        ({"loss": lambda p: -np.log(p)}, "must be finite"),
        ({"loss": lambda p: abs(p - 0.3)}, "kink near 0.3"),
        ({"loss": math.exp}, "must map an array"),
    ],
)
def test_impossible_games_are_refused(arguments, message):
    with pytest.raises(af.InputError, match=message):
        af.solve_minimax(**{"n": 5} | arguments)


def test_the_price_of_robustness_is_a_difference_of_squared_errors():
    solution = af.solve_minimax(9, 0.3, "log")
    (one,), (zero,) = binomial_joint(9, 0.3, [0.7])
    own, oracle = (one @ (1 - a) ** 2 + zero @ a**2 for a in (solution.rule, one / (one + zero)))
    found = af.price_of_robustness(solution, 0.7)
    assert np.exp([found.log_error, found.log_oracle_error]) == pytest.approx([own, oracle])
    assert found.price == pytest.approx(own - oracle)
    assert af.price_of_robustness(solution, 1).log_oracle_error == -math.inf


@pytest.mark.parametrize(
    ("n", "ratio"), [(1000, 1.116), pytest.param(1_000_000, 1.003, marks=pytest.mark.slow)]
)
def test_the_error_approaches_its_asymptote(n, ratio):
    found = af.price_of_robustness(af.solve_minimax(n), 0.75)
    assert math.exp(found.log_error - asymptotic_log_error(n, 0.75)) == pytest.approx(
        ratio, abs=5e-4
    )
    assert found.log_oracle_error / n == pytest.approx(math.log(0.75) / 2, abs=math.log(n) / n)


@pytest.mark.parametrize(("n", "under"), [(1, 0), (10, 0.7993), (100, 0.9897)])
def test_the_chance_of_under_inference(n, under):
    bias = af.inference_bias(af.solve_minimax(n), 0.6)
    tie = stats.binom.pmf(n / 2, n, 0.6)
    assert (bias.under, bias.over, bias.equal) == pytest.approx(
        (under, 1 - under - tie, tie), abs=5e-5
    )


def test_weak_signals_are_over_read_whatever_the_prior():
    assert af.inference_bias(af.solve_minimax(25, 0.2), 0.51).over == pytest.approx(1)


def test_a_list_of_binary_experiments_gives_the_state_game():
    whole = af.solve_minimax(8, 0.3)
    precisions = [0.5, 0.6, whole.support[1], 0.95, 1]
    listed = af.solve_experiments([[[p, 1 - p], [1 - p, p]] for p in precisions], 8, 0.3)
    assert listed.support.tolist() == [0, 2]
    assert listed.at[:, 1].tolist() == list(range(9))
    assert listed.value == pytest.approx(whole.value, abs=1e-12)
    assert listed.rule == pytest.approx(whole.rule, abs=1e-9)


def test_separate_precisions_in_the_two_states_cost_more():
    grid = np.linspace(0.5, 1, 11)
    experiments = [[[p, 1 - p], [1 - q, q]] for p in grid for q in grid]
    assert af.solve_experiments(experiments, 10).value == pytest.approx(0.1263, abs=5e-5)


@pytest.mark.parametrize("loss", ["squared", "log"])
@pytest.mark.parametrize("seed", range(8))
def test_random_lists_with_impossible_signals(seed, loss):
    table = np.random.default_rng(seed).dirichlet(np.full(4, 0.3), (12, 2))
    table[table < 0.1] = 0
    table /= table.sum(axis=2, keepdims=True)
    solution = af.solve_experiments(table, 4, 0.2, loss)
    ways = [24 / math.prod(map(math.factorial, counts)) for counts in solution.at]
    chances = ways * (table[:, :, None] ** solution.at).prod(axis=3)
    assert_saddle_point(
        solution, loss, lambda j: (0.2 * chances[j, 1], 0.8 * chances[j, 0]), np.arange(12)
    )


def test_one_experiment_leaves_no_regret_and_an_impossible_signal_leaves_the_prior():
    solution = af.solve_experiments([[[0.8, 0.2, 0], [0.4, 0.6, 0]]], prior=0.25)
    assert solution.value == 0
    assert solution.rule == pytest.approx([1 / 7, 0.5, 0.25])


@pytest.mark.parametrize(
    ("experiments", "n", "message"),
    [
        ([[0.5, 0.5], [0.2, 0.8]], 1, "but has shape"),
        ([[[0.5, 0.5], [1]]], 1, "a number for every signal"),
        ([[[0.5, 0.5], [0.2, 0.7]]], 1, r"experiments\[0\]\[1\] must sum to 1"),
        ([[[1.5, -0.5], [0.2, 0.8]]], 1, "between 0 and 1"),
        (np.full((2, 2, 10), 0.1), 100, "too many outcomes"),
    ],
)
def test_broken_lists_are_refused(experiments, n, message):
    with pytest.raises(af.InputError, match=message):
        af.solve_experiments(experiments, n)
