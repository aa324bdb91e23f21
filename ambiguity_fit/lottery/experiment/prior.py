"""What is known of a person before their session, and the trials that it may offer."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ambiguity_fit.analysis.new_trials import check_parameters, check_ranges, new_columns
from ambiguity_fit.analysis.people.particles import population_draws
from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.lottery.experiment.designs import TASK, TrialList, candidate_trials
from ambiguity_fit.model.observations import planned_stimuli, with_columns
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import make_plan
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.spec import Model, ModelLike
from ambiguity_fit.model.terms.indexed import Indexed
from ambiguity_fit.model.terms.predictors import PREFIX, Predictor
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.results.fit import Fit, FitLike, as_fit, is_saved_fit

DRAWS = 8192
_KINDS = 16

type PopulationLike = FitLike | ModelLike


@dataclass(frozen=True)
class Prior:
    """A population, and candidates as its model sees them.

    There is one of the `subjects` or, if the person's predictors are not all known, one for each
    kind of person that they may be.

    Attributes:
        draws: Draws of the population, in random order along one axis.
        stimuli: Every candidate, for each of those subjects in turn.
        fit: The fit that the population is from, if any.
    """

    model: Model
    plan: Plan
    draws: Arrays
    candidates: pd.DataFrame
    stimuli: pd.DataFrame
    fit: Fit | None = None

    @property
    def subjects(self) -> tuple[str, ...]:
        return tuple(self.stimuli["subject"].iloc[:: len(self.candidates)])

    @property
    def n_latents(self) -> int:
        return self.plan.latents_per_subject

    def trials(self, candidates: Iterable[int]) -> pd.DataFrame:
        """Return the stimuli of some candidates, for each subject in turn."""
        firsts = np.arange(0, len(self.stimuli), len(self.candidates))
        rows = firsts[:, None] + np.array(list(candidates), int)
        return self.stimuli.iloc[rows.ravel()].reset_index(drop=True)


def make_prior(
    population: PopulationLike, candidates: TrialList, person: Mapping[str, Any] | None = None
) -> Prior:
    """Return the Prior from a fit's population, or from a Model's priors."""
    rng, person = np.random.default_rng(0), person or {}
    if isinstance(population, Fit) or is_saved_fit(population):
        prior = _from_fit(as_fit(cast(FitLike, population)), candidates, person, rng)
    else:
        prior = _from_model(Model.load(population).without_formula(), candidates, rng)
    if not prior.plan.n_latents:
        raise InputError("No parameter differs between people, so there is nothing to learn.")
    for name in person.keys() - set(prior.plan.columns):
        raise InputError(f"person: {unknown_name('predictor', name, prior.plan.columns)}")
    return prior


def _from_model(model: Model, candidates: TrialList, rng: np.random.Generator) -> Prior:
    agent = model.implementation
    _check_agent(agent.name, agent.task, agent.sequence)
    table = candidate_trials(candidates, agent.columns)
    stimuli = planned_stimuli(agent, table.assign(subject="0", response="choice"))
    # With one subject, a Plan would have no population.
    plan = make_plan(model, pd.concat([stimuli, stimuli.assign(subject="1")], ignore_index=True))
    return Prior(model, plan, draw_priors(plan, (DRAWS,), rng, people=False), table, stimuli)


def _from_fit(
    fit: Fit, candidates: TrialList, person: Mapping[str, Any], rng: np.random.Generator
) -> Prior:
    plan, name = fit.live_plan, fit.plan.declared.name
    _check_agent(name, plan.declared.task, plan.declared.sequence)
    instead = f"Give another fit, or a Model such as {name}, whose priors then serve."
    if not plan.has_population:
        raise InputError(f"A fit of one subject has no population. {instead}")
    if "choice" not in plan.responses:
        raise InputError(
            f"The fit is of {listed(plan.responses)}, so it does not know how consistently people "
            f"choose. {instead}"
        )
    changing = [k for k, column in plan.coded.items() if column.within]
    table = candidate_trials(candidates, [*plan.declared.columns, *changing])
    # What differs between people is never taken from the candidates.
    shown = table.drop(columns=[k for k in plan.columns if k not in changing], errors="ignore")
    shown = shown.assign(**table.filter(plan.counterparts.values()))
    known = {*shown, *TASK.derived(table), *person}
    unknown = [k for k in dict.fromkeys([*plan.predictors, *changing]) if k not in known]
    kinds = pd.DataFrame({"subject": np.arange(_KINDS if unknown else 1).astype(str)})
    kinds = kinds.assign(**{k: _like(plan.coded[k], rng) for k in unknown}, **person)
    rows = kinds.merge(shown.drop(columns=list(person), errors="ignore"), how="cross")
    stimuli = kinds[["subject"]].merge(_coded(fit, table), how="cross")
    stimuli = stimuli.join(new_columns(plan, rows, stimuli, pd.Series(False, rows.index)))
    check_parameters(fit, stimuli, instead)
    check_ranges(fit, stimuli.drop(columns=[PREFIX + name for name in unknown]))
    draws = population_draws(plan, fit.sampled(), DRAWS)
    order = np.resize(rng.permutation(len(next(iter(draws.values())))), DRAWS)
    model = replace(fit.model, agent=plan.agent, truth={}).without_formula()
    return Prior(model, plan, {k: x[order] for k, x in draws.items()}, table, stimuli, fit)


def _check_agent(agent: str, task: str, sequence: str) -> None:
    if sequence:
        raise InputError(f"Adaptive trials cannot be picked for {agent}, which carries a state.")
    if task != TASK.name:
        raise InputError(f"Adaptive trials are lotteries, but {agent} explains {task} trials.")


def _coded(fit: Fit, table: pd.DataFrame) -> pd.DataFrame:
    """Return the candidates' stimuli, with urns and colours as the fit's beliefs have them."""
    plan = fit.plan
    if plan.estimates_indexed or (plan.having(Indexed) and plan.entries != ("",)):
        stimuli = TASK.like(fit.trials.numbered, table)
    else:  # the fit tells no urns apart, so the candidates may name theirs freely
        stimuli = TASK.stimuli(table)
        for name in stimuli.filter(TASK.index_columns):
            stimuli[name] = pd.Categorical.from_codes(stimuli[name].notna().astype(int) - 1, [""])
    return with_columns(TASK.name, stimuli.assign(response="choice"), table, plan.declared.columns)


def _like(predictor: Predictor, rng: np.random.Generator) -> np.ndarray:
    """Return values that are spread as the fit's were, but are nobody's own."""
    shares = rng.permutation((np.arange(_KINDS) + 0.5) / _KINDS)
    if not predictor.levels:
        return predictor.centre + predictor.scale * ndtri(shares)
    positions = np.sort(predictor.by_subject or range(len(predictor.levels))).astype(int)
    return np.array(predictor.levels)[positions[(shares * len(positions)).astype(int)]]
