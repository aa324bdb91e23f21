"""Coverage of simple effects, where a drug raises the aversion of patients and not of controls.

The true values are drawn here, with none of the package's hierarchy.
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

N, MEAN, SD, RETEST, EFFECT = 32, 0.35, 0.3, 0.7, 0.35
CHANGE = np.tanh(MEAN + EFFECT) - np.tanh(MEAN)
TRUTH = {"group=control": 0.0, "group=patient": CHANGE, "drug=off": 0.0, "drug=on": CHANGE}


@dataclass(frozen=True)
class Contrasts:
    sampling: Sampling
    kind = "contrasts"
    n_conditions = 1

    def settings(self) -> dict[str, Any]:
        return {"conditions": ["group by drug"], "sampling": asdict(self.sampling)}

    def run(self, condition: int, seed: int) -> dict[str, Any]:
        rng, is_patient = np.random.default_rng(seed), np.arange(N) % 2
        off, on = rng.multivariate_normal(
            [MEAN] * 2, SD**2 * (RETEST + (1 - RETEST) * np.eye(2)), N
        ).T
        people = pd.DataFrame(
            {"subject": range(N), "group": np.take(["control", "patient"], is_patient)}
        )
        latents = {"off": off, "on": on + EFFECT * is_patient}
        visits = pd.concat(people.assign(drug=k, aversion=np.tanh(x)) for k, x in latents.items())
        study = af.simulate("maxmin", "narrow-masks", visits, seed=seed)
        model = af.Model("maxmin", formula="aversion ~ group * drug")
        fit = refit(study.trials, model, seed, self.sampling)
        rows = pd.concat(af.contrast(fit, "aversion", of).iloc[1:] for of in ("drug", "group"))
        found = rows[["within", "median", "lower", "upper", "bayes_factor"]].to_dict("list")
        return {"converged": fit.checks.converged, "estimates": found}


if __name__ == "__main__":
    sampling, running = split_options(study_options(__doc__, replicates=40))
    results = run_study(Contrasts(sampling), Running(**running))
    table = pd.concat(pd.DataFrame(record["estimates"]) for record in results.finished)
    table["truth"] = table["within"].map(TRUTH)
    table["covered"] = table["truth"].between(table["lower"], table["upper"])
    summary = table.groupby("within").agg(
        truth=("truth", "first"),
        estimate=("median", "mean"),
        covered=("covered", "mean"),
        bayes_factor=("bayes_factor", "median"),
    )
    print(summary.round(3).to_string(), f"In all, {table['covered'].mean():.1%} cover.", sep="\n")
    print(*accounting(results), sep="\n")
