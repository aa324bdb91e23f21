"""The built-in bandit designs. A design has one row for each round."""

import itertools
import math

import pandas as pd

from ambiguity_fit.declarations import Truth
from ambiguity_fit.tasks.base import Design

_TRUTH: dict[str, Truth] = {
    "alpha": f"LogNormal({math.log(0.4):.7g}, 0.7)",
    "sensitivity": f"LogNormal({math.log(20):.7g}, 0.3)",
    "lapse": 0.01,
}


def _rounds(repeats: int) -> pd.DataFrame:
    conditions = list(itertools.product((0.15, 0.65), (0.3, 0.6), (0.4, 0.8)))
    return pd.DataFrame(
        [
            (str(number), r, 0.0, 1.0, sigma, p0, 0.9, 0.05, "arm")
            for number, (r, sigma, p0) in enumerate(conditions * repeats, start=1)
        ],
        columns=["round", "r", "theta_lo", "theta_hi", "sigma", "p0", "delta", "dt", "response"],
    )


def _alone() -> Design:
    rounds = _rounds(5).assign(quit_final=1)
    return Design("40 bandit rounds in 8 conditions, where quitting is final", rounds, _TRUTH)


def _with_expert() -> Design:
    rounds = _rounds(6)
    advised = rounds.index // 8 % 2 == 1
    rounds = rounds.assign(gamma=pd.Series(0.5, rounds.index[advised]), quit_final=1 - advised)
    return Design("48 bandit rounds, half with an expert and free switching", rounds, _TRUTH)


BANDIT_DESIGNS = {"bandit": _alone, "bandit-expert": _with_expert}
