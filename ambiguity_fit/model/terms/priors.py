"""Distributions written as text, such as "Normal(0, 1)"."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import scipy

from ambiguity_fit.declarations import Population
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.model.terms.links import FLOOR
from ambiguity_fit.numerics.arrays import Floats

_REAL, _POSITIVE, _SHARE = (-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0)
# Each family's arguments, under PyMC's names for them, its support, and how to make it from
# scipy.stats, which is slow to import and so is loaded only when it is used.
_FAMILIES: dict[str, tuple[tuple[str, ...], tuple[float, float], Callable[..., Any]]] = {
    "Normal": (("mu", "sigma"), _REAL, lambda stats, *given: stats.norm(*given)),
    "StudentT": (("nu", "mu", "sigma"), _REAL, lambda stats, *given: stats.t(*given)),
    "HalfNormal": (("sigma",), _POSITIVE, lambda stats, sigma: stats.halfnorm(scale=sigma)),
    "LogNormal": (
        ("mu", "sigma"),
        _POSITIVE,
        lambda stats, m, s: stats.lognorm(s, scale=math.exp(m)),
    ),
    "LogitNormal": (("mu", "sigma"), _SHARE, lambda stats, m, s: stats.johnsonsb(-m / s, 1 / s)),
    "Uniform": (("lower", "upper"), _REAL, lambda stats, a, b: stats.uniform(a, b - a)),
    "Beta": (("alpha", "beta"), _SHARE, lambda stats, a, b: stats.beta(a, b)),
    "Gamma": (("alpha", "beta"), _POSITIVE, lambda stats, a, b: stats.gamma(a, scale=1 / b)),
    "Exponential": (("lam",), _POSITIVE, lambda stats, lam: stats.expon(scale=1 / lam)),
}
CONSTANT = "Constant"
_UNRESTRICTED = {"mu", "lower", "upper"}
_NORMAL_UNDER = {"Normal": "x", "LogNormal": "exp(x)", "LogitNormal": "expit(x)"}


@dataclass(frozen=True)
class Prior:
    """A distribution, with `floor` added to every value. Its arguments may be arrays."""

    family: str
    arguments: dict[str, Any]
    floor: float = 0.0

    @cached_property
    def scipy(self) -> Any:
        plain = _FAMILIES[self.family][2](scipy.stats, *self.arguments.values())
        return scipy.stats.lognorm(*plain.args, self.floor, **plain.kwds) if self.floor else plain

    @property
    def link(self) -> str | None:
        """The link under which it is Normal, if there is one."""
        link = _NORMAL_UNDER.get(self.family)
        return link and (f"{self.floor:g}+" if self.floor else "") + link

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
        if self.family == CONSTANT:
            return np.full(shape, self.arguments["value"])
        return self.scipy.rvs(size=shape, random_state=rng)

    def median(self) -> Any:
        return self.arguments["value"] if self.family == CONSTANT else self.scipy.median()


@cache
def parse_prior(text: str | float) -> Prior:
    """Parse text such as "Normal(0, 1)". It is matched against a pattern, never evaluated."""
    if not isinstance(text, str):
        return Prior(CONSTANT, {"value": float(text)})
    if floored := re.fullmatch(rf"\s*({FLOOR})\s*\+\s*(LogNormal.*)", text):
        return replace(parse_prior(floored[2]), floor=float(floored[1]))
    match = re.fullmatch(r"\s*([\w-]+)\s*\(([^()]*)\)\s*", text)
    if not match:
        raise InputError(f'{text!r} is not a distribution. Write it like "Normal(0, 1)".')
    family = {name.lower(): name for name in _FAMILIES}.get(re.sub("[-_]", "", match[1].lower()))
    if family is None:
        raise InputError(unknown_name("distribution", match[1], _FAMILIES))
    names = _FAMILIES[family][0]
    usage = f"{text!r} is not valid. Write {family}({', '.join(names)})"
    try:
        arguments = dict(zip(names, map(float, match[2].split(",")), strict=True))
    except ValueError:
        raise InputError(f"{usage} with plain numbers, and points for decimals.") from None
    for name, value in arguments.items():
        if not math.isfinite(value) or (value <= 0 and name not in _UNRESTRICTED):
            kind = "finite" if name in _UNRESTRICTED else "finite, positive"
            raise InputError(f"{usage} with a {kind} {name}.")
    if arguments.get("lower", 0) >= arguments.get("upper", 1):
        raise InputError(f"{usage} with lower below upper.")
    if family == "LogNormal" and abs(arguments["mu"]) > 100:
        raise InputError(f"{usage}, where mu is the mean of the logarithm.")
    if arguments.get("nu", 3) <= 2:  # whether data determine a value is judged by variances
        raise InputError(f"{usage} with nu above 2, so that it has a variance.")
    return Prior(family, arguments)


def support(prior: str | float) -> tuple[float, float]:
    """Return the least and greatest values of a distribution, or of a constant."""
    if not isinstance(prior, str):
        return prior, prior
    parsed = parse_prior(prior)
    least, most = _FAMILIES[parsed.family][1]
    return parsed.arguments.get("lower", least + parsed.floor), parsed.arguments.get("upper", most)


def mean_and_variance(prior: str | float) -> tuple[float, float]:
    """Return the mean and variance of a distribution, or of a constant."""
    return parse_prior(prior).scipy.stats() if isinstance(prior, str) else (prior, 0.0)


def single_subject_prior(population: Population) -> tuple[float, float]:
    """Return the mean and sd that the hierarchy implies for the latent of one person."""
    centre, centre_variance = mean_and_variance(population.mu)
    spread, spread_variance = mean_and_variance(population.sd)
    return float(centre), math.sqrt(centre_variance + spread**2 + spread_variance)
