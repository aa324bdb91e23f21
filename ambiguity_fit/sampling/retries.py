"""Samples until the chains converge, going on or starting again a few times at most."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd

from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.results.checks.convergence import (
    MIN_ESS,
    Run,
    Settings,
    Step,
    group_estimates,
    moved_findings,
    retry_finding,
    sampler_findings,
    slow_subjects,
)
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.results.checks.wording import message
from ambiguity_fit.results.summaries import Summaries
from ambiguity_fit.sampling.compiler import Compiled
from ambiguity_fit.sampling.jumps import MOST_PEOPLE
from ambiguity_fit.sampling.peaks import Peaks
from ambiguity_fit.sampling.progress import progress, remark
from ambiguity_fit.sampling.sampler import RETUNE, Sampler

MAX_RUNS = 8
# Past this run, only a small fit that has nearly mixed goes on, since each may double the time.
_USUAL_RUNS, _SMALL = 4, 10_000_000
_NEARLY_MIXED = 1.05  # above this R-hat a chain may be stuck, and going on would not free it
MAX_STORED_VALUES = 1_000_000_000  # 8 GB


class Sampled[T](NamedTuple):
    """The last run's sampler and what was made of its draws, with a record of every run."""

    sampler: Sampler
    summaries: Summaries
    made: T
    runs: list[Run]
    findings: list[Finding]
    interrupted: bool = False


@dataclass(frozen=True)
class Attempts:
    """How to sample a density, of which `names` are kept, with `values` numbers in each draw."""

    compiled: Compiled
    names: list[str]
    values: int
    cores: int | None
    quiet: bool
    may_retry: bool
    peaks: Peaks | None = None
    jump: Callable[[Arrays, list[str]], int] | None = None
    sweep: Callable[[Arrays, list[str]], int] | None = None

    def run[T](
        self, settings: Settings, summarise: Callable[[Arrays], tuple[Summaries, T]]
    ) -> Sampled[T]:
        sampler = self._started(settings, self.may_retry)
        runs: list[Run] = []
        discarded: dict[int, pd.DataFrame] = {}
        while True:
            summaries, made = summarise(sampler.sampled)
            run = Run.of(summaries, sampler.statistics, sampler.settings)
            run = replace(run, unvisited=sampler.unvisited())
            if jumped := self._jumped(sampler, run, summaries):
                del made
                summaries, made = summarise(sampler.sampled)
                run = Run.of(summaries, sampler.statistics, sampler.settings)
                run = replace(run, unvisited=sampler.unvisited(), jumped=jumped)
            size = sampler.settings.chains * sampler.settings.draws * self.values
            step = self._next_step(run)
            is_worthwhile = len(runs) + 1 < _USUAL_RUNS or (size < _SMALL and step != "restarted")
            # Where even the longest paths get nowhere, another run would take hours and fail too.
            kept = sampler.settings.chains * sampler.settings.draws
            is_worthwhile &= step != "restarted" or run.at_max_depth < kept / 2
            has_room = 2 * size <= MAX_STORED_VALUES and len(runs) + 1 < MAX_RUNS
            if self.may_retry and has_room and is_worthwhile and run.faults():
                run = replace(run, then=step)
            runs.append(run)
            if run.then == "kept":
                findings = sampler_findings(runs, sampler.settings)
                findings += moved_findings(discarded, group_estimates(summaries))
                return Sampled(sampler, summaries, made, runs, findings)
            del made
            remark(message(retry_finding(len(runs), run)), self.quiet)
            finished = sampler.as_it_stands()
            try:
                settings, sampler = self._again(run, settings, sampler)
            except KeyboardInterrupt:
                runs[-1], (summaries, made) = replace(run, then="kept"), summarise(finished.sampled)
                findings = sampler_findings(runs, finished.settings)
                return Sampled(finished, summaries, made, runs, findings, interrupted=True)
            del finished
            if run.then != "extended":
                discarded[len(runs)] = group_estimates(summaries)

    def _jumped(self, sampler: Sampler, run: Run, summaries: Summaries) -> int:
        """Mend a run's draws by Metropolis steps if that may help, and count the people moved."""
        slow = slow_subjects(summaries)
        if not self.may_retry or run.divergences or not (slow or run.unvisited):
            return 0
        if self.sweep:
            remark("Moving each draw between people's explanations...", self.quiet)
            return self.sweep(sampler.sampled, [*slow, *run.unvisited])
        if not self.jump or not 0 < len(slow) <= MOST_PEOPLE:
            return 0
        # Jumps leave the group's draws as they are, so those alone may decide what comes next.
        mended = summaries.subjects.assign(r_hat=1.0, ess_bulk=MIN_ESS, ess_tail=MIN_ESS)
        at_best = Run.of(replace(summaries, subjects=mended), sampler.statistics, sampler.settings)
        if at_best.faults() and self._next_step(at_best) == self._next_step(run):
            return 0
        return self.jump(sampler.sampled, slow)

    def _next_step(self, run: Run) -> Step:
        if run.divergences and self.sweep:
            return "smaller steps"  # no new start would bring chains on two peaks together
        if run.max_r_hat is None or run.max_r_hat > _NEARLY_MIXED or run.unvisited:
            return "restarted"
        return "smaller steps" if run.divergences else "extended"

    def _again(self, run: Run, settings: Settings, sampler: Sampler) -> tuple[Settings, Sampler]:
        safer = settings.safer(diverged=run.divergences > 0)
        if run.then == "restarted":
            return safer, self._started(safer, False)
        steps = settings.chains * (RETUNE + sampler.settings.draws)
        with progress(steps, "divergences", self.quiet) as report:
            sampler.resume(safer.target_accept, report)
        return replace(settings, target_accept=safer.target_accept), sampler

    def _started(self, settings: Settings, may_resume: bool) -> Sampler:
        remark(
            f"Sampling {settings.chains} x {settings.draws:,} draws after {settings.tune:,} of "
            f"warm-up (seed {settings.seed}, target acceptance {settings.target_accept:g})...",
            self.quiet,
        )
        sampler = Sampler(self.compiled, self.names, settings, self.cores, self.peaks)
        steps = settings.chains * (settings.tune + settings.draws)
        with progress(steps, "divergences", self.quiet) as report:
            sampler.start(report, may_resume)
        return sampler
