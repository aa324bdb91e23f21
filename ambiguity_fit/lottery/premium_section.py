"""The section of a fit's page that sets premiums with no model beside the model's."""

from contextlib import suppress

import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.figures import BLUE, GREY, grid
from ambiguity_fit.lottery.premiums import counts_in_words, premiums
from ambiguity_fit.reporting.page import Picture, Section, Table
from ambiguity_fit.results.fit import Fit

_LEAST_FOR_RANKS = 5


def premium_section(fit: Fit) -> Section | None:
    table, subjects = fit.trials.numbered, fit.subjects()
    fitted = subjects.query("parameter == 'premium' and level == ''").set_index("subject")["median"]
    # Adaptive trials are seldom alike, and follow the answers.
    table = table[~fit.plan.task.is_adaptive(table)]
    with suppress(InputError):
        if len(fitted) and len(table):
            return _section(premiums(table, table[["subject"]]), fitted)
    return None


def _section(found: pd.DataFrame, fitted: pd.Series) -> Section:
    found = found.assign(fitted_premium=found["subject"].map(fitted))
    pairs = found[["premium", "fitted_premium"]].dropna()
    text = [
        "These premiums need no model. They set each person's answers to masks beside their "
        "answers to known odds at the same prizes, and are averaged over the masks. The model's "
        "premium is for one mask, and is drawn towards the group, so their sizes may differ.",
        counts_in_words(found["attitude"]),
    ]
    pictures = []
    if len(pairs) >= _LEAST_FOR_RANKS and pairs.nunique().min() > 1:
        ranks = pairs.corr("spearman").iloc[0, 1]
        text[-1] += f" The two premiums have a rank correlation of {ranks:.2f}."
        figure, (panel,) = grid(1, 3.4)
        panel.plot(*pairs.to_numpy().T, "o", color=BLUE, ms=4, mew=0, alpha=0.6)
        panel.axhline(0, color=GREY, linestyle=":")
        panel.axvline(0, color=GREY, linestyle=":")
        panel.set(xlabel="Premium with no model", ylabel="The model's premium")
        pictures.append(Picture(figure, "Each point is a person, in percentage points."))
    tables = [Table(found, "Every subject's two premiums")]
    return Section("With no model", text, pictures=pictures, tables=tables)
