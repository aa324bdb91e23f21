"""Gives a Plan the correlations that its Model asks for, and refuses what cannot be estimated."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ambiguity_fit.declarations import Parameter, Population
from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.model.declarations import with_level
from ambiguity_fit.model.derived import derive
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.resolving.columns import LEAST_MEASURED, make_measure
from ambiguity_fit.model.resolving.formulas import why_not_estimated
from ambiguity_fit.model.resolving.regressions import COLLINEAR, groupings_of
from ambiguity_fit.model.spec import Model
from ambiguity_fit.model.terms.correlation import Condition, Coordinate, Correlation, Measure
from ambiguity_fit.model.terms.links import parse_link
from ambiguity_fit.model.terms.plain import Varying
from ambiguity_fit.model.terms.predictors import cells
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.tables.labels import joined, labelled
from ambiguity_fit.tables.record import counted

_STANDARD = Population("x", "Normal(0, 1)")


def with_correlation(plan: Plan, model: Model, stimuli: pd.DataFrame) -> Plan:
    if not model.correlate:
        return plan
    if len(plan.subjects) < LEAST_MEASURED:
        raise InputError(f"A correlation needs at least {LEAST_MEASURED} subjects.")
    columns = sorted(model.measures)
    by_name: dict[str, Sequence[Coordinate | Condition]] = {
        name: [Coordinate(name, position)] for position, name in enumerate(columns)
    }
    levels: dict[str, list[str]] = {}
    for text in (text for text in model.correlate if text not in columns):
        name, level = with_level(text)
        by_name[text] = []
        for k in _parameters(name, plan, model):
            find = partial(_condition, level) if level else _coordinates
            by_name[text] = [*by_name[text], *find(k, name, plan, len(columns))]
            levels.setdefault(k, []).append(level)
    for name, given in levels.items():
        if len(given) > 1 and ("" in given or len(set(given)) < len(given)):
            raise InputError(
                f"{name} is to be correlated with itself, under two names. Give one, or name each "
                f"of its conditions, as in {name}[first] and {name}[second]."
            )
    sources = list(levels)
    asked = tuple(each for text in model.correlate for each in by_name[text])
    if len(asked) < 2 or not sources:
        personal = listed(name for name, term in plan.estimates.items() if term.n_latents)
        raise InputError(
            f"A correlation needs two names, and one must be a parameter, but only "
            f"{listed(model.correlate)} {'is' if len(asked) < 2 else 'are'} given. These differ "
            f"between people: {personal}."
        )
    regressions = {k: term for k, term in plan.having(Regression).items() if k in sources}
    measures = _measures(columns, regressions, plan, stimuli)
    size = len(measures) + plan.latents_per_subject
    said = [*map(_in_words, measures), *_unadjusted(sources, regressions)]
    named = tuple({x.position: x for each in asked for x in _latents(each)}.values())
    correlation = Correlation(named, size, measures, () if named == asked else asked)
    return replace(plan, correlation=correlation, decisions=(*plan.decisions, *said))


def refuse_namesakes(model: Model, table: pd.DataFrame) -> None:
    """Refuse to correlate a name that is both a parameter and a column that describes people."""
    for name in (name for name in model.correlate if name in table and name not in model.measures):
        if table.groupby("subject")[name].nunique().max() == 1 < table[name].nunique():
            raise InputError(
                f"{name} is to be correlated, but it is both a parameter of {model.agent} and a "
                "column of your data. Give the column another name."
            )


def _parameters(name: str, plan: Plan, model: Model) -> list[str]:
    """Return the parameters that a name stands for, which must differ between people."""
    if name == plan.task.derived_name:
        if not plan.derived:
            raise InputError(unknown_name("parameter of people", name, plan.having(Varying)))
        name = plan.derived.parameter
    if not (names := [k for k in plan.estimates if name in (k, plan.topic(k))]):
        raise InputError(f"{name} is to be correlated, but {why_not_estimated(name, plan, model)}")
    if not all(plan.estimates[k].n_latents for k in names):
        raise InputError(
            f"{name} is to be correlated, but everybody shares it. To give each person their own, "
            f'add the formula "{name} ~ (1 | subject)".'
        )
    return names


def _condition(
    level: str, parameter: str, name: str, plan: Plan, n_measures: int
) -> list[Condition]:
    """Return a parameter in one condition, for each entry, signed as `_coordinates` signs it."""
    term = plan.having(Regression).get(parameter)
    known = cells(term.within, term.listed_terms) if term else {}
    if not (term and len(known) > 1):
        raise InputError(
            f"{name}[{level}] is to be correlated, but {parameter} has no conditions within "
            f'people. Give it a formula, as in "{parameter} ~ condition".'
        )
    if level not in known:
        raise InputError(unknown_name(f"condition of {parameter}", level, filter(None, known)))
    weights = term.personal_design(known[level])
    if not weights[1:].any():
        raise InputError(
            f"The formula gives everybody the same effect on {parameter}, so its conditions "
            "correlate perfectly. Take out its (1 | subject)."
        )
    size, arrays = len(weights), term.arrays(len(plan.subjects))
    intercepts = _coordinates(parameter, name, plan, n_measures)
    return [
        Condition(
            labelled(name, joined(entry, level)),
            tuple(range(intercept.position, intercept.position + size)),
            tuple((intercept.sign * weights).tolist()),
            term.key("spreads"),
            tuple(arrays["spread"][:size].tolist()),
        )
        for entry, intercept in zip(term.entries, intercepts, strict=True)
    ]


def _latents(what: Coordinate | Condition) -> list[Coordinate]:
    """Return the coordinates that get the LKJ prior for the sake of one thing."""
    if isinstance(what, Coordinate):
        return [what]
    name = what.spreads.removesuffix("_spreads")
    return [
        Coordinate(f"effect {k} on {name}" if k else name, position)
        for k, position in enumerate(what.positions)
    ]


def _coordinates(parameter: str, name: str, plan: Plan, n_measures: int) -> list[Coordinate]:
    """Return where a parameter's intercepts lie, each signed so that it rises with `name`."""
    terms = plan.having(Varying) | plan.having(Regression)
    earlier = list(plan.estimates)[: list(plan.estimates).index(parameter)]
    first = n_measures + sum(plan.estimates[k].n_latents for k in earlier)
    term = terms[parameter]
    values = parse_link(term.link)(np.array([0.0, 0.1]))
    if name == plan.task.derived_name:
        parameter, values = name, derive(plan, values)
    rows = (
        zip(term.entries, term.intercept_rows, strict=True)
        if isinstance(term, Regression)
        else [("", 0)]
    )
    sign = 1 if values[1] > values[0] else -1
    return [Coordinate(labelled(parameter, entry), first + row, sign) for entry, row in rows]


