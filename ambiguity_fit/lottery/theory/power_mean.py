"""Compiled kernels for m = E[p^phi]^(1/phi) under a Beta fenced to a mask, with its gradient.

With F(c, b) the log of the integral of p^(c-1) (1-p)^(b-1) over the mask,
ln m = (F(a + phi, b) - F(a, b)) / phi, and every derivative of F is a moment of ln p or
ln(1 - p). Integrals are taken over t = logit(p), where the integrand is bounded and has one peak.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ambiguity_fit.lottery.theory.nodes import COARSE_SHAPE, MAX_SHAPE, NODES_AT_ONCE
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.numerics.kernels import FLAGS, fast_exp, fast_log, inlined, kernel

type Indices = NDArray[np.int32]

_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(16)
_EDGE_NODES, _EDGE_WEIGHTS = np.polynomial.laguerre.laggauss(8)
_PANEL_DROP = 16.0  # the most that the log integrand may fall within one panel
_NEGLIGIBLE_DROP = 40.0
_EXTREME = 1e12  # beyond this, rounding swamps the log integrand
_TAIL_TERMS = tuple(float(k) for k in range(1, 12))
_LEAST_SHAPE = 1e-6
_OUT_OF_RANGE = -1.0  # in place of an m that the fixed nodes cannot give


@inlined
def _logs(t: float) -> tuple[float, float]:
    """Return ln p and ln(1 - p) at t = logit(p)."""
    excess = math.log1p(math.exp(-abs(t)))
    return min(t, 0.0) - excess, min(-t, 0.0) - excess


@inlined
def _logit(p: float) -> float:
    return np.log(p) - np.log1p(-p)


@inlined
def _moments(start: float, stop: float, c: float, b: float) -> tuple[float, ...]:
    """Return F, E[ln p], E[ln q], Var[ln p] and Cov[ln p, ln q], where q = 1 - p.

    Gauss-Legendre panels go outwards from the peak until the mask ends or the mass is negligible.
    """
    peak = min(max(math.log(c / b), start), stop) if c > 0 else start
    peak_p, peak_q = _logs(peak)
    bends = math.log1p(abs(c + b))  # further from 0 than this, the log integrand is straight
    mass = sum_p = sum_q = sum_pp = sum_pq = 0.0
    for side in (-1.0, 1.0):
        room = stop - peak if side > 0 else peak - start
        covered = drop = 0.0
        while covered < room and drop < _NEGLIGIBLE_DROP:
            near = peak + side * covered
            width = min(room - covered, 3 + max(abs(near) - bends, 0.0) / 2)
            while True:
                ln_p, ln_q = _logs(near + side * width)
                fall = c * (peak_p - ln_p) + b * (peak_q - ln_q) - drop
                if not fall > _PANEL_DROP:
                    break
                width *= max(0.1, 0.9 * math.sqrt(_PANEL_DROP / fall))
            for k in range(len(_GAUSS_NODES)):
                ln_p, ln_q = _logs(near + side * width * (1 + _GAUSS_NODES[k]) / 2)
                ln_p, ln_q = ln_p - peak_p, ln_q - peak_q
                weight = _GAUSS_WEIGHTS[k] * width / 2 * math.exp(c * ln_p + b * ln_q)
                mass += weight
                sum_p += weight * ln_p
                sum_q += weight * ln_q
                sum_pp += weight * ln_p * ln_p
                sum_pq += weight * ln_p * ln_q
            covered = room if width == room - covered else covered + width
            drop += fall
    mean_p, mean_q = sum_p / mass, sum_q / mass
    return (
        c * peak_p + b * peak_q + math.log(mass),
        peak_p + mean_p,
        peak_q + mean_q,
        sum_pp / mass - mean_p * mean_p,
        sum_pq / mass - mean_p * mean_q,
    )


@inlined
def _adaptive(low: float, high: float, a: float, b: float, phi: float) -> tuple[float, ...]:
    """Return m and its derivatives in phi, a and b, placing nodes to suit the parameters."""
    if high - low <= 1e-13 * high:
        return low, 0.0, 0.0, 0.0
    if not (1 / _EXTREME < a < _EXTREME and 1 / _EXTREME < b < _EXTREME) or math.isnan(phi):
        return np.nan, np.nan, np.nan, np.nan
    if abs(phi) > _EXTREME:
        # m is at an edge to ten digits. A slope would be noise, which phi's link magnifies.
        return (high if phi > 0 else low), 0.0, 0.0, 0.0
    if low == 0 and a + phi <= 0:
        return 0.0, 0.0, 0.0, 0.0
    start, stop = _logit(low), _logit(high)
    spread = min(1 / a, np.log(high / low))  # bounds the standard deviation of ln p
    if abs(phi) * max(spread, 1.0) < 0.01:
        # The difference of F would cancel, so average F' over [a, a + phi] by a Gauss rule.
        ln_m = by_phi = by_a = by_b = 0.0
        for share in (0.5 - 12**-0.5, 0.5 + 12**-0.5):
            _, mean_p, _, variance, covariance = _moments(start, stop, a + share * phi, b)
            ln_m += mean_p / 2
            by_phi += share * variance / 2
            by_a += variance / 2
            by_b += covariance / 2
    else:
        tilted, plain = _moments(start, stop, a + phi, b), _moments(start, stop, a, b)
        ln_m = (tilted[0] - plain[0]) / phi
        by_phi = (tilted[1] - ln_m) / phi
        by_a = (tilted[1] - plain[1]) / phi
        by_b = (tilted[2] - plain[2]) / phi
    m = min(max(math.exp(ln_m), low), high)
    return m, m * by_phi, m * by_a, m * by_b


@kernel
def adaptive_power_means(low: Floats, high: Floats, a: Floats, b: Floats, phi: Floats) -> Floats:
    """Return m for five vectors of one length."""
    m = np.empty(len(phi))
    for i in range(len(phi)):
        m[i] = _adaptive(low[i], high[i], a[i], b[i], phi[i])[0]
    return m


@kernel
def log_masses(low: float, high: float, a: Floats, b: Floats) -> Floats:
    """Return F(a, b) on one mask, for vectors of positive shapes."""
    mass = np.empty(len(a))
    for i in range(len(a)):
        mass[i] = _moments(_logit(low), _logit(high), a[i], b[i])[0]
    return mass


@njit(inline="always", **FLAGS)
def _tail(c: float, b: float, ln_end: float) -> tuple[float, float, float]:
    """Return the integrals of 1, ln p and ln q from 0 to a small p, by the binomial series of q."""
    end, share = fast_exp(ln_end), 1 / c
    term, by_b = 1.0, 0.0
    mass, by_c, sum_q = share, share * share, 0.0
    for k in _TAIL_TERMS:
        by_b = (by_b * (k - b) - term) * (end / k)
        term *= (k - b) * (end / k)
        share = 1 / (c + k)
        mass += term * share
        by_c += term * share * share
        sum_q += by_b * share
    scale = fast_exp(c * ln_end)
    return scale * mass, scale * (ln_end * mass - by_c), scale * sum_q


@inlined
def _add_tail(sums: Floats, c: Floats, b: Floats, ln_end: float, mirrored: bool) -> None:
    """Add the integrals near p = 0 (near 1 if `mirrored`) to one belief's sums for every unit."""
    width = len(c)
    mass, times_p, times_q = sums[:width], sums[width : 2 * width], sums[2 * width :]
    if mirrored:
        c, b, times_p, times_q = b, c, times_q, times_p
    for unit in range(width):
        integrals = _tail(c[unit], b[unit], ln_end)
        mass[unit] += integrals[0]
        times_p[unit] += integrals[1]
        times_q[unit] += integrals[2]


