"""The compiled parts of a tape: the loops that play it, and the few steps that NumPy lacks.

A step is a row of integers: a C function with the signature of NumPy's inner loops, and then its
arguments. These are a context, auxiliary data, and tables of sizes, addresses and strides.
"""

import ctypes
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np

from ambiguity_fit.numerics.kernels import inlined, kept_on_disk
from ambiguity_fit.numerics.tape.backend import at, call_kernel, call_step

SIZES, ADDRESSES, STRIDES, WIDTH = 3, 7, 11, 20  # where each part of a row begins, and its length

_WORD, _WORDS, _DOUBLES = numba.int64, *map(numba.types.CPointer, (numba.int64, numba.float64))
_STEP = numba.int32(_WORDS, _WORDS, _WORDS, _WORDS, _WORD)
_FAILED, _DIVERGED = -1, 3  # NumPy's code, and nutpie's


@cache
def compiled(function: Callable, signature: Any = _STEP) -> Any:
    """Return a C function, which is compiled on first use and then kept on disk."""
    with kept_on_disk():
        options: Any = {"cache": True, "error_model": "numpy", "fastmath": {"reassoc"}}
        return numba.cfunc(signature, **options)(function)


def take(_: Any, addresses: Any, sizes: Any, strides: Any, unused: int) -> int:
    """out[i] = source[index[i]]"""
    source, index = at(addresses[0], np.float64), at(addresses[1], np.uint32)
    out = at(addresses[2], np.float64)
    for i in range(sizes[0]):
        out[i] = source[index[i]]
    return 0


def add_at(_: Any, addresses: Any, sizes: Any, strides: Any, unused: int) -> int:
    """out[index[i]] += values[i]"""
    values, index = at(addresses[0], np.float64), at(addresses[1], np.uint32)
    out, quarter = at(addresses[2], np.float64), sizes[0] // 4
    # Neighbours often add to one place, and would wait for each other. Four far apart do not.
    for first in range(quarter):
        for part in range(4):
            out[index[first + part * quarter]] += values[first + part * quarter]
    for i in range(4 * quarter, sizes[0]):
        out[index[i]] += values[i]
    return 0


def take_runs(_: Any, addresses: Any, sizes: Any, strides: Any, unused: int) -> int:
    """As `take`, given the index's `runs`."""
    source, runs = at(addresses[0], np.float64), at(addresses[1], np.uint32)
    out, n = at(addresses[2], np.float64), sizes[0]
    for run in range(n):
        value = source[runs[run]]
        for i in range(runs[n + run], runs[2 * n + run]):
            out[i] = value
    return 0


def add_runs(_: Any, addresses: Any, sizes: Any, strides: Any, unused: int) -> int:
    """As `add_at`, given the index's `runs`."""
    values, runs = at(addresses[0], np.float64), at(addresses[1], np.uint32)
    out, n = at(addresses[2], np.float64), sizes[0]
    for run in range(n):
        total = 0.0
        for i in range(runs[n + run], runs[2 * n + run]):
            total += values[i]
        out[runs[run]] += total
    return 0


def where(_: Any, addresses: Any, sizes: Any, strides: Any, unused: int) -> int:
    """out[i] = one[i] if condition[i] else other[i], where the condition is of bytes."""
    condition, out = at(addresses[0], np.uint8), at(addresses[3], np.float64)
    one, other = at(addresses[1], np.float64), at(addresses[2], np.float64)
    by, by_one, by_other, by_out = strides[0], strides[1] // 8, strides[2] // 8, strides[3] // 8
    for i in range(sizes[0]):
        out[i * by_out] = one[i * by_one] if condition[i * by] else other[i * by_other]
    return 0


@cache
def kernel_step(takes: str, gives: str) -> Callable:
    """Return the step that calls a numba function of such arrays, as "float64:1 int32:2".

    Its auxiliary data are the function's address. Its context lists the address and shape of each
    argument, and then the address and size of each result.
    """
    first_result = sum(1 + int(kind.split(":")[1]) for kind in takes.split())

    def step(slots: Any, addresses: Any, sizes: Any, strides: Any, function: int) -> int:
        try:
            results = call_kernel(takes, gives, function, slots)
        except Exception:
            return _FAILED
        slot = first_result
        for result in results:
            out = at(slots[slot], np.float64)
            for i in range(min(len(result), slots[slot + 1])):
                out[i] = result[i]
            slot += 2
        return 0

    # Processes that add to one file of numba's cache at once can swap its entries.
    step.__qualname__ = f"step_{zlib.crc32(f'{takes} / {gives}'.encode())}"
    return step


@inlined
def _play(first: int, last: int) -> int:
    for row in range(first, last + 1, 8 * WIDTH):
        step = at(row, np.int64)
        tables = row + 8 * ADDRESSES, row + 8 * SIZES, row + 8 * STRIDES
        if call_step(step[0], (step[1], tables[0], tables[1], tables[2], step[2])):
            return _FAILED
    return 0


def _play_rows(first: int, last: int, times: int, moving: int, n_moving: int) -> int:
    """Play the steps so many times. After each, some of their addresses move on by a row."""
    moves = at(moving, np.int64)
    for _ in range(times):
        if _play(first, last):
            return _FAILED
        for k in range(n_moving):
            at(moves[2 * k], np.int64)[0] += moves[2 * k + 1]
    return 0


def play(steps: np.ndarray, times: int = 1, moves: np.ndarray | None = None) -> None:
    """Play steps. Each row of `moves` has the place of an address, and the bytes that it moves."""
    function = compiled(_play_rows, _WORD(*[_WORD] * 5))
    call = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)(function.address)
    moving = (0, 0) if moves is None else (moves.ctypes.data, len(moves))
    if call(steps.ctypes.data, steps.ctypes.data + steps.nbytes - 8 * WIDTH, times, *moving):
        raise ValueError("Its compiled code has failed")


def _logp(size: int, point: Any, gradient: Any, value: Any, tape: Any) -> int:
    given, slopes = at(tape[2], np.float64), at(tape[4], np.float64)
    for i in range(size):
        given[i] = point[i]
    if _play(tape[0], tape[1]):
        return _DIVERGED
    value[0], unsound = at(tape[3], np.float64)[0], 0
    for i in range(size):
        gradient[i] = slopes[i]
        unsound |= not abs(slopes[i]) < np.inf
    return _DIVERGED if unsound or not abs(value[0]) < np.inf else 0


def _keep(size: int, _: int, point: Any, out: Any, tape: Any) -> int:
    for i in range(size):
        out[i] = point[i]
    return 0


def sampler_functions() -> tuple[Any, Any]:
    """Return nutpie's two functions: the log density, and one that keeps the point as it is.

    Their data are the addresses of the first and last step, the point, the value and the gradient.
    """
    return (
        compiled(_logp, _WORD(_WORD, _DOUBLES, _DOUBLES, _DOUBLES, _WORDS)),
        compiled(_keep, _WORD(_WORD, _WORD, _DOUBLES, _DOUBLES, _WORDS)),
    )
