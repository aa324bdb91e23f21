"""Outcomes that are words. They are checked as ranks, and kept as ordered categories.

Other trials of the study may have amounts. Those follow the words, after an empty category.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables.cells import PLAIN_NUMBER, cell_text, column_text, is_blank, parse_numbers
from ambiguity_fit.tables.formats.sheets import Sheet, columns_called
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import Schema

AMOUNT = "@has amounts"  # marks such a trial while a study is read
HOW_TO_ORDER = (
    'If the outcomes are words, give their order, as in --outcomes "no effect < relief < cure". '
    "A design file gives it in a column called outcomes."
)


def ordered_words(table: object, worded: Sequence[str]) -> list[str]:
    """Return a table's outcomes from worst to best, if they are ordered categories."""
    has_column = isinstance(table, pd.DataFrame) and worded and worded[0] in table
    kind = table[worded[0]].dtype if has_column else None  # type: ignore[index]
    if not (isinstance(kind, pd.CategoricalDtype) and kind.ordered):
        return []
    is_amounts = pd.api.types.is_numeric_dtype(kind.categories)
    return [] if is_amounts else list(takewhile(bool, map(cell_text, kind.categories)))


def words_in_column(sheets: Iterable[Sheet]) -> str:
    """Return the order that a column `outcomes` gives, as in "none < relief < cure", or ""."""
    given = {
        " < ".join(word.strip() for word in cell.split("<"))
        for sheet in sheets
        for header in columns_called("outcomes", sheet.rows.columns)
        for cell in sheet.rows[header].unique()
        if re.fullmatch(r"[^<>]+(<[^<>]+)+", cell)
    }
    if len(given) > 1:
        raise InputError(f"The column 'outcomes' must give one order, not {listed(sorted(given))}.")
    return given.pop() if given else ""


def checked_words(given: Sequence[str] | str, schema: Schema) -> list[str]:
    """Return the user's outcomes, given from worst to best as a list or as "a < b < c"."""
    parts = given.split("<") if isinstance(given, str) else given
    words = [cell_text(part).strip() for part in parts]
    if words and not schema.worded:
        raise InputError(f"Only lotteries have `outcomes`, and these are {schema.task} trials.")
    if len(words) == 1 or len(set(map(_key, words)) - {""}) < len(words):
        raise InputError(
            f"`outcomes` needs two or more different words, from worst to best, but is {given!r}. "
            + HOW_TO_ORDER
        )
    return words


def as_text(schema: Schema) -> Schema:
    """Return the schema with its amounts read exactly as they were typed."""
    typed = {name: replace(schema.columns[name], kind="id") for name in schema.worded}
    return replace(schema, columns={**schema.columns, **typed})


def of_amounts(rows: Rows, words: Sequence[str], schema: Schema, marks: str) -> Rows:
    """Return, with numbers for text, the rows whose outcomes are all amounts."""
    text = rows.frame.filter(schema.worded).fillna("").astype("str")
    numbers = text.apply(parse_numbers, args=[marks])
    has_amounts = (numbers.notna() | text.apply(is_blank)).all(axis=1) & numbers.notna().any(axis=1)
    if any(re.fullmatch(PLAIN_NUMBER, word) and float(word) for word in words):
        has_amounts &= False  # the numbers are names
    # Beside words, 0 is sometimes the name of the worst.
    has_amounts &= numbers.fillna(0).ne(0).any(axis=1)
    return replace(rows, frame=rows.frame.assign(**numbers)[has_amounts])


def ranked(rows: Rows, words: Sequence[str], schema: Schema) -> Rows:
    """Replace each word by its place in the order, counted from 0."""
    schema.check_worded(rows)
    rank = {_key(word): float(position) for position, word in enumerate(words)}
    for name in (name for name in schema.worded if name in rows):
        ranks = rows[name].map({text: rank.get(_key(text)) for text in rows[name].unique()})
        problem = f"That is not among the outcomes: {listed(map(repr, words), len(words))}."
        rows.refuse(ranks.isna() & ~is_blank(rows[name]), name, problem)
        rows = rows.assign(**{name: ranks.astype(float)})
    return rows


def worded(table: pd.DataFrame, words: Sequence[str], schema: Schema) -> pd.DataFrame:
    """Undo `ranked`."""
    if not words:
        return table
    codes, categories = table.filter(schema.worded), list(words)
    if AMOUNT in table:
        has_amounts = table[AMOUNT].notna()
        sizes = pd.Index(codes[has_amounts].to_numpy().ravel()).dropna().unique().sort_values()
        after = codes.apply(lambda x: len(words) + 1 + sizes.get_indexer(x)).where(codes.notna())
        codes = codes.mask(has_amounts, after, axis="index")
        texts = column_text(sizes.to_series())
        categories += ["", *texts.mask(texts.isin(words), texts + ".0")]
    kind = pd.CategoricalDtype(categories, ordered=True)
    ranks = {
        k: pd.Categorical.from_codes(x.fillna(-1).astype(int), dtype=kind) for k, x in codes.items()
    }
    return table.drop(columns=AMOUNT, errors="ignore").assign(**ranks)


def _key(word: str) -> str:
    return " ".join(word.casefold().split())
