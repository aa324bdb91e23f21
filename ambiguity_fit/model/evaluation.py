"""A fitted model, evaluated on trials for many draws at once, in chunks of bounded size."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from ambiguity_fit.errors import InputError
from ambiguity_fit.model.likelihood import Block, Likelihood
from ambiguity_fit.model.past import Past
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.units import lay_units, unit_values
from ambiguity_fit.numerics.arrays import Arrays, Floats, distinct

CHUNK_VALUES = 16_000_000  # 128 MB
_VALUES_AT_ONCE = 100_000  # so that the work on a batch of draws stays in the processor's cache
_SIGNATURE_DRAWS = 16

type Compute = Callable[[list[Block], Arrays], Floats]


class Evaluator:
    """Evaluates draws of `Plan.stored`, whose first axes are chain and draw.

    Each method takes trials as `observations` gives them, and returns an array of draws by trials.
    """

    def __init__(self, plan: Plan, sampled: Arrays, most_draws: int | None = None) -> None:
        flat = {name: draws.reshape(-1, *draws.shape[2:]) for name, draws in sampled.items()}
        total = len(next(iter(flat.values())))
        thin = -(-total // (most_draws or total))
        self.plan, self.size = plan, len(range(0, total, thin))
        self.draws = {name: draws[::thin] for name, draws in flat.items()}
        self.likelihood = Likelihood(plan.agent, plan.constants)

    @property
    def parts(self) -> list[tuple["Evaluator", np.ndarray]]:
        """Each model that it is made of, and whether that one answers, by draw and subject."""
        return [(self, np.full((self.size, len(self.plan.subjects)), True))]

    def log_likelihood(self, observed: pd.DataFrame) -> Floats:
        return self._once_each(observed, self.likelihood.logp)

    def total_log_likelihood(self, observed: pd.DataFrame) -> Floats:
        """Return each draw's sum over the trials."""
        unlike, row = distinct(observed, list(observed.columns))
        counts = pd.Series(np.bincount(row), unlike.index)
        logp = partial(self._over_draws, compute=self.likelihood.logp)
        return np.sum([logp(x) @ counts[x.index].to_numpy() for x in self.chunks(unlike)], axis=0)

    def predictions(self, observed: pd.DataFrame) -> Floats:
        stimuli = observed.drop(columns="answer", errors="ignore")
        return self._once_each(stimuli, self.likelihood.predict)

    def chance_of_one(self, stimuli: pd.DataFrame, response: str) -> Floats:
        """Return the chance that each choice is 1."""
        return np.exp(self.log_likelihood(stimuli.assign(response=response, answer=1.0)))

    def under(self, predict: Callable, **options: str) -> "Evaluator":
        """Return an Evaluator of the same draws, with another `predict` and other options."""
        other = copy(self)
        other.likelihood = Likelihood(self.plan.agent, {**self.plan.constants, **options}, predict)
        return other

    def learnt(self, rows: pd.DataFrame) -> Arrays:
        """Return the state before each trial, and whatever else `update` gives on that trial."""
        agent, state = self.plan.agent, self.likelihood.state

        def values(name: str, rows: pd.DataFrame) -> Floats:
            return self.under(lambda params, data, *_: data[name]).predictions(rows)

        found = {name: values(name, rows) for name in state}
        is_step = agent.learns_from(Past.of(rows).steps).to_numpy()[rows["past_to"]]
        symbols: Any = defaultdict(pt.dvector, {k: pt.dvector() for k in state}, unit=pt.ivector())
        for name in (name for name in agent.update(symbols, symbols) if name not in state):
            found[name] = np.full((self.size, len(rows)), np.nan)
            if is_step.any():
                after = rows[is_step].assign(past_to=rows["past_to"] + 1)
                found[name][:, is_step] = values(f"_latest_{name}", after)
        return found

    def answers(self, observed: pd.DataFrame, rng: np.random.Generator) -> Floats:
        stimuli = observed.drop(columns="answer", errors="ignore")
        return self._over_draws(stimuli, partial(self.likelihood.draw, rng=rng))

    def parameter(self, observed: pd.DataFrame, name: str) -> Floats:
        """Return the value that a parameter, which has no index, has in each trial."""
        units = lay_units(self.plan, observed)
        by_trial = unit_values(self.plan, self.draws, units.arrays)[name][..., units.trials["unit"]]
        return np.broadcast_to(by_trial, (self.size, len(observed)))

    def chunks(self, observed: pd.DataFrame, copies: int = 1) -> Iterator[pd.DataFrame]:
        """Split trials, subject by subject, so that `copies` results of a chunk fit in memory."""
        ordered = observed.sort_values("subject", kind="stable")
        length = max(CHUNK_VALUES // (self.size * copies), 1)
        for start in range(0, len(ordered), length):
            yield ordered.iloc[start : start + length]

    def _once_each(self, observed: pd.DataFrame, compute: Compute) -> Floats:
        unlike, row = distinct(observed, list(observed.columns))
        if len(unlike) == len(observed):
            return self._over_draws(observed, compute)
        return self._over_draws(unlike, compute).take(row, axis=1)

    def _over_draws(self, observed: pd.DataFrame, compute: Compute) -> Floats:
        if self.plan.declared.sequence and "past" not in observed:
            name = self.plan.declared.name
            raise InputError(f"{name} carries a state, so it needs each trial's earlier answers.")
        units = lay_units(self.plan, observed)
        blocks = self.likelihood.blocks(units.trials)
        values = np.empty((self.size, len(observed)))
        batch = max(_VALUES_AT_ONCE // len(observed), 64)
        with np.errstate(over="ignore"):  # a link's exponential may overflow, harmlessly
            for some in (slice(start, start + batch) for start in range(0, self.size, batch)):
                draws = {name: x[some] for name, x in self.draws.items()}
                values[some] = compute(blocks, unit_values(self.plan, draws, units.arrays))
        return values


class MixedEvaluator(Evaluator):
    """Several models of the same people, of which one is `chosen` for each draw and subject."""

    def __init__(self, evaluators: Sequence[Evaluator], chosen: np.ndarray) -> None:
        vars(self).update(vars(evaluators[0]))
        self._parts = [(each, chosen == k) for k, each in enumerate(evaluators)]

    @property
    def parts(self) -> list[tuple[Evaluator, np.ndarray]]:
        return self._parts

    def log_likelihood(self, observed: pd.DataFrame) -> Floats:
        return self._mixed(observed, lambda each: each.log_likelihood(observed))

    def answers(self, observed: pd.DataFrame, rng: np.random.Generator) -> Floats:
        return self._mixed(observed, lambda each: each.answers(observed, rng))

    def _mixed(self, observed: pd.DataFrame, compute: Callable[[Evaluator], Floats]) -> Floats:
        person = pd.Index(self.plan.subjects).get_indexer(observed["subject"])
        mixed = np.zeros((self.size, len(observed)))
        for evaluator, is_theirs in self.parts:
            np.copyto(mixed, compute(evaluator), where=is_theirs[:, person])
        return mixed


def agent_signature(plan: Plan, sampled: Arrays, observed: pd.DataFrame) -> list[float]:
    """Return the log-likelihood at a few draws, which changes if an agent is redefined."""
    return Evaluator(plan, sampled, _SIGNATURE_DRAWS).total_log_likelihood(observed).tolist()
