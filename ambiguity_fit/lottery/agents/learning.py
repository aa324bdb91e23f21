"""How outcomes that were seen become counts, which fade, and are added to the belief as draws are.

An option's state `seen_0` counts all that it showed, and `seen_k` those among its best k outcomes.
"""

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from ambiguity_fit.declarations import SHARE, Constants, Parameter, Population
from ambiguity_fit.errors import InputError
from ambiguity_fit.lottery.columns import SIDES
from ambiguity_fit.lottery.events import decoded
from ambiguity_fit.numerics.arrays import Arrays, Tensors

MEMORY = Parameter(
    "memory",
    "share of its weight that an outcome keeps when the next is seen; 1 forgets nothing",
    Population("expit(x)", "Normal(1.5, 1.5)"),
    typical="LogitNormal(1.5, 0.7)",
    domain=SHARE,
    ends=(1.0,),
    optional=True,
    absent=1.0,
)
IN_WORDS = (
    "Each outcome that a person saw updated the belief by Bayes' rule, after the weight of earlier "
    "outcomes had been multiplied by a memory parameter."
)


def settle(stimuli: pd.DataFrame) -> Constants:
    """Return the most outcomes that each side's learnt options have, and the most that are seen."""
    outcomes, seen = {}, stimuli.filter([f"{side}learns" for side in SIDES])
    for side in (side for side in SIDES if stimuli.get(f"{side}learns", pd.Series()).any()):
        codes = stimuli[seen[f"{side}learns"] > 0].get(f"{side}event", 0)
        outcomes[side] = float(max(decoded(np.asarray(codes))[1].max(), 2))
    return {"feedback": outcomes, "most_seen": float(seen.max(axis=None))} if outcomes else {}


def counts(constants: Constants) -> dict[str, float]:
    sizes = constants.get("feedback", {}).items()
    return {f"{side}seen_{k}": 0.0 for side, size in sizes for k in range(int(size))}


def update(params: Tensors, data: Tensors) -> Tensors:
    found = {}
    for side in (side for side in SIDES if f"{side}seen_0" in data):
        rank, k = data[f"{side}seen_rank"], 0
        kept = pt.switch(rank >= 0, params[MEMORY.name][data["unit"]], 1.0)
        while (name := f"{side}seen_{k}") in data:
            found[name], k = kept * data[name] + (rank >= 0) * (rank < k if k else 1.0), k + 1
    return found


def own_rows(rows: pd.DataFrame, everywhere: bool) -> dict[str, np.ndarray]:
    """Number each option whose mask depends on its row's state. The others are -1."""
    number = np.arange(len(rows))
    return {
        f"{side}own_row": np.where(
            (rows.get(f"{side}learns", 0) > 0) | everywhere, 2 * number + k, -1
        )
        for k, side in enumerate(SIDES)
    }


def prepare(masks: pd.DataFrame, state: list[str], constants: Constants) -> Arrays:
    """Return each mask's row, and which states have its two counts."""
    row, side = np.divmod(masks["own_row"].to_numpy().clip(0), 2)
    if "feedback" not in constants:
        return {"mask_row": row}
    sizes = np.array([constants["feedback"].get(name, 0) for name in SIDES])[side]
    first = np.array([[*state, f"{k}seen_0"].index(f"{k}seen_0") for k in SIDES])[side]
    _, size, bits = decoded(np.broadcast_to(masks.get("event", 0), len(masks)))
    best = np.where(size > 0, np.bitwise_count(bits), 1)
    is_learnt = (masks["own_row"] >= 0) & (masks["low"] < masks["high"])
    if (is_learnt & (best >= sizes) & (sizes > 0)).any():
        raise InputError("These trials learn about more outcomes than any of the fit's did.")
    is_learnt = (is_learnt & (sizes > 0)).to_numpy()
    both = np.array([first, first + best]) * is_learnt
    flags = {"is_learnt": is_learnt, "is_mirrored": masks["mirrored"].to_numpy()}
    return {"mask_row": row, "mask_counts": both, **flags}


def by_mask(state: list[str], data: Tensors, masks: Tensors) -> Tensors:
    """Return the state at each mask, and any `seen_hits` and `seen_misses`."""
    states, column = data["_states"], data["_row_state"][masks["mask_row"]]
    found = {name: states[k][column] for k, name in enumerate(state)}
    if "mask_counts" not in masks:
        return found
    total, best = (states[masks["mask_counts"][k], column] * masks["is_learnt"] for k in range(2))
    hits = pt.switch(masks["is_mirrored"], total - best, best)
    return found | {"seen_hits": hits, "seen_misses": total - hits}
