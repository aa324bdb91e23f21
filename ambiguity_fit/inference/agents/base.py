"""What agents of the inference task share. Each predicts the log-odds of a report."""

from abc import abstractmethod
from collections.abc import Collection

import pandas as pd
from pytensor.tensor import TensorVariable
from scipy.special import logit

from ambiguity_fit.agents.base import Agent, numbers_in
from ambiguity_fit.declarations import Constants, Decision
from ambiguity_fit.numerics.arrays import Arrays, Tensors


class Learner(Agent):
    """An agent who gives the prior its due, and has a theory of signals of unknown precision.

    Where the signals' strength is told, nothing is ambiguous, and she follows Bayes' rule.
    """

    task = "inference"

    def prepare_signals(self, rows: pd.DataFrame) -> Arrays:
        """Precompute arrays from each row's `unit`, `n`, `k` and `prior`. By default, those."""
        return numbers_in(rows[["n", "k", "prior"]])

    @abstractmethod
    def evidence(self, params: Tensors, data: Tensors) -> TensorVariable:
        """Return what each row's signals add to the prior's log-odds: 0 where there are none."""

    def prepare(self, rows: pd.DataFrame, response: str, constants: Constants) -> Arrays:
        unknown = rows.assign(n=rows["n"].mask(rows["told"], 0), k=rows["k"].mask(rows["told"], 0))
        known = logit(rows["prior"]) + rows["evidence"]
        return {"known_log_odds": known.to_numpy(), **self.prepare_signals(unknown)}

    def predict(
        self, params: Tensors, data: Tensors, response: str, constants: Constants
    ) -> TensorVariable:
        return data["known_log_odds"] + self.evidence(params, data)

    def decide(self, stimuli: pd.DataFrame) -> list[Decision]:
        if unknown_signals(stimuli).any() or not self.is_built_in:
            return decide_lapse(stimuli)
        # Any valid value will do, as no prediction depends on it.
        parameters = self.parameters(self.responses)
        idle = {parameter.name: float(parameter.domain[0] == 0) for parameter in parameters}
        reason = "no trial has signals of unknown strength, so this agent follows Bayes' rule"
        return [Decision(" and ".join(idle), idle, False, reason), *decide_lapse(stimuli)]

    def bears_on(self, parameter: str, stimuli: pd.DataFrame) -> pd.Series:
        return unknown_signals(stimuli) | (not self.is_built_in)

    def advise(self, parameter: str, partners: Collection[str], stimuli: pd.DataFrame) -> str:
        if parameter not in (declared.name for declared in self.parameters(self.responses)):
            return ""
        return "Trials with small and large n, and both even and lopsided counts, tell most."


def unknown_signals(stimuli: pd.DataFrame) -> pd.Series:
    """Whether each trial has signals whose strength the subject was not told."""
    return ~stimuli["told"] & (stimuli["n"] > 0)


def decide_lapse(stimuli: pd.DataFrame) -> list[Decision]:
    """Leave lapses out where people can calculate the answer.

    Somebody who calculates on some trials and guesses on others is then either precise with many
    lapses or noisy with none. In real data those are two modes that no chain crosses between.
    """
    if not stimuli["told"].any():
        return []
    reason = "where strengths are told, lapses give people who sometimes calculate two rival fits"
    return [Decision("lapse and fifty_fifty", {"lapse": 0.0, "fifty_fifty": 0.0}, False, reason)]
