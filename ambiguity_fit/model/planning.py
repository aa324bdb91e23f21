"""Makes a Plan from a Model and a study's stimuli."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.agents.habits import HABITS, IN_WORDS
from ambiguity_fit.declarations import Decision, DerivedQuantity, Parameter, Population
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.model.composites import with_members
from ambiguity_fit.model.declarations import (
    by_member,
    declared_options,
    declared_parameters,
    fixed_by,
    response_under,
)
from ambiguity_fit.model.derived import derive
from ambiguity_fit.model.error_model import error_model
from ambiguity_fit.model.identification import with_identification
from ambiguity_fit.model.lead import usual_lead
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.observations import columns_read, observations
from ambiguity_fit.model.offered import offered_stimuli
from ambiguity_fit.model.plan import AnyTerm, Declaration, Index, Plan
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.resolving.correlations import refuse_namesakes, with_correlation
from ambiguity_fit.model.resolving.formulas import with_formulas
from ambiguity_fit.model.spec import Model
from ambiguity_fit.model.terms.indexed import Indexed
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.plain import Fixed, Shared, SingleSubject, Varying
from ambiguity_fit.model.terms.predictors import PREFIX
from ambiguity_fit.model.unused_settings import unused_settings
from ambiguity_fit.model.validation import prior_for
from ambiguity_fit.model.vetting import Specimen, some_trials
from ambiguity_fit.responses.stated import NOISE
from ambiguity_fit.tables.labels import natural_order
from ambiguity_fit.tasks.base import IS_STICKY, EquivalentSets
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.trials import Trials


def make_plan(model: Model, stimuli: pd.DataFrame, offered: pd.DataFrame | None = None) -> Plan:
    """Decide what to estimate from the stimuli, with their `subject`, `response` and predictors.

    The answers play no part, so every replicate of a study gets the same Plan. Where trials were
    picked by the answers, the agent decides from all that were `offered`.
    """
    offered = stimuli if offered is None else offered
    plan = _plan(model, stimuli, offered)
    vet(model, stimuli, offered)
    if not plan.estimates and NOISE.name in plan.fixed.keys() - model.fixed.keys():
        # The noise was assumed only for the sake of other parameters, and there are none.
        plan = _plan(replace(model, estimate=(*model.estimate, NOISE.name)), stimuli, offered)
    plan = described(replace(plan, unused=unused_settings(model, plan)), offered)
    return with_correlation(with_identification(plan, stimuli), model, stimuli)


def vet(model: Model, stimuli: pd.DataFrame, offered: pd.DataFrame) -> None:
    """Refuse a user's agent that would give wrong numbers on these trials."""
    if model.implementation.is_built_in:
        return
    rng = np.random.default_rng(0)
    some = some_trials(stimuli.loc[:, ~stimuli.columns.str.startswith(PREFIX)])
    plan = _plan(Model(model.implementation, options=model.options), some, offered)
    draw = {name: x[0] for name, x in draw_priors(plan, (1,), rng).items()}
    specimen = Specimen(plan, Likelihood(plan.agent, plan.constants), some, draw)
    specimen.check_rows(rng)
    specimen.check_neutrality()


def planned(model: Model, trials: Trials) -> tuple[Plan, pd.DataFrame]:
    """Return the Plan for a fit, and the answered trials as the model sees them."""
    agent = model.implementation
    if agent.task != trials.task:
        raise InputError(f"{agent.name} explains {agent.task} trials, but these are {trials.task}.")
    if not trials.answered.any():
        raise InputError("No trial has an answer, so there is nothing to fit.")
    refuse_namesakes(model, trials.numbered)
    observed = observations(
        trials, columns_read(model, trials.table), agent.columns, agent.sequence
    )
    plan = make_plan(
        model, observed.drop(columns="answer"), offered_stimuli(trials, observed, agent)
    )
    if not plan.estimates:
        raise InputError("The Model fixes every parameter, so there is nothing to estimate.")
    return plan, observed


def declaration(
    agent: Agent, responses: tuple[str, ...], present: Mapping[str, Any]
) -> Declaration:
    """Return what an agent declares, where these of its parameters are present."""
    possible = declared_parameters(agent).values()
    return Declaration(
        agent.name,
        agent.task,
        agent.summary,
        tuple(agent.columns),
        dict(agent.references),
        declared_options(agent, responses),
        {p.name: p.absent for p in possible if p.absent is not None and p.name not in present},
        sequence=agent.sequence,
    )


