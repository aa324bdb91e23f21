"""Sums of exponentials, from PyTensor's primitive operations.

Its own softplus, logaddexp and softmax are slow, or start a compiler, when it evaluates a graph in
Python, as tests do for an independent value.
"""

import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from pytensor.tensor import TensorVariable


def softplus(x: TensorVariable) -> TensorVariable:
    """Return ln(1 + exp(x))."""
    size = pt.abs(x)
    return (x + size) / 2 + pt.log1p(pt.exp(-size))


def log_row_sums(x: TensorVariable) -> TensorVariable:
    """Return the log of the sum of exp(x) over each row of a matrix."""
    peak = disconnected_grad(x.max(axis=1))
    return peak + pt.log(pt.exp(x - peak[:, None]).sum(axis=1))
