"""A power study's results, and the size that they support."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ambiguity_fit.errors import listed
from ambiguity_fit.studies.outcome import Outcome
from ambiguity_fit.studies.refitting import accounting, is_sound, replicate_table
from ambiguity_fit.studies.store import Results
from ambiguity_fit.tables.record import counted

ENOUGH = 0.8


@dataclass(frozen=True, eq=False, repr=False)
class Power(Outcome):
    """The result of `power`.

    Its `table` has, for each number of `subjects` and `trials`, the `power` and the
    `false_positive_rate`, each with a 95% interval for its Monte Carlo error.
    """

    kind, title = "power", "Power study"

    @classmethod
    def of(cls, results: Results) -> "Power":
        rows = []
        for position, (subjects, trials) in enumerate(results.settings["sizes"]):
            row = {"subjects": subjects, "trials": trials}
            for offset, name in enumerate(("power", "false_positive_rate")):
                records = results.under(2 * position + offset)
                row |= _share(name, [record["detected"] for record in records])
            rows.append(row)
        table = pd.DataFrame(rows)
        messages = [*accounting(results), *_findings(table, results)]
        return cls(table, replicate_table(results), messages, results)


def _share(name: str, outcomes: list[bool]) -> dict[str, float]:
    columns = [name, f"{name}_lower", f"{name}_upper"]
    if not outcomes:
        return dict.fromkeys(columns, np.nan)
    interval = stats.binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
    return dict(zip(columns, [float(np.mean(outcomes)), interval.low, interval.high], strict=True))


def smallest_in_words(row: pd.Series, sought: str) -> str:
    return (
        f"To find {sought}, the smallest size tried with {ENOUGH:.0%} power is "
        f"{row['subjects']:.0f} subjects with {row['trials']:.0f} trials"
    )


def _size_in_words(table: pd.DataFrame, results: Results) -> str:
    """Name a size only if its whole interval reaches the power that is wanted."""
    sought, wanted = effect_in_words(results.settings), f"{ENOUGH:.0%} power"
    if table["power"].isna().any():
        return "Some sizes have no finished replicate, so their power is unknown."
    if not is_sound(replicate_table(results)):
        return f"Too many fits failed or did not converge to name a size that has {wanted}."
    ordered = table.sort_values(["subjects", "trials"])
    is_shown, is_possible = (ordered[f"power_{end}"] >= ENOUGH for end in ("lower", "upper"))
    if is_shown.any():
        row, may_be_smaller = ordered[is_shown].iloc[0], is_possible.argmax() < is_shown.argmax()
        smaller = " A smaller size may do, which more replicates would show."
        return (
            f"{smallest_in_words(row, sought)}: {row['power']:.0%} [{row['power_lower']:.0%}, "
            f"{row['power_upper']:.0%}].{smaller if may_be_smaller else ''}"
        )
    if not is_possible.any():
        return f"No size tried has {wanted} to find {sought}."
    count = counted(len(results.under(0)), "replicate")
    return (
        f"With {count}, no size can be named: none is shown to have {wanted} to find {sought}, "
        "though some may. Run more replicates, or try larger sizes."
    )


def _findings(table: pd.DataFrame, results: Results) -> list[str]:
    messages = [_size_in_words(table, results)]
    if len(high := table[table["false_positive_rate_lower"] > 0.05]):
        sizes = listed(f"{row.subjects} x {row.trials}" for row in high.itertuples())
        messages.append(
            f"With no effect, the interval excludes it more than 5% of the time at {sizes}."
        )
    determined = [record["determined"] for record in results.finished]
    if determined and np.mean(determined) < 0.5:
        messages.append(
            "In most replicates the data do not determine this effect, so its interval leans on "
            "the priors. Run `design check` to see what the design lacks."
        )
    return messages


def effect_in_words(settings: Mapping[str, Any]) -> str:
    name, effect = settings["parameter"], settings["effect"]
    if settings["question"] == "groups":
        return f"a difference of {effect:g} sd in {name} between two groups"
    if settings["question"] == "change":
        alike = f"whose true values correlate {settings['retest']:g}"
        return f"a change of {effect:g} sd in {name} between two visits {alike}"
    if settings["question"] == "correlation":
        partner = settings.get("partner") or "a covariate"
        return f"a correlation of {effect:g} between {name} and {partner}"
    return f"a group whose median {name} lies {abs(effect):g} sd from {settings['neutral']:g}"
