"""The size of the lead that an agent predicts, where that is in a unit of the user's own."""

import numpy as np
import pandas as pd

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.declarations import Constants, Population
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.past import PAST, Past, own_steps
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.priors import parse_prior
from ambiguity_fit.numerics.arrays import Floats, distinct

_DRAWS = 2_000


def usual_lead(agent: Agent, options: Constants, stimuli: pd.DataFrame) -> float:
    """Return the median size of the lead, over distinct trials and the agent's default priors."""
    rng = np.random.default_rng(0)
    shown = stimuli.filter(["response", *agent.columns, *PAST])
    unlike, _ = distinct(shown, list(shown.columns))
    count = _DRAWS // 10 if "past" in shown else _DRAWS
    rows = unlike.iloc[np.linspace(0, len(unlike), count, endpoint=False).astype(int)]
    rows = rows.reset_index(drop=True).assign(unit=range(count))
    if "past" in rows:  # with choices at random, since the answers must play no part
        steps, first, last = own_steps(rows, "unit", agent.learns_from)
        rows = Past(steps.assign(choice=rng.integers(2, size=len(steps)))).given_to(
            rows, first, last
        )

    def drawn(prior: Population | str | float) -> Floats:
        if isinstance(prior, Population):
            return parse_link(prior.link)(rng.normal(drawn(prior.mu), drawn(prior.sd)))
        return parse_prior(prior).draw((count,), rng)

    likelihood = Likelihood(agent, options)
    with np.errstate(all="ignore"):
        params = {each.name: drawn(each.prior) for each in agent.parameters(agent.responses)}
        sizes = np.abs(likelihood.predict(likelihood.blocks(rows), params))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.median(sizes)) if len(sizes) else 1.0
