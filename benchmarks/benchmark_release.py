"""Whole commands, against the same commands of an earlier release. Times are CPU seconds."""

import argparse
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import ambiguity_fit as af
from ambiguity_fit.lottery.designs import LOTTERY_DESIGNS
from ambiguity_fit.model.simulation.sessions import resized
from ambiguity_fit.tasks.base import Design
from ambiguity_fit.tasks.registry import TASKS
from benchmarks.speed.processes import LAYOUTS, Cost, Version

CHOICES = ["subject", "p_low", "p_high", "prize", "ref_prize", "choice"]


def say(title: str, costs: Sequence[Cost], more: str = "") -> None:
    each = " against ".join(f"{cost.cpu:.1f} s in {cost.memory:,.0f} MiB" for cost in costs[::-1])
    print(f"{title}: {costs[0].cpu / costs[-1].cpu:.1f} times; {each}. {more}", flush=True)


def fitted(version: Version, name: str, *arguments: Any) -> Cost:
    """Fit with default settings, once a few draws of the same model have filled the caches."""
    few = "--chains", 1, "--tune", 10, "--draws", 10
    version.command("fit", *arguments, *few, "--seed", 1, "--out", f"{name}-short")
    return version.command("fit", *arguments, "--seed", 1, "--out", name)


def analyses(versions: list[Version], given: argparse.Namespace) -> None:
    """Korem's people, and ten copies of them."""
    korem = af.read(given.korem, LAYOUTS / "korem-qualmod.toml").table[CHOICES]
    for copies in (1, 10):
        table = pd.concat(korem.assign(subject=korem["subject"] + f"-{k}") for k in range(copies))
        people = table["subject"].nunique()
        data, new = (given.out / f"{name}-{people}.csv" for name in ("korem", "new"))
        af.write_csv(table, data)
        af.write_csv(table.drop(columns="choice"), new)
        fits = {agent: f"{agent}-{people}" for agent in ("maxmin", "reu")}
        for agent, name in fits.items():
            say(f"fit {name}", [fitted(each, name, data, "--model", agent) for each in versions])
        for command, *others in (
            ("compare", fits["maxmin"]),
            ("regressors",),
            ("predict", new),
            ("check",),
            ("report", "--out", "page.html"),
            ("sensitivity",),
        ):
            costs = [each.command(command, fits["reu"], *others) for each in versions]
            say(f"{command}, {people} people", costs)


def recover(versions: list[Version], given: argparse.Namespace) -> None:
    """One worker. A study of one replicate is taken off, which leaves out starting up."""
    for agent, replicates in {"reu": 10, "robust-bandit": 4}.items():
        costs = []
        for each in versions:
            shared = "recover", "--model", agent, "--seed", 1, "--cores", 1
            _, one, more = (
                each.command(*shared, "--replicates", count, "--out", f"{agent}-{name}")
                for name, count in {"first": 1, "one": 1, "more": replicates + 1}.items()
            )
            seconds = ((long - short) / replicates for long, short in zip(more, one, strict=True))
            costs.append(Cost(*seconds)._replace(memory=more.memory))
        rates = " against ".join(f"{60 / cost.wall:.1f}" for cost in costs[::-1])
        say(f"recover {agent}, a replicate", costs, f"{rates} a minute on the clock.")


def kong(versions: list[Version], given: argparse.Namespace) -> None:
    layout = LAYOUTS / "kong-base-rate.toml"
    _large(versions, "kong", given.kong, "--layout", layout, "--model", "grether")


def biobank(versions: list[Version], given: argparse.Namespace) -> None:
    """`reu`, on 100 choices of Levy's task from each of 5,000 people."""
    levy, data = LOTTERY_DESIGNS["levy"](), given.out / "biobank.csv"
    design = Design(levy.summary, resized(TASKS["lottery"], levy.trials, 100), levy.truth)
    af.write_csv(af.simulate("reu", design, 5000, seed=1).trials.table[CHOICES], data)
    _large(versions, "biobank", data)


def _large(versions: list[Version], name: str, *arguments: Any) -> None:
    costs = [fitted(each, name, *arguments) for each in versions]
    verdicts = (
        f"{cost.wall / 60:.1f} minutes: {each.checks(name)['messages'][0]}"
        for each, cost in zip(versions, costs, strict=True)
    )
    say(f"fit {name}", costs, " Now ".join(verdicts))


PARTS = {part.__name__: part for part in (analyses, recover, kong, biobank)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--before", default="c59132b", help="the release's commit; this is 0.2.0's")
    for option, meaning in {
        "out": "a folder to work in, which keeps the release's times for the next run",
        "korem": "mon_clean.csv of KoremNSN/QualMod",
        "kong": "data.txt of Kong, Wang and Wang (2024)",
    }.items():
        parser.add_argument(
            f"--{option}", type=lambda text: Path(text).resolve(), required=True, help=meaning
        )
    given = parser.parse_args()
    shutil.rmtree(given.out / "now", ignore_errors=True)
    for part in given.only:
        PARTS[part]([Version(given.out, given.before), Version(given.out)], given)
