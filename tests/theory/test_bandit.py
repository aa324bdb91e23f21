import math

import mpmath as mp
import numpy as np
import pytest
from scipy import integrate, optimize, stats
from scipy.special import expit, log_softmax, logit, softmax

from ambiguity_fit import InputError, solve_bandit, solve_two_period
from ambiguity_fit.theory.bandit import cutoffs

FIGURE = {"r": 0.2, "theta_lo": 0, "theta_hi": 1, "sigma": 0.4, "delta": 0.9, "alpha": 0.14}
CASES = [
    FIGURE | {"gamma": 0.3},
    FIGURE | {"delta": 8, "alpha": 2, "gamma": 1.5},
    {"r": -1, "theta_lo": -2, "theta_hi": 3, "sigma": 4, "delta": 0.3, "alpha": 2, "gamma": 2},
]


def both_problems(case):
    solution = solve_bandit(**case)
    yield solution, solution.value, solution.cutoff, math.inf
    yield solution, solution.expert_value, solution.expert_cutoff, solution.gamma


def test_the_papers_figures():
    solution = solve_bandit(**FIGURE, gamma=0.3)
    assert (solution.cutoff, solution.expert_cutoff) == pytest.approx((0.3212, 0.6351), abs=5e-5)
    belief, surplus = solution.peak_surplus()
    assert belief == pytest.approx(0.4738, abs=5e-5)
    assert surplus == pytest.approx(0.07385, abs=5e-6)


@pytest.mark.parametrize("case", CASES)
def test_the_value_solves_the_bellman_equation(case):
    for s, value, cutoff, gamma in both_problems(case):
        p, h = np.linspace(0.02, 0.98, 97), 1e-4
        p = p[abs(p - cutoff) > 2 * h]
        bend = (value(p + h) - 2 * value(p) + value(p - h)) / h**2
        learning = (s.spread * p * (1 - p)) ** 2 * bend / (2 * s.delta)
        distortion = np.linspace(-5, 0, 50_001)
        worst = np.min(s.sigma * distortion + s.alpha * distortion**2 / (2 * s.delta))
        safe = s.r + learning / gamma**2
        risky = s.theta_lo + s.spread * p + worst + learning * (s.sigma**-2 + gamma**-2)
        assert value(p) == pytest.approx(np.maximum(safe, risky), abs=1e-6)
        assert ((risky > safe) == (p > cutoff)).all()


@pytest.mark.parametrize("case", CASES)
def test_the_branches_paste_smoothly(case):
    for _, value, cutoff, _ in both_problems(case):
        h = 1e-6
        left = value(cutoff - h * np.arange(1, 4))
        right = value(cutoff + h * np.arange(1, 4))
        height, slope = np.array([3, -3, 1]), np.array([-2.5, 4, -1.5]) / h
        assert height @ left == pytest.approx(height @ right, abs=1e-12)
        assert -slope @ left == pytest.approx(slope @ right, abs=1e-7)


def textbook(p, r, theta_lo, theta_hi, sigma, delta, alpha, gamma):
    """Return the cutoff and value with an expert, from the plain formulas in long arithmetic."""
    spread = theta_hi - theta_lo
    cost, k = sigma**2 * delta / (2 * alpha), sigma**2 / gamma**2
    eta = (r - theta_lo + cost) / spread
    first, second = (
        (1 + mp.sqrt(1 + 8 * delta * variance / spread**2)) / 2
        for variance in (gamma**2, 1 / (sigma**-2 + gamma**-2))
    )
    power = 1 + k * first + (1 + k) * (second - 1)
    c = (power - 1) * eta / (power - eta)
    flow, share, power = (
        (r, k, 1 - first) if p <= c else (theta_lo + spread * p - cost, 1 + k, second)
    )
    option = (p / c) ** (1 - power) * ((1 - p) / (1 - c)) ** power
    return c, flow + share * spread * (eta - c) * option


def test_extreme_parameters_keep_their_digits():
    rng = np.random.default_rng(1)
    for _ in range(200):
        sigma, delta, gamma, spread = 10 ** rng.uniform(-9, 9, 4)
        r, cost = spread * rng.uniform(0.001, 0.49, 2)
        case = {"r": r, "theta_lo": 0.0, "theta_hi": spread, "sigma": sigma, "delta": delta}
        case |= {"alpha": np.clip(sigma**2 * delta / (2 * cost), 1e-30, None), "gamma": gamma}
        if case["alpha"] > 1e30:
            continue
        solution, p = solve_bandit(**case), expit(rng.normal(0, 4))
        with mp.workdps(200):
            exact = {name: mp.mpf(float(value)) for name, value in case.items()}
            cutoff, value = textbook(mp.mpf(p), **exact)
            alone = textbook(mp.mpf(p), **exact | {"gamma": mp.mpf(10) ** 70})
        found = [
            solution.expert_cutoff,
            solution.expert_value(p),
            solution.cutoff,
            solution.value(p),
        ]
        np.testing.assert_allclose(found, np.array([cutoff, value, *alone], float), rtol=1e-11)
        highest = solution.surplus(expit(np.linspace(-30, 30, 601))).max()
        assert solution.peak_surplus()[1] >= highest - 1e-13 * spread


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gamma", [1e-30, 0.3, 1e30, math.inf])
@pytest.mark.parametrize("sigma", [1e-30, 0.4, 1e30])
def test_certainty_is_worth_the_better_arm(sigma, gamma):
    solution = solve_bandit(**FIGURE | {"sigma": sigma, "alpha": math.inf}, gamma=gamma)
    assert solution.value([0, 1]) == pytest.approx([0.2, 1])
    assert solution.expert_value([0, 1]) == pytest.approx([0.2, 1])


