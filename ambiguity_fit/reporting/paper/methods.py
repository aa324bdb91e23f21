"""A methods paragraph for a fit, with its references."""

from collections.abc import Iterable
from itertools import takewhile

from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.errors import in_prose
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.model.terms.formulas import Product
from ambiguity_fit.model.terms.regression import Regression
from ambiguity_fit.reporting.paper.references import SOURCES, as_bibtex
from ambiguity_fit.results.fit import Fit, FitLike, as_fit
from ambiguity_fit.tables.record import counted

_ADAPTIVE = (
    "Choices were picked adaptively, by their mutual information with the participant's "
    "parameters given earlier answers, which leaves the likelihood unchanged."
)
_THEN = {
    "extended": "was extended",
    "smaller steps": "was discarded for one with smaller steps",
    "restarted": "was discarded for new chains",
}


def methods(fit: FitLike) -> tuple[str, list[str]]:
    """Return a paragraph that says what was done, for a paper, and its references in APA style.

    The paragraph points to the table of priors, which is `table(fit, "priors")`.
    """
    paragraph, references = _methods(as_fit(fit))
    return paragraph, list(references.values())


def bibtex(fit: FitLike) -> str:
    """Return the references of a fit's methods paragraph as the text of a .bib file."""
    return as_bibtex(_methods(as_fit(fit))[1])


def _methods(fit: Fit) -> tuple[str, dict[str, str]]:
    plan, settings, versions = fit.plan, fit.settings, fit.versions
    theory, references = _theory(plan)
    sentences = [
        f"We analysed {counted(int(fit.trials.answered.sum()), 'answer')} from "
        f"{counted(len(plan.subjects), 'participant')} with a "
        f"{'hierarchical ' if plan.has_population else ''}Bayesian model, using ambiguity-fit "
        f"{versions['ambiguity-fit']}.",
        *_left_out(fit),
        *([_ADAPTIVE] if plan.task.is_adaptive(fit.trials.table).any() else []),
        theory,
        *plan.declared.methods,
        *_parameters(plan),
        *_formulas(plan),
        *_between_people(plan),
        "The table of priors gives every prior and setting.",
        f"The model was written in PyMC {versions['pymc']} (Abril-Pla et al., 2023), and we "
        "sampled its posterior with the No-U-Turn Sampler (Hoffman & Gelman, 2014) as "
        f"implemented in nutpie {versions['nutpie']} (Seyboldt et al., 2026).",
        f"We kept {settings.draws:,} draws from {'each of ' if settings.chains > 1 else ''}"
        f"{counted(settings.chains, 'chain')}, after {settings.tune:,} warm-up iterations, with a "
        f"target acceptance rate of {settings.target_accept:g} and the random seed {fit.seed}.",
        _diagnostics(fit),
        "We report posterior medians with equal-tailed 95% credible intervals.",
    ]
    if (derived := plan.derived) and derived.parameter in plan.estimates:
        sentences.append(
            f"We also express {derived.parameter} as a {derived.name}: the {derived.meaning}."
        )
    paragraph = " ".join(sentences)
    cited = {citation: text for citation, text in SOURCES.items() if citation in paragraph}
    return paragraph, dict(sorted((cited | references).items(), key=lambda pair: pair[1]))


def _theory(plan: Plan) -> tuple[str, dict[str, str]]:
    """Describe the agent. A built-in one has today's words and references, even in an old fit."""
    declared = plan.declared
    if (agent := all_agents().get(declared.name)) and agent.in_prose:
        return agent.in_prose, dict(agent.references)
    about = "; ".join([declared.summary, *declared.references])
    return f"The model was {declared.name} ({about}).", declared.references


def _parameters(plan: Plan) -> list[str]:
    """Say which parameters were personal, shared or fixed."""
    names = [name for name in plan.estimates if not plan.parameters[name].index]
    by_entry = [name for name in plan.estimates if name not in names]
    personal = [name for name, term in plan.estimates.items() if term.n_latents]
    said = []
    if not plan.has_population:
        if names:
            said.append(f"We estimated {in_prose(names)}.")
    elif personal:
        said.append(
            f"Each participant had their own {in_prose(personal)}, drawn from a group distribution "
            "that was Normal on a latent scale."
        )
    if plan.has_population and (shared := [k for k in plan.estimates if k not in personal]):
        said.append(
            f"Participants shared the value{'s' * (len(shared) > 1)} of {in_prose(shared)}."
        )
    if by_entry:
        each = f" separately for each {plan.task.index}" if len(plan.entries) > 1 else ""
        if bool(each) or not plan.has_population:
            said.append(f"We estimated {in_prose(by_entry)}{each}.")
    # A rate that is fixed at 0 is no part of the model, and the table of priors lists it.
    fixed = {k: x for k, x in plan.fixed.items() if not (x == 0 and 0 in plan.parameters[k].ends)}
    if plan.equivalents and plan.estimates.keys().isdisjoint(plan.equivalents.names):
        alike = (
            f"{k} = {plan.constants[k]:g}" for k in plan.equivalents.received if k in plan.constants
        )
        values = in_prose(alike) or "see the table of priors"
        said.append(f"We assumed the {plan.equivalents.noun} instead of estimating it ({values}).")
    values = in_prose(f"{name} at {value:g}" for name, value in fixed.items())
    return said + ([f"We fixed {values}."] if fixed else [])


