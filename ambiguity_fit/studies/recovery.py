"""Parameter and model recovery: simulate, fit, repeat."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ambiguity_fit.analysis.comparison import compare
from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.declarations import Parameter, Truth
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.declarations import declared_parameters, family_of
from ambiguity_fit.model.resolving.formulas import parameters_on
from ambiguity_fit.model.simulation.sessions import Subjects
from ambiguity_fit.model.spec import Model, ModelLike, Models, named_models
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.studies.recovery_tables import Recovery
from ambiguity_fit.studies.refitting import agent_settings, all_estimates, refit, rehearse
from ambiguity_fit.studies.runner import run_study
from ambiguity_fit.studies.scenario import DesignLike, Scenario, make_scenario
from ambiguity_fit.studies.store import Replicate


def recover(
    model: Models = None,
    design: DesignLike = None,
    subjects: Subjects = None,
    replicates: int = 100,
    *,
    fit_with: Models = None,
    formula: str | Sequence[str] = (),
    correlate: str | Sequence[str] = (),
    truth: Mapping[str, Truth] | None = None,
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
) -> Recovery:
    """Find out how well a design recovers what it is meant to measure.

    Args:
        model: What generates the answers: one Model or several. By default reu, or a saved fit's.
        design: A built-in design, a trial list, an `adaptive_design`, or a fit, whose estimates
            are then the truth.
        subjects: How many people, or a table of them, as for `simulate`.
        replicates: How many simulated experiments, for each generating Model.
        fit_with: What is fitted: one Model or several. By default, every generating one.
        formula, correlate: As for `fit`, for each fitted Model.
        truth: True values, as for `simulate`. Each goes to the Models that have that parameter.
        seed: Makes the study repeatable. By default that of `out`, or else a new one.
        out: A folder that gets each result as it finishes. A rerun resumes from it.
        cores: Workers on this machine. By default, as many as the job has cores.
        scheduler: A Dask cluster, a client, or a scheduler's address, to use instead.
        wait: How many minutes to wait while that has no worker.
        quiet: Print no progress.
        draws, tune, chains, target_accept: As for `fit`.
    """
    sampling = Sampling(draws, tune, chains, target_accept)
    running = Running(replicates, seed, out, cores, scheduler, wait, quiet)
    generating = named_models(model) or {"": None}
    scenarios = [
        make_scenario(source, design, subjects, _truth_for(source, truth, generating), name)
        for name, source in generating.items()
    ]
    fitted = named_models(fit_with) or {scenario.name: scenario.model for scenario in scenarios}
    models = {
        name: Model.load(source).with_formula(formula, correlate) for name, source in fitted.items()
    }
    for scenario in scenarios:
        trials = scenario.simulate(0).trials
        for fitted_model in models.values():
            rehearse(trials, fitted_model, sampling)
    job = RecoveryJob(scenarios, models, sampling)
    return Recovery.of(run_study(job, running))


@dataclass(frozen=True)
class RecoveryJob:
    """Each generating Model is a condition, whose data set every fitted Model is fitted to."""

    scenarios: list[Scenario]
    models: dict[str, Model]
    sampling: Sampling
    kind = "recovery"

    @property
    def n_conditions(self) -> int:
        return len(self.scenarios)

    def settings(self) -> dict[str, Any]:
        models = [*(scenario.model for scenario in self.scenarios), *self.models.values()]
        return {
            "conditions": [scenario.name for scenario in self.scenarios],
            "scenarios": [scenario.settings() for scenario in self.scenarios],
            "fitted": {name: model.to_dict() for name, model in self.models.items()},
            "sampling": asdict(self.sampling),
        } | agent_settings(models, lambda: self.scenarios[0].simulate(0).trials)

    def run(self, condition: int, seed: int) -> Replicate:
        scenario = self.scenarios[condition]
        study = scenario.simulate(seed)
        fits = {
            k: refit(study.trials, model, seed, self.sampling) for k, model in self.models.items()
        }
        record = {
            "converged": all(fit.checks.converged for fit in fits.values()),
            "truth": study.truth.to_dict("list"),
            "fits": {name: _described(fit, scenario.model) for name, fit in fits.items()},
        }
        if len(fits) > 1:
            comparison = compare(fits)
            record |= {"best": comparison.table["model"][0], "clear": bool(comparison.winner)}
        return record


def _described(fit: Fit, generating: Model) -> dict[str, Any]:
    plan, observed = fit.plan, fit.observed()
    true = parameters_on(plan, generating)
    return {
        "estimates": all_estimates(fit).to_dict("list"),
        # Two agents may use one name, such as aversion, for different things.
        "unlike": [name for name, p in plan.parameters.items() if true.get(name, p) != p],
        "ridges": [
            {
                "parameter": key.in_words(plan),
                "partners": (names := sorted({partner.name for partner in partners})),
                "advice": plan.agent.advise(plan.topic(key.name), names, observed),
            }
            for key, partners in fit.ridges.items()
        ],
    }


def _truth_for(
    model: ModelLike | None, truth: Mapping[str, Truth] | None, all_models: dict[str, Any]
) -> Mapping[str, Truth] | None:
    """Drop true values that only other Models have. Unknown names stay, to be refused later."""
    if model is None or not truth:
        return truth

    def parameters(source: ModelLike) -> dict[str, Parameter]:
        loaded = Model.load(source)
        return declared_parameters(loaded.implementation, options=loaded.options)

    every = {name: p for source in all_models.values() for name, p in parameters(source).items()}
    others = every.keys() - parameters(model).keys()
    return {name: value for name, value in truth.items() if family_of(name, every) not in others}
