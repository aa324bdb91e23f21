"""Adaptive designs, for `simulate`, `recover` and `power`."""

import hashlib
from functools import partial

from ambiguity_fit.arguments import checked_count
from ambiguity_fit.lottery.experiment.designs import MAX_TRIALS, TrialList
from ambiguity_fit.lottery.experiment.engine import Engine, Table
from ambiguity_fit.lottery.experiment.prior import PopulationLike, make_prior
from ambiguity_fit.lottery.experiment.table import REPEATS, exported
from ambiguity_fit.model.simulation.selection import AdaptiveDesign
from ambiguity_fit.studies.scenario import make_scenario


def adaptive_design(
    population: PopulationLike,
    candidates: TrialList,
    trials: int,
    *,
    pay: bool = True,
    repeats: int = REPEATS,
) -> AdaptiveDesign:
    """Return a design for `simulate`, `recover` or `power`, whose trials depend on the answers.

    If `population` is a fit, its estimates are the truth unless you give another.

    Args:
        population, candidates, repeats: As for `adaptive`.
        trials: How many choices each person makes.
        pay: Whether one of them is drawn at random to be paid, as in the browser study.
    """
    length = checked_count("trials", trials, 1, MAX_TRIALS)
    prior = make_prior(population, candidates)
    table = exported(prior, repeats)
    # The summary is among a study's settings, so a study resumes only with the same table.
    digest = hashlib.sha256(f"{table['chances']} {pay} {repeats}".encode()).hexdigest()[:16]
    return AdaptiveDesign(
        f"{length} adaptive choices from {len(prior.candidates):,} candidates (table {digest})",
        prior.candidates.assign(response="choice"),
        make_scenario(prior.model, prior.fit).design.truth if prior.fit else {},
        length=length,
        model=prior.model,
        meant=prior.plan.parameters,
        start=partial(Engine, Table(table), pay=pay),
    )
