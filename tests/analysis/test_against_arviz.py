"""What the package adds around ArviZ's statistics: axes, weights with no tail, and verdicts."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from ambiguity_fit.analysis.importance import smoothed
from ambiguity_fit.analysis.sensitivity import power_scaling
from ambiguity_fit.numerics.arrays import quantiles
from ambiguity_fit.results.diagnostics import diagnose

pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning", "ignore::FutureWarning", "ignore:Number of tail"
)
SHAPES = [(4, 1000), (4, 333), (1, 501), (2, 67), (3, 11), (2, 10), (2, 5), (2, 4), (2, 3)]


def awkward_draws(shape):
    """Return draws by chain, draw and quantity, of every kind that a sampler may give."""
    rng = np.random.default_rng(shape)
    noise = rng.normal(size=(12, *shape))
    chain = np.arange(shape[0])[:, None] * np.ones(shape)
    kinds = [
        *(x for r in (-0.95, -0.5, 0, 0.5, 0.9, 0.99, 1) for x in lfilter([1], [1, -r], noise)),
        *noise.round(),
        *(noise > 1.5),
        *rng.standard_cauchy(noise.shape),
        np.exp(30 * noise[0]),
        noise[0] + 3 * chain,
        noise[0] * (chain + 1),
        noise[0] * (chain > 0),
        np.zeros(shape),
        np.full(shape, 0.1),
        np.where(noise[0] == noise[0].max(), np.nan, noise[0]),
    ]
    return np.stack(kinds, axis=-1)


@pytest.mark.parametrize("shape", SHAPES)
def test_ess_and_r_hat(shape):
    draws = awkward_draws(shape)[..., ::6]
    tree = az.from_dict({"posterior": {"x": draws}})
    theirs = {
        "ess_bulk": az.ess(tree, method="bulk"),
        "ess_tail": az.ess(tree, method="tail", prob=(0.05, 0.95)),
        "r_hat": az.rhat(tree),
    }
    for name, ours in diagnose(draws).items():
        np.testing.assert_allclose(ours, theirs[name]["x"], rtol=1e-10, err_msg=name)


def test_chains_that_each_stay_where_they_began_do_not_pass():
    found = diagnose(np.arange(4.0)[:, None, None] * np.ones((4, 1000, 1)))
    assert found["r_hat"][0] > 1e6 and found["ess_bulk"][0] < 5


@pytest.mark.parametrize("shape", [*SHAPES, (1, 1)])
def test_quantiles(shape):
    draws = awkward_draws(shape).reshape(np.prod(shape), -1)
    before, shares = draws.copy(), [0, 0.025, 0.05, 0.5, 0.95, 0.975, 1]
    np.testing.assert_array_equal(quantiles(draws.T, shares), np.quantile(draws, shares, axis=0))
    np.testing.assert_array_equal(draws, before)


@pytest.mark.parametrize("efficiency", [1, 0.37, 0.01])
@pytest.mark.parametrize("size", [4000, 1001, 226, 40, 25, 20])
def test_pareto_smoothing(size, efficiency):
    rng = np.random.default_rng(size)
    noise = rng.normal(size=(5, size))
    rows = np.vstack(
        [
            *(scale * noise for scale in (1e-6, 0.1, 1, 5, 300)),
            *(noise.round(), noise.round(1), noise > 2, np.minimum(noise, 0), np.zeros(size)),
            *(rng.standard_cauchy(noise.shape), np.log(rng.random(noise.shape))),
        ]
    )
    for row, ours, k in zip(rows, *smoothed(rows, efficiency), strict=True):
        try:
            theirs, their_k = array_stats.psislw(-row, r_eff=efficiency)
        except ValueError:  # there is no tail to smooth
            theirs, their_k = row - np.logaddexp.reduce(row), 0
        if np.isnan(theirs).any():  # a tail so heavy that its fit overflows
            theirs, their_k = row - np.logaddexp.reduce(row), np.inf
        np.testing.assert_allclose(k, their_k, rtol=1e-9, atol=1e-11)
        # Equal ratios may get their smoothed weights in any order.
        ours, theirs = (x[np.lexsort([x, row])] for x in (ours, theirs))
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("shape", [(4, 1000), (1, 501), (2, 10)])
def test_power_scaling(shape):
    a, b, c, d = np.random.default_rng(1).normal(size=(4, *shape))
    posterior = {"a": a, "b": b, "c": c, "both": a + b, "skewed": np.exp(2 * a), "tied": b.round()}
    prior, likelihood = -(a**2) + d / 10, 3 * lfilter([1], [1, -0.8], b)
    groups = {"log_prior": {"x": prior}, "log_likelihood": {"y": likelihood}}
    theirs = az.psense_summary(az.from_dict({"posterior": posterior} | groups), round_to=12)
    draws = np.array([x.ravel() for x in posterior.values()])
    ours = power_scaling(draws, prior.ravel(), likelihood.ravel()).set_axis(list(posterior))
    theirs = theirs.loc[ours.index].replace("✓", "fine")
    pd.testing.assert_frame_equal(ours, theirs, check_names=False, rtol=1e-6, atol=0)
    assert ours["diagnosis"].nunique() == 3 or shape != (4, 1000)
