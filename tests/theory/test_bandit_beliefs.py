import math

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from ambiguity_fit import InputError, estimate_from_beliefs, solve_bandit
from ambiguity_fit.theory.bandit import beliefs

KNOWN = {"r": 0.2, "theta_lo": 0, "theta_hi": 1, "delta": 0.9}
SIGMA, PRIOR = 0.4, 0.8
CUTOFF = logit(solve_bandit(**KNOWN, sigma=SIGMA, alpha=0.14).cutoff)
DISTANCE = logit(PRIOR) - CUTOFF


def play(good, dt, steps, rounds):
    """Return log-odds paths from simulated payoffs, and the step at which each round quits."""
    payoffs = np.random.default_rng(1).normal(good * dt, SIGMA * math.sqrt(dt), (rounds, steps))
    changes = beliefs.evidence(payoffs, 0, 1, SIGMA, dt)
    paths = logit(PRIOR) + np.pad(changes, [(0, 0), (1, 0)]).cumsum(axis=1)
    below = paths <= CUTOFF
    return paths, np.where(below.any(axis=1), below.argmax(axis=1), np.inf)


def test_evidence_is_the_log_likelihood_ratio():
    seen, sd = np.array([-0.3, 0.0, 0.4]), 0.7 * math.sqrt(0.05)
    ratio = stats.norm.logpdf(seen, 3 * 0.05, sd) - stats.norm.logpdf(seen, -0.05, sd)
    assert beliefs.evidence(seen, -1, 3, 0.7, 0.05) == pytest.approx(ratio)


def test_the_literal_agent_expects_payoffs_lower_by_twice_the_cost():
    cost = 0.7**2 * 0.9 / (2 * 0.4)
    literal = beliefs.evidence(0.1, -1 - 2 * cost, 3 - 2 * cost, 0.7, 0.05)
    drift = beliefs.distrust_drift(4, 0.9, 0.4, 0.05)
    assert beliefs.evidence(0.1, -1, 3, 0.7, 0.05) + drift == pytest.approx(literal)


@pytest.mark.parametrize("good", [False, True])
def test_simulated_stopping_times_follow_the_first_passage_law(good):
    dt, steps, rounds = 0.005, 400, 20_000
    _, quits = play(good, dt, steps, rounds)
    at = np.arange(steps + 1)
    seen = (quits[:, None] <= at).mean(axis=0)
    law = beliefs.stopping_cdf(at * dt, DISTANCE, 1 / SIGMA, good, dt)
    # The 99.9% Kolmogorov bound, plus the correction's own error at this step.
    assert np.abs(seen - law).max() < 1.95 / math.sqrt(rounds) + 0.005


def test_the_law_is_an_inverse_gaussian_that_a_good_arm_may_escape():
    times, distance, volatility = np.array([0, 0.1, 1, 5, np.inf]), 2.0, 2.5
    mean, shape = 2 * distance / volatility**2, (distance / volatility) ** 2
    law = stats.invgauss(mean / shape, scale=shape)
    assert beliefs.stopping_cdf(times, distance, volatility, False) == pytest.approx(law.cdf(times))
    assert beliefs.stopping_cdf(times, distance, volatility, True) == pytest.approx(
        math.exp(-distance) * law.cdf(times)
    )
    assert beliefs.mean_stopping_time(distance, volatility) == pytest.approx(law.mean())
    assert beliefs.overshoot(1, 1) == pytest.approx(0.5826, abs=5e-5)


@pytest.mark.filterwarnings("error")
def test_she_quits_at_once_below_the_cutoff_and_never_without_one():
    distances = np.array([[-np.inf], [0], [np.inf]])
    found = beliefs.stopping_cdf([0, 1, np.inf], distances, 2.5, False, dt=0.05)
    assert found.tolist() == [[1, 1, 1], [1, 1, 1], [0, 0, 0]]


def test_the_estimator_recovers_sigma_and_alpha_only_with_its_corrections():
    dt = 0.05
    log_odds, quits = play(False, dt, 40, 10_000)
    paths = [
        expit(path[: int(min(end, 40)) + 1]) for path, end in zip(log_odds, quits, strict=True)
    ]
    found = estimate_from_beliefs(paths, np.isfinite(quits), dt=dt, **KNOWN)
    assert found.sigma == pytest.approx(SIGMA, rel=0.01)
    assert found.alpha == pytest.approx(0.14, rel=0.02)
    plain = estimate_from_beliefs(paths, np.isfinite(quits), dt=dt, correct_steps=False, **KNOWN)
    assert plain.alpha != pytest.approx(0.14, rel=0.02)


def test_exploring_more_than_a_bayesian_shows_as_a_negative_cost():
    found = estimate_from_beliefs([expit(-0.5 * np.arange(20))], [True], dt=0.05, **KNOWN)
    assert found.ambiguity_cost < 0
    assert found.alpha == math.inf


@pytest.mark.parametrize(
    ("paths", "stopped", "message"),
    [
        ([[0.5, 0.4]], [], "1 paths but 0 entries"),
        ([[0.5, 0.4], [0.2]], [False, True], "No round stops after a risky step"),
        ([[0.5, 0.5]], [True], "never change"),
        ([[0.5, 0]], [True], "strictly between 0 and 1"),
        ([[50, 40]], [True], r"paths\[0\] must be between 0 and 1, but is 50"),
    ],
)
def test_the_estimator_refuses_beliefs_that_cannot_speak(paths, stopped, message):
    with pytest.raises(InputError, match=message):
        estimate_from_beliefs(paths, stopped, dt=0.05, **KNOWN)
