"""Power in seconds, from the Fisher information.

A person's answers are taken as a measurement of their latent, with a Normal error. The fit is then
a Bayesian t-test, whose chance of finding the effect is an integral.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.polynomial.hermite_e import hermegauss
from scipy import special, stats

from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.terms.correlation import LKJ_SHAPE
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.plain import Varying
from ambiguity_fit.model.terms.priors import CONSTANT, Prior, parse_prior
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.results.display import Shown
from ambiguity_fit.results.ridges import Key, on_ridges, ridges_in
from ambiguity_fit.results.summaries import WEAK_BELOW
from ambiguity_fit.studies.fisher import Information, trial_information
from ambiguity_fit.studies.power_job import COVARIATE, PowerJob
from ambiguity_fit.studies.power_tables import ENOUGH, effect_in_words, smallest_in_words

FEW_PEOPLE = 20
# A person whose reliability is below the first number says little. The second is a share of people.
LITTLE_SAID, MOST_SAYING_LITTLE = 0.2, 0.25
MOST_SKEW, MOST_KURTOSIS = 1.5, 3.0

# Each doubt's name in the table, and its reason.
DOUBTS = {
    "ridge": "{name} trades off with other parameters. `design check` says what the design lacks",
    "few people": f"with fewer than {FEW_PEOPLE} people, a fit knows little about how they differ",
    "little information": "many people's answers say little about their own {name}. They have too "
    "few trials, or answer alike over a wide range of values",
    "prior": "the prior of the effect, or of the group's {name}, weighs much against the data",
    "not Normal": "the true {name} is far from Normal on the scale where a fit takes it to be",
    "wrong model": "a fit could not take the true values of {misfitted}, which it fixes or gives "
    "one value for everybody",
}


@dataclass(frozen=True, eq=False, repr=False)
class QuickPower(Shown):
    """The result of `power(quick=True)`.

    Attributes:
        table: For each number of `subjects` and `trials`, the `approximate_power`, the
            `approximate_false_positive_rate`, the `reliability` of people's estimates, and the
            names of any `doubts`.
        messages: The findings in words, including the doubts.
        doubts: Where the approximation cannot be trusted, and why.
        scenario: The Model, the design and the truth that were assumed.
    """

    table: pd.DataFrame
    messages: list[str]
    doubts: list[str]
    scenario: dict[str, Any]
    title, number = "Approximate power", "{:.2f}"


def quick_power(job: PowerJob, running: Running) -> QuickPower:
    """Approximate what the job's simulated studies would find."""
    if running.out is not None:
        raise InputError(
            "Quick power has no replicates to keep in `out`. Save its table with af.write_csv, or "
            "its page with af.report."
        )
    if not (task := job.scenario.task).has_quick_power or job.scenario.sequence:
        kind = "learning from feedback" if task.has_quick_power else f"{task.name} trials"
        raise InputError(
            f"Quick power is not known to hold for {kind}, and may promise too "
            "much. Simulate the power, without --quick."
        )
    if job.partner or job.question == "change":
        raise InputError(
            "Quick power takes one measurement of each person, so it has no approximation for a "
            "change or for a partner. Simulate the power, without --quick."
        )
    measured, rows = {}, []
    for trials in {trials for _, trials in job.sizes}:
        effect = _Measured.of(job, trials, True)
        # A group at neutral is another population, which the same trials may measure differently.
        is_moved = job.question == "averse"
        none = _Measured.of(job, trials, False) if is_moved else replace(effect, effect=0.0)
        measured[trials] = effect, none
    for subjects, trials in job.sizes:
        effect, none = measured[trials]
        rows.append(
            {
                "subjects": subjects,
                "trials": trials,
                "approximate_power": effect.chance(subjects, job.direction),
                "approximate_false_positive_rate": sum(none.chance(subjects, k) for k in (-1, 1)),
                "reliability": effect.reliabilities.mean(),
                "doubts": ", ".join(effect.doubts(subjects)),
            }
        )
    table = pd.DataFrame(rows).round(3)
    misfitted = sorted({name for effect, _ in measured.values() for name in effect.misfitted})
    doubts = [
        f"Do not trust the approximation at {_sizes(at, table)} ({doubt}): "
        f"{reason.format(name=job.parameter, misfitted=listed(misfitted))}."
        for doubt, reason in DOUBTS.items()
        if len(at := table[table["doubts"].str.contains(doubt)])
    ]
    unused = [
        name
        for given, usual in ((job.sampling, Sampling()), (running, Running(quiet=running.quiet)))
        for name, value in vars(given).items()
        if value != getattr(usual, name)
    ]
    messages = [
        "This is an approximation from the Fisher information, and no study was fitted. Confirm "
        "the size that you choose by simulation, without --quick.",
        *doubts,
        *_findings(table, effect_in_words(vars(job))),
        *(
            [f"These settings matter only to a simulated study: {listed(unused)}."]
            if unused
            else []
        ),
    ]
    return QuickPower(table, messages, doubts, job.scenario.settings())


