"""Checks of each private interface against known values. Each raises an error if it fails."""

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.testing import assert_allclose

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.numerics.graphs import Graph
from ambiguity_fit.numerics.kernel_op import KernelOp
from ambiguity_fit.numerics.kernels import kernel
from ambiguity_fit.numerics.tape import backend
from ambiguity_fit.numerics.tape.playing import Tape

_POINTS = np.array([[0.5, -1.0, 2.0], [1.5, 0.25, -3.0]])


@kernel
def _doubled(values: Floats) -> tuple[Floats, Floats]:
    return 2 * values, values / 2


class _Doubled(KernelOp):
    kernel = staticmethod(_doubled)
    takes, gives = "f1", "f1 f1"


def check_steps() -> None:
    """NumPy's inner loops, our own steps, and a call of a kernel by its address."""
    x, order, matrix = pt.dvector("x"), [2, 0, 0, 1], np.arange(6.0).reshape(2, 3)
    outputs = [pt.switch(x > 0, pt.exp(x), x / 4)[order], matrix @ x, _Doubled()(x)[0]]
    found = Tape(Graph([x], outputs), {"x": _POINTS[0]}, ["x"], False).over({"x": _POINTS}, 2)
    known = np.where(_POINTS > 0, np.exp(_POINTS), _POINTS / 4)[:, order]
    assert_allclose(np.hstack(found), np.hstack([known, _POINTS @ matrix.T, 2 * _POINTS]), 1e-12)


def check_sampler() -> None:
    """nutpie's compiled model and its raw trace, on a standard Normal."""
    import nutpie

    x = pt.dvector("x")
    tape = Tape(Graph([x], [-(x * x).sum() / 2, -x]), {"x": _POINTS[0]}, ["x"], False)
    model = tape.for_nutpie("x", lambda seed: _POINTS[0].copy())
    settings = {"tune": 20, "draws": 20, "chains": 1, "seed": 1, "progress_bar": False}
    trace = nutpie.sample(model, **settings, return_raw_trace=True)
    points, statistics = tape.draws(trace, 20)
    assert_allclose(statistics["logp"], -(points * points).sum(axis=1) / 2, 1e-12)
    assert_allclose(np.ptp(points, axis=0) > 0, True)


def check_compiler() -> None:
    """A kernel within a graph that PyTensor compiles, and that graph as a step."""
    backend.register_op(_Doubled, lambda op: op.kernel)
    x = pt.dvector("x")
    function = pytensor.function([x], [_Doubled()(x)[0].cumsum()], mode="NUMBA")
    [found] = backend.graph_kernel(function, [_POINTS[0]])(_POINTS[0])
    assert_allclose(found, 2 * _POINTS[0].cumsum(), 1e-12)
