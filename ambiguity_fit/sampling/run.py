"""From trials to a checked Fit."""

import platform
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ambiguity_fit.arguments import DEFAULT_AGENT, Sampling, checked_count, chosen_seed
from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.description import describe_plan
from ambiguity_fit.model.evaluation import agent_signature
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.spec import Model, ModelLike
from ambiguity_fit.results.checks.convergence import (
    Run,
    Settings,
    Step,
    group_estimates,
    moved_findings,
    retry_finding,
    sampler_findings,
)
from ambiguity_fit.results.checks.slips import probable_slips
from ambiguity_fit.results.checks.verdict import posterior_findings, run_checks
from ambiguity_fit.results.checks.wording import message
from ambiguity_fit.results.draws import SAMPLE, for_arviz, labelled_draws, sampled_arrays
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.results.summaries import summarise
from ambiguity_fit.sampling.compiler import Compiled, compile_density
from ambiguity_fit.sampling.density import build_density
from ambiguity_fit.sampling.progress import progress, remark
from ambiguity_fit.sampling.sampler import RETUNE, Sampler, default_settings
from ambiguity_fit.tasks.personal import shareable
from ambiguity_fit.tasks.reading import read
from ambiguity_fit.tasks.trials import Trials

MAX_RUNS = 8
# Past this run, only a small fit that has nearly mixed goes on, since each may double the time.
_USUAL_RUNS, _SMALL = 4, 10_000_000
_NEARLY_MIXED = 1.05  # above this R-hat a chain may be stuck, and going on would not free it
MAX_STORED_VALUES = 1_000_000_000  # 8 GB
_LIBRARIES = (
    *("ambiguity-fit", "pymc", "pytensor", "nutpie", "arviz"),
    *("formulaic", "numba", "numpy", "scipy", "pandas", "xarray"),
)


def fit(
    trials: Trials | pd.DataFrame | PathLike,
    model: ModelLike = DEFAULT_AGENT,
    *,
    formula: str | Sequence[str] = (),
    carry: str | Sequence[str] = (),
    seed: int | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    target_accept: float | None = None,
    quiet: bool = False,
) -> Fit:
    """Fit a hierarchical model, and check the result.

    Unless `draws`, `tune` or `target_accept` is given, a run that does not converge goes on, or
    is tried again with safer settings, three times at most, or seven if the fit is small.

    Args:
        trials: The output of `read`, or a tidy table that needs no layout.
        model: An agent or its name, a built-in Model, a Model file or a Model.
        formula: One or more, such as "phi ~ group + age", besides those of the Model.
        carry: Columns to keep in the results, though they may describe a person.
        seed: Makes the result repeatable. By default one is chosen and recorded.
        draws: Draws kept from each chain. By default 1,000, and more if they are too few.
        tune: Warm-up steps of each chain. By default 500.
        chains: Number of chains.
        cores: Chains run at once. By default, as many as the job has cores.
        target_accept: The sampler's target acceptance rate. By default 0.9, or 0.95 where beliefs
            are estimated, and less in a very large study.
        quiet: Print neither the model, the progress nor the checks.

    Raises:
        InputError: Before anything is compiled, if the data, Model or options are wrong.
    """
    model = Model.load(model).with_formula(formula)
    trials = trials if isinstance(trials, Trials) else read(trials)
    sampling = Sampling(draws=draws, tune=tune, chains=chains, target_accept=target_accept)
    observed, plan, settings = prepare(trials, model, sampling, seed)
    trials = shareable(trials, [*model.predictors, *plan.declared.columns], carry)
    cores = None if cores is None else checked_count("cores", cores, 1, 4096)
    may_retry = chains > 1 and (draws, tune, target_accept) == (None, None, None)

    remark(f"{describe_plan(model, plan)}\nCompiling...", quiet)
    compiled = compile_density(build_density(plan, observed))
    sampler = _started(plan, compiled, settings, cores, quiet, may_retry)
    runs: list[Run] = []
    discarded: dict[int, pd.DataFrame] = {}
    while True:
        posterior = labelled_draws(plan, sampler.sampled)
        # From what is saved, so that a loaded fit has the same tables to the last digit.
        summaries = summarise(plan, sampled_arrays(plan, posterior), observed)
        run = Run.of(summaries, sampler.statistics, sampler.settings)
        has_room = 2 * _size(plan, sampler.settings) <= MAX_STORED_VALUES
        is_worthwhile = len(runs) + 1 < _USUAL_RUNS or (
            _size(plan, sampler.settings) < _SMALL and _next_step(run) != "restarted"
        )
        if may_retry and has_room and is_worthwhile and run.faults() and len(runs) + 1 < MAX_RUNS:
            run = replace(run, then=_next_step(run))
        runs.append(run)
        if run.then == "kept":
            break
        del posterior
        remark(message(retry_finding(len(runs), run)), quiet)
        if run.then != "extended":
            discarded[len(runs)] = group_estimates(summaries)
        safer = settings.safer(diverged=run.divergences > 0)
        if run.then == "restarted":
            settings, sampler = safer, _started(plan, compiled, safer, cores, quiet)
        else:
            settings = replace(settings, target_accept=safer.target_accept)
            _resume(sampler, settings.target_accept, quiet)

    settings, by_draw = sampler.settings, {dim: posterior[dim] for dim in SAMPLE}
    statistics = xr.Dataset({k: (SAMPLE, x) for k, x in sampler.statistics.items()}, by_draw)
    trace = xr.DataTree.from_dict({"posterior": posterior, "sample_stats": for_arviz(statistics)})
    slips = probable_slips(trials, observed, plan, sampler.sampled)
    findings = [
        *sampler_findings(runs, settings),
        *moved_findings(discarded, group_estimates(summaries)),
        *posterior_findings(
            trials, observed, plan, sampler.sampled, summaries, slips, settings.seed
        ),
    ]
    checks = run_checks(summaries, runs, findings)
    remark(f"Checks:\n{checks}", quiet)
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    signature = None if plan.agent.is_built_in else agent_signature(plan, sampler.sampled, observed)
    return Fit(trace, trials, model, plan, settings, checks, versions, summaries, slips, signature)