@dataclass(frozen=True)
class _Measured:
    """One population on one trial list, on the latent scale of the parameter that is tested.

    Attributes:
        about_group: Each person's information about the group's latents. The tested one is `at`.
        rising: -1 if the parameter falls as its latent rises, and otherwise 1.
        effect: The true coefficient of a standardised predictor, or the mean's distance from
            neutral. `prior` is the mean and sd of its prior.
        residuals: How people's true latents differ, apart from the effect.
    """

    question: str
    info: Information
    about_group: Floats
    at: int
    rising: int
    effect: float
    prior: tuple[float, float]
    spread_prior: Prior
    residuals: Floats

    @classmethod
    def of(cls, job: PowerJob, trials: int, has_effect: bool) -> "_Measured":
        name, study = job.parameter, job.study(_even_people(job, 48, 2, has_effect), trials)
        info = trial_information(study, study.design.trials, answers=60_000)
        if not (term := info.plan.having(Varying).get(name)):
            raise InputError(f"With {trials} trials, a fit would not give each person a {name}.")
        if not np.isfinite(info.by_trial).all():
            raise InputError(
                "The likelihood has no finite slope at the true values, so there is no Fisher "
                "information. Simulate the power, without --quick."
            )
        link, people = parse_link(term.link), _even_people(job, 400, 20, has_effect)
        latents = link.inverse(people[name].to_numpy())
        # A true value beyond the link's range has an endless latent, which no fit would follow.
        low, high = np.quantile(latents, [0.1, 0.9])
        latents = latents.clip(2 * low - high, 2 * high - low)
        residuals = latents - latents.mean()
        if job.question == "averse":
            null, prior = link.inverse(job.neutral), parse_prior(term.prior.mu)
            if prior.family != "Normal":
                raise InputError(
                    f"Quick power needs a Normal prior for the mu of {name}, not {term.prior.mu}. "
                    "Simulate the power, without --quick."
                )
            effect, centre, scale = latents.mean() - null, prior.median() - null, prior.scipy.std()
        else:
            predictor = stats.zscore(people.get(COVARIATE, np.resize([-1, 1], len(people))))
            # The slope is the correlation times the spread, so it has the prior of both.
            effect, centre = (predictor * latents).mean(), 0.0
            scale = latents.std() / np.sqrt(2 * LKJ_SHAPE + 1)
            if job.question == "groups":
                fitted = planned(job.model, study.simulate(0).trials)[0].having(Regression)[name]
                scale = fitted.prior()[1][1]
            residuals = residuals - effect * np.asarray(predictor)
        if residuals.std() < 1e-9:
            raise InputError(
                f"The true {name} does not vary within the range that a fit allows, so an effect "
                "has no size. Give another with --truth."
            )
        at, spreads = info.keys.index(Key(name)), info.spreads.copy()
        spreads[at] = residuals.std()
        info = replace(info, spreads=spreads)
        about_group = info.about_group(info.by_trial.sum(axis=0))
        if about_group[:, at, at].mean() * residuals.var() < 1e-6:
            raise InputError(
                f"A small change in {name} does not change the answers to these trials, so there "
                "is no power to approximate. Run `design check` to see what the design lacks."
            )
        rising, sd = 1 if link(1.0) > link(0.0) else -1, parse_prior(term.prior.sd)
        return cls(
            job.question, info, about_group, at, rising, effect, (centre, scale), sd, residuals
        )

    @property
    def reliabilities(self) -> Floats:
        """For each person, the true variance as a share of itself plus their error variance."""
        return self.about_group[:, self.at, self.at] * self.residuals.var()

    @property
    def variance(self) -> float:
        """The variance of one person's measurement: their true spread, and their error."""
        return 1 / self.about_group[:, self.at, self.at].mean()

    @property
    def misfitted(self) -> list[str]:
        return self.info.left_out + self.info.misfitted

    def estimate(self, subjects: int) -> tuple[float, float, float]:
        """Return the estimate's mean and variance over studies, and the variance that a fit sees.

        This is before the effect's own prior. Errors in the other group values move everybody
        alike, so they bear on a group's mean, but not on a difference or a slope.
        """
        if self.question != "averse":
            return self.effect, self.variance / subjects, self.variance / subjects
        data, priors = subjects * self.about_group.mean(axis=0), 1 / self.info.prior_variances
        priors[self.at] = 0
        row = np.linalg.inv(data + np.diag(priors))[self.at]
        return self.effect + row @ (priors * self.info.prior_errors), row @ data @ row, row[self.at]

    def chance(self, subjects: int, direction: int) -> float:
        """Return the chance that the 95% interval lies wholly on one side of no effect."""
        side, freedom = direction * self.rising, subjects - 1 - (self.question != "averse")
        mean, variance, seen = self.estimate(subjects)
        scores, weights = hermegauss(16)
        quantiles = special.ndtr(scores)
        # The variance that a study finds between its people is less steady under heavy tails.
        kurtosis = stats.kurtosis(self.residuals) * self.reliabilities.mean() ** 2
        steadiness = freedom / (1 + kurtosis / 2)
        found = self.variance * stats.chi2.ppf(quantiles[:, None], steadiness) / steadiness
        means = np.full((len(scores), len(scores)), side * mean)
        if self.question == "correlation":  # the covariate is standardised by its sd in the study
            means *= np.sqrt(stats.chi2.ppf(quantiles, subjects - 1) / subjects)
        elif self.question == "averse":  # in a skewed population, mean and variance go together
            skew = side * stats.skew(self.residuals) * self.reliabilities.mean() ** 1.5
            shift = skew * np.sqrt(self.variance / subjects / (kurtosis + 2))
            means, variance = means + shift * scores[:, None], variance - shift**2

        # Each spread that the fit weighs implies a variance of the estimate.
        spreads, log_prior = _spread_grid(self.spread_prior, np.sqrt(self.variance))
        totals = spreads**2 + max(self.variance - self.residuals.var(), 0)
        least = _least_estimate(
            seen + (totals - self.variance) / subjects,
            log_prior - freedom * (np.log(totals) + found / totals) / 2,
            (side * self.prior[0], self.prior[1]),
            within=4 * abs(mean) + 12 * np.sqrt(seen),
        )
        chances = special.ndtr((means - least) / np.sqrt(variance))
        return float(weights @ chances @ weights / weights.sum() ** 2)

    def doubts(self, subjects: int) -> list[str]:
        info, at = self.info, self.at
        group = info.posterior(info.by_trial.sum(axis=0), subjects)[0]
        sd = np.sqrt(np.diag(group))
        ridges = ridges_in(info.plan, info.keys, group / np.outer(sd, sd))
        of_effect = 1 / (1 + self.estimate(subjects)[-1] / self.prior[1] ** 2)
        holds = {
            "ridge": info.keys[at] in on_ridges(ridges),
            "few people": subjects < FEW_PEOPLE,
            "little information": (self.reliabilities < LITTLE_SAID).mean() > MOST_SAYING_LITTLE,
            "prior": min(of_effect, 1 - group[at, at] / info.prior_variances[at]) < WEAK_BELOW,
            "not Normal": abs(stats.skew(self.residuals)) > MOST_SKEW
            or stats.kurtosis(self.residuals) > MOST_KURTOSIS,
            "wrong model": bool(self.misfitted),
        }
        return [doubt for doubt in DOUBTS if holds[doubt]]


