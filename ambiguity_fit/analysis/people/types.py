"""The result of `types`: which of several Models describes each person."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from ambiguity_fit.results.saved import Saved


@dataclass(frozen=True, eq=False, repr=False)
class Types(Saved):
    """The result of `types`. Intervals are 95%.

    Attributes:
        table: For each `model`, the share of the population that it describes.
        subjects: Each subject's `probability` of being of each type.
        group: Each type's own population and effects, with the columns of `Fit.group`.
        converged: Whether the chains agree on all of these.
        messages: The findings and their caveats, in words.
        seed: The seed that repeats the result.
        models: Each Model as it was used, in words.
        read: What was read, and what was left out.
        describes_data: Whether the mixture's answers are like people's. If not, the shares mean
            nothing. None in a result that was saved without this check.
    """

    table: pd.DataFrame
    subjects: pd.DataFrame
    group: pd.DataFrame
    converged: bool
    messages: list[str]
    seed: int
    models: dict[str, str]
    read: list[str]
    describes_data: bool | None = None
    kind, title, number = "types", "Types", "{:.2f}"
    files: ClassVar = {
        "table": "types.csv",
        "subjects": "types_subjects.csv",
        "group": "types_group.csv",
    }

    def shown(self) -> pd.DataFrame:
        return self.table.iloc[: 0 if self.describes_data is False else None, :4]
