"""How often a fit says that its model misses the data, when it is the true one and when not."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

import ambiguity_fit as af
from scripts.study_options import study_options

# The true agent, the design, and the truth where it is not the design's own.
CASES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "levy": ("reu", "levy", {}),
    "both-colours": ("reu", "both-colours", {}),
    "both-ways": ("maxmin", "levy", {"aversion": "Normal(0.2, 0.55)"}),
}


def with_idle_columns(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Add five columns that group people at random, and five that group trials."""
    person, everybody = pd.factorize(table["subject"])
    for levels in range(2, 7):
        table[f"people_{levels}"] = (rng.permutation(len(everybody)) % levels)[person]
        table[f"trials_{levels}"] = rng.integers(levels, size=len(table))
    return table


def replicate(case: str, seed: int, sampling: dict[str, Any]) -> list[dict[str, Any]]:
    """Fit 30 people with the agent that they follow, and with `neutral`."""
    agent, design, truth = CASES[case]
    trials, rows = af.simulate(agent, design, truth=truth, seed=seed).trials, []
    idle = replace(
        trials, table=with_idle_columns(trials.table.copy(), np.random.default_rng(seed))
    )
    for model, given in ((agent, idle), ("neutral", trials)):
        checks = af.fit(given, model, seed=seed, cores=1, quiet=True, **sampling).checks
        verdict = {"converged": checks.converged, "said to miss": not checks.describes_data}
        doubts = "; ".join(own.kind for own in checks.findings if own.severity != "note")
        rows.append({"case": case, "model": model, "seed": seed, **verdict, "doubts": doubts})
    return rows


def study(cases: list[str], out: Path, replicates: int, seed: int, **options: Any) -> pd.DataFrame:
    sampling = {name: options[name] for name in ("draws", "tune", "chains") if name in options}
    jobs = (
        joblib.delayed(replicate)(own, seed + n, sampling)
        for own in cases
        for n in range(replicates)
    )
    found = joblib.Parallel(options.get("cores", -1))(jobs)
    table = pd.DataFrame([row for rows in found for row in rows])
    af.write_csv(table, out / "verdicts.csv")
    return table.groupby(["case", "model"])[["converged", "said to miss"]].sum()


if __name__ == "__main__":
    print(study(**study_options(__doc__, replicates=40, cases=list(CASES))))
