"""Simulation-based calibration: with the truth drawn from the prior, its rank must be uniform."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.observations import columns_read, planned_stimuli
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import make_plan
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.quantities import named_draws
from ambiguity_fit.model.simulation.selection import refuse_adaptive
from ambiguity_fit.model.simulation.sessions import Subjects, assign, with_people
from ambiguity_fit.model.simulation.simulator import as_chain, simulate_population
from ambiguity_fit.model.spec import Model, ModelLike
from ambiguity_fit.studies.outcome import Outcome
from ambiguity_fit.studies.refitting import (
    accounting,
    agent_settings,
    refit,
    rehearse,
    replicate_table,
)
from ambiguity_fit.studies.runner import run_study
from ambiguity_fit.studies.scenario import DesignLike, Scenario, make_scenario
from ambiguity_fit.studies.store import Replicate, Results
from ambiguity_fit.tables.labels import labelled
from ambiguity_fit.tasks.trials import Trials

FALSE_ALARM = 0.01  # over all the quantities together
LEAST_REPLICATES = 30
_LIKELIHOOD_DRAWS = 200


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Outcome):
    """The result of `calibrate`.

    Attributes:
        table: For each quantity, the truth's mean rank among the draws, the coverage of the 95%
            interval, and a Cramér-von Mises test that the ranks are uniform.
        ranks: The rank, from 0 to 1, of each quantity in each replicate.
        passed: Whether no test fails. None if there are too few replicates to say.
    """

    ranks: pd.DataFrame
    passed: bool | None
    kind, title = "calibration", "Calibration study"

    @classmethod
    def of(cls, results: Results) -> "Calibration":
        ranks = pd.DataFrame([record["ranks"] for record in results.finished])
        p_value = ranks.apply(_uniformity) if len(ranks) > 1 else pd.Series(np.nan, ranks.columns)
        table = pd.DataFrame(
            {
                "mean_rank": ranks.mean(),
                "coverage": ((ranks > 0.025) & (ranks < 0.975)).mean(),
                "p_value": p_value,
                "passed": ~(p_value * len(p_value) < FALSE_ALARM),
            }
        )
        passed, verdict = _verdict(table, len(ranks), len(results.records))
        table = table.rename_axis("quantity").reset_index()
        messages = [verdict, *accounting(results)]
        return cls(table, replicate_table(results), messages, results, ranks, passed)

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | {"ranks.csv": self.ranks}


def calibrate(
    model: ModelLike | None = None,
    design: DesignLike = None,
    subjects: Subjects = None,
    replicates: int = 100,
    *,
    formula: str | Sequence[str] = (),
    correlate: str | Sequence[str] = (),
    bias: Mapping[str, float] | None = None,
    seed: int | None = None,
    out: PathLike | None = None,
    cores: int | None = None,
    scheduler: Any = None,
    wait: float = Running.wait,
    quiet: bool = False,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = Sampling.chains,
    target_accept: float | None = None,
) -> Calibration:
    """Check that a Model's fits are right, on a design, for people drawn from its own priors.

    The other arguments are those of `recover`, with one Model.

    Args:
        correlate: As for `fit`. A column is drawn anew for the people who have a value in it.
        bias: Spoils the simulator on purpose, to see what the check would notice. Each value is
            added to a parameter: to its logarithm if it is positive, or its log-odds if a share.
    """
    sampling = Sampling(draws, tune, chains, target_accept)
    running = Running(replicates, seed, out, cores, scheduler, wait, quiet)
    scenario = make_scenario(model, design, subjects)
    refuse_adaptive(scenario.design, "Calibration")
    fitted = scenario.model.with_formula(formula, correlate)
    sessions, table = assign(scenario.task, scenario.design.trials, scenario.subjects)
    table = with_people(table, sessions)
    columns = columns_read(fitted, table)
    plan = make_plan(fitted, planned_stimuli(fitted.implementation, table, columns))
    shiftable = [name for name, parameter in plan.parameters.items() if not parameter.index]
    for name, shift in (bias or {}).items():
        if name not in shiftable or not isinstance(shift, int | float):
            raise InputError(f"A bias is a number. {unknown_name('parameter', name, shiftable)}")
    job = CalibrationJob(scenario, fitted, plan, table, dict(bias or {}), sampling)
    rehearse(job.simulate(0)[0], fitted, sampling)
    return Calibration.of(run_study(job, running))


@dataclass(frozen=True)
class CalibrationJob:
    scenario: Scenario
    model: Model
    plan: Plan
    design: pd.DataFrame
    bias: dict[str, float]
    sampling: Sampling
    kind = "calibration"
    n_conditions = 1

    def settings(self) -> dict[str, Any]:
        return {
            "conditions": [self.scenario.name],
            "scenarios": [self.scenario.settings() | {"truth": "drawn from the priors"}],
            "fitted": {self.scenario.name: self.model.to_dict()},
            "bias": self.bias,
            "sampling": asdict(self.sampling),
        } | agent_settings([self.model], lambda: self.simulate(0)[0])

    def simulate(self, seed: int) -> tuple[Trials, dict[str, np.ndarray]]:
        rng = np.random.default_rng(seed)
        draw = {name: x[0] for name, x in draw_priors(self.plan, (1,), rng, people=False).items()}
        study, draw = simulate_population(self.plan, self.design, draw, seed, rng, self.bias)
        return study.trials, as_chain(draw)

    def run(self, condition: int, seed: int) -> Replicate:
        trials, truth = self.simulate(seed)
        fit = refit(trials, self.model, seed, self.sampling)
        observed, sampled = fit.observed(), fit.sampled()
        true, drawn = (named_draws(fit.plan, draws, observed) for draws in (truth, sampled))
        equivalents, derived = fit.plan.equivalents, fit.plan.derived
        # Quantities that only restate others are not ranked. Nor is any subject but the first,
        # because subjects are exchangeable under the prior.
        restated = (*(equivalents.received if equivalents else ()), derived.name if derived else "")
        pairs = {
            f"{'subject' if subject else 'group'} {labelled(name, level)}": (true[key], draws)
            for key, draws in drawn.items()
            for subject, name, level in [key]
            if subject in ("", fit.plan.subjects[0])
            and name not in restated
            and np.ptp(draws) > 1e-12
        }
        # A sampler that ignored the data would pass on every parameter, but not on the likelihood.
        at_truth, at_draws = (
            Evaluator(fit.plan, draws, _LIKELIHOOD_DRAWS).total_log_likelihood(observed)
            for draws in (truth, sampled)
        )
        pairs["log-likelihood"] = at_truth, at_draws
        rng = np.random.default_rng([seed, 1])
        ranks = {name: _rank(value.item(), draws, rng) for name, (value, draws) in pairs.items()}
        return {"converged": fit.checks.converged, "ranks": ranks}


def _rank(value: float, draws: np.ndarray, rng: np.random.Generator) -> float:
    """Return a rank from 0 to 1, with random jitter that makes it continuous and breaks ties."""
    below, ties = (draws < value).sum(), (draws == value).sum()
    return float((below + rng.uniform() * (ties + 1)) / (draws.size + 1))


def _uniformity(ranks: pd.Series) -> float:
    return stats.cramervonmises(ranks.dropna(), "uniform").pvalue


def _verdict(table: pd.DataFrame, finished: int, tried: int) -> tuple[bool | None, str]:
    if len(failed := table.index[~table["passed"].astype(bool)]):
        return False, (
            f"Calibration FAILED: the ranks of {listed(failed)} are not uniform. A mean rank below "
            "0.5 means that estimates are too high, and low coverage that intervals are too narrow."
        )
    if finished < max(LEAST_REPLICATES, tried):
        return None, f"No verdict: it takes at least {LEAST_REPLICATES} replicates, all fitted."
    return True, (
        f"Calibration passed: in {finished:,} replicates, the ranks of all {len(table)} quantities "
        f"are uniform, by tests that raise a false alarm in {FALSE_ALARM:.0%} of studies."
    )
