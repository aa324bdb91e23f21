"""Compares 28 adaptive choices with Korem's 84 fixed ones, on the same simulated people."""

import itertools
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ambiguity_fit as af
from scripts.study_options import study_options

SUBJECTS, TRIALS = 66, 28
# The money trials of Korem and others (2025), fitted with the defaults: for each parameter its
# link, the posterior median and sd of its latent mean, and the median of its latent sd.
POPULATIONS = {
    "maxmin": {
        "aversion": ("tanh(x)", 0.561, 0.085, 0.556),
        "rho": ("3*expit(x)", -1.004, 0.072, 0.510),
        "sensitivity": ("100*expit(x)", -0.824, 0.213, 1.187),
        "bend": ("x", 0.340, 0.119, 0.819),
        "twist": ("x", 0.324, 0.172, 0.917),
    },
    "reu": {
        "phi": ("1-2*sinh(2*x)", 0.727, 0.112, 0.732),
        "rho": ("3*expit(x)", -0.985, 0.081, 0.557),
        "sensitivity": ("100*expit(x)", -0.945, 0.208, 1.124),
        "bend": ("x", 0.291, 0.115, 0.796),
        "twist": ("x", 0.228, 0.167, 0.917),
    },
}
SHARED = {"lapse": 0.04, "dominance": -0.15}
ODDS = [(0.25, 0.25), (0.5, 0.5), (0.75, 0.75), (0.38, 0.62), (0.25, 0.75), (0.13, 0.87)]
CANDIDATES = pd.DataFrame(
    [(*odds, prize, 5) for odds in ODDS for prize in np.geomspace(5.5, 80, 20).round(1)],
    columns=["p_low", "p_high", "prize", "ref_prize"],
)
# By how many sd between people every mean of the assumed population is off.
SHIFTS = {"adaptive": 0, "1 sd above": 1, "1 sd below": -1}
CASES = [f"{agent}, {case}" for agent, case in itertools.product(POPULATIONS, ["fixed", *SHIFTS])]


def assumed(agent: str, shift: float = 0) -> af.Model:
    priors: dict[str, Any] = {
        name: {"link": link, "mu": f"Normal({mu + shift * sd:.3f}, {error})", "sd": sd}
        for name, (link, mu, error, sd) in POPULATIONS[agent].items()
    }
    return af.Model(agent, priors=priors, fixed=SHARED)


def truth(agent: str) -> dict[str, Any]:
    people = POPULATIONS[agent].items()
    return {k: {"link": x, "mu": mu, "sd": sd} for k, (x, mu, _, sd) in people} | SHARED


def measure(case: str, out: Path, **options: Any) -> pd.DataFrame:
    agent, kind = case.split(", ")
    design: Any = "levy"
    if kind in SHIFTS:
        design = af.adaptive_design(assumed(agent, SHIFTS[kind]), CANDIDATES, TRIALS)
    folder = out / f"{agent}-{kind.replace(' ', '-')}"
    result = af.recover(agent, design, SUBJECTS, truth=truth(agent), out=folder, **options)
    rows = result.table.query(
        "scope == 'subject' and parameter not in ['sensitivity', 'bend', 'twist']"
    )
    converged = (result.replicates["status"] == "converged").sum()
    columns = ["parameter", "rmse", "rmse_mcse", "coverage", "coverage_mcse"]
    return rows[columns].assign(case=case, converged=converged)


if __name__ == "__main__":
    settings = study_options(__doc__, replicates=20, cases=CASES)
    table = pd.concat([measure(case, **settings) for case in settings.pop("cases")])
    print(table.set_index(["case", "parameter"]).round(3).to_string())
