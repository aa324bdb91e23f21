"""The manual's learner, and a design for it."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

import ambiguity_fit as af


class TwoArms(af.Agent):
    """Learns the value of each of two arms by a delta rule."""

    task, columns, sequence = "choices", ("reward_1", "reward_0"), "block"
    state: ClassVar = {"q1": 0.5, "q0": 0.5}
    rate = af.Parameter("rate", "learning rate", af.Population("expit(x)", "Normal(0, 1)"))

    def predict(self, params: Any, data: Any, response: str, constants: Any) -> Any:
        return data["q1"] - data["q0"]

    def update(self, params: Any, data: Any) -> Any:
        rate, took = params["rate"][data["unit"]], data["choice"]
        one, other = data["reward_1"] - data["q1"], data["reward_0"] - data["q0"]
        return {"q1": data["q1"] + rate * took * one, "q0": data["q0"] + rate * (1 - took) * other}


def arms(blocks: int, length: int) -> pd.DataFrame:
    """One arm pays three times in four and the other once, and they swap every 20 trials."""
    trial, rng = np.arange(blocks * length), np.random.default_rng(1)
    chance = np.where(trial // 20 % 2, 0.75, 0.25)
    paid = 1.0 * (rng.random((2, len(trial))) < [chance, 1 - chance])
    return pd.DataFrame({"block": trial // length, "reward_1": paid[0], "reward_0": paid[1]})
