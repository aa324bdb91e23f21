"""What the layout of the package promises."""

import ast
import importlib
import inspect
import re
from pathlib import Path

import pytest

import ambiguity_fit
from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.numerics import backend
from ambiguity_fit.tasks.registry import TASKS

PACKAGE = Path(ambiguity_fit.__file__).parent
BACKEND = PACKAGE / "numerics" / "backend.py"
MODULES = {path: ast.parse(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}
PRIVATE = ("numba.core", "pytensor.link", "nutpie.")

# What backend.py takes from each library, with the arguments or members that it relies on.
RELIED_ON = {
    "numba.core.caching:_CacheLocator": "ensure_cache_path get_cache_path get_source_stamp "
    "get_disambiguator from_function",
    "numba.core.caching:IndexDataCacheFile": "load save _load_index _dump _data_path",
    "numba.core.caching:CacheImpl": "_locator_classes",
    "pytensor.link.numba:cache": "NUMBA_CACHE_PATH",
    "pytensor.link.numba.cache:compile_numba_function_src": "src global_env cache_key",
    "pytensor.link.numba.dispatch:basic": "numba_njit register_funcify_and_cache_key "
    "numba_funcify_ensure_cache",
    "numba.core:cgutils": "gep unpack_tuple",
    "numba.core.callconv:CPUCallConv": "get_function_type call_function return_status_propagate",
    "numpy:ufunc": "_resolve_dtypes_and_context _get_strided_loop",
    "nutpie.compile_pymc:CompiledPyMCModel": "compiled_logp_func compiled_expand_func "
    "initial_point_func user_data shared_data shared_var_keys n_expanded shape_info logp_func "
    "expand_func dims _n_dim _shapes _coords",
    "nutpie:sample": "return_raw_trace progress_callback blocking",
}


@pytest.mark.parametrize("source", RELIED_ON)
def test_private_interfaces_are_as_the_backend_expects(source):
    module, name = source.split(":")
    importlib.import_module("pytensor.link.numba.dispatch")  # its parent does not import it
    found = getattr(importlib.import_module(module), name, None)
    if name == "IndexDataCacheFile":  # the backend has put a function in its place
        found = backend._CheckedFile.__bases__[0]
    has_arguments = callable(found) and name != "ufunc"
    offered = {*dir(found), *(inspect.signature(found).parameters if has_arguments else ())}
    lacking = set(RELIED_ON[source].split()) - offered
    assert not lacking, f"{module}.{name} no longer has {lacking}. Mend numerics/backend.py."


def imported(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_only_the_backend_uses_private_interfaces():
    users = {p for p, tree in MODULES.items() if any(k.startswith(PRIVATE) for k in imported(tree))}
    assert users == {BACKEND}


def test_generic_code_names_no_agent_task_or_parameter():
    """Names may stand in help and in messages, as examples, and the package exports some."""
    names = {*all_agents(), *TASKS, "premium"}
    for agent in all_agents().values():
        names |= {parameter.name for parameter in agent.parameters(agent.responses)}
    # These are also plain words, or keys that have nothing to do with the parameter.
    alike = {"priors.py": {"alpha"}, "switches.py": {"step"}, "convergence.py": {"step"}}
    alike |= {"correlation.py": {"alpha"}, "mixture.py": {"alpha"}}  # of a Beta prior
    alike |= {name: {"neutral"} for name in ("power.py", "power_tables.py", "oversights.py")}
    alike |= {"arguments.py": {"reu"}}  # the default
    owned = re.compile(rf"ambiguity_fit\.(tasks|agents|theory)\.({'|'.join(TASKS)}|minimax)\.")
    found = []
    for path, tree in MODULES.items():
        folder = path.relative_to(PACKAGE).parts[0]
        if folder in ("tasks", "agents", "theory", "experiment", "__init__.py"):
            continue
        texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)]
        words = {word for text in texts if isinstance(text, str) for word in _as_code(text)}
        found += [(path.name, word) for word in words & names - alike.get(path.name, set())]
        found += [(path.name, name) for name in imported(tree) if owned.match(name)]
    assert not found


def _as_code(text):
    """A whole string, and what a pandas query compares with."""
    return [text, *re.findall(r"== '([\w-]+)'", text)]
