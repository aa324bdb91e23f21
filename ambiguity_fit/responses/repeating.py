"""Stated values of people who treat two trials exactly alike, and so give one answer to both.

Independent noise would make that a rare chance. The column `answer_like` has the person's answer to
the other trial, so each such answer is scored given that one.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import SHARE, Constants, Parameter
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors
from ambiguity_fit.responses.stated import NO_ANSWER, Stated

REPEATS = Parameter(
    "repeats",
    "share of answers that repeat the one to a like trial with known odds",
    "Beta(0.5, 0.5)",
    domain=SHARE,
)


class Repeating(Stated):
    parameters = (*Stated.parameters, REPEATS)

    def summarise(
        self, answers: Floats, row: NDArray[np.int64], rows: pd.DataFrame, constants: Constants
    ) -> Arrays:
        like = rows["answer_like"]
        repeats = np.array([like != NO_ANSWER, np.isclose(like, rows["answer"])], float)
        return super().summarise(answers, row, rows, constants) | {"answer_repeats": repeats}

    def logp(
        self, prediction: TensorVariable, params: Tensors, data: Tensors, constants: Constants
    ) -> TensorVariable:
        count, (may, does) = data["answer_cells"][0], (data["answer_repeats"][k] for k in (0, 1))
        rate = params[REPEATS.name][data["unit"]] * may
        afresh = super().logp(prediction, params, data, constants) / count + pt.log1p(-rate)
        return count * pt.switch(does > 0, pt.log(rate + pt.exp(afresh) + 1 - does), afresh)

    def prepare(self, rows: pd.DataFrame) -> Arrays:
        return super().prepare(rows) | {"like": rows["answer_like"].to_numpy()}

    def draw(
        self,
        prediction: Floats,
        params: Mapping[str, Floats],
        data: Arrays,
        constants: Constants,
        rng: np.random.Generator,
    ) -> Floats:
        repeats = (rng.random(prediction.shape) < params[REPEATS.name]) & (
            data["like"] != NO_ANSWER
        )
        return np.where(
            repeats, data["like"], super().draw(prediction, params, data, constants, rng)
        )
