"""The true parameters of a simulation."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ambiguity_fit.declarations import Parameter, Truth
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.model.derived import derive
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import by_entry, given_set
from ambiguity_fit.model.simulation.by_source import ALIKE, by_source, check_sources
from ambiguity_fit.model.terms.base import statistic_name
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.plain import Varying
from ambiguity_fit.model.terms.priors import parse_prior
from ambiguity_fit.model.validation import check_truth, is_by_source
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.tables.cells import column_text
from ambiguity_fit.tables.labels import joined


@dataclass(frozen=True)
class DrawnTruth:
    """The truth behind a simulation.

    Attributes:
        values: What the agent receives, with a unit for each session and source.
        populations: The median and spread of each parameter that was not given by session.
        sessions: The table of people, without its true values, with a row for each unit.
        has_own_entries: Whether each session has a copy of the index, with values of its own.
        of_sources: For each parameter that differs by source, the medians of those that are drawn.
    """

    values: Arrays
    populations: dict[str, tuple[float, float]]
    sessions: pd.DataFrame
    has_own_entries: bool
    sources: tuple[str, ...]
    of_sources: dict[str, dict[str, float]]


def draw_truth(
    plan: Plan,
    layers: Sequence[Mapping[str, Truth]],
    sessions: pd.DataFrame,
    sources: tuple[str, ...],
    rng: np.random.Generator,
) -> DrawnTruth:
    """Draw each subject's parameters. Later layers override earlier; `sessions` overrides all."""
    given, n = _given_columns(plan, sessions, sources), len(plan.subjects)
    person = pd.Index(plan.subjects).get_indexer(sessions["subject"])
    values, populations, of_sources = _indexed(plan, layers), {}, {}
    for name in (name for name, parameter in plan.parameters.items() if not parameter.index):
        truths, columns, centres = by_source(plan, name, layers, sources), [], []
        differs = any(truth != truths[0] for truth in truths)
        is_drawn = name not in given and any(map(population_of, truths))
        score = rng.standard_normal(n) if is_drawn else np.zeros(n)
        for source, truth in zip(sources, truths, strict=True):
            population, own = population_of(truth) or partial(np.full_like, fill_value=truth), score
            if differs:
                own = ALIKE**0.5 * score + (1 - ALIKE) ** 0.5 * rng.standard_normal(n)
            column = given.get(f"{name}.{source}", given.get(name))
            columns.append(population(own)[person] if column is None else column.to_numpy())
            centres.append(population(np.array([-1.0, 0.0, 1.0])) if column is None else None)
        values[name] = np.column_stack(columns).ravel()
        if differs or any(f"{name}.{source}" in given for source in sources):
            pairs = zip(sources, centres, strict=True)
            of_sources[name] = {source: x[1] for source, x in pairs if x is not None}
        elif centres[0] is not None:
            below, median, above = centres[0]
            populations[name] = (median, abs(above - below) / 2)
    unit = np.arange(len(sessions)).repeat(len(sources))
    of_entries = given[[k for k in given if plan.parameters[k.partition(".")[0]].index]].iloc[unit]
    if len(of_entries.columns):
        copies = [_indexed(plan, [*layers, nested(row)]) for row in of_entries.to_dict("records")]
        values |= {
            name: np.concatenate([entries[name] for entries in copies]) for name in copies[0]
        }
    sessions = sessions.drop(columns=given.columns).iloc[unit].reset_index(drop=True)
    return DrawnTruth(values, populations, sessions, not of_entries.empty, sources, of_sources)


def typical(parameter: Parameter) -> Truth:
    """Return what is simulated by default: what the agent says, or the middle of the prior."""
    prior, value = parameter.prior, parameter.typical
    if value is not None and not (parameter.index and isinstance(value, str)):
        return value
    if isinstance(prior, str):
        return float(parse_prior(value or prior).median())
    mu, sd = (float(parse_prior(part).median()) for part in (prior.mu, prior.sd))
    return {"link": prior.link, "mu": mu, "sd": sd}


def population_of(truth: Truth) -> Callable[[Any], Any] | None:
    """Return the map from people's Normal scores to their values, unless all have one value."""
    if isinstance(truth, str):
        return lambda score: parse_prior(truth).scipy.ppf(ndtr(score))
    if not isinstance(truth, Mapping):
        return None
    link, mu, sd = parse_link(str(truth["link"])), truth["mu"], truth["sd"]
    rising = 1 if link(1.0) > link(0.0) else -1
    return lambda score: link(mu + rising * sd * score)


