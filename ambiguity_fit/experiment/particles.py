"""Possible people from a population, and their chances of taking each candidate's lottery."""

import base64
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy.special import expit, logit, ndtri

from ambiguity_fit.arguments import checked_count
from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.experiment.designs import TASK, TrialList, as_rows, candidate_trials, identifying
from ambiguity_fit.model.derived import with_derived
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.observations import planned_stimuli, with_columns
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.planning import make_plan
from ambiguity_fit.model.population import draw_priors, people_at
from ambiguity_fit.model.quantities import people
from ambiguity_fit.model.spec import Model, ModelLike
from ambiguity_fit.model.terms.base import People
from ambiguity_fit.model.terms.per_urn import PerUrn
from ambiguity_fit.model.terms.predictors import PREFIX, Predictor
from ambiguity_fit.numerics.arrays import Arrays, Floats
from ambiguity_fit.results.fit import Fit, FitLike, as_fit, is_saved_fit
from ambiguity_fit.tasks.lottery.candidates import packed
from ambiguity_fit.tasks.lottery.columns import CANDIDATES

REPEATS = 3
_DRAWS = 4096  # of the population
_KINDS = 32  # of people, where a formula's predictors tell them apart
# The table has as many particles as keep it to about this size, within these limits.
_CELLS, _FEWEST, _MOST = 2**21, 1024, 8192
# A chance is stored in one byte, in even steps of log-odds. No answer is ever ruled out.
_LEVELS, _SUREST = 255, 7.0

type PopulationLike = FitLike | ModelLike
type Key = tuple[str, str]


@dataclass(frozen=True)
class Prior:
    """What is known of a person before their session, and the trials that it may offer.

    Attributes:
        draws: Draws of the population, as one chain.
        stimuli: The candidates as the model sees them, with the predictors that they supply.
        person: The predictors that are known for this person.
        fit: The fit that the population is from, if any.
    """

    model: Model
    plan: Plan
    draws: Arrays
    candidates: pd.DataFrame
    stimuli: pd.DataFrame
    person: Mapping[str, Any]
    fit: Fit | None

    @classmethod
    def of(
        cls,
        population: PopulationLike,
        candidates: TrialList,
        person: Mapping[str, Any] | None = None,
    ) -> "Prior":
        rng = np.random.default_rng(0)
        fit = as_fit(population) if _is_fit(population) else None  # type: ignore[arg-type]
        if fit:
            plan, sampled = fit.live_plan, fit.sampled()
            model = replace(fit.model, agent=plan.agent)
            _check_fit(plan)
            table = candidate_trials(candidates, [*plan.declared.columns, *plan.predictors])
            flat = {name: x.reshape(-1, *x.shape[2:]) for name, x in sampled.items()}
            picked = np.resize(rng.permutation(len(next(iter(flat.values())))), _DRAWS)
            draws, stimuli = {k: x[None, picked] for k, x in flat.items()}, _as_fitted(fit, table)
        else:
            model = replace(Model.load(population), formula=(), effects={})  # type: ignore[arg-type]
            _check_task(model.agent, model.implementation.task)
            table = candidate_trials(candidates, model.implementation.columns)
            stimuli = planned_stimuli(
                model.implementation, table.assign(subject="", response="choice")
            )
            # With one subject, a Plan would have no population.
            both = pd.concat([stimuli.assign(subject=name) for name in "ab"], ignore_index=True)
            plan = make_plan(model, both)
            draws = draw_priors(plan, (1, _DRAWS), rng, people=False)
        if not plan.n_latents:
            raise InputError("No parameter differs between people, so there is nothing to learn.")
        for name in person or {}:
            if name not in plan.predictors:
                raise InputError(unknown_name("predictor", name, plan.predictors))
        return cls(model, plan, draws, table, stimuli, person or {}, fit)

    def exported(self, repeats: int = REPEATS) -> dict[str, Any]:
        """Return the engine's table, as plain data."""
        size = 2 ** int(np.log2(np.clip(_CELLS / len(self.candidates), _FEWEST, _MOST)))
        particles = Particles(self, size)
        log_odds = np.clip(logit(particles.chances(range(len(self.candidates)))), -_SUREST, _SUREST)
        codes = np.rint((log_odds / _SUREST + 1) * (_LEVELS - 1) / 2).astype(np.uint8)
        needed = [*self.plan.declared.columns, *self.plan.predictors]
        return {
            "candidates": as_rows(self.candidates),
            "identifying": identifying(self.candidates, needed),
            "first_row": {CANDIDATES: packed(self.candidates)},
            "repeats": checked_count("repeats", repeats, 1, 1_000_000),
            "levels": expit(np.linspace(-_SUREST, _SUREST, _LEVELS)).tolist(),
            "chances": _base64(codes),
            "quantities": [
                [*key, _base64(values.astype("<f8"))] for key, values in particles.values.items()
            ],
        }


