"""Simulated people who have an attitude of their own to each source."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ambiguity_fit.declarations import Truth
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.resolving.formulas import is_by_option
from ambiguity_fit.model.units import UNITS
from ambiguity_fit.model.validation import is_by_source
from ambiguity_fit.tables.labels import natural_order

ALIKE = 0.7  # the correlation between a person's values for two sources, where they are drawn


def lay_sources(plan: Plan, table: pd.DataFrame) -> tuple[tuple[str, ...], pd.DataFrame]:
    """Return the sources, and trials that have a unit for each pair of a session and a source."""
    if not any(counterpart in table for counterpart in plan.task.counterparts.values()):
        return ("",), table
    labels = plan.task.by_option(table)
    sources = natural_order(set(labels.to_numpy().ravel()) - {""}) or ("",)
    first, second = (
        table["subject"] * len(sources) + pd.Index(sources).get_indexer(column).clip(0)
        for _, column in labels.items()
    )
    return sources, table.assign(**{"subject": first, UNITS[1]: second})


def by_source(
    plan: Plan, name: str, layers: Sequence[Mapping[str, Truth]], sources: tuple[str, ...]
) -> list[Truth]:
    """Return a parameter's truth for each source. Each layer changes what it mentions."""
    truths: dict[str, Truth] = {}
    for truth in (layer[name] for layer in layers if name in layer):
        if isinstance(truth, Mapping) and is_by_source(plan.parameters[name], truth):
            check_sources(plan, name, list(truth), sources)
            truths |= truth
        else:
            truths = dict.fromkeys(sources, truth)
    return [truths[source] for source in sources]


def check_sources(plan: Plan, name: str, given: list[str], sources: tuple[str, ...]) -> None:
    if sources == ("",) or not is_by_option(plan, name):
        raise InputError(
            f"{name} belongs to people. Give one number. Only an attitude can have one "
            "for each source, on a design that has ref_source."
        )
    if unknown := [source for source in given if source not in sources]:
        raise InputError(f"{name}: {unknown_name('source', unknown[0], sources)}")
