"""Trials as blocks of rows, one block for each response, and the graph of each block."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from ambiguity_fit.agents.base import Agent, naming_what_is_there, numbers_in
from ambiguity_fit.declarations import Constants
from ambiguity_fit.errors import InputError
from ambiguity_fit.model.declarations import response_under
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors, distinct
from ambiguity_fit.numerics.graphs import Graph
from ambiguity_fit.numerics.route import for_analysis

_PARAMETER = "parameter "  # before its name, so that it cannot clash with an array's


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
                cell = asked.columns.drop(["unit", "response", "answer"])
                rows, row = distinct(asked, ["unit", *cell, *["answer"] * response.discrete])
            stimuli = rows.drop(columns=rows.filter(regex="^answer").columns)
            arrays = numbers_in(stimuli.filter(["unit", *self.agent.columns]))
            arrays |= self.agent.prepare(stimuli, name, self.constants)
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
        with naming_what_is_there(f"predict of {self.agent.name}, for {response},", params, shown):
            return pt.as_tensor(self._predict(params, shown, response, self.constants))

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
