"""What all lottery agents share: the way from a matching probability to each response."""

from abc import abstractmethod
from collections.abc import Collection
from typing import ClassVar

import numpy as np
import pandas as pd
from pytensor.tensor import TensorVariable

from ambiguity_fit.agents.base import (
    POSITIVE,
    Agent,
    Arrays,
    Constants,
    Decision,
    Parameter,
    Population,
    Probe,
    Tensors,
    distinct,
)
from ambiguity_fit.agents.utility import (
    certainty_equivalent,
    prepare_outcomes,
    rho_matters,
    value_advantage,
)
from ambiguity_fit.tasks.lottery import OUTCOMES, RESPONSES

MASK = ["low", "high", "urn", "mirrored"]

RHO = Parameter(
    "rho",
    "curvature of utility, u(x) = sign(x) |x|^rho; below 1 is risk averse for gains",
    Population("3*expit(x)", "Normal(-1, 1)"),
    typical="LogNormal(-0.2, 0.3)",
    domain=POSITIVE,
)


class LotteryAgent(Agent):
    """An agent that turns each mask into a matching probability, and is otherwise EU."""

    task = "lottery"
    responses = RESPONSES
    attitude: ClassVar[Parameter | None] = None

    def prepare_masks(self, masks: pd.DataFrame, constants: Constants) -> Arrays:
        """Precompute arrays for distinct pairs of a `unit` and a MASK."""
        return {
            "mask_unit": masks["unit"].to_numpy(),
            "midpoint": ((masks["low"] + masks["high"]) / 2).to_numpy(),
            "width": (masks["high"] - masks["low"]).to_numpy(),
        }

    @abstractmethod
    def match(self, params: Tensors, data: Tensors) -> TensorVariable:
        """Return the matching probability of each pair given to `prepare_masks`."""

    def parameters(self, responses: Collection[str]) -> tuple[Parameter, ...]:
        attitude = (self.attitude,) if self.attitude else ()
        return attitude if set(responses) == {"matching_p"} else (*attitude, RHO)

    def prepare(self, rows: pd.DataFrame, response: str, constants: Constants) -> Arrays:
        masks, row_mask = distinct(rows, ["unit", *MASK])
        data = {"row_mask": row_mask, **self.prepare_masks(masks, constants)}
        if _needs_outcomes(response, constants):
            stakes, data["row_stakes"] = distinct(rows, ["unit", "ref_p", *OUTCOMES])
            data |= prepare_outcomes(stakes)
        return data

    def predict(
        self, params: Tensors, data: Tensors, response: str, constants: Constants
    ) -> TensorVariable:
        m = self.match(params, data)[data["row_mask"]]
        if not _needs_outcomes(response, constants):
            return m
        valued = certainty_equivalent if response == "ce" else value_advantage
        return valued(m, params["rho"], data)

    def decide(self, stimuli: pd.DataFrame) -> list[Decision]:
        if RHO not in self.parameters(set(stimuli["response"])):
            return []
        informed = bool(rho_matters(stimuli[stimuli["low"] == stimuli["high"]]).any())
        reason = f"{'some trials' if informed else 'no trials'} with known probabilities bear on it"
        return [Decision("rho", {"rho": 1.0}, informed, reason)]

    def probe(self, stimuli: pd.DataFrame) -> Probe | None:
        masked = stimuli[stimuli["low"] < stimuli["high"]]
        if self.attitude is None or masked.empty:
            return None
        low, high = masked["low"].to_numpy(), masked["high"].to_numpy()
        widest = np.lexsort((low, np.abs(low + high - 1).round(9), (low - high).round(9)))[0]
        midpoint = (low[widest] + high[widest]) / 2
        return Probe(
            name="premium",
            meaning="percentage points of winning chance given up to avoid the mask "
            f"[{low[widest]:g}, {high[widest]:g}], under a uniform belief",
            parameter=self.attitude.name,
            stimulus=masked.iloc[[widest]].assign(
                urn=pd.Categorical([""]), mirrored=False, response="matching_p"
            ),
            others={"belief_a": 1.0, "belief_b": 1.0},
            restate=lambda m: 100 * (midpoint - m),
        )

    def advise(self, parameter: str, partners: Collection[str], stimuli: pd.DataFrame) -> str:
        if self.attitude and parameter == self.attitude.name:
            if (stimuli["low"] == stimuli["high"]).all():
                return "No trial has a mask, so check the columns that give the masks."
            if "rho" in partners:
                return "Trials with known probabilities, at several prizes, would separate them."
        if parameter == "rho":
            return "More trials with known probabilities, at several prizes, would determine it."
        return ""


def _needs_outcomes(response: str, constants: Constants) -> bool:
    return response == "choice" or (response == "ce" and constants.get("rho") != 1)
