"""Gives a Plan its formulas: those of the Model, and the one that two sources in a trial imply."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from ambiguity_fit.agents.base import Agent
from ambiguity_fit.declarations import Parameter
from ambiguity_fit.errors import InputError
from ambiguity_fit.model.declarations import bears_on, by_member, declared_parameters
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.resolving.columns import (
    make_grouping,
    make_predictor,
    on_every_row,
    refuse_blanks,
    restricted,
)
from ambiguity_fit.model.resolving.inheritance import estimable, heirs_in_words, inherited_formulas
from ambiguity_fit.model.resolving.missing import lacking
from ambiguity_fit.model.resolving.regressions import (
    grouping_in_words,
    predictor_in_words,
    resolve,
    uninformative_in_words,
)
from ambiguity_fit.model.spec import Model
from ambiguity_fit.model.terms.formulas import Formula, parse_formula
from ambiguity_fit.model.terms.indexed import Indexed
from ambiguity_fit.model.terms.plain import Shared, Varying
from ambiguity_fit.model.terms.predictors import PREFIX, Predictor, by_option
from ambiguity_fit.tables.cells import NO_LABEL, column_text, is_blank
from ambiguity_fit.tables.record import counted


def with_formulas(plan: Plan, model: Model, stimuli: pd.DataFrame) -> Plan:
    """Turn each parameter that has a formula, or inherits one, into a Regression."""
    own = by_member(model.formulas, plan.parameters)
    effects = by_member(model.effects, plan.parameters)
    counterparts = {
        name: counterpart
        for name, counterpart in plan.task.counterparts.items()
        if PREFIX + counterpart in stimuli
    }
    inherited = {
        name: formula if is_by_option(plan, name) else formula.without(set(counterparts))
        for name, formula in inherited_formulas(plan, own).items()
    }
    formulas, said = _with_counterparts(plan, own | inherited, counterparts, stimuli)
    inherited = {name: formula for name, formula in inherited.items() if formula == formulas[name]}
    asked = {name: formula for name, formula in formulas.items() if name not in inherited}
    predictors, groupings = _columns(plan, asked, counterparts, stimuli, said)
    for key in (PREFIX + name for name, predictor in predictors.items() if not predictor.within):
        stimuli = stimuli.assign(**{key: on_every_row(stimuli[key], stimuli["subject"])})
    terms, heirs = dict(plan.terms), {}
    with_effects: set[str] = set()
    for name, formula in (asked | inherited).items():
        if not isinstance(plain := plan.estimates.get(name), Shared | Varying):
            raise InputError(f"{name} has a formula, but {why_not_estimated(name, plan, model)}")
        informs = bears_on(plan.agent, name, stimuli)
        if name in inherited:
            formula = formula.without(predictors.keys() - with_effects)
            isolating = informs & plan.agent.isolates(plan.topic(name), stimuli)
            informs = isolating if isolating.any() else informs
        paired = {k: counterpart for k, counterpart in counterparts.items() if k in formula.columns}
        informative = by_option(stimuli[informs], paired)
        shown = {column: restricted(predictors[column], informative) for column in formula.columns}
        kept = {column: predictor for column, predictor in shown.items() if predictor}
        formula = formula.without(shown.keys() - kept.keys())
        groups = [groupings[column] for column in formula.groupings]
        resolved = partial(
            resolve, plain, effects.get(name), kept, groups, informative, len(plan.subjects)
        )
        if name in inherited:
            if regression := estimable(formula, resolved):
                terms[name] = heirs[name] = replace(regression, is_inherited=True)
            continue
        said += [
            uninformative_in_words(name, predictors[column], predictor, informative)
            for column, predictor in shown.items()
            if not predictor or predictor.uninformative
        ]
        with_effects |= kept.keys()
        is_plain = isinstance(plain, Varying) or not formula.personal
        if is_plain and not (kept or formula.groupings):
            continue
        regression, term = resolved(formula), terms[name]
        terms[name] = (
            replace(term, estimate=regression) if isinstance(term, Indexed) else regression
        )
        if isinstance(plain, Shared) and regression.personal and not formula.personal:
            said.append(
                f"{name}: one for each subject, or chance differences between people would pass "
                "for an effect."
            )
    return replace(plan, terms=terms, decisions=(*plan.decisions, *said, *heirs_in_words(heirs)))


def _columns(
    plan: Plan,
    formulas: Mapping[str, Formula],
    counterparts: Mapping[str, str],
    stimuli: pd.DataFrame,
    said: list[str],
) -> tuple[dict[str, Predictor], dict[str, Predictor]]:
    """Return the formulas' predictors and groupings, and add to `said` how each is coded."""
    categories = {name for formula in formulas.values() for name in formula.categories}
    predictors: dict[str, Predictor] = {}
    for name in dict.fromkeys(name for formula in formulas.values() for name in formula.columns):
        rows = by_option(
            stimuli, {k: counterpart for k, counterpart in counterparts.items() if k == name}
        )
        blank = is_blank(column_text(rows[PREFIX + name]), NO_LABEL)
        users = [k for k, formula in formulas.items() if name in formula.columns]
        refuse_blanks(name, lacking(plan.agent, users, rows, blank), rows)
        predictor = make_predictor(name, rows[~blank], plan.subjects, name in categories)
        predictors[name] = replace(predictor, counterpart=counterparts.get(name, ""))
        said.append(predictor_in_words(predictor, rows[~blank]))
        if blank.any():
            said[-1] += f" It is blank in {counted(int(blank.sum()), 'trial')} that do not need it."
    grouped = dict.fromkeys(name for formula in formulas.values() for name in formula.groupings)
    groupings = {name: make_grouping(name, stimuli, plan.subjects) for name in grouped}
    said += [grouping_in_words(column, stimuli) for column in groupings.values()]
    if both := [name for name in groupings if name in predictors]:
        raise InputError(
            f"{both[0]} is a predictor in one formula and a grouping in another. Use it in one way."
        )
    return predictors, groupings


