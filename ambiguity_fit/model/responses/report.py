"""Stated probabilities, which people round."""

import math
from collections.abc import Mapping

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable
from scipy.special import expit, logit

from ambiguity_fit.agents.base import (
    POSITIVE,
    SHARE,
    Arrays,
    Constants,
    Option,
    Parameter,
    Population,
    Tensors,
)
from ambiguity_fit.model.responses.base import Floats, Response

# Stands in for the infinite log-odds of 0 and 1, which would spoil the gradient.
_OPEN_END = 1e12
_FURTHEST = 30.0  # standard deviations; not much further, a cell's chance underflows


class Report(Response):
    """The predicted log-odds plus Normal noise, as a chance rounded to a multiple of `rounding`.

    In a lapse, every multiple from 0 to 1 is as likely as any other.
    """

    discrete = True
    columns = ("rounding",)
    parameters = (
        Parameter(
            "noise",
            "standard deviation of reports, in log-odds",
            Population("exp(x)", f"Normal({math.log(0.5):.3f}, 1)", "HalfNormal(0.5)"),
            typical=f"LogNormal({math.log(0.4):.7g}, 0.3)",
            domain=POSITIVE,
        ),
        Parameter(
            "lapse",
            "share of reports that are made at random",
            "LogitNormal(-3.5, 1)",
            typical=0.02,
            domain=SHARE,
            ends=(0.0,),
        ),
    )
    options = (
        # Some people always repeat the prior. As their noise went to 0, the likelihood of their
        # other parameters would become a box, whose walls the sampler cannot follow.
        Option(
            "noise_floor", "an estimated noise well below this counts as this", 0.05, (0.0, 1.0)
        ),
    )

    def summarise(
        self, answers: Floats, row: NDArray[np.int64], data: Arrays, constants: Constants
    ) -> Arrays:
        count = np.bincount(row).astype(float)
        report = np.bincount(row, answers) / count
        edges = (report + np.array([[-0.5], [0.5]]) * data["rounding"]).clip(0, 1)
        return {"reports": np.stack([count, *logit(edges).clip(-_OPEN_END, _OPEN_END)])}

    def logp(
        self, prediction: TensorVariable, params: Tensors, data: Tensors, constants: Constants
    ) -> TensorVariable:
        count, low, high = (data["reports"][which] for which in range(3))
        floor = 0 if "noise" in constants else constants["noise_floor"]
        precision = ((params["noise"] ** 4 + floor**4) ** -0.25)[data["unit"]]
        low, high = (low - prediction) * precision, (high - prediction) * precision
        if constants.get("lapse") == 0:
            return count * _log_normal_mass(low, high)
        lapse = params["lapse"][data["unit"]]
        inside = (pt.erf(high / math.sqrt(2)) - pt.erf(low / math.sqrt(2))) / 2
        at_random = data["rounding"] / (1 + data["rounding"])
        return count * pt.log((1 - lapse) * inside + lapse * at_random)

    def draw(
        self,
        prediction: Floats,
        params: Mapping[str, Floats],
        constants: Constants,
        rng: np.random.Generator,
    ) -> Floats:
        steps = np.rint(1 / params["rounding"]).astype(int)
        meant = np.rint(steps * expit(rng.normal(prediction, params["noise"])))
        lapsed = rng.random(prediction.shape) < params["lapse"]
        return np.where(lapsed, rng.integers(0, steps + 1), meant) / steps


def _log_normal_mass(low: TensorVariable, high: TensorVariable) -> TensorVariable:
    """Return ln(Phi(high) - Phi(low)), mirrored into the lower tail, where nothing cancels."""
    mirrored = low + high > 0
    near, far = pt.switch(mirrored, -low, high), pt.switch(mirrored, -high, low)
    # A cell that is further out is moved in, and pays the difference in the Normal's exponent.
    held = pt.maximum(near, -_FURTHEST)
    mass = pt.erfc(-held / math.sqrt(2)) - pt.erfc(-(far + held - near) / math.sqrt(2))
    return pt.log(mass / 2) - (near**2 - held**2) / 2
