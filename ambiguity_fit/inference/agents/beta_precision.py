"""A Bayesian with a Beta belief about the signals' precision, fenced to [1/2, 1]."""

import math

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import Parameter, Population
from ambiguity_fit.errors import InputError
from ambiguity_fit.inference.agents.base import Learner
from ambiguity_fit.numerics.arrays import Arrays, Tensors
from ambiguity_fit.numerics.beta_nodes import beta_nodes
from ambiguity_fit.numerics.log_space import log_row_sums

# Within these limits the nodes resolve every peak, and no average underflows.
MOST_SIGNALS = 1_000
MOST_SHAPE = 100


def _shape(name: str, meaning: str) -> Parameter:
    prior = Population(f"{MOST_SHAPE}*expit(x)", "Normal(-3.5, 1.5)")
    return Parameter(name, meaning, prior, "LogNormal(1.5, 0.5)", domain=(0.0, MOST_SHAPE))


class BetaPrecision(Learner):
    name = "beta-precision"
    summary = "Bayesian, with a Beta belief about the precision that is fenced to [1/2, 1]"
    in_prose = (
        "We used a Bayesian model in which a person is unsure how precise the signals are. Unless "
        "that precision was told, the belief about it is a Beta distribution, truncated to the "
        "range from one half to 1, and the person reports the probability that follows by Bayes' "
        "rule."
    )
    a = _shape("precision_a", "first shape of that belief; higher expects more precise signals")
    b = _shape("precision_b", "second shape of that belief; with both at 1 it is uniform")

    def prepare_signals(self, rows: pd.DataFrame) -> Arrays:
        n, k = rows["n"].to_numpy(), rows["k"].to_numpy()
        if n.max() > MOST_SIGNALS:
            raise InputError(
                f"beta-precision takes up to {MOST_SIGNALS:,} signals a trial, but n reaches "
                f"{n.max():,}. Leave those trials out, or fit another agent."
            )
        _, terms = beta_nodes(0.5, 1, math.ceil(2 * math.sqrt(n.max() + 2 * MOST_SHAPE)))
        # A cell is a number of right and of wrong signals. Each row has one for each state.
        cells, cell = np.unique([[*k, *(n - k)], [*(n - k), *k]], axis=1, return_inverse=True)
        log_chances = terms[:2].T @ cells
        peak = log_chances.max(axis=0)
        in_one, in_zero = cell.reshape(2, -1)
        return {
            "node_terms": terms,
            "chances": np.exp(log_chances - peak),
            "row_cells": np.stack([in_one, in_zero]) + rows["unit"].to_numpy() * cells.shape[1],
            "peak_log_odds": peak[in_one] - peak[in_zero],
        }

    def evidence(self, params: Tensors, data: Tensors) -> TensorVariable:
        a, b = params["precision_a"], params["precision_b"]
        shapes = pt.stack([a, b, pt.log(a), pt.log(b), pt.ones_like(a)], axis=1)
        log_weights = shapes @ data["node_terms"]
        weights = pt.exp(log_weights - log_row_sums(log_weights)[:, None])
        averages = (weights @ data["chances"]).ravel()
        in_one, in_zero = (averages[data["row_cells"][state]] for state in (0, 1))
        return data["peak_log_odds"] + pt.log(in_one) - pt.log(in_zero)
