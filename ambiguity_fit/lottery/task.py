"""Masked lotteries: from the tidy table to stimuli, and back."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Constants
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.lottery.answer_cells import answered_cells, planned_cells, tidy_answers
from ambiguity_fit.lottery.candidates import is_adaptive, with_candidates
from ambiguity_fit.lottery.columns import (
    BLOCK,
    IN_LIST,
    SAME_CHANCE,
    SIDES,
    SWITCH,
    bets,
    is_masked,
    label,
)
from ambiguity_fit.lottery.designs import LOTTERY_DESIGNS
from ambiguity_fit.lottery.draws import seen_draws
from ambiguity_fit.lottery.event_beliefs import event_beliefs
from ambiguity_fit.lottery.events import event_columns, event_sets, unmoved
from ambiguity_fit.lottery.feedback import feedback_columns, seen_ranks
from ambiguity_fit.lottery.ladders import ladder_columns
from ambiguity_fit.lottery.lists import may_pass_for_lists
from ambiguity_fit.lottery.outcomes import amounts, in_words, outcome_words
from ambiguity_fit.lottery.quantities import BELIEFS, VALUES
from ambiguity_fit.lottery.source_columns import rivals, sources
from ambiguity_fit.lottery.stated import answer_scale
from ambiguity_fit.responses.stated import NO_ANSWER
from ambiguity_fit.tasks.base import IS_STICKY, Answer, Answerer, Task

OUTCOMES = ["better", "worse", "ref_better", "ref_worse"]
_FURTHEST = 5  # times the fitted amounts, for a prediction
_MOST_DISTINCT = 200  # the most values of a column that a predictive check splits trials by


class LotteryTask(Task):
    """A stimulus is two options, each turned so that its mask is on its better outcome.

    The lottery has `low`, `high`, `urn` (empty for a known risk), `mirrored` (whether the better
    outcome needs the urn's second colour) and, if there are draws, the `hits` and `misses` of the
    better outcome. The reference has `ref_low` and `ref_high`, and the rest if it is ever masked.
    The OUTCOMES are divided by `scale`, the trial's largest amount, so that the unit of money drops
    out. If they are words they are ranks, the categories of `word` name them, and the trial
    is `in_words`. Where two sources meet at the same odds, they are its `rival` and `ref_rival`.
    events.py and ladders.py add the columns of events and of further outcomes.
    """

    name = "lottery"
    designs = LOTTERY_DESIGNS
    distinguishing = (
        "low",
        "high",
        "urn",
        "mirrored",
        "hits",
        "misses",
        "better",
        "worse",
        "event",
        "inner",
    )
    responses: ClassVar = {
        "ce": Answer(
            "stated",
            "mean share of the prize asked",
            "Certainty equivalents, as a share of the range of outcomes,",
        ),
        "matching_p": Answer("stated", "mean matching probability", "Matching probabilities"),
        SWITCH: Answer(
            "stated", "mean chance at the switch", "The chances at which people switched"
        ),
        "choice": Answer("choice", "share of lotteries chosen", "the difference in value"),
    }
    regressors: ClassVar = {
        "matching_probability": "the known chance that the subject likes as much as the mask",
        "value_lottery": "the lottery's value to the subject, in units of utility",
        "value_reference": "the reference option's value to the subject, in units of utility",
    }
    candidates, for_checks = "all-masks", ("both-colours", "levy", "long-odds", "mixed-signs")
    index_columns, equivalents, totals = ("urn", "ref_urn"), BELIEFS, VALUES
    counterparts: ClassVar = {"source": "ref_source"}
    # These columns may differ between two models of the same data, so `compare` ignores them.
    modelled = (
        *("scale", "word", "rival", "ref_rival", "events", IS_STICKY, "learns", "ref_learns"),
        *(side + name for side in SIDES for name in ("urn", "mirrored", "hits", "misses", "event")),
    )
    without_ambiguity = "no trial has a mask that bears on it"
    has_quick_power = True
    sequence, habits = BLOCK, ("stickiness", "habit")
    types: ClassVar = {"averse": "averse", "neutral": "indifferent", "seeking": "seeking"}
    aliases: ClassVar = {"mask": ["p_low", "p_high"]}

    def stimuli(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.like(table, table)

    def like(self, fitted: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
        if fitted is not table:
            _refuse_other_urns(fitted, table)
            _refuse_other_words(fitted, table)
        options, first = _options(table), first_colours(fitted)
        columns: dict[str, pd.Series] = {}
        for side, (pays, otherwise, low, high) in options.items():
            loss = pays < otherwise
            option = {
                "low": low.mask(loss, (1 - high).round(12)),
                "high": high.mask(loss, (1 - low).round(12)),
                "better": np.maximum(pays, otherwise),
                "worse": np.minimum(pays, otherwise),
            }
            if not side or is_masked(table, side).any():
                option |= _evidence(table, side, loss, first)
            columns |= {side + name: values for name, values in option.items()}
        stimuli = pd.DataFrame(columns)
        scale = stimuli[OUTCOMES].abs().max(axis=1).replace(0, 1)
        # Rounding makes the stimuli identical in every unit of money.
        stimuli[OUTCOMES] = stimuli[OUTCOMES].div(scale, axis=0).round(13)
        if words := outcome_words(table):
            stimuli["word"] = pd.Categorical.from_codes(np.zeros(len(table), int), words)
            stimuli["in_words"] = in_words(table)
        if SAME_CHANCE in table and (is_same := table[SAME_CHANCE] == 1).any():
            stimuli[SAME_CHANCE] = is_same
        events = event_columns(fitted, table, {k: x[0] < x[1] for k, x in options.items()})
        ladders = ladder_columns(table, scale)
        events |= {k: x + events[k] if k in events else x for k, x in ladders.items()}
        if not np.any([events.get(f"{side}event", 0) for side in SIDES]) and "events" not in events:
            events = {name: x for name, x in events.items() if not name.endswith("event")}
        further = events | feedback_columns(table) | dict(rivals(fitted, table, stimuli))
        return stimuli.assign(scale=scale, **further)

    def lessons(self, table: pd.DataFrame, stimuli: pd.DataFrame) -> pd.DataFrame:
        return seen_ranks(table, stimuli)

    def check_amounts(self, fitted: pd.DataFrame, new: pd.DataFrame) -> None:
        known, asked = (
            in_amounts(x[x["response"] != "matching_p"])["scale"] for x in (fitted, new)
        )
        is_far = ~asked.between(known.min() / _FURTHEST, known.max() * _FURTHEST)
        if len(known) and is_far.any():
            raise InputError(
                f"The largest amount is {listed(map('{:g}'.format, asked[is_far].unique()), 4)} in "
                f"rows {listed(asked.index[is_far] + 1, 4)}, but in the fit's trials it runs from "
                f"{known.min():g} to {known.max():g}. Give amounts in the fit's unit. The fit "
                f"cannot speak for those that are over {_FURTHEST} times larger or smaller."
            )

    def is_adaptive(self, table: pd.DataFrame) -> pd.Series:
        return is_adaptive(table)

    def with_candidates(self, table: pd.DataFrame) -> pd.DataFrame:
        return with_candidates(table)

    def answers(self, table: pd.DataFrame) -> pd.DataFrame:
        cells = answered_cells(table)
        if (is_unmoved := unmoved(table.loc[cells.index], cells)).any():
            cells["answer_unmoved"] = cells["answer"].where(is_unmoved, NO_ANSWER)
        return cells

    def composites(self, constants: Constants) -> list[Any]:
        return event_beliefs(constants)

    def scales(self, design: pd.DataFrame, response: pd.Series) -> pd.DataFrame:
        return planned_cells(design, response)

    def splits(self, table: pd.DataFrame) -> list[list[str]]:
        jittered = len(table.drop_duplicates(["p_low", "p_high"])) > _MOST_DISTINCT
        has_prizes = "prize" in table and 1 < table["prize"].nunique() <= _MOST_DISTINCT
        splits = [
            ["width"] if jittered else ["p_low", "p_high"],
            *([["prize"]] if has_prizes else []),
        ]
        if event_sets(table):
            splits.insert(0, [name for name in ("urn", "event") if name in table])
        if is_masked(table, "ref_").any() and not jittered:
            splits.append(["ref_p_low", "ref_p_high"])
        if "ref_source" in table and "source" in table:
            splits.append(["source", "ref_source"])
        if seen_draws(table)["draws"].any():
            splits.append(["odds", "draws", "hits"])
        return splits

    def shown(self, table: pd.DataFrame) -> list[str]:
        option = ["p_low", "p_high", "prize", "other", "urn", "bet_on", "event"]
        option += list(table.filter(regex="^(outcome|chance)_([1-9]|1[012])$"))
        names = [*option, "draws", "hits", "ref_p", *(f"ref_{name}" for name in option)]
        names += ["source", "ref_source"] if "ref_source" in table else []
        return [k for k in names if k in table and (k in option[:2] or table[k].nunique() > 1)]

    def telling_parts(self, stimuli: pd.DataFrame) -> pd.Series:
        width = np.maximum(*(stimuli[f"{k}high"] - stimuli[f"{k}low"] for k in SIDES)).round(9)
        kinds = np.select([width == 0, width < 0.5], ["known odds", "narrow masks"], "wide masks")
        return pd.Series(kinds, stimuli.index)

    def count_traits(self, stimuli: pd.DataFrame) -> int:
        """The attitudes to ambiguity, to risk and to losses, or else each natural event's worth."""
        masked = has_mask(stimuli)
        if "events" in stimuli and len(natural := stimuli[stimuli["high"] - stimuli["low"] == 1]):
            return max(int(natural.groupby("subject")["event"].nunique().median()), 1)
        valued, outcomes = stimuli["response"] != "matching_p", stimuli[OUTCOMES]
        mixed = (outcomes.min(axis=1) < 0) & (outcomes.max(axis=1) > 0)
        return max(sum(bool(x.any()) for x in (masked, valued & ~masked, valued & mixed)), 1)

    def neutral_answers(self, stimuli: pd.DataFrame) -> pd.Series:
        return ((stimuli["low"] + stimuli["high"]) / 2).where(
            ~stimuli["response"].isin(["choice", SWITCH])
        )

    def like_answers(self, observed: pd.DataFrame) -> pd.Series:
        keys = ["subject", "response", *OUTCOMES, "scale"]
        rows = observed[keys].assign(middle=((observed["low"] + observed["high"]) / 2).round(9))
        is_known = observed["low"] == observed["high"]
        known = rows.assign(like=observed["answer"])[is_known].drop_duplicates(list(rows))
        like = rows.merge(known, how="left")["like"].set_axis(observed.index)
        is_other = observed.filter(["hits", "misses", "event", "hides"]).any(axis="columns")
        return like.mask(is_known | is_other)

    def rules_out_half(self, stimuli: pd.DataFrame) -> pd.Series:
        return (stimuli["high"] <= 0.4) | (stimuli["low"] >= 0.6)

    def as_answered(self, table: pd.DataFrame, response: pd.Series, answer: pd.Series) -> pd.Series:
        worse, span = answer_scale(table, response)
        return worse + span * answer

    def derived(self, table: pd.DataFrame) -> pd.DataFrame:
        """The labels are of both options, but a sure one sets no domain beside a risky one."""
        pays, otherwise, low, high = np.swapaxes(list(_options(table).values()), 0, 1)
        is_risky = (pays != otherwise) & (high > 0) & (low < 1)
        counts = is_risky | ~is_risky.any(axis=0)
        gains = np.all(np.minimum(pays, otherwise) >= 0, axis=0, where=counts)
        losses = np.all(np.maximum(pays, otherwise) <= 0, axis=0, where=counts)
        domain = np.select([gains, losses], ["gain", "loss"], "mixed")
        width = (high - low).max(axis=0)
        odds, width = np.where(width > 0, "masked", "known"), width.round(1)
        stakes = np.where(in_words(table), "words", "amounts")
        labels = {"domain": domain, "odds": odds, "width": width, "stakes": stakes}
        return pd.DataFrame(labels, index=table.index)

    def by_option(self, table: pd.DataFrame) -> pd.DataFrame:
        return sources(table)

    def place(self, where: Mapping[str, str]) -> str:
        rest = {name: value for name, value in where.items() if value}
        if "outcome_3" in rest or "ref_outcome_3" in rest:
            pays = (
                listed((x for k, x in rest.items() if k.startswith(f"{side}outcome_")), 12)
                or rest.get(f"{side}prize", "")
                for side in SIDES
            )
            return "the outcomes " + " against ".join(filter(None, pays))
        if "p_low" not in rest:
            return super().place(rest)
        low, high = rest.pop("p_low"), rest.pop("p_high")
        odds = f"the known chance {low}" if low == high else f"the mask {low} to {high}"
        return f"{odds}, with {super().place(rest)}" if rest else odds

    def settled_in_words(self, constants: Constants) -> list[tuple[str, str]]:
        levels = constants.get("levels", ())
        said = [("outcomes", f"{' < '.join(levels)}, valued from 0 to 1")] if levels else []
        return said + [("events", "; ".join(each.labels)) for each in event_beliefs(constants)]

    def implied_options(self, stimuli: pd.DataFrame) -> dict[str, str]:
        """Words have an order but no size, so each needs a value of its own."""
        valued = stimuli[stimuli["response"] != "matching_p"]
        is_worded = "word" in stimuli and len(valued) and valued["in_words"].all()
        return {"utility": "levels"} if is_worded else {}

    # These three import their code late, since it needs Matplotlib or a finished Fit.
    def curves(self, kind: str, table: pd.DataFrame, stimuli: pd.DataFrame) -> list[Any]:
        from ambiguity_fit.lottery.curves import choice_curves, stated_curves

        return (choice_curves if kind == "choice" else stated_curves)(table, stimuli)

    def sections(self, fit: Any) -> list[Any]:
        from ambiguity_fit.lottery.belief_plots import beliefs_section
        from ambiguity_fit.lottery.premium_section import premium_section

        has_beliefs = fit.plan.equivalents or fit.plan.composites
        return [beliefs_section(fit) if has_beliefs else None, premium_section(fit)]

    def beliefs(self, fit: Any) -> Any:
        from ambiguity_fit.lottery.beliefs import Beliefs

        return Beliefs(fit) if fit.plan.equivalents else None

    def kinds(self, design: pd.DataFrame) -> list[pd.Series]:
        masked = design["p_low"] < design["p_high"]
        labels = (
            design[name].where(masked) for name in ("urn", "bet_on", "event") if name in design
        )
        return [design["response"], masked, *labels]

    def planned(self, design: pd.DataFrame) -> pd.DataFrame:
        response = design["response"]
        return self.stimuli(design).assign(response=response).join(self.scales(design, response))

    def simulate(
        self, design: pd.DataFrame, answer: Answerer, rng: np.random.Generator
    ) -> pd.DataFrame:
        drawn = pd.Series(answer(self.planned(design), design))
        table = design.drop(columns="response").join(tidy_answers(design, drawn))
        # Each choice is simulated by itself, and must be read back so.
        return table.assign(**{IN_LIST: 0.0}) if may_pass_for_lists(table) else table


def has_mask(stimuli: pd.DataFrame, sides: Sequence[str] = SIDES) -> pd.Series:
    """Return whether any chance of these options is hidden."""
    hidden = [stimuli[f"{side}low"] < stimuli[f"{side}high"] for side in sides]
    hidden += [stimuli[f"{side}hides"] for side in sides if f"{side}hides" in stimuli]
    return pd.concat(hidden, axis="columns").any(axis="columns")


def in_amounts(stimuli: pd.DataFrame) -> pd.DataFrame:
    """Return the trials whose outcomes are amounts, and not words."""
    return stimuli[~stimuli["in_words"]] if "in_words" in stimuli else stimuli


def first_colours(table: pd.DataFrame) -> pd.Series:
    """Return, by urn, the colour whose share the urn's belief is about."""
    return bets(with_candidates(table)).groupby("urn")["bet_on"].min()


def _evidence(
    table: pd.DataFrame, side: str, loss: pd.Series, first: pd.Series
) -> dict[str, pd.Series]:
    """Return which belief applies to one option, and the draws that bear on it."""
    masked, colour = is_masked(table, side), label(table, f"{side}bet_on")
    urn = label(table, f"{side}urn").where(masked)
    belief = {
        "urn": urn.astype(pd.CategoricalDtype(first.index)),
        "mirrored": masked & ((colour != urn.map(first)) ^ loss),
    }
    seen = seen_draws(table)
    if not seen["draws"].any():
        return belief
    other_colour = colour != label(table, "bet_on")
    if side:
        seen = seen.mul(_is_same_urn(table, other_colour), axis="index")
    hits = seen["hits"].mask(other_colour ^ loss, seen["draws"] - seen["hits"])
    return belief | {"hits": hits, "misses": seen["draws"] - hits}


def _is_same_urn(table: pd.DataFrame, other_colour: pd.Series) -> pd.Series:
    """Whether the reference is a bet on the lottery's own urn: the same label and mask."""
    low = table["ref_p_low"].mask(other_colour, 1 - table["ref_p_high"])
    high = table["ref_p_high"].mask(other_colour, 1 - table["ref_p_low"])
    same_mask = (low - table["p_low"]).abs() + (high - table["p_high"]).abs() < 1e-9
    return (
        same_mask & (label(table, "urn") == label(table, "ref_urn")) & (label(table, "urn") != "")
    )


def _refuse_other_words(fitted: pd.DataFrame, table: pd.DataFrame) -> None:
    known, given = outcome_words(fitted), outcome_words(table)
    if known != given:
        raise InputError(
            f"The outcomes are {listed(given) or 'amounts'}, where the fit's are "
            f"{listed(known) or 'amounts'}. Use the fit's, in its order."
        )


def _refuse_other_urns(fitted: pd.DataFrame, table: pd.DataFrame) -> None:
    known = bets(with_candidates(fitted)).groupby("urn")["bet_on"].agg(set)
    for urn, colours in bets(table).groupby("urn")["bet_on"].agg(set).items():
        if known.empty:
            raise InputError("The fit had no trial with a mask, so it can say nothing about any.")
        if urn not in known:
            raise InputError(
                f"The fit has no urn {urn!r}. Every masked trial needs one of its urns: "
                f"{listed(map(repr, known.index))}."
            )
        both = colours | known[urn]
        if len(both) > 2 or (len(both) == 2 and "" in both):
            raise InputError(
                f"bet_on is {listed(map(repr, sorted(colours)))} for urn {urn!r}, where the fit "
                f"has {listed(map(repr, sorted(known[urn])))}. Use the fit's colours."
            )


def _options(table: pd.DataFrame) -> dict[str, tuple[pd.Series, ...]]:
    """Return, by side, the prize, the other outcome and the edges of the prize's chance."""
    given = amounts(table)
    prize, other = given["prize"].fillna(1.0), given["other"].fillna(0.0)
    ref_p = table["ref_p"].fillna(1.0) if "ref_p" in table else pd.Series(1.0, table.index)
    # A list in which the chance changes has none of its own, so one half stands in.
    ref_p = ref_p.mask(table.get(SAME_CHANCE, 0 * ref_p) == 1, 0.5)
    edges = [table.get(name, ref_p).fillna(ref_p) for name in ("ref_p_low", "ref_p_high")]
    # Without a reference, repeating an outcome leaves the trial's range as it is.
    ref_prize = given["ref_prize"].fillna(prize.clip(lower=other))
    ref_other = given["ref_other"].fillna(other)
    # What the reference never pays, such as 0 beside a sure amount, is no outcome.
    ref_prize = ref_prize.mask(edges[1] == 0, ref_other)
    ref_other = ref_other.mask(edges[0] == 1, ref_prize)
    own = prize, other, table["p_low"].fillna(0.5), table["p_high"].fillna(0.5)
    return {"": own, "ref_": (ref_prize, ref_other, *edges)}


TASK = LotteryTask()
