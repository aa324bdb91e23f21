"""The minimax-regret learner, and people who depart from her in two ways."""

import math
from typing import ClassVar

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.special import logit

from ambiguity_fit.declarations import Parameter, Population
from ambiguity_fit.errors import InputError
from ambiguity_fit.inference.agents.base import Learner
from ambiguity_fit.numerics.arrays import Arrays, Tensors, distinct
from ambiguity_fit.numerics.log_space import softplus
from ambiguity_fit.theory.minimax.rules import informative_atom

MOST_GAMES = 1_000
# With one or two signals Nature's precision is 1. This stands in for its infinite log-odds.
_CERTAIN = 1e6


class Minimax(Learner):
    name = "minimax"
    summary = "least worst-case regret over the signals' precision, at kappa = delta = 0"
    in_prose = (
        "We used a model of learning by minimax regret (Che et al., 2026). In it, a person who "
        "does not know how precise the signals are reports the probability whose worst-case "
        "regret is smallest. That amounts to Bayes' rule with signals that are either useless or "
        "informative. We let people depart from it in how strong informative signals seem "
        "(kappa), and in how likely they seem (delta)."
    )
    references: ClassVar = {
        "Che et al., 2026": (
            "Che, Y.-K., Li, L., & Luo, T. (2026). Learning against nature: Minimax regret and "
            "the price of robustness. arXiv:2602.15246."
        ),
    }
    kappa = Parameter(
        "kappa",
        "how strong informative signals seem, as the log of a factor; 0 is minimax",
        Population("x", "Normal(0, 1)"),
        typical="Normal(0, 0.4)",
        # Mixed signals move nobody who thinks them weak, nor anybody who expects them all to agree.
        two_peaks=True,
    )
    delta = Parameter(
        "delta",
        "shift in the log-odds that the signals are informative at all; 0 is minimax",
        Population("x", "Normal(0, 1)"),
        typical="Normal(0, 0.8)",
    )

    def prepare_signals(self, rows: pd.DataFrame) -> Arrays:
        # A prior and its complement share Nature's mixture. Without signals any mixture will do.
        nearer_zero = np.minimum(rows["prior"], 1 - rows["prior"]).round(13)
        rows = rows.assign(prior=nearer_zero.where(rows["n"] > 0, 0.5))
        games, game = distinct(rows, ["n", "prior"])
        if len(games) > MOST_GAMES:
            raise InputError(
                f"minimax solves a game for each pair of n and prior. These trials have "
                f"{len(games):,}, and the limit is {MOST_GAMES:,}. Round the priors, as to 0.01."
            )
        precision, weight = informative_atom(games["n"].clip(lower=1), games["prior"])
        atoms = np.stack([games["n"], np.minimum(logit(precision), _CERTAIN), logit(weight)])
        pairs, pair = distinct(rows.assign(game=game), ["unit", "game"])
        return {
            "pair_unit": pairs["unit"].to_numpy(),
            "atoms": atoms[:, pairs["game"]],
            "row_pair": pair,
            "counts": np.stack([rows["k"], rows["n"] - rows["k"]]).astype(float),
        }

    def evidence(self, params: Tensors, data: Tensors) -> TensorVariable:
        n, strength, informative = (data["atoms"][which] for which in range(3))
        unit, pair = data["pair_unit"], data["row_pair"]
        strength = pt.exp(params["kappa"])[unit] * strength
        # The log-odds that signals are informative, had every one of them matched the state.
        all_right = informative + params["delta"][unit]
        all_right += n * (math.log(2) - pt.log1p(pt.exp(-strength)))
        for_zero, for_one = (
            softplus(all_right[pair] - data["counts"][wrong] * strength[pair]) for wrong in (0, 1)
        )
        return for_one - for_zero
