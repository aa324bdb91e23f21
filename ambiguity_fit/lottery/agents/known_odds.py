"""What a study's trade-offs with known odds can show."""

import pandas as pd

from ambiguity_fit.lottery.agents import spline, utility
from ambiguity_fit.lottery.answers import leads
from ambiguity_fit.lottery.columns import SIDES
from ambiguity_fit.lottery.task import has_mask, in_amounts


def is_trade_off(stimuli: pd.DataFrame) -> pd.Series:
    """Whether each trial is a stated value, or a choice where neither option dominates."""
    amounts = stimuli[["better", "worse", "ref_better", "ref_worse"]].to_numpy().T
    edges = (stimuli[[f"{side}low", f"{side}high"]].to_numpy().T for side in ("", "ref_"))
    ahead, behind = leads(amounts, *edges)
    return (stimuli["response"] != "choice") | (ahead & behind) | utility.has_inner(stimuli)


def known_range(stimuli: pd.DataFrame) -> tuple[float, float]:
    """Return the least and the greatest known chance that a mask can be compared with."""
    trials = stimuli[is_trade_off(stimuli)]
    chances = pd.concat([trials[f"{k}low"][trials[f"{k}low"] == trials[f"{k}high"]] for k in SIDES])
    chances = chances[(chances > 0) & (chances < 1)]
    if chances.empty or (stimuli["response"] == "matching_p").any():
        return 0.0, 1.0
    return float(chances.min()), float(chances.max())


def showing_utility(stimuli: pd.DataFrame) -> pd.DataFrame:
    """Return the trade-offs with known odds whose answers depend on the curve of utility."""
    known = in_amounts(stimuli[~has_mask(stimuli, [""])])
    return known[utility.rho_matters(known) & is_trade_off(known).to_numpy()]


def knots_of(stimuli: pd.DataFrame) -> dict[str, float]:
    """Return the spline's knots. Those of all the trials serve a Model that overrules the Plan."""
    valued = stimuli[stimuli["response"] != "matching_p"]
    return spline.find_knots(showing_utility(stimuli)) or spline.find_knots(valued)
