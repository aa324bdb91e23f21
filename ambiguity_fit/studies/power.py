"""Power: the chance that a study of a given size finds an effect, and of a false positive."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ambiguity_fit.arguments import Running, Sampling, checked_count
from ambiguity_fit.declarations import Truth
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.derived import derive
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.simulation.selection import AdaptiveDesign
from ambiguity_fit.model.simulation.simulator import true_settings
from ambiguity_fit.model.simulation.truth import population_of
from ambiguity_fit.model.spec import ModelLike
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.plain import Varying
from ambiguity_fit.model.validation import is_by_source
from ambiguity_fit.studies.fisher import one_list
from ambiguity_fit.studies.power_job import COVARIATE, PowerJob
from ambiguity_fit.studies.power_tables import Power
from ambiguity_fit.studies.quick_power import QuickPower, quick_power
from ambiguity_fit.studies.refitting import rehearse
from ambiguity_fit.studies.runner import run_study
from ambiguity_fit.studies.scenario import DesignLike, make_scenario

# Each question, its predictor, and its default effect.
QUESTIONS = {
    "averse": ("", 0.5),
    "groups": ("group", 0.5),
    "change": ("visit", 0.5),
    "correlation": ("", 0.3),
}
USUAL_RETEST = 0.7
MAX_CONDITIONS = 200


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
) -> Power | QuickPower:
    """Estimate the chance that the 95% interval of an effect excludes 0, on the right side.

    The other arguments are those of `recover`, with one Model.

    Args:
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
    sampling = Sampling(draws, tune, chains, target_accept)
    running = Running(replicates, seed, out, cores, scheduler, wait, quiet)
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
    for name in (parameter, *([partner] if partner is not None else [])):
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
    pair = [parameter, partner or COVARIATE] if question == "correlation" else []
    fitted = scenario.model.with_formula(
        ([f"{parameter} ~ {predictor}"] if predictor else []), pair
    )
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
    if quick:
        return quick_power(job, running)
    for condition in range(0, job.n_conditions, 2):
        rehearse(job.simulate(condition, 0).trials, fitted, sampling)
    return Power.of(run_study(job, running))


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


def _counts(name: str, given: int | Sequence[int], least: int) -> list[int]:
    values = given if isinstance(given, Sequence | np.ndarray) else [given]
    return sorted({checked_count(name, value, least, 100_000) for value in values})
