"""Compare `reu-published` with the direct grid model on one simulated one-colour study.

    uv run python scripts/benchmark_grid.py

Times are CPU seconds. Those of sampling include warm-up, and leave out compilation.
"""

import argparse
import ctypes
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
from ambiguity_fit.fitting.sampler import compile_model, default_settings, sample
from ambiguity_fit.model.likelihood import observations
from ambiguity_fit.model.plan import make_plan

COMPARED = ["phi_mu", "phi_sigma", "belief_a", "belief_b", "noise", "phi"]


def seconds_per_gradient(compiled: Any, points: np.ndarray) -> float:
    """Call the very function that nutpie calls, at each point."""
    logp_and_gradient = compiled.compiled_logp_func.ctypes
    pointer = ctypes.POINTER(ctypes.c_double)
    gradient, logp = np.empty(compiled.n_dim), np.empty(1)
    rest = gradient.ctypes.data_as(pointer), logp.ctypes.data_as(pointer)
    data = compiled.user_data.ctypes.data
    addresses = [point.ctypes.data_as(pointer) for point in points]
    start = time.process_time()
    failures = sum(logp_and_gradient(compiled.n_dim, x, *rest, data) != 0 for x in addresses)
    if failures:
        raise RuntimeError(f"The gradient failed at {failures} points.")
    return (time.process_time() - start) / len(points)


def timed(run: Callable[[], xr.DataTree]) -> tuple[xr.DataTree, float]:
    start = time.process_time()
    return run(), time.process_time() - start


def log_progress(chains: list[Any]) -> None:
    print(*(f"{c.finished_draws}/{c.total_draws}" for c in chains), file=sys.stderr, flush=True)


def unconstrained_draws(trace: xr.DataTree, count: int) -> np.ndarray:
    return np.ascontiguousarray(trace["sample_stats"]["unconstrained_draw"][0, :count])


def summary(trace: xr.DataTree) -> pd.DataFrame:
    return az.summary(trace, var_names=COMPARED, round_to="none").reset_index(drop=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--grid-draws", type=int, default=2000, help="and as many of warm-up")
    parser.add_argument("--grid-chains", type=int, default=3)
    given = parser.parse_args()

    trials = af.simulate("reu-published", "one-colour", seed=given.seed).trials
    observed = observations(trials)
    plan = make_plan(af.Model.load("reu-published"), observed.drop(columns="answer"))
    ours = compile_model(plan, observed)
    grid = nutpie.compile_pymc_model(direct_grid_model(trials.table))

    plain = {"seed": given.seed, "progress_bar": False, "store_unconstrained": True}
    settings = default_settings(plan, given.seed)
    runs = {"ours": timed(lambda: sample(ours, settings, None, lambda *_: None))}
    print(f"Ours took {runs['ours'][1]:.0f} s. The grid takes far longer.", file=sys.stderr)
    runs["grid"] = timed(
        lambda: nutpie.sample(
            grid,
            chains=given.grid_chains,
            tune=given.grid_draws,
            draws=given.grid_draws,
            target_accept=0.95,
            progress_callback=log_progress,
            progress_rate=60_000,
            **plain,
        )
    )

    # Our gradient's cost depends on the parameters, so both are timed at posterior draws.
    visited = nutpie.sample(ours, chains=1, adaptation=settings.adaptation, **plain)
    points = unconstrained_draws(visited, 1000), unconstrained_draws(runs["grid"][0], 50)
    gradients = np.array([list(map(seconds_per_gradient, (ours, grid), points)) for _ in range(9)])

    tables, speed = {}, {}
    for (name, (trace, seconds)), gradient in zip(runs.items(), gradients.T, strict=True):
        tables[name] = summary(trace)
        speed[name] = tables[name]["ess_bulk"].min() / seconds
        print(
            f"{name}: {1e6 * np.median(gradient):,.0f} us per gradient, {seconds:,.0f} s, "
            f"least bulk ESS {tables[name]['ess_bulk'].min():,.0f} ({speed[name]:.3g} per s), "
            f"R-hat up to {tables[name]['r_hat'].max():.3f}, "
            f"{int(trace['sample_stats']['diverging'].sum())} divergences"
        )
    least, median, most = np.quantile(gradients[:, 1] / gradients[:, 0], [0, 0.5, 1])
    print(f"Per gradient: {median:.0f} times faster ({least:.0f} to {most:.0f} in 9 repeats)")
    print(f"Least bulk ESS per second: {speed['ours'] / speed['grid']:,.0f} times")
    apart = (tables["ours"]["mean"] - tables["grid"]["mean"]).abs()
    error = np.hypot(tables["ours"]["mcse_mean"], tables["grid"]["mcse_mean"])
    sd = tables["ours"]["sd"]
    print(
        f"Posterior means differ by at most {(apart / sd).max():.2f} sd, or "
        f"{((apart - 2 * error) / sd).clip(lower=0).max():.2f} sd beyond two Monte Carlo errors"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
