"""Formulas such as "phi ~ group + age". They are parsed, and never evaluated."""

import itertools
import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from ambiguity_fit.errors import InputError

type Product = tuple[str, ...]
"""The columns that one term of a formula multiplies together. The intercept has none."""

MAX_LENGTH = 500
MAX_CROSSINGS = 4

_PERSONAL = re.compile(r"\+?\s*\(((?:[^()|]|\([^()|]*\))*)\|+([^()|]*)\)")
_AS_CATEGORY = re.compile(r"C\(\s*(?:`([^`]+)`|([\w.]+))\s*\)")
_EXAMPLE = 'as in "phi ~ group + age"'


@dataclass(frozen=True)
class Formula:
    """A parsed formula.

    Attributes:
        terms: The intercept, and then every other term.
        personal: The terms that vary by subject, or None if the formula does not say.
        categories: Columns that were written as C(name).
        groupings: Columns other than the subject that have an intercept for each level.
    """

    parameters: tuple[str, ...]
    terms: tuple[Product, ...]
    personal: tuple[Product, ...] | None
    categories: frozenset[str]
    groupings: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        return [term[0] for term in self.terms if len(term) == 1]

    def without(self, columns: set[str]) -> "Formula":
        """Return the formula without the terms that have any of these columns."""

        def kept(terms: tuple[Product, ...]) -> tuple[Product, ...]:
            return tuple(term for term in terms if columns.isdisjoint(term))

        return replace(self, terms=kept(self.terms), personal=self.personal and kept(self.personal))


@cache
def parse_formula(text: str) -> Formula:
    """Parse a formula, or raise InputError."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"A formula may have {MAX_LENGTH} characters, but one has {len(text):,}.")
    try:
        return _parse(text)
    except InputError as error:
        raise InputError(f"In the formula {text!r}: {error}") from None


def _parse(text: str) -> Formula:
    left, _, right = text.partition("~")
    parameters = tuple(name.strip() for name in left.split("+"))
    if text.count("~") != 1 or not right.strip() or not all(parameters):
        raise InputError(f"Write a parameter, ~ and its predictors, {_EXAMPLE}.")
    categories: set[str] = set()
    brackets = [(inside, by.strip()) for inside, by in _PERSONAL.findall(right)]
    groups = [inside for inside, by in brackets if by == "subject"]
    groupings = dict.fromkeys(_grouping(*each) for each in brackets if each[1] != "subject")
    terms = _terms(_PERSONAL.sub("", right).strip().removeprefix("+") or "1", categories)
    for term in terms:
        for lower in itertools.combinations(term, max(len(term) - 1, 0)):
            if lower not in terms:
                raise InputError(
                    f"{':'.join(term)} needs {':'.join(lower)} as well, or its meaning would "
                    f"depend on how the columns are coded. Write {' * '.join(term)}."
                )
    if twice := [name for name in groupings if (name,) in terms]:
        raise InputError(f"{twice[0]} is both a predictor and a grouping. Keep one of the two.")
    personal = {frozenset(term) for inside in groups for term in _terms(inside, categories)}
    if extra := personal - set(map(frozenset, terms)):
        name = min(":".join(sorted(term)) for term in extra)
        raise InputError(f"{name} varies by subject, so add it outside the brackets too.")
    varying = tuple(term for term in terms if frozenset(term) in personal)
    return Formula(
        parameters, terms, varying if groups else None, frozenset(categories), tuple(groupings)
    )


def _grouping(inside: str, by: str) -> str:
    if inside.strip() != "1":
        raise InputError(
            "Effects can vary by subject only, as in (drug | subject). Another grouping takes an "
            f"intercept alone, as in (1 | {by})."
        )
    if not (name := re.fullmatch(r"`([^`]+)`|([\w.]+)", by)):
        raise InputError(
            "A grouping is one column, as in (1 | site). For families within sites, give every "
            "family an id of its own, and write (1 | site) + (1 | family)."
        )
    return name[1] or name[2]


def _terms(text: str, categories: set[str]) -> tuple[Product, ...]:
    import formulaic  # slow to import, and many Models have no formula

    operators = re.sub(r"""([`'"]).*?\1""", "", text)
    if "**" in operators or "^" in operators:
        raise InputError("A formula has no powers. Add the square to the data as a column.")
    if sum(map(operators.count, "*:/%")) > MAX_CROSSINGS:
        raise InputError(f"A formula may cross its predictors {MAX_CROSSINGS} times at most.")
    try:
        parsed = formulaic.Formula(text)
    except (formulaic.errors.FormulaicError, SyntaxError, ValueError) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(
            f"It cannot be read ({cause}). Join columns with +, {_EXAMPLE}, and put a name that "
            "has spaces or signs between backticks."
        ) from None
    if not isinstance(parsed, formulaic.SimpleFormula):
        raise InputError("Put what varies by subject in brackets, as in (drug | subject).")
    terms = [
        [_column(factor, categories) for factor in term.factors if factor.expr != "1"]
        for term in parsed
    ]
    if [] not in terms:
        raise InputError("The intercept cannot be removed. Every level gets an estimate anyway.")
    order = list(dict.fromkeys(name for term in terms for name in term))
    return tuple(dict.fromkeys(tuple(sorted(set(term), key=order.index)) for term in terms))


def _column(factor: Any, categories: set[str]) -> str:
    if factor.eval_method is factor.EvalMethod.LOOKUP:
        return factor.expr
    if marked := _AS_CATEGORY.fullmatch(factor.expr):
        categories.add(marked[1] or marked[2])
        return marked[1] or marked[2]
    raise InputError(
        f"{factor.expr} is not a column, and a formula runs no code. Add the values to the data "
        "as a column. Numbers are standardised for you, and C(name) makes them categories."
    )
