"""The text of a starter layout. Only what the files or their program make sure is in force."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables import cells
from ambiguity_fit.tables.formats.records import RESULT
from ambiguity_fit.tables.formats.sheets import Sheet, columns_called
from ambiguity_fit.tables.layouts.layout import BUILT_IN, Source, built_in_for
from ambiguity_fit.tables.layouts.list_cells import unpack
from ambiguity_fit.tables.layouts.wide import lengthen
from ambiguity_fit.tables.record import Log, counted
from ambiguity_fit.tables.rows import LABEL, LINE, PLACE, Rows
from ambiguity_fit.tables.schema import SUBJECT, Schema, without_window
from ambiguity_fit.tables.sources import FILE, open_sources
from ambiguity_fit.tasks.personal import holds_addresses, is_personal
from ambiguity_fit.tasks.schemas import TIDY_NAMES, schema_of
from ambiguity_fit.tasks.starter.platforms import platform_of
from ambiguity_fit.tasks.starter.shapes import file_patterns, shapes_of
from ambiguity_fit.tasks.starter.suggestions import (
    BY_NAME,
    families_in,
    holds_lists,
    is_like,
    rules_for,
)
from ambiguity_fit.tasks.starter.text import array, distinct, key, quoted

_INTRODUCTION = """\
# A starter layout. Lines that begin with # are not in force, as the data cannot confirm them.
# Complete and uncomment those that apply, then check the result with:
#     ambiguity-fit tidy DATA --layout THIS_FILE
"""
_LISTS = """
# For price lists that are logged as the row of the switch, put under the columns:
# ce = {{ from = "YOURS", switch = "row", values = [2, 4, 6, 8] }}
# If the choices are the rows of price lists, or the steps of bisections, add this line:
# [{table}lists]"""
_EXCLUSION = """
# To leave out subjects above a share of bad trials. No rule applies unless you give it.
# [exclude]
"""
_USUAL_FILTERS = {
    "keep": [],
    "drop": ['YOUR_COLUMN = ["practice"]'],
    "missed": ["YOUR_COLUMN = { above = 10 }"],
}
_ONLINE_ID = r"(?i)(.*\.)?(prolific_?p?id|worker_?id|sona_?id|run_?id)"
_MOST_SHOWN = 80


def starter_layout(data: Sequence[Path], sheet: str | None = None, task: str | None = None) -> str:
    """The text of a commented TOML layout, from the headers and values of the data."""
    log = Log()
    opened = [own for _, own in open_sources(data, [Source(sheet=sheet)], TIDY_NAMES, log)]
    if not (filled := [own for own in opened if len(own.rows.frame)]):
        raise InputError("The data have no rows under their header.")
    schema = schema_of(task, [header for own in filled for header in own.rows.columns])
    shapes = shapes_of(filled, lambda own: len(_of_the_task(own.rows.columns, schema)))
    if len(shapes) == 1 and (name := built_in_for(shapes[0][0].rows.columns)):
        text = BUILT_IN[name].read_text(encoding="utf-8")
        return f"# These columns have a built-in layout, copied below: use --layout {name}\n{text}"
    lines = [_INTRODUCTION]
    if empty := len(log.empty) + len(opened) - sum(map(len, shapes)):
        lines.append(f"# Not described, as they seem to hold no trial: {counted(empty, 'file')}.")
    notes = [note for note in [*log.notes, *shapes[0][0].log.notes] if note not in log.asides]
    lines += [f"# {note}" for note in dict.fromkeys(notes) if not any(str(p) in note for p in data)]
    lines.append(f"{'' if task else '# '}task = {quoted(schema.task)}")
    lines += [f"sheet = {quoted(sheet)}"] if sheet else []
    for sheets in shapes:
        others = [own for shape in shapes if shape is not sheets for own in shape]
        if others:
            patterns = file_patterns(sheets, others)
            lines += ["", "# Delete this source if its files are not of the task.", "[[source]]"]
            unknown = '# files = ["?"]  # their names, with * for any text'
            lines.append(f"files = {array(patterns)}" if patterns else unknown)
        lines += _source(sheets, schema, "source." if others else "")
    rules = "".join(f"# {rule} = 0.2\n" for rule in ["missed", *schema.failures])
    # TOML allows no control character, even in a comment.
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", " ", "\n".join([*lines, _EXCLUSION + rules]))


def _of_the_task(
    headers: list[str], schema: Schema, kinds: Sequence[str] = ("number", "response")
) -> list[str]:
    tidy = [item for item in schema.columns.items() if item[1].kind in kinds]
    return [h for h in without_window(headers) if any(is_like(h, *item) for item in tidy)]


def _stacked(sheets: list[Sheet], skip: int = 0) -> pd.DataFrame:
    return pd.concat([sheet.rows.frame[skip:] for sheet in sheets], ignore_index=True).fillna("")


