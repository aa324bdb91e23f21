"""Value labels. A cell keeps its code, and its label stands beside it in a hidden column."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.tables.cells import cell_text, column_text, parse_numbers
from ambiguity_fit.tables.formats.sheets import Sheet, sheet_from_frame
from ambiguity_fit.tables.rows import LABEL, Place


def labelled_sheet(
    frame: pd.DataFrame, labels: Mapping[str, Mapping[Any, str]], place: Place, name: str = ""
) -> Sheet:
    """Return a sheet from typed columns, and from the label of each code in some of them."""
    added = {}
    for header in (header for header in frame if labels.get(header)):
        by_code = {cell_text(code): str(label).strip() for code, label in labels[header].items()}
        codes = column_text(frame[header])
        text = codes.map(by_code).astype("str").fillna("").mask(codes == "", "")
        added[header if _are_the_numbers(codes, text) else LABEL + header] = text
    sheet = sheet_from_frame(frame.assign(**added), place, name=name)
    if numbers := [header for header in added if header in frame]:
        sheet.log.notes.append(f"Read the labels, which are numbers, of: {listed(numbers, 20)}.")
    return sheet


def _are_the_numbers(codes: pd.Series, labels: pd.Series) -> bool:
    """Whether codes only stand for numbers, as 1 for "$5" does, and 500 for "$5" does not."""
    pairs = pd.DataFrame({"code": codes, "label": labels})[codes != ""].drop_duplicates()
    code, label = (parse_numbers(pairs[name], ".") for name in pairs)
    if pairs.empty or label.isna().any() or code.isna().any():
        return False
    ratios = (code / label)[(code != 0) | (label != 0)]
    is_rescaled = any(np.allclose(ratios, ratio) for ratio in (1, 100, 0.01))
    counts = (
        len(code) > 1 and set(code) == set(range(1, len(code) + 1)) and not (code == label).all()
    )
    return counts or not is_rescaled
