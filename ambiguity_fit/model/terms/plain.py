"""The terms of parameters that have no formula."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Population, Truth
from ambiguity_fit.model.terms.base import (
    Estimate,
    Labelled,
    Normals,
    People,
    Quantity,
    Term,
    Values,
    Variable,
    spread,
)
from ambiguity_fit.model.terms.links import parse_link, unbounding_link
from ambiguity_fit.model.terms.priors import Prior, parse_prior, single_subject_prior
from ambiguity_fit.numerics.arrays import Arrays, Floats


@dataclass(frozen=True)
class Fixed(Term):
    """One given value for everybody."""

    value: float
    kind: Literal["fixed"] = "fixed"

    def unit_arrays(self, units: pd.DataFrame) -> Arrays:
        return {"value": np.full(len(units), self.value)}

    def at_units(self, values: Values, arrays: Values) -> Any:
        return arrays["value"]

    def in_words(self) -> list[str]:
        return [f"fixed at {self.value:g}"]


@dataclass(frozen=True)
class Shared(Estimate):
    """One estimated value for everybody or, given `entries`, one for each of them."""

    prior: str
    entries: tuple[str, ...] = ()
    kind: Literal["shared"] = "shared"
    rank = 0

    def variables(self) -> dict[str, Variable]:
        if not self.entries:
            return {self.name: Variable(parse_prior(self.prior))}
        # A wide prior's median may be an extreme value, from which a chain may never escape.
        usual = parse_prior(str(self.parameter.prior)).median()
        return {self.name: Variable(parse_prior(self.prior), {self.dimension: self.entries}, usual)}

    def at_units(self, values: Values, arrays: Values) -> Any:
        return values[self.name] if self.entries else values[self.name][..., None] * arrays["ones"]

    def labelled(self, draws: Values) -> Labelled:
        return {} if self.entries else {self.name: ((), draws[self.name])}

    def group(self, draws: Values) -> Iterator[Quantity]:
        if not self.entries:
            latent = unbounding_link(self.parameter.domain).inverse(draws[self.name])
            yield Quantity(self.name, draws[self.name], latent)

    def as_truth(self, draw: Values) -> Truth:
        return draw[self.name].tolist()

    def in_words(self) -> list[str]:
        return [
            self.prior + self.for_entries(self.entries)
            if self.entries
            else prior_in_words(self.prior)
        ]


@dataclass(frozen=True)
class Varying(Estimate):
    """Each person's value is link(x), where x is Normal in the population."""

    prior: Population
    kind: Literal["varying"] = "varying"
    rank = 1

    @property
    def link(self) -> str:
        return self.prior.link

    def variables(self) -> dict[str, Variable]:
        parts = {"mu": self.prior.mu, "sigma": self.prior.sd}
        return {self.key(part): Variable(parse_prior(prior)) for part, prior in parts.items()}

    @property
    def stored(self) -> list[str]:
        return [self.name, *self.variables()]

    @property
    def n_latents(self) -> int:
        return 1

    def arrays(self, n: int) -> Arrays:
        return {"intercept": np.ones(n), **parse_link(self.link).numbers()}

    def population(self, values: Values, arrays: Values) -> Normals | None:
        mu, sigma = self._centre_and_spread(values)
        return Normals((mu[..., None] * arrays["intercept"])[..., None, :], sigma[..., None])

    def people(self, values: Values, arrays: Values, latents: Any) -> dict[str, Any]:
        return {self.name: parse_link(self.link)(latents[..., 0, :], arrays)}

    def latents(self, draws: Values, arrays: Values, person: int) -> Floats:
        return parse_link(self.link).inverse(draws[self.name][..., [person]])

    def at_units(self, values: Values, arrays: Values) -> Any:
        return values[self.name][..., arrays.get("subject", slice(None))]

    def labelled(self, draws: Values) -> Labelled:
        named = {self.key(row.statistic or "group"): row.draws for row in self.group(draws)}
        named |= {name: draws[name] for name in self.stored[1:]}
        return {self.name: (("subject",), draws[self.name])} | {
            k: ((), x) for k, x in named.items()
        }

    def group(self, draws: Values) -> Iterator[Quantity]:
        link, (mu, sigma) = parse_link(self.link), self._centre_and_spread(draws)
        yield Quantity(self.name, link(mu), mu)
        yield Quantity(self.name, spread(link, mu, sigma), sigma, statistic="sd")

    def subjects(self, draws: Values, ids: Sequence[str], trials: pd.DataFrame) -> Iterator[People]:
        latent, seen = parse_link(self.link).inverse(draws[self.name]), np.full(len(ids), True)
        yield People(self.name, "", draws[self.name], latent, self._variance(draws), seen)

    def as_truth(self, draw: Values) -> Truth:
        mu, sigma = map(float, self._centre_and_spread(draw))
        return {"link": self.link, "mu": mu, "sd": sigma}

    def in_words(self) -> list[str]:
        return [prior_in_words(self.prior)]

    def _centre_and_spread(self, values: Values) -> tuple[Any, Any]:
        return values[self.key("mu")], values[self.key("sigma")]

    def _variance(self, draws: Values) -> float:
        return float((draws[self.key("sigma")] ** 2).mean())


@dataclass(frozen=True)
class SingleSubject(Varying):
    """The value of a study's only subject, under the prior that the population implies."""

    kind: Literal["single subject"] = "single subject"  # type: ignore[assignment]
    rank = 3

    def variables(self) -> dict[str, Variable]:
        mu, sigma = single_subject_prior(self.prior)
        return {self.key("latent"): Variable(Prior("Normal", {"mu": mu, "sigma": sigma}))}

    @property
    def stored(self) -> list[str]:
        return [self.name]

    def population(self, values: Values, arrays: Values) -> None:
        return None

    def people(self, values: Values, arrays: Values, latents: Any) -> dict[str, Any]:
        if self.key("latent") not in values:  # a fit keeps the value itself
            return {self.name: values[self.name]}
        return super().people(values, arrays, values[self.key("latent")][..., None, None])

    def log_prior(self, draws: Values) -> dict[str, Floats]:
        latent = parse_link(self.link).inverse(draws[self.name][..., 0])
        return super().log_prior({self.key("latent"): latent})

    def group(self, draws: Values) -> Iterator[Quantity]:
        yield from ()

    def as_truth(self, draw: Values) -> Truth:
        return draw[self.name].item()

    def in_words(self) -> list[str]:
        return [
            "{}, x ~ Normal({:.3g}, {:.3g})".format(self.link, *single_subject_prior(self.prior))
        ]

    def _variance(self, draws: Values) -> float:
        return single_subject_prior(self.prior)[1] ** 2


def prior_in_words(prior: Population | str, index: str = "") -> str:
    if isinstance(prior, str):
        return f"one for {f'each {index}' if index else 'everybody'}: {prior}"
    mu, sd = (
        f"~ {part}" if isinstance(part, str) else f"= {part:g}" for part in (prior.mu, prior.sd)
    )
    return f"per subject: {prior.link}, x ~ Normal(mu, sd), mu {mu}, sd {sd}"
