"""A numba kernel as a PyTensor Op."""

from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op

from ambiguity_fit.numerics.route import tape_passes

_DTYPES = {"f": "float64", "i": "int32"}


class KernelOp(Op):
    """Runs `kernel`, which takes contiguous arrays and returns a tuple of new ones.

    `takes` and `gives` list their kinds and ranks, as in "f1 i2" for a vector of floats and a
    matrix of indices. The first `n_variables` inputs have gradients, which `slopes` gives.
    """

    __props__ = ()
    kernel: ClassVar[Any]
    takes: ClassVar[str]
    gives: ClassVar[str]
    n_variables: ClassVar[int] = 0

    def slopes(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        """Return the gradient in each variable. Outputs that only serve this have no cotangent."""
        raise NotImplementedError

    @classmethod
    def run(cls, *arrays: np.ndarray) -> tuple[np.ndarray, ...]:
        """Run the kernel on arrays, with no graph."""
        return _compiled(cls)(*map(np.ascontiguousarray, arrays))

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """As any Op, but typed so that the outputs can be indexed."""
        return super().__call__(*inputs, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (type(self),)

    def make_node(self, *inputs: Any) -> Apply:
        kinds = zip(inputs, _arrays(self.takes), strict=True)
        typed = [pt.as_tensor(x).astype(dtype) for x, (dtype, _) in kinds]
        made = [pt.tensor(dtype=dtype, shape=(None,) * rank) for dtype, rank in _arrays(self.gives)]
        return Apply(self, typed, made)

    def perform(self, node: Apply, inputs: Sequence[Any], output_storage: Any) -> None:
        for cell, result in zip(output_storage, self.run(*inputs), strict=True):
            cell[0] = result

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[i < self.n_variables] * len(node.outputs) for i in range(len(node.inputs))]

    def pullback(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Variable]:
        constant = [DisconnectedType()() for _ in inputs[self.n_variables :]]
        return [*self.slopes(inputs, outputs, cotangents), *constant]


def _unpickled(op: type[KernelOp]) -> KernelOp:
    allow_compiling()  # as a process must that PyMC has started, to run a chain
    return op()


def _arrays(kinds: str) -> list[tuple[str, int]]:
    return [(_DTYPES[kind[0]], int(kind[1])) for kind in kinds.split()]


@cache
def _compiled(op: type[KernelOp]) -> Any:
    """Compile a kernel on first use, once for both writeable and read-only arrays."""
    op.kernel.compile(
        tuple(
            numba.types.Array(getattr(numba, dtype), rank, "C", readonly=True)
            for dtype, rank in _arrays(op.takes)
        )
    )
    op.kernel.disable_compile()
    return op.kernel


@cache
def allow_compiling() -> None:
    """Teach PyTensor's compiler these Ops, which it otherwise calls through Python."""
    if tape_passes("check_compiler"):
        from ambiguity_fit.numerics.tape.backend import register_op

        register_op(KernelOp, _compiled)
