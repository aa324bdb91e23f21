"""The built-in lottery designs."""

import itertools
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Truth
from ambiguity_fit.lottery.ladders import with_ends
from ambiguity_fit.tables.intervals import list_text
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tasks.base import Design

_STANDARD_MASKS = [
    (low / 10, high / 10)
    for low, high in [
        *[(0, 10), (0, 2), (0, 4), (0, 6), (0, 8), (2, 10), (4, 10), (6, 10), (8, 10), (1, 9)],
        *[(2, 8), (3, 7), (4, 6), (1, 5), (5, 9), (2, 4), (6, 8), (1, 7), (3, 9), (1, 3)],
    ]
]
_STANDARD_TRUTH: dict[str, Truth] = {
    "belief_a": {"A": 3, "B": 2, "C": 6},
    "belief_b": {"A": 6, "B": 2, "C": 3},
}

# Each mask of Levy's task, and how often it is shown with a prize equal to the sure amount.
_LEVY_MASKS = {
    (0.25, 0.25): 3,
    (0.5, 0.5): 2,
    (0.75, 0.75): 3,
    (0.38, 0.62): 1,
    (0.25, 0.75): 2,
    (0.13, 0.87): 1,
}


def _on_three_urns(masks: list[tuple[float, float]], colours: list[str]) -> pd.DataFrame:
    bets = list(zip(masks, itertools.cycle(colours)))
    rows = [(*mask, urn, colour) for urn in "ABC" for mask, colour in bets]
    return _listed(rows, "urn bet_on", "matching_p")


def _one_colour() -> Design:
    trials = _on_three_urns(_STANDARD_MASKS, ["blue"])
    return Design("60 matching probabilities: 20 masks on 3 urns", trials, _STANDARD_TRUTH)


def _both_colours() -> Design:
    trials = _on_three_urns(_STANDARD_MASKS, ["blue", "red"])
    return Design("one-colour, with every second bet on the other colour", trials, _STANDARD_TRUTH)


def _from_zero() -> Design:
    trials = _on_three_urns([(0.0, step / 20) for step in range(1, 21)], ["blue"])
    return Design("one-colour, with masks that all start at 0", trials, _STANDARD_TRUTH)


def _all_masks() -> Design:
    masks = [(low / 10, high / 10) for low, high in itertools.combinations(range(11), 2)]
    trials = _on_three_urns([mask for mask in masks for _ in range(2)], ["blue", "red"])
    return Design("every mask in tenths, on 3 urns and both colours", trials, _STANDARD_TRUTH)


def _levy() -> Design:
    rows = [
        (*mask, prize, 5.0)
        for prize in (5.0, 8.0, 12.0, 25.0)
        for mask, catch_trials in _LEVY_MASKS.items()
        for _ in range(catch_trials if prize == 5 else 4)
    ]
    trials = _listed(rows, "prize ref_prize", "choice")
    # People in this task are far more averse, and more varied, than the standard study's.
    truth = {"phi": "Normal(-3, 4)"}
    return Design("84 choices between a lottery and a sure 5, as in Levy's task", trials, truth)


def _prize_grid() -> Design:
    prizes = np.geomspace(5.5, 80, 20).round(1)
    rows = [(*mask, prize, 5.0) for mask in _LEVY_MASKS for prize in prizes]
    trials = _listed(rows, "prize ref_prize", "choice")
    return Design("120 candidates for adaptive trials: 6 odds by 20 prizes", trials, _levy().truth)


def _listed(rows: Iterable[tuple], columns: str, response: str) -> pd.DataFrame:
    """Return trials from rows that begin with the two edges of a mask."""
    trials = pd.DataFrame(rows, columns=["p_low", "p_high", *columns.split()])
    if "prize" in trials and "other" not in trials:
        trials.insert(3, "other", 0.0)
    if response == "choice":
        trials = trials.assign(ref_p=1.0, ref_other=0.0)
    return trials.assign(response=response)


def _known(*chances: float) -> list[tuple[float, float]]:
    return [(chance, chance) for chance in chances]


def _centred(*widths: float) -> list[tuple[float, float]]:
    return [(round(0.5 - width / 2, 3), round(0.5 + width / 2, 3)) for width in widths]


