"""The pages of studies."""

from typing import Any

import pandas as pd

from ambiguity_fit.reporting.finding import Verdict
from ambiguity_fit.reporting.page import Page, Picture, Section, Table
from ambiguity_fit.reporting.study_plots import (
    plot_confusion,
    plot_power,
    plot_ranks,
    plot_recovery,
    plot_tradeoffs,
)
from ambiguity_fit.studies.calibration import Calibration
from ambiguity_fit.studies.outcome import Outcome
from ambiguity_fit.studies.power_tables import Power, effect_in_words
from ambiguity_fit.studies.quick_power import QuickPower
from ambiguity_fit.studies.recovery_tables import MEASURES, Recovery
from ambiguity_fit.studies.refitting import accounting
from ambiguity_fit.tasks.base import Task

MOST_PICTURES = 6
_LEAST_RANKS = 10


def recovery_page(recovery: Recovery) -> Page:
    sections = []
    if len(recovery.confusion):
        picture = Picture(plot_confusion(recovery), "The share of replicates that each model won.")
        sections.append(
            Section("Which model wins", pictures=[picture], tables=[Table(recovery.confusion)])
        )
    for pair, rows in recovery.table.groupby(["generated_by", "fitted_with"], sort=False):
        sections.append(_recovered(recovery, pair, rows))
    doubts = [text for text in recovery.messages if "NOT determined" in text]
    headline = (
        "The design leaves a group value undetermined." if doubts else "The study is complete."
    )
    people = recovery.table.query("scope == 'subject' and generated_by == fitted_with")
    finding = [
        f"Under {row.fitted_with}, subjects' {row.parameter} correlates {row.correlation:.2f} with "
        f"the truth, with a bias of {row.bias:.2g} and an RMSE of {row.rmse:.2g}. Its 95% "
        f"intervals hold the truth {row.coverage:.0%} of the time."
        for row in people.drop_duplicates("fitted_with").itertuples()
    ]
    verdict = Verdict("warn" if doubts else "good", headline, doubts)
    return _study_page(recovery, verdict, finding, sections)


