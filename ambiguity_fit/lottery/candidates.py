"""The candidates of an adaptive session, which travel with its answers in one cell."""

import base64
import json
import zlib
from functools import lru_cache

import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.lottery.columns import AMOUNTS, CANDIDATES, COLUMNS, bets, label
from ambiguity_fit.tables.rows import Rows

_FORMAT = "v1:"
_MOST_CHARACTERS = 120_000  # Python's CSV reader takes no longer cell than 131,072
_MOST_UNPACKED = 20_000_000
_WAY_OUT = f"To plan the fit from the trials that were shown, add --ignore {CANDIDATES}."


def packed(candidates: pd.DataFrame) -> str:
    """Return a trial list as text: its columns as JSON, compressed by zlib, in Base64."""
    columns = candidates.astype(object).where(candidates.notna(), None).to_dict("list")
    text = base64.b64encode(zlib.compress(json.dumps(columns, default=str).encode(), 9)).decode()
    if len(text) > _MOST_CHARACTERS:
        raise InputError(
            "The candidates are too varied to be stored with the answers. Give fewer of them, or "
            "round their numbers."
        )
    return _FORMAT + text


@lru_cache(maxsize=16)
def _unpacked(text: str) -> pd.DataFrame:
    compressed = base64.b64decode(text.removeprefix(_FORMAT), validate=True)
    return pd.DataFrame(json.loads(zlib.decompressobj().decompress(compressed, _MOST_UNPACKED)))


def candidates_in(table: pd.DataFrame) -> pd.DataFrame:
    """Return the candidates of a table's adaptive sessions, in the table's own columns."""
    texts = sorted(set(label(table, CANDIDATES).unique()) - {""}) if CANDIDATES in table else []
    if not texts:
        return table.iloc[:0]
    lists = []
    for text in texts:
        candidates, shown = _unpacked(text), table[table[CANDIDATES] == text].iloc[0]
        # What was not among the candidates, such as the id or a counterbalanced colour, is
        # borrowed from a trial that was shown.
        borrowed = {name: shown[name] for name in table if name not in candidates}
        for name in borrowed.keys() & {"bet_on", "ref_bet_on"}:
            borrowed[name] = min(set(label(table, name)) - {""}, default=None)
        lists.append(candidates.assign(**borrowed)[table.columns])
    kinds = {k: table[k].dtype for k in table if k in COLUMNS and table[k].dtype.kind not in "iub"}
    return pd.concat(lists, ignore_index=True).astype(kinds)


def with_candidates(table: pd.DataFrame) -> pd.DataFrame:
    """Return the trials that were shown, and then all that could have been."""
    candidates = candidates_in(table)
    return pd.concat([table, candidates], ignore_index=True) if len(candidates) else table


def is_adaptive(table: pd.DataFrame) -> pd.Series:
    """Whether each trial is that of a subject who had an adaptive session."""
    return table["subject"].isin(table["subject"][label(table, CANDIDATES) != ""])


def check_candidates(rows: Rows) -> None:
    """Refuse a list that is damaged, or whose colours are no longer those of the trials."""
    texts = label(rows.frame, CANDIDATES)
    for text in set(texts.unique()) - {""}:
        try:
            _unpacked(text)[["p_low", "p_high", "prize", "ref_prize"]]
        except (ValueError, KeyError, zlib.error):
            where = Rows(rows.frame).where(texts == text)
            raise InputError(
                f"{where}: column {CANDIDATES!r} is damaged, or is from a later release. A "
                f"spreadsheet may have cut it short. {_WAY_OUT}"
            ) from None
    offered = with_candidates(rows.frame.drop(columns=AMOUNTS, errors="ignore"))
    if (bets(offered).groupby("urn")["bet_on"].nunique() > 2).any():
        raise InputError(
            f"The colours in 'bet_on' are not those of the adaptive candidates. {_WAY_OUT}"
        )
