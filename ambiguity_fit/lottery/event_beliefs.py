"""A belief about a set of events, as the axes that are sampled and the chances that are reported.

The axes are orthonormal contrasts of the events' log chances. For a person who is insensitive to
likelihood, answers lean only by a share of the belief, and the product of the two is hard to
sample. There the axes are contrasts of that lean, the tilt, and the belief is worked out from it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import helmert
from scipy.special import softmax

from ambiguity_fit.declarations import Constants
from ambiguity_fit.errors import InputError
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.tasks.base import Composite

AXIS = "belief_axis"
_LEAST_SENSITIVE = 0.1  # below this, 1 - insensitivity leaves no belief to measure


@dataclass(frozen=True)
class EventBelief(Composite):
    """The belief about set `number`, whose hidden events share a `chance`."""

    number: int
    chance: float
    is_tilted: bool
    name = "belief_mean"
    meanings = {  # noqa: RUF012
        "belief_mean": "believed chance of each event",
        "tilt": "how far answers lean towards each event, which insensitivity shrinks",
    }
    plain = {"by_tilt": False}  # noqa: RUF012
    sentence = "The median person believes the chances to be {}."

    @property
    def is_natural(self) -> bool:
        """Whether nothing is shown of its events."""
        return self.chance == 1

    @property
    def members(self) -> list[str]:
        return [f"{AXIS}_{self.number}_{k}" for k in range(1, len(self.labels))]

    @property
    def sampled(self) -> str:
        return "tilt" if self.is_tilted else self.name

    def leans(self, values: Mapping[str, Any]) -> list[Any]:
        """Return each event's log chance or tilt, about their mean, as arrays or tensors."""
        axes, weights = (
            [values[name] for name in self.members],
            helmert(len(self.labels)).T.tolist(),
        )
        return [sum(w * x for w, x in zip(row, axes, strict=True) if w) for row in weights]

    def of(self, values: Mapping[str, Any]) -> Arrays:
        leans = np.stack(np.broadcast_arrays(*self.leans(values)), axis=-1)
        if not self.is_tilted:
            return {self.name: self.chance * softmax(leans, axis=-1)}
        heed = 1 - np.asarray(values["insensitivity"])[..., None]
        belief = np.maximum(1 / len(self.labels) + leans / np.maximum(heed, _LEAST_SENSITIVE), 0)
        belief /= belief.sum(axis=-1, keepdims=True)
        # Somebody who ignores likelihood may believe anything.
        anything = np.random.default_rng(0).dirichlet(np.ones(len(self.labels)), belief.shape[:-1])
        return {self.name: np.where(heed < _LEAST_SENSITIVE, anything, belief), "tilt": leans}

    def members_for(self, given: Mapping[str, Any]) -> dict[str, Floats]:
        chances = {
            label: np.asarray(given[label], float) for label in self.labels if label in given
        }
        rest = self.chance - sum(chances.values())
        lacking = len(self.labels) - len(chances)
        if np.any(np.abs(rest) > 0.021) if not lacking else np.any(rest <= 0):
            raise InputError(
                f"The chances of {', '.join(self.labels)} under belief_mean must be above 0, and "
                f"add up to {self.chance:.3g}."
            )
        every = np.broadcast_arrays(*(chances.get(k, rest / max(lacking, 1)) for k in self.labels))
        return dict(zip(self.members, helmert(len(every)) @ np.log(every), strict=True))


def event_beliefs(constants: Constants) -> list[EventBelief]:
    """Return the belief about each set of events that an agent has settled on."""
    events = constants.get("events", {})
    return [
        EventBelief(
            tuple(label for label, of in events.items() if of == float(number)),
            int(number),
            chance,
            chance == 1 and bool(constants.get("by_tilt")),
        )
        for number, chance in constants.get("hidden", {}).items()
    ]
