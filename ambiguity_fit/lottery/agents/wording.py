"""What a methods paragraph and the checks say of any lottery agent."""

from collections.abc import Collection

import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.lottery.agents import spline
from ambiguity_fit.lottery.agents.known_odds import knots_of
from ambiguity_fit.lottery.task import in_amounts

ADVICE = {
    "rho": "More trials with known probabilities, at several prizes, would determine it.",
    "bend": "Trials with known probabilities, at more chances and prizes, would determine it.",
    "twist": "Trials with known probabilities, at more chances and prizes, would determine it.",
    "loss_aversion": "Trials that set losses of several sizes against gains would determine it.",
    "prelec": "Choices or prices at known chances near 0 and near 1 would determine it.",
    "penalty": "Both very narrow and wide masks are needed to tell a penalty from an attitude.",
    "preference": "More choices between two sources at the same odds would determine it.",
    "step": "Choices that set each outcome against the next, at many known chances, would help.",
    "insensitivity": "Masks whose midpoints are far from one half, on both sides, would help.",
}
_UTILITY = "Options were valued by expected utility, where utility was the amount to the power rho."
_SPLINE = (
    "Options were valued by expected utility. Log utility was a linear spline of the log amount, "
    "with knots at {knots}. Its {mean} slope was rho, and {shapes} let the slope change with the "
    "amount."
)
_EXTENSIONS = {
    "penalty": "Any mask lowered the chance of the better outcome by a fixed penalty.",
    "loss_aversion": "The utility of a loss was multiplied by a loss aversion.",
    "step_1": "Each outcome had an ordered value of its own, from 0 (worst) to 1 (best).",
    "preference": "Between options that differed only in their source, each participant had a "
    "chance of choosing one source, in which attitudes played no part.",
    "dominance": "An option that could not pay less than the other had a further advantage.",
    "prelec": "Chances were weighted by a one-parameter function (Prelec, 1998), gains from the "
    "best down and losses from the worst up.",
}
_OF_STIMULI = {
    "inner": "An option with more than two outcomes was valued by rank, from the matching "
    "probability of getting each outcome or a better one.",
    "events": "One belief covered all bets on a set of events, given what was shown of them. Its "
    "mean took the place of the midpoint of the possible chances.",
}
_UNMOVED = "Participants who gave one answer to every event formed a class of their own."
RULES = {
    "range": ", divided by the trial's range of utility",
    "difference": "",
    "ratio": ", divided by the sum of the two values' sizes",
}


def in_words(
    parameters: Collection[str], stimuli: pd.DataFrame, is_valued_as_usual: bool
) -> list[str]:
    said = []
    if "rho" in parameters and is_valued_as_usual:
        shapes = " and ".join(each.name for each in spline.SHAPES if each.name in parameters)
        knots = knots_of(in_amounts(stimuli)) if shapes else {}
        amounts = listed(dict.fromkeys(f"{size:.4g}" for size in knots.values()))
        mean = "harmonic mean" if "ce" in set(stimuli["response"]) else "average"
        said.append(_SPLINE.format(knots=amounts, mean=mean, shapes=shapes) if knots else _UTILITY)
    said += [text for name, text in _EXTENSIONS.items() if name in parameters]
    said += [text for name, text in _OF_STIMULI.items() if name in stimuli]
    if "events" in stimuli and (stimuli["high"] - stimuli["low"] == 1).any():
        said.append(_UNMOVED)
    how = "belief by Bayes' rule" if "belief_a" in parameters else "estimate of the chance"
    return said + ([f"Draws from an urn updated the {how}."] if "hits" in stimuli else [])
