"""Real people's beliefs about the weather, and their choices among lotteries of many outcomes."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import ambiguity_fit as af
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.planning import planned
from ambiguity_fit.sampling.compiler import compile_density
from ambiguity_fit.sampling.density import build_density
from tests.real_studies import read_study

EXPECTED_VALUE = af.Model(
    "neutral", options={"utility": "power"}, fixed={"rho": 1.0, "loss_aversion": 1.0}
)


def forecasts(data: Path, agents: list[str], seed: int) -> None:
    both = read_study(data, "howquez-events")
    second = replace(both, table=both.table.query("stage == 2"))
    answers = second.table.pivot(
        index=["surprise", "subject"], columns="event", values="matching_p"
    )
    leans = (answers[["E1", "E2", "E3"]].to_numpy() - answers[["E23", "E13", "E12"]]) / 2
    leans = leans.sub(leans.mean(axis=1), axis=0)[answers.nunique(axis=1) > 1].iloc[:, 0]
    print(f"Raw effect on the tilt to E1: {leans.groupby('surprise').mean().diff().iloc[1]:.3f}")
    for agent in agents:
        models = {
            "second stage": (second, af.Model(agent, formula="belief_mean ~ surprise")),
            "both stages": (both, af.Model(agent, formula="belief_mean ~ surprise * stage")),
            "equal beliefs": (second, af.Model(agent, fixed={"belief_mean": 1 / 3})),
        }
        fits = {}
        for name, (trials, model) in models.items():
            start, fits[name] = time.time(), (fit := af.fit(trials, model, seed=seed, quiet=True))
            print(f"\n{agent}, {name}, {time.time() - start:.0f} s:", fit.checks.runs[-1])
            print("Converged:", fit.checks.converged)
            rows = pd.concat([fit.group().query("parameter.str.endswith('_sd')"), fit.effects()])
            rows = rows[rows["level"].isin(["", "E1"])]
            print(rows[["parameter", "level", "term", "median", "lower", "upper"]].to_string())
        del fits["both stages"]
        print(af.compare(fits, leave_out="subject"))


def many_outcomes(data: Path, agents: list[str], seed: int) -> None:
    trials = read_study(data, "cpc18")
    table = trials.table.query("feedback == 0")
    rng = np.random.default_rng(seed)
    table = table[table["subject"].isin(rng.choice(table["subject"].unique(), 100, replace=False))]
    is_held = table["problem"].isin(rng.permutation(table["problem"].unique())[::5]).to_numpy()
    everything = observations(replace(trials, table=table))
    for name, model in {
        "expected value": EXPECTED_VALUE,
        **{k: af.Model(k) for k in agents},
    }.items():
        start = time.time()
        fit = af.fit(replace(trials, table=table[~is_held]), model, seed=seed, quiet=True)
        seconds = time.time() - start
        chances = np.exp(fit.evaluator(1000).log_likelihood(everything[is_held])).mean(axis=0)
        held = table[is_held].assign(loss=-np.log(chances))
        print(f"\n{name}, {seconds:.0f} s, converged: {fit.checks.converged}", fit.checks.runs)
        # Only a problem's first choice gets no help from the person's earlier ones.
        losses = held.groupby(["hidden", (held["trial"] == 1).rename("first")])["loss"]
        print(losses.agg(["mean", "size"]).to_string(), flush=True)


def gradients(data: Path, agents: list[str], seed: int) -> None:
    """Time one gradient of 30 people's 200 choices, as a multiple of that for two outcomes."""
    rng, seconds = np.random.default_rng(seed), dict[tuple[str, int], float]()
    for agent in agents:
        for count in (2, 3, 4, 6, 8, 12):
            columns = {"choice": rng.integers(2, size=6000), "subject": np.arange(6000) // 200}
            for side in ("", "ref_"):
                chances = rng.dirichlet(np.ones(count), 200)
                chances[::4] = np.nan if not side else chances[::4]
                for k in range(count):
                    columns[f"{side}outcome_{k + 1}"] = np.tile(rng.uniform(1, 50, 200), 30)
                    columns[f"{side}chance_{k + 1}"] = np.tile(chances[:, k], 30)
            # The default would give each table other parameters.
            model = af.Model(agent, options={"utility": "power", "weighting": "prelec"})
            density = compile_density(
                build_density(*planned(model, af.read(pd.DataFrame(columns))))
            )
            density.evaluate(density.start[None])
            start = time.process_time()
            density.evaluate(np.tile(density.start, (300, 1)))
            seconds[agent, count] = time.process_time() - start
    table = pd.Series(seconds).unstack()
    print(table.div(table[2], axis=0).round(1).to_string())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (forecasts, many_outcomes, gradients)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path, help="the folder of public studies")
    parser.add_argument("--agents", nargs="+", default=["maxmin", "reu"])
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    parts[given.part](given.data, given.agents, given.seed)
