"""What adaptive trials lose when the population that picks them is wrong. Nothing is sampled.

Each person is estimated twice: under the true population, which a hierarchical fit of many people
learns, and under the assumed one, as the session itself does.
"""

import argparse
from typing import Any

import numpy as np
import pandas as pd

import ambiguity_fit as af
from ambiguity_fit.lottery.experiment.engine import Engine, Table
from benchmarks.study_adaptive import CANDIDATES, POPULATIONS, SHIFTS, TRIALS, assumed, truth


def errors(study: af.Simulation, table: Table) -> pd.DataFrame:
    """Return the RMSE, the median error and the coverage of the attitude and the premium."""
    rows = []
    for _, trials in study.trials.table.groupby("subject"):
        session = Engine(table)
        session.resume(trials.to_dict("records"))
        rows += session.estimates()[:2]
    found = pd.DataFrame(rows).merge(study.truth)
    error = (found["median"] - found["value"]).abs().groupby(found["parameter"])
    covered = found["value"].between(found["lower"], found["upper"]).groupby(found["parameter"])
    rmse = error.agg(lambda each: np.sqrt((each**2).mean()))
    return pd.DataFrame({"rmse": rmse, "median error": error.median(), "coverage": covered.mean()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=1500)
    count, results = parser.parse_args().people, {}
    for agent in POPULATIONS:
        given: dict[str, Any] = {"subjects": count, "truth": truth(agent), "seed": 1}
        table = af.adaptive(assumed(agent), "levy").table
        results[agent, "fixed", "true"] = errors(af.simulate(agent, "levy", **given), table)
        table = af.adaptive(assumed(agent), CANDIDATES).table
        for case, shift in SHIFTS.items():
            design = af.adaptive_design(assumed(agent, shift), CANDIDATES, TRIALS)
            study = af.simulate(agent, design, **given)
            results[agent, case, "true"] = errors(study, table)
            if shift:
                wrong = af.adaptive(assumed(agent, shift), CANDIDATES).table
                results[agent, case, "assumed"] = errors(study, wrong)
    print(pd.concat(results, names=["agent", "trials", "estimated under"]).round(3).to_string())


if __name__ == "__main__":
    main()
