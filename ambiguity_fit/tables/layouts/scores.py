"""The sum, mean or product of several columns, such as a questionnaire's items."""

import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables import cells
from ambiguity_fit.tables.layouts.ignoring import columns_fitting
from ambiguity_fit.tables.layouts.layout import Rule
from ambiguity_fit.tables.layouts.rules import Cells, apply_rule, find_column
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import LABEL, Rows


def items_of(names: list[str], rows: Rows, score: str) -> list[str]:
    """Return the headers that some names, or names with a `*`, stand for."""
    found = (
        ("*" in name and columns_fitting(name, rows.columns))
        or [find_column(rows, name, f"looking for the items of {score}")]
        for name in names
    )
    return list(dict.fromkeys(header for headers in found for header in headers))


def scored(name: str, rule: Rule, rows: Rows, marks: str, log: Log) -> tuple[Rule, Cells]:
    """Return the rule's steps that are still to do, and the score. Only a mean allows blanks."""
    headers, turned = items_of(rule.items, rows, name), items_of(rule.reversed, rows, name)
    if strays := [header for header in turned if header not in headers]:
        raise InputError(f"{name}: `reversed` has {listed(strays)}, which is not among its items.")
    each = Rule(missing=rule.missing, recode=rule.recode)
    items = pd.DataFrame({h: apply_rule(each, Cells(rows, h, marks), None, True) for h in headers})
    for header in headers if rule.range else ():
        low, high = rule.range
        problem = f"The `range` of {name} is {low:g} to {high:g}. List a code under `missing`."
        rows.refuse((items[header] < low) | (items[header] > high), header, problem)
    items[turned] = sum(rule.range) - items[turned]
    kind = "sum" if rule.sum else "mean" if rule.mean else "product"
    score = items.agg(kind, axis="columns", skipna=bool(rule.mean))
    said = f"{name} is the {kind} of {len(headers)} columns: "
    said += listed((header + (" (reversed)" if header in turned else "") for header in headers), 40)
    if (items.isna().any(axis=1) & items.notna().any(axis=1)).any():
        said += f". Where some are blank, it is {'the mean of the rest' if rule.mean else 'blank'}"
    log.notes.append(f"{said}.")
    rows = rows.without(LABEL + name)  # an item may have the score's name
    column = Cells(rows.assign(**{name: cells.column_text(score.round(12))}), name, ".")
    return rule.model_copy(update={"missing": [], "recode": None}), column
