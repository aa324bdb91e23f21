"""The one caller of nutpie."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import joblib
import numpy as np
import nutpie
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from ambiguity_fit.errors import SamplingError
from ambiguity_fit.fitting.draws import sampled_names
from ambiguity_fit.model.factory import build_model
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.responses import RESPONSES

_STATISTICS = ["diverging", "depth", "maxdepth_reached", "n_steps", "step_size", "energy", "logp"]
_LOW_RANK_LIMIT = 400  # parameters; its cost per step grows faster than the gradient's
_MODELS_KEPT = 8

_compiled: dict[str, Any] = {}  # the least recently used comes first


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
        """Return settings for another try: smaller steps and, unless it diverged, more draws."""
        return replace(
            self,
            tune=2 * self.tune,
            draws=self.draws if diverged else 2 * self.draws,
            target_accept=round(1 - (1 - self.target_accept) / (4 if diverged else 2), 4),
        )


def default_settings(plan: Plan, seed: int) -> Settings:
    """Choose settings from the kind and size of the study.

    Precise ratings leave strong correlations, which low-rank adaptation removes. With choices
    it costs several times the CPU and gains nothing.
    """
    rated = any(not RESPONSES[name].discrete for name in plan.responses)
    if rated and len(plan.subjects) * plan.latents_per_subject <= _LOW_RANK_LIMIT:
        return Settings(seed, draws=1000, tune=800, adaptation="low_rank")
    return Settings(seed, draws=2000, tune=500)


def compile_model(plan: Plan, observed: pd.DataFrame) -> Any:
    """Compile a Plan's model, or give new data to one of the same form that was compiled before."""
    model = build_model(plan, observed)
    arrays = {variable.name: variable.get_value() for variable in model.data_vars}
    key = repr((plan.form(), [(name, x.dtype, x.ndim) for name, x in arrays.items()]))
    compiled = _compiled.pop(key, None) or nutpie.compile_pymc_model(
        model, var_names=sampled_names(plan)
    )
    _compiled[key] = compiled
    if len(_compiled) > _MODELS_KEPT:
        del _compiled[next(iter(_compiled))]
    used = [variable.name for variable in compiled.shared_var_keys]
    return compiled.with_data(**{name: arrays[name] for name in used})


def sample(
    compiled: Any, settings: Settings, cores: int | None, report: Callable[[int, int], None]
) -> xr.DataTree:
    """Run every chain to its end, calling `report` with the draws done and the divergences.

    Raises:
        KeyboardInterrupt: On Ctrl-C, which nutpie alone would answer with a partial trace.
    """
    chains: list[Any] = []

    def remember(progress: list[Any]) -> None:
        chains[:] = progress

    with threadpool_limits(1):  # the chains already fill the cores
        running = nutpie.sample(
            compiled,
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
    return xr.DataTree.from_dict({"posterior": trace["posterior"], "sample_stats": statistics})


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
