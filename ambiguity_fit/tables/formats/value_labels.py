"""Value labels. A cell keeps its code, and its label stands beside it in a hidden column."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.tables.cells import cell_text, parse_numbers, unambiguous
from ambiguity_fit.tables.formats.sheets import Sheet
from ambiguity_fit.tables.rows import LABEL


def with_labels(sheet: Sheet, labels: Mapping[str, Mapping[Any, str]]) -> Sheet:
    rows, numbers = sheet.rows, []
    for header in (header for header in rows.columns if labels.get(header)):
        by_code = {cell_text(code): str(label).strip() for code, label in labels[header].items()}
        text = rows[header].map(by_code).astype("str").fillna("").mask(rows[header] == "", "")
        if _are_the_numbers(rows[header], text):
            rows = rows.assign(**{header: unambiguous(text, ".,")})
            numbers.append(header)
        else:
            rows = rows.assign(**{LABEL + header: text})
    if numbers:
        sheet.log.notes.append(f"Read the labels, which are numbers, of: {listed(numbers, 20)}.")
    return replace(sheet, rows=rows)


def _are_the_numbers(codes: pd.Series, labels: pd.Series) -> bool:
    """Whether codes only stand for numbers, as 1 for "$5" does, and 500 for "$5" does not."""
    pairs = pd.DataFrame({"code": codes, "label": labels})[codes != ""].drop_duplicates()
    code, label = (parse_numbers(pairs[name], ".") for name in pairs)
    if pairs.empty or label.isna().any() or code.isna().any():
        return False
    ratios = (code / label)[(code != 0) | (label != 0)]
    is_rescaled = any(np.allclose(ratios, ratio) for ratio in (1, 100, 0.01))
    return not is_rescaled
