"""Whether a fit's answers hold under other Models. Each variant is one condition of a study."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from ambiguity_fit.analysis.contrasts import simple_effects
from ambiguity_fit.analysis.loo import pointwise_loo
from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.files import PathLike
from ambiguity_fit.results.checks.determination import effect_name
from ambiguity_fit.results.fit import Fit, FitLike, as_fit
from ambiguity_fit.studies.refitting import refit
from ambiguity_fit.studies.robustness_tables import ESTIMATE, Robustness
from ambiguity_fit.studies.runner import run_study
from ambiguity_fit.studies.scenario import digest
from ambiguity_fit.studies.store import Replicate
from ambiguity_fit.studies.variants import Variant, variants_of
from ambiguity_fit.tables.labels import labelled
from ambiguity_fit.tasks.trials import Trials


def robustness(
    fit: FitLike,
    *,
    seed: int | None = None,
    out: PathLike | None = None,
    cores: int | None = None,
    scheduler: Any = None,
    wait: float = Running.wait,
    quiet: bool = False,
    draws: int | None = None,
    tune: int | None = None,
    chains: int = Sampling.chains,
    target_accept: float | None = None,
) -> Robustness:
    """Fit the same answers again under each other reasonable Model, and without flagged people.

    Each variant changes one thing: an option, the model of errors, the agent, or who is included.

    Args:
        fit: A Fit, or a saved one.
        seed: For the refits. By default, the fit's.
        out, cores, scheduler, wait, quiet: As for `recover`.
        draws, tune, chains, target_accept: As for `fit`.
    """
    fit = as_fit(fit)
    variants, refused = variants_of(fit)
    sampling = Sampling(draws, tune, chains, target_accept)
    job = RobustnessJob(fit.shared_trials(), variants, refused, sampling, _described(fit))
    running = Running(1, fit.seed if seed is None else seed, out, cores, scheduler, wait, quiet)
    return Robustness.of(run_study(job, running, "variants"))


@dataclass(frozen=True)
class RobustnessJob:
    """The first variant is the fit itself, whose results are known."""

    trials: Trials
    variants: dict[str, Variant]
    refused: dict[str, str]
    sampling: Sampling
    as_fitted: Replicate
    kind = "robustness"

    @property
    def n_conditions(self) -> int:
        return len(self.variants)

    def settings(self) -> dict[str, Any]:
        estimates = pd.DataFrame(self.as_fitted["estimates"]).round(6)
        return {
            "conditions": list(self.variants),
            "fitted": {name: each.model.to_dict() for name, each in self.variants.items()},
            "without": [who for each in self.variants.values() for who in each.without],
            "refused": self.refused,
            "sampling": asdict(self.sampling),
            "the fit": [digest(self.trials.table), digest(estimates)],
        }

    def run(self, condition: int, seed: int) -> Replicate:
        if condition == 0:
            return self.as_fitted
        variant = list(self.variants.values())[condition]
        trials = variant.trials(self.trials)
        fit = refit(trials, variant.model, seed, self.sampling, checks_answers=True)
        return _described(fit, is_scored=not variant.without)


def _described(fit: Fit, is_scored: bool = True) -> Replicate:
    """Return a fit's main estimates, and the score of each subject, or of each trial of one."""
    scores = None
    if is_scored:
        elpd, subject = pointwise_loo(fit)["elpd"], fit.observed()["subject"]
        scores = (elpd.groupby(subject).sum() if fit.plan.has_population else elpd).tolist()
    return {
        "converged": fit.checks.converged,
        "describes_data": fit.checks.describes_data,
        "subjects": len(fit.plan.subjects),
        "estimates": _estimates(fit).to_dict("list"),
        "scores": scores,
    }


def _estimates(fit: Fit) -> pd.DataFrame:
    """Return the attitude and the effects that were asked for, in terms that agents share."""
    plan = fit.plan
    derived, attitude = plan.derived, next(iter(plan.estimates))
    table = fit.group() if plan.has_population else fit.subjects()
    main = derived.name if derived and derived.parameter in plan.estimates else attitude
    rows = table[table["parameter"] == main]
    rows = (
        rows[rows["level"] == ""] if (plan.topic(attitude), "") not in plan.unidentified else rows
    )
    parts = [rows.assign(quantity=list(map(labelled, rows["parameter"], rows["level"])))]
    unwanted = [*plan.inherited, *([derived.parameter] if derived else [])]
    for effects in (fit.effects(), simple_effects(fit)):
        effects = effects[~effects["parameter"].isin(unwanted)]
        parts.append(effects.assign(quantity=list(map(effect_name, effects.itertuples()))))
    pairs = fit.correlations()
    pairs["quantity"] = [f"correlation of {x.first} with {x.second}" for x in pairs.itertuples()]
    return pd.concat([part[["quantity", *ESTIMATE]] for part in [*parts, pairs] if len(part)])
