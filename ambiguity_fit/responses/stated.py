"""Stated values: prices, matching probabilities and reported chances. Each answer is a cell.

Rows describe their scale, which runs from 0 to 1, in these columns. Only the first is required.

    rounding                    the step between the numbers that can be given
    origin                      one of those numbers
    edges                       for a list, its values inside the scale, as text; else empty
    answer_low, answer_high     for a list, the interval that was chosen; else equal
    answer_unmoved              the answer, if the person gave it whatever was asked

Noise would hardly ever give so many equal answers. So such people are surely a class of their own,
and their answers say nothing about anybody's parameters.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable
from scipy.special import expit, logit

from ambiguity_fit.declarations import POSITIVE, SHARE, Constants, Option, Parameter, Population
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors
from ambiguity_fit.responses.base import Response
from ambiguity_fit.responses.cell_kernel import OPEN_END, CellLikelihood
from ambiguity_fit.tables.intervals import bracket, middle

NO_ANSWER = -1e9  # in a column of answers, since a NaN is unequal to itself
_HAIR = 1e-7  # of the scale; two edges that are nearer than this are one
_SLIPS = "We allowed for slips, which were equally likely to fall anywhere on the scale."
_LAPSES = "We allowed for lapses, in which people answered at random."
_HALVES = "We allowed for fifty-fifty answers, which gave the middle of the scale to any question."

NOISE = Parameter(
    "noise",
    "standard deviation of answers, as a share of their scale",
    Population("exp(x)", f"Normal({math.log(0.08):.7g}, 1)", "HalfNormal(0.5)"),
    typical=0.03,
    domain=POSITIVE,
)
SLIP = Parameter(
    "slip",
    "share of answers that land anywhere on the scale",
    "LogitNormal(-3.5, 1)",
    typical=0.0,
    domain=SHARE,
    ends=(0.0,),
    needs=("rounded", True),
)
FIFTY_FIFTY = replace(
    SLIP,
    name="fifty_fifty",
    meaning="share of answers that are the middle of the scale, whatever was asked",
)

PERSONAL_NOISE = Option(
    "personal_noise",
    "each subject has a noise of their own",
    True,
    is_extension=True,
    is_decided=True,
)
NOISE_FLOOR = Option(
    "noise_floor",
    "a smaller noise counts as this",
    0.003,  # the noise of rounding to whole percent
    (0.0, 0.1),
    is_extension=True,
    is_decided=True,
)


class Stated(Response):
    """The prediction plus Normal noise, or a slip, or one half, seen as the cell that holds it."""

    discrete = True
    parameters: ClassVar[tuple[Parameter, ...]] = (NOISE, SLIP, FIFTY_FIFTY)
    options: ClassVar[tuple[Option, ...]] = (
        Option(
            "rounded",
            "a number stands for the step of the scale around it",
            True,
            is_extension=True,
        ),
        Option("censored", "answers at or past an end of the scale are censored there", True),
        PERSONAL_NOISE,
        NOISE_FLOOR,
    )
    scale = NOISE.name
    assumed: ClassVar[float] = 0.05  # the noise, where the answers cannot show it
    # The least noise that is estimated, from many answers a person and from few.
    floors: ClassVar[tuple[float, ...]] = (0.01, 0.025)

    def in_words(self, predicted: str, constants: Constants) -> list[str]:
        return [
            f"{predicted} were modelled as the predicted value plus Normal noise.",
            "We treated each answer as an interval, which lay between two rows of a list or within "
            "half a rounding step of a stated number.",
            *([_SLIPS] if constants.get(SLIP.name) != 0 else []),
            *([_HALVES] if constants.get(FIFTY_FIFTY.name) != 0 else []),
        ]

    def summarise(
        self, answers: Floats, row: NDArray[np.int64], rows: pd.DataFrame, constants: Constants
    ) -> Arrays:
        return {"answer_cells": np.stack([np.bincount(row), *self.cells(rows, constants)])}

    def cells(self, rows: pd.DataFrame, constants: Constants) -> tuple[Floats, ...]:
        """Return each answer's two edges, and its chance as a slip and as a fifty-fifty answer."""
        low, high = self._edges(rows, constants)
        # An indifferent person may go either way at an edge that lies on one half.
        holds_half = np.mean([(low < at) & (at < high) for at in (0.5 - _HAIR, 0.5 + _HAIR)], 0)
        edges = self.to_latent(np.stack([low, high])).clip(-OPEN_END, OPEN_END)
        return *edges, self.slip_chance(low, high, rows), holds_half

    def logp(
        self, prediction: TensorVariable, params: Tensors, data: Tensors, constants: Constants
    ) -> TensorVariable:
        noise, *rates = (params[parameter.name] for parameter in self.parameters[:3])
        floored = self.floored(noise, constants)
        return CellLikelihood()(prediction, floored, *rates, data["unit"], data["answer_cells"])[0]

    def draw(
        self,
        prediction: Floats,
        params: Mapping[str, Floats],
        data: Arrays,
        constants: Constants,
        rng: np.random.Generator,
    ) -> Floats:
        noise, slip, fifty_fifty = (params[parameter.name] for parameter in self.parameters[:3])
        meant = self.from_latent(rng.normal(prediction, self.floored(noise, constants)))
        kind, place = rng.random((2, *prediction.shape))
        slipped = kind < fifty_fifty + (1 - fifty_fifty) * slip
        meant = np.where(slipped, self.slip_place(place, data["rounding"]), meant)
        meant = np.where(kind < fifty_fifty, 0.5 + _HAIR * np.sign(place - 0.5), meant)
        inside = meant.clip(_HAIR, 1 - _HAIR)
        meant = inside if constants.get("censored", True) else meant
        step, origin = data["rounding"], data["origin"]
        answers = origin + step * np.rint((meant - origin) / step)
        if "list" in data:
            which = np.broadcast_to(data["list"], answers.shape)
            listed = which >= 0
            answers[listed] = middle(*bracket(inside[listed], which[listed], data["lists"]))
        if "unmoved" in data and constants.get("sets_unmoved_apart"):
            answers = np.where(data["unmoved"] == NO_ANSWER, answers, data["unmoved"])
        return answers.round(12) + 0.0

    def prepare(self, rows: pd.DataFrame) -> Arrays:
        data = {
            "rounding": rows["rounding"].to_numpy(),
            "origin": np.asarray(rows.get("origin", 0)),
        }
        if "answer_unmoved" in rows:
            data["unmoved"] = rows["answer_unmoved"].to_numpy()
        if "edges" in rows and (rows["edges"] != "").any():
            which, lists = pd.factorize(rows["edges"].mask(rows["edges"] == ""))
            data |= {"list": which, "lists": lists.to_numpy()}
        return data

    def _edges(self, rows: pd.DataFrame, constants: Constants) -> tuple[Floats, Floats]:
        """Return each answer's cell, with an infinite edge where it is open."""
        answer, half = rows["answer"].to_numpy(), rows["rounding"].to_numpy() / 2
        low, high = answer - half, answer + half
        if constants.get("censored", True):
            low = np.where(low < _HAIR, -np.inf, np.where(low > 1 - _HAIR, 1 - half, low))
            high = np.where(high > 1 - _HAIR, np.inf, np.where(high < _HAIR, half, high))
        if "answer_low" in rows:
            given = rows[["answer_low", "answer_high"]].to_numpy().T
            low, high = np.where(given[0] < given[1], given, [low, high])
        if "answer_unmoved" in rows and constants.get("sets_unmoved_apart"):
            low, high = np.where(
                rows["answer_unmoved"] == NO_ANSWER, [low, high], [[-np.inf], [np.inf]]
            )
        return low, high

    def floored(self, noise: Any, constants: Constants) -> Any:
        """Return the noise that counts, for an array or a tensor."""
        return noise.clip(constants["noise_floor"], np.inf)

    def to_latent(self, places: Floats) -> Floats:
        """Move places on the scale to where the noise is Normal."""
        return places

    def from_latent(self, latent: Floats) -> Floats:
        return latent

    def slip_chance(self, low: Floats, high: Floats, rows: pd.DataFrame) -> Floats:
        """Return the chance that a slip lands in each cell."""
        return high.clip(0, 1) - low.clip(0, 1)

    def slip_place(self, uniform: Floats, step: Floats) -> Floats:
        return uniform


