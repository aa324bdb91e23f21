"""Tests an agent before it is trusted with data."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.likelihood import Block, Likelihood
from ambiguity_fit.model.observations import observations, planned_stimuli
from ambiguity_fit.model.planning import make_plan
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.simulation.sessions import assign, with_people
from ambiguity_fit.model.simulation.simulator import find_design, simulate_draw
from ambiguity_fit.model.spec import Model, ModelLike
from ambiguity_fit.model.vetting import NOT_FINITE, PEOPLE, Specimen
from ambiguity_fit.tasks.base import Design
from ambiguity_fit.tasks.registry import TASKS

_DRAWS, _TRIALS, _SEQUENCE = 4, 60, 20
_STEP = 1e-6
_MOST_Z = 5.0  # a sound agent passes it about once in a million comparisons


def check_agent(
    agent: ModelLike, design: PathLike | pd.DataFrame | None = None, *, seed: int = 0
) -> list[str]:
    """Test an agent on people who are drawn from its priors, and say what it passed.

    Args:
        agent: An agent, its name, or a Model with the options to test it under.
        design: A built-in design or a trial list. By default, designs with every kind of answer.
            Further `columns` that a design lacks are filled with random numbers.
        seed: For the simulated people.

    Raises:
        InputError: At the first test that fails.
    """
    model, rng = Model.load(agent).without_formula(), np.random.default_rng(seed)
    code = model.implementation
    task, is_unused, neutral = TASKS[code.task], dict[str, bool](), False
    blank = Design("blank trials", pd.DataFrame({"response": np.resize(code.responses, _TRIALS)}))
    usual: Sequence[Any] = task.for_checks or [blank]
    for source in usual if design is None else [design]:
        trials = find_design(code, source).trials
        if design is None and not set(trials["response"]) <= set(code.responses):
            continue
        lacking = [name for name in code.columns if name not in task.preview(trials)]
        trials = trials.assign(**{name: rng.uniform(0.5, 1.5, len(trials)) for name in lacking})
        if code.sequence in lacking:
            trials[code.sequence] = np.arange(len(trials)) // _SEQUENCE
        table = with_people(*assign(task, trials, PEOPLE)[::-1])
        try:
            plan = make_plan(model, planned_stimuli(code, table))
            likelihood = Likelihood(plan.agent, plan.constants)  # it keeps its graphs
            for _ in range(_DRAWS):
                draw = {name: x[0] for name, x in draw_priors(plan, (1,), rng).items()}
                answered = simulate_draw(plan, table, draw, seed, rng).trials
                observed = observations(answered, (), code.columns, code.sequence)
                sample = _Sample(plan, likelihood, observed, draw)
                sample.check_rows(rng)
                for name, matters in sample.check_gradients(rng):
                    is_unused[name] = is_unused.get(name, True) and not matters
            neutral |= sample.check_neutrality()
        except InputError as error:
            hint = f" {listed(lacking)} held random numbers. If that is unfit, give a design."
            raise InputError(f"{error}{hint if lacking else ''}") from None
    if unused := [name for name, holds in is_unused.items() if holds]:
        raise InputError(
            f"{code.name} fails: no answer changes smoothly with {listed(unused)}. If that needs "
            "special trials, give a design that has them."
        )
    past = ", the earlier ones of its sequence" if code.state else ""
    return [
        f"The likelihood is finite, and each trial's depends on that trial{past} and its unit "
        "alone.",
        f"The gradients in {listed(is_unused, 30)} agree with finite differences.",
        "Simulated answers follow the likelihood.",
        *(["At the neutral attitude, it is neutral to ambiguity."] if neutral else []),
    ]


class _Sample(Specimen):
    """An agent with the answers that it gave at one draw of its parameters."""

    @cached_property
    def blocks(self) -> list[Block]:
        return self.likelihood.blocks(self.rows)

    def check_gradients(self, rng: np.random.Generator) -> Iterator[tuple[str, bool]]:
        """Yield each estimated parameter, and whether any trial depends on it."""
        self.require(np.isfinite(self.likelihood.logp(self.blocks, self.params)).all(), NOT_FINITE)
        names = [k for k in self.params if k not in self.plan.constants]
        merged = self.likelihood.blocks(self.rows, collapse=True)
        gradients = self.likelihood.gradients(merged, self.params, names)
        for name in names:
            value, (least, most) = self.params[name], self.plan.parameters[name].domain
            room = np.minimum(np.minimum(value - least, most - value), np.abs(value) + 0.1)
            direction = room * rng.uniform(0.5, 1, len(value))
            above, below = (
                self.likelihood.logp(self.blocks, self.params | {name: value + step * direction})
                for step in (_STEP, -_STEP)
            )
            scores = (above - below) / (2 * _STEP)
            self.require(
                abs(gradients[name] @ direction - scores.sum())
                <= 1e-3 * (np.abs(scores).sum() + 1),
                f"its gradient in {name} is not finite, or is not the slope of its likelihood. "
                "Both sides of a switch must be finite, and the parameter must not be rounded.",
            )
            # Where answers come from the likelihood, its score has a mean of 0.
            is_rate = 0 in self.plan.parameters[name].ends
            self.require(
                is_rate or abs(scores.sum()) <= _MOST_Z * np.sqrt((scores**2).sum() + 1),
                f"its simulated answers do not follow its likelihood, by the score of {name}.",
            )
            yield name, bool(np.abs(scores).max() > 1e-7)
