"""A methods paragraph for a fit, with its references."""

from ambiguity_fit.errors import listed
from ambiguity_fit.model.description import prior_rows
from ambiguity_fit.results.checks.convergence import Run
from ambiguity_fit.results.fit import Fit, FitLike, as_fit
from ambiguity_fit.tables.record import counted

REFERENCES = {
    "Abril-Pla et al., 2023": "Abril-Pla, O., et al. (2023). PyMC: a modern, and comprehensive "
    "probabilistic programming framework in Python. PeerJ Computer Science, 9, e1516.",
    "Hoffman & Gelman, 2014": "Hoffman, M. D., & Gelman, A. (2014). The No-U-Turn Sampler: "
    "adaptively setting path lengths in Hamiltonian Monte Carlo. Journal of Machine Learning "
    "Research, 15, 1593-1623.",
}
_ADAPTIVE = (
    "Choices were picked adaptively, by their mutual information with the subject's parameters "
    "given earlier answers, which leaves the likelihood unchanged."
)
_THEN = {
    "extended": "was extended",
    "smaller steps": "was discarded for one with smaller steps",
    "restarted": "was discarded for new chains",
}


def methods(fit: FitLike) -> tuple[str, list[str]]:
    """Return a paragraph that says what was done, for a paper, and its references."""
    fit = as_fit(fit)
    agent, settings, versions = fit.plan.declared, fit.settings, fit.versions
    level = "hierarchical Bayesian" if fit.plan.has_population else "Bayesian"
    priors = "; ".join(f"{name}, {text}" if name else text for name, text in prior_rows(fit.plan))
    sentences = [
        f"We fitted a {level} model to {counted(int(fit.trials.answered.sum()), 'answer')} from "
        f"{counted(len(fit.plan.subjects), 'subject')}, with ambiguity-fit "
        f"{versions['ambiguity-fit']}.",
        *_left_out(fit),
        *[_ADAPTIVE] * bool(fit.plan.task.is_adaptive(fit.trials.table).any()),
        f"The model was {agent.name} ({'; '.join([agent.summary, *agent.references])}).",
        *agent.methods,
        f"Its parameters, priors and settings were: {priors}.",
        f"It was written in PyMC {versions['pymc']} (Abril-Pla et al., 2023) and sampled with the "
        f"No-U-Turn Sampler (Hoffman & Gelman, 2014) of nutpie {versions['nutpie']}: "
        f"{counted(settings.chains, 'chain')} of {settings.draws:,} draws after {settings.tune:,} "
        f"of warm-up, with a target acceptance rate of {settings.target_accept:g} and seed "
        f"{fit.seed}.",
        _diagnostics(fit),
        "We report posterior medians with equal-tailed 95% intervals.",
    ]
    references = [text for _, text in sorted((REFERENCES | agent.references).items())]
    return " ".join(sentences), references


def _left_out(fit: Fit) -> list[str]:
    said = []
    if missed := int(fit.trials.missed().sum()):
        said.append(f"We left out {counted(missed, 'missed trial')}.")
    if excluded := fit.trials.record.excluded:
        rules = dict.fromkeys(f"{case.rule} trials above {case.limit:.0%}" for case in excluded)
        count = counted(len({case.subject for case in excluded}), "further subject")
        said.append(f"We excluded {count} ({listed(rules)}).")
    return said


def _diagnostics(fit: Fit) -> str:
    checks = fit.checks
    if not checks.converged:
        return "THE SAMPLER DID NOT CONVERGE, SO THIS FIT MUST NOT BE REPORTED."
    said = [
        f"Run {n} had {_faults(run)}, and {_THEN[run.then]}."
        for n, run in enumerate(checks.runs[:-1], 1)
    ]
    # A fit of format 1 has no `runs`, and describes earlier runs only in its messages.
    said = said or [text for text in checks.messages if text.startswith("Run ")]
    tail = f" ({checks.min_ess_tail:.0f} in the tails)" if checks.min_ess_tail else ""
    said.append(
        f"{'In the last run there' if said else 'There'} were no divergences, R-hat was at most "
        f"{checks.max_r_hat:.3f} and the bulk effective sample size was at least "
        f"{checks.min_ess_bulk:.0f}{tail}."
    )
    moves = [finding for finding in checks.findings if finding.kind == "moved"]
    if moved := [name for finding in moves for name in finding.figures["names"]]:
        said.append(f"The estimates of {listed(dict.fromkeys(moved))} differed between the runs.")
    if checks.undetermined:
        said.append(f"The data did not determine {listed(checks.undetermined, 20)}.")
    if checks.describes_data is False:
        said.append("Posterior predictive checks showed that the model did not describe the data.")
    return " ".join(said)


def _faults(run: Run) -> str:
    return " and ".join(fault.partition(" (")[0] for fault in run.faults())
