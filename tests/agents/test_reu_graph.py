"""The REU graph as it is sampled: compiled by numba, on both quadrature paths."""

from functools import partial
from pathlib import Path

import mpmath as mp
import numpy as np
import pandas as pd
import pytensor
import pytensor.tensor as pt
import pytest

import ambiguity_fit as af
from ambiguity_fit.agents.registry import get_agent
from ambiguity_fit.lottery.agents import believer
from ambiguity_fit.lottery.agents.power_mean_op import UniformPowerMean
from ambiguity_fit.lottery.theory.nodes import COARSE_SHAPE, lay_nodes
from ambiguity_fit.lottery.theory.uniform_mean import uniform_terms
from ambiguity_fit.model.likelihood import Likelihood
from tests.oracles import exact_matching

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "reference" / "fenced_beta.csv")
LIKELIHOOD = Likelihood(get_agent("reu"), {"margin": 0.0})
NAMES = ("phi", "belief_a", "belief_b")

HARD_CASES = {
    "ordinary": (0.2, 0.7, 3, 6, -1.5),
    "known risk": (0.4, 0.4, 2, 3, -2),
    "phi at 0": (0, 1, 2, 3, 0),
    "phi near 0": (0.1, 0.9, 2, 3, 1e-7),
    "phi just past the switch near 0": (0.1, 0.9, 2, 3, 2e-4),
    "plateau": (0, 0.6, 2, 3, -2.5),
    "just off the plateau": (0, 0.6, 2, 3, -1.95),
    "unbounded at 0": (0, 0.5, 0.3, 2, 0.5),
    "unbounded at 1": (0.5, 1, 2, 0.3, -3),
    "unbounded at both ends": (0, 1, 0.5, 0.5, 2),
    "far in the upper tail": (0.6, 0.9, 0.5, 50, -1),
    "far in the lower tail": (0.01, 0.1, 50, 0.5, 3),
    "very averse": (0.13, 0.87, 1.5, 1.5, -50),
    "very seeking": (0, 1, 1.5, 1.5, 50),
    "all at the lower edge": (0.25, 0.75, 2, 3, -150),
    "all at the upper edge": (0, 0.62, 2, 3, 120),
    "beyond the fixed nodes": (0.3, 0.6, 200, 150, -90),
}


def arrays_for(low, high):
    """One trial for each mask, each with a unit and an urn of its own."""
    rows = pd.DataFrame({"low": low, "high": high, "mirrored": False, "response": "matching_p"})
    rows = rows.assign(unit=rows.index, urn=pd.Categorical(rows.index))
    return LIKELIHOOD.blocks(rows)[0].arrays


@pytest.fixture(scope="module")
def compiled():
    params = {name: pt.dvector(name) for name in NAMES}
    data = {
        name: pt.tensor(name, dtype=array.dtype.name, shape=(None,) * array.ndim)
        for name, array in arrays_for([0.0], [1.0]).items()
    }
    m = LIKELIHOOD.prediction_graph("matching_p", params, data)
    inputs = [*params.values(), *data.values()]
    outputs = [m, *pt.grad(m.sum(), list(params.values()))]
    return pytensor.function(inputs, outputs, mode="NUMBA", on_unused_input="ignore")


@pytest.fixture(params=[True, False], ids=["shared nodes", "nodes per mask"])
def evaluate(request, compiled, monkeypatch):
    monkeypatch.setattr(believer, "lay_nodes", partial(lay_nodes, shared=request.param))

    def run(low, high, a, b, phi):
        arrays = arrays_for(low, high)
        assert arrays["_by_mask_shared"][0] == request.param
        return np.array(compiled(phi, a, b, *arrays.values()))

    return run


def test_reference_values_in_one_table(evaluate):
    *arguments, expected = REFERENCE.to_numpy().T.copy()
    m, *gradient = evaluate(*arguments)
    np.testing.assert_allclose(m, expected, rtol=0, atol=1e-9)
    assert np.isfinite(gradient).all()


def test_gradients_in_the_hard_cases(evaluate):
    found = evaluate(*np.array(list(HARD_CASES.values())).T.copy()).T
    for (name, (low, high, a, b, phi)), own in zip(HARD_CASES.items(), found, strict=True):
        with mp.workdps(120):
            at, step = mp.matrix([a, b, phi]), mp.mpf("1e-20")
            slopes = [
                (
                    exact_matching(low, high, *(at + step * mp.eye(3)[:, which]))
                    - exact_matching(low, high, *(at - step * mp.eye(3)[:, which]))
                )
                / (2 * step)
                for which in (2, 0, 1)
            ]
            expected = [float(x) for x in (exact_matching(low, high, *at), *slopes)]
        np.testing.assert_allclose(own, expected, rtol=1e-6, atol=1e-8, err_msg=name)


