"""Sorting a study's files by their headers, and finding names that tell the shapes apart."""

import re
from collections import defaultdict
from collections.abc import Callable
from statistics import median

from ambiguity_fit.tables.formats.sheets import Sheet
from ambiguity_fit.tables.layouts.patterns import fields_in
from ambiguity_fit.tasks.parts import is_stub

_BIDS_TASK = r"_task-[^_]+_"


def shapes_of(sheets: list[Sheet], likeness: Callable[[Sheet], int]) -> list[list[Sheet]]:
    """Group the sheets of each shape, and leave out aborted runs.

    A run that ended early has only some of the columns. `likeness` counts a sheet's columns that
    may be the task's.
    """
    alike = defaultdict(list)
    for sheet in sheets:
        task = re.search(_BIDS_TASK, _name(sheet))
        alike[task and task[0], frozenset(sheet.rows.columns)].append(sheet)
    shapes: dict[tuple[str | None, frozenset[str]], list[Sheet]] = {}
    for (task_name, headers), members in sorted(alike.items(), key=lambda item: -len(item[0][1])):
        fuller = (
            shape
            for shape in shapes
            if shape[1] == headers or (shape[0] == task_name and headers < shape[1])
        )
        shapes.setdefault(next(fuller, (task_name, headers)), []).extend(members)
    best = max(shapes.values(), key=lambda members: likeness(members[0]))
    usual = median(len(sheet.rows.frame) for sheet in best)
    return sorted(
        (
            members
            for members in shapes.values()
            if likeness(members[0]) >= min(2, likeness(best[0])) > 0
            or not all(is_stub(sheet, usual) for sheet in members)
        ),
        key=lambda members: sheets.index(members[0]) if members is not best else -1,
    )


def file_patterns(sheets: list[Sheet], others: list[Sheet]) -> list[str]:
    """Return patterns, with no piece of an id, that fit these files and none of the others."""
    names = [_name(sheet) for sheet in sheets]
    tasks = sorted({f"*{task}*" for name in names for task in re.findall(_BIDS_TASK, name)})
    stem, _, ending = names[0].lower().rpartition(".")
    words = [word for word in re.split(r"[\W_]+", stem) if word.isalpha()]

    def fits(patterns: list[str], sheet: Sheet) -> bool:
        return any(fields_in(pattern, _name(sheet)) is not None for pattern in patterns)

    for patterns in [tasks, *([f"*{word}*"] for word in reversed(words)), [f"*.{ending}"]]:
        is_exact = all(fits(patterns, own) for own in sheets)
        if is_exact and not any(fits(patterns, other) for other in others):
            return patterns
    return []


def _name(sheet: Sheet) -> str:
    return sheet.path.name if sheet.path else ""
