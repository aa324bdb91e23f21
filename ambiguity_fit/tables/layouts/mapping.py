"""Applying one source of a layout to its sheets, to get columns with tidy names and types."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import pandas as pd

from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.tables import cells
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.currencies import currencies_in
from ambiguity_fit.tables.formats.records import RESULT
from ambiguity_fit.tables.formats.sheets import columns_called
from ambiguity_fit.tables.layouts.codes import by_code_or_label
from ambiguity_fit.tables.layouts.ignoring import columns_fitting, ignored_columns
from ambiguity_fit.tables.layouts.layout import RUN, Condition, Rule, Source
from ambiguity_fit.tables.layouts.list_cells import items_in, number_lists, unpack
from ambiguity_fit.tables.layouts.problems import Problems
from ambiguity_fit.tables.layouts.rules import Cells, apply_rule, constant, find_column, holds
from ambiguity_fit.tables.layouts.scores import scored
from ambiguity_fit.tables.layouts.switches import switch_intervals, written
from ambiguity_fit.tables.layouts.wide import is_stacked, lengthen
from ambiguity_fit.tables.record import Log, counted
from ambiguity_fit.tables.rows import ANSWER, LINE, PLACE, Rows
from ambiguity_fit.tables.schema import Schema, resembles
from ambiguity_fit.tables.sources import FILE, POSITION, ROW

_MOST_STACKED = 1_000_000


@dataclass(frozen=True)
class _Plan:
    """A source's rules, with one added for each tidy column that the file has by name."""

    schema: Schema
    rules: dict[str, Rule]
    # The header that each rule reads. A constant has none.
    headers: dict[str, str]
    marks: str

    def column(self, rows: Rows, name: str, purpose: str) -> Cells:
        """The user's column `name` or, if they have none, the one behind that tidy name."""
        if not columns_called(name, rows.columns):
            name = self.headers.get(name_key(name), name)
        header = find_column(rows, name, purpose)
        return Cells(rows, header, self.marks, exact=header == self.headers.get("subject"))


def map_columns(
    rows: Rows, marks: str, source: Source, schema: Schema, log: Log
) -> tuple[Rows, pd.DataFrame]:
    """Reshape, filter, rename and type rows that share a header. Carried columns stay text.

    Also return the PLACE, LINE, ANSWER and `subject` of each answer before any was left out,
    if some may be.
    """
    ignored = ignored_columns(source.ignore, rows.columns, log)
    used = {name_key(name) for name in source.model_copy(update={"ignore": []}).headers()}
    items = [name for rule in source.columns.values() for name in rule.items]
    used |= {name_key(header) for name in items for header in columns_fitting(name, rows.columns)}
    if source.wide:
        # Only by its whole name can a column be kept out of the stack.
        named = {header for name in source.ignore for header in columns_called(name, ignored)}
        unwanted = (h for h in ignored if h in named or not is_stacked(h, source.wide))
        rows = rows.without(*(header for header in unwanted if name_key(header) not in used))
        rows = lengthen(rows, source.wide, log, schema.named("number"))
    problems = Problems.open(source.join, source, schema.columns, log) if source.join else None
    later = ([POSITION] if POSITION in used else []) + (
        problems.new_columns(rows) if problems else []
    )
    rows = rows.assign(**dict.fromkeys(later, ""))
    ignored += ignored_columns(source.ignore, rows.columns, log)  # now also those that were made
    plan = _plan(rows, marks, source, schema, ignored)
    rows = rows.assign(**{ANSWER: _first_answers(rows, source, plan)})
    given = _given_answers(rows, source, plan) if source.filtered_by else pd.DataFrame()
    rows = _trials(rows, source, plan, later, problems, log)
    made = _make_columns(rows, source, plan, log)
    _refuse_two_currencies(rows, plan)
    items = [header for name in items for header in columns_fitting(name, rows.columns)]
    carried = _carried(rows.without(*ignored, *items), plan, made, log)
    origins = {name: repr(header) for name, header in plan.headers.items() if name != header}
    origins |= {name: "the constant you set" for name, rule in plan.rules.items() if rule.value}
    return Rows(rows.frame[[PLACE, LINE, ANSWER]].assign(**made, **carried), origins), given