def parameters_on(plan: Plan, model: Model) -> dict[str, Parameter]:
    """Return the parameters that a Model would have on the trials of a Plan."""
    settled = {name: value for name, value in plan.options.items() if isinstance(value, dict)}
    options = {**plan.implied, **model.options, **settled}
    return declared_parameters(model.implementation, plan.responses, options)


def why_not_estimated(name: str, plan: Plan, model: Model) -> str:
    if name not in parameters_on(plan, model):
        return "is not estimated. It has no bearing on these answers."
    return (
        "is not estimated. These trials or the Model leave it fixed. To estimate it anyway, put "
        f'estimate = ["{name}"] in the Model.'
    )


def is_by_option(plan: Plan, name: str) -> bool:
    """Whether each option of a trial can have its own value of a parameter.

    A user's `predict` gets one unit for a whole trial, and may read any further parameter there.
    """
    agent, topic = plan.agent, plan.topic(name)
    is_declared = agent.is_current("is_by_option", of=["predict"])
    own = () if is_declared else Agent.parameters(agent, plan.responses)
    is_whole = any(p.name == topic and not p.index and p != agent.attitude for p in own)
    return agent.is_by_option(topic) and not is_whole


def _with_counterparts(
    plan: Plan, formulas: dict[str, Formula], counterparts: Mapping[str, str], stimuli: pd.DataFrame
) -> tuple[dict[str, Formula], list[str]]:
    """Check the formulas whose columns have counterparts. If none has one, the attitude gets it."""
    attitude, said = plan.agent.attitude and plan.agent.attitude.name, []
    for column, counterpart in counterparts.items():
        users = [name for name, formula in formulas.items() if column in formula.columns]
        if any(
            {counterpart, column} & {*each.groupings} or counterpart in each.columns
            for each in formulas.values()
        ):
            raise InputError(
                f"With a column {counterpart}, write {column} as a plain predictor. It then "
                f"stands for each option's own {column}."
            )
        if whole := [name for name in users if not is_by_option(plan, name)]:
            raise InputError(
                f"{whole[0]} applies to a whole trial, whose two options may differ in {column}, "
                f"so it cannot depend on {column}. To go by the lottery's alone, copy that column "
                "under another name."
            )
        if users or not attitude or attitude not in plan.estimates:
            continue
        given, added = formulas.get(attitude), parse_formula(f"{attitude} ~ {column}")
        is_declined = given and not (given.columns or given.groupings)
        differs = by_option(stimuli, {column: counterpart})[PREFIX + column].nunique() > 1
        if differs and not is_declined and is_by_option(plan, attitude):
            added = replace(given, terms=(*given.terms, (column,))) if given else added
            formulas = formulas | {attitude: added}
            said.append(
                f"{attitude}: one for each {column}, because the trials have {counterpart}. To "
                f'overrule this, give the formula "{attitude} ~ 1".'
            )
    return formulas, said
