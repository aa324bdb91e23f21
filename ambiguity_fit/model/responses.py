"""Responses: from a prediction to a likelihood, and to random answers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable
from scipy.special import expit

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

type Floats = NDArray[np.float64]


class Response(ABC):
    """How answers scatter around an agent's prediction.

    A row is a unit with a stimulus, and stands for all of that unit's trials of it. If the
    response is `discrete`, each distinct answer has a row of its own.
    """

    discrete: ClassVar[bool]
    parameters: ClassVar[tuple[Parameter, ...]]
    options: ClassVar[tuple[Option, ...]] = ()

    @abstractmethod
    def summarise(self, answers: Floats, row: NDArray[np.int64], constants: Constants) -> Arrays:
        """Return sufficient statistics, given each answer's row."""

    @abstractmethod
    def logp(
        self, prediction: TensorVariable, params: Tensors, data: Tensors, constants: Constants
    ) -> TensorVariable:
        """Return each row's log-likelihood. `data` has the statistics and each row's `unit`."""

    @abstractmethod
    def draw(
        self,
        prediction: Floats,
        params: Mapping[str, Floats],
        constants: Constants,
        rng: np.random.Generator,
    ) -> Floats:
        """Draw one answer for each prediction. Here, parameters have one value for each."""


class Rating(Response):
    """An answer on a scale from 0 to 1, with Normal noise, censored at the ends."""

    discrete = False
    parameters = (
        Parameter(
            "noise",
            "standard deviation of answers, as a share of their scale",
            Population("exp(x)", f"Normal({math.log(0.08):.7g}, 1)", "HalfNormal(0.5)"),
            typical=0.03,
            domain=POSITIVE,
        ),
    )
    options = (
        Option("censored", "answers at or past an end of the scale are censored there", True),
        # Somebody who always gives exactly the midpoint would otherwise have an infinite
        # likelihood as their noise goes to 0. Rounding to whole percent is a noise of 0.003.
        Option("noise_floor", "an estimated noise below this counts as this", 0.003, (0.0, 0.1)),
    )

    def summarise(self, answers: Floats, row: NDArray[np.int64], constants: Constants) -> Arrays:
        side = ((answers >= 1).astype(int) - (answers <= 0)) * bool(constants["censored"])
        inside = (side == 0).astype(float)
        count = np.bincount(row, inside)
        mean = np.bincount(row, inside * answers) / np.maximum(count, 1)
        squares = np.bincount(row, inside * (answers - mean[row]) ** 2)
        stats: Arrays = {"moments": np.stack([count, mean, squares])}
        if constants["censored"]:
            ends, counts = np.unique(
                np.stack([row, side])[:, side != 0], axis=1, return_counts=True
            )
            stats |= {"end_row": ends[0], "ends": np.stack([ends[1], counts]).astype(float)}
        return stats

    def logp(
        self, prediction: TensorVariable, params: Tensors, data: Tensors, constants: Constants
    ) -> TensorVariable:
        noise, unit = params["noise"], data["unit"]
        if "noise" not in constants:
            noise = pt.maximum(noise, constants["noise_floor"])
        count, mean, squares = (data["moments"][which] for which in range(3))
        log_scale = pt.log(noise * math.sqrt(2 * math.pi))[unit]
        misfit = squares + count * (mean - prediction) ** 2
        logp = -count * log_scale - misfit * (0.5 / noise**2)[unit]
        if not constants["censored"]:
            return logp
        row, side, times = data["end_row"], data["ends"][0], data["ends"][1]
        beyond = side * (prediction[row] - (side + 1) / 2) / noise[unit[row]]
        return logp[row].inc(times * log_normal_cdf(beyond))

    def draw(
        self,
        prediction: Floats,
        params: Mapping[str, Floats],
        constants: Constants,
        rng: np.random.Generator,
    ) -> Floats:
        answers = rng.normal(prediction, params["noise"])
        return answers.clip(0, 1) if constants["censored"] else answers


class Choice(Response):
    """P(1) = lapse / 2 + (1 - lapse) expit(sensitivity * prediction)."""

    discrete = True
    parameters = (
        Parameter(
            "sensitivity",
            "how consistently the better option is chosen; 0 is at random",
            # Without a cap, people who never gamble cause divergences.
            Population("100*expit(x)", "Normal(-2, 1)"),
            typical="LogNormal(2.9, 0.4)",
            domain=POSITIVE,
        ),
        Parameter(
            "lapse",
            "share of choices that are made at random",
            "LogitNormal(-3.5, 1)",
            typical=0.02,
            domain=SHARE,
            ends=(0.0,),
        ),
    )

    def summarise(self, answers: Floats, row: NDArray[np.int64], constants: Constants) -> Arrays:
        count = np.bincount(row).astype(float)
        return {"count": count, "side": 2 * np.bincount(row, answers) / count - 1}

    def logp(
        self, prediction: TensorVariable, params: Tensors, data: Tensors, constants: Constants
    ) -> TensorVariable:
        log_odds = data["side"] * params["sensitivity"][data["unit"]] * prediction
        if constants.get("lapse") == 0:
            return -data["count"] * pt.softplus(-log_odds)
        lapse = params["lapse"][data["unit"]]
        return data["count"] * pt.log(lapse / 2 + (1 - lapse) * pt.sigmoid(log_odds))

    def draw(
        self,
        prediction: Floats,
        params: Mapping[str, Floats],
        constants: Constants,
        rng: np.random.Generator,
    ) -> Floats:
        lapse = params["lapse"]
        chance = lapse / 2 + (1 - lapse) * expit(params["sensitivity"] * prediction)
        return (rng.random(chance.shape) < chance).astype(float)


def log_normal_cdf(z: TensorVariable) -> TensorVariable:
    """Return ln Phi(z), with a finite value and gradient far into both tails."""
    below, above = pt.minimum(z, 0.0), pt.maximum(z, 0.0)
    lower_tail = pt.log(pt.erfcx(-below / math.sqrt(2)) / 2) - below**2 / 2
    return pt.switch(z < 0, lower_tail, pt.log1p(-pt.erfc(above / math.sqrt(2)) / 2))


RESPONSES: dict[str, Response] = {"ce": Rating(), "matching_p": Rating(), "choice": Choice()}
