"""The effect of one predictor at given values of the others."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from ambiguity_fit.analysis.evidence import PRIOR_SCALES, bayes_factors
from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.model.composites import Medians
from ambiguity_fit.model.derived import derive
from ambiguity_fit.model.quantities import effects, group_quantities
from ambiguity_fit.model.terms.effects import contrasts
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.predictors import PREFIX, Predictor
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.results.fit import Fit, FitLike, as_fit
from ambiguity_fit.results.ridges import on_ridges
from ambiguity_fit.results.summaries import UNDETERMINED_BELOW, estimates
from ambiguity_fit.tables.cells import cell_text
from ambiguity_fit.tables.labels import joined

COLUMNS = [
    *("term", "within", "median", "lower", "upper", "p_positive", "p_within_rope"),
    *(*PRIOR_SCALES, "determined", "parameter", "level"),
]
_STEP = 1e-3  # of a number's sd, for its slope

type Cell = dict[str, float]
"""For some predictors, the position of a level, or a number."""


def contrast(
    fit: FitLike,
    parameter: str,
    of: str,
    within: str | Sequence[str] | Mapping[str, object] | None = None,
    rope: float | Sequence[float] | None = None,
) -> pd.DataFrame:
    """Return the effect of one predictor on a parameter, within levels of the others.

    Args:
        fit: A Fit that has a formula, or a saved one.
        parameter: A parameter that has `of` in its formula, or the premium.
        of: The predictor. Each pair of its levels gets a row, and a number gets its slope.
        within: A column, for each of its levels, or one value of it, as in "drug=on" or "age=30".
            Give a list or a dict for several. By default, the average effect and then that within
            each level of whatever `of` interacts with.
        rope: The region of practical equivalence, on the parameter's own scale: its half-width,
            or its two ends.

    Returns:
        Each effect's `median` and 95% interval, and the probabilities that it is above 0 and inside
        the `rope`. `bayes_factor` is the evidence for an effect against none, up to 1,000. Its
        `narrow` and `wide` forms are for a prior with half and twice the sd.
    """
    fit = as_fit(fit)
    known = _with_predictors(fit)
    if not known:
        raise InputError('This fit has no predictors. Fit it with a formula, as in "phi ~ group".')
    if parameter not in known:
        raise InputError(unknown_name("parameter with predictors", parameter, known))
    if not (terms := [term for term in known[parameter] if of in term.predictors]):
        raise InputError(
            unknown_name(f"predictor of {parameter}", of, known[parameter][0].predictors)
        )
    rows = list[dict]()
    for term in terms:
        if within is None or not len(within):
            cells = [{}, *(_cells(fit, term, of, x) if (x := _crossed(term, of)) else [])]
        else:
            cells = _cells(fit, term, of, _asked(within))
        rows += _rows(fit, term, parameter, of, cells, _ends(rope))
    return pd.DataFrame(rows, columns=COLUMNS)


def simple_effects(fit: Fit) -> pd.DataFrame:
    """Return, for each interaction that was asked for, each side's effect within the other."""
    rows = list[dict]()
    for shown, terms in _with_predictors(fit).items():
        for term in (term for term in terms if not term.is_inherited):
            for of in (of for of in term.predictors if _crossed(term, of)):
                rows += _rows(fit, term, shown, of, _cells(fit, term, of, _crossed(term, of)), None)
    return pd.DataFrame(rows, columns=COLUMNS).astype({"determined": bool})


def _with_predictors(fit: Fit) -> dict[str, list[Regression]]:
    """Return the formulas behind each quantity that has effects."""
    plan, found = fit.plan, dict[str, list[Regression]]()
    made = {each.members[0]: each for each in plan.composites}
    for name in fit.effects()["parameter"].unique():
        is_derived = plan.derived and name == plan.derived.name
        sources = [plan.derived.parameter] if plan.derived and is_derived else [name]
        sources += [member for member, each in made.items() if name in each.meanings]
        if terms := [term for k, term in plan.having(Regression).items() if k in sources]:
            found[name] = terms
    return found


def _crossed(term: Regression, of: str) -> dict[str, object]:
    """Return the predictors that one interacts with. A number is taken 1 sd from its mean."""
    others = [term.predictors[k] for product in term.terms if of in product for k in product]
    return {
        each.name: None if each.levels else _round_values(each)
        for each in others
        if each.name != of
    }


def _round_values(predictor: Predictor) -> list[float]:
    decimals = 1 - int(np.floor(np.log10(predictor.scale)))
    return [round(predictor.centre + side * predictor.scale, decimals) for side in (-1, 1)]


def _asked(within: str | Sequence[str] | Mapping[str, object]) -> dict[str, object]:
    if isinstance(within, Mapping):
        return dict(within)
    asked: dict[str, list[str]] = {}
    for text in [within] if isinstance(within, str) else within:
        name, _, value = (part.strip() for part in text.partition("="))
        asked.setdefault(name, []).extend(filter(None, [value]))
    return {name: values or None for name, values in asked.items()}