def _plan(rows: Rows, marks: str, source: Source, schema: Schema, ignored: list[str]) -> _Plan:
    rules = {_target(name, rule, schema): rule for name, rule in source.columns.items()}
    headers = {
        name: find_column(rows, _first_present(rule.source or [name], rows), f"looking for {name}")
        for name, rule in rules.items()
        if rule.value is None and not rule.items
    }
    read_as = {header: name for name, header in headers.items()}
    free = [header for header in rows.columns if header not in ignored]
    for name in schema.columns:
        hits = [] if name in rules else columns_called(name, free)
        if hits and hits[0] in read_as:
            if {name, read_as[hits[0]]} <= set(schema.named("response")):
                continue  # a trial has one answer, so this can only be a renaming
            raise InputError(
                f"The column {hits[0]!r} of {rows.file} is read as {read_as[hits[0]]}. If it is "
                f"also the tidy column {name!r}, add --column {name}={hits[0]}. "
                f"If not, add --ignore {hits[0]}."
            )
        if any(not rows[other].equals(rows[hits[0]]) for other in hits[1:]):
            raise InputError(
                f"{rows.file} has several columns that read as {name!r}: {listed(hits)}. "
                f"Rename all but one, or choose with --column {name}=YOURS."
            )
        if hits:
            rules[name], headers[name] = Rule(), hits[0]
    return _Plan(schema, rules, headers, marks)


def _first_answers(rows: Rows, source: Source, plan: _Plan) -> pd.Series | int:
    """Return numbers that are equal where two sources would read the same cell of a line."""
    headers = {plan.headers.get(name) for name in plan.schema.named("response")} - {None}
    cell = hash(frozenset(tuple(source.wide.get(str(name), [name])) for name in headers)) // 2
    return cell + rows.frame.groupby([PLACE, LINE], sort=False).cumcount() if source.wide else cell


def _given_answers(rows: Rows, source: Source, plan: _Plan) -> pd.DataFrame:
    counts = pd.Series(0, rows.frame.index)
    lists = [header for name in source.unpack for header in columns_called(name, rows.columns)]
    for name in plan.headers.keys() & plan.schema.named("response"):
        text = rows[plan.headers[name]]
        is_list = plan.headers[name] in lists
        counts = counts.clip(text.map(items_in).map(len) if is_list else 1 - cells.is_blank(text))
    # Other screens have answers too, but no stimulus.
    shown = [plan.headers[name] for name in plan.headers.keys() & plan.schema.named("number")]
    filled = ~rows.frame[shown].apply(cells.is_blank).all(axis="columns") if shown else None
    if filled is not None and filled.any():
        counts *= filled
    rule = plan.rules.get("subject", Rule())
    ids = rows[plan.headers["subject"]] if "subject" in plan.headers else rule.value or ""
    given = rows.frame[[PLACE, LINE, ANSWER]].assign(subject=(rule.prefix or "") + ids)
    given = given.loc[given.index.repeat(counts)]
    return given.assign(
        **{ANSWER: given[ANSWER] + given.groupby(level=0).cumcount() * _MOST_STACKED}
    )


def _first_present(names: list[str], rows: Rows) -> str:
    return next((name for name in names if columns_called(name, rows.columns)), names[0])


def _target(name: str, rule: Rule, schema: Schema) -> str:
    """The name of the column that a rule makes: a tidy one, or one to carry along."""
    key = name_key(name)
    if key in schema.named("response") and (rule.default or rule.value) is not None:
        raise InputError(f"{name} cannot have a constant or a default: answers are never imputed.")
    if key in schema.named("number", "response") and rule.prefix is not None:
        raise InputError(f"{name} is a number, so it cannot have a `prefix`.")
    stated = [tidy for tidy, column in schema.columns.items() if column.edges]
    if rule.switch and key not in stated:
        allowed = " or ".join(stated) or "lotteries"
        raise InputError(f"{name} cannot have a `switch`. It is for {allowed}.")
    if key in schema.columns:
        return key
    for tidy, column in schema.columns.items():
        if not column.allows_near_names and resembles(name, tidy, replace(column, also_called="")):
            raise InputError(unknown_name("tidy column", name, schema.columns))
    return name


