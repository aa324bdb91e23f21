"""Stated values from messy people, from people who follow a rule exactly, and from price lists."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

import ambiguity_fit as af
from scripts.study_options import study_options

MESSY = {"slip": 0.05, "fifty_fifty": 0.1, "rounding": 0.05}
SIZES = (2, 6, 12, 24, 60)

# From a seed to trials and their truth.
Experiment = Callable[[int], tuple[pd.DataFrame, pd.DataFrame]]


def standard(
    seed: int, truth: dict[str, float], size: int = 60, half_exact: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The standard study, or so many of its trials, which each replicate picks anew.

    With `half_exact`, every second person states the expected value under their belief.
    """
    study = af.simulate("reu", "both-colours", truth=truth, seed=seed)
    # A lab seldom knows how people round, so the fit is not told.
    table, true = study.trials.table.drop(columns="rounding", errors="ignore"), study.truth
    if half_exact:
        exact = af.Model("neutral", fixed={"noise": 1e-9}, options={"rounded": False})
        expected = af.simulate(exact, "both-colours", seed=seed).trials.table["matching_p"]
        who = table["subject"].unique()[::2]
        table.loc[table["subject"].isin(who), "matching_p"] = expected.round(2)
        true.loc[true["subject"].isin(who) & (true["parameter"] == "phi"), "value"] = 1.0
    picked = np.random.default_rng(seed).permutation(60)[:size]
    return table[np.isin(table.index % 60, picked)], true


def price_lists(seed: int, as_choices: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    study = af.simulate("reu", "price-list", seed=seed)
    table = study.trials.table
    if as_choices:
        table = table.assign(ref_prize=table["list_values"].str.split()).explode("ref_prize")
        choice = (table["ref_prize"].astype(float) <= table["ce_low"]).astype(int)
        table = table.drop(columns=["ce_low", "ce_high", "list_values"])
        table = table.assign(choice=choice, in_list=0)  # or the reader would find the lists again
    return table.reset_index(drop=True), study.truth


CASES: dict[str, dict[str, Experiment]] = {
    "messy": {"clean": partial(standard, truth={}), "messy": partial(standard, truth=MESSY)},
    "sizes": {f"{n} answers": partial(standard, truth=MESSY, size=n) for n in SIZES},
    "exact": {
        f"{n} answers": partial(standard, truth=MESSY, size=n, half_exact=True) for n in SIZES
    },
    "lists": {
        name: partial(price_lists, as_choices=name == "choices")
        for name in ("intervals", "choices")
    },
}


def replicate(experiment: Experiment, seed: int, sampling: dict[str, Any]) -> dict[str, float]:
    table, truth = experiment(seed)
    fit = af.fit(table, "reu", seed=seed, cores=1, quiet=True, **sampling)
    both = pd.concat([fit.subjects(), fit.group().assign(subject="")]).merge(truth)
    both["covered"] = both["value"].between(both["lower"], both["upper"])
    people, group = (both[(both["subject"] == "") == own] for own in (False, True))
    phi, spread = people.query("parameter == 'phi'"), group.query("parameter == 'phi_sd'")
    covered = group.groupby("parameter")["covered"].mean()
    return {
        "converged": fit.checks.converged,
        "phi rmse": ((phi["median"] - phi["value"]) ** 2).mean(),
        "phi covered": phi["covered"].mean(),
        "rho covered": people.query("parameter == 'rho'")["covered"].mean(),
        "group phi covered": covered["phi"],
        "belief mean covered": covered.get("belief_mean", np.nan),
        "concentration covered": covered.get("belief_concentration", np.nan),
        "spread / true": spread["median"].item() / phi["value"].std(),
    }


def study(case: str, out: Path, replicates: int, seed: int, **options: Any) -> pd.DataFrame:
    sampling = {name: options[name] for name in ("draws", "tune", "chains") if name in options}
    rows = {}
    for name, experiment in CASES[case].items():
        jobs = (
            joblib.delayed(replicate)(experiment, seed + number, sampling)
            for number in range(replicates)
        )
        found = pd.DataFrame(joblib.Parallel(options.get("cores", -1))(jobs))
        af.write_csv(found, out / f"{case}, {name}.csv")
        rows[name] = found.mean().to_dict() | {
            "phi rmse": found["phi rmse"].mean() ** 0.5,
            "spread / true": found["spread / true"].median(),
            "least spread / true": found["spread / true"].min(),
        }
    return pd.DataFrame(rows).dropna(how="all")


if __name__ == "__main__":
    given = study_options(__doc__, replicates=40, cases=list(CASES))
    for case in given.pop("cases"):
        print(case, study(case, **given).round(3).to_string(), sep="\n", end="\n\n", flush=True)
