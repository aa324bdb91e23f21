"""Who is who: ids that recur across files, the participants table, and exclusion rules."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

import pandas as pd

from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.files import PathLike
from ambiguity_fit.tables import cells
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.formats.records import RESULT
from ambiguity_fit.tables.formats.sheets import columns_called
from ambiguity_fit.tables.layouts.ignoring import ignored_columns
from ambiguity_fit.tables.layouts.layout import Rule, Source
from ambiguity_fit.tables.layouts.rules import apply_rule
from ambiguity_fit.tables.layouts.scores import items_of, scored
from ambiguity_fit.tables.record import Exclusion, Log, counted
from ambiguity_fit.tables.rows import LINE, PLACE, Rows
from ambiguity_fit.tables.schema import SUBJECT, Schema, resembles
from ambiguity_fit.tables.sources import open_file, open_frame

# Columns that, by differing between two files, say that one person was tested more than once.
_OCCASIONS = ("session", "visit", "run", "block", "task", "acq", "dir", "condition", "trial")
# BIDS fields that tell a subject's scans apart. Two versions of one scan have the same answers.
SCANS = ("acq", "ceagent", "rec", "dir")
_TRAITS = ("sex", "gender", "age", "group")


def check_recurring_ids(rows: Rows, schema: Schema, log: Log) -> None:
    """Refuse an id in two files when it may be two people, or one person counted twice."""
    visits = rows.frame[["subject", PLACE]].drop_duplicates()
    recurring = visits["subject"][visits["subject"].duplicated()]
    if recurring.empty:
        return
    stimuli = [name for name in schema.named("label", "number") if name in rows]
    answers = [name for name in schema.named("response") if name in rows]
    occasions = [name for name in rows.columns if name_key(name).startswith(_OCCASIONS)]
    occasions = [name for name in occasions if not name_key(name).endswith(("time", "onset"))]
    traits = [name for name in rows.columns if name_key(name) in _TRAITS]
    frame = rows.frame[rows["subject"].isin(recurring)]
    scans = [name for name in SCANS if name in rows]
    frame = frame[list(dict.fromkeys(["subject", PLACE, *occasions, *scans, *traits]))].assign(
        offered=pd.util.hash_pandas_object(frame[stimuli], index=False),
        answered=pd.util.hash_pandas_object(frame[stimuli + answers], index=False),
    )
    files: dict[str, list[tuple[str, dict[str, set]]]] = {}
    for (subject, place), trials in frame.groupby(["subject", PLACE], sort=False):
        seen = {name: set(trials[name].dropna().tolist()) - {""} for name in frame.columns[2:]}
        files.setdefault(subject, []).append((place.name, seen))
    conflicts, twice = [], []
    for subject, appearances in files.items():
        for (file, first), (other_file, second) in combinations(appearances, 2):
            differing = {
                k for k in first if first[k] and second[k] and first[k].isdisjoint(second[k])
            }
            conflicts += [f"{name} of {subject!r}" for name in traits if name in differing]
            same_answers = first["answered"] == second["answered"]
            is_other_scan = not same_answers and any(first[k] != second[k] for k in scans)
            if differing.isdisjoint([*occasions, "offered"]) and not is_other_scan:
                twice.append((subject, file, other_file, same_answers))
    if twice:
        raise _same_trials_twice(twice)
    log.notes.append(
        f"Joined the trials of {counted(len(files), 'subject')} from more than one file, by id."
    )
    if conflicts:
        log.warnings.append(
            f"Files disagree about the {listed(dict.fromkeys(conflicts))}. "
            "Is each of these ids one person?"
        )


def _same_trials_twice(pairs: list[tuple[str, str, str, bool]]) -> InputError:
    (subject, file, other_file, same_answers), *rest = pairs
    overlap = f"Subject {subject!r} is in both {file} and {other_file}, on the same trials"
    start = (
        f"{overlap} with the same answers. If one file repeats the other, leave it out."
        if same_answers
        else f"{overlap} with different answers. If these are two people, give each file a "
        "[[source]] with its own subject `prefix` in a layout."
    )
    others = listed((f"{who!r} in {one} and {other}" for who, one, other, _ in rest), 50)
    return InputError(
        f"{start} If one person was tested twice, add --column run=@file. If a run was aborted and "
        f"begun again, move it away.{f' The same goes for {others}.' * bool(rest)}"
    )


def warn_of_pasted_trials(rows: Rows, schema: Schema, log: Log) -> None:
    """Warn of rows pasted twice. Trials recur by design, but not with the same number or timing."""
    carried = [name for name in rows.columns if name not in schema.columns]
    if not carried:
        return
    # An index that numbers the rows of the whole table would make every copy look new.
    counters = [name for name in carried if _is_counter(rows[name], rows[PLACE])]
    carried = [name for name in carried if name not in counters]
    answered = rows.frame.loc[schema.answered(rows.frame), rows.without(*counters).columns]
    again = answered.duplicated()
    once = answered[~again]
    suspects = again.groupby(answered["subject"], sort=False).mean().loc[lambda share: share > 0.25]
    if len(suspects) and any(once.duplicated(["subject", name]).mean() < 0.1 for name in carried):
        copies = again & answered["subject"].isin(suspects.index)
        where = rows.where(copies.reindex(rows.frame.index, fill_value=False))
        log.warnings.append(
            f"{where}: these rows repeat earlier ones in every column. "
            f"Were the trials of {listed(suspects.index)} put in twice?"
        )


def _is_counter(text: pd.Series, place: pd.Series) -> bool:
    is_whole = text.head(100).str.fullmatch("[0-9]+").all()
    return bool(is_whole) and not pd.concat([text, place], axis=1).duplicated().any()


def join_participants(
    rows: Rows,
    participants: PathLike | pd.DataFrame,
    id_names: list[str],
    ignore: list[str],
    scores: Mapping[str, Rule],
    schema: Schema,
    log: Log,
) -> Rows:
    """Add a per-subject table's columns by id. Its id column is the first of `id_names` it has."""
    people = people_rows(participants, id_names, log, scores)
    people = people.without(*ignored_columns(ignore, people.without("subject").columns, log))
    people = Rows(people.frame.drop_duplicates(people.columns))
    problem = "That id has several rows, which disagree. Give each person one row."
    people.refuse(people["subject"].duplicated(keep=False), "subject", problem)
    ids = people["subject"]
    subjects = pd.Index(rows["subject"].unique())
    if not ids.isin(subjects).any():
        ids = ids.str.removeprefix("sub-")  # BIDS has it in this table but not in the id
    if not ids.isin(subjects).any():
        raise InputError(
            f"No id in {people.file} ({listed(ids, 4)}) is a subject of the trials "
            f"({listed(subjects, 4)}). Ids are text, and must be spelt alike: 007 is not 7."
        )
    if len(absent := subjects[~subjects.isin(ids)]):
        log.add_remark(
            f"Subjects not in {people.file}, whose columns from it are blank: {listed(absent, 50)}."
        )
    if len(extra := ids[~ids.isin(subjects)]):
        log.add_aside(f"In {people.file} but without trials: {listed(extra, 50)}.")
    joined = {}
    for name in people.without("subject").columns:
        if name_key(name) in schema.columns:
            raise InputError(f"{people.file} has a column {name!r}, which belongs with the trials.")
        values = rows["subject"].map(people[name].set_axis(ids)).astype("str").fillna("")
        header = next(iter(columns_called(name, rows.columns)), name)
        if header in rows:
            ours = rows[header].fillna("")
            differs = (ours != values) & ~cells.is_blank(ours) & ~cells.is_blank(values)
            differs &= cells.parse_numbers(ours, ".") != cells.parse_numbers(values, ".")
            rows.refuse(differs, header, f"{people.file} says otherwise. Mend or rename one.")
            values = values.mask(cells.is_blank(values), ours)
        joined[header] = values
    return rows.assign(**joined)


