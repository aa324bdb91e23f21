"""Every command and its Python function, on a small input and on one ten times as large.

Times are CPU seconds, with compiled code in the cache. A function's time leaves out imports, but
not the workers that it starts. Nothing should grow more than its input does. What makes many fits
is timed as a command alone, since imports are nothing beside those.
"""

import argparse
import contextlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import ambiguity_fit as af
from benchmarks.speed.processes import Version

AGENT, RIVAL, DESIGN = "levy-exp", "maxmin", "mixed-signs"
FORMULA = "aversion ~ group"
OWN_AGENT = """
import ambiguity_fit as af

class Shy(af.LotteryAgent):
    attitude = af.Parameter("shyness", "dislike", af.Population("tanh(x)", "Normal(0, 1)"), 0.3)

    def match(self, params, data):
        return data["midpoint"] - params["shyness"][data["mask_unit"]] * data["width"] ** 2 / 2
"""


def jobs(n: int) -> dict[str, tuple[str, Callable[[], object] | None]]:
    """Return each command for n people, with its function. Some read what earlier ones write."""
    data, model = "study.csv", f"--model {AGENT} --design {DESIGN} --subjects {n}"
    study = f"{model} --replicates 2 --seed 1 --cores 1 --out"
    seeded: dict[str, Any] = {"seed": 1, "quiet": True}
    people = pd.DataFrame({"subject": range(n), "group": np.resize(["a", "b"], n)})
    af.write_csv(af.simulate(AGENT, DESIGN, people, seed=1).trials.table, data)
    af.write_csv(af.simulate("neo-additive", "three-events", n, seed=1).trials.table, "events.csv")
    af.fit(data, RIVAL, formula=FORMULA, **seeded).save("rival.nc")
    Path("own.py").write_text(OWN_AGENT)
    return {
        "simulate": (
            f"{model} --seed 1 --out study",
            lambda: af.simulate(AGENT, DESIGN, n, seed=1),
        ),
        "layout": (data, None),
        "tidy": (data, lambda: af.read(data)),
        "indices": ("events.csv", lambda: af.ambiguity_indices("events.csv")),
        "fit": (
            f"{data} --model {AGENT} --seed 1 --out fit",
            lambda: af.fit(data, AGENT, **seeded),
        ),
        "contrast": (
            "rival.nc aversion --of group",
            lambda: af.contrast("rival.nc", "aversion", of="group"),
        ),
        "check": ("fit", lambda: af.predictive_check("fit")),
        "sensitivity": ("fit", lambda: af.prior_sensitivity("fit")),
        "regressors": ("fit", lambda: af.regressors("fit")),
        "predict": (f"fit {data}", lambda: af.predict("fit", data)),
        "score": (f"fit {data}", lambda: af.score("fit", data)),
        "compare": ("fit rival.nc", lambda: af.compare("fit", "rival.nc")),
        "report": ("fit", lambda: af.report("fit")),
        "table": ("fit", lambda: af.table("fit")),
        "figure": ("fit choices --out a.pdf", lambda: af.plot_choices("fit").savefig("b.pdf")),
        "methods": ("fit", lambda: af.methods("fit")),
        "design check": (
            f"{DESIGN} --model {AGENT} --subjects {n}",
            lambda: af.check_design(DESIGN, AGENT, n),
        ),
        "design optimise": (
            f"{DESIGN} --model {AGENT} --trials {n // 3}",
            lambda: af.optimise_design(DESIGN, n // 3, model=AGENT),
        ),
        "experiment": (
            f"--design levy --adaptive 20 --population {RIVAL} --out browser",
            lambda: af.write_experiment("levy", "browser", adaptive=20, population=RIVAL),
        ),
        "solve minimax": (f"--n {50 * n}", lambda: af.solve_minimax(50 * n)),
        "solve bandit": ("", None),
        "check-agent": ("own.py", None),
        "models": ("", None),
        "demo": ("", None),
        "power --quick": (model, lambda: af.power(AGENT, DESIGN, n, quick=True)),
        "recover": (f"{study} recovery-{n}", None),
        "calibrate": (f"{study} calibration-{n}", None),
        "power": (f"{study} power-{n}", None),
        "types": (f"{data} --seed 1 --out types", None),
        "robustness": ("fit --cores 1", None),
    }


def seconds(function: Callable[[], object]) -> float:
    before = sum(os.times()[:4])
    function()
    return sum(os.times()[:4]) - before


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=60, help="in the small input")
    parser.add_argument("--skip", nargs="+", default=[], help="commands to leave out when large")
    given, times = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as out:
        version = Version(Path(out))
        with contextlib.chdir(version.folder):
            version.command("demo", "--draws", 10, "--tune", 10)
            for name in dir(af):
                getattr(af, name)
            for size, people in {"small": given.people, "large": 10 * given.people}.items():
                for name, (arguments, function) in jobs(people).items():
                    if size == "large" and name in given.skip:
                        continue
                    cost = version.command(*f"{name} {arguments}".split())
                    times[name, "command", size] = cost.cpu
                    if function:
                        times[name, "Python", size] = seconds(function)
                    in_python = times.get((name, "Python", size), np.nan)
                    print(f"{size}, {name}: {cost.cpu:.1f}, {in_python:.1f}", flush=True)
    table = pd.Series(times).unstack([1, 2]).loc[list(dict.fromkeys(key[0] for key in times))]
    for way in ("command", "Python"):
        table[way, "growth"] = table[way, "large"] / table[way, "small"]
    print(table.round(2).to_string(na_rep=""))
