"""Findings on what a user may have overlooked, in the data or in the Model."""

import re
from collections.abc import Collection

import pandas as pd

from ambiguity_fit.model.plan import Plan
from ambiguity_fit.responses.stated import NO_ANSWER
from ambiguity_fit.results.checks.carried import used_columns
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.tables.cells import name_key
from ambiguity_fit.tables.labels import natural_order
from ambiguity_fit.tasks.registry import TASKS
from ambiguity_fit.tasks.trials import Trials

# Columns that say that people were tested on several occasions, or were treated differently.
_OCCASION = re.compile(
    r"(\w+_)?(visit|ses|sess|session|wave|time_?point|day|stage|cond|condition|treatment|drug|source)"
    r"_?(id|no|nr|num|number|name|type|label)?"
)


def data_findings(
    trials: Trials, observed: pd.DataFrame, plan: Plan, named: Collection[str] = ()
) -> list[Finding]:
    """Return notes on the data. Columns that other findings have `named` are not named again."""
    one_answer = repeat_one_answer(trials, observed)
    figures: dict[str, object] = {"who": one_answer}
    if plan.options.get("sets_unmoved_apart") and "answer_unmoved" in observed:
        apart = observed.loc[observed["answer_unmoved"] != NO_ANSWER, "subject"].unique()
        figures = {"who": list(natural_order({*apart, *one_answer})), "are_apart": True}
    findings = [Finding("one answer", "note", "", figures)] if figures["who"] else []
    parameter = next(iter(plan.parameters))
    # Only trials that bear on the parameter count, since only those can be pooled in its estimate.
    bears = plan.agent.bears_on(plan.topic(parameter), observed)
    table = trials.numbered.loc[observed.index[bears] if bears.any() else observed.index]
    used = [*used_columns(plan), *named]
    for name in table.columns.drop(used, errors="ignore"):
        if _OCCASION.fullmatch(name_key(name)) and table[name].nunique() > 1:
            figures = {
                "within": bool(table[name].groupby(table["subject"]).nunique().max() > 1),
                "parameter": parameter,
            }
            findings.append(Finding("pooled", "note", name, figures))
    if (adaptive := plan.task.is_adaptive(trials.table)).any():
        count = trials.table["subject"][adaptive].nunique()
        findings.append(Finding("adaptive", "note", "", {"count": count}))
    missed = trials.missed()
    if missed.any():
        counts = missed[missed > 0].sort_values(ascending=False, kind="stable")
        findings.append(Finding("missed trials", "note", "", {"counts": counts.to_dict()}))
    if silent := natural_order(set(missed.index) - set(plan.subjects)):
        findings.append(Finding("no answers", "note", "", {"who": list(silent)}))
    return findings


def repeat_one_answer(trials: Trials, observed: pd.DataFrame) -> list[str]:
    """Return subjects who repeat one answer, as typed or as a position on the scale.

    A subject is not listed if a neutral person would also give one answer to all their trials.
    """
    task, repeaters = TASKS[trials.task], set()
    shares = pd.DataFrame({"given": observed["answer"], "neutral": task.neutral_answers(observed)})
    table = trials.numbered.loc[observed.index]
    typed = shares.apply(lambda share: task.as_answered(table, observed["response"], share))
    for answers in (shares, typed):
        groups = answers.round(9).groupby([observed["subject"], observed["response"]])
        distinct = groups.nunique()
        repeats = (groups.size() > 1) & (distinct["given"] == 1) & (distinct["neutral"] != 1)
        repeaters |= set(distinct.index[repeats].get_level_values("subject"))
    return list(natural_order(repeaters))