class Particles:
    """New people at scrambled Sobol points of the population. They are the same every time.

    They come in equal sets, one for each of the `picked` draws of the population. `deviates` has
    their standard Normal scores, by particle and latent.
    """

    def __init__(self, prior: Prior, size: int) -> None:
        plan, rng = prior.plan, np.random.default_rng(0)
        unknown = {k: p for k, p in plan.predictors.items() if PREFIX + k not in prior.stimuli}
        n = max(size // _DRAWS, _KINDS if unknown else 1)
        self._people = pd.DataFrame(
            {"subject": [str(number) for number in range(n)]}
            | {PREFIX + k: _values(p, prior.person.get(k), n, rng) for k, p in unknown.items()}
        )
        self._prior, self._stimuli = prior, prior.stimuli.drop(columns="subject")
        self._plan = replace(plan, subjects=tuple(self._people["subject"]))
        deviates = ndtri(sobol_points(plan.n_latents // len(plan.subjects), size))
        self._place(deviates, np.arange(size // n))

    def at(self, deviates: Floats, picked: np.ndarray) -> "Particles":
        """Return as many people at other deviates, from other draws."""
        moved = copy(self)
        moved._place(deviates, picked)
        moved._evaluator.likelihood = self._evaluator.likelihood  # which has compiled its graph
        return moved

    def _place(self, deviates: Floats, picked: np.ndarray) -> None:
        draws = {name: x[:, picked] for name, x in self._prior.draws.items()}
        by_draw = deviates.reshape(1, len(picked), -1, deviates.shape[1]).mT
        with np.errstate(over="ignore"):
            placed = people_at(self._prior.plan, draws, self._trials([0]), by_draw)
        self.deviates, self.picked, self._draws = deviates, picked, draws | placed
        self._evaluator = Evaluator(self._plan, self._draws)

    def _trials(self, candidates: Iterable[int]) -> pd.DataFrame:
        return self._people.merge(self._stimuli.iloc[list(candidates)], how="cross")

    def chances(self, candidates: Iterable[int]) -> Floats:
        """Return the chance of taking the lottery, by particle and candidate."""
        chances = self._evaluator.chance_of_one(self._trials(candidates), "choice")
        # The far tail of a wide prior may overflow.
        return np.nan_to_num(chances, nan=0.5).clip(0, 1).reshape(len(self.deviates), -1)

    def _quantities(self) -> list[People]:
        predictors = self._stimuli.filter(regex=f"^{PREFIX}").assign(any="")
        trials = self._trials(np.flatnonzero(~predictors.duplicated()))
        return [row for row in people(self._plan, self._draws, trials) if row.seen.all()]

    @property
    def values(self) -> dict[Key, Floats]:
        """Each particle's value, by parameter and level."""
        with np.errstate(over="ignore", invalid="ignore"):
            return {
                (name, row.level): values.ravel()
                for row in self._quantities()
                for name, values in with_derived(self._plan, row.parameter, row.draws).items()
            }

    @property
    def latents(self) -> Floats:
        """The latent behind each of the `values`, by particle and quantity."""
        derived = self._plan.derived and self._plan.derived.parameter
        rows = [(row.latent.ravel(), row.parameter == derived) for row in self._quantities()]
        return np.transpose([latent for latent, twice in rows for _ in range(1 + twice)])


def sobol_points(dimensions: int, size: int, seed: int = 0) -> Floats:
    return scipy.stats.qmc.Sobol(dimensions, seed=seed).random(size).clip(1e-9, 1 - 1e-9)


def _is_fit(population: object) -> bool:
    return isinstance(population, Fit) or is_saved_fit(population)


def _check_task(agent: str, task: str) -> None:
    if task != TASK.name:
        raise InputError(f"Adaptive trials are lotteries, but {agent} explains {task} trials.")


def _check_fit(plan: Plan) -> None:
    _check_task(plan.declared.name, plan.declared.task)
    instead = f"Give another fit, or a Model such as {plan.declared.name}, whose priors then serve."
    if not plan.has_population:
        raise InputError(f"A fit of one subject has no population. {instead}")
    if "choice" not in plan.responses:
        raise InputError(
            f"The fit is of {listed(plan.responses)}, so it does not know how consistently people "
            f"choose. {instead}"
        )


def _as_fitted(fit: Fit, table: pd.DataFrame) -> pd.DataFrame:
    """Return the candidates' stimuli, coded as the fit's are, with any predictors among them."""
    plan = fit.plan
    if plan.estimates_urns or (plan.having(PerUrn) and plan.urns != ("",)):
        stimuli = TASK.like(fit.trials.numbered, table)
    else:  # the fit tells no urns apart, so the candidates may name theirs freely
        stimuli = TASK.stimuli(table)
        for name in stimuli.filter(TASK.urns):
            stimuli[name] = pd.Categorical.from_codes(stimuli[name].notna().astype(int) - 1, [""])
    supplied = pd.concat([table, TASK.derived(table).drop(columns=table, errors="ignore")], axis=1)
    for name, predictor in plan.predictors.items():
        if predictor.within and name in supplied:
            stimuli[PREFIX + name] = supplied[name]
            _refuse_unknown(predictor, supplied[name])
    stimuli = stimuli.assign(subject="", response="choice")
    return with_columns(TASK.name, stimuli, table, plan.declared.columns)


def _values(predictor: Predictor, given: Any, n: int, rng: np.random.Generator) -> Any:
    """Return the person's value of a predictor, or else n like the fit's, but nobody's own."""
    if given is not None:
        _refuse_unknown(predictor, pd.Series([given]))
        return [given] * n
    shares = rng.permutation((np.arange(n) + 0.5) / n)
    if not predictor.levels:
        return predictor.centre + predictor.scale * ndtri(shares)
    positions = np.sort(predictor.by_subject or range(len(predictor.levels))).astype(int)
    return np.array(predictor.levels)[positions[(shares * len(positions)).astype(int)]]


def _refuse_unknown(predictor: Predictor, values: pd.Series) -> None:
    unknown = np.isnan(predictor.values(values.to_frame(PREFIX + predictor.name)))
    if unknown.any():
        raise InputError(
            f"{predictor.name} is {values[unknown].tolist()[0]!r}, but the fit knows only "
            f"{listed(predictor.levels, 30) or 'numbers'}."
        )


def _base64(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()
