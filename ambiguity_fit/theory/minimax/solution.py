"""Solving the games: n signals, their limit, or a masked lottery."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit, roots_jacobi

from ambiguity_fit.errors import InputError
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.theory.checks import number, whole, within
from ambiguity_fit.theory.minimax import games
from ambiguity_fit.theory.minimax.equilibrium import Mixture, find_equilibrium
from ambiguity_fit.theory.minimax.losses import Generator, Loss, as_loss
from ambiguity_fit.theory.minimax.weights import reply_regrets

MOST_SIGNALS = 1_000_000
MOST_DRAWS = 100
SMALLEST_PRIOR = 1e-12
NARROWEST = 1e-6


@dataclass(frozen=True, eq=False)
class MinimaxSolution:
    """A solved game. Its true value lies between `value` and `value + gap`.

    Attributes:
        game: "state", "limit", "lottery" or "experiments".
        n: The number of signals or draws, and inf in the limit.
        prior: The chance of state 1. A lottery has none.
        low, high: The bounds on Nature's choice.
        support, weights: Nature's mixture. Its atoms are precisions, values of c, chances of
            winning or positions in the list of experiments.
        at: The outcomes: counts, values of z, or rows of counts of each signal.
        log_odds: The report after each of them.
    """

    game: str
    n: float
    loss: str
    prior: float | None
    low: float
    high: float
    support: Floats
    weights: Floats
    value: float
    gap: float
    at: np.ndarray
    log_odds: Floats
    _regret: Callable[[Floats], Floats] = field(repr=False)

    @property
    def rule(self) -> Floats:
        """The probability reported after each outcome in `at`."""
        return expit(self.log_odds)

    def regret(self, choice: ArrayLike) -> Floats:
        """Return the rule's expected regret at each of Nature's choices."""
        choices = within("Nature's choice", choice, self.low, self.high)
        regrets = [self._regret(np.array([point]))[0] for point in choices.flat]
        return np.reshape(regrets, choices.shape)


def solve_minimax(
    n: float,
    prior: float = 0.5,
    loss: str | Generator = "squared",
    *,
    low: float = 0.5,
    high: float = 1.0,
) -> MinimaxSolution:
    """Find the rule with the least worst-case regret when the signals' precision is unknown.

    Args:
        n: The number of signals, or inf for the limit game.
        prior: The chance of state 1.
        loss: "squared", "log", or a smooth convex function of an array of probabilities.
        low, high: The bounds on the precision.
    """
    prior, scoring = checked_prior(prior), as_loss(loss)
    low, high = number("low", low, 0.5, 1), number("high", high, 0.5, 1)
    if low >= high:
        raise InputError(f"low must be below high, but they are {low:g} and {high:g}.")
    _require_room(low, high)
    if number("n", n, 1, math.inf) == math.inf:
        if (low, high) != (0.5, 1):
            raise InputError("The limit game has no bounds on the precision. Omit low and high.")
        return _solve_limit(prior, scoring)
    if n > MOST_SIGNALS:
        raise InputError(f"n is {n:,.0f}, above the limit of {MOST_SIGNALS:,}. Use n = inf.")
    n = int(whole("n", n, 1, MOST_SIGNALS))
    mixture = find_equilibrium(games.state_game(n, prior, low, high), scoring)
    chances = partial(games.state_chances, n, prior, counts=np.arange(n + 1.0))
    return best_reply("state", n, prior, (low, high), mixture, scoring, chances)


def solve_masked_lottery(
    low: float, high: float, n: float = 0, loss: str | Generator | Loss = "squared"
) -> MinimaxSolution:
    """Find the minimax-regret estimate of a chance in [low, high], after each count of wins.

    The n draws are with replacement. Nature's mixture need not be unique, but the rule is.
    """
    low, high, scoring = number("low", low), number("high", high), as_loss(loss)
    if low > high:
        raise InputError(f"low must not be above high, but they are {low:g} and {high:g}.")
    n = int(whole("n, the number of draws,", number("n", n, 0, math.inf), 0, MOST_DRAWS))
    game = games.lottery_game(n, low, high)
    if low == high:
        known = Mixture(game.grid, np.ones(1), 0.0, 0.0)
        solution = best_reply("lottery", n, None, (low, high), known, scoring, game.chances)
        return replace(solution, log_odds=np.full(n + 1, logit(low)))
    _require_room(low, high)
    mixture = _hodges_lehmann_mixture(game, n, scoring) or find_equilibrium(game, scoring)
    return best_reply("lottery", n, None, (low, high), mixture, scoring, game.chances)


def checked_prior(prior: float) -> float:
    """Return a prior that is far enough from certainty to compute with."""
    return number("prior", prior, SMALLEST_PRIOR, 1 - SMALLEST_PRIOR)


def _require_room(low: float, high: float) -> None:
    if round(high - low, 12) < NARROWEST:
        raise InputError(
            f"low and high are {high - low:.1g} apart, so that rounding would hide the regret. "
            f"Set them at least {NARROWEST:g} apart."
        )


def _solve_limit(prior: float, loss: Loss) -> MinimaxSolution:
    mixture = find_equilibrium(games.limit_game(prior), loss)

    def regret(strengths: Floats) -> Floats:
        # Far enough out, the regret is below the smallest float and stays there.
        strengths = np.minimum(strengths, 500)
        chances = games.limit_game(prior, max(games.LIMIT_REACH, strengths.max())).chances
        rule = chances(mixture.support).mixed(mixture.weights).log_odds
        return chances(strengths).regret(rule, loss)

    z = np.arange(-80, 81) / 10
    densities = partial(games.limit_chances, prior, z=z)
    solution = best_reply("limit", math.inf, prior, (0, math.inf), mixture, loss, densities)
    return replace(solution, at=z, _regret=regret)


def _hodges_lehmann_mixture(game: games.Game, n: int, loss: Loss) -> Mixture | None:
    """Return a mixture that forces the constant-regret rule, if the mask has room for it."""
    if loss.name != "squared" or n == 0:
        return None
    # Gauss-Jacobi nodes match the first n + 1 moments of the least favourable Beta prior, so they
    # have the same best reply.
    shape = math.sqrt(n) / 2 - 1
    nodes, weights = roots_jacobi((n + 3) // 2, shape, shape)
    support, weights = (1 + nodes) / 2, weights / weights.sum()
    if support[0] < game.grid[0] or support[-1] > game.grid[-1]:
        return None
    value = float(weights @ reply_regrets(game.chances(support), loss, weights))
    gap = abs(1 / (4 * (1 + math.sqrt(n)) ** 2) - value)
    return Mixture(support, weights, value, gap)


def best_reply(
    game: str,
    n: float,
    prior: float | None,
    bounds: tuple[float, float],
    mixture: Mixture,
    loss: Loss,
    chances: Callable[[Floats], games.Chances],
) -> MinimaxSolution:
    """Return the solution in which the agent replies to `mixture` by Bayes' rule."""
    rule = chances(mixture.support).mixed(mixture.weights).log_odds
    # Rounding grows with the number of signals, and as Nature's choices draw together.
    roundings = 100 + rule.size + 1 / max(bounds[1] - bounds[0], NARROWEST)
    rounding = loss.resolution + 1e-15 * roundings * mixture.value

    def regret(choices: Floats) -> Floats:
        truth = chances(choices)
        live = truth.log_mass.max(axis=0) > -750  # the other outcomes underflow
        possible = games.Chances(truth.log_mass[:, live], truth.log_odds[:, live])
        return possible.regret(rule[live], loss)

    return MinimaxSolution(
        game=game,
        n=n,
        loss=loss.name,
        prior=prior,
        low=bounds[0],
        high=bounds[1],
        support=mixture.support,
        weights=mixture.weights,
        value=mixture.value,
        gap=mixture.gap + rounding,
        at=np.arange(rule.size),
        log_odds=rule,
        _regret=regret,
    )
