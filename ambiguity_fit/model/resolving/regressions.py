"""Resolves a formula for one study, and refuses what its trials cannot estimate."""

import math
from itertools import compress

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Population
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.model.terms.formulas import Formula, Product
from ambiguity_fit.model.terms.groupings import Grouping
from ambiguity_fit.model.terms.linear import columns
from ambiguity_fit.model.terms.plain import Shared, Varying
from ambiguity_fit.model.terms.predictors import MAX_COMBINATIONS, PREFIX, Predictor
from ambiguity_fit.model.terms.priors import parse_prior, single_subject_prior
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.tables.cells import column_text
from ambiguity_fit.tables.record import counted

MAX_COEFFICIENTS = 200
COLLINEAR = 1e-4  # the share of a column's variance that the others must leave unexplained


def latent_prior(name: str, prior: Population | str) -> Population:
    """Restate a prior as a link with a Normal intercept, which a formula needs."""
    if isinstance(prior, Population):
        if isinstance(prior.mu, str) and parse_prior(prior.mu).family == "Normal":
            return prior
        raise InputError(f"{name} has a formula, so its mu needs a Normal prior, not {prior.mu}.")
    parsed = parse_prior(prior)
    if parsed.link is None:
        raise InputError(
            f"{name} has a formula, so its prior must be one of Normal, LogNormal, LogitNormal, "
            f"not {prior}."
        )
    return Population(parsed.link, "Normal({mu}, {sigma})".format(**parsed.arguments))


def resolve(
    plain: Shared | Varying,
    effect: float | None,
    predictors: dict[str, Predictor],
    groupings: list[Predictor],
    trials: pd.DataFrame,
    n_subjects: int,
    formula: Formula,
) -> Regression:
    """Return the Regression that replaces a plain term, given the `trials` that bear on it."""
    name, prior = plain.name, plain.prior
    predictors = {column: predictors[column] for column in formula.columns}
    population = latent_prior(name, prior)
    within = tuple(term for term in formula.terms if all(predictors[k].within for k in term))
    # By default within-subject effects vary by subject, or their intervals could be too narrow.
    # So would that of a difference between people, in what they are taken to share.
    differs = isinstance(prior, Population) or len(within) < len(formula.terms)
    personal = formula.personal or (within if differs else ())
    if fixed := [":".join(term) for term in personal if term not in within]:
        raise InputError(
            f"{fixed[0]} cannot vary by subject, because it does not change within subjects."
        )
    centre, scale = parse_prior(str(population.mu)).arguments.values()
    effect = scale if effect is None else effect
    if n_subjects == 1:
        personal, scale = (
            (),
            single_subject_prior(population)[1] if isinstance(prior, Population) else scale,
        )
    combinations = math.prod(len(predictor.active) or 1 for predictor in predictors.values())
    entries = getattr(plain, "entries", ()) or ("",)
    regression = Regression(
        plain.parameter,
        population.link,
        centre,
        scale,
        effect,
        population.sd,
        formula.terms,
        personal,
        predictors,
        entries,
        by_term=combinations > MAX_COMBINATIONS,
        is_single=n_subjects == 1,
        groupings=groupings_of(name, groupings, entries, plain.dimension),
    )
    if (size := sum(map(regression.width, formula.terms))) > MAX_COEFFICIENTS:
        raise InputError(
            f"The formula of {name} has {size:,} coefficients, and the limit is {MAX_COEFFICIENTS}."
        )
    for crossing in regression.crossings:
        if crossing.term in personal and (size := len(crossing.scales)) >= n_subjects:
            raise InputError(
                f"The formula of {name} has {size} coefficients between subjects, which "
                f"{counted(n_subjects, 'subject')} cannot tell from their own differences."
            )
    _refuse_collinear(name, regression, trials)
    return regression


def groupings_of(
    name: str, columns: list[Predictor], entries: tuple[str, ...], dimension: str
) -> tuple[Grouping, ...]:
    return tuple(
        Grouping(column, name, f"{name}_grouping_{number}", entries, dimension)
        for number, column in enumerate(columns, start=1)
    )


def _refuse_collinear(name: str, regression: Regression, trials: pd.DataFrame) -> None:
    units = trials.drop_duplicates(["subject", *(PREFIX + k for k in regression.predictors)])
    bases = regression.bases(units)
    earlier: list[Product] = []
    design = np.empty((len(units), 0))
    for term in regression.terms:
        for column in columns(term, bases, len(units)).T:
            weights = np.linalg.lstsq(design, column)[0]
            if earlier and (column - design @ weights).var() <= COLLINEAR * column.var() + 1e-20:
                involved = compress(earlier, np.abs(weights) > 1e-3)
                others = dict.fromkeys(
                    ":".join(other) for other in involved if other not in ((), term)
                )
                hint = " Some combination of levels may never occur." if len(term) > 1 else ""
                raise InputError(
                    f"In the formula of {name}, {':'.join(term)} is collinear with "
                    f"{listed(others) or 'the intercept'}, so their effects cannot be told "
                    f"apart.{hint} Take one out."
                )
            earlier.append(term)
            design = np.column_stack([design, column])


def predictor_in_words(predictor: Predictor, trials: pd.DataFrame) -> str:
    """Say how a column enters the model."""
    where = "within" if predictor.within else "between"
    if not predictor.levels:
        return (
            f"{predictor.name}: a number that varies {where} subjects, with one slope (mean "
            f"{predictor.centre:.4g}, sd {predictor.scale:.4g}). For categories, write "
            f"C({predictor.name})."
        )
    members = trials["subject"].groupby(predictor.values(trials)).nunique()
    levels = (f"{level} ({n})" for level, n in zip(predictor.levels, members, strict=True))
    return (
        f"{predictor.name}: categories {where} subjects, with this many in each: {listed(levels)}."
    )


def grouping_in_words(column: Predictor, trials: pd.DataFrame) -> str:
    members = trials["subject"].groupby(column.values(trials)).nunique()
    sizes = f"{members.min()} to " if members.nunique() > 1 else ""
    return (
        f"{column.name}: a grouping with {len(members):,} levels, of "
        f"{sizes}{counted(members.max(), 'subject')} each."
    )


def uninformative_in_words(
    name: str, predictor: Predictor, kept: Predictor | None, informative: pd.DataFrame
) -> str:
    """Say what part of a predictor is left out of one parameter's formula."""
    if kept:
        return (
            f"{name}: none for {predictor.name} = {listed(kept.uninformative)}, which enters no "
            "average, because no trial there bears on it."
        )
    value = column_text(informative[PREFIX + predictor.name]).iloc[0]
    return (
        f"{name}: {predictor.name} is left out, because every trial that bears on {name} has "
        f"{predictor.name} = {value}. The estimate is for that level alone."
    )
