"""How lottery trials are laid out as curves: what runs along each panel, and what has a curve."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ambiguity_fit.figures import Curves, plain
from ambiguity_fit.lottery.answers import expected_value, reference_value
from ambiguity_fit.lottery.columns import SWITCH, is_masked, label
from ambiguity_fit.lottery.events import singles_of
from ambiguity_fit.lottery.ladders import has_inner
from ambiguity_fit.lottery.outcomes import amounts, in_words, outcome_words
from ambiguity_fit.lottery.task import LotteryTask, has_mask
from ambiguity_fit.tables.labels import joined, natural_order

MOST_POINTS, MOST_CURVES = 20, 6
_WIDTH = "Hidden share of the odds (%)"
_DOMAINS = {"gain": "gains", "loss": "losses", "mixed": "gain or loss"}


def choice_curves(table: pd.DataFrame, stimuli: pd.DataFrame) -> list[Curves]:
    """Put the amount that varies most along each panel, with a curve for each chance or mask.

    Where there are more chances than amounts, the two change places.
    """
    is_many = has_inner(table)
    panels = [
        _choice_panel(joined(odds, domain, rivals), some)
        for odds, domain, rows in _by_odds(table[~is_many])
        for rivals, some in _by_reference(rows)
    ]
    return panels + _of_many_outcomes(table[is_many], stimuli[is_many])


def _of_many_outcomes(table: pd.DataFrame, stimuli: pd.DataFrame) -> list[Curves]:
    """Put the expected value along each panel, with hidden chances taken to be alike."""
    if table.empty:
        return []
    lead, xlabel = expected_value(table), "Expected value, as a share of the range"
    if (stimuli["response"] == "choice").all():
        lead, xlabel = lead - reference_value(table), "Lead in expected value"
    else:
        lead = (lead - table["other"]) / (table["prize"] - table["other"])
    return [
        Curves(f"More than two outcomes, {'hidden' if hides else 'known'} odds", xlabel, _placed(x))
        for hides, x in lead.round(9).groupby(has_mask(stimuli))
    ]


def _by_event(table: pd.DataFrame) -> Iterator[Curves]:
    """Put each urn's events along a panel, with the single ones first."""
    for urn, events in table["event"].groupby(label(table, "urn")):
        names = sorted(natural_order(events.unique()), key=lambda x: len(singles_of(x)))
        at = events.map({name: float(k) for k, name in enumerate(names)}).astype(float)
        ticks = {float(k): plain(name, 14) for k, name in enumerate(names)}
        yield Curves(plain(urn), "Event", at.to_frame("x").assign(curve=0), ticks=ticks)


def stated_curves(table: pd.DataFrame, stimuli: pd.DataFrame) -> list[Curves]:
    """Put known chances along one panel, and masks along others, by their width or midpoint."""
    low, high = stimuli["low"], stimuli["high"]  # of the better outcome, as answers are
    middle, width = (50 * (low + high)).round(6), (100 * (high - low)).round(6)
    if (stimuli["response"] == SWITCH).any():
        return []
    is_many, is_event = has_inner(table), stimuli.get("event", 0 * low) > 0
    others = [*_of_many_outcomes(table[is_many], stimuli[is_many])]
    others += _by_event(table[is_event & ~is_many]) if (is_event & ~is_many).any() else []
    panels = []
    for odds, domain, rows in _by_odds(table[~(is_many | is_event)]):
        title, at, hidden = joined(odds, domain), middle[rows.index], width[rows.index]
        outcome = "the better outcome" if "loss" in domain else "winning"
        if not hidden.any():
            panels.append(Curves(title, f"Chance of {outcome} (%)", _placed(at)))
            continue
        bet, bets = _bets(rows)
        if at.groupby(hidden).nunique().max() == 1 and at.nunique() <= hidden.nunique():
            panels.append(Curves(title, _WIDTH, _placed(hidden, bet), "", bets, is_ordered=False))
            continue
        curve, names = _ranges(hidden)
        for position, name in enumerate(bets):
            trials, xlabel = _placed(at[bet == position], curve), "Middle of the mask (%)"
            panels.append(Curves(joined(name or odds, domain), xlabel, trials, _WIDTH, names))
    return others + [
        replace(
            one,
            trials=one.trials.assign(anchor=middle / 100),
            anchor="Mask's middle" if width[one.trials.index].any() else "The chance itself",
        )
        for one in panels
    ]


