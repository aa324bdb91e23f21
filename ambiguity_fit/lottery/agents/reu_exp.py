"""The robust bandit's entropy penalty, applied to the belief about a masked lottery."""

import math

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import Constants, Parameter, Population
from ambiguity_fit.lottery.agents.believer import Believer, belief_shapes, lay_beliefs
from ambiguity_fit.lottery.agents.reu import Reu
from ambiguity_fit.lottery.theory.fenced_beta import with_margin
from ambiguity_fit.numerics.arrays import Arrays, Tensors, distinct
from ambiguity_fit.numerics.beta_nodes import beta_nodes
from ambiguity_fit.numerics.log_space import log_row_sums

_NODES = 48
_NEARLY_NEUTRAL = 1e-4  # below this k, dividing by it costs more digits than a series does
_NO_WEIGHT = -1e30


class ReuExp(Believer):
    name = "reu-exp"
    summary = "entropy penalty: m = -ln E[exp(-k p)] / k, over a Beta belief fenced to the mask"
    in_prose = (
        "We used the smooth model of ambiguity (Klibanoff et al., 2005) in its exponential form. "
        "In it, a person's belief about a hidden chance p is a Beta distribution, truncated to "
        "the range of chances that the display allowed. The person treats the lottery like one "
        "with a known chance of -ln E[exp(-k p)] / k, where E is the mean under that belief. A k "
        "of 0 is neutral, and higher values are averse to ambiguity."
    )
    references = Reu.references
    attitude = Parameter(
        "k",
        "ambiguity aversion; 0 is neutral, and above 0 is averse",
        # Near neutrality and a midpoint of 0.5, this is the prior of reu's phi.
        Population("4*sinh(2*x)", "Normal(0, 1)"),
        typical="Normal(1, 2)",
    )

    def prepare_masks(self, masks: pd.DataFrame, constants: Constants) -> Arrays:
        cells, cell = distinct(masks, list(masks.columns.drop("unit")))
        edges = with_margin(cells["low"].to_numpy(), cells["high"].to_numpy(), constants["margin"])
        # Draws sharpen a belief as the root of their number.
        draws = cells.filter(["hits", "misses"]).sum(axis=1).max()
        count = _NODES + 8 * math.ceil(math.sqrt(draws))
        rules = [_nodes(low, high, count) for low, high in zip(*edges, strict=True)]
        nodes = np.zeros((6, len(rules), max(rule.shape[1] for rule in rules)))
        nodes[5] = _NO_WEIGHT
        for position, rule in enumerate(rules):
            nodes[:, position, : rule.shape[1]] = rule
        beliefs, belief = lay_beliefs(cells)
        return beliefs | {
            "nodes": nodes,
            "cell_belief": belief,
            "pairs": np.stack([masks["unit"], cell]),
        }

    def match(self, params: Tensors, data: Tensors) -> TensorVariable:
        a, b = (shape[data["cell_belief"], None] for shape in belief_shapes(params, data))
        p, *terms = (data["nodes"][which] for which in range(6))
        log_weights = a * terms[0] + b * terms[1] + pt.log(a) * terms[2] + pt.log(b) * terms[3]
        log_weights += terms[4]
        log_weights -= log_row_sums(log_weights)[:, None]
        mean = (pt.exp(log_weights) * p).sum(axis=1)
        variance = (pt.exp(log_weights) * (p - mean[:, None]) ** 2).sum(axis=1)

        k, cell = params["k"][data["pairs"][0]], data["pairs"][1]
        near = pt.abs(k) < _NEARLY_NEUTRAL
        far = pt.switch(near, 1.0, k)
        log_mean = log_row_sums(log_weights[cell] - far[:, None] * p[cell])
        return pt.switch(near, mean[cell] - k * variance[cell] / 2, -log_mean / far)


def _nodes(low: float, high: float, count: int) -> np.ndarray:
    """Return six rows: each quadrature node's chance, and the five terms of its log weight."""
    if low == high:
        return np.array([[low, 0, 0, 0, 0, 0]]).T
    return np.vstack(beta_nodes(low, high, count))