def test_a_perfect_expert_reveals_the_state():
    solution, p = solve_bandit(**FIGURE, gamma=1e-12), np.linspace(0, 1, 11)
    assert solution.expert_cutoff == pytest.approx(solution.eta)
    assert solution.expert_value(p) == pytest.approx(0.2 + p * (1 - solution.eta))


def test_the_formulas_broadcast_to_the_same_choices():
    alpha, gamma = np.array([[0.05], [0.14], [np.inf]]), np.array([0.3, np.inf])
    eta = cutoffs.myopic_cutoff(0.2, 0, 1, cutoffs.ambiguity_cost(0.4, 0.9, alpha))
    found = expit(cutoffs.cutoff_log_odds(eta, cutoffs.exploration_bonus(1, 0.4, 0.9, gamma)))
    expected = [[1, 1], [0.6351472765, 0.3212156466], [0.1482716006, 0.04518398827]]
    np.testing.assert_allclose(found, expected, rtol=1e-9)
    assert cutoffs.exponent(1, 0.4, 0.9, gamma) == pytest.approx([3.293078502, 1.233484833])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sigma": 0}, "sigma must be above 0, but is 0"),
        ({"delta": -1}, "delta must be above 0"),
        ({"delta": math.inf}, "delta must be between"),
        ({"alpha": 0}, "Use inf for a Bayesian"),
        ({"gamma": 0}, "Use inf for no expert"),
        ({"theta_hi": 0}, "theta_hi must be above theta_lo"),
        ({"r": math.nan}, "r must be .* nan"),
        ({"r": "high"}, "r must be a number"),
        ({"alpha": np.array([1, 2])}, "alpha must be one number"),
    ],
)
def test_impossible_parameters_are_named(change, message):
    with pytest.raises(InputError, match=message):
        solve_bandit(**FIGURE | change)


def test_impossible_beliefs_and_discounts_are_refused():
    with pytest.raises(InputError, match="belief must be between 0 and 1, but is 50"):
        solve_bandit(**FIGURE).value([0.5, 50])
    with pytest.raises(InputError, match="discount must be between 0 and 1"):
        solve_two_period(1.1)


def test_the_two_period_cutoffs():
    assert solve_two_period(0.9).cutoff == pytest.approx(0.6594848972, abs=1e-10)
    assert solve_two_period(0).cutoff == pytest.approx(0.75)
    assert solve_two_period(0.9).last_value([0, 0.75, 1]) == pytest.approx([1, 1, 1.5])


@pytest.mark.parametrize("p", [0.3, 0.7, 0.9])
def test_the_two_period_value_is_the_integral_over_payoffs(p):
    def last_payoff(y):
        good, bad = p * stats.norm.pdf(y, 1.5), (1 - p) * stats.norm.pdf(y, -0.5)
        return max(good + bad, 1.5 * good - 0.5 * bad)

    switch = 0.5 + (math.log(3) - logit(p)) / 2
    risky = 2 * p - 0.5 + 0.9 * integrate.quad(last_payoff, -12, 12, points=[switch])[0]
    safe = 1 + 0.9 * max(1, 2 * p - 0.5)
    assert solve_two_period(0.9).value(p) == pytest.approx(max(safe, risky), abs=1e-9)


@pytest.mark.parametrize(("sigma", "delta", "alpha"), [(0.4, 0.9, 0.14), (1.5, 0.3, 2.0)])
def test_the_worst_case_drift_is_what_a_free_adversary_chooses(sigma, delta, alpha):
    """In one step, the adversary may give the noise any distribution, at an entropy cost."""
    dt = 0.1
    noise = sigma * math.sqrt(dt) * np.linspace(-7, 7, 15)
    trusted = log_softmax(-(noise**2) / (2 * sigma**2 * dt))

    def flow(tilt):
        log_q = log_softmax(trusted + tilt)
        return np.exp(log_q) @ (noise + alpha / delta * (log_q - trusted)) / dt

    worst = optimize.minimize(flow, np.zeros(noise.size), tol=1e-9)
    drift = softmax(trusted + worst.x) @ noise / dt
    bandit = solve_bandit(r=0.2, theta_lo=0, theta_hi=1, sigma=sigma, delta=delta, alpha=alpha)
    assert bandit.worst_case_drift == pytest.approx(drift, rel=1e-3)
    assert bandit.ambiguity_cost == pytest.approx(-worst.fun, rel=1e-3)


def test_the_drift_is_there_only_while_the_risky_arm_is_played():
    arms = {"theta_lo": 0, "theta_hi": 1, "sigma": 0.4, "delta": 0.9, "alpha": 0.14, "gamma": 0.3}
    bandit, beliefs = solve_bandit(r=0.2, **arms), [0, 0.32, 0.33, 0.63, 0.64, 1]
    drift = -(0.4**2) * 0.9 / 0.14
    assert bandit.drift(beliefs) == pytest.approx([0, 0, *[drift] * 4])
    assert bandit.expert_drift(beliefs) == pytest.approx([0, 0, 0, 0, drift, drift])
    assert solve_bandit(r=-5, **arms).drift([0, 1]) == pytest.approx([drift] * 2)
    assert not solve_bandit(r=5, **arms).drift([0, 1]).any()
