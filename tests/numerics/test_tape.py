"""Tapes against PyTensor's evaluation in Python, at other values than they were recorded with."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.raise_op import Assert
from scipy import special

from ambiguity_fit.numerics.graphs import Graph
from ambiguity_fit.numerics.route import for_analysis, tape_passes
from ambiguity_fit.numerics.tape import playing
from ambiguity_fit.numerics.tape.playing import Tape

N = 40
X, INDEX, RUNS, DATA = pt.dvector("x"), pt.ivector("index"), pt.ivector("runs"), pt.dmatrix("data")
INPUTS = [X, INDEX, RUNS, DATA]
_rng = np.random.default_rng(0)
ARRAYS = {
    "x": np.zeros(N),
    "index": _rng.integers(-N, N, N, dtype="int32"),
    "runs": np.repeat([3, 0, 3, 39], [17, 50, 1, 33]).astype("int32"),
    "data": _rng.normal(size=(3, N)),
}
MATRIX, SHARE = X.reshape((5, 8)), pt.sigmoid(X)

STEP_BY_STEP = {
    "arithmetic": (X * DATA - 2 / (1 + X**2)) ** 3 + SHARE ** DATA[0],
    "functions": pt.tanh(X) + pt.arcsinh(X) * pt.log1p(SHARE) + pt.erfc(X) + pt.gammaln(SHARE),
    "far tails": pt.softplus(400 * X) + pt.sigmoid(400 * X),
    "truth values": pt.switch(((X > 0) & ~(X > 1)) | (DATA[0] > 0), X, X**2) + (X < 0) * 2,
    "known conditions": pt.switch(DATA > 0, X, 1.0) + pt.switch(DATA > -9, X**2, np.nan),
    "limits": pt.clip(X, -0.5, DATA[1] ** 2) + pt.maximum(X, 0) * pt.abs(X) + pt.floor(X),
    "bounds that cross": pt.clip(X, DATA[0], DATA[1]) + pt.round(X),
    "near one": pt.log1mexp(-pt.exp(9 * X)),
    "a shared variable": X * pytensor.shared(np.arange(N, dtype=float)),
    "a check of the data": Assert("too large")(X, pt.all(DATA < 9)),
    "neutral numbers": (X * pt.ones_like(DATA) + 0) ** 1 / 1 - pt.zeros_like(X),
    "indices": X[INDEX] * X[::-1] + X[::-1][INDEX] + X[7],
    "runs": X[RUNS] * X[3:][RUNS // 2],
    "evenly spaced indices": X[[2, 5, 8]] * X[[4, 4, 4]] + X[[9, 8, 7]],
    "two indices": MATRIX[INDEX % 5, INDEX % 8] + MATRIX.T[INDEX % 8][:, 2],
    "a known mask": X[DATA[0] > 0] ** 2,
    "nothing selected": X[DATA[0] > 9].sum() + X,
    "increments": X[INDEX].inc(SHARE)[2:9].inc(X[0]) + pt.zeros(N)[RUNS].inc(X[1]),
    "replacements": X[3:6].set(SHARE[:3])[[0, 9]].set(2.0),
    "joins": pt.concatenate([MATRIX, MATRIX[:, :2] ** 2], axis=1) * pt.stack([X[0], 1.0]).sum(),
    "reshapes": MATRIX.T.ravel() * X + pt.tile(X[:4], 10) + pt.repeat(X[:5], 8),
    "sums": MATRIX.sum(0) * MATRIX.mean(1)[:, None] + (X * DATA).sum() + MATRIX.max(0),
    "three axes": (MATRIX[:, None] * MATRIX[None] * DATA[0, :8]).sum((0, 2)),
    "products": DATA @ X + (MATRIX @ MATRIX.T)[:3, 1] + X @ X,
    "data alone": DATA.cumsum(axis=1).sum() + INDEX.astype(float) + 0 * X,
}
COMPILED_WHOLE = {
    "a loop": pytensor.scan(
        lambda x, y: y / 2 + x**2, X, pt.zeros((), float), return_updates=False
    ),
    "an index that changes": X[X.argmax()] * X[X > 0].sum() * X[INDEX],
}


def compared(output, repeats=4):
    outputs = [output, pt.grad((output * (1 + pt.sin(output))).sum(), X)]
    plain = pytensor.function(INPUTS, outputs, mode="FAST_COMPILE", on_unused_input="ignore")
    points = np.random.default_rng(1).normal(size=(repeats, N))
    tape = Tape(Graph(INPUTS, outputs), ARRAYS, ["x"])
    with np.errstate(all="ignore"):
        expected = zip(*(plain(*(ARRAYS | {"x": x}).values()) for x in points), strict=True)
    for found, right in zip(tape.over({"x": points}, repeats), expected, strict=True):
        assert found.shape == np.shape(right) and np.isfinite(right).all()
        np.testing.assert_allclose(found, right, rtol=1e-9, atol=1e-9)
    return tape


@pytest.mark.parametrize("name", STEP_BY_STEP)
def test_values_and_gradients_with_nothing_compiled(name, monkeypatch):
    monkeypatch.delattr(playing, "_whole")
    compared(STEP_BY_STEP[name])


def test_operations_that_are_graphs_themselves_stay_stable(monkeypatch):
    monkeypatch.delattr(playing, "_whole")
    total, points = pt.logsumexp(900 * X), np.random.default_rng(1).normal(size=(3, N))
    graph = Graph(INPUTS, [total, pt.grad(total, X) / 900, pt.special.softmax(900 * X, axis=0)])
    found, *shares = Tape(graph, ARRAYS, ["x"]).over({"x": points}, 3)
    np.testing.assert_allclose(found, special.logsumexp(900 * points, axis=1))
    np.testing.assert_allclose(shares, [special.softmax(900 * points, axis=1)] * 2, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("name", COMPILED_WHOLE)
def test_any_other_graph_is_compiled_whole(name):
    assert len(compared(COMPILED_WHOLE[name]).steps) == 1


@pytest.mark.parametrize("seed", range(12))
def test_memory_is_not_used_again_while_a_random_graph_needs_it(seed):
    rng, made = np.random.default_rng(seed), [X, DATA[0]]
    moves = [
        lambda a, b: pt.tanh(a * b),
        lambda a, b: a + b,
        lambda a, b: a[::-1] - b[3],
        lambda a, b: a[INDEX],
        lambda a, b: a[INDEX].inc(b) / 2,
        lambda a, b: a[:20].inc(b[20:]),
        lambda a, b: a * 1 + b.mean(),
        lambda a, b: pt.concatenate([a[10:], b[:10]]),
        lambda a, b: a.reshape((4, 10)).T.ravel(),
        lambda a, b: pt.switch(a > 0.1, a, b),
    ]
    for _ in range(30):
        one, other = (made[k] for k in rng.integers(len(made), size=2))
        made.append(moves[rng.integers(len(moves))](one, other))
    compared(pt.stack([X, *made[-8:]]), repeats=2)


@pytest.mark.parametrize(
    ("output", "error"),
    [
        (X[INDEX + N], IndexError),
        (X[1:] * X, ValueError),
        (X[: RUNS[0] - 2] * X, ValueError),
        (DATA @ X[1:], ValueError),
        (Assert("too large")(X, pt.all(DATA < 1)), AssertionError),
    ],
)
def test_wrong_indices_and_sizes_are_refused_before_any_step_reads_them(output, error):
    with pytest.raises(error):
        Tape(Graph(INPUTS, [output]), ARRAYS, ["x"])


def test_without_a_tape_every_draw_is_checked():
    def played(output, *values):
        player = for_analysis(Graph(INPUTS, [output]), ARRAYS, ["x"])
        return player.over({"x": np.outer(values, np.ones(N))}, len(values))[0]

    looked_up = DATA[0, X[0].astype(int)]
    np.testing.assert_array_equal(played(looked_up, 1, 7), ARRAYS["data"][0, [1, 7]])
    with pytest.raises(IndexError):
        played(looked_up, 1, N)
    with pytest.raises(AssertionError, match="negative"):
        played(Assert("negative")(X, X[0] >= 0), 1, -1)
    # It has more arguments than a step has room for.
    np.testing.assert_allclose(played(pt.hyp2f1(1, 1, 2, -X), 0.5), 2 * np.log(1.5))


def test_tapes_of_one_graph_can_be_played_at_once():
    graph = Graph(INPUTS, [STEP_BY_STEP["indices"]])
    points = np.random.default_rng(2).normal(size=(2, 20_000, N))
    tapes = [Tape(graph, ARRAYS, ["x"]) for _ in points]
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda tape, x: tape.over({"x": x}, len(x))[0], tapes, points))
    at, back = ARRAYS["index"], points[..., ::-1]
    np.testing.assert_allclose(found, points[..., at] * back + back[..., at] + points[..., 7:8])


@pytest.mark.parametrize("check", ["check_steps", "check_sampler", "check_compiler"])
def test_the_self_test_passes_with_the_declared_libraries(check):
    assert tape_passes(check)
