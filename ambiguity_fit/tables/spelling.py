"""Labels and ids that differ only in how they were typed."""

import re

import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.tables.cells import PLAIN_NUMBER, is_blank
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import Schema

# A carried column with more values than this is free text or a measurement.
_MOST_LEVELS = 20


def unified(labels: pd.Series, log: Log) -> pd.Series:
    """One spelling for each label, so that Narrow and narrow, or 1 and 1.0, are the same."""
    for variants in _twins(labels):
        label = " ".join(min(variants, key=len).lower().split())
        labels = labels.mask(labels.isin(variants), label)
        log.notes.append(
            f"In {labels.name!r}, read {listed(map(repr, variants))} as one: {label!r}."
        )
    return labels


def warn_of_near_twins(rows: Rows, schema: Schema, log: Log) -> None:
    """Ids and carried text are kept exactly, so only the user can merge them."""
    if twins := _twins(rows["subject"]):
        log.warnings.append(
            "Ids that differ only in case, spaces or zeros stay different people: "
            f"{_in_words(twins)}."
        )
    for name in rows.columns:
        levels = rows[name].drop_duplicates().dropna()
        if name not in schema.columns and len(levels) <= _MOST_LEVELS:
            words = levels[~levels.str.fullmatch(PLAIN_NUMBER) & ~is_blank(levels)]
            if twins := _twins(words):
                log.add_remark(
                    f"In {name!r}, these stay different values: {_in_words(twins)}. "
                    "To merge them, use `recode` in a layout.",
                    name,
                )


def _twins(labels: pd.Series) -> list[list[str]]:
    spellings: dict[str, list[str]] = {}
    for label in sorted(labels.dropna().unique()):
        bare = "".join(label.casefold().split())
        whole = re.fullmatch(r"0*(\d+)(\.0+)?", bare)
        spellings.setdefault(whole[1] if whole else bare, []).append(label)
    return [variants for variants in spellings.values() if len(variants) > 1]


def _in_words(twins: list[list[str]]) -> str:
    return listed(" and ".join(map(repr, variants)) for variants in twins)
