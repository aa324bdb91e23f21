"""Fits a mixture of Models, in which each describes some of the people."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from ambiguity_fit.analysis.people.particles import integrators, population_draws
from ambiguity_fit.analysis.people.types import Types
from ambiguity_fit.arguments import TASK_FOLDERS, Sampling, checked_count, chosen_seed
from ambiguity_fit.errors import InputError, Interrupted, listed, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.declarations import STATED
from ambiguity_fit.model.description import describe_plan, error_differences
from ambiguity_fit.model.evaluation import Evaluator, MixedEvaluator
from ambiguity_fit.model.observations import columns_read
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.population import variables
from ambiguity_fit.model.spec import Model, ModelLike, named_models
from ambiguity_fit.model.terms.plain import Shared
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.responses.repeating import REPEATS
from ambiguity_fit.responses.stated import NO_ANSWER
from ambiguity_fit.results.checks.convergence import Settings
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.results.checks.misfit import REPLICATES, answer_findings, careless_findings
from ambiguity_fit.results.checks.wording import message
from ambiguity_fit.results.diagnostics import diagnose
from ambiguity_fit.results.summaries import (
    GROUP_COLUMNS,
    Summaries,
    estimates,
    population_table,
    summarise,
)
from ambiguity_fit.sampling.centring import PseudoLikelihood
from ambiguity_fit.sampling.compiler import Compiled, compile_density
from ambiguity_fit.sampling.density import build_density
from ambiguity_fit.sampling.mixture import MEMBERSHIP, SHARES, Mixture
from ambiguity_fit.sampling.progress import remark
from ambiguity_fit.sampling.retries import Attempts
from ambiguity_fit.sampling.run import prepare, values_per_draw
from ambiguity_fit.sampling.sampler import Sampler
from ambiguity_fit.tables.labels import joined
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tasks.personal import shareable
from ambiguity_fit.tasks.reading import as_trials
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.trials import Trials

MOST_TYPES, LEAST_PEOPLE = 6, 4
SURE = 0.9  # the probability from which a person counts as assigned
_FEW_MEMBERS = 3
_HARDLY_ANYBODY, _STRONG = 0.05, 10  # a share, and a Bayes factor
_NO_MODEL = (
    "No mixture of these Models describes the data. The shares say only which Model is less wrong, "
    "so do not report them."
)
_DISPUTED = (
    "The chains do NOT agree on the type of subject {}. Do not report this result. Try more "
    "--tune, or Models that differ more."
)
_IN_COMMON = (
    "The types have one population of {}. To give each its own, name a parameter with --separate."
)
_PILOTS, _PILOT_DRAWS, _PILOT_TUNE = 2, 128, 150
_JITTER = 0.05  # of the usual reach, around where a pilot run has got to


def types(
    trials: Trials | pd.DataFrame | PathLike,
    models: Sequence[ModelLike] | Mapping[str, ModelLike] = (),
    *,
    separate: str | Sequence[str] = (),
    seed: int | None = None,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    target_accept: float | None = None,
    quiet: bool = False,
) -> Types:
    """Estimate the share of people that each of several Models describes, and who they are.

    Each type's attitude, and whatever else only its Model has, is estimated from its own members.
    Another parameter that two Models have with the same prior, such as rho, the noise or a belief,
    has one population for both. So types are told apart by how their Models differ.

    Args:
        trials: As for `fit`.
        models: Two or more agents, Models or Model files, or a dict that names them. By default,
            the types are averse, neutral and seeking.
        separate: Further parameters that are to have a population of their own in each type.
        seed, draws, tune, chains, cores, target_accept, quiet: As for `fit`.
    """
    sources = named_models(models) or TASKS[TASK_FOLDERS[0]].types
    named = {name: Model.load(source) for name, source in sources.items()}
    checked_count("The number of Models", len(named), 2, MOST_TYPES)
    task = next(iter(named.values())).implementation.task
    trials, seed = as_trials(trials, task), chosen_seed(seed)
    sampling = Sampling(draws=draws, tune=tune, chains=chains, target_accept=target_accept)
    cores = None if cores is None else checked_count("cores", cores, 1, 4096)
    prepared = (prepare(trials, model, sampling, seed) for model in named.values())
    observed, plans, by_type = zip(*prepared, strict=True)
    _check(dict(zip(named, plans, strict=True)))
    observed, plans = zip(*map(_with_repeats, observed, plans), strict=True)
    separate = [separate] if isinstance(separate, str) else list(separate)
    estimated = [k for plan in plans for name in plan.estimates for k in (plan.topic(name), name)]
    if unknown := [name for name in separate if name not in estimated]:
        raise InputError(unknown_name("estimated parameter", unknown[0], dict.fromkeys(estimated)))
    described = {k: describe_plan(named[k], plan) for k, plan in zip(named, plans, strict=True)}
    remark("\n".join([*described.values(), "Finding each type's people..."]), quiet)

    mixture = Mixture(plans, [rows.iloc[_in_order(plans[0], rows)] for rows in observed], separate)
    compiled = _tuned(mixture, np.random.default_rng(seed), cores)
    values = sum(len(plan.subjects) + values_per_draw(plan) for plan in plans)
    settings = max(by_type, key=lambda each: each.target_accept)
    attempts = Attempts(compiled, mixture.stored, values, cores, quiet, sampling.may_retry)
    sampler, _, (table, group), runs, findings, interrupted = attempts.run(
        settings, partial(_summarised, mixture, list(named))
    )
    by_chain = sampler.sampled[MEMBERSHIP].mean(axis=1)
    chances = pd.DataFrame(by_chain.mean(axis=0).T, plans[0].subjects, list(named))
    disputed = chances.index[np.ptp(by_chain, axis=0).max(axis=0) > 0.25].tolist()
    converged = not (runs[-1].faults() or disputed)
    used = [k for model in named.values() for k in columns_read(model, trials.table)]
    shared = shareable(trials, [*used, *(k for plan in plans for k in plan.declared.columns)])
    misses = _misses(mixture, sampler.sampled, observed, shared, np.random.default_rng(seed))
    for name, plan in zip(named, plans, strict=True):
        misses += careless_findings(plan, group[group["model"] == name])
    table = table.assign(determined=not misses)
    messages = [_DISPUTED.format(listed(disputed))] if disputed else []
    messages += [message(findings[0])] if runs[-1].faults() else []
    messages += [_NO_MODEL] if misses else _in_words(table, chances, sampler.sampled[SHARES])
    messages += dict.fromkeys(map(message, misses or [Finding("describes", "note")]))
    messages += error_differences(dict(zip(named, plans, strict=True)))
    messages += [_IN_COMMON.format(listed(mixture.common, 12))] if mixture.common else []
    messages += [*map(message, findings if converged else findings[1:]), *shared.warnings]
    subjects = chances.rename_axis(index="subject", columns="model").stack()
    subjects = subjects.round(6).rename("probability").reset_index()
    read_in_words = shared.describe()
    result = Types(
        table, subjects, group, converged, messages, seed, described, read_in_words, not misses
    )
    if interrupted:
        raise Interrupted(result)
    return result


def _with_repeats(observed: pd.DataFrame, plan: Plan) -> tuple[pd.DataFrame, Plan]:
    """Let a type that has no attitude give the very same answer to trials that it treats alike."""
    attitude, like = plan.agent.attitude, plan.task.like_answers(observed)
    is_neutral = not attitude or plan.fixed.get(attitude.name) == plan.declared.neutral.get(
        attitude.name, np.nan
    )
    like = like.where(observed["response"].isin(STATED))
    if not (is_neutral and like.notna().any() and plan.options["rounded"]):
        return observed, plan
    terms = plan.terms | {REPEATS.name: Shared(REPEATS, str(REPEATS.prior))}
    repeating = replace(plan, terms=terms, options=plan.options | {REPEATS.name: True})
    return observed.assign(answer_like=like.fillna(NO_ANSWER)), repeating


def _misses(
    mixture: Mixture,
    sampled: Arrays,
    observed: Sequence[pd.DataFrame],
    trials: Trials,
    rng: np.random.Generator,
) -> list[Finding]:
    """Check the mixture as a fit is checked, with a type drawn for each person in each draw."""
    evaluators = [
        Evaluator(plan, mixture.of_type(k, sampled) | {MEMBERSHIP: sampled[MEMBERSHIP]}, REPLICATES)
        for k, plan in enumerate(mixture.plans)
    ]
    below = evaluators[0].draws[MEMBERSHIP].cumsum(axis=1)[:, :-1]
    chosen = (rng.random(below[:, :1].shape) > below).sum(axis=1)
    columns = pd.concat(observed, axis=1)
    everything = columns.loc[:, ~columns.columns.duplicated()]
    return answer_findings(trials, everything, MixedEvaluator(evaluators, chosen), rng)


def _check(plans: dict[str, Plan]) -> None:
    for position, (name, plan) in enumerate(plans.items()):
        if len(plan.subjects) < LEAST_PEOPLE:
            raise InputError(f"Types need at least {LEAST_PEOPLE} subjects. Use compare for fewer.")
        if plan.measures or plan.groupings:
            raise InputError(
                f"{name} has a grouping or a correlated column, which a type cannot have. Take it "
                "out of that Model."
            )
        for other, earlier in list(plans.items())[:position]:
            if replace(plan, decisions=(), unused={}) == replace(earlier, decisions=(), unused={}):
                raise InputError(f"On these trials {other} and {name} are one model. Give it once.")
            if any(plan.options.get(k) != earlier.options.get(k) for k in ("rounded", "censored")):
                raise InputError(
                    f"{other} and {name} score stated values in different ways, so they cannot be "
                    "weighed against each other. Give both the same `rounded` and `censored`."
                )


def _in_order(plan: Plan, observed: pd.DataFrame) -> np.ndarray:
    return pd.Index(plan.subjects).get_indexer(observed["subject"]).argsort(kind="stable")


def _tuned(mixture: Mixture, rng: np.random.Generator, cores: int | None) -> Compiled:
    """Return the density, with a start and pseudo-likelihoods that short pilot runs have found."""

    def pilot(compiled: Compiled, names: list[str]) -> Arrays:
        settings = Settings(int(rng.integers(2**31)), _PILOT_DRAWS, _PILOT_TUNE, 1, 0.8)
        sampler = Sampler(compiled, names, settings, cores)
        sampler.start()
        return sampler.sampled

    def adapted(by_type: list[Arrays]) -> Compiled:
        found = map(partial(_evidence, rng=rng), mixture.plans, by_type, mixture.observed)
        evidence, pseudo = zip(*found, strict=True)
        starts = [{k: np.median(x, axis=(0, 1)) for k, x in draws.items()} for draws in by_type]
        compiled = compile_density(mixture.density(pseudo, _likeliest(np.array(evidence)), starts))
        is_shared = np.arange(len(compiled.start)) < compiled.n_shared
        return replace(compiled, reach=compiled.reach * np.where(is_shared, _JITTER, 1))

    alone = (
        _widened(plan, pilot(compile_density(build_density(plan, observed)), plan.stored))
        for plan, observed in zip(mixture.plans, mixture.observed, strict=True)
    )
    compiled = adapted(list(alone))
    for _ in range(_PILOTS):
        sampled = pilot(compiled, mixture.stored)
        compiled = adapted([mixture.of_type(k, sampled) for k in range(len(mixture.plans))])
    return compiled


def _widened(plan: Plan, sampled: Arrays) -> Arrays:
    """Give a population at least its prior's usual spread.

    Fitted to everybody, a Model that nests another could narrow to it and claim all its people.
    """
    spreads = {term.key(k) for term in plan.estimates.values() for k in ("sigma", "spreads")}
    least = {k: variable.start for k, variable in variables(plan).items() if k in spreads}
    return sampled | {name: np.maximum(sampled[name], start) for name, start in least.items()}


def _evidence(
    plan: Plan, sampled: Arrays, observed: pd.DataFrame, rng: np.random.Generator
) -> tuple[Floats, PseudoLikelihood]:
    """Return each person's log evidence under one type, and their pseudo-likelihood."""
    draws, count = population_draws(plan, sampled, _PILOT_DRAWS), 4
    evidence, pseudo = [], []
    for integrator in integrators(plan, draws, observed, 8 * count * _PILOT_DRAWS, rng):
        log_weights = integrator.adapt().sample(count).log_weights
        evidence.append(logsumexp(log_weights, axis=(0, 1)))
        pseudo.append(integrator.pseudo)
    joint = (np.concatenate(arrays, axis=-1) for arrays in zip(*pseudo, strict=True))
    return np.concatenate(evidence), PseudoLikelihood(*joint)


