"""`fit`, with its checks and report, against a NumPyro script. Times are whole processes' CPU."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

import ambiguity_fit as af
from ambiguity_fit.model.planning import planned
from benchmarks.speed.processes import LAYOUTS, Version, timed
from benchmarks.speed.two_arms import TwoArms, arms

PEER = Path(__file__).parent / "speed" / "numpyro_peer.py"
POWER = 'agent = "maxmin"\n[options]\nutility = "power"\n'  # as the peer has it
OTHER_PRIORS = """[priors]
aversion = { mu = "StudentT(4, 0, 1)", sd = "Exponential(1)" }
lapse = "Beta(1, 20)"
"""
LEARNER = Path(__file__).parent / "speed" / "two_arms.py"
# People, blocks and their length. The peer fits only the first size.
LEARNERS = {
    "first fit": (60, 6, 40),
    "the same again": (60, 6, 40),
    "600 people": (600, 6, 40),
    "one block of 200": (60, 1, 200),
    "one block of 2,000": (60, 1, 2000),
}
_AXES = {"chain_axis": 0, "draw_axis": 1}


def write_inputs(korem: Path, folder: Path) -> None:
    table = af.read(korem, LAYOUTS / "korem-qualmod.toml").table
    person, standard = table["subject"].factorize()[0], af.simulate(seed=1).trials.table
    tables = {
        "korem": table,
        "fewer": table[person > 0],
        "groups": table.assign(group=np.where(person % 2, "a", "b")),
        "standard": standard,
        "two-urns": standard[standard["urn"] != "B"],
    }
    for people, blocks, length in LEARNERS.values():
        name, design = f"learner-{people}-{blocks * length}", arms(blocks, length)
        trials = af.simulate(TwoArms, design, people, seed=1).trials
        cap = planned(af.Model(TwoArms), trials)[0].parameters["sensitivity"].prior
        tables[name] = trials.table.assign(cap=float(str(getattr(cap, "link", "")).split("*")[0]))
    for name, each in tables.items():
        af.write_csv(each, folder / f"{name}.csv")
    (folder / "power.toml").write_text(POWER)
    (folder / "priors.toml").write_text(POWER + OTHER_PRIORS)


def one_round(
    ours: Version, python: Path, agents: list[str], seed: int
) -> Iterator[dict[str, Any]]:
    """Run the peer on each study, and then our fits of it, from caches that start empty."""
    cache, folder = f"cache-{seed}", ours.folder
    studies: dict[tuple[str, str], dict[str, list[str]]] = {
        ("maxmin", "korem.csv"): {
            "first fit": ["korem.csv", "--model", "power.toml"],
            "the same again": ["korem.csv", "--model", "power.toml"],
            "other people": ["fewer.csv", "--model", "power.toml"],
            "other priors": ["korem.csv", "--model", "priors.toml"],
            "a formula": ["groups.csv", "--model", "power.toml", "--formula", "aversion ~ group"],
            "the spline": ["korem.csv", "--model", "maxmin"],
        },
        ("reu", "standard.csv"): {
            "first fit": ["standard.csv"],
            "the same again": ["standard.csv"],
            "other urns": ["two-urns.csv"],
        },
        ("learner", "learner-60-240.csv"): {
            name: [f"learner-{people}-{blocks * length}.csv", "--agent", str(LEARNER)]
            for name, (people, blocks, length) in LEARNERS.items()
        },
    }
    for (agent, data), fits in (item for item in studies.items() if item[0][0] in agents):
        peer = timed([python, PEER, agent, data, "peer.npz", seed], folder)
        theirs = dict(np.load(folder / "peer.npz"))
        divergences = theirs.pop("diverging").sum()
        least = min(np.min(array_stats.ess(x, **_AXES)) for x in theirs.values())
        r_hat = max(np.max(array_stats.rhat(x, **_AXES)) for x in theirs.values())
        print(f"NumPyro, {agent}: ESS {least:.0f}, R-hat {r_hat:.3f}, {divergences} divergences")
        for name, arguments in fits.items():
            compiled = len(list((folder / cache / agent).rglob("*.nbc")))
            cost = ours.command(
                "fit", *arguments, "--seed", seed, "--out", "fit", cache=f"{cache}/{agent}"
            )
            checks = ours.checks("fit")
            row = {"agent": agent, "fit": name, "ours": cost.cpu, "NumPyro": peer.cpu}
            row |= {"ratio": cost.cpu / peer.cpu, "clock": cost.wall / peer.wall}
            row["compiled"] = len(list((folder / cache / agent).rglob("*.nbc"))) - compiled
            row |= {"converged": int(checks["converged"]), "MiB": cost.memory}
            if name == "the same again":
                row["ESS per second"] = checks["min_ess_bulk"] / cost.cpu / (least / peer.cpu)
                row["errors apart"] = distance(af.load(folder / "fit").sampled(), theirs)
            yield row


def distance(ours: dict[str, Any], theirs: dict[str, Any]) -> float:
    """Return the largest gap in a mean or sd of a population's value, in Monte Carlo errors."""
    statistics: dict[str, Any] = {"mean": np.mean, "sd": np.std}
    return max(
        abs(statistic(ours[name]) - statistic(theirs[name]))
        / np.hypot(*(array_stats.mcse(x[name], method=kind, **_AXES) for x in (ours, theirs)))
        for name in theirs
        if name.endswith(("_mu", "_sigma"))
        for kind, statistic in statistics.items()
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--korem", type=Path, required=True, help="mon_clean.csv of KoremNSN/QualMod"
    )
    parser.add_argument(
        "--python", type=Path, default=sys.executable, help="with NumPyro and SciPy"
    )
    parser.add_argument("--agents", nargs="+", default=["maxmin", "reu", "learner"])
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        version = Version(Path(out))
        write_inputs(given.korem, version.folder)
        rounds = (
            one_round(version, given.python.absolute(), given.agents, k + 1)
            for k in range(given.repeats)
        )
        results = pd.DataFrame([row for rows in rounds for row in rows])
    for statistic in ("median", "min", "max"):
        table = results.groupby(["agent", "fit"], sort=False).agg(statistic)
        print(f"\n{statistic}\n{table.round(2).to_string(na_rep='')}")