def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Turn keys such as belief_mean.A into a value for each entry."""
    by_name: dict[str, Any] = {}
    for key, value in settings.items():
        name, _, entry = key.partition(".")
        if name in by_name and not (entry and isinstance(by_name[name], dict)):
            raise InputError(
                f"{name} is given both by itself and as {name}.LABEL. Give it one way."
            )
        by_name[name] = by_name.get(name, {}) | {entry: value} if entry else value
    return by_name


def _given_columns(plan: Plan, sessions: pd.DataFrame, sources: tuple[str, ...]) -> pd.DataFrame:
    """Return, checked, the columns of a table of people that name parameters."""
    parameters = plan.parameters
    names = [name for name in sessions if name.partition(".")[0] in parameters]
    given = sessions[names].apply(pd.to_numeric, errors="coerce").astype(float)
    for name in names:
        if (blank := given[name].isna()).any():
            who = listed(sessions.loc[blank, "subject"].unique())
            raise InputError(f"The true {name} must be a number, but is not for subject {who}.")
        for value in (given[name].min(), given[name].max()):
            [(parameter, setting)] = nested({name: value}).items()
            check_truth(parameters[parameter], setting)
        if is_by_source(parameters[parameter], setting):
            check_sources(plan, parameter, list(setting), sources)
    return given


def truth_table(plan: Plan, truth: DrawnTruth) -> pd.DataFrame:
    """Lay the truth out under the names that a fit's summaries use."""
    indexed = [name for name, parameter in plan.parameters.items() if parameter.index]
    alike = {name for name, (_, spread) in truth.populations.items() if spread == 0}
    people = {
        (name, ""): truth.values[name]
        for name in plan.parameters
        if name in plan.having(Varying) or name not in (*alike, *indexed)
    }
    group: list[tuple[str, str, float]] = []
    for name, (median, spread) in truth.populations.items():
        group += [(name, "", median)]
        if (name, "") in people:
            group.append((statistic_name(name, "sd"), "", spread))
    if derived := plan.derived:
        if derived.parameter in truth.populations:
            middle = np.array([truth.populations[derived.parameter][0]])
            group.append((derived.name, "", derive(plan, middle)[0]))
        if (derived.parameter, "") in people:
            people[derived.name, ""] = derive(plan, people[derived.parameter, ""])
    totals = plan.task.totals
    if totals and (members := [k for k in plan.terms if plan.topic(k) == totals.family != k]):
        keys = [(totals.name, label) for label in totals.labels(plan.constants)]
        if any((name, "") in people for name in members):
            people |= zip(keys, totals.of([truth.values[name] for name in members]), strict=True)
        if truth.populations.keys() >= set(members):
            middles = totals.of([truth.populations[name][0] for name in members])
            group += [(*key, middle) for key, middle in zip(keys, middles, strict=True)]
    medians = {name: median for name, (median, _) in truth.populations.items()}
    for each in plan.composites:
        keys = [(each.name, label) for label in each.labels]
        if any((name, "") in people for name in each.members):
            people |= zip(keys, each.of(truth.values)[each.name].T, strict=True)
        if medians.keys() >= set(each.members):
            group += [(*key, x) for key, x in zip(keys, each.of(medians)[each.name], strict=True)]
    in_both_sets = plan.equivalents.both(truth.values) if plan.equivalents else truth.values
    for name in indexed:
        by_entries = zip(
            plan.entries, in_both_sets[name].reshape(-1, len(plan.entries)).T, strict=True
        )
        if truth.has_own_entries:
            people |= {(name, entry): values for entry, values in by_entries}
        else:
            group += [(name, entry, values[0]) for entry, values in by_entries]
    group += [(name, *pair) for name, own in truth.of_sources.items() for pair in own.items()]
    differing = {*truth.of_sources}
    differing |= {derived.name} if derived and derived.parameter in differing else set()
    units = zip(_levels(truth.sessions), itertools.cycle(truth.sources))
    rows = [("", *row) for row in group] + [
        (subject, name, joined(entry, level, source if name in differing else ""), values[unit])
        for unit, ((subject, level), source) in enumerate(units)
        for (name, entry), values in people.items()
        if name in differing or source == truth.sources[0]
    ]
    table = pd.DataFrame(rows, columns=["subject", "parameter", "level", "value"])
    return table.assign(value=table["value"].round(12))


def _levels(sessions: pd.DataFrame) -> list[tuple[str, str]]:
    """Return each session's subject, and the values of the columns that change within people."""
    changing = sessions.groupby("subject").nunique().max() > 1
    text = [column_text(sessions[name]) for name in changing.index[changing]]
    return [
        (subject, joined(*cell)) for subject, *cell in zip(sessions["subject"], *text, strict=True)
    ]


def _indexed(plan: Plan, layers: Sequence[Mapping[str, Truth]]) -> Arrays:
    """Return the indexed values that the agent receives. Each layer changes what it mentions."""
    sets, index = plan.equivalents, plan.index
    names = [k for k, p in plan.parameters.items() if p.index and not (sets and k in sets.usual)]
    found = {entry: dict.fromkeys(names, 1.0) for entry in index.entries}
    for layer, (entry, values) in itertools.product(layers, found.items()):
        if sets and given_set(sets, layer, entry, index) == sets.usual:
            current = sets.both(values)
            usual = (by_entry(layer, name, index).get(entry, current[name]) for name in sets.usual)
            values.update(zip(sets.received, sets.receive(*usual), strict=True))
        values.update({k: by_entry(layer, k, index).get(entry, values[k]) for k in names})
    return {name: np.array([values[name] for values in found.values()]) for name in names}
