"""Checks of lottery answers for wrong coding, wrong units and dominated choices."""

import itertools

import numpy as np
import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.lottery.candidates import is_adaptive
from ambiguity_fit.lottery.columns import AMOUNTS, IN_LIST, SWITCH, is_masked
from ambiguity_fit.lottery.draws import seen_draws
from ambiguity_fit.lottery.intervals import with_numbers
from ambiguity_fit.lottery.ladders import has_inner, ladder_means
from ambiguity_fit.lottery.stated import as_numbers, given_intervals
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tables.reversals import reversal_warnings
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import if_percent

# How far past either end an answer may lie and be censored, as a share of the whole scale.
_OVERSHOOT = 0.5
_IF_A_CODE = "If it is a code for a missed trial, list it under `missing` in a layout."
_WHICH_CHANCE = "Check that the mask is on the chance of the prize, for the colour that was bet on."


def check(rows: Rows) -> None:
    """Refuse answers in another coding or unit."""
    for name in ("choice", "catch_answer"):
        if name in rows:
            rows.refuse(
                rows[name].between(0, 1, inclusive="neither") & (rows[name].nunique() > 3),
                name,
                "These look like the shares of people or of trials that chose the lottery. Such "
                "rates cannot be fitted. Give a row for each single choice, with 1 or 0.",
            )
            rows.refuse(
                rows.filled(name) & ~rows[name].isin([0, 1]),
                name,
                "Use 1 for the lottery and 0 for the reference option. Say which is which in a "
                f'layout, for example {name} = {{ from = "YOURS", recode = {{ 1 = 1, 2 = 0 }} }}, '
                f"or with `same_as` if it is the side that was pressed. {_IF_A_CODE}",
            )
    if IN_LIST in rows:
        problem = "Use 1 for a row of a price list, and 0 for a choice that was made by itself."
        rows.refuse(rows.filled(IN_LIST) & ~rows[IN_LIST].isin([0, 1]), IN_LIST, problem)
    is_interval = ~rows.filled("ce")
    rows = with_numbers(rows)
    if rows.filled("matching_p").any():
        rows.refuse(
            _far_outside(rows["matching_p"]),
            "matching_p",
            f"It is a chance from 0 to 1. {if_percent('matching_p')} {_IF_A_CODE}",
        )
        if "prize" in rows:
            _check_matching_of_losses(rows)
    if rows.filled(SWITCH).any():
        problem = f"It is a chance from 0 to 1. {if_percent(SWITCH)} {_IF_A_CODE}"
        rows.refuse(_far_outside(rows[SWITCH]), SWITCH, problem)
    if rows.filled("ce").any():
        _check_unit_of_ce(rows, is_interval)


def _far_outside(share: pd.Series) -> pd.Series:
    return (share < -_OVERSHOOT) | (share > 1 + _OVERSHOOT)


def _check_matching_of_losses(rows: Rows) -> None:
    answer = rows["matching_p"].where(rows["prize"] < rows["other"])
    low, high = rows["p_low"], rows["p_high"]
    # Measure from the whole mask, not its middle, so that no ambiguity attitude looks miscoded.
    from_prize = (answer - answer.clip(low, high)).abs()
    from_better = (answer - answer.clip(1 - high, 1 - low)).abs()
    follows_prize = from_better - from_prize > 0.1
    if follows_prize.sum() >= max(3, 3 * (from_prize - from_better > 0.1).sum()):
        rows.refuse(
            follows_prize,
            "matching_p",
            "Where prize is below other (a loss), matching_p is the chance of the better "
            "outcome, 'other', but these answers follow the chance of the loss. "
            "Give 1 minus each answer on the loss trials.",
        )


def _check_unit_of_ce(rows: Rows, is_interval: pd.Series) -> None:
    ce, answered = rows["ce"], rows.filled("ce")
    fix = (
        "Give it in the unit of the prize, with `divide_by` in a layout if need be. "
        "If it is a share of the prize, read it as a matching chance: --column matching_p=ce."
    )
    outside = _far_outside((ce - rows["other"]) / (rows["prize"] - rows["other"]))
    rows.refuse(
        # One list may serve small and large prizes alike, and a few people switch far too late.
        outside & (~is_interval | (outside[answered].mean() > 0.25)),
        "ce",
        f"That is far outside what the lottery can pay, from other to prize. {fix} {_IF_A_CODE}",
    )
    worth = expected_value(rows.frame)[answered].abs()
    looks_like_shares = ce.abs().max() <= 1.2 and worth.max() >= 2.5
    if ce.abs().max() > 0 and (looks_like_shares or ce.abs().sum() < 0.05 * worth.sum()):
        prize = rows["prize"][answered].abs().max()
        problem = f"No answer is above {ce.abs().max():g}, yet the prize reaches {prize:g}. {fix}"
        rows.refuse(answered, "ce", problem)


