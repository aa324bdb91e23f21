"""What lottery agents with a belief about the hidden odds share."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import POSITIVE, Constants, Decision, Option, Parameter
from ambiguity_fit.lottery.agents import learning
from ambiguity_fit.lottery.agents.base import LotteryAgent
from ambiguity_fit.lottery.agents.events import BELIEF_MEAN, equal_shares
from ambiguity_fit.lottery.agents.masks import masked_options, urn_index
from ambiguity_fit.lottery.agents.power_mean_op import PowerMean, UniformPowerMean
from ambiguity_fit.lottery.events import decoded
from ambiguity_fit.lottery.theory.fenced_beta import with_margin
from ambiguity_fit.lottery.theory.nodes import Nodes, lay_nodes
from ambiguity_fit.lottery.theory.tilted_mean import TiltedMean
from ambiguity_fit.lottery.theory.uniform_mean import uniform_terms
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors, distinct
from ambiguity_fit.numerics.beta_nodes import beta_nodes


def _belief(name: str, meaning: str, prior: str, uniform: float) -> Parameter:
    return Parameter(name, meaning, prior, uniform, POSITIVE, index="urn")


BELIEFS = (
    _belief(
        "belief_concentration",
        "belief_a + belief_b; 2 is as vague as a uniform belief",
        f"LogNormal({math.log(4):.7g}, 1)",
        2.0,
    ),
    _belief("belief_a", "first shape of the Beta belief", f"LogNormal({math.log(2):.7g}, 1)", 1.0),
    _belief("belief_b", "second shape of the Beta belief", f"LogNormal({math.log(2):.7g}, 1)", 1.0),
)
CONCENTRATION = BELIEFS[0]
_NODES = 48

MARGIN = Option(
    "margin",
    "beliefs stop this far short of certainty, as 0.01 turns the mask [0, 1] into [0.01, 0.99]",
    default=0.01,
    limits=(0.0, 0.25),
)


class Believer(LotteryAgent):
    """A lottery agent that holds a Beta belief about each urn, fenced to the mask."""

    options = (MARGIN,)
    uses_draws = holds_beliefs = True

    def parameters(self, responses: Collection[str]) -> tuple[Parameter, ...]:
        usual = super().parameters(responses)
        has_own = any(each.name == learning.MEMORY.name for each in usual)
        return (*usual, *BELIEFS, *([] if has_own else [learning.MEMORY]))

    def settle(self, options: Constants, stimuli: pd.DataFrame) -> Constants:
        return {**super().settle(options, stimuli), **learning.settle(stimuli)}

    def state_under(self, constants: Constants) -> Mapping[str, float]:
        return {**self.state, **learning.counts(constants)}

    def learns_from(self, steps: pd.DataFrame) -> pd.Series:
        has_seen = (steps.filter(like="seen_rank") >= 0).any(axis="columns")
        return super().learns_from(steps) if self.state else has_seen

    def update(self, params: Tensors, data: Tensors) -> Tensors:
        return learning.update(params, data)

    def in_words(self, parameters: Collection[str], stimuli: pd.DataFrame) -> list[str]:
        said = super().in_words(parameters, stimuli)
        return [*said, learning.IN_WORDS] if learning.settle(stimuli) else said

    def decide_under(self, options: Constants, stimuli: pd.DataFrame) -> list[Decision]:
        reason = f"people saw {'some' if 'feedback' in options else 'no'} outcomes of hidden odds"
        memory = Decision("memory", {"memory": 1.0}, "feedback" in options, reason)
        is_ours = learning.MEMORY in self.parameters(self.responses)
        return [*super().decide_under(options, stimuli), *([memory] if is_ours else [])]

    def adapt(self, parameter: Parameter, options: Constants) -> tuple[Parameter, ...]:
        if "events" in options and parameter in BELIEFS:
            return (replace(parameter, optional=True),) if parameter == CONCENTRATION else ()
        return super().adapt(parameter, options)

    def prepare_masks(self, masks: pd.DataFrame, constants: Constants) -> Arrays:
        if "feedback" in constants or ("events" in constants and "event" in masks):
            return lay_rules(masks, constants, np.log)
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
        if "rule_nodes" in data:
            m = pt.exp(tilted_mean(phi[data["mask_unit"]], params, data))
            return pt.switch(data["width"] > 0, m, data["low"])
        if "uniform_terms" in data:
            return UniformPowerMean()(phi[data["mask_unit"]], data["uniform_terms"])[0]
        a, b = belief_shapes(params, data)
        return PowerMean()(phi, a, b, *(data[name] for name in Nodes._fields))[0]

    def decide(self, stimuli: pd.DataFrame) -> list[Decision]:
        masked = masked_options(stimuli)
        if "event" in stimuli:
            reason = "one mask for each event cannot tell it from the attitude"
            vague = Decision(CONCENTRATION.name, {CONCENTRATION.name: 2.0}, False, reason)
            return [*super().decide(stimuli), vague]
        if masked.empty:
            informed, reason = False, "no trial has a mask"
        elif (masked["urn"] != "").any():
            informed, reason = True, "the trials have urn labels"
        elif np.ptp(masked["low"] + masked["high"]) > 1e-9:
            informed, reason = True, "the midpoints of the masks vary"
        elif "hits" in masked:
            informed, reason = True, "people saw draws"
        elif learning.settle(stimuli):
            informed, reason = True, "people saw outcomes"
        else:
            informed, reason = False, "there are no urn labels, and all masks have one midpoint"
        uniform = {belief.name: cast(float, belief.typical) for belief in (BELIEF_MEAN, *BELIEFS)}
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


def lay_rules(masks: pd.DataFrame, constants: Constants, g: Callable[[Floats], Floats]) -> Arrays:
    """Return a quadrature rule for each mask, with a function g of the chance at its nodes."""
    has_events = "events" in constants and "event" in masks
    described = masks[["low", "high"]].assign(event=masks["event"] if has_events else 0)
    cells, cell = distinct(described, list(described))
    # Draws sharpen a belief as the root of their number.
    draws = masks.filter(["hits", "misses"]).sum(axis=1).max() + constants.get("most_seen", 0)
    count = _NODES + 8 * math.ceil(math.sqrt(draws))
    sizes, shares = decoded(cells["event"].to_numpy())[1], equal_shares(cells)
    rules = [
        _rule(*each, constants["margin"], count, g)
        for each in zip(cells["low"], cells["high"], sizes, shares, strict=True)
    ]
    starts = np.cumsum([0, *(rule.shape[1] for rule in rules)])
    data = {
        "rule_nodes": np.hstack(rules),
        "rule_spans": np.array([starts[cell], starts[cell + 1]]),
    }
    if has_events:
        return data | {"event_count": np.maximum(sizes, 2.0)[cell], "has_event": sizes[cell] > 0}
    beliefs, belief = lay_beliefs(masks)
    return data | beliefs | {"mask_belief": belief}


def _rule(
    low: float, high: float, size: int, share: float, margin: float, count: int, g: Callable
) -> Floats:
    """The belief is about the chance itself or, for an event, about its share of what is hidden."""
    if low == high:
        return np.array([[g(low or 1e-300), 0, 0, 0, 0, 0]]).T
    fence: Any = (low, high) if not size else (0.0, 1.0)
    # Fencing more than two events would move their means, which then would not add up to 1.
    start, stop = with_margin(fence[0], fence[1], margin) if size <= 2 else fence
    at, terms = beta_nodes(float(start), float(stop), count)
    at = margin * share + (1 - margin) * at if size > 2 else at
    return np.vstack([g(low + (high - low) * at if size else at), terms])


def tilted_mean(theta: TensorVariable, params: Tensors, data: Tensors) -> TensorVariable:
    """Return ln E[exp(theta g)] / theta for each mask of `lay_rules`."""
    if "event_count" in data:
        total = data["event_count"]  # as under a uniform belief
        if CONCENTRATION.name in params:
            total = pt.switch(data["has_event"], params[CONCENTRATION.name][data["urn"]], total)
        a, b = total * data["share"], total * (1 - data["share"])
    else:
        a, b = (shape[data["mask_belief"]] for shape in belief_shapes(params, data))
    if "seen_hits" in data:
        a, b = a + data["seen_hits"], b + data["seen_misses"]
    return TiltedMean()(theta, a, b, data["rule_spans"], data["rule_nodes"])[0]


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
