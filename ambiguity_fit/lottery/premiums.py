"""Each person's premium with no model: their answers to masks, beside those to known odds.

A mask's lead over a known chance falls as that chance rises. Where it crosses 0 is the mask's
matching probability. docs/questions.md has the details.
"""

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression

from ambiguity_fit.errors import InputError
from ambiguity_fit.lottery.columns import SWITCH
from ambiguity_fit.lottery.events import decoded
from ambiguity_fit.lottery.ladders import has_inner
from ambiguity_fit.lottery.sides import as_options, turned
from ambiguity_fit.lottery.task import OUTCOMES, TASK
from ambiguity_fit.numerics.arrays import Floats

ATTITUDES = ("averse", "neutral", "seeking", "unknown")
_MASK, _STAKES = ["low", "high"], ["response", *OUTCOMES, "ref_low", "in_words"]
# An answer, and the least and most that it may stand for. They differ at an open end of a list.
_VALUES = ["value", "least", "most"]
# The range of chances that are liked as much as a mask, and that range with its open ends.
_MATCHES = ["first", "last", "least", "most"]


def premiums(table: pd.DataFrame, groups: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each of the `groups`, whose first column is the subject."""
    group = groups.groupby(list(groups), sort=False, dropna=False).ngroup()
    trials = _comparable(table, group)
    masked, known = trials[trials["low"] < trials["high"]], trials[trials["low"] == trials["high"]]
    is_stated = masked["response"] == "matching_p"
    is_direct = (masked["response"] == "choice") & _has_like_outcomes(masked)
    stated = masked[is_stated].groupby(["group", *_MASK])[_VALUES].mean()
    parts = [
        stated.assign(first=stated["value"], last=stated["value"]),
        _matched(_direct_leads(masked[is_direct])),
        _matched(_indirect_leads(masked[~(is_stated | is_direct)], known)),
    ]
    if not any(map(len, parts)):
        raise InputError(
            "No trial sets a mask against known odds at the same prizes, so a premium needs a "
            "model. For Baillon's indices, name the column of events with --event."
        )
    matching = pd.concat([part for part in parts if len(part)]).reset_index()
    middle = (matching["low"] + matching["high"]) / 2
    by_mask = 100 * matching[_MATCHES].rsub(middle, axis="index")
    found = by_mask.groupby(matching["group"]).mean().round(6) + 0.0
    most, least = found["first"], found["last"]
    is_bounded = found["least"] - found["most"] < 100
    attitude = np.select(
        [least > 0, (least == 0) & (most == 0), most < 0], ATTITUDES[:3], ATTITUDES[3]
    )
    found = pd.DataFrame(
        {
            "premium": ((least + most) / 2).where(is_bounded),
            "lower": found["most"],
            "upper": found["least"],
            "attitude": attitude,
            "masks": matching["group"].value_counts(),
        },
        found.index,
    )
    # Groups of known odds alone, such as a blank source, serve the others and need no row.
    wanted = group.isin(masked["group"]) | ~table["subject"].isin(masked["subject"])
    rows = groups[wanted].set_axis(group[wanted]).groupby(level=0).head(1).join(found)
    rows = rows.fillna({"attitude": ATTITUDES[-1], "masks": 0}).astype({"masks": int})
    return rows.reset_index(drop=True)


def counts_in_words(attitudes: pd.Series) -> str:
    counts = attitudes.value_counts().reindex(ATTITUDES, fill_value=0)
    said = "Of {}, {} are averse, {} neutral and {} seeking.".format(len(attitudes), *counts[:3])
    unknown = f" The answers of the other {counts['unknown']} do not say."
    return said + (unknown if counts["unknown"] else "")


def _comparable(table: pd.DataFrame, group: pd.Series) -> pd.DataFrame:
    """Return the answered trials that have one mask at most, and no draws to move its middle."""
    trials = TASK.stimuli(table).join(TASK.answers(table), how="inner")
    # Only where a mask has two sides is its middle the neutral chance.
    has_many = (decoded(trials.filter(["event", "ref_event"]).to_numpy())[1] > 2).any(axis=1)
    has_draws = trials.filter(["hits", "misses", "learns", "ref_learns"]).any(axis="columns")
    trials = trials[
        ~(has_draws | has_many | has_inner(table)[trials.index] | (trials["response"] == SWITCH))
    ]
    trials = trials.assign(in_words=trials.get("in_words", False), group=group)
    trials["subject"] = table["subject"]
    trials, is_choice = as_options(trials), trials["response"] == "choice"
    # A choice counts both ways round, except where that would put a mask in the reference.
    trials = pd.concat([trials, turned(trials, is_choice)[is_choice]], ignore_index=True)
    trials = trials[(trials["response"] != "choice") | (trials["ref_low"] == trials["ref_high"])]
    answer, edges = (
        trials["answer"].clip(0, 1),
        trials.reindex(columns=["answer_low", "answer_high"]),
    )
    is_open = np.isinf(edges).any(axis="columns")
    least, most = (answer.mask(is_open, edges[name].clip(0, 1)) for name in edges)
    return trials.assign(value=answer, least=least, most=most)


def _has_like_outcomes(trials: pd.DataFrame) -> pd.Series:
    """Whether the reference is the same bet with a known chance."""
    is_same = (trials["better"] == trials["ref_better"]) & (trials["worse"] == trials["ref_worse"])
    return is_same & (trials["better"] > trials["worse"])


def _direct_leads(trials: pd.DataFrame) -> pd.DataFrame:
    """Return how much more often than half a mask is chosen over each known chance."""
    keys = ["group", *_MASK, trials["ref_low"].rename("chance")]
    return (trials.groupby(keys)[_VALUES].mean() - 0.5).assign(is_choice=True, at_0=0.5, at_1=-0.5)


def _indirect_leads(masked: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """Return how much higher a mask is priced, or how much more it is chosen, at like stakes."""
    cells = masked.groupby(["subject", "group", *_MASK, *_STAKES], as_index=False)[_VALUES].mean()
    known = known.rename(columns={"low": "chance"})
    own, everywhere = (
        cells.merge(
            known.groupby([by, *_STAKES, "chance"], as_index=False)[_VALUES].mean(),
            on=[by, *_STAKES],
            suffixes=("", "_known"),
        )
        for by in ("group", "subject")
    )
    pairs = pd.concat([own, everywhere[~everywhere["group"].isin(own["group"])]])
    is_choice = pairs["response"] == "choice"
    # Nobody needs a model to answer a sure win or a sure loss.
    reference = pairs["ref_worse"] + pairs["ref_low"] * (pairs["ref_better"] - pairs["ref_worse"])
    leads = pd.DataFrame(
        {
            "value": pairs["value"] - pairs["value_known"],
            "least": pairs["least"] - pairs["most_known"],
            "most": pairs["most"] - pairs["least_known"],
            "is_choice": is_choice,
            "at_0": pairs["value"] - (is_choice & (pairs["worse"] > reference)),
            "at_1": pairs["value"] - (~is_choice | (pairs["better"] > reference)),
        }
    )
    return leads.groupby([pairs[name] for name in ("group", *_MASK, "chance")]).mean()


def _matched(leads: pd.DataFrame) -> pd.DataFrame:
    """Return the _MATCHES of each mask."""
    table, found = leads.reset_index(), {}
    columns = table[["chance", *_VALUES, "is_choice", "at_0", "at_1"]].to_numpy(float)
    for (group, low, high), rows in table.groupby(["group", *_MASK]).indices.items():
        chance, value, least, most, is_choice, *anchors = columns[rows].T
        at_0, at_1 = np.mean(anchors, axis=1)
        first, last = _crossing(chance, value, at_0, at_1)
        if is_choice.any():  # beyond the chances on offer, they never switched
            is_open = first < last and first <= chance[0], first < last and last >= chance[-1]
            ends = [
                0.0 if is_open[0] or first < chance[0] else min(first, chance[-1]),
                1.0 if is_open[1] or last > chance[-1] else max(last, chance[0]),
            ]
        else:
            ends = [
                _crossing(chance, bound, *np.add([at_0, at_1], np.mean(bound - value)))[end]
                for end, bound in enumerate([least, most])
            ]
        found[group, low, high] = first, last, *ends
    index = pd.MultiIndex.from_tuples(found, names=["group", *_MASK])
    return pd.DataFrame(list(found.values()), index, _MATCHES)


def _crossing(chance: Floats, lead: Floats, at_0: float, at_1: float) -> tuple[float, float]:
    """Return the first and the last chance at which a falling curve through the leads is 0."""
    lead = isotonic_regression(lead, increasing=False).x.round(9)
    chance, lead = np.r_[0, chance, 1], np.r_[max(at_0, lead[0]), lead, min(at_1, lead[-1])]
    if (lead == 0).any():
        return chance[lead == 0][0], chance[lead == 0][-1]
    at = np.interp(0, -lead, chance)
    return at, at