def _likeliest(evidence: Floats) -> Floats:
    """Return the shares that best explain the log evidence, by type and person, through EM."""
    shares = np.full(len(evidence), 1 / len(evidence))
    for _ in range(200):
        members = softmax(evidence + np.log(shares)[:, None], axis=0).sum(axis=1) + 1
        shares = members / members.sum()
    return shares


def _summarised(
    mixture: Mixture, names: list[str], sampled: Arrays
) -> tuple[Summaries, tuple[pd.DataFrame, pd.DataFrame]]:
    """Return all that must converge, and the tables of the shares and of the populations."""
    shares = sampled[SHARES]
    table = estimates(shares.reshape(-1, len(names))).assign(model=names, **diagnose(shares))
    table = table[
        ["model", "median", "lower", "upper", "mean", "sd", "ess_bulk", "r_hat", "ess_tail"]
    ]
    groups = []
    for k, (name, plan) in enumerate(zip(names, mixture.plans, strict=True)):
        found = summarise(plan, mixture.of_type(k, sampled), mixture.observed[k])
        if len(own := population_table(found.group, found.effects, found.correlations)):
            groups.append(own.assign(model=name))
    group = pd.concat(groups, ignore_index=True)[["model", *GROUP_COLUMNS]]
    judged = pd.concat([table.assign(parameter="share", level=""), group], ignore_index=True)
    judged["level"] = list(map(joined, judged["model"], judged["level"]))
    nobody, no_effects = found.subjects.iloc[:0], found.effects.iloc[:0]
    return Summaries(judged, nobody, no_effects, found.correlations.iloc[:0], {}), (table, group)


