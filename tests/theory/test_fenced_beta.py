from pathlib import Path

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ambiguity_fit as af
from ambiguity_fit.lottery.theory.fenced_beta import fenced_density, with_margin
from tests.oracles import exact_matching

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "reference" / "fenced_beta.csv")

masks = st.lists(st.integers(0, 1000), min_size=2, max_size=2).map(
    lambda edges: [edge / 1000 for edge in sorted(edges)]
)
shapes = st.floats(0.05, 300)
phis = st.floats(-60, 60)


def test_reference_values():
    *arguments, expected = REFERENCE.to_numpy().T
    np.testing.assert_allclose(af.matching_probability(*arguments), expected, rtol=0, atol=1e-9)


def test_closed_forms_under_a_uniform_belief():
    geometric = np.exp((0.75 * np.log(0.75) - 0.25 * np.log(0.25)) / 0.5 - 1)
    expected = [0.5 / np.log(3), geometric, 0.5, np.sqrt(13 / 48)]
    found = af.matching_probability(0.25, 0.75, 1, 1, [-1, 0, 1, 2])
    np.testing.assert_allclose(found, expected, rtol=1e-12)


@given(masks, shapes, shapes, phis)
def test_stays_inside_the_mask(mask, a, b, phi):
    assert mask[0] <= af.matching_probability(*mask, a, b, phi) <= mask[1]


@given(masks, shapes, shapes, phis, st.floats(0, 30))
def test_never_falls_as_phi_rises(mask, a, b, phi, step):
    before, after = af.matching_probability(*mask, a, b, [phi, phi + step])
    assert after >= before - 1e-11


@given(masks.filter(lambda mask: mask[0] < mask[1]), st.floats(0.05, 40), st.floats(0.05, 40))
def test_is_the_fenced_mean_when_neutral(mask, a, b):
    with mp.workdps(150):
        mean = mp.betainc(mp.mpf(a) + 1, b, *mask) / mp.betainc(a, b, *mask)
    assert af.matching_probability(*mask, a, b, 1) == pytest.approx(float(mean), abs=1e-10)


@pytest.mark.parametrize("phi", [-1e-2, -1e-5, -1e-12, 0, 1e-9, 9.9e-3, 1.01e-2])
def test_is_smooth_through_zero(phi):
    with mp.workdps(50):
        expected = float(exact_matching(0, 0.8, 2, 3, phi))
    assert af.matching_probability(0, 0.8, 2, 3, phi) == pytest.approx(expected, abs=1e-11)


def test_broadcasts():
    assert af.matching_probability([[0.1], [0.2]], 0.9, 2, 2, [0, 1, 2]).shape == (2, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0.8, 0.2, 1, 1, 1), "p_low <= p_high"),
        ((20, 80, 1, 1, 1), "not percent"),
        ((0, 1, 0, 1, 1), "belief_a"),
        ((0, 1, 1, 1, np.nan), "phi"),
    ],
)
def test_refuses_impossible_arguments(arguments, cause):
    with pytest.raises(af.InputError, match=cause):
        af.matching_probability(*arguments)


def test_density_is_the_renormalised_beta():
    p, beta = np.array([0.1, 0.3, 0.5, 0.9]), stats.beta(3, 6)
    expected = beta.pdf(p) / (beta.cdf(0.6) - beta.cdf(0.2)) * [0, 1, 1, 0]
    found = fenced_density(p, 0.2, 0.6, np.array([3.0]), np.array([6.0]))
    np.testing.assert_allclose(found[0], expected, rtol=1e-10)


def test_margin_moves_open_ends_only():
    low, high = with_margin(np.array([0, 0, 1, 0.2]), np.array([1, 0, 1, 0.6]), 0.01)
    np.testing.assert_allclose([low, high], [[0.01, 0, 1, 0.2], [0.99, 0, 1, 0.6]])
