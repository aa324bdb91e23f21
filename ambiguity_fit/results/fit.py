"""The Fit: a trace with the trials, the Model and the checks behind it."""

import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.agents.registry import HOW_TO_NAME, agent_names, all_agents, as_agent
from ambiguity_fit.arguments import DEFAULT_AGENT
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.description import describe_plan
from ambiguity_fit.model.evaluation import Evaluator, agent_signature
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import vet
from ambiguity_fit.model.spec import Model
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.outputs import DERIVED, Output, stamps_in, write_file
from ambiguity_fit.results.checks.convergence import Settings
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.results.checks.verdict import Checks, posterior_findings
from ambiguity_fit.results.display import as_html
from ambiguity_fit.results.draws import draws_table, sampled_arrays
from ambiguity_fit.results.export import arviz_tree
from ambiguity_fit.results.reliability import reliability_table
from ambiguity_fit.results.ridges import Ridges
from ambiguity_fit.results.storage import fit_bytes, read_fit
from ambiguity_fit.results.summaries import FOR_DISPLAY, Summaries, correlation_table
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tasks.personal import shareable
from ambiguity_fit.tasks.trials import Trials


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """The result of `fit` or `load`.

    Attributes:
        trace: The groups `posterior` and `sample_stats`.
        trials: Every trial that was read, missed ones too, without the columns that were withheld.
        model: The Model as it was given.
        plan: The Model as it was used, with defaults filled in and decisions made.
        settings: How the sampler ran, with all the draws that were kept.
        checks: Whether to trust the estimates.
        versions: The versions of this package and its libraries when the fit was made.
    """

    trace: xr.DataTree
    trials: Trials
    model: Model
    plan: Plan
    settings: Settings
    checks: Checks
    versions: dict[str, str]
    _summaries: Summaries
    _slips: pd.DataFrame
    _signature: list[float] | None = None  # shows whether an agent of the user's was redefined

    @property
    def seed(self) -> int:
        """The seed that repeats this fit, whether it was given or chosen."""
        return self.settings.seed

    @property
    def ridges(self) -> Ridges:
        """Each parameter that trades off with others, and its correlation with each of them."""
        return self._summaries.ridges

    def group(self) -> pd.DataFrame:
        """Return the group's estimates, with 95% intervals. Fixed values are not listed.

        `phi` is the population's median and `phi_sd` its spread: half the distance from its 16th
        to its 84th percentile, on the same scale. Other parameters are named in the same way.
        """
        return self._summaries.group.copy()

    def subjects(self) -> pd.DataFrame:
        """Return each subject's estimates, with 95% intervals."""
        table = self._summaries.subjects
        return table.drop(columns="ess_tail").assign(
            one_answer=table["subject"].isin(self.checks.one_answer),
            missed=self.trials.missed().reindex(table["subject"]).to_numpy(),
            ess_tail=table["ess_tail"],
        )

    def effects(self) -> pd.DataFrame:
        """Return each difference and slope that the formulas ask for, with 95% intervals.

        They are on the parameter's own scale, as `meaning` says. `p_positive` is the posterior
        probability that the effect is above 0.
        """
        return self._summaries.effects.copy()

    def correlations(self, *, partial: bool = False) -> pd.DataFrame:
        """Return the correlation of each pair that `correlate` named, with 95% intervals.

        They are between people's true values, free of trial noise, on each parameter's latent
        scale. They are signed so that a positive one means that both rise together.

        Args:
            partial: Hold constant everything else that was named.
        """
        if partial:
            return correlation_table(self.plan, self.sampled(), partial=True)
        return self._summaries.correlations.copy()

    def draws(self, name: str, *, subjects: bool = False) -> pd.DataFrame:
        """Return the posterior draws of any quantity that is reported, with a row for each draw.

        Args:
            name: What the tables call it, such as "phi", "phi_sd" or "premium", or "correlation".
            subjects: Give each subject's draws, under their level and id. Otherwise there is a
                column for each level, effect or pair. The average is called "overall".
        """
        return draws_table(self.plan, self.sampled(), self.observed(), name, subjects)

    def reliability(self) -> pd.DataFrame:
        """Return, for each parameter, how much of the spread in people's estimates is real.

        That is the squared correlation between these people's estimates and their true values, on
        the latent scale, with its 95% interval.
        """
        return reliability_table(self.plan, self.sampled(), self.observed())

    def slips(self) -> pd.DataFrame:
        """Return the stated values that were probably slips or fifty-fifty answers.

        Each has its `row` of the trial table, counted from 1, and both posterior probabilities.
        """
        return self._slips.copy()

    def beliefs(
        self, p_low: float = 0.0, p_high: float = 1.0, *, other_colour: bool = False
    ) -> pd.DataFrame:
        """Return the mean of each urn's belief, whole or fenced to a mask, with 95% intervals.

        The belief is about the share of the urn's first colour, unless `other_colour` is set.
        """
        return self._beliefs().means(p_low, p_high, other_colour)

    def belief_density(
        self,
        p_low: float = 0.0,
        p_high: float = 1.0,
        *,
        other_colour: bool = False,
        points: int = 200,
        urn: str | None = None,
    ) -> pd.DataFrame:
        """Return each urn's belief, or one, as a density over the mask, with a 95% band."""
        return self._beliefs().densities(p_low, p_high, other_colour, points, urn)

    def _beliefs(self) -> Any:
        if beliefs := self.plan.task.beliefs(self):
            return beliefs
        if self.plan.composites:
            raise InputError("Beliefs about events are in group() and subjects(), as belief_mean.")
        raise InputError(f"{self.model.agent} has no beliefs. Fit {DEFAULT_AGENT} to get them.")

    def to_arviz(self, *, thin: int = 1) -> xr.DataTree:
        """Return the trace with the prior, predictions, log-prior and trial-wise log-likelihood.

        These take 16 bytes for each draw of each trial. With `thin=n`, every nth draw is kept.
        """
        return arviz_tree(self.live_plan, self.trace, self.observed(), self.seed, thin)

    def shared_trials(self, carry: Collection[str] | str = ()) -> Trials:
        """Return the trials without personal columns, which a fit of format 1 still holds."""
        return shareable(self.trials, [*self.plan.columns, *self.plan.declared.columns], carry)

    def observed(self) -> pd.DataFrame:
        """Return the answered trials as the model sees them."""
        return self._observed.copy(deep=False)

    @cached_property
    def _observed(self) -> pd.DataFrame:
        declared = self.plan.declared
        return observations(self.trials, self.plan.columns, declared.columns, declared.sequence)

    def sampled(self) -> Arrays:
        """Return the posterior's draws as plain arrays, without those that follow from others."""
        return sampled_arrays(self.plan, self.trace["posterior"].to_dataset())

    @property
    def live_plan(self) -> Plan:
        """The Plan with its agent's code, after checking that the code has not changed since."""
        name = self.plan.declared.name
        if not (self.plan.code or name in all_agents() or name in agent_names()):
            raise InputError(f"This needs the code of the fit's agent, {name}. {HOW_TO_NAME}")
        plan = replace(self.plan, code=self.plan.agent)
        if self._signature is not None:
            now = agent_signature(plan, self.sampled(), self.observed())
            if not np.allclose(now, self._signature, rtol=1e-8):
                raise InputError(
                    f"{name} has been changed since this fit was made, and now gives other "
                    "predictions. Use the code that it was fitted with, or fit again."
                )
            stimuli = self.observed().drop(columns="answer")
            vet(replace(self.model, agent=plan.agent), stimuli, stimuli)
        return plan

    def evaluator(self, most_draws: int | None = None) -> Evaluator:
        """Return an Evaluator of the posterior, thinned to at most `most_draws` draws."""
        return Evaluator(self.live_plan, self.sampled(), most_draws)

    def findings(self) -> list[Finding]:
        """Return what the checks found, as data. A fit of format 1 is checked now."""
        return self.checks.findings or self._late_findings

    @cached_property
    def _late_findings(self) -> list[Finding]:
        first, *others = self.checks.messages
        of_sampler = [first, *(text for text in others if text.startswith("Run "))]
        parts = self.shared_trials(), self.observed(), self.plan, self.sampled(), self._summaries
        said = [Finding("caution", "note", "", {"text": text}) for text in of_sampler]
        return [*said, *posterior_findings(*parts, self._slips, self.seed)]

    def describe(self) -> str:
        """Return the model that was used, and what was decided from the trials."""
        return describe_plan(self.model, self.plan)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write everything to one netCDF file, which appears whole or not at all.

        Unless `overwrite` is set, it replaces only a fit that this package saved, and not the one
        that a folder's tables belong to. With `overwrite`, those tables are removed.
        """
        target = Path(path)
        followers = ("fit", "regressors", DERIVED) if target.name == "fit.nc" else ()
        stamps = {stamp.name: stamp.writer for stamp in stamps_in(target.parent)}
        written = [name for name, writer in stamps.items() if writer in followers]
        beside = [name for name in written if (target.parent / name).exists()]
        if not (target.exists() and set(beside) - {target.name}):
            write_file(target, fit_bytes(self), "saved fit", overwrite)
        elif overwrite:
            output = Output(target.parent, "saved fit", True, followers)
            output.write({target.name: fit_bytes(self)})
        else:
            raise InputError(
                f"{target.parent} holds another fit's results ({listed(beside, 4)}). "
                "Save under another name, or give overwrite=True to remove them."
            )

    def __repr__(self) -> str:
        verdict = "converged" if self.checks.converged else "NOT converged"
        if self.checks.undetermined:
            verdict += f"; not determined: {', '.join(self.checks.undetermined)}"
        if self.checks.describes_data is False:
            verdict += "; the model misses the data"
        size = f"{self.trials.answered.sum():,} answers of "
        size += counted(len(self.plan.subjects), "subject")
        return f"<Fit of {self.model.agent} to {size}: {verdict}>"

    def _repr_html_(self) -> str:
        tables = [self.group(), self.effects(), self.correlations()]
        if not self.plan.has_population:
            tables.append(self.subjects())
        shown = [table.filter(["first", "second", *FOR_DISPLAY]) for table in tables]
        return as_html(repr(self)[1:-1], shown, self.checks.messages)


def load_fit(path: PathLike, agent: Agent | None = None) -> Fit:
    """Read a saved Fit, from its file or its folder."""
    file = Path(path) / "fit.nc" if Path(path).is_dir() else path
    return Fit(*read_fit(file, agent and as_agent(agent)))


def is_saved_fit(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and (
        Path(source).suffix == ".nc" or (Path(source) / "fit.nc").is_file()
    )


type FitLike = Fit | PathLike


def as_fit(source: FitLike) -> Fit:
    """Return a Fit, loading it if it is a path."""
    if isinstance(source, str | os.PathLike):
        return load_fit(source)
    if not isinstance(source, Fit):
        raise InputError(f"Give a Fit or the path of a saved one, not {type(source).__name__}.")
    return source