def _cells(fit: Fit, term: Regression, of: str, asked: Mapping[str, object]) -> list[Cell]:
    """Return each combination of the values that are asked for. None stands for all."""
    others, choices = [name for name in term.predictors if name != of], []
    for name, given in asked.items():
        if name not in others:
            raise InputError(
                f"{name} is not among the other predictors of {term.name}: "
                f"{listed(others) or 'it has none'}. To get an effect within it, fit "
                f'"{term.name} ~ {of} * {name}".'
            )
        predictor = term.predictors[name]
        if given is None and predictor.levels:
            choices.append([float(position) for position in predictor.active])
            continue
        given = _round_values(predictor) if given is None else given
        values = given if isinstance(given, list | tuple) else [given]
        choices.append([_value(fit, predictor, cell_text(value)) for value in values])
    return [dict(zip(asked, cell, strict=True)) for cell in itertools.product(*choices)]


def _value(fit: Fit, predictor: Predictor, text: str) -> float:
    if predictor.levels:
        levels = [predictor.levels[position] for position in predictor.active]
        if text not in levels:
            raise InputError(unknown_name(f"level of {predictor.name}", text, levels))
        return predictor.levels.index(text)
    value, seen = pd.to_numeric(text, errors="coerce"), fit.observed()[PREFIX + predictor.name]
    low, high = seen.min(), seen.max()
    if not low - predictor.scale <= value <= high + predictor.scale:
        raise InputError(f"{predictor.name} runs from {low:g} to {high:g}, so it cannot be {text}.")
    return float(value)


def _ends(rope: float | Sequence[float] | None) -> tuple[float, float] | None:
    if rope is None:
        return None
    ends = pd.to_numeric(np.ravel(rope), errors="coerce").tolist()
    ends = [-ends[0], ends[0]] if len(ends) == 1 else ends
    if len(ends) != 2 or not ends[0] < ends[1]:
        raise InputError(f"rope is a positive number, or a lower and an upper end, not {rope!r}.")
    return ends[0], ends[1]


def _rows(
    fit: Fit,
    term: Regression,
    shown: str,
    of: str,
    cells: list[Cell],
    rope: tuple[float, float] | None,
) -> Iterator[dict[str, object]]:
    coefficients, identified = fit.sampled()[term.key("coefficients")], _identified(fit, term)
    topic, (entries, natural) = fit.plan.topic(term.name), _natural(fit, term, shown)
    is_on_ridge = any(
        k.parameter in (term.name, topic) and of in k.term for k in on_ridges(fit.ridges)
    )
    # Several latents make a composite, so no one of them gives its Bayes factor.
    is_made = any(term.name in each.members for each in fit.plan.composites)
    for each, cell in itertools.product(contrasts(term, (of,)), cells):
        centre, step = term.predictors[of].centre, _STEP * term.predictors[of].scale
        ends = [cell | {of: at} for at in each.changes[of] or (centre - step, centre + step)]
        per = 1 if each.changes[of] else 2 * step
        draws = (natural(ends[1]) - natural(ends[0])) / per
        change = term.cell_design(ends[1]) - term.cell_design(ends[0])
        latent, prior_sd = coefficients @ change, float(np.linalg.norm(term.prior()[1] * change))
        for position, entry in enumerate(entries):
            effect = draws[..., position].ravel()
            own = latent[..., 0 if is_made else position].ravel()
            is_known = 1 - own.var() / prior_sd**2 >= UNDETERMINED_BELOW and not is_on_ridge
            is_known &= identified is None or _follows_from(own, identified)
            yield {
                **estimates(effect[:, None]).iloc[0],
                "term": each.label,
                "within": joined(*(_label(term.predictors[k], at) for k, at in cell.items())),
                "p_positive": (effect > 0).mean(),
                "p_within_rope": pd.Series(effect).between(*rope).mean() if rope else np.nan,
                **(bayes_factors(own, prior_sd) if is_known and not is_made else {}),
                "determined": bool(is_known),
                "parameter": shown,
                "level": entry,
            }


def _natural(
    fit: Fit, term: Regression, shown: str
) -> tuple[Sequence[str], Callable[[Cell], Floats]]:
    """Return a quantity's entries, and a function that gives the median person's in a cell."""
    if made := next((each for each in fit.plan.composites if term.name in each.members), None):
        medians = Medians(fit.plan, fit.sampled(), made)
        return made.labels, lambda cell: medians.values(medians.latents(cell))[shown]
    coefficients, link = fit.sampled()[term.key("coefficients")], parse_link(term.link)

    def natural(cell: Cell) -> Floats:
        values = link(coefficients @ term.cell_design(cell))
        return values if shown == term.name else derive(fit.plan, values)

    return term.entries, natural


def _label(predictor: Predictor, at: float) -> str:
    return f"{predictor.name}={predictor.levels[int(at)] if predictor.levels else cell_text(at)}"


def _identified(fit: Fit, term: Regression) -> Floats | None:
    """Return the latent draws of the levels and effects that are identified, unless all are."""
    lost = {level for name, level in fit.plan.unidentified if name == term.name}
    if not lost:
        return None
    plan, sampled = fit.plan, fit.sampled()
    rows = {x.level: x.latent for x in group_quantities(plan, sampled) if x.name == term.name}
    for effect in effects(plan, sampled):
        if effect.parameter == term.name:
            rows[joined(effect.level, effect.term)] = effect.latent
    known = [latent.ravel() for level, latent in rows.items() if level not in lost]
    return np.column_stack([np.zeros(next(iter(rows.values())).size), *known])


def _follows_from(draws: Floats, known: Floats) -> bool:
    left = draws - known @ np.linalg.lstsq(known, draws)[0]
    return bool(np.abs(left).max() < 1e-6 * draws.std())
