"""What the results of every kind of study share."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from ambiguity_fit.results.display import Shown
from ambiguity_fit.studies.refitting import is_sound
from ambiguity_fit.studies.store import Results


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Shown):
    """A study's findings.

    Attributes:
        table: The main result.
        replicates: Each replicate's seed, and whether it converged or failed.
        messages: The findings in words, beginning with how many replicates went wrong.
        results: The settings, and every replicate's raw results.
    """

    table: pd.DataFrame
    replicates: pd.DataFrame
    messages: list[str]
    results: Results
    kind: ClassVar[str]

    @property
    def seed(self) -> int:
        return self.results.seed

    @property
    def sound(self) -> bool:
        """Whether no replicate failed, and at least 9 in 10 converged."""
        return is_sound(self.replicates)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return every table, by the name of its file."""
        return {f"{self.kind}.csv": self.table, "replicates.csv": self.replicates}
