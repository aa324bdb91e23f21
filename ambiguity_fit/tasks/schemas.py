"""Every task's table. Reading needs only these, and so starts without loading any model."""

from collections.abc import Iterable
from importlib import import_module

from ambiguity_fit.arguments import TASK_FOLDERS
from ambiguity_fit.errors import InputError, unknown_name
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.schema import Schema

SCHEMAS: dict[str, Schema] = {
    name: import_module(f"ambiguity_fit.{name}.table").SCHEMA for name in TASK_FOLDERS
}
TIDY_NAMES = {name for schema in SCHEMAS.values() for name in schema.columns}

# Lottery files have columns called round, step or n too, so these say nothing about the task.
_COMMON_HEADERS = {"subject", "round", "step", "n", "payoff"}


def schema_of(task: str | None, headers: Iterable[str] = ()) -> Schema:
    """The named task's schema or, with no name, the one that knows most of the headers."""
    if task is None:
        keys = {name_key(header) for header in headers} - _COMMON_HEADERS
        return max(SCHEMAS.values(), key=lambda schema: len(keys & set(schema.columns)))
    if task not in SCHEMAS:
        raise InputError(unknown_name("task", task, SCHEMAS))
    return SCHEMAS[task]


def unrecognisable(task: str) -> str | None:
    """Return a task's name if a reader has to be told it."""
    return task if SCHEMAS[task].is_open else None
