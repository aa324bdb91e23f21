"""Whether to trust a fit: did it converge, do the data determine it, does it describe them?"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import pandas as pd

from ambiguity_fit.model.plan import Plan
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.results.checks import determination, misfit
from ambiguity_fit.results.checks.convergence import Run
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.results.checks.oversights import data_findings
from ambiguity_fit.results.checks.slips import slip_findings
from ambiguity_fit.results.checks.wording import message
from ambiguity_fit.results.display import as_html, bulleted
from ambiguity_fit.results.summaries import Summaries
from ambiguity_fit.tasks.trials import Trials


@dataclass(frozen=True)
class Checks:
    """The verdict on a fit.

    Attributes:
        converged: No divergences, and for every estimate, of the group or of a subject, R-hat
            at most 1.01, and bulk and tail ESS at least 400.
        max_r_hat: None if it cannot be computed, as with one chain. The same goes for both ESS.
        undetermined: Group parameters that the data do not determine.
        one_answer: Subjects who always gave the same answer. They stay in the fit.
        messages: The `findings` in words, each with what to do next.
        describes_data: Whether the model's answers are like people's. None in a fit of format 1,
            which also has no `min_ess_tail`, `runs` or `findings`.
        runs: Every run of the sampler, of which the last is the fit's.
    """

    converged: bool
    divergences: int
    max_r_hat: float | None
    min_ess_bulk: float | None
    undetermined: list[str]
    one_answer: list[str]
    messages: list[str]
    describes_data: bool | None = None
    min_ess_tail: float | None = None
    runs: list[Run] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def to_json(self) -> str:
        """Return the text of checks.json."""
        return json.dumps(asdict(self), indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    def __str__(self) -> str:
        return bulleted(self.messages)

    def _repr_html_(self) -> str:
        return as_html("Checks", [], self.messages)


def run_checks(
    plan: Plan, summaries: Summaries, runs: Sequence[Run], findings: list[Finding]
) -> Checks:
    """Sum up a finished fit."""
    group, last = summaries.group, runs[-1]
    group = group[~determination.is_incidental(plan, group)]
    on_ridge = [x.name for x in determination.main_ridges(summaries.ridges, plan) if not x.term]
    undetermined = [*group.loc[~group["determined"], "parameter"], *on_ridge]
    repeaters = [finding.figures["who"] for finding in findings if finding.kind == "one answer"]
    return Checks(
        converged=not last.faults(),
        divergences=last.divergences,
        max_r_hat=last.max_r_hat,
        min_ess_bulk=last.min_ess_bulk,
        undetermined=list(dict.fromkeys(undetermined)),
        one_answer=repeaters[0] if repeaters else [],
        messages=list(map(message, findings)),
        describes_data=not any(finding.kind in misfit.KINDS for finding in findings),
        min_ess_tail=last.min_ess_tail,
        runs=list(runs),
        findings=findings,
    )


def posterior_findings(
    trials: Trials,
    observed: pd.DataFrame,
    plan: Plan,
    sampled: Arrays,
    summaries: Summaries,
    slips: pd.DataFrame,
    seed: int,
) -> list[Finding]:
    """Return everything that the checks find, except the findings about the sampler."""
    cautions = plan.agent.caution(summaries.subjects)
    misses = misfit.misfit_findings(trials, observed, plan, sampled, summaries, seed)
    used = [*plan.columns, *plan.declared.columns]
    harmless = [text for text, column in trials.record.remarks if column not in used]
    withheld = list(trials.record.withheld)
    doubts = [text for text in trials.warnings if text not in harmless]
    return [
        *(Finding("data", "warn", "", {"text": text}) for text in doubts),
        *(Finding("idle setting", "warn", key, {"why": why}) for key, why in plan.unused.items()),
        *determination.identification_findings(summaries, plan),
        *determination.ridge_findings(summaries.ridges, plan, observed),
        *determination.prior_findings(summaries, plan, observed),
        *(misses or [Finding("describes", "note")]),
        *determination.reach_findings(summaries, plan),
        *determination.level_findings(summaries, plan),
        *determination.effect_findings(summaries.effects, plan),
        *determination.correlation_findings(summaries.correlations),
        *determination.subject_findings(summaries, plan),
        *(Finding("caution", "note", "", {"text": text}) for text in cautions),
        *slip_findings(slips),
        *(Finding("data", "note", "", {"text": text}) for text in harmless),
        *data_findings(trials, observed, plan, {miss.subject for miss in misses}),
        *([Finding("withheld", "note", "", {"names": withheld})] if withheld else []),
    ]
