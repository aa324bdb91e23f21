"""Simulated subjects on a design, with the truth behind their answers."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.arguments import DEFAULT_AGENT, chosen_seed
from ambiguity_fit.declarations import Truth
from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.composites import with_member_columns, with_members
from ambiguity_fit.model.declarations import STATED, by_member, declared_parameters
from ambiguity_fit.model.observations import planned_stimuli
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import make_plan
from ambiguity_fit.model.population import draw_measures, draw_people
from ambiguity_fit.model.quantities import named_draws
from ambiguity_fit.model.simulation.by_source import lay_sources
from ambiguity_fit.model.simulation.player import Player
from ambiguity_fit.model.simulation.selection import AdaptiveDesign
from ambiguity_fit.model.simulation.sessions import Subjects, assign, with_people
from ambiguity_fit.model.simulation.truth import draw_truth, truth_table, typical
from ambiguity_fit.model.spec import Model, ModelLike
from ambiguity_fit.model.terms.links import unbounding_link
from ambiguity_fit.model.units import UNITS, lay_units, unit_values
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.responses.stated import SLIP
from ambiguity_fit.tasks.base import Design
from ambiguity_fit.tasks.reading import read_design
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.trials import Trials


@dataclass(frozen=True)
class Simulation:
    """Simulated `trials`, the `truth` (subject, parameter, level, value) and the `seed` used."""

    trials: Trials
    truth: pd.DataFrame
    seed: int


def simulate(
    model: ModelLike = DEFAULT_AGENT,
    design: Design | PathLike | pd.DataFrame | None = None,
    subjects: Subjects = None,
    *,
    truth: Mapping[str, Truth] | None = None,
    seed: int | None = None,
) -> Simulation:
    """Simulate an experiment.

    Args:
        model: An agent, a built-in Model, a Model file or a Model. Its priors and formulas play no
            part.
        design: A built-in design, a trial list as a file or a DataFrame, or an
            `adaptive_design`. By default, the task's standard design.
        subjects: How many people, 30 by default. A trial list with a `subject` column has its own,
            whose lists are dealt out in turn if another number is asked for.
            Or a table with a row for each person, or each visit of a person. Its columns that
            name a parameter, such as `phi` or `belief_mean.A`, are true values. The rest, such
            as `group`, join the trials.
        truth: True values, laid over the Model's `truth`, its `fixed` values, the design's
            population and the agent's typical values, in that order. If you give `rho`, utility is
            that plain power unless you also give `bend` or the like. `rounding` is the step of
            stated values, in their own unit. Where the design has `ref_source`, a parameter may
            have a value for each source, here or as a column such as `phi.conflict`.
        seed: Makes the result repeatable. By default one is chosen and recorded.
    """
    model = Model.load(model)
    chosen = find_design(model.implementation, design, [*model.predictors, *model.measures])
    model, agent = model.without_formula(), model.implementation
    sessions, table = assign(TASKS[agent.task], chosen.trials, subjects, agent.sequence)
    table = _with_rounding(model, chosen, table, sessions, truth)
    stimuli = planned_stimuli(
        agent, with_people(table, sessions.drop(columns="rounding", errors="ignore"))
    )
    plan, layers = _with_truth(model, stimuli, chosen, truth, sessions.columns)
    seed = chosen_seed(seed)
    rng = np.random.default_rng(seed)
    sources, table = lay_sources(plan, table)
    sessions = with_member_columns(plan, sessions)
    drawn = draw_truth(plan, layers, sessions, sources, rng)
    copy_of = np.arange(len(drawn.sessions)) if drawn.has_own_entries else None
    answered = partial(_answered, plan, table, drawn.sessions, drawn.values, copy_of, rng)
    trials = chosen.run(answered, rng) if isinstance(chosen, AdaptiveDesign) else answered()
    return Simulation(trials, truth_table(plan, drawn), seed)


def simulate_population(
    plan: Plan,
    design: pd.DataFrame,
    population: Arrays,
    seed: int,
    rng: np.random.Generator,
    bias: Mapping[str, float] | None = None,
) -> tuple[Simulation, Arrays]:
    """As `simulate_draw`, with new people and new measures of them. Also return the whole draw."""
    plan = draw_measures(plan, population, rng)
    for measure in plan.measures.values():
        scores = pd.Series(measure.scores, plan.subjects, dtype=float)
        design = design.assign(**{measure.column.name: design["subject"].map(scores)})
    draw = population | draw_people(plan, population, None, rng)
    return simulate_draw(plan, design, draw, seed, rng, bias), draw


def simulate_draw(
    plan: Plan,
    design: pd.DataFrame,
    draw: Arrays,
    seed: int,
    rng: np.random.Generator,
    bias: Mapping[str, float] | None = None,
) -> Simulation:
    """Simulate a design that has subjects, where the truth is one draw of a Plan's variables.

    The simulated people therefore follow the Plan's formulas. `bias` shifts the values that the
    agent receives, but not the truth that is returned.
    """
    stimuli = planned_stimuli(plan.agent, design, plan.columns)
    units = lay_units(plan, stimuli)
    values = unit_values(plan, draw, units.arrays)
    for name, shift in (bias or {}).items():
        link = unbounding_link(plan.parameters[name].domain)
        values[name] = link(link.inverse(values[name]) + shift)
    people = pd.DataFrame({"subject": pd.Index(plan.subjects)[units.subject]})
    design = design.assign(**units.trials.filter(UNITS).rename(columns={"unit": "subject"}))
    trials = _answered(plan, design, people, values, units.copy_of, rng)
    rows = [
        (*key, value.item()) for key, value in named_draws(plan, as_chain(draw), stimuli).items()
    ]
    truth = pd.DataFrame(rows, columns=["subject", "parameter", "level", "value"])
    return Simulation(trials, truth, seed)


def as_chain(draw: Arrays) -> Arrays:
    return {name: np.asarray(value)[None, None] for name, value in draw.items()}


def _answered(
    plan: Plan,
    design: pd.DataFrame,
    people: pd.DataFrame,
    values: Arrays,
    copy_of: np.ndarray | None,
    rng: np.random.Generator,
) -> Trials:
    """Simulate answers to a design whose `subject` is a position in `people` and in `values`."""
    task, design = plan.task, design.reset_index(drop=True)
    player = Player(plan, design, people, values, copy_of, rng)
    table = task.simulate(design, player, rng).drop(columns=list(UNITS[1:]), errors="ignore")
    return Trials(task.name, with_people(table, people))


def true_settings(
    model: Model, design: Design, truth: Mapping[str, Truth]
) -> tuple[Plan, dict[str, Truth]]:
    """Return what a fit of the design would estimate, and what `simulate` would take as true."""
    stimuli = planned_stimuli(model.implementation, design.trials.assign(subject=""))
    plan, layers = _with_truth(model, stimuli, design, truth)
    return plan, {name: value for layer in layers for name, value in layer.items()}


def _with_rounding(
    model: Model,
    design: Design,
    table: pd.DataFrame,
    sessions: pd.DataFrame,
    truth: Mapping[str, Truth] | None,
) -> pd.DataFrame:
    """Give each trial the `rounding` that the truth or the table of people has, if one does."""
    step = sessions.get("rounding", {**model.truth, **(truth or {})}.get("rounding"))
    if step is None:
        return table
    if not (model.options.get("rounded", True) and table["response"].isin(STATED).any()):
        raise InputError("rounding is for stated values, under a Model without rounded = false.")
    steps = pd.Series(step, sessions.index)
    for step in steps.unique():  # validate it as if it were a column of a trial list
        read_design(design.trials.assign(rounding=step), model.implementation.task, used=None)
    return table.assign(rounding=steps.to_numpy()[table["subject"]])


def _with_truth(
    model: Model,
    stimuli: pd.DataFrame,
    design: Design,
    truth: Mapping[str, Truth] | None,
    columns: Iterable[str] = (),
) -> tuple[Plan, list[Mapping[str, Truth]]]:
    """Return the Plan, and the layers of true values. `columns` are those of a table of people."""
    given = replace(model, truth={} if truth is None else truth).truth
    stated = {*model.truth, *given, *columns}
    # A refinement that is stated is simulated, even where a fit would leave it out.
    possible = declared_parameters(model.implementation, options=model.options)
    wanted = [k for k, p in possible.items() if p.refines and k in stated - {*model.fixed}]
    plan = plain_plan(replace(model, estimate=(*model.estimate, *wanted)), stimuli)
    usual = {
        name: typical(plan.agent.rescale(parameter, stimuli))
        for name, parameter in plan.parameters.items()
        if not (plan.equivalents and name in plan.equivalents.usual)
    }
    # Whoever states a parameter, and none of its refinements, means it to hold as it is.
    usual |= {k: p.absent or 0.0 for k, p in plan.parameters.items() if p.refines in stated}
    # Values that a fit would fix for want of trials are simulated at those values, so that the fit
    # can be right. The exception is the slip rate: slips are simulated only on request.
    assumed = {name: value for name, value in plan.fixed.items() if name != SLIP.name}
    suggested = design.truth_for(plan) if isinstance(design, AdaptiveDesign) else design.truth
    layers = [usual, suggested, assumed | dict(model.fixed), model.truth, given]
    layers = [with_members(plan.task, plan.options, layer) for layer in layers]
    return plan, [by_member(layer, plan.parameters) for layer in layers]


def plain_plan(model: Model, stimuli: pd.DataFrame) -> Plan:
    """Return the Plan under which a composite's members mean what a true value of it says."""
    plan = make_plan(model, stimuli)
    plain = {k: x for each in plan.composites for k, x in each.plain.items() if k in plan.options}
    return make_plan(replace(model, options={**model.options, **plain}), stimuli) if plain else plan


