"""From a lab's files to a checked trial table."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from ambiguity_fit.arguments import TASK_FOLDERS
from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.tables import cells, spelling, subjects
from ambiguity_fit.tables.advice import for_a_trial_list
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.formats.headers import count_wanted
from ambiguity_fit.tables.formats.records import RESULT
from ambiguity_fit.tables.formats.sheets import Sheet
from ambiguity_fit.tables.layouts.ignoring import columns_fitting, warn_of_unknown_ignores
from ambiguity_fit.tables.layouts.layout import Rule, Source, built_in_for, load_layout, validated
from ambiguity_fit.tables.record import Log
from ambiguity_fit.tables.rows import LINE, PLACE, Rows
from ambiguity_fit.tables.runs import RUN, check_runs, with_first_visits, with_runs_numbered
from ambiguity_fit.tables.schema import Schema, lookalike, require
from ambiguity_fit.tables.sources import (
    FILE,
    ROW,
    Data,
    Opened,
    frame_lines,
    open_sources,
    wanted_by,
)
from ambiguity_fit.tables.words import checked_words, ordered_words, worded, words_in_column
from ambiguity_fit.tasks.parts import as_given, read_parts
from ambiguity_fit.tasks.personal import screened_design, screened_people
from ambiguity_fit.tasks.schemas import TIDY_NAMES, schema_of, unrecognisable
from ambiguity_fit.tasks.trials import Trials

_SUMMARY = r"(grand )?(total|sum|mean|average|median)s?:?"


def read(
    data: Data,
    layout: PathLike | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    constants: Mapping[str, object] | None = None,
    participants: PathLike | pd.DataFrame | None = None,
    exclude: Mapping[str, float] | None = None,
    ignore: Iterable[str] | str = (),
    sheet: str | None = None,
    task: str | None = None,
    outcomes: Sequence[str] | str = (),
) -> Trials:
    """Read and check one study's trials. The other arguments override the layout.

    Args:
        data: A file, a folder, several of either, or a DataFrame.
        layout: The name of a built-in layout, or a TOML file.
        columns: Your name for each tidy column, as in {"subject": "sub"}.
        constants: One value for a whole tidy column, as in {"p": 0.5}.
        participants: A table with one row per subject, whose columns are joined by id.
        exclude: The largest share allowed under each rule, as in {"missed": 0.2}.
        ignore: Columns to leave out of the table, by name or by a pattern with `*`.
        sheet: Which of a file's tables holds the trials: a sheet, struct or data frame.
        task: The kind of experiment. By default, the one whose columns the data have.
        outcomes: If outcomes are words, all of them from worst to best. A DataFrame that has them
            as an ordered Categorical needs none.

    Raises:
        InputError: If the data cannot be read without guessing.
    """
    study, log = load_layout(layout), Log()
    sources = study.sources(_overrides(columns or {}, constants or {}, ignore, sheet))
    besides = None if isinstance(participants, pd.DataFrame) else participants
    opened = open_sources(data, sources, TIDY_NAMES, log, besides)
    # The first file may be an aborted run, with few of the columns.
    source, fullest = max(opened, key=lambda pair: _known_columns(*pair))
    if layout is None:
        _suggest_built_in(source, fullest)
    schema = schema_of(task or study.task, [*fullest.rows.columns, *source.columns])
    for name in () if schema.is_open else constants or {}:
        if name_key(name) not in schema.columns and f"ref_{name_key(name)}" not in schema.columns:
            raise InputError(unknown_name("tidy column", name, schema.columns))
    order = outcomes if len(outcomes) else study.outcomes or ordered_words(data, schema.worded)
    words = checked_words(order if len(order) else _given_order(opened), schema)
    scores = {} if participants is None else _take_scores_of_people(opened)
    parts = read_parts(opened, schema, words, _tidy, log)
    _refuse_joining_by_position(parts)
    rows = schema.join(_joined(parts, opened, schema, log))
    rules = (item for source in sources for item in source.columns.items())
    rows = with_runs_numbered(rows, {name for name, rule in rules if RUN in rule.source})
    rows = with_first_visits(rows, schema, log)
    check_runs(rows, schema, log)
    subjects.warn_of_pasted_trials(rows, schema, log)
    if participants is not None:
        id_names = ["subject", "participant_id", *_subject_headers(sources)]
        unwanted = [name for source in sources for name in source.ignore]
        rows = subjects.join_participants(
            rows, participants, id_names, unwanted, scores, schema, log
        )
    warn_of_unknown_ignores(log)
    limits = {name_key(rule): limit for rule, limit in {**study.exclude, **(exclude or {})}.items()}
    rows = subjects.exclude_subjects(rows, limits, schema, log)
    if not schema.answered(rows.frame).any():
        raise InputError(f"Every trial in {rows.file} is missed: there is no answer to fit.")
    _warn(rows, parts, schema, log)
    return Trials(schema.task, _indexed_as(data, _table(rows, schema, words), rows), log.record())


def as_trials(data: Trials | Data, task: str) -> Trials:
    """Return trials for an agent of this task. Those of another task are refused later."""
    return data if isinstance(data, Trials) else read(data, task=unrecognisable(task))


def read_design(
    data: PathLike | pd.DataFrame,
    task: str = TASK_FOLDERS[0],
    words: Sequence[str] = (),
    keep_index: bool = False,
    used: Iterable[str] | None = (),
) -> pd.DataFrame:
    """Read a trial list for the simulator: tidy columns, with `subject` optional and no answers.

    The column `response` of the result says which kind of answer each row calls for. Columns
    that may describe a person are left out, unless a model has `used` them. With None, all stay,
    which is for lists that are never written anywhere.
    """
    schema, log = schema_of(task), Log()
    try:
        opened = open_sources(data, [Source()], TIDY_NAMES, log)
        words = words or ordered_words(data, schema.worded)
        words = words or checked_words(_given_order(opened), schema)
        rows = _joined(read_parts(opened, schema, words, as_given, log), opened, schema, log)
        if "subject" in rows:
            _check_subject(rows, schema)
        has_answers = bool(schema.answered(rows.frame).any())
        rows = schema.design(rows)
    except InputError as error:
        raise InputError(for_a_trial_list(str(error))) from None
    table = _table(rows, schema, words)
    table = table if used is None else screened_design(table, task, used, has_answers)
    return _indexed_as(data, table, rows) if keep_index else table


def read_people(data: PathLike | pd.DataFrame) -> pd.DataFrame:
    """Read a table of people for the simulator: an id in `subject`, and any other columns."""
    rows = subjects.people_rows(data, ["subject", "participant_id"], Log())
    others = {name: cells.typed(rows[name]) for name in rows.without("subject").columns}
    table = pd.DataFrame({"subject": rows["subject"], **others}).reset_index(drop=True)
    return screened_people(table)


def _known_columns(source: Source, sheet: Sheet) -> int:
    return count_wanted(sheet.rows.columns, wanted_by(source, TIDY_NAMES))


def _given_order(opened: Opened) -> Sequence[str] | str:
    return words_in_column(sheet for _, sheet in opened) or ()


def _take_scores_of_people(opened: Opened) -> dict[str, Rule]:
    """Take out the rules for sums and means whose items no file of trials has."""
    headers = list({header for _, sheet in opened for header in sheet.rows.columns})
    return {
        name: source.columns.pop(name)
        for source, _ in opened
        for name, rule in list(source.columns.items())
        if rule.items and not (source.join or any(columns_fitting(k, headers) for k in rule.items))
    }


def _overrides(
    columns: Mapping[str, str],
    constants: Mapping[str, object],
    ignore: Iterable[str] | str,
    sheet: str | None,
) -> Source:
    if both := set(map(name_key, columns)) & set(map(name_key, constants)):
        raise InputError(f"{listed(both)} is given both a column and a constant. Choose one.")
    rules: dict[str, object] = {name: {"from": header} for name, header in columns.items()}
    rules |= {name: {"value": cells.cell_text(value)} for name, value in constants.items()}
    given = {"columns": rules, "ignore": ignore if isinstance(ignore, str) else list(ignore)}
    return validated(Source, given if sheet is None else {**given, "sheet": sheet}, "the options")


def _suggest_built_in(source: Source, sheet: Sheet) -> None:
    """Point to a built-in layout that fits, since it also sets constants that the file lacks."""
    if name := built_in_for(sheet.rows.columns):
        given = {name_key(column) for column in [*source.columns, *sheet.rows.columns]}
        unset = [
            f"{column}={rule.value}"
            for column, rule in load_layout(name).columns.items()
            if rule.value is not None and column not in given
        ]
        if unset or not source.columns:
            sets = f", which also sets {listed(unset)}. If yours differs, give it with --set"
            raise InputError(
                f"{sheet.place.name} has the columns of a built-in layout. "
                f"Add --layout {name}{sets if unset else ''}."
            )


def _tidy(rows: Rows, schema: Schema) -> Rows:
    _check_subject(rows, schema)
    return schema.tidy(rows)


def _check_subject(rows: Rows, schema: Schema) -> None:
    require(rows, "subject", schema.columns, "For one file per person, use --column subject=@file.")
    rows.refuse(
        rows["subject"] == "",
        "subject",
        "Each trial needs an id. Fill it in on every row. (pandas reads the id NA as a blank "
        "unless it is given keep_default_na=False.)",
    )
    summaries = rows.frame[rows["subject"].str.fullmatch(_SUMMARY, case=False)]
    lines = summaries.groupby([PLACE, "subject"], sort=False)[LINE].transform("nunique")
    rows.refuse(
        rows.frame.index.isin(summaries.index[lines == 1]),
        "subject",
        "That looks like a summary row, not a person. Delete it, or leave it out with [drop] in "
        "a layout. If it is an id, give the ids a `prefix`.",
    )
    header = lookalike(rows, "subject", schema.columns)
    if header and rows.origins.get("subject") == repr(FILE):
        ids = rows[header].mask(rows[header] == "").groupby(rows["subject"])
        rows.refuse(
            ids.transform("nunique").between(2, ids.transform("size") / 2),
            header,
            "The file is read as one person, but these look like the ids of several. "
            f"If they are, add --column subject={header}. If not, add --ignore {header}.",
        )


def _refuse_joining_by_position(parts: list[Rows]) -> None:
    counted = (repr(ROW), repr(RESULT))
    numbered = [part.frame for part in parts if part.origins.get("subject") in counted]
    if numbered:
        rows = Rows(pd.concat(numbered, ignore_index=True).drop_duplicates(["subject", PLACE]))
        rows.refuse(
            rows["subject"].duplicated(),
            "subject",
            "That is a row number, which another file has too, and people are never matched by "
            "position. Use a column of ids, or give each file a [[source]] with its own `prefix`.",
        )


def _joined(parts: list[Rows], opened: Opened, schema: Schema, log: Log) -> Rows:
    """All parts in input order, with one spelling for each header and each label."""
    headers: dict[str, str] = {}
    frames = []
    for part in parts:
        by_key = {name_key(name): name for name in part.columns}
        renames = {name: headers.setdefault(key, name) for key, name in by_key.items()}
        renames = {old: new for old, new in renames.items() if new not in part}
        frames.append(part.frame.rename(columns=renames))
    frame = pd.concat(frames, ignore_index=True)
    if len(parts) > 1:
        order = {sheet.place: position for position, (_, sheet) in enumerate(opened)}
        if len(order) < len(opened):  # sources share a sheet
            frame = frame.sort_values(LINE, kind="stable")
        frame = frame.sort_values(
            PLACE, key=lambda p: p.map(order), kind="stable", ignore_index=True
        )
    labels = [name for name in schema.named("label") if name in frame]
    rows = Rows(frame, parts[0].origins if len(parts) == 1 else {})
    # Both options of a trial draw on the same labels.
    for name in dict.fromkeys(name.removeprefix("ref_") for name in labels):
        alike = pd.concat({side: frame[side] for side in (name, f"ref_{name}") if side in labels})
        alike = spelling.unified(alike.rename(name), log)
        rows = rows.assign(**{side: alike[side] for side in alike.index.unique(0)})
    return rows


def _subject_headers(sources: list[Source]) -> list[str]:
    rules = [item for source in sources for item in source.columns.items()]
    return [header for name, rule in rules if name_key(name) == "subject" for header in rule.source]


def _warn(rows: Rows, parts: list[Rows], schema: Schema, log: Log) -> None:
    overall = schema.warnings(rows.frame)
    log.warnings += overall
    # One miscoded source can hide among sound ones.
    kept = rows["subject"].unique()
    for part in parts if len(parts) > 1 and not overall else []:
        frame = part.frame[part["subject"].isin(kept)]
        log.warnings += [
            f"In {part.file} and files like it: {text}" for text in schema.warnings(frame)
        ]
    spelling.warn_of_near_twins(rows, schema, log)


def _table(rows: Rows, schema: Schema, words: Sequence[str]) -> pd.DataFrame:
    frame = rows.frame.drop(columns=[PLACE, LINE])
    tidy = {name: frame[name] for name in schema.columns if name in frame}
    carried = {name: cells.typed(frame[name]) for name in frame if name not in tidy}
    return worded(pd.DataFrame(tidy | carried), words, schema)


def _indexed_as(data: Data, table: pd.DataFrame, rows: Rows) -> pd.DataFrame:
    """Give each trial the label that its row had in a DataFrame, if it had a row to itself."""
    if not isinstance(data, pd.DataFrame) or not rows[LINE].is_unique:
        return table
    positions = pd.Index(frame_lines(data)).get_indexer(rows[LINE])
    # A name that is also a column's would make pandas refuse to group by it.
    labels = data.index[positions]
    return table.set_axis(labels.set_names([None] * labels.nlevels))