@inlined
def _shared_sums(
    phi: Floats, a: Floats, b: Floats, nodes: Floats, pieces: Indices, tails: Floats, cells: Indices
) -> Floats:
    """Return the integrals of 1, ln p and ln q, as (cell, integral, unit), flat in the last two.

    Each node's p^phi is computed once for all beliefs, and each piece is summed once for all masks.
    """
    width, n_pieces = len(phi), len(pieces) - 1
    by_piece = np.zeros((len(a), n_pieces, 3 * width))
    density = np.empty((len(a), nodes.shape[1]))
    for belief in range(len(a)):
        for n in range(nodes.shape[1]):
            density[belief, n] = fast_exp(
                a[belief] * nodes[0, n] + b[belief] * nodes[1, n] + nodes[2, n]
            )
    powers, tilted, plain = np.empty((NODES_AT_ONCE, 3, width)), np.empty(width), np.empty(width)
    flat = powers.reshape(NODES_AT_ONCE, 3 * width)
    for piece in range(n_pieces):
        for n in range(pieces[piece], pieces[piece + 1], NODES_AT_ONCE):
            for j in range(NODES_AT_ONCE):
                ln_p, ln_q = nodes[0, n + j], nodes[1, n + j]
                for unit in range(width):
                    powers[j, 0, unit] = power = fast_exp(phi[unit] * ln_p)
                    powers[j, 1, unit], powers[j, 2, unit] = power * ln_p, power * ln_q
            for belief in range(len(a)):
                w0, w1 = density[belief, n], density[belief, n + 1]
                w2, w3 = density[belief, n + 2], density[belief, n + 3]
                for k in range(3 * width):
                    by_piece[belief, piece, k] += (
                        w0 * flat[0, k] + w1 * flat[1, k] + w2 * flat[2, k] + w3 * flat[3, k]
                    )
        for side in range(2):
            for belief in range(len(a) if tails[side, piece] < 0 else 0):
                for unit in range(width):
                    tilted[unit], plain[unit] = a[belief] + phi[unit], b[belief]
                _add_tail(by_piece[belief, piece], tilted, plain, tails[side, piece], side == 1)
    by_cell = np.zeros((cells.shape[1], 3 * width))
    for cell in range(cells.shape[1]):
        belief, first, last = cells[0, cell], cells[1, cell], cells[2, cell]
        for piece in range(first, last - 2, 3):  # three at once, to save loads and stores
            one, two, three = (
                by_piece[belief, piece],
                by_piece[belief, piece + 1],
                by_piece[belief, piece + 2],
            )
            for k in range(3 * width):
                by_cell[cell, k] += one[k] + two[k] + three[k]
        for piece in range(last - (last - first) % 3, last):
            for k in range(3 * width):
                by_cell[cell, k] += by_piece[belief, piece, k]
    return by_cell