class Report(Stated):
    """A reported chance. Its noise is in log-odds, and its slip is a `lapse` to any step."""

    parameters = (
        replace(
            NOISE,
            meaning="standard deviation of reports, in log-odds",
            prior=Population("exp(x)", f"Normal({math.log(0.5):.3f}, 1)", "HalfNormal(0.5)"),
            typical=f"LogNormal({math.log(0.4):.7g}, 0.3)",
        ),
        replace(
            SLIP,
            name="lapse",
            meaning="share of reports that are made at random",
            typical=0.02,
            needs=None,
        ),
        replace(FIFTY_FIFTY, needs=None),
    )
    options = (
        PERSONAL_NOISE,
        # Some people always repeat the prior, which would pull their noise to 0.
        Option(
            "noise_floor", "an estimated noise well below this counts as this", 0.05, (0.0, 1.0)
        ),
    )
    assumed, floors = 0.4, ()

    def in_words(self, predicted: str, constants: Constants) -> list[str]:
        return [
            f"{predicted} were modelled as the predicted log-odds plus Normal noise, turned into a "
            "probability and rounded.",
            *([_LAPSES] if constants.get("lapse") != 0 else []),
            *([_HALVES] if constants.get(FIFTY_FIFTY.name) != 0 else []),
        ]

    def floored(self, noise: Any, constants: Constants) -> Any:
        return (noise**4 + constants["noise_floor"] ** 4) ** 0.25

    def to_latent(self, places: Floats) -> Floats:
        return logit(places.clip(0, 1))

    def from_latent(self, latent: Floats) -> Floats:
        return expit(latent)

    def slip_chance(self, low: Floats, high: Floats, rows: pd.DataFrame) -> Floats:
        return (rows["rounding"] / (1 + rows["rounding"])).to_numpy()

    def slip_place(self, uniform: Floats, step: Floats) -> Floats:
        return uniform * (1 + step) - step / 2
