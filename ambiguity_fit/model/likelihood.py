"""Trials as blocks of rows, one block for each response, and the graph of each block."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from ambiguity_fit.agents.base import Agent, naming_what_is_there, numbers_in
from ambiguity_fit.agents.habits import HABITS, pull
from ambiguity_fit.declarations import Constants
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.model.declarations import response_under
from ambiguity_fit.model.past import side_by_side
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors, distinct
from ambiguity_fit.numerics.graphs import Graph
from ambiguity_fit.numerics.recurrence import recur
from ambiguity_fit.numerics.route import for_analysis
from ambiguity_fit.tasks.registry import KINDS

_PARAMETER = "parameter "  # before its name, so that it cannot clash with an array's
_STEP = "_step_"  # before the name of each array that only `update` gets


@dataclass(frozen=True)
class Block:
    """The arrays of one response. `trials` locates its trials among all that were given.

    `scales` returns what only drawing answers needs.
    """

    response: str
    arrays: Arrays
    trials: NDArray[np.int64]
    scales: Callable[[], Arrays]
    tapes: dict[tuple, Any] = field(default_factory=dict)


class Likelihood:
    """An agent and its responses, as a graph to sample and as functions of parameters.

    A parameter is a vector, or a matrix with a row for each draw. Results then have such rows too.
    """

    def __init__(self, agent: Agent, constants: Constants, predict: Callable | None = None) -> None:
        self.agent, self.constants, self._predict = agent, constants, predict or agent.predict
        self._graphs: dict[tuple[str, ...], Graph] = {}
        self.state, self._is_whole = agent.state_under(constants), predict is None

    def habits_in(self, names: Collection[str]) -> list[str]:
        """Return those of these parameters that are habits, and not the agent's own."""
        declared = self.agent.parameters(self.agent.responses)
        return [name for name, habit in HABITS.items() if name in names and habit in declared]

    def blocks(self, trials: pd.DataFrame, *, collapse: bool = False) -> list[Block]:
        """Prepare stimuli that have a `unit`, a `response` and perhaps an `answer`.

        There is one row for each trial, in order, unless `collapse` merges like trials into
        sufficient statistics.
        """
        blocks = []
        for name, positions in sorted(trials.groupby("response").indices.items()):
            response = response_under(name, self.constants)
            ignored = self.agent.ignored(name, self.constants)
            asked = trials.drop(columns=ignored, errors="ignore").iloc[positions]
            rows, row = asked, np.arange(len(asked))
            if collapse:
                cell = ["unit", *asked.columns.drop(["unit", "response", "answer"])]
                rows, row = distinct(asked, [*cell, "answer"] if response.discrete else cell)
            stimuli = rows.drop(columns=rows.filter(regex="^answer").columns)
            arrays = numbers_in(stimuli.filter(["unit", *self.agent.columns, *map(pull, HABITS)]))
            arrays |= self.agent.prepare(stimuli, name, self.constants)
            arrays |= self._past(stimuli) if self.state else {}
            if "answer" in asked:
                arrays |= response.summarise(asked["answer"].to_numpy(), row, rows, self.constants)
            arrays = {key: plain_array(array) for key, array in arrays.items()}
            scales = cache(partial(response.prepare, rows))
            blocks.append(Block(name, arrays, positions, scales))
        return blocks

    def blocks_by_person(self, trials: pd.DataFrame, person: NDArray[np.int64]) -> list[Block]:
        """Return collapsed blocks that know each row's person, given each unit's."""
        blocks, nothing = self.blocks(trials, collapse=True), np.zeros(person.max() + 1)
        for block in blocks:
            whose = plain_array(person[block.arrays["unit"]])
            block.arrays.update(answer_person=whose, answer_nothing=nothing)
        return blocks

    def prediction_graph(self, response: str, params: Tensors, data: Tensors) -> TensorVariable:
        """Return the agent's prediction for each row of a block."""
        shown = {name: array for name, array in data.items() if not name.startswith("answer")}
        shown |= self._state_graph(params, data) if self.state else {}
        with naming_what_is_there(f"predict of {self.agent.name}, for {response},", params, shown):
            prediction = pt.as_tensor(self._predict(params, shown, response, self.constants))
        for name in self.habits_in(params) if self._is_whole else ():
            if pull(name) in data and KINDS[response] == "choice":
                share = params[name] / params["sensitivity"]  # which multiplies the prediction
                prediction += share[data["unit"]] * data[pull(name)]
        return prediction

    def updated(self, steps: pd.DataFrame, params: Mapping[str, Floats]) -> Arrays:
        """Return the state after steps that each have the state before them."""

        def graph(_: str, symbols: Tensors, data: Tensors) -> Any:
            before = {name: data[f"_{name}"] for name in self.state}
            after = before | dict(self._update(symbols, {**data, **before}))
            return [0.0 * data["choice"] + after[name] for name in self.state]

        arrays = {name: plain_array(x) for name, x in self._step_arrays(steps).items()}
        block = Block("", arrays, np.arange(len(steps)), dict)
        return dict(zip(self.state, self._played(graph, block, params, "update"), strict=True))

    def _step_arrays(self, steps: pd.DataFrame) -> Arrays:
        steps = steps.assign(choice=steps["choice"].fillna(0.0))
        return numbers_in(steps) | self.agent.prepare_steps(steps, self.constants)

    def _past(self, rows: pd.DataFrame) -> Arrays:
        """Return the steps that lead to the rows or, if there are none, the rows' own state."""
        if "past" in rows and (rows["past_to"] > rows["past_from"]).any():
            steps, where = side_by_side(rows)
            arrays = self._step_arrays(steps) | {"zeros": np.zeros(len(steps))}
            return where | {_STEP + name: array for name, array in arrays.items()}
        own = [np.broadcast_to(rows.get(f"_{k}", x), len(rows)) for k, x in self.state.items()]
        return {"_states": np.array(own, float), "_row_state": np.arange(len(rows))}

    def _update(self, params: Tensors, data: Tensors) -> Tensors:
        with naming_what_is_there(f"update of {self.agent.name}", params, data):
            found = self.agent.update(params, data)
        if not isinstance(found, Mapping) or (lacking := self.state.keys() - found.keys()):
            names = listed(lacking if isinstance(found, Mapping) else self.state)
            raise InputError(f"update of {self.agent.name} must return a dict that has {names}.")
        return found

    def _state_graph(self, params: Tensors, data: Tensors) -> dict[str, Any]:
        """Return each row's state, and all that `update` gave at the step before it."""
        found, row = dict(data), data["_row_state"]
        if "_states" not in data:
            steps = {k.removeprefix(_STEP): x for k, x in data.items() if k.startswith(_STEP)}
            found["_states"], latest = recur(
                lambda state: self._update(params, {**steps, **state}),
                self.state,
                data["_sizes"],
                steps["zeros"],
            )
            found |= {f"_latest_{name}": x[row - 1] for name, x in latest.items()}
        found |= {name: found["_states"][k][row] for k, name in enumerate(self.state)}
        return {name: x for name, x in found.items() if name not in data or name in self.state}

    def logp_graph(self, response: str, params: Tensors, data: Tensors) -> TensorVariable:
        """Return the log-likelihood of each row of a block."""
        prediction = self.prediction_graph(response, params, data)
        return response_under(response, self.constants).logp(
            prediction, params, data, self.constants
        )

    def total_graph(self, response: str, params: Tensors, data: Tensors) -> TensorVariable:
        """Return the log-likelihood of a whole block that was collapsed."""
        prediction = self.prediction_graph(response, params, data)
        return response_under(response, self.constants).total(
            prediction, params, data, self.constants
        )

    def person_graph(self, response: str, params: Tensors, data: Tensors) -> TensorVariable:
        """Return each person's log-likelihood in one of `blocks_by_person`."""
        by_row = self.logp_graph(response, params, data)
        return data["answer_nothing"][data["answer_person"]].inc(by_row)

    def by_person(self, blocks: list[Block], params: Mapping[str, Floats]) -> Floats:
        """Return each person's log-likelihood, from `blocks_by_person`."""
        return np.sum([self._played(self.person_graph, each, params)[0] for each in blocks], axis=0)

    def predict(self, blocks: list[Block], params: Mapping[str, Floats]) -> Floats:
        """Return each trial's prediction, from blocks that were not collapsed."""
        return _by_trial(blocks, lambda block: self._run(self.prediction_graph, block, params))

    def logp(self, blocks: list[Block], params: Mapping[str, Floats]) -> Floats:
        """Return each trial's log-likelihood, from blocks that were not collapsed."""
        return _by_trial(blocks, lambda block: self._run(self.logp_graph, block, params))

    def draw(
        self, blocks: list[Block], params: Mapping[str, Floats], rng: np.random.Generator
    ) -> Floats:
        """Draw an answer to each trial, from blocks that were not collapsed."""

        def answers(block: Block) -> Floats:
            response = response_under(block.response, self.constants)
            unit = block.arrays["unit"]
            by_trial = {p.name: params[p.name][..., unit] for p in response.parameters}
            prediction = self._run(self.prediction_graph, block, params)
            return response.draw(prediction, by_trial, block.scales(), self.constants, rng)

        return _by_trial(blocks, answers)

    def gradients(
        self, blocks: list[Block], params: Mapping[str, Floats], names: list[str]
    ) -> Arrays:
        """Return the gradient of the total that is sampled, from blocks that were collapsed."""

        def gradient(response: str, symbols: Tensors, data: Tensors) -> Any:
            total = self.total_graph(response, symbols, data)
            return pt.grad(total, [symbols[name] for name in names], disconnected_inputs="ignore")

        by_block = (self._played(gradient, block, params, *names) for block in blocks)
        return {name: np.sum(parts, 0) for name, *parts in zip(names, *by_block, strict=True)}

    def _played(
        self, graph: Callable[..., Any], block: Block, params: Mapping[str, Floats], *purpose: str
    ) -> list[Floats]:
        """Return a graph's outputs, with the parameters' leading axis if any has one."""
        first = {_PARAMETER + k: x[0] if np.ndim(x) > 1 else x for k, x in params.items()}
        arrays = {name: np.asarray(x, float) for name, x in first.items()} | block.arrays
        key = (graph.__name__, *purpose, block.response, *arrays)
        if key not in self._graphs:
            data = {
                name: pt.tensor(name, dtype=array.dtype.name, shape=(None,) * array.ndim)
                for name, array in arrays.items()
            }
            inputs, symbols = list(data.values()), {k: data.pop(_PARAMETER + k) for k in params}
            outputs = graph(block.response, symbols, data)
            self._graphs[key] = Graph(inputs, outputs if purpose else [outputs])
        recorded = (self._graphs[key], *map(np.size, first.values()))
        if recorded not in block.tapes:
            block.tapes[recorded] = for_analysis(self._graphs[key], arrays, first)
        tape, leading = block.tapes[recorded], _leading(params)
        for name, values in first.items():
            tape.inputs[name][...] = values
        rows = {_PARAMETER + name: x for name, x in params.items() if np.ndim(x) > 1}
        return [x if leading else x[0] for x in tape.over(rows, math.prod(leading))]

    def _run(self, graph: Callable[..., Any], block: Block, params: Mapping[str, Floats]) -> Floats:
        try:
            [values] = self._played(graph, block, params)
            if (shape := values.shape[len(_leading(params)) :]) != block.trials.shape:
                raise ValueError(
                    f"It gives {math.prod(shape)} values for {len(block.trials)} trials"
                )
        except InputError:
            raise
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{self.agent.name} cannot be evaluated: {str(error).splitlines()[0]}. A parameter "
                'is a vector, so index it, as in params["x"][data["unit"]].'
            ) from error
        return values


def _leading(params: Mapping[str, Floats]) -> tuple[int, ...]:
    return np.broadcast_shapes(*(np.shape(x)[:-1] for x in params.values()))


def _by_trial(blocks: list[Block], compute: Callable[[Block], Floats]) -> Floats:
    if len(blocks) == 1:
        return compute(blocks[0])
    order = np.argsort(np.concatenate([block.trials for block in blocks]))
    return np.concatenate(list(map(compute, blocks)), axis=-1)[..., order]


def plain_array(array: NDArray[Any]) -> NDArray[Any]:
    """Give an array the type and layout that PyMC and nutpie keep without converting."""
    array = np.asarray(array)
    is_index = array.dtype.kind in "iu" and np.abs(array).max(initial=0) < 2**31
    return np.array(array, dtype=np.int32 if is_index else float, order="C")
