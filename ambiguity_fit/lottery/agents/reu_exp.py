"""The robust bandit's entropy penalty, applied to the belief about a masked lottery."""

import numpy as np
import pandas as pd
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import Constants, Parameter, Population
from ambiguity_fit.lottery.agents.believer import Believer, lay_rules, tilted_mean
from ambiguity_fit.lottery.agents.reu import Reu
from ambiguity_fit.numerics.arrays import Arrays, Tensors


class ReuExp(Believer):
    name = "reu-exp"
    summary = "entropy penalty: m = -ln E[exp(-k p)] / k, over a Beta belief fenced to the mask"
    in_prose = (
        "We used the smooth model of ambiguity (Klibanoff et al., 2005) in its exponential form. "
        "In it, a person's belief about a hidden chance p is a Beta distribution, truncated to "
        "the range of chances that the display allowed. The person treats the lottery like one "
        "with a known chance of -ln E[exp(-k p)] / k, where E is the mean under that belief. A k "
        "of 0 is neutral, and higher values are averse to ambiguity."
    )
    references = Reu.references
    attitude = Parameter(
        "k",
        "ambiguity aversion; 0 is neutral, and above 0 is averse",
        # Near neutrality and a midpoint of 0.5, this is the prior of reu's phi.
        Population("4*sinh(2*x)", "Normal(0, 1)"),
        typical="Normal(1, 2)",
    )

    def prepare_masks(self, masks: pd.DataFrame, constants: Constants) -> Arrays:
        return lay_rules(masks, constants, np.asarray)

    def match(self, params: Tensors, data: Tensors) -> TensorVariable:
        return tilted_mean(-params["k"][data["mask_unit"]], params, data)
