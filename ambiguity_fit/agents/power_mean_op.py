"""The compiled power-mean kernel as a PyTensor Op."""

import inspect
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_not_implemented
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from ambiguity_fit.theory import nodes, power_mean

_DTYPES = ("float64",) * 4 + ("int32", "float64", "int32", "float64", "int32", "int32")


class PowerMean(Op):
    """Maps phi, a, b and the arrays of `Nodes` to m and its three derivatives, by pair."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        typed = [pt.as_tensor(x).astype(dtype) for x, dtype in zip(inputs, _DTYPES, strict=True)]
        return Apply(self, typed, [pt.dvector() for _ in range(4)])

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        *arrays, shared = map(np.ascontiguousarray, inputs)
        results = power_mean.power_means_kernel()(*arrays, bool(shared[0]))
        for cell, result in zip(output_storage, results, strict=True):
            cell[0] = result

    def infer_shape(self, node: Apply, input_shapes: Sequence[Any]) -> list[tuple[Any]]:
        return [(input_shapes[8][1],)] * 4

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[position < 3] * 4 for position in range(len(_DTYPES))]

    def pullback(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Variable]:
        phi, a, b, _, _, _, cells, _, pairs, _ = inputs
        constant: list[Variable] = [DisconnectedType()() for _ in inputs[3:]]
        if any(not isinstance(unused.type, DisconnectedType) for unused in cotangents[1:]):
            return [grad_not_implemented(self, i, inputs[i]) for i in range(3)] + constant
        by_phi, by_a, by_b = (cotangents[0] * slope for slope in outputs[1:])

        def by_belief(like: Any, by_pair: Any) -> Any:
            # Going through the cells avoids a long chain of additions to one address.
            by_cell = pt.zeros(cells.shape[1:])[pairs[1]].inc(by_pair)
            return pt.zeros_like(like)[cells[0]].inc(by_cell)

        by_unit = pt.zeros_like(phi)[pairs[0]].inc(by_phi)
        return [by_unit, by_belief(a, by_a), by_belief(b, by_b), *constant]


@register_funcify_default_op_cache_key(PowerMean)
def _compile(op: PowerMean, **_: Any) -> tuple[Callable[..., Any], int]:
    kernel = power_mean.power_means_kernel()

    @numba_njit
    def power_means(
        phi: Any,
        a: Any,
        b: Any,
        at: Any,
        pieces: Any,
        tails: Any,
        cells: Any,
        edges: Any,
        pairs: Any,
        way: Any,
    ) -> Any:
        return kernel(
            np.ascontiguousarray(phi),
            np.ascontiguousarray(a),
            np.ascontiguousarray(b),
            np.ascontiguousarray(at),
            np.ascontiguousarray(pieces),
            np.ascontiguousarray(tails),
            np.ascontiguousarray(cells),
            np.ascontiguousarray(edges),
            np.ascontiguousarray(pairs),
            way[0] == 1,
        )

    # PyTensor's cache outlives upgrades of this package, so its key must follow the source.
    source = "".join(inspect.getsource(part) for part in (nodes, power_mean, _compile))
    return power_means, zlib.crc32(source.encode())
