"""Users' headers and values, as they stand in a TOML file."""

import json
import re
from collections.abc import Iterable

import pandas as pd

from ambiguity_fit.tables import cells


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def array(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(quoted, texts))}]"


def key(header: str) -> str:
    return header if re.fullmatch(r"[A-Za-z0-9_-]+", header) else quoted(header)


def distinct(text: pd.Series) -> pd.Series:
    """Return the values that are not blank, each once, in order."""
    values = pd.Series(text.unique(), dtype="str")
    return values[~cells.is_blank(values)].sort_values(ignore_index=True)
