"""Links from a person's latent x to a parameter's natural scale, named by their formulas."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import pytensor.tensor as pt
from scipy import special

from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.numerics.arrays import Arrays

_NUMPY = SimpleNamespace(
    exp=np.exp, expm1=np.expm1, sinh=np.sinh, tanh=np.tanh, sigmoid=special.expit, erfc=special.erfc
)
_NEARLY_ONE = 1 - 1e-16
FLOOR = r"\d+\.?\d*(?:e-\d+)?"  # as in "0.02+exp(x)"


def _inside_unit(share: Any) -> Any:
    """Keep a share that has rounded to an end off it, so that its latent stays finite."""
    return np.clip(share, 1e-300, _NEARLY_ONE)


_LINKS: dict[str, tuple[Callable[[Any, Any], Any], Callable[[Any], Any]]] = {
    "x": (lambda x, _: x, lambda y: y),
    "exp(x)": (lambda x, xp: xp.exp(x), lambda y: np.log(np.maximum(y, 1e-300))),
    "exp(x)-1": (lambda x, xp: xp.expm1(x), lambda y: np.log1p(np.maximum(y, -_NEARLY_ONE))),
    "tanh(x)": (
        lambda x, xp: xp.tanh(x),
        lambda y: np.arctanh(np.clip(y, -_NEARLY_ONE, _NEARLY_ONE)),
    ),
    "1-2*sinh(2*x)": (lambda x, xp: 1 - 2 * xp.sinh(2 * x), lambda y: np.arcsinh((1 - y) / 2) / 2),
    "4*sinh(2*x)": (lambda x, xp: 4 * xp.sinh(2 * x), lambda y: np.arcsinh(y / 4) / 2),
    "expit(x)": (lambda x, xp: xp.sigmoid(x), lambda y: special.logit(_inside_unit(y))),
    "Phi(x)": (lambda x, xp: xp.erfc(-x / 2**0.5) / 2, lambda y: special.ndtri(_inside_unit(y))),
}


@dataclass(frozen=True)
class Link:
    """One of the known formulas, times a `scale`, plus a `floor`."""

    formula: str
    scale: float = 1.0
    floor: float = 0.0

    def __call__(self, x: Any, numbers: Mapping[str, Any] | None = None) -> Any:
        """Apply the link to an array or a tensor, perhaps with its `numbers` given as data."""
        numbers = self.numbers() if numbers is None else numbers
        value = _LINKS[self.formula][0](x, pt if isinstance(x, pt.TensorVariable) else _NUMPY)
        value = numbers["scale"] * value if self.scale != 1 else value
        return numbers["floor"] + value if self.floor else value

    def numbers(self) -> Arrays:
        return {"scale": np.array(self.scale), "floor": np.array(self.floor)}

    @property
    def sinh_rate(self) -> float:
        """The k for which the natural value is linear in sinh(k x), or 0 if there is none."""
        return 2.0 if "sinh(2*x)" in self.formula else 0.0

    @property
    def is_bounded(self) -> bool:
        return self.formula in ("tanh(x)", "expit(x)", "Phi(x)")

    def inverse(self, value: Any) -> Any:
        """Return the latent of an array of natural values."""
        return _LINKS[self.formula][1]((value - self.floor) / self.scale)


@cache
def parse_link(text: str) -> Link:
    """Look up a formula such as "3*expit(x)". It is never evaluated."""
    compact = text.replace(" ", "")
    scaled = re.fullmatch(r"(-?\d+\.?\d*)\*((?:expit|Phi|tanh)\(x\))", compact)
    if scaled and float(scaled[1]):
        return Link(scaled[2], float(scaled[1]))
    if floored := re.fullmatch(rf"({FLOOR})\+exp\(x\)", compact):
        return Link("exp(x)", floor=float(floored[1]))
    if compact not in _LINKS:
        raise InputError(
            f"{unknown_name('link', text, _LINKS)} Bounded links take a factor, as in 3*expit(x)."
        )
    return Link(compact)


def unbounding_link(domain: tuple[float, float]) -> Link:
    """Return the usual link from the real line onto a domain."""
    least, most = map(float, domain)
    if not np.isfinite(least):
        return Link("x")
    return Link("expit(x)", most - least, least) if np.isfinite(most) else Link("exp(x)", 1, least)
