"""Checks a Model's settings against what its agent declares."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Annotated, Any

import numpy as np
from pydantic import Field, StrictBool, StrictStr, TypeAdapter, ValidationError

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.declarations import Option, Parameter, Population
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.model.declarations import (
    RESPONSES,
    declared_options,
    declared_parameters,
    family_of,
    fixed_by,
)
from ambiguity_fit.model.resolving.regressions import latent_prior
from ambiguity_fit.model.terms.formulas import parse_formula
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.priors import support
from ambiguity_fit.tasks.registry import TASKS

_Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
_ByEntry = dict[StrictStr, _Number]

FIELDS: dict[str, tuple[TypeAdapter[Any], str]] = {
    "agent": (TypeAdapter(StrictStr), 'a name, as in agent = "reu"'),
    "description": (TypeAdapter(StrictStr), "text"),
    "formula": (
        TypeAdapter(tuple[StrictStr, ...]),
        'text or a list of texts, as in formula = "phi ~ group"',
    ),
    "correlate": (
        TypeAdapter(tuple[StrictStr, ...]),
        'a list of names, as in correlate = ["phi", "anxiety"]',
    ),
    "estimate": (TypeAdapter(tuple[StrictStr, ...]), 'a list of names, as in estimate = ["rho"]'),
    "options": (
        TypeAdapter(dict[str, StrictBool | _Number | StrictStr]),
        "a number, true, false or a word in quotes",
    ),
    "fixed": (
        TypeAdapter(dict[str, _Number | _ByEntry]),
        "an unquoted number, or a table of them as in belief_mean = { A = 0.5 }",
    ),
    "priors": (
        TypeAdapter(dict[str, StrictStr | dict[str, StrictStr | _Number]]),
        'a distribution such as "Beta(1, 20)", or a table such as { mu = "Normal(0, 1)" }',
    ),
    "effects": (TypeAdapter(dict[str, Annotated[_Number, Field(gt=0)]]), "a positive number"),
    "truth": (
        TypeAdapter(dict[str, _Number | StrictStr | dict[StrictStr, _Number | StrictStr]]),
        'a number, a distribution such as "Normal(0.6, 0.8)", or a table of numbers',
    ),
}
_LISTS = ("estimate", "formula", "correlate")
MAX_CORRELATED = 20
# Names that results give to something else.
_RESERVED = ("chain", "correlation", "correlation_vine", "draw", "rounding", "subject")
_ENDINGS = (
    "(.+?)_(mu|sigma|sd|group|latent|score|effect|effect_sd|reliability|coefficients?|spreads"
    "|people|personal|column|level|term|index|grouping_[0-9].*)"
)


def typed_field(name: str, value: Any) -> Any:
    """Return a copy of one of a Model's fields in plain types, or raise InputError."""
    adapter, expected = FIELDS[name]
    try:
        is_one = name in ("formula", "correlate") and isinstance(value, str)
        return adapter.validate_python([value] if is_one else value)
    except ValidationError as error:
        inner = error.errors()[0]["loc"][:1]
        if inner and isinstance(value, Mapping):
            name, value = f"{name}.{inner[0]}", value.get(inner[0])
        misplaced = name.partition(".")[2] in _LISTS
        hint = " Put it above the first [section]." if misplaced else ""
        raise InputError(f"{name} must be {expected}, but is {value!r}.{hint}") from None


def check_declarations(agent: Agent) -> None:
    """Raise InputError at the first thing that an agent declares wrongly."""
    with _about(f"The agent {agent.name}"):
        task = _known("task", getattr(agent, "task", ""), TASKS)
        if isinstance(agent.columns, str):
            raise InputError(f"columns is a list, as in columns = [{agent.columns!r}].")
        _check_state(agent)
        responses = {name: _known("response", name, task.responses) for name in agent.responses}
        parameters = agent.parameters(agent.responses)
        taken = {p.name for name in responses for p in RESPONSES[name].parameters} | {*responses}
        taken |= {task.derived_name, task.index, task.totals.name if task.totals else ""}
        taken |= {f"{p.name}_{p.index}" for p in parameters if p.index}
        names = [parameter.name for parameter in parameters]
        if task.equivalents and not set(names).issuperset(task.equivalents.names):
            taken.update(task.equivalents.names[1:])  # the first serves every agent
        for parameter in parameters:
            name, prior = parameter.name, parameter.prior
            stem = re.fullmatch(_ENDINGS, name)
            clashes = name in (*taken, *_RESERVED) or (stem and stem[1] in (*names, *taken))
            if clashes or names.count(name) > 1 or not name.isidentifier():
                raise InputError(f"{name!r} is taken, or is not one word. Rename that parameter.")
            if parameter.index and not (task.index == parameter.index and isinstance(prior, str)):
                raise InputError(
                    f"{name} is per {parameter.index}, so it needs a task that has those, and one "
                    "distribution as its prior. A formula can let it differ between people."
                )
            with _about(name):
                prior_for(parameter, prior if isinstance(prior, str) else {})
                if isinstance(parameter.typical, str):
                    support(parameter.typical)
                elif parameter.typical is not None:
                    check_value(parameter, parameter.typical)


