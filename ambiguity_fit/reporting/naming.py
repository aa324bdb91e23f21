"""What figures and tables call a fit's quantities."""

import re

from ambiguity_fit.model.plan import Plan


def meaning_of(plan: Plan, name: str) -> str:
    """Return what a parameter, or a quantity that follows from parameters, stands for."""
    known = [*plan.parameters.values(), plan.derived, plan.task.totals]
    meanings = {k: text for each in plan.composites for k, text in each.meanings.items()}
    return next((one.meaning for one in known if one and one.name == name), meanings.get(name, ""))


def axis_label(plan: Plan, name: str) -> str:
    """Name a quantity by the first words of its meaning, if those are short enough for an axis."""
    if plan.derived and name == plan.derived.name:
        return f"{name.capitalize()} ({plan.derived.unit})"
    words = re.split("[;,]", meaning_of(plan, name))[0]
    if not 0 < len(words) <= 40:
        return name
    gap = " " if len(words + name) <= 34 else "\n"
    return capitalised(words) + (f"{gap}({name})" if name not in words.split() else "")


def neutral_value(plan: Plan, name: str) -> float | None:
    """Return the value at which a quantity shows no attitude to ambiguity, if it has one."""
    return 0.0 if plan.derived and name == plan.derived.name else plan.declared.neutral.get(name)


def capitalised(text: str) -> str:
    """Raise the first letter and, unlike `str.capitalize`, leave the others as they are."""
    return text[:1].upper() + text[1:]
