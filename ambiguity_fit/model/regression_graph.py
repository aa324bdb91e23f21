"""A Regression's prior in PyMC, in coordinates that are easy to sample."""

from collections.abc import Mapping

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.model.priors import add_variable
from ambiguity_fit.model.regression import Regression, between_design


def add_regression(
    name: str, regression: Regression, n: int, information: Mapping[str, float]
) -> TensorVariable:
    """Add a parameter's coefficients, spreads and people to the current model; return the last.

    The prior's design matrix is split as U diag(d) V, so that along each column of U the
    people's values are one standard Normal coefficient times d, plus their deviations.
    """
    n_urns, personal = len(regression.urns), regression.personal
    if personal:
        spreads = add_variable(f"{name}_spreads", regression.sd, len(personal))
    coefficients, people = [], []
    for position, block in enumerate(regression.blocks):
        label, rows, size = f"{name}_{position}", n_urns * block.width, len(block.scales)
        scaled = between_design(block, regression.subject_bases(), n) * block.scales
        u, d, v = np.linalg.svd(scaled, full_matrices=False)
        basis, lengths = pm.Data(f"{label}_basis", u), pm.Data(f"{label}_lengths", d)
        if block.term in personal:
            sigma = spreads[personal.index(block.term)]
            sharpening = pt.sqrt(1 + pm.Data(f"{label}_information", information[label]) * sigma**2)
            standard, own = _personal(label, basis, lengths, sigma, sharpening, (rows, size, n))
        else:
            standard = pm.Normal(f"{label}_standard", shape=(rows, size))
            own = (standard * lengths) @ basis.T
        rotation = pm.Data(f"{label}_rotation", v * block.scales)
        coefficients.append((standard @ rotation).reshape((n_urns, block.width * size)))
        people.append(own.reshape((n_urns, block.width, n)) + regression.centre * (position == 0))
    pm.Deterministic(
        f"{name}_coefficients", pt.concatenate(coefficients, 1) + regression.prior()[0]
    )
    return pm.Deterministic(f"{name}_people", pt.concatenate(people, 1))


def _personal(
    label: str,
    basis: TensorVariable,
    lengths: TensorVariable,
    sigma: TensorVariable,
    sharpening: TensorVariable,
    shape: tuple[int, int, int],
) -> tuple[TensorVariable, TensorVariable]:
    """Return standard coefficients and people's values, sampled as the people's own regression.

    The data fix that regression far better than the population's. The part of `deviations` that
    lies along the basis is not needed for the people, and so carries the population's offset.
    The rest is scaled by its expected posterior spread, as in a parameter without a formula.
    """
    rows, size, n = shape
    total = pt.sqrt(lengths**2 + sigma**2)
    own = pm.Normal(f"{label}_own", 0, total, shape=(rows, size))
    deviations = pm.Normal(f"{label}_deviations", shape=(rows, n))
    offset = deviations @ basis
    residuals = deviations - offset @ basis.T
    widening = (residuals**2).sum() / 2 * (1 - 1 / sharpening**2)
    pm.Potential(f"{label}_widening", widening - rows * (n - size) * pt.log(sharpening))
    standard = (lengths * own / total + sigma * offset) / total
    return standard, own @ basis.T + sigma / sharpening * residuals
