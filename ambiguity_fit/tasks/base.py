"""What a kind of experiment must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Constants, Truth
from ambiguity_fit.numerics.arrays import Arrays, Floats

if TYPE_CHECKING:
    from ambiguity_fit.figures import Curves

MAX_TRIALS = 5_000_000  # in one simulation
IS_STICKY = "is_sticky"  # in the stimuli, whether a choice is free to differ from the last


class Answerer(Protocol):
    def __call__(self, stimuli: pd.DataFrame, rows: pd.DataFrame) -> Floats:
        """Draw an answer to each row of stimuli, given the same rows of the design."""

    def learn(self, lessons: pd.DataFrame) -> None:
        """Take in what followed those answers. A task that has `feedback` must call it."""


class Answer(NamedTuple):
    """One of a task's answers: its `kind` of response, its mean, and what an agent predicts."""

    kind: str
    mean: str
    predicted: str


@dataclass(frozen=True)
class EquivalentSets:
    """Two sets of indexed parameters that say the same thing, which is called `noun`.

    Each entry is estimated or fixed in one of them. Agents get the `received` set, and results
    have both. `receive` turns values of the `usual` set into those, and `restate` turns them back.
    A report puts the estimates of the first `usual` one into the `sentence`.
    """

    noun: str
    usual: tuple[str, ...]
    received: tuple[str, ...]
    receive: Callable[..., tuple]
    restate: Callable[..., tuple]
    sentence: str

    @property
    def sets(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.usual, self.received

    @property
    def names(self) -> tuple[str, ...]:
        return self.usual + self.received

    def both(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """Add the `usual` set to values that have the `received` one."""
        usual = self.restate(*(values[name] for name in self.received))
        return dict(zip(self.usual, usual, strict=True)) | dict(values)


@dataclass(frozen=True)
class Totals:
    """A quantity that results list beside a `family` of parameters, once for each member.

    The kth follows from the members from the kth on. `labels` names them, given the constants.
    """

    name: str
    meaning: str
    family: str
    labels: Callable[[Constants], list[str]]
    of: Callable[[Sequence[Any]], list[Any]]


@dataclass(frozen=True)
class Composite(ABC):
    """A quantity with a value for each of some `labels`, which is made of several parameters.

    Results list it, and not those `members`. They are a family under its `name`.

    Attributes:
        meanings: Its own, and that of anything else that `of` gives.
        plain: The options under which its members follow from it alone, as `members_for` needs.
        sentence: What a report puts the estimates into.
    """

    labels: tuple[str, ...]
    name: ClassVar[str]
    meanings: ClassVar[Mapping[str, str]]
    plain: ClassVar[Mapping[str, bool]]
    sentence: ClassVar[str]

    @property
    @abstractmethod
    def members(self) -> list[str]: ...

    @property
    @abstractmethod
    def sampled(self) -> str:
        """The one of its `meanings` that follows from the members alone."""

    @abstractmethod
    def of(self, values: Mapping[str, Any]) -> Arrays:
        """Return it from the values of all parameters, with the labels as the last axis."""

    @abstractmethod
    def members_for(self, given: Mapping[str, Any]) -> dict[str, Floats]:
        """Return the members that give it these values, by label."""


@dataclass(frozen=True)
class Design:
    """A trial list, and the population that is simulated on it unless the user gives another.

    `trials` is a tidy table without answers, whose `response` column says what each trial asks.
    Without a `subject` column, every subject gets every trial.
    """

    summary: str
    trials: pd.DataFrame
    truth: Mapping[str, Truth] = field(default_factory=dict)


class Task(ABC):
    """Translates between a tidy table and what agents and responses work with."""

    name: ClassVar[str]
    designs: ClassVar[Mapping[str, Callable[[], Design]]] = {}
    responses: ClassVar[Mapping[str, Answer]]
    regressors: ClassVar[Mapping[str, str]] = {}  # the meaning of each that its agents may give
    candidates: ClassVar[str | None] = None  # the design from which trials are picked by default
    for_checks: ClassVar[
        tuple[str, ...]
    ] = ()  # designs that have every kind of answer between them
    trials_per_row: ClassVar[int] = 1  # of a design, roughly
    # The columns of the stimuli in which two trials must differ to call for different answers.
    distinguishing: ClassVar[tuple[str, ...]] = ()
    # Columns of the stimuli that two fits of the same answers may differ in.
    modelled: ClassVar[tuple[str, ...]] = ()
    # The categorical column of the stimuli that indexed parameters have a value for each entry of,
    # and then the same for a trial's second option.
    index_columns: ClassVar[tuple[str, ...]] = ()
    # For each column that describes a trial's first option, the one that describes its second.
    counterparts: ClassVar[Mapping[str, str]] = {}
    equivalents: ClassVar[EquivalentSets | None] = None
    totals: ClassVar[Totals | None] = None
    derived_name: ClassVar[str] = "premium"  # what results call an attitude once it is restated
    without_ambiguity: ClassVar[str] = "no trial bears on it"  # why an attitude is not estimated
    has_own_unit: ClassVar[bool] = False  # whether agents predict a lead in a unit of their own
    has_quick_power: ClassVar[bool] = False  # whether simulated power has borne it out
    # Tidy columns that are known only once a trial has been answered.
    feedback: ClassVar[tuple[str, ...]] = ()
    sequence: ClassVar[str] = ""  # the tidy column within which trials follow from each other
    habits: ClassVar[tuple[str, ...]] = ()  # the parameters that every agent gets for such trials
    # One name for several columns, by which trials can be grouped.
    aliases: ClassVar[Mapping[str, list[str]]] = {}
    types: ClassVar[Mapping[str, str]] = {}  # the built-in Model of each type that is ready to use

    @property
    def index(self) -> str:
        return self.index_columns[0] if self.index_columns else ""

    @abstractmethod
    def stimuli(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return what an agent needs to know about each trial, with the table's index.

        Rows that are equal here are one cell.
        """

    @abstractmethod
    def answers(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `response` and `answer`, on the response's own scale, for answered trials.

        Further columns may say which cell of its scale each answer is.
        """

    def lessons(self, table: pd.DataFrame, stimuli: pd.DataFrame) -> pd.DataFrame:
        """Return the numbers that only an agent's `update` sees, because they follow the answer."""
        return pd.DataFrame(index=table.index)

    def scales(self, design: pd.DataFrame, response: pd.Series) -> pd.DataFrame:
        """Return the further columns of `answers` that say how each trial is to be answered."""
        return pd.DataFrame(index=design.index)

    def splits(self, table: pd.DataFrame) -> list[list[str]]:
        """Return the columns, or derived ones, to check a model by. The main way comes first."""
        return []

    def shown(self, table: pd.DataFrame) -> list[str]:
        """Return the columns that say what a trial showed, if trials recur between people."""
        return []

    def telling_parts(self, stimuli: pd.DataFrame) -> pd.Series:
        """Name a few kinds of trial, which bear on different parameters."""
        return pd.Series("", stimuli.index)

    def count_traits(self, stimuli: pd.DataFrame) -> int:
        """Return how many things about a person these trials measure, under any agent."""
        return 1

    def neutral_answers(self, stimuli: pd.DataFrame) -> pd.Series:
        """Return what somebody neutral would answer, or NaN where that takes a model."""
        return pd.Series(np.nan, stimuli.index)

    def like_answers(self, observed: pd.DataFrame) -> pd.Series:
        """Return the person's answer to a trial that somebody neutral would treat alike, or NaN."""
        return pd.Series(np.nan, observed.index)

    def rules_out_half(self, stimuli: pd.DataFrame) -> pd.Series:
        """Return whether the middle of its scale is a poor answer to each trial."""
        return pd.Series(False, stimuli.index)

    def like(self, fitted: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
        """Return the stimuli of a new table, coded as those of a fitted table are."""
        return self.stimuli(table)

    def check_amounts(self, fitted: pd.DataFrame, new: pd.DataFrame) -> None:
        """Refuse new stimuli whose amounts seem to be in another unit than the fitted ones."""
        return

    def is_adaptive(self, table: pd.DataFrame) -> pd.Series:
        """Return whether each trial's subject had trials picked from their own answers."""
        return pd.Series(False, table.index)

    def with_candidates(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table's trials, followed by any that its adaptive sessions picked from."""
        return table

    def as_answered(self, table: pd.DataFrame, response: pd.Series, answer: pd.Series) -> pd.Series:
        """Undo the scaling that `answers` applies."""
        return answer

    def derived(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return labels that formulas and predictive checks may use as if they were columns."""
        return pd.DataFrame(index=table.index)

    def by_option(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the columns of `counterparts` as text, blank where it makes no difference."""
        return pd.DataFrame(index=table.index)

    def place(self, where: Mapping[str, str]) -> str:
        """Name a group of trials, given its value in each column."""
        return ", ".join(f"{name} = {value}" for name, value in where.items())

    def composites(self, constants: Constants) -> list[Composite]:
        """Return what the agent's settled constants make of its parameters."""
        return []

    def settled_in_words(self, constants: Constants) -> list[tuple[str, str]]:
        """Name and describe each constant that an agent has settled from the stimuli."""
        return []

    def implied_options(self, stimuli: pd.DataFrame) -> dict[str, str]:
        """Return the options that these stimuli call for, unless a Model says otherwise."""
        return {}

    def curves(self, kind: str, table: pd.DataFrame, stimuli: pd.DataFrame) -> list["Curves"]:
        """Lay out the trials of one kind of answer as panels of curves."""
        return []

    def sections(self, fit: Any) -> list[Any]:
        """Return the Sections that the page of a fit shows for this task alone."""
        return []

    def beliefs(self, fit: Any) -> Any:
        """Return what `Fit.beliefs` reads from, or None if the fit has no beliefs."""
        return None

    def kinds(self, design: pd.DataFrame) -> list[pd.Series]:
        """Return what a shorter trial list must keep some of each of."""
        return [design["response"]]

    def numbered(self, design: pd.DataFrame, number: pd.Series) -> pd.DataFrame:
        """Give a design's rows new numbers, after some were repeated or left out."""
        return design.assign(trial=number) if "trial" in design else design

    def preview(self, design: pd.DataFrame) -> pd.DataFrame:
        """Fill in the columns that a design gets only while it is run."""
        return design

    @abstractmethod
    def planned(self, design: pd.DataFrame) -> pd.DataFrame:
        """Return the stimuli of a design before anybody answers, with their `response`."""

    @abstractmethod
    def simulate(
        self, design: pd.DataFrame, answer: Answerer, rng: np.random.Generator
    ) -> pd.DataFrame:
        """Run a design that has a `subject` column, and return the tidy table."""
