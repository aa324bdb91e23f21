"""The lottery table: the checks on what each trial offered."""

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.lottery import answers
from ambiguity_fit.lottery.candidates import check_candidates
from ambiguity_fit.lottery.chance_lists import with_any_chance, without_chance
from ambiguity_fit.lottery.columns import (
    AMOUNTS,
    CANDIDATES,
    COLUMNS,
    DECIMALS,
    RESPONSES,
    SAME_CHANCE,
    SIDES,
    SWITCH,
    bets,
    check_chance,
    is_masked,
    label,
)
from ambiguity_fit.lottery.draws import check_draws, describe_draws, join_draws
from ambiguity_fit.lottery.events import describe_events, join_events, with_event_masks
from ambiguity_fit.lottery.feedback import check_feedback, describe_feedback
from ambiguity_fit.lottery.intervals import (
    answer_columns,
    check_intervals,
    check_rounding,
    with_numbers,
)
from ambiguity_fit.lottery.ladders import has_inner, refuse_further_outcomes, with_ends
from ambiguity_fit.lottery.lists import collapse
from ambiguity_fit.lottery.outcomes import check_worded, outcome_words
from ambiguity_fit.lottery.reference import check_reference, join_reference
from ambiguity_fit.lottery.source_columns import join_sources
from ambiguity_fit.lottery.stated import describe_stated, scales_shown
from ambiguity_fit.tables.cells import is_blank, name_key
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tables.rows import PLACE, Rows
from ambiguity_fit.tables.schema import FILL_IN, Schema, lookalike, refuse_lookalike, require


def _tidy(rows: Rows) -> Rows:
    rows = check_intervals(rows)
    if not answer_columns(rows):
        meant = next((name for name in RESPONSES if lookalike(rows, name, COLUMNS)), "choice")
        require(rows, meant, COLUMNS, "The answers go in one of ce, matching_p or choice.")
    asked = _answered(rows)
    _refuse_two_answers(with_numbers(rows), asked)
    _refuse_stray_answers(with_numbers(rows), asked.any(axis="columns"))
    rows = _stimuli(rows, asked)
    answers.check(rows)
    return rows


def _answered(rows: Rows) -> pd.DataFrame:
    """For each kind of answer that the rows have a column for, which of them give one."""
    given = answer_columns(rows).items()
    return pd.DataFrame({name: rows.frame[cols].notna().any(axis=1) for name, cols in given})


def _design(rows: Rows) -> Rows:
    rows = check_intervals(rows)
    response = _responses_asked(rows)
    asked = pd.DataFrame({name: response == name for name in response.unique()})
    if SWITCH in asked:
        same = rows.frame.get(SAME_CHANCE, pd.Series(0.0, rows.frame.index))
        rows = rows.assign(**{SAME_CHANCE: same.fillna(0.0).where(asked[SWITCH])})
    rows = _stimuli(rows, asked)
    # Any answers that are present show the rounding and the lists that were used.
    rows = rows.assign(**scales_shown(rows.frame))
    given = [name for columns in answer_columns(rows).values() for name in columns]
    return _join(rows.without(*given).assign(response=response))


def _responses_asked(rows: Rows) -> pd.Series:
    """Which response each row of a trial list calls for."""
    if header := next((name for name in rows.columns if name_key(name) == "response"), None):
        response = rows[header].map(name_key)
        rows.refuse(~response.isin(RESPONSES), header, f"Use one of {listed(RESPONSES)}.")
        return response
    answered = _answered(rows)
    present = list(answered)
    if len(present) == 1:
        return pd.Series(present[0], index=rows.frame.index, dtype="str")
    if not present:
        refuse_lookalike(rows, "ref_prize", COLUMNS)
        refuse_lookalike(rows, "prize", COLUMNS)
    signs = {
        SWITCH: [SAME_CHANCE],
        "choice": ["ref_prize", "ref_outcome_1"],
        "ce": ["prize", "outcome_1"],
    }
    possible = [name for name in signs if name in present or not present]
    fallback = "matching_p" if "matching_p" in present or not present else "ce"
    conditions = [answered[name] for name in present] + [
        rows.frame.filter(signs[k]).notna().any(axis="columns") for k in possible
    ]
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
    """Refuse a misspelt answer column, whose trials would otherwise count as missed."""
    for name in RESPONSES:
        if header := lookalike(rows, name, COLUMNS):
            filled = ~is_blank(rows[header])
            if filled.any() and not (filled & answered).any():
                refuse_lookalike(rows, name, COLUMNS)


def _stimuli(rows: Rows, asked: pd.DataFrame) -> Rows:
    """Check what was offered. `asked` says for each response which rows need its columns."""
    for name in ("urn", "bet_on"):
        refuse_lookalike(rows, name, COLUMNS)
    rows = _mask(with_any_chance(with_event_masks(with_ends(check_draws(rows)))))
    refuse_further_outcomes(rows)
    rows = _outcomes(rows, asked)
    if "matching_p" in asked and (is_many := asked["matching_p"] & has_inner(rows.frame)).any():
        raise InputError(f"{rows.where(is_many)}: a matching_p is for a lottery of two outcomes.")
    check_rounding(rows, asked)
    if len((compared := asked.filter(["choice", SWITCH])).columns):
        rows = check_reference(rows, compared.any(axis="columns"))
    elif "ref_p_low" in rows or "ref_p_high" in rows:
        rows = check_reference(rows, pd.Series(False, rows.frame.index))
    return rows


