"""Ambiguity as an exponent on the chance of winning, as in hBayesDM's cra_exp."""

from typing import ClassVar

from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import Parameter, Population
from ambiguity_fit.lottery.agents.base import LotteryAgent
from ambiguity_fit.numerics.arrays import Tensors


class LevyExp(LotteryAgent):
    name = "levy-exp"
    summary = "exponential: m = midpoint^(1 + aversion * width)"
    in_prose = (
        "We used the exponential model of ambiguity (Hsu et al., 2005). In it, a person treats a "
        "lottery with partly hidden odds like one with a known chance of p^(1 + aversion * A), "
        "where p is the midpoint of the possible chances and A is the width of their range."
    )
    references: ClassVar = {
        "Hsu et al., 2005": (
            "Hsu, M., Bhatt, M., Adolphs, R., Tranel, D., & Camerer, C. F. (2005). Neural systems "
            "responding to degrees of uncertainty in human decision-making. Science, 310(5754), "
            "1680-1683. https://doi.org/10.1126/science.1115327"
        ),
    }
    attitude = Parameter(
        "aversion",
        "ambiguity aversion; 0 is neutral, and above 0 is averse",
        # Below -1, a full mask would have m above 1.
        Population("exp(x)-1", "Normal(0, 1)"),
        typical="Normal(0.5, 0.4)",
    )

    def match(self, params: Tensors, data: Tensors) -> TensorVariable:
        exponent = 1 + params["aversion"][data["mask_unit"]] * data["width"]
        return data["midpoint"] ** exponent
