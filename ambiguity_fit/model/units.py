"""Units: from subjects and predictors to the values that an agent receives for its rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.model.past import PAST, Past, own_steps
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.base import Values
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.model.terms.predictors import PREFIX, of_other_option
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Arrays, distinct

COMMON = "units"  # the key of the arrays that every term may use
UNITS = ("unit", "ref_unit")  # of a trial, and of its second option


@dataclass(frozen=True)
class Units:
    """Stimuli that each have a `unit`, and by term the arrays that `unit_values` needs.

    Where indexed parameters have a formula, there is a copy of their entries for each kind of
    person, and `copy_of` says which copy each unit uses.
    """

    trials: pd.DataFrame
    arrays: dict[str, Arrays]
    copy_of: np.ndarray | None = None

    @property
    def subject(self) -> np.ndarray:
        """The position of each unit's subject."""
        common = self.arrays[COMMON]
        return common.get("subject", np.arange(len(common["ones"])))


def lay_units(plan: Plan, observed: pd.DataFrame) -> Units:
    """Give each distinct subject with its within-subject predictors a unit.

    Where a predictor describes one option, each trial also gets a `ref_unit` for the other.
    """
    coded, options = plan.coded, observed
    if plan.counterparts:
        options = pd.concat([observed, of_other_option(observed, plan.counterparts)])
    n_options, has_past = len(options), "past" in observed
    if learns := has_past and bool(plan.agent.state_under(plan.options)):
        steps, first, last = own_steps(observed, "subject", plan.agent.learns_from)
        options = pd.concat([x.filter(regex=f"^(subject$|{PREFIX})") for x in (options, steps)])
    keys = pd.DataFrame(
        {PREFIX + k: column.values(options) for k, column in coded.items() if column.within}
        | {"subject": pd.Index(plan.subjects).get_indexer(options["subject"])}
    )
    units, unit = distinct(keys, list(keys.columns[::-1]))
    carried = [name for name in observed if name.startswith(PREFIX)]
    by_option = dict(zip(UNITS, unit[:n_options].reshape(-1, len(observed)), strict=False))
    trials = observed.drop(columns=["subject", *carried]).assign(**by_option)
    if learns:
        trials = Past(steps.assign(unit=unit[n_options:])).given_to(trials, first, last)
    elif has_past:
        trials = trials.drop(columns=PAST)
    common: Arrays = {"ones": np.ones(len(units))}
    if not np.array_equal(units["subject"], np.arange(len(plan.subjects))):
        common["subject"] = units["subject"].to_numpy()
    copy_of = None
    if by_entry := [term for term in plan.having(Regression).values() if term.parameter.index]:
        subject = units["subject"].to_numpy()
        copies = pd.DataFrame(
            {
                name: units[PREFIX + name] if column.within else np.take(column.by_subject, subject)
                for term in by_entry
                for name, column in term.columns.items()
            }
            | {"subject": subject * any(term.personal for term in by_entry)}
        ).reset_index(drop=True)
        first, copy_of = distinct(copies, list(copies.columns))
        common["copy_unit"] = first.index.to_numpy()
        trials = copied_entries(plan, trials, copy_of)
    arrays = {name: term.unit_arrays(units) for name, term in plan.terms.items()}
    return Units(trials, arrays | {COMMON: common}, copy_of)


def copied_entries(plan: Plan, trials: pd.DataFrame, copy_of: np.ndarray) -> pd.DataFrame:
    """Renumber each trial's entries as positions in a table of copies by entries."""

    def copied(entry: pd.Series, unit: pd.Series) -> pd.Categorical:
        codes = np.where(entry.isna(), -1, copy_of[unit] * len(plan.entries) + entry.cat.codes)
        return pd.Categorical.from_codes(codes, range((copy_of.max() + 1) * len(plan.entries)))

    pairs = zip(plan.task.index_columns, UNITS, strict=False)
    return trials.assign(
        **{
            k: copied(trials[k], trials.get(unit, trials["unit"]))
            for k, unit in pairs
            if k in trials
        }
    )


def unit_values(plan: Plan, values: Values, arrays: Mapping[str, Values]) -> dict[str, Any]:
    """Return what an agent receives from tensors, or from arrays that may have rows of draws."""
    common = arrays[COMMON]
    params = {k: term.at_units(values, {**common, **arrays[k]}) for k, term in plan.terms.items()}
    indexed = {k: params.pop(k) for k, p in plan.parameters.items() if p.index}
    if has_copies := "copy_unit" in common:  # with no formula, all copies have one value
        for name in indexed.keys() & plan.having(Shared).keys():
            indexed[name] = indexed[name][..., None, :]
    indexed = plan.received(indexed)
    if has_copies:
        everybody = common["copy_unit"][:, None] * 0.0
        copies = {name: value + everybody for name, value in indexed.items()}
        indexed = {k: x.reshape((*tuple(x.shape)[:-2], -1)) for k, x in copies.items()}
    return params | indexed