def _recovered(recovery: Recovery, pair: tuple[str, str], rows: pd.DataFrame) -> Section:
    pictures = []
    names = list(rows.loc[rows["scope"] == "subject", "parameter"].unique())
    # The derived quantity only restates the attitude, so it is drawn only if it comes first.
    drawn = [*names[:1], *(name for name in names[1:] if name != Task.derived_name)]
    for name in drawn[: MOST_PICTURES // 2]:
        caption = "Every simulated subject. A high correlation can hide a shared bias."
        pictures.append(Picture(plot_recovery(recovery, name, "subject", pair), caption))
        if ((rows["parameter"] == name) & (rows["scope"] == "group")).any():
            caption = "Intervals should straddle 0. Hollow points are not determined."
            pictures.append(Picture(plot_recovery(recovery, name, "group", pair), caption))
    if (recovery.tradeoffs[["generated_by", "fitted_with"]] == list(pair)).all(axis=1).any():
        caption = (
            "Correlations across subjects. A large one between unlike parameters is a trade-off."
        )
        pictures.append(Picture(plot_tradeoffs(recovery, pair), caption))
    labels = ["parameter", "level", "scope"]
    errors = [f"{name}_mcse" for name in MEASURES]
    return Section(
        f"{pair[1]} on answers from {pair[0]}",
        pictures=pictures,
        tables=[
            Table(rows[[*labels, *MEASURES, "determined"]]),
            Table(rows[[*labels, *errors]], "Monte Carlo standard errors"),
        ],
    )


def power_page(power: Power) -> Page:
    section = _power_section(
        power,
        f"Each simulated study had {effect_in_words(power.results.settings)}, or no effect. Bars "
        "are 95% intervals for the Monte Carlo error.",
    )
    return _study_page(power, Verdict("good", "The study is complete.", []), [], [section])


def quick_power_page(power: QuickPower) -> Page:
    section = _power_section(
        power,
        "The reliability is the share of the true variance between people that the answers "
        "recover. At 1, everybody is measured exactly.",
    )
    but = ", and it cannot be trusted at the sizes named here" if power.doubts else ""
    verdict = Verdict("warn", f"This power is an approximation{but}.", power.doubts)
    how = Section("What was assumed", bullets=[_scenario_in_words(power.scenario)])
    finding = [text for text in power.messages if text not in power.doubts]
    return Page(f"Approximate power of {power.scenario['name']}", verdict, finding, [section, how])


def _power_section(power: Power | QuickPower, text: str) -> Section:
    captions = {
        "power": "The chance of finding the effect.",
        "false_positive_rate": "The chance of finding one that is not there.",
    }
    rule = "An effect counts as found when its 95% interval excludes no effect, on the right side."
    return Section(
        "Power and false positives",
        [f"{rule} {text}"],
        pictures=[Picture(plot_power(power, measure), said) for measure, said in captions.items()],
        tables=[Table(power.table)],
    )


def calibration_page(calibration: Calibration) -> Page:
    worst = calibration.table.sort_values("p_value")["quantity"][:MOST_PICTURES]
    section = Section(
        "Ranks of the truth",
        [
            "If fits are right, the truth is as likely to have any rank among the posterior's "
            "draws. Each plot is of one of the least uniform quantities. Uniform ranks stay inside "
            "the grey band in 99% of studies."
        ],
        pictures=[
            Picture(plot_ranks(calibration, [name]), f"Ranks of {name}.")
            for name in worst
            if len(calibration.ranks) >= _LEAST_RANKS
        ],
        tables=[Table(calibration.table)],
    )
    tone = {True: "good", None: "warn", False: "bad"}[calibration.passed]
    return _study_page(calibration, Verdict(tone, calibration.messages[0], []), [], [section])


def _study_page(
    outcome: Outcome, verdict: Verdict, finding: list[str], sections: list[Section]
) -> Page:
    settings, counted = outcome.results.settings, accounting(outcome.results)
    verdict = verdict._replace(details=[*verdict.details, *counted])
    if not outcome.sound:
        headline = "Too many replicates failed or did not converge to trust this study."
        verdict = Verdict(
            "bad",
            headline,
            ([verdict.headline] if verdict.tone != "good" else []) + verdict.details,
        )
    said = [verdict.headline, *verdict.details]
    finding = [*finding, *(text for text in outcome.messages if text not in said)]
    sampling = ", ".join(f"{name} {value}" for name, value in settings["sampling"].items() if value)
    lines = [
        *map(_scenario_in_words, settings["scenarios"]),
        f"Fitted with {', '.join(settings['fitted'])}: {sampling}, and otherwise the defaults.",
        f"Seed {outcome.seed}, with ambiguity-fit {settings['version']}.",
    ]
    replicates = Table(outcome.replicates, "Every replicate")
    how = Section("How it was run", bullets=lines, tables=[replicates])
    names = ", ".join(scenario["name"] for scenario in settings["scenarios"])
    title = f"{outcome.kind.capitalize()} study of {names}"
    return Page(title, verdict, finding, [*sections, how])


def _scenario_in_words(scenario: dict[str, Any]) -> str:
    return (
        f"Answers from {scenario['name']}, on the design: {scenario['design']}."
        + (f" Subjects: {scenario['subjects']}." if scenario["subjects"] else "")
        + (f" True values: {_in_words(scenario['truth'])}." if scenario["truth"] else "")
    )


def _in_words(truth: object) -> str:
    if isinstance(truth, dict):
        return ", ".join(
            f"{name} ({_in_words(part)})" if isinstance(part, dict) else f"{name} {_in_words(part)}"
            for name, part in truth.items()
        )
    return f"{truth:.3g}" if isinstance(truth, float) else str(truth)
