"""The option --agent, and the command that checks an agent."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import ambiguity_fit as af
from ambiguity_fit.cli.output import print_text
from ambiguity_fit.errors import InputError, listed

AgentFiles = Annotated[
    tuple[Path, ...],
    Parameter(
        show_default=False,
        metavar="FILE.py",
        help="A Python file that defines an agent of your own, which is then run. May be repeated.",
    ),
]


def check_agent(file: Path, /, *, design: str | None = None, seed: int = 0) -> None:
    """Test the agents in a Python file: their gradients, neutrality and simulated answers.

    Args:
        file: The file that defines them.
        design: A built-in design or a CSV file of trials to test on. By default, several.
        seed: For the simulated people.
    """
    for agent in named_agents((file,)):
        passed = af.check_agent(agent, design, seed=seed)
        print_text("\n- ".join([f"{agent.name} passed:", *passed]))


def named_agents(files: tuple[Path, ...]) -> list[Any]:
    """Run the files, which registers their agents by name, and return those agents."""
    if not files:
        return []
    from ambiguity_fit.agents.registry import agents_in  # which takes a second

    return [agent for file in files for agent in agents_in(file)]


def named_model(model: str | None, files: tuple[Path, ...], design: str | None = None) -> Any:
    """Return --model, or else the agent of --agent. A saved fit as design keeps its Model."""
    from ambiguity_fit.results.fit import is_saved_fit

    agents = named_agents(files)
    if model or not agents or is_saved_fit(design):
        return model
    if len(agents) > 1:
        names = listed(agent.name for agent in agents)
        raise InputError(f"--agent gives several agents: {names}. Choose one with --model.")
    return agents[0]