def described(plan: Plan, stimuli: pd.DataFrame) -> Plan:
    """Add what results say about the agent: its methods, neutral value and derived quantity."""
    agent, constants, neutral = plan.agent, plan.constants, {}
    said = agent.in_words(plan.terms, stimuli)
    for name in plan.responses:
        said += response_under(name, constants).in_words(
            agent.predicted(name, constants), constants
        )
    said += [IN_WORDS[name] for name in Likelihood(agent, constants).habits_in(plan.terms)]
    if agent.attitude and isinstance(agent.attitude.prior, Population):
        neutral[agent.attitude.name] = float(parse_link(agent.attitude.prior.link)(0.0))
    plan = replace(plan, derived=agent.derived(stimuli))
    if plan.derived and not agent.is_built_in and not _holds(plan, plan.derived, neutral):
        plan = replace(plan, derived=None)
    declared = replace(plan.declared, neutral=neutral, methods=tuple(dict.fromkeys(said)))
    return replace(plan, declared=declared)


def _holds(plan: Plan, derived: DerivedQuantity, neutral: Mapping[str, float]) -> bool:
    """Whether the derived quantity depends on its one parameter alone, and is 0 at neutral."""
    if not plan.agent.is_current("derived", of=("prepare", "predict")):
        return False
    # Any other parameter that it depends on makes it NaN.
    others = dict.fromkeys(plan.terms.keys() - derived.beyond.keys(), np.nan) | derived.others
    at = np.array([neutral.get(derived.parameter, 1.0)])
    try:
        [value] = derive(replace(plan, derived=replace(derived, others=others)), at)
    except (InputError, KeyError):  # it depends on a further column
        return False
    return bool(abs(value) < 0.01 if derived.parameter in neutral else np.isfinite(value))


def _plan(model: Model, stimuli: pd.DataFrame, offered: pd.DataFrame) -> Plan:
    agent = model.implementation
    responses = tuple(sorted(stimuli["response"].unique()))
    if unknown := set(responses) - set(agent.responses):
        raise InputError(f"{agent.name} cannot give {min(unknown)}, which these trials ask for.")
    carried = error_model(model, stimuli)
    implied = TASKS[agent.task].implied_options(stimuli)
    given_options = {**implied, **model.options}
    options: dict[str, Any] = {
        name: given_options.get(name, option.default)
        for name, option in declared_options(agent, responses).items()
    }
    options |= carried.options
    options |= agent.settle(options, offered)
    if TASKS[agent.task].has_own_unit:
        options["lead"] = {"size": usual_lead(agent, options, offered)}
    given, priors = dict(model.fixed), dict(model.priors)
    for composite in (task := TASKS[agent.task]).composites(options)[:1]:
        if composite.name in given:
            options |= {k: x for k, x in composite.plain.items() if k in options}
            given = with_members(task, options, given)
        usual = declared_parameters(agent)[composite.name]
        if prior_for(usual, priors.pop(composite.name, None)) != usual.prior:
            raise InputError(f"On these trials, {composite.name} cannot be given another prior.")
    parameters = declared_parameters(agent, responses, options)
    asked = [*agent.decide_under(options, offered), *carried.decisions]
    assumed, decisions = _decide(model, [*asked, *_unasked(agent, offered)], parameters)
    given = by_member(given, parameters)
    fixed, priors = assumed | fixed_by(agent, options) | given, by_member(priors, parameters)
    subjects = natural_order(stimuli["subject"].unique())
    index = TASKS[agent.task].index
    entries = tuple(stimuli[index].cat.categories if index else ()) or ("",)
    terms: dict[str, AnyTerm] = {}
    for name, parameter in parameters.items():
        if parameter.optional and name in assumed and name not in given:
            continue
        usual = replace(parameter, prior=carried.priors.get(name, parameter.prior))
        prior = prior_for(agent.rescale(usual, offered), priors.get(name))
        if parameter.index:
            left = replace(model, fixed={k: x for k, x in model.fixed.items() if k in given})
            terms[name] = _indexed(parameter, str(prior), left, assumed, Index(index, entries))
        elif isinstance(value := fixed.get(name), float):
            terms[name] = Fixed(parameter, value)
        elif isinstance(prior, Population):
            terms[name] = (Varying if len(subjects) > 1 else SingleSubject)(parameter, prior)
        else:
            terms[name] = Shared(parameter, prior)
    declared, said = declaration(agent, responses, terms), (*decisions, *carried.said)
    plan = Plan(
        declared, responses, subjects, entries, options, said, terms, implied=implied, code=agent
    )
    return with_formulas(plan, model, stimuli)


