"""Checks that a bandit's payoffs and signals agree with its settings, in coding and units."""

import numpy as np
import pandas as pd

from ambiguity_fit.tables.rows import Rows

# Each thing that is observed, and the setting that gives its noise.
_NOISES = {"payoff": "sigma", "signal": "gamma"}
_IMPOSSIBLE = 10  # standard deviations
_FEWEST = 30  # observations, before their spread is judged
_REFUSED_RATIO, _WARNED_RATIO = 3, 1.3
_UNITS = (
    "A step's {name} has mean theta * dt and standard deviation {noise} * sqrt(dt), so check that "
    "these share one unit of money and one of time. If they are all per step, dt is 1."
)


def check(rows: Rows, rounds: pd.Series) -> None:
    """Refuse a history that is incomplete, or that the round's settings cannot have produced."""
    _check_complete(rows, followed=rounds.duplicated(keep="last"))
    paid_when_safe = rows["payoff"].where(rows["arm"] == 0).round(9)
    rows.refuse(
        paid_when_safe.notna() & (paid_when_safe.groupby(rounds).transform("nunique") > 1),
        "payoff",
        "The safe arm (arm 0) must pay the same throughout a round. Check that arm is 1 for the "
        "risky arm, and that payoff is the step's own and not a running total.",
    )
    for name, noise in _NOISES.items():
        if name not in rows or noise not in rows:
            continue
        distance, reach = _standardised(rows.frame, name)
        units = _UNITS.format(name=name, noise=noise)
        ratio = _spread_ratio(distance, reach)
        if ratio > _REFUSED_RATIO or ratio < 1 / _REFUSED_RATIO:
            rows.refuse(
                distance.notna(),
                name,
                f"These vary {ratio:.2g} times as much as the settings imply. {units} "
                "Check too that arm is 1 for the risky arm, and that no code stands for a blank.",
            )
        rows.refuse(
            distance - reach > _IMPOSSIBLE,
            name,
            f"That is over {_IMPOSSIBLE} standard deviations from either mean. {units} "
            "If it is a code for no value, list it under `missing` in a layout.",
        )


def _check_complete(rows: Rows, followed: pd.Series) -> None:
    rows.refuse(
        followed & (rows["arm"] == 1) & ~rows.filled("payoff"),
        "payoff",
        "Later choices in the round depend on what this risky step paid. Fill it in.",
    )
    rows.refuse(
        followed & ~rows.filled("arm") & (rows["payoff"].fillna(0) != 0),
        "payoff",
        "The arm is blank, so there is no telling whether this payoff taught the subject anything. "
        "Give the arm or, if nothing was played, leave the payoff blank too.",
    )
    if "gamma" in rows and "signal" in rows:
        rows.refuse(
            followed & rows.filled("gamma") & rows.filled("arm") & ~rows.filled("signal"),
            "signal",
            "In a round with an expert, a signal follows every step, whichever arm was played. "
            "Fill it in or, if there was no expert, leave 'gamma' blank.",
        )
        rows.refuse(
            rows.filled("signal") & ~rows.filled("gamma"),
            "signal",
            "This round has no 'gamma', the expert's noise. Give it or, if there was no expert, "
            "leave the signal blank.",
        )


def _standardised(table: pd.DataFrame, name: str) -> tuple[pd.Series, pd.Series]:
    """Return the distance of each observation, and of the means, from their midpoint, in SDs."""
    observed = table[name].where(table["arm"] == 1) if name == "payoff" else table[name]
    sd = table[_NOISES[name]] * np.sqrt(table["dt"])
    middle = (table["theta_lo"] + table["theta_hi"]) / 2 * table["dt"]
    return (observed - middle).abs() / sd, (table["theta_hi"] * table["dt"] - middle) / sd


def _spread_ratio(distance: pd.Series, reach: pd.Series) -> float:
    """Return the ratio of observed to expected spread, or NaN if there are too few observations."""
    squares = (distance**2 / (1 + reach**2)).dropna()
    if len(squares) < _FEWEST:
        return np.nan
    # Winsorise, since a few outliers are a different fault, which has its own message.
    return float(np.sqrt(squares.clip(upper=squares.quantile(0.99, "lower")).mean()))


def warnings(table: pd.DataFrame) -> list[str]:
    """Signs of odd units that are not plain enough to refuse."""
    signs = []
    for name, noise in _NOISES.items():
        if name in table and noise in table:
            distance, reach = _standardised(table, name)
            ratio = _spread_ratio(distance, reach)
            chance = 3 / np.sqrt(max(distance.count(), 1))
            if abs(np.log(ratio)) > max(np.log(_WARNED_RATIO), chance):
                signs.append(
                    f"The {name}s vary {ratio:.2g} times as much as the settings imply. "
                    + _UNITS.format(name=name, noise=noise)
                )
    safe = table[(table["arm"] == 0) & table["payoff"].notna()]
    # Some programs pay for the rest of the round at a final choice.
    safe = safe[safe["quit_final"] != 1] if "quit_final" in safe else safe
    due = safe["r"] * safe["dt"]
    wrong = (safe["payoff"] - due).abs() > 0.1 * safe["sigma"] * np.sqrt(safe["dt"])
    if wrong.any():
        signs.append(
            f"The safe arm paid {safe['payoff'][wrong].iloc[0]:g} where r * dt is "
            f"{due[wrong].iloc[0]:g}, and the two differ on {wrong.sum():,} of its "
            f"{len(safe):,} steps. The fit uses r, which must be per unit of time."
        )
    if (table["delta"] * table["dt"] > 0.7).any():
        signs.append(
            "delta * dt is above 0.7, so that most rounds would end after one step. delta is a "
            "rate: for a chance c that a round goes on after a step, it is -ln(c) / dt."
        )
    return signs
