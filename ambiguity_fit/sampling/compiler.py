"""Turns a Density into the tapes that are sampled: of its gradient, and of what is kept."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import clone_replace, rewrite_graph
from pytensor.graph.basic import equal_computations

from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.numerics.graphs import Graph
from ambiguity_fit.numerics.route import for_sampling
from ambiguity_fit.sampling.density import LEARNT, LOCAL, Density
from ambiguity_fit.sampling.progress import SPENT, timed
from ambiguity_fit.sampling.skew import SKEW, no_skew, skewed
from ambiguity_fit.sampling.triangular import TRIANGULAR, no_shift, shifted

_POINT, _MOVED = "point", "moved point"
_ENDS = "ends"  # of each free variable's part of a point
_GRAPHS_KEPT = 8

type Graphs = Callable[[tuple[str, ...]], Graph]
"""Given names of kept variables, their graph. Given none, that of the density and its gradient."""


@dataclass(frozen=True)
class Compiled:
    """A log density with its gradient, and the data that it is evaluated on.

    A point has `n_shared` coordinates that concern everybody, and then people's own.

    Attributes:
        start, reach: Chains begin within `reach` of `start`.
        spare: The tapes that no thread is playing, by the names of their outputs.
        is_nearly_normal: Whether warm-up has learnt coordinates, and has found no ridge.
        misfit: How far the worst of those coordinates is from a Normal, for which it is 1.
    """

    graphs: Graphs
    arrays: Arrays
    start: Floats
    reach: Floats
    n_shared: int
    spare: defaultdict[tuple[str, ...], list[Any]]
    is_nearly_normal: bool = False
    misfit: float = np.inf

    def with_arrays(self, arrays: Arrays) -> "Compiled":
        """Return the same density with other values in the arrays that warm-up learns."""
        return replace(self, arrays=self.arrays | arrays)

    def unmoved(self) -> "Compiled":
        """Return the same density with transports that move nothing."""
        size = len(self.start)
        return self.with_arrays({SKEW: no_skew(size), TRIANGULAR: no_shift(self.n_shared, size)})

    @contextmanager
    def for_nutpie(self, start: Floats | None = None) -> Iterator[tuple[Any, Any]]:
        """Yield the tape of one chain, and what `nutpie.sample` takes."""

        def first_point(seed: int) -> Floats:
            jitter = np.random.default_rng(seed).uniform(-self.reach, self.reach)
            return self.start + jitter if start is None else start.copy()

        with self._tape() as tape:
            yield tape, tape.for_nutpie(_POINT, first_point)

    def evaluate(self, points: Floats) -> list[Floats]:
        """Return the log density and gradient at each row, as the sampler would get them."""
        with self._tape() as tape:
            return tape.over({_POINT: points}, len(points))

    def moved(self, points: Floats) -> Floats:
        """Return PyMC's unconstrained values for each row of the sampler's coordinates."""
        return self.expand(points, [_MOVED])[_MOVED]

    def expand(self, points: Floats, names: Sequence[str]) -> Arrays:
        """Return some of the Density's kept variables, for each row."""
        with self._tape(*names) as tape:
            return dict(zip(names, tape.over({_POINT: points}, len(points)), strict=True))

    @contextmanager
    def _tape(self, *names: str) -> Iterator[Any]:
        learnt = {k: self.arrays[k] for k in (SKEW, TRIANGULAR, *LEARNT) if k in self.arrays}
        with _RECORDING:
            if not self.spare[names]:
                arrays = self.arrays | {_POINT: self.start}
                made = for_sampling(self.graphs(names), arrays, [_POINT, *learnt], not names)
                self.spare[names].append(made)
            tape = self.spare[names].pop()
        for name, array in learnt.items():
            tape.inputs[name][...] = array
        yield tape
        self.spare[names].append(tape)  # not after an error, when a chain may still be playing it


_RECORDING = threading.Lock()  # PyTensor is not safe to share between threads
_differentiated: list[tuple[Density, Graphs]] = []  # the latest used comes last


def compile_density(density: Density) -> Compiled:
    """Differentiate a Density, unless one with the same graph has been, and give it its data."""
    arrays = {data.name: data.get_value() for data in density.model.data_vars}
    sizes = {name: start.shape[1] for name, start in density.starts.items()}
    arrays[_ENDS] = np.cumsum([0, *sizes.values()])
    start, reach = np.hstack(list(density.starts.values()))
    # Graphs are compared, and not names, since an agent may have been redefined.
    same = next((k for k, x in enumerate(_differentiated) if _is_same(density, x[0])), None)
    SPENT["compilations"] += same is None
    with timed("compiling"):
        entry = (density, _graphs(density)) if same is None else _differentiated.pop(same)
        _differentiated[:] = [*_differentiated, entry][-_GRAPHS_KEPT:]
        n_shared = sum(size for name, size in sizes.items() if not name.startswith(LOCAL))
        compiled = Compiled(entry[1], arrays, start, reach, n_shared, defaultdict(list)).unmoved()
        with compiled.for_nutpie():  # so that any compiling is done before sampling is announced
            return compiled


def _is_same(one: Density, other: Density) -> bool:
    models = one.model, other.model
    if list(one.kept) != list(other.kept) or list(models[0].named_vars) != list(
        models[1].named_vars
    ):
        return False
    first, second = ([*each.model.potentials, *each.kept.values()] for each in (one, other))
    return equal_computations(first, second, *([*m.free_RVs, *m.data_vars] for m in models))


def _graphs(density: Density) -> Graphs:
    model, point, ends = density.model, pt.dvector(_POINT), pt.lvector(_ENDS)
    skew, coefficients = pt.dmatrix(SKEW), pt.dmatrix(TRIANGULAR)
    moved, log_jacobian = skewed(point, skew)
    moved = shifted(moved, coefficients)
    data = {variable: variable.type(variable.name) for variable in model.data_vars}
    values = (model.rvs_to_values[model[name]] for name in density.starts)
    parts = {x: x.type.filter_variable(moved[ends[k] : ends[k + 1]]) for k, x in enumerate(values)}
    inputs = [point, ends, skew, coefficients, *data.values()]

    @cache
    def graph(names: tuple[str, ...]) -> Graph:
        if names == (_MOVED,):
            return Graph(inputs, [moved])
        if names:
            kept = model.replace_rvs_by_values([density.kept[name] for name in names])
            return Graph(inputs, clone_replace(kept, data | parts))
        rewrites = ["canonicalize", "stabilize", "local_remove_check_parameter"]
        stable: Any = rewrite_graph(model.logp(), include=rewrites)
        logp = log_jacobian + clone_replace(stable, data | parts)
        return Graph(inputs, [logp, pt.grad(logp, point)])

    return graph
