"""Value labels. A cell keeps its code, and its label stands beside it in a hidden column."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.tables.cells import cell_text, column_text, parse_numbers
from ambiguity_fit.tables.formats.sheets import Sheet, sheet_from_frame
from ambiguity_fit.tables.rows import LABEL, Place

# Many files only label such a code, and do not declare it. A label alone is not enough, since 0
# may stand for a bet that was "refused".
_NO_VALUE = re.compile(
    r"(?i)(-[1-9]\d*|9+[789]?|7{2,}|8{2,}) is (missing( value| data)?|refus(ed|al)|n/?a|skipped"
    r"|no (answer|response)|not (answered|applicable|asked)|(don.?t|do not) know|time[d -]*out)"
)


def labelled_sheet(
    frame: pd.DataFrame, labels: Mapping[str, Mapping[Any, str]], place: Place, name: str = ""
) -> Sheet:
    """Return a sheet from typed columns, and from the label of each code in some of them."""
    added: dict[str, pd.Series] = {}
    notes, numbers = [], []
    for header in (header for header in frame if labels.get(header)):
        by_code = {cell_text(code): str(label).strip() for code, label in labels[header].items()}
        codes = column_text(frame[header])
        for code, label in by_code.items():
            if _NO_VALUE.fullmatch(f"{code} is {label}") and (is_it := codes == code).any():
                codes, added[header] = (
                    codes.mask(is_it, ""),
                    added.get(header, frame[header]).mask(is_it),
                )
                notes.append(f"In {header!r}, read {code} as a blank, as its label is {label!r}.")
        text = codes.map(by_code).astype("str").fillna("").mask(codes == "", "")
        numbers += [header] if _are_the_numbers(codes, text) else []
        added[header if header in numbers else LABEL + header] = text
    if numbers:
        notes.append(f"Read the labels, which are numbers, of: {listed(numbers, 20)}.")
    sheet = sheet_from_frame(frame.assign(**added), place, name=name)
    sheet.log.notes += notes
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
