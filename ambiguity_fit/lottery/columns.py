"""The lottery table's columns, and what its two options have in common."""

from dataclasses import replace
from typing import Literal

import pandas as pd

from ambiguity_fit.tables.rows import LINE, PLACE, Rows
from ambiguity_fit.tables.schema import FILL_IN, SUBJECT, Column, if_percent
from ambiguity_fit.tables.words import HOW_TO_ORDER

_REFERENCE = "(ref|reference|fix|fixed|safe|sure|certain)"
_CHANCE = "(p|pr|prob|probs|probability|chance|per|pct|percent)"
_AMOUNT = "(prize|amount|amt|val|vals|value|reward|money|mon|payoff|magnitude)"
CANDIDATES = "adaptive_candidates"
IN_LIST, SAME_CHANCE, SWITCH = "in_list", "same_chance", "switch_p"
BLOCK, SEEN = "feedback_block", "seen_outcome"
MAX_OUTCOMES = 12
SIDES = ("", "ref_")  # how the columns of the lottery and of the reference option begin
_BY_OUTCOME: list[tuple[str, str, Literal["any", "share"]]] = [
    ("outcome", "{} outcome {}", "any"),
    ("chance", "the chance of {} outcome {}, or blank if it was hidden", "share"),
]


def _stated(name: str, stem: str, number: Column, other_stems: str) -> dict[str, Column]:
    """A stated value as one number, and as the two edges of an interval."""
    edges = {
        f"{stem}_{edge}": replace(
            number,
            meaning=f"the {word} edge of an interval for {name}; blank if it is open",
            also_called=f"({other_stems})({spellings})(bound)?",
            allows_near_names=True,
        )
        for edge, word, spellings in (
            ("low", "lower", "lo|low|lower|min|lb"),
            ("high", "upper", "hi|high|upper|max|ub"),
        )
    }
    return {name: replace(number, edges=tuple(edges)), **edges}


