"""Quantities that results list in place of the parameters that they are made of."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Constants
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.base import People, Quantity
from ambiguity_fit.model.terms.effects import Effect, contrasts, slope, slope_in_words
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.plain import SingleSubject, Varying
from ambiguity_fit.model.terms.predictors import cells
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.tables.labels import joined
from ambiguity_fit.tasks.base import Composite, Task


def with_members(task: Task, constants: Constants, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Turn the fixed or true values of composites into those of their members.

    One number makes all of a composite's labels alike.
    """
    composites, found = task.composites(constants), dict(settings)
    if not composites or (given := found.pop(composites[0].name, None)) is None:
        return found
    labels = [label for each in composites for label in each.labels]
    for label in given if isinstance(given, Mapping) else ():
        if label not in labels:
            raise InputError(unknown_name(f"level of {composites[0].name}", label, labels))
    for each in composites:
        own = given if isinstance(given, Mapping) else dict.fromkeys(each.labels, given)
        if not own.keys().isdisjoint(each.labels):
            found |= {k: x if np.ndim(x) else float(x) for k, x in each.members_for(own).items()}
    return found


def with_member_columns(plan: Plan, people: pd.DataFrame) -> pd.DataFrame:
    """As `with_members`, for a table of people with columns such as belief_mean.up."""
    prefixes = tuple(f"{each.name}." for each in plan.composites)
    given = people[[name for name in people if name.startswith(prefixes)]]
    if given.columns.empty:
        return people
    values = {k.partition(".")[2]: pd.to_numeric(x, errors="coerce") for k, x in given.items()}
    members = with_members(plan.task, plan.constants, {plan.composites[0].name: values})
    return people.drop(columns=given.columns).assign(**members)


def regression_of(plan: Plan, composite: Composite) -> Regression | None:
    """Return the formula that a composite's members follow."""
    return plan.having(Regression).get(composite.members[0])


class Medians:
    """The median person's composite, in any cell of the predictors."""

    def __init__(self, plan: Plan, sampled: Arrays, composite: Composite) -> None:
        self.plan, self.sampled, self.composite = plan, sampled, composite
        self.terms = {k: x for k, x in plan.estimates.items() if not x.parameter.index}

    def latents(self, cell: Mapping[str, float]) -> Arrays:
        found = {}
        for name, term in self.terms.items():
            if isinstance(term, Regression):
                coefficients = self.sampled[term.key("coefficients")]
                found[name] = (coefficients @ term.cell_design(cell))[..., 0]
            elif isinstance(term, SingleSubject) and name in self.sampled:
                found[name] = parse_link(term.link).inverse(self.sampled[name][..., 0])
            elif isinstance(term, Varying):
                found[name] = self.sampled[term.key("latent" if term.kind != "varying" else "mu")]
            else:
                found[name] = self.sampled[name]
        return found

    def values(self, latents: Arrays) -> Arrays:
        links = {k: parse_link(getattr(term, "link", "x")) for k, term in self.terms.items()}
        return self.composite.of(self.plan.fixed | {k: links[k](x) for k, x in latents.items()})

    def slopes(self, latents: Arrays, change: Arrays) -> Arrays:
        """Return how fast each quantity moves, as some latents move by `change`."""

        def moved(step: Floats) -> Floats:
            shifted = {name: latents[name] + step * x for name, x in change.items()}
            return np.array(list(self.values(latents | shifted).values()))

        return dict(zip(self.values(latents), slope(moved, np.zeros(())), strict=True))


def composite_quantities(plan: Plan, sampled: Arrays) -> Iterator[Quantity]:
    """Yield the median person's value in each cell, and the spread between people."""
    for composite in _estimated(plan):
        medians, term = Medians(plan, sampled, composite), regression_of(plan, composite)
        by_cell = cells(term.predictors.values(), term.listed_terms) if term else {"": {}}
        for label, cell in by_cell.items():
            for name, entry, x in _entries(composite, medians.values(medians.latents(cell))):
                yield Quantity(name, x, x, entry, label)
        centre, squares = medians.latents({}), list[Floats]()
        for member in composite.members if plan.has_population else ():
            own = plan.estimates[member]
            if not own.n_latents:
                continue
            is_regression = isinstance(own, Regression)
            sigma = (
                sampled[own.key("spreads")][..., 0] if is_regression else sampled[own.key("sigma")]
            )
            above, below = (
                medians.values(centre | {member: centre[member] + k * sigma}) for k in (1, -1)
            )
            squares.append(((above[composite.sampled] - below[composite.sampled]) / 2) ** 2)
        if squares:  # the members are independent, so a spread for each label would say too much
            sd = np.sqrt(np.sum(squares, axis=0).mean(axis=-1))
            entry = composite.labels[0].rpartition(", ")[0]
            yield Quantity(composite.sampled, sd, sd, entry, statistic="sd")


def composite_effects(plan: Plan, sampled: Arrays) -> Iterator[Effect]:
    """Yield each effect, with the meaning that `effect_draws` gives it."""
    for composite in _estimated(plan):
        if not (term := regression_of(plan, composite)):
            continue
        medians = Medians(plan, sampled, composite)
        for product in term.terms[1:]:
            for contrast in contrasts(term, product):
                if is_difference := len(product) == 1 and contrast.changes[product[0]]:
                    before, after = (
                        medians.values(medians.latents({product[0]: k})) for k in is_difference
                    )
                    draws = {name: after[name] - before[name] for name in after}
                else:
                    change = {
                        name: (
                            sampled[own.key("coefficients")] @ own.design(x.bases, only=each)[0]
                        )[..., 0]
                        for name, own in medians.terms.items()
                        if isinstance(own, Regression)
                        for each in own.terms
                        if set(each) == set(product)
                        for x in contrasts(own, each)
                        if x.changes == contrast.changes
                    }
                    draws = medians.slopes(medians.latents({}), change)
                for name, entry, x in _entries(composite, draws):
                    meaning = f"difference in the median {name}"
                    meaning = meaning if is_difference else slope_in_words(name, term, product)
                    yield Effect(name, entry, contrast.label, meaning, x, x)


def composite_people(
    plan: Plan, sampled: Arrays, rows: Mapping[tuple[str, str], People]
) -> Iterator[People]:
    """Yield each person's composite, given their parameters by name and level."""
    for composite in _estimated(plan):
        medians = Medians(plan, sampled, composite)
        shared = {k: x[..., None] for k, x in medians.latents({}).items() if k in sampled}
        for (name, level), first in rows.items():
            if name != composite.members[0]:
                continue
            values = {
                k: row.draws for at in ("", level) for (k, own), row in rows.items() if own == at
            }
            found = composite.of(plan.fixed | shared | values)
            parts = [rows[member, level] for member in composite.members if (member, level) in rows]
            left = np.mean([x.latent.var(axis=(0, 1)) / x.prior_variance for x in parts], axis=0)
            for quantity, entry, x in _entries(composite, found):
                # It is known no better than its members are, and may be known less well.
                among_all = x[..., first.seen].var() if plan.has_population else np.inf
                with np.errstate(invalid="ignore"):  # a simulated truth is one draw, so 0 / 0
                    variance = np.minimum(x.var(axis=(0, 1)) / left, among_all)
                yield People(quantity, joined(entry, level), x, x, variance, first.seen)


def _estimated(plan: Plan) -> list[Composite]:
    return [each for each in plan.composites if each.members[0] in plan.estimates]


def _entries(composite: Composite, values: Arrays) -> Iterator[tuple[str, str, Floats]]:
    for name, draws in values.items():
        for position, label in enumerate(composite.labels):
            yield name, label, draws[..., position]
