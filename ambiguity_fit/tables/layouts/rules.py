"""Making one column from a layout's rule, and testing rows against its conditions."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.tables import cells
from ambiguity_fit.tables.currencies import currencies_in, split_currency
from ambiguity_fit.tables.formats.sheets import as_written, columns_called
from ambiguity_fit.tables.layouts.layout import Condition, Rule
from ambiguity_fit.tables.rows import LABEL, Rows

_EDGE = r"[0-9]*[.,]?[0-9]+\s*%?"
_BETWEEN = r"\s*(?:[;:\-\N{EN DASH}]|to|,|\s)\s*"
# With decimal commas a bare comma cannot also separate, so "0,25" is one number in such a file.
_POINT_EDGE = r"[0-9]*\.?[0-9]+\s*%?"


@dataclass(frozen=True)
class Cells:
    """One column of the user's text, with what is needed to read it."""

    rows: Rows
    header: str
    marks: str
    # Ids are compared exactly, so that 007 is not 7.
    exact: bool = False
    if_not_a_number: str = ""

    @property
    def text(self) -> pd.Series:
        return self.rows[self.header]

    @property
    def labels(self) -> "Cells | None":
        """The value labels that a Stata, SPSS or R file gives these cells."""
        name = LABEL + self.header
        return replace(self, header=name) if name in self.rows else None

    def holding(self, text: pd.Series, marks: str | None = None) -> "Cells":
        rows = self.rows.assign(**{self.header: text})
        if labels := self.labels:  # a cell that has changed loses its label
            rows = rows.assign(**{labels.header: labels.text.where(text == self.text, "")})
        return replace(self, rows=rows, marks=self.marks if marks is None else marks)

    def meanings(self) -> pd.Series:
        """Return the cells in a canonical spelling, in which 1.0 equals 1 and Left equals left."""
        if self.exact:
            return self.text
        codes, distinct = pd.factorize(self.text)
        meanings = _meanings(pd.Series(distinct), self.marks)
        return pd.Series(meanings.array.take(codes), self.text.index)

    def meanings_of(self, values: list[str]) -> list[str]:
        """Return values that were typed in a layout, in the spelling of `meanings`."""
        if self.exact:
            return values
        # Here "$2" is a label and not the code 2, and anywhere FR1 is a name and not an amount.
        dressed = r"(?i)(?!true$|false$).*" + ("[^0-9.e+-]" if self.labels else "[a-df-z]")
        meanings = _meanings(pd.Series(values, dtype="str"), ".")
        pairs = zip(values, meanings, strict=True)
        return [text.casefold() if re.match(dressed, text) else own for text, own in pairs]

    def among(self, values: list[str]) -> pd.Series:
        meanings = self.meanings_of(values)
        met = self.text.isin(values) | self.meanings().isin(meanings)
        if not self.exact:
            met |= self.text.str.lower().isin(meanings)
        words = [value for value in values if not re.fullmatch(f"{cells.PLAIN_NUMBER}|", value)]
        return met | self.labels.among(words) if self.labels else met

    def numbers(self) -> pd.Series:
        """The cells as floats, refusing any that is neither a number nor blank."""
        text = self.text
        numbers = cells.parse_numbers(text, self.marks)
        unread = numbers.isna() & ~cells.is_blank(text)
        if unread.any():
            self.rows.refuse(
                unread & cells.parse_numbers(text, ".").notna(),
                self.header,
                "That could be a decimal or have a thousands separator. "
                'Say which mark is the decimal one, with decimal = "." or "," in a layout.',
            )
            listing = "If each item of that list is a trial, name the column under `unpack`."
            self.rows.refuse(unread & text.str.fullmatch(r"\[.*,.*,.*\]"), self.header, listing)
            self.rows.refuse(
                unread,
                self.header,
                "That is not a number. Mend it or, in a layout, translate it with `recode`, list "
                "it under `missing` if it means no value, or leave the rows out with [drop]. "
                f"{self.if_not_a_number}".strip(),
            )
        if len(amounts := list(currencies_in(text).values())) > 1:
            problem = f"Another row has {amounts[0]!r}. Give all amounts in one currency."
            self.rows.refuse(text == amounts[1], self.header, problem)
        return numbers


