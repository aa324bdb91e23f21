"""The variables of a trace, whether drawn from the posterior or the prior."""

import numpy as np
import pandas as pd
import xarray as xr

from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.model.derived import derive
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.quantities import correlations, indexed_draws, named_draws, reported_draws
from ambiguity_fit.model.terms.base import statistic_name
from ambiguity_fit.model.terms.correlation import CORRELATION
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.tables.labels import joined

SAMPLE = ("chain", "draw")
OVERALL = "overall"  # the level of an average


def labelled_draws(plan: Plan, sampled: Arrays) -> xr.Dataset:
    """Label draws of `Plan.stored`, and add everything that follows from them."""
    values = {k: x for part in plan.parts.values() for k, x in part.labelled(sampled).items()}
    if plan.estimates_indexed:
        overall = indexed_draws(plan, sampled)[""]
        values |= {name: ((plan.task.index,), x.copy()) for name, x in overall.items()}
    if (derived := plan.derived) and derived.parameter not in plan.having(Regression):
        for statistic in ("", "group"):
            if source := values.get(statistic_name(derived.parameter, statistic)):
                values[statistic_name(derived.name, statistic)] = source[0], derive(plan, source[1])
    draws = xr.Dataset({name: ((*SAMPLE, *dims), x) for name, (dims, x) in values.items()})
    for term in plan.having(Regression).values():
        levels = {row.level or OVERALL: row.draws for row in term.levels(sampled)}
        draws[term.key("group")] = _along(term.key("level"), levels)
        if effects := {joined(row.level, row.term): row.draws for row in term.effects(sampled)}:
            draws[term.key("effect")] = _along(term.key("term"), effects)
    if pairs := {joined(*pair): x for pair, x in correlations(plan, sampled).items()}:
        draws[CORRELATION] = _along("correlation_pair", pairs)
    for _, grouping in plan.groupings:
        draws = draws.assign_coords({k: np.array(x, object) for k, x in grouping.dims.items()})
    return with_labels(plan, draws)


def draws_table(
    plan: Plan, sampled: Arrays, observed: pd.DataFrame, name: str, subjects: bool
) -> pd.DataFrame:
    """Return one quantity's draws, with a column for each level, and perhaps each subject."""
    found: dict[tuple[str, ...], np.ndarray]
    if subjects:
        named = named_draws(plan, sampled, observed).items()
        found = {(k, level or OVERALL, who): x for (who, k, level), x in named if who}
    else:
        found = {
            (k, level or OVERALL): x for (k, level), x in reported_draws(plan, sampled).items()
        }
    if not (columns := {key[1:]: x for key, x in found.items() if key[0] == name}):
        kind = "quantity of subjects" if subjects else "quantity of the group"
        raise InputError(unknown_name(kind, name, dict.fromkeys(key[0] for key in found)))
    index = pd.MultiIndex.from_product(map(range, next(iter(columns.values())).shape), names=SAMPLE)
    table = pd.DataFrame({key: x.ravel() for key, x in columns.items()}, index)
    if subjects:
        return table.rename_axis(columns=["level", "subject"])
    return table.set_axis(table.columns.get_level_values(0).rename("level"), axis="columns")


def _along(dim: str, draws: Arrays) -> xr.DataArray:
    labels = {dim: np.array(list(draws), dtype=object)}
    return xr.DataArray(np.stack(list(draws.values()), -1), labels, (*SAMPLE, dim))


def with_labels(plan: Plan, draws: xr.Dataset) -> xr.Dataset:
    """Give coordinates to each dimension that lacks them, and the Plan's to those that it has."""
    labels = {"subject": plan.subjects, plan.task.index: plan.entries}
    return draws.assign_coords(
        {
            dim: np.array(labels[str(dim)], dtype=object) if dim in labels else np.arange(size)
            for dim, size in draws.sizes.items()
            if dim in labels or dim not in draws.coords
        }
    )


def sampled_arrays(plan: Plan, draws: xr.Dataset) -> Arrays:
    """Undo `labelled_draws`: return the draws of `Plan.stored` as plain arrays."""
    arrays = {name: draws[name].to_numpy() for name in plan.stored}
    for name, term in plan.having(Shared).items():
        if term.entries:
            arrays[name] = arrays[name][..., np.isin(plan.entries, term.entries)]
    return arrays


def for_arviz(statistics: xr.Dataset) -> xr.Dataset:
    """Add ArviZ's names for nutpie's statistics, without which it silently skips some checks."""
    names = {"tree_depth": "depth", "reached_max_treedepth": "maxdepth_reached", "lp": "logp"}
    return statistics.assign({arviz: statistics[nutpie] for arviz, nutpie in names.items()})
