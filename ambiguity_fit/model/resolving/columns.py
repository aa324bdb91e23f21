"""Checks the columns that formulas and correlations name, and decides how each is coded."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.model.resolving.outliers import refuse_outliers
from ambiguity_fit.model.terms.predictors import MAX_LEVELS, PREFIX, Predictor
from ambiguity_fit.tables.cells import NO_LABEL, PLAIN_NUMBER, cell_text, column_text, is_blank
from ambiguity_fit.tables.labels import natural_order
from ambiguity_fit.tables.record import counted

LEAST_MEASURED = 4
_MISSING_CODES = [
    *(int(digit * count) for digit in "789" for count in range(2, 7)),
    *(97, 98, 997, 998, 9997, 9998),
]


def make_predictor(
    name: str, trials: pd.DataFrame, subjects: tuple[str, ...], as_category: bool
) -> Predictor:
    """Check a column of the answered trials, and decide how it enters a model."""
    column, subject = trials[PREFIX + name], trials["subject"]
    text = column_text(column)
    numeric = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
    pairs = pd.DataFrame({"subject": subject, "text": text}).drop_duplicates()
    if pairs["text"].nunique() == 1:
        raise InputError(f"{name} is {text.iloc[0]!r} in every trial, so it can have no effect.")
    if numeric and not as_category:
        refuse_missing_codes(name, column, subject)
    if numeric and not as_category and pairs["text"].nunique() > 2:
        refuse_outliers(name, column, subject)
        predictor = _centred(Predictor(name), trials)
    else:
        predictor = Predictor(name, _levels(name, pairs, len(subjects), numeric))
    return _by_subject(predictor, trials, pairs, subjects)


def make_measure(name: str, trials: pd.DataFrame) -> Predictor:
    """Check a column that is to be correlated. It may have blanks, and may have two categories."""
    text = column_text(trials[PREFIX + name])
    trials = trials[~is_blank(text, NO_LABEL)]
    pairs = pd.DataFrame({"subject": trials["subject"], "text": text[trials.index]})
    pairs = pairs.drop_duplicates()
    if len(changing := pairs.loc[pairs["subject"].duplicated(), "subject"].unique()):
        raise InputError(
            f"{name} changes within subject {listed(changing)}, and a correlation takes one value "
            "for each person. Give their mean in a column of its own, or put it in a formula."
        )
    if len(pairs) < LEAST_MEASURED or pairs["text"].nunique() < 2:
        raise InputError(
            f"A correlation needs at least {LEAST_MEASURED} subjects who have a {name}, and not "
            f"all the same. Here {len(pairs)} have one."
        )
    is_number = pairs["text"].str.fullmatch(PLAIN_NUMBER)
    if is_number.all():
        refuse_missing_codes(name, pairs["text"].astype(float), pairs["subject"], is_measure=True)
        refuse_outliers(name, pairs["text"].astype(float), pairs["subject"])
        return _centred(Predictor(name), trials)
    if is_number.any():
        who, word = pairs[~is_number].iloc[0]
        raise InputError(
            f"{name} holds numbers, but also {word!r}, for subject {who}. Give a number there, or "
            "leave it blank."
        )
    levels = natural_order(pairs["text"].unique())
    refuse_misspelt(name, levels)
    if len(levels) > 2:
        raise InputError(
            f"{name} has {len(levels):,} categories ({listed(levels)}), which have no order to "
            "correlate with. Put it in a formula instead."
        )
    return _centred(Predictor(name, levels), trials)


def make_grouping(name: str, trials: pd.DataFrame, subjects: tuple[str, ...]) -> Predictor:
    """Check a column such as a site or a family, whose levels are a sample of many."""
    text = column_text(trials[PREFIX + name])
    refuse_blanks(name, is_blank(text, NO_LABEL), trials)
    pairs = pd.DataFrame({"subject": trials["subject"], "text": text}).drop_duplicates()
    levels = natural_order(pairs["text"].unique())
    refuse_misspelt(name, levels)
    if len(levels) == 1:
        raise InputError(f"{name} is {levels[0]!r} in every trial, so it can have no spread.")
    if len(levels) == len(pairs) == len(subjects):
        raise InputError(
            f"Every subject has a {name} of their own, so the two cannot be told apart. Take "
            f"(1 | {name}) out of the formula."
        )
    return _by_subject(Predictor(name, levels), trials, pairs, subjects)


def _by_subject(
    predictor: Predictor, trials: pd.DataFrame, pairs: pd.DataFrame, subjects: tuple[str, ...]
) -> Predictor:
    """Give a predictor each subject's value, unless it changes within subjects."""
    name = predictor.name
    changing = pairs.loc[pairs["subject"].duplicated(), "subject"].unique()
    if len(changing) == 1 < len(subjects):
        values = pairs.loc[pairs["subject"] == changing[0], "text"]
        raise InputError(
            f"{name} changes within subject {changing[0]} ({listed(map(repr, values))}) and nobody "
            "else. If that is a slip, mend it. An effect within subjects needs two or more."
        )
    if len(changing):
        return predictor
    first = pd.Series(predictor.values(trials.loc[pairs.index]), pairs["subject"])
    return replace(predictor, by_subject=tuple(first.reindex(subjects, fill_value=0.0).tolist()))


