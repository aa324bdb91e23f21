"""Every task, by the name that Trials and agents use."""

from importlib import import_module

from ambiguity_fit.arguments import TASK_FOLDERS
from ambiguity_fit.tasks.base import Task

TASKS: dict[str, Task] = {k: import_module(f"ambiguity_fit.{k}.task").TASK for k in TASK_FOLDERS}
# The kind of response that each name of an answer stands for, in every task that has it.
KINDS = {name: answer.kind for task in TASKS.values() for name, answer in task.responses.items()}
