"""Operations on arrays that are not carried out, but written down as steps."""

import math
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ambiguity_fit.numerics.arrays import Floats, runs
from ambiguity_fit.numerics.tape import backend, steps

_LINE = 64  # bytes, in a line of the processor's cache
_SHORT = 16  # an inner loop that is shorter than this costs more to call than to run


class Recorder:
    """Steps, and the memory that they work on. Every result is an array of floats.

    Memory is used again as soon as Python lets go of an array and its views, which keeps a tape
    within the processor's cache. Any other array that a step reads must be `kept`.
    """

    def __init__(self) -> None:
        self.rows: list[np.ndarray] = [np.empty((0, steps.WIDTH), dtype=np.int64)]
        self._kept: list[Any] = []
        self._free: defaultdict[int, list[memoryview]] = defaultdict(list)
        self._played = 0

    def kept(self, array: Any, dtype: Any = float) -> np.ndarray:
        """Return a copy that lasts as long as the steps do."""
        self._kept.append(np.array(array, dtype=dtype, order="C"))
        return self._kept[-1]

    def empty(self, shape: tuple[int, ...], dtype: Any = float) -> np.ndarray:
        size = math.prod(shape)
        if not (free := self._free[size]):
            raw = self.kept(np.zeros(8 * size + _LINE, np.uint8), np.uint8)
            free.append(raw[-raw.ctypes.data % _LINE :].data)
        array = np.frombuffer(block := free.pop(), dtype, size)
        weakref.finalize(array, free.append, block).atexit = False
        return array.reshape(shape)

    def apply(self, ufunc: np.ufunc, *arrays: np.ndarray, out: Floats | None = None) -> np.ndarray:
        """Record a ufunc. Only a comparison gives an array that is not of floats."""
        loop, dtype = backend.inner_loop(ufunc)
        if out is None:
            out = self.empty(np.broadcast_shapes(*(x.shape for x in arrays)), dtype)
        return self._loop(loop, *arrays, out)

    def copy(self, array: Floats, out: Floats | None = None) -> Floats:
        return self.apply(np.positive, array, out=out)

    def contiguous(self, array: Floats) -> Floats:
        return array if array.flags.c_contiguous else self.copy(array)

    def where(self, condition: np.ndarray, one: Floats, other: Floats) -> Floats:
        out = self.empty(np.broadcast_shapes(condition.shape, one.shape, other.shape))
        return self._loop(_own(steps.where), condition, one, other, out)

    def reduce(self, ufunc: np.ufunc, start: float, array: Floats, axes: Sequence[int]) -> Floats:
        out = self.empty(tuple(1 if k in axes else n for k, n in enumerate(array.shape)))
        self.copy(self.kept(start), out)
        return self.apply(ufunc, out, array, out=out).squeeze(tuple(axes))

    def matmul(self, left: Floats, right: Floats) -> Floats:
        if left.shape[1] != right.shape[0]:
            raise ValueError(f"Matrices of shapes {left.shape} and {right.shape} do not multiply")
        arrays = left, right, self.empty((len(left), right.shape[1]))
        strides = [0, 0, 0, *(stride for x in arrays for stride in x.strides)]
        sizes = [1, *left.shape, right.shape[1]]
        self._add(
            backend.inner_loop(np.matmul)[0], sizes, [[x.ctypes.data for x in arrays]], strides
        )
        return arrays[2]

    def rearranged(self, array: Floats, rearrange: Callable[[np.ndarray], np.ndarray]) -> Floats:
        """Return what a function that only moves and repeats entries would make of an array."""
        array = array if min(array.strides, default=0) >= 0 else self.copy(array)
        offsets = np.asarray(rearrange(_offsets(array)))
        if (view := _view(array, offsets)) is not None:
            return view
        return self._indexed(
            (steps.take, steps.take_runs), array, offsets, self.empty(offsets.shape)
        )

    def add_at(self, out: Floats, index: Any, values: Floats) -> None:
        """As np.add.at, for an `out` that is contiguous."""
        offsets = np.asarray(_offsets(out)[index])
        values = np.broadcast_to(values, offsets.shape)
        if (view := _view(out, offsets)) is not None:
            self.apply(np.add, view, values, out=view)
        else:
            self._indexed((steps.add_at, steps.add_runs), self.contiguous(values), offsets, out)

    def kernel(self, kernel: Any, arrays: Sequence[np.ndarray], shapes: Sequence[tuple]) -> list:
        """Record a kernel that is compiled for these contiguous arrays, and gives floats."""
        outs = list(map(self.empty, shapes))
        slots = [n for x in arrays for n in (x.ctypes.data, *x.shape)]
        slots += [n for x in outs for n in (x.ctypes.data, x.size)]
        address, *kinds = backend.entry_point(kernel, arrays)
        step = steps.compiled(steps.kernel_step(*kinds)).address
        self._kept.append(kernel)
        self._add((step, self.kept(slots, np.int64).ctypes.data, address), [], [[]], [])
        return outs

    def catch_up(self) -> None:
        """Play the steps that are new, so that every array holds its value."""
        steps.play(np.concatenate([self.rows[0], *self.rows[self._played :]]))
        self._played = len(self.rows)

    def _indexed(self, ways: tuple, source: Floats, offsets: np.ndarray, out: Floats) -> Floats:
        """Add a step that goes entry by entry or, if the offsets come in long runs, run by run."""
        one_by_one, by_runs = map(_own, ways)  # both, so that other data need nothing compiled
        index = runs(offsets.ravel())
        has_runs = offsets.size >= _SHORT * index.shape[1]
        index = self.kept(index if has_runs else offsets.ravel(), np.uint32)
        addresses = [[x.ctypes.data for x in (source, index, out)]]
        self._add(by_runs if has_runs else one_by_one, [index.shape[-1]], addresses, [])
        return out

    def _loop(self, loop: tuple[int, int, int], *arrays: np.ndarray) -> np.ndarray:
        """Add a step for each run of entries along one axis, and return the last array."""
        sizes = [x.size for x in arrays]
        if max(sizes) == 1 == min(sizes):
            self._add(loop, [1], [[x.ctypes.data for x in arrays]], [])
        if max(sizes) == 1 or min(sizes) == 0:
            return arrays[-1]
        views = np.nditer(arrays, order="C").itviews  # broadcast, with axes merged if they can be
        shape, strides = views[0].shape, np.array([x.strides for x in views])
        inner = len(shape) - 1 if shape[-1] >= _SHORT else int(np.argmax(shape))
        starts = np.array([[x.ctypes.data for x in views]])
        for axis in set(range(len(shape))) - {inner}:
            along = np.arange(shape[axis])[:, None] * strides[:, axis]
            starts = (starts[:, None] + along).reshape(-1, len(views))
        self._add(loop, [shape[inner]], starts, strides[:, inner])
        return arrays[-1]

    def _add(self, loop: tuple[int, int, int], sizes: Any, addresses: Any, strides: Any) -> None:
        rows = np.zeros((len(addresses), steps.WIDTH), dtype=np.int64)
        parts = {0: loop, steps.SIZES: sizes, steps.ADDRESSES: addresses, steps.STRIDES: strides}
        for start, part in parts.items():
            rows[:, start : start + np.shape(part)[-1]] = part
        self.rows.append(rows)


def _own(step: Callable) -> tuple[int, int, int]:
    return steps.compiled(step).address, 0, 0


def _offsets(array: Floats) -> np.ndarray:
    """Return how many floats each entry lies past the first."""
    return _grid(array.shape, [stride // 8 for stride in array.strides])


def _grid(shape: tuple[int, ...], strides: Sequence[int]) -> np.ndarray:
    along = zip(np.indices(shape, sparse=True), strides, strict=True)
    return np.asarray(sum(index * stride for index, stride in along))


def _view(array: Floats, offsets: np.ndarray) -> Floats | None:
    """Return the entries at these offsets without copying them, if they are evenly spaced."""
    first = int(offsets.flat[0]) if offsets.size else 0
    corners = np.minimum(np.eye(offsets.ndim, dtype=int), np.array(offsets.shape, dtype=int) - 1)
    strides = [int(offsets[tuple(at)]) - first if offsets.size else 0 for at in corners]
    if not np.array_equal(offsets, first + _grid(offsets.shape, strides)) and offsets.size:
        return None
    start = as_strided(array, (first + 1,), (8,))[first:]
    return as_strided(start, offsets.shape, [8 * stride for stride in strides])
