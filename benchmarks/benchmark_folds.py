"""Sets the score of `compare` beside that of really fitting without each tenth of the choices.

A fold's fit has a tenth fewer answers, so it predicts a little worse. Burman's (1989) correction
estimates that bias, from how much worse the folds' fits score all the answers than the whole fit.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from scipy.special import logsumexp

import ambiguity_fit as af
from ambiguity_fit.analysis.loo import pointwise_loo
from ambiguity_fit.model.observations import observations
from ambiguity_fit.tasks.trials import Trials
from tests.real_studies import STUDIES, read_study

FOLDS = 10


def fitted(trials: Trials, kept: np.ndarray, utility: str, seed: int) -> af.Fit:
    model = af.Model("maxmin", options={"utility": utility})
    return af.fit(replace(trials, table=trials.table[kept]), model, seed=seed, cores=1, quiet=True)


def scores(trials: Trials, kept: np.ndarray, utility: str, seed: int) -> tuple[np.ndarray, bool]:
    """Return the log probability of every answer under a fit to some, and whether it converged."""
    fit = fitted(trials, kept, utility, seed)
    by_draw = fit.evaluator(4000).log_likelihood(observations(trials))
    return logsumexp(by_draw, axis=0) - np.log(len(by_draw)), fit.checks.converged


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public studies")
    parser.add_argument("--study", choices=STUDIES, default="levy-medical-online")
    parser.add_argument("--people", type=int, default=130)
    parser.add_argument("--utility", default="levels")
    given = parser.parse_args()
    study = read_study(given.data, given.study)
    table = study.table[study.answered]
    table = table[table["subject"].isin(table["subject"].unique()[: given.people])]
    study = replace(study, table=table.reset_index(drop=True))
    shuffled = study.table.sample(frac=1, random_state=1).sort_values("subject", kind="stable")
    fold = pd.Series(np.arange(len(table)) % FOLDS, shuffled.index).sort_index().to_numpy()
    found = joblib.Parallel(-1)(
        joblib.delayed(scores)(study, fold != k, given.utility, k + 1) for k in range(FOLDS)
    )
    by_fold = np.array([each for each, _ in found])
    held_out = by_fold[fold, np.arange(len(fold))]
    whole = fitted(study, fold >= 0, given.utility, 1)
    loo = [
        pointwise_loo(replace(whole, settings=replace(whole.settings, seed=k))) for k in range(3)
    ]
    bias = by_fold.sum(axis=1).mean() - (loo[0]["elpd"] + loo[0]["p_loo"]).sum()
    error = (held_out - loo[0]["elpd"]).std() * np.sqrt(len(fold))
    print(f"Converged: {whole.checks.converged + sum(each for _, each in found)} of {FOLDS + 1}")
    print("compare, with three seeds:", *(f"{each['elpd'].sum():.1f}" for each in loo))
    print("High Pareto k that are left:", *(int((~(x["pareto_k"] <= 0.7)).sum()) for x in loo))
    print(f"Ten folds: {held_out.sum():.1f}, or {held_out.sum() - bias:.1f} without their bias")
    print(f"The error that the choice of folds adds: {error:.1f}")
