"""A lottery agent's quantities for each trial, to set beside brain or eye data."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.lottery.agents.utility import has_levels, level_of
from ambiguity_fit.lottery.outcomes import amounts
from ambiguity_fit.lottery.sides import as_paid
from ambiguity_fit.numerics.arrays import Arrays, medians


def lottery_regressors(
    posterior: Any, predict: Callable, stimuli: pd.DataFrame, table: pd.DataFrame
) -> Arrays:
    """Return the matching probability and, where the trials have outcomes, the options' values."""
    m = posterior.under(predict).predictions(stimuli.assign(response="matching_p"))
    has_chance = table["p_low"].notna()  # a list in which it changes has none
    columns = {"matching_probability": np.where(has_chance, medians(m), np.nan)}
    plan, given = posterior.plan, amounts(table).notna()
    if plan.responses == ("matching_p",):
        return columns
    valued = given["prize"] & has_chance
    if "levels" in plan.options:
        levels = level_of(as_paid(stimuli.assign(response="choice")), plan.constants)
        is_known = (levels >= 0).all(axis=1)
        valued &= is_known | ~has_levels(stimuli, plan.constants)

    def where(rows: pd.Series, compute: Callable[[pd.DataFrame], np.ndarray]) -> np.ndarray:
        values = np.full(len(stimuli), np.nan)
        if rows.any():
            values[rows] = compute(stimuli[rows].assign(response="choice"))
        return values

    def value(name: str, rows: pd.Series) -> np.ndarray:
        valuing = posterior.under(predict, choice_rule=name)
        return where(rows, lambda trials: medians(valuing.predictions(trials)))

    lottery = columns["value_lottery"] = value("value_lottery", valued)
    if "choice" in plan.responses:
        valued &= given["ref_prize"]
        reference, choice = value("value_reference", valued), table["choice"].astype(float)
        columns |= {
            "value_reference": reference,
            "value_chosen": np.select([choice == 1, choice == 0], [lottery, reference], np.nan),
            "choice_probability": where(
                valued, lambda trials: posterior.chance_of_one(trials, "choice").mean(axis=0)
            ),
        }
    return columns
