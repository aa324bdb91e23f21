"""Masked lotteries: from the tidy table to stimuli, and back."""

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tasks.base import Answerer, Task
from ambiguity_fit.tasks.lottery_designs import LOTTERY_DESIGNS

RESPONSES = ("ce", "matching_p", "choice")
OUTCOMES = ["better", "worse", "ref_prize", "ref_other"]


class LotteryTask(Task):
    """A stimulus is a lottery turned so that its mask is on the chance of the better outcome.

    Its columns are `low`, `high`, `urn` (empty for a known risk), `mirrored` (whether the better
    outcome needs the urn's second colour), `ref_p` and the OUTCOMES, which are divided by the
    trial's largest amount so that the unit of money drops out.
    """

    name = "lottery"
    designs = LOTTERY_DESIGNS

    def stimuli(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.like(table, table)

    def like(self, fitted: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
        prize, other = _column(table, "prize", 1.0), _column(table, "other", 0.0)
        loss = prize < other
        masked = table["p_low"] < table["p_high"]
        urn = _column(table, "urn", "").where(masked)
        first = first_colours(fitted)
        if fitted is not table:
            _refuse_other_urns(fitted, table)
        second_colour = _column(table, "bet_on", "") != urn.map(first)
        # Without a reference, repeating an outcome leaves the trial's range as it is.
        ref_prize = _column(table, "ref_prize", np.nan).fillna(prize)
        ref_other = _column(table, "ref_other", np.nan).fillna(other)
        ref_p = _column(table, "ref_p", 1.0)
        outcomes = pd.DataFrame(
            {
                "better": np.maximum(prize, other),
                "worse": np.minimum(prize, other),
                # What the reference never pays, such as 0 beside a sure amount, is no outcome.
                "ref_prize": ref_prize.mask(ref_p == 0, ref_other),
                "ref_other": ref_other.mask(ref_p == 1, ref_prize),
            }
        )
        largest = outcomes.abs().max(axis=1).replace(0, 1)
        return pd.DataFrame(
            {
                "low": table["p_low"].mask(loss, (1 - table["p_high"]).round(12)),
                "high": table["p_high"].mask(loss, (1 - table["p_low"]).round(12)),
                "urn": pd.Categorical(urn, first.index),
                "mirrored": masked & (second_colour ^ loss),
                "ref_p": ref_p,
                # Rounding makes the stimuli identical in every unit of money.
                **outcomes.div(largest, axis=0).round(13),
            }
        )

    def answers(self, table: pd.DataFrame) -> pd.DataFrame:
        given = table.reindex(columns=RESPONSES).astype(float)
        worse, span = _ce_scale(table)
        given["ce"] = ((given["ce"] - worse) / span).round(12)
        given = given.dropna(how="all")
        return pd.DataFrame({"response": given.idxmax(axis=1), "answer": given.max(axis=1)})

    def as_answered(self, table: pd.DataFrame, response: pd.Series, answer: pd.Series) -> pd.Series:
        worse, span = _ce_scale(table)
        return answer.mask(response == "ce", worse + span * answer)

    def derived(self, table: pd.DataFrame) -> pd.DataFrame:
        outcomes = pd.concat([_column(table, "prize", 1.0), _column(table, "other", 0.0)], axis=1)
        gains, losses = outcomes.min(axis=1) >= 0, outcomes.max(axis=1) <= 0
        domain = np.select([gains, losses], ["gain", "loss"], "mixed")
        width = (table["p_high"] - table["p_low"]).round(1)
        odds = np.where(table["p_low"] < table["p_high"], "masked", "known")
        return pd.DataFrame({"domain": domain, "odds": odds, "width": width}, index=table.index)

    def planned(self, design: pd.DataFrame) -> pd.DataFrame:
        return self.stimuli(design).assign(response=design["response"])

    def simulate(
        self, design: pd.DataFrame, answer: Answerer, rng: np.random.Generator
    ) -> pd.DataFrame:
        drawn = pd.Series(answer(self.planned(design).assign(subject=design["subject"])))
        drawn = self.as_answered(design, design["response"], drawn)
        table = design.drop(columns="response")
        for response in RESPONSES:
            if (asked := design["response"] == response).any():
                table[response] = drawn.where(asked)
        return table


def first_colours(table: pd.DataFrame) -> pd.Series:
    """Return, by urn, the colour whose share the urn's belief is about."""
    return _bets(table).groupby("urn")["bet_on"].min()


def _bets(table: pd.DataFrame) -> pd.DataFrame:
    masked = table[table["p_low"] < table["p_high"]]
    return pd.DataFrame({name: _column(masked, name, "") for name in ("urn", "bet_on")})


def _refuse_other_urns(fitted: pd.DataFrame, table: pd.DataFrame) -> None:
    known = _bets(fitted).groupby("urn")["bet_on"].agg(set)
    for urn, colours in _bets(table).groupby("urn")["bet_on"].agg(set).items():
        if urn not in known:
            raise InputError(
                f"The fit has no urn {urn!r}. Every masked trial needs one of its urns: "
                f"{listed(map(repr, known.index)) or 'it has none'}."
            )
        both = colours | known[urn]
        if len(both) > 2 or (len(both) == 2 and "" in both):
            raise InputError(
                f"bet_on is {listed(map(repr, sorted(colours)))} for urn {urn!r}, where the fit "
                f"has {listed(map(repr, sorted(known[urn])))}. Use the fit's colours."
            )


def _ce_scale(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Return the worse outcome and the distance to the better one."""
    prize, other = _column(table, "prize", 1.0), _column(table, "other", 0.0)
    return prize.clip(upper=other), (prize - other).abs()


def _column(table: pd.DataFrame, name: str, default: float | str) -> pd.Series:
    return table[name].fillna(default) if name in table else pd.Series(default, index=table.index)
