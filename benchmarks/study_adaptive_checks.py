"""Whether a fit's verdict stays right when the trials were picked from the answers."""

from typing import Any

import joblib
import pandas as pd

import ambiguity_fit as af
from benchmarks.study_adaptive import CANDIDATES, SUBJECTS, TRIALS, assumed, truth
from scripts.study_options import study_options

MODELS = {
    "the true model": af.Model("maxmin"),
    "no attitude": af.Model("neutral"),
    "one attitude for all": af.Model("maxmin", priors={"aversion": {"shared": "Uniform(-1, 1)"}}),
}


def replicate(seed: int, sampling: dict[str, Any]) -> list[dict[str, Any]]:
    design = af.adaptive_design(assumed("maxmin"), CANDIDATES, TRIALS)
    study = af.simulate("maxmin", design, SUBJECTS, truth=truth("maxmin"), seed=seed)
    trials, rows = af.read(study.trials.table), []
    for name, model in MODELS.items():
        checks = af.fit(trials, model, seed=seed, cores=1, quiet=True, **sampling).checks
        verdict = {"converged": checks.converged, "said to miss": not checks.describes_data}
        rows.append({"model": name, "seed": seed, **verdict, "warned": bool(trials.warnings)})
    return rows


if __name__ == "__main__":
    options = study_options(__doc__, replicates=10)
    given = {name: options[name] for name in ("draws", "tune", "chains") if name in options}
    seeds = range(options["seed"], options["seed"] + options["replicates"])
    jobs = (joblib.delayed(replicate)(seed, given) for seed in seeds)
    found = joblib.Parallel(options.get("cores", -1))(jobs)
    table = pd.DataFrame([row for rows in found for row in rows])
    af.write_csv(table, options["out"] / "verdicts.csv")
    print(table.drop(columns="seed").groupby("model").sum())
