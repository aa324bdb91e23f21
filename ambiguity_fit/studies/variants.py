"""The other reasonable Models of a fit's answers. Each differs from the fit's in one choice."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.agents.registry import get_agent
from ambiguity_fit.errors import InputError
from ambiguity_fit.model.declarations import (
    declared_options,
    declared_parameters,
    family_of,
    fixed_by,
    names_parameter,
    with_level,
)
from ambiguity_fit.model.evaluation import agent_signature
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.population import draw_groups, people_at, variables
from ambiguity_fit.model.spec import Model
from ambiguity_fit.responses.stated import FIFTY_FIFTY, PERSONAL_NOISE, SLIP
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.tasks.trials import Trials

AS_FITTED, WITHOUT_FLAGGED = "as fitted", "without flagged people"
_FLAGS = ("one answer", "missed subjects", "two peaks")


class Variant(NamedTuple):
    """A Model, and the subjects that it is fitted `without`."""

    model: Model
    without: tuple[str, ...] = ()

    def trials(self, everybody: Trials) -> Trials:
        return replace(
            everybody, table=everybody.table[~everybody.table["subject"].isin(self.without)]
        )


def variants_of(fit: Fit) -> tuple[dict[str, Variant], dict[str, str]]:
    """Return the variants by name, the fit's own first, and why any others cannot be fitted."""
    plan, trials = fit.live_plan, fit.shared_trials()
    # An earlier release had other defaults, so whatever the fit used is spelt out.
    used: dict[str, Any] = {
        k: plan.options.get(k, x.default) for k, x in plan.declared.options.items() if x.choices
    }
    model = replace(fit.model, agent=plan.agent, options={**used, **fit.model.options})
    found, refused = {AS_FITTED: Variant(model)}, {}
    seen = [_behaviour(model, trials)]
    for name, agent, options, fixed in _changes(fit, model):
        try:
            changed = _translated(model, agent, options, fixed)
            if (behaviour := _behaviour(changed, trials)) not in seen:
                found[name] = Variant(changed)
                seen.append(behaviour)
        except InputError as error:
            refused[name] = str(error)
    flagged = [who for x in fit.findings() if x.kind in _FLAGS for who in x.figures["who"]]
    if flagged and len(set(plan.subjects) - set(flagged)) > 1:
        found[WITHOUT_FLAGGED] = Variant(model, tuple(dict.fromkeys(flagged)))
    return found, refused


def _changes(fit: Fit, model: Model) -> Iterator[tuple[str, Agent, dict, dict]]:
    """Yield each variant's name and agent, and the options and fixed values that it changes."""
    agent, plan = model.implementation, fit.plan
    for name, option in declared_options(agent, plan.responses).items():
        for value in option.choices:
            yield f"{name} = {value}", agent, {name: value}, {}
    if plan.has_population and (is_personal := plan.options.get(PERSONAL_NOISE.name)) is not None:
        name = "shared noise" if is_personal else "personal noise"
        yield name, agent, {PERSONAL_NOISE.name: not is_personal}, {}
    if SLIP.name in plan.terms:
        yield "no slips", agent, {}, {SLIP.name: 0.0, FIFTY_FIFTY.name: 0.0}
    for name in agent.rivals:
        yield f"agent = {name}", get_agent(name), {}, {}


def _translated(model: Model, agent: Agent, options: dict, fixed: dict) -> Model:
    """Ask the Model's questions of another agent's attitude, and drop what no longer applies."""
    before = model.implementation
    options = {k: x for k, x in model.options.items() if k in declared_options(agent)} | options
    known = declared_parameters(agent, options=options)
    gone = {*fixed, *fixed_by(agent, options)}
    attitudes = {}
    if agent.name != before.name and before.attitude and agent.attitude:
        attitudes[before.attitude.name] = agent.attitude.name

    def is_kept(name: str) -> bool:
        return family_of(name, known) in known and name not in gone

    def kept(settings: Mapping[str, Any]) -> dict[str, Any]:
        return {k: x for k, x in settings.items() if is_kept(k) and k not in attitudes}

    formulas = []
    for left, _, right in (text.partition("~") for text in model.formula):
        names = (attitudes.get(name.strip(), name.strip()) for name in left.split("+"))
        if left := " + ".join(filter(is_kept, names)):
            formulas.append(f"{left} ~{right}")
    correlate = []
    for name in model.correlate:
        stem = with_level(name)[0]
        if stem in attitudes:
            correlate.append(name.replace(stem, attitudes[stem], 1))
        elif stem not in declared_parameters(before) or is_kept(stem):
            correlate.append(name)
    has_pair = len(correlate) > 1 and any(names_parameter(agent, name) for name in correlate)
    return Model(
        agent,
        formula=formulas,
        correlate=correlate if has_pair else (),
        estimate=[attitudes.get(k, k) for k in model.estimate if is_kept(attitudes.get(k, k))],
        options=options,
        fixed=kept(model.fixed) | fixed,
        priors=kept(model.priors),
        effects=kept(model.effects),
    )


def _behaviour(model: Model, trials: Trials) -> tuple:
    """Return what two Models share only if they are the same model of these trials."""
    plan, observed = planned(model, trials)
    draws = {k: np.full((1, 1, *x.shape), x.start) for k, x in variables(plan).items()}
    deviates = np.ones((1, 1, plan.latents_per_subject, len(plan.subjects)))
    draws |= draw_groups(plan, draws, np.random.default_rng(0))
    draws |= people_at(plan, draws, None, deviates / 2)
    terms = {
        k: x
        for k, x in plan.estimates.items()
        if plan.agent.bears_on(plan.topic(k), observed).any()
    }
    return terms, np.round(agent_signature(plan, draws, observed), 6).tolist()
