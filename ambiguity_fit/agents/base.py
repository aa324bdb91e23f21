"""What an agent declares, and what it must compute."""

import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

import pandas as pd
from pytensor.tensor import TensorVariable
from scipy.special import expit

from ambiguity_fit.agents.habits import HABITS
from ambiguity_fit.declarations import (
    Constants,
    Decision,
    DerivedQuantity,
    Option,
    Parameter,
    Population,
)
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors, medians
from ambiguity_fit.responses.choice import scaled_to
from ambiguity_fit.tasks.registry import KINDS, TASKS

__all__ = ["Agent", "Option", "Parameter", "Population"]

DEFINED: list[type["Agent"]] = []  # every subclass that this process has defined, in order


class Agent(ABC):
    """A theory of one task. docs/adding-an-agent.md says how to write one.

    Each class attribute that is a Parameter is one of its parameters. Agents see units and stimuli,
    never subjects: a parameter arrives as a vector on its natural scale, with one entry for each
    unit (or each entry of its index), and rows index into it.

    Attributes:
        name, summary: By default from the class's name, and the first line of its docstring.
        columns: Further columns of the trials that it reads.
        sequence: The column within which a person's trials follow from each other, or "subject".
        state: The starting value of each thing that `update` carries along a sequence.
        attitude: Its main parameter, whose link is neutral at 0.
        references: The full reference for each source that a methods paragraph should cite.
        rivals: The agents that `robustness` tries in its place.
        in_prose: How a methods paragraph describes a built-in agent, citing its `references`.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    task: ClassVar[str]
    columns: ClassVar[tuple[str, ...]] = ()
    sequence: ClassVar[str] = ""
    state: ClassVar[Mapping[str, float]] = {}
    attitude: ClassVar[Parameter | None] = None
    options: ClassVar[tuple[Option, ...]] = ()
    references: ClassVar[Mapping[str, str]] = {}
    rivals: ClassVar[tuple[str, ...]] = ()
    in_prose: ClassVar[str] = ""
    is_built_in: ClassVar[bool]

    def __init_subclass__(cls) -> None:
        # A subclass is another theory, so it takes none of these from its parent.
        given = vars(cls)
        cls.name = given.get("name") or re.sub("(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()
        described = inspect.cleandoc(cls.__doc__ or "the user's agent").partition("\n")[0]
        cls.summary = given.get("summary") or described.removesuffix(".")
        cls.references = given.get("references", {})
        cls.is_built_in = cls.__module__.startswith("ambiguity_fit.")
        of_task = getattr(TASKS.get(getattr(cls, "task", "")), "sequence", "")
        if isinstance(cls.columns, list | tuple) and cls.sequence not in (
            ("", "subject", of_task, *cls.columns)
        ):
            cls.columns = (*cls.columns, cls.sequence)
        DEFINED.append(cls)

    @property
    def responses(self) -> tuple[str, ...]:
        """The answers that it can give."""
        return tuple(TASKS[self.task].responses)

    def is_current(
        self, method: str, of: Collection[str] = ("prepare", "predict", "update")
    ) -> bool:
        """Whether a method still applies, since no subclass has redefined those that it is `of`."""
        owner = next(cls for cls in type(self).__mro__ if method in vars(cls))
        return all(getattr(type(self), name) is getattr(owner, name) for name in of)

    def parameters(self, responses: Collection[str]) -> tuple[Parameter, ...]:
        """Return its parameters that bear on these responses, with the attitude first."""
        names = dict.fromkeys(name for cls in type(self).__mro__[::-1] for name in vars(cls))
        members = (inspect.getattr_static(self, name) for name in names)
        own = [member for member in members if isinstance(member, Parameter)]
        chooses = any(KINDS.get(name) == "choice" for name in responses)
        habits = (HABITS[name] for name in TASKS[self.task].habits if chooses)
        return (*own, *(each for each in habits if each.name not in {p.name for p in own}))

    def prepare(self, rows: pd.DataFrame, response: str, constants: Constants) -> Arrays:
        """Precompute arrays for rows of stimuli. By default these are their columns of numbers."""
        return numbers_in(rows)

    @abstractmethod
    def predict(
        self, params: Tensors, data: Tensors, response: str, constants: Constants
    ) -> TensorVariable:
        """Return each row's prediction, from its `unit` and the arrays that `prepare` made."""

    def state_under(self, constants: Constants) -> Mapping[str, float]:
        """Return the `state`, with any that only some studies call for."""
        return self.state

    def learns_from(self, steps: pd.DataFrame) -> pd.Series:
        """Return which trials `update` is run for. By default, it is those that were answered."""
        return steps["choice"].notna()

    def prepare_steps(self, steps: pd.DataFrame, constants: Constants) -> Arrays:
        """Precompute the arrays of `update`."""
        return self.prepare(steps, self.responses[0], constants)

    def update(self, params: Tensors, data: Tensors) -> Tensors:
        """Return the state after a trial. Anything else that it returns becomes a regressor."""
        return {}

    def options_for(self, responses: Collection[str]) -> tuple[Option, ...]:
        """Return the agent's options that bear on these responses."""
        inherited = (vars(cls).get("options", ()) for cls in type(self).__mro__[::-1])
        return tuple({option.name: option for options in inherited for option in options}.values())

    def settle(self, options: Constants, stimuli: pd.DataFrame) -> Constants:
        """Return constants that follow from a study's stimuli, or refuse the study."""
        return {}

    def adapt(self, parameter: Parameter, options: Constants) -> tuple[Parameter, ...]:
        """Return what a parameter, its own or a response's, becomes under these options."""
        if parameter.name == "sensitivity" and "lead" in options:
            return (scaled_to(parameter, options["lead"]["size"]),)
        return (parameter,)

    def ignored(self, response: str, constants: Constants) -> list[str]:
        """Return columns of the stimuli that make no difference, so that more trials are alike."""
        return []

    def decide(self, stimuli: pd.DataFrame) -> list[Decision]:
        """Say which parameters these stimuli, each with its `response`, can speak to."""
        return []

    def decide_under(self, options: Constants, stimuli: pd.DataFrame) -> list[Decision]:
        """As `decide`, with any decisions that also depend on the options."""
        return self.decide(stimuli)

    def rescale(self, parameter: Parameter, stimuli: pd.DataFrame) -> Parameter:
        """Move the default prior and typical value of a parameter to the units of the stimuli."""
        return parameter

    def derived(self, stimuli: pd.DataFrame) -> DerivedQuantity | None:
        """Return a restatement of the agent's main parameter that suits these stimuli."""
        return None

    def advise(self, parameter: str, partners: Collection[str], stimuli: pd.DataFrame) -> str:
        """Say what trials would determine a parameter, given those it trades off with."""
        return ""

    def remedy(self, constants: Constants) -> str:
        """Say what to try when the model misses the data, and no option is found to help."""
        return "Try another agent, and compare the two."

    def bears_on(self, parameter: str, stimuli: pd.DataFrame) -> pd.Series:
        """Return whether a parameter can change the prediction for each trial."""
        return pd.Series(True, stimuli.index)

    def isolates(self, parameter: str, stimuli: pd.DataFrame) -> pd.Series:
        """Return whether each trial can tell a parameter, or a response's, from the others."""
        return pd.Series(True, stimuli.index)

    def is_by_option(self, parameter: str) -> bool:
        """Whether `predict` reads a parameter at `ref_unit` for a trial's second option."""
        return False

    def caution(self, subjects: pd.DataFrame) -> list[str]:
        """Return what a reader must know about this table of each subject's estimates."""
        return []

    def in_words(self, parameters: Collection[str], stimuli: pd.DataFrame) -> list[str]:
        """Say, for a methods paragraph, what a fit with these parameters adds to the `summary`."""
        return []

    def predicted(self, response: str, constants: Constants) -> str:
        """Name what `predict` gives, for a methods paragraph."""
        return TASKS[self.task].responses[response].predicted

    def bias_when_neutral(
        self, predict: Callable[[pd.DataFrame], Floats], stimuli: pd.DataFrame
    ) -> float | None:
        """Return how far predictions are from neutral ones, if the task says what those are."""
        return None

    def regressors(self, posterior: Any, stimuli: pd.DataFrame, table: pd.DataFrame) -> Arrays:
        """Return the model's quantities for rows of a tidy table, given the fit's Evaluator."""
        response = posterior.plan.responses[0]
        median = medians(posterior.predictions(stimuli.assign(response=response)))
        if KINDS[response] == "choice":
            chance = posterior.chance_of_one(stimuli, response).mean(axis=0)
            return {"prediction": median, "choice_probability": chance}
        is_log_odds = KINDS[response] == "chance"
        return {"belief": expit(median)} if is_log_odds else {"prediction": median}


def numbers_in(rows: pd.DataFrame) -> Arrays:
    """Return each column that holds numbers, or true and false."""
    return {
        name: column.to_numpy() for name, column in rows.select_dtypes(["number", "bool"]).items()
    }


@contextmanager
def naming_what_is_there(method: str, params: Tensors, data: Tensors) -> Iterator[None]:
    """Turn the KeyError of a misspelt parameter or array into a message."""
    try:
        yield
    except KeyError as error:
        arrays = listed((name for name in data if not name.startswith("_")), 30)
        raise InputError(
            f"{method} asks for {error}. Here params has {listed(params, 30)}, and data has "
            f"{arrays}. Columns of text are not in data, and each method gets only its own arrays."
        ) from error