def find_design(
    agent: Agent, design: Design | PathLike | pd.DataFrame | None, used: Iterable[str] | None = ()
) -> Design:
    """Return a built-in design, or read one. `used` is as for `read_design`."""
    if isinstance(design, Design):
        return design
    task = TASKS[agent.task]
    if design is None and not task.designs:
        columns = listed(agent.columns)
        raise InputError(f"{agent.name} needs a design: a file of trials that has {columns}.")
    if design is None:
        design = next(iter(task.designs))
    if isinstance(design, str) and design in task.designs:
        # A built-in design's true values are meant for built-in agents. They are dropped for a
        # user's parameter that has the same name but is declared differently.
        built_in = [
            p for known in all_agents().values() for p in declared_parameters(known).values()
        ]
        foreign = {name for name, p in declared_parameters(agent).items() if p not in built_in}
        chosen = task.designs[design]()
        return replace(chosen, truth={k: x for k, x in chosen.truth.items() if k not in foreign})
    if isinstance(design, str | os.PathLike) and not (Path(design).exists() or Path(design).suffix):
        unknown = unknown_name(f"{task.name} design", str(design), task.designs)
        raise InputError(f"{unknown} Or give a CSV file of trials.")
    used = None if used is None else [*used, *agent.columns]
    return Design("a trial list", read_design(design, task.name, used=used))
