"""Reading sheets in parts that share a header, and leaving out the runs that hold no trial."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from statistics import median

import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.finding import report_copies
from ambiguity_fit.tables.formats.headers import Wanted
from ambiguity_fit.tables.formats.opening import is_often_derived
from ambiguity_fit.tables.formats.sheets import Sheet
from ambiguity_fit.tables.layouts.layout import Source
from ambiguity_fit.tables.layouts.mapping import map_columns
from ambiguity_fit.tables.record import Dropped, LeftOut, Log, spans_of
from ambiguity_fit.tables.rows import ANSWER, LINE, PLACE, Rows
from ambiguity_fit.tables.schema import Schema
from ambiguity_fit.tables.sources import Opened, together, wanted_by
from ambiguity_fit.tables.words import AMOUNT, as_text, of_amounts, ranked

type Check = Callable[[Rows, Schema], Rows]

_FEW_ROWS = 5


def as_given(rows: Rows, schema: Schema) -> Rows:
    """The check of a trial list, whose rows stay as they are."""
    return rows


def read_parts(
    opened: Opened, schema: Schema, words: Sequence[str], check: Check, log: Log
) -> list[Rows]:
    """Map and check together the sheets that share a source, a header and a decimal mark."""
    groups: dict[tuple, Opened] = {}
    for source, sheet in opened:
        if len(sheet.rows.frame):
            shape = (id(source), frozenset(sheet.rows.frame.columns), sheet.marks)
            groups.setdefault(shape, []).append((source, sheet))
    parts, read, failed, answers, given = [], [], [], [], []
    tidy_columns: dict[tuple[int, frozenset[str]], str] = {}
    for group in groups.values():
        (source, first), own = group[0], Log()
        for _, sheet in group:
            own.add(sheet.log)
        rows = Rows(pd.concat([sheet.rows.frame for _, sheet in group], ignore_index=True))
        try:
            mapped_as = as_text(schema) if words else schema
            rows, before = map_columns(rows, first.marks, source, mapped_as, own)
            if len(rows.frame):
                answers.append(rows.frame[[PLACE, LINE, ANSWER]])
                checked = partial(_checked, source=source, schema=schema, check=check, log=own)
                parts.append(_by_kind(rows.without(ANSWER), words, schema, first.marks, checked))
                tidy_columns[id(source), frozenset(rows.columns) & set(schema.columns)] = rows.file
        except InputError as error:
            failed.append((group, error))
            continue
        log.add(own)
        given.append(before.assign(by=[tuple(source.filtered_by)] * len(before)))
        places = set(rows.frame[PLACE].unique())
        read += [(source, sheet) for _, sheet in group if sheet.place in places]
    _refuse_unless_aborted(failed, read, schema, log)
    if not parts:
        bare = [sheet.place.name for _, sheet in opened if sheet.rows.frame.empty]
        said = [f"{listed(bare)} has no rows under its header."] if bare else []
        if groups:
            said.append("No trial is left.")
        said += [f"Rows were left out: {entry.reason}." for entry in log.left_out]
        raise InputError(" ".join(dict.fromkeys([*said, *log.warnings, *log.notes])))
    _record_files(opened, read, log)
    kept = pd.concat(answers, ignore_index=True)
    _count_dropped([each for each in given if len(each)], kept, parts, log)
    if len({id(source) for source, _ in read}) > 1:
        _refuse_reading_twice(Rows(kept))
        _forget_rows_that_were_read(parts, log)
    for (one, fewer), (other, more) in permutations(tidy_columns, 2):
        if one == other and fewer < more:
            log.warnings.append(
                f"{tidy_columns[one, fewer]} lacks {listed(map(repr, sorted(more - fewer)))}, "
                f"which {tidy_columns[other, more]} has. Check that the default is right for it."
            )
    return parts


def is_stub(sheet: Sheet, usual_rows: float) -> bool:
    """Whether a sheet has only a few rows, where a whole run has many."""
    return len(sheet.rows.frame) <= _FEW_ROWS and len(sheet.rows.frame) < usual_rows / 2


def _by_kind(
    rows: Rows, words: Sequence[str], schema: Schema, marks: str, checked: Callable[..., Rows]
) -> Rows:
    """Check the trials that have amounts apart from those that have words, and keep their order."""
    if not (words and len((amounts := of_amounts(rows, words, schema, marks)).frame)):
        return checked(rows, words)
    frames = [checked(amounts, ()).frame.assign(**{AMOUNT: "yes"})]
    if len(rest := rows.frame.drop(index=amounts.frame.index)):
        frames.append(checked(replace(rows, frame=rest), words).frame)
    order = {place: position for position, place in enumerate(rows[PLACE].unique())}
    frame = pd.concat(frames).sort_values(
        [PLACE, LINE], key=lambda x: x.map(order) if x.name == PLACE else x, ignore_index=True
    )
    return replace(rows, frame=frame)


def _checked(
    rows: Rows, words: Sequence[str], source: Source, schema: Schema, check: Check, log: Log
) -> Rows:
    part = check(ranked(rows, words, schema) if words else rows, schema)
    if source.lists and not schema.collapse:
        raise InputError(f"[lists] is for lotteries, and these are {schema.task} trials.")
    # Outcomes that are words have no prices, so lists of them are never looked for.
    if schema.collapse and check is not as_given and (source.lists or not words):
        part = schema.collapse(part, source.lists, log)
    if words:
        schema.check_worded(part)
    return part


def _refuse_unless_aborted(
    failed: list[tuple[Opened, InputError]], read: Opened, schema: Schema, log: Log
) -> None:
    """Raise one error for all sheets that could not be read, but for those that hold no trial."""
    errors: dict[str, InputError] = {}
    # A whole run says more about what is wrong with a layout than an aborted one.
    for group, error in sorted(failed, key=lambda pair: -len(pair[0][0][1].rows.columns)):
        source = group[0][0]
        whole = [sheet for used, sheet in read if used is source]
        if errors and not whole:  # with nothing to judge by, these may be aborted runs
            continue
        holds_none = _test_for_no_trial(source, whole, schema, log)
        sheets = [sheet for _, sheet in group if not holds_none(sheet)]
        if sheets:  # they were read as one, so the error may be about any or all of them
            alike = f" (or one of {len(sheets) - 1} with its columns)" if len(sheets) > 1 else ""
            said = " ".join([str(error), *sheets[0].log.notes])
            errors[sheets[0].place.name + alike] = InputError(said)
    if errors:
        raise together(errors)


def _test_for_no_trial(
    source: Source, whole: list[Sheet], schema: Schema, log: Log
) -> Callable[[Sheet], bool]:
    """Return a test of whether a sheet holds no trial, judged beside the `whole` runs.

    It must lack all their answer columns or all their stimulus columns. That is not enough, since
    its columns may only have other names, so it must also have no other column, or be tiny.
    """
    spelt = {header for sheet in whole for header in sheet.rows.columns}
    headers = set(map(name_key, spelt))
    answers, stimuli = (_headers_for(kind, source, schema) for kind in ("response", "number"))
    logged = [kind for kind in (answers, stimuli) if any(map(kind, spelt))]
    usual_rows = median([len(sheet.rows.frame) for sheet in whole] or [0])
    endings = {sheet.path.suffix for sheet in whole if sheet.path}

    def holds_none(sheet: Sheet) -> bool:
        own, path = sheet.rows.columns, sheet.path
        if all(any(map(kind, own)) for kind in logged):
            return False
        if {name_key(header) for header in own if not header.startswith("@")} <= headers:
            if any(map(answers, own)) and len(sheet.rows.frame) >= usual_rows / 2:
                log.warnings.append(f"{sheet.place.name} has answers, but not what was offered.")
            return True
        is_foreign = bool(path and is_often_derived(path) and path.suffix not in endings)
        is_foreign &= not any(map(answers, own))
        return not any(map(stimuli, own)) and (is_foreign or is_stub(sheet, usual_rows))

    return holds_none


def _headers_for(kind: str, source: Source, schema: Schema) -> Wanted:
    names = schema.named(kind)
    rules = {name: rule for name, rule in source.columns.items() if name_key(name) in names}
    wide = source.wide if kind == "response" else {}
    return wanted_by(Source.model_construct(columns=rules, wide=wide), names)


def _count_dropped(
    given: list[pd.DataFrame], kept: pd.DataFrame, parts: list[Rows], log: Log
) -> None:
    """Record the people and answers that no source has read, for the methods of a paper."""
    if not given:
        return
    answers = pd.concat(given).drop_duplicates(list(kept.columns))
    keys = [
        pd.MultiIndex.from_arrays([x[PLACE].map(id), x[LINE], x[ANSWER]]) for x in (answers, kept)
    ]
    is_lost = ~keys[0].isin(keys[1])
    staying = {*answers["subject"][~is_lost]}
    staying |= {who for part in parts if "subject" in part for who in part["subject"].unique()}
    if len(lost := answers[is_lost]):
        stays = lost["subject"].isin(staying)
        columns = tuple(dict.fromkeys(name for by in lost["by"].unique() for name in by))
        log.dropped.append(Dropped(columns, lost["subject"][~stays].nunique(), int(stays.sum())))


def _refuse_reading_twice(answers: Rows) -> None:
    if (again := answers.frame.duplicated()).any():
        raise InputError(
            f"{answers.where(again)}: more than one [[source]] of the layout reads these answers, "
            "which would count them twice. Give each source its own `files`, `sheet` or [keep]."
        )


def _forget_rows_that_were_read(parts: list[Rows], log: Log) -> None:
    """Where two sources share a sheet, each may read what the other leaves out."""
    taken = defaultdict(set)
    for part in parts:
        for place, lines in part.frame.groupby(PLACE, sort=False)[LINE]:
            taken[place.name].update(lines)

    def unread(gap: LeftOut) -> LeftOut:
        lines = {line for first, last in gap.spans for line in range(first, last + 1)}
        return gap if gap.trials else replace(gap, spans=spans_of(lines - taken[gap.file]))

    log.left_out = [gap for gap in map(unread, log.left_out) if gap.spans]


def _record_files(opened: Opened, read: Opened, log: Log) -> None:
    places = {sheet.place for _, sheet in read}
    paths = list(dict.fromkeys(s.path for _, s in opened if s.path and s.place in places))
    log.files += map(str, paths)
    log.empty = sorted([*log.empty, *(s.place.name for _, s in opened if s.place not in places)])
    report_copies(paths, log)
    if doubtful := [copy for first, copy in log.copies.items() if first not in log.files]:
        log.warnings.append(
            "These files were not read, as they seemed to be copies of files that then gave no "
            f"trial: {listed(doubtful, 20)}. To read them, name them under `files` in a layout."
        )
    used = {id(source) for source, _ in read}
    for sheet in {id(source): sheet for source, sheet in opened if id(source) not in used}.values():
        log.warnings.append(f"No trial is left of {sheet.place.name}, or of files like it.")
