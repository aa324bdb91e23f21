"""Opening a file in whichever format its ending names."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.formats.headers import Wanted
from ambiguity_fit.tables.formats.matlab import read_matlab
from ambiguity_fit.tables.formats.sheets import NoTable, Sheet, check_size, sheet_from_frame
from ambiguity_fit.tables.formats.statistical import read_r, read_stata_or_spss
from ambiguity_fit.tables.formats.text import JSON_ENDINGS, ending_of, read_text, unpacked
from ambiguity_fit.tables.formats.workbooks import read_workbook
from ambiguity_fit.tables.formats.ztree import ZTREE_LINE
from ambiguity_fit.tables.rows import Place

type Reader = Callable[[Path, str, Wanted], list[Sheet]]

_SAVE = "Save the trials as CSV."
# How each kind of file begins, what it is, and either its endings or what to do with it.
_SIGNATURES: list[tuple[bytes, str, list[str] | str]] = [
    (rb"PK\x03\x04.*opendocument\.spreadsheet", "an OpenDocument workbook", [".ods"]),
    (rb"PK\x03\x04.*(xl/|Content_Types|docProps|_rels)", "an Excel workbook", [".xlsx", ".xlsm"]),
    (rb"PK\x03\x04", "a zip archive", "Unpack it, and give the folder."),
    (rb"\xd0\xcf\x11\xe0", "an Excel 97 workbook, or one with a password", [".xls"]),
    (rb"PAR1\x15", "a Parquet file", [".parquet"]),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", [".mat"]),
    (rb"<stata_dta>|[n-s][\x01\x02]\x01\x00", "a Stata file", [".dta"]),
    (rb"\$FL[23]@", "an SPSS file", [".sav", ".zsav"]),
    (
        rb"RD[ABX][23]\s|[XB]\n\x00{3}|A\s+[23]\s+\d{6}\s+\d{6}\s",
        "an R file",
        [".rds", ".rdata", ".rda"],
    ),
    (rb"\x00{12}\xc2\xea\x81\x60", "a SAS file", _SAVE),
    (rb"\x80[\x02-\x05]", "a Python pickle", _SAVE),
    (rb"%PDF-", "a PDF document", _SAVE),
    (rb"(?i:\s*<(!doctype html|html|\?xml|table))", "a web page or XML", _SAVE),
    (rb"version https://git-lfs|/annex/objects/", "only a pointer", "Fetch the data first."),
]


def read_sheets(path: Path, label: str, wanted: Wanted) -> list[Sheet]:
    """Every table in a file, which messages call `label`. An unknown ending means text."""
    try:
        check_size(label, size=path.stat().st_size)
        return _reader_for(path, label)(path, label, wanted)
    except InputError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {label}: {error.strerror}.") from None
        raise InputError(
            f"Cannot read {label} as a {path.suffix or 'text'} file ({error}). "
            "Is it damaged, locked with a password, or in another format than its ending says?"
        ) from error


def is_known(path: Path) -> bool:
    return path.suffix.lower() in READERS or READERS.get(ending_of(path)) is read_text


def table_noun(path: Path) -> str:
    """Return what the program that wrote a file calls each of its tables."""
    nouns: dict[Reader, str] = {read_workbook: "sheet", read_r: "data frame", read_matlab: "struct"}
    return nouns.get(READERS.get(path.suffix.lower(), read_text), "table")


def is_often_derived(path: Path) -> bool:
    """Whether such a file, beside an experiment's own, is often a copy, a setting or a result."""
    return path.suffix.lower() in (".gz", *_OFTEN_DERIVED)


def _reader_for(path: Path, label: str) -> Reader:
    """Return the reader for a file's ending, unless its first bytes show it to be another kind."""
    ending, start = path.suffix.lower(), unpacked(path, 2_000)
    reader = READERS.get(ending, read_text)
    if not start:
        raise NoTable(f"{label} is empty.")
    for signature, kind, endings in _SIGNATURES:
        if re.match(signature, start, re.DOTALL):
            # A workbook's parts may come in any order, so it can look like any zip archive.
            is_zipped = kind == "a zip archive" and ending in (".xlsx", ".xlsm", ".ods")
            if is_zipped or (isinstance(endings, list) and ending in endings):
                return reader
            fix = endings if isinstance(endings, str) else f"Give it the ending {endings[0]}."
            fix = "Unpack it first." if ending == ".gz" else fix
            raise InputError(f"Cannot read {label}: it is {kind}. {fix}")
    if re.match(ZTREE_LINE, start.decode("utf-8-sig", "replace")):
        return read_text
    is_text = start[:2] in (b"\xff\xfe", b"\xfe\xff") or not re.search(rb"[\x00-\x08]", start)
    if is_text and reader is not read_text and ending != ".por":  # which is text
        raise InputError(
            f"Cannot read {label}: it is plain text, whatever its ending says. Give it the ending "
            ".csv or .txt."
        )
    return reader


def _read_parquet(path: Path, label: str, wanted: Wanted) -> list[Sheet]:
    import pyarrow.parquet as pq

    check_size(label, rows=pq.read_metadata(path).num_rows)
    return [sheet_from_frame(pd.read_parquet(path), Place(label, "row"))]


_OFTEN_DERIVED: dict[str, Reader] = {
    **dict.fromkeys([".dta", ".sav", ".zsav", ".por"], read_stata_or_spss),
    **dict.fromkeys([".rds", ".rdata", ".rda"], read_r),
    **dict.fromkeys(JSON_ENDINGS, read_text),
}
READERS: dict[str, Reader] = {
    **dict.fromkeys([".csv", ".tsv", ".txt", ".dat"], read_text),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".ods"], read_workbook),
    ".mat": read_matlab,
    ".parquet": _read_parquet,
    **_OFTEN_DERIVED,
}
