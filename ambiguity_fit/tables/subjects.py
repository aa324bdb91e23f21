"""Who is who: rows that were pasted twice, the participants table, and exclusion rules."""

from collections.abc import Mapping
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
from ambiguity_fit.tables.record import Exclusion, Log
from ambiguity_fit.tables.rows import LINE, PLACE, Rows
from ambiguity_fit.tables.runs import TRAITS
from ambiguity_fit.tables.schema import SUBJECT, Schema, resembles
from ambiguity_fit.tables.sources import open_file, open_frame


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
        keys = {*map(name_key, id_names), *TRAITS}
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
