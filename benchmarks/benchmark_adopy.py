"""Compares adaptive sessions with ADOpy's, on its task, its model and the same simulated people."""

import argparse
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import ambiguity_fit as af

# The candidates of ADOpy's example notebook: each lottery against an even chance of a lesser prize.
PRIZES = [5, 9.5, 18, 26, 34, 50, 65, 95, 131, 181, 250]
FIXED = [5, 7, 10, 13, 18, 25, 34, 48, 66, 91, 125]
ODDS = [(0.13, 0), (0.25, 0), (0.38, 0), (0.5, 0.25), (0.5, 0.5), (0.5, 0.75)]
TASK = np.array([(*odds, a, b) for odds in ODDS for a in PRIZES for b in FIXED if a > b])
COLUMNS = ["p", "ambiguity", "prize", "ref_prize"]
CANDIDATES = pd.DataFrame(TASK, columns=COLUMNS).assign(ref_p=0.5)
PARAMETERS = ["rho", "aversion", "sensitivity"]  # ADOpy's alpha, beta and gamma
LENGTHS = [5, 10, 15, 20, 30, 60]
# As near as a Model comes to ADOpy's flat prior: uniform up to 3 and to 5, and a Normal with the sd
# of its aversion.
FLAT: dict[str, Any] = {
    "rho": {"link": "3*Phi(x)", "mu": 0, "sd": 1},
    "aversion": {"link": "x", "mu": 0, "sd": 1.9},
    "sensitivity": {"link": "5*Phi(x)", "mu": 0, "sd": 1},
}
PRIORS = {"flat": replace(af.Model.load("cra-linear"), priors=FLAT), "cra-linear": "cra-linear"}
CASES = ["adopy", "pilot", *PRIORS]


def people(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return people around the notebook's one, and their chances under ADOpy's linear model."""
    rho, sensitivity = rng.lognormal(np.log([[0.67], [1.5]]), [[0.3], [0.5]], (2, count))[..., None]
    aversion, (p, width, prize, fixed) = rng.normal(0.66, 0.5, (count, 1)), TASK.T
    lead = (p - aversion * width / 2) * prize**rho - fixed**rho / 2
    return np.hstack([rho, aversion, sensitivity]), expit(sensitivity * lead)


def pilot(rng: np.random.Generator) -> af.Fit:
    """Fit 30 other people, on 60 candidates at random."""
    tables = []
    for subject, chances in enumerate(people(30, rng)[1]):
        shown = rng.choice(len(TASK), 60, replace=False)
        choice = (rng.random(60) < chances[shown]).astype(int)
        tables.append(CANDIDATES.iloc[shown].assign(subject=subject, choice=choice))
    return af.fit(pd.concat(tables, ignore_index=True), "cra-linear", seed=1, quiet=True)


def ours(population: Any, chances: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the estimates by person, length and parameter, and the seconds for a trial."""
    means, seconds = [], 0.0
    for own, uniforms in zip(chances, draws, strict=True):
        session = af.adaptive(population, CANDIDATES)
        for number, draw in enumerate(uniforms, 1):
            start = time.process_time()
            session.next()
            session.record(draw < own[session.offered])
            seconds += time.process_time() - start
            if number in LENGTHS:
                means.append(session.estimates().set_index("parameter")["median"][PARAMETERS])
    return np.reshape(means, (len(draws), len(LENGTHS), 3)), seconds / draws.size


def theirs(python: str, chances: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, float]:
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "task.npz"), candidates=TASK, chances=chances, draws=draws)
        subprocess.run([python, Path(__file__).with_name("adopy_peer.py"), folder], check=True)
        peer = dict(np.load(Path(folder, "adopy.npz")))
    return peer["means"][:, np.subtract(LENGTHS, 1)], float(peer["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the Python of an environment that has ADOpy")
    parser.add_argument("--people", type=int, default=60)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    options, rng = parser.parse_args(), np.random.default_rng(1)
    truth, chances = people(options.people, rng)
    draws = rng.random((options.people, LENGTHS[-1]))
    for case in options.cases:
        if case == "adopy":
            means, seconds = theirs(options.python, chances, draws)
        else:
            population = pilot(np.random.default_rng(2)) if case == "pilot" else PRIORS[case]
            means, seconds = ours(population, chances, draws)
        rmse = np.sqrt(((means - truth[:, None]) ** 2).mean(axis=0))
        print(f"\n{case}: {1000 * seconds:.2f} ms of CPU time for a trial. RMSE by trials:")
        print(pd.DataFrame(rmse.T, PARAMETERS, LENGTHS).round(3).to_string())


if __name__ == "__main__":
    main()
