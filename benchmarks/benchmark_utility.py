"""How well each account of utility predicts real choices that it has not seen, and how quickly.

Each Model is fitted to a random four fifths of a study's choices. The loss is the mean negative log
probability of the other fifth. The rows of price lists are taken as choices, so that they can be
left out one by one.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

import ambiguity_fit as af
from ambiguity_fit.model.observations import observations
from tests.real_studies import STUDIES, read_study

WITH_RISK = [
    *("korem-qualmod", "levy-medical-online", "hbayesdm-cra", "vives-tutorial"),
    *("levy-ptb-raw-mat", "dvs-linked-lottery", "bland-rosokha-urns", "bland-rosokha-draws"),
]


def held_out(data: Path, study: str, agent: str, utility: str, seed: int) -> dict[str, Any]:
    trials = read_study(data, study, as_choices=True)
    is_held = np.random.default_rng(seed).random(len(trials.table)) < 0.2
    model, start = af.Model(agent, options={"utility": utility}), time.process_time()
    row = {"study": study, "agent": agent, "utility": utility, "seed": seed}
    try:
        kept = replace(trials, table=trials.table[~is_held])
        fit = af.fit(kept, model, seed=seed, cores=1, quiet=True)
    except af.InputError:  # too many outcomes for levels, or draws that the agent cannot use
        return {}
    seconds, unseen = time.process_time() - start, observations(trials)
    chances = np.exp(fit.evaluator(1000).log_likelihood(unseen[is_held[unseen.index]]))
    table = fit.group() if fit.plan.has_population else fit.subjects()
    return row | {
        "loss": -np.log(chances.mean(axis=0)).mean(),
        **table[["median", "lower", "upper"]].iloc[0],
        "seconds": seconds,
        "runs": len(fit.checks.runs),
        "converged": fit.checks.converged,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public studies")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=WITH_RISK)
    parser.add_argument("--agents", nargs="+", default=["maxmin", "reu"])
    parser.add_argument("--utilities", nargs="+", default=["power", "spline", "levels"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1])
    given = parser.parse_args()
    rows = joblib.Parallel(-1)(
        joblib.delayed(held_out)(given.data, study, agent, utility, seed)
        for study in given.studies
        for agent in given.agents
        for seed in given.seeds
        for utility in given.utilities
    )
    print(pd.DataFrame(filter(None, rows)).to_string(index=False, float_format="{:.4g}".format))
