"""Everything that a fit reports, as draws on the natural and the latent scale."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ambiguity_fit.model.composites import composite_effects, composite_people, composite_quantities
from ambiguity_fit.model.derived import derive, with_derived
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.base import People, Quantity
from ambiguity_fit.model.terms.correlation import CORRELATION, Condition
from ambiguity_fit.model.terms.effects import Effect, effect_draws
from ambiguity_fit.model.terms.indexed import Indexed
from ambiguity_fit.model.terms.links import parse_link, unbounding_link
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.model.terms.predictors import cells
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.tables.labels import joined


def group_quantities(plan: Plan, sampled: Arrays) -> list[Quantity]:
    """Return each group-level quantity, in the order of the agent's parameters."""
    by_cell, rows = indexed_draws(plan, sampled) if plan.estimates_indexed else {}, []
    for name, parameter in plan.parameters.items():
        unbound = unbounding_link(parameter.domain).inverse
        for position, entry in enumerate(plan.entries if parameter.index else ()):
            for cell, values in by_cell.items():
                draws = values[name][..., position]
                rows.append(Quantity(name, draws, unbound(draws), entry, cell))
        rows += plan.estimates[name].group(sampled) if name in plan.estimates else ()
    # A reliability takes people's effects to be independent of their average.
    asked = plan.correlation.asked if plan.correlation else ()
    free = {each.spreads for each in asked if isinstance(each, Condition)}
    rows = [x for x in rows if x.statistic != "reliability" or f"{x.parameter}_spreads" not in free]
    members = _members(plan)
    rows = [row for row in rows if row.parameter not in members]
    rows += composite_quantities(plan, sampled)
    medians = {(row.parameter, row.cell): row for row in rows if not row.statistic}
    for name, level, total, parts in _totals(plan, medians):
        rows.append(Quantity(name, total, _sum_of_latents(parts), cell=level))
    return rows


def people(plan: Plan, sampled: Arrays, observed: pd.DataFrame) -> Iterator[People]:
    """Yield each quantity that differs between subjects, overall and in each condition."""
    by_level, members = {}, _members(plan)
    for term in plan.estimates.values():
        for row in term.subjects(sampled, plan.subjects, observed):
            if row.parameter not in members:
                yield row
            if term.parameter.family or members:
                by_level[row.parameter, row.level] = row
    yield from composite_people(plan, sampled, by_level)
    shared = {name: sampled[name][..., None] for name in plan.having(Shared)}
    for name, level, total, parts in _totals(plan, by_level, shared):
        variance = sum(part.prior_variance for part in parts)
        seen = np.all([part.seen for part in parts], axis=0)
        yield People(name, level, total, _sum_of_latents(parts), variance, seen)


def effects(plan: Plan, sampled: Arrays) -> list[Effect]:
    """Return every effect on a parameter. Those that were asked for come first."""
    terms = (x for name, x in plan.having(Regression).items() if name not in _members(plan))
    rows = [row for term in terms for row in term.effects(sampled)]
    rows = sorted(
        [*rows, *composite_effects(plan, sampled)], key=lambda x: x.parameter in plan.inherited
    )
    return rows + [
        each.effect(each.parameter, _levels(plan, sampled, each.parameter))
        for each in plan.combinations
    ]


def _members(plan: Plan) -> set[str]:
    return {name for each in plan.composites for name in each.members}


def _levels(plan: Plan, sampled: Arrays, name: str) -> dict[str, tuple[Floats, Floats]]:
    rows = group_quantities(plan, sampled)
    return {row.level: (row.draws, row.latent) for row in rows if row.name == name}


def correlations(
    plan: Plan, sampled: Arrays, partial: bool = False
) -> dict[tuple[str, str], Floats]:
    """Return the draws of each correlation, by the names of its pair."""
    return plan.correlation.pairs(sampled, partial) if plan.correlation else {}


