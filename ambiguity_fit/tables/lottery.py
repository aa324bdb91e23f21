"""The lottery table: its columns, and the checks on what each trial offered."""

import re

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables import lottery_answers
from ambiguity_fit.tables.cells import is_blank, name_key, parse_numbers
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import (
    SUBJECT,
    Column,
    Schema,
    lookalike,
    refuse_lookalike,
    require,
)

_REFERENCE = "(ref|reference|fix|fixed|safe|sure|certain)"
_CHANCE = "(p|pr|prob|probs|probability|chance|per|pct|percent)"
_AMOUNT = "(prize|amount|amt|val|vals|value|reward|money|mon|payoff|magnitude)"

COLUMNS = {
    "subject": SUBJECT,
    "urn": Column("which belief applies", "label", "urn(s|id|name|type|label|no|nr)"),
    "bet_on": Column("the colour that wins", "label", "(bet|bets|win|winning)(on)?colou?r"),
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
    "prize": Column(
        "what the lottery pays", also_called=f"(win|lot|lottery|gamble)?{_AMOUNT}(var)?"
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
    "ref_other": Column(
        "what the reference option pays otherwise",
        also_called=f"{_REFERENCE}other|other{_REFERENCE}",
    ),
    "ce": Column("the sure amount that is as good as the lottery", "response", "ces|certaintyeq.*"),
    "matching_p": Column(
        "the known chance that is as good as the masked one",
        "response",
        f"match(ing)?{_CHANCE}|mp",
        "share",
    ),
    "choice": Column(
        "1 for the lottery, 0 for the reference option",
        "response",
        "resp|response|answer|decision|chosen|chose.*",
        "binary",
    ),
    "catch_answer": Column("the right choice on a catch trial", scale="binary"),
}
RESPONSES = ("ce", "matching_p", "choice")
_REFERENCE_DEFAULTS = {"ref_p": 1.0, "ref_other": 0.0}

# Columns that change what a trial means, in ways that no agent models.
_NOT_MODELLED = re.compile(r"(n|num)?(draws|hits)|ref(plow|phigh|urn|beton|ambiguity)")
_DECIMALS = 12
_FILL_IN = "Fill it in, or give the column a `default` in a layout."
_NEVER_GUESSED = (
    "The reference option is never guessed. For a sure 5, use --set ref_prize=5; "
    "for a 50% chance of 5, add --set ref_p=0.5."
)


def _tidy(rows: Rows) -> Rows:
    if not any(name in rows for name in RESPONSES):
        meant = next((name for name in RESPONSES if lookalike(rows, name, COLUMNS)), "choice")
        require(rows, meant, COLUMNS, "The answers go in one of ce, matching_p or choice.")
    asked = pd.DataFrame({name: rows.filled(name) for name in RESPONSES if name in rows})
    _refuse_two_answers(rows, asked)
    _refuse_stray_answers(rows, asked.any(axis="columns"))
    rows = _stimuli(rows, asked)
    lottery_answers.check(rows)
    return rows


def _design(rows: Rows) -> Rows:
    response = _responses_asked(rows)
    asked = pd.DataFrame({name: response == name for name in response.unique()})
    rows = _stimuli(rows.without(*RESPONSES), asked).assign(response=response)
    return _join(rows)


def _responses_asked(rows: Rows) -> pd.Series:
    """Which response each row of a trial list calls for."""
    if header := next((name for name in rows.columns if name_key(name) == "response"), None):
        response = rows[header].map(name_key)
        rows.refuse(~response.isin(RESPONSES), header, f"Use one of {listed(RESPONSES)}.")
        return response
    present = [name for name in RESPONSES if name in rows]
    if len(present) == 1:
        return pd.Series(present[0], index=rows.frame.index, dtype="str")
    if not present:
        refuse_lookalike(rows, "ref_prize", COLUMNS)
        refuse_lookalike(rows, "prize", COLUMNS)
    signs = {"choice": "ref_prize", "ce": "prize"}
    possible = [name for name in signs if name in present or not present]
    fallback = "matching_p" if "matching_p" in present or not present else "ce"
    conditions = [rows.filled(name) for name in present + [signs[name] for name in possible]]
    response = np.select(conditions, present + possible, fallback)
    return pd.Series(response, index=rows.frame.index, dtype="str")


def _refuse_two_answers(rows: Rows, asked: pd.DataFrame) -> None:
    twice = asked.sum(axis="columns") > 1
    if twice.any():
        first, second, *_ = asked.columns[asked[twice].iloc[0]]
        rows.refuse(
            twice & asked[first] & asked[second],
            first,
            f"These rows also have an answer in {second!r}, and a trial has only one. "
            "Put each answer in a row of its own, or --ignore one of the columns.",
        )


def _refuse_stray_answers(rows: Rows, answered: pd.Series) -> None:
    """In a file that mixes responses, a misspelt one would turn its trials into missed ones."""
    for name in RESPONSES:
        if header := lookalike(rows, name, COLUMNS):
            filled = ~is_blank(rows[header])
            if filled.any() and not (filled & answered).any():
                refuse_lookalike(rows, name, COLUMNS)


def _stimuli(rows: Rows, asked: pd.DataFrame) -> Rows:
    """Check what was offered. `asked` says for each response which rows need its columns."""
    _refuse_not_modelled(rows)
    for name in ("urn", "bet_on"):
        refuse_lookalike(rows, name, COLUMNS)
    rows = _outcomes(_mask(rows), asked)
    if "choice" in asked:
        rows = _reference(rows, asked["choice"])
    return rows


def _refuse_not_modelled(rows: Rows) -> None:
    for name in rows.columns:
        if _NOT_MODELLED.fullmatch(name_key(name).replace("_", "")):
            rows.refuse(
                ~is_blank(rows[name]) & (parse_numbers(rows[name], ".") != 0),
                name,
                "Draws from the urn and masked reference options are not modelled, so these "
                "trials would be misread. Leave them out with [keep] or [drop] in a layout "
                f"or, if the column means something else, add --ignore {name!r}.",
            )


def _mask(rows: Rows) -> Rows:
    if "p_low" in rows or "p_high" in rows or "p" not in rows:
        by_edges = "p_low" in rows or "p_high" in rows or lookalike(rows, "p_low", COLUMNS)
        for name in ("p_low", "p_high") if by_edges else ("p",):
            require(rows, name, COLUMNS, "Give p_low with p_high, or p with ambiguity.")
            _check_chance(rows, name)
        low, high = rows["p_low"].round(_DECIMALS), rows["p_high"].round(_DECIMALS)
        rows.refuse(low > high, "p_low", "That is above p_high. Are the two edges swapped?")
        if "p" in rows and "ambiguity" in rows:
            apart = (rows["p"] - (low + high) / 2).abs() + (rows["ambiguity"] - (high - low)).abs()
            problem = (
                "With ambiguity, that is another mask than p_low to p_high. --ignore one pair."
            )
            rows.refuse(apart > 1e-6, "p", problem)
            rows = rows.without("p", "ambiguity")
    else:
        low, high = _edges_from_middle(rows)
        rows = rows.without("p", "ambiguity")
    return rows.assign(p_low=low.clip(0, 1) + 0.0, p_high=high.clip(0, 1) + 0.0)  # no -0.0


def _edges_from_middle(rows: Rows) -> tuple[pd.Series, pd.Series]:
    if "ambiguity" not in rows:
        _refuse_signs_of_ambiguity(rows)
        rows = rows.assign(ambiguity=0.0)
    _check_chance(rows, "p")
    _check_chance(rows, "ambiguity")
    low = (rows["p"] - rows["ambiguity"] / 2).round(_DECIMALS)
    high = (rows["p"] + rows["ambiguity"] / 2).round(_DECIMALS)
    rows.refuse(
        (low < 0) | (high > 1),
        "p",
        "The mask, p plus and minus half the ambiguity, then reaches outside 0 to 1. On a masked "
        "trial p is the middle of the mask, usually 0.5. Otherwise give p_low and p_high.",
    )
    return low, high


def _refuse_signs_of_ambiguity(rows: Rows) -> None:
    """With `p` alone every trial is a known risk, which must not happen by accident."""
    for name in ("ambiguity", "p_low", "p_high"):
        refuse_lookalike(rows, name, COLUMNS)
    for name in rows.columns:
        if name not in COLUMNS:
            rows.refuse(
                rows[name].str.match(r"amb(ig.*)?$", case=False),
                name,
                "No column says how wide the mask was on these trials. Name it with "
                "--column ambiguity=YOURS or, if every chance was known, add --set ambiguity=0.",
            )


def _check_chance(rows: Rows, name: str, needed: pd.Series | bool = True) -> None:
    values = rows[name].round(_DECIMALS)
    rows.refuse(values.isna() & needed, name, f"Each trial needs it. {_FILL_IN}")
    rows.refuse(
        values < 0,
        name,
        "It must be from 0 to 1. If that is a code for no value, list it under `missing` in a "
        "layout.",
    )
    rows.refuse(
        values > 1,
        name,
        "It must be from 0 to 1. If it is in percent, divide it by 100, in a layout with "
        f'{name} = {{ from = "YOURS", divide_by = 100 }}.',
    )


def _outcomes(rows: Rows, asked: pd.DataFrame) -> Rows:
    if "prize" not in rows:
        if list(asked) != ["matching_p"] and ("matching_p" not in asked or _priced(asked).any()):
            require(rows, "prize", COLUMNS)
        if "other" in rows:
            require(rows, "prize", COLUMNS, "It goes with the column 'other'.")
        return rows
    needed = _priced(asked) if "matching_p" in asked else True
    rows.refuse(rows["prize"].isna() & needed, "prize", f"Each trial needs it. {_FILL_IN}")
    refuse_lookalike(rows, "other", COLUMNS)
    if "other" not in rows:
        rows = rows.assign(other=np.where(rows.filled("prize"), 0.0, np.nan))
    rows.refuse(rows.filled("prize") & ~rows.filled("other"), "other", _FILL_IN)
    if "ce" in asked:
        rows.refuse(
            asked["ce"] & (rows["prize"] == rows["other"]),
            "prize",
            "That equals 'other', so this is a sure amount and its certainty equivalent says "
            "nothing. Leave these rows out with [drop] in a layout.",
        )
    return rows


def _priced(asked: pd.DataFrame) -> pd.Series:
    return asked.drop(columns="matching_p").any(axis="columns")


def _reference(rows: Rows, is_choice: pd.Series) -> Rows:
    if "ref_prize" not in rows and not is_choice.any():
        rows = rows.assign(ref_prize=np.nan)
    require(rows, "ref_prize", COLUMNS, _NEVER_GUESSED)
    for name, default in _REFERENCE_DEFAULTS.items():
        refuse_lookalike(rows, name, COLUMNS)
        if name not in rows:
            rows = rows.assign(**{name: default})
    for name in ("ref_prize", "ref_other"):
        rows.refuse(is_choice & ~rows.filled(name), name, f"Each choice needs it. {_FILL_IN}")
    _check_chance(rows, "ref_p", is_choice)
    return rows.assign(ref_p=rows["ref_p"].clip(0, 1))


def _join(rows: Rows) -> Rows:
    masked = rows["p_low"] < rows["p_high"]
    for name in ("urn", "bet_on"):
        if name in rows:
            rows.refuse(
                masked & ~rows.filled(name),
                name,
                f"Only a trial whose chance is known may leave it blank. {_FILL_IN}",
            )
    if "bet_on" in rows:
        _check_two_colours(rows.frame[masked])
    # Files without choices, joined to files with them, have no reference option.
    defaults = {name: value for name, value in _REFERENCE_DEFAULTS.items() if name in rows}
    return rows.assign(**{name: rows[name].fillna(value) for name, value in defaults.items()})


def _check_two_colours(masked: pd.DataFrame) -> None:
    by_urn = masked.groupby("urn") if "urn" in masked else [(None, masked)]
    for urn, trials in by_urn:
        colours = trials["bet_on"].value_counts().index
        if len(colours) > 2:
            which = "the urn" if urn is None else f"urn {urn!r}"
            raise InputError(
                f"{Rows(trials).where(trials['bet_on'] == colours[-1])}: column 'bet_on' is "
                f"{colours[-1]!r}, which gives {which} {len(colours)} colours "
                f"({listed(sorted(colours))}), and an urn has two. Mend the spelling, or tell "
                "the urns apart in the column 'urn'."
            )


def _describe(table: pd.DataFrame) -> list[str]:
    masked = table[table["p_low"] < table["p_high"]]
    masks = masked[["p_low", "p_high"]].drop_duplicates().sort_values(["p_low", "p_high"])
    edges = listed(f"{low:g}-{high:g}" for low, high in masks.itertuples(index=False))
    lines = [
        f"{counted(len(masks), 'mask')} on {counted(len(masked), 'trial')}"
        f"{f' ({edges})' if edges else ''}, and a known chance on {len(table) - len(masked):,}."
    ]
    for name, title in (("urn", "Urns"), ("bet_on", "Colours bet on")):
        if name in table and len(masked):
            lines.append(f"{title}: {listed(sorted(masked[name].dropna().unique()))}.")
    return lines + lottery_answers.describe(table)


SCHEMA = Schema(
    task="lottery",
    columns=COLUMNS,
    tidy=_tidy,
    join=_join,
    design=_design,
    describe=_describe,
    warnings=lottery_answers.warnings,
    failures={"dominated": lottery_answers.dominated, "catch": lottery_answers.failed_catch},
)
