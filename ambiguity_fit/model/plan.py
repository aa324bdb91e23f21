"""The Plan: a Model with every default filled in and every decision made for one study."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.agents.registry import get_agent
from ambiguity_fit.declarations import Constants, DerivedQuantity, Option, Parameter
from ambiguity_fit.model.terms.base import Estimate, Values, statistic_name
from ambiguity_fit.model.terms.correlation import CORRELATION, Correlation, Measure
from ambiguity_fit.model.terms.effects import Combination
from ambiguity_fit.model.terms.groupings import Grouping
from ambiguity_fit.model.terms.indexed import Indexed
from ambiguity_fit.model.terms.plain import Fixed, Shared, SingleSubject, Varying
from ambiguity_fit.model.terms.predictors import Predictor
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.tasks.base import Composite, EquivalentSets, Task
from ambiguity_fit.tasks.registry import TASKS

type AnyTerm = Fixed | Shared | Varying | SingleSubject | Regression | Indexed


class Index(NamedTuple):
    """The column for each of whose `entries` an indexed parameter has a value."""

    name: str
    entries: tuple[str, ...]


@dataclass(frozen=True)
class Declaration:
    """What an agent declared for one study, so that its results can be read without its code.

    Attributes:
        absent: The value that each parameter which was left out amounts to.
        neutral: The value at which its attitude is neutral.
        methods: The sentences that a methods paragraph says about it.
    """

    name: str
    task: str
    summary: str
    columns: tuple[str, ...]
    references: dict[str, str]
    options: dict[str, Option]
    absent: dict[str, float]
    neutral: dict[str, float] = field(default_factory=dict)
    methods: tuple[str, ...] = ()
    sequence: str = ""


@dataclass(frozen=True)
class Plan:
    """What is estimated and how. A saved fit keeps it, so later defaults cannot change the fit.

    Attributes:
        terms: How each parameter is treated, in the agent's order.
        implied: The options that the stimuli call for, under any Model that does not set them.
        correlation: What is correlated, if anything is.
        entries: The labels along the task's index, or ("",) if there are none.
        unused: The Model's keys that have no effect, and why.
        unidentified: The parameter and the level or term of each row of results that can change
            while every prediction stays the same.
        combinations: The differences and sums of those levels that are identified.
        code: The agent itself. It is not saved, so a loaded fit looks it up when it is needed.
    """

    declared: Declaration
    responses: tuple[str, ...]
    subjects: tuple[str, ...]
    entries: tuple[str, ...]
    options: dict[str, bool | float | str | dict[str, float]]
    decisions: tuple[str, ...]
    terms: dict[str, AnyTerm]
    derived: DerivedQuantity | None = None
    unused: dict[str, str] = field(default_factory=dict)
    implied: dict[str, str] = field(default_factory=dict)
    correlation: Correlation | None = None
    unidentified: tuple[tuple[str, str], ...] = ()
    combinations: tuple[Combination, ...] = ()
    code: Any = field(default=None, compare=False, repr=False)

    @property
    def agent(self) -> Agent:
        return self.code or get_agent(self.declared.name)

    @property
    def task(self) -> Task:
        return TASKS[self.declared.task]

    @property
    def index(self) -> Index:
        return Index(self.task.index, self.entries)

    @property
    def has_population(self) -> bool:
        return len(self.subjects) > 1

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {name: term.parameter for name, term in self.terms.items()}

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """The terms that have something to estimate."""
        inner = (
            term.estimate if isinstance(term, Indexed) else term for term in self.terms.values()
        )
        return {term.name: term for term in inner if isinstance(term, Estimate)}

    @property
    def measures(self) -> dict[str, Measure]:
        return {each.name: each for each in self.correlation.measures} if self.correlation else {}

    @property
    def parts(self) -> dict[str, Estimate | Correlation]:
        """Everything that has variables: the estimates, the measures and their correlation."""
        correlation = {CORRELATION: self.correlation} if self.correlation else {}
        return {**self.estimates, **self.measures, **correlation}

    @property
    def stored(self) -> list[str]:
        """The variables that a sampler must keep."""
        return [name for part in self.parts.values() for name in part.stored]

    @property
    def latents_per_subject(self) -> int:
        return sum(term.n_latents for term in self.estimates.values())

    @property
    def n_latents(self) -> int:
        """How many latents all subjects have together."""
        return len(self.subjects) * self.latents_per_subject

    def having[T](self, kind: type[T]) -> dict[str, T]:
        """Return the terms of one kind, including the estimates of indexed parameters."""
        terms = self.estimates if issubclass(kind, Estimate) else self.terms
        return {name: term for name, term in terms.items() if isinstance(term, kind)}

    @property
    def fixed(self) -> dict[str, float]:
        return {name: term.value for name, term in self.having(Fixed).items()}

    @property
    def estimates_indexed(self) -> bool:
        return any(term.parameter.index for term in self.estimates.values())

    @cached_property
    def equivalents(self) -> EquivalentSets | None:
        """The task's two sets of indexed parameters, if the agent has them."""
        equivalents = self.task.equivalents
        return equivalents if equivalents and self.terms.keys() >= set(equivalents.names) else None

    @cached_property
    def composites(self) -> list[Composite]:
        return self.task.composites(self.options)

    @property
    def predictors(self) -> dict[str, Predictor]:
        """Each predictor, as a formula that was asked for codes it."""
        asked = (term for term in self.having(Regression).values() if not term.is_inherited)
        return {name: column for term in asked for name, column in term.predictors.items()}

    @property
    def inherited(self) -> list[str]:
        """The parameters whose formulas are inherited, and what restates them."""
        names = [name for name, term in self.having(Regression).items() if term.is_inherited]
        is_restated = self.derived and self.derived.parameter in names
        names += [k for each in self.composites if each.members[0] in names for k in each.meanings]
        return [*names, self.task.derived_name] if is_restated else names

    def asked_about(self, predictor: str) -> list[str]:
        """Return the parameters whose own formulas have a predictor."""
        terms = self.having(Regression).items()
        return [k for k, term in terms if predictor in term.predictors and not term.is_inherited]

    @property
    def groupings(self) -> list[tuple[Regression, Grouping]]:
        """Each grouping, with the term or the measure that has it."""
        regressions = (part for part in self.parts.values() if isinstance(part, Regression))
        return [(term, each) for term in regressions for each in term.groupings]

    @property
    def coded(self) -> dict[str, Predictor]:
        """The predictors and the groupings, which every trial must have."""
        return self.predictors | {each.column.name: each.column for _, each in self.groupings}

    @property
    def counterparts(self) -> dict[str, str]:
        """For each predictor that describes one option, the column that describes the other."""
        return {
            name: column.counterpart
            for name, column in self.predictors.items()
            if column.counterpart
        }

    @property
    def columns(self) -> list[str]:
        """Every column that formulas and correlations read."""
        measured = (measure.column.name for measure in self.measures.values())
        return list(dict.fromkeys([*self.coded, *self.counterparts.values(), *measured]))

    @property
    def constants(self) -> Constants:
        constants = self.options | self.declared.absent | self.fixed
        if self.equivalents and self.estimates.keys().isdisjoint(self.equivalents.names):
            given = {
                k: t.over_entries(None) for k, t in self.having(Indexed).items() if not t.estimate
            }
            received = self.received(given).items()
            constants |= {name: float(x[0]) for name, x in received if (x == x[0]).all()}
        return constants

    def received(self, indexed: Values) -> dict[str, Any]:
        """Turn the values of the indexed parameters into those that the agent receives."""
        values = dict(indexed)
        if self.equivalents:
            converted = self.equivalents.receive(*map(values.pop, self.equivalents.usual))
            values |= {
                k: values[k] + x for k, x in zip(self.equivalents.received, converted, strict=True)
            }
        return values

    def topic(self, name: str) -> str:
        """Return the parameter, or family of parameters, that a row of a table is about."""
        source = self._source(name)
        return (source in self.terms and self.parameters[source].family) or source

    def is_incidental(self, name: str, level: str = "") -> bool:
        """Whether a row of a table is estimated only so that nothing leaks into the others."""
        source = self._source(name)
        is_detail = bool(level) or name not in (source, statistic_name(source, "sd"))
        if source in self.inherited and is_detail:
            return True
        return source in self.terms and bool(self.parameters[source].refines)

    def _source(self, name: str) -> str:
        listed = [name for each in self.composites for name in each.meanings]
        sources = [k for k in (*self.terms, *listed) if name == k or name.startswith(f"{k}_")]
        return max(sources, key=len, default=name)

    def fixing(self, values: Mapping[Parameter, float]) -> Self:
        """Return the Plan with more parameters fixed."""
        fixed = {parameter.name: Fixed(parameter, value) for parameter, value in values.items()}
        return replace(self, terms=self.terms | fixed)
