"""Simulated people, who answer trial by trial wherever a trial depends on the earlier ones."""

import numpy as np
import pandas as pd

from ambiguity_fit.agents.habits import HABIT, STICKINESS, pull
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.observations import with_columns
from ambiguity_fit.model.past import sequences
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.simulation.sessions import with_people
from ambiguity_fit.model.units import UNITS, copied_entries
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.tasks.base import IS_STICKY


class Player:
    """Answers a design whose `subject` is a position in `people` and in `values`."""

    def __init__(
        self,
        plan: Plan,
        design: pd.DataFrame,
        people: pd.DataFrame,
        values: Arrays,
        copy_of: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        self.plan, self.people, self.values, self.copy_of = plan, people, values, copy_of
        self.likelihood, self.rng = Likelihood(plan.agent, plan.options), rng
        self.sequence = None
        if self.likelihood.state or self.likelihood.habits_in(values):
            self.sequence = sequences(plan.task, with_people(design, people), plan.agent.sequence)
        count = 0 if self.sequence is None else self.sequence.max() + 1
        self.state = {k: np.full(count, x, float) for k, x in self.likelihood.state.items()}
        self.last, self.total, self.count = np.zeros((3, count))

    def __call__(self, stimuli: pd.DataFrame, rows: pd.DataFrame) -> Floats:
        task, asked = self.plan.task, stimuli
        if columns := self.plan.agent.columns:
            asked = with_columns(task.name, stimuli, with_people(rows, self.people), columns)
        asked = asked.assign(unit=rows["subject"], **rows.filter(UNITS[1:]))
        asked = asked if self.copy_of is None else copied_entries(self.plan, asked, self.copy_of)
        if self.sequence is None or task.feedback:  # such a task asks one step at a time
            return self._answer(asked)
        answers, lessons = np.empty(len(asked)), task.lessons(rows, stimuli)
        time = self.sequence.groupby(self.sequence).cumcount()[asked.index]
        for _, at in sorted(time.groupby(time).indices.items()):
            answers[at] = self._answer(asked.iloc[at])
            self.learn(lessons.iloc[at])
        return answers

    def learn(self, lessons: pd.DataFrame) -> None:
        """Take in what followed the latest answers."""
        if self.sequence is None:
            return
        own, sign = self.sequence[self.latest.index].to_numpy(), 2 * self.latest["choice"] - 1
        self.last[own] = sign
        self.total[own] += sign
        self.count[own] += 1
        steps = self.latest.assign(**lessons)
        if self.state and (learns := self.plan.agent.learns_from(steps).to_numpy()).any():
            for name, after in self.likelihood.updated(steps[learns], self.values).items():
                self.state[name][own[learns]] = after

    def _answer(self, asked: pd.DataFrame) -> Floats:
        if self.sequence is not None:
            own, is_sticky = self.sequence[asked.index].to_numpy(), asked.get(IS_STICKY, 0)
            pulls = {STICKINESS: self.last[own], HABIT: self.total[own] / self.count[own].clip(1)}
            asked = asked.assign(
                **{pull(habit.name): x * is_sticky for habit, x in pulls.items()},
                **{f"_{name}": x[own] for name, x in self.state.items()},
            )
        answers = self.likelihood.draw(self.likelihood.blocks(asked), self.values, self.rng)
        self.latest = asked.assign(choice=answers)
        return answers