def _levels() -> Design:
    masks = _known(*(step / 10 for step in range(1, 10))) + _centred(0.4, 0.7, 1)
    pairs = [*itertools.combinations((5.0, 8.0, 12.0, 25.0), 2), (5.0, 8.0), (8.0, 12.0)]
    rows = [(*mask, prize, sure) for sure, prize in [*pairs, (12.0, 25.0)] for mask in masks]
    trials = _listed(rows, "prize ref_prize", "choice")
    return Design("108 choices that set each of 4 prizes against each lesser one", trials)


def _mixed_signs() -> Design:
    masks = [*_known(0.3, 0.5, 0.7), *_centred(0.8)]
    mixed = itertools.product(masks, (8.0, 14.0, 20.0, 32.0), (-4.0, -8.0, -12.0, -20.0), [0.0])
    gains = itertools.product(masks, (12.0, 20.0, 32.0), [0.0], (3.0, 6.0, 9.0))
    rows = [(*mask, *amounts) for mask, *amounts in (*mixed, *gains)]
    trials = _listed(rows, "prize other ref_prize", "choice")
    return Design("100 choices, of which 64 risk a loss for a gain", trials)


def _long_odds() -> Design:
    masks = _known(0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99) + _centred(0.4, 0.7, 1)
    rows = [(*mask, 100.0, other) for other in (0.0, 0.0, 10.0, 50.0) for mask in masks]
    trials = _listed(rows, "prize other", "ce")
    return Design("48 certainty equivalents, at chances from 0.01 to 0.99", trials)


def _three_events() -> Design:
    third = round(1 / 3, 12)
    rows = [(0.0, 1 - third, event) for event in ("red", "green", "blue")]
    rows += [(third, 1.0, event) for event in ("red+green", "red+blue", "green+blue")]
    trials = _listed(rows * 3, "event", "matching_p")
    return Design("18 matching probabilities: 3 events and their unions, 3 times", trials)


def _natural_events() -> Design:
    events = ["down", "flat", "up", "down+flat", "down+up", "flat+up"]
    trials = _listed([(0.0, 1.0, event) for event in events], "event", "matching_p")
    truth: dict[str, Truth] = {"noise": 0.05}
    return Design(
        "6 matching probabilities: 3 events of unknown chance, and their unions", trials, truth
    )


def _ellsberg() -> Design:
    third, two = round(1 / 3, 12), round(2 / 3, 12)
    bets = [((0.0, two), colour, (third, "red")) for colour in ("black", "yellow")]
    bets += [
        ((third, 1.0), f"red+{colour}", (two, "black+yellow")) for colour in ("black", "yellow")
    ]
    prizes = (10.0, 13.0, 16.0, 18.0, 20.0, 22.0, 25.0, 30.0, 40.0)
    rows: list[tuple] = [
        (*mask, event, prize, 20.0, *known) for mask, event, known in bets for prize in prizes
    ]
    rows += [(p, p, None, prize, 5.0, 1.0, None) for p in (third, two) for prize in prizes]
    trials = _listed(rows * 2, "event prize ref_prize chance ref_event", "choice")
    trials["ref_p"] = trials.pop("chance")
    return Design(
        "108 choices, of which 72 are between bets on Ellsberg's urn of three colours", trials
    )


def _three_outcomes() -> Design:
    """The reference moves some chance from the middle outcome to the best and the worst."""
    rows = [
        (*amounts, *safe, *(np.array(safe) + safe[1] * np.array([up, -0.8, 0.8 - up])).round(3))
        for amounts in [(36.0, 16.0, 4.0), (30.0, 8.0, 0.0), (20.0, 15.0, 0.0)]
        for safe in [(0.0, 1.0, 0.0), (0.1, 0.5, 0.4), (0.4, 0.5, 0.1), (0.25, 0.5, 0.25)]
        for up in (0.15, 0.3, 0.4, 0.5, 0.6, 0.7)
    ]
    names = [f"{what}_{k}" for what in ("outcome", "chance", "ref_chance") for k in (1, 2, 3)]
    trials = pd.DataFrame(rows, columns=names)
    trials = trials.assign(**trials.filter(like="outcome").add_prefix("ref_"))
    trials = with_ends(Rows(trials)).frame.assign(response="choice")
    return Design("72 choices between two lotteries over the same three outcomes", trials)


