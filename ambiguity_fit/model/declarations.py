"""The parameters and options of an agent together with its responses."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.declarations import Constants, Option, Parameter
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.responses.base import Response
from ambiguity_fit.responses.choice import Choice
from ambiguity_fit.responses.exact import Exact
from ambiguity_fit.responses.repeating import REPEATS, Repeating
from ambiguity_fit.responses.stated import Report, Stated
from ambiguity_fit.tasks.registry import KINDS, TASKS

MEMBER = r"(.+)_[1-9][0-9]*"  # of a family of parameters, as step_2 is
_BY_KIND: dict[str, Response] = {"choice": Choice(), "stated": Stated(), "chance": Report()}
RESPONSES = {name: _BY_KIND[kind] for name, kind in KINDS.items()}
STATED = {name: response for name, response in RESPONSES.items() if isinstance(response, Stated)}


def response_under(name: str, options: Constants) -> Response:
    """Return what scores and draws one kind of answer under a Plan's options."""
    if name in STATED and options.get(REPEATS.name):
        return Repeating()
    return Exact() if name in STATED and not options.get("rounded", True) else RESPONSES[name]


def declared_parameters(
    agent: Agent, responses: Collection[str] | None = None, options: Constants | None = None
) -> dict[str, Parameter]:
    """Return the parameters that bear on `responses`, or on any response the agent can give.

    With `options`, return those that exist under them, with the default priors that suit them.
    """
    used = _used(agent, responses)
    settings = with_defaults(agent, options or {})
    parameters = [*agent.parameters(used)]
    parameters += [p for name in used for p in RESPONSES[name].parameters_under(settings)]
    if options is not None:
        existing = [p for p in parameters if not p.needs or settings[p.needs[0]] in p.needs[1:]]
        parameters = [adapted for p in existing for adapted in agent.adapt(p, settings)]
    return {parameter.name: parameter for parameter in parameters}


def declared_options(agent: Agent, responses: Collection[str] | None = None) -> dict[str, Option]:
    """Return the options that bear on `responses`, or on any response the agent can give."""
    used = _used(agent, responses)
    of_responses = [option for name in used for option in RESPONSES[name].options]
    return {option.name: option for option in (*agent.options_for(used), *of_responses)}


def with_defaults(agent: Agent, options: Constants) -> dict[str, Any]:
    return {name: option.default for name, option in declared_options(agent).items()} | dict(
        options
    )


def fixed_by(agent: Agent, options: Constants) -> dict[str, float]:
    """Return the values at which these options fix parameters."""
    return {
        name: value
        for option in declared_options(agent).values()
        for name, value in option.fixes.get(options.get(option.name, ""), {}).items()
    }


def by_member[T](settings: Mapping[str, T], parameters: Mapping[str, Parameter]) -> dict[str, T]:
    """Give what is set for a family to each member that has no setting of its own."""
    members = {name: parameter.family for name, parameter in parameters.items() if parameter.family}
    families = {task.totals.family for task in TASKS.values() if task.totals}
    for name in settings:
        if name not in parameters and re.sub(MEMBER, r"\1", name) in families - {name}:
            known = listed(members, len(members)) or "none, as there are only two outcomes"
            raise InputError(f"These trials have no {name}. They have {known}.")
    shared = {name: settings[family] for name, family in members.items() if family in settings}
    return shared | {k: value for k, value in settings.items() if k not in members.values()}


def family_of(name: str, parameters: Mapping[str, Parameter]) -> str:
    """Return the family that a name such as step_2 belongs to, and any other name as it is."""
    member = re.fullmatch(MEMBER, name)
    parent = parameters.get(member[1]) if member else None
    return parent.family if parent and parent.family else name


def names_parameter(agent: Agent, name: str) -> bool:
    """Whether a name is one of an agent's parameters, or what results call its attitude."""
    possible, (name, _) = declared_parameters(agent), with_level(name)
    return family_of(name, possible) in possible or name == TASKS[agent.task].derived_name


def with_level(text: str) -> tuple[str, str]:
    """Split a name such as aversion[conflict] into a parameter and a level, which may be empty."""
    found = re.fullmatch(r"(\w+) *(?:\[(.+)\]|\((.+)\))", text)
    return (found[1], (found[2] or found[3]).strip()) if found else (text, "")


def bears_on(agent: Agent, name: str, stimuli: pd.DataFrame) -> pd.Series:
    """Return which trials can inform a parameter, or all if none can."""
    responses = [k for k in agent.responses if name in {p.name for p in RESPONSES[k].parameters}]
    bears = stimuli["response"].isin(responses)
    if not responses:
        bears = agent.bears_on(family_of(name, declared_parameters(agent)), stimuli)
    return bears | ~bears.any()


def _used(agent: Agent, responses: Collection[str] | None) -> list[str]:
    return [name for name in agent.responses if responses is None or name in responses]
