"""The inference table: a prior, a count of signals, and the chance that the subject reports."""

import numpy as np
import pandas as pd
from scipy.special import logit, xlog1py, xlogy

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.tables.record import counted
from ambiguity_fit.tables.reversals import reversal_warnings
from ambiguity_fit.tables.rounding import WHOLE_PERCENT, personal_step
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import (
    FILL_IN,
    SUBJECT,
    Column,
    Schema,
    if_percent,
    refuse_lookalike,
    require,
)
from ambiguity_fit.theory.minimax.solution import MOST_SIGNALS, SMALLEST_PRIOR

COLUMNS = {
    "subject": SUBJECT,
    "n": Column("how many signals were seen", also_called="(n|num)(signals|draws)|samplesize"),
    "k": Column("how many of them were high", also_called="(n|num)(high|red|heads)|successes"),
    "prior": Column(
        "the chance of state 1 before the signals", also_called="baserate|mu|p0", scale="share"
    ),
    "precision": Column(
        "the chance that a signal matches the state, if the subject was told it",
        also_called="(signal)?(accuracy|strength|diagnosticity|reliability)",
        scale="share",
    ),
    "high_if_1": Column(
        "the chance of a high signal in state 1, if the subject was told it",
        also_called="hitrate",
        scale="share",
    ),
    "high_if_0": Column(
        "the chance of a high signal in state 0, if the subject was told it",
        also_called="falsealarm(rate)?",
        scale="share",
    ),
    "report": Column(
        "the chance of state 1 that the subject stated",
        "response",
        "posterior|belief|estimate|prediction|guess|resp|response|answer",
        "share",
    ),
    "rounding": Column("the step to which the report is rounded", scale="share"),
}
STRENGTHS = ["high_if_1", "high_if_0"]

_FINEST_ROUNDING = 1e-6


def told_evidence(table: pd.DataFrame) -> pd.Series:
    """What Bayes' rule adds to the prior's log-odds, or NaN where no strengths were told."""
    in_one, in_zero = (
        xlogy(table["k"], chance) + xlog1py(table["n"] - table["k"], -chance)
        for _, chance in table.reindex(columns=STRENGTHS).items()
    )
    return in_one - in_zero


def _tidy(rows: Rows) -> Rows:
    require(rows, "report", COLUMNS)
    require(rows, "k", COLUMNS)
    rows = _stimuli(rows)
    rows.refuse(
        rows.filled("report") & ~rows["report"].between(0, 1),
        "report",
        f"It must be from 0 to 1. {if_percent('report')} If it is a code for a missed trial, "
        "list it under `missing` there.",
    )
    return rows


def _design(rows: Rows) -> Rows:
    refuse_lookalike(rows, "k", COLUMNS)
    rows = _stimuli(rows.without("report"))
    rounding = rows["rounding"].fillna(WHOLE_PERCENT) if "rounding" in rows else WHOLE_PERCENT
    return rows.assign(rounding=rounding, response="report")


def _stimuli(rows: Rows) -> Rows:
    for name in ("n", "prior", *(["k"] if "k" in rows else [])):
        require(rows, name, COLUMNS)
        rows.refuse(~rows.filled(name), name, f"Each trial needs it. {FILL_IN}")
    counts = [name for name in ("n", "k") if name in rows]
    for name in counts:
        rows.refuse(
            ~rows[name].between(0, MOST_SIGNALS) | (rows[name] % 1 != 0),
            name,
            f"It counts signals, so it must be a whole number from 0 to {MOST_SIGNALS:,}.",
        )
    if "k" in rows:
        rows.refuse(
            rows["k"] > rows["n"],
            "k",
            "That is above n, yet k counts the high signals among n. Are the two swapped?",
        )
    rows.refuse(
        ~rows["prior"].between(SMALLEST_PRIOR, 1 - SMALLEST_PRIOR),
        "prior",
        f"It must be above 0 and below 1. {if_percent('prior')}",
    )
    if "rounding" in rows:
        steps = 1 / rows["rounding"]
        rows.refuse(
            rows.filled("rounding")
            & ~(rows["rounding"].between(_FINEST_ROUNDING, 0.5) & np.isclose(steps, steps.round())),
            "rounding",
            "It must divide 1 into equal steps, from 0.000001 to 0.5. Whole percent is 0.01.",
        )
    return _strengths(rows).assign(**{name: rows[name].astype(int) for name in counts})


