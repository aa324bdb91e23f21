"""The built-in lottery designs."""

import itertools

import pandas as pd

from ambiguity_fit.tasks.base import Design, Truth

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
    return pd.DataFrame(
        [
            (low, high, urn, colours[position % len(colours)], "matching_p")
            for urn in "ABC"
            for position, (low, high) in enumerate(masks)
        ],
        columns=["p_low", "p_high", "urn", "bet_on", "response"],
    )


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
    trials = pd.DataFrame(
        [
            (*mask, prize, 0.0, 5.0, 1.0, 0.0, "choice")
            for prize in (5.0, 8.0, 12.0, 25.0)
            for mask, catch_trials in _LEVY_MASKS.items()
            for _ in range(catch_trials if prize == 5 else 4)
        ],
        columns=[
            *("p_low", "p_high", "prize", "other"),
            *("ref_prize", "ref_p", "ref_other", "response"),
        ],
    )
    # People in this task are far more averse, and more varied, than the standard study's.
    truth = {"phi": "Normal(-3, 4)"}
    return Design("84 choices between a lottery and a sure 5, as in Levy's task", trials, truth)


LOTTERY_DESIGNS = {
    "both-colours": _both_colours,
    "one-colour": _one_colour,
    "from-zero": _from_zero,
    "all-masks": _all_masks,
    "levy": _levy,
}
