"""Stated values that are taken as exact, as in the published method and in fits of format 1."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import Constants
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors
from ambiguity_fit.responses.base import Response
from ambiguity_fit.responses.stated import NOISE
from ambiguity_fit.responses.totals import ExactTotal


class Exact(Response):
    """A number with Normal noise, scored by its density, and perhaps censored at 0 and 1."""

    discrete = False
    parameters = (NOISE,)

    def in_words(self, predicted: str, constants: Constants) -> list[str]:
        return [f"{predicted} were modelled as the predicted value plus Normal noise."]

    def summarise(
        self, answers: Floats, row: NDArray[np.int64], rows: pd.DataFrame, constants: Constants
    ) -> Arrays:
        side = ((answers >= 1).astype(int) - (answers <= 0)) * bool(constants["censored"])
        inside = (side == 0).astype(float)
        count = np.bincount(row, inside)
        mean = np.bincount(row, inside * answers) / np.maximum(count, 1)
        squares = np.bincount(row, inside * (answers - mean[row]) ** 2)
        stats: Arrays = {"answer_moments": np.stack([count, mean, squares])}
        if constants["censored"]:
            ends, counts = np.unique(
                np.stack([row, side])[:, side != 0], axis=1, return_counts=True
            )
            stats |= {
                "answer_end_row": ends[0],
                "answer_ends": np.stack([ends[1], counts]).astype(float),
            }
        return stats

    def logp(
        self, prediction: TensorVariable, params: Tensors, data: Tensors, constants: Constants
    ) -> TensorVariable:
        noise, unit = _noise(params, constants), data["unit"]
        count, mean, squares = (data["answer_moments"][which] for which in range(3))
        log_scale = pt.log(noise * math.sqrt(2 * math.pi))[unit]
        misfit = squares + count * (mean - prediction) ** 2
        logp = -count * log_scale - misfit * (0.5 / noise**2)[unit]
        if not constants["censored"]:
            return logp
        return logp[data["answer_end_row"]].inc(_censored(prediction, noise, data))

    def total(
        self, prediction: TensorVariable, params: Tensors, data: Tensors, constants: Constants
    ) -> TensorVariable:
        noise = _noise(params, constants)
        inside = ExactTotal()(prediction, noise, data["unit"], data["answer_moments"])[0][0]
        return (
            inside + _censored(prediction, noise, data).sum() if constants["censored"] else inside
        )

    def draw(
        self,
        prediction: Floats,
        params: Mapping[str, Floats],
        data: Arrays,
        constants: Constants,
        rng: np.random.Generator,
    ) -> Floats:
        answers = rng.normal(prediction, np.maximum(params["noise"], constants["noise_floor"]))
        return answers.clip(0, 1) if constants["censored"] else answers


def _noise(params: Tensors, constants: Constants) -> TensorVariable:
    return pt.maximum(params["noise"], constants["noise_floor"])


def _censored(prediction: TensorVariable, noise: TensorVariable, data: Tensors) -> TensorVariable:
    """Return the log-likelihood of the answers at each end, for the rows in `answer_end_row`."""
    row, side, times = data["answer_end_row"], data["answer_ends"][0], data["answer_ends"][1]
    beyond = side * (prediction[row] - (side + 1) / 2) / noise[data["unit"][row]]
    return times * log_normal_cdf(beyond)


def log_normal_cdf(z: TensorVariable) -> TensorVariable:
    """Return ln Phi(z), with a finite value and gradient far into both tails."""
    below, above = pt.minimum(z, 0.0), pt.maximum(z, 0.0)
    lower_tail = pt.log(pt.erfcx(-below / math.sqrt(2)) / 2) - below**2 / 2
    return pt.switch(z < 0, lower_tail, pt.log1p(-pt.erfc(above / math.sqrt(2)) / 2))
