"""The bandit player who holds a Normal belief about the risky arm, and explores by its doubt."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.bandit.agents.values import arm_values
from ambiguity_fit.declarations import Constants, Decision, Parameter, Population
from ambiguity_fit.numerics.arrays import Arrays, Tensors


class Kalman(Agent):
    name = "kalman"
    task = "bandit"
    summary = "learns the risky arm's mean by a Kalman filter, and explores while it is in doubt"
    in_prose = (
        "We used a Kalman filter with directed and random exploration, after Gershman (2018). In "
        "it, the risky arm's value is the mean of a Normal belief, plus a multiple of that "
        "belief's standard deviation. The noise of choices grows as a power of the standard "
        "deviation."
    )
    references: ClassVar = {
        "Gershman (2018)": (
            "Gershman, S. J. (2018). Deconstructing the human algorithms for exploration. "
            "Cognition, 173, 34-42. https://doi.org/10.1016/j.cognition.2017.12.014"
        ),
    }
    rivals = ("robust-bandit", "delta-rule")
    directed_exploration = Parameter(
        "directed_exploration",
        "standard deviations of the belief that are added to the risky arm's value",
        Population("x", "Normal(0, 1)"),
        typical="Normal(0.5, 0.3)",
    )
    random_exploration = Parameter(
        "random_exploration",
        "the power of the belief's standard deviation that noise grows by; 0 is constant noise",
        Population("2*tanh(x)", "Normal(0, 0.5)", "HalfNormal(0.5)"),
        typical="Normal(0.5, 0.2)",
    )
    horizon = Parameter(
        "horizon",
        "how much more directed exploration there is at a round's start than at its end",
        Population("x", "Normal(0, 1)"),
        typical="Normal(0.5, 0.3)",
        optional=True,
        absent=0.0,
    )

    def decide(self, stimuli: pd.DataFrame) -> list[Decision]:
        is_known = bool(stimuli["share_left"].any())
        reason = f"{'some' if is_known else 'no'} rounds have a known length"
        return [Decision("horizon", {"horizon": 0.0}, is_known, reason)]

    def prepare(self, rows: pd.DataFrame, response: str, constants: Constants) -> Arrays:
        sd, left = rows["lead_precision"] ** -0.5, rows["share_left"]
        terms = {
            "mean": rows["lead_sum"] / rows["lead_precision"],
            "sd": sd,
            "log_sharpness": np.log(0.5 / sd),  # 0 before an even bet on the two arms' means
            "earliness": sd * (left - 0.5) * (left > 1e-9),
        }
        return super().prepare(rows.assign(**terms), response, constants)

    def predict(
        self, params: Tensors, data: Tensors, response: str, constants: Constants
    ) -> TensorVariable:
        unit = data["unit"]
        lead = data["mean"] + params["directed_exploration"][unit] * data["sd"]
        if "horizon" in params:
            lead += params["horizon"][unit] * data["earliness"]
        return lead * pt.exp(params["random_exploration"][unit] * data["log_sharpness"])

    def predicted(self, response: str, constants: Constants) -> str:
        return "the difference between the arms' values"

    def in_words(self, parameters: Any, stimuli: pd.DataFrame) -> list[str]:
        said = "The multiple changed linearly with the share of the round that was left."
        return [said] if "horizon" in parameters else []

    def regressors(self, posterior: Any, stimuli: pd.DataFrame, table: pd.DataFrame) -> Arrays:
        if not self.is_current("regressors"):
            return super().regressors(posterior, stimuli, table)
        terms, spread = self.prepare(stimuli, "arm", {}), table["theta_hi"] - table["theta_lo"]
        values = arm_values(posterior, stimuli, table, terms["mean"])
        error = (table["payoff"] / table["dt"] - values["value_risky"]).astype(float)
        return values | {
            "uncertainty": spread.to_numpy() * terms["sd"],
            "prediction_error": error.where(table["arm"].astype(float) == 1).to_numpy(),
        }
