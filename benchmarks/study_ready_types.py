"""Whether `types` recovers the shares of averse, neutral and seeking people from two price lists.

The people are made here, and follow no agent. A neutral one switches on the same row of both lists,
and any other one to five rows apart.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

import ambiguity_fit as af
from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.studies.refitting import accounting
from ambiguity_fit.studies.runner import run_study
from benchmarks.jobs import split_options
from scripts.study_options import study_options

SHARES = {"averse": 0.35, "neutral": 0.4, "seeking": 0.25}
N, ROWS = 120, 20


def price_lists(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
    """Return the answers, and each person's type."""
    kind = pd.Series(np.repeat(list(SHARES), [round(N * share) for share in SHARES.values()]))
    known = rng.normal(9, 2.5, N).round().clip(2, ROWS - 3)
    shift = rng.binomial(4, 0.35, N) + 1
    masked = (known + shift * kind.map({"averse": -1, "neutral": 0, "seeking": 1})).clip(
        0, ROWS - 1
    )
    lists = [
        pd.DataFrame({"subject": kind.index, "p_low": low, "p_high": 1 - low, "ce_low": row})
        for low, row in ((0.5, known), (0.0, masked))
    ]
    table = pd.concat(lists, ignore_index=True).assign(prize=ROWS)
    return table.assign(ce_high=table["ce_low"] + 1), kind.set_axis(kind.index.astype("str"))


@dataclass(frozen=True)
class ReadyTypes:
    sampling: Sampling
    kind = "ready types"
    n_conditions = 1

    def settings(self) -> dict[str, Any]:
        return {"conditions": ["two lists"], "sampling": asdict(self.sampling)}

    def run(self, condition: int, seed: int) -> dict[str, Any]:
        table, _ = price_lists(np.random.default_rng(seed))
        found = af.types(table, seed=seed, cores=1, quiet=True, **asdict(self.sampling))
        shares = dict(zip(found.table["model"], found.table["median"], strict=True))
        return {"converged": found.converged, "shares": shares}


if __name__ == "__main__":
    sampling, running = split_options(study_options(__doc__, replicates=6))
    results = run_study(ReadyTypes(sampling), Running(**running))
    errors = pd.DataFrame(record["shares"] for record in results.finished) - pd.Series(SHARES)
    print("Estimate less truth:", errors.round(3).to_string(), *accounting(results), sep="\n")
