"""A PyTensor graph as a list of calls to compiled loops, so that it needs no compiling of its own.

docs/sampler.md says why, and what happens to a graph that cannot be written in this way.
"""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pytensor
import pytensor.tensor as pt

from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.numerics.graphs import Graph
from ambiguity_fit.numerics.kernel_op import allow_compiling
from ambiguity_fit.numerics.tape import backend, steps
from ambiguity_fit.numerics.tape.recorder import Recorder
from ambiguity_fit.numerics.tape.tracing import Live, NoStepError, Tracer

_wholes: WeakKeyDictionary[Graph, Any] = WeakKeyDictionary()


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

    def for_nutpie(self, name: str, start: Callable[[int], Floats]) -> Any:
        """Return what `nutpie.sample` takes, for a log density and gradient in the input `name`."""
        arrays = self.steps, self.steps[-1], self.inputs[name], *self.outputs
        data = np.array([x.ctypes.data for x in arrays])
        start.tape = self  # type: ignore[attr-defined]  # nutpie then keeps it alive
        return backend.nutpie_model(steps.sampler_functions(), len(self.inputs[name]), data, start)

    draws = staticmethod(backend.raw_draws)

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
        examples = graph.evaluate(arrays)  # compiled code checks no index, so this comes first
        ends = np.cumsum([example.size for example in examples])
        [joined] = self._recorder.kernel(_whole(graph, given), given, [(ends[-1],)])
        parts = zip(np.split(joined, ends[:-1]), examples, strict=True)
        return [part.reshape(example.shape) for part, example in parts]


def _whole(graph: Graph, arrays: Sequence[np.ndarray]) -> Any:
    """Return a graph as one kernel, which gives its outputs end to end."""
    if graph not in _wholes:
        allow_compiling()
        joined = pt.concatenate([*(x.ravel().astype(float) for x in graph.outputs), [0.0]])
        mode = pytensor.compile.get_mode("NUMBA").including("local_remove_all_assert")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Loop fusion failed")  # they then run one by one
            function = pytensor.function(list(graph.inputs.values()), [joined], mode=mode)
        _wholes[graph] = backend.graph_kernel(function, arrays)
    return _wholes[graph]
