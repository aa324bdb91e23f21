"""The table of a robustness study, and what it says."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ambiguity_fit.analysis.comparison import LEAST_DIFFERENCE, differences
from ambiguity_fit.errors import listed
from ambiguity_fit.results.checks.wording import interval
from ambiguity_fit.studies.outcome import Outcome
from ambiguity_fit.studies.refitting import replicate_table
from ambiguity_fit.studies.store import Results
from ambiguity_fit.tables.record import counted

ESTIMATE = ["median", "lower", "upper", "determined"]


@dataclass(frozen=True, eq=False, repr=False)
class Robustness(Outcome):
    """The result of `robustness`. Estimates are posterior medians, and intervals are 95%.

    Attributes:
        table: One row for each variant, with the premium, each effect and their intervals.
            `elpd_diff` is its predictive score less that of the fit itself.
        estimates: The same estimates, with a row for each variant and quantity.
        sentence: The result in one sentence, for a paper.
    """

    estimates: pd.DataFrame
    sentence: str
    kind, title = "robustness", "Robustness study"

    @classmethod
    def of(cls, results: Results) -> "Robustness":
        records = {results.settings["conditions"][x["condition"]]: x for x in results.finished}
        table = pd.DataFrame(index=pd.Index(list(records), name="variant"))
        parts = (pd.DataFrame(x["estimates"]).assign(variant=k) for k, x in records.items())
        long = pd.concat(parts, ignore_index=True)[["variant", "quantity", *ESTIMATE]]
        long = long[long["quantity"].isin(long["quantity"][long["variant"] == table.index[0]])]
        for name, rows in long.set_index("variant").groupby("quantity", sort=False):
            for end in ("", "lower", "upper"):
                table[f"{name}_{end}" if end else name] = rows[end or "median"]
        scores = pd.DataFrame({k: x["scores"] for k, x in records.items() if x["scores"]})
        behind = differences(scores)
        table = table.assign(elpd_loo=scores.sum(), **behind[["elpd_diff", "se_diff"]])
        for name in ("converged", "describes_data", "subjects"):
            table[name] = [record[name] for record in records.values()]
        sound = long[long["variant"].map(table["converged"])]
        sentence = _sentence(sound)
        messages = [sentence, *_departures(sound, behind), *_caveats(table, results)]
        replicates = replicate_table(results)
        return cls(table.reset_index(), replicates, messages, results, long, sentence)

    @property
    def sound(self) -> bool:
        """Whether every variant was fitted, and converged."""
        return bool((self.replicates["status"] == "converged").all())

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"robustness.csv": self.table, "robustness_estimates.csv": self.estimates}

    def shown(self) -> pd.DataFrame:
        main = self.estimates["quantity"].iloc[0]
        table = self.table.rename(columns={f"{main}_{end}": end for end in ("lower", "upper")})
        return table[["variant", main, "lower", "upper", "elpd_diff", "se_diff", "converged"]]


def _sentence(estimates: pd.DataFrame) -> str:
    if estimates.empty:
        return "No variant converged, so there is nothing to report."
    clauses = []
    for position, (name, rows) in enumerate(estimates.groupby("quantity", sort=False)):
        known = rows[rows["determined"]]
        if known.empty:
            continue
        sides = {"above": (known["lower"] > 0).sum(), "below": (known["upper"] < 0).sum()}
        where = " and ".join(f"{side} 0 in {n} of {len(rows)}" for side, n in sides.items() if n)
        what = name if not position or name.startswith("correlation") else f"effect of {name}"
        clauses.append(
            f"the {what} ranged from {known['median'].min():.3g} to {known['median'].max():.3g}, "
            f"with a 95% interval {where or 'that always included 0'}"
        )
    count = counted(estimates["variant"].nunique(), "specification")
    return f"Across {count}, {'; '.join(clauses) or 'the data determined no estimate'}."


def _departures(estimates: pd.DataFrame, behind: pd.DataFrame) -> list[str]:
    """Name each variant whose estimate lies outside the fit's own interval, or changes its side."""
    first, said = behind.index[0], []
    own = estimates[estimates["variant"] == first].set_index("quantity")
    is_large = behind["elpd_diff"].abs() > LEAST_DIFFERENCE
    verdicts = np.select(
        [is_large & (behind["upper"] < 0), is_large & (behind["lower"] > 0)],
        ["It predicts clearly worse.", "It predicts clearly BETTER."],
        "It predicts about as well.",
    )
    by_variant = dict(zip(behind.index, verdicts, strict=True))
    known = estimates[estimates["determined"] & estimates["quantity"].isin(own.index)]
    for variant, rows in known.groupby("variant", sort=False):
        was = own.loc[rows["quantity"]].set_axis(rows.index)
        moved = ~rows["median"].between(was["lower"], was["upper"]) | (_side(rows) != _side(was))
        changes = [
            f"{rows.at[k, 'quantity']} is {_interval(rows, k)}, against {_interval(was, k)}"
            for k in rows.index[moved]
        ]
        verdict = by_variant.get(variant, "")
        if changes:
            said.append(f"In the variant {variant!r}, {'; '.join(changes)}. {verdict}".strip())
        elif "BETTER" in verdict:
            said.append(f"The variant {variant!r} gives like estimates. {verdict}")
    return said


def _side(rows: pd.DataFrame) -> pd.Series:
    return (rows["lower"] > 0).astype(int) - (rows["upper"] < 0)


def _interval(rows: pd.DataFrame, at: int) -> str:
    return interval(rows.loc[at, ESTIMATE[:3]].tolist())


def _caveats(table: pd.DataFrame, results: Results) -> list[str]:
    names, said = results.settings["conditions"], []
    if stuck := table.index[~table["converged"]].tolist():
        said.append(f"Left out of that sentence, as they did NOT converge: {listed(stuck, 20)}.")
    said += [
        f"The variant {names[record['condition']]!r} FAILED. {record['error']}"
        for record in results.records
        if "error" in record
    ]
    if without := results.settings["without"]:
        said.append(f"The checks flagged {counted(len(without), 'subject')}: {listed(without)}.")
    refused = results.settings["refused"].items()
    return said + [
        f"The variant {name!r} does not suit these trials. {why}" for name, why in refused
    ]
