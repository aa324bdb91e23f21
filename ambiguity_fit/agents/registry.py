"""Agents by name: built in, defined in this process, or installed as plug-ins.

A name is only ever looked up among those. It is never taken for a file or a module, so a Model
file or a saved fit cannot bring code of its own.
"""

import inspect
import runpy
import traceback
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from typing import Any

from ambiguity_fit.agents.base import DEFINED, Agent
from ambiguity_fit.errors import InputError, listed, unknown_name

ENTRY_POINTS = "ambiguity_fit.agents"
HOW_TO_NAME = "For an agent of your own, add --agent FILE.py, or in Python define its class first."


@cache
def all_agents() -> dict[str, Agent]:
    """Return each built-in agent, sorted by name."""
    for path in sorted(Path(__file__).parents[1].glob("*/agents/[!_]*.py")):
        import_module(f"ambiguity_fit.{path.parts[-3]}.agents.{path.stem}")
    return {name: cls() for name, cls in sorted(_defined().items()) if cls.is_built_in}


def _defined() -> dict[str, type[Agent]]:
    """Return the latest class of each name, unless a built-in one has it."""
    ordered = sorted(DEFINED, key=lambda cls: cls.is_built_in)
    return {cls.name: cls for cls in ordered if not inspect.isabstract(cls)}


@cache
def _plug_ins() -> EntryPoints:
    return entry_points(group=ENTRY_POINTS)


def agent_names() -> list[str]:
    """Return every name that `get_agent` knows."""
    return list(dict.fromkeys([*all_agents(), *_defined(), *sorted(_plug_ins().names)]))


def get_agent(name: str) -> Agent:
    """Return the agent called `name`, or raise InputError."""
    if name in all_agents():
        return all_agents()[name]
    if name not in agent_names():
        raise InputError(f"{unknown_name('agent', name, agent_names())} {HOW_TO_NAME}")
    agent = as_agent(_defined().get(name) or _plug_ins()[name].load())
    if agent.name != name:
        raise InputError(
            f"The plug-in {name!r} gives an agent called {agent.name!r}. Use one name."
        )
    return agent


def is_agent(given: Any) -> bool:
    return issubclass(given if isinstance(given, type) else type(given), Agent)


def as_agent(given: Any) -> Agent:
    """Return an agent, given itself or its class."""
    if not is_agent(given):
        raise InputError(f"{given!r} is not a subclass of af.Agent.")
    try:
        agent = given() if isinstance(given, type) else given
    except TypeError as error:
        raise InputError(f"The agent {given.name} cannot be made: {error}.") from None
    if agent.name in all_agents() and not agent.is_built_in:
        raise InputError(f"{agent.name} is a built-in agent. Give yours another name.")
    return agent


def agents_in(path: Path) -> list[Agent]:
    """Run a Python file that the user named, and return the agents that it defines or imports."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. --agent takes a Python file that has an agent.")
    all_agents()
    before = len(DEFINED)
    try:
        # The module is not kept, so its classes travel whole to workers, which need no such file.
        names = runpy.run_path(str(path), run_name="agent_file")
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise InputError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from None
    defined = [cls for cls in DEFINED[before:] if any(cls is value for value in names.values())]
    if not (whole := [as_agent(cls) for cls in defined if not inspect.isabstract(cls)]):
        lacking = (
            f"{cls.__name__} lacks {listed(sorted(cls.__abstractmethods__))}" for cls in defined
        )
        raise InputError(f"{path} defines no agent: {listed(lacking) or 'subclass af.Agent'}.")
    return whole
