"""The effects of predictors, restated on a parameter's own scale."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ambiguity_fit.model.terms.formulas import Product
from ambiguity_fit.model.terms.linear import LinearModel
from ambiguity_fit.model.terms.predictors import Bases, Predictor, cell_bases
from ambiguity_fit.numerics.arrays import Floats

_STEP = 1e-3


@dataclass(frozen=True)
class Effect:
    """Draws of one difference or slope. `level` is the entry, where the parameter has an index."""

    parameter: str
    level: str
    term: str
    meaning: str
    draws: Floats
    latent: Floats


@dataclass(frozen=True)
class Combination:
    """A parameter's `second` level, plus `sign` times its `first`."""

    parameter: str
    first: str
    second: str
    sign: int

    def effect(self, shown: str, levels: Mapping[str, tuple[Floats, Floats]]) -> Effect:
        """Return it as an effect on `shown`, given each level's natural and latent draws."""
        pairs = zip(levels[self.first], levels[self.second], strict=True)
        draws, latent = (second + self.sign * first for first, second in pairs)
        sign, word = ("+", "sum of") if self.sign > 0 else ("-", "difference in")
        term = f"({self.second}) {sign} ({self.first})"
        return Effect(shown, "", term, f"{word} the median {shown}", draws, latent)


@dataclass(frozen=True)
class Contrast:
    """For each predictor of a term: a change from one level to another, or a rise by 1."""

    label: str
    changes: dict[str, tuple[int, int] | None]
    bases: Bases


def effect_draws(
    regression: LinearModel, coefficients: Floats, shown: str, natural: Callable[[Floats], Floats]
) -> list[Effect]:
    """Return every effect on the quantity named `shown`, whose value is `natural(latent)`.

    A difference between two levels is the difference of their medians. A slope or an interaction
    is scaled by the link's slope at the overall median, so that it is 0 exactly when the latent
    one is: on a curved scale, two main effects alone would look like an interaction.
    """
    gradient = slope(natural, coefficients[..., 0])
    effects = []
    for term in regression.terms[1:]:
        for contrast in contrasts(regression, term):
            latent = coefficients @ regression.design(contrast.bases, only=term)[0]
            if len(term) == 1 and (pair := contrast.changes[term[0]]):
                before, after = (
                    natural(regression.cell_latent(coefficients, {term[0]: level}))
                    for level in pair
                )
                draws, meaning = after - before, f"difference in the median {shown}"
            else:
                draws, meaning = gradient * latent, slope_in_words(shown, regression, term)
            effects += [
                Effect(shown, entry, contrast.label, meaning, draws[..., u], latent[..., u])
                for u, entry in enumerate(regression.entries)
            ]
    return effects


def slope(function: Callable[[Floats], Floats], at: Floats) -> Floats:
    return (function(at + _STEP) - function(at - _STEP)) / (2 * _STEP)


def contrasts(regression: LinearModel, term: Product) -> Iterator[Contrast]:
    """Yield a term's contrasts. Every pair of levels has one, so that none is the reference."""
    predictors = [regression.predictors[name] for name in term]
    options: list[list[Any]] = [
        list(itertools.combinations(predictor.active, 2)) or [None] for predictor in predictors
    ]
    for changes in itertools.product(*options):
        steps = list(map(_step, predictors, changes))
        bases = dict(cell_bases(regression.predictors.values(), {}))
        bases |= {name: basis for name, (_, basis) in zip(term, steps, strict=True)}
        label = ":".join(label for label, _ in steps)
        yield Contrast(label, dict(zip(term, changes, strict=True)), bases)


def _step(predictor: Predictor, change: tuple[int, int] | None) -> tuple[str, Floats]:
    if change is None:
        return predictor.name, np.array([[1 / predictor.scale]])
    before, after = predictor.basis(np.array(change))
    levels = " - ".join(predictor.levels[position] for position in change[::-1])
    return f"{predictor.name}[{levels}]", (after - before)[None]


def slope_in_words(shown: str, regression: LinearModel, term: Product) -> str:
    if len(term) > 1:
        return f"change with {' and '.join(term[:-1])} in the effect of {term[-1]} on {shown}"
    centre = regression.predictors[term[0]].centre
    return f"change in the median {shown} per 1 of {term[0]}, near {term[0]} = {centre:.4g}"
