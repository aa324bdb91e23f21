"""The power-mean kernels as PyTensor Ops."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ambiguity_fit.lottery.theory.power_mean import Indices, power_means
from ambiguity_fit.lottery.theory.uniform_mean import uniform_power_means
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.numerics.kernel_op import KernelOp
from ambiguity_fit.numerics.kernels import kernel


@kernel
def _summed(
    weight: Floats,
    by_phi: Floats,
    by_a: Floats,
    by_b: Floats,
    phi: Floats,
    a: Floats,
    cells: Indices,
    pairs: Indices,
) -> tuple[Floats, Floats, Floats]:
    """Weigh each pair's derivatives, and add them up by unit and by belief."""
    # Going through the cells, and a running sum, avoids long chains of additions to one address.
    by_unit, by_cell = np.zeros(len(phi)), np.zeros((cells.shape[1], 2))
    unit, running = 0, 0.0
    for pair in range(len(weight)):
        if pairs[0, pair] != unit:
            by_unit[unit] += running
            unit, running = pairs[0, pair], 0.0
        running += weight[pair] * by_phi[pair]
        by_cell[np.uint32(pairs[1, pair]), 0] += weight[pair] * by_a[pair]
        by_cell[np.uint32(pairs[1, pair]), 1] += weight[pair] * by_b[pair]
    by_unit[unit] += running
    first, second = np.zeros(len(a)), np.zeros(len(a))
    for cell in range(cells.shape[1]):
        first[cells[0, cell]] += by_cell[cell, 0]
        second[cells[0, cell]] += by_cell[cell, 1]
    return by_unit, first, second


class _Summed(KernelOp):
    kernel = staticmethod(_summed)
    takes, gives = "f1 f1 f1 f1 f1 f1 i2 i2", "f1 f1 f1"


class PowerMean(KernelOp):
    """Maps phi, a, b and the arrays of `Nodes` to m and its three derivatives, by pair."""

    kernel = staticmethod(power_means)
    takes, gives, n_variables = "f1 f1 f1 f2 i2 f2 i2 f2 i2 i1", "f1 f1 f1 f1", 3

    def slopes(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        phi, a, _, _, _, _, cells, _, pairs, _ = inputs
        return _Summed()(cotangents[0], *outputs[1:], phi, a, cells, pairs)


class UniformPowerMean(KernelOp):
    """Maps each pair's phi and `uniform_terms` to m and its derivative."""

    kernel = staticmethod(uniform_power_means)
    takes, gives, n_variables = "f1 f2", "f1 f1", 1

    def slopes(
        self, inputs: Sequence[Any], outputs: Sequence[Any], cotangents: Sequence[Any]
    ) -> list[Any]:
        return [cotangents[0] * outputs[1]]
