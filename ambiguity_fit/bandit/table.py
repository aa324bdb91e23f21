"""The bandit table: its columns, and the checks on each round's settings and order."""

import numpy as np
import pandas as pd

from ambiguity_fit.bandit import payoffs
from ambiguity_fit.tables.record import counted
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

COLUMNS = {
    "subject": SUBJECT,
    "round": Column(
        "which round; each starts afresh with a new risky arm",
        "label",
        "(round|block|game|episode)(s|id|no|nr|num|number)?",
    ),
    "step": Column(
        "the decision's place in its round", also_called="(step|trial|period)(no|nr|num|number)?|t"
    ),
    "arm": Column(
        "1 or 'risky' for the risky arm, 0 or 'safe' for the safe one",
        "response",
        "choice|action|resp|response|decision|chosen.*",
        "binary",
        words={"risky": "1", "safe": "0"},
    ),
    "payoff": Column("what the step paid", also_called="reward|outcome|points|payout"),
    "r": Column("what the safe arm pays per unit of time", also_called="safe.*"),
    "theta_lo": Column("the bad risky arm's mean payoff per unit of time"),
    "theta_hi": Column("the good risky arm's mean payoff per unit of time"),
    "sigma": Column(
        "the standard deviation of the risky payoff over one unit of time", also_called="sd|noise"
    ),
    "p0": Column("the chance that the risky arm is good", also_called="prior", scale="share"),
    "delta": Column("the discount rate, or rate at which rounds end", also_called="discount.*"),
    "dt": Column("the length of a step, in units of time"),
    "gamma": Column("the expert's noise, as sigma is the arm's", also_called="expert(sd|noise)"),
    "signal": Column("what the expert said after the step", also_called="expert(signal)?|advice"),
    "quit_final": Column("1 if choosing the safe arm ends the round", scale="binary"),
    "n_steps": Column("the round's length, if it is fixed", also_called="maxsteps"),
}
ROUND = ["subject", "round"]
REQUIRED_SETTINGS = ("r", "theta_lo", "theta_hi", "sigma", "p0", "delta", "dt")
SETTINGS = (*REQUIRED_SETTINGS, "gamma", "quit_final", "n_steps")

_SMALLEST, _LARGEST = 1e-12, 1e12
_IF_STEPS_ARE_TIME = "If payoffs and noise are given per step, add --set dt=1."


def _tidy(rows: Rows) -> Rows:
    for name in ("arm", "round", "step", "payoff"):
        require(rows, name, COLUMNS)
    rows = _settings(rows)
    rows.refuse(
        rows.filled("arm") & ~rows["arm"].isin([0, 1]),
        "arm",
        "Use 1 or 'risky' for the risky arm, and 0 or 'safe' for the safe one. Say which is which "
        'in a layout, for example arm = { from = "YOURS", recode = { 1 = 1, 2 = 0 } }. If it is a '
        "code for a missed step, list it under `missing` there.",
    )
    rows = _numbered(rows)
    refuse_lookalike(rows, "signal", COLUMNS)
    if rows.filled("gamma").any():
        require(rows, "signal", COLUMNS, "It goes with the column 'gamma'.")
    if rows.filled("signal").any():
        require(rows, "gamma", COLUMNS, "It goes with the column 'signal'.")
    return rows


def _numbered(rows: Rows) -> Rows:
    rows.refuse(~rows.filled("round"), "round", f"Each step needs it. {FILL_IN}")
    rows.refuse(
        ~(rows["step"].between(0, _LARGEST) & (rows["step"] % 1 == 0)),
        "step",
        "Number the decisions of each round 1, 2, 3 and so on.",
    )
    # Some programs write round 1 as 1.0.
    names = rows["round"].astype("str").str.replace(r"^([0-9]+)\.0$", r"\1", regex=True)
    return rows.assign(round=names)


def _settings(rows: Rows) -> Rows:
    """Check what the subject was told about each round."""
    for name in REQUIRED_SETTINGS:
        require(rows, name, COLUMNS, _IF_STEPS_ARE_TIME if name == "dt" else "")
        rows.refuse(~rows.filled(name), name, f"Each row needs it. {FILL_IN}")
    for name in ("gamma", "quit_final", "n_steps"):
        refuse_lookalike(rows, name, COLUMNS)
    for name in ("r", "theta_lo", "theta_hi"):
        rows.refuse(rows[name].abs() > _LARGEST, name, "The limit is 1e12. Use a larger unit.")
    for name in ("sigma", "delta", "dt", "gamma"):
        if name in rows:
            blank = " Leave it blank in rounds without an expert." if name == "gamma" else ""
            rows.refuse(
                rows.filled(name) & ~rows[name].between(_SMALLEST, _LARGEST),
                name,
                f"It must be above 0 (from 1e-12 to 1e12).{blank}",
            )
    rows.refuse(
        rows["theta_hi"] - rows["theta_lo"] < _SMALLEST,
        "theta_hi",
        "It must be above theta_lo. Are the two swapped?",
    )
    rows.refuse(
        ~rows["p0"].between(0, 1, inclusive="neither"),
        "p0",
        f"It must be above 0 and below 1. {if_percent('p0')}",
    )
    if "quit_final" in rows:
        rows.refuse(~rows["quit_final"].isin([0, 1]), "quit_final", "It must be 1 or 0.")
        rows = rows.assign(quit_final=rows["quit_final"].astype(int))
    if "n_steps" in rows:
        rows.refuse(
            rows.filled("n_steps") & ((rows["n_steps"] < 1) | (rows["n_steps"] % 1 != 0)),
            "n_steps",
            "It must be a whole number from 1 up, or blank for a round that ends at random.",
        )
    return rows