def _source(sheets: list[Sheet], schema: Schema, table: str) -> list[str]:
    platform = platform_of(frame := _stacked(sheets), sheets)
    lines = ["", *(f"# {line}" for line in platform.about)] if platform.about else []
    if platform.extra_header_rows:
        lines.append(f"extra_header_rows = {platform.extra_header_rows}")
        frame = _stacked(sheets, platform.extra_header_rows)
    if frame.empty:
        raise InputError("The data have no rows under their header.")
    if platform.ignore:
        lines.append(f"ignore = {array(platform.ignore)}")
    if path := next((s.path for s in sheets if s.path and "study_result_" in str(s.path)), None):
        lines.append("# JATOS has a folder for each run. To take its number as the subject:")
        lines.append(f"# files = {quoted(f'study_result_{{subject}}/*/{path.name}')}")
    rows, marks = Rows(frame), sheets[0].marks
    headers = [
        header
        for header in rows.columns
        if not (header.startswith("@") or re.fullmatch(platform.own, header))
        and header not in platform.ignore
    ]
    ids = [h for h in headers if is_like(h, "subject", SUBJECT) or re.fullmatch(_ONLINE_ID, h)]
    subject = _subjects(frame, [platform.subject] if platform.subject else ids, headers)
    # Where each person has several rows, numbered columns are seldom trials.
    is_wide = frame.groupby(subject).size().median() <= 2
    families = families_in(headers) if is_wide and not platform.wide else {}
    wide = {name: [pattern] for name, pattern in platform.wide.items()}
    wide = wide or _wide_answers(families, frame, schema)

    hidden = _personal(frame, headers, ids, subject, schema)
    if not platform.wide:
        lines += _listing(rows, headers, families, hidden, marks)
    # Rules are suggested for the columns as they will be once these steps are uncommented.
    with suppress(InputError):
        if lists := [own for own in _of_the_task(headers, schema) if holds_lists(frame[own])]:
            lines += ["", "# If each item in these cells is a trial:", f"# unpack = {array(lists)}"]
            rows = unpack(rows, lists, marks, Log())
        if wide:
            lines += _wide_lines(wide, bool(platform.wide), table)
            taken = (own for name in wide for own in columns_called(name, rows.columns))
            rows = lengthen(rows.without(*taken), wide, Log())
            headers = [own for own in rows.columns if own in headers or own in wide]
            people = rows[platform.subject] if platform.subject else rows[LINE]
            hidden |= _personal(rows.frame, list(wide), ids, people, schema)
    if platform.wide:
        shown = [
            own for own in headers if own in wide or not re.match(r"\w+\.([2-9]|\d\d+)\.", own)
        ]
        lines += _listing(rows, shown, {}, hidden, marks)
    pressed = platform.answers or list(wide) * (not platform.wide)
    lines += ["", f"[{table}columns]", f"# subject: {SUBJECT.meaning}"]
    lines += _subject_rules(rows, ids, platform.subject)
    lines += _rules(
        rows.frame[[own for own in headers if own not in ids]], hidden, pressed, schema, marks
    )
    lines += [_LISTS.format(table=table)] if schema.collapse else []
    lines += ["", "# To leave out rows, or to mark time-outs that were logged as answers:"]
    filters = dict(platform.filters)
    blank = rows.frame[_of_the_task(headers, schema, ["number"])] == ""
    screens = blank.all(axis=1)
    for header in [own for own in blank if screens.any() and blank[own].equals(screens)][:1]:
        said = f'{key(header)} = ""  # {counted(screens.sum(), "row")} with no stimulus'
        filters["drop"] = [said, *filters.get("drop", [])]
    for title, usual in _USUAL_FILTERS.items():
        if conditions := filters.get(title) or usual:
            lines += [f"# [{table}{title}]", *(f"# {line}" for line in conditions)]
    return lines


def _subjects(frame: pd.DataFrame, ids: list[str], headers: list[str]) -> pd.Series:
    """Return whose each row probably is."""
    if ids:
        return frame[ids[0]]
    runs = frame.groupby([PLACE, *frame.filter([RESULT])], sort=False).ngroup()
    if runs.nunique() > 1 and runs.nunique() < len(frame):
        return runs
    # People's rows usually come in blocks. If no column has blocks, each row is a person.
    counts = frame[headers].nunique()
    in_blocks = (frame[headers] != frame[headers].shift()).sum() == counts
    counts = counts[in_blocks & counts.between(2, len(frame) / 2)]
    return frame[counts.idxmax()] if len(counts) else pd.Series(frame.index)


def _personal(
    frame: pd.DataFrame, headers: list[str], ids: list[str], subject: pd.Series, schema: Schema
) -> set[str]:
    """The columns whose values a starter must not copy, since layouts are shared."""
    tidy = {name: column for name, column in schema.columns.items() if column.kind != "id"}

    def is_hidden(name: str) -> bool:
        if name in ids:
            return True
        if frame[name].str.fullmatch("-?[0-9]?|-99").all():  # codes for answers
            return False
        if any(is_like(name, *item) for item in tidy.items()):
            return holds_addresses(frame[name])
        # With no ids to go by, a column that never changes may be one person's own.
        return is_personal(name, frame[name], subject) or (not ids and frame[name].nunique() == 1)

    return set(filter(is_hidden, headers))


