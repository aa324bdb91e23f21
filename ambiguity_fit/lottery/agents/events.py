"""What every lottery agent does with events: the chance that a neutral person would give each."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from ambiguity_fit.declarations import SHARE, Constants, Parameter, Population
from ambiguity_fit.lottery.event_beliefs import AXIS, event_beliefs
from ambiguity_fit.lottery.events import decoded
from ambiguity_fit.numerics.arrays import Arrays, Tensors
from ambiguity_fit.tables.labels import joined

BELIEF_MEAN = Parameter(
    "belief_mean",
    "believed share of the urn's first colour",
    "LogitNormal(0, 1)",
    0.5,
    SHARE,
    index="urn",
)
_OF_LOGS = Population("x", "Normal(0, 1)")
_OF_TILTS = Population("x", "Normal(0, 0.25)", "HalfNormal(0.25)")


def settle(stimuli: pd.DataFrame, has_beliefs: bool) -> Constants:
    """Return each hidden event with the number of its set, and the chance that each set shares."""
    if "event" not in stimuli:
        return {}
    names = stimuli["events"].cat.categories if "events" in stimuli else ()
    fields = [name.split("\t") for name in names]
    is_natural = any(float(chance) == 1 for _, chance, *_ in fields)
    fields = fields if has_beliefs else []
    return {
        "events": {joined(urn, event): float(number) for number, _, urn, event in fields},
        "hidden": {number: float(chance) for number, chance, *_ in fields},
        "sets_unmoved_apart": is_natural,
    }


def axes(options: Constants) -> tuple[Parameter, ...]:
    """Return what is sampled of each belief. One about natural events is each person's own."""
    found = []
    for belief in event_beliefs(options):
        prior = _OF_TILTS if belief.is_tilted else _OF_LOGS
        usual = Parameter(AXIS, "", str(prior.mu), typical=0.0, family=BELIEF_MEAN.name)
        if belief.is_natural:
            usual = replace(usual, prior=prior, typical="Normal(0, 0.5)")
        for k, name in enumerate(belief.members, start=1):
            earlier = " and ".join(belief.labels[:k])
            meaning = f"the lean towards {earlier}, away from {belief.labels[k]}"
            found.append(replace(usual, name=name, meaning=meaning))
    return tuple(found)


def bears_on(axis: str, stimuli: pd.DataFrame) -> pd.Series:
    """Return the trials that bet on the events of one axis or, for the belief's name, of any."""
    numbers = stimuli.reindex(columns=["event", "ref_event"], fill_value=0).apply(
        lambda x: decoded(x)[0]
    )
    is_own = numbers == int(axis.split("_")[-2]) if axis.startswith(AXIS) else numbers > 0
    return is_own.any(axis="columns")


def equal_shares(masks: pd.DataFrame) -> np.ndarray:
    """Return each mask's share of the hidden chance, if all hidden events are equally likely."""
    _, size, bits = decoded(masks["event"].to_numpy())
    return np.where(size > 0, np.bitwise_count(bits) / np.maximum(size, 1), 0.5)


def prepare(masks: pd.DataFrame, constants: Constants) -> Arrays:
    """Return whether each mask bets on each event, and the shares that need no belief."""
    if "events" not in constants or "event" not in masks:
        return {}
    number, _, bits = decoded(masks["event"].to_numpy())
    share, members = equal_shares(masks), []
    for belief in event_beliefs(constants):
        members += [(number == belief.number) & (bits >> k) % 2 for k in range(len(belief.labels))]
        share = np.where((number == belief.number) & (not belief.is_tilted), 0.0, share)
    return {"event_share": share} | ({"event_members": np.array(members, float)} if members else {})


def believed(params: Tensors, data: Tensors, constants: Constants) -> Tensors:
    """Return each mask's believed `share` of the hidden chance, its `midpoint`, and any `tilt`."""
    if "event_share" not in data:
        return {}
    found, first = {"share": data["event_share"]}, 0
    for belief in event_beliefs(constants):
        by_event = belief.leans(params)
        if not belief.is_tilted:
            weights = [pt.exp(lean) for lean in by_event]
            by_event = [weight / sum(weights) for weight in weights]
        name = "tilt" if belief.is_tilted else "share"
        for k, value in enumerate(by_event, start=first):
            found[name] = found.get(name, 0) + value[data["unit"]] * data["event_members"][k]
        first += len(by_event)
    return found | {"midpoint": data["low"] + data["width"] * found["share"]}
