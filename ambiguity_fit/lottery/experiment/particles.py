"""Particles: people from a population, any of whom the participant may be."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ambiguity_fit.lottery.experiment.prior import DRAWS, Prior
from ambiguity_fit.model.derived import with_derived
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.population import people_at
from ambiguity_fit.model.quantities import people
from ambiguity_fit.model.terms.base import People
from ambiguity_fit.model.terms.predictors import PREFIX
from ambiguity_fit.numerics.arrays import Floats


class Particles:
    """People at standard Normal `deviates`, which are by particle and latent.

    Each draw of the population, or each one that is `picked`, has one of each of the Prior's kinds.
    """

    def __init__(self, prior: Prior, deviates: Floats, picked: np.ndarray | None = None) -> None:
        by_draw = deviates.reshape(1, -1, len(prior.subjects), prior.n_latents).mT
        picked = np.arange(by_draw.shape[1]) if picked is None else picked
        draws = {name: x[None, picked] for name, x in prior.draws.items()}
        with np.errstate(over="ignore"):
            self._draws = draws | people_at(prior.plan, draws, prior.trials([0]), by_draw)
        self._prior, self._plan = prior, replace(prior.plan, subjects=prior.subjects)

    @classmethod
    def spread(cls, prior: Prior, size: int = DRAWS) -> "Particles":
        """Return people at scrambled Sobol points, which are the same every time."""
        return cls(prior, ndtri(sobol_points(prior.n_latents, size)))

    def log_likelihood(self, candidates: Iterable[int], choices: ArrayLike) -> Floats:
        """Return the log of the chance of each choice, by particle and candidate."""
        trials = self._prior.trials(candidates)
        answered = trials.assign(answer=np.resize(choices, len(trials)).astype(float))
        found = Evaluator(self._plan, self._draws).log_likelihood(answered)
        found = found.reshape(-1, len(trials) // len(self._plan.subjects))
        return np.fmax(found, -1e100)  # the far tail of a wide prior may overflow

    @cached_property
    def values(self) -> dict[tuple[str, str], Floats]:
        """Each particle's value, by parameter and level."""
        with np.errstate(over="ignore", invalid="ignore"):
            return {
                (name, row.level): values.ravel()
                for row in self._reported
                for name, values in with_derived(self._plan, row.parameter, row.draws).items()
            }

    @cached_property
    def latents(self) -> Floats:
        """The latent behind each of the `values`, by particle and quantity."""
        restated = self._plan.derived and self._plan.derived.parameter
        rows = [row for row in self._reported for _ in range(1 + (row.parameter == restated))]
        return np.transpose([row.latent.ravel() for row in rows])

    @cached_property
    def _reported(self) -> list[People]:
        stimuli = self._prior.stimuli
        kinds = stimuli.drop_duplicates(["subject", *stimuli.filter(regex=f"^{PREFIX}")])
        return [row for row in people(self._plan, self._draws, kinds) if row.seen.all()]


def sobol_points(dimensions: int, size: int, seed: int = 0) -> Floats:
    return scipy.stats.qmc.Sobol(dimensions, seed=seed).random(size).clip(1e-9, 1 - 1e-9)
