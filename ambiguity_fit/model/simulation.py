"""Simulated subjects on a design, with the truth behind their answers."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ambiguity_fit.agents.registry import get_agent
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.arguments import chosen_seed
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.people import Subjects, seat, with_people
from ambiguity_fit.model.plan import make_plan
from ambiguity_fit.model.spec import Model, ModelLike
from ambiguity_fit.model.truth import draw_truth, truth_table
from ambiguity_fit.model.units import copied_urns
from ambiguity_fit.tables.reading import read_design
from ambiguity_fit.tables.trials import Trials
from ambiguity_fit.tasks.base import Design, Task, Truth
from ambiguity_fit.tasks.registry import TASKS


@dataclass(frozen=True)
class Simulation:
    """Simulated `trials`, the `truth` (subject, parameter, level, value) and the `seed` used."""

    trials: Trials
    truth: pd.DataFrame
    seed: int


def simulate(
    model: ModelLike = "reu",
    design: PathLike | pd.DataFrame | None = None,
    subjects: Subjects = None,
    *,
    truth: Mapping[str, Truth] | None = None,
    seed: int | None = None,
) -> Simulation:
    """Simulate an experiment.

    Args:
        model: An agent, a built-in Model, a Model file or a Model. Its priors and formulas play no
            part.
        design: A built-in design, or a trial list as a file or a DataFrame. By default, the
            task's standard design.
        subjects: How many people, 30 by default. A trial list with a `subject` column has its own.
            Or a table with a row for each person, or each visit of a person. Its columns that
            name a parameter, such as `phi` or `belief_mean.A`, are true values. The rest, such
            as `group`, join the trials.
        truth: True values, laid over the Model's `truth`, its `fixed` values, the design's
            population and the agent's typical values, in that order.
        seed: Makes the result repeatable. By default one is chosen and recorded.
    """
    model = replace(Model.load(model), formula=())
    given = replace(model, truth={} if truth is None else truth).truth
    agent = get_agent(model.agent)
    task = TASKS[agent.task]
    chosen = _find_design(task, design)
    sittings, table = seat(chosen.trials, subjects)
    stimuli = task.planned(table).assign(subject=sittings["subject"].to_numpy()[table["subject"]])
    plan = make_plan(model, stimuli)
    seed = chosen_seed(seed)
    rng = np.random.default_rng(seed)
    typical = {
        name: agent.rescale(parameter, stimuli).typical
        for name, parameter in plan.parameters.items()
        if not parameter.per_urn
    }
    # plan.fixed includes what a fit would fix for want of trials, so that the fit can be right.
    layers = [typical, chosen.truth, plan.fixed | dict(model.fixed), model.truth, given]
    drawn = draw_truth(plan, layers, sittings, rng)
    likelihood = Likelihood(agent, plan.options)

    def answer(asked: pd.DataFrame) -> np.ndarray:
        asked = asked.rename(columns={"subject": "unit"})
        if drawn.has_own_beliefs:
            asked["urn"] = copied_urns(asked["urn"], asked["unit"].to_numpy(), len(plan.urns))
        return likelihood.draw(likelihood.blocks(asked), drawn.values, rng)

    table = with_people(task.simulate(table, answer, rng), drawn.sittings)
    return Simulation(
        Trials(task.name, table), truth_table(plan, drawn, agent.probe(stimuli)), seed
    )


def _find_design(task: Task, design: PathLike | pd.DataFrame | None) -> Design:
    if design is None:
        design = next(iter(task.designs))
    if isinstance(design, str) and design in task.designs:
        return task.designs[design]()
    if isinstance(design, str | os.PathLike) and not (Path(design).exists() or Path(design).suffix):
        unknown = unknown_name(f"{task.name} design", str(design), task.designs)
        raise InputError(f"{unknown} Or give a CSV file of trials.")
    return Design("the user's own", read_design(design, task.name))