@inlined
def _piece_sums(
    c: float, b: float, nodes: Floats, pieces: Indices, tails: Floats, piece: int
) -> tuple[float, float, float]:
    """Return the integrals of 1, ln p and ln q over one piece, for masks that share no nodes."""
    first, last = pieces[piece], pieces[piece + 1]
    ln_p, ln_q, ln_weight = nodes[0, first:last], nodes[1, first:last], nodes[2, first:last]
    mass = sum_p = sum_q = 0.0
    for n in range(len(ln_p)):
        weight = fast_exp(c * ln_p[n] + b * ln_q[n] + ln_weight[n])
        mass += weight
        sum_p += weight * ln_p[n]
        sum_q += weight * ln_q[n]
    if tails[0, piece] < 0:
        below = _tail(c, b, tails[0, piece])
        mass, sum_p, sum_q = mass + below[0], sum_p + below[1], sum_q + below[2]
    if tails[1, piece] < 0:
        above = _tail(b, c, tails[1, piece])
        mass, sum_p, sum_q = mass + above[0], sum_p + above[2], sum_q + above[1]
    return mass, sum_p, sum_q


@inlined
def _nodes_suffice(low: float, ln_p_min: float, a: float, b: float) -> tuple[float, float]:
    """Return the range of phi in which the fixed nodes are accurate; empty if there is none."""
    if not (_LEAST_SHAPE <= a <= MAX_SHAPE and _LEAST_SHAPE <= b <= MAX_SHAPE):
        return np.inf, -np.inf
    least = _LEAST_SHAPE if low == 0 else -MAX_SHAPE
    return max(least - a, 500 / ln_p_min), MAX_SHAPE - a  # p^phi must not overflow


