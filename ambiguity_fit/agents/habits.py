"""The pull of a person's own earlier choices, which any agent gets where a task allows for it."""

import pandas as pd

from ambiguity_fit.declarations import Parameter, Population

_PRIOR = Population("x", "Normal(0, 2)")
STICKINESS = Parameter(
    "stickiness",
    "log-odds added to the option that was chosen last; 0 is no tendency to repeat",
    _PRIOR,
    typical="Normal(0.8, 0.4)",
    optional=True,
    absent=0.0,
)
HABIT = Parameter(
    "habit",
    "log-odds added to an option that was always chosen so far, and less if it mostly was",
    _PRIOR,
    typical="Normal(0.8, 0.4)",
    optional=True,
    absent=0.0,
)
HABITS = {each.name: each for each in (STICKINESS, HABIT)}
IN_WORDS = {
    STICKINESS.name: "The log-odds of a choice also favoured the option that was chosen last.",
    HABIT.name: "They also favoured an option by how often it had been chosen in that block.",
}


def pull(name: str) -> str:
    """Return the column, from -1 to 1, that a habit's parameter multiplies."""
    return f"_{name}_pull"


def habit_columns(choice: pd.Series, sequence: pd.Series, is_sticky: pd.Series) -> pd.DataFrame:
    """Return the last and the mean of each row's earlier choices, as signs. Misses do not count."""
    before = (2 * choice - 1).groupby(sequence).shift()
    counts = before.notna().groupby(sequence).cumsum()
    pulls = {
        pull(STICKINESS.name): before.groupby(sequence).ffill(),
        pull(HABIT.name): before.fillna(0).groupby(sequence).cumsum() / counts,
    }
    return pd.DataFrame(pulls).fillna(0.0).mul(is_sticky, axis="index")