def _unasked(agent: Agent, stimuli: pd.DataFrame) -> Iterator[Decision]:
    """Leave the agent's own parameters at neutral, and habits out, if no trial bears on them."""
    is_sticky = IS_STICKY in stimuli and bool(stimuli[IS_STICKY].any())
    reason = f"{'some' if is_sticky else 'no'} choices may repeat the last, or switch"
    for each in (each for each in agent.parameters(agent.responses) if each in HABITS.values()):
        yield Decision(each.name, {each.name: 0.0}, is_sticky, reason)
    for each in Agent.parameters(agent, ()):
        if isinstance(each.prior, Population) and not agent.bears_on(each.name, stimuli).any():
            neutral = float(parse_link(each.prior.link)(0.0))
            reason = TASKS[agent.task].without_ambiguity
            yield Decision(each.name, {each.name: neutral}, False, reason)


def by_entry(settings: Mapping[str, Any], name: str, index: Index) -> dict[str, float]:
    """Return the values that fixed or true settings give an indexed parameter."""
    value = settings.get(name, {})
    if not isinstance(value, Mapping):
        return dict.fromkeys(index.entries, float(value))
    for entry in value:
        if entry not in index.entries:
            problem = unknown_name(index.name, entry, filter(None, index.entries))
            if index.entries == ("",):
                problem += f" These trials have no {index.name} labels, so give one number."
            raise InputError(f"{name}: {problem}")
    return dict(value)


def given_set(
    equivalents: EquivalentSets, settings: Mapping[str, Any], entry: str, index: Index
) -> tuple[str, ...]:
    """Return the set of parameters that the settings use for an entry, if they use one."""
    given = {name for name in equivalents.names if entry in by_entry(settings, name, index)}
    used = [names for names in equivalents.sets if given.intersection(names)]
    if len(used) > 1:
        about = f" about {index.name} {entry!r}" if entry else ""
        raise InputError(
            f"The {equivalents.noun}{about} is given in two ways. Use either "
            f"{', or '.join(map(' and '.join, used))}."
        )
    return used[0] if used else ()


def estimated_set(equivalents: EquivalentSets, model: Model) -> tuple[str, ...]:
    """Return the set of parameters that the Model estimates where it fixes neither."""
    named = {*model.estimate, *model.priors, *model.formulas}
    return equivalents.usual if named.isdisjoint(equivalents.received) else equivalents.received


def _indexed(
    parameter: Parameter, prior: str, model: Model, assumed: Mapping[str, float], index: Index
) -> Indexed:
    """Of two sets, give each entry the one that the Model fixes, or else the one it estimates."""
    name, using = parameter.name, index.entries
    if (sets := TASKS[model.implementation.task].equivalents) and name in sets.names:
        usual = estimated_set(sets, model)
        using = tuple(k for k in using if name in (given_set(sets, model.fixed, k, index) or usual))
    values = by_entry(assumed, name, index) | by_entry(model.fixed, name, index)
    estimated = tuple(entry for entry in using if entry not in values)
    fixed = {entry: values[entry] for entry in using if entry in values}
    estimate = Shared(parameter, prior, estimated) if estimated else None
    return Indexed(parameter, index.entries, fixed, estimate)


def _decide(
    model: Model, decisions: list[Decision], parameters: Mapping[str, Parameter]
) -> tuple[dict[str, float], tuple[str, ...]]:
    """Return values for the parameters that the trials do not identify, and each decision."""
    assumed: dict[str, float] = {}
    said = []
    for decision in decisions:
        if assumed.keys() >= decision.values.keys():  # one reason against is enough
            continue
        about = [parameters[name] for name in decision.values if name in parameters]
        refined = {parameter.refines for parameter in about} - {""}
        if not refined.isdisjoint([*assumed, *model.fixed]):
            assumed |= {k: v for k, v in decision.values.items() if k not in model.estimate}
            continue
        overruled = [name for name in decision.values if name in model.estimate]
        n_fixed = sum(isinstance(model.fixed.get(name), float) for name in decision.values)
        if not decision.estimated:
            assumed |= {k: v for k, v in decision.values.items() if k not in overruled}
        if n_fixed >= min(2, len(about)):  # the Model has left nothing to decide
            continue
        if decision.estimated:
            said.append(f"{decision.topic}: estimated, because {decision.reason}.")
        elif overruled:
            said.append(f"{decision.topic}: estimated as the Model asks, though {decision.reason}.")
        elif refined and decision.reason:
            said.append(f"{decision.topic}: not estimated, because {decision.reason}.")
        elif not all(parameter.optional for parameter in about):
            names = ", ".join(f'"{name}"' for name in list(decision.values)[:2])
            said.append(
                f"{decision.topic}: not estimated, because {decision.reason}. "
                f"To overrule this, put estimate = [{names}] in the Model."
            )
    return assumed, tuple(said)
