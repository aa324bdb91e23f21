"""Coverage of beliefs of 20, 50 and 30%, where a tenth of people give one answer throughout.

The people and their answers are drawn here, with none of the package's code.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

import ambiguity_fit as af
from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.studies.refitting import accounting, refit
from ambiguity_fit.studies.runner import run_study
from benchmarks.jobs import split_options
from scripts.study_options import study_options

N, BELIEF, AVERSION, INSENSITIVITY = 60, {"a": 0.2, "b": 0.5, "c": 0.3}, 0.2, 0.35
EVENTS = ["a", "b", "c", "a+b", "a+c", "b+c"]
AGENTS = ["neo-additive", "maxmin"]


@dataclass(frozen=True)
class Events:
    sampling: Sampling
    kind = "events"
    n_conditions = len(AGENTS)

    def settings(self) -> dict[str, Any]:
        return {"conditions": AGENTS, "sampling": asdict(self.sampling)}

    def run(self, condition: int, seed: int) -> dict[str, Any]:
        rng, agent = np.random.default_rng(seed), AGENTS[condition]
        beliefs = softmax(np.log(list(BELIEF.values())) + rng.normal(0, 0.3, (N, 3)), axis=1)
        chance = beliefs @ np.array([[name in event for event in EVENTS] for name in BELIEF])
        aversion = np.tanh(rng.normal(np.arctanh(AVERSION), 0.15, (N, 1)))
        if agent == "maxmin":
            matched = chance - aversion * np.where(aversion > 0, chance, 1 - chance)
        else:
            matched = (
                chance + rng.normal(INSENSITIVITY, 0.15, (N, 1)) * (0.5 - chance) - aversion / 2
            )
        answers = (matched + rng.normal(0, 0.05, matched.shape)).clip(0, 1).round(2)
        answers[: N // 10] = rng.choice([0.3, 0.5, 0.7], (N // 10, 1))
        table = pd.DataFrame(answers, columns=EVENTS).reset_index(names="subject")
        table = table.melt("subject", var_name="event", value_name="matching_p")
        fit = refit(af.read(table), af.Model(agent), seed, self.sampling)
        truth = {("belief_mean", k): x for k, x in BELIEF.items()}
        truth |= {("aversion", ""): AVERSION, ("insensitivity", ""): INSENSITIVITY}
        rows = fit.group().join(pd.Series(truth, name="truth"), ["parameter", "level"], "inner")
        found = rows[["parameter", "level", "truth", "median", "lower", "upper"]].assign(
            agent=agent
        )
        return {"converged": fit.checks.converged, "estimates": found.to_dict("list")}


if __name__ == "__main__":
    sampling, running = split_options(study_options(__doc__, replicates=40))
    results = run_study(Events(sampling), Running(**running))
    table = pd.concat(pd.DataFrame(record["estimates"]) for record in results.finished)
    table["covered"] = table["truth"].between(table["lower"], table["upper"])
    summary = table.groupby(["agent", "parameter", "level"])[["truth", "median", "covered"]].mean()
    print(summary.round(3).to_string(), table.groupby("agent")["covered"].mean(), sep="\n")
    print(*accounting(results), sep="\n")
