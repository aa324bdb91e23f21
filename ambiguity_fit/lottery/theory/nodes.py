"""Fixed Gauss-Legendre nodes for a study's masks, computed once before sampling."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, logit

from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.numerics.beta_nodes import gauss_panels

# The fine nodes are accurate while a, b and |a + phi| are at most MAX_SHAPE. The coarse ones,
# about half as many, are accurate up to COARSE_SHAPE.
MAX_SHAPE, COARSE_SHAPE = 64.0, 14.0
NODES_AT_ONCE = 4  # every piece has a multiple of this many

_WIDEST_PANEL = 3.0  # in logits
_TAIL = 5.0  # further from 0 than this, in logits, an open end is summed as a series
_gauss_rule = cache(np.polynomial.legendre.leggauss)


class Nodes(NamedTuple):
    """Everything that the power-mean kernel needs to know about a study.

    A cell is a distinct mask with its belief. A piece is a stretch of [0, 1] that no edge cuts.
    """

    nodes: Floats  # ln p, ln(1 - p) and ln weight, by node
    pieces: NDArray[np.int32]  # where each piece's nodes begin and the last end: fine, then coarse
    tails: Floats  # ln p where the series from 0 ends, and ln(1 - p) for that from 1; 0 for none
    cells: NDArray[np.int32]  # belief, first piece and one past the last piece, by cell
    edges: Floats  # low and high, by cell
    pairs: NDArray[np.int32]  # unit and cell, by pair
    shared: NDArray[np.int32]  # one flag: whether masks share their pieces


def lay_nodes(
    low: Floats, high: Floats, belief: NDArray, unit: NDArray, shared: bool | None = None
) -> Nodes:
    """Lay nodes for pairs of a unit and a mask, given as four vectors of one length.

    Masks share nodes when that is cheaper, unless `shared` says otherwise. When edges are
    mostly distinct each mask gets its own, so that the cost stays linear in the pairs.
    """
    distinct, cell = _distinct_columns(np.stack([low, high, belief]))
    edges = distinct[:2]
    if shared is None:
        shared = _sharing_is_cheaper(edges, cell, belief.max() + 1, unit.max() + 1)
    if shared:
        cuts = np.unique(edges[:, edges[0] < edges[1]])
        spans = np.stack([cuts[:-1], cuts[1:]])
        first, last = np.minimum(np.searchsorted(cuts, edges), spans.shape[1])
    else:
        spans, first = _distinct_columns(edges)
        last = first + 1
    ends = _ends(*spans)
    rules = [
        _piece_nodes(start, stop, shape)
        for shape in (MAX_SHAPE, COARSE_SHAPE)
        for start, stop in ends.T
    ]
    starts = np.cumsum([0, *(rule.shape[1] for rule in rules)], dtype=np.int32)
    return Nodes(
        nodes=np.concatenate([np.empty((3, 0)), *rules], axis=1),
        pieces=np.stack([starts[: spans.shape[1] + 1], starts[spans.shape[1] :]]),
        tails=np.where([spans[0] == 0, spans[1] == 1], log_expit(ends * [[1], [-1]]), 0.0),
        cells=np.stack([distinct[2], first, last]).astype(np.int32),
        edges=np.ascontiguousarray(edges, dtype=float),
        pairs=np.stack([unit, cell]).astype(np.int32),
        shared=np.array([shared], dtype=np.int32),
    )


def _distinct_columns(columns: Floats) -> tuple[Floats, NDArray]:
    """Return the distinct columns, in order of appearance for locality, and each column's index."""
    _, first, index = np.unique(columns, axis=1, return_index=True, return_inverse=True)
    return columns[:, np.sort(first)], np.argsort(np.argsort(first))[index]


def _sharing_is_cheaper(edges: Floats, cell: NDArray, n_beliefs: int, n_units: int) -> bool:
    """Compare rough counts of operations, in units of one exponential."""
    cuts = np.unique(edges[:, edges[0] < edges[1]])
    finite_cuts, finite_edges = (np.clip(logit(p), -_TAIL, _TAIL) for p in (cuts, edges))
    shared_nodes = _node_count(np.diff(finite_cuts)).sum()
    piece_sums = np.diff(np.searchsorted(cuts, edges), axis=0).sum()
    shared_cost = (n_units + 8) * (
        shared_nodes * (1 + n_beliefs / 3) + piece_sums / 3 + 2 * edges.shape[1]
    )
    separate_nodes = _node_count(finite_edges[1] - finite_edges[0])
    return bool(shared_cost < separate_nodes[cell].sum() + separate_nodes.sum())


def _node_count(width: Floats, shape: float = MAX_SHAPE) -> NDArray[np.int64]:
    """Enough Gauss nodes for an integrand as steep as exp(shape * t), to about 1e-9."""
    needed = 2 + np.sqrt(5.5 * shape * width)
    return NODES_AT_ONCE * np.ceil(needed / NODES_AT_ONCE).astype(np.int64)


def _ends(low: Floats, high: Floats) -> Floats:
    """Return the logits of each piece's ends. An end at 0 or 1 stops where its series starts."""
    start = np.where(low > 0, logit(low), np.minimum(logit(high), -_TAIL))
    return np.stack([start, np.where(high < 1, logit(high), np.maximum(logit(low), _TAIL))])


def _piece_nodes(start: float, stop: float, shape: float) -> Floats:
    if start == stop:
        return np.empty((3, 0))
    cuts = np.linspace(start, stop, int(np.ceil((stop - start) / _WIDEST_PANEL)) + 1)
    t, weight = gauss_panels(cuts, _gauss_rule(int(_node_count(np.diff(cuts), shape).max())))
    return np.stack([log_expit(t), log_expit(-t), np.log(weight)])
