"""A recovery study's results, with their Monte Carlo errors."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.model.declarations import RESPONSES
from ambiguity_fit.studies.outcome import Outcome
from ambiguity_fit.studies.refitting import accounting, replicate_table
from ambiguity_fit.studies.store import Results
from ambiguity_fit.tables.labels import labelled

MEASURES = ["correlation", "bias", "rmse", "coverage", "interval_width"]
COLUMNS = [
    *("parameter", "scope", *MEASURES, "level", "determined"),
    *(f"{name}_mcse" for name in MEASURES),
    *("generated_by", "fitted_with", "replicates"),
]
_PAIR = ["generated_by", "fitted_with"]
_KEY = ["subject", "parameter", "level"]
_CONSTANT = 1e-9
_RATES = {p.name for response in RESPONSES.values() for p in response.parameters if 0 in p.ends}


@dataclass(frozen=True, eq=False, repr=False)
class Recovery(Outcome):
    """The result of `recover`. Estimates are posterior medians, and intervals are 95%.

    Attributes:
        table: How well each parameter is recovered. `determined` is the share of estimates that
            the fits called determined, and each `_mcse` is a Monte Carlo standard error.
        tradeoffs: The correlation, across subjects, of each true parameter with every estimate.
        confusion: With several fitted Models, how often each had the `best` elpd_loo, and how
            often it was `clear`ly best.
        estimates: Every true value beside its estimate.
    """

    tradeoffs: pd.DataFrame
    confusion: pd.DataFrame
    estimates: pd.DataFrame
    kind, title = "recovery", "Recovery study"

    @classmethod
    def of(cls, results: Results) -> "Recovery":
        matched, tradeoffs = _gathered(results)
        table = _table(matched)
        confusion = _confusion(results)
        messages = [*accounting(results), *_findings(table, results), *_confused(confusion)]
        replicates = replicate_table(results)
        return cls(table, replicates, messages, results, tradeoffs, confusion, matched)

    def tables(self) -> dict[str, pd.DataFrame]:
        more = {"tradeoffs.csv": self.tradeoffs, "confusion.csv": self.confusion}
        return super().tables() | {name: table for name, table in more.items() if len(table)}

    def shown(self) -> pd.DataFrame:
        pairs = _PAIR if len(self.table[_PAIR].drop_duplicates()) > 1 else []
        return self.table[[*pairs, "parameter", "level", "scope", *MEASURES, "determined"]]


def _gathered(results: Results) -> tuple[pd.DataFrame, pd.DataFrame]:
    matched, crossed = [], []
    for record in results.finished:
        truth = pd.DataFrame(record["truth"])
        people = _by_subject(truth, "value")
        # A spread or rate whose true value is 0 is not scored, because no interval can hold it.
        is_positive = truth["parameter"].str.endswith("_sd") | truth["parameter"].isin(_RATES)
        truth = truth[~(is_positive & (truth["value"] == 0))]
        # Subjects' values of a parameter are not scored if they are the same in everybody.
        varying = people.columns.get_level_values(0)
        alike = truth["subject"].ne("") & ~truth["parameter"].isin(varying)
        if truth.loc[truth["subject"] != "", "subject"].nunique() > 1:
            truth = truth[~alike]
        for name, fit in record["fits"].items():
            estimates = pd.DataFrame(fit["estimates"])
            labels = {
                "generated_by": results.settings["conditions"][record["condition"]],
                "fitted_with": name,
                "replicate": record["number"],
            }
            unlike = [f"{base}{suffix}" for base in fit["unlike"] for suffix in ("", "_sd")]
            like = estimates[~estimates["parameter"].isin(unlike)]
            matched.append(like.merge(truth, on=_KEY).assign(**labels))
            estimated = _by_subject(estimates, "median")
            crossed += [
                labels | {"true": labelled(*true), "estimated": labelled(*other), "correlation": r}
                for true in people
                for other, r in estimated.corrwith(people[true]).items()
            ]
    columns = [*_PAIR, "replicate", *_KEY, "value", "median", "lower", "upper", "determined"]
    pairs = pd.DataFrame(crossed, columns=[*_PAIR, "true", "estimated", "correlation"])
    tradeoffs = pairs.groupby([*_PAIR, "true", "estimated"], sort=False)["correlation"]
    paired = pd.concat(matched, ignore_index=True) if matched else pd.DataFrame(columns=columns)
    return paired[columns], tradeoffs.agg(correlation="mean", correlation_mcse="sem").reset_index()


def _by_subject(rows: pd.DataFrame, values: str) -> pd.DataFrame:
    """Return a column for each parameter that differs between subjects."""
    people = rows[rows["subject"] != ""]
    wide = people.pivot_table(values, "subject", ["parameter", "level"], sort=False)
    return wide.loc[:, wide.std() > _CONSTANT]


def _table(matched: pd.DataFrame) -> pd.DataFrame:
    error = matched["median"] - matched["value"]
    scored = matched.assign(
        scope=np.where(matched["subject"] == "", "group", "subject"),
        bias=error,
        rmse=error**2,
        coverage=matched["value"].between(matched["lower"], matched["upper"]),
        interval_width=matched["upper"] - matched["lower"],
    )
    keys = [*_PAIR, "scope", "parameter", "level"]
    rows = [
        dict(zip(keys, key, strict=True)) | _measures(scores, key[2])
        for key, scores in scored.groupby(keys, sort=False)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    order = table.groupby(_PAIR, sort=False).ngroup() * 2 + (table["scope"] == "group")
    return table.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)


def _measures(rows: pd.DataFrame, scope: str) -> dict[str, float]:
    """Average the measures. Standard errors are over replicates, as only those are independent."""
    by_replicate = rows.groupby("replicate")[[*MEASURES[1:], "determined"]].mean().astype(float)
    mean, error = by_replicate.mean().to_dict(), by_replicate.sem().to_dict()
    mean["rmse"] **= 0.5
    error["rmse"] /= 2 * mean["rmse"] or np.nan
    if scope == "subject":
        within = pd.Series([_correlation(subjects) for _, subjects in rows.groupby("replicate")])
        mean["correlation"], error["correlation"] = within.mean(), within.sem()
    else:
        r = mean["correlation"] = _correlation(rows)
        error["correlation"] = (1 - r**2) / np.sqrt(max(len(rows) - 3, 1))
    errors = {f"{name}_mcse": error[name] for name in MEASURES}
    return mean | errors | {"replicates": len(by_replicate)}


def _correlation(rows: pd.DataFrame) -> float:
    varied = len(rows) > 2 and rows[["value", "median"]].std().min() > _CONSTANT
    return rows["value"].corr(rows["median"]) if varied else np.nan


def _confusion(results: Results) -> pd.DataFrame:
    rows = []
    for condition, generating in enumerate(results.settings["conditions"]):
        records = [record for record in results.under(condition) if "best" in record]
        for name in results.settings["fitted"] if records else ():
            best = np.mean([record["best"] == name for record in records])
            clear = np.mean([record["best"] == name and record["clear"] for record in records])
            error = np.sqrt(best * (1 - best) / len(records))
            rows.append((generating, name, best, error, clear, len(records)))
    return pd.DataFrame(rows, columns=[*_PAIR, "best", "best_mcse", "clear", "replicates"])


def _confused(confusion: pd.DataFrame) -> list[str]:
    return [
        f"On answers from {generating}, the best model by cross-validation was "
        + listed(f"{row.fitted_with} in {row.best:.0%}" for row in rows.itertuples())
        + " of replicates."
        for generating, rows in confusion.groupby("generated_by", sort=False)
    ]


def _findings(table: pd.DataFrame, results: Results) -> list[str]:
    messages = []
    for (generating, fitted), rows in table.groupby(_PAIR, sort=False):
        condition = results.settings["conditions"].index(generating)
        fits = [record["fits"][fitted] for record in results.under(condition)]
        said = [*_ridges(rows, fits), *_weaknesses(rows)]
        several = len(table[_PAIR].drop_duplicates()) > 1
        about = f"{fitted} on answers from {generating}: " if several else ""
        messages += [about + text for text in said]
    return messages


def _ridges(rows: pd.DataFrame, fits: list[dict]) -> list[str]:
    ridges = {ridge["parameter"]: ridge for fit in fits for ridge in fit["ridges"]}
    counts = Counter(ridge["parameter"] for fit in fits for ridge in fit["ridges"])
    messages = []
    for name, count in counts.items():
        if 2 * count < len(fits):
            continue
        r = rows.loc[(rows["parameter"] == name) & (rows["scope"] == "subject"), "correlation"]
        opening = f"Subjects' {name} correlates {r.max():.2f} with the truth, and yet group"
        messages.append(
            f"{opening if r.max() > 0.7 else 'Group'} {name} is NOT determined in {count} of "
            f"{len(fits)} replicates: it trades off with {listed(ridges[name]['partners'])}. "
            f"{ridges[name]['advice']}".strip()
        )
    return messages


def _weaknesses(rows: pd.DataFrame) -> list[str]:
    names = [
        f"{scope} {labelled(name, level)}"
        for name, level, scope in rows[["parameter", "level", "scope"]].itertuples(index=False)
    ]
    # Coverage must fall short by three Monte Carlo errors, because many rows are tested at once.
    error = np.fmax(
        rows["coverage_mcse"], np.sqrt(0.0475 / rows["replicates"]) * (rows["scope"] == "group")
    )
    kinds = {
        "Not determined in most replicates": rows["determined"] < 0.5,
        "Subjects' estimates correlate below 0.7 with the truth": (rows["scope"] == "subject")
        & (rows["correlation"] < 0.7),
        "The 95% intervals hold the truth too seldom": (rows["coverage"] < 0.9)
        & (rows["coverage"] + 3 * error < 0.95),
    }
    return [
        f"{text}: {listed(np.array(names)[chosen], 12)}."
        for text, chosen in kinds.items()
        if chosen.any()
    ]
