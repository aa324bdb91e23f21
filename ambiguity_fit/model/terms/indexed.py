"""The term of a parameter that has a value for each entry of an index."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from ambiguity_fit.model.terms.base import Term, Values
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Arrays


@dataclass(frozen=True)
class Indexed(Term):
    """It is `fixed` for some entries, and has an `estimate` for others.

    Any remaining entry is given by the task's other set of parameters, and here counts as 0.
    """

    entries: tuple[str, ...]
    fixed: dict[str, float]
    estimate: Shared | Regression | None
    kind: Literal["indexed"] = "indexed"

    @property
    def estimated(self) -> tuple[str, ...]:
        return self.estimate.entries if self.estimate else ()

    def unit_arrays(self, units: pd.DataFrame) -> Arrays:
        return self._entry_arrays() | (self.estimate.unit_arrays(units) if self.estimate else {})

    def of_people(self, rows: pd.DataFrame) -> Self:
        return replace(self, estimate=self.estimate and self.estimate.of_people(rows))

    def at_units(self, values: Values, arrays: Values) -> Any:
        return self.over_entries(self.estimate and self.estimate.at_units(values, arrays), arrays)

    def over_entries(self, estimated: Any, arrays: Values | None = None) -> Any:
        """Fill in the other entries, along the last axis of the estimated values."""
        arrays = arrays or self._entry_arrays()
        if not self.estimate:
            return arrays["fixed"] if self.fixed else 0.0
        if self.estimated == self.entries:
            return estimated
        return estimated[..., arrays["source"]] * arrays["is_estimated"] + arrays["fixed"]

    def in_words(self) -> list[str]:
        said = self.estimate.in_words() if self.estimate else []
        for value in dict.fromkeys(self.fixed.values()):
            entries = [entry for entry, own in self.fixed.items() if own == value]
            said.append(f"fixed at {value:g}{self.for_entries(entries)}")
        return said

    def _entry_arrays(self) -> Arrays:
        is_estimated = np.isin(self.entries, self.estimated)
        return {
            "fixed": np.array([self.fixed.get(entry, 0.0) for entry in self.entries]),
            "is_estimated": is_estimated.astype(float),
            "source": np.maximum(is_estimated.cumsum() - 1, 0),
        }
