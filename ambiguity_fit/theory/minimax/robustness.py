"""How the minimax rule fares when the signals have one true precision."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit, logit, logsumexp

from ambiguity_fit.errors import InputError
from ambiguity_fit.theory.checks import number
from ambiguity_fit.theory.minimax.games import Chances, state_chances
from ambiguity_fit.theory.minimax.losses import NAMED
from ambiguity_fit.theory.minimax.rules import informative_atom
from ambiguity_fit.theory.minimax.solution import MinimaxSolution


@dataclass(frozen=True)
class Robustness:
    """Mean squared errors about the state, as natural logs because they underflow at large n.

    The oracle knows the precision. `price` is the rule's error minus the oracle's.
    """

    log_error: float
    log_oracle_error: float
    price: float


@dataclass(frozen=True)
class InferenceBias:
    """The chances that the rule moves from the prior less than an oracle, more, or as much."""

    under: float
    over: float
    equal: float


def price_of_robustness(solution: MinimaxSolution, precision: float) -> Robustness:
    """Compare the rule's mean squared error with an oracle's, summing over every count."""
    truth = _truth(solution, precision)

    def log_error(report: np.ndarray) -> float:
        in_one = log_expit(truth.log_odds) + 2 * log_expit(-report)
        in_zero = log_expit(-truth.log_odds) + 2 * log_expit(report)
        return float(logsumexp(truth.log_mass + np.logaddexp(in_one, in_zero)))

    oracle = log_error(truth.log_odds) if precision < 1 else -math.inf
    price = float(truth.regret(solution.log_odds, NAMED["squared"])[0])
    return Robustness(log_error(solution.log_odds), oracle, price)


def asymptotic_log_error(n: float, precision: float) -> float:
    """Return the large-n form of `Robustness.log_error`, for squared loss and a prior of 1/2.

    It falls with sqrt(n), where an oracle's falls with n. It holds for a fixed precision above
    1/2, once (2 precision - 1) sqrt(n) is large.
    """
    n, precision = number("n", n, 1, math.inf), number("precision", precision, 0.5, 1)
    if precision == 0.5:
        raise InputError("precision must be above 0.5. At 0.5 the error does not fall with n.")
    c, weight = informative_atom(math.inf, 0.5)
    constant = -2 * logit(weight) + 4 * c**2 + 32 * c**2 * precision * (1 - precision)
    return float(constant - 4 * c * (2 * precision - 1) * math.sqrt(n))


def inference_bias(solution: MinimaxSolution, precision: float) -> InferenceBias:
    """Return the chances of under- and over-inference. Tied counts move neither learner."""
    truth = _truth(solution, precision)
    start = logit(solution.prior)
    further = np.abs(solution.log_odds - start) - np.abs(truth.log_odds[0] - start)
    sides = np.where(np.abs(further) < 1e-9, 2, further > 0)
    chances = np.bincount(sides, np.exp(truth.log_mass[0]), minlength=3)
    under, over, equal = (chances / chances.sum()).tolist()
    return InferenceBias(under, over, equal)


def _truth(solution: MinimaxSolution, precision: float) -> Chances:
    if solution.game != "state" or solution.prior is None:
        raise InputError(
            f"A true precision needs a finite number of signals, not the {solution.game} game."
        )
    precisions = np.array([number("The true precision", precision, 0.5, 1)])
    return state_chances(int(solution.n), solution.prior, precisions, solution.at)
