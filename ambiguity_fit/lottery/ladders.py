"""Options that are given outcome by outcome, and may have more than two.

The usual columns get an option's best and worst outcomes, and the chance of the best. The others
are its inner outcomes, each with the chance of getting that one or a better.
"""

import itertools
import json
import re
from functools import lru_cache

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.lottery.columns import COLUMNS, DECIMALS, MAX_OUTCOMES, SIDES, check_chance
from ambiguity_fit.lottery.events import event_code
from ambiguity_fit.numerics.arrays import Floats
from ambiguity_fit.tables.cells import name_key, parse_numbers
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import require

INNER = ["amount", "low", "high", "event"]
_SLACK = 0.021  # three chances of 0.33 are a whole
_MOST_SUSPECTS = 12
_HOW = "Give each outcome and its chance as outcome_1, chance_1 and so on, and as ref_outcome_1."


def _given(table: pd.DataFrame, side: str, what: str) -> Floats:
    names = [f"{side}{what}_{k}" for k in range(1, MAX_OUTCOMES + 1)]
    return table.reindex(columns=names).to_numpy(float)


def _sorted(
    table: pd.DataFrame, side: str
) -> tuple[Floats, Floats, Floats, np.ndarray, np.ndarray]:
    """Return outcomes from the best, the mask and event of "this or better", and their number."""
    amounts, chances = _given(table, side, "outcome"), _given(table, side, "chance")
    is_hidden = ~np.isnan(amounts) & np.isnan(chances)
    chances = np.nan_to_num(chances)
    total, hidden = chances.sum(axis=1, keepdims=True), is_hidden.sum(axis=1, keepdims=True)
    chances = np.where(hidden == 0, chances / np.maximum(total, 1e-9), chances)
    rest = np.where(hidden > 0, 1 - total, 0).round(DECIMALS).clip(0)
    is_possible = (chances > 0) | (is_hidden & (rest > 0))
    order = np.argsort(np.where(is_possible, -amounts, np.inf), axis=1, kind="stable")
    amounts, chances = (np.take_along_axis(x, order, 1) for x in (amounts, chances))
    seen = np.take_along_axis(is_hidden, order, 1).cumsum(axis=1)
    low = chances.cumsum(axis=1) + rest * (seen == hidden)
    high = chances.cumsum(axis=1) + rest * (seen > 0)
    event = np.where((low < high) & (hidden > 2), event_code(0, hidden, 2**seen - 1), 0)
    return amounts, low.round(DECIMALS), high.round(DECIMALS), event, is_possible.sum(axis=1)


def has_inner(table: pd.DataFrame) -> pd.Series:
    """Whether an option of each trial has more than two outcomes."""
    if not any(f"{side}outcome_1" in table for side in SIDES):
        return pd.Series(False, table.index)
    return pd.Series(np.any([_sorted(table, side)[-1] > 2 for side in SIDES], axis=0), table.index)


def outcomes_of(table: pd.DataFrame, side: str) -> Floats:
    """Return all of each option's outcomes, and then NaN."""
    listed = np.where(_given(table, side, "chance") == 0, np.nan, _given(table, side, "outcome"))
    two = table.reindex(columns=[f"{side}prize", f"{side}other"]).to_numpy(float)
    return np.hstack([listed, np.where(np.isnan(listed).all(axis=1, keepdims=True), two, np.nan)])


def is_partly_hidden(table: pd.DataFrame, side: str) -> np.ndarray:
    amounts, chances = _given(table, side, "outcome"), _given(table, side, "chance")
    return (np.isnan(chances) > np.isnan(amounts)).any(axis=1) & (chances > 0).any(axis=1)


