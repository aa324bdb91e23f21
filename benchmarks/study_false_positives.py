"""How often a fit finds a difference between two groups that do not differ.

It is also an example of a study of your own on the package's runner.
"""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

import ambiguity_fit as af
from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.studies.refitting import accounting, refit, split_options
from ambiguity_fit.studies.runner import run_study
from scripts.study_options import study_options

PEOPLE = pd.DataFrame({"subject": [f"s{n}" for n in range(30)], "group": ["A", "B"] * 15})


@dataclass(frozen=True)
class NoDifference:
    sampling: Sampling
    kind = "false positives"
    n_conditions = 1

    def settings(self) -> dict[str, Any]:
        return {"conditions": ["no difference"], "sampling": asdict(self.sampling)}

    def run(self, condition: int, seed: int) -> dict[str, Any]:
        trials = af.simulate("reu", "both-colours", PEOPLE, seed=seed).trials
        joint = refit(trials, af.Model("reu", formula="phi ~ group"), seed, self.sampling)
        effect = joint.effects().iloc[0]
        found = not effect["lower"] <= 0 <= effect["upper"]
        return {"converged": joint.checks.converged, "found": found}


if __name__ == "__main__":
    sampling, running = split_options(study_options(__doc__))
    results = run_study(NoDifference(sampling), Running(**running))
    count = sum(record["found"] for record in results.finished)
    print(f"A difference was found in {count} of {len(results.finished)}.")
    print(*accounting(results), sep="\n")
