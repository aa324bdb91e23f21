"""How well learning agents predict real choices that they were not fitted to.

The loss is the mean negative log probability of such a choice, given the history that was seen.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from scipy.optimize import minimize

import ambiguity_fit as af
from ambiguity_fit.model.observations import observations
from tests.real_studies import LAYOUTS, read_study


def losses(trials: af.Trials, is_held: pd.Series, model: af.Model, **settings: Any) -> dict:
    start = time.time()
    fit = af.fit(replace(trials, table=trials.table[~is_held]), model, quiet=True, **settings)
    seconds, every = time.time() - start, observations(trials)
    chances = np.exp(fit.evaluator(1000).log_likelihood(every[is_held.to_numpy()[every.index]]))
    loss = pd.Series(-np.log(chances.mean(axis=0)), is_held.index[is_held])
    return {"loss": loss, "converged": fit.checks.converged, "seconds": seconds, "fit": fit}


def bandit(data: Path, seed: int) -> None:
    """Gershman's players, in five folds of whole rounds."""
    name = "gershman-2018-one-armed"
    trials = af.read(data / name / "data1.csv", LAYOUTS / f"{name}.toml")
    models = {name: af.Model(name) for name in ("robust-bandit", "delta-rule", "kalman")}
    models["robust-bandit, not sticky"] = af.Model("robust-bandit", fixed={"stickiness": 0.0})

    def fold(name: str, k: int) -> dict:
        is_held = trials.table["round"].astype(int) % 5 == k
        found = losses(trials, is_held, models[name], seed=seed, cores=1)
        return {"model": name, "loss": found["loss"].mean(), "converged": found["converged"]}

    rows = joblib.Parallel(-1)(joblib.delayed(fold)(name, k) for name in models for k in range(5))
    print(pd.DataFrame(rows).groupby("model").mean().sort_values("loss").round(4))


def lotteries(data: Path, seed: int) -> None:
    """Forty people of CPC18, whose last five problems are held out."""
    trials = read_study(data, "cpc18")
    people = np.random.default_rng(seed).choice(trials.table["subject"].unique(), 40, replace=False)
    table = trials.table[trials.table["subject"].isin(people)].reset_index(drop=True)
    is_held = table.groupby("subject")["order"].rank("dense", ascending=False) <= 5
    baseline = _logistic_losses(table, is_held)
    print(f"Logistic regression: {baseline.mean():.4f}", flush=True)
    found = losses(replace(trials, table=table), is_held, af.Model("reu"), seed=seed)
    print(f"reu: {found['loss'].mean():.4f}, in {found['seconds']:.0f} s", found["fit"].checks.runs)
    both = pd.DataFrame({"logistic": baseline, "reu": found["loss"]})
    print(f"Converged: {found['converged']}", both.groupby(table["hidden"]).mean(), sep="\n")
    print(found["fit"].group()[["parameter", "median", "lower", "upper"]].to_string())


def _logistic_losses(table: pd.DataFrame, is_held: pd.Series) -> pd.Series:
    """A pooled regression on the last choice, the running rate and the last regret."""
    sign, by = 2 * table["choice"].astype(float) - 1, [table["subject"], table["problem"]]
    regret = (table["paid"] - table["ref_paid"]) * table["feedback"]
    rate = sign.groupby(by).cumsum() / table["trial"]
    terms = pd.concat([sign, rate, np.sign(regret), regret / regret.std()], axis=1)
    terms = terms.groupby(by).shift(fill_value=0).assign(one=1)
    signed = terms.to_numpy(float) * sign.to_numpy()[:, None]
    best = minimize(lambda w: np.logaddexp(0, -signed[~is_held] @ w).mean(), np.zeros(5))
    return pd.Series(np.logaddexp(0, -signed @ best.x))[is_held]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (bandit, lotteries)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path, help="the folder of public studies")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    parts[given.part](given.data, given.seed)