def prepare(
    trials: Trials, model: Model, sampling: Sampling, seed: int | None = 0
) -> tuple[pd.DataFrame, Plan, Settings]:
    """Do everything that can refuse a fit, and nothing that takes long."""
    plan, observed = planned(model, trials)
    if not plan.agent.is_built_in:  # compiled code checks no index, so try the agent without it
        agent_signature(plan, draw_priors(plan, (1, 1), np.random.default_rng(0)), observed)
    settings = replace(default_settings(plan, chosen_seed(seed)), **_given_settings(sampling))
    _refuse_oversized(plan, settings)
    return observed, plan, settings


def _given_settings(sampling: Sampling) -> dict[str, Any]:
    given: dict[str, Any] = {
        name: checked_count(name, count, 10, 1_000_000)
        for name, count in {"draws": sampling.draws, "tune": sampling.tune}.items()
        if count is not None
    }
    given["chains"] = checked_count("chains", sampling.chains, 1, 256)
    if (target_accept := sampling.target_accept) is not None:
        if not 0 < target_accept < 1:
            raise InputError(f"target_accept must lie between 0 and 1, not {target_accept!r}.")
        given["target_accept"] = float(target_accept)
    return given


def _size(plan: Plan, settings: Settings) -> int:
    return settings.chains * settings.draws * (plan.n_latents + len(plan.stored))


def _refuse_oversized(plan: Plan, settings: Settings) -> None:
    if (size := _size(plan, settings)) > MAX_STORED_VALUES:
        raise InputError(
            f"{settings.chains} chains of {settings.draws:,} draws would store {size:,} values, "
            f"and the limit is {MAX_STORED_VALUES:,}. Ask for fewer draws."
        )


def _started(
    plan: Plan,
    compiled: Compiled,
    settings: Settings,
    cores: int | None,
    quiet: bool,
    may_resume: bool = False,
) -> Sampler:
    remark(
        f"Sampling {settings.chains} x {settings.draws:,} draws after {settings.tune:,} of warm-up "
        f"(seed {settings.seed}, target acceptance {settings.target_accept:g})...",
        quiet,
    )
    sampler, steps = Sampler(compiled, plan.stored, settings, cores), settings.tune + settings.draws
    with progress(settings.chains * steps, "divergences", quiet) as report:
        sampler.start(report, may_resume)
    return sampler


def _resume(sampler: Sampler, target_accept: float, quiet: bool) -> None:
    steps = sampler.settings.chains * (RETUNE + sampler.settings.draws)
    with progress(steps, "divergences", quiet) as report:
        sampler.resume(target_accept, report)


def _next_step(run: Run) -> Step:
    if run.max_r_hat is None or run.max_r_hat > _NEARLY_MIXED:
        return "restarted"
    return "smaller steps" if run.divergences else "extended"