def _by_odds(table: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Yield the known and then the masked trials of each domain, with words for both."""
    labels = LotteryTask().derived(table)
    domain, stakes = labels["domain"], labels["stakes"]
    for (kind, name, masked), rows in table.groupby([stakes, domain, is_masked(table)]):
        said = "" if (domain == "gain").all() else _DOMAINS[name]
        said = joined(said, kind if stakes.nunique() > 1 else "")
        yield "Partly hidden odds" if masked else "Known odds", said, rows


def _by_reference(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Keep apart the trials whose reference is masked, and those of each pair of sources."""
    masked = is_masked(rows, "ref_")
    if not masked.all():
        yield "", rows[~masked]
    rows = rows[masked]
    pairs = (
        label(rows, "source").astype("str") + " against " + label(rows, "ref_source").astype("str")
    )
    if "ref_source" not in rows or pairs.nunique() > MOST_CURVES:
        pairs = pd.Series("against hidden odds", rows.index)
    for pair, some in rows.groupby(pairs):
        yield plain(pair, 40), some


def _choice_panel(title: str, rows: pd.DataFrame) -> Curves:
    given, ref_p = amounts(rows), rows.reindex(columns=["ref_p"])["ref_p"].fillna(1.0)
    is_sure = (ref_p == 1).all() and not is_masked(rows, "ref_").any()
    prize = "Outcome" if (given["prize"] <= given["other"].clip(lower=0)).any() else "Prize"
    offers = {
        f"{prize} of the lottery": given["prize"],
        "Sure alternative" if is_sure else f"{prize} of the alternative": given["ref_prize"],
        "Other outcome of the lottery": given["other"],
        "Chance in the alternative (%)": 100 * ref_p,
    }
    along = max(offers, key=lambda name: offers[name].nunique())
    offer = offers[along].fillna(0.0).round(10)
    is_worded = "%" not in along and in_words(rows).all()
    words = dict(enumerate(outcome_words(rows))) if is_worded else {}
    low, high = (100 * rows[edge] for edge in ("p_low", "p_high"))
    middle, width = ((low + high) / 2).round(6), (high - low).round(6)
    if not width.any():
        name, odds = f"Chance of {'winning' if prize == 'Prize' else 'the outcome'} (%)", middle
    elif middle.nunique() > width.nunique():
        name, odds = "Middle of the mask (%)", middle
    else:
        name, odds = _WIDTH, width
    if odds.nunique() > max(offer.nunique(), MOST_CURVES) or offer.nunique() == 1:
        curve, names = _ranges(offer, words)
        return Curves(title, name, _placed(odds, curve), along * (len(names) > 1), names)
    curve, names = _ranges(odds)
    masks = pd.MultiIndex.from_arrays([middle, width])
    if width.any() and middle.nunique() > 1 and masks.nunique() <= MOST_CURVES:
        codes, distinct = masks.factorize(sort=True)
        curve, name = pd.Series(codes, rows.index), "Range of the hidden chance (%)"
        names = [f"{m - w / 2:.3g} to {m + w / 2:.3g}" for m, w in distinct]
    ticks = {float(rank): plain(word, 14) for rank, word in words.items()}
    return Curves(title, along, _placed(offer, curve), name, names, ticks=ticks)


def _bets(rows: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Number and name each urn and colour. If there are too many, pool colours, and then urns."""
    urn, colour = label(rows, "urn"), label(rows, "bet_on")
    urn = urn.map({name: f"Urn {plain(name, 16)}" if name else "" for name in urn.unique()})
    colour = colour.map({k: f"bet on {plain(k, 16)}" if k else "" for k in colour.unique()})
    both = (urn + ", " + colour).str.strip(", ") if colour.nunique() > 1 else urn
    for bet in (both, urn):
        if len(names := natural_order(bet.unique())) <= MOST_CURVES:
            return bet.map({name: k for k, name in enumerate(names)}), list(names)
    return pd.Series(0, rows.index), [""]


def _placed(x: pd.Series, curve: pd.Series | int = 0) -> pd.DataFrame:
    """Give each trial its place. Too many values are binned, and stand at their bin's mean."""
    if x.nunique() > MOST_POINTS:
        x = x.groupby(_bins(x, MOST_POINTS // 2)).transform("mean")
    return x.to_frame("x").assign(curve=curve)


def _ranges(values: pd.Series, words: dict[int, str] | None = None) -> tuple[pd.Series, list[str]]:
    """Return each trial's curve, and the value or range of values that each curve has."""
    bins = _bins(values, MOST_CURVES)
    names = [
        " to ".join(plain(words[int(x)], 14) if words else f"{x:.4g}" for x in dict.fromkeys(ends))
        for ends in values.groupby(bins).agg(["min", "max"]).to_numpy()
    ]
    return bins, names


def _bins(values: pd.Series, most: int) -> pd.Series:
    """Number at most `most` bins from 0, each with about as many of the distinct values."""
    rank, distinct = pd.factorize(values, sort=True)
    return pd.Series(rank * np.minimum(most, len(distinct)) // len(distinct), values.index)
