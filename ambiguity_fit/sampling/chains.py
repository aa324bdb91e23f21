"""The one caller of nutpie. Each chain is a call of its own, so that it can resume."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np
import nutpie

from ambiguity_fit.errors import SamplingError
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.numerics.graphs import Plain
from ambiguity_fit.sampling.compiler import Compiled

STATISTICS = ["diverging", "depth", "maxdepth_reached", "n_steps", "step_size", "energy", "logp"]
_PATIENCE = 0.2  # seconds between looks at the progress
# Steps that are exact for a Normal posterior. Without a cap they could grow to half an orbit, which
# only flips signs. The chain starts in the posterior, so one window serves for its mass matrix.
_NEARLY_NORMAL = {
    "exact_normal_trajectory": True,
    "max_step_size": 0.9,
    "window_switch_freq": 500,
    "early_window_switch_freq": 500,
}
# Beyond this, some coordinate crawls along cut paths, and going on costs more than the cut saved.
_MOST_MISFIT = 1.8


class Stage(NamedTuple):
    """A stretch of every chain, in one set of coordinates.

    If the posterior is nearly Normal, paths may be cut at about `path_length` of its sds.
    """

    tune: int
    draws: int
    target_accept: float
    maxdepth: int = 10
    path_length: float | None = None


def run_chains[T](
    compiled: Compiled,
    stage: Stage,
    starts: Sequence[np.ndarray | None],
    rng: np.random.Generator,
    cores: int,
    report: Callable[[int, int], None],
    keep: Callable[[int, np.ndarray, Arrays], T],
) -> list[T]:
    """Run a chain from each start, and return `keep` of its number, draws and STATISTICS.

    `report` is called now and then with the number of steps done, and of divergences.

    Raises:
        KeyboardInterrupt: On Ctrl-C, which nutpie alone would answer with a partial trace.
    """
    seeds, stop, one_at_a_time = (
        rng.integers(2**63, size=len(starts)),
        threading.Event(),
        threading.Lock(),
    )
    progress: dict[int, Any] = {}
    settings = stage._asdict()
    path = {"target_integration_time": settings.pop("path_length")}
    if compiled.is_nearly_normal:
        may_cut = stage.path_length and compiled.misfit < _MOST_MISFIT
        settings |= _NEARLY_NORMAL | (path if may_cut else {})

    def run(chain: int) -> T:
        with compiled.for_nutpie(starts[chain]) as (tape, model):
            running = nutpie.sample(
                model,
                **settings,
                chains=1,
                cores=1,
                seed=int(seeds[chain]),
                progress_bar=False,
                progress_callback=lambda found: progress.update({chain: found[0]}),
                return_raw_trace=not isinstance(tape, Plain),
                blocking=False,
            )
            draws, statistics = tape.draws(_finish(running, stop), stage.tune)
            found = _checked(draws, statistics, stage)
            del statistics
        del running  # it holds the draws of warm-up too
        with one_at_a_time:
            return keep(chain, *found)

    with ThreadPoolExecutor(cores) as pool:
        futures = [pool.submit(run, chain) for chain in range(len(starts))]
        try:
            while True:
                done, waiting = wait(futures, _PATIENCE, "FIRST_EXCEPTION")
                seen = list(progress.values())
                report(
                    sum(chain.finished_draws for chain in seen),
                    sum(chain.divergences for chain in seen),
                )
                for future in done:
                    future.result()
                if not waiting:
                    return [future.result() for future in futures]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _finish(running: Any, stop: threading.Event) -> Any:
    while not stop.is_set():
        try:
            return running.wait(timeout=_PATIENCE)
        except TimeoutError:
            continue
        except RuntimeError as error:
            raise SamplingError(
                f"The sampler failed: {error}. Check that the Model's fixed values and priors "
                "leave every answer possible."
            ) from None
    running.cancel()
    raise SamplingError("The sampler was stopped.")


def _checked(draws: np.ndarray, statistics: Any, stage: Stage) -> tuple[np.ndarray, Arrays]:
    kept = {name: np.array(statistics[name]) for name in STATISTICS}
    kept["maxdepth_reached"] &= kept["depth"] >= stage.maxdepth  # and not a path that was cut
    if len(draws) != stage.draws or not np.isfinite(kept["logp"]).all():
        raise SamplingError("The sampler stopped before its chains were complete.")
    return draws, kept
