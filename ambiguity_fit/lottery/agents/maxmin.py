"""Gilboa and Schmeidler's max-min model, in the linear form that Levy fits."""

from typing import ClassVar

import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import Parameter, Population
from ambiguity_fit.lottery.agents.base import LotteryAgent
from ambiguity_fit.numerics.arrays import Tensors


class Maxmin(LotteryAgent):
    name = "maxmin"
    summary = "max-min: m = midpoint - aversion * width / 2"
    in_prose = (
        "We used the linear max-min model (Gilboa & Schmeidler, 1989; Levy et al., 2010). In it, "
        "a person treats a lottery with partly hidden odds like one with a known chance of p - "
        "aversion * A / 2, where p is the midpoint of the possible chances and A is the width of "
        "their range."
    )
    references: ClassVar = {
        "Gilboa & Schmeidler, 1989": (
            "Gilboa, I., & Schmeidler, D. (1989). Maxmin expected utility with non-unique prior. "
            "Journal of Mathematical Economics, 18(2), 141-153. "
            "https://doi.org/10.1016/0304-4068(89)90018-9"
        ),
        "Levy et al., 2010": (
            "Levy, I., Snell, J., Nelson, A. J., Rustichini, A., & Glimcher, P. W. (2010). Neural "
            "representation of subjective value under risk and ambiguity. Journal of "
            "Neurophysiology, 103(2), 1036-1047."
        ),
    }
    attitude = Parameter(
        "aversion",
        "ambiguity aversion; 0 is neutral, and 1 assumes the mask's worst edge",
        # tanh keeps m inside the mask, as REU does.
        Population("tanh(x)", "Normal(0, 1)"),
        typical="Normal(0.3, 0.2)",
    )

    def match(self, params: Tensors, data: Tensors) -> TensorVariable:
        aversion, midpoint = params["aversion"][data["mask_unit"]], data["midpoint"]
        if "share" in data:  # the neutral chance is nearer to one edge than to the other
            return midpoint - aversion * pt.switch(
                aversion > 0, midpoint - data["low"], data["high"] - midpoint
            )
        return midpoint - aversion * data["width"] / 2
