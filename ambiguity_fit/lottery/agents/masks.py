"""The masks that an agent is asked to match: those of both options, and of inner outcomes."""

import numpy as np
import pandas as pd

from ambiguity_fit.lottery.columns import SIDES
from ambiguity_fit.lottery.ladders import inner_outcomes

MASK = ["low", "high", "urn", "mirrored", "hits", "misses", "event", "own_row"]


def urn_index(masks: pd.DataFrame) -> np.ndarray:
    """Return each mask's position in a per-urn parameter. A known risk has no urn, and gets 0."""
    return np.maximum(masks["urn"].cat.codes.to_numpy(dtype=int), 0)


def masked_options(stimuli: pd.DataFrame) -> pd.DataFrame:
    """Return the MASK of every lottery and reference option that hides its chance."""
    masks = stimuli.filter(MASK)
    if "ref_urn" in stimuli:
        masks = pd.concat([masks, reference_masks(stimuli).filter(MASK)], ignore_index=True)
    return masks[masks["low"] < masks["high"]]


def inner_masks(rows: pd.DataFrame, options: list[pd.DataFrame], response: str) -> pd.DataFrame:
    """Return each inner outcome's row and side, and the mask of getting it or a better one."""
    if "inner" not in rows or response == "matching_p":
        return pd.DataFrame()
    parts = []
    for position, (side, masks) in enumerate(zip(SIDES, options, strict=False)):
        steps = inner_outcomes(rows, side)
        own = masks.iloc[steps["row"]].reset_index(drop=True)
        parts.append(own.assign(**steps.filter([*own, "amount", "row"]), side=position))
    return pd.concat(parts, ignore_index=True)


def reference_masks(stimuli: pd.DataFrame) -> pd.DataFrame:
    masks = stimuli.filter([f"ref_{name}" for name in ("unit", *MASK)])
    return masks.rename(columns=lambda name: name.removeprefix("ref_"))
