"""Text files: their bytes and encoding, and whether they hold JSON, z-Tree's tables or cells."""

import bz2
import gzip
import lzma
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.formats.delimited import read_delimited
from ambiguity_fit.tables.formats.headers import Wanted
from ambiguity_fit.tables.formats.records import read_json
from ambiguity_fit.tables.formats.sheets import MOST_BYTES, NoTable, Sheet, check_size
from ambiguity_fit.tables.formats.ztree import ZTREE_LINE, read_ztree

JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r'[\s\[\]]*+\{\s*"|\s*\[\s*\]\s*$')
_PACKED: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def unpacked(path: Path, most: int = MOST_BYTES + 1) -> bytes:
    """Return a file's first bytes, after any compression is undone."""
    with path.open("rb") as file:
        start = file.read(8)
    opener = next((own for mark, own in _PACKED.items() if start.startswith(mark)), open)
    with opener(path, "rb") as file:
        data: bytes = file.read(most)
    if len(data) > MOST_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MOST_BYTES / 1e6:,.0f} MB.")
    return data


def ending_of(path: Path) -> str:
    """Return the ending that names a file's format, which is .csv for trials.csv.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_text(path: Path, label: str, wanted: Wanted) -> list[Sheet]:
    text, encoding = _decoded(unpacked(path), label)
    if ending_of(path) in JSON_ENDINGS or _JSON_START.match(text):  # JATOS saves JSON as .txt
        sheets = read_json(text, label, wanted)
    else:
        check_size(label, rows=text.count("\n") - 1)
        sheets = (read_ztree if re.match(ZTREE_LINE, text) else read_delimited)(text, label, wanted)
    for sheet in sheets if not encoding.startswith(("utf", "ascii")) else ():
        sheet.log.notes.append(
            f"{label} was read as {encoding}. If accents look wrong, save it as UTF-8."
        )
    return sheets


def _decoded(data: bytes, label: str) -> tuple[str, str]:
    from bs4 import UnicodeDammit  # slow to import, and a saved fit needs no text file

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if not text.strip():
        raise NoTable(f"{label} is empty.")
    if "\0" in text:
        raise InputError(
            f"{label} is not a text file. Save it as CSV in UTF-8, or give it the ending of its "
            "format, such as .xlsx, .dta or .mat."
        )
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    return text, decoded.original_encoding or "utf"