def _meanings(text: pd.Series, marks: str) -> pd.Series:
    numbers = cells.parse_numbers(text, marks)
    if len(currencies_in(text)) > 1:  # then EUR 5 is not CHF 5
        numbers = numbers.mask(text.map(lambda cell: bool(split_currency(cell)[1])))
    return cells.column_text(numbers + 0.0).where(numbers.notna(), text.str.casefold())


def find_column(rows: Rows, name: str, purpose: str) -> str:
    """The one header that `name` refers to. An exact spelling wins over another letter case."""
    hits = columns_called(name, rows.columns)
    hits = [header for header in hits if name in (header, as_written(header))] or hits
    if not hits:
        known = (header for header in rows.columns if not header.startswith("@"))
        raise InputError(f"{rows.file}, {purpose}: {unknown_name('column', name, known)}")
    if any(not rows[other].equals(rows[hits[0]]) for other in hits[1:]):
        raise InputError(
            f"{rows.file} has {len(hits)} different columns called {name!r}. Rename or delete one."
        )
    return hits[0]


def holds(condition: Condition, column: Cells) -> pd.Series:
    """Which rows meet a condition. A blank is within no bounds."""
    if condition.values:
        met = column.among(condition.values)
        if "" in condition.values and not column.exact:
            met |= cells.is_blank(column.text)
        return met
    numbers = column.numbers()
    above = numbers > (-np.inf if condition.above is None else condition.above)
    below = numbers < (np.inf if condition.below is None else condition.below)
    return above | below if condition.is_outside else above & below


def apply_rule(rule: Rule, column: Cells, side: Cells | None, is_number: bool) -> pd.Series:
    """Run a rule's steps. Gives floats if `is_number`, and otherwise text with "" for a blank."""
    given = column
    if rule.missing:
        column = column.holding(column.text.mask(column.among(rule.missing), ""))
    if rule.recode is not None:
        column = column.holding(_recoded(rule.recode, column), ".")
    if rule.edge is not None:
        column = column.holding(_edge(rule.edge, column))
    if rule.divide_by is not None:
        # "25%" is 0.25 by itself, and must not be divided twice.
        text = column.text.str.removesuffix("%") if rule.divide_by == 100 else column.text
        quotients = column.holding(text).numbers() / rule.divide_by
        column = column.holding(cells.column_text(quotients), ".")
    if rule.subtract_from is not None or rule.negate is not None:
        column = column.holding(cells.column_text(_turned(rule, column, given)), ".")
    if side is not None:
        column = column.holding(_compared(column, side, same=rule.same_as is not None), ".")
    if is_number:
        numbers = column.numbers()
        return (
            numbers if rule.default is None else numbers.fillna(constant(rule.default, "default"))
        )
    text = column.text if rule.recode is not None else column.rows.worded(column.header)
    if column.exact and text.nunique() < column.text.nunique():  # two people share a label
        text = column.text
    if rule.default is not None:
        blank = text == "" if column.exact else cells.is_blank(text, cells.NO_LABEL)
        text = text.mask(blank, rule.default)
    return text if rule.prefix is None else text.mask(text != "", rule.prefix + text)


def _turned(rule: Rule, column: Cells, given: Cells) -> pd.Series:
    """Apply `subtract_from` and `negate`."""
    numbers = column.numbers()
    if rule.subtract_from is not None:
        numbers = (rule.subtract_from - numbers).round(12)
    chosen = pd.Series(rule.negate is not None, numbers.index)
    for name, condition in (rule.negate or {}).items():
        header = find_column(given.rows, name, "under `negate`")
        chosen &= holds(condition, Cells(given.rows, header, given.marks))
    return numbers.mask(chosen, 0.0 - numbers)


def constant(value: str, name: str) -> float:
    """A number that the user typed as a setting."""
    number = cells.parse_numbers(pd.Series([value], dtype="str"), ".,").iloc[0]
    if np.isnan(number):
        raise InputError(f"{name} is set to {value!r}, but needs a plain number, such as 5 or 0.5.")
    return number