def _strengths(rows: Rows) -> Rows:
    """Check the signal strengths that subjects were told, and turn `precision` into STRENGTHS."""
    for name in ("precision", *STRENGTHS):
        if name in rows:
            rows.refuse(
                rows.filled(name) & ~rows[name].between(0, 1, inclusive="neither"),
                name,
                "It must be above 0 and below 1, or blank if the subject was not told it. "
                + if_percent(name),
            )
    if not any(name in rows for name in STRENGTHS):
        if "precision" not in rows:
            for name in ("precision", *STRENGTHS):
                refuse_lookalike(rows, name, COLUMNS)
            return rows
        told = rows["precision"]
        return rows.without("precision").assign(high_if_1=told, high_if_0=(1 - told).round(12))
    if "precision" in rows:
        raise InputError(
            f"{rows.file} gives the signals' strength twice: as 'precision', and as 'high_if_1' "
            "with 'high_if_0'. --ignore one of the two ways."
        )
    for name, other in (STRENGTHS, STRENGTHS[::-1]):
        require(rows, name, COLUMNS, f"It goes with the column {other!r}.")
        rows.refuse(
            rows.filled(other) & ~rows.filled(name),
            name,
            f"These trials have {other!r}. Give both, or neither if the subject was not told them.",
        )
    return rows


def _join(rows: Rows) -> Rows:
    shown = _rounding_shown(rows.frame)
    return rows.assign(rounding=rows["rounding"].fillna(shown) if "rounding" in rows else shown)


def _rounding_shown(table: pd.DataFrame) -> pd.Series:
    """The coarsest usual step that all of a subject's reports are multiples of."""
    report = table["report"]
    # Anybody may answer with certainty, with a half or with the prior.
    telling = report.notna() & ~report.isin([0, 0.5, 1]) & (report != table["prior"])
    return personal_step(report, table["subject"], telling, WHOLE_PERCENT).clip(lower=WHOLE_PERCENT)


def _describe(table: pd.DataFrame) -> list[str]:
    sizes, priors = (listed(f"{x:g}" for x in np.unique(table[name])) for name in ("n", "prior"))
    told = told_evidence(table).count()
    by_step = table.groupby("rounding")["subject"].nunique()
    steps = listed(f"{step:g} for {counted(count, 'subject')}" for step, count in by_step.items())
    return [
        f"Numbers of signals: {sizes}. Priors: {priors}.",
        f"The signals' strength was told on {counted(told, 'trial')}, and unknown on "
        f"{len(table) - told:,}.",
        f"Reports are fitted as rounded to steps of {steps}.",
    ]


def _warnings(table: pd.DataFrame) -> list[str]:
    trials = table[table["report"].notna()]
    if 0 < trials["report"].max() <= 0.01:
        return ["No report is above 0.01. Were they divided by 100 once too often?"]
    direction = np.sign(told_evidence(trials).round(9).fillna(2 * trials["k"] - trials["n"]))
    movement = logit(trials["report"].clip(0.01, 0.99)) - logit(trials["prior"].clip(0.01, 0.99))
    agrees = (direction * np.sign(movement.round(9))).groupby(trials["subject"])
    lead, moves = agrees.sum(), agrees.agg(np.count_nonzero)
    advice = "Check that prior and report are chances of the state that high signals (k) point to."
    overall, symptom = lead.sum() < -2 * np.sqrt(moves.sum()), "reports move against the signals"
    return reversal_warnings(overall, lead / np.sqrt(moves), symptom, advice)


SCHEMA = Schema(
    task="inference",
    columns=COLUMNS,
    tidy=_tidy,
    join=_join,
    design=_design,
    describe=_describe,
    warnings=_warnings,
)
