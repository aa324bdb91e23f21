"""Which columns may describe a person, judged by their shape, so that results can leave them out.

A column is kept if it describes trials, or puts people in groups that several of them share.
"""

import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, InputWarning, listed, unknown_name
from ambiguity_fit.tables.cells import PLAIN_NUMBER, column_text, is_blank, name_key
from ambiguity_fit.tables.formats.sheets import columns_called
from ambiguity_fit.tables.record import Record
from ambiguity_fit.tables.runs import SCANS
from ambiguity_fit.tasks.schemas import SCHEMAS
from ambiguity_fit.tasks.trials import Trials

LEAST_SHARING = 3  # the fewest people who must share each value of a grouping column
_MOSTLY = 0.2  # the share of rows that a label of trials is on, at least
_MANY_PEOPLE = 5  # text that differs between so many is no group
_OF_A_DESIGN = ("response", "outcomes", "source")
_MANY_VALUES = 10  # with so many values per person, a numeric column describes trials

_HEX = "[0-9a-fA-F]{1,4}"
_EMAIL = r"[^\s@'\"(]{1,64}@[\w.-]+\.[A-Za-z]+"
_IP = rf"\b(?:\d{{1,3}}\.){{3}}\d{{1,3}}\b|\b(?:{_HEX}:){{7}}{_HEX}|\b(?:{_HEX}:)+:[0-9a-fA-F:]+"
_ADDRESS = f"{_EMAIL}|{_IP}"
_DATE = r"\b\d{4}[-/._]\w{1,3}[-/._]\d{1,2}|\b\d{1,2}[-/. ]\w{1,9}[-/. ]\d{4}\b"
_PATH = r"^(?:/\w|~/|\\\\|[A-Za-z]:[\\/]|\w+://)"
_TELLING = f"{_ADDRESS}|{_DATE}|{_PATH}"
# Several people may share a postcode or a year of birth, which still helps to find them.
_TELLING_NAME = re.compile(
    r"mail|address|birth|phone|post_?code|latitude|longitude|surname|(first|last|full|user)_?name"
    r"|(^|_)(ip|dob|zip|lat|lon|lng|name)$"
)
# Events files need these, even where one person alone has a value.
_OF_THE_SCAN = ("onset", "duration", "run", "session", "ses", "visit", "task", *SCANS)


def holds_addresses(text: pd.Series) -> bool:
    """Whether any cell has an e-mail or IP address."""
    return bool(text.drop_duplicates().str.contains(_ADDRESS).any())


def is_personal(name: str, column: pd.Series, subject: pd.Series) -> bool:
    """Whether a column may say something about one person, or a few."""
    # Finite numbers hold no address, date or path, and are much quicker to compare than text.
    is_numeric = column.dtype.kind in "iuf" and not np.isinf(column).any()
    cells = column if is_numeric else column_text(column)
    filled = cells.notna() if is_numeric else ~is_blank(cells)
    pairs = pd.DataFrame({"subject": subject, "cell": cells})[filled].drop_duplicates()
    if pairs.empty:
        return False
    sharing, variety = pairs["cell"].value_counts(), pairs["subject"].value_counts()
    if name_key(name) in _OF_THE_SCAN:
        return not is_numeric and bool(sharing.index.str.contains(_TELLING).any())
    if _is_timestamp(column) or (not is_numeric and sharing.index.str.contains(_TELLING).any()):
        return True
    changes = variety.median() > 1
    if not changes and _TELLING_NAME.search(name_key(name)):
        return True
    if changes and (is_numeric or sharing.index.str.fullmatch(PLAIN_NUMBER).all()):
        trials = subject[filled].value_counts()
        if (variety >= (trials.loc[variety.index] / 2).clip(upper=_MANY_VALUES)).mean() >= 0.5:
            return False
        # If nearly all values are shared, a rare one (such as a stray key code) is not personal.
        if sharing[sharing >= LEAST_SHARING].sum() / len(pairs) >= 0.9:
            return False
    # With one or two subjects, only what changes within them can be shown to describe trials.
    # Text on a few of their rows is a remark.
    is_regular = changes and (is_numeric or filled.mean() >= _MOSTLY)
    needed = min(LEAST_SHARING, subject.nunique()) if is_regular else LEAST_SHARING
    return bool(sharing.min() < needed)


def _is_timestamp(column: pd.Series) -> bool:
    """Whether numbers count the seconds, or their thousandths, from 1970 to a time after 2000."""
    numbers = column.dropna() if column.dtype.kind in "iuf" else column[:0]
    units = (1e9, 1e12, 1e15, 1e18)
    return len(numbers) > 0 and any(numbers.between(x, 4 * x).all() for x in units)


def screened_design(
    table: pd.DataFrame, task: str, used: Iterable[str], has_answers: bool
) -> pd.DataFrame:
    """Return a trial list without what may describe a person, unless a model has `used` it."""
    others = table.columns.drop([*SCHEMAS[task].columns, *_OF_A_DESIGN, *used], errors="ignore")
    rows = table.reset_index(drop=True)
    if has_answers or "subject" in table:  # then it may be somebody's data
        subject = rows.get("subject", pd.Series("", rows.index))
        found = [name for name in others if is_personal(name, rows[name], subject)]
    else:
        found = [
            k for k in others if _is_timestamp(rows[k]) or holds_addresses(column_text(rows[k]))
        ]
    return _without(table, found, "trial list")


