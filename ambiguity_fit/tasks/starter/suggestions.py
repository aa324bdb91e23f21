"""Rules and wide patterns that may fit the data. None of them is put in force."""

import re
from collections import defaultdict

import pandas as pd

from ambiguity_fit.tables import cells
from ambiguity_fit.tables.formats.sheets import as_written, columns_called
from ambiguity_fit.tables.schema import Column, Schema, resembles, without_window
from ambiguity_fit.tasks.starter.text import array, distinct, quoted

BY_NAME = "  # read by its name, also without this line"
_FEWEST_WIDE = 4
_MOST_RECODED = 12
_NUMBER = r"\d+(?:\.\d+)?"
_INTERVAL = r"[\[(]? ?[\d.]+ ?%? ?(?:[,;:\-–]|to) ?[\d.]+ ?%? ?[\])]?"  # noqa: RUF001
_USUAL_CODES = (-9, -77, -88, -99, -999, -9999)
# Names that are worth a suggestion, but too common to refuse a file for.
_LOOSELY_CALLED = {
    "p_low": "low|lower|min",
    "p_high": "high|upper|max",
    "choice": "(pick|select|accept)(ed)?|option|button|key|bet",
}


def is_like(header: str, name: str, column: Column) -> bool:
    """Whether a header resembles a tidy column, with or without a start such as "player."."""
    last = header.rsplit(".", 1)[-1]
    if re.fullmatch(_LOOSELY_CALLED.get(name, "(?!)"), last, re.IGNORECASE):
        return True
    return resembles(header, name, column) or resembles(last, name, column)


def families_in(headers: list[str]) -> dict[str, list[str]]:
    """Return, by their pattern, the headers that differ only in their numbers."""
    families = defaultdict(list)
    for header in headers:
        if not set(header) & set("{}*/"):
            # The number of a question, as in Q14_1, is part of the family's name.
            start, rest = re.fullmatch(r"(Q\d+(?=_\d)|)(.*)", as_written(header)).groups()  # type: ignore[union-attr]
            families[start, *re.split(_NUMBER, rest)].append(header)
    return {
        start + first + "".join(f"{{field{n}}}{text}" for n, text in enumerate(rest, 1)): members
        for (start, first, *rest), members in families.items()
        if rest and all(rest[:-1]) and len(members) >= (2 if not start + first else _FEWEST_WIDE)
    }


def rules_for(
    name: str, schema: Schema, frame: pd.DataFrame, marks: str, pressed: list[str], hidden: set[str]
) -> list[str]:
    """Return commented rules for a tidy column. `pressed` columns hold keys, buttons or sliders."""
    column, exact = schema.columns[name], columns_called(name, list(frame))
    others = [
        header
        for header in without_window(list(frame))
        if cells.name_key(header) not in schema.columns
    ]
    alike = [header for header in others if is_like(header, name, column)]
    if column.scale == "binary" and column.kind == "response":
        alike = [*dict.fromkeys([*alike, *(header for header in pressed if header in others)])]
        alike.sort(key=lambda header: int(cells.is_blank(frame[header]).sum()))
    if name in ("p_low", "p_high"):
        alike += [header for header in others if _holds_intervals(frame[header], marks)]
    lines = []
    for header in exact or dict.fromkeys(alike):
        values = distinct(frame[header])
        if name == "ambiguity" and set(cells.parse_numbers(values, marks).dropna()) == {0, 1}:
            return [
                "# The column is 0 or 1. If that is the width, so that 1 hides the whole chance:",
                f"# {name} = {quoted(header)}",
                "# If it is only a flag for trials with hidden odds, give the width that they had:",
                f"# {name} = {{ from = {quoted(header)}, recode = {{ 0 = 0, 1 = ? }} }}",
            ]
        steps = _steps(name, column, values, marks, header in pressed)
        if header in hidden and steps and steps.startswith(("missing", "recode")):
            steps = "recode = ?" if "recode" in steps else "missing = ?"
        if exact and not steps:
            lines.append(f"# {name} = {quoted(header)}{BY_NAME}")
        elif steps is not None and (exact or len(values)):
            rule = f"{{ from = {quoted(header)}, {steps} }}" if steps else quoted(header)
            blank = '  # "" for no answer' if "?" in steps and column.kind == "response" else ""
            lines.append(f"# {name} = {rule}{blank}")
    return lines[:3]


def holds_lists(text: pd.Series) -> bool:
    """Whether cells are lists in brackets, some with more items than an interval has."""
    values = distinct(text.head(1_000))
    return bool(values.str.fullmatch(r"\[[^{]*\]").all() and (values.str.count(",") > 1).any())


def _holds_intervals(text: pd.Series, marks: str) -> bool:
    values = distinct(text.head(1_000))
    words = values[cells.parse_numbers(values, marks).isna()]
    return bool(len(words)) and bool(words.str.fullmatch(_INTERVAL).all())


def _steps(name: str, column: Column, values: pd.Series, marks: str, is_key: bool) -> str | None:
    """Return the steps that the values need, with ? for what only the lab knows.

    Returns None if they cannot be this column's.
    """
    if column.kind in ("id", "label", "list"):
        return ""
    numbers = cells.parse_numbers(values, marks)
    is_code = numbers.isin(_USUAL_CODES) & (column.scale != "any" or (numbers < 0).sum() == 1)
    is_code |= (numbers < 0) & (column.scale == "share")
    if column.scale != "binary":
        if _holds_intervals(values, marks):
            return f'edge = "{name[2:]}"' if name in ("p_low", "p_high") else None
        is_code |= numbers.isna() & (numbers.notna().sum() > numbers.isna().sum())
    steps = [f"missing = {array(values[is_code][:_MOST_RECODED])}"] if is_code.any() else []
    values, numbers = values[~is_code], numbers[~is_code]
    is_binary = column.scale == "binary"
    if numbers.isna().any() or (is_binary and (is_key or not numbers.isin([0, 1]).all())):
        if len(values) > _MOST_RECODED or values.str.len().max() > 100:
            return None
        steps.append(f"recode = {{ {', '.join(f'{quoted(value)} = ?' for value in values)} }}")
    elif column.scale == "share" and numbers.max() > 1:
        steps.append(f"divide_by = {100 if 10 < numbers.max() <= 100 else '?'}")
    return ", ".join(steps)
