"""Sampling: warm-up in stages that learn the coordinates, and then the draws that are kept."""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache, partial

import joblib
import numpy as np
from scipy.special import ndtr, ndtri
from threadpoolctl import ThreadpoolController

from ambiguity_fit.model.plan import Plan
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.results.checks.convergence import Settings
from ambiguity_fit.sampling.chains import Stage, run_chains
from ambiguity_fit.sampling.compiler import Compiled
from ambiguity_fit.sampling.coordinates import learn_coordinates
from ambiguity_fit.sampling.peaks import Peaks
from ambiguity_fit.sampling.progress import timed

type Progress = Callable[[int, int], None]

_thread_pools = cache(ThreadpoolController)  # finding the libraries takes a while

_USUAL_TUNE = 500
RETUNE = 150  # steps that tune a resumed chain
_MANY_LATENTS, _LEAST_ACCEPTANCE = 1500, 0.8
_SHORT_PATH = 2.2  # a third of an orbit; the rest helps a mean, but not a tail or R-hat
_LEAST_STAGED = 150  # steps of warm-up
_SETTLING = Stage(40, 1, 0.7, maxdepth=5)
_DRAWS_TO_LEARN_FROM = 2000
_VALUES_TO_LEARN_FROM = 10_000_000


def default_settings(plan: Plan, seed: int) -> Settings:
    """Indexed parameters can put the posterior on a ridge, whose ends need smaller steps.

    With steps of one size, the sd of a path's energy error grows as the root of the number of
    latents. So in a large study a lower acceptance rate gives steps that are just as safe.
    """
    usual = 0.95 if plan.estimates_indexed else 0.9
    growth = math.sqrt(max(plan.n_latents / _MANY_LATENTS, 1))
    acceptance = round(2 * float(ndtr(growth * ndtri(usual / 2))), 2)
    return Settings(seed, 1000, _USUAL_TUNE, target_accept=max(acceptance, _LEAST_ACCEPTANCE))


def _unreported(steps: int, divergences: int) -> None:
    pass


class Sampler:
    """Chains that remember where they are, so that they can go on.

    Attributes:
        sampled, statistics: The draws that are kept so far, of `names`, by chain and draw.
        settings: Those it was given, and later the `draws` kept and the `tune` steps not kept.
    """

    def __init__(
        self,
        compiled: Compiled,
        names: list[str],
        settings: Settings,
        cores: int | None,
        peaks: Peaks | None = None,
    ) -> None:
        self.compiled, self.names, self.settings, self.peaks = compiled, names, settings, peaks
        self.sampled: Arrays = {}
        self.statistics: Arrays = {}
        self.recent: np.ndarray | None = None  # some of the last stage's points, by chain
        # Unlike Python's own count, joblib's respects a cluster job's allocation.
        self._cores = min(cores or joblib.cpu_count(), settings.chains)
        # A longer warm-up starts elsewhere, or a chain that was trapped would be trapped again.
        stream = np.random.PCG64(settings.seed).jumped(settings.tune // (2 * _USUAL_TUNE))
        self._rng = np.random.default_rng(stream)

    def start(self, report: Progress = _unreported, may_resume: bool = False) -> None:
        """Warm up, and draw. `report` gets the number of steps done, and of divergences.

        Paths may be cut short, if chains that fall short can resume with whole ones.
        """
        settings, done = self.settings, 0
        path = _SHORT_PATH if may_resume else None
        for stage in (each._replace(path_length=path) for each in warm_up_stages(settings.tune)):
            self._run(stage, partial(_warming_up, report, settings.chains * done), keep=False)
            done += stage.tune + stage.draws
        last = Stage(settings.tune - done, settings.draws, settings.target_accept, path_length=path)
        self._run(last, lambda steps, count: report(settings.chains * done + steps, count))

    def resume(self, target_accept: float, report: Progress = _unreported) -> None:
        """Draw as many again. With smaller steps, they replace the draws so far."""
        draws, tune = self.settings.draws, self.settings.tune + RETUNE
        if target_accept != self.settings.target_accept:
            self.sampled, self.statistics, tune = {}, {}, tune + draws
        self._run(Stage(RETUNE, draws, target_accept), report)
        kept = self.statistics["diverging"].shape[1]
        self.settings = replace(self.settings, draws=kept, tune=tune, target_accept=target_accept)

    def as_it_stands(self) -> "Sampler":
        """Return a copy that keeps the draws so far, whatever becomes of the next ones."""
        snapshot = copy(self)
        snapshot.sampled, snapshot.statistics = dict(self.sampled), dict(self.statistics)
        return snapshot

    def unvisited(self) -> list[str]:
        """Return the subjects who have a peak that the chains have missed."""
        if self.peaks is None or self.recent is None:
            return []
        return self.peaks.unvisited(self.compiled, np.concatenate(self.recent), self.sampled)

    def _settled(self, points: np.ndarray | None) -> np.ndarray:
        starts = [None] * self.settings.chains if points is None else list(points)
        running = self.compiled, _SETTLING, starts, self._rng, self._cores, _unreported
        return np.stack(run_chains(*running, lambda _, draws, __: draws[-1].copy()))

    def _run(self, stage: Stage, report: Progress, keep: bool = True) -> None:
        """Learn coordinates from the last stage, and run the next in them."""
        chains, size = self.settings.chains, len(self.compiled.start)
        most = max(min(_VALUES_TO_LEARN_FROM // size, _DRAWS_TO_LEARN_FROM) // chains, 1)
        sampled: Arrays = {}
        statistics: Arrays = {}

        def finish(chain: int, points: np.ndarray, found: Arrays) -> np.ndarray:
            if keep:
                for store, new in (
                    (sampled, self.compiled.expand(points, self.names)),
                    (statistics, found),
                ):
                    for name, draws in new.items():
                        store.setdefault(name, np.empty((chains, *draws.shape), draws.dtype))
                        store[name][chain] = draws
            return points[:: -math.ceil(len(points) / most)][::-1].copy()

        with (
            _thread_pools().limit(limits=1),
            timed("sampling"),
        ):  # the chains already fill the cores
            starts: list[np.ndarray | None] = [None] * chains
            if self.recent is not None:
                self.compiled, rows = learn_coordinates(self.compiled, np.concatenate(self.recent))
                starts = list(rows.reshape(self.recent.shape)[:, -1].copy())
            elif self.peaks:
                starts = list(self.peaks.starts(self.compiled, self._settled, self._rng))
            self.recent = np.stack(
                run_chains(self.compiled, stage, starts, self._rng, self._cores, report, finish)
            )
        if self.statistics:
            # New coordinates add a constant to both, which would pass for a poor BFMI.
            offset = statistics["energy"].mean() - self.statistics["energy"].mean()
            statistics["energy"] -= offset
            statistics["logp"] += offset
        for store, new in ((self.sampled, sampled), (self.statistics, statistics)):
            for name in list(new):  # one at a time, so that only one is ever held twice
                draws = new.pop(name)
                store[name] = np.concatenate([store[name], draws], 1) if name in store else draws


def _warming_up(report: Progress, before: int, steps: int, _: int) -> None:
    report(before + steps, 0)


def warm_up_stages(tune: int) -> list[Stage]:
    """Split the first 60% of warm-up into two stages. The rest tunes the final step size."""
    if tune < _LEAST_STAGED:
        return []
    return [
        Stage(round(0.12 * tune), round(0.12 * tune), 0.7, maxdepth=5),
        Stage(round(0.08 * tune), round(0.28 * tune), 0.8, maxdepth=7),
    ]
