"""The one caller of nutpie."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal

import joblib
import numpy as np
import nutpie
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from ambiguity_fit.agents.base import Arrays
from ambiguity_fit.agents.registry import get_agent
from ambiguity_fit.errors import SamplingError
from ambiguity_fit.fitting.compiler import POINT, Compiled, compile_graph
from ambiguity_fit.fitting.draws import sampled_names
from ambiguity_fit.model.factory import build_model
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.responses import RESPONSES

_STATISTICS = ["diverging", "depth", "maxdepth_reached", "n_steps", "step_size", "energy", "logp"]
_LOW_RANK_LIMIT = 400  # parameters; its cost per step grows faster than the gradient's
_MODELS_KEPT = 8

# This process's CPU seconds of compiling and of sampling, and its number of compilations.
SPENT: defaultdict[str, float] = defaultdict(float)
_compiled: dict[str, Compiled] = {}  # the least recently used comes first


@dataclass(frozen=True)
class Settings:
    """How one run of the sampler goes. `draws` and `tune` are per chain."""

    seed: int
    draws: int
    tune: int
    chains: int = 4
    target_accept: float = 0.9
    adaptation: Literal["diag", "low_rank"] = "diag"

    def safer(self, diverged: bool) -> "Settings":
        """Return settings for another try: smaller steps if it diverged, and else more draws."""
        if diverged:
            target_accept = round(1 - (1 - self.target_accept) / 4, 4)
            return replace(self, tune=2 * self.tune, target_accept=target_accept)
        return replace(self, tune=2 * self.tune, draws=2 * self.draws)


def default_settings(plan: Plan, seed: int) -> Settings:
    """Choose settings from the kind and size of the study.

    Precise ratings leave strong correlations, which low-rank adaptation removes. With choices
    it costs several times the CPU and gains nothing.
    """
    rated = any(not RESPONSES[name].discrete for name in plan.responses)
    if rated and len(plan.subjects) * plan.latents_per_subject <= _LOW_RANK_LIMIT:
        return Settings(seed, draws=1000, tune=800, adaptation="low_rank")
    return Settings(seed, draws=2000 if get_agent(plan.agent).task == "lottery" else 1000, tune=500)


def compile_model(plan: Plan, observed: pd.DataFrame) -> Compiled:
    """Compile a Plan's model, or give new data to one of the same form that was compiled before."""
    model = build_model(plan, observed)
    key = repr((plan.form(), [(own.name, own.type) for own in model.data_vars]))
    if key not in _compiled:
        with _timed("compiling"):
            _compiled[key] = compile_graph(model, sampled_names(plan))
        SPENT["compilations"] += 1
    _compiled[key] = _compiled.pop(key)
    if len(_compiled) > _MODELS_KEPT:
        del _compiled[next(iter(_compiled))]
    return _compiled[key].with_data(model)


@contextmanager
def _timed(activity: str) -> Iterator[None]:
    start = time.process_time()
    yield
    SPENT[activity] += time.process_time() - start


def sample(
    compiled: Compiled, settings: Settings, cores: int | None, report: Callable[[int, int], None]
) -> tuple[Arrays, xr.Dataset]:
    """Run every chain to its end, and return the draws and the sampler's statistics.

    `report` is called now and then with the number of draws done, and of divergences.

    Raises:
        KeyboardInterrupt: On Ctrl-C, which nutpie alone would answer with a partial trace.
    """
    chains: list[Any] = []

    def remember(progress: list[Any]) -> None:
        chains[:] = progress

    with threadpool_limits(1), _timed("sampling"):  # the chains already fill the cores
        running = nutpie.sample(
            compiled.for_nutpie(),
            draws=settings.draws,
            tune=settings.tune,
            chains=settings.chains,
            # Unlike nutpie's own count, joblib's respects a cluster job's allocation.
            cores=min(cores or joblib.cpu_count(), settings.chains),
            seed=settings.seed,
            adaptation=settings.adaptation,
            target_accept=settings.target_accept,
            save_warmup=False,
            progress_bar=False,
            progress_callback=remember,
            blocking=False,
        )
        trace = _wait(
            running,
            lambda: report(
                sum(chain.finished_draws for chain in chains),
                sum(chain.divergences for chain in chains),
            ),
        )
    logp = trace["sample_stats"]["logp"]
    if logp.shape != (settings.chains, settings.draws) or not np.isfinite(logp).all():
        raise SamplingError("The sampler stopped before its chains were complete.")
    statistics = trace["sample_stats"].to_dataset()[_STATISTICS].drop_attrs()
    return compiled.stored(trace["posterior"][POINT].to_numpy()), statistics


def _wait(running: Any, tick: Callable[[], None]) -> xr.DataTree:
    try:
        while True:
            try:
                return running.wait(timeout=0.2)
            except TimeoutError:
                tick()
    except RuntimeError as error:
        raise SamplingError(
            f"The sampler failed: {error}. Check that the Model's fixed values and priors leave "
            "every answer possible."
        ) from None
    except KeyboardInterrupt:
        running.cancel()
        raise
