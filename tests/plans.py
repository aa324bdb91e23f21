"""Plans for tests that need no sampler."""

import ambiguity_fit as af
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.plan import make_plan


def planned(table, model):
    """Return the Plan that a fit would make for a tidy table, and the answered trials."""
    model = af.Model.load(model)
    observed = observations(af.read(table), model.predictors)
    return make_plan(model, observed.drop(columns="answer")), observed
