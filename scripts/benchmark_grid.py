"""Compare `reu-published` with the direct grid model on one simulated one-colour study.

    uv run python scripts/benchmark_grid.py

Times are CPU seconds. Those of sampling include warm-up, and leave out compilation.
"""

import argparse
import sys
import time
from collections.abc import Callable
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import xarray as xr
from grid_model import direct_grid_model
from threadpoolctl import threadpool_limits

import ambiguity_fit as af
from ambiguity_fit.agents.base import Arrays
from ambiguity_fit.fitting.compiler import POINT, Compiled, compile_graph
from ambiguity_fit.fitting.sampler import compile_model, default_settings, sample
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.plan import make_plan

COMPARED = ["phi_mu", "phi_sigma", "belief_a", "belief_b", "noise", "phi"]


def seconds_per_gradient(compiled: Compiled, points: np.ndarray) -> float:
    start = time.process_time()
    values, _ = compiled.evaluate(points)
    if not np.isfinite(values).all():
        raise RuntimeError("The log density is not finite at some points.")
    return (time.process_time() - start) / len(points)


def sampled(name: str, run: Callable[[], tuple[Arrays, xr.Dataset]]) -> tuple[pd.DataFrame, float]:
    """Run a sampler, and return its summary and its least bulk ESS per second."""
    start = time.process_time()
    draws, statistics = run()
    seconds = time.process_time() - start
    trace = az.from_dict({"posterior": {own: draws[own] for own in COMPARED}})
    table = az.summary(trace, round_to="none").reset_index(drop=True)
    ess = table["ess_bulk"].min()
    print(
        f"{name}: {seconds:,.0f} s, least bulk ESS {ess:,.0f} ({ess / seconds:.3g} per s), "
        f"R-hat up to {table['r_hat'].max():.3f}, "
        f"{int(statistics['diverging'].sum())} divergences",
        flush=True,
    )
    return table, ess / seconds


def log_progress(chains: list[Any]) -> None:
    print(*(f"{c.finished_draws}/{c.total_draws}" for c in chains), file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--grid-draws", type=int, default=2000, help="and warm-up; 0 skips")
    parser.add_argument("--grid-chains", type=int, default=3)
    given = parser.parse_args()

    trials = af.simulate("reu-published", "one-colour", seed=given.seed).trials
    observed = observations(trials)
    plan = make_plan(af.Model.load("reu-published"), observed.drop(columns="answer"))
    ours = compile_model(plan, observed)
    grid = compile_graph(direct_grid_model(trials.table), COMPARED)

    settings = default_settings(plan, given.seed)
    plain = {"seed": given.seed, "progress_bar": False}
    # Our gradient's cost depends on the parameters, so it is timed at posterior draws.
    visited = nutpie.sample(ours.for_nutpie(), chains=1, adaptation="low_rank", **plain)
    points = visited["posterior"][POINT][0].to_numpy(), np.tile(grid.start + 0.1, (20, 1))
    costs = np.array([list(map(seconds_per_gradient, (ours, grid), points)) for _ in range(9)])
    least, median, most = np.quantile(costs[:, 1] / costs[:, 0], [0, 0.5, 1])
    print("Gradient: ours {:,.0f} us, grid {:,.0f} us".format(*1e6 * np.median(costs, axis=0)))
    print(f"Per gradient: {median:.0f} times ({least:.0f} to {most:.0f} in 9 repeats)", flush=True)
    if not given.grid_draws:
        return

    published = {"tune": given.grid_draws, "draws": given.grid_draws, "target_accept": 0.95}
    logged = {"progress_callback": log_progress, "progress_rate": 60_000}

    def sample_grid() -> tuple[Arrays, xr.Dataset]:
        trace = nutpie.sample(
            grid.for_nutpie(), chains=given.grid_chains, **published, **logged, **plain
        )
        return grid.stored(trace["posterior"][POINT].to_numpy()), trace["sample_stats"].to_dataset()

    our_table, our_speed = sampled("ours", lambda: sample(ours, settings, None, lambda *_: None))
    grid_table, grid_speed = sampled("grid", sample_grid)
    print(f"Least bulk ESS per second: {our_speed / grid_speed:,.0f} times")
    apart = (our_table["mean"] - grid_table["mean"]).abs() / our_table["sd"]
    error = np.hypot(our_table["mcse_mean"], grid_table["mcse_mean"]) / our_table["sd"]
    print(
        f"Posterior means differ by at most {apart.max():.2f} sd, or "
        f"{(apart - 2 * error).clip(lower=0).max():.2f} sd beyond two Monte Carlo errors"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
