"""The term of a parameter that has a value for each urn."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ambiguity_fit.model.terms.base import Term, Values, for_urns
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Arrays


@dataclass(frozen=True)
class PerUrn(Term):
    """It is `fixed` for some urns, and has an `estimate` for others.

    Any remaining urn is given by the task's other set of parameters, and here counts as 0.
    """

    urns: tuple[str, ...]
    fixed: dict[str, float]
    estimate: Shared | Regression | None
    kind: Literal["per urn"] = "per urn"

    @property
    def estimated(self) -> tuple[str, ...]:
        return self.estimate.urns if self.estimate else ()

    def unit_arrays(self, units: pd.DataFrame) -> Arrays:
        return self._urn_arrays() | (self.estimate.unit_arrays(units) if self.estimate else {})

    def of_people(self, rows: pd.DataFrame) -> Self:
        return replace(self, estimate=self.estimate and self.estimate.of_people(rows))

    def at_units(self, values: Values, arrays: Values) -> Any:
        return self.over_urns(self.estimate and self.estimate.at_units(values, arrays), arrays)

    def over_urns(self, estimated: Any, arrays: Values | None = None) -> Any:
        """Fill in the other urns, along the last axis of the estimated values."""
        arrays = arrays or self._urn_arrays()
        if not self.estimate:
            return arrays["fixed"] if self.fixed else 0.0
        if self.estimated == self.urns:
            return estimated
        return estimated[..., arrays["urn_source"]] * arrays["is_estimated"] + arrays["fixed"]

    def in_words(self) -> list[str]:
        return (self.estimate.in_words() if self.estimate else []) + [
            f"fixed at {value:g}{for_urns(tuple(k for k in self.fixed if self.fixed[k] == value))}"
            for value in dict.fromkeys(self.fixed.values())
        ]

    def _urn_arrays(self) -> Arrays:
        is_estimated = np.isin(self.urns, self.estimated)
        return {
            "fixed": np.array([self.fixed.get(urn, 0.0) for urn in self.urns]),
            "is_estimated": is_estimated.astype(float),
            "urn_source": np.maximum(is_estimated.cumsum() - 1, 0),
        }
