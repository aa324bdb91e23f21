"""The ordinary Bayesian bandit player, who trusts the risky arm's noise."""

from typing import Any

import numpy as np
import pandas as pd
from pytensor.tensor import TensorVariable
from scipy.special import expit

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.bandit.agents.values import arm_values
from ambiguity_fit.declarations import Constants
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors, medians


def bayesian_advantage(stimuli: pd.DataFrame) -> pd.Series:
    """Return g - eta with no ambiguity cost. It is positive exactly above the Bayesian cutoff."""
    return expit(stimuli["log_odds"] + stimuli["bonus"]) - stimuli["break_even"]


class BayesBandit(Agent):
    name = "bayes-bandit"
    task = "bandit"
    summary = "plays the risky arm while the belief in it is above the Bayesian cutoff"
    in_prose = (
        "We used a Bayesian model of the two-armed bandit. In it, a person learns by Bayes' rule "
        "whether the risky arm is good, and prefers that arm while this belief is above the "
        "cutoff that is optimal in continuous time."
    )
    rivals = ("delta-rule", "kalman")

    def ignored(self, response: str, constants: Constants) -> list[str]:
        return ["share_left"] if self.is_current("aversion") else []

    def prepare(self, rows: pd.DataFrame, response: str, constants: Constants) -> Arrays:
        return {"advantage": bayesian_advantage(rows).to_numpy()}

    def predict(
        self, params: Tensors, data: Tensors, response: str, constants: Constants
    ) -> TensorVariable:
        return data["advantage"]

    def predicted(self, response: str, constants: Constants) -> str:
        return "the belief's distance from the cutoff"

    def aversion(self, posterior: Any, stimuli: pd.DataFrame) -> Floats:
        """Return draws of the weight that each trial gives to the cost of ambiguity."""
        return np.zeros((1, len(stimuli)))

    def regressors(self, posterior: Any, stimuli: pd.DataFrame, table: pd.DataFrame) -> Arrays:
        """Values are expected payoffs per unit of time, and leave out the worth of learning."""
        if not self.is_current("aversion"):
            return super().regressors(posterior, stimuli, table)
        aversion = self.aversion(posterior, stimuli)
        log_odds, distrust, cost = stimuli[["log_odds", "distrust", "cost"]].to_numpy().T
        belief = expit(log_odds + posterior.plan.constants.get("kappa", 0) * distrust * aversion)
        lead = medians(belief - cost * aversion) - stimuli["break_even"].to_numpy()
        return {"belief": medians(belief)} | arm_values(posterior, stimuli, table, lead)