def _middle(table: pd.DataFrame) -> pd.Series:
    """Estimate the chance as the mask's middle, updated by any draws with a prior weight of two."""
    seen = seen_draws(table)
    middle = (table["p_low"] + table["p_high"] + seen["hits"]) / (2 + seen["draws"])
    return middle.clip(table["p_low"], table["p_high"])


def expected_value(table: pd.DataFrame) -> pd.Series:
    of_two = table["other"] + _middle(table) * (table["prize"] - table["other"])
    return ladder_means(table, "").fillna(of_two)


def reference_value(table: pd.DataFrame) -> pd.Series:
    of_two = table["ref_other"] + table["ref_p"] * (table["ref_prize"] - table["ref_other"])
    return ladder_means(table, "ref_").fillna(of_two)


def _reference_edges(table: pd.DataFrame) -> list[str]:
    return ["ref_p_low", "ref_p_high"] if "ref_p_low" in table else ["ref_p"]


def _answered(table: pd.DataFrame, response: str) -> pd.DataFrame:
    return table[table[response].notna()] if response in table else table.iloc[:0]


def describe(table: pd.DataFrame) -> list[str]:
    """Count the choices, and show the reference option that they were read with."""
    if not len(choices := _answered(table, "choice")):
        return []
    options = choices[["ref_prize", "ref_other", *_reference_edges(table)]].drop_duplicates()
    prize, other, *edges = options.iloc[0]
    prize, other = (pay if isinstance(pay, str) else f"{pay:g}" for pay in (prize, other))
    chance = " to ".join(dict.fromkeys(f"{100 * edge:g}" for edge in edges))
    reference = f"a {chance}% chance of {prize}, else {other}"
    if len(options) > 1 or has_inner(choices).any():
        reference = f"{len(options):,} reference options"
        if masked := is_masked(choices, "ref_").sum():
            reference += f", masked on {counted(masked, 'trial')}"
    elif chance == "100":
        reference = f"a sure {prize}"
    chosen = f"the lottery was chosen in {choices['choice'].mean():.1%}"
    return [f"{counted(len(choices), 'choice')} against {reference}; {chosen}."]


def warnings(table: pd.DataFrame) -> list[str]:
    """Signs of reversed coding or odd units that are not plain enough to refuse."""
    signs, table = [], as_numbers(table)
    if 0 < table["p_high"].max() <= 0.01 and not has_inner(table).any():
        signs.append("No chance is above 0.01. Were they divided by 100 once too often?")
    elif 0 < (table["p_high"] - table["p_low"]).max() <= 0.01 + 1e-9:
        signs.append("No mask is wider than 0.01. Was it divided by 100 once too often?")
    if len(trials := _answered(table, "choice")):
        only_choices = len(trials) == len(given_intervals(table))
        # Adaptive trials lie near indifference, so choices need not follow a lottery's worth.
        fixed = trials[~is_adaptive(table)[trials.index]]
        dominance = _dominance_warnings(trials, only_choices)
        signs += dominance or (_choice_warnings(fixed) if len(fixed) else [])
    if len(trials := _answered(table, "ce")):
        signs += _ce_warnings(trials)
    if len(trials := _answered(table, "matching_p")):
        chance = _middle(trials)
        if "prize" in trials:
            chance = chance.mask(trials["prize"] < trials["other"], 1 - chance)
        symptom = "matching_p falls as the better outcome gets likelier"
        trend = _trend(trials["subject"], chance, trials["matching_p"])
        signs += _reversed(trend, len(trials), symptom, _WHICH_CHANCE)
        if 0 < trials["matching_p"].max() <= 0.02 < chance.max() / 10:
            signs.append("No matching_p is above 0.02. Was it divided by 100 once too often?")
    return signs


def _dominance_warnings(trials: pd.DataFrame, only_choices: bool) -> list[str]:
    """Warn if lotteries that cannot lose are often refused, or if no choice is a trade-off."""
    ahead, behind = _leads(trials)
    worse = trials[["prize", "other"]].min(axis=1)
    cannot_lose = ahead & ~behind & (worse >= trials["ref_prize"]) & (worse > 0)
    refused = 1 - trials["choice"][cannot_lose]
    signs = []
    # Reversed coding would refuse nearly all of them, and has a warning of its own.
    if (
        len(refused) >= 10
        and refused.mean() > 0.25
        and (refused.mean() < 0.9 or cannot_lose.mean() > 0.5)
    ):
        signs.append(
            "A lottery that cannot lose, since even its worse outcome is as good as the "
            f"reference, is refused {refused.mean():.0%} of the time. If a loss is logged as a "
            "positive amount, make it negative in a layout, as in "
            'other = { from = "YOURS", divide_by = -1 }.'
        )
    elif only_choices and not (ahead & behind).any():
        signs.append(
            "No trial is a trade-off: in each, one option is at least as good whatever happens. "
            "Such choices say nothing about attitudes, however many people make them. Check the "
            "columns prize, other, ref_prize and ref_p."
        )
    return signs


