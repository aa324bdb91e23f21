"""An adaptive session in Python."""

import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.arguments import chosen_seed
from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike
from ambiguity_fit.lottery.experiment.designs import TrialList, as_rows
from ambiguity_fit.lottery.experiment.engine import LEAST_ESS, Engine, Table
from ambiguity_fit.lottery.experiment.posterior import Answers, Posterior
from ambiguity_fit.lottery.experiment.prior import PopulationLike, Prior, make_prior
from ambiguity_fit.lottery.experiment.table import REPEATS, exported
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.results.summaries import SUBJECT_COLUMNS, UNDETERMINED_BELOW
from ambiguity_fit.tables.record import counted

_COLUMNS = [*SUBJECT_COLUMNS[:-1], "one_answer", "missed", SUBJECT_COLUMNS[-1]]


def adaptive(
    population: PopulationLike,
    candidates: TrialList,
    *,
    seed: int | None = None,
    trials: int | None = None,
    precision: float | Mapping[str, float] | None = None,
    pay: bool = False,
    repeats: int = REPEATS,
    person: Mapping[str, Any] | None = None,
    subject: str | None = None,
    log: PathLike | pd.DataFrame | None = None,
) -> "Session":
    """Start one person's session, in which each choice is picked from their answers so far.

    Args:
        population: A Fit or a saved one, whose population the person is taken to be from. Or an
            agent or a Model, whose priors serve instead.
        candidates: The choices to pick from: a built-in design, or a trial list as a file or a
            DataFrame.
        seed: For the draw of the paid trial. The other trials depend on the answers alone.
        trials: The most trials. By default there is no limit.
        precision: Stop once the posterior sd of these parameters is as small, as in
            {"aversion": 0.2}. A plain number is for the attitude to ambiguity.
        pay: Draw the trial that is paid, and its position, before the session. Needs `trials`.
        repeats: How many more times one candidate may be offered than any other.
        person: Their values of the fit's predictors, as in {"group": "patient"}. Those that are
            not given are taken as unknown.
        subject: Their id, for the log.
        log: A CSV file that is kept up to date. If it exists, the session resumes from it. Or an
            earlier session's `log()`, to resume from that.
    """
    prior = make_prior(population, candidates, person)
    table = Table(exported(prior, repeats))
    session = Session(
        prior,
        table,
        by_middle=isinstance(candidates, pd.DataFrame) and "p" in candidates,
        trials=trials,
        precision=dict(precision) if isinstance(precision, Mapping) else precision,
        pay=pay,
        seed=chosen_seed(seed),
        subject=subject,
        log=None if isinstance(log, pd.DataFrame) else log,
    )
    if isinstance(log, pd.DataFrame):
        session.resume(as_rows(log), subject)
    return session


class Session(Engine):
    """The result of `adaptive`. Call `next` and `record` in turn, until `next` returns None."""

    error = InputError

    def __init__(self, prior: Prior, table: Table, by_middle: bool, **settings: Any) -> None:
        self._prior, self._by_middle = prior, by_middle
        super().__init__(table, **settings)

    def next(self) -> dict[str, Any] | None:
        """Return the next trial, in tidy columns, or None at the end."""
        row = super().next()
        if row and self._by_middle:  # as the user's own table has its masks
            low, high = row["p_low"], row["p_high"]
            row |= {"p": round((low + high) / 2, 12), "ambiguity": round(high - low, 12)}
        return row

    def estimates(self) -> pd.DataFrame:
        """Return the person's estimates so far, in the columns of a fit's subjects.csv.

        Both ESS are the effective number of particles. There are no chains, and so no R-hat.
        """
        table, choices = pd.DataFrame(super().estimates()), [choice for _, choice in self._answers]
        contraction = self._posterior.contraction(self._answers)
        if (ess := table["ess_bulk"].min()) < LEAST_ESS:
            warnings.warn(
                f"These estimates rest on {ess:.0f} effective particles, so their intervals are "
                "not to be trusted. Fit the session's log instead.",
                stacklevel=2,
            )
        return table.assign(
            determined=contraction >= UNDETERMINED_BELOW,
            contraction=contraction,
            r_hat=np.nan,
            one_answer=len(choices) > 1 and len(set(choices)) == 1,
            missed=len(self.history) - len(choices),
            ess_tail=table["ess_bulk"],
        )[_COLUMNS]

    def log(self) -> pd.DataFrame:
        """Return the trials so far, as a tidy table that `fit` reads."""
        table = pd.DataFrame(self.rows)
        words = self._prior.candidates.select_dtypes("category").dtypes
        return table.astype(words.to_dict()) if self.rows else table

    @cached_property
    def _posterior(self) -> Posterior:
        return Posterior(self._prior)

    @property
    def _answers(self) -> Answers:
        return [(candidate, choice) for candidate, choice in self.history if choice is not None]

    def _particles(self) -> tuple[Floats, dict[tuple[str, str], Floats]]:
        particles, weights = self._posterior.given(self._answers)
        return weights, particles.values

    def __repr__(self) -> str:
        size = counted(len(self.table.candidates), "candidate")
        return f"<Session of {self._prior.model.agent}: {counted(len(self.rows), 'trial')}, {size}>"
