"""Whether a labelled column of numbers can be read by its codes."""

import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables import cells
from ambiguity_fit.tables.layouts.layout import Rule
from ambiguity_fit.tables.layouts.rules import Cells
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.schema import Column


def by_code_or_label(name: str, rule: Rule, column: Cells, tidy: Column, log: Log) -> Cells:
    """Read the words that a tidy column knows, and refuse codes whose labels speak against them."""
    rows, text = column.rows, column.text
    if tidy.words:
        return column.holding(
            rows.worded(column.header).str.casefold().map(tidy.words).fillna(text)
        )
    if not column.labels:
        return column
    given = ~column.among(rule.missing) & (text != "")
    pairs = pd.DataFrame({"code": text, "label": column.labels.text})[given].drop_duplicates()
    labelled = pairs[pairs["label"] != ""].sort_values("code")
    said = listed(f"{code} is {label!r}" for code, label in labelled.itertuples(index=False))
    codes = cells.parse_numbers(pairs["code"], ".")
    if tidy.scale == "binary":
        ones = labelled["label"][labelled["code"] == "1"]
        contrary = (
            tidy.contrary_labels and ones.str.contains(tidy.contrary_labels, case=False).any()
        )
        is_doubtful = bool(contrary) or not codes.isin([0, 1]).all()
    else:  # small whole numbers that all have a label only count the categories
        is_doubtful = len(labelled) == len(pairs) and codes.isin(range(2 * len(pairs) + 1)).all()
    if said and is_doubtful and not (rule.side or rule.switch):
        raise InputError(
            f"{rows.file}: in the column {column.header!r}, {said}, but {name} is {tidy.meaning}. "
            f"Say what each label means with `recode` in a layout. {tidy.if_not_a_number}".strip()
        )
    if said:
        log.notes.append(f"Read {column.header!r} by its codes, where {said}.")
    return column
