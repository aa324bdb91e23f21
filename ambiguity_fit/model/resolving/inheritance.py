"""Gives a person's other parameters the predictors of the Model's formulas.

If two groups differ in a parameter that the model pools over them, that difference is drawn into
the parameter which may differ, and passes for an effect on it.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.formulas import Formula, Product
from ambiguity_fit.model.terms.plain import Varying
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.tasks.schemas import SCHEMAS


def inherited_formulas(plan: Plan, own: Mapping[str, Formula]) -> dict[str, Formula]:
    """Return a formula for each personal parameter that has none of its own."""
    formulas, read = {}, set(SCHEMAS[plan.task.name].named("number"))
    # What the agent reads already, such as an amount, acts on the others through the model itself.
    offered = {name: formula.without(read) for name, formula in own.items()}
    for name in (name for name in plan.having(Varying) if name not in own):
        refined = plan.parameters[name].refines
        sources = [offered[refined]] if refined in own else offered.values()
        if sources := [formula for formula in sources if formula.columns]:
            formulas[name] = _union(sources)
    return formulas


def _union(formulas: Sequence[Formula]) -> Formula:
    order = list(dict.fromkeys(name for formula in formulas for name in formula.columns))

    def together(lists: list[tuple[Product, ...]]) -> tuple[Product, ...]:
        terms = (tuple(sorted(term, key=order.index)) for each in lists for term in each)
        return tuple(sorted(dict.fromkeys(terms), key=len))

    personal = [formula.personal for formula in formulas if formula.personal]
    return Formula(
        (),
        together([formula.terms for formula in formulas]),
        together(personal) if len(personal) == len(formulas) else None,
        frozenset().union(*(formula.categories for formula in formulas)),
        tuple(dict.fromkeys(name for formula in formulas for name in formula.groupings)),
    )


def estimable(formula: Formula, resolve: Callable[[Formula], Regression]) -> Regression | None:
    """Resolve the terms that the trials can estimate. Nobody asked for them, so refuse none."""
    if not formula.columns:
        return None
    with suppress(InputError):
        return resolve(formula)
    kept, regression = formula.terms[:1], None
    for term in formula.terms[1:]:
        if all(other in kept for other in formula.terms if set(other) < set(term)):
            terms = (*kept, term)
            personal = formula.personal and tuple(x for x in formula.personal if x in terms)
            with suppress(InputError):
                regression, kept = resolve(replace(formula, terms=terms, personal=personal)), terms
    return regression


def heirs_in_words(heirs: Mapping[str, Regression]) -> list[str]:
    """Say which parameters inherited which terms, and how to overrule that."""
    alike: dict[str, list[Regression]] = {}
    for term in heirs.values():
        alike.setdefault(listed(map(":".join, term.terms[1:]), 20), []).append(term)
    said = []
    for columns, terms in alike.items():
        main = (term.parameter for term in terms if term.parameter.refines not in heirs)
        overrule = " + ".join(dict.fromkeys(each.family or each.name for each in main))
        said.append(
            f"{listed((term.name for term in terms), 20)}: may also depend on {columns}, so that a "
            "difference there does not pass for another effect."
        )
        if overrule:
            said[-1] += f' To overrule this, add the formula "{overrule} ~ 1".'
    return said
