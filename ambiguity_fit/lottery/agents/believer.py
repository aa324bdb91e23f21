"""What lottery agents with a belief about the hidden odds share."""

import math
from collections.abc import Collection
from typing import cast

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import POSITIVE, SHARE, Constants, Decision, Option, Parameter
from ambiguity_fit.lottery.agents.base import LotteryAgent, masked_options, urn_index
from ambiguity_fit.lottery.agents.power_mean_op import PowerMean, UniformPowerMean
from ambiguity_fit.lottery.theory.fenced_beta import with_margin
from ambiguity_fit.lottery.theory.nodes import Nodes, lay_nodes
from ambiguity_fit.lottery.theory.uniform_mean import uniform_terms
from ambiguity_fit.numerics.arrays import Arrays, Tensors, distinct


def _belief(name: str, meaning: str, prior: str, uniform: float) -> Parameter:
    domain = SHARE if name == "belief_mean" else POSITIVE
    return Parameter(name, meaning, prior, uniform, domain, index="urn")


BELIEFS = (
    _belief("belief_mean", "believed share of the urn's first colour", "LogitNormal(0, 1)", 0.5),
    _belief(
        "belief_concentration",
        "belief_a + belief_b; 2 is as vague as a uniform belief",
        f"LogNormal({math.log(4):.7g}, 1)",
        2.0,
    ),
    _belief("belief_a", "first shape of the Beta belief", f"LogNormal({math.log(2):.7g}, 1)", 1.0),
    _belief("belief_b", "second shape of the Beta belief", f"LogNormal({math.log(2):.7g}, 1)", 1.0),
)

MARGIN = Option(
    "margin",
    "beliefs stop this far short of certainty, as 0.01 turns the mask [0, 1] into [0.01, 0.99]",
    default=0.01,
    limits=(0.0, 0.25),
)


class Believer(LotteryAgent):
    """A lottery agent that holds a Beta belief about each urn, fenced to the mask."""

    options = (MARGIN,)
    uses_draws = True

    def parameters(self, responses: Collection[str]) -> tuple[Parameter, ...]:
        return (*super().parameters(responses), *BELIEFS)

    def prepare_masks(self, masks: pd.DataFrame, constants: Constants) -> Arrays:
        low, high = with_margin(
            masks["low"].to_numpy(), masks["high"].to_numpy(), constants["margin"]
        )
        is_uniform = all(constants.get(name) == 1 for name in ("belief_a", "belief_b"))
        if is_uniform and constants["margin"] > 0 and "hits" not in masks:
            return {"uniform_terms": uniform_terms(low, high)}
        beliefs, belief = lay_beliefs(masks)
        return beliefs | lay_nodes(low, high, belief, masks["unit"].to_numpy())._asdict()

    def power_mean(self, phi: TensorVariable, params: Tensors, data: Tensors) -> TensorVariable:
        """Return E[p^phi]^(1/phi) under each mask's belief, for one phi per unit."""
        if "uniform_terms" in data:
            return UniformPowerMean()(phi[data["mask_unit"]], data["uniform_terms"])[0]
        a, b = belief_shapes(params, data)
        return PowerMean()(phi, a, b, *(data[name] for name in Nodes._fields))[0]

    def decide(self, stimuli: pd.DataFrame) -> list[Decision]:
        masked = masked_options(stimuli)
        if masked.empty:
            informed, reason = False, "no trial has a mask"
        elif (masked["urn"] != "").any():
            informed, reason = True, "the trials have urn labels"
        elif np.ptp(masked["low"] + masked["high"]) > 1e-9:
            informed, reason = True, "the midpoints of the masks vary"
        elif "hits" in masked:
            informed, reason = True, "people saw draws"
        else:
            informed, reason = False, "there are no urn labels, and all masks have one midpoint"
        uniform = {belief.name: cast(float, belief.typical) for belief in BELIEFS}
        return [*super().decide(stimuli), Decision("beliefs", uniform, informed, reason)]

    def advise(self, parameter: str, partners: Collection[str], stimuli: pd.DataFrame) -> str:
        if not any(name.startswith("belief") for name in (parameter, *partners)):
            return super().advise(parameter, partners, stimuli)
        masked = masked_options(stimuli)
        colours = masked.groupby("urn", observed=True)["mirrored"].nunique()
        if partners and (colours < 2).any():
            return (
                "With bets on one colour of an urn, optimism about that colour looks the same as "
                "liking ambiguity. Bets on the other colour would fix it. If you cannot collect "
                "them, fix a belief_mean in the Model and report that as an assumption."
            )
        return (
            "Masks with varied midpoints and widths tell more about a belief. If you cannot "
            "collect them, fix the belief in the Model and report that as an assumption."
        )


def lay_beliefs(masks: pd.DataFrame) -> tuple[Arrays, np.ndarray]:
    """Return each distinct colour of an urn with its draws, and which of them each mask has."""
    side = 2 * urn_index(masks) + masks["mirrored"].to_numpy()
    keys = masks.filter(["hits", "misses"]).assign(side=side)
    beliefs, belief = distinct(keys, list(keys.columns))
    seen = {"belief_seen": beliefs[["hits", "misses"]].to_numpy().T} if "hits" in masks else {}
    return {"belief_sides": beliefs["side"].to_numpy(), **seen}, belief


def belief_shapes(params: Tensors, data: Tensors) -> tuple[TensorVariable, TensorVariable]:
    """Return the two shapes of each belief of `lay_beliefs`, after its draws."""
    shapes = pt.stack([params["belief_a"], params["belief_b"]], axis=1)
    a, b = (side.ravel()[data["belief_sides"]] for side in (shapes, shapes[:, ::-1]))
    if "belief_seen" in data:
        return a + data["belief_seen"][0], b + data["belief_seen"][1]
    return a, b
