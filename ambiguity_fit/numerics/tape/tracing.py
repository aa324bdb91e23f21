"""Goes once through a PyTensor graph: works out what depends on data alone, and records the rest.

Sizes and indices are then known, so NumPy checks them here, and no step needs to.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial, reduce, singledispatchmethod
from importlib import import_module
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import TypeCastingOp
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.traversal import toposort
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import basic, elemwise, math, subtensor
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.numerics.kernel_op import KernelOp
from ambiguity_fit.numerics.tape import backend
from ambiguity_fit.numerics.tape.recorder import Recorder

# Truth values are the floats 0 and 1 here.
_LOGICAL = {scalar.and_: np.minimum, scalar.or_: np.maximum, scalar.xor: np.not_equal}
_NEUTRAL: dict = {np.add: 0.0, np.multiply: 1.0, np.maximum: -np.inf, np.minimum: np.inf}
_NEUTRAL_ON_THE_RIGHT: dict = {np.subtract: 0.0, np.divide: 1.0, np.power: 1.0}


class NoStepError(Exception):
    """The graph has an operation that no step carries out."""


class Live:
    """An array that the steps work out anew each time."""

    def __init__(self, array: Floats) -> None:
        self.array, self.shape = array, array.shape


class _Increments(Live):
    """A sum of arrays, each added at an index, that is recorded only when its value is needed.

    A gradient adds up many such sums, each mostly of zeros. They then share one array.
    """

    def __init__(self, tracer: "Tracer", start: Any, terms: list[tuple[Any, Floats]]) -> None:
        self._tracer, self.start, self.terms, self.shape = tracer, start, terms, np.shape(start)

    @cached_property
    def array(self) -> Floats:  # type: ignore[override]
        out = self._tracer.recorder.copy(self._tracer.floats(self.start))
        for index, values in self.terms:
            self._tracer.recorder.add_at(out, index, values)
        self.start, self.terms = Live(out), []
        return out


class Tracer:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def trace(self, given: dict[Variable, Any], outputs: Sequence[Variable]) -> list[Any]:
        """Return the outputs, each an array or Live, given the graph's inputs in the same way."""
        nodes, values = list(toposort(outputs, given)), dict(given)
        uses = Counter([*outputs, *(variable for node in nodes for variable in node.inputs)])

        def used(variable: Variable) -> Any:
            uses[variable] -= 1
            if isinstance(variable, Constant):
                return variable.data
            return values[variable] if uses[variable] else values.pop(variable)

        for node in nodes:
            values.update(zip(node.outputs, self._node(node, *map(used, node.inputs)), strict=True))
        return list(map(used, outputs))

    def floats(self, value: Any) -> Floats:
        """Return an array that steps can read. One number that is repeated takes no room."""
        if isinstance(value, Live):
            return value.array
        value = np.asarray(value)
        if value.size and (value == value.flat[0]).all():
            return np.broadcast_to(self.recorder.kept(value.flat[0]), value.shape)
        return self.recorder.kept(value)

    def _node(self, node: Any, *inputs: Any) -> list[Any]:
        # PyTensor would carry out these in Python, entry by entry.
        is_slow = isinstance(getattr(node.op, "scalar_op", None), scalar.Second | scalar.Cast)
        if not (any(map(_is_live, inputs)) or is_slow or isinstance(node.op, OpFromGraph)):
            return _performed(node, inputs)
        found = self._record(node.op, node, *inputs)
        return found if isinstance(found, list) else [found]

    @singledispatchmethod
    def _record(self, op: Any, node: Any, *inputs: Any) -> Any:
        raise NoStepError(op)

    @_record.register
    def _inner_graph(self, op: OpFromGraph, node: Any, *inputs: Any) -> Any:
        return self.trace(dict(zip(op.inner_inputs, inputs, strict=True)), op.inner_outputs)

    @_record.register
    def _shape(self, op: Shape | Shape_i, node: Any, x: Live) -> Any:
        return _performed(node, [np.broadcast_to(0.0, x.shape)])

    @_record.register
    def _unchanged(
        self, op: TypeCastingOp | basic.ScalarFromTensor | basic.TensorFromScalar, node: Any, x: Any
    ) -> Any:
        return x

    @_record.register
    def _checked(self, op: CheckAndRaise, node: Any, x: Any, *conditions: Any) -> Any:
        return _performed(node, [x, *_known(conditions)])

    @_record.register
    def _view(self, op: elemwise.DimShuffle | SpecifyShape, node: Any, x: Any, *sizes: Any) -> Any:
        return Live(_performed(node, [self.floats(x), *_known(sizes)])[0])

    @_record.register
    def _reshape(self, op: Reshape, node: Any, x: Any, sizes: Any) -> Any:
        return Live(self.recorder.contiguous(self.floats(x)).reshape(*_known([sizes])))

    @_record.register
    def _alloc(self, op: basic.Alloc, node: Any, x: Any, *sizes: Any) -> Any:
        return Live(np.broadcast_to(self.floats(x), _known(sizes)))

    @_record.register
    def _split(self, op: basic.Split, node: Any, x: Any, *sizes: Any) -> Any:
        ends = np.cumsum(_known(sizes)[0])[:-1]
        return list(map(Live, np.split(self.floats(x), ends, op.axis)))

    @_record.register
    def _index(
        self, op: subtensor.Subtensor | subtensor.AdvancedSubtensor, node: Any, x: Any, *at: Any
    ) -> Any:
        index = tuple(subtensor.unflatten_index_variables(_known(at), op.idx_list))
        return Live(self.recorder.rearranged(self.floats(x), lambda entries: entries[index]))

    @_record.register
    def _increment(
        self,
        op: subtensor.IncSubtensor | subtensor.AdvancedIncSubtensor,
        node: Any,
        x: Any,
        y: Any,
        *at: Any,
    ) -> Any:
        index = tuple(subtensor.unflatten_index_variables(_known(at), op.idx_list))
        part, recorder = self.floats(y), self.recorder
        if op.set_instead_of_inc:
            whole = self.floats(x)
            source = np.arange(whole.size).reshape(whole.shape)
            source[index] = whole.size + np.arange(part.size).reshape(part.shape)
            both = self._joined([recorder.contiguous(each).ravel() for each in (whole, part)], 0)
            return Live(recorder.rearranged(both, lambda entries: entries[source]))
        if getattr(op, "ignore_duplicates", False):
            raise NoStepError(op)
        start, terms = _summands(x)
        return _Increments(self, start, [*terms, (index, part)])

    @_record.register
    def _join(self, op: basic.Join, node: Any, *parts: Any) -> Any:
        return Live(self._joined(list(map(self.floats, parts)), op.axis))

    @_record.register
    def _vector(self, op: basic.MakeVector, node: Any, *entries: Any) -> Any:
        return Live(self._joined([self.floats(entry)[None] for entry in entries], 0))

    def _joined(self, parts: list[Floats], axis: int) -> Floats:
        out = self.recorder.empty(np.concatenate(parts, axis).shape)
        ends = np.cumsum([part.shape[axis] for part in parts])[:-1]
        for part, place in zip(parts, np.split(out, ends, axis), strict=True):
            self.recorder.copy(part, place)
        return out

    @_record.register
    def _dot(self, op: math.Dot | Blockwise, node: Any, *matrices: Any) -> Any:
        if not isinstance(getattr(op, "core_op", op), math.Dot) or node.outputs[0].ndim != 2:
            raise NoStepError(op)
        return Live(self.recorder.matmul(*map(self.floats, matrices)))

    @_record.register
    def _reduce(self, op: elemwise.CAReduce, node: Any, x: Live) -> Any:
        if (ufunc := _ufunc(op.scalar_op, node)) not in _NEUTRAL or op.scalar_op in _LOGICAL:
            raise NoStepError(op)
        axes = range(x.array.ndim) if op.axis is None else op.axis
        return Live(self.recorder.reduce(ufunc, _NEUTRAL[ufunc], x.array, axes))

    @_record.register
    def _kernel(self, op: KernelOp, node: Any, *inputs: Any) -> Any:
        recorder = self.recorder
        arrays = [
            recorder.contiguous(x.array) if isinstance(x, Live) else recorder.kept(x, typed.dtype)
            for x, typed in zip(inputs, node.inputs, strict=True)
        ]
        if "i" in op.gives or [x.dtype for x in arrays] != [x.dtype for x in node.inputs]:
            raise NoStepError(op)
        recorder.catch_up()
        shapes = [result.shape for result in op.run(*arrays)]
        return list(map(Live, recorder.kernel(op.kernel, arrays, shapes)))

    @_record.register
    def _elementwise(self, op: elemwise.Elemwise, node: Any, *inputs: Any) -> Any:
        shapes = list(map(np.shape, inputs))
        whole = np.broadcast_shapes(*shapes)
        for variable, sizes in zip(node.inputs, shapes, strict=True):
            # A length that happens to be 1 would be repeated, and its gradient would be wrong.
            if any(
                n != m and not b
                for n, m, b in zip(sizes, whole, variable.broadcastable, strict=True)
            ):
                raise ValueError(f"Arrays of shapes {shapes} cannot be combined")
        found = self._formula(op.scalar_op, node, *inputs)
        if isinstance(found, Live):
            return found if found.shape == whole else Live(np.broadcast_to(found.array, whole))
        return np.broadcast_to(np.asarray(found, node.outputs[0].dtype), whole)

    def _formula(self, op: Any, node: Any, x: Any, *others: Any) -> Any:
        apply, dtypes = self._apply, (node.inputs[0].dtype, node.outputs[0].dtype)
        match op:
            case scalar.Second():
                return others[0]
            case scalar.Identity():
                return x
            case scalar.Cast() if not _is_live(x) or np.can_cast(*dtypes, "same_kind"):
                return x
            case scalar.Switch():
                return self._switch(x, *others)
            case scalar.Clip():  # where the bounds cross, PyTensor tries the lower one first
                below = apply(np.less, x, others[0])
                return self._switch(below, others[0], apply(np.minimum, x, others[1]))
            case scalar.RoundHalfToEven():
                return apply(np.rint, x)
            case scalar.Log1mexp():
                near = apply(np.log, apply(np.negative, apply(np.expm1, x)))
                far = apply(np.log1p, apply(np.negative, apply(np.exp, x)))
                return self._switch(apply(np.less, x, -np.log(2)), far, near)
            case scalar.Invert() if dtypes[1] == "bool":
                return apply(np.subtract, 1, x)
            case scalar.Sigmoid():  # NumPy's exp vectorises, and SciPy's expit does not
                return apply(np.divide, 1, apply(np.add, 1, apply(np.exp, apply(np.negative, x))))
            case scalar.Softplus():
                tail = apply(np.exp, apply(np.copysign, x, -1))
                return apply(np.add, apply(np.maximum, x, 0), apply(np.log1p, tail))
        ufunc = _ufunc(op, node)
        if ufunc in _NEUTRAL:  # these take any number of arguments, and the known ones go first
            ordered = sorted([x, *others], key=_is_live)
            return reduce(partial(apply, ufunc), ordered)
        return apply(ufunc, x, *others)

    def _apply(self, ufunc: Any, *inputs: Any) -> Any:
        if not any(map(_is_live, inputs)):
            return ufunc(*(np.asarray(x, float) for x in inputs))
        if _is_all(inputs[0], _NEUTRAL.get(ufunc)):
            return inputs[1]
        if _is_all(inputs[-1], _NEUTRAL_ON_THE_RIGHT.get(ufunc)):
            return inputs[0]
        if ufunc is np.add and np.shape(inputs[0]) == np.shape(inputs[1]):
            starts, terms = zip(*map(_summands, inputs), strict=True)
            if any(terms):
                start = self._apply(ufunc, *sorted(starts, key=_is_live))
                return _Increments(self, start, [*terms[0], *terms[1]])
        found = self.recorder.apply(ufunc, *map(self.floats, inputs))
        if found.dtype == bool:
            found = self.recorder.where(found, self.floats(1), self.floats(0))
        return Live(found)

    def _switch(self, condition: Any, one: Any, other: Any) -> Any:
        if isinstance(condition, Live):
            condition = self.recorder.apply(np.not_equal, condition.array, self.floats(0))
        elif np.all(condition) or not np.any(condition):
            return one if np.all(condition) else other
        else:
            condition = self.recorder.kept(condition, bool)
        return Live(self.recorder.where(condition, self.floats(one), self.floats(other)))


