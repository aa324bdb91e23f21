"""Recovery of a group difference, a slope, a change and a reliability, all in one model.

The true values are drawn here, with none of the package's hierarchy. Of 40 people, 4 miss the
second visit. `hand` has no effect.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

import ambiguity_fit as af
from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.studies.refitting import accounting, all_estimates, refit
from ambiguity_fit.studies.runner import run_study
from benchmarks.jobs import split_options
from scripts.study_options import study_options

N, MEAN, DIFFERENCE, PER_YEAR, CHANGE, SD, RELIABILITY = 40, 0.1, 0.25, 0.008, -0.1, 0.2, 0.6


def phi(latent: Any) -> Any:
    return 1 - 2 * np.sinh(2 * latent)


TRUTH = {
    "group[patient - control]": phi(MEAN + DIFFERENCE / 2) - phi(MEAN - DIFFERENCE / 2),
    "age": -4 * np.cosh(2 * MEAN) * PER_YEAR,
    "visit[2 - 1]": phi(MEAN + CHANGE / 2) - phi(MEAN - CHANGE / 2),
    "hand[right - left]": 0.0,
    "visit": RELIABILITY,
}


def people(rng: np.random.Generator) -> pd.DataFrame:
    age, patient = rng.integers(20, 70, N), np.arange(N) % 2
    covariance = SD**2 * np.array([[1, RELIABILITY], [RELIABILITY, 1]])
    latent = rng.multivariate_normal([MEAN - CHANGE / 2, MEAN + CHANGE / 2], covariance, N)
    latent += (DIFFERENCE * (patient - 0.5) + PER_YEAR * (age - age.mean()))[:, None]
    table = pd.DataFrame(
        {
            "subject": [f"s{number}" for number in range(N)],
            "group": np.where(patient, "patient", "control"),
            "hand": np.resize(["left", "left", "right", "right"], N),
            "age": age,
        }
    )
    visits = [table.assign(visit=visit + 1, phi=phi(latent[:, visit])) for visit in (0, 1)]
    return pd.concat(visits).iloc[:-4]


@dataclass(frozen=True)
class Effects:
    sampling: Sampling
    kind = "effects"
    n_conditions = 1

    def settings(self) -> dict[str, Any]:
        return {"conditions": ["effects"], "sampling": asdict(self.sampling)}

    def run(self, condition: int, seed: int) -> dict[str, Any]:
        study = af.simulate("reu", "both-colours", people(np.random.default_rng(seed)), seed=seed)
        model = af.Model("reu", formula="phi ~ group + age + hand + visit")
        fit = refit(study.trials, model, seed, self.sampling)
        rows = all_estimates(fit).query("subject == '' and parameter in ['phi', 'phi_reliability']")
        found = rows[rows["level"].isin(TRUTH)].to_dict("list")
        return {"converged": fit.checks.converged, "estimates": found}


if __name__ == "__main__":
    sampling, running = split_options(study_options(__doc__, replicates=20))
    results = run_study(Effects(sampling), Running(**running))
    table = pd.concat(pd.DataFrame(record["estimates"]) for record in results.finished)
    table["truth"] = table["level"].map(TRUTH)
    table["covered"] = table["truth"].between(table["lower"], table["upper"])
    table["excludes_0"] = (table["lower"] > 0) | (table["upper"] < 0)
    summary = table.groupby(["parameter", "level"]).agg(
        truth=("truth", "first"),
        estimate=("median", "mean"),
        mcse=("median", "sem"),
        covered=("covered", "sum"),
        excludes_0=("excludes_0", "sum"),
        of=("median", "size"),
    )
    print(summary.round(3).to_string(), *accounting(results), sep="\n")