def _check_state(agent: Agent) -> None:
    task, state = TASKS[agent.task], agent.state
    if not isinstance(agent.sequence, str) or bool(state) != bool(agent.sequence):
        raise InputError(
            'state and sequence go together, as in state = {"q": 0.5} and sequence = "block". '
            'If all of a person\'s trials are one sequence, put sequence = "subject".'
        )
    if not (isinstance(state, Mapping) and all(isinstance(x, Real) for x in state.values())):
        raise InputError('state gives each name a number to start at, as in {"q": 0.5}.')
    if state and task.feedback and agent.sequence != task.sequence:
        raise InputError(f"Its task starts afresh in each {task.sequence}, which is its sequence.")
    if taken := state.keys() & {"unit", "choice", *agent.columns}:
        raise InputError(f"{min(taken)!r} is taken. Rename that state.")


def check_settings(
    agent: Agent,
    estimate: Sequence[str],
    options: Mapping[str, Any],
    fixed: Mapping[str, Any],
    priors: Mapping[str, Any],
    truth: Mapping[str, Any],
) -> None:
    """Raise InputError at the first setting that the agent cannot take."""
    for name, value in options.items():
        with _about(f"options.{name}"):
            _check_option(_known(f"option of {agent.name}", name, declared_options(agent)), value)
    sections: dict[str, tuple[Mapping[str, Any], Any]] = {
        "estimate": (dict.fromkeys(estimate), lambda *_: None),
        "fixed": (fixed, check_value),
        "priors": (priors, prior_for),
        "truth": (truth, check_truth),
    }
    for section, (settings, check) in sections.items():
        for name, value in settings.items():
            with _about(f"{section}.{name}"):
                if name in _LISTS:
                    raise InputError("Put it above the first [section].")
                if (section, name) == ("truth", "rounding"):  # of the design, and not of people
                    if not isinstance(value, float):
                        raise InputError("Give one number, such as 0.05.")
                    continue
                check(_parameter(agent, name, options), value)
    by_options = fixed_by(agent, options)
    for name in (*estimate, *priors, *fixed):
        if name in by_options:
            raise InputError(f"The options fix {name} at {by_options[name]:g}, so leave it out.")
    for name in (*estimate, *priors):
        if isinstance(fixed.get(name), float):
            raise InputError(f"{name} is fixed, so it cannot also be estimated or have a prior.")
    named = {*estimate, *priors}
    if (equivalents := TASKS[agent.task].equivalents) and all(
        named & set(names) for names in equivalents.sets
    ):
        either = " or ".join(map(" and ".join, equivalents.sets))
        raise InputError(f"Estimate either {either}. Each pair follows from the other.")


def check_formulas(
    agent: Agent,
    formulas: Sequence[str],
    effects: Mapping[str, float],
    fixed: Mapping[str, Any],
    priors: Mapping[str, Any],
    options: Mapping[str, Any],
) -> None:
    """Raise InputError at the first formula that no study could fit."""
    fixed = {**fixed, **fixed_by(agent, options)}
    names = [name for text in formulas for name in parse_formula(text).parameters]
    for name in names:
        with _about("formula"):
            parameter = _parameter(agent, name, options)
        if names.count(name) > 1:
            raise InputError(f"{name} has two formulas. Join their predictors with + in one.")
        if isinstance(fixed.get(name), float):
            raise InputError(f"{name} is fixed, so it cannot have a formula.")
        latent_prior(name, prior_for(parameter, priors.get(name)))
    for name in effects:
        with _about(f"effects.{name}"):
            _parameter(agent, name, options)


def check_correlated(
    agent: Agent, names: Sequence[str], fixed: Mapping[str, Any], options: Mapping[str, Any]
) -> None:
    """Raise InputError if no study could correlate these parameters and columns."""
    if len(names) > MAX_CORRELATED:
        raise InputError(f"At most {MAX_CORRELATED} can be correlated, not {len(names):,}.")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{name} is to be correlated with itself. Name it once.")
        if isinstance({**fixed, **fixed_by(agent, options)}.get(name), float):
            raise InputError(f"{name} is fixed, so it cannot be correlated with anything.")