def _choice_warnings(trials: pd.DataFrame) -> list[str]:
    worth, reference = expected_value(trials), reference_value(trials)
    advantage = ((worth - reference) / (worth.abs() + reference.abs())).fillna(0)
    advice = "Check that choice is 1 for the lottery, and is not the side or key that was pressed."
    symptom = "the lottery is chosen less as it gets better"
    correlation, by_subject = trend = _trend(trials["subject"], advantage, trials["choice"])
    of_losses = " If the amounts are losses, make them negative." if correlation < 0 else ""
    signs = _reversed(trend, len(trials), symptom, advice + of_losses)
    if not signs and len(trials) >= 200 and correlation < 0.1 and (by_subject.dropna() < 3).all():
        signs.append(f"Choices hardly depend on how good the lottery is. {advice}")
    ratio = (worth / reference).abs().replace([0, np.inf], np.nan).median()
    if ratio > 10 or ratio < 0.1:
        signs.append(
            f"The typical lottery is worth {ratio:.3g} times its reference option. "
            "Check that prize and ref_prize are in the same unit."
        )
    return signs


def _ce_warnings(trials: pd.DataFrame) -> list[str]:
    share = (trials["ce"] - trials["other"]) / (trials["prize"] - trials["other"])
    symptom = "ce moves away from the prize as the prize gets likelier"
    trend = _trend(trials["subject"], _middle(trials), share)
    signs = _reversed(trend, len(trials), symptom, _WHICH_CHANCE)
    outside = ((share < -0.05) | (share > 1.05)).mean()
    small = trials["ce"].abs().sum() < 0.3 * expected_value(trials).abs().sum()
    like_shares = trials["ce"].abs().max() <= 1 and trials["prize"].abs().max() >= 2
    if outside > 0.25 or small or like_shares:
        signs.append(
            f"ce runs from {trials['ce'].min():g} to {trials['ce'].max():g}, which is odd for "
            f"prizes of {listed(f'{prize:g}' for prize in sorted(trials['prize'].unique()))}. "
            "Check that both are in the same unit."
        )
    return signs


def _reversed(trend: tuple[float, pd.Series], count: int, symptom: str, advice: str) -> list[str]:
    correlation, by_subject = trend
    return reversal_warnings(correlation * np.sqrt(count) < -2, by_subject, symptom, advice)


def _trend(subject: pd.Series, merit: pd.Series, answer: pd.Series) -> tuple[float, pd.Series]:
    """Return the pooled within-subject correlation, and each subject's trend as a z-score."""
    pair = pd.DataFrame({"x": merit, "y": answer})
    x, y = (pair - pair.groupby(subject).transform("mean")).round(9).to_numpy().T
    terms = pd.DataFrame({"xy": x * y, "xx": x * x, "yy": y * y, "n": 1}, index=subject.index)
    sums = terms.groupby(subject, sort=False).sum()
    spread = np.sqrt(sums["xx"].sum() * sums["yy"].sum())
    overall = sums["xy"].sum() / spread if spread > 0 else np.nan
    return overall, sums["xy"] / np.sqrt(sums["xx"] * sums["yy"] / sums["n"])


def leads(amounts: np.ndarray, chances: np.ndarray, ref_chances: np.ndarray) -> np.ndarray:
    """For the lottery and the reference, whether it can be likelier to pay at least some amount.

    This tests first-order stochastic dominance at the edges of the masks. Trials are on the last
    axis. `amounts` has both outcomes of both options, and the other arguments have the edges of the
    chance of each option's first outcome.
    """

    def at_least(p: np.ndarray, first: int) -> np.ndarray:
        return p * (amounts[first] >= amounts) + (1 - p) * (amounts[first + 1] >= amounts)

    corners = itertools.product(chances, ref_chances)
    lead = np.vstack([at_least(p, 0) - at_least(ref_p, 2) for p, ref_p in corners])
    return np.stack([(lead > 1e-9).any(axis=0), (lead < -1e-9).any(axis=0)])


def _leads(table: pd.DataFrame) -> np.ndarray:
    columns = (AMOUNTS, ["p_low", "p_high"], _reference_edges(table))
    # Between more than two outcomes, no option is taken to dominate.
    return leads(*(table[names].to_numpy().T for names in columns)) | has_inner(table).to_numpy()


def dominated(table: pd.DataFrame) -> pd.Series:
    """Whether the worse option was chosen, on trials where one is worse for any hidden chance.

    Worse means stochastically dominated: never likelier to pay at least any amount, and
    sometimes less likely.
    """
    if "choice" not in table:
        return pd.Series(np.nan, index=table.index)
    ahead, behind = _leads(table)
    return table["choice"].mask(ahead, 1 - table["choice"]).where(ahead != behind)


def failed_catch(table: pd.DataFrame) -> pd.Series:
    """Whether the choice was wrong, on answered trials that have a `catch_answer`."""
    if "catch_answer" not in table or "choice" not in table:
        return pd.Series(np.nan, index=table.index)
    return (table["choice"] - table["catch_answer"]).abs()