def _listing(
    rows: Rows, headers: list[str], families: dict[str, list[str]], hidden: set[str], marks: str
) -> list[str]:
    """Describe each column, and each large family of columns in one line."""
    groups = {members[0]: members for members in families.values() if len(members) > 2}
    grouped = {header for members in groups.values() for header in members[1:]}
    shown = [header for header in headers if header not in grouped]
    lines = ["", f"# {counted(len(rows.frame), 'row')}, with these columns:"]
    for header in shown[:_MOST_SHOWN]:
        members = groups.get(header, [header])
        title = header if len(members) == 1 else f"{header} to {members[-1]} ({len(members)})"
        lines.append(f"#     {title}: {_values(rows, members, marks, hidden.issuperset(members))}")
    return lines + (
        [f"#     and {len(shown) - _MOST_SHOWN} more"] if len(shown) > _MOST_SHOWN else []
    )


def _values(rows: Rows, headers: list[str], marks: str, is_hidden: bool) -> str:
    text = pd.concat([rows[header] for header in headers])
    values = distinct(text)
    numbers = cells.parse_numbers(values, marks)
    labels = dict(zip(rows[headers[0]], rows.frame.get(LABEL + headers[0], ()), strict=False))
    if len(values) and (is_hidden or (headers[1:] and len(values) > 12 and numbers.isna().any())):
        kind = ("different " if len(values) > 1 else "") + (
            "number" if numbers.notna().all() else "text"
        )
        shown = f"{counted(len(values), kind)}, not shown"
    elif len(values) > 6 and numbers.notna().all():
        shown = f"numbers from {numbers.min():g} to {numbers.max():g}"
    else:
        said = {own: f" ({quoted(label[:30])})" for own, label in labels.items() if label}
        shown = listed((quoted(value[:30]) + said.get(value, "") for value in values), 6)
    blanks = int(cells.is_blank(text).sum())
    return "; ".join(filter(None, [shown, f"{blanks:,} blank" if blanks else ""]))


def _wide_answers(
    families: dict[str, list[str]], frame: pd.DataFrame, schema: Schema
) -> dict[str, list[str]]:
    """Return the patterns of the families with two answers or, if there is none, of the largest."""
    responses = schema.named("response")
    sizes = {k: len(distinct(pd.concat(map(frame.get, own)))) for k, own in families.items()}
    if two := [pattern for pattern, size in sizes.items() if 1 <= size <= 2]:
        return {responses[-1]: two}
    largest = max(families, key=lambda pattern: len(families[pattern]), default=None)
    return {responses[-1 if sizes[largest] <= 3 else 0]: [largest]} if largest else {}


def _wide_lines(wide: dict[str, list[str]], are_rounds: bool, table: str) -> list[str]:
    advice = [
        "# If each of these columns is a trial, rename the fields after what they hold, as in",
        "# {amount}. Each field becomes a column. If it only numbers the problem, add a [join].",
        "# The name before = says what kind of answer they hold.",
    ]
    return [
        "",
        *(["# To give each round a row:"] if are_rounds else advice),
        f"# [{table}wide]",
        *(f"# {key(name)} = {array(patterns)}" for name, patterns in wide.items()),
    ]


def _subject_rules(rows: Rows, ids: list[str], known: str) -> list[str]:
    if exact := columns_called("subject", rows.columns):
        return [f"# subject = {quoted(exact[0])}{BY_NAME}"]
    if known:
        return [f"subject = {quoted(known)}"]
    lines = [f"# subject = {quoted(header)}" for header in ids[:3]]
    if RESULT in rows and 1 < rows[RESULT].nunique() < len(rows.frame):
        lines.append(f'# subject = "{RESULT}"  # if each list in the file is one person')
    return lines or [f'# subject = "?"  # or "{FILE}" for the name of the file, or "@row"']


def _rules(
    frame: pd.DataFrame, hidden: set[str], pressed: list[str], schema: Schema, marks: str
) -> list[str]:
    # Other screens have answers too, which may be typed, and which a rule for trials need not know.
    stimuli = _of_the_task(list(frame), schema, ["number"])
    if (is_trial := (frame[stimuli] != "").any(axis=1)).any():
        frame = frame[is_trial]
        hidden = {own for own in hidden if own not in pressed or holds_addresses(frame[own])}
    else:
        hidden = hidden | {own for own in pressed if own in frame and frame[own].nunique() > 4}
    lines = []
    for name, column in schema.columns.items():
        if name != "subject":
            unknown = f'# {name} = "?"' + (
                "  # or { value = ? }" if column.kind == "number" else ""
            )
            lines.append(f"# {name}: {column.meaning}")
            lines += rules_for(name, schema, frame, marks, pressed, hidden) or [unknown]
    return lines
