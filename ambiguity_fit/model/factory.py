"""Builds the PyMC model that is sampled."""

import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from ambiguity_fit.agents.registry import get_agent
from ambiguity_fit.model.hierarchy import add_priors, belief_shapes, unit_values
from ambiguity_fit.model.information import latent_information
from ambiguity_fit.model.likelihood import Likelihood, with_units
from ambiguity_fit.model.plan import Plan


def build_model(plan: Plan, observed: pd.DataFrame) -> pm.Model:
    """Return the PyMC model of a Plan for the output of `observations`.

    The likelihood is a Potential over sufficient statistics. Every array is pm.Data without
    dims and nothing is stored per row, so that a compiled model can take other data.
    """
    likelihood = Likelihood(get_agent(plan.agent), plan.constants)
    trials = with_units(observed, plan.subjects)
    information = latent_information(plan, likelihood, trials.drop(columns="answer"))
    # The Model's checks already keep every parameter in its domain.
    with pm.Model(check_bounds=False) as model:
        estimated = add_priors(plan, information)
        values = unit_values(plan, estimated) | belief_shapes(plan, estimated)
        params = {name: pt.as_tensor(value) for name, value in values.items()}
        for block in likelihood.blocks(trials, collapse=True):
            data = {
                name: pm.Data(f"{block.response}_{name}", array)
                for name, array in block.arrays.items()
            }
            pm.Potential(block.response, likelihood.logp_graph(block.response, params, data).sum())
    return model
