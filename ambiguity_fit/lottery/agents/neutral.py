"""A subject who has beliefs about the hidden odds, and no attitude to their being hidden."""

import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.lottery.agents.believer import Believer
from ambiguity_fit.numerics.arrays import Tensors


class Neutral(Believer):
    name = "neutral"
    summary = "ambiguity neutral: m = E[p], over a Beta belief fenced to the mask"
    in_prose = (
        "We used a model with no attitude to ambiguity. In it, a person's belief about a hidden "
        "chance is a Beta distribution, truncated to the range of chances that the display "
        "allowed. The person treats the lottery like one whose known chance is the mean of that "
        "belief."
    )

    def match(self, params: Tensors, data: Tensors) -> TensorVariable:
        n_units = data["mask_unit"].max() + 1
        return self.power_mean(pt.ones((n_units,)), params, data)