def _trials(
    rows: Rows, source: Source, plan: _Plan, later: list[str], problems: Problems | None, log: Log
) -> Rows:
    """Select rows, unpack their lists, and fill in the `later` columns, which are still blank."""
    later = later + [find_column(rows, name, "under `unpack`") for name in source.unpack]
    if not later:
        rows = rows.leave_out(_holds_no_trial(rows, plan), "no trial in them", log)
    # Filter on the existing columns first, so that non-trials are neither unpacked nor counted.
    rows = _select(rows, source, plan, lambda header: header not in later, log)
    if source.unpack and len(rows.frame):
        rows = unpack(rows, source.unpack, plan.marks, log)
        step = rows.frame.groupby([PLACE, LINE, ANSWER], sort=False).cumcount()
        rows = rows.assign(**{ANSWER: rows[ANSWER] + step * _MOST_STACKED})
    if later and len(rows.frame):
        if POSITION in later:
            rows = rows.assign(**{POSITION: _positions(rows, source, plan, log)})
        rows = problems.added_to(rows, plan.marks) if problems else rows
        rows = rows.leave_out(_holds_no_trial(rows, plan), "no trial in them", log)
        rows = _select(rows, source, plan, lambda header: header in later, log)
    if problems and len(rows.frame):
        problems.refuse_unknown(rows, plan.marks)
    return rows


def _positions(rows: Rows, source: Source, plan: _Plan, log: Log) -> pd.Series:
    """Count each subject's rows in each file from 1."""
    keys = [PLACE, *[plan.headers[name] for name in ["subject"] if name in plan.headers]]
    keys += [
        plan.column(rows, name, "under `position_within`").header for name in source.position_within
    ]
    groups = rows.frame.groupby(list(dict.fromkeys(keys)), sort=False)
    if (sizes := groups.size()).nunique() > 1:
        log.warnings.append(
            f"{POSITION} counts to {sizes.max()} for some, and only to {sizes.min()} for others. "
            "A row that is absent or extra shifts all those after it, so check that none is."
        )
    return (groups.cumcount() + 1).astype("str")


def _select(
    rows: Rows, source: Source, plan: _Plan, is_due: Callable[[str], bool], log: Log
) -> Rows:
    """Apply the [keep] and [drop] conditions on the columns for which `is_due` is true."""
    for title, conditions in (("keep", source.keep), ("drop", source.drop)):
        for name, condition in conditions.items():
            if rows.frame.empty:
                break
            column = plan.column(rows, name, f"under [{title}]")
            if not is_due(column.header):
                continue
            met = _meeting(condition, column, title, log)
            if title == "keep":
                rows = rows.leave_out(~met, f"{column.header} is not {condition}", log)
            else:
                rows = rows.leave_out(met, f"{column.header} is {condition}", log)
    return rows


def _meeting(condition: Condition, column: Cells, title: str, log: Log) -> pd.Series:
    if unseen := [value for value in condition.values if value and not column.among([value]).any()]:
        log.add_aside(
            f"[{title}] lists {listed(map(repr, unseen))}, which {column.header!r} never is in "
            f"{column.rows.file}. It is {listed(map(repr, column.text.unique()[:50]), 6)}."
        )
    return holds(condition, column)


def _holds_no_trial(rows: Rows, plan: _Plan) -> pd.Series:
    """Find rows with no stimulus and no answer, such as instruction screens and comments."""
    numeric = plan.schema.named("number", "response")
    read = {header for name, header in plan.headers.items() if name in numeric}
    if len(read) < 2:
        return pd.Series(False, index=rows.frame.index)
    filled = pd.DataFrame({header: ~cells.is_blank(rows[header]) for header in read})
    count = filled.sum(axis="columns")
    # Text alone in the first column is a remark under the table, and does not count.
    first = rows.columns[0]
    if first in read and len(read) > 2 and (count == 1).any():
        count -= filled[first] & cells.parse_numbers(rows[first], ".").isna()
    return count == 0