def screened_people(table: pd.DataFrame) -> pd.DataFrame:
    """Return people to simulate without what names them. Their numbers and groups are wanted."""

    def names_them(name: str) -> bool:
        text = column_text(table[name])
        text = text[~is_blank(text)]
        is_own = (
            table[name].dtype.kind not in "iufb" and text.is_unique and len(text) >= _MANY_PEOPLE
        )
        is_telling = _TELLING_NAME.search(name_key(name)) or text.str.contains(_TELLING).any()
        return bool(is_own or is_telling or _is_timestamp(table[name]))

    return _without(table, list(filter(names_them, table.columns.drop("subject"))), "people")


def _without(table: pd.DataFrame, names: list[str], noun: str) -> pd.DataFrame:
    if names:
        said = f"Left out of the {noun}, as they may describe a person: {listed(names, 40)}."
        warnings.warn(said, InputWarning, stacklevel=2)
    return table.drop(columns=names)


def shareable(
    trials: Trials, used: Iterable[str] = (), carry: Collection[str] | str = ()
) -> Trials:
    """Return trials without what may describe a person, unless it is `used` or to be carried.

    The record then names the columns that were withheld, and no folder.
    """
    table, record = trials.numbered, trials.record
    carried = list(record.carried)
    for name in [carry] if isinstance(carry, str) else carry:
        if not (headers := columns_called(name, list(table))):
            hint = " An earlier fit left it out, so read the data again."
            unknown = unknown_name("column", name, table)
            raise InputError(f"--carry: {unknown}{hint if name in record.withheld else ''}")
        carried += headers
    others = table.columns.drop([*SCHEMAS[trials.task].columns, *used, *carried], errors="ignore")
    subject = pd.Series(pd.factorize(table["subject"])[0])
    withheld = [name for name in others if is_personal(name, table[name], subject)]
    scans = [name for name in withheld if name_key(name) in _OF_THE_SCAN]  # which files need
    scans = [name for name in scans if not holds_addresses(column_text(table[name]))]
    withheld = [name for name in withheld if name not in scans]
    kept, notes = trials.table.drop(columns=withheld), record.notes
    for name in scans:
        order = pd.Series(pd.factorize(table[name])[0]).mask(table[name].isna())
        kept[name] = order.groupby(subject).transform(_counted_from_one).array
        notes += (f"{name} held dates or paths, so results number each person's {name}s instead.",)
    cautions = record.warnings
    if holds_addresses(table["subject"]):
        cautions += (
            "Subjects' ids look like e-mail or IP addresses, and every result holds the ids. "
            "Before you share it, give them other ids. In a wide file, use @row.",
        )
    record = replace(
        _anonymous(replace(record, notes=notes, warnings=tuple(dict.fromkeys(cautions))), withheld),
        withheld=tuple(dict.fromkeys([*record.withheld, *withheld])),
        carried=tuple(dict.fromkeys(carried)),
    )
    return Trials(trials.task, kept, record)


def _counted_from_one(values: pd.Series) -> pd.Series:
    codes = pd.Series(pd.factorize(values)[0] + 1, values.index, "Int64")
    return codes.mask(values.isna())


def without_values(record: Record) -> Record:
    """Remove the values of a layout's conditions, which may be why one person was left out."""

    def reason(text: str) -> str:
        return re.sub(r"^(.+?) is .*", r"by the column \1", text, flags=re.DOTALL)

    left_out = tuple(replace(gap, reason=reason(gap.reason)) for gap in record.left_out)
    marked = r"^(Marked \S+ trials? missed): (.+?) is .*"
    notes = tuple(re.sub(marked, r"\1, by the column \2.", text) for text in record.notes)
    return replace(record, left_out=left_out, notes=notes)


def _anonymous(record: Record, withheld: list[str]) -> Record:
    """Remove folders, addresses, asides and the values of withheld columns from a record."""
    folders = sorted(record.folders, key=len, reverse=True)
    in_front = re.compile(
        rf"(?<![^\s(])(?:{'|'.join(map(re.escape, folders))})" if folders else "$^"
    )

    def plain(text: str) -> str:
        return re.sub(_ADDRESS, "(an address)", in_front.sub("", text))

    record = without_values(record)
    of_withheld = tuple(f"In {name!r}, " for name in withheld)
    return replace(
        record,
        files=tuple(map(plain, record.files)),
        left_out=tuple(
            replace(gap, file=plain(gap.file), reason=plain(gap.reason)) for gap in record.left_out
        ),
        notes=tuple(plain(text) for text in record.notes if text not in record.asides),
        warnings=tuple(plain(text) for text in record.warnings if not text.startswith(of_withheld)),
        remarks=tuple((plain(text), on) for text, on in record.remarks if on not in withheld),
        empty=tuple(map(plain, record.empty)),
        asides=(),
        folders=(),
    )
