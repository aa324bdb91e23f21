"""Power utility, u(x) = sign(x) |x|^rho, and the values of lotteries under it.

Utilities are computed once for each distinct pair of a unit and a set of outcomes, its stakes.
"""

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.agents.base import Arrays, Tensors
from ambiguity_fit.tasks.lottery import OUTCOMES

_TINY = 1e-150


def prepare_outcomes(stakes: pd.DataFrame) -> Arrays:
    """Write what the predictions need as weighted sums of |x|^rho over each set of outcomes."""
    outcomes = stakes[OUTCOMES].to_numpy()
    better, worse, ref_prize, ref_other = np.eye(4)
    ref_p = stakes["ref_p"].to_numpy()[:, None]
    span = np.eye(4)[outcomes.argmax(axis=1)] - np.eye(4)[outcomes.argmin(axis=1)]
    reference = ref_p * ref_prize + (1 - ref_p) * ref_other
    weights = np.stack(np.broadcast_arrays(better - worse, worse - reference, span, worse))
    return {
        "stakes_unit": stakes["unit"].to_numpy(),
        "outcomes": outcomes.T,
        "log_sizes": np.log(np.where(outcomes == 0, 1, np.abs(outcomes))).T,
        "weights": (weights * np.sign(outcomes)).transpose(0, 2, 1),
    }


def _weighted_utilities(rho: TensorVariable, data: Tensors) -> list[TensorVariable]:
    """Return u(better) - u(worse), u(worse) - V_ref, u(best) - u(worst) and u(worse)."""
    sizes = pt.exp(rho[data["stakes_unit"]] * data["log_sizes"])
    return [(data["weights"][which] * sizes).sum(axis=0) for which in range(4)]


def value_advantage(m: TensorVariable, rho: TensorVariable, data: Tensors) -> TensorVariable:
    """Return (V - V_ref) / (u(best) - u(worst)), or 0 where all outcomes are equal."""
    gain, base, span, _ = _weighted_utilities(rho, data)
    span = pt.switch(span > 0, span, 1.0)
    return m * (gain / span)[data["row_stakes"]] + (base / span)[data["row_stakes"]]


def certainty_equivalent(m: TensorVariable, rho: TensorVariable, data: Tensors) -> TensorVariable:
    """Return the sure amount worth V, on the scale where worse is 0 and better is 1."""
    gain, _, _, floor = _weighted_utilities(rho, data)
    row = data["row_stakes"]
    value = m * gain[row] + floor[row]
    # V is exactly 0 on some masks, where the logarithm would spoil the gradient.
    log_size = pt.log(pt.maximum(pt.abs(value), _TINY))
    amount = pt.sign(value) * pt.exp(log_size / rho[data["stakes_unit"]][row])
    better, worse = data["outcomes"][0], data["outcomes"][1]
    return (amount - worse[row]) / (better - worse)[row]


def rho_matters(known: pd.DataFrame) -> np.ndarray:
    """Return, for trials with known probabilities, whether the prediction changes with rho."""
    p, ref_p = known["low"].to_numpy(), known["ref_p"].to_numpy()
    outcomes = known[OUTCOMES].to_numpy().T

    def advantage(rho: float) -> np.ndarray:
        u = np.sign(outcomes) * np.abs(outcomes) ** rho
        difference = p * u[0] + (1 - p) * u[1] - ref_p * u[2] - (1 - ref_p) * u[3]
        return difference / np.maximum(np.ptp(u, axis=0), _TINY)

    in_choice = (known["response"] == "choice") & (np.abs(advantage(1) - advantage(0.5)) > 1e-9)
    fair_coin = (p == 0.5) & (outcomes[0] == -outcomes[1])
    in_price = (known["response"] == "ce") & (p > 0) & (p < 1) & ~fair_coin
    return (in_choice | in_price).to_numpy()