def _even_people(job: PowerJob, scores: int, covariates: int, has_effect: bool) -> pd.DataFrame:
    """Return people who cross the quantiles of the Normal score with those of the covariate."""
    score, covariate = (
        stats.zscore(special.ndtri((np.arange(count) + 0.5) / count))
        for count in (scores, covariates)
    )
    return job.people(score.repeat(covariates), np.tile(covariate, scores), has_effect)


def _least_estimate(
    variances: Floats, log_weights: Floats, prior: tuple[float, float], within: float
) -> Floats:
    """Bisect for the least estimate whose posterior has 97.5% above 0.

    The estimate has one of `variances`. Each row of `log_weights` says how likely each is.
    """
    (centre, scale), least = prior, np.zeros((len(log_weights), 1))
    precisions = 1 / variances + 1 / scale**2
    for step in within / 2.0 ** np.arange(1, 25):
        evidence = stats.norm.logpdf(least, centre, np.sqrt(variances + scale**2))
        above = special.ndtr((least / variances + centre / scale**2) / np.sqrt(precisions))
        share = (special.softmax(log_weights + evidence, 1) * above).sum(1, keepdims=True)
        least += np.where(share > 0.975, -step, step)
    return least


def _spread_grid(prior: Prior, near: float) -> tuple[Floats, Floats]:
    """Return spreads that cover both a prior and the data's value, and their log prior masses."""
    if prior.family == CONSTANT:
        return np.array([prior.median()]), np.zeros(1)
    quantiles = prior.scipy.ppf(np.linspace(0, 0.999, 200))
    edges = np.unique(np.r_[quantiles, near * np.geomspace(0.01, 30, 800)])
    middles = (edges[1:] + edges[:-1]) / 2
    return middles, prior.scipy.logpdf(middles) + np.log(np.diff(edges))


def _sizes(rows: pd.DataFrame, table: pd.DataFrame) -> str:
    sizes = (f"{row.subjects} subjects with {row.trials} trials" for row in rows.itertuples())
    return "the sizes tried" if len(rows) == len(table) else listed(sizes)


def _findings(table: pd.DataFrame, sought: str) -> list[str]:
    messages = [f"By this approximation, no size tried has {ENOUGH:.0%} power to find {sought}."]
    if len(enough := table[table["approximate_power"] >= ENOUGH]):
        row = enough.iloc[0]
        doubt = ", which is not to be trusted" if row["doubts"] else ""
        messages = [
            f"{smallest_in_words(row, sought)}: about {row['approximate_power']:.0%}{doubt}."
        ]
    if len(high := table[table["approximate_false_positive_rate"] > 0.075]):
        where = _sizes(high, table)
        messages.append(
            f"An effect that is not there is found well over 5% of the time at {where}."
        )
    return messages
