"""Judging a trial list, and choosing a better one, without sampling."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ambiguity_fit.arguments import checked_count
from ambiguity_fit.declarations import Truth
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.model.simulation.sessions import DEFAULT_SUBJECTS, numbered
from ambiguity_fit.model.spec import ModelLike
from ambiguity_fit.model.terms.plain import Varying
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.results.checks.determination import is_incidental, ridge_findings
from ambiguity_fit.results.checks.wording import message
from ambiguity_fit.results.display import Shown
from ambiguity_fit.results.ridges import on_ridges, ridges_in
from ambiguity_fit.results.summaries import UNDETERMINED_BELOW, WEAK_BELOW
from ambiguity_fit.studies.fisher import LEAST_SPREAD, Information, one_list, trial_information
from ambiguity_fit.studies.scenario import DesignLike, make_scenario
from ambiguity_fit.tasks.personal import screened_design

MAX_CANDIDATES = 5_000
MAX_PICKED = 1_000
_PASSES = 3


@dataclass(frozen=True, eq=False, repr=False)
class DesignCheck(Shown):
    """The result of `check_design`.

    Attributes:
        table: The `expected_sd` of each estimate, its `contraction`, and whether it is determined.
        undetermined: Group parameters that the design cannot determine.
        messages: What it cannot determine and what to add, in words.
    """

    table: pd.DataFrame
    undetermined: list[str]
    messages: list[str]
    title = "Design check"


def check_design(
    design: DesignLike = None,
    model: ModelLike | None = None,
    subjects: int = DEFAULT_SUBJECTS,
    *,
    truth: Mapping[str, Truth] | None = None,
) -> DesignCheck:
    """Say, in seconds, what a trial list can and cannot determine.

    Args:
        design: A built-in design, a trial list, or a fit, whose estimates are then the truth.
        model: The Model that will be fitted. By default reu, or a saved fit's.
        subjects: How many people will take part.
        truth: What people are expected to be like, as for `simulate`.
    """
    subjects = checked_count("subjects", subjects, 2, 1_000_000)
    scenario = make_scenario(model, design, None, truth)
    info = trial_information(scenario, one_list(scenario.design.trials), answers=100_000)
    total, keys = info.by_trial.sum(axis=0), info.keys
    group, people = info.posterior(total, subjects)
    sd = np.sqrt(np.diag(group))
    ridges = ridges_in(info.plan, keys, group / np.outer(sd, sd))
    on_ridge = on_ridges(ridges)
    table = pd.DataFrame(
        [(*key[:2], "group") for key in keys]
        + [(name, "", "subject") for name in info.plan.having(Varying)],
        columns=["parameter", "level", "scope"],
    ).assign(
        expected_sd=np.sqrt(np.concatenate(info.natural_variances(total, subjects))),
        contraction=1 - np.r_[sd**2 / info.prior_variances, people.mean(axis=0) / info.spreads**2],
    )
    free = np.r_[[key not in on_ridge for key in keys], np.full(len(info.spreads), True)]
    table["determined"] = (table["contraction"] >= UNDETERMINED_BELOW) & free
    # A parameter that is assumed to be the same in everybody gets no row for subjects.
    is_shown = np.r_[np.full(len(keys), True), info.spreads > LEAST_SPREAD]
    table = table[is_shown].reset_index(drop=True)
    main = table[~is_incidental(info.plan, table)]
    lost = main.query("scope == 'group' and not determined")["parameter"].unique().tolist()
    # More of the same trials would not help with what lies on a ridge.
    off_ridge = main[~main["parameter"].isin([key.parameter for key in on_ridge])]
    messages = [
        *map(message, ridge_findings(ridges, info.plan, info.observed)),
        *_gaps(info, off_ridge),
    ]
    if not lost:
        others = " that matters" if not table.query("scope == 'group'")["determined"].all() else ""
        summary = f"With {subjects} subjects, every group value in the table{others} is determined."
        messages.insert(0, summary)
    if scenario.design.trials.columns.isin(scenario.task.counterparts.values()).any():
        messages.append("This takes all sources alike. To check each one's value, run `recover`.")
    return DesignCheck(table, lost, messages)


def _gaps(info: Information, table: pd.DataFrame) -> list[str]:
    agent, observed = info.plan.agent, info.observed
    fixed = {*info.plan.parameters} - {key.parameter for key in info.keys}
    messages = [
        f"A fit could not estimate {decision.topic}, because {decision.reason}. "
        + agent.advise(next(iter(decision.values)), (), observed)
        for decision in agent.decide(observed)
        if not decision.estimated and fixed.issuperset(decision.values)
    ]
    messages += [
        f"A fit of this list would take {name} to be 0, so it would do worse than the table says. "
        "More trials, with chances far from one half, would let it be estimated."
        for name in info.left_out
    ]
    for (name, scope), rows in table.groupby(["parameter", "scope"], sort=False):
        if (least := rows["contraction"].min()) < WEAK_BELOW:
            degree = "not" if least < UNDETERMINED_BELOW else "only weakly"
            more = "More subjects or trials" if scope == "group" else "More trials"
            whose = "The group's" if scope == "group" else "Each subject's"
            advice = agent.advise(info.plan.topic(name), (), observed) or f"{more} would help."
            messages.append(f"{whose} {name} is {degree} determined. {advice}")
    return [text.strip() for text in messages]


def optimise_design(
    candidates: DesignLike = None,
    trials: int = 60,
    parameters: str | Sequence[str] = (),
    model: ModelLike | None = None,
    subjects: int = DEFAULT_SUBJECTS,
    *,
    repeats: int = 4,
    truth: Mapping[str, Truth] | None = None,
) -> pd.DataFrame:
    """Pick the trials that minimise the expected variance of some parameters.

    The list keeps at least one of each kind of candidate, such as each kind of answer.

    Args:
        candidates: A built-in design or a trial list to pick from. By default, the task's own
            pool. Or a fit, whose estimates are then the truth.
        trials: How many to pick. For the bandit, how many rounds.
        parameters: What to measure well: each subject's value, where it differs between people.
            By default the agent's first. Several count equally, by their relative variances.
        model, subjects, truth: As for `check_design`.
        repeats: The most times that one candidate may be picked.
    """
    subjects = checked_count("subjects", subjects, 2, 1_000_000)
    scenario = make_scenario(model, candidates, None, truth, used=())
    if candidates is None:
        scenario = make_scenario(model, scenario.task.candidates, None, truth)
    scenario.refuse_learning("Picking trials")
    columns = scenario.model.implementation.columns
    pool = one_list(screened_design(scenario.design.trials, scenario.task.name, columns, False))
    checked_count("The number of candidates", len(pool), 1, MAX_CANDIDATES)
    repeats = checked_count("repeats", repeats, 1, MAX_PICKED)
    kind = pool.groupby(scenario.task.kinds(pool), dropna=False).ngroup().to_numpy()
    trials = checked_count("trials", trials, kind.max() + 1, min(MAX_PICKED, repeats * len(pool)))
    info = trial_information(scenario, pool, answers=600_000)
    names = [key.parameter for key in info.keys]
    wanted = [parameters] if isinstance(parameters, str) else list(parameters) or names[:1]
    for name in wanted:
        if name not in names:
            raise InputError(unknown_name("estimated parameter", name, dict.fromkeys(names)))

    def variances(total: Floats) -> Floats:
        group, people = info.natural_variances(total, subjects)
        by_key = np.concatenate([people, group[..., people.shape[-1] :]], -1)
        return by_key[..., np.isin(names, wanted)]

    usual = variances(trials * info.by_trial.mean(axis=0))
    weights = 1 / usual / [names.count(name) for name in names if name in wanted]
    picked = _exchange(
        info.by_trial, lambda total: variances(total) @ weights, kind, trials, repeats
    )
    return numbered(scenario.task, pool.iloc[np.sort(picked)])


def _exchange(
    by_trial: Floats, loss: Callable[[Floats], Floats], kind: np.ndarray, size: int, repeats: int
) -> list[int]:
    """Add the best candidate until the list is full, then swap each in turn for the best."""
    picked: list[int] = []
    total = np.zeros_like(by_trial[0])

    def best() -> int:
        allowed = np.bincount(picked, minlength=len(kind)) < repeats
        if (absent := ~np.isin(kind, kind[picked])).any():
            allowed &= absent
        options = np.flatnonzero(allowed)
        return int(options[loss(total + by_trial[options]).argmin()])

    for _ in range(size):
        picked.append(best())
        total += by_trial[picked[-1]]
    for _ in range(_PASSES):
        before = sorted(picked)
        for _ in range(size):
            total -= by_trial[picked.pop(0)]
            picked.append(best())
            total += by_trial[picked[-1]]
        if sorted(picked) == before:
            break
    return picked