COLUMNS = {
    "subject": SUBJECT,
    "urn": Column("which belief applies", "label", "urn(s|id|name|type|label|no|nr)"),
    "bet_on": Column("the colour that wins", "label", "(bet|bets|win|winning)(on)?colou?r"),
    "event": Column(
        "the event that wins, or a union such as red+green", "label", allows_near_names=True
    ),
    "p_low": Column(
        "the lowest chance of the prize", also_called=f"{_CHANCE}(lo|lower|min)", scale="share"
    ),
    "p_high": Column(
        "the highest chance of the prize", also_called=f"{_CHANCE}(hi|upper|max)", scale="share"
    ),
    "p": Column(
        "the chance of the prize, or the middle of the mask",
        also_called=f"(win|lot|lottery)?{_CHANCE}(win|var)?|risk",
        scale="share",
    ),
    "ambiguity": Column(
        "the width of the mask, from 0 to 1",
        also_called="(is|p|pct|percent)?(amb|mask|cover|occlu).*|.*ambig.*|a|al|avar|width",
        scale="share",
    ),
    "draws": Column(
        "how many draws from the urn were seen", also_called="(n|num)draws", allows_near_names=True
    ),
    "hits": Column(
        "how many of the draws would have paid the prize",
        also_called="(n|num)hits",
        allows_near_names=True,
    ),
    "prize": Column(
        "what the lottery pays",
        # By itself, a value is as often a price, and a payoff is what was won.
        also_called=f"(?!(value|payoff)$)(win|lot|lottery|gamble)?{_AMOUNT}(var)?",
        if_not_a_number=HOW_TO_ORDER,
    ),
    "other": Column("what the lottery pays otherwise", also_called=f"other({_AMOUNT}|outcome)"),
    "ref_prize": Column(
        "what the reference option pays",
        also_called=f"{_REFERENCE}({_AMOUNT}|option)?|{_AMOUNT}{_REFERENCE}",
    ),
    "ref_p": Column(
        "the chance that the reference option pays",
        also_called=f"{_REFERENCE}{_CHANCE}|{_CHANCE}{_REFERENCE}",
        scale="share",
    ),
    "ref_p_low": Column(
        "the lowest chance that the reference option pays",
        also_called=f"{_REFERENCE}{_CHANCE}(low|lo|lower|min)",
        scale="share",
    ),
    "ref_p_high": Column(
        "the highest chance that the reference option pays",
        also_called=f"{_REFERENCE}{_CHANCE}(high|hi|upper|max)",
        scale="share",
    ),
    "ref_urn": Column(
        "which belief applies to the reference option",
        "label",
        f"{_REFERENCE}urn",
        allows_near_names=True,
    ),
    "ref_bet_on": Column(
        "the colour that wins the reference option", "label", f"{_REFERENCE}(beton|colou?r)"
    ),
    "ref_event": Column(
        "the event that wins the reference option", "label", allows_near_names=True
    ),
    "ref_source": Column(
        "whose attitude applies to the reference option, as source says for the lottery",
        "label",
        f"{_REFERENCE}source",
        allows_near_names=True,
    ),
    "ref_other": Column(
        "what the reference option pays otherwise",
        also_called=f"{_REFERENCE}other|other{_REFERENCE}",
    ),
    **{
        f"{side}{name}_{k}": Column(meaning.format(option, k), scale=scale, allows_near_names=True)
        for side, option in zip(SIDES, ("the lottery's", "the reference option's"), strict=True)
        for k in range(1, MAX_OUTCOMES + 1)
        for name, meaning, scale in _BY_OUTCOME
    },
    **_stated(
        "ce",
        "ce",
        Column("the sure amount that is as good as the lottery", "response", "ces|certaintyeq.*"),
        "ce",
    ),
    **_stated(
        "matching_p",
        "matching",
        Column(
            "the known chance that is as good as the masked one",
            "response",
            f"match(ing)?{_CHANCE}|mp",
            "share",
        ),
        f"match(ing)?{_CHANCE}?|mp",
    ),
    **_stated(
        SWITCH,
        "switch",
        Column(
            "the chance of the prize at which the two options are liked alike",
            "response",
            scale="share",
            allows_near_names=True,
        ),
        f"switch{_CHANCE}?",
    ),
    SAME_CHANCE: Column(
        "1 if the reference option has the lottery's chance, whatever that is",
        allows_near_names=True,
    ),
    "rounding": Column(
        "the step between the numbers that could be stated, in their unit", allows_near_names=True
    ),
    "list_values": Column(
        "the sure amounts or known chances of a price list", "list", allows_near_names=True
    ),
    "choice": Column(
        "1 for the lottery, 0 for the reference option",
        "response",
        "resp|response|answer|decision|chosen|chose.*",
        "binary",
        contrary_labels=r"\b(?:reference|fixed|safe|sure|certain|known)\b",
    ),
    IN_LIST: Column(
        "1 if the choice is a row of a price list, and 0 if it was made by itself",
        scale="binary",
        allows_near_names=True,
    ),
    BLOCK: Column(
        "the choices within which a person learns from what they see",
        "label",
        allows_near_names=True,
    ),
    SEEN: Column("what the lottery paid, if it was shown after the choice", allows_near_names=True),
    f"ref_{SEEN}": Column("the same for the reference option", allows_near_names=True),
    "catch_answer": Column("the right choice on a catch trial", scale="binary"),
    CANDIDATES: Column(
        "the trials that an adaptive session picked from, as it wrote them",
        "id",
        allows_near_names=True,
    ),
}
RESPONSES = ("ce", "matching_p", SWITCH, "choice")
STATED = ("ce", "matching_p", SWITCH)
EDGES = ("low", "high")
AMOUNTS = ["prize", "other", "ref_prize", "ref_other"]

DECIMALS = 12


def check_chance(rows: Rows, name: str, needed: pd.Series | bool = True) -> None:
    values = rows[name].round(DECIMALS)
    rows.refuse(values.isna() & needed, name, f"Each trial needs it. {FILL_IN}")
    rows.refuse(
        values < 0,
        name,
        "It must be from 0 to 1. If that is a code for no value, list it under `missing` in a "
        "layout.",
    )
    hint = if_percent(name)
    if rows.origins.get(name) == repr("@row"):
        hint = "@row counts the rows of the whole file. For each subject's own, use @position."
    rows.refuse(values > 1, name, f"It must be from 0 to 1. {hint}")


def is_masked(table: pd.DataFrame, side: str = "") -> pd.Series:
    """Whether one of the two options hides its chance, on each trial."""
    if f"{side}p_low" not in table:
        return pd.Series(False, table.index)
    return table[f"{side}p_low"] < table[f"{side}p_high"]


def label(table: pd.DataFrame, name: str) -> pd.Series:
    """A column of labels, which is empty text where it is blank or absent."""
    return table[name].fillna("") if name in table else pd.Series("", table.index)


def bets(table: pd.DataFrame) -> pd.DataFrame:
    """The `urn`, `bet_on` and `side` of every masked option."""
    options = (
        table.filter([PLACE, LINE]).assign(
            urn=label(table, f"{side}urn"), bet_on=label(table, f"{side}bet_on"), side=side
        )[is_masked(table, side)]
        for side in SIDES
    )
    return pd.concat(options, ignore_index=True)