def _narrow_masks() -> Design:
    trials = _listed(_centred(0.04, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 1) * 5, "", "matching_p")
    return Design("40 matching probabilities, on masks from 4% to 100% wide", trials)


def _easy_choices() -> Design:
    masks = _known(0.25, 0.5, 0.75) + _centred(0.3, 0.6)
    easy = [(*mask, 5.0, 25.0) for mask in masks] + [(0.95, 0.95, 100.0, 1.0)] * 5
    parts = [_levy().trials, _listed(easy * 8, "prize ref_prize", "choice")]
    trials = pd.concat(parts, ignore_index=True)
    return Design("levy, with 80 choices that only a lapse gets wrong", trials)


def _draws() -> Design:
    seen = [(float(draws), float(hits)) for draws in (0, 2, 5, 10) for hits in range(draws + 1)]
    rows = [(*mask, *counts) for mask in _centred(1, 0.6) for counts in seen]
    trials = _listed(rows, "draws hits", "matching_p")
    return Design("42 matching probabilities, after up to 10 draws from the urn", trials)


def _two_masks() -> Design:
    pairs = itertools.permutations(_centred(0, 0.4, 0.7, 1), 2)
    prizes = (10.0, 13.0, 16.0, 20.0, 25.0, 31.0, 40.0)
    rows = [(*mask, prize, 20.0, *ref_mask) for mask, ref_mask in pairs for prize in prizes]
    trials = _listed(rows, "prize ref_prize ref_p_low ref_p_high", "choice").assign(ref_p=0.5)
    return Design("84 choices between lotteries with different masks", trials)


def _two_sources() -> Design:
    pairs, prizes = [("vague", "conflict"), ("conflict", "vague")], (12.0, 16.0, 20.0, 25.0, 33.0)
    rows: list[tuple] = [
        (*mask, prize, 20.0, *mask, *pair)
        for mask, pair, prize in itertools.product(_centred(0.4, 0.8), pairs, prizes)
    ]
    rows += [
        (*mask, prize, 20.0, chance, chance, source, None)
        for mask, (source, _), prize in itertools.product(_centred(0.4, 0.8), pairs, [20.0])
        for chance in (0.15, 0.25, 0.35, 0.45, 0.55)
    ]
    rows += [
        (0.5, 0.5, prize, 5.0, 1.0, 1.0, None, None) for prize in (7.0, 10.0, 14.0, 20.0, 30.0)
    ]
    trials = _listed(rows * 2, "prize ref_prize ref_p_low ref_p_high source ref_source", "choice")
    trials["ref_p"] = (trials["ref_p_low"] + trials["ref_p_high"]) / 2
    return Design("90 choices, of which 40 set two sources against each other at like odds", trials)


def _price_list() -> Design:
    masks = _known(0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9) + _centred(0.3, 0.5, 0.7, 0.85, 1)
    rows = [
        (*mask, prize, list_text(prize * row / 20 for row in range(1, 20)))
        for prize in (20.0, 100.0)
        for mask in masks
    ]
    trials = _listed(rows, "prize list_values", "ce")
    truth: dict[str, Truth] = {"phi": "Normal(0, 1)", "noise": 0.05}
    return Design("24 price lists of 19 sure amounts, for known and masked odds", trials, truth)


LOTTERY_DESIGNS = {
    "both-colours": _both_colours,
    "one-colour": _one_colour,
    "from-zero": _from_zero,
    "all-masks": _all_masks,
    "levy": _levy,
    "prize-grid": _prize_grid,
    "price-list": _price_list,
    "levels": _levels,
    "mixed-signs": _mixed_signs,
    "long-odds": _long_odds,
    "three-events": _three_events,
    "natural-events": _natural_events,
    "ellsberg": _ellsberg,
    "three-outcomes": _three_outcomes,
    "narrow-masks": _narrow_masks,
    "easy-choices": _easy_choices,
    "draws": _draws,
    "two-masks": _two_masks,
    "two-sources": _two_sources,
}
