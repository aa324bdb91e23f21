"""Simulated people click through a fixed and an adaptive study in Chromium, and are recovered."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import ambiguity_fit as af
from benchmarks.benchmark_adopy import CANDIDATES as OF_ADOPY
from benchmarks.study_adaptive import CANDIDATES, POPULATIONS, TRIALS, assumed
from tests.experiment.browser import Person, installed_jspsych, running_lab


def people(count: int) -> list[Person]:
    """Return people like Korem's, but with a plain power for utility."""
    rng = np.random.default_rng(1)
    a, r, s, *_ = (rng.normal(mu, sd, count) for _, mu, _, sd in POPULATIONS["maxmin"].values())
    values = zip(np.tanh(a), 3 * expit(r), 100 * expit(s), strict=True)
    return [Person(*own, rng=rng) for own in values]


def timed(page: Any) -> list[float]:
    """Repeat a finished session's picks, and return the page's CPU milliseconds for each."""
    protocol, times = page.context.new_cdp_session(page), []
    protocol.send("Performance.enable")

    def clock() -> float:
        metrics = protocol.send("Performance.getMetrics")["metrics"]
        return next(1000 * each["value"] for each in metrics if each["name"] == "ThreadTime")

    page.evaluate("void (window.again = new Picker(study.table, study.trials.length))")
    for given in page.evaluate("JSON.parse(localStorage.getItem(localStorage.key(0))).answers"):
        start = clock()
        page.evaluate(f"again.next(), again.record({given['item']}, {given['answer']['choice']})")
        times.append(clock() - start)
    return times


def collect(lab: Any, name: str, design: Any, count: int, **adaptive: Any) -> list[float]:
    """Save each person's upload, and return the milliseconds of each pick."""
    settings, results, times = lab.folder / "lab.toml", lab.folder / f"{name}-results", []
    settings.write_text(f'pause_ms = 0\n[data]\nsave = "{lab.address}/{{file}}"')
    af.write_experiment(design, lab.folder / name, settings=settings, **adaptive)
    results.mkdir(exist_ok=True)
    for number, person in enumerate(people(count), 1):
        page = lab.open(f"{name}/index.html?PROLIFIC_PID=p{number}", number)
        person.take_part(page, ["keys", "mouse"][number % 2])
        times += timed(page) if adaptive else []
        page.context.close()
        path, text = lab.uploads.pop()
        (results / path.removeprefix("/")).write_text(text, "utf-8")
    return times


def replay(trials: af.Trials, candidates: pd.DataFrame) -> tuple[list[bool], list[float]]:
    """Return whether Python picks each trial that the browser picked, and its milliseconds."""
    same, times = [], []
    for _, rows in trials.table.groupby("subject"):
        session = af.adaptive(assumed("maxmin"), candidates)
        for row in rows.to_dict("records"):
            if not row["paid"]:
                start = time.process_time()
                picked = session.next() or {}
                times.append(1000 * (time.process_time() - start))
                same.append(all(row[name] == picked[name] for name in candidates if name in row))
            session.resume([row])
    return same, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--people", type=int, default=20)
    parser.add_argument("--only", choices=["browser", "fits"])
    options = parser.parse_args()
    folder, count = options.out.resolve(), options.people
    adaptive = {"adaptive": TRIALS, "population": assumed("maxmin")}
    if options.only != "fits":
        folder.mkdir(parents=True, exist_ok=True)
        with running_lab(folder, installed_jspsych(folder / "npm")) as lab:
            collect(lab, "fixed", "levy", count)
            for name, design, n in (("adaptive", CANDIDATES, count), ("large", OF_ADOPY, 3)):
                in_browser = collect(lab, name, design, n, **adaptive)
                same, in_python = replay(af.read(folder / f"{name}-results"), design)
                print(f"{len(design)} candidates: {sum(same)} of {len(same)} picks are the same.")
                for where, times in (("Chromium", in_browser), ("Python", in_python)):
                    middle, high, most = np.quantile(times, [0.5, 0.99, 1]).round(1)
                    print(f"  {where}: median {middle} ms, 99% within {high}, most {most}")
            print("Errors on the pages:", lab.errors, "Other hosts:", lab.strays)
    for name in ("fixed", "adaptive") * (options.only != "browser"):
        fit = af.fit(folder / f"{name}-results", "maxmin", seed=1, quiet=True)
        found = fit.subjects().query("parameter == 'aversion'")
        truth = np.array([person.aversion for person in people(count)])
        rmse = np.sqrt(((found["median"] - truth) ** 2).mean())
        covered = ((found["lower"] <= truth) & (truth <= found["upper"])).sum()
        r = np.corrcoef(found["median"], truth)[0, 1]
        print(f"{name}: {fit}. aversion: r {r:.2f}, RMSE {rmse:.3f}, {covered} of {count} covered")


if __name__ == "__main__":
    main()
