"""A Bayesian who is sure of the signals' precision."""

import pandas as pd
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import POSITIVE, Parameter, Population
from ambiguity_fit.inference.agents.base import Learner
from ambiguity_fit.numerics.arrays import Arrays, Tensors

STRENGTH = Parameter(
    "strength",
    "log-odds that one signal of unknown precision is taken to be worth",
    Population("exp(x)", "Normal(-1, 1.5)"),
    typical="LogNormal(-1.2, 0.4)",
    domain=POSITIVE,
)


class KnownPrecision(Learner):
    name = "known-precision"
    summary = "sure of one precision: log-odds = logit(prior) + strength * (2k - n)"
    in_prose = (
        "We used a Bayesian model in which a person is sure of how precise the signals are. "
        "Unless that precision was told, each signal moves the log-odds of the report by the same "
        "amount (strength)."
    )
    strength = STRENGTH

    def prepare_signals(self, rows: pd.DataFrame) -> Arrays:
        return {"lead": (2.0 * rows["k"] - rows["n"]).to_numpy()}

    def evidence(self, params: Tensors, data: Tensors) -> TensorVariable:
        return params["strength"][data["unit"]] * data["lead"]