def restricted(predictor: Predictor, informative: pd.DataFrame) -> Predictor | None:
    """Recode a predictor for the trials that bear on a parameter, or None if constant in them."""
    values = predictor.values(informative)
    if pd.Series(values).nunique() < 2:
        return None
    if not predictor.levels:
        return _centred(predictor, informative)
    uninformative = tuple(
        level for position, level in enumerate(predictor.levels) if position not in values
    )
    return replace(predictor, uninformative=uninformative)


def on_every_row(column: pd.Series, subject: pd.Series) -> pd.Series:
    """Fill a person's blanks from their other rows, as a file may describe them only once."""
    given = column.mask(is_blank(column_text(column), NO_LABEL))
    return given.fillna(given.groupby(subject).transform("first").where(subject != ""))


def _centred(predictor: Predictor, trials: pd.DataFrame) -> Predictor:
    pairs = pd.DataFrame({"subject": trials["subject"], "value": predictor.values(trials)})
    numbers = np.sort(pairs.drop_duplicates()["value"].dropna())
    return replace(predictor, centre=float(numbers.mean()), scale=float(numbers.std()))


def refuse_missing_codes(
    name: str, column: pd.Series, subject: pd.Series, is_measure: bool = False
) -> None:
    """Refuse a missing-value code such as 999, if it is further from the rest than their range."""
    is_code = column.abs().isin(_MISSING_CODES) | column.isin([-9, -8, -7, -1])
    rest = column[~is_code]
    low, high = rest.min(), rest.max()
    distance = np.maximum(low - column, column - high)
    far = is_code & (distance > max(high - low, 1 if low == high else 0))
    # If no other value is negative, a code such as -99 is refused however near it lies.
    far |= is_code & (column <= -77) & (low >= 0)
    if far.any() and (rest.nunique() > 1 or column[far].abs().min() > 1):
        codes = listed(map(cell_text, column[far].unique()))
        advice = (
            "Leave the cell blank, and they are kept. If it is a real value,"
            if is_measure
            else "Fill it in, or leave those subjects out with [drop] in a layout. If it is a real "
            f"value, write C({name}) for categories, or"
        )
        raise InputError(
            f"{name} is {codes} for subject {listed(natural_order(subject[far].unique()))}, and "
            f"otherwise from {low:g} to {high:g}. That looks like a code for a missing value. "
            f"{advice} give the column in another unit."
        )


def refuse_blanks(name: str, blank: pd.Series, trials: pd.DataFrame, advice: str = "") -> None:
    """Raise InputError if a predictor has no value in some trials."""
    if blank.any():
        who = natural_order(trials.loc[blank, "subject"].unique())
        advice = advice or (
            f"Nobody is dropped for that unless you ask: fill it in, take {name} out of the "
            "formula, or leave them out, as `fit` does with --drop-missing."
        )
        raise InputError(
            f"{name} is missing in {counted(int(blank.sum()), 'trial')} of "
            f"{counted(len(who), 'subject')}: {listed(who)} (rows "
            f"{listed(trials.index[blank] + 1, 5)} of the tidy table). {advice}"
        )


def _levels(name: str, pairs: pd.DataFrame, n_subjects: int, numeric: bool) -> tuple[str, ...]:
    members = pairs.groupby("text")["subject"].agg(list)
    levels = tuple(sorted(members.index, key=float)) if numeric else natural_order(members.index)
    is_number = members.index.str.fullmatch(PLAIN_NUMBER)
    if 2 < is_number.sum() < len(levels) and is_number.mean() > 0.5:
        word = members.index[~is_number][0]
        raise InputError(
            f"{name} holds numbers, but also {word!r}, for subject {listed(members[word])}. "
            "Give a number there."
        )
    refuse_misspelt(name, levels)
    if len(levels) > MAX_LEVELS:
        raise InputError(f"{name} has {len(levels):,} levels, and the limit is {MAX_LEVELS}.")
    for level in levels:
        if len(members[level]) == 1 < n_subjects:
            raise InputError(
                f"Level {level!r} of {name} has one member, subject {members[level][0]}, so its "
                "effect cannot be told from that person. Merge it with another level, or leave "
                "it out with a layout."
            )
    return levels


def refuse_misspelt(name: str, levels: tuple[str, ...]) -> None:
    spellings = pd.Series(levels).groupby(lambda i: "".join(levels[i].casefold().split())).agg(list)
    if alike := [variants for variants in spellings if len(variants) > 1]:
        raise InputError(
            f"{name} has levels that differ only in case or spaces: {listed(map(repr, alike[0]))}. "
            "Use `recode` in a layout to make them one level, or plainly different ones."
        )
