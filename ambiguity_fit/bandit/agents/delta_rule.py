"""The bandit player who tracks the risky arm's payoff by a constant share of each surprise."""

from typing import Any, ClassVar

import pandas as pd
from pytensor.tensor import TensorVariable

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.bandit.agents.values import arm_values
from ambiguity_fit.declarations import SHARE, Constants, Parameter, Population
from ambiguity_fit.numerics.arrays import Arrays, Tensors, medians


class DeltaRule(Agent):
    name = "delta-rule"
    task, sequence = "bandit", "round"
    state: ClassVar = {"learnt": 0.0}  # how far the value has moved from where it opened
    summary = "moves the risky arm's value by a share of each prediction error"
    in_prose = (
        "We used a delta-rule model (Bush & Mosteller, 1951). In it, the risky arm's value starts "
        "at its expected payoff, and moves by a constant share of each prediction error."
    )
    references: ClassVar = {
        "Bush & Mosteller, 1951": (
            "Bush, R. R., & Mosteller, F. (1951). A mathematical model for simple learning. "
            "Psychological Review, 58(5), 313-323. https://doi.org/10.1037/h0054388"
        ),
    }
    rivals = ("robust-bandit", "kalman")
    learning_rate = Parameter(
        "learning_rate",
        "share of a prediction error by which the value moves",
        Population("expit(x)", "Normal(-1, 1.5)"),
        typical="LogitNormal(-1.5, 0.6)",
        domain=SHARE,
    )
    risky_bias = Parameter(
        "risky_bias",
        "value added to the risky arm, as a share of theta_hi - theta_lo",
        Population("x", "Normal(0, 0.5)", "HalfNormal(0.5)"),
        typical="Normal(0.05, 0.1)",
    )

    def learns_from(self, steps: pd.DataFrame) -> pd.Series:
        return (steps["choice"] == 1) | steps["has_signal"]

    def update(self, params: Tensors, data: Tensors) -> Tensors:
        rate, value = params["learning_rate"][data["unit"]], data["opening_lead"] + data["learnt"]
        error = data["choice"] * (data["payoff_lead"] - value)
        told = data["has_signal"] * (data["signal_lead"] - value - rate * error)
        return {"learnt": data["learnt"] + rate * (error + told), "prediction_error": error}

    def predict(
        self, params: Tensors, data: Tensors, response: str, constants: Constants
    ) -> TensorVariable:
        return data["opening_lead"] + data["learnt"] + params["risky_bias"][data["unit"]]

    def predicted(self, response: str, constants: Constants) -> str:
        return "the difference between the arms' values"

    def regressors(self, posterior: Any, stimuli: pd.DataFrame, table: pd.DataFrame) -> Arrays:
        if not self.is_current("regressors"):
            return super().regressors(posterior, stimuli, table)
        learnt = posterior.learnt(stimuli.assign(response="arm"))
        lead = stimuli["opening_lead"].to_numpy() + medians(learnt["learnt"])
        spread = (table["theta_hi"] - table["theta_lo"]).where(table["arm"].astype(float) == 1)
        error = spread.to_numpy() * medians(learnt["prediction_error"])
        return arm_values(posterior, stimuli, table, lead) | {"prediction_error": error}
