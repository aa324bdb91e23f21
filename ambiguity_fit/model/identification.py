"""Finds levels of a parameter of which only a difference or a sum enters the likelihood.

That can happen where both options of a trial are uncertain. The posterior of such a level may still
be much narrower than its prior, because a link is curved and the levels share an intercept. So this
goes by the stimuli: it looks for changes to the levels that leave every prediction as it is.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import people_at, variables
from ambiguity_fit.model.quantities import effects, group_quantities, people
from ambiguity_fit.model.terms.effects import Combination
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.model.terms.priors import CONSTANT
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.tables.labels import joined

_STEP, _NONE = 1e-4, 1e-5
_QUANTILE = 0.6  # of each prior. At its middle, a neutral attitude would hide other parameters.


def with_identification(plan: Plan, stimuli: pd.DataFrame) -> Plan:
    """Add the rows of results that the stimuli cannot identify, and what they identify instead."""
    if not any(name in stimuli for name in plan.task.index_columns[1:]):
        return plan
    own = {parameter.name for parameter in plan.agent.parameters(plan.responses)}
    unidentified: list[tuple[str, str]] = []
    combinations: list[Combination] = []
    for name, term in plan.estimates.items():
        if isinstance(term, Regression) and not term.is_inherited:
            key = term.key("coefficients")
        elif isinstance(term, Shared) and len(term.entries) > 1:
            key = name
        else:
            continue
        draws = _nudged(plan, key)
        if plan.topic(name) in own and len(flat := _flat_directions(plan, draws, stimuli)):
            levels, others = _row_slopes(plan, draws, stimuli)
            lost = [row for row, x in [*levels.items(), *others] if _moves(x, flat)]
            unidentified += dict.fromkeys(lost)
            cells = {
                level: x for (k, level), x in levels.items() if k == name and (k, level) in lost
            }
            combinations += _combinations(name, cells, flat, [x for _, x in others])
    return replace(plan, unidentified=tuple(unidentified), combinations=tuple(combinations))


def _nudged(plan: Plan, key: str) -> Arrays:
    """Return draws whose levels are all alike, but for a step up or down in one entry of `key`."""
    point = {
        name: each.start if each.prior.family == CONSTANT else each.prior.scipy.ppf(_QUANTILE)
        for name, each in variables(plan).items()
    }
    point = {k: np.broadcast_to(point[k], each.shape).copy() for k, each in variables(plan).items()}
    for term in plan.having(Regression).values():
        point[term.key("coefficients")][:, 1:] = 0
    point |= {grouping.effects: np.zeros(grouping.shape) for _, grouping in plan.groupings}
    size = point[key].size
    draws = {name: np.broadcast_to(x, (1, 2 * size, *x.shape)) for name, x in point.items()}
    draws[key] = draws[key] + _STEP * np.vstack([np.eye(size), -np.eye(size)]).reshape(
        draws[key].shape
    )
    deviates = np.zeros((1, 2 * size, plan.latents_per_subject, len(plan.subjects)))
    return draws | people_at(plan, draws, None, deviates)


def _slopes(values: Floats) -> Floats:
    """Return the slope in each entry of the nudged variable, from values by draw."""
    up, down = np.split(values, 2)
    return (up - down) / (2 * _STEP)


def _flat_directions(plan: Plan, draws: Arrays, stimuli: pd.DataFrame) -> Floats:
    """Return, as rows, the changes to the nudged variable that change no prediction."""
    unlike = stimuli.drop_duplicates(list(stimuli.columns.drop("subject")))
    slopes = _slopes(Evaluator(plan, draws).predictions(unlike))
    _, sizes, directions = np.linalg.svd(np.linalg.qr(slopes.T, mode="r"))
    return directions[(sizes > max(_NONE * sizes[0], 1e-9)).sum() :]


def _row_slopes(
    plan: Plan, draws: Arrays, stimuli: pd.DataFrame
) -> tuple[dict[tuple[str, str], Floats], list[tuple[tuple[str, str], Floats]]]:
    """Return the slopes of the group's levels, and then those of the effects and of people."""
    levels = {(x.name, x.level): _slopes(x.latent[0]) for x in group_quantities(plan, draws)}
    others = [
        ((row.parameter, joined(row.level, row.term)), _slopes(row.latent[0]))
        for row in effects(plan, draws)
    ]
    for row in people(plan, draws, stimuli):
        others.append(((row.parameter, row.level), _slopes(row.latent[0])[:, row.seen]))
    return levels, others


def _moves(slopes: Floats, directions: Floats) -> bool:
    return bool(np.abs(directions @ slopes).max(initial=0) > 100 * _NONE)


def _combinations(
    name: str, levels: dict[str, Floats], flat: Floats, reported: list[Floats]
) -> Iterator[Combination]:
    """Yield each identified difference or sum of two levels, unless it is an effect already."""
    for (first, one), (second, other) in itertools.combinations(levels.items(), 2):
        for sign in (-1, 1) if first else ():
            slopes = other + sign * one
            is_new = not any(x.ndim == 1 and np.allclose(x, slopes, atol=_NONE) for x in reported)
            if is_new and np.abs(slopes).max() > _NONE and not _moves(slopes, flat):
                yield Combination(name, first, second, sign)