def _mask(rows: Rows) -> Rows:
    if "p_low" in rows or "p_high" in rows or "p" not in rows:
        by_edges = "p_low" in rows or "p_high" in rows or lookalike(rows, "p_low", COLUMNS)
        for name in ("p_low", "p_high") if by_edges else ("p",):
            require(rows, name, COLUMNS, "Give p_low with p_high, or p with ambiguity.")
            check_chance(rows, name)
        low, high = rows["p_low"].round(DECIMALS), rows["p_high"].round(DECIMALS)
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
    check_chance(rows, "p")
    check_chance(rows, "ambiguity")
    low = (rows["p"] - rows["ambiguity"] / 2).round(DECIMALS)
    high = (rows["p"] + rows["ambiguity"] / 2).round(DECIMALS)
    rows.refuse(
        (low < 0) | (high > 1),
        "p",
        "The mask, p plus and minus half the ambiguity, then reaches outside 0 to 1. On a masked "
        "trial p is the middle of the mask, usually 0.5. Otherwise give p_low and p_high.",
    )
    return low, high


def _refuse_signs_of_ambiguity(rows: Rows) -> None:
    """Refuse hints of a mask in a file with only `p`, where every trial is read as a known risk."""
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


def _outcomes(rows: Rows, asked: pd.DataFrame) -> Rows:
    if "prize" not in rows:
        if list(asked) != ["matching_p"] and ("matching_p" not in asked or _priced(asked).any()):
            require(rows, "prize", COLUMNS)
        if "other" in rows:
            require(rows, "prize", COLUMNS, "It goes with the column 'other'.")
        return rows
    needed = _priced(asked) if "matching_p" in asked else True
    rows.refuse(rows["prize"].isna() & needed, "prize", f"Each trial needs it. {FILL_IN}")
    refuse_lookalike(rows, "other", COLUMNS)
    if "other" not in rows:
        rows = rows.assign(other=np.where(rows.filled("prize"), 0.0, np.nan))
    rows.refuse(rows.filled("prize") & ~rows.filled("other"), "other", FILL_IN)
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


def _join(rows: Rows) -> Rows:
    rows = join_events(join_sources(without_chance(join_reference(join_draws(rows)))))
    for name in ("urn", "bet_on"):
        _check_labelled(rows, name)
    if "bet_on" in rows or "ref_bet_on" in rows:
        _check_two_colours(bets(rows.frame))
    check_feedback(rows)
    if CANDIDATES in rows:
        check_candidates(rows)
    return rows


def _in_session(frame: pd.DataFrame) -> pd.Series:
    """Recognise the files of the browser study and of adaptive sessions."""
    marked = label(frame, CANDIDATES) != ""
    if {"trial", "lottery_side", "rt"} <= set(frame):
        marked |= frame["lottery_side"].isin(["left", "right"])
    if not marked.any():
        return marked
    return marked.groupby([frame[PLACE], frame["subject"]], sort=False).transform("any")


def _check_labelled(rows: Rows, name: str) -> None:
    """If one masked option names its urn or colour, they all must."""
    masked = {side + name: is_masked(rows.frame, side) for side in SIDES}
    if not any(column in rows and needed.any() for column, needed in masked.items()):
        return
    for column, needed in masked.items():
        if needed.any():
            require(rows, column, COLUMNS, "One masked option has it, so the other needs it too.")
            problem = f"Only a trial whose chance is known may leave it blank. {FILL_IN}"
            rows.refuse(needed & ~rows.filled(column), column, problem)


def _check_two_colours(masked: pd.DataFrame) -> None:
    for urn, trials in masked.groupby("urn"):
        colours = trials["bet_on"].value_counts().index
        if len(colours) > 2:
            odd = trials["bet_on"] == colours[-1]
            raise InputError(
                f"{Rows(trials).where(odd)}: column '{trials['side'][odd].iloc[0]}bet_on' is "
                f"{colours[-1]!r}, which gives {f'urn {urn!r}' if urn else 'the urn'} "
                f"{len(colours)} colours ({listed(sorted(colours))}), and an urn has two. Mend "
                "the spelling, or tell the urns apart in the column 'urn'."
            )


def _describe(table: pd.DataFrame) -> list[str]:
    masked = table[is_masked(table)]
    masks = masked[["p_low", "p_high"]].drop_duplicates().sort_values(["p_low", "p_high"])
    edges = listed(f"{low:g}-{high:g}" for low, high in masks.itertuples(index=False))
    lines = [
        f"{counted(len(masks), 'mask')} on {counted(len(masked), 'trial')}"
        f"{f' ({edges})' if edges else ''}, and a known chance on {len(table) - len(masked):,}."
    ]
    for name, title in (("urn", "Urns"), ("bet_on", "Colours bet on")):
        if labels := sorted(set(bets(table)[name]) - {""}):
            lines.append(f"{title}: {listed(labels)}.")
    if words := outcome_words(table):
        lines.append(f"Outcomes, from worst to best: {listed(words, len(words))}.")
    if (many := has_inner(table)).any():
        lines.append(f"In {counted(many.sum(), 'trial')}, an option has more than two outcomes.")
    lines += describe_events(table) + describe_draws(table) + describe_feedback(table)
    return lines + describe_stated(table) + answers.describe(table)


SCHEMA = Schema(
    task="lottery",
    worded=tuple(AMOUNTS),
    check_worded=check_worded,
    columns=COLUMNS,
    tidy=_tidy,
    join=_join,
    design=_design,
    describe=_describe,
    warnings=answers.warnings,
    failures={"dominated": answers.dominated, "catch": answers.failed_catch},
    collapse=collapse,
    in_session=_in_session,
)
