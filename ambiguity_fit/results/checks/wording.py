"""Each kind of Finding in plain words, with the next step."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ambiguity_fit.errors import listed
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.tables.record import counted

_THEN = {
    "extended": "the chains went on as long again",
    "smaller steps": "it was discarded and the chains went on with smaller steps",
    "restarted": "it was discarded and sampling began again with safer settings",
}


def message(finding: Finding) -> str:
    """Return a Finding as it is printed."""
    return _WORDS[finding.kind](subject=finding.subject, **finding.figures)


def interval(figures: Sequence[float]) -> str:
    """Write a median with its interval."""
    return "{:.3g} [{:.3g}, {:.3g}]".format(*figures)


def _plain(template: str) -> Callable[..., str]:
    """Return a function that fills in a template. Lists are spelt out; `count` is len(who)."""

    def fill(**figures: Any) -> str:
        lists = {name: items for name, items in figures.items() if isinstance(items, list)}
        shown = {name: "; ".join(x) if name == "faults" else listed(x) for name, x in lists.items()}
        return template.format(**{"count": len(figures.get("who", ()))} | figures | shown)

    return fill


def _estimates(template: str, verb: str = "is") -> Callable[..., str]:
    def fill(subject: str, estimates: Mapping[str, Sequence[float]]) -> str:
        items = (f"{name} {verb} {interval(estimate)}" for name, estimate in estimates.items())
        return template.format(subject=subject, estimates=listed(items))

    return fill


def _correlations(template: str) -> Callable[..., str]:
    def fill(subject: str, estimates: Mapping[str, Sequence[float]]) -> str:
        items = ("{}, {:.2f} [{:.2f}, {:.2f}]".format(name, *x) for name, x in estimates.items())
        return template.format("; ".join(items))

    return fill


def _counts(counts: Mapping[str, int], most: int = 8) -> str:
    return listed((f"{who} ({count})" for who, count in counts.items()), most)


def _retry(subject: str, number: int, faults: list[str], then: str) -> str:
    return f"Run {number} had {'; '.join(faults)}, so {_THEN[then]}."


def _moved(subject: str, number: int, names: list[str], before: list, after: list) -> str:
    return (
        f"Estimates moved after run {number} was discarded: {listed(names)}. Most of all, "
        f"{subject} was {interval(before)} and is now {interval(after)}. One of the runs may have "
        "missed part of the posterior. Fit again with another --seed, and report these only if "
        "they agree."
    )


def _ridge(subject: str, what: str, partners: dict, with_beliefs: bool, advice: str) -> str:
    shown = listed(f"{partner} (correlation {r:.2f})" for partner, r in partners.items())
    shown = f"the beliefs: {shown}" if with_beliefs else shown
    opening = what if what.startswith(subject) else what[0].upper() + what[1:]
    return (
        f"{opening} is not determined. It trades off with {shown}. "
        "So the priors decide where it lies, for each subject too. "
        + (advice or "Fix one of them in the Model, or add trials that separate them.")
    )


def _level(of_group: bool) -> str:
    return ", at the group level" if of_group else ""


def _undetermined(subject: str, names: list[str], of_group: bool, advice: str) -> str:
    return (
        f"Not determined{_level(of_group)}: {listed(names, 12)}. The posterior is "
        "about as wide as the prior, so do not interpret it. "
        + (advice or "More subjects or trials would help.")
    )


def _weak(subject: str, names: list[str], of_group: bool) -> str:
    return (
        f"Weakly determined{_level(of_group)}: {listed(names, 12)}. The prior "
        "still matters, so report the interval and try another prior."
    )


_IF_RECORDED = "If it was recorded after the answers, it is no cause of them, so --ignore it."


def _unidentified(subject: str, levels: list[str], estimates: dict[str, list[float]]) -> str:
    what = f"{subject} for {listed(map(repr, levels), 12)}" if levels else subject
    text = (
        f"These trials cannot identify {what}, nor any average that includes it: it can change "
        "while every prediction stays the same."
    )
    if not estimates:
        return text
    known = listed(f"{name} is {interval(estimate)}" for name, estimate in estimates.items())
    return f"{text} Report only what they do identify: {known}."


def _out_of_reach(subject: str, levels: list[str], why: str) -> str:
    where = "" if "" in levels else f" for {listed(map(repr, levels))}"
    return f"The {subject}{where} is extrapolated. {why}"


def _miss(subject: str, where: dict[str, str], place: str, mean: str, **figures: Any) -> str:
    if subject:
        place = f"{subject} = {where['level']}" + (f", on {where['part']}" if where["part"] else "")
    if "formula" in figures:
        doubt = (
            f"No formula uses {subject}, so the estimates average over it, and may describe none "
            f'of its levels. Try "{figures["formula"]}". {_IF_RECORDED}'
        )
    elif subject:
        other, *with_formula = figures["parameters"]
        doubt = (
            f"That puts the effects of {subject} in doubt, as it may act on something other than "
            f'{listed(with_formula)}, or not along a line. Try "{other} ~ {subject}", or '
            "categories."
        )
    else:
        doubt = f"The estimates then depend on which trials were shown. {figures['advice']}"
    return (
        f"The model misses {figures['groups']} of {figures['of']} groups of trials. At {place}, "
        f"the {mean} is {figures['observed']:.3g}, and the model "
        f"expects {interval(figures['predicted'])}. {doubt}"
    ).strip()


def _needs_option(subject: str, gains: dict[str, float]) -> str:
    options = ", or ".join(f"{name} (by about {gain:.0f})" for name, gain in gains.items())
    return (
        "The model lacks something that the answers show, which may be drawn into its estimates. "
        f"The log probability of the answers would rise if [options] in the Model had {options}."
    )


def _missed_subjects(
    subject: str, who: list, of: int, typical: float, lapse_is_shared: bool
) -> str:
    lapses = 'lapses = "subject" under [options], or ' if lapse_is_shared else ""
    return (
        f"The model misses {len(who)} of {of} subjects, whose mean answers lie outside its 95% "
        f"range, typically by {typical:.2g} of the scale: {listed(who)}. People differ in a way "
        "that it lacks, so their estimates and the spread between them are in doubt. Check their "
        f"data, and try {lapses}an agent with more parameters for each person."
    )


def _careless(subject: str, estimate: list[float]) -> str:
    return (
        f"{subject} is {interval(estimate)}, so the model explains that share of the answers by "
        "nothing that was shown, and every estimate rests on the others alone. Check the coding "
        "and the units, look for inattentive subjects, or try another agent."
    )


def _slips(subject: str, slips: int, halves: int, counts: dict[str, int]) -> str:
    kinds = {"slip": slips, "fifty-fifty answer": halves}
    return (
        f"The answers probably include {' and '.join(counted(n, k) for k, n in kinds.items() if n)}"
        f", most from {_counts(counts, 5)}. They stay in the fit, where they count for little. "
        "slips.csv and Fit.slips() list them."
    )


def _one_answer(subject: str, who: list[str], are_apart: bool = False) -> str:
    if are_apart:
        return (
            f"{counted(len(who), 'subject')} gave one answer whatever was asked: {listed(who)}. "
            "They are a class of their own, and the group's estimates describe everybody else. "
            "Report their number, and check that they understood the task."
        )
    return (
        f"{counted(len(who), 'subject')} always gave the same answer: {listed(who)}. They stay in "
        "the fit, but such answers give little more than a bound. Check that they understood the "
        "task."
    )


def _pooled(subject: str, within: bool, parameter: str) -> str:
    name = subject if subject.isidentifier() else f"`{subject}`"
    what = "each subject's trials" if within else "subjects"
    return (
        f"No formula uses the column {subject}, so {what} are pooled over it. To tell them apart, "
        f'add one such as "{parameter} ~ C({name})".'
    )


def _missed_trials(subject: str, counts: dict[str, int]) -> str:
    return (
        f"{counted(sum(counts.values()), 'missed trial')}, left out of the likelihood and never "
        f"imputed: {_counts(counts)}."
    )


_WORDS: dict[str, Callable[..., str]] = {
    "converged": lambda subject, max_r_hat, min_ess_bulk, min_ess_tail, **_: (
        f"The sampler converged: no divergences, R-hat at most {max_r_hat:.3f}, bulk ESS at least "
        f"{int(min_ess_bulk)}, tail ESS at least {int(min_ess_tail)}."
    ),
    "not converged": _plain(
        "The sampler did NOT converge: {faults}. Do not report these estimates. Fit again with "
        "{step}. If that fails too, fix a parameter that the data do not determine."
    ),
    "retry": _retry,
    "two peaks": _plain(
        "Two values far apart both explain the answers of subject {who}, and the sampler did not "
        "weigh one against the other. It tries only with its default settings. If you used those, "
        "leave such people out and say so, or fit another agent."
    ),
    "moved": _moved,
    "low energy": _plain(
        "A chain moved slowly between energy levels (BFMI {bfmi:.2f}, where {limit} is the least "
        "that is usual), so the ends of the intervals may be off. Fit again with more --tune and "
        "--draws, and see that they agree."
    ),
    "max depth": _plain(
        "The sampler cut {share:.0%} of its paths short, at the greatest tree depth. That is often "
        "a sign of a ridge. Fit again with more --tune, and see that the estimates agree."
    ),
    "data": _plain("{text}"),
    "caution": _plain("{text}"),
    "idle setting": _plain("The Model's {subject} has no effect, because {why}."),
    "unidentified": _unidentified,
    "out of reach": _out_of_reach,
    "ridge": _ridge,
    "undetermined": _undetermined,
    "weak": _weak,
    "describes": _plain(
        "The model describes the data: it has no large miss by stimulus, predictor, column or "
        "subject, and no option that it leaves out would help much."
    ),
    "miss": _miss,
    "missed column": _miss,
    "people differ": _plain(
        "People differ by {subject}, whose {levels} levels explain {share:.0%} of the variance in "
        "their {parameter}. No formula uses it, so the intervals of the group's values and of "
        'effects may be too narrow, and an effect may be due to {subject}. Fit "{formula}". '
        + _IF_RECORDED
    ),
    "needs option": _needs_option,
    "needs attitude": _plain(
        "People have attitudes of their own, which this model lacks. Allowing for them would raise "
        "the log probability of the answers by {gain:.0f} or more. Try a Model in which each "
        "person has one, such as that of the default agent."
    ),
    "missed subjects": _missed_subjects,
    "missed adaptive subjects": _plain(
        "Subjects' answers to their adaptive trials stray from the model, with {excess:.0%} more "
        "variance than it expects, most of all for {who}. People differ in a way that it lacks, "
        "so their estimates and the spread between them are in doubt. Check their data, and try "
        "an agent with more parameters for each person."
    ),
    "careless": _careless,
    "capped": _plain(
        "{subject} piles up against its cap of {cap:g}, for {count} of {of} subjects. Their values "
        "are bounds, and the group's median and spread depend on the cap. To lift it, put "
        '{subject} = {{ link = "{link}" }} under [priors].'
    ),
    "levels differ": _estimates(
        "{subject} differs between levels: {estimates}. Report these, and not their average.", "has"
    ),
    "levels may differ": _estimates(
        "{subject} by level: {estimates}. One interval may exclude the neutral value where another "
        "does not, but that does not show that the levels differ. Only an effect can show that.",
        "has",
    ),
    "clear effects": _estimates("Clear effects, whose 95% interval excludes 0: {estimates}."),
    "unclear effects": _estimates(
        "No clear difference or slope: {estimates}. The 95% interval includes 0, and the data "
        "allow any effect inside it."
    ),
    "lost effects": _estimates(
        "Effects that the data do not determine, so do not interpret them: {estimates}."
    ),
    "other effects": _estimates(
        "The predictors were also allowed to act on people's other parameters. Of those effects, "
        "which were not asked for, these exclude 0: {estimates}."
    ),
    "clear correlations": _correlations(
        "Clear correlations between people's true values, on the latent scale: {}."
    ),
    "unclear correlations": _correlations(
        "No clear correlation between people's true values, on the latent scale: {}. The 95% "
        "interval includes 0, and the data allow any value inside it."
    ),
    "lost correlations": _correlations(
        "Correlations that the data do not determine, so do not interpret them: {}. People differ "
        "too little, or are measured too roughly."
    ),
    "left out": _plain("{text}"),
    "undetermined alone": _plain("{subject} is not determined: it mostly repeats its prior."),
    "alike subjects": _plain(
        "The answers hardly tell people apart on {subject} ({count} of {of} subjects). Use the "
        "group's, and do not rank people on it."
    ),
    "undetermined subjects": _plain(
        "{subject} is not determined for {count} of {of} subjects: {who}. Their estimates lean on "
        "the group's, so use their intervals."
    ),
    "slips": _slips,
    "one answer": _one_answer,
    "pooled": _pooled,
    "adaptive": lambda subject, count: (
        f"The trials of {counted(count, 'subject')} were picked from their own answers. So the "
        "model was planned from all the candidates, and is checked on the trials that each person "
        "saw. Raw shares of choices lie near one half by design: do not read attitudes from them."
    ),
    "missed trials": _missed_trials,
    "no answers": lambda subject, who: (
        f"No estimates for subjects with no answer: {listed(who, len(who))}."
    ),
    "withheld": lambda subject, names: (
        f"Left out of the results, as they may describe a person: {listed(names, 40)}. To keep "
        "one, add --carry COLUMN."
    ),
}
