"""Inference from a count of signals: from the tidy table to stimuli, and back."""

import itertools
from typing import ClassVar

import numpy as np
import pandas as pd

from ambiguity_fit.inference.table import COLUMNS, STRENGTHS, told_evidence
from ambiguity_fit.tables.rounding import WHOLE_PERCENT
from ambiguity_fit.tasks.base import Answer, Answerer, Design, Task

# Where a design gives neither k nor the signals' strength, each trial draws a precision in here.
HIDDEN_PRECISIONS = (0.5, 0.75)


def _standard() -> Design:
    cells = list(itertools.product((4, 8, 16, 32, 64), (0.5, 0.5, 0.3, 0.7)))
    trials = pd.DataFrame(cells * 4, columns=["n", "prior"])
    return Design(
        "80 reported chances, after 4 to 64 signals of unknown precision",
        trials.assign(rounding=WHOLE_PERCENT, response="report", trial=trials.index + 1),
    )


INFERENCE_DESIGNS = {"inference": _standard}


class InferenceTask(Task):
    """A stimulus has `n`, `k`, `prior`, `rounding`, and whether the signals' strength was `told`.

    Where it was, `evidence` is what Bayes' rule adds to the prior's log-odds. Elsewhere it is 0.
    """

    name = "inference"
    designs, for_checks = INFERENCE_DESIGNS, ("inference",)
    responses: ClassVar = {"report": Answer("chance", "mean reported chance", "Reports")}
    distinguishing = ("n", "k", "prior", "evidence")

    def stimuli(self, table: pd.DataFrame) -> pd.DataFrame:
        evidence = told_evidence(table)
        return table[["n", "k", "prior", "rounding"]].assign(
            told=evidence.notna(), evidence=evidence.fillna(0).round(12)
        )

    def answers(self, table: pd.DataFrame) -> pd.DataFrame:
        answered = table[table["report"].notna()]
        steps = (1 / answered["rounding"]).round()
        on_step = (answered["report"] * steps).round() / steps
        return pd.DataFrame({"response": "report", "answer": on_step})

    def count_traits(self, stimuli: pd.DataFrame) -> int:
        """The weight of the signals, and that of the prior."""
        return 2

    def rules_out_half(self, stimuli: pd.DataFrame) -> pd.Series:
        """Where three signals in four agree with each other, and the prior is not against them."""
        lead = 2 * stimuli["k"] - stimuli["n"]
        is_lopsided = (lead.abs() >= stimuli["n"] / 2) & (lead * (stimuli["prior"] - 0.5) >= 0)
        return is_lopsided & (lead != 0)

    def splits(self, table: pd.DataFrame) -> list[list[str]]:
        return [["lead"], ["prior"]]

    def shown(self, table: pd.DataFrame) -> list[str]:
        return [name for name in ("n", "k", "prior", *STRENGTHS) if name in table]

    def derived(self, table: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"lead": 2 * table["k"] - table["n"]})

    def preview(self, design: pd.DataFrame) -> pd.DataFrame:
        """Take every signal to be high, where k is yet to be drawn."""
        return design.assign(k=design.get("k", design["n"]))

    def planned(self, design: pd.DataFrame) -> pd.DataFrame:
        return self.stimuli(self.preview(design)).assign(response="report")

    def simulate(
        self, design: pd.DataFrame, answer: Answerer, rng: np.random.Generator
    ) -> pd.DataFrame:
        table = design.drop(columns="response")
        if "k" not in table:
            table["k"] = _draw_counts(table, rng)
        table["report"] = answer(self.planned(table), table)
        tidy = [name for name in COLUMNS if name in table]
        return table[[*tidy, *table.columns.drop(tidy)]]


def _draw_counts(trials: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    in_state_1 = rng.random(len(trials)) < trials["prior"]
    precision = rng.uniform(*HIDDEN_PRECISIONS, len(trials))
    told = np.where(in_state_1, *trials.reindex(columns=STRENGTHS).to_numpy().T)
    hidden = np.where(in_state_1, precision, 1 - precision)
    return rng.binomial(trials["n"], np.where(np.isnan(told), hidden, told))


TASK = InferenceTask()
