"""What each trial of a design can say about each parameter, and the posterior that would follow.

The posterior is the Normal approximation at the true values, so nothing is sampled.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.model.likelihood import Likelihood
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.simulation.selection import refuse_adaptive
from ambiguity_fit.model.simulation.sessions import numbered
from ambiguity_fit.model.simulation.simulator import Simulation, plain_plan, simulate
from ambiguity_fit.model.terms.effects import slope
from ambiguity_fit.model.terms.indexed import Indexed
from ambiguity_fit.model.terms.links import Link, parse_link, unbounding_link
from ambiguity_fit.model.terms.plain import Shared, Varying
from ambiguity_fit.model.units import lay_units, unit_values
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.results.ridges import Key
from ambiguity_fit.studies.scenario import Scenario

PEOPLE = 24
MAX_ENTRIES = 100_000_000
_POSITION = "position in the design"
LEAST_SPREAD = 0.1  # the least latent sd assumed: a fit cannot know that people are exactly alike
_STEP = 1e-4


@dataclass(frozen=True)
class Information:
    """Fisher information about the latent parameters in `keys`. The per-person ones come first.

    Attributes:
        by_trial: Of shape (trial, simulated person, key, key).
        spreads: The true sd between people of each per-person latent.
        slopes: Each link's slope at the true value, by person and key.
        prior_variances: Of each group-level latent.
        prior_errors: How far each group-level latent's prior mean lies above its true value.
        left_out: Rates that are above 0 in truth, but that a fit would fix at 0.
        misfitted: Other parameters whose true values a fit could not take.
    """

    plan: Plan
    observed: pd.DataFrame
    keys: list[Key]
    by_trial: Floats
    spreads: Floats
    slopes: Floats
    prior_variances: Floats
    prior_errors: Floats
    left_out: list[str]
    misfitted: list[str]

    def about_group(self, total: Floats) -> Floats:
        """Return each person's information about the group's latents, for summed `by_trial`."""
        return self._eliminated(total)[-1]

    def _eliminated(self, total: Floats) -> tuple[Floats, Floats, Floats]:
        n = len(self.spreads)
        personal = np.linalg.inv(total[..., :n, :n] + np.diag(self.spreads**-2.0))
        absorbed = personal @ total[..., :n, :]
        return personal, absorbed, total - total[..., :, :n] @ absorbed

    def posterior(self, total: Floats, subjects: int) -> tuple[Floats, Floats]:
        """Return the group's covariance, and each person's variances, for summed `by_trial`."""
        n, (personal, absorbed, left) = len(self.spreads), self._eliminated(total)
        group = np.linalg.inv(subjects * left.mean(axis=-3) + np.diag(1 / self.prior_variances))
        follows = np.eye(n, len(self.keys)) - absorbed  # how a person moves with the group
        inherited = ((follows @ group[..., None, :, :]) * follows).sum(axis=-1)
        return group, np.diagonal(personal, axis1=-2, axis2=-1) + inherited

    def natural_variances(self, total: Floats, subjects: int) -> tuple[Floats, Floats]:
        """Return the variance of each group value and of an average person's, on its own scale."""
        group, people = self.posterior(total, subjects)
        return (
            np.diagonal(group, axis1=-2, axis2=-1) * np.median(self.slopes, axis=0) ** 2,
            (people * self.slopes[:, : len(self.spreads)] ** 2).mean(axis=-2),
        )


def one_list(trials: pd.DataFrame) -> pd.DataFrame:
    """Return the trials of one person: the longest list, if people have different lists."""
    if "subject" not in trials:
        return trials
    fullest = trials["subject"] == trials["subject"].value_counts().idxmax()
    return trials[fullest].drop(columns="subject").reset_index(drop=True)


