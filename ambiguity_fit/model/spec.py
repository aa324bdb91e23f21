"""The Model: an agent with its priors and fixed values, as plain data."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Self, cast

import tomli_w

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.agents.registry import (
    HOW_TO_NAME,
    agent_names,
    all_agents,
    as_agent,
    get_agent,
    is_agent,
)
from ambiguity_fit.declarations import Truth
from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.files import PathLike, read_toml
from ambiguity_fit.model.declarations import declared_options, names_parameter
from ambiguity_fit.model.terms.formulas import Formula, parse_formula
from ambiguity_fit.model.validation import (
    FIELDS,
    check_correlated,
    check_declarations,
    check_formulas,
    check_settings,
    typed_field,
)
from ambiguity_fit.outputs import USER, write_file


@dataclass(frozen=True)
class Model:
    """An agent, and whatever differs from its defaults. It is checked when it is made.

    Attributes:
        agent: The theory of how people answer, such as "reu", or an agent of your own. It is
            kept as its name, and the agent itself is the `implementation`.
        description: A line of your own, printed with the fit.
        formula: One formula or several, such as "phi ~ group + age".
        correlate: Parameters, and columns that describe people, whose correlations to estimate.
        estimate: Parameters to estimate even where the trials would leave them fixed.
        options: Settings that are never estimated, such as `margin`.
        fixed: A value for a parameter, or a value for some entries of its index.
        priors: For a parameter that differs between people, any of `link`, `mu` and `sd`, or
            `shared` to give everybody one value. For any other, a distribution.
        effects: For a parameter with a formula, the prior sd of its effects on the latent scale.
        truth: What `simulate` takes as true: a value, a distribution of people's values, or a
            value for each entry. Fitting ignores it.
    """

    agent: Any
    description: str = field(default="", kw_only=True)
    formula: str | Sequence[str] = field(default=(), kw_only=True)
    correlate: str | Sequence[str] = field(default=(), kw_only=True)
    estimate: Sequence[str] = field(default=(), kw_only=True)
    options: Mapping[str, bool | float | str] = field(default_factory=dict, kw_only=True)
    fixed: Mapping[str, float | Mapping[str, float]] = field(default_factory=dict, kw_only=True)
    priors: Mapping[str, str | Mapping[str, str | float]] = field(
        default_factory=dict, kw_only=True
    )
    effects: Mapping[str, float] = field(default_factory=dict, kw_only=True)
    truth: Mapping[str, Truth] = field(default_factory=dict, kw_only=True)
    _code: Agent | None = field(default=None, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        agent = as_agent(self.agent) if is_agent(self.agent) else None
        self._set(self.to_dict() | ({"agent": agent.name} if agent else {}))
        if agent is None:
            is_held = self._code and self._code.name == self.agent
            agent = self.implementation if is_held else get_agent(self.agent)
        object.__setattr__(self, "_code", agent)
        check_declarations(agent)
        check_settings(agent, self.estimate, self.options, self.fixed, self.priors, self.truth)
        check_formulas(agent, self.formula, self.effects, self.fixed, self.priors, self.options)
        check_correlated(agent, self.correlate, self.fixed, self.options)

    def _set(self, settings: Mapping[str, Any]) -> None:
        for name in FIELDS:
            object.__setattr__(self, name, typed_field(name, {"correlate": (), **settings}[name]))

    @classmethod
    def restore(cls, settings: Mapping[str, Any], agent: Agent | None = None) -> Self:
        """Return a saved fit's Model. It was checked when it was made, so no agent is needed."""
        model = object.__new__(cls)
        model._set(settings)
        object.__setattr__(model, "_code", agent)
        for formula in model.formula:
            parse_formula(formula)
        return model

    @property
    def implementation(self) -> Agent:
        return self._code or get_agent(self.agent)

    @property
    def formulas(self) -> dict[str, Formula]:
        """The parsed formula of each parameter that has one."""
        return {
            k: formula for formula in map(parse_formula, self.formula) for k in formula.parameters
        }

    @property
    def predictors(self) -> list[str]:
        """The columns that the formulas name, with their groupings."""
        named = (k for each in self.formulas.values() for k in (*each.columns, *each.groupings))
        return list(dict.fromkeys(named))

    @property
    def measures(self) -> list[str]:
        """The columns among what is to be correlated."""
        return [name for name in self.correlate if not names_parameter(self.implementation, name)]

    def with_formula(
        self, formula: str | Sequence[str], correlate: str | Sequence[str] = ()
    ) -> Self:
        """Return the Model with more formulas, and more to correlate."""
        named = (name for name in typed_field("correlate", correlate) if name not in self.correlate)
        formula = (*self.formula, *typed_field("formula", formula))
        return replace(self, formula=formula, correlate=(*self.correlate, *named))

    def without_formula(self) -> Self:
        """Return the Model with no formulas and no correlations."""
        return replace(self, formula=(), correlate=())

    @classmethod
    def load(cls, source: "ModelLike") -> "Model":
        """Return the Model for an agent or its name, a built-in Model's name, or a TOML file."""
        if isinstance(source, Model):
            return source
        if is_agent(source):
            return cls(source)
        if not isinstance(source, str | os.PathLike):
            raise InputError(
                f"A model is an agent, a name, a TOML file or a Model, not {source!r}."
            )
        if source in built_in_models():
            return built_in_models()[str(source)]
        if source in agent_names():
            return cls(source)
        path = Path(source)
        if path.suffix == ".py":
            raise InputError(f"{path} is not a Model file, and is not run. {HOW_TO_NAME}")
        if not (path.is_file() or path.suffix):
            unknown = unknown_name("model", str(source), [*agent_names(), *built_in_models()])
            raise InputError(f"{unknown} Or give a TOML file. {HOW_TO_NAME}")
        settings = read_toml(path)
        try:
            return cls.from_dict(settings)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Self:
        """Make a Model from the contents of a Model file."""
        for key in settings:
            if any(key in declared_options(agent) for agent in all_agents().values()):
                raise InputError(f"{key} is an option, so put it under a line [options].")
            if key not in FIELDS:
                raise InputError(unknown_name("Model setting", key, FIELDS))
        if "agent" not in settings:
            raise InputError('A Model file must begin with its agent, as in agent = "reu".')
        return cls(**settings)

    def to_dict(self) -> dict[str, Any]:
        """Return the settings. Most Models correlate nothing, and then do not say so."""
        return {
            name: getattr(self, name) for name in FIELDS if name != "correlate" or self.correlate
        }

    def to_toml(self) -> str:
        """Return the text of a Model file."""
        return tomli_w.dumps({key: value for key, value in self.to_dict().items() if value})

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a Model file. One that you wrote or edited is replaced only with `overwrite`."""
        write_file(path, self.to_toml().encode(), USER, overwrite)


type ModelLike = Model | Agent | type[Agent] | PathLike
type Models = ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike] | None


def model_name(model: ModelLike) -> str:
    return Path(model).stem if isinstance(model, str | os.PathLike) else Model.load(model).agent


def named_models(given: Models) -> dict[str, Any]:
    """Return one Model or several by name, which is that of a file or an agent unless given."""
    if isinstance(given, Mapping):
        return dict(given)
    is_one = isinstance(given, Model | str | os.PathLike) or is_agent(given)
    models: list[Any] = [given] if is_one else list(cast(Sequence, given or ()))
    names = list(map(model_name, models))
    if len(set(names)) < len(names):
        raise InputError(f"Two Models have one name: {listed(names)}. Give a dict that names them.")
    return dict(zip(names, models, strict=True))


@cache
def built_in_models() -> dict[str, Model]:
    """Return the Models that ship with the package, besides each agent's default."""
    sources = sorted(Path(__file__).parents[1].glob("*/models/*.toml"), key=lambda path: path.name)
    return {
        source.stem: Model.from_dict(tomllib.loads(source.read_text("utf-8"))) for source in sources
    }
