"""From trials to a checked Fit."""

import math
import platform
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

import arviz_base  # noqa: F401 - it inspects the stack, which is slow deep within nutpie's imports
import numpy as np
import pandas as pd
import xarray as xr

from ambiguity_fit.arguments import DEFAULT_AGENT, Sampling, checked_count, chosen_seed
from ambiguity_fit.errors import InputError, Interrupted
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.description import describe_plan
from ambiguity_fit.model.evaluation import agent_signature
from ambiguity_fit.model.observations import columns_read
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.resolving.missing import without_missing
from ambiguity_fit.model.spec import Model, ModelLike
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.results.checks.convergence import Settings
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.results.checks.slips import probable_slips
from ambiguity_fit.results.checks.verdict import posterior_findings, run_checks
from ambiguity_fit.results.draws import SAMPLE, for_arviz, labelled_draws, sampled_arrays
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.results.summaries import Summaries, summarise
from ambiguity_fit.sampling.compiler import compile_density
from ambiguity_fit.sampling.density import build_density
from ambiguity_fit.sampling.jumps import jump, sweep
from ambiguity_fit.sampling.peaks import Peaks
from ambiguity_fit.sampling.progress import remark
from ambiguity_fit.sampling.retries import MAX_STORED_VALUES, Attempts
from ambiguity_fit.sampling.sampler import default_settings
from ambiguity_fit.tasks.personal import shareable
from ambiguity_fit.tasks.reading import as_trials
from ambiguity_fit.tasks.trials import Trials

_LIBRARIES = (
    *("ambiguity-fit", "pymc", "pytensor", "nutpie", "arviz"),
    *("formulaic", "numba", "numpy", "scipy", "pandas", "xarray"),
)


def fit(
    trials: Trials | pd.DataFrame | PathLike,
    model: ModelLike = DEFAULT_AGENT,
    *,
    formula: str | Sequence[str] = (),
    correlate: str | Sequence[str] = (),
    drop_missing: bool = False,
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
        correlate: Parameters, and columns that describe people, whose correlations to estimate.
            Somebody who lacks a column's value stays in the fit.
        drop_missing: Leave out, and name, the people or trials that lack a formula's predictor.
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
        KeyboardInterrupt: On Ctrl-C. If a run had finished by then, its Fit is the `result`.
    """
    model = Model.load(model).with_formula(formula, correlate)
    trials = as_trials(trials, model.implementation.task)
    trials, dropped = without_missing(trials, model) if drop_missing else (trials, [])
    sampling = Sampling(draws=draws, tune=tune, chains=chains, target_accept=target_accept)
    cores = None if cores is None else checked_count("cores", cores, 1, 4096)
    return sample(trials, model, sampling, seed, cores, quiet, carry=carry, dropped=dropped)


def sample(
    trials: Trials,
    model: Model,
    sampling: Sampling,
    seed: int | None,
    cores: int | None,
    quiet: bool,
    *,
    carry: str | Sequence[str] = (),
    dropped: Sequence[str] = (),
    checks_answers: bool = True,
) -> Fit:
    """Return a Fit. Without `checks_answers`, its checks are about the sampler alone."""
    observed, plan, settings = prepare(trials, model, sampling, seed)
    trials = shareable(trials, [*columns_read(model, trials.table), *plan.declared.columns], carry)

    remark(f"{describe_plan(model, plan)}\nCompiling...", quiet)
    compiled = compile_density(build_density(plan, observed))

    def summarised(sampled: Arrays) -> tuple[Summaries, xr.Dataset]:
        posterior = labelled_draws(plan, sampled)
        # From what is saved, so that a loaded fit has the same tables to the last digit.
        return summarise(plan, sampled_arrays(plan, posterior), observed), posterior

    values, peaks = values_per_draw(plan), Peaks.of(plan, observed, compiled)
    attempts = Attempts(compiled, plan.stored, values, cores, quiet, sampling.may_retry, peaks)
    if plan.has_population:
        rng = np.random.default_rng([settings.seed, 1])
        attempts = replace(attempts, jump=partial(jump, plan, observed, rng=rng))
        if peaks and len(peaks.weights):
            sweeping = partial(sweep, plan, observed, weights=peaks.weights, rng=rng)
            attempts = replace(attempts, sweep=sweeping)
    sampler, summaries, posterior, runs, findings, interrupted = attempts.run(settings, summarised)
    settings, by_draw = sampler.settings, {dim: posterior[dim] for dim in SAMPLE}
    statistics = xr.Dataset({k: (SAMPLE, x) for k, x in sampler.statistics.items()}, by_draw)
    trace = xr.DataTree.from_dict({"posterior": posterior, "sample_stats": for_arviz(statistics)})
    slips = probable_slips(trials, observed, plan, sampler.sampled)
    findings += [Finding("left out", "note", "", {"text": text}) for text in dropped]
    if checks_answers:
        findings += posterior_findings(
            trials, observed, plan, sampler.sampled, summaries, slips, settings.seed
        )
    checks = run_checks(plan, summaries, runs, findings)
    checks = checks if checks_answers else replace(checks, describes_data=None)
    remark(f"Checks:\n{checks}", quiet)
    versions = {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
    signature = None if plan.agent.is_built_in else agent_signature(plan, sampler.sampled, observed)
    made = Fit(trace, trials, model, plan, settings, checks, versions, summaries, slips, signature)
    if interrupted:
        raise Interrupted(made)
    return made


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


def values_per_draw(plan: Plan) -> int:
    shifts = sum(math.prod(grouping.shape) for _, grouping in plan.groupings)
    return plan.n_latents + shifts + len(plan.stored)


def _refuse_oversized(plan: Plan, settings: Settings) -> None:
    if (size := settings.chains * settings.draws * values_per_draw(plan)) > MAX_STORED_VALUES:
        raise InputError(
            f"{settings.chains} chains of {settings.draws:,} draws would store {size:,} values, "
            f"and the limit is {MAX_STORED_VALUES:,}. Ask for fewer draws."
        )