def derived_effects(plan: Plan, sampled: Arrays) -> list[Effect]:
    """Return the effects on the derived quantity, in the order of those on its parameter."""
    if not (plan.derived and (term := plan.having(Regression).get(plan.derived.parameter))):
        return []
    coefficients, link = sampled[term.key("coefficients")], parse_link(term.link)
    rows = effect_draws(term, coefficients, plan.derived.name, lambda x: derive(plan, link(x)))
    for each in (each for each in plan.combinations if each.parameter == term.name):
        levels = _levels(plan, sampled, term.name)
        derived = {k: (derive(plan, levels[k][0]), levels[k][1]) for k in (each.first, each.second)}
        rows.append(each.effect(plan.derived.name, derived))
    return rows


def named_draws(
    plan: Plan, sampled: Arrays, stimuli: pd.DataFrame
) -> dict[tuple[str, str, str], Floats]:
    """Return the draws of everything that a fit reports, by subject, parameter and level."""
    of_group = reported_draws(replace(plan, derived=None), sampled)
    named = {("", *key): draws for key, draws in of_group.items()}
    for row in people(plan, sampled, stimuli):
        for name, draws in with_derived(plan, row.parameter, row.draws).items():
            for position in np.flatnonzero(row.seen):
                named[plan.subjects[position], name, row.level] = draws[..., position]
    return named


def reported_draws(plan: Plan, sampled: Arrays) -> dict[tuple[str, str], Floats]:
    """Return the draws of each group value, effect and correlation, by its name and level."""
    named = {
        (name, row.level): draws
        for row in group_quantities(plan, sampled)
        for name, draws in with_derived(plan, row.name, row.draws).items()
    }
    for effect in [*effects(plan, sampled), *derived_effects(plan, sampled)]:
        named[effect.parameter, joined(effect.level, effect.term)] = effect.draws
    pairs = correlations(plan, sampled).items()
    return named | {(CORRELATION, joined(*pair)): draws for pair, draws in pairs}


def indexed_draws(plan: Plan, sampled: Arrays) -> dict[str, Arrays]:
    """Return the median person's indexed parameters by cell, with the entries as the last axis."""
    regressions = [term for term in plan.having(Regression).values() if term.parameter.index]
    predictors = {k: column for term in regressions for k, column in term.predictors.items()}
    is_by_term = any(term.by_term for term in regressions)
    products = [product for term in regressions for product in term.terms] if is_by_term else None
    shape, by_cell = (*next(iter(sampled.values())).shape[:2], len(plan.entries)), {}
    for label, cell in cells(predictors.values(), products).items():
        estimated = sampled | {
            term.name: parse_link(term.link)(
                term.cell_latent(sampled[term.key("coefficients")], cell)
            )
            for term in regressions
        }
        values = plan.received(
            {
                name: term.over_entries(estimated.get(name))
                for name, term in plan.having(Indexed).items()
            }
        )
        values = plan.equivalents.both(values) if plan.equivalents else values
        by_cell[label] = {name: np.broadcast_to(value, shape) for name, value in values.items()}
    return by_cell


def _sum_of_latents(members: list[Quantity] | list[People]) -> Floats:
    return np.sum([member.latent for member in members], axis=0)


def _totals[T: (Quantity, People)](
    plan: Plan, rows: Mapping[tuple[str, str], T], shared: Arrays | None = None
) -> Iterator[tuple[str, str, Floats, list[T]]]:
    """Yield the name, level and draws of each of a family's totals, with its estimated members."""
    if not (totals := plan.task.totals):
        return
    names = [name for name in plan.terms if plan.topic(name) == totals.family != name]
    constant = plan.fixed | (shared or {})
    for cell in dict.fromkeys(cell for name, cell in rows if name in names):
        members = [rows.get((name, cell)) or rows.get((name, "")) for name in names]
        pairs = list(zip(names, members, strict=True))
        if any(not member and name not in constant for name, member in pairs):
            continue
        values = totals.of([member.draws if member else constant[name] for name, member in pairs])
        for k, (label, total) in enumerate(zip(totals.labels(plan.constants), values, strict=True)):
            if estimated := [member for member in members[k:] if member]:
                yield totals.name, joined(label, cell), total, estimated
