"""Fixed quadrature nodes for averages over a Beta(a, b) density truncated to an interval.

Up to a constant, a node's log weight is the dot product of (a, b, ln a, ln b, 1) with its five
terms.
"""

import math
from functools import cache

import numpy as np
from scipy.special import roots_legendre, xlogy

from ambiguity_fit.numerics.arrays import Floats

# Closer to 0 or 1 than this share of the interval's far end, nodes are spaced in logarithms.
_TAIL_SHARE = 0.009
_TAIL_CUTS = np.array([0.0, 0.5, 1.5, 4.0, 10.0, 22.0])
_TAIL_NODES = 8
_gauss_rule = cache(roots_legendre)


def beta_nodes(low: float, high: float, count: int) -> tuple[Floats, Floats]:
    """Return nodes in [low, high] and their terms, with shape (5, node).

    `count` of them are Gauss nodes in arcsin(sqrt(p)), where every Beta density's peak has the
    width 1 / (2 sqrt(a + b)). More are added where the interval comes near 0 or 1.
    """
    start, gap = max(low, _TAIL_SHARE * high), max(1 - high, _TAIL_SHARE * (1 - low))
    ends = math.asin(math.sqrt(start)), math.acos(math.sqrt(gap))
    angle, weight = gauss_panels(np.array(ends), _gauss_rule(count))
    p, q = np.sin(angle) ** 2, np.cos(angle) ** 2
    none = np.zeros(count)
    body = np.stack([np.log(p), np.log(q), none, none, np.log(2 * weight / np.sqrt(p * q))])
    terms = np.hstack([_tail(low, start), body, _tail(1 - high, gap)[[1, 0, 3, 2, 4]]])
    return np.exp(terms[0]), terms


def _tail(low: float, high: float) -> Floats:
    """Return the terms of nodes between two small chances."""
    if low >= high:
        return np.empty((5, 0))
    depth = -float(xlogy(1, low / high))
    cuts = _TAIL_CUTS if low == 0 else np.append(_TAIL_CUTS[depth > _TAIL_CUTS], depth)
    drop, weight = gauss_panels(cuts, _gauss_rule(_TAIL_NODES))
    log_q, none = np.log1p(-high * np.exp(-drop)), np.zeros(drop.size)
    terms = np.stack([math.log(high) - drop, log_q, none, none, np.log(weight) - log_q])
    # One more node stands for the rest of the way down to 0, whose mass is p^a / a.
    rest = [math.log(high) - cuts[-1], 0, -1, 0, 0]
    return np.column_stack([terms, rest]) if low == 0 else terms


def gauss_panels(cuts: Floats, rule: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    """Return the positions and weights of a Gauss rule, repeated between each two cuts."""
    position, weight = rule
    half = np.diff(cuts)[:, None] / 2
    return (cuts[:-1, None] + half * (1 + position)).ravel(), (half * weight).ravel()
