"""What all lottery agents share: the way from a matching probability to each response."""

from abc import abstractmethod
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pytensor.tensor import TensorVariable

from ambiguity_fit.agents.base import Agent, naming_what_is_there, numbers_in
from ambiguity_fit.agents.habits import HABITS
from ambiguity_fit.declarations import (
    Constants,
    Decision,
    DerivedQuantity,
    Option,
    Parameter,
    Population,
)
from ambiguity_fit.errors import InputError
from ambiguity_fit.lottery.agents import (
    events,
    learning,
    preference,
    risk,
    spline,
    utility,
    valuation,
    wording,
)
from ambiguity_fit.lottery.agents.known_odds import (
    is_trade_off,
    knots_of,
    known_range,
    showing_utility,
)
from ambiguity_fit.lottery.agents.masks import (
    MASK,
    inner_masks,
    masked_options,
    reference_masks,
    urn_index,
)
from ambiguity_fit.lottery.agents.regressors import lottery_regressors
from ambiguity_fit.lottery.columns import SAME_CHANCE, SWITCH
from ambiguity_fit.lottery.events import complement
from ambiguity_fit.lottery.sides import as_paid
from ambiguity_fit.lottery.task import OUTCOMES, has_mask, in_amounts
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors, distinct
from ambiguity_fit.tasks.base import IS_STICKY, Task

_UNIT = "greatest_amount"  # among the constants, if choices count it as 1
_AS_PAID = "as_paid"  # among the constants, unless a saved fit counted what a lottery never pays
_BY_MASK = "_by_mask_"  # before the name of each array that only `match` gets

MASK_PENALTY = Option(
    "mask_penalty",
    "any mask lowers m by a fixed penalty, whatever its width",
    False,
    is_extension=True,
)
PENALTY = Parameter(
    "penalty",
    "chance of winning that is given up to avoid any mask, on top of the agent's own attitude",
    Population("0.25*tanh(x)", "Normal(0, 1)"),
    typical="Normal(0.05, 0.03)",
    domain=(-1.0, 1.0),
    needs=("mask_penalty", True),
)

_OF_RISK = (
    utility.RHO,
    *spline.SHAPES,
    utility.LOSS_AVERSION,
    utility.STEP,
    valuation.PRELEC,
    valuation.DOMINANCE,
)
_NO_COLOURS = Decision("beliefs", {events.BELIEF_MEAN.name: 0.5}, False, "")
_OF_ONE_KIND = [each.name for each in (utility.RHO, *spline.SHAPES, utility.STEP)]  # of outcome


