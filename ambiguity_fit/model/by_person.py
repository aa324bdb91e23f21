"""The likelihood of each person's answers, for methods that move or weigh people one at a time."""

from collections.abc import Collection

import pandas as pd

from ambiguity_fit.declarations import Constants
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import people_arrays, people_values
from ambiguity_fit.model.units import lay_units, unit_values
from ambiguity_fit.numerics.arrays import Arrays, Floats


class ByPerson:
    """Some trials of a Plan's people, of which the rows that are `left_out` do not count."""

    def __init__(
        self,
        plan: Plan,
        trials: pd.DataFrame,
        left_out: Collection[int] = (),
        constants: Constants | None = None,
    ) -> None:
        self.plan, self.units, self._arrays = plan, lay_units(plan, trials), people_arrays(plan)
        self._likelihood = Likelihood(plan.agent, constants or plan.constants)
        counted = self.units.trials[~trials.index.isin(left_out)]
        self.blocks = self._likelihood.blocks_by_person(counted, self.units.subject)

    def people(self, draws: Arrays, latents: Floats) -> Arrays:
        """Return people's own variables, from their latents by draw, row and person."""
        return people_values(self.plan, draws, self._arrays, latents)

    def params(self, draws: Arrays, latents: Floats | None = None) -> Arrays:
        """Return what the agent receives. Without `latents`, the draws have people's values."""
        values = draws if latents is None else draws | self.people(draws, latents)
        return unit_values(self.plan, values, self.units.arrays)

    def log_likelihood(self, params: Arrays) -> Floats:
        return self._likelihood.by_person(self.blocks, params)
