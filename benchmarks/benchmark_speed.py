"""The sampler alone: against the published grid, Stan and plain PyMC, and as a study grows.

Times are CPU seconds. Those of sampling include warm-up, and leave out compiling. Each ratio is the
median over its repeats, with the least and the most.
"""

import argparse
import multiprocessing
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import ambiguity_fit as af
from benchmarks.speed import gradients, grid_error, runs
from benchmarks.speed.processes import LAYOUTS
from benchmarks.speed.runs import Run


@dataclass(frozen=True)
class Bench:
    given: argparse.Namespace
    pool: ProcessPoolExecutor
    folder: Path

    def repeated(self, fit: Callable[..., Run], *arguments: Any) -> list[Future[Run]]:
        return [self.pool.submit(fit, *arguments, seed + 1) for seed in range(self.given.repeats)]


def say(text: str) -> None:
    print(text, flush=True)


def spread(values: Any) -> str:
    least, median, most = (float(f"{own:.3g}") for own in np.quantile(values, [0, 0.5, 1]))
    return f"{median:,g} ({least:,g} to {most:,g})"


def say_gradients(title: str, seconds: np.ndarray) -> None:
    slow, quick = 1e6 * np.median(seconds, axis=0)
    say(f"{title}: {spread(seconds[:, 0] / seconds[:, 1])}; {slow:,.0f} against {quick:,.0f} us")


def finished(name: str, futures: Sequence[Future[Run]], cost: float | None = None) -> list[Run]:
    """Wait for fits, and describe them. With `cost`, their time is that much per gradient."""
    found = [future.result() for future in futures]
    found = [replace(own, seconds=own.gradients * cost) if cost else own for own in found]
    say(
        f"  {name}: {spread([own.speed for own in found])} ESS per second, in "
        f"{spread([own.seconds for own in found])} s; R-hat up to "
        f"{max(own.r_hat for own in found):.3f}; divergences {[own.divergences for own in found]}"
    )
    return found


def say_speeds(title: str, ours: list[Run], theirs: list[Run]) -> None:
    ratios = [one.speed / other.speed for one, other in zip(ours, theirs, strict=True)]
    say(f"{title}: {spread(ratios)}")


def say_distance(title: str, one: list[Run], other: list[Run]) -> None:
    (mean, sd, error), (their_mean, their_sd, their_error) = (
        np.mean([pd.DataFrame(own.table)[["mean", "sd", "mcse_mean"]].T for own in side], axis=0)
        for side in (one, other)
    )
    apart = np.abs(mean - their_mean)
    noise = np.sqrt(error**2 / len(one) + their_error**2 / len(other))
    beyond = (np.maximum(apart - 3 * noise, 0) / sd).max()
    say(
        f"{title}: {'the same posterior' if beyond < 0.1 else 'another posterior'}. Means differ "
        f"by at most {(apart / sd).max():.2f} sd, or {beyond:.2f} beyond three Monte Carlo errors. "
        f"The ratio of sds is {spread(sd / their_sd)}."
    )


def grid(bench: Bench) -> None:
    trials = af.simulate("reu-published", "one-colour", seed=1).trials
    direct, costs = gradients.direct_grid(trials), []
    for model in ("reu-published", "reu"):
        costs.append(gradients.in_turn(direct, gradients.at_posterior(trials, model)))
        say_gradients(f"Gradient, grid over {model}", costs[-1])
    by_mask = not bench.given.direct_grid
    waiting = bench.repeated(runs.grid, trials.table, by_mask)
    published = bench.repeated(runs.ours, trials, "reu-published", runs.GRID_NAMES)
    default = bench.repeated(runs.ours, trials, "reu", None)
    theirs = finished("grid", waiting, np.median(np.concatenate(costs)[:, 0]) if by_mask else None)
    ours = {"reu-published": finished("reu-published", published), "reu": finished("reu", default)}
    for name, own in ours.items():
        say_speeds(f"ESS per second, {name} over grid", own, theirs)
    say_distance("reu-published against the grid", ours["reu-published"], theirs)
    for line in grid_error.agreement(trials):
        say(line)


def jitter(bench: Bench) -> None:
    few, many = gradients.jittered(1), gradients.jittered(10)
    seconds = gradients.in_turn(
        gradients.direct_grid(few), gradients.at_posterior(few, "reu-published")
    )
    say_gradients("Gradient on jittered masks, grid over ours", seconds)
    both = (
        gradients.near_start(gradients.compiled_for(own, "reu-published"), 20)
        for own in (many, few)
    )
    say_gradients("Gradient on jittered masks, 10 times the trials", gradients.in_turn(*both))


def scaling(bench: Bench) -> None:
    for name, seconds, memory in gradients.scaling():
        say_gradients(f"Gradient, 10 times the {name}", seconds)
        say(f"Memory, 10 times the {name}: {memory:.1f}")


def peers(bench: Bench) -> None:
    trials = af.read(bench.given.korem, LAYOUTS / "korem-qualmod.toml")
    mine = bench.repeated(
        runs.ours, trials, af.Model("maxmin", options={"utility": "power"}), runs.MAXMIN_NAMES
    )
    waiting = {"plain PyMC": bench.repeated(runs.plain_pymc, trials.table)}
    if program := runs.compile_stan(bench.folder):
        waiting["Stan"] = bench.repeated(runs.stan, program, trials.table)
    else:
        say("Stan is left out, because CmdStan or cmdstanpy is not installed.")
    ours = finished("maxmin", mine)
    for name, futures in waiting.items():
        theirs = finished(name, futures)
        say_speeds(f"ESS per second, maxmin over {name}", ours, theirs)
        say_distance(f"maxmin against {name}", ours, theirs)


PARTS = {part.__name__: part for part in (grid, jitter, scaling, peers)}
NEEDS = {"peers": "korem"}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--korem", type=Path, help="mon_clean.csv of KoremNSN/QualMod")
    parser.add_argument("--direct-grid", action="store_true", help="sample it as published: hours")
    for option, usual in {"repeats": 3, "cores": 2}.items():
        parser.add_argument(f"--{option}", type=int, default=usual)
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(given.cores, multiprocessing.get_context("spawn")) as pool,
        threadpool_limits(1),
    ):
        for name in given.only:
            if name in NEEDS and not getattr(given, NEEDS[name]):
                say(f"{name} is left out. Give its data with --{NEEDS[name]}.")
            else:
                PARTS[name](Bench(given, pool, Path(folder)))
