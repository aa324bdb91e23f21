import mpmath as mp
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize

from ambiguity_fit import InputError, regret_price, solve_masked_lottery

pytestmark = pytest.mark.filterwarnings("error")

MASKS = [(0, 1), (0, 0.3), (0.1, 0.6), (0.9, 1), (0.3, 0.3 + 1e-13), (0, 1e-15), (1 - 1e-15, 1)]


def entropy(p):
    return sum(x * mp.log(x) for x in (p, 1 - p) if x)


@pytest.mark.parametrize(("low", "high"), MASKS)
def test_prices_without_draws_are_exact_even_for_narrow_masks(low, high):
    with mp.workdps(60):
        a, b, power = mp.mpf(low), mp.mpf(high), 1 + 1 / mp.mpf(0.7)
        log = mp.sigmoid((entropy(b) - entropy(a)) / (b - a))
        bid = (b**power - a**power) / (power * (b - a))
    found = [regret_price(low, high, loss, rho=0.7) for loss in ("squared", "log", "bdm")]
    np.testing.assert_allclose(found, [(low + high) / 2, float(log), float(bid)], rtol=1e-12)


@pytest.mark.parametrize("draws", [0, 3])
def test_a_known_chance_is_its_own_price(draws):
    p = np.array([0, 0.3, 1])
    assert regret_price(p, p, "squared", draws=draws) == pytest.approx(p)
    assert regret_price(p, p, "log", draws=draws) == pytest.approx(p)
    assert regret_price(p, p, "bdm", rho=0.5, draws=draws) == pytest.approx(p**2)


@pytest.mark.parametrize("draws", [0, 3])
@pytest.mark.parametrize("rho", [0.7, 1, 2])
def test_bids_minimise_the_worst_loss_of_expected_utility(rho, draws):
    p, wins = np.linspace(0.1, 0.6, 5001)[:, None], np.arange(draws + 1)

    def utility(bid):  # the lottery if the random price is below the bid, and else that price
        return p * bid + (1 - bid ** (rho + 1)) / (rho + 1)

    def regrets(bids):
        lost = utility(p ** (1 / rho)) - utility(bids)
        return (stats.binom.pmf(wins, draws, p) * lost).sum(axis=1)

    best = minimize(
        lambda x: x[0],
        np.full(draws + 2, 0.3),
        constraints={"type": "ineq", "fun": lambda x: x[0] - regrets(x[1:])},
        bounds=[(0, 1)] * (draws + 2),
        tol=1e-14,
    )
    bids = regret_price(0.1, 0.6, "bdm", rho=rho, wins=wins, draws=draws)
    assert bids == pytest.approx(best.x[1:], abs=1e-4)


@pytest.mark.parametrize("draws", [1, 4, 25, 100])
def test_an_open_mask_gives_hodges_and_lehmanns_constant_regret(draws):
    p, wins = np.linspace(0, 1, 21)[:, None], np.arange(draws + 1)
    prices = regret_price(0, 1, wins=wins, draws=draws)
    regrets = (stats.binom.pmf(wins, draws, p) * (prices - p) ** 2).sum(axis=1)
    solution = solve_masked_lottery(0, 1, draws)
    assert solution.value == pytest.approx(1 / (4 * (1 + draws**0.5) ** 2), rel=1e-12)
    assert regrets == pytest.approx(solution.value, rel=1e-12)
    assert solution.rule == pytest.approx(prices, abs=1e-10)


def test_masks_and_draws_broadcast():
    found = regret_price([[0.25], [0.1]], [[0.75], [0.6]], wins=[0, 2], draws=[[0, 2], [0, 5]])
    np.testing.assert_allclose(found, [[0.5, 0.7], [0.35, 0.42357732]], atol=1e-8)
    assert regret_price(0, 1, "log", wins=1, draws=1) == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"low": 0.7}, "low must not be above high"),
        ({"high": 60}, "high must be between 0 and 1"),
        ({"wins": 3, "draws": 2}, "wins must not be above draws"),
        ({"draws": 1.5}, "whole number"),
        ({"draws": 101}, "between 0 and 100"),
        ({"rho": 0}, "rho must be between"),
        ({"loss": "brier"}, "Unknown loss"),
    ],
)
def test_impossible_lotteries_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        regret_price(**{"low": 0.1, "high": 0.6} | arguments)
