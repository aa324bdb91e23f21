"""The simulated experiments of a power study, and what is tested in each."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from ambiguity_fit.arguments import Sampling
from ambiguity_fit.declarations import Truth
from ambiguity_fit.errors import InputError
from ambiguity_fit.model.simulation.selection import AdaptiveDesign
from ambiguity_fit.model.simulation.sessions import resized
from ambiguity_fit.model.simulation.simulator import Simulation
from ambiguity_fit.model.simulation.truth import population_of
from ambiguity_fit.model.spec import Model
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.studies.refitting import agent_settings, refit
from ambiguity_fit.studies.scenario import Scenario
from ambiguity_fit.studies.store import Replicate

COVARIATE = "covariate"


@dataclass(frozen=True)
class PowerJob:
    """Each size has two conditions: with the effect, and then without."""

    scenario: Scenario
    model: Model
    question: str
    parameter: str
    population: Truth
    effect: float
    direction: int  # +1 if the parameter rises with the effect
    neutral: float | None
    sizes: list[tuple[int, int]]
    resize: bool
    sampling: Sampling
    partner: str | None = None
    of_partner: Any = None  # its population
    retest: float | None = None
    kind = "power"

    @property
    def n_conditions(self) -> int:
        return 2 * len(self.sizes)

    def settings(self) -> dict[str, Any]:
        particular = ["question", "parameter", "effect", "neutral", "sizes", "resize"]
        particular += [name for name in ("partner", "retest") if getattr(self, name) is not None]
        return {
            "conditions": [
                f"{subjects} subjects, {trials} trials, {effect}"
                for subjects, trials in self.sizes
                for effect in ("effect", "no effect")
            ],
            "scenarios": [self.scenario.settings()],
            "fitted": {self.scenario.name: self.model.to_dict()},
            **{name: getattr(self, name) for name in particular},
            "sampling": asdict(self.sampling),
        } | agent_settings([self.model], lambda: self.simulate(0, 0).trials)

    def simulate(self, condition: int, seed: int) -> Simulation:
        n, trials = self.sizes[condition // 2]
        score, covariate = np.random.default_rng([seed, 1]).standard_normal((2, n))
        return self.study(self.people(score, covariate, condition % 2 == 0), trials).simulate(seed)

    def people(self, score: Floats, covariate: Floats, has_effect: bool) -> pd.DataFrame:
        """Return a table of people. The effect shifts z-scores, so a population keeps its shape."""
        n, effect = len(score), self.direction * abs(self.effect) * has_effect
        population: Any = population_of(self.population)
        people = pd.DataFrame({"subject": [f"s{number}" for number in range(1, n + 1)]})
        if self.question == "groups":
            people["group"] = np.resize(["A", "B"], n)
            score = score + effect * np.resize([-0.5, 0.5], n)
        elif self.question == "correlation":
            of_partner = population_of(self.of_partner) if self.partner else None
            people[self.partner or COVARIATE] = of_partner(covariate) if of_partner else covariate
            score = effect * covariate + np.sqrt(1 - effect**2) * score
        elif self.retest is not None:
            later = self.retest * score + np.sqrt(1 - self.retest**2) * covariate
            people = people.merge(pd.DataFrame({"visit": [1, 2]}), how="cross")
            score = np.column_stack([score - effect / 2, later + effect / 2]).ravel()
        else:
            score = score + (effect + _score_of(self.neutral, population))
        people[self.parameter] = population(score)
        return people

    def study(self, people: pd.DataFrame, trials: int) -> Scenario:
        table = self.scenario.design.trials.drop(columns=people.columns[1:], errors="ignore")
        design = self.scenario.design
        if isinstance(design, AdaptiveDesign):
            design = replace(design, length=trials)
        elif self.resize:
            self.scenario.refuse_learning("Another number of trials")
            table = resized(self.scenario.task, table, trials)
        design = replace(design, trials=table)
        return replace(self.scenario, design=design, subjects=people)

    def run(self, condition: int, seed: int) -> Replicate:
        fit = refit(self.simulate(condition, seed).trials, self.model, seed, self.sampling)
        row, null = self._tested(fit), self.neutral if self.question == "averse" else 0.0
        side = int(row["lower"] > null) - int(row["upper"] < null)
        return {
            "converged": fit.checks.converged,
            "detected": side == self.direction if condition % 2 == 0 else side != 0,
            "determined": bool(row["determined"]),
            **{name: float(row[name]) for name in ("median", "lower", "upper")},
        }

    def _tested(self, fit: Fit) -> pd.Series:
        if self.question == "correlation":
            return fit.correlations().iloc[0]
        table = fit.group() if self.question == "averse" else fit.effects()
        return table[table["parameter"] == self.parameter].iloc[0]


def _score_of(value: float | None, population: Any) -> float:
    try:
        return brentq(lambda score: population(score) - value, -6, 6)
    except ValueError:
        raise InputError(
            f"The true population never takes the neutral value {value:g}, so there is no group "
            "without an effect to simulate. Give a wider one with --truth."
        ) from None
