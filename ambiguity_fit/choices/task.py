"""Plain choices. A stimulus has only the columns that the agent reads, which the core adds."""

from typing import ClassVar

import numpy as np
import pandas as pd

from ambiguity_fit.tasks.base import Answer, Answerer, Task


class ChoicesTask(Task):
    name = "choices"
    has_own_unit = True
    responses: ClassVar = {
        "choice": Answer("choice", "share of option 1 chosen", "option 1's lead")
    }

    def stimuli(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame(index=table.index)

    def answers(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"response": "choice", "answer": table["choice"].dropna()})

    def planned(self, design: pd.DataFrame) -> pd.DataFrame:
        return design[["response"]]

    def simulate(
        self, design: pd.DataFrame, answer: Answerer, rng: np.random.Generator
    ) -> pd.DataFrame:
        return design.drop(columns="response").assign(choice=answer(self.planned(design), design))


TASK = ChoicesTask()
