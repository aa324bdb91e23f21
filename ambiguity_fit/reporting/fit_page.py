"""The page of a fit."""

import pandas as pd

from ambiguity_fit.analysis.contrasts import simple_effects
from ambiguity_fit.analysis.predictive import usual_splits
from ambiguity_fit.errors import InputError
from ambiguity_fit.reporting.check_plots import plot_check_table, split_name
from ambiguity_fit.reporting.condition_plots import by_category, plot_conditions
from ambiguity_fit.reporting.curve_layouts import layouts_of
from ambiguity_fit.reporting.curve_plots import KEY, checked_curves, draw_curves
from ambiguity_fit.reporting.finding import finding_of, verdict_of
from ambiguity_fit.reporting.fit_plots import plot_chains, plot_effects, plot_subjects
from ambiguity_fit.reporting.naming import meaning_of
from ambiguity_fit.reporting.page import Page, Picture, Section, Table
from ambiguity_fit.reporting.paper.methods import bibtex, methods
from ambiguity_fit.reporting.paper.tables import priors_table
from ambiguity_fit.reporting.people_sections import correlations_section, reliability_section
from ambiguity_fit.results.checks.slips import slip_findings
from ambiguity_fit.results.checks.wording import message
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.results.summaries import FOR_DISPLAY
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tasks.registry import KINDS

MOST_ENTRIES = 12
MOST_SLIPS = 500
_CURVE_FILES = {"choice": "choices", "stated": "stated-values"}


def fit_page(fit: Fit) -> Page:
    paragraph, references = methods(fit)
    sections = [
        Section("What was read", bullets=fit.shared_trials().describe()),
        *fit.plan.task.sections(fit),
        _group(fit),
        _subjects(fit),
        reliability_section(fit),
        correlations_section(fit),
        _predictions(fit),
        _slips(fit),
        _effects(fit),
        _simple_effects(fit),
        _diagnostics(fit),
        Section(
            "Model and priors",
            [fit.plan.declared.summary, *filter(None, [fit.model.description])],
            list(fit.plan.decisions),
            tables=[Table(pd.DataFrame(priors_table(fit).words))],
        ),
        Section(
            "Methods, for a paper",
            [paragraph],
            references,
            listings={"The references as BibTeX": bibtex(fit)},
        ),
    ]
    title = f"Fit of {fit.model.agent} to {counted(len(fit.plan.subjects), 'subject')}"
    return Page(title, verdict_of(fit), finding_of(fit), list(filter(None, sections)))


def _group(fit: Fit) -> Section | None:
    table = fit.group()
    if table.empty:
        return None
    text = (
        "Each value is the median person's, with its 95% interval. A name that ends in _sd is the "
        "spread between people."
    )
    known = {name: meaning_of(fit.plan, name) for name in table["parameter"]}
    meanings = [f"{name}: {meaning}." for name, meaning in known.items() if meaning]
    title = "The group" if fit.plan.has_population else "Other estimates"
    tables = [Table(table.filter(FOR_DISPLAY))]
    return Section(title, ([text] if fit.plan.has_population else []), meanings, tables=tables)


def _subjects(fit: Fit) -> Section | None:
    table = fit.subjects()
    if table.empty:
        return None
    rows = table.filter(["subject", *FOR_DISPLAY])
    if not fit.plan.has_population:
        return Section("The subject", tables=[Table(rows)])
    return Section(
        "Each subject",
        ["Medians and 95% intervals. A hollow point is not determined, and leans on the group."],
        pictures=[
            Picture(plot_subjects(fit, name), f"Each subject's {name}.")
            for name in table["parameter"].unique()[:2]
        ],
        tables=[Table(rows, "Every subject's estimates")],
    )


def _predictions(fit: Fit) -> Section:
    splits = usual_splits(fit)
    try:
        panels, tables = checked_curves(fit, layouts_of(fit), splits)
    except InputError as error:  # as when the agent's code is missing, which only these plots need
        return Section("Data against the model", [f"These plots are left out. {error}"])
    curves = [
        Picture(draw_curves(some), KEY, name)
        for kind, name in _CURVE_FILES.items()
        if (some := [panel for panel in panels if KINDS[panel.response] == kind])
        and sum(len(panel.points) for panel in some) > 1
    ]
    return Section(
        "Data against the model",
        [
            "The model answered every trial again, 1,000 times. People's mean answer should lie "
            "inside the range of its means about 19 times in 20. With many answers that range is "
            "narrow, so the verdict at the top counts only the misses that are also large."
        ],
        pictures=curves
        + [
            Picture(
                plot_check_table(fit.plan.task, table),
                f"By {split_name(fit.plan.task, by, ' and ')}: "
                f"{table['outside'].sum()} of {len(table)} lie outside.",
            )
            for by, table in zip(splits, tables, strict=True)
        ],
    )


def _slips(fit: Fit) -> Section | None:
    slips = fit.slips()
    if slips.empty:
        return None
    shown = slips.drop(columns="list_values", errors="ignore").head(MOST_SLIPS)
    first = f"The first {len(shown):,} of them" if len(shown) < len(slips) else "These answers"
    return Section("Probable slips", [message(*slip_findings(slips))], tables=[Table(shown, first)])


def _effects(fit: Fit) -> Section | None:
    table = fit.effects()
    if table.empty:
        return None
    caption = (
        "Small points are people's medians, which the model pulls towards their group. Judge a "
        "difference by its effect. A hollow diamond is not determined."
    )
    conditions = [
        Picture(plot_conditions(fit), caption, "conditions")
        for term in list(by_category(fit).values())[:1]
        if len(term.entries) <= MOST_ENTRIES
    ]
    return Section(
        "Effects",
        ["p_positive is the posterior probability that an effect is above 0."],
        [
            f"{meaning[0].upper()}{meaning[1:]}."
            for meaning in table["meaning"].unique()
            if "per 1" in meaning or "effect" in meaning
        ],
        conditions
        + [
            Picture(plot_effects(fit, name), f"Effects on {name}, with 95% intervals.")
            for name, rows in table.groupby("parameter", sort=False)
            if len(rows) <= 40
        ],
        [Table(table.filter(FOR_DISPLAY))],
    )


def _simple_effects(fit: Fit) -> Section | None:
    if (table := simple_effects(fit)).empty:
        return None
    text = (
        "Each row is the effect of one predictor within a level of another. Two such effects "
        "differ only if their interaction is clear, even where one is clear and the other is not."
    )
    return Section("Simple effects", [text], tables=[Table(table.filter(FOR_DISPLAY))])


def _diagnostics(fit: Fit) -> Section:
    columns = ["parameter", "level", "ess_bulk", "ess_tail", "r_hat", "contraction"]
    caption = "The chains of the estimates that mixed worst. They should overlap in one band."
    return Section(
        "Diagnostics",
        bullets=list(map(message, fit.findings())),
        pictures=[Picture(plot_chains(fit), caption)],
        tables=[Table(fit.group()[columns], "Diagnostics of each group estimate")],
    )
