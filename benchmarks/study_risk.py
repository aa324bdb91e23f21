"""Whether people who treat known odds in other ways than the model's get their right aversion.

Each person's masked chance is midpoint - aversion * width / 2. Their answers are simulated here,
with none of the package's code, and are fitted with `maxmin` under each account of utility.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.special import expit

import ambiguity_fit as af
from ambiguity_fit.lottery.designs import LOTTERY_DESIGNS
from scripts.study_options import study_options

PEOPLE, AVERSION = 60, 0.3

Draw = Callable[[float, float], np.ndarray]
"""Draws a Normal value for each person, and gives it for each of their trials."""


def power(m: np.ndarray, prize: np.ndarray, draw: Draw) -> np.ndarray:
    """Return how far the lottery is ahead of a sure 5."""
    return m - (5 / prize) ** np.exp(draw(-0.2, 0.3))


def reckless(m: np.ndarray, prize: np.ndarray, draw: Draw) -> np.ndarray:
    """People gamble above some chance, which falls slowly with the prize."""
    return m - expit(draw(0.5, 0.8) - np.exp(draw(-0.5, 0.4)) * np.log(prize / 10))


def threshold(m: np.ndarray, prize: np.ndarray, draw: Draw) -> np.ndarray:
    """The same, but they see that a prize of 5 cannot beat a sure 5."""
    return np.where(prize > 5, reckless(m, prize, draw), m - 1)


def certainty(m: np.ndarray, prize: np.ndarray, draw: Draw) -> np.ndarray:
    """Whatever is not sure loses a share of its value."""
    return m * expit(draw(1.0, 0.6)) - (5 / prize) ** np.exp(draw(0.0, 0.3))


def weighted(m: np.ndarray, draw: Draw) -> np.ndarray:
    """Tversky and Kahneman's inverse S."""
    gamma = 0.4 + 0.6 * expit(draw(-0.5, 0.7))
    return m**gamma / (m**gamma + (1 - m) ** gamma) ** (1 / gamma)


def inverse_s(m: np.ndarray, prize: np.ndarray, draw: Draw) -> np.ndarray:
    return power(weighted(m, draw), prize, draw)


SHAPES = (power, threshold, reckless, certainty, inverse_s)
CHOOSING = {shape.__name__.replace("_", "-"): shape for shape in SHAPES}
CASES = [*CHOOSING, "power-prices", "inverse-s-prices", "expo-power-prices"]


def simulated(case: str, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the trials, and each person's true aversion."""
    rng = np.random.default_rng(seed)
    design = LOTTERY_DESIGNS["levy" if case in CHOOSING else "price-list"]().trials
    design = design.drop(columns=["response", "list_values"], errors="ignore")
    trials = pd.DataFrame({"subject": range(PEOPLE)}).merge(design, how="cross")

    def draw(mean: float, sd: float) -> np.ndarray:
        return rng.normal(mean, sd, PEOPLE).repeat(len(design))

    low, high, prize = trials[["p_low", "p_high", "prize"]].to_numpy().T
    aversion = draw(AVERSION, 0.2)
    m = (low + high) / 2 - aversion * (high - low) / 2
    if case in CHOOSING:
        chance = 0.01 + 0.98 * expit(np.exp(draw(2.9, 0.4)) * CHOOSING[case](m, prize, draw))
        trials["choice"] = (rng.random(len(trials)) < chance).astype(int)
    else:
        m = weighted(m, draw) if case == "inverse-s-prices" else m
        rho = np.exp(draw(-0.2, 0.3))
        share = m ** (1 / rho)
        if case == "expo-power-prices":  # u = 1 - exp(-a x^rho), more averse at greater stakes
            curved = np.exp(draw(0.5, 0.7)) * (prize / 100) ** rho
            share = (-np.log1p(m * np.expm1(-curved)) / curved) ** (1 / rho)
        share += rng.normal(0, 0.05, len(trials))
        trials["ce"] = prize * share.clip(0, 1).round(2)
    return trials, aversion[:: len(design)]


def replicate(
    case: str, trials: pd.DataFrame, truth: np.ndarray, seed: int, sampling: dict[str, Any]
) -> list[dict[str, Any]]:
    rows = []
    for utility in ("spline", "power"):
        model = af.Model("maxmin", options={"utility": utility})
        fit = af.fit(trials, model, seed=seed, cores=1, quiet=True, **sampling)
        group, people = fit.group().iloc[0], fit.subjects().query("parameter == 'aversion'")
        errors = people["median"].to_numpy() - truth[people["subject"].astype(int)]
        rows.append(
            {
                "case": case,
                "utility": utility,
                "bias": group["median"] - AVERSION,
                "holds": group["lower"] <= AVERSION <= group["upper"],
                "squared error": (errors**2).mean(),
                "converged": fit.checks.converged,
                "said to miss": not fit.checks.describes_data,
            }
        )
    return rows


def study(cases: list[str], out: Path, replicates: int, seed: int, **options: Any) -> pd.DataFrame:
    sampling = {name: options[name] for name in ("draws", "tune", "chains") if name in options}
    found = joblib.Parallel(options.get("cores", -1))(
        joblib.delayed(replicate)(case, *simulated(case, seed + n), seed + n, sampling)
        for case in cases
        for n in range(replicates)
    )
    table = pd.DataFrame([row for rows in found for row in rows])
    af.write_csv(table, out / "risk.csv")
    groups = table.groupby(["case", "utility"], sort=False)
    counts = groups[["holds", "converged", "said to miss"]].sum()
    return counts.assign(bias=groups["bias"].mean(), rmse=groups["squared error"].mean() ** 0.5)


if __name__ == "__main__":
    print(study(**study_options(__doc__, replicates=20, cases=CASES)).round(3))
