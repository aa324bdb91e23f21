"""What a study simulates: a Model on a design, with the truth that goes with them."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from ambiguity_fit.arguments import DEFAULT_AGENT
from ambiguity_fit.declarations import Truth
from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.composites import Medians
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import draw_groups
from ambiguity_fit.model.quantities import indexed_draws
from ambiguity_fit.model.resolving.formulas import parameters_on
from ambiguity_fit.model.simulation.selection import AdaptiveDesign
from ambiguity_fit.model.simulation.sessions import Subjects
from ambiguity_fit.model.simulation.simulator import (
    Simulation,
    find_design,
    simulate,
    simulate_population,
)
from ambiguity_fit.model.spec import Model, ModelLike, model_name
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.results.fit import Fit, is_saved_fit, load_fit
from ambiguity_fit.tasks.base import Design, Task
from ambiguity_fit.tasks.reading import read_design, read_people
from ambiguity_fit.tasks.registry import TASKS

type DesignLike = Fit | Design | pd.DataFrame | PathLike | None


@dataclass(frozen=True)
class Scenario:
    """Everything needed to simulate an experiment, with no file left to read.

    `population` is a saved fit's Plan and estimates, kept only where it has formulas or
    correlations.
    """

    name: str
    model: Model
    design: Design
    subjects: int | pd.DataFrame | None = None
    truth: Mapping[str, Truth] = field(default_factory=dict)
    population: tuple[Plan, Arrays] | None = None

    @property
    def sequence(self) -> str:
        """The column within which the design's rows follow from each other, if there is one."""
        name = self.model.implementation.sequence or self.task.sequence
        return name if name in ("subject", *self.design.trials) and not self.task.feedback else ""

    def refuse_learning(self, what: str) -> None:
        if self.sequence:
            raise InputError(f"{what} would break up the sequences in which people learn.")

    @property
    def task(self) -> Task:
        return TASKS[self.model.implementation.task]

    def simulate(self, seed: int) -> Simulation:
        if self.population is None:
            return simulate(self.model, self.design, self.subjects, truth=self.truth, seed=seed)
        (plan, estimates), rng = self.population, np.random.default_rng(seed)
        draw = estimates | draw_groups(plan, estimates, rng)
        return simulate_population(plan, self.design.trials, draw, seed, rng)[0]

    def settings(self) -> dict[str, Any]:
        subjects = self.subjects
        return {
            "name": self.name,
            "model": self.model.to_dict(),
            "design": self.design.summary,
            "trials": digest(self.design.trials),
            "subjects": digest(subjects) if isinstance(subjects, pd.DataFrame) else subjects,
            "truth": {**self.design.truth, **self.truth},
        }


def make_scenario(
    model: ModelLike | None,
    design: DesignLike,
    subjects: Subjects = None,
    truth: Mapping[str, Truth] | None = None,
    name: str = "",
    used: Iterable[str] | None = None,
) -> Scenario:
    """Resolve a study's arguments. A fit as design supplies trials, truth and a default Model.

    `used` is as for `read_design`. Most studies write only estimates, and so keep every column.
    """
    if is_saved_fit(design):
        design = load_fit(cast(PathLike, design))
    fit = design if isinstance(design, Fit) else None
    model = model or (design.model if isinstance(design, AdaptiveDesign) else None)
    loaded = Model.load(
        model or (replace(fit.model, agent=fit.live_plan.agent, truth={}) if fit else DEFAULT_AGENT)
    )
    task = TASKS[loaded.implementation.task]
    if isinstance(subjects, pd.DataFrame | str | os.PathLike):
        subjects = read_people(subjects)
    given = replace(loaded, truth=truth or {}).truth
    name = name or model_name(model or loaded)
    if fit is None:
        found = find_design(loaded.implementation, design, used=used)
        return Scenario(name, loaded, found, subjects, given)
    if fit.trials.task != task.name:
        raise InputError(f"{loaded.agent} explains {task.name} trials, but the fit's are not.")
    table = fit.trials.numbered[fit.trials.answered]
    medians = {key: np.median(draws, axis=(0, 1)) for key, draws in fit.sampled().items()}
    trials = read_design(table, task.name, used=None)
    fitted = Design("a saved fit's", trials, _estimates(fit, medians, loaded))
    scenario = Scenario(name, loaded, fitted, subjects, given)
    if model is not None or not (loaded.formula or loaded.correlate or fit.plan.counterparts):
        return scenario
    if given or subjects is not None:
        raise InputError(
            "A fit with formulas or correlations is simulated with its own subjects and estimates. "
            f"To change them, name the Model as well, as in --model {loaded.agent}."
        )
    return replace(scenario, population=(fit.live_plan, medians))


def _estimates(fit: Fit, medians: Arrays, model: Model) -> dict[str, Truth]:
    """Return the fitted population, for the parameters that mean the same to the Model's agent.

    New people are drawn from it, because the fitted people's own estimates are shrunk together.
    """
    plan = fit.plan
    truth: dict[str, Any] = plan.fixed | {
        name: term.as_truth(medians)
        for name, term in plan.estimates.items()
        if not term.parameter.index
    }
    for name, draws in (
        indexed_draws(plan, fit.sampled())[""].items() if plan.estimates_indexed else ()
    ):
        if not (plan.equivalents and name in plan.equivalents.usual):
            truth[name] = dict(zip(plan.entries, np.median(draws, (0, 1)).tolist(), strict=True))
    of_model, stated = parameters_on(plan, model), dict[str, Any]()
    for each in plan.composites:  # its members may be on another scale than a simulation's
        if any(plan.options.get(name, value) != value for name, value in each.plain.items()):
            own = Medians(plan, medians, each)
            values = own.values(own.latents({}))[each.name].clip(0.01)
            stated.setdefault(each.name, {}).update(zip(each.labels, values.tolist(), strict=True))
            truth = {name: value for name, value in truth.items() if name not in each.members}
    # The fit's other estimates were made without these, and go only with their absence.
    lacking = (p for k, p in of_model.items() if p.refines and k not in plan.terms)
    absent: dict[str, Truth] = {p.name: p.absent for p in lacking if p.absent is not None}
    return (
        absent | stated | {k: x for k, x in truth.items() if of_model.get(k) == plan.parameters[k]}
    )


def digest(table: pd.DataFrame) -> str:
    text = table.to_csv(lineterminator="\n")  # on every system, so that any can resume a study
    return f"{len(table)} rows, SHA-256 {hashlib.sha256(text.encode()).hexdigest()[:16]}"
