"""The smooth model of Klibanoff, Marinacci and Mukerji, or recursive expected utility."""

from typing import ClassVar

from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import Parameter, Population
from ambiguity_fit.lottery.agents.believer import Believer
from ambiguity_fit.numerics.arrays import Tensors


class Reu(Believer):
    name = "reu"
    summary = "smooth ambiguity: m = E[p^phi]^(1/phi), over a Beta belief fenced to the mask"
    in_prose = (
        "We used the smooth model of ambiguity (Klibanoff et al., 2005). In it, a person's belief "
        "about a hidden chance is a Beta distribution, truncated to the range of chances that "
        "the display allowed. The person treats the lottery like one whose known chance is the "
        "power mean of that belief, with the exponent phi. A phi of 1 is neutral, and lower "
        "values are averse to ambiguity."
    )
    references: ClassVar = {
        "Klibanoff et al., 2005": (
            "Klibanoff, P., Marinacci, M., & Mukerji, S. (2005). A smooth model of decision "
            "making under ambiguity. Econometrica, 73(6), 1849-1892. "
            "https://doi.org/10.1111/j.1468-0262.2005.00640.x"
        ),
    }
    attitude = Parameter(
        "phi",
        "ambiguity attitude; 1 is neutral, and below 1 is averse",
        # Real people's phi has very long tails.
        Population("1-2*sinh(2*x)", "Normal(0, 1)"),
        typical="Normal(0.6, 0.8)",
    )

    def match(self, params: Tensors, data: Tensors) -> TensorVariable:
        return self.power_mean(params["phi"], params, data)
