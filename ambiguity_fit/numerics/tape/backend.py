"""The calls to private interfaces of NumPy, numba, PyTensor or nutpie.

- numba has no public way to call a function by its address. A call by name would compile the
  function again within each caller.
- NumPy documents how to get a ufunc's inner loop, but as an experimental interface.
- nutpie's `compile_pymc_model` compiles each model whole, which for these takes 20 to 40 seconds
  in every process. So we give nutpie a C function of our own.

Imports stand where they are needed, so that reading a fit does not load the sampler.
"""

import ctypes
import functools
import hashlib
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from ambiguity_fit.cache import cache_folder

intrinsic: Any = extending.intrinsic  # its types do not allow for the argument that it removes
_capsules: list[Any] = []  # NumPy frees a loop's data with its capsule


def register_op(op_type: Any, kernel_of: Callable[[Any], Any]) -> None:
    """Let PyTensor compile each Op of this type as a call of the numba kernel of its class."""
    from pytensor.link.numba import cache
    from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_and_cache_key

    @register_funcify_and_cache_key(op_type)
    def calling(op: Any, node: Any, **_: Any) -> tuple[Any, str | None]:
        names, kernel = (
            [f"x{position}" for position in range(len(node.inputs))],
            kernel_of(type(op)),
        )
        contiguous = ", ".join(f"np.ascontiguousarray({name})" for name in names)
        only = "[0]" if len(node.outputs) == 1 else ""
        source = f"def call({', '.join(names)}):\n    return kernel({contiguous}){only}"
        function = cache.compile_numba_function_src(source, "call", globals() | {"kernel": kernel})
        # The folder's name follows this package's source only, so other kernels are not kept.
        key = hashlib.sha256(f"{type(op)} {cache_folder().name}".encode()).hexdigest()
        is_ours = kernel.__module__.startswith("ambiguity_fit.")
        return numba_njit(function), key if is_ours else None


def has_inner_loop(ufunc: Any) -> bool:
    """Whether this is a ufunc that turns up to three floats into one float or truth value."""
    return (
        isinstance(ufunc, np.ufunc)
        and ufunc.nin <= 3
        and any(f"{'d' * ufunc.nin}->{k}" in ufunc.types for k in "d?")
    )


@functools.cache
def inner_loop(ufunc: Any) -> tuple[tuple[int, int, int], np.dtype]:
    """Return the addresses of a ufunc's loop, context and data for floats, and what it gives."""
    dtypes, capsule = ufunc._resolve_dtypes_and_context((*[np.dtype(float)] * ufunc.nin, None))
    ufunc._get_strided_loop(capsule)
    _capsules.append(capsule)
    opening = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int64), ctypes.py_object, ctypes.c_char_p)
    found = opening(("PyCapsule_GetPointer", ctypes.pythonapi))(
        capsule, b"numpy_1.24_ufunc_call_info"
    )
    return (found[0], found[1], found[2]), dtypes[-1]


def graph_kernel(function: Any, arrays: Sequence[np.ndarray]) -> Any:
    """Compile a PyTensor function for these arrays, as a kernel that is kept on disk."""
    from pytensor.link.numba.cache import compile_numba_function_src
    from pytensor.link.numba.dispatch.basic import numba_funcify_ensure_cache

    graph, key = numba_funcify_ensure_cache(function.maker.fgraph)
    names = [f"x{position}" for position in range(len(arrays))]
    # In short tuples, since Python builds a long one in a way that numba cannot follow.
    passed = " + ".join(f"({', '.join(some)},)" for some in itertools.batched(names, 20))
    source = f"def whole({', '.join(names)}):\n    return graph(*({passed}))"
    digest = key and hashlib.sha256((key + source).encode()).hexdigest()
    whole = compile_numba_function_src(
        source, "whole", globals() | {"graph": graph}, cache_key=digest
    )
    return numba.njit(tuple(map(numba.typeof, arrays)), cache=key is not None)(whole)


