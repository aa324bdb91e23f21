"""Coverage and false positives of correlations on the design `levy`, beside two shortcuts.

The 60 people are like Korem's, and are drawn here, with none of the package's hierarchy. Their
aversion correlates 0.4 with rho and with a score, or else with nothing. The shortcuts use a fit
without correlations. In the case `skewed`, the score is log-normal and a fifth lack it.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special, stats

import ambiguity_fit as af
from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.studies.refitting import accounting, refit
from ambiguity_fit.studies.runner import run_study
from ambiguity_fit.studies.store import Results
from benchmarks.jobs import split_options
from scripts.study_options import study_options

N, TRUE = 60, (0.4, 0.0)
PARTNERS = ("rho", "score")


def people(r: float, skewed: bool, rng: np.random.Generator) -> pd.DataFrame:
    aversion, *others, sensitivity = rng.standard_normal((4, N))
    rho, score = (r * aversion + np.sqrt(1 - r**2) * other for other in others)
    if skewed:
        score = np.where(rng.random(N) < 0.2, np.nan, np.exp(score))
    return pd.DataFrame(
        {
            "subject": [f"s{number}" for number in range(1, N + 1)],
            "aversion": np.tanh(0.62 + 0.75 * aversion),
            "rho": 3 * special.expit(-0.75 + 0.7 * rho),
            "sensitivity": 100 * special.expit(-1.88 + 0.78 * sensitivity),
            "score": 40 + 10 * score,
        }
    )


def shortcuts(fit: af.Fit, score: np.ndarray) -> dict[tuple[str, str], list[float]]:
    """Correlate people's medians, and correlate each draw. Return each median and interval."""
    draws = {name: x.reshape(-1, N) for name, x in fit.sampled().items() if x.ndim == 3}
    aversion, found = np.arctanh(draws["aversion"]), {}
    others = special.logit(draws["rho"] / 3), np.broadcast_to(score, aversion.shape)
    for partner, other in zip(PARTNERS, others, strict=True):
        point = stats.pearsonr(np.median(aversion, axis=0), np.median(other, axis=0))
        found["estimates", partner] = [point.statistic, *point.confidence_interval()]
        by_draw = stats.pearsonr(aversion, other, axis=1).statistic
        found["draws", partner] = np.quantile(by_draw, [0.5, 0.025, 0.975]).tolist()
    return found


@dataclass(frozen=True)
class Correlations:
    sampling: Sampling
    skewed: bool
    kind = "correlations"
    n_conditions = 2

    def settings(self) -> dict[str, Any]:
        conditions = [f"{r:g}{', skewed' * self.skewed}" for r in TRUE]
        return {"conditions": conditions, "sampling": asdict(self.sampling)}

    def run(self, condition: int, seed: int) -> dict[str, Any]:
        table = people(TRUE[condition], self.skewed, np.random.default_rng(seed))
        trials = af.simulate("maxmin", "levy", table, seed=seed).trials
        model = af.Model("maxmin", correlate=["aversion", *PARTNERS])
        fits = [refit(trials, model, seed, self.sampling)]
        rows = fits[0].correlations().query("first == 'aversion'").itertuples()
        found = {("joint model", row.second): [row.median, row.lower, row.upper] for row in rows}
        if not self.skewed:
            fits.append(refit(trials, af.Model("maxmin"), seed, self.sampling))
            found |= shortcuts(fits[1], table["score"].to_numpy())
        estimates = [[*key, *map(float, figures)] for key, figures in found.items()]
        return {"converged": all(fit.checks.converged for fit in fits), "estimates": estimates}


def show(results: Results) -> None:
    rows = [
        [TRUE[each["condition"]], *row] for each in results.finished for row in each["estimates"]
    ]
    table = pd.DataFrame(rows, columns=["truth", "method", "partner", "median", "lower", "upper"])
    table["covered"] = table["truth"].between(table["lower"], table["upper"])
    table["excludes_0"] = (table["lower"] > 0) | (table["upper"] < 0)
    summary = table.groupby(["truth", "partner", "method"]).agg(
        estimate=("median", "mean"),
        covered=("covered", "sum"),
        excludes_0=("excludes_0", "sum"),
        of=("median", "size"),
    )
    print(summary.round(2).to_string(), *accounting(results), sep="\n")


if __name__ == "__main__":
    options = study_options(__doc__, cases=["normal", "skewed"])
    folder = options.pop("out")
    for case in options.pop("cases"):
        sampling, running = split_options(options | {"out": folder / case})
        show(run_study(Correlations(sampling, case == "skewed"), Running(**running)))