def people_rows(
    participants: PathLike | pd.DataFrame,
    id_names: list[str],
    log: Log,
    scores: Mapping[str, Rule] | None = None,
) -> Rows:
    """A table about people, with their ids in `subject`, and `scores` in place of their items."""
    if isinstance(participants, pd.DataFrame):
        sheet = open_frame(participants, "the participants table")
    else:
        keys = {*map(name_key, id_names), *_TRAITS}
        [(sheet, _)] = open_file(Path(participants), Source(), lambda h: name_key(h) in keys, log)
    log.left_out += sheet.log.left_out
    log.warnings += sheet.log.warnings
    rows = sheet.rows
    if rows.frame.empty:
        raise InputError("The participants table has no rows.")
    named = [header for name in id_names for header in columns_called(name, rows.columns)]
    alike = [header for header in rows.columns if resembles(header, "subject", SUBJECT)]
    if not named and len(alike) != 1:
        raise InputError(
            f"{rows.file} needs a column of ids called 'subject'. "
            f"Columns found: {rows.header_in_words()}."
        )
    header = (named or alike)[0]
    rows.refuse(rows[header] == "", header, "Each row needs an id.")
    made, used = {}, [header, RESULT]
    for name, rule in (scores or {}).items():
        made[name] = apply_rule(*scored(name, rule, rows, sheet.marks, log), None, False)
        used += items_of(rule.items, rows, name)
    others = rows.without(*used).columns
    carried = {name: cells.with_decimal_points(rows.worded(name), sheet.marks) for name in others}
    return Rows(rows.frame[[PLACE, LINE]].assign(**carried | made, subject=rows.worded(header)))


def exclude_subjects(rows: Rows, limits: Mapping[str, float], schema: Schema, log: Log) -> Rows:
    """Leave out each subject whose share of failed trials is above a rule's limit."""
    rules = {"missed": lambda table: pd.Series(~schema.answered(table), table.index)}
    rules |= schema.failures
    for rule, limit in limits.items():
        if rule not in rules:
            raise InputError(unknown_name("exclusion rule", rule, rules))
        if not 0 <= limit < 1:
            raise InputError(
                f"The limit for {rule!r} is {limit:g}. It is a share from 0 to below 1: "
                "0.2 excludes subjects above 20%."
            )
        shares = rules[rule](rows.frame).groupby(rows["subject"], sort=False).mean()
        if shares.isna().all():
            hint = " Mark them with a column 'catch_answer'." if rule == "catch" else ""
            raise InputError(f"The data have no trials to test the rule {rule!r} on.{hint}")
        if len(untested := shares.index[shares.isna()]):
            log.notes.append(f"Kept, with no trial to test {rule!r} on: {listed(untested)}.")
        above = shares[shares > limit + 1e-12]
        log.excluded += [Exclusion(who, rule, float(share), limit) for who, share in above.items()]
        if above.empty:
            log.notes.append(f"Nobody is above the limit of {limit:g} for {rule!r}.")
    excluded = rows["subject"].isin({entry.subject for entry in log.excluded})
    if excluded.all():
        raise InputError("The exclusion rules exclude every subject. Check the coding and limits.")
    return rows.leave_out(excluded, "excluded subjects", log)
