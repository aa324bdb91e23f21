"""Outcomes that are words. They are checked as ranks, and kept as ordered categories."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables.cells import cell_text, is_blank
from ambiguity_fit.tables.formats.sheets import Sheet, columns_called
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import Schema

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
    return [] if is_amounts else list(map(cell_text, kind.categories))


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
    ranks = {k: table[k].fillna(-1).astype(int) for k in schema.worded if words and k in table}
    return table.assign(
        **{k: pd.Categorical.from_codes(codes, words, ordered=True) for k, codes in ranks.items()}
    )


def _key(word: str) -> str:
    return " ".join(word.casefold().split())
