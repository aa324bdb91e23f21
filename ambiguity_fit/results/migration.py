"""Brings a fit of an earlier format up to date, with the model that it was fitted with.

Format 1 stored neither declarations nor tables, so they come from its agent, which is built in.
"""

import re
from dataclasses import replace
from typing import Any

import pandas as pd
import xarray as xr
from pydantic import TypeAdapter

from ambiguity_fit.agents.registry import get_agent
from ambiguity_fit.declarations import Parameter
from ambiguity_fit.model.declarations import declared_parameters
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.plan import AnyTerm, Plan
from ambiguity_fit.model.planning import declaration, described
from ambiguity_fit.results.checks.slips import probable_slips
from ambiguity_fit.results.draws import sampled_arrays
from ambiguity_fit.results.summaries import Summaries, summarise
from ambiguity_fit.tables.record import Record
from ambiguity_fit.tasks.trials import Trials

_TERM: TypeAdapter[Any] = TypeAdapter(AnyTerm)
_LATER_LOTTERY_COLUMNS = (
    *("ce_low", "ce_high", "matching_low", "matching_high"),
    *("rounding", "list_values", "ref_source"),
)
_LATER_KINDS = {"per urn": "indexed", "lone": "single subject"}
# The fields that format 3 renamed, under a field by which their owner is known.
_RENAMED = {
    "subjects": {"urns": "entries", "idle": "unused"},
    "parameter": {"urns": "entries", "is_lone": "is_single"},
    "terms": {"urns": "entries"},
    "by_subject": {"idle": "uninformative", "twin": "counterpart"},
}


def with_present_names(saved: dict[str, Any]) -> dict[str, Any]:
    """Return one JSON object from the Plan of a fit of format 1 or 2, in the names of format 3."""
    names = {old: new for key in saved.keys() & _RENAMED for old, new in _RENAMED[key].items()}
    fields = {names.get(name, name): value for name, value in saved.items()}
    if "kind" in fields and isinstance(fields.get("parameter"), dict):  # a term
        fields["kind"] = _LATER_KINDS.get(fields["kind"], fields["kind"])
        index = "urn" if fields["parameter"]["per_urn"] else "index"
        for grouping in fields.get("groupings", ()):
            grouping["dimension"] = f"{grouping['parameter']}_{index}"
    return fields


def with_earlier_meanings(trials: Trials, plan: Plan) -> Trials:
    """Rename carried columns whose names have had a meaning since format 3.

    A derived predictor then described the lottery alone, so it becomes a column if that matters.
    """
    if trials.task != "lottery":
        return trials
    used = [*plan.columns, *plan.declared.columns]
    later = trials.table.filter(regex="^((ref_)?outcome_1|switch_(p|low|high)|same_chance)$")
    table = trials.table.rename(columns={k: f"original_{k}" for k in later if k not in used})
    if derived := [name for name in plan.columns if name not in table]:
        now, then = (plan.task.derived(x) for x in (table, table.filter(regex="^(?!ref_)")))
        changed = [k for k in now if k in derived and any(now[k] != then[k])]
        table = table.assign(**then[changed])
    return replace(trials, table=table)


def from_format_1(
    saved: dict[str, Any], trials: Trials, posterior: xr.Dataset
) -> tuple[Plan, Trials, Summaries, pd.DataFrame]:
    """Return the Plan, trials, summaries and slips of a fit of format 1.

    That format takes stated values as exact, has no fifty_fifty, and puts no floor under a fixed
    noise, so the Plan is given options that say so.
    """
    agent, options = get_agent(saved["agent"]), saved["options"]
    if "censored" in options:
        options["rounded"] = False
    if "noise" in saved["fixed"]:
        options["noise_floor"] = 0.0
    saved["fixed"]["fifty_fifty"] = 0.0
    responses, subjects, urns, decisions = (
        tuple(saved[name]) for name in ("responses", "subjects", "entries", "decisions")
    )
    parameters = declared_parameters(agent, responses, options).values()
    terms = {p.name: _TERM.validate_python(term) for p in parameters if (term := _term(p, saved))}
    declared = declaration(agent, responses, terms)
    plan = Plan(declared, responses, subjects, urns, options, decisions, terms, code=agent)
    # These names have no meaning in format 1, so such columns are renamed to keep them unused.
    later = _LATER_LOTTERY_COLUMNS if trials.task == "lottery" else ()
    carried = (name for name in later if name not in plan.predictors)
    table = trials.table.rename(columns={name: f"original_{name}" for name in carried})
    trials = with_earlier_meanings(Trials(trials.task, table, _marked(trials.record)), plan)
    observed, sampled = observations(trials, plan.predictors), sampled_arrays(plan, posterior)
    plan = described(plan, observed)
    if plan.derived:  # it was not kept within what the other trials could have shown
        alone = observed.assign(response=plan.derived.stimulus["response"])
        plan = replace(plan, derived=agent.derived(alone))
    slips = probable_slips(trials, observed, plan, sampled)
    return plan, trials, summarise(plan, sampled, observed), slips


def _term(parameter: Parameter, saved: dict[str, Any]) -> dict[str, Any] | None:
    """Return the fields of a parameter's term, from the five tables that format 1 had."""
    name, is_single, fields = parameter.name, len(saved["subjects"]) == 1, None
    by_urn = saved["per_urn"].get(name)
    if name in saved["regressions"]:
        fields = {"kind": "regression", "is_single": is_single, **saved["regressions"][name]}
    elif name in saved["varying"]:
        fields = {
            "kind": "single subject" if is_single else "varying",
            "prior": saved["varying"][name],
        }
    elif name in saved["shared"]:
        fields = {"kind": "shared", "prior": saved["shared"][name]}
    elif name in saved["fixed"]:
        fields = {"kind": "fixed", "value": saved["fixed"][name]}
    elif by_urn and by_urn["estimated"]:
        fields = {"kind": "shared", "prior": by_urn["prior"], "entries": by_urn["estimated"]}
    if by_urn:
        estimate = fields and fields | {"parameter": parameter}
        fields = {
            "kind": "indexed",
            "entries": saved["entries"],
            "fixed": by_urn["fixed"],
            "estimate": estimate,
        }
    return fields and fields | {"parameter": parameter}


def _marked(record: Record) -> Record:
    """Mark what shared results must hide: folder names, and people who have no trials."""
    asides = tuple(text for text in record.notes if " but without trials: " in text)
    # The fit may have been made on another system, so either separator counts.
    parents = {re.sub(r"[^/\\]*$", "", name) for name in record.files} - {""}
    above = {name[: cut.end()] for name in parents for cut in re.finditer(r"[/\\]", name)}
    shared = [folder for folder in above if all(name.startswith(folder) for name in parents)]
    return replace(record, asides=asides, folders=tuple(shared or parents))