def trial_information(scenario: Scenario, trials: pd.DataFrame, answers: int) -> Information:
    """Average the outer product of the score over roughly `answers` simulated answers.

    The people are the scenario's table of subjects, if it has one.
    """
    refuse_adaptive(scenario.design, "An approximation without fits")
    task, table = scenario.task, scenario.subjects
    subjects, n = (table, len(table)) if isinstance(table, pd.DataFrame) else (PEOPLE, PEOPLE)
    position = trials.groupby(trials.get("subject", np.zeros(len(trials)))).cumcount()
    length = position.max() + 1
    repeats = int(np.clip(answers // (n * length * task.trials_per_row), 2, 200))
    repeats = 1 if scenario.sequence == "subject" else repeats
    # All sources get one attitude.
    trials = trials.drop(columns=list(task.counterparts.values()), errors="ignore")
    positioned = trials.assign(**{_POSITION: position})
    repeated = numbered(task, positioned.iloc[np.arange(len(trials)).repeat(repeats)])
    if scenario.sequence and repeats > 1:  # each copy is learnt afresh
        copy = pd.Series(repeated.index % repeats, dtype="str")
        repeated[scenario.sequence] = repeated[scenario.sequence].astype("str") + "/" + copy
    model = scenario.model.without_formula()

    def simulated(listed: pd.DataFrame, assumed: dict[str, float]) -> Simulation:
        design = replace(scenario.design, trials=listed, truth={**scenario.design.truth, **assumed})
        return simulate(model, design, subjects, truth=scenario.truth, seed=0)

    # The Plan depends on how many answers a person gives, so it comes from the list as it is.
    plan = plain_plan(model, planned(model, simulated(trials, {}).trials)[1].drop(columns="answer"))
    assumed = {k: value for k, value in plan.fixed.items() if 0 not in plan.parameters[k].ends}
    study = simulated(repeated, assumed)
    observed = observations(study.trials, (), plan.declared.columns, plan.declared.sequence)
    left_out = _left_out(plan, study.truth)
    plan = _with_true_rates(plan, study.truth)
    links, latents = _true_latents(plan, study.truth)
    keys = list(links)
    if not keys:
        raise InputError("The Model fixes every parameter, so there is nothing to determine.")
    if length * n * len(keys) ** 2 > MAX_ENTRIES:
        raise InputError(f"{length:,} trials by {len(keys)} parameters is too many. Give fewer.")

    likelihood, units = Likelihood(plan.agent, plan.constants), lay_units(plan, observed)
    blocks = likelihood.blocks(units.trials)

    def logp(moved: Key, step: float) -> Floats:
        values = {key: links[key](latents[key] + step * (key == moved)) for key in keys}
        return likelihood.logp(blocks, unit_values(plan, _as_draw(plan, values), units.arrays))

    scores = np.array([(logp(key, _STEP) - logp(key, -_STEP)) / (2 * _STEP) for key in keys])
    cell = study.trials.numbered.loc[observed.index, _POSITION] * n + units.trials["unit"]
    sums = [[np.bincount(cell, a * b, length * n) for a in scores] for b in scores]
    by_trial = np.transpose(sums).reshape(length, n, len(keys), len(keys)) / repeats
    spreads = [max(latents[Key(name)].std(), LEAST_SPREAD) for name in plan.having(Varying)]
    priors = _prior_latents(plan, links)
    return Information(
        plan,
        observed,
        keys,
        by_trial,
        spreads=np.array(spreads),
        slopes=np.transpose([slope(links[key], latents[key]) * np.ones(n) for key in keys]),
        prior_variances=np.array([max(priors[key].var(), 1e-12) for key in keys]),
        prior_errors=np.array([priors[key].mean() - latents[key].mean() for key in keys]),
        left_out=left_out,
        misfitted=_misfitted(plan, study.truth),
    )


def _rates(plan: Plan, truth: pd.DataFrame) -> dict[str, float]:
    """Return the true value of each rate, such as `slip`, that can be 0."""
    group = truth[truth["subject"] == ""].set_index("parameter")["value"]
    return {k: group[k] for k, p in plan.parameters.items() if 0 in p.ends and k in group}


def _left_out(plan: Plan, truth: pd.DataFrame) -> list[str]:
    return [name for name, rate in _rates(plan, truth).items() if rate > 0 == plan.fixed.get(name)]


def _misfitted(plan: Plan, truth: pd.DataFrame) -> list[str]:
    """Name what differs between people but is fitted as one value, or is fixed at a wrong one."""
    fixed = {(name, ""): value for name, value in plan.fixed.items()}
    for name, term in plan.having(Indexed).items():
        fixed |= {(name, entry): value for entry, value in term.fixed.items()}
    alike = plan.parameters.keys() - plan.having(Varying).keys()
    rows = truth[truth["parameter"].isin(alike)].itertuples(index=False)
    return sorted(
        {
            name
            for subject, name, entry, value in rows
            if subject or not np.isclose(value, fixed.get((name, entry), value))
        }
    )


def _with_true_rates(plan: Plan, truth: pd.DataFrame) -> Plan:
    """Fix at its true value each rate that a fit would fix, or whose true value is 0.

    At 0, the edge of a rate's range, the Normal approximation does not hold.
    """
    rates, shared = _rates(plan, truth).items(), plan.having(Shared)
    fixed = {k: rate for k, rate in rates if k in plan.fixed or (rate == 0 and k in shared)}
    return plan.fixing({plan.parameters[name]: rate for name, rate in fixed.items()})


def _true_latents(plan: Plan, truth: pd.DataFrame) -> tuple[dict[Key, Link], dict[Key, Floats]]:
    varying = plan.having(Varying)
    links = {Key(name): parse_link(term.link) for name, term in varying.items()}
    for name, term in sorted(plan.having(Shared).items(), key=lambda item: bool(item[1].entries)):
        links |= {
            Key(name, entry): unbounding_link(term.parameter.domain)
            for entry in term.entries or [""]
        }
    latents = {}
    for key, link in links.items():
        rows = truth[(truth["parameter"] == key.parameter) & (truth["level"] == key.entry)]
        values = rows.loc[(rows["subject"] != "") == (key.parameter in varying), "value"]
        latents[key] = link.inverse(values.to_numpy())
    return links, latents


def _as_draw(plan: Plan, values: dict[Key, Floats]) -> Arrays:
    draw = {
        name: np.concatenate([x for key, x in values.items() if key.parameter == name])
        for name in dict.fromkeys(key.parameter for key in values)
    }
    return draw | {k: draw[k][0] for k, term in plan.having(Shared).items() if not term.entries}


def _prior_latents(plan: Plan, links: dict[Key, Link]) -> dict[Key, Floats]:
    prior = draw_priors(plan, (20_000,), np.random.default_rng(0), people=False)
    medians = {
        key.parameter: link.inverse(prior[key.parameter])
        for key, link in links.items()
        if key.parameter in prior
    }
    medians |= {name: prior[term.key("mu")] for name, term in plan.having(Varying).items()}
    return {key: medians[key.parameter] for key in links}
