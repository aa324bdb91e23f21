"""The parameters and options of an agent together with its responses."""

from collections.abc import Collection

from ambiguity_fit.agents.base import Agent, Option, Parameter
from ambiguity_fit.model.responses import RESPONSES


def declared_parameters(
    agent: Agent, responses: Collection[str] | None = None
) -> dict[str, Parameter]:
    """Return the parameters that bear on `responses`, or on any response the agent can give."""
    used = _used(agent, responses)
    of_responses = [parameter for name in used for parameter in RESPONSES[name].parameters]
    return {parameter.name: parameter for parameter in (*agent.parameters(used), *of_responses)}


def declared_options(agent: Agent, responses: Collection[str] | None = None) -> dict[str, Option]:
    """Return the options that bear on `responses`, or on any response the agent can give."""
    of_responses = [
        option for name in _used(agent, responses) for option in RESPONSES[name].options
    ]
    return {option.name: option for option in (*agent.options, *of_responses)}


def _used(agent: Agent, responses: Collection[str] | None) -> list[str]:
    return [name for name in agent.responses if responses is None or name in responses]
