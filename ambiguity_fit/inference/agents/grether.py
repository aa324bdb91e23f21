"""Grether's learner, who may give the prior and the signals too much or too little weight."""

from collections.abc import Collection
from typing import ClassVar

import numpy as np
import pandas as pd
from pytensor.tensor import TensorVariable
from scipy.special import logit

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.declarations import Constants, Decision, Parameter, Population
from ambiguity_fit.inference.agents.base import decide_lapse, unknown_signals
from ambiguity_fit.inference.agents.known_precision import STRENGTH
from ambiguity_fit.numerics.arrays import Arrays, Tensors

_WEIGHTS = (
    Parameter(
        "prior_weight",
        "weight of the prior's log-odds; 1 is Bayesian, and below 1 neglects the base rate",
        Population("x", "Normal(1, 1)", "HalfNormal(0.5)"),
        typical="Normal(0.8, 0.2)",
    ),
    Parameter(
        "signal_weight",
        "weight of signals whose strength was told; 1 is Bayesian, and below 1 under-infers",
        Population("x", "Normal(1, 1)", "HalfNormal(0.5)"),
        typical="Normal(0.6, 0.2)",
    ),
    STRENGTH,
)


class Grether(Agent):
    name = "grether"
    task = "inference"
    summary = (
        "log-odds = prior_weight * logit(prior) + strength * (2k - n) or, where the signals' "
        "strength is told, + signal_weight * Bayes' evidence"
    )
    in_prose = (
        "We used a weighted form of Bayes' rule (Grether, 1980). In it, the log-odds of a "
        "person's report are a weighted sum of the prior's log-odds and the evidence of the "
        "signals."
    )
    references: ClassVar = {
        "Grether, 1980": (
            "Grether, D. M. (1980). Bayes rule as a descriptive model: The representativeness "
            "heuristic. The Quarterly Journal of Economics, 95(3), 537-557. "
            "https://doi.org/10.2307/1885092"
        ),
    }
    prior_weight, signal_weight, strength = _WEIGHTS

    def prepare(self, rows: pd.DataFrame, response: str, constants: Constants) -> Arrays:
        lead = (2.0 * rows["k"] - rows["n"]).mask(rows["told"], 0)
        return {"terms": np.stack([logit(rows["prior"]), rows["evidence"], lead])}

    def predict(
        self, params: Tensors, data: Tensors, response: str, constants: Constants
    ) -> TensorVariable:
        prior, told, unknown = (
            params[weight.name][data["unit"]] * data["terms"][which]
            for which, weight in enumerate(_WEIGHTS)
        )
        return prior + told + unknown

    def decide(self, stimuli: pd.DataFrame) -> list[Decision]:
        lacking = {
            "prior_weight": "every prior is 0.5",
            "signal_weight": "no trial tells the signals' strength",
            "strength": "no trial has signals of unknown strength",
        }
        return [
            Decision(name, {name: 1.0}, False, reason)
            for name, reason in lacking.items()
            if not self.bears_on(name, stimuli).any()
        ] + decide_lapse(stimuli)

    def bears_on(self, parameter: str, stimuli: pd.DataFrame) -> pd.Series:
        if parameter == "prior_weight":
            return stimuli["prior"] != 0.5
        return stimuli["told"] if parameter == "signal_weight" else unknown_signals(stimuli)

    def advise(self, parameter: str, partners: Collection[str], stimuli: pd.DataFrame) -> str:
        if parameter not in (weight.name for weight in _WEIGHTS):
            return ""
        return "Priors far from 0.5, with signals both for and against them, tell most."
