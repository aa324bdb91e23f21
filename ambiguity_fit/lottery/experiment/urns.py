"""How each urn is shown and filled: its two colours, its true contents, and its samples."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.lottery.columns import SIDES, bets, label


def urns_of(table: pd.DataFrame, settings: dict[str, Any]) -> list[dict[str, Any]]:
    """Describe each urn of a design, and the one without a `name`, which known risks may use."""
    masked = bets(table)
    options = pd.concat(
        pd.DataFrame({name: label(table, side + name) for name in ("urn", "bet_on")})
        for side in SIDES
    )
    for name in settings["urns"]:
        if name not in set(masked["urn"]):
            unknown = unknown_name("urn", name, sorted(set(masked["urn"]) - {""}))
            raise InputError(f"[urns] must name urns that the design covers. {unknown}")
    urns = []
    for name in sorted({"", *options["urn"]}):
        # The first colour is that of the fit's belief: the first in order among the masked bets.
        in_turn = (masked, options) if name else (masked, options, masked.assign(urn=""))
        named = (sorted(set(rows["bet_on"][rows["urn"] == name]) - {""}) for rows in in_turn)
        labels = list(dict.fromkeys(colour for some in named for colour in some))
        # Known risks may be bets on further colours.
        own, *others = (
            _colours(labels[k : k + 2], settings["colours"]) for k in range(0, len(labels) or 1, 2)
        )
        urns.append(
            {"name": name, "colours": own, "otherColours": others}
            | _contents(settings["urns"].get(name, {"belief_a": 1, "belief_b": 1, "samples": 0}))
        )
    return urns


def check_whole_balls(table: pd.DataFrame) -> None:
    """Refuse chances that a picture of 100 balls cannot show."""
    chances = table.filter(["p_low", "p_high", "ref_p", "ref_p_low", "ref_p_high"])
    if "ref_p_low" in chances:
        chances = chances.drop(columns="ref_p")
    lists = label(table, "list_values")[table["response"] == "matching_p"]
    values = np.r_[chances.to_numpy().ravel(), np.array(" ".join(lists).split(), float)]
    steps = table.reindex(columns=["rounding"])["rounding"][table["response"] == "matching_p"]
    values = np.r_[values, steps]
    if len(odd := values[np.abs(values * 100 - np.round(values * 100)) > 1e-6]):
        raise InputError(
            f"An urn of 100 balls cannot show the chance {odd[0]:g}. Round the design's chances to "
            'whole percent, or use picture = "bar".'
        )


def _colours(labels: list[str], known: dict[str, dict[str, str]]) -> list[dict[str, str]]:
    """Give two labels a colour each: their own, or else one that is free.

    A colour that the design does not name is recorded under its key.
    """
    keys = {key.casefold(): key for key in known}
    own = [keys.get(text.casefold()) for text in labels] + [None] * (2 - len(labels))
    free = (key for key in known if key not in own)
    chosen = [key or next(free) for key in own]
    chosen = chosen if labels else sorted(chosen)
    recorded = labels + chosen[len(labels) :]
    return [{"label": text, **known[key]} for text, key in zip(recorded, chosen, strict=True)]


def _contents(given: dict[str, float]) -> dict[str, Any]:
    """Samples lie at even quantiles, so that everybody is taught the same belief."""
    a, b, n = given["belief_a"], given["belief_b"], int(given["samples"])
    samples = betaincinv(a, b, (np.arange(n) + 0.5) / max(n, 1)).round(2)
    return {"shapes": [a, b], "samples": samples.tolist()}
