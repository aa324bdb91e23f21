"""Simulation-based calibration of each kind of model, and of a simulator with a bias."""

from typing import Any

import numpy as np
import pandas as pd

import ambiguity_fit as af
from benchmarks.speed.two_arms import TwoArms, arms
from benchmarks.study_model_recovery import ROUNDS
from scripts.study_options import study_options

SUBJECTS = 8
PEOPLE = pd.DataFrame(
    {
        "subject": [f"s{number}" for number in range(1, 13)],
        "group": np.resize(["control", "patient"], 12),
        "site": np.resize(list("aabbcc"), 12),
        "score": [*range(10), None, None],  # drawn anew for those who have one
    }
)
VISITS = PEOPLE.head(SUBJECTS).merge(pd.DataFrame({"visit": [1, 2]}), how="cross")

CASES: dict[str, dict[str, Any]] = {
    "choices": {"model": "reu", "design": "levy"},
    "stated": {"model": "reu", "design": "both-colours"},  # with slips and fifty-fifty answers
    "intervals": {"model": "reu", "design": "price-list"},
    "visits": {
        "model": af.Model("maxmin", formula="aversion ~ group + visit"),
        "design": "levy",
        "subjects": VISITS,
    },
    "correlations": {
        "model": af.Model("maxmin", correlate=["aversion", "rho", "score"]),
        "design": "levy",
        "subjects": PEOPLE,
    },
    "sites": {
        "model": af.Model("maxmin", formula="aversion ~ (1 | site)"),
        "design": "levy",
        "subjects": PEOPLE,
    },
    "bandit": {"model": "robust-bandit"},
    "learner": {"model": TwoArms, "design": arms(3, 20)},
    "delta-rule": {"model": "delta-rule", "design": ROUNDS},
    "kalman": {"model": "kalman", "design": ROUNDS},
    "inference": {"model": "minimax"},
    "grether": {"model": "grether"},
    # Its answers are 22% noisier than the truth says.
    "biased": {"model": "reu", "design": "both-colours", "bias": {"noise": 0.2}},
}

if __name__ == "__main__":
    options = study_options(__doc__, cases=list(CASES))
    folder = options.pop("out")
    for name in options.pop("cases"):
        case: dict[str, Any] = {"subjects": SUBJECTS} | CASES[name]
        print(f"{name}:\n{af.calibrate(**case, out=folder / name, **options)}\n", flush=True)
