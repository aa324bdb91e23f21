"""Whether the sampler converged, with a record of every run that it took."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.results.checks.determination import effect_name
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.results.summaries import Summaries
from ambiguity_fit.tables.labels import labelled
from ambiguity_fit.tables.record import counted

MAX_R_HAT = 1.01
MIN_ESS = 400
MIN_BFMI = 0.3
_MOST_AT_MAX_DEPTH = 0.01  # of the draws
# How far a retry may move a median, and an end of its interval, as shares of that interval. With
# the least ESS allowed, that is about five times their Monte Carlo errors.
_MOVED = {"median": 0.1, "lower": 0.25, "upper": 0.25}

type Step = Literal["kept", "extended", "smaller steps", "restarted"]


@dataclass(frozen=True)
class Settings:
    """How the sampler ran, or is to run. `draws` and `tune` are per chain."""

    seed: int
    draws: int
    tune: int
    chains: int = 4
    target_accept: float = 0.9
    adaptation: Literal["diag", "low_rank"] = "diag"  # low_rank occurs only in saved fits

    def safer(self, diverged: bool) -> "Settings":
        """Return settings for another try: smaller steps if it diverged, and else more draws."""
        if diverged:
            target_accept = round(1 - (1 - self.target_accept) / 4, 4)
            return replace(self, tune=2 * self.tune, target_accept=target_accept)
        return replace(self, tune=2 * self.tune, draws=2 * self.draws)


@dataclass(frozen=True)
class Run:
    """One run's settings, its diagnostics over every reported estimate, and what came `then`.

    A diagnostic is None where it cannot be computed, as R-hat with one chain. `unvisited` has
    the subjects whose posterior has a peak that no chain reached. `jumped` counts those whose
    draws took further Metropolis steps.
    """

    draws: int
    tune: int
    target_accept: float
    divergences: int
    max_r_hat: float | None
    min_ess_bulk: float | None
    min_ess_tail: float | None
    min_bfmi: float | None
    at_max_depth: int
    then: Step = "kept"
    unvisited: list[str] = field(default_factory=list)
    jumped: int = 0

    @classmethod
    def of(cls, summaries: Summaries, statistics: Arrays, settings: Settings) -> "Run":
        tables = summaries.group, summaries.subjects, summaries.effects, summaries.correlations
        r_hat, bulk, tail = (
            np.concatenate([table[name] for table in tables]).astype(float)
            for name in ("r_hat", "ess_bulk", "ess_tail")
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            energy = statistics["energy"]
            bfmi = (np.diff(energy) ** 2).mean(axis=1) / energy.var(axis=1, ddof=1)
        worst = map(float, (r_hat.max(), bulk.min(), tail.min(), bfmi.min()))
        max_r_hat, min_bulk, min_tail, min_bfmi = (x if math.isfinite(x) else None for x in worst)
        return cls(
            settings.draws,
            settings.tune,
            settings.target_accept,
            int(statistics["diverging"].sum()),
            max_r_hat,
            min_bulk,
            min_tail,
            min_bfmi,
            int(statistics["maxdepth_reached"].sum()),
        )

    def faults(self, in_full: bool = True) -> list[str]:
        """Return each way in which the run falls short. A missing diagnostic counts as a fault."""
        found = {counted(self.divergences, "divergence"): ""} if self.divergences else {}
        if self.max_r_hat is None:
            found["no R-hat, which needs at least 2 chains that move"] = ""
        elif self.max_r_hat > MAX_R_HAT:
            found[f"R-hat up to {self.max_r_hat:.3f}"] = f" (the limit is {MAX_R_HAT})"
        for name, ess in (("bulk", self.min_ess_bulk), ("tail", self.min_ess_tail)):
            if (ess or 0) < MIN_ESS:
                found[f"{name} ESS down to {int(ess or 0)}"] = f" ({MIN_ESS} needed)"
        if self.unvisited:
            found["a peak that no chain reached"] = f" (for subject {listed(self.unvisited)})"
        return [fault + detail for fault, detail in found.items()] if in_full else list(found)


def slow_subjects(summaries: Summaries) -> list[str]:
    """Return the subjects who have an estimate that falls short."""
    rows = summaries.subjects
    is_short = (rows["r_hat"] > MAX_R_HAT) | (rows[["ess_bulk", "ess_tail"]].min(axis=1) < MIN_ESS)
    return rows.loc[is_short, "subject"].unique().tolist()


def retry_finding(number: int, run: Run) -> Finding:
    return Finding(
        "retry", "note", "", {"number": number, "faults": run.faults(), "then": run.then}
    )


def sampler_findings(runs: Sequence[Run], settings: Settings) -> list[Finding]:
    """Return the verdict on the last run, then notes on earlier runs, then any warnings."""
    last = runs[-1]
    verdict = Finding("converged", "note", "", asdict(last))
    if faults := last.faults():
        safer = settings.safer(diverged=last.divergences > 0)
        step = f"--draws {max(safer.draws, 2000)} --tune {max(safer.tune, 1000)}"
        step += f" --target-accept {safer.target_accept:g}" + (
            " --chains 4" if settings.chains < 4 else ""
        )
        verdict = Finding("not converged", "bad", "", {"faults": faults, "step": step})
    findings = [verdict, *map(retry_finding, itertools.count(1), runs[:-1])]
    if faults and (who := list(dict.fromkeys(each for run in runs for each in run.unvisited))):
        findings.append(Finding("two peaks", "warn", "", {"who": who}))
    if last.min_bfmi is not None and last.min_bfmi < MIN_BFMI:
        findings.append(
            Finding("low energy", "warn", "", {"bfmi": last.min_bfmi, "limit": MIN_BFMI})
        )
    share = last.at_max_depth / (settings.chains * last.draws)
    if share > _MOST_AT_MAX_DEPTH:
        findings.append(Finding("max depth", "warn", "", {"share": share}))
    return findings


def group_estimates(summaries: Summaries) -> pd.DataFrame:
    """Return the group's estimates and effects by name, for comparison with a later run's."""
    group = summaries.group if len(summaries.group) else summaries.subjects
    effects = summaries.effects
    names = [*map(labelled, group["parameter"], group["level"])]
    names += map(effect_name, effects.itertuples())
    pairs = summaries.correlations
    names += [f"the correlation of {row.first} with {row.second}" for row in pairs.itertuples()]
    values = np.vstack([table[list(_MOVED)].to_numpy(float) for table in (group, effects, pairs)])
    return pd.DataFrame(values, names, list(_MOVED))


def moved_findings(discarded: dict[int, pd.DataFrame], final: pd.DataFrame) -> list[Finding]:
    """Name the estimates that differ between a run that was discarded and the last."""
    findings = []
    for number, earlier in discarded.items():
        shares = (earlier - final).abs().div(final["upper"] - final["lower"], axis="index")
        excess = (shares / pd.Series(_MOVED)).max(axis="columns").to_numpy()
        if (excess > 1).any():
            most = np.nanargmax(excess)
            figures = {
                "number": number,
                "names": final.index[excess > 1].tolist(),
                "before": earlier.iloc[most].tolist(),
                "after": final.iloc[most].tolist(),
            }
            findings.append(Finding("moved", "warn", final.index[most], figures))
    return findings
