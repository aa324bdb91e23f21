"""Choices between two options."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import POSITIVE, SHARE, Constants, Option, Parameter, Population
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors, runs
from ambiguity_fit.responses.base import Response
from ambiguity_fit.responses.totals import ChoiceTotal

# The cap, and the centre of simulated people, as log-odds for a lead of the usual size.
_MOST_SENSITIVE, _USUAL = 50.0, 6.0


def scaled_to(sensitivity: Parameter, lead: float) -> Parameter:
    """Return the sensitivity to leads that are usually of this size, in the user's own unit."""
    cap = np.format_float_positional(_MOST_SENSITIVE / lead, 2, fractional=False, trim="-")
    prior = Population(f"{cap}*expit(x)", "Normal(-2, 1.5)")
    return replace(sensitivity, prior=prior, typical=f"LogNormal({np.log(_USUAL / lead):.4g}, 0.4)")


_LAPSES = "We allowed for lapses, in which people chose at random."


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

    options = (
        Option(
            "lapses",
            'the lapse rate is "pooled", "off", or one for each "subject"',
            "pooled",
            choices=("pooled", "off", "subject"),
            fixes={"off": {"lapse": 0.0}},
            is_extension=True,
        ),
    )

    def parameters_under(self, options: Constants) -> tuple[Parameter, ...]:
        sensitivity, lapse = self.parameters
        if options["lapses"] == "subject":
            personal = Population("expit(x)", "Normal(-3.5, 1)")
            lapse = replace(lapse, prior=personal, typical="LogitNormal(-2.5, 1)")
        return sensitivity, lapse

    def in_words(self, predicted: str, constants: Constants) -> list[str]:
        return [
            f"The probability of a choice was a logistic function of {predicted}.",
            *([_LAPSES] if constants.get("lapse") != 0 else []),
        ]

    def summarise(
        self, answers: Floats, row: NDArray[np.int64], rows: pd.DataFrame, constants: Constants
    ) -> Arrays:
        count = np.bincount(row).astype(float)
        side, units = 2 * np.bincount(row, answers) / count - 1, runs(rows["unit"].to_numpy())
        return {"answer_runs": units, "answer_count": count, "answer_side": side}

    def logp(
        self, prediction: TensorVariable, params: Tensors, data: Tensors, constants: Constants
    ) -> TensorVariable:
        log_odds = data["answer_side"] * params["sensitivity"][data["unit"]] * prediction
        if constants.get("lapse") == 0:
            return -data["answer_count"] * pt.softplus(-log_odds)
        lapse = params["lapse"][data["unit"]]
        return data["answer_count"] * pt.log(lapse / 2 + (1 - lapse) * pt.sigmoid(log_odds))

    def total(
        self, prediction: TensorVariable, params: Tensors, data: Tensors, constants: Constants
    ) -> TensorVariable:
        arrays = (data[name] for name in ("answer_runs", "answer_count", "answer_side"))
        return ChoiceTotal()(prediction, params["sensitivity"], params["lapse"], *arrays)[0][0]

    def draw(
        self,
        prediction: Floats,
        params: Mapping[str, Floats],
        data: Arrays,
        constants: Constants,
        rng: np.random.Generator,
    ) -> Floats:
        # lapse / 2 + (1 - lapse) expit(x), in a form that NumPy vectorises and SciPy does not
        chance = (1 + (1 - params["lapse"]) * np.tanh(params["sensitivity"] * prediction / 2)) / 2
        return (rng.random(chance.shape) < chance).astype(float)