def _join(rows: Rows) -> Rows:
    if "quit_final" in rows:  # files without the column, joined to files with it
        rows = rows.assign(quit_final=rows["quit_final"].fillna(0).astype(int))
    rows = rows.assign(step=rows["step"].astype(int))
    rounds = rows.frame.groupby(ROUND, sort=False).ngroup()
    _check_order(rows, rounds)
    _check_constant_settings(rows, rounds)
    _check_ends(rows, rounds)
    payoffs.check(rows, rounds)
    return rows


def _check_order(rows: Rows, rounds: pd.Series) -> None:
    step = rows["step"]
    rows.refuse(
        pd.DataFrame({"round": rounds, "step": step}).duplicated(),
        "step",
        "This subject's round already has that step. If a row is repeated, delete it. If these are "
        "different rounds, as in two sessions, give each a name of its own in the column 'round'.",
    )
    advance = step.groupby(rounds).diff()
    rows.refuse(
        advance < 0,
        "step",
        "The steps of this round are out of order. A choice is explained by the rows before it, "
        "so sort the rows by subject, round and step.",
    )
    whole_history = (
        "Beliefs depend on every earlier step, so keep them all, with a blank arm for a missed one."
    )
    rows.refuse(advance > 1, "step", f"The step before it is missing. {whole_history}")
    starts = step[advance.isna()]
    first = 0 if (starts == 0).any() else 1
    rows.refuse(
        advance.isna() & (step != first),
        "step",
        f"This is its round's first row, so it must be step {first}"
        f"{', as in other rounds' if first == 0 else ''}. Count from 1 again in each round. "
        + whole_history,
    )


def _check_constant_settings(rows: Rows, rounds: pd.Series) -> None:
    for name in SETTINGS:
        if name in rows:
            value = rows[name].fillna(np.inf)
            rows.refuse(
                value != value.groupby(rounds).transform("first"),
                name,
                "The round began with another value, and it cannot change within a round. "
                "Give it on every row, or start a new round here.",
            )


def _check_ends(rows: Rows, rounds: pd.Series) -> None:
    if "n_steps" in rows:
        rows.refuse(
            rounds.groupby(rounds).cumcount() >= rows["n_steps"],
            "step",
            "That is after the round's end, as 'n_steps' gives it. Mend 'round' or 'n_steps'.",
        )
    if "quit_final" in rows:
        quits = ((rows["arm"] == 0) & (rows["quit_final"] == 1)).astype(int)
        rows.refuse(
            quits.groupby(rounds).cumsum() > quits,
            "step",
            "That is after the round's end: the safe arm was chosen earlier, and 'quit_final' "
            "says that this is final. Delete rows that were not decisions or, if subjects could "
            "go on choosing, add --set quit_final=0.",
        )


def _design(rows: Rows) -> Rows:
    """Return one row for each round. Of a table of steps, keep what is fixed within rounds."""
    rows = _settings(rows.without("arm", "payoff", "signal"))
    owner = ["subject"] if "subject" in rows else []
    if "step" in rows:
        require(rows, "round", COLUMNS, "A design with one row for each round needs no 'step'.")
        rows = _numbered(rows)
        rounds = rows.frame.groupby([*owner, "round"], sort=False).ngroup()
        _check_constant_settings(rows, rounds)
        varies = (rows.frame[rows.columns].groupby(rounds).nunique() > 1).any()
        rows = rows.without("step", *varies.index[varies])
        rows = Rows(rows.frame[~rounds.duplicated()].reset_index(drop=True), rows.origins)
    if "round" not in rows:
        whose = rows["subject"] if owner else np.zeros(len(rows.frame))
        rows = rows.assign(round=(rows.frame.groupby(whose).cumcount() + 1).astype("str"))
    rows.refuse(
        ~rows.filled("round") | rows.frame.duplicated([*owner, "round"]),
        "round",
        "A design has one row for each round, with a name of its own. "
        "Leave the column out to have the rounds numbered.",
    )
    return rows.assign(response="arm")


def _describe(table: pd.DataFrame) -> list[str]:
    rounds = table.groupby(ROUND, sort=False)
    lengths, firsts = rounds.size(), rounds.head(1)
    conditions = firsts[[name for name in SETTINGS if name in table]].drop_duplicates()
    span = " to ".join(f"{length:,}" for length in sorted({lengths.min(), lengths.max()}))
    with_expert = firsts["gamma"].notna().sum() if "gamma" in table else 0
    returns = ((rounds["arm"].shift() == 0) & (table["arm"] == 1)).sum()
    return [
        f"{counted(len(lengths), 'round')} of {span} steps, in "
        f"{counted(len(conditions), 'condition')}; {with_expert:,} with an expert.",
        f"The risky arm was chosen on {table['arm'].mean():.1%} of the steps, with "
        f"{counted(returns, 'return')} to it from the safe arm.",
    ]


SCHEMA = Schema(
    task="bandit",
    columns=COLUMNS,
    tidy=_tidy,
    join=_join,
    design=_design,
    describe=_describe,
    warnings=payoffs.warnings,
)