def test_is_flat_on_the_latent_scale_where_warm_up_may_throw_a_chain(evaluate):
    """phi is about exp(2x), so its slope is multiplied by about 2 phi."""
    phi = np.outer([-1, 1], 10.0 ** np.arange(7, 60, 2)).ravel()
    ones = np.ones_like(phi)
    for low, high in [(0.2, 0.7), (0, 1)]:
        m, by_phi, _, _ = evaluate(low * ones, high * ones, ones, ones, phi)
        np.testing.assert_allclose(m, np.where(phi > 0, high, low), atol=1e-5)
        assert np.abs(by_phi * phi).max() < 1e-5


def test_fixed_nodes_agree_with_adaptive_ones_everywhere(evaluate):
    rng = np.random.default_rng(0)
    edges = [0, 0, 1, 1, 0.003, 0.999, *rng.uniform(size=8)]
    low, high = np.sort(rng.choice(edges, (2, 400)), axis=0)
    a, b = np.exp(rng.uniform(-3, 4.3, (2, 400)))
    phi = rng.normal(size=400) * rng.choice([0.01, 1, 5, 30, 100, 1000], 400)
    expected = af.matching_probability(low, high, a, b, phi)
    np.testing.assert_allclose(evaluate(low, high, a, b, phi)[0], expected, rtol=0, atol=1e-8)


def test_the_coarse_nodes_are_as_exact_up_to_their_limit(evaluate):
    rng = np.random.default_rng(0)
    edges = [0, 0, 1, 1, 0.003, 0.999, *rng.uniform(size=8)]
    low, high = np.sort(rng.choice(edges, (2, 400)), axis=0)
    b = rng.choice([0.2, 1, 5, COARSE_SHAPE], 400)
    for a, phi in [(COARSE_SHAPE, -0.5), (0.5, COARSE_SHAPE - 0.5), (1, -1 - COARSE_SHAPE), (3, 2)]:
        a, phi = np.full((2, 400), [[a], [phi]], float)
        expected = af.matching_probability(low, high, a, b, phi)
        np.testing.assert_allclose(evaluate(low, high, a, b, phi)[0], expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("low", "high"), [(0.01, 0.99), (0.38, 0.62), (0.499, 0.501), (0.3, 0.3), (0, 0)]
)
def test_the_closed_form_for_a_uniform_belief(low, high):
    phi = np.array([-1e4, -50, -1.3, -1 - 1e-9, -1, -1e-3, 0, 9e-6, 2e-5, 1, 7, 3000])
    terms = uniform_terms(*np.full((2, len(phi)), [[low], [high]], float))

    def exact(power):
        if low == high or power == 0:
            return exact_matching(low, high, 1, 1, power)
        ends = mp.mpf(low), mp.mpf(high)
        mass = mp.log(ends[1] / ends[0])
        if power != -1:
            mass = (ends[1] ** (power + 1) - ends[0] ** (power + 1)) / (power + 1)
        return (mass / (ends[1] - ends[0])) ** (1 / power)

    with mp.workdps(80):
        step = mp.mpf("1e-20")
        expected = [
            (exact(mp.mpf(p)), (exact(p + step) - exact(p - step)) / (2 * step)) for p in phi
        ]
    m, slope = UniformPowerMean.run(phi, terms)
    np.testing.assert_allclose(m, [float(own[0]) for own in expected], rtol=0, atol=1e-10)
    np.testing.assert_allclose(slope, [float(own[1]) for own in expected], rtol=1e-4, atol=1e-6)


def test_nodes_are_shared_unless_the_masks_are_jittered():
    rng = np.random.default_rng(0)
    unit, belief = np.arange(600) // 20, np.zeros(600, dtype=int)
    low = np.tile(np.arange(20) % 5 / 10, 30)
    high = low + np.tile(np.arange(20) // 5 + 1, 30) / 10
    assert lay_nodes(low, high, belief, unit).shared[0]
    jitter = rng.uniform(0, 0.05, (2, 600))
    assert not lay_nodes(low + jitter[0], high + jitter[1], belief, unit).shared[0]