@inlined
def _at_one_edge(low: float, high: float, c: float, b: float) -> tuple[float, float, float]:
    """Return F, E[ln p] and E[ln q] if p^c is so steep that one edge has all the mass, else NaN.

    Such extreme values of phi are common in real data, and Gauss-Laguerre quadrature from the edge
    is far cheaper than adaptive quadrature.
    """
    edge = high if c > 0 else low
    ln_edge = np.log(edge)
    room = abs(c) * min(np.log(high / low), -ln_edge)  # to the other edge, and to p = 1
    if not (30 < room < _EXTREME and 5 * abs(b - 1) * edge < abs(c) * (1 - edge)):
        return np.nan, np.nan, np.nan
    mass = sum_p = sum_q = 0.0
    for n in range(len(_EDGE_NODES)):
        ln_p = ln_edge - _EDGE_NODES[n] / c
        ln_q = fast_log(1 - fast_exp(ln_p))
        weight = _EDGE_WEIGHTS[n] * fast_exp((b - 1) * ln_q)
        mass += weight
        sum_p += weight * ln_p
        sum_q += weight * ln_q
    return c * ln_edge + math.log(mass / abs(c)), sum_p / mass, sum_q / mass


@inlined
def _row(by_cell: Floats, cell: int) -> tuple[float, ...]:
    return by_cell[cell, 0], by_cell[cell, 1], by_cell[cell, 2], by_cell[cell, 3], by_cell[cell, 4]


@inlined
def _ratios(sums: tuple[float, ...], plain: tuple[float, ...], phi: float) -> tuple[float, ...]:
    """Return E[p^phi], the tilted E[ln p], and how far the tilt moves E[ln p] and E[ln q]."""
    inverse_mass, mean_p, mean_q, least, most = plain
    in_range = (least <= phi) & (phi <= most) & (abs(phi) > 1e-4) & (sums[0] > 1e-70)
    scale = 1 / sums[0]
    mean = sums[0] * inverse_mass if in_range else _OUT_OF_RANGE
    return mean, sums[1] * scale, sums[1] * scale - mean_p, sums[2] * scale - mean_q


@inlined
def _take_roots(m: Floats, by_phi: Floats, by_a: Floats, by_b: Floats, inverse_phi: Floats) -> None:
    """Turn `_ratios` into m and its derivatives, in place. Two short loops pipeline best."""
    ln_m = np.empty(len(m))
    for i in range(len(m)):
        ln_m[i] = fast_log(m[i]) * inverse_phi[i]
    for i in range(len(m)):
        root = fast_exp(ln_m[i])
        m[i] = _OUT_OF_RANGE if m[i] == _OUT_OF_RANGE else root
        by_phi[i] = (by_phi[i] - ln_m[i]) * root * inverse_phi[i]
        by_a[i] *= root * inverse_phi[i]
        by_b[i] *= root * inverse_phi[i]


@inlined
def _picked(tables: tuple[Floats, ...], pairs: Indices, width: int) -> tuple[Floats, ...]:
    n = pairs.shape[1]
    picked = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
    for pair in range(n):
        slot = np.uint64(pairs[1, pair] * width + pairs[0, pair])
        picked[0][pair], picked[1][pair] = tables[0][slot], tables[1][slot]
        picked[2][pair], picked[3][pair] = tables[2][slot], tables[3][slot]
    return picked