class LotteryAgent(Agent):
    """An agent that turns each mask into a matching probability, and then values it as a risk."""

    task = "lottery"
    rivals = ("maxmin", "reu", "levy-exp")
    uses_draws: ClassVar[bool] = False
    holds_beliefs: ClassVar[bool] = False  # about an urn's two colours
    believes_in_events: ClassVar[bool] = True  # whether `match` reads the midpoint that it is given

    def prepare_masks(self, masks: pd.DataFrame, constants: Constants) -> Arrays:
        """Precompute arrays for distinct pairs of a `unit` and a MASK, with any `columns`."""
        return {
            "midpoint": ((masks["low"] + masks["high"]) / 2).to_numpy(),
            "width": (masks["high"] - masks["low"]).to_numpy(),
            "urn": urn_index(masks),
        } | numbers_in(masks[["low", "high", "mirrored"]])

    @abstractmethod
    def match(self, params: Tensors, data: Tensors) -> TensorVariable:
        """Return the matching probability of each pair. Here `data` has an entry for each pair."""

    def parameters(self, responses: Collection[str]) -> tuple[Parameter, ...]:
        curve = () if set(responses) == {"matching_p"} else (utility.RHO, *spline.SHAPES)
        valuing = (PENALTY, *curve, utility.LOSS_AVERSION, utility.STEP, valuation.PRELEC)
        valuing += (valuation.DOMINANCE, preference.PREFERENCE) if "choice" in responses else ()
        return (*super().parameters(responses), *valuing, events.BELIEF_MEAN)

    def options_for(self, responses: Collection[str]) -> tuple[Option, ...]:
        rule = (valuation.CHOICE_RULE,) if "choice" in responses else ()
        return (
            *super().options_for(responses),
            MASK_PENALTY,
            utility.UTILITY,
            valuation.WEIGHTING,
            *rule,
        )

    def settle(self, options: Constants, stimuli: pd.DataFrame) -> Constants:
        stimuli = as_paid(stimuli)
        self._refuse_draws(stimuli)
        if options.get("choice_rule") == "ratio":
            valuation.refuse_signs_alone(stimuli[stimuli["response"] == "choice"])
        valued = stimuli[stimuli["response"] != "matching_p"]
        worded = valued[valued["in_words"]] if "word" in valued else valued.iloc[:0]
        is_mixed, is_levels = 0 < len(worded) < len(valued), options["utility"] == "levels"
        if is_mixed and is_levels:
            raise InputError('Words and amounts have no common order. Take out utility = "levels".')
        if len(worded) and not (is_mixed or is_levels):
            raise InputError(
                "The outcomes are words, which have an order but no size. Fit them with a Model "
                f'file that has agent = "{self.name}" and, under [options], utility = "levels".'
            )
        knots = options["utility"] == "spline" and knots_of(in_amounts(stimuli))
        # With amounts in the hundreds, a sensitivity in money would lie on a ridge with rho.
        has_unit = options["utility"] == "spline" and options.get("choice_rule") == "difference"
        settled = {
            "levels": (is_levels or is_mixed)
            and utility.find_levels(worded if is_mixed else stimuli),
            "knots": knots,
            spline.FOR_PRICES: knots and "ce" in set(valued["response"]),
            _UNIT: has_unit and float(in_amounts(valued)["scale"].to_numpy().max(initial=0)),
            _AS_PAID: "choice" in set(valued["response"]),
            "many_outcomes": "inner" in stimuli,
            "sources": preference.find_sources(stimuli),
        }
        found = {name: value for name, value in settled.items() if value}
        return {**found, **events.settle(stimuli, self.believes_in_events)}

    def adapt(self, parameter: Parameter, options: Constants) -> tuple[Parameter, ...]:
        if parameter == events.BELIEF_MEAN:
            if "events" in options:
                return events.axes(options)
            return (replace(parameter, optional=not self.holds_beliefs),)
        if parameter == utility.STEP and "levels" in options:
            return utility.steps(list(options["levels"]))
        if parameter == preference.PREFERENCE and "sources" in options:
            return preference.members(list(options["sources"]))
        if parameter == valuation.PRELEC and options["weighting"] == "auto":
            is_offered = options["utility"] == "spline"
            return (replace(parameter, optional=True, refines="rho"),) if is_offered else ()
        in_money = options.get("choice_rule") == "difference" and options["utility"] == "power"
        if parameter.name == "sensitivity" and in_money:
            # Its size depends on the unit of money, so it can have no cap.
            prior = Population("exp(x)", "Normal(0, 3)", "HalfNormal(2)")
            return (replace(parameter, prior=prior, typical="LogNormal(0.5, 0.4)"),)
        return (parameter,)

    def ignored(self, response: str, constants: Constants) -> list[str]:
        if not _needs_outcomes(response, constants):
            return [*OUTCOMES, "scale"]
        if "levels" in constants or spline.is_bent(constants) or _common_unit(response, constants):
            return []
        return ["scale"]

    def prepare(self, rows: pd.DataFrame, response: str, constants: Constants) -> Arrays:
        self._refuse_draws(rows)
        rows = as_paid(rows) if response == "choice" and _AS_PAID in constants else rows
        if self.state_under(constants):
            rows = rows.assign(**learning.own_rows(rows, bool(self.state)))
        shown = rows.filter(["unit", *MASK, *self.columns])
        masked_reference = response == "choice" and (
            "inner" in rows or (rows["ref_low"] < rows["ref_high"]).any()
        )
        options = [shown, shown.assign(**reference_masks(rows))] if masked_reference else [shown]
        inner = inner_masks(rows, options, response)
        if masked_reference or len(inner):
            shown = pd.concat(
                [*options, inner.filter(shown.columns)][: 2 + bool(len(inner))], ignore_index=True
            )
        masks, index = distinct(shown, list(shown.columns))
        data = {"row_mask": index[: len(rows)], "mask_unit": masks["unit"].to_numpy()}
        data |= self._by_row_and_mask(rows, masks, constants)
        if constants.get("mask_penalty"):
            data["is_masked"] = (masks["low"] < masks["high"]).to_numpy()
        if not _needs_outcomes(response, constants):
            if np.array_equal(index, np.arange(len(rows))):
                del data["row_mask"]
            return data
        shown = rows.filter(
            [
                "unit",
                *(["ref_low"] if not masked_reference else []),
                *OUTCOMES,
                "scale",
                "in_words",
                SAME_CHANCE,
            ]
        )
        stakes, data["row_stakes"] = distinct(shown, list(shown.columns))
        data["stakes_unit"] = stakes["unit"].to_numpy()
        if response == "choice" and constants.get("dominance") != 0:
            data["dominance_sign"] = valuation.dominance(stakes)
        data |= preference.prepare(rows, constants) if response == "choice" else {}
        if masked_reference:
            data["row_ref_mask"] = index[len(rows) : 2 * len(rows)]
        else:
            data["ref_chance"] = stakes["ref_low"].to_numpy()
        if response == SWITCH:
            data["same_chance"] = np.broadcast_to(stakes.get(SAME_CHANCE, False), len(stakes))
        if len(inner):
            data |= valuation.prepare_inner(inner, index, len(rows))
            inner["stakes"] = data["row_stakes"][inner["row"]]
        return data | utility.prepare_outcomes(
            stakes, inner, constants, _common_unit(response, constants)
        )

    def predict(
        self, params: Tensors, data: Tensors, response: str, constants: Constants
    ) -> TensorVariable:
        by_mask = {k.removeprefix(_BY_MASK): x for k, x in data.items() if k.startswith(_BY_MASK)}
        by_mask |= events.believed(params, by_mask, constants)
        if state := self.state_under(constants):
            by_mask |= learning.by_mask(list(state), data, by_mask)
        with naming_what_is_there(f"match of {self.name}", params, by_mask):
            m = self.match(params, by_mask)
        if "penalty" in params:
            m = m - params["penalty"][data["mask_unit"]] * data["is_masked"]
        if not _needs_outcomes(response, constants):
            return m[data["row_mask"]] if "row_mask" in data else m
        if response == "ce":
            return valuation.certainty_equivalent(m, params, data, constants)
        if response == SWITCH:
            return valuation.switching_chance(params, data, constants)
        lead = valuation.compared(m, params, data, constants)
        is_value = constants.get("choice_rule") in valuation.VALUE_OF
        return lead if is_value else preference.with_preference(lead, params, data, constants)

    def prepare_steps(self, steps: pd.DataFrame, constants: Constants) -> Arrays:
        return LotteryAgent.prepare_masks(self, steps, constants)

    def decide(self, stimuli: pd.DataFrame) -> list[Decision]:
        stimuli = as_paid(stimuli)
        mixed = bool(utility.mixes_signs(stimuli).any())
        reason = f"{'some trials' if mixed else 'no trials'} set a loss against a gain"
        losses = Decision("loss_aversion", {"loss_aversion": 1.0}, mixed, reason)
        known = in_amounts(stimuli[~has_mask(stimuli, [""])])
        informed = bool(utility.rho_matters(known).any())
        reason = f"{'some trials' if informed else 'no trials'} with known probabilities bear on it"
        return [Decision("rho", {"rho": 1.0}, informed, reason), losses]

    def decide_under(self, options: Constants, stimuli: pd.DataFrame) -> list[Decision]:
        stimuli = as_paid(stimuli)
        return [
            *self.decide(stimuli),
            *risk.decide(options, stimuli, showing_utility(stimuli)),
            *preference.decide(options, stimuli),
            *([] if self.holds_beliefs else [_NO_COLOURS]),
            Decision(utility.STEP.name, {utility.STEP.name: 0.5}, False, ""),  # without levels
        ]

    def derived(self, stimuli: pd.DataFrame) -> DerivedQuantity | None:
        masked = masked_options(stimuli)
        if self.attitude is None or masked.empty:
            return None
        lows, highs = masked["low"].to_numpy(), masked["high"].to_numpy()
        least, most = known_range(stimuli)
        # Take the widest mask whose lower half the known chances cover, or most nearly cover.
        outside = np.maximum(least - lows, 0) + np.maximum((lows + highs) / 2 - most, 0)
        ranks = [lows, np.abs(lows + highs - 1), lows - highs, outside * (least < most)]
        best = np.lexsort(np.round(ranks, 9))[0]
        low, high = float(lows[best]), float(highs[best])
        known = (f"{100 * least:.3g}% to " if least < most else "") + f"{100 * most:.3g}%"
        return DerivedQuantity(
            Task.derived_name,
            "percentage points of winning chance given up to avoid the mask "
            f"[{low:.3g}, {high:.3g}], under a uniform belief",
            "percentage points",
            self.attitude.name,
            {"low": low, "high": high, "urn": "", "mirrored": False, "response": "matching_p"},
            neutral=(low + high) / 2,
            scale=-100.0,
            others={"belief_a": 1.0, "belief_b": 1.0},
            beyond={PENALTY.name: "Any mask costs a chance of {}, whatever its width."},
            reach=(100 * ((low + high) / 2 - most), 100 * ((low + high) / 2 - least)),
            out_of_reach=f"It amounts to a chance beyond the known ones on offer ({known}), so no "
            "answer shows it directly, and its size rests on the model's curves.",
        )

    def in_words(self, parameters: Collection[str], stimuli: pd.DataFrame) -> list[str]:
        # An agent of the user's may value options in its own way.
        return wording.in_words(parameters, stimuli, type(self).predict is LotteryAgent.predict)

    def predicted(self, response: str, constants: Constants) -> str:
        rule = wording.RULES[constants.get("choice_rule", "range")]
        rule += ", with the greatest amount counted as 1" if _UNIT in constants else ""
        return super().predicted(response, constants) + (rule if response == "choice" else "")

    def bias_when_neutral(
        self, predict: Callable[[pd.DataFrame], Floats], stimuli: pd.DataFrame
    ) -> float:
        """Whatever a neutral person believes, their bets on an urn's two colours add up to 1."""
        bets = stimuli.assign(response="matching_p")
        opposite = bets.assign(
            low=1 - bets["high"], high=1 - bets["low"], mirrored=~bets["mirrored"]
        )
        if "event" in bets:
            opposite = opposite.assign(event=complement(bets["event"]))
        if "hits" in bets:
            opposite = opposite.assign(hits=bets["misses"], misses=bets["hits"])
        m, is_known = predict(bets), bets["low"] == bets["high"]
        return float(np.abs([m + predict(opposite) - 1, (m - bets["low"]) * is_known]).max())

    def regressors(self, posterior: Any, stimuli: pd.DataFrame, table: pd.DataFrame) -> Arrays:
        # What a subclass adds in `predict`, such as a bias, is no part of an option's value.
        return lottery_regressors(posterior, partial(LotteryAgent.predict, self), stimuli, table)

    def advise(self, parameter: str, partners: Collection[str], stimuli: pd.DataFrame) -> str:
        if not is_trade_off(stimuli).any():
            return "No trial is a trade-off, so check the columns that give the two options."
        if self.attitude and parameter == self.attitude.name:
            if masked_options(stimuli).empty:
                return "No trial has a mask, so check the columns that give the masks."
            if "rho" in partners:
                return "Trials with known probabilities, at several prizes, would separate them."
            if "penalty" in partners:
                return wording.ADVICE["penalty"]
        return wording.ADVICE.get(parameter, "")

    def remedy(self, constants: Constants) -> str:
        if self.attitude is None:
            return "Try an agent that has an attitude to ambiguity, such as reu or maxmin."
        return super().remedy(constants)

    def bears_on(self, parameter: str, stimuli: pd.DataFrame) -> pd.Series:
        if parameter in HABITS and IS_STICKY in stimuli:
            return stimuli[IS_STICKY]
        if parameter == utility.LOSS_AVERSION.name:
            return utility.mixes_signs(as_paid(stimuli))
        if "events" in stimuli and parameter.startswith((events.AXIS, events.BELIEF_MEAN.name)):
            return events.bears_on(parameter, stimuli)
        if parameter == preference.PREFERENCE.name:
            return preference.is_contest(stimuli)
        is_valued = (stimuli["response"] != "matching_p") & ~(
            is_plain := preference.is_plain(stimuli)
        )
        if parameter in _OF_ONE_KIND and "in_words" in stimuli:
            return is_valued & (stimuli["in_words"] == (parameter == utility.STEP.name))
        if parameter in (each.name for each in _OF_RISK):
            return is_valued
        if not self.is_built_in and (self.attitude is None or parameter != self.attitude.name):
            return super().bears_on(parameter, stimuli)
        return has_mask(stimuli) & ~is_plain

    def isolates(self, parameter: str, stimuli: pd.DataFrame) -> pd.Series:
        low, high, ref_low, ref_high = (stimuli[k] for k in ("low", "high", "ref_low", "ref_high"))
        if parameter in (each.name for each in _OF_RISK):
            return ~has_mask(stimuli)
        if parameter == "sensitivity":  # between like options, it only scales a preference
            outcomes = stimuli[OUTCOMES].to_numpy()
            differs = (outcomes[:, :2] != outcomes[:, 2:]).any(axis=1)
            return (low != ref_low) | (high != ref_high) | differs
        return super().isolates(parameter, stimuli)

    def is_by_option(self, parameter: str) -> bool:
        whole = (*_OF_RISK, preference.PREFERENCE, learning.MEMORY, *HABITS.values())
        return parameter in {p.name for p in self.parameters(self.responses) if p not in whole}

    def _by_row_and_mask(
        self, rows: pd.DataFrame, masks: pd.DataFrame, constants: Constants
    ) -> Arrays:
        """Keep apart the arrays of `predict` and `match`, whose entries differ in order."""
        if taken := {"midpoint", "width"}.intersection(self.columns):
            raise InputError(f"{min(taken)} is worked out from the mask. Rename your column.")
        by_row, by_mask = (
            LotteryAgent.prepare_masks(self, table, constants)
            | numbers_in(table[list(self.columns)])
            for table in (rows, masks)
        )
        by_mask |= events.prepare(masks, constants) | self.prepare_masks(masks, constants)
        if state := self.state_under(constants):
            by_mask |= learning.prepare(masks, list(state), constants)
        by_mask |= dict.fromkeys(["unit", "mask_unit"], masks["unit"].to_numpy())
        return by_row | {_BY_MASK + name: array for name, array in by_mask.items()}

    def _refuse_draws(self, stimuli: pd.DataFrame) -> None:
        has_draws = stimuli.filter(["hits", "misses"]).any(axis="columns")
        if has_draws.any() and stimuli.filter(["event", "ref_event", "hides"]).to_numpy().any():
            raise InputError("Draws are modelled for urns of two colours, and not beside events.")
        if stimuli.filter(["learns", "ref_learns"]).any(axis=None) and not self.holds_beliefs:
            raise InputError(
                f"People saw outcomes of hidden odds, and {self.name} has no belief to learn them "
                "with. Use reu, reu-exp or neutral."
            )
        if has_draws.any() and not self.uses_draws:
            raise InputError(
                f"Some trials have draws, and {self.name} has no way to learn from them. Use reu, "
                "reu-exp, neutral or regret, or leave those trials out with [keep] in a layout."
            )


def _common_unit(response: str, constants: Constants) -> float | None:
    """Return the amount whose utility is 1, unless a prediction is free of any such unit."""
    rule = constants.get("choice_rule") if response == "choice" else None
    if rule == "difference":
        return constants.get(_UNIT, 1.0)
    return 1.0 if rule in valuation.VALUE_OF else None


def _needs_outcomes(response: str, constants: Constants) -> bool:
    """A price is the matching probability itself if utility and weights are both linear."""
    linear = [constants.get(name) for name in ("rho", "loss_aversion", "prelec")] == [1, 1, 1]
    is_curved = spline.is_bent(constants) or not linear or "many_outcomes" in constants
    return response != "matching_p" and (response != "ce" or is_curved)
