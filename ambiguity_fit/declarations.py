"""What agents and responses declare about themselves. All of it is plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

type Constants = Mapping[str, Any]
"""The Model's options, what `Agent.settle` added, and parameters fixed at one value throughout."""

type Truth = float | str | Mapping[str, Any]
"""A value for everybody, a value for each entry of an index, or a distribution of people's values.

A distribution is text, or a `link` with the `mu` and `sd` of its Normal latent.
"""

REAL = (-math.inf, math.inf)
POSITIVE = (0.0, math.inf)
SHARE = (0.0, 1.0)


@dataclass(frozen=True)
class Population:
    """Each person's value is link(x), with x ~ Normal(mu, sd). `mu` and `sd` are priors."""

    link: str
    mu: str | float
    sd: str | float = "HalfNormal(1)"


@dataclass(frozen=True)
class Parameter:
    """A parameter of an agent or a response.

    Attributes:
        prior: A Population, or the prior of one value that everybody shares.
        typical: The value, or distribution of people's values, that is simulated by default.
            If it is not given, it comes from the middle of the prior.
        domain: The open interval of valid values.
        ends: Ends of the domain at which the parameter may be fixed.
        per_urn: For lotteries, the same as `index="urn"`.
        needs: An option, and then each of its values under which the parameter exists.
        optional: Whether it is left out, and not fixed, where the trials cannot speak to it.
        absent: The value that it amounts to when it is left out.
        family: A name under which a Model can set this parameter together with its like.
        two_peaks: Whether two values far apart can both explain one person's answers. The sampler
            then looks for both peaks, weighs them, and checks that it has missed none.
        refines: A parameter that it only adds detail to. It goes whenever that one is fixed, takes
            that one's formula, and raises no doubt if the data leave it open.
        index: The task's index, if there is one value for each of its entries.
        sentence: What a report says of it, with {} for its estimate.
    """

    name: str
    meaning: str
    prior: Population | str
    typical: float | str | None = None
    domain: tuple[float, float] = REAL
    ends: tuple[float, ...] = ()
    per_urn: bool = field(default=False, compare=False)
    # Where it exists does not change what it means, so a saved fit's parameter stays the same one.
    needs: tuple[Any, ...] | None = field(default=None, compare=False)
    optional: bool = field(default=False, compare=False)
    absent: float | None = None
    family: str = ""
    two_peaks: bool = False
    refines: str = field(default="", compare=False)
    index: str = ""
    sentence: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        if self.per_urn:
            object.__setattr__(self, "index", "urn")


@dataclass(frozen=True)
class Option:
    """A setting that is never estimated: a switch, a number within `limits`, or one of `choices`.

    Attributes:
        fixes: For some of the choices, the parameters that they fix.
        is_extension: Whether its default is the plain model, and so goes without saying.
        is_decided: Whether the Plan decides it from the trials, unless the Model gives it.
    """

    name: str
    meaning: str
    default: bool | float | str
    limits: tuple[float, float] = REAL
    choices: tuple[str, ...] = ()
    fixes: dict[str, dict[str, float]] = field(default_factory=dict)
    is_extension: bool = False
    is_decided: bool = False


@dataclass(frozen=True)
class Decision:
    """Whether the stimuli can speak to some parameters. If not, they are fixed at `values`."""

    topic: str
    values: Mapping[str, float]
    estimated: bool
    reason: str


@dataclass(frozen=True)
class DerivedQuantity:
    """A readable restatement of one `parameter`, such as the premium.

    It is `scale` times how far the agent's prediction for one imagined `stimulus` lies from the
    `neutral` one, with the `others` of its parameters at given values. It rises with aversion.
    It leaves out each parameter in `beyond`, which has a sentence to put that one's size into.
    The trials can show values within its `reach`, and `out_of_reach` is said of any other.
    """

    name: str
    meaning: str
    unit: str
    parameter: str
    stimulus: dict[str, bool | float | str]
    neutral: float
    scale: float
    others: dict[str, float] = field(default_factory=dict)
    beyond: dict[str, str] = field(default_factory=dict)
    reach: tuple[float, float] | None = None
    out_of_reach: str = ""