def _measures(
    columns: list[str], regressions: dict[str, Regression], plan: Plan, stimuli: pd.DataFrame
) -> tuple[Measure, ...]:
    for name, term in regressions.items():
        if both := [column for column in columns if column in term.columns]:
            raise InputError(
                f"{both[0]} is in the formula of {name}, which leaves nothing of it to correlate. "
                "Use it in one of the two ways."
            )
    between = {
        k: x for term in regressions.values() for k, x in term.columns.items() if not x.within
    }
    terms = (
        each for term in regressions.values() for each in term.terms if between.keys() >= {*each}
    )
    products = tuple({frozenset(each): each for each in [(), *terms]}.values())
    predictors = {k: column for k, column in between.items() if (k,) in products}
    groups = [column for k, column in between.items() if k not in predictors]
    measures: list[Measure] = []
    for number, name in enumerate(columns, start=1):
        key, column = f"measure.{number}", make_measure(name, stimuli)
        values = pd.Series(column.values(stimuli)).groupby(stimuli["subject"].to_numpy()).first()
        measure = Measure(
            Parameter(key, name, _STANDARD),
            _STANDARD.link,
            centre=0.0,
            scale=1.0,
            effect=1.0,
            sd=_STANDARD.sd,
            terms=products,
            personal=((),),
            predictors=predictors,
            groupings=groupings_of(key, groups, ("",), f"{key}_index"),
            column=column,
            scores=(),
        ).scored((values[list(plan.subjects)] - column.centre) / column.scale)
        _refuse_determined(measure, measures)
        measures.append(measure)
    return tuple(measures)


def _refuse_determined(measure: Measure, earlier: list[Measure]) -> None:
    """Refuse a measure that follows from the other columns, and so has no spread of its own."""
    scores = np.array([each.scores for each in (measure, *earlier)], float)
    table = pd.DataFrame(np.vstack([scores, measure.arrays(scores.shape[1])["between"]]).T).dropna()
    others = {"": table.iloc[:, 1:]}
    for each in measure.groupings:
        level = np.take(each.column.by_subject, table.index)
        others[each.column.name] = table[0].groupby(level).transform("mean").to_frame()
    for grouping, known in others.items():
        fitted = known @ np.linalg.lstsq(known, table[0])[0] if len(table) else table[0]
        room = len(table) - (known[0].nunique() if grouping else known.shape[1])
        if room >= LEAST_MEASURED // 2 and (table[0] - fitted).var() <= COLLINEAR:
            names = grouping or listed(
                [*(each.column.name for each in earlier), *measure.predictors]
            )
            raise InputError(
                f"{measure.column.name} follows from {names}, as a total does from its parts, so "
                "it has nothing of its own to correlate. Take one of them out."
            )


def _in_words(measure: Measure) -> str:
    column, lacking = measure.column, measure.scores.count(None)
    what = f"a number (mean {column.centre:.4g}, sd {column.scale:.4g})"
    if column.levels:
        what = "0 for {} and 1 for {}".format(*column.levels)
    net = f", net of {listed(measure.columns)}" if measure.columns else ""
    kept = (
        f" Lacking for {counted(lacking, 'subject')}, whose answers still count." if lacking else ""
    )
    return f"{column.name}: correlated as {what}{net}.{kept}"


def _unadjusted(sources: list[str], regressions: dict[str, Regression]) -> list[str]:
    """Say where one correlated parameter has a predictor between people that another lacks."""
    between = {
        name: {k for k, column in regressions[name].columns.items() if not column.within}
        if name in regressions
        else set()
        for name in sources
    }
    return [
        f"{name}: taken not to depend on {listed(sorted(lacking))}. If it may, give it the same "
        "formula, or its correlations will draw that difference into the others' effects."
        for name, has in between.items()
        if (lacking := set().union(*between.values()) - has)
    ]
