"""Utility: a power of each amount, a spline of such powers, or a free value for each outcome.

Stakes are a unit with a trial's outcomes. Each utility is computed once for each unit.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.declarations import POSITIVE, SHARE, Constants, Option, Parameter, Population
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.lottery.agents import spline
from ambiguity_fit.lottery.columns import SWITCH
from ambiguity_fit.lottery.ladders import inner_amounts
from ambiguity_fit.lottery.quantities import level_values
from ambiguity_fit.lottery.task import OUTCOMES, has_mask
from ambiguity_fit.numerics.arrays import Arrays, Tensors

MAX_LEVELS = 12
_TINY = 1e-150

UTILITY = Option(
    "utility",
    '"spline": a power of each amount that may change with its size, one "power" for all, or '
    '"levels": a free value for each outcome',
    "spline",
    choices=("spline", "power", "levels"),
    is_extension=True,
)
RHO = Parameter(
    "rho",
    "curvature of utility, u(x) = sign(x) |x|^rho; below 1 is risk averse for gains",
    Population("3*expit(x)", "Normal(-1, 1)"),
    typical="LogNormal(-0.2, 0.3)",
    domain=POSITIVE,
    needs=("utility", "spline", "power"),
)
LOSS_AVERSION = Parameter(
    "loss_aversion",
    "how many times as much a loss weighs as a gain of the same size",
    Population("exp(x)", "Normal(0, 1)"),
    typical="LogNormal(0.5, 0.3)",
    domain=POSITIVE,
    needs=("utility", "spline", "power"),
    optional=True,
    absent=1.0,
)
STEP = Parameter(
    "step",
    "an outcome's value as a share of the next better one's; step_1, step_2 and so on",
    Population("expit(x)", "Normal(0, 1)"),
    typical=0.5,
    domain=SHARE,
    optional=True,
    family="step",
)


def find_levels(stimuli: pd.DataFrame) -> dict[str, float]:
    """Return the name and amount of each outcome that the trials offer, from worst to best."""
    priced = stimuli[stimuli["response"] != "matching_p"]
    priced = priced if len(priced) else stimuli
    offered = np.unique(np.r_[_amounts(priced).ravel(), inner_amounts(priced)])
    sizes = sorted({float(f"{size:.10g}") + 0.0 for size in offered[: 100 * MAX_LEVELS]})
    if len(sizes) > MAX_LEVELS:
        raise InputError(
            f'utility = "levels" gives each outcome a value of its own, for up to {MAX_LEVELS} '
            f"outcomes, and these trials have more: {listed(f'{size:g}' for size in sizes)}."
        )
    if "word" in stimuli:
        return {stimuli["word"].cat.categories[round(rank)]: rank for rank in sizes}
    return {f"{size:.10g}": size for size in sizes}


def steps(levels: Sequence[str]) -> tuple[Parameter, ...]:
    """Return a step for each outcome but the worst and best, centred on evenly spaced values."""
    return tuple(
        replace(
            STEP,
            name=f"step_{k}",
            meaning=f"the value of {levels[k]}, as a share of the value of {levels[k + 1]}",
            prior=Population("expit(x)", f"Normal({math.log(k):.3g}, 1)"),
            typical=f"LogitNormal({math.log(k):.3g}, 0.5)",
        )
        for k in range(1, len(levels) - 1)
    )


def level_of(stimuli: pd.DataFrame, constants: Constants) -> np.ndarray:
    """Return the position among the levels of each of the OUTCOMES, or -1 if it has none."""
    return _level(_amounts(stimuli), constants)


def _level(amounts: np.ndarray, constants: Constants) -> np.ndarray:
    sizes = np.array(list(constants["levels"].values()))
    nearest = np.searchsorted((sizes[1:] + sizes[:-1]) / 2, amounts)
    return np.where(np.abs(sizes[nearest] - amounts) <= 1e-9 * np.abs(sizes).max(), nearest, -1)


def _amounts(stimuli: pd.DataFrame) -> np.ndarray:
    return stimuli[OUTCOMES].mul(stimuli.get("scale", 1.0), axis="index").to_numpy()


def prepare_outcomes(
    stakes: pd.DataFrame, inner: pd.DataFrame, constants: Constants, common_unit: float | None
) -> Arrays:
    """Index by unit and amount the stakes' OUTCOMES, best and worst, and any `inner` outcomes."""
    count, amounts = len(stakes), _amounts(stakes)
    whose = np.tile(np.arange(count), 6)
    amounts = np.r_[amounts.T.ravel(), amounts.max(axis=1), amounts.min(axis=1)]
    if len(inner):
        scale = np.broadcast_to(stakes.get("scale", 1.0), count)[inner["stakes"]]
        whose, amounts = np.r_[whose, inner["stakes"]], np.r_[amounts, inner["amount"] * scale]
    has_level, money = has_levels(stakes, constants)[whose], common_unit or 1.0
    if is_bent := spline.is_bent(constants):
        knots = np.array(list(constants["knots"].values()))
        money = common_unit or knots[-1]
        log_knots = np.log(knots / money).round(9)
    # Rounded shares of an amount are identical in every unit of money.
    outcomes = (amounts / money).round(11) if is_bent or money != 1 else amounts
    data = {"amounts": outcomes[: 2 * count].reshape(2, count)}
    if has_level.any():
        outcomes = np.where(has_level, _level(amounts, constants), outcomes)
        if (outcomes[has_level] < 0).any():
            raise InputError(
                "The trials have an outcome that the fit has no value for. It knows "
                f"{listed(constants['levels'], MAX_LEVELS)}."
            )
    sizes, size = np.unique(outcomes, return_inverse=True)
    owner = 2 * stakes["unit"].to_numpy(dtype=int)[whose] + has_level
    pairs, pair = np.unique(owner * len(sizes) + size, return_inverse=True)
    size, (unit, is_level) = sizes[pairs % len(sizes)], np.divmod(pairs // len(sizes), 2)
    data |= {"outcome_pair": pair[: 6 * count].reshape(6, count), "pair_unit": unit}
    if len(inner):
        worst = data["outcome_pair"][2 * inner["side"] + 1, inner["stakes"]]
        data["inner_pair"] = np.array([pair[6 * count :], worst])
        data["inner_stakes"] = inner["stakes"].to_numpy()
    if "levels" in constants:
        data["pair_level"] = size * is_level
    if constants.get("utility") == "levels":
        return data
    data["pair_sign"], size = np.sign(size) * (1 - is_level), abs(size) * (1 - is_level)
    log_size = np.log(size.clip(size[size > 0].min(initial=1)))
    if not is_bent:
        return data | {"pair_log_size": log_size}
    if constants.get(spline.FOR_PRICES) and not common_unit:
        best, worst = data["outcome_pair"][4:]
        data["largest_pair"] = np.where(size[best] < size[worst], worst, best)
    return data | spline.prepare(log_size, log_knots)


def has_levels(stimuli: pd.DataFrame, constants: Constants) -> np.ndarray:
    """Return whether each trial's outcomes have values of their own, as words always do."""
    if constants.get("utility") == "levels" or "levels" not in constants:
        return np.full(len(stimuli), "levels" in constants)
    return np.broadcast_to(stimuli.get("in_words", False), len(stimuli))


def utilities(params: Tensors, data: Tensors, constants: Constants) -> list[TensorVariable]:
    """Return, by stakes, the utility of each of the OUTCOMES, of the best and of the worst.

    If there are inner outcomes, theirs follow, and then that of the worst outcome of each's option.
    Given a `largest_pair`, each is a share of the utility of its stakes' largest amount.
    """
    unit, pairs = data["pair_unit"], [data["outcome_pair"][which] for which in range(6)]
    pairs += [data["inner_pair"][which] for which in range(2)] if "inner_pair" in data else []
    of_level = None
    if "pair_level" in data:
        of_level = pt.minimum(data["pair_level"], 1)
        for k, share in enumerate(_shares(params, constants), start=1):
            of_level *= pt.switch(data["pair_level"] <= k, share[unit], 1.0)
        if "pair_sign" not in data:
            return [of_level[pair] for pair in pairs]
    factor, logs = data["pair_sign"], _log_utilities(params, data, constants)
    if "loss_aversion" in params:
        factor *= pt.switch(factor < 0, params["loss_aversion"][unit], 1.0)
    if "largest_pair" in data:  # a steep piece would overflow, and only ratios matter
        largest = logs[data["largest_pair"]]
        by_pair = [largest] * 6 + [largest[data["inner_stakes"]] for _ in pairs[6:]]
        found = [factor[k] * pt.exp(logs[k] - x) for k, x in zip(pairs, by_pair, strict=True)]
    else:
        utility = factor * pt.exp(logs)
        found = [utility[pair] for pair in pairs]
    if of_level is None:
        return found
    # Each part is 0 for the other's outcomes.
    return [of_level[pair] + x for pair, x in zip(pairs, found, strict=True)]


def _log_utilities(params: Tensors, data: Tensors, constants: Constants) -> TensorVariable:
    if "pair_along" not in data:
        return params["rho"][data["pair_unit"]] * data["pair_log_size"]
    curve = spline.Spline.of(params, data, constants)
    return curve.log_utility(data["pair_along"], data["pair_unit"])


def sure_amount(
    value: TensorVariable, params: Tensors, data: Tensors, constants: Constants
) -> TensorVariable:
    """Return the amount that has this utility. Between two levels, utility is a straight line."""
    unit = data["unit"]
    if "pair_sign" not in data:
        sizes = list(constants["levels"].values())
        values = [0.0, *(level[unit] for level in level_values(_shares(params, constants))), 1.0]
        return sizes[0] + sum(
            (sizes[k + 1] - sizes[k]) * pt.clip((value - lower) / (upper - lower), 0, 1)
            for k, (lower, upper) in enumerate(itertools.pairwise(values))
        )
    if "loss_aversion" in params:
        value = pt.switch(value < 0, value / params["loss_aversion"][unit], value)
    # V is exactly 0 on some masks, where the logarithm would spoil the gradient.
    log_utility = pt.log(pt.maximum(pt.abs(value), _TINY))
    if "pair_along" not in data:
        return pt.sign(value) * pt.exp(log_utility / params["rho"][unit])
    if "largest_pair" in data:
        largest = data["largest_pair"][data["row_stakes"]]
        log_utility += _log_utilities(params, data, constants)[largest]
    curve = spline.Spline.of(params, data, constants)
    return pt.sign(value) * pt.exp(curve.log_size(log_utility, unit))


def _shares(params: Tensors, constants: Constants) -> list[TensorVariable]:
    return [params[step.name] for step in steps(list(constants["levels"]))]


def rho_matters(known: pd.DataFrame) -> np.ndarray:
    """Return, for trials with known probabilities, whether the prediction changes with rho."""
    p, ref_p = known["low"].to_numpy(), known["ref_low"].to_numpy()
    outcomes = known[OUTCOMES].to_numpy().T

    def advantage(rho: float) -> np.ndarray:
        u = np.sign(outcomes) * np.abs(outcomes) ** rho
        difference = p * u[0] + (1 - p) * u[1] - ref_p * u[2] - (1 - ref_p) * u[3]
        return difference / np.maximum(np.ptp(u, axis=0), _TINY)

    in_choice = (known["response"] == "choice") & (np.abs(advantage(1) - advantage(0.5)) > 1e-9)
    in_choice = (in_choice | has_inner(known)) & ~has_mask(known)
    fair_coin = (p == 0.5) & (outcomes[0] == -outcomes[1])
    in_price = (known["response"] == "ce") & (p > 0) & (p < 1) & ~fair_coin
    return (in_choice | in_price | (known["response"] == SWITCH)).to_numpy()


def has_inner(stimuli: pd.DataFrame) -> pd.Series:
    """Return whether an option has more than two outcomes."""
    return (stimuli.filter(["inner", "ref_inner"]) != "[]").any(axis="columns")


def mixes_signs(stimuli: pd.DataFrame) -> pd.Series:
    """Return whether each answer weighs a loss against a gain."""
    mixed = pd.Series(False, stimuli.index)
    for response, columns in (("ce", OUTCOMES[:2]), ("choice", OUTCOMES)):
        outcomes = stimuli[columns]
        mixed |= (
            (stimuli["response"] == response)
            & (outcomes.min(axis=1) < 0)
            & (outcomes.max(axis=1) > 0)
        )
    return mixed
