"""A PyTensor graph as a list of calls to compiled loops, so that it needs no compiling of its own.

docs/sampler.md says why, and what happens to a graph that cannot be written in this way.
"""

import warnings
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph import clone_replace, graph_inputs
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import MergeOptimizer

from ambiguity_fit.numerics import backend, steps
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.numerics.kernel_op import allow_compiling
from ambiguity_fit.numerics.recorder import Recorder
from ambiguity_fit.numerics.tracing import Live, NoStepError, Tracer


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
        self._kernel: Any = None

    @cached_property
    def in_python(self) -> Any:
        """PyTensor's own function of the inputs, which is slow, and checks every index."""
        return pytensor.function(list(self.inputs.values()), self.outputs, mode="FAST_COMPILE")

    def whole(self, arrays: Sequence[np.ndarray]) -> Any:
        """Return the graph as one kernel, which gives its outputs end to end."""
        if self._kernel is None:
            allow_compiling()
            joined = pt.concatenate([*(x.ravel().astype(float) for x in self.outputs), [0.0]])
            mode = pytensor.compile.get_mode("NUMBA").including("local_remove_all_assert")
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Loop fusion failed")  # they then run one by one
                function = pytensor.function(list(self.inputs.values()), [joined], mode=mode)
            self._kernel = backend.graph_kernel(function, arrays)
        return self._kernel

    def given(self, arrays: Arrays) -> Arrays:
        """Return the value of each input, in order."""
        known = arrays | {name: x.get_value() for name, x in self.shared.items()}
        return {name: known[name] for name in self.inputs}


def tape_or_python(graph: Graph, arrays: Arrays, changing: Collection[str]) -> "Tape | InPython":
    """For a few thousand draws, where checking each is worth more than a compiler's speed."""
    try:
        return Tape(graph, arrays, changing, may_compile=False)
    except NoStepError:
        return InPython(graph, arrays, changing)


class InPython:
    """Stands in for the Tape of a graph that has none."""

    def __init__(self, graph: Graph, arrays: Arrays, changing: Collection[str]) -> None:
        self._graph, self.inputs = graph, {name: arrays[name].copy() for name in changing}
        self._arrays = arrays | self.inputs

    def over(self, rows: Mapping[str, Floats], n: int) -> list[Floats]:
        each = (self._arrays | {name: x[k] for name, x in rows.items()} for k in range(n))
        found = (self._graph.in_python(*self._graph.given(arrays).values()) for arrays in each)
        return [np.array(output, float) for output in zip(*found, strict=True)]


class Tape:
    """A graph with its data, ready to be played by one thread at a time.

    Attributes:
        inputs: The arrays named in `changing`, which may be written to before each play.
        outputs: The contiguous arrays that a play fills.
    """

    def __init__(
        self, graph: Graph, arrays: Arrays, changing: Collection[str], may_compile: bool = True
    ) -> None:
        try:
            self._record(graph, arrays, changing, self._step_by_step)
        except NoStepError:
            if not may_compile:
                raise
            self._record(graph, arrays, changing, self._as_one_step)

    def over(self, rows: Mapping[str, Floats], n: int) -> list[Floats]:
        """Play it for each of n rows of some inputs, and return each output's rows."""
        taken = {name: np.asarray(rows[name], float, order="C") for name in rows}
        found = [np.empty((n, *out.shape)) for out in self.outputs]
        if n == 0:
            return found
        before, after = Recorder(), Recorder()
        pairs = [(x, self.inputs[name]) for name, x in taken.items() if self.inputs[name].size]
        for many, one in pairs:
            if many.shape != (n, *one.shape):
                raise ValueError(f"A tape for shape {one.shape} was given rows of {many.shape}")
            before.copy(many[0, ...], one)
        filled = [(x, one) for x, one in zip(found, self.outputs, strict=True) if one.size]
        for many, one in filled:
            after.copy(one, many[0, ...])
        table = np.concatenate([*before.rows, self.steps, *after.rows])
        # Each copy is one step, whose source or target moves on by a row.
        places = [(k, steps.ADDRESSES) for k in range(len(pairs))]
        places += [(k - len(filled), steps.ADDRESSES + 1) for k in range(len(filled))]
        moves = [
            (table[row, column:].ctypes.data, one.nbytes)
            for (row, column), (_, one) in zip(places, pairs + filled, strict=True)
        ]
        steps.play(table, n, np.array(moves, dtype=np.int64))
        return found

    def _record(self, graph: Graph, arrays: Arrays, changing: Collection[str], way: Any) -> None:
        self._recorder = recorder = Recorder()
        self.inputs = {name: recorder.kept(arrays[name]) for name in changing}
        with np.errstate(all="ignore"):
            self.outputs: list[Floats] = list(
                map(recorder.contiguous, way(graph, graph.given(arrays)))
            )
        self.steps = np.concatenate(recorder.rows)

    def _step_by_step(self, graph: Graph, arrays: Arrays) -> list[Floats]:
        given = arrays | {name: Live(array) for name, array in self.inputs.items()}
        tracer = Tracer(self._recorder)
        outputs = tracer.trace({x: given[name] for name, x in graph.inputs.items()}, graph.outputs)
        return list(map(tracer.floats, outputs))

    def _as_one_step(self, graph: Graph, arrays: Arrays) -> list[Floats]:
        given = [
            self.inputs[name] if name in self.inputs else self._recorder.kept(arrays[name], x.dtype)
            for name, x in graph.inputs.items()
        ]
        examples = graph.in_python(*given)  # compiled code checks no index, so this comes first
        ends = np.cumsum([example.size for example in examples])
        [joined] = self._recorder.kernel(graph.whole(given), given, [(ends[-1],)])
        parts = zip(np.split(joined, ends[:-1]), examples, strict=True)
        return [part.reshape(example.shape) for part, example in parts]
