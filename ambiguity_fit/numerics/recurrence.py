"""States that each step works out from the one before, for all sequences side by side.

Only the states' values need a loop. A kernel finds them by following the update's arithmetic, so no
agent needs compiling. The update's slopes at those values then come from PyTensor, for all steps at
once, and the gradient is a linear recurrence in them that runs backwards.

Steps are ordered by time. `sizes` counts the sequences at each time, and the longest come first.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor import scalar
from pytensor.graph import ancestors
from pytensor.graph.traversal import toposort
from pytensor.tensor import TensorVariable

from ambiguity_fit.errors import InputError
from ambiguity_fit.numerics.arrays import Floats, Tensors
from ambiguity_fit.numerics.kernel_op import KernelOp
from ambiguity_fit.numerics.kernels import kernel

type Indices = NDArray[np.int32]

_BASIC = ("add", "sub", "mul", "true_div", "maximum", "lt", "switch", "pow", "exp", "log")
_DERIVED: dict[Any, Callable] = {
    scalar.neg: lambda x: 0 - x,
    scalar.sqr: lambda x: x * x,
    scalar.sqrt: lambda x: x**0.5,
    scalar.reciprocal: lambda x: 1 / x,
    scalar.abs: lambda x: pt.maximum(x, 0 - x),
    scalar.sign: lambda x: 1.0 * (x > 0) - (x < 0),
    scalar.minimum: lambda x, y: pt.switch(x < y, x, y),
    scalar.clip: lambda x, low, high: pt.maximum(pt.minimum(x, high), low),
    scalar.gt: lambda x, y: y < x,
    scalar.ge: lambda x, y: 1 - (x < y),
    scalar.le: lambda x, y: 1 - (y < x),
    scalar.log1p: lambda x: pt.log(1 + x),
    scalar.sigmoid: lambda x: 1 / (1 + pt.exp(-x)),
    scalar.tanh: lambda x: 2 * pt.sigmoid(2 * x) - 1,
}


@kernel
def _solve(
    given: Floats, start: Floats, lines: Indices, results: Indices, sizes: Indices
) -> tuple[Floats]:
    count, first = len(start), 0
    before = np.empty((count, given.shape[1]))
    held = np.empty((count + len(given) + len(lines), sizes[0]))
    for j in range(count):
        before[j, : sizes[0]] = start[j]
    for time in range(len(sizes) - 1):
        size, last = sizes[time + 1], first + sizes[time]
        for j in range(count + len(given)):
            source, out = before[j, first:] if j < count else given[j - count, first:], held[j]
            for i in range(size):
                out[i] = source[i]
        for k in range(len(lines)):
            op, out = lines[k, 0], held[count + len(given) + k]
            x, y, z = held[lines[k, 1]], held[lines[k, 2]], held[lines[k, 3]]
            if op == 0:
                for i in range(size):
                    out[i] = x[i] + y[i]
            elif op == 1:
                for i in range(size):
                    out[i] = x[i] - y[i]
            elif op == 2:
                for i in range(size):
                    out[i] = x[i] * y[i]
            elif op == 3:
                for i in range(size):
                    out[i] = x[i] / y[i]
            elif op == 4:
                for i in range(size):
                    out[i] = max(x[i], y[i])
            elif op == 5:
                for i in range(size):
                    out[i] = x[i] < y[i]
            elif op == 6:
                for i in range(size):
                    out[i] = y[i] if x[i] else z[i]
            else:
                for i in range(size):
                    out[i] = x[i] ** y[i] if op == 7 else np.exp(x[i]) if op == 8 else np.log(x[i])
        for j in range(count):
            source, out = held[results[j]], before[j, last:]
            for i in range(size):
                out[i] = source[i]
        first = last
    return (before,)


@kernel
def _with_start(
    after: Floats, start: Floats, slopes: Floats, pairs: Indices, sizes: Indices
) -> tuple[Floats]:
    states = np.empty((len(start), after.shape[1] + 1))
    for j in range(len(start)):
        source, out = after[j], states[j, 1:]
        states[j, 0] = start[j]
        for i in range(len(source)):
            out[i] = source[i]
    return (states,)


@kernel
def _pass_back(cotangent: Floats, slopes: Floats, pairs: Indices, sizes: Indices) -> tuple[Floats]:
    whole, last = np.empty((len(cotangent), cotangent.shape[1] - 1)), cotangent.shape[1] - 1
    for j in range(len(whole)):
        source, out = cotangent[j, 1:], whole[j]
        for i in range(len(source)):
            out[i] = source[i]
    for time in range(len(sizes) - 1, 0, -1):
        last -= sizes[time]
        for k in range(len(pairs)):
            later, slope = whole[pairs[k, 0], last:], slopes[k, last:]
            earlier = whole[pairs[k, 1], last - sizes[time - 1] :]
            for i in range(sizes[time]):
                earlier[i] += slope[i] * later[i]
    return (whole,)


class _Solve(KernelOp):
    kernel = staticmethod(_solve)
    takes, gives = "f2 f1 i2 i1 i1", "f2"


class _PassBack(KernelOp):
    kernel = staticmethod(_pass_back)
    takes, gives = "f2 f2 i2 i1", "f2"


class _Carried(KernelOp):
    """Puts the start before each step's result, and adds to its gradient that of later steps."""

    kernel = staticmethod(_with_start)
    takes, gives, n_variables = "f2 f1 f2 i2 i1", "f2", 1

    def slopes(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        return [_PassBack()(cotangents[0], *inputs[2:])]


def recur(
    update: Callable[[Tensors], Tensors], start: Mapping[str, float], sizes: Any, zeros: Any
) -> tuple[TensorVariable, Tensors]:
    """Return each state's start and then its value after each step, and all that `update` gives.

    `zeros` has an entry for each step.
    """

    def after(before: Sequence[Any]) -> dict[str, Any]:
        state = dict(zip(start, before, strict=True))
        return {k: zeros + x for k, x in (state | dict(update(state))).items()}

    unknown = [pt.dvector(name) for name in start]
    found, values = after(unknown), np.array(list(start.values()), float)
    given, lines, results = _arithmetic(unknown, [found[name] for name in start])
    solved = _Solve()(pt.stack([zeros + x for x in given]), values, lines, results, sizes)
    found = after(before := [solved[j] for j in range(len(start))])
    new = [found[name] for name in start]
    pairs = [(0, 0)] + [
        (i, j) for i, x in enumerate(new) for j in range(len(new)) if i + j and _uses(x, before[j])
    ]
    slopes: Any = [pt.grad(new[i].sum(), before[j], disconnected_inputs="ignore") for i, j in pairs]
    return _Carried()(pt.stack(new), values, pt.stack(slopes), np.array(pairs), sizes), found


def _uses(value: Any, state: Any) -> bool:
    return state in ancestors([value], blockers=[state])


def _arithmetic(state: list[Any], results: list[Any]) -> tuple[list[Any], np.ndarray, np.ndarray]:
    """Return what the update takes that the state has no part in, its lines, and their results.

    A line has an operation and three places. The places are the state, those inputs, and the lines.
    """
    given: dict[Any, int] = {}
    places: dict[Any, tuple[int, int]] = {x: (0, j) for j, x in enumerate(state)}
    lines: list[list[tuple[int, int]]] = []
    codes = {getattr(scalar, name): code for code, name in enumerate(_BASIC)}

    def place(x: Any) -> tuple[int, int]:
        return places.get(x) or (1, given.setdefault(x, len(given)))

    def line(code: int, *arguments: tuple[int, int]) -> tuple[int, int]:
        lines.append([(0, code), *(arguments * 3)[:3]])
        return 2, len(lines) - 1

    def follow(outputs: list[Any]) -> None:
        for node in toposort(outputs, list(places)):
            if places.keys().isdisjoint(node.inputs):
                continue
            op = getattr(node.op, "scalar_op", node.op)
            if op in _DERIVED:
                follow([rewritten := _DERIVED[op](*node.inputs)])
                places[node.out] = places[rewritten]
            elif op in (scalar.add, scalar.mul):
                places[node.out] = reduce(
                    lambda *two: line(codes[op], *two), map(place, node.inputs)
                )
            elif op in codes:
                places[node.out] = line(codes[op], *map(place, node.inputs))
            else:
                raise InputError(
                    f"update applies {op} to its state, which is not possible. Use arithmetic, "
                    "comparisons, switch, maximum, minimum, clip, abs, exp, log, sigmoid or tanh."
                )

    follow(results)
    ends = list(map(place, results))
    offsets = np.array([0, len(state), len(state) + len(given)])
    table = np.array([[offsets[kind] + k for kind, k in each] for each in lines]).reshape(-1, 4)
    return list(given), table, np.array([offsets[kind] + k for kind, k in ends])
