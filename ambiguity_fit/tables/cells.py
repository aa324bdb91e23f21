"""Single cells and headers: the many ways to write one name, one number or no value.

Every format is first turned into text, so that ids stay exact and all formats read alike.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ambiguity_fit.tables.currencies import split_currency, without_currency

NO_LABEL = ("", "na", "n/a", "nan", "#n/a", "<na>")
NO_NUMBER = (*NO_LABEL, "null", "none", ".", "-")
PLAIN_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"

# 1,200 and 1.200 are each either 1.2 or 1200; only the rest of the file can say which.
AMBIGUOUS_NUMBER = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_TRUTH = {"true": 1.0, "false": 0.0}


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Normalise a header, so that letter case, spaces and hyphens do not count."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def cell_text(value: object) -> str:
    """One typed cell as text. Whole floats lose their ".0", as spreadsheets show them."""
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, float | np.floating):
        # A float32 prints as few digits as it can, which suits 0.24 but not the id 12345678.
        value = float(value) if value.is_integer() else value
        return "" if np.isnan(value) else str(value).removesuffix(".0")
    return str(value)


def column_text(values: pd.Series) -> pd.Series:
    """A typed column as text, with "" for no value."""
    if isinstance(values.dtype, pd.StringDtype):
        return values.astype("str").fillna("")
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iufb":
        codes, distinct = pd.factorize(values.to_numpy(), use_na_sentinel=False)
        text = pd.array([cell_text(value) for value in distinct], dtype="str").take(codes)
        return pd.Series(text, index=values.index)
    return pd.Series([cell_text(value) for value in values], index=values.index, dtype="str")


def is_blank(text: pd.Series, words: Iterable[str] = NO_NUMBER) -> pd.Series:
    return text.str.lower().isin(list(words))


def decimal_marks(text: pd.Series | pd.Index) -> str:
    """Return which of "." and "," are unambiguously used as a decimal mark in some cell."""
    bare = without_currency(text.str.strip("'"))
    telling = bare[~bare.str.fullmatch(AMBIGUOUS_NUMBER)]
    return "".join(
        mark
        for mark, other in ((".", ","), (",", "."))
        if telling.str.fullmatch(rf"[+-]?[0-9]*(?:[{other}][0-9]{{3}})*[{mark}][0-9]+").any()
    )


def is_ambiguous(text: pd.Series) -> pd.Series:
    return without_currency(text).str.fullmatch(AMBIGUOUS_NUMBER)


def parse_numbers(text: pd.Series, marks: str) -> pd.Series:
    """Read numbers as people write them. Whatever is blank, unreadable or ambiguous is NaN.

    `marks` is the file's decimal mark. ".," means that a point is decimal and a comma may be too.
    "" means that the file does not show it, so it is inferred from this column.
    """
    codes, distinct = pd.factorize(text)
    marks = marks or decimal_marks(distinct).replace(".,", "")
    plain = np.array(distinct.str.fullmatch(PLAIN_NUMBER), dtype=bool)
    if "." not in marks:
        plain &= ~distinct.str.fullmatch(AMBIGUOUS_NUMBER)
    values = np.full(len(distinct), np.nan)
    values[plain] = pc.cast(pa.array(distinct[plain], pa.string()), pa.float64()).to_numpy()
    values[~plain] = [_dressed_number(cell, marks) for cell in distinct[~plain].tolist()]
    values[np.isinf(values)] = np.nan
    return pd.Series(values[codes], index=text.index)


def _dressed_number(cell: str, marks: str) -> float:
    if cell.lower() in _TRUTH:
        return _TRUTH[cell.lower()]
    bare = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
    # MATLAB and Python print text in single quotes, and a spreadsheet marks it with one.
    bare = re.sub("^'(.*?)'?$", r"\1", bare.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    bare = split_currency(bare)[0]
    scale = 100 if bare.endswith("%") else 1
    bare = bare.removesuffix("%").strip()
    if re.fullmatch(AMBIGUOUS_NUMBER, bare):
        mark = bare[-4]
        if not marks or (mark == "," and len(marks) == 2):
            return np.nan
        bare = bare if mark in marks else bare.replace(mark, "")
    elif grouped := _GROUPED.fullmatch(bare):
        bare = bare.replace(grouped[1], "")
    bare = bare.replace(",", ".")
    return float(bare) / scale if re.fullmatch(PLAIN_NUMBER, bare) else np.nan


def with_decimal_points(text: pd.Series, marks: str) -> pd.Series:
    """Rewrite a carried column of numbers with decimal points, whatever mark its file used."""
    if "." in marks or not (text.str.fullmatch(r"[0-9.,eE+-]+") | is_blank(text)).all():
        return text
    numbers = parse_numbers(text, marks)
    if (numbers.isna() & ~is_blank(text)).any():
        return text
    return text.mask(text.str.contains("[.,]"), column_text(numbers))


def unambiguous(text: pd.Series, marks: str) -> pd.Series:
    """Rewrite a number such as 1.125 as 1.1250, so that it cannot be misread as 1125."""
    numbers = parse_numbers(text[is_ambiguous(text)], marks).dropna()
    return text.mask(text.index.isin(numbers.index), numbers.map("{:.4f}".format).astype("str"))


def typed(text: pd.Series) -> pd.Series:
    """A carried column as integers, floats or text. Codes such as 007 stay text."""
    text = text.fillna("")
    blank = is_blank(text)
    is_code = text.str.fullmatch(r"[+-]?(?:0[0-9]+|[0-9]{16,})|\+.*")
    if (blank | (text.str.fullmatch(PLAIN_NUMBER) & ~is_code)).all():
        numbers = parse_numbers(text, ".")
        # A column with no number at all, such as the label "none", is text unless empty.
        if (numbers.notna() | blank).all() and (numbers.notna().any() or (text == "").all()):
            whole = ((numbers % 1 == 0) & (numbers.abs() < 1e15)).all()
            return numbers.astype("int64") if whole else numbers
    return text.mask(text == "")
