"""The cutoff and the value function, with and without an expert."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, logit

from ambiguity_fit.errors import InputError
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.theory.bandit import cutoffs
from ambiguity_fit.theory.checks import number, within

# Inside these bounds no intermediate result overflows or underflows.
SMALLEST, LARGEST = 1e-30, 1e30


def solve_bandit(
    *,
    r: float,
    theta_lo: float,
    theta_hi: float,
    sigma: float,
    delta: float,
    alpha: float,
    gamma: float = math.inf,
) -> "BanditSolution":
    """Solve the robust bandit problem.

    Args:
        r: The safe arm's payoff per unit of time.
        theta_lo: The risky arm's mean payoff in the bad state.
        theta_hi: Its mean payoff in the good state.
        sigma: The risky arm's noise.
        delta: The discount rate.
        alpha: Trust in the noise. Ambiguity aversion is 1 / alpha, so inf is a Bayesian.
        gamma: The noise of an expert's signal, or inf for no expert.
    """
    r = number("r", r, -LARGEST, LARGEST)
    theta_lo, theta_hi = checked_means(theta_lo, theta_hi)
    return BanditSolution(
        r,
        theta_lo,
        theta_hi,
        positive("sigma", sigma),
        positive("delta", delta),
        positive("alpha", alpha, infinity="a Bayesian"),
        positive("gamma", gamma, infinity="no expert"),
    )


def checked_means(theta_lo: float, theta_hi: float) -> tuple[float, float]:
    """Return the risky arm's two means, which must be finite and in order."""
    low = number("theta_lo", theta_lo, -LARGEST, LARGEST)
    high = number("theta_hi", theta_hi, -LARGEST, LARGEST)
    if high <= low:
        raise InputError(f"theta_hi must be above theta_lo, but they are {high:g} and {low:g}.")
    positive("theta_hi - theta_lo", high - low)
    return low, high


def positive(name: str, value: float, infinity: str = "") -> float:
    """Return a positive number. It may be inf if `infinity` says what that stands for."""
    if isinstance(value, Real) and not float(value) > 0:
        hint = f" Use inf for {infinity}." if infinity else ""
        raise InputError(f"{name} must be above 0, but is {value:g}.{hint}")
    if infinity and number(name, value, 0, math.inf) == math.inf:
        return math.inf
    return number(name, value, SMALLEST, LARGEST)