def _make_columns(rows: Rows, source: Source, plan: _Plan, log: Log) -> dict[str, object]:
    missed = pd.Series(False, index=rows.frame.index)
    for name, condition in source.missed.items() if len(missed) else ():
        column = plan.column(rows, name, "under [missed]")
        met = holds(condition, column)
        log.notes.append(f"Marked {counted(met.sum(), 'trial')} missed: {name} is {condition}.")
        missed |= met
    made: dict[str, object] = {}
    for name, rule in plan.rules.items() if len(missed) else ():
        kind = plan.schema.columns[name].kind if name in plan.schema.columns else "carried"
        is_number = kind in ("number", "response")
        if kind == "list":
            made[name] = _list_column(rows, name, rule, plan)
            continue
        if rule.value is not None:
            made[name] = constant(rule.value, name) if is_number else rule.value
            continue
        if rule.items:
            rule, column = scored(name, rule, rows, plan.marks, log)
        else:
            column = Cells(rows, plan.headers[name], plan.marks, exact=kind == "id")
        if is_number:
            column = replace(column, if_not_a_number=plan.schema.columns[name].if_not_a_number)
        if kind == "response":
            column = column.holding(column.text.mask(missed, ""))
        if is_number and rule.recode is None:
            column = by_code_or_label(name, rule, column, plan.schema.columns[name], log)
        for other, condition in (rule.negate or {}).items():
            _meeting(condition, plan.column(rows, other, "under `negate`"), "negate", log)
        if rule.switch:
            switch = switch_intervals(rule, column)
            low, high = plan.schema.columns[name].edges
            made[low], made[high] = switch["low"], switch["high"]
            made["list_values"] = switch["values"].fillna(made.get("list_values", switch["values"]))
            continue
        purpose = f"looking for the side of {name}"
        side = plan.column(rows, rule.side, purpose) if rule.side else None
        values = apply_rule(rule, column, side, is_number)
        if kind == "carried" and rule.model_fields_set <= {"source", "missing", "default"}:
            values = cells.with_decimal_points(values, plan.marks)
        elif kind == "label":
            values = values.mask(cells.is_blank(values, cells.NO_LABEL))
        made[name] = values
    return made


def _refuse_two_currencies(rows: Rows, plan: _Plan) -> None:
    """Refuse $5 under one header beside 50 cents under another, unless a rule converts one."""
    amounts = {
        unit: f"{cell!r} in {header!r}"
        for name, header in plan.headers.items()
        if name in plan.schema.named("number", "response")
        and (plan.rules[name].recode, plan.rules[name].divide_by) == (None, None)
        for unit, cell in currencies_in(rows[header]).items()
    }
    if len(amounts) > 1:
        raise InputError(
            f"{rows.file} has {' and '.join(amounts.values())}. Give all amounts in one currency, "
            "or convert a column with `divide_by` in a layout."
        )


def _list_column(rows: Rows, name: str, rule: Rule, plan: _Plan) -> pd.Series:
    if rule.value is not None:
        rows = rows.assign(**{name: rule.value})
    column = Cells(rows, plan.headers.get(name, name), plan.marks)
    if rule.negate or rule.items or rule.subtract_from is not None:
        raise InputError(
            f"{name} is a list, so only `divide_by` and `negate = true` can change it."
        )
    plain = rule.model_copy(update={"divide_by": None, "negate": None})
    text = apply_rule(plain, column, None, False)
    which, lists = number_lists(column.holding(text))
    return pd.Series(written([values / rule.divisor for values in lists], which), text.index)


def _carried(rows: Rows, plan: _Plan, made: Iterable[str], log: Log) -> dict[str, pd.Series]:
    """Return the columns that no rule reads, renaming any whose name a rule has taken."""
    taken = {name_key(name) for name in [*plan.rules, *made]}
    carried = {}
    for header in rows.without(
        FILE, ROW, POSITION, RESULT, RUN, ANSWER, *plan.headers.values()
    ).columns:
        name = header
        if name_key(header) in taken:
            name = f"original_{header}"
            log.notes.append(
                f"The file's own column {header!r} was replaced as you asked. It is now {name!r}."
            )
        carried[name] = cells.with_decimal_points(rows.worded(header), plan.marks)
    return carried
