"""Nature's best mixture over an interval, with the duality gap that certifies it.

Any mixture's regret under its best reply is a lower bound on the game's value, and that reply's
worst regret is an upper bound. The search adds the peaks of regret to the mixture until the two
bounds meet.
"""

from dataclasses import dataclass, field

import numpy as np
import scipy
from scipy.special import softmax

from ambiguity_fit.errors import AmbiguityFitError, InputError
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.theory.minimax.games import Game
from ambiguity_fit.theory.minimax.losses import Loss
from ambiguity_fit.theory.minimax.weights import best_weights

TOLERANCE = 1e-9  # the largest gap accepted, as a share of the value
MOST_ROUNDS = 60


@dataclass(frozen=True)
class Mixture:
    """Nature's atoms and weights, their regret under the best reply, and where its regret peaks."""

    support: np.ndarray
    weights: Floats
    value: float
    gap: float
    peaks: Floats = field(default_factory=lambda: np.empty(0))


def find_equilibrium(game: Game, loss: Loss) -> Mixture:
    """Return a mixture whose gap is negligible, or raise an error."""
    support = np.unique(np.append(game.grid[::4], game.grid[-1]))
    weights = np.full(support.size, 1 / support.size)
    tolerance = 1e-3
    for _ in range(MOST_ROUNDS):
        weights = best_weights(game.chances(support), loss, weights, tolerance)
        mixture = _measured(game, loss, support[weights > 0], weights[weights > 0])
        require_measurable(mixture.value, loss)
        if mixture.gap < 1e-2 * mixture.value:
            polished = _polished(game, loss, mixture)
            if polished and is_solved(polished.value, polished.gap, loss):
                return polished
        if is_solved(mixture.value, mixture.gap, loss):
            return mixture
        support = np.union1d(mixture.support, mixture.peaks)
        weights = np.zeros(support.size)
        weights[np.searchsorted(support, mixture.support)] = mixture.weights
        tolerance = min(mixture.gap / mixture.value, 1) / 100
    raise unsolved(mixture.value, mixture.gap)


def is_solved(value: float, gap: float, loss: Loss) -> bool:
    """Say whether the bounds on the value have met."""
    return gap <= max(TOLERANCE * value, loss.resolution)


def require_measurable(value: float, loss: Loss) -> None:
    """Refuse a game whose regret is lost in rounding."""
    smallest = max(1e-200, 1e5 * loss.resolution)
    if not value > smallest:
        raise InputError(
            f"The regret in this game is below {smallest:.1g}, too small to compute under this "
            "loss. Give Nature more room, fewer signals or a prior nearer 1/2."
        )


def unsolved(value: float, gap: float) -> AmbiguityFitError:
    """Return the error for a search that ended with its bounds apart."""
    return AmbiguityFitError(
        f"The game was not solved: its value lies between {value:.12g} and {value + gap:.12g}, "
        "and the search could not close that gap. This happens when Nature's choices are almost "
        "the same, or a generator is not smooth."
    )


def _measured(game: Game, loss: Loss, support: Floats, weights: Floats) -> Mixture:
    chances = game.chances(support)
    rule = chances.mixed(weights).log_odds
    at_atoms = chances.regret(rule, loss)
    value = float(weights @ at_atoms)
    peaks, heights = _peaks(game, loss, rule)
    gap = max(heights.max(), at_atoms.max(), value) - value
    return Mixture(support, weights, value, float(gap), peaks)


def _peaks(game: Game, loss: Loss, rule: Floats) -> tuple[Floats, Floats]:
    """Return the places and heights of the rule's peaks of regret, refined between grid points."""
    grid = game.grid
    heights = game.chances(grid).regret(rule, loss)
    walled = np.pad(heights, 1, constant_values=-np.inf)
    is_peak = (heights > walled[:-2]) & (heights >= walled[2:]) & (heights >= heights.max() / 100)
    places = grid.copy()

    def depth(share: float, left: float, right: float) -> float:
        return -game.chances(np.array([left + share * (right - left)])).regret(rule, loss)[0]

    noise = max(1e-12 * heights.max(), loss.resolution / 10)
    for i in np.flatnonzero(is_peak).tolist():
        before, after = max(i - 1, 0), min(i + 1, grid.size - 1)
        if np.ptp(heights[before : after + 1]) <= noise:
            continue
        left, right = grid[before], grid[after]
        top = scipy.optimize.minimize_scalar(
            depth, bounds=(0, 1), args=(left, right), options={"xatol": 1e-6}
        )
        if -top.fun > heights[i] + noise:  # or rounding would pull a peak off the interval's end
            places[i] = left + top.x * (right - left)
        heights[i] = max(heights[i], -top.fun)
    return places[is_peak], heights[is_peak]


def _polished(game: Game, loss: Loss, mixture: Mixture) -> Mixture | None:
    """Keep one atom per peak, then solve for equal regrets and, inside the interval, zero slopes.

    The gap is quadratic in an atom's error, so a small gap alone fixes only half the atom's digits.
    """
    start, start_weights, inside = _merged(game, mixture)
    free, size = int(inside.sum()), start.size
    if size < 2:
        return None
    low, high = game.grid[[0, -1]]
    cell = np.interp(start[inside], game.grid, np.gradient(game.grid))
    step = np.minimum(cell, np.minimum(start[inside] - low, high - start[inside])) / 50

    def unpack(moves: Floats) -> tuple[Floats, Floats]:
        support = start.copy()
        support[inside] = np.clip(start[inside] + cell * moves[:free], low, high)
        return support, softmax(np.log(start_weights) + np.append(0, moves[free:]))

    def conditions(moves: Floats) -> Floats:
        support, weights = unpack(moves)
        beside = support[inside] + np.outer([-2, -1, 1, 2], step)
        chances = game.chances(np.append(support, np.clip(beside, low, high)))
        rule = chances.rows(np.arange(size)).mixed(weights).log_odds
        regrets = chances.regret(rule, loss) / mixture.value
        slopes = np.array([1, -8, 8, -1]) @ regrets[size:].reshape(4, free) * cell / (12 * step)
        return np.append(slopes, np.diff(regrets[:size]))

    unknowns = free + size - 1
    options = {"xtol": 1e-11, "eps": 1e-11, "factor": 1, "maxfev": 3 * unknowns + 30}
    # The solver sizes its steps by the unknowns, so they start from one and not from zero.
    solved = scipy.optimize.root(lambda x: conditions(x - 1), np.ones(unknowns), options=options)
    support, weights = unpack(solved.x - 1)
    if not (np.abs(solved.fun).max() < 1e-6 and (np.diff(support) > 0).all()):
        return None
    return _measured(game, loss, support, weights)


def _merged(game: Game, mixture: Mixture) -> tuple[Floats, Floats, np.ndarray]:
    """Pool the atoms nearest each peak. Return their places, weights, and which are interior."""
    nearest = np.abs(mixture.support[:, None] - mixture.peaks).argmin(axis=1)
    used, group = np.unique(nearest, return_inverse=True)
    weights = np.bincount(group, mixture.weights)
    places = np.bincount(group, mixture.weights * mixture.support) / weights
    peaks = mixture.peaks[used]
    low, high = game.grid[[0, -1]]
    margin = 1e-9 * (high - low)
    places = np.where((places > low + margin) & (places < high - margin), places, peaks)
    inside = (peaks > low + margin) & (peaks < high - margin)
    nearer_end = np.where(peaks - low < high - peaks, low, high)
    return np.where(inside, places, nearer_end), weights, inside
