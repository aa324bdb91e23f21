"""Each parameter of the lottery options, on the design made for it and on one that cannot tell."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import ambiguity_fit as af
from ambiguity_fit.lottery.designs import LOTTERY_DESIGNS
from scripts.study_options import study_options


class Case(NamedTuple):
    model: af.Model
    design: str
    uninformative: Any


def cases() -> dict[str, Case]:
    def maxmin(**options: bool | str) -> af.Model:
        return af.Model("maxmin", options=options)

    matched = LOTTERY_DESIGNS["levels"]().trials.assign(response="matching_p")
    one_width = pd.DataFrame({"p_low": [0.25] * 40, "p_high": 0.75})
    toss_ups = pd.DataFrame(
        {"p": 0.5, "prize": range(1, 41), "ref_prize": range(1, 41), "ref_p": 0.5}
    )
    return {
        "step": Case(maxmin(utility="levels"), "levels", matched),
        "loss_aversion": Case(replace(maxmin(), estimate=["loss_aversion"]), "mixed-signs", "levy"),
        "prelec": Case(maxmin(weighting="prelec"), "long-odds", "narrow-masks"),
        "penalty": Case(maxmin(mask_penalty=True), "narrow-masks", one_width),
        "insensitivity": Case(af.Model("neo-additive"), "three-events", "narrow-masks"),
        "lapse": Case(maxmin(lapses="subject"), "easy-choices", toss_ups),
    }


def results(name: str, out: Path, **options: Any) -> Iterator[str]:
    case = cases()[name]
    recovery = af.recover(case.model, case.design, 30, out=out / name, **options)
    own = recovery.table[recovery.table["parameter"].str.startswith((name, "value"))]
    columns = ["parameter", "level", "scope", "correlation", "bias", "rmse", "coverage"]
    yield f"{name}, on {case.design}. {recovery.messages[0]}"
    yield own[columns].to_string(index=False, float_format="{:.3f}".format)
    sampling = {key: options[key] for key in ("seed", "draws", "tune", "chains") if key in options}
    trials = af.simulate(case.model, case.uninformative, 30, seed=options["seed"]).trials
    checks = af.fit(trials, case.model, quiet=True, **sampling).checks
    yield f"Not determined where the trials cannot tell: {', '.join(checks.undetermined)}\n"


if __name__ == "__main__":
    given = study_options(__doc__, replicates=10, cases=list(cases()))
    for name in given.pop("cases"):
        print(*results(name, **given), sep="\n", flush=True)
