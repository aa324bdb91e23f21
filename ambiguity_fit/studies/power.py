"""Power: the chance that a study of a given size finds an effect, and of a false positive."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from ambiguity_fit.arguments import Running, Sampling, checked_count
from ambiguity_fit.declarations import Truth
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.model.derived import derive
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.simulation.people import resized
from ambiguity_fit.model.simulation.selection import AdaptiveDesign
from ambiguity_fit.model.simulation.simulator import Simulation, true_settings
from ambiguity_fit.model.simulation.truth import population_of
from ambiguity_fit.model.spec import Model, ModelLike
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.plain import Varying
from ambiguity_fit.model.validation import is_by_source
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.studies.fisher import one_list
from ambiguity_fit.studies.power_tables import Power
from ambiguity_fit.studies.refitting import (
    agent_settings,
    refit,
    rehearse,
    split_options,
)
from ambiguity_fit.studies.runner import run_study
from ambiguity_fit.studies.scenario import DesignLike, Scenario, make_scenario
from ambiguity_fit.studies.store import Replicate

if TYPE_CHECKING:
    from ambiguity_fit.studies.quick_power import QuickPower

# Each question, its predictor, and its default effect.
QUESTIONS = {
    "averse": ("", 0.5),
    "groups": ("group", 0.5),
    "change": ("visit", 0.5),
    "correlation": ("", 0.3),
}
COVARIATE, USUAL_RETEST = "covariate", 0.7
MAX_CONDITIONS = 200


@overload
def power(
    model: ModelLike | None = None,
    design: DesignLike = None,
    subjects: int | Sequence[int] = (20, 40, 80),
    replicates: int = 100,
    *,
    question: str = "groups",
    parameter: str | None = None,
    effect: float | None = None,
    trials: int | Sequence[int] | None = None,
    neutral: float | None = None,
    truth: Mapping[str, Truth] | None = None,
    quick: Literal[False] = False,
    **options: Any,
) -> Power: ...
@overload
def power(
    model: ModelLike | None = None,
    design: DesignLike = None,
    subjects: int | Sequence[int] = (20, 40, 80),
    replicates: int = 100,
    *,
    question: str = "groups",
    parameter: str | None = None,
    effect: float | None = None,
    trials: int | Sequence[int] | None = None,
    neutral: float | None = None,
    truth: Mapping[str, Truth] | None = None,
    quick: Literal[True],
    **options: Any,
) -> "QuickPower": ...
@overload
def power(
    model: ModelLike | None = None,
    design: DesignLike = None,
    subjects: int | Sequence[int] = (20, 40, 80),
    replicates: int = 100,
    *,
    question: str = "groups",
    parameter: str | None = None,
    effect: float | None = None,
    trials: int | Sequence[int] | None = None,
    neutral: float | None = None,
    truth: Mapping[str, Truth] | None = None,
    quick: bool,
    **options: Any,
) -> "Power | QuickPower": ...
def power(
    model: ModelLike | None = None,
    design: DesignLike = None,
    subjects: int | Sequence[int] = (20, 40, 80),
    replicates: int = 100,
    *,
    question: str = "groups",
    parameter: str | None = None,
    effect: float | None = None,
    trials: int | Sequence[int] | None = None,
    partner: str | None = None,
    retest: float | None = None,
    neutral: float | None = None,
    truth: Mapping[str, Truth] | None = None,
    quick: bool = False,
    **options: Any,
) -> "Power | QuickPower":
    """Estimate the chance that the 95% interval of an effect excludes 0, on the right side.

    Args:
        model, design, replicates, truth, options: As for `recover`, with one Model.
        subjects: One or more numbers of people in all. Two groups share them equally.
        question: "averse": is the group's median on the averse side of neutral? "groups": do two
            groups differ? "change": do people change between two visits? "correlation": does the
            parameter go with an outside score, or with a `partner`?
        parameter: By default the agent's first, which is its attitude to ambiguity.
        effect: In standard deviations between people (0.5 by default), or a correlation (0.3).
        trials: One or more numbers of trials, or of bandit rounds. By default, the design's.
        partner: For "correlation", another parameter.
        retest: For "change", the correlation between a person's true values at the two visits.
            By default 0.7.
        neutral: For "averse", the value to test against, where the parameter has none.
        quick: Approximate the power in seconds, without fitting anything. The result says where
            the approximation cannot be trusted.
    """
    sampling, running = split_options(options)
    if question not in QUESTIONS:
        raise InputError(unknown_name("question", question, QUESTIONS))
    scenario = make_scenario(model, design, None, truth)
    scenario = replace(scenario, model=scenario.model.without_formula(), population=None)
    predictor, usual = QUESTIONS[question]
    effect = usual if effect is None else effect
    limit = 1 if question == "correlation" else 10
    if not (isinstance(effect, Real) and 0 < abs(effect) < limit):
        raise InputError(
            f"The effect is {effect!r}. Give a correlation between -1 and 1, or a number of "
            "standard deviations below 10. It cannot be 0, which is always simulated too."
        )
    plan, settings = true_settings(scenario.model, scenario.design, scenario.truth)
    parameter = parameter or next(iter(plan.having(Varying)), "")
    retest = _checked_retest(question, partner, retest)
    if partner == parameter:
        raise InputError(f"The partner of {parameter} must be another parameter.")
    for name in (parameter, *[partner] * (partner is not None)):
        _check_varies(str(name), plan, settings)
    direction = int(np.sign(effect))
    if question == "averse":
        neutral = _neutral(plan, parameter) if neutral is None else neutral
        direction *= _averse_side(plan, parameter, neutral)
    whole = one_list(scenario.design.trials)
    n_kinds = whole.groupby(scenario.task.kinds(whole), dropna=False).ngroups
    length = scenario.design.length if isinstance(scenario.design, AdaptiveDesign) else len(whole)
    lengths = _counts("trials", length if trials is None else trials, n_kinds)
    sizes = list(itertools.product(_counts("subjects", subjects, 4), lengths))
    checked_count("The number of sizes", len(sizes), 1, MAX_CONDITIONS // 2)
    pair = [parameter, partner or COVARIATE] * (question == "correlation")
    fitted = scenario.model.with_formula([f"{parameter} ~ {predictor}"] * bool(predictor), pair)
    job = PowerJob(
        scenario=scenario,
        model=fitted,
        question=question,
        parameter=parameter,
        population=settings[parameter],
        effect=float(effect),
        direction=direction,
        neutral=neutral,
        sizes=sizes,
        resize=trials is not None,
        sampling=sampling,
        partner=partner,
        of_partner=settings.get(partner or ""),
        retest=retest,
    )
    how = Running(replicates=replicates, **running)
    if quick:
        from ambiguity_fit.studies.quick_power import quick_power  # it imports this module

        return quick_power(job, how)
    for condition in range(0, job.n_conditions, 2):
        rehearse(job.simulate(condition, 0).trials, fitted, sampling)
    return Power.of(run_study(job, how))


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


def _checked_retest(question: str, partner: str | None, retest: float | None) -> float | None:
    for name, given, suits in (("partner", partner, "correlation"), ("retest", retest, "change")):
        if given is not None and question != suits:
            raise InputError(f'{name} is for the question "{suits}", but this is "{question}".')
    if retest is not None and not (isinstance(retest, Real) and -1 < retest <= 1):
        raise InputError(f"retest is a correlation, above -1 and at most 1, not {retest!r}.")
    return None if question != "change" else USUAL_RETEST if retest is None else float(retest)


def _check_varies(name: str, plan: Plan, settings: Mapping[str, Truth]) -> None:
    if name not in plan.having(Varying):
        raise InputError(unknown_name("parameter of people", name, plan.having(Varying)))
    if is_by_source(plan.parameters[name], settings[name]):
        raise InputError(f"Power takes one true population of {name}, and not one for each source.")
    if population_of(settings[name]) is None:
        raise InputError(
            f"The true {name} is the same in everybody, so an effect has no size. Give it a "
            f'spread, as in --truth "{name}=LogNormal(-3, 0.3)".'
        )


def _neutral(plan: Plan, name: str) -> float:
    """Return the declared neutral value or, for an unbounded parameter, its default link at 0."""
    if name in plan.declared.neutral:
        return plan.declared.neutral[name]
    parameter = plan.parameters[name]
    if np.isfinite(parameter.domain).any() or isinstance(parameter.prior, str):
        raise InputError(f"{parameter.name} has no neutral value. Give one to test with --neutral.")
    return float(parse_link(parameter.prior.link)(0.0))


def _averse_side(plan: Plan, parameter: str, neutral: float) -> int:
    """Return -1 if a higher value of the parameter means less aversion, and otherwise 1."""
    if plan.derived is None or plan.derived.parameter != parameter:
        return 1
    at, above = derive(plan, np.array([neutral, neutral + 0.1]))
    return 1 if above > at else -1


def _score_of(value: float | None, population: Any) -> float:
    try:
        return brentq(lambda score: population(score) - value, -6, 6)
    except ValueError:
        raise InputError(
            f"The true population never takes the neutral value {value:g}, so there is no group "
            "without an effect to simulate. Give a wider one with --truth."
        ) from None


def _counts(name: str, given: int | Sequence[int], least: int) -> list[int]:
    values = given if isinstance(given, Sequence | np.ndarray) else [given]
    return sorted({checked_count(name, value, least, 100_000) for value in values})