@dataclass(frozen=True)
class BanditSolution:
    """A solved bandit. Names that start with `expert` use gamma, and the others ignore it.

    Beliefs are chances of theta_hi. Values are average flows, in the units of r.
    """

    r: float
    theta_lo: float
    theta_hi: float
    sigma: float
    delta: float
    alpha: float
    gamma: float

    @property
    def spread(self) -> float:
        """theta_hi - theta_lo."""
        return self.theta_hi - self.theta_lo

    @property
    def ambiguity_cost(self) -> float:
        """A, the flow of payoff that distrust takes from the risky arm."""
        return float(cutoffs.ambiguity_cost(self.sigma, self.delta, self.alpha))

    @property
    def worst_case_drift(self) -> float:
        """What the adversary adds to the risky arm's payoff per unit of time, while it is played.

        It is -2A. The entropy penalty pays half of it back, which leaves the ambiguity cost A.
        """
        return 0.0 - 2 * self.ambiguity_cost  # a Bayesian's is 0, not -0

    @property
    def eta(self) -> float:
        """The myopic cutoff. At 1 or more she never plays risky; at 0 or less, always."""
        return float(cutoffs.myopic_cutoff(self.r, self.theta_lo, self.spread, self.ambiguity_cost))

    @property
    def exponent(self) -> float:
        """lambda."""
        return 1 + self._excess(self.sigma)

    @property
    def expert_exponent(self) -> float:
        """Lambda."""
        return 1 + self._excess(self.sigma, self.gamma)

    @property
    def cutoff(self) -> float:
        """The belief above which she plays risky, without an expert."""
        return float(expit(self._cutoff_log_odds(math.inf)))

    @property
    def expert_cutoff(self) -> float:
        """The belief above which she plays risky, with the expert."""
        return float(expit(self._cutoff_log_odds(self.gamma)))

    def myopic_value(self, belief: ArrayLike) -> Floats:
        """Return the better arm's flow, which is the value if nothing can be learnt."""
        return np.maximum(self.r, self._risky_flow(within("belief", belief)))

    def value(self, belief: ArrayLike) -> Floats:
        """Return the value without an expert."""
        return self.r + self._gain(logit(within("belief", belief)), math.inf)

    def expert_value(self, belief: ArrayLike) -> Floats:
        """Return the value with the expert."""
        return self.r + self._gain(logit(within("belief", belief)), self.gamma)

    def drift(self, belief: ArrayLike) -> Floats:
        """Return the worst-case drift at each belief. It is 0 while she plays the safe arm."""
        return self._drift(belief, math.inf)

    def expert_drift(self, belief: ArrayLike) -> Floats:
        """Return the worst-case drift at each belief, with the expert."""
        return self._drift(belief, self.gamma)

    def surplus(self, belief: ArrayLike) -> Floats:
        """Return what the expert adds to the value."""
        return self._surplus(logit(within("belief", belief)))

    def peak_surplus(self) -> tuple[float, float]:
        """Return the belief at which the expert adds most, and that surplus.

        The belief is NaN if the surplus is too small for its peak to be told from rounding.
        """
        if self.gamma == math.inf or not 0 < self.eta < 1:
            return math.nan, 0.0
        # The surplus rises up to the cutoff, and may peak at any distance above it.
        grid = self._cutoff_log_odds(math.inf) + np.geomspace(1e-12, 1e3, 3000)
        best = int(np.argmax(self._surplus(grid)))
        left, right = grid[max(best - 1, 0)], grid[min(best + 1, grid.size - 1)]
        peak = scipy.optimize.minimize_scalar(
            lambda x: -self._surplus(x), bounds=(left, right), options={"xatol": 1e-12}
        )
        surplus = abs(float(peak.fun))
        return float(expit(peak.x)) if surplus > 1e-10 * self.spread else math.nan, surplus

    def _excess(self, noise: float, gamma: float = math.inf) -> float:
        return float(cutoffs.exponent_excess(self.spread, noise, self.delta, gamma))

    def _cutoff_log_odds(self, gamma: float) -> float:
        bonus = cutoffs.exploration_bonus(self.spread, self.sigma, self.delta, gamma)
        return float(cutoffs.cutoff_log_odds(self.eta, bonus))

    def _drift(self, belief: ArrayLike, gamma: float) -> Floats:
        is_risky = logit(within("belief", belief)) > self._cutoff_log_odds(gamma)
        return np.where(is_risky | (self.eta <= 0), self.worst_case_drift, 0.0)

    def _risky_flow(self, belief: Floats) -> Floats:
        return self.theta_lo + self.spread * belief - self.ambiguity_cost

    def _surplus(self, log_odds: Floats) -> Floats:
        return np.maximum(self._gain(log_odds, self.gamma) - self._gain(log_odds, math.inf), 0)

    def _gain(self, log_odds: Floats, gamma: float) -> Floats:
        """Return the value minus r."""
        eta, belief = self.eta, expit(log_odds)
        if not 0 < eta < 1:
            return self.spread * np.maximum(belief - eta, 0)
        cutoff = self._cutoff_log_odds(gamma)
        k = (self.sigma / gamma) ** 2
        sacrifice = eta * (1 - eta) / (self._excess(self.sigma, gamma) + (1 - eta))

        # Clamp each branch at the cutoff where it is unused, so that it cannot overflow.
        above, below = np.maximum(log_odds, cutoff), np.minimum(log_odds, cutoff)
        decay = self._excess(self.sigma / math.sqrt(1 + k)) * (above - cutoff)
        option = np.exp(log_expit(-above) - log_expit(-cutoff) - decay)
        risky = belief - eta + (1 + k) * sacrifice * option
        safe = 0.0
        if k > 0:
            decay = self._excess(gamma) * (cutoff - below)
            safe = k * sacrifice * np.exp(log_expit(below) - log_expit(cutoff) - decay)
        return self.spread * np.maximum(np.where(log_odds > cutoff, risky, safe), 0)