def ladder_means(table: pd.DataFrame, side: str) -> pd.Series:
    """Return each option's expected amount, with hidden chances alike, or NaN if it has no list."""
    if f"{side}outcome_1" not in table:
        return pd.Series(np.nan, table.index)
    amounts, chances = _given(table, side, "outcome"), _given(table, side, "chance")
    hidden = (np.isnan(chances) > np.isnan(amounts)).sum(axis=1, keepdims=True)
    each = (1 - np.nansum(chances, axis=1, keepdims=True)) / np.maximum(hidden, 1)
    terms = pd.DataFrame(amounts * np.where(np.isnan(chances), each, chances), table.index)
    return terms.sum(axis="columns", min_count=1)


def with_ends(rows: Rows) -> Rows:
    """Check options that are given outcome by outcome, and fill in their usual columns."""
    for side in SIDES:
        is_given = ~np.isnan(_given(rows.frame, side, "outcome")).all(axis=1)
        _check(rows, side, is_given)
        if not is_given.any():
            continue
        amounts, low, high, _, count = _sorted(rows.frame, side)
        worst = np.take_along_axis(amounts, (count - 1).clip(0)[:, None], 1)[:, 0]
        ends = {"prize": amounts[:, 0], "other": worst, "p_low": low[:, 0], "p_high": high[:, 0]}
        if side:
            ends["p"] = (low[:, 0] + high[:, 0]) / 2
            if "ref_p_low" not in rows and not (low < high)[is_given, 0].any():
                del ends["p_low"], ends["p_high"]
        elif "p" in rows and "p_low" not in rows:
            low, high = ends.pop("p_low"), ends.pop("p_high")
            ends |= {"p": (low + high) / 2, "ambiguity": high - low}
        defaults = {"other": 0.0, "ambiguity": 0.0, "p": 1.0 if side else np.nan}
        for name, values in ends.items():
            column = side + name
            if column in rows:
                differs = rows.filled(column) & ~np.isclose(rows[column], values)
                problem = f"That is not what {side}outcome_1 and the others say. Leave it blank."
                rows.refuse(is_given & differs, column, problem)
            usual = rows[column] if column in rows else defaults.get(name, np.nan)
            rows = rows.assign(**{column: np.where(is_given, values, usual)})
    return rows


def _check(rows: Rows, side: str, is_given: np.ndarray) -> None:
    names = [k for k in rows.columns if re.fullmatch(f"{side}chance_[0-9]+", k) and k in COLUMNS]
    for name in names:
        check_chance(rows, name, False)
        partner = name.replace("chance", "outcome")
        rows.refuse((rows[name] > 0) & ~rows.filled(partner), name, f"It needs its {partner}.")
    for header in (header for header in rows.columns if header not in COLUMNS):
        key = name_key(header).replace("_", "")
        if is_given.any() and re.fullmatch("(ref)?(outcome|chance)[0-9]+", key):
            raise InputError(
                f"{rows.file} has a column {header!r}. An option has at most {MAX_OUTCOMES} "
                f"outcomes, in columns such as outcome_1. If it is none, add --ignore {header!r}."
            )
        if is_given.any() and not names and not side and re.fullmatch("(p|prob|probability)1", key):
            raise InputError(
                f"{rows.file} has no chance_1, so its chances would count as hidden. If {header!r} "
                f"has them, add --column chance_1={header}, and so on. If not, --ignore it."
            )
    if is_given.any():
        require(rows, f"{side}outcome_1", COLUMNS, "Outcomes are numbered from 1.")
    if names:
        amounts, chances = _given(rows.frame, side, "outcome"), _given(rows.frame, side, "chance")
        total, is_whole = (
            np.nansum(chances, axis=1),
            ~(np.isnan(chances) > np.isnan(amounts)).any(1),
        )
        is_wrong = is_given & ((total > 1 + _SLACK) | (is_whole & (total < 1 - _SLACK)))
        if is_wrong.any():
            raise InputError(
                f"{rows.where(is_wrong)}: {listed(names, 3)} add up to {total[is_wrong][0]:.3g}, "
                "and not to 1. Give every outcome, and leave blank only a chance that was hidden."
            )