def entry_point(kernel: Any, arrays: Sequence[np.ndarray]) -> tuple[int, str, str]:
    """Return the address of a kernel's code for these arrays, and the kinds it takes and gives."""

    def kinds(some: Any) -> str:
        return " ".join(f"{x.dtype}:{x.ndim}" for x in some if getattr(x, "layout", "C") == "C")

    compiled = next(x for taken, x in kernel.overloads.items() if kinds(taken) == kinds(arrays))
    gives = compiled.signature.return_type.types
    if kinds(gives).count("float64") < len(gives):
        raise TypeError(f"{kernel.__name__} must return contiguous arrays of floats, not {gives}.")
    address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return address, kinds(arrays), kinds(gives)


@intrinsic
def at(_: Any, address: Any, dtype: Any) -> Any:
    """In compiled code, return a pointer to numbers of this type."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(dtype.dtype)(types.int64, dtype), build


@intrinsic
def call_step(_: Any, address: Any, words: Any) -> Any:
    """In compiled code, call the C function at an address with a tuple of addresses."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(32), [ir.IntType(64)] * len(words))
        function = builder.inttoptr(arguments[0], kind.as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, arguments[1]))

    return types.int32(types.int64, words), build


@intrinsic(prefer_literal=True)
def call_kernel(_: Any, takes: Any, gives: Any, address: Any, slots: Any) -> Any:
    """In compiled code, call an `entry_point`, and return its results as vectors.

    `slots` has the address and the shape of each argument.
    """
    taken, given = (
        [
            types.Array(getattr(types, kind), int(rank), "C")
            for kind, rank in (x.split(":") for x in kinds.literal_value.split())
        ]
        for kinds in (takes, gives)
    )
    vector, returned = types.float64[::1], types.BaseTuple.from_types(given)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def array(kind: Any, data: Any, shape: list[Any], owner: Any = None) -> Any:
            strides = [size := context.get_constant(types.intp, kind.dtype.bitwidth // 8)]
            for length in shape[:0:-1]:
                strides.insert(0, builder.mul(strides[0], length))
            made = context.make_array(kind)(context, builder)
            fields = {"data": data, "shape": shape, "strides": strides[: len(shape)]}
            context.populate_array(made, **fields, itemsize=size, meminfo=owner)
            return made._getvalue()

        words = (builder.load(cgutils.gep(builder, arguments[3], k)) for k in itertools.count())
        arrays = []
        for kind in taken:
            data = builder.inttoptr(next(words), context.get_data_type(kind.dtype).as_pointer())
            arrays.append(array(kind, data, [next(words) for _ in range(kind.ndim)]))
        calling = context.call_conv
        pointer = calling.get_function_type(returned, taken).as_pointer()
        function = builder.inttoptr(arguments[2], pointer)
        status, results = calling.call_function(builder, function, returned, taken, arrays)
        with builder.if_then(status.is_error, likely=False):
            calling.return_status_propagate(builder, status)
        vectors = []
        for kind, result in zip(given, cgutils.unpack_tuple(builder, results), strict=True):
            found = context.make_array(kind)(context, builder, result)
            vectors.append(array(vector, found.data, [found.nitems], found.meminfo))
        return context.make_tuple(builder, signature.return_type, vectors)

    return types.UniTuple(vector, len(given))(takes, gives, types.int64, slots), build


def nutpie_model(
    functions: tuple[Any, Any], size: int, data: np.ndarray, start: Callable[[int], Any]
) -> Any:
    """Return what `nutpie.sample` takes. The trace will hold the sampler's point alone."""
    from nutpie.compile_pymc import CompiledPyMCModel

    return CompiledPyMCModel(
        compiled_logp_func=functions[0],
        compiled_expand_func=functions[1],
        initial_point_func=start,
        user_data=data,
        shared_data={},
        shared_var_keys={},
        n_expanded=size,
        shape_info=(["point"], [slice(0, size)], [(size,)]),
        logp_func=None,
        expand_func=None,
        dims={},
        _n_dim=size,
        _shapes={"point": (size,)},
        _coords={},
    )


def raw_draws(trace: Any, skipped: int) -> tuple[np.ndarray, Any]:
    """Return the points of nutpie's raw trace of one chain, by draw, and its statistics."""
    import pyarrow as pa

    draws, statistics = (
        pa.record_batch(part[0]).slice(skipped) for part in trace.get_arrow_trace()
    )
    return draws["point"].flatten().to_numpy().reshape(len(draws), -1), statistics
