"""A file may have either option of a choice as its lottery, and no result should depend on that."""

import numpy as np
import pandas as pd

from ambiguity_fit.lottery.columns import SIDES
from ambiguity_fit.lottery.task import OUTCOMES

_OPTION = ("low", "high", "better", "worse")


def as_paid(stimuli: pd.DataFrame) -> pd.DataFrame:
    """In choices, leave out what a sure lottery never pays, as stimuli do for the reference."""
    is_choice, better, worse = stimuli["response"] == "choice", stimuli["better"], stimuli["worse"]
    return stimuli.assign(
        better=better.mask(is_choice & (stimuli["high"] == 0), worse),
        worse=worse.mask(is_choice & (stimuli["low"] == 1), better),
    )


def as_options(stimuli: pd.DataFrame) -> pd.DataFrame:
    """Describe an option alike in every trial: in one unit, and with a chance of 1 if sure."""
    options = as_paid(stimuli)
    shares = options["scale"] / options["scale"].max()
    options[OUTCOMES] = options[OUTCOMES].mul(shares, axis="index").round(9)
    for side in SIDES:
        low, high, better, worse = (side + name for name in _OPTION)
        is_sure = (options[better] == options[worse]) & (options[low] == options[high])
        options.loc[is_sure, [low, high]] = 1.0
    return options.drop(columns="scale")


def turned(options: pd.DataFrame, rows: pd.Series) -> pd.DataFrame:
    """Let the two options of some choices change places."""
    other = {k: options[f"ref_{k}"] for k in _OPTION} | {f"ref_{k}": options[k] for k in _OPTION}
    other |= {"answer": 1 - options["answer"]} if "answer" in options else {}
    return options.assign(**{name: options[name].mask(rows, x) for name, x in other.items()})


def with_fixed_reference(known: pd.DataFrame) -> pd.DataFrame:
    """Make the reference the sure option or, failing that, the one that meets more others."""
    columns = ["better", "worse", "low"]
    both = np.vstack([known[[side + name for name in columns]] for side in SIDES])
    options, position = np.unique(both, axis=0, return_inverse=True)
    position = position.reshape(2, -1)
    is_choice = known["response"] == "choice"
    pairs = np.unique(np.sort(position[:, is_choice], axis=0), axis=1)
    rivals, span = np.bincount(pairs.ravel(), minlength=len(options)), np.ptp(options[:, :2], 1)
    own, other = np.lexsort([-span, rivals, span == 0]).argsort()[position]
    return turned(known, is_choice & (own > other))