def _recoded(recode: dict[str, str], column: Cells) -> pd.Series:
    """Translate values, refusing any that is not listed, as it could pass for a valid answer."""

    def translated(spelling: Cells) -> pd.Series:
        by_meaning = dict(zip(spelling.meanings_of(list(recode)), recode.values(), strict=True))
        found = spelling.text.map(recode).astype("str")
        for cell in (
            spelling.meanings(),
            *([spelling.text.str.lower()] if not spelling.exact else []),
        ):
            found = found.fillna(cell.map(by_meaning).astype("str"))
        return found

    recoded = translated(column)
    # Keys that are all plain numbers are codes, even if some labels are numbers too.
    if column.labels and not all(re.fullmatch(cells.PLAIN_NUMBER, key) for key in recode):
        recoded = translated(column.labels).where(column.labels.text != "").fillna(recoded)
    column.rows.refuse(
        recoded.isna() & ~(column.text == "" if column.exact else cells.is_blank(column.text)),
        column.header,
        f"The layout's `recode` knows only {listed(map(repr, recode))}. Add this value there or, "
        "if it means no value, under `missing`.",
    )
    return recoded.fillna("")


def _edge(edge: str, column: Cells) -> pd.Series:
    """One end of an interval such as "[0.25, 0.75]" or "25-75%". One number is both ends."""
    codes, distinct = pd.factorize(column.text)
    inside = pd.Series(distinct).str.strip("[]() ").astype(object)
    number = _EDGE if column.marks == "," else _POINT_EDGE
    ends = inside.str.extract(rf"^({number})(?:{_BETWEEN}({number}))?$")
    with_commas = inside.str.extract(rf"^({_EDGE}){_BETWEEN}({_EDGE})$")
    ends = ends.where(ends[0].notna(), with_commas, axis="index")
    # "[0,1]" is two numbers in any file, as nobody puts brackets round one.
    pairs = pd.Series(distinct).astype(object).str.extract(r"^[\[(](\d+),(\d+)[\])]$")
    ends = pairs.where(pairs[0].notna(), ends, axis="index").astype("str")
    low, high = ends[0].str.strip(), ends[1].fillna(ends[0]).str.strip()
    low = low.mask(high.str.endswith("%") & ~low.str.endswith("%"), low + "%")
    text = pd.Series((low if edge == "low" else high).array.take(codes), column.text.index)
    column.rows.refuse(
        text.isna() & ~cells.is_blank(column.text),
        column.header,
        "That is not an interval. Write it like [0.25, 0.75] or 25-75%.",
    )
    return text.fillna("")


def _compared(pressed: Cells, side: Cells, same: bool) -> pd.Series:
    """1 where the pressed side is (or is not) the other column's side, else 0."""
    answered = ~cells.is_blank(pressed.text)
    side.rows.refuse(
        answered & cells.is_blank(side.text), side.header, "Each answered trial needs its side."
    )
    chosen, shown = pressed.meanings(), side.meanings()
    # Two labelled columns may number the same sides differently, and one may be plain words.
    words = [own.holding(own.rows.worded(own.header)).meanings() for own in (pressed, side)]
    if (pressed.labels or side.labels) and set(words[0][answered]) & set(words[1][answered]):
        chosen, shown = words
    sides = list(shown[answered].unique())
    if len(sides) > 2:
        side.rows.refuse(answered, side.header, "There can be only two sides.")
    # When the other column never changes, only the answers show what the second side is called.
    sides += [value for value in chosen[answered].value_counts().index if value not in sides]
    pressed.rows.refuse(
        answered & ~chosen.isin(sides[:2]),
        pressed.header,
        f"It is compared with {side.header!r}, so it must name one of the same two sides "
        f"({listed(sides[:2])}). Translate it with `recode`, or list a code for no answer "
        "under `missing`.",
    )
    return cells.column_text(((chosen == shown) == same).astype(float).where(answered))
