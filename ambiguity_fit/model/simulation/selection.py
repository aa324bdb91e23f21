"""An adaptive design, in which each simulated person's answers decide their next trial."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Parameter, Truth
from ambiguity_fit.errors import InputError
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.spec import Model
from ambiguity_fit.tasks.base import Design
from ambiguity_fit.tasks.trials import Trials


@dataclass(frozen=True, kw_only=True, eq=False)
class AdaptiveDesign(Design):
    """The result of `adaptive_design`. Its `trials` are the candidates.

    Attributes:
        length: How many trials each person gets.
        model: The Model by which they are picked.
        meant: The parameters that the `truth` is about.
        start: Starts a session, given its `trials` and its `seed`.
    """

    length: int
    model: Model
    meant: Mapping[str, Parameter]
    start: Callable[..., Any]

    def truth_for(self, plan: Plan) -> dict[str, Truth]:
        """Return the true values that mean the same under another Plan."""
        return {
            name: {entry: value[entry] for entry in plan.entries if entry in value}  # type: ignore[operator,index]
            if plan.parameters[name].index
            else value
            for name, value in self.truth.items()
            if name in plan.terms and self.meant.get(name) in (plan.parameters[name], None)
        }

    def run(self, answer_all: Callable[[], Trials], rng: np.random.Generator) -> Trials:
        """Run each session. `answer_all` simulates every person's answer to every candidate."""
        trials, size = answer_all(), len(self.trials)
        choices = [trials.table["choice"].to_numpy()]  # for a first showing, a second, and so on
        rows, logs = [], []
        for first in range(0, len(trials.table), size):
            session = self.start(trials=self.length, seed=int(rng.integers(2**31)))
            shown: Counter[int] = Counter()
            while session.next():
                rows.append(row := first + session.offered)
                if shown[row] == len(choices):
                    choices.append(answer_all().table["choice"].to_numpy())
                session.record(choices[shown[row]][row])
                shown[row] += 1
            logs += session.rows
        log, table = pd.DataFrame(logs), trials.table.iloc[rows].reset_index(drop=True)
        log = log.drop(columns=["subject", "seed", *self.trials], errors="ignore")
        return Trials(trials.task, table.assign(**log.astype({"choice": float})))


def refuse_adaptive(design: Design, what: str) -> None:
    if isinstance(design, AdaptiveDesign):
        raise InputError(
            f"{what} needs a fixed list of trials. For an adaptive design, use `recover`, or "
            "`power` without --quick."
        )
