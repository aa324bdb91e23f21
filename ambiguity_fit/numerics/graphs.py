"""A PyTensor graph with named inputs, and how to evaluate it on public interfaces alone."""

import threading
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pytensor
from pytensor.compile import SharedVariable
from pytensor.graph import clone_replace, graph_inputs
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import MergeOptimizer

from ambiguity_fit.numerics.arrays import Arrays, Floats

IN_PYTHON, COMPILED = "FAST_COMPILE", "NUMBA"  # PyTensor's modes; only the first checks indices


class Graph:
    """Outputs, as functions of inputs that have names, and of any shared variables."""

    def __init__(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        shared = [x for x in graph_inputs(outputs) if isinstance(x, SharedVariable)]
        self.shared = {f"shared variable {k}": x for k, x in enumerate(shared)}
        stand_ins: dict[Any, Any] = {x: x.type(name) for name, x in self.shared.items()}
        outputs = clone_replace(outputs, stand_ins) if shared else outputs
        merged: Any = FunctionGraph([*inputs, *stand_ins.values()], outputs)
        MergeOptimizer().rewrite(merged)
        used = (x for x in merged.inputs if merged.clients[x])
        self.inputs, self.outputs = {x.name: x for x in used}, merged.outputs
        self._functions: dict[str, Any] = {}
        self._in_use = threading.Lock()  # a function has one place for its inputs

    def function(self, mode: str) -> Any:
        """Return PyTensor's own function of the inputs."""
        if mode not in self._functions:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Numba will use object mode|Loop fusion failed")
                inputs = list(self.inputs.values())
                self._functions[mode] = pytensor.function(
                    inputs, self.outputs, mode=mode, trust_input=mode == COMPILED
                )
        return self._functions[mode]

    def evaluate(self, arrays: Arrays, mode: str = IN_PYTHON) -> list[Floats]:
        with self._in_use, np.errstate(all="ignore"):
            return [np.array(x, float) for x in self.function(mode)(*self.given(arrays).values())]

    def given(self, arrays: Arrays) -> Arrays:
        """Return the value of each input, in order."""
        known = arrays | {name: x.get_value() for name, x in self.shared.items()}
        return {name: known[name] for name in self.inputs}


class Plain:
    """A graph with its data. It offers what a Tape does, more slowly."""

    def __init__(
        self, graph: Graph, arrays: Arrays, changing: Collection[str], mode: str = IN_PYTHON
    ) -> None:
        self.inputs = {name: arrays[name].copy() for name in changing}
        typed = {k: np.asarray(x, graph.inputs[k].dtype) for k, x in graph.given(arrays).items()}
        self._graph, self._arrays, self._mode = graph, typed | self.inputs, mode

    def over(self, rows: Mapping[str, Floats], n: int) -> list[Floats]:
        """Evaluate it for each of n rows of some inputs, and return each output's rows."""
        each = (self._arrays | {name: x[k] for name, x in rows.items()} for k in range(n))
        found = (self._graph.evaluate(arrays, self._mode) for arrays in each)
        return list(map(np.array, zip(*found, strict=True)))

    def for_nutpie(self, name: str, start: Callable[[int], Floats]) -> Any:
        """Return what `nutpie.sample` takes, for a log density and gradient in the input `name`."""
        from nutpie.compiled_pyfunc import from_pyfunc

        def logp(point: Floats) -> tuple[float, Floats]:
            value, gradient = self._graph.evaluate(self._arrays | {name: point}, self._mode)
            return float(value), gradient

        size = len(self.inputs[name])
        logp(self.inputs[name])  # compiles it
        return from_pyfunc(
            size,
            lambda: logp,
            lambda *_: lambda point: {"point": point.copy()},
            [np.dtype(float)],
            [(size,)],
            ["point"],
            make_initial_point_fn=start,
        )

    @staticmethod
    def draws(trace: Any, skipped: int) -> tuple[Floats, Mapping[str, Any]]:
        """Return the points and the statistics of one chain, after its warm-up."""
        return trace["posterior"]["point"].to_numpy()[0], trace["sample_stats"].isel(chain=0)
