"""What every term provides. Its methods take arrays or tensors alike, so each is written once.

`values` holds the variables by name. As arrays, they may have leading axes for chain and draw.
`arrays` holds the term's own data, and `subject` and `ones` for the units.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Parameter, Truth
from ambiguity_fit.errors import listed
from ambiguity_fit.model.terms.links import Link
from ambiguity_fit.model.terms.priors import CONSTANT, Prior
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.tables.labels import joined

type Values = Mapping[str, Any]
type Labelled = dict[str, tuple[tuple[str, ...], Floats]]
"""Variables of a trace, each with its dimensions besides chain and draw."""


@dataclass(frozen=True)
class Variable:
    """A variable whose prior a Model sets, with the labels along each of its dimensions."""

    prior: Prior
    dims: Mapping[str, Sequence[str]] = field(default_factory=dict)
    preferred_start: float | Floats | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.dims.values()))

    @property
    def start(self) -> Floats:
        """Where chains begin: the preferred value if it is plausible, and else the median."""
        start, median = self.preferred_start, self.prior.median()
        if start is None or self.prior.family == CONSTANT:
            return np.full(self.shape, median)
        is_plausible = np.abs(self.prior.scipy.cdf(start) - 0.5) < 0.499
        start = np.where(is_plausible, start, median)
        return np.full(self.shape, start)


class Normals(NamedTuple):
    """A population of latents, with `means` by latent and person, and `sigmas` by latent."""

    means: Any
    sigmas: Any


@dataclass(frozen=True)
class Quantity:
    """Draws of one row of the group's table, on the natural and the latent scale.

    `cell` is a group, a condition or a term. `statistic` is empty for the median person's value.
    """

    parameter: str
    draws: Floats
    latent: Floats
    entry: str = ""
    cell: str = ""
    statistic: str = ""

    @property
    def name(self) -> str:
        return statistic_name(self.parameter, self.statistic)

    @property
    def level(self) -> str:
        return joined(self.entry, self.cell)


@dataclass(frozen=True)
class People:
    """Draws of one parameter at one level, with the subjects who were `seen` there."""

    parameter: str
    level: str
    draws: Floats
    latent: Floats
    prior_variance: float | Floats
    seen: np.ndarray


@dataclass(frozen=True)
class Term(ABC):
    """How one parameter is treated in a Plan."""

    parameter: Parameter

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def dimension(self) -> str:
        """What traces call the axis of its entries, which has a length of 1 if it has no index."""
        return self.key(self.parameter.index or "index")

    def for_entries(self, entries: Sequence[str]) -> str:
        """Return the words that say which entries of its index a statement is about."""
        noun = self.parameter.index + ("s" if len(entries) > 1 else "")
        return f", for {noun} {listed(entries)}" if any(entries) else ""

    def key(self, part: str) -> str:
        """Return the name of one of its variables, as traces have it."""
        return statistic_name(self.name, part)

    def unit_arrays(self, units: pd.DataFrame) -> Arrays:
        """Return the data that `at_units` needs, given each unit's predictors."""
        return {}

    @abstractmethod
    def at_units(self, values: Values, arrays: Values) -> Any:
        """Return the parameter's value for each unit, along the last axis."""

    @abstractmethod
    def in_words(self) -> list[str]: ...

    def of_people(self, rows: pd.DataFrame) -> Self:
        """Return the same term for other people, given rows with their `subject` and columns."""
        return self


@dataclass(frozen=True)
class Estimate(Term):
    """A term that has something to estimate."""

    rank: ClassVar[int]  # the order in which priors are drawn

    @abstractmethod
    def variables(self) -> dict[str, Variable]: ...

    @property
    def stored(self) -> list[str]:
        """The variables that a sampler must keep."""
        return list(self.variables())

    @property
    def n_latents(self) -> int:
        """How many latents each subject has."""
        return 0

    def cell_weights(self) -> list[Floats]:
        """Return each cell's weights of a subject's latents, or else of its first variable."""
        return []

    def count_latents(self, arrays: Values) -> Any:
        """Return `n_latents`, from the arrays if it differs between studies that share a graph."""
        return self.n_latents

    def arrays(self, n: int) -> Arrays:
        """Return the data about its n people."""
        return {}

    def population(self, values: Values, arrays: Values) -> Normals | None:
        """Return the distribution of people's latents, if they have any."""
        return None

    def people(self, values: Values, arrays: Values, latents: Any) -> dict[str, Any]:
        """Return the variables that have a value for each person, given their latents."""
        return {}

    def latents(self, draws: Values, arrays: Values, person: int) -> Floats:
        """Undo `people` for one person: return their latents, along the last axis."""
        raise NotImplementedError

    def log_prior(self, draws: Values) -> dict[str, Floats]:
        """Return the log density of each variable that has a distribution."""
        return log_priors(self.variables(), draws)

    @abstractmethod
    def labelled(self, draws: Values) -> Labelled:
        """Return what a trace holds."""

    @abstractmethod
    def group(self, draws: Values) -> Iterator[Quantity]: ...

    def subjects(self, draws: Values, ids: Sequence[str], trials: pd.DataFrame) -> Iterator[People]:
        yield from ()

    @abstractmethod
    def as_truth(self, draw: Values) -> Truth:
        """Return the population of one draw, as `simulate` takes it."""


def log_priors(variables: Mapping[str, Variable], draws: Values) -> dict[str, Floats]:
    return {
        name: variable.prior.scipy.logpdf(draws[name])
        for name, variable in variables.items()
        if variable.prior.family != CONSTANT
    }


def statistic_name(parameter: str, statistic: str) -> str:
    return f"{parameter}_{statistic}" if statistic else parameter


def spread(link: Link, mu: Floats, sigma: Floats) -> Floats:
    """Return half the distance from a population's 16th to its 84th percentile."""
    return np.abs(link(mu + sigma) - link(mu - sigma)) / 2
