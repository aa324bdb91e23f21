"""Rank-normalised ESS and R-hat (Vehtari et al. 2021), of many quantities at once.

ArviZ takes one quantity at a time, which is too slow for thousands of people. Tests hold these
values to its own. For ESS and R-hat, the axes are quantity, half of a chain, and draw.
"""

import numpy as np
from scipy import fft
from scipy.special import ndtri

from ambiguity_fit.numerics.arrays import Arrays, Floats, quantiles

_VALUES_AT_ONCE = 100_000  # so that the work stays in the processor's cache
_FIRST_LAGS = 32  # enough for chains that mix well


def diagnose(draws: Floats) -> Arrays:
    """Return `ess_bulk`, `ess_tail` and `r_hat` for draws of shape (chain, draw, quantity)."""
    chains, length, count = draws.shape
    results = np.full((3, count), np.nan)
    step = -(-_VALUES_AT_ONCE // (chains * length))
    for start in range(0, count if length >= 4 else 0, step):
        whole = np.ascontiguousarray(np.moveaxis(draws[..., start : start + step], -1, 0), float)
        with np.errstate(invalid="ignore", divide="ignore"):  # a chain that never moved gives NaN
            values = _diagnose(whole)
        results[:, start : start + step] = np.where(np.isnan(whole).any((1, 2)), np.nan, values)
    return dict(zip(("ess_bulk", "ess_tail", "r_hat"), results, strict=True))


def _diagnose(whole: Floats) -> list[Floats]:
    count, chains, length = whole.shape
    halves = np.concatenate([whole[..., : length // 2], whole[..., -(length // 2) :]], axis=1)
    ends = quantiles(whole.reshape(count, -1), [0.05, 0.95])
    tail = np.minimum(*(_ess((halves <= end[:, None, None]).astype(float)) for end in ends))
    scores, median = _normal_scores(halves)
    bulk, folded = _r_hat(scores), _r_hat(_normal_scores(np.abs(halves - median))[0])
    return [_ess(scores), tail, np.where(chains > 1, np.where(folded > bulk, folded, bulk), np.nan)]


def _normal_scores(draws: Floats) -> tuple[Floats, Floats]:
    """Return the Normal quantile of each draw's rank, where ties share one, and the medians."""
    flat = draws.reshape(len(draws), -1)
    size = flat.shape[1]
    order = (flat.argsort() + size * np.arange(len(flat))[:, None]).ravel()
    ordered = flat.ravel()[order].reshape(flat.shape)
    is_first = np.ones(flat.shape, bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(is_first)
    ties = np.diff(starts, append=flat.size)
    # A mean rank is a multiple of a half, so few quantiles are needed.
    by_rank = ndtri((np.arange(1, size + 0.5, 0.5) - 3 / 8) / (size + 1 / 4))
    scores = np.empty(flat.size)
    scores[order] = by_rank[2 * (starts % size) + ties - 1].repeat(ties)
    median = ordered[:, size // 2 - 1 : size // 2 + 1].mean(axis=1)
    return scores.reshape(draws.shape), median[:, None, None]


def _r_hat(draws: Floats) -> Floats:
    length = draws.shape[2]
    between, within = draws.mean(axis=2).var(axis=1, ddof=1), draws.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt((length * between / within + length - 1) / length)


def _ess(draws: Floats, lags: int = _FIRST_LAGS) -> Floats:
    """Sum the autocorrelations in pairs, by Geyer's initial monotone sequence."""
    count, chains, length = draws.shape
    size, most_pairs = chains * length, max((length - 1) // 2, 1)
    pairs = min(lags // 2, most_pairs)
    means, padded = draws.mean(axis=2), fft.next_fast_len(length + 2 * pairs, real=True)
    spectrum = fft.rfft(draws - means[..., None], padded)
    power = (spectrum.real**2 + spectrum.imag**2).sum(axis=1)
    covariance = fft.irfft(power, padded)[:, : 2 * pairs] / size
    variance = covariance[:, :1] + means.var(axis=1, ddof=1, keepdims=True)
    rho = 1 - (covariance[:, :1] * length / (length - 1) - covariance) / variance
    rho[:, 0] = 1
    sums = rho[:, ::2] + rho[:, 1::2]
    goes_on = np.logical_and.accumulate(sums[:, :-1] > 0, axis=1)
    rows, last = np.arange(count), goes_on.sum(axis=1)
    even = rho[rows, 2 * last]
    tau = 2 * (np.minimum.accumulate(sums, axis=1)[:, :-1] * goes_on).sum(axis=1) - 1
    tau += np.where((even > 0) | (sums[rows, last] >= 0), even, 0)
    ess = size / np.maximum(tau, 1 / np.log10(size))
    if pairs < most_pairs and (is_cut := last == pairs - 1).any():
        ess[is_cut] = _ess(draws[is_cut], length)
    return np.where(np.ptp(draws, axis=(1, 2)) < 1e-15, size, ess)