def _is_shown(shares: Floats) -> np.ndarray:
    """Whether the Bayes factor for each type, against its having hardly anybody, is strong."""
    posterior = (shares < _HARDLY_ANYBODY).mean(axis=(0, 1))
    prior = 1 - (1 - _HARDLY_ANYBODY) ** (shares.shape[-1] - 1)
    return (1 - posterior) * prior >= _STRONG * posterior * (1 - prior)


def _in_words(table: pd.DataFrame, chances: pd.DataFrame, draws: Floats) -> list[str]:
    is_shown = _is_shown(draws)
    shares = (
        f"{row.model} describes {row.median:.0%} [{row.lower:.0%}, {row.upper:.0%}]"
        for row in table[is_shown].itertuples()
    )
    said = [
        f"The data do not show that anybody is of type {row.model}, since the other Models may "
        f"describe everybody. Its share could be anything up to {row.upper:.0%}."
        for row in table[~is_shown].itertuples()
    ]
    if is_shown.sum() > 1:
        said.insert(0, f"Of the population, {listed(shares, MOST_TYPES)}.")
    else:
        said.insert(0, "There is no evidence of several types, so report no shares.")
    sure = (chances >= SURE).sum()
    assigned = listed((f"{count} to {name}" for name, count in sure.items()), MOST_TYPES)
    said.append(
        f"Of {counted(len(chances), 'subject')}, {sure.sum()} can be assigned with a probability "
        f"of at least {SURE:g}: {assigned}."
    )
    if sure.sum() < len(chances) / 2:
        said.append(
            "These trials seldom tell one person's type, so do not sort people by them. The "
            "shares then lean on the shape that each Model assumes for its population."
        )
    if few := chances.columns[chances.sum() < _FEW_MEMBERS].tolist():
        said.append(
            f"Fewer than {_FEW_MEMBERS} of these people are expected to be of type {listed(few)}, "
            f"so {'its' if len(few) == 1 else 'each such'} population mostly repeats its priors."
        )
    return said
