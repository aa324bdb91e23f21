"""Nature's best mixture of a finite list of choices.

The regret of the best reply to a mixture is concave in the weights, and its gradient is the regret
at each choice. Newton's method maximises it, with non-negative least squares for each step.
"""

import numpy as np
import scipy

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.theory.minimax.games import Chances
from ambiguity_fit.theory.minimax.losses import Loss, difference

MOST_STEPS = 200


def best_weights(chances: Chances, loss: Loss, weights: Floats, tolerance: float) -> Floats:
    """Improve `weights` until no choice beats their regret by the share `tolerance`.

    This may stop short, so the caller must measure the gap.
    """
    regrets = reply_regrets(chances, loss, weights)
    for _ in range(MOST_STEPS):
        value = float(weights @ regrets)
        if value <= 0 or regrets.max() - value <= max(tolerance * value, loss.resolution / 10):
            break
        target = _newton_target(chances, loss, weights, regrets)
        step = _step_towards(chances, loss, weights, regrets, target)
        if step is None:
            break
        weights, regrets = step
    return weights


def interior_weights(chances: Chances, loss: Loss) -> Floats:
    """Approach the best mixture with every weight above zero, by a logarithmic barrier.

    This is for lists in which some outcomes come only from choices that Nature does not use.
    The reply to those outcomes is then set by the ratios of vanishing weights.
    """
    size = len(chances.log_mass)
    weights = np.full(size, 1 / size)
    for barrier in 10.0 ** -np.arange(11) / size:
        for _ in range(50):
            regrets = reply_regrets(chances, loss, weights)
            value = float(weights @ regrets)
            gradient = weights * (regrets / value - 1 - barrier * size) + barrier
            if np.abs(gradient).max() < barrier / 4:
                break
            root = weights[:, None] * _hessian_root(chances, loss, weights, value)
            curvature = root @ root.T + np.outer(weights, weights) + barrier * np.eye(size)
            growth = np.linalg.solve(curvature, gradient)
            growth -= weights @ growth
            weights = weights * (1 + growth / max(1, 2 * np.abs(growth).max()))
    return weights / weights.sum()


def reply_regrets(chances: Chances, loss: Loss, weights: Floats) -> Floats:
    """Return the regret, at each choice, of the best reply to a mixture."""
    return chances.regret(chances.mixed(weights).log_odds, loss)


def _hessian_root(chances: Chances, loss: Loss, weights: Floats, value: float) -> Floats:
    """Return the matrix M for which the Hessian in the weights is -value * M @ M.T."""
    mixed = chances.mixed(weights)
    log_scale = (loss.log_curvature(mixed.log_odds) - mixed.log_mass - np.log(value)) / 2
    scale = np.exp(np.minimum(chances.log_mass + log_scale, 300))
    return scale * difference(chances.log_odds, mixed.log_odds)


def _newton_target(chances: Chances, loss: Loss, weights: Floats, regrets: Floats) -> Floats:
    value = float(weights @ regrets)
    # The Hessian is huge where only a choice with no weight can give some outcome, so cap it.
    root = np.clip(_hessian_root(chances, loss, weights, value), -1e6, 1e6)
    excess = regrets / value - 1
    # The damping keeps the problem regular when choices outnumber outcomes.
    damping = np.sqrt(1e-3 * min(excess.max(), 1))
    size = weights.size
    triangle = np.linalg.qr(root.T, mode="r")
    matrix = np.vstack([triangle, damping * np.eye(size), np.ones(size)])
    wanted = np.concatenate([triangle @ weights, damping * weights + excess / damping, [1]])
    target, _ = scipy.optimize.nnls(matrix, wanted, maxiter=100 * size)
    return target / target.sum()


def _step_towards(
    chances: Chances, loss: Loss, weights: Floats, regrets: Floats, target: Floats
) -> tuple[Floats, Floats] | None:
    """Search the line to `target` by backtracking. Return the new weights and regrets, or None."""
    value, direction = weights @ regrets, target - weights
    slope = direction @ (regrets - value)
    if not slope > 0:
        return None
    for share in 0.5 ** np.arange(30):
        trial = (1 - share) * weights + share * target
        after = reply_regrets(chances, loss, trial)
        # Near the top the gain is lost in rounding, but the slope still shows an overshoot.
        holds = trial @ after >= value * (1 - 1e-11) - loss.resolution
        if holds and direction @ (after - value) >= -slope / 2:
            return trial, after
    return None
