"""New people, people left out, sources and sites, each against its truth or a plain method.

Run `python -m benchmarks.study_people --help`.
"""

import time
from dataclasses import replace

import cyclopts
import numpy as np
import pandas as pd
from scipy.special import logsumexp

import ambiguity_fit as af
from ambiguity_fit.analysis.loo import subjectwise_loo
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.population import draw_people

app = cyclopts.App(help=__doc__)


@app.command
def score(model: str = "maxmin", design: str = "levy", fitted: int = 100, seed: int = 1) -> None:
    """Score 200 new people, and set their coverage and time beside those of fitting them."""
    truth = {"noise": "LogNormal(-3.3, 0.4)"} if design == "both-colours" else None
    old, new = (
        af.simulate(model, design, count, truth=truth, seed=2 * seed + k)
        for k, count in enumerate((fitted, 200))
    )
    fit = af.fit(old.trials, model, seed=seed, quiet=True)
    ways = {
        "score": lambda: af.score(fit, new.trials),
        "fit": lambda: af.fit(new.trials, model, seed=seed, quiet=True).subjects(),
    }
    for name, way in ways.items():
        wall, cpu = time.perf_counter(), time.process_time()
        rows = way().merge(new.truth)
        spent = f"{time.process_time() - cpu:.2f} CPU s, {time.perf_counter() - wall:.2f} s"
        covered = rows["value"].between(rows["lower"], rows["upper"]).groupby(rows["parameter"])
        print(f"{name}: {spent}, coverage {covered.mean().round(3).to_dict()}")


def refitted(fit: af.Fit, subject: str, rounds: int = 50) -> float:
    """Fit again without somebody, and average their likelihood over people from that population."""
    table, rng = fit.trials.table, np.random.default_rng(1)
    is_theirs = table["subject"] == subject
    others = af.fit(table[~is_theirs], fit.model, seed=fit.seed, quiet=True)
    observed = observations(af.read(table[is_theirs]), others.plan.columns)
    plan, draws, logs = replace(others.plan, subjects=(subject,)), others.sampled(), []
    for _ in range(rounds):
        people = draw_people(others.plan, draws, observed.iloc[:1], rng)
        logs.append(Evaluator(plan, draws | people).total_log_likelihood(observed))
    return float(logsumexp(logs) - np.log(np.size(logs)))


@app.command
def leave_out(model: str = "maxmin", subjects: int = 12, seed: int = 1) -> None:
    """Set each subject's score beside that from really fitting without them, on `levy`."""
    fit = af.fit(
        af.simulate(model, "levy", subjects, seed=seed).trials, model, seed=seed, quiet=True
    )
    table = subjectwise_loo(fit).assign(refitted=[refitted(fit, who) for who in fit.plan.subjects])
    print(table.round(2), table[["elpd", "refitted"]].sum().round(2), sep="\n")


@app.command
def sources(replicates: int = 10) -> None:
    """Recover a difference of 3 in phi between two sources, from 30 people on `two-sources`."""
    truth = {"phi": {"conflict": "Normal(-3, 1.5)", "vague": "Normal(0, 1)"}}
    for seed in range(1, replicates + 1):
        trials = af.simulate("reu", "two-sources", 30, truth=truth, seed=seed).trials
        fit = af.fit(trials, "reu", seed=seed, quiet=True)
        found = fit.effects().iloc[0][["median", "lower", "upper"]].to_numpy(float)
        alike = trials.table.query("prize == 20 and p_low == ref_p_low")
        takes = af.predict(fit, alike.drop(columns="choice"))["predicted"]
        vague = alike["source"] == "vague"
        shares = (alike["choice"] == vague).mean(), takes.where(vague, 1 - takes).mean()
        print(found.round(2), "converged", fit.checks.converged, end=", ")
        print("vague chosen at like odds {:.2f}, predicted {:.2f}".format(*shares))


def sites(count: int, size: int, spread: float, rng: np.random.Generator) -> pd.DataFrame:
    """Return max-min people whose sites differ by `spread`, on the latent scale."""
    site = np.arange(count).repeat(size)
    latent = 0.4 + spread * rng.standard_normal(count)[site] + rng.normal(0, 0.3, len(site))
    return pd.DataFrame({"subject": range(len(site)), "site": site, "aversion": np.tanh(latent)})


@app.command
def groups(count: int = 12, size: int = 6, spread: float = 0.4, replicates: int = 10) -> None:
    """Recover the spread between so many sites of so many people, on `levy`."""
    for seed in range(1, replicates + 1):
        people = sites(count, size, spread, np.random.default_rng(seed))
        trials = af.simulate("maxmin", "levy", people, seed=seed).trials
        fit = af.fit(trials, "maxmin", formula="aversion ~ (1 | site)", seed=seed, quiet=True)
        found = np.quantile(fit.sampled()["aversion_grouping_1_sigma"], [0.5, 0.025, 0.975])
        print(found.round(2), "converged", fit.checks.converged, "runs", len(fit.checks.runs))


if __name__ == "__main__":
    app()