def _is_live(value: Any) -> bool:
    return isinstance(value, Live)


def _summands(value: Any) -> tuple[Any, list[tuple[Any, Floats]]]:
    return (value.start, value.terms) if isinstance(value, _Increments) else (value, [])


def _is_all(value: Any, number: float | None) -> bool:
    return number is not None and not isinstance(value, Live) and bool(np.all(value == number))


def _known(values: Sequence[Any]) -> list[Any]:
    if any(map(_is_live, values)):
        raise NoStepError("A size, an index or a check depends on the parameters.")
    return [x[()] if isinstance(x, np.ndarray) else x for x in values]


def _performed(node: Any, inputs: Sequence[Any]) -> list[Any]:
    cells: list[list[Any]] = [[None] for _ in node.outputs]
    try:
        node.op.perform(node, list(inputs), cells)
    except NotImplementedError as error:
        raise NoStepError(node.op) from error
    return [cell[0] for cell in cells]


def _ufunc(op: Any, node: Any) -> Any:
    """Return the ufunc of NumPy or SciPy that PyTensor names for a scalar operation."""
    is_truth = node.outputs[0].dtype == "bool"
    if op in _LOGICAL and is_truth:
        return _LOGICAL[op]
    module, _, name = (getattr(op, "nfunc_spec", None) or [""])[0].rpartition(".")
    ufunc = getattr(import_module(module or "numpy"), name, None)
    if not backend.has_inner_loop(ufunc) or (is_truth and ufunc is np.add):
        raise NoStepError(op)
    return ufunc