def _parameter(agent: Agent, name: str, options: Mapping[str, Any]) -> Parameter:
    """Return the parameter that a setting names, which must exist under the Model's options."""
    existing, possible = (declared_parameters(agent, options=given) for given in (options, None))
    name = family_of(name, possible)
    if name in existing:
        return existing[name]
    option, value, *_ = _known(f"parameter of {agent.name}", name, possible).needs or ("", "")
    raise InputError(f"There is no {name} unless [options] has {option} = {json.dumps(value)}.")


def prior_for(parameter: Parameter, given: Any) -> Population | str:
    """Return the prior that a Model's entry asks for, completed from the default and checked."""
    default = parameter.prior
    if given is None:
        return default
    if isinstance(given, str) and isinstance(default, Population):
        raise InputError(
            f"{parameter.name} differs between people, so say what the prior is for: "
            f'{{ mu = "{given}" }} for the population\'s mean of x, where {parameter.name} = '
            f'{default.link}, or {{ shared = "{given}" }} for one value that everybody shares.'
        )
    keys = {"shared": given} if isinstance(given, str) else given
    allowed = ["shared"] if parameter.index else ["link", "mu", "sd", "shared"]
    for key in keys:
        _known("key", key, dict.fromkeys(allowed))
    if "shared" in keys:
        if len(keys) > 1 or not isinstance(keys["shared"], str):
            raise InputError('shared takes one distribution, with no "link", "mu" or "sd".')
        _check_range(parameter, support(keys["shared"]), keys["shared"])
        return keys["shared"]
    if isinstance(default, str) and not {"link", "mu"} <= set(keys):
        raise InputError(f'For {parameter.name} to differ between people, give "link" and "mu".')
    population = Population(**keys) if isinstance(default, str) else replace(default, **keys)
    ends = parse_link(str(population.link))(np.array([-np.inf, np.inf]))
    _check_range(parameter, (ends.min(), ends.max()), f"The link {population.link}")
    support(population.mu)
    least, most = support(population.sd)
    if least < 0 or most <= 0:
        raise InputError(f'sd must be positive, which {population.sd} is not. Try "HalfNormal(1)".')
    return population


def check_value(parameter: Parameter, value: Any) -> None:
    """Check a fixed or true value: a number, a number for each entry, or a distribution."""
    if isinstance(value, Mapping) and not parameter.index:
        numbers = all(isinstance(value.get(key), float) for key in ("mu", "sd"))
        if set(value) != {"link", "mu", "sd"} or not numbers:
            raise InputError(f"{parameter.name} belongs to people. Give one number.")
        prior_for(parameter, value)
    elif isinstance(value, Mapping):
        for each in value.values():
            check_value(parameter, each)
    elif isinstance(value, str):
        if parameter.index:
            raise InputError(
                f"Everybody shares its value. Give a number, or one for each {parameter.index}."
            )
        _check_range(parameter, support(value), value)
    elif not (parameter.domain[0] < value < parameter.domain[1] or value in parameter.ends):
        raise InputError(f"{parameter.name} must be {_range(parameter)}, but is {value:g}.")


def is_by_source(parameter: Parameter, value: Any) -> bool:
    """Whether a true setting has a value, or a distribution, for each source."""
    return isinstance(value, Mapping) and not parameter.index and "link" not in value


def check_truth(parameter: Parameter, value: Any) -> None:
    for each in value.values() if is_by_source(parameter, value) else [value]:
        check_value(parameter, each)


def _check_range(parameter: Parameter, ends: tuple[float, float], source: str) -> None:
    if ends[0] < parameter.domain[0] or ends[1] > parameter.domain[1]:
        raise InputError(
            f"{source} allows values from {ends[0]:g} to {ends[1]:g}, but {parameter.name} must "
            f"be {_range(parameter)}. Choose one that stays in that range."
        )


def _range(parameter: Parameter) -> str:
    least, most = parameter.domain
    return f"between {least:g} and {most:g}" if np.isfinite(most) else f"above {least:g}"


def _check_option(option: Option, value: bool | float | str) -> None:
    if option.choices:
        if value not in option.choices:
            raise InputError(unknown_name(option.name, str(value), option.choices))
    elif isinstance(option.default, bool):
        if not isinstance(value, bool):
            raise InputError(f"It must be true or false, unquoted, but is {value!r}.")
    elif isinstance(value, bool | str) or not option.limits[0] <= value <= option.limits[1]:
        least, most = option.limits
        raise InputError(
            f"It must be a number from {least:g} to {most:g}, unquoted, but is {value!r}."
        )


def _known[T](kind: str, name: str, known: Mapping[str, T]) -> T:
    if name not in known:
        raise InputError(unknown_name(kind, name, known))
    return known[name]


@contextmanager
def _about(setting: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{setting}: {error}") from None