@kernel
def power_means(
    phi: Floats,
    a: Floats,
    b: Floats,
    nodes: Floats,
    both_pieces: Indices,
    tails: Floats,
    cells: Indices,
    edges: Floats,
    pairs: Indices,
    way: Indices,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return m and its derivatives in phi, a and b for every pair of a unit and a cell.

    It takes phi by unit, a and b by belief, and the arrays of `nodes.lay_nodes`. Pairs whose
    parameters lie outside the range of the fixed nodes fall back on slower quadrature rules.
    """
    steepest = max(a.max(), b.max(), a.max() + phi.max(), -a.min() - phi.min())
    shared, pieces = way[0] == 1, both_pieces[1 if steepest <= COARSE_SHAPE else 0]
    n_units, n_pairs, n_cells = len(phi), pairs.shape[1], cells.shape[1]
    # Padding with phi = 0 fills the SIMD registers, and gives each cell's normalising constant.
    width = (n_units // 8 + 1) * 8
    padded = np.zeros(width)
    for unit in range(n_units):
        padded[unit] = phi[unit]
    table = _shared_sums(padded, a, b, nodes, pieces, tails, cells) if shared else np.empty((0, 0))

    by_cell = np.empty((n_cells, 5))
    for cell in range(n_cells):
        belief, first, last = cells[0, cell], pieces[cells[1, cell]], pieces[cells[2, cell]]
        if shared:
            sums = table[cell, width - 1], table[cell, 2 * width - 1], table[cell, 3 * width - 1]
        else:
            sums = _piece_sums(a[belief], b[belief], nodes, pieces, tails, cells[1, cell])
        least, most = np.inf, -np.inf
        if last > first and sums[0] > 1e-70:
            least, most = _nodes_suffice(edges[0, cell], nodes[0, first], a[belief], b[belief])
        by_cell[cell, 0] = 1 / sums[0]
        by_cell[cell, 1], by_cell[cell, 2] = sums[1] / sums[0], sums[2] / sums[0]
        by_cell[cell, 3], by_cell[cell, 4] = least, most

    # With shared nodes it is quicker to finish the whole table, and then pick the pairs out of it.
    n_slots = n_cells * width if shared else n_pairs
    m, by_phi, by_a = np.empty(n_slots), np.empty(n_slots), np.empty(n_slots)
    by_b, inverse_phi = np.empty(n_slots), np.empty(n_slots)
    if shared:
        inverses = 1 / padded
        for cell in range(n_cells):
            plain = _row(by_cell, cell)
            for unit in range(width):
                slot = np.uint64(cell * width + unit)  # unsigned indices skip numba's sign check
                p_at, q_at = np.uint64(width + unit), np.uint64(2 * width + unit)
                sums = table[cell, unit], table[cell, p_at], table[cell, q_at]
                m[slot], by_phi[slot], by_a[slot], by_b[slot] = _ratios(sums, plain, padded[unit])
                inverse_phi[slot] = inverses[unit]
    else:
        for pair in range(n_pairs):
            power, cell = phi[pairs[0, pair]], pairs[1, pair]
            belief, piece, plain = cells[0, cell], cells[1, cell], _row(by_cell, cell)
            sums = _piece_sums(a[belief] + power, b[belief], nodes, pieces, tails, piece)
            m[pair], by_phi[pair], by_a[pair], by_b[pair] = _ratios(sums, plain, power)
            inverse_phi[pair] = 1 / power
    _take_roots(m, by_phi, by_a, by_b, inverse_phi)
    if shared:
        m, by_phi, by_a, by_b = _picked((m, by_phi, by_a, by_b), pairs, width)

    n_left = 0
    for pair in range(n_pairs):  # counted first, because this loop vectorises
        n_left += m[pair] == _OUT_OF_RANGE
    for pair in range(n_pairs if n_left else 0):
        if m[pair] != _OUT_OF_RANGE:
            continue
        cell = pairs[1, pair]
        belief, power = cells[0, cell], phi[pairs[0, pair]]
        low, high, tilted = edges[0, cell], edges[1, cell], (np.nan, np.nan, np.nan)
        if by_cell[cell, 3] < by_cell[cell, 4] and abs(power) > 1:  # the cell's own sums are good
            tilted = _at_one_edge(low, high, a[belief] + power, b[belief])
        if math.isnan(tilted[0]):
            adapted = _adaptive(low, high, a[belief], b[belief], power)
            m[pair], by_phi[pair], by_a[pair], by_b[pair] = adapted
            continue
        ln_m = (tilted[0] + math.log(by_cell[cell, 0])) / power
        m[pair] = math.exp(ln_m)
        by_phi[pair] = m[pair] * (tilted[1] - ln_m) / power
        by_a[pair] = m[pair] * (tilted[1] - by_cell[cell, 1]) / power
        by_b[pair] = m[pair] * (tilted[2] - by_cell[cell, 2]) / power
    return m, by_phi, by_a, by_b