def _formulas(plan: Plan) -> list[str]:
    """Say what each parameter depended on, naming together those that have the same formula."""
    alike: dict[tuple[tuple[Product, ...], ...], list[str]] = {}
    for name, term in plan.having(Regression).items():
        effects = (tuple(filter(None, terms)) for terms in (term.terms, term.personal))
        alike.setdefault(tuple(effects), []).append(name)
    said = []
    for (terms, personal), names in alike.items():
        varied = f", and let the effect of {_terms(personal)} vary between participants"
        if terms:
            said.append(
                f"We regressed {in_prose(names)}, on the latent scale and within the same model, "
                f"on {_terms(terms)}{varied if personal else ''}."
            )
    return said


def _between_people(plan: Plan) -> list[str]:
    alike: dict[str, list[str]] = {}
    for name, term in plan.having(Regression).items():
        alike.setdefault(in_prose(x.column.name for x in term.groupings), []).append(name)
    said = [
        f"We gave {in_prose(names)} a random intercept for each {groupings}."
        for groupings, names in alike.items()
        if groupings
    ]
    said += [f"Each option was valued according to its own {name}." for name in plan.counterparts]
    if plan.correlation:
        names = in_prose(plan.correlation.names)
        said.append(
            f"Within the same model, we estimated how {names} correlated across participants, on "
            "the latent scale and with an LKJ prior (Lewandowski et al., 2009)."
        )
        said += [
            f"We kept the {counted(lacking, 'participant')} who had no {measure.column.name}."
            for measure in plan.measures.values()
            if (lacking := measure.scores.count(None))
        ]
    return said


def _terms(terms: Iterable[Product]) -> str:
    return in_prose(
        f"the {'-by-'.join(term)} interaction" if term[1:] else term[0] for term in terms
    )


def _left_out(fit: Fit) -> list[str]:
    said = []
    if missed := int(fit.trials.missed().sum()):
        said.append(f"We left out {counted(missed, 'missed trial')}.")
    for case in fit.trials.record.dropped:
        counts = {"further participant": case.people, "further trial": case.trials}
        what = in_prose(counted(count, noun) for noun, count in counts.items() if count)
        why = "with no" if case.lack else "by their"
        said.append(f"We excluded {what} {why} {' or '.join(case.columns)}.")
    lacking = [case for case in fit.trials.record.excluded if case.lacks]
    if lacking:
        names = " or ".join(dict.fromkeys(case.rule for case in lacking))
        said.append(f"We excluded {counted(len(lacking), 'further participant')} with no {names}.")
    if excluded := [case for case in fit.trials.record.excluded if not case.lacks]:
        rules = dict.fromkeys(f"{case.rule} trials exceeded {case.limit:.0%}" for case in excluded)
        count = counted(len({case.subject for case in excluded}), "further participant")
        said.append(f"We excluded {count}, whose share of {' or of '.join(rules)}.")
    return said


def _diagnostics(fit: Fit) -> str:
    checks = fit.checks
    if not checks.converged:
        return "THE SAMPLER DID NOT CONVERGE, SO THIS FIT MUST NOT BE REPORTED."
    said = [
        f"Run {n} had {' and '.join(run.faults(in_full=False))}, and {_THEN[run.then]}."
        for n, run in enumerate(checks.runs[:-1], 1)
    ]
    # A fit of format 1 has no `runs`, and describes earlier runs only in its messages.
    said = said or [text for text in checks.messages if text.startswith("Run ")]
    tail = f" and {int(checks.min_ess_tail):,} in its tails" if checks.min_ess_tail else ""
    said.append(
        f"{'In the last run there' if said else 'There'} were no divergences, R-hat (Vehtari et "
        f"al., 2021) was at most {checks.max_r_hat:.3f}, and the effective sample size was at "
        f"least {int(checks.min_ess_bulk or 0):,} in the bulk of the posterior{tail}."
    )
    kept = takewhile(lambda run: run.then in ("kept", "extended"), reversed(checks.runs))
    if any(run.jumped for run in kept):
        said.append(
            "Where a participant's own parameters mixed slowly, each of their draws first took "
            "further Metropolis-Hastings steps."
        )
    moves = [finding for finding in checks.findings if finding.kind == "moved"]
    if moved := [name for finding in moves for name in finding.figures["names"]]:
        said.append(f"The estimates of {in_prose(dict.fromkeys(moved))} differed between the runs.")
    if checks.undetermined:
        said.append(f"The data did not determine {in_prose(checks.undetermined)}.")
    if checks.describes_data is False:
        said.append("Posterior predictive checks showed that the model did not describe the data.")
    return " ".join(said)