def refuse_further_outcomes(rows: Rows) -> None:
    """Refuse to read two outcomes where the columns that are only carried suggest a third."""
    carried = [name for name in rows.columns if name not in COLUMNS and not name.startswith("@")]
    if "outcome_1" in rows or not carried:
        return
    known = rows.frame[rows["p_low"] == rows["p_high"]]
    numbers = {name: parse_numbers(known[name].fillna(""), ".") for name in carried}
    third = "(ref)?(outcome|prize|payoff|amount|reward)3"
    suspects = [
        [name]
        for name in carried
        if re.fullmatch(third, name_key(name).replace("_", "")) and numbers[name].any()
    ]
    for unit in (1, 100):
        shares = {
            k: x / unit for k, x in numbers.items() if x.between(0, unit).all() and x.nunique() > 1
        }
        shares = dict(itertools.islice(shares.items(), _MOST_SUSPECTS))
        for some in itertools.chain(*(itertools.combinations(shares, size) for size in (2, 3))):
            parts = pd.concat([shares[name] for name in some], axis="columns")
            is_whole = (parts.sum(axis="columns") + known["p_low"] - 1).abs() < _SLACK
            if is_whole.all() and ((parts > 0).sum(axis="columns") > 1).any():
                suspects.append(list(some))
    if suspects:
        ignored = " ".join(f"--ignore {name!r}" for name in suspects[0])
        raise InputError(
            f"In {rows.file}, {' and '.join(map(repr, suspects[0]))} suggest that an option has "
            f"more than two outcomes, and only two were named. {_HOW} If it has two, add {ignored}."
        )


def ladder_columns(table: pd.DataFrame, scale: pd.Series) -> dict[str, np.ndarray]:
    """Return each option's `inner` outcomes as text, its first `event`, and if it `hides` any."""
    columns = {}
    for side in SIDES if has_inner(table).any() else ():
        amounts, low, high, event, count = _sorted(table, side)
        steps = np.stack([(amounts / scale.to_numpy()[:, None]).round(13), low, high, event], -1)
        is_inner = (np.arange(MAX_OUTCOMES) > 0) & (np.arange(MAX_OUTCOMES) < count[:, None] - 1)
        flat = pd.DataFrame(np.where(is_inner[..., None], steps, np.nan).reshape(len(table), -1))
        which = flat.groupby(list(flat), dropna=False).ngroup().to_numpy()
        first = np.unique(which, return_index=True)[1]
        texts = [json.dumps(steps[row, is_inner[row]].tolist()) for row in first]
        columns[f"{side}inner"] = np.array(texts, object)[which]
        columns[f"{side}hides"] = ((low < high) & is_inner).any(axis=1)
        columns[f"{side}event"] = event[:, 0] * (count > 2)
    return columns


@lru_cache(maxsize=4096)
def _steps(text: str) -> Floats:
    return np.reshape(json.loads(text), (-1, len(INNER)))


def inner_outcomes(stimuli: pd.DataFrame, side: str) -> pd.DataFrame:
    """Return an option's inner outcomes, in order, each with the position of its `row`."""
    steps = [_steps(text) for text in stimuli.get(f"{side}inner", ())]
    inner = pd.DataFrame(np.concatenate([np.empty((0, len(INNER))), *steps]), columns=INNER)
    row = np.repeat(np.arange(len(steps)), list(map(len, steps)))
    return inner.astype({"event": int}).assign(row=row)


def inner_amounts(stimuli: pd.DataFrame) -> Floats:
    """Return the amounts of all inner outcomes, in the unit of money."""
    if "inner" not in stimuli:
        return np.empty(0)
    unlike = stimuli.drop_duplicates(["inner", "ref_inner", "scale"])
    inner = pd.concat([inner_outcomes(unlike, side) for side in SIDES])
    return inner["amount"].to_numpy() * unlike["scale"].to_numpy()[inner["row"]]
