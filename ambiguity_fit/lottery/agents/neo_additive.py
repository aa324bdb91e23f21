"""The neo-additive model, whose two parameters are Baillon's two indices."""

from dataclasses import replace
from typing import ClassVar

import pandas as pd
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import DerivedQuantity, Option, Parameter, Population
from ambiguity_fit.lottery.agents.base import LotteryAgent
from ambiguity_fit.numerics.arrays import Tensors


class NeoAdditive(LotteryAgent):
    name = "neo-additive"
    summary = "neo-additive: m = midpoint + insensitivity * (1/2 - midpoint) - aversion / 2"
    in_prose = (
        "We used the neo-additive model (Chateauneuf et al., 2007). In it, a person treats a "
        "lottery with partly hidden odds like one with a known chance of p + insensitivity * (1/2 "
        "- p) - aversion / 2, where p is the midpoint of the possible chances."
    )
    references: ClassVar = {
        "Chateauneuf et al., 2007": (
            "Chateauneuf, A., Eichberger, J., & Grant, S. (2007). Choice under uncertainty with "
            "the best and worst in mind: Neo-additive capacities. Journal of Economic Theory, "
            "137(1), 538-567."
        ),
    }
    attitude = Parameter(
        "aversion",
        "ambiguity aversion, whatever the mask's width; 0 is neutral, and above 0 is averse",
        Population("tanh(x)", "Normal(0, 1)"),
        typical="Normal(0.12, 0.1)",
    )
    insensitivity = Parameter(
        "insensitivity",
        "how far a masked chance is pulled to one half; 0 is not at all, and 1 is all the way",
        # It has no cap, since a fifth of real people have an index above 1.
        Population("x", "Normal(0, 1)"),
        typical="Normal(0.4, 0.15)",
    )

    options = (
        Option(
            "by_tilt",
            "beliefs about natural events are sampled by how far they tilt the answers",
            True,
            is_extension=True,
        ),
    )

    def match(self, params: Tensors, data: Tensors) -> TensorVariable:
        unit, midpoint = data["mask_unit"], data["midpoint"]
        shift = params["insensitivity"][unit] * (0.5 - midpoint) - params["aversion"][unit] / 2
        m = midpoint + shift * (data["width"] > 0)
        return m + data["tilt"] if "tilt" in data else m

    def derived(self, stimuli: pd.DataFrame) -> DerivedQuantity | None:
        premium = super().derived(stimuli)
        meaning = "percentage points of winning chance given up to avoid a mask centred on one half"
        return premium and replace(premium, meaning=meaning, others={"insensitivity": 0.0})
