"""Hierarchical Bayesian models of ambiguity attitudes and beliefs.

Names are imported on first use, because PyMC takes seconds to load.
"""

from importlib import import_module
from importlib.metadata import version
from typing import Any

__version__ = version("ambiguity-fit")

_HOMES = {
    "AmbiguityFitError": "errors",
    "InputError": "errors",
    "SamplingError": "errors",
    "matching_probability": "theory.fenced_beta",
    "read": "tables.reading",
    "Trials": "tables.trials",
    "Model": "model.spec",
    "simulate": "model.simulation",
    "Simulation": "model.simulation",
    "fit": "fitting.run",
    "Fit": "fitting.result",
    "load": "fitting.result",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
