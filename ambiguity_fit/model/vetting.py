"""The tests of an agent that need no answers, and are quick enough to run before every use."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Population
from ambiguity_fit.errors import InputError
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.priors import parse_prior
from ambiguity_fit.model.units import lay_units, unit_values
from ambiguity_fit.numerics.arrays import Arrays, Floats

PEOPLE = 12
NOT_FINITE = "the likelihood of some trials is not finite, at values that its priors allow."
_MOST_TRIALS = 1_000


def some_trials(stimuli: pd.DataFrame) -> pd.DataFrame:
    """Return a sample of a study's trials, dealt out among a few people."""
    some = stimuli.sample(min(len(stimuli), _MOST_TRIALS), random_state=0).sort_index()
    person = pd.factorize(some["subject"])[0] % PEOPLE
    return some.assign(subject=person.astype(str)).reset_index(drop=True)


class Specimen:
    """An agent on some trials, at one draw of its parameters."""

    def __init__(
        self, plan: Plan, likelihood: Likelihood, trials: pd.DataFrame, draw: Arrays
    ) -> None:
        units = lay_units(plan, trials)
        self.plan, self.likelihood, self.rows = plan, likelihood, units.trials
        self.stimuli = self.rows.drop(columns="answer", errors="ignore")
        self.params = unit_values(plan, draw, units.arrays)

    def require(self, holds: bool | np.bool_, fault: str) -> None:
        if not holds:
            raise InputError(f"{self.plan.declared.name} fails: {fault}")

    def predict(self, rows: pd.DataFrame, params: Arrays) -> Floats:
        return self.likelihood.predict(self.likelihood.blocks(rows), params)

    def check_rows(self, rng: np.random.Generator) -> None:
        """Fits merge like trials and analyses take some at a time. Neither may change anything."""
        whole = self.predict(self.stimuli, self.params)
        self.require(not np.isnan(whole).any(), NOT_FINITE)
        order = rng.permutation(len(self.plan.subjects))
        order = np.sort(order) if "past" in self.stimuli else order  # whose steps keep their units
        by_entry = {name for name, parameter in self.plan.parameters.items() if parameter.index}
        params = {name: x if name in by_entry else x[order] for name, x in self.params.items()}
        # A large sample shows a mean or a count, and only a small one shows a maximum.
        for size in (len(whole) // 10 + 1, 2, 1):
            some = rng.permutation(len(whole))[:size]
            rows = self.stimuli.iloc[some].assign(unit=lambda rows: order.argsort()[rows["unit"]])
            self.require(
                np.allclose(self.predict(rows, params), whole[some], 1e-5, 1e-6),
                "a trial's likelihood changes with the other trials, or with the order of people. "
                "It may depend only on its own row, and on its own unit's parameters.",
            )

    def check_neutrality(self) -> bool:
        """Return whether there is anything to check."""
        plan, agent, n = self.plan, self.plan.agent, len(self.plan.subjects)
        if not (agent.attitude and isinstance(agent.attitude.prior, Population)):
            return False

        def predictor(latent_of: Callable[[Population], float]) -> Callable[[pd.DataFrame], Floats]:
            params = dict(self.params)
            for name, term in plan.estimates.items():
                if isinstance(prior := term.parameter.prior, Population):
                    latent = 0.0 if term.parameter == agent.attitude else latent_of(prior)
                    params[name] = np.full(n, parse_link(prior.link)(latent))
                elif not term.parameter.index:
                    params[name] = np.full(n, parse_prior(prior).median())
            return lambda rows: self.predict(rows, params)

        # Other parameters may be neutral where their latent is 0, or in the middle of their prior.
        ways = (lambda _: 0.0, lambda prior: parse_prior(prior.mu).median())
        biases = [agent.bias_when_neutral(predictor(way), self.stimuli) for way in ways]
        if not (known := [bias for bias in biases if bias is not None]):
            return False
        self.require(np.isfinite(known).any(), NOT_FINITE)
        neutral = parse_link(agent.attitude.prior.link)(0.0)
        self.require(
            min(known) < 1e-4,
            f"it is not neutral at {agent.attitude.name} = {neutral:g}, where its link has x = 0. "
            "There, a known chance is matched by itself, and bets on two colours add up to 1.",
        )
        return True
