"""Units: from subjects and predictors to the values that an agent receives for its rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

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

    Where per-urn parameters have a formula, `holder` says whose copy of the urns each unit has.
    """

    trials: pd.DataFrame
    arrays: dict[str, Arrays]
    holder: np.ndarray | None = None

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
    if plan.twins:
        options = pd.concat([observed, of_other_option(observed, plan.twins)])
    keys = pd.DataFrame(
        {PREFIX + k: column.values(options) for k, column in coded.items() if column.within}
        | {"subject": pd.Index(plan.subjects).get_indexer(options["subject"])}
    )
    units, unit = distinct(keys, list(keys.columns[::-1]))
    carried = [name for name in observed if name.startswith(PREFIX)]
    by_option = dict(zip(UNITS, unit.reshape(1 + bool(plan.twins), -1), strict=False))
    trials = observed.drop(columns=["subject", *carried]).assign(**by_option)
    common: Arrays = {"ones": np.ones(len(units))}
    if not np.array_equal(units["subject"], np.arange(len(plan.subjects))):
        common["subject"] = units["subject"].to_numpy()
    holder = None
    if by_urn := [term for term in plan.having(Regression).values() if term.parameter.per_urn]:
        subject = units["subject"].to_numpy()
        holders = pd.DataFrame(
            {
                name: units[PREFIX + name] if column.within else np.take(column.by_subject, subject)
                for term in by_urn
                for name, column in term.columns.items()
            }
            | {"subject": subject * any(term.personal for term in by_urn)}
        ).reset_index(drop=True)
        first, holder = distinct(holders, list(holders.columns))
        common["holder_unit"] = first.index.to_numpy()
        trials = copied_urns(plan, trials, holder)
    arrays = {name: term.unit_arrays(units) for name, term in plan.terms.items()}
    return Units(trials, arrays | {COMMON: common}, holder)


def copied_urns(plan: Plan, trials: pd.DataFrame, holder: np.ndarray) -> pd.DataFrame:
    """Renumber each trial's urns as its unit's holder's copies, in a table of holders by urns."""

    def copied(urn: pd.Series, unit: pd.Series) -> pd.Categorical:
        codes = np.where(urn.isna(), -1, holder[unit] * len(plan.urns) + urn.cat.codes)
        return pd.Categorical.from_codes(codes, range((holder.max() + 1) * len(plan.urns)))

    pairs = zip(plan.task.urns, UNITS, strict=False)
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
    per_urn = {k: params.pop(k) for k, p in plan.parameters.items() if p.per_urn}
    if has_holders := "holder_unit" in common:  # with no formula, all holders have one value
        for name in per_urn.keys() & plan.having(Shared).keys():
            per_urn[name] = per_urn[name][..., None, :]
    per_urn = plan.received(per_urn)
    if has_holders:
        everybody = common["holder_unit"][:, None] * 0.0
        copies = {name: value + everybody for name, value in per_urn.items()}
        per_urn = {k: x.reshape((*tuple(x.shape)[:-2], -1)) for k, x in copies.items()}
    return params | per_urn
