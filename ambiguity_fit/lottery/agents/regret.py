"""A minimax-regret subject who prices masked lotteries."""

import pandas as pd
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import Constants, Option
from ambiguity_fit.lottery.agents.base import LotteryAgent
from ambiguity_fit.numerics.arrays import Arrays, Tensors
from ambiguity_fit.theory.minimax.prices import regret_price


class Regret(LotteryAgent):
    name = "regret"
    summary = "minimax regret: m is the estimate of p whose worst regret over the mask is least"
    in_prose = (
        "We used a minimax-regret model. In it, a person replaces a hidden chance by the estimate "
        "whose largest regret, over all the chances that the display allowed, is smallest."
    )
    uses_draws, believes_in_events = True, False
    options = (
        Option("log_loss", "regret is in log loss; in squared loss, m is the midpoint", False),
    )

    def prepare_masks(self, masks: pd.DataFrame, constants: Constants) -> Arrays:
        loss = "log" if constants["log_loss"] else "squared"
        hits, misses = masks.get("hits", 0), masks.get("misses", 0)
        price = regret_price(masks["low"], masks["high"], loss, wins=hits, draws=hits + misses)
        return {"estimate": price}

    def match(self, params: Tensors, data: Tensors) -> TensorVariable:
        return data["estimate"]
