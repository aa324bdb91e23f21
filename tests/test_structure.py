"""What the layout of the package promises."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import ambiguity_fit
from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.tasks.registry import TASKS

PACKAGE = Path(ambiguity_fit.__file__).parent
MODULES = {path: ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}
PRIVATE = ("numba.core", "pytensor.link", "nutpie.compile_pymc", "llvmlite.ir", "ctypes")
# The core is everything else.
TASK_SPECIFIC = (*TASKS, "theory", "cli", "__init__.py")
CORE = {
    p: tree for p, tree in MODULES.items() if p.relative_to(PACKAGE).parts[0] not in TASK_SPECIFIC
}


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_only_the_tape_uses_private_interfaces():
    users = {p for p, tree in MODULES.items() if any(k.startswith(PRIVATE) for k in imported(tree))}
    assert {path.parent for path in users} == {PACKAGE / "numerics" / "tape"}


def test_the_core_never_says_urn_mask_or_prize():
    """Users' scripts and saved fits have a few names, which stay."""
    word = re.compile(r"(?<![a-z])(urns?|(?<!\.)mask(s|ed)?|prizes?)(?![a-z])", re.IGNORECASE)
    found = []
    for path, tree in CORE.items():
        lines = path.read_text("utf-8").splitlines()
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) and node.name in ("beliefs", "belief_density"):
                lines[node.lineno : node.end_lineno] = [""] * (node.end_lineno - node.lineno)
        said = [line for line in lines if word.search(line)]
        if path.name == "declarations.py":
            said = [line for line in said if not re.search('per_urn|"index", "urn"', line)]
        found += [(path.name, line) for line in said if path.name != "migration.py"]
    assert not found


def test_importing_the_package_changes_nothing_in_other_libraries():
    code = """
import os, numba
from numba.core import caching
def state():
    return dict(os.environ), dict(vars(numba.config)), dict(vars(caching)), [*locators]
locators = caching.CacheImpl._locator_classes
before = state()
import ambiguity_fit.numerics.kernels
assert state() == before
import pytensor
before = state()
import ambiguity_fit.responses.totals
assert state() == before
"""
    environment = {k: x for k, x in os.environ.items() if k != "AMBIGUITY_FIT_CACHE"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def test_generic_code_names_no_agent_task_or_parameter():
    """Names may stand in help and in messages, as examples, and the package exports some."""
    names = {*all_agents(), *TASKS, "premium"}
    for agent in all_agents().values():
        names |= {parameter.name for parameter in agent.parameters(agent.responses)}
    # These are also plain words, or keys that have nothing to do with the parameter.
    alike = {"priors.py": {"alpha"}, "switches.py": {"step"}, "convergence.py": {"step"}}
    alike |= {"schemas.py": {"step"}}
    alike |= {"correlation.py": {"alpha"}, "mixture.py": {"alpha"}}  # of a Beta prior
    alike |= {
        name: {"neutral"}
        for name in ("power.py", "power_job.py", "power_tables.py", "oversights.py")
    }
    alike |= {"arguments.py": {"reu", *TASKS}, "migration.py": {"lottery"}, "base.py": {"premium"}}
    alike |= {name: {"choices"} for name in ("fit_page.py", "curve_plots.py")}  # a figure
    alike |= {"habits.py": {"stickiness", "habit"}}  # the core gives these to every agent
    found = []
    for path, tree in CORE.items():
        texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        words = {word for text in texts if isinstance(text, str) for word in _as_code(text)}
        found += [(path.name, word) for word in words & names - alike.get(path.name, set())]
    assert not found


def _as_code(text):
    """A whole string, and what a pandas query compares with."""
    return [text, *re.findall(r"== '([\w-]+)'", text)]
