"""Plans and agents in words."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.agents.registry import agent_names, all_agents
from ambiguity_fit.arguments import DEFAULT_AGENT
from ambiguity_fit.declarations import Population
from ambiguity_fit.errors import aligned, listed
from ambiguity_fit.model.declarations import (
    RESPONSES,
    declared_options,
    declared_parameters,
    fixed_by,
    with_defaults,
)
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import estimated_set
from ambiguity_fit.model.spec import Model, built_in_models
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.plain import Shared, prior_in_words
from ambiguity_fit.model.terms.priors import parse_prior
from ambiguity_fit.model.validation import prior_for
from ambiguity_fit.tasks.registry import TASKS


def describe_plan(model: Model, plan: Plan) -> str:
    """Return the model that a fit uses, and what was decided from the trials."""
    decisions = list(plan.decisions)
    decisions += [f"{key}: no effect, because {why}." for key, why in plan.unused.items()]
    if not plan.has_population:
        decisions.append("There is no population level, because there is only one subject.")
    lines = [f"Model: {plan.declared.name} ({plan.declared.summary})"]
    lines += [f"  {model.description}"] if model.description else []
    lines += aligned(prior_rows(plan))
    lines += ["Decided from the trials:", *(f"  {line}" for line in decisions)] if decisions else []
    return "\n".join(lines)


def prior_rows(plan: Plan) -> list[tuple[str, str]]:
    """Return how each parameter and option is treated. Continuation rows have a blank name."""
    rows = [
        (name if line == 0 else "", text)
        for name, term in plan.terms.items()
        for line, text in enumerate(term.in_words())
    ]
    correlated = plan.correlation.in_words() if plan.correlation else []
    rows += [(("correlations" if line == 0 else ""), text) for line, text in enumerate(correlated)]
    for name, option in plan.declared.options.items():
        value = plan.options.get(name, option.default)
        if value != option.default or not option.is_extension:
            if_true = "if true, " if value is False else ""
            rows.append((name, f"{_setting(value)} ({if_true}{option.meaning})"))
    return rows + plan.task.settled_in_words(plan.options)


def error_differences(plans: Mapping[str, Plan]) -> list[str]:
    """Say where Models of the same answers differ in how they allow for errors."""
    responses = next(iter(plans.values())).responses
    said = []
    for name in dict.fromkeys(p.name for k in responses for p in RESPONSES[k].parameters):
        ways = {model: _treatment(plan, name) for model, plan in plans.items()}
        if len(set(ways.values())) > 1:
            said.append(f"{name} is {listed(f'{way} under {k}' for k, way in ways.items())}")
    if not said:
        return []
    return [
        f"The Models also differ in how they allow for errors: {'; '.join(said)}. That alone can "
        "decide which does better. Unless it is what you are testing, make them alike."
    ]


def _treatment(plan: Plan, name: str) -> str:
    if name not in plan.estimates:
        return f"fixed at {plan.fixed.get(name, 0):g}"
    term = plan.estimates[name]
    link = parse_prior(term.prior).link if isinstance(term, Shared) else getattr(term, "link", "")
    floor = parse_link(link or "x").floor
    return ("personal" if term.n_latents else "shared") + (
        f" (at least {floor:g})" if floor else ""
    )


def describe_agent(agent: Agent) -> str:
    """Return an agent with the meaning and default prior of each parameter of its plain model."""
    heading = f"{agent.name}: {agent.summary}\n  Answers: {', '.join(agent.responses)}"
    return "\n".join([heading, *_declared(agent, extensions=False)])


def _describe_extensions() -> str:
    agent = Model(DEFAULT_AGENT).implementation
    return "\n".join([f"Every {agent.task} agent also has:", *_declared(agent, extensions=True)])


def _declared(agent: Agent, extensions: bool) -> list[str]:
    """List the parameters and options of the plain model, or else all the others."""
    plain, rows = declared_parameters(agent, options={}), []
    for name, parameter in (declared_parameters(agent) if extensions else plain).items():
        if (name not in plain or parameter.optional) == extensions:
            option, *values = parameter.needs or ("",)
            needs = f"with {option} = {' or '.join(map(_setting, values))}, " if option else ""
            prior = prior_in_words(parameter.prior, parameter.index)
            rows += [(name, parameter.meaning), ("", needs + prior)]
    for name, option in declared_options(agent).items():
        if option.is_extension == extensions:
            rows += [(name, option.meaning), ("", f"option; {_setting(option.default)}")]
    return aligned(rows)


def describe_catalogue(named: Sequence[Agent] = ()) -> str:
    """Return every built-in agent, Model and design, and the agents that the user `named`."""
    others = [k for k in agent_names() if k not in (*all_agents(), *(a.name for a in named))]
    models = [(name, model.description) for name, model in built_in_models().items()]
    designs = [
        (name, make().summary) for task in TASKS.values() for name, make in task.designs.items()
    ]
    return "\n\n".join(
        [
            *map(describe_agent, [*all_agents().values(), *named]),
            _describe_extensions(),
            *([f"Other agents: {', '.join(others)}"] if others else []),
            "\n".join(["Built-in Models:", *aligned(models)]),
            "\n".join(["Built-in designs:", *aligned(designs)]),
        ]
    )


def spelt_out(model: Model) -> Model:
    """Return the same Model with its default options and priors written in."""
    agent, priors = model.implementation, dict[str, Any]()
    unused = set(fixed_by(agent, model.options))
    if equivalents := TASKS[agent.task].equivalents:
        unused |= set(equivalents.names) - set(estimated_set(equivalents, model))
    # Options that are decided from the trials are not written in, so that they still can be.
    decided = {name for name, option in declared_options(agent).items() if option.is_decided}
    if "personal_noise" in decided:
        unused.add("noise")
    if TASKS[agent.task].has_own_unit:
        unused.add("sensitivity")
    options = {k: value for k, value in with_defaults(agent, {}).items() if k not in decided}
    for name, parameter in declared_parameters(agent, options=model.options).items():
        # The default priors of a family's members depend on the trials.
        if (
            name in unused
            or parameter.family
            or (parameter.index and parameter.optional)
            or isinstance(model.fixed.get(name), float)
        ):
            continue
        prior = prior_for(parameter, model.priors.get(name))
        if isinstance(prior, Population):
            priors[name] = asdict(prior)
        else:
            priors[name] = prior if isinstance(parameter.prior, str) else {"shared": prior}
    priors = {**model.priors, **priors}
    return replace(model, priors=priors, options=options | dict(model.options))


def _setting(value: object) -> str:
    return json.dumps(value) if isinstance(value, bool | str) else f"{value:g}"
