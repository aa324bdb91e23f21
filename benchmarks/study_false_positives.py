"""How often a fit finds a difference between two groups that do not differ in what is tested.

It is also an example of a study of your own on the package's runner.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

import ambiguity_fit as af
from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.studies.refitting import accounting, refit
from ambiguity_fit.studies.runner import run_study
from benchmarks.jobs import split_options
from scripts.study_options import study_options

PEOPLE = pd.DataFrame({"subject": [f"s{n}" for n in range(60)], "group": ["A", "B"] * 30})
# The agent, the design, the parameter that is tested, and how many people there are.
CASES = {
    "equal": ("reu", "both-colours", "phi", 30),
    "risk": ("maxmin", "levy", "aversion", 60),
    "consistency": ("maxmin", "levy", "aversion", 60),
    "beliefs": ("neutral", "both-colours", "belief_mean", 30),
}


def people_of(case: str, seed: int) -> pd.DataFrame:
    """Return two groups that differ in risk aversion or consistency, or have personal beliefs."""
    people = PEOPLE.head(CASES[case][-1]).copy()
    own = np.random.default_rng([seed, 1]).standard_normal(len(people))
    is_b = people["group"] == "B"
    if case == "risk":
        people["rho"] = np.exp(np.where(is_b, -0.6, 0.0) + 0.2 * own)
    elif case == "consistency":
        people["sensitivity"] = np.exp(np.where(is_b, 1.9, 3.2) + 0.3 * own)
    elif case == "beliefs":
        people["belief_mean"] = 1 / (1 + np.exp(-0.5 * own))
    return people


@dataclass(frozen=True)
class NoDifference:
    case: str
    sampling: Sampling
    kind = "false positives"
    n_conditions = 1

    def settings(self) -> dict[str, Any]:
        return {"conditions": [self.case], "sampling": asdict(self.sampling)}

    def run(self, condition: int, seed: int) -> dict[str, Any]:
        agent, design, tested, _ = CASES[self.case]
        trials = af.simulate(agent, design, people_of(self.case, seed), seed=seed).trials
        joint = refit(trials, af.Model(agent, formula=f"{tested} ~ group"), seed, self.sampling)
        effect = joint.effects().iloc[0]
        found = not effect["lower"] <= 0 <= effect["upper"]
        return {"converged": joint.checks.converged, "found": found}


if __name__ == "__main__":
    options = study_options(__doc__, cases=list(CASES))
    folder, cases = options.pop("out"), options.pop("cases")
    sampling, running = split_options(options)
    for case in cases:
        results = run_study(NoDifference(case, sampling), Running(out=folder / case, **running))
        count = sum(record["found"] for record in results.finished)
        print(f"{case}: A difference was found in {count} of {len(results.finished)}.")
        print(*accounting(results), sep="\n", flush=True)
