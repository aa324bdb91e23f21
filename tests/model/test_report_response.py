import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from scipy.stats import chisquare, norm

from tests.predictions import Evaluated


def reporting(reports, rounding, prior=0.8, **constants):
    """With no signals, the prediction is the prior's log-odds."""
    table = pd.DataFrame({"subject": "a", "n": 0, "k": 0, "prior": prior, "report": reports})
    constants = {"noise_floor": 0} | constants
    return Evaluated("known-precision", table.assign(rounding=rounding), **constants)


@pytest.mark.parametrize("lapse", [0, 0.1])
@pytest.mark.parametrize("steps", [10, 100])
def test_the_chances_sum_to_one_and_are_those_of_the_draws(steps, lapse):
    params = {"strength": 1, "noise": 2.5, "lapse": lapse}
    chances = np.exp(reporting(np.arange(steps + 1) / steps, 1 / steps, lapse=lapse).logp(**params))
    assert chances.sum() == pytest.approx(1, abs=1e-12)
    drawn = reporting([0.5] * 20_000, 1 / steps).draw(np.random.default_rng(1), **params)
    counts = np.bincount(np.rint(drawn * steps).astype(int))
    assert chisquare(counts, chances * drawn.size).pvalue > 0.001


def test_without_lapses_far_tails_keep_their_digits():
    cells = {0: (0, 0.005), 0.03: (0.025, 0.035), 0.8: (0.795, 0.805), 1: (0.995, 1)}
    agent = reporting(list(cells), 0.01, lapse=0)
    with mpmath.workdps(400):
        below = [[mpmath.ncdf(z, logit(0.8), 0.25) for z in logit(own)] for own in cells.values()]
        expected = [float(mpmath.log(high - low)) for low, high in below]
    np.testing.assert_allclose(agent.logp(strength=1, noise=0.25), expected, rtol=1e-10)
    # Where the chance itself would underflow, the sampler must still be led back.
    z = (logit(0.8) - logit(0.035)) / 0.03
    assert agent.logp(strength=1, noise=0.03)[1] == pytest.approx(norm.logsf(z), rel=1e-3)
    agent.assert_sampler_agrees(noise=0.1, strength=1)


def test_the_floor_matters_only_for_noise_near_it():
    floored, exact = (reporting([0.78, 0.8], 0.01, noise_floor=floor) for floor in (0.05, 0))
    for noise, counts_as in [(1e-6, 0.05), (0.4, 0.4)]:
        np.testing.assert_allclose(
            floored.logp(strength=1, noise=noise, lapse=0.02),
            exact.logp(strength=1, noise=counts_as, lapse=0.02),
            atol=1e-4,
        )


def test_a_report_between_steps_counts_as_the_nearest():
    logp = reporting([0.637, 0.64, 0.9999, 1], 0.01).logp(strength=1, noise=1, lapse=0.02)
    assert logp[0] == logp[1] != logp[2] == logp[3]
