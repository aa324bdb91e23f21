"""Quick power beside simulated power, which uses the default sampler settings.

Quick power should be within 0.1 of the simulated power wherever it raises no doubt.
"""

from typing import Any

import pandas as pd

import ambiguity_fit as af
from scripts.study_options import study_options

CASES: dict[str, dict[str, Any]] = {
    "maxmin-levy": {"model": "maxmin", "design": "levy", "subjects": [24, 48], "effect": 1.1},
    "reu-levy": {"model": "reu", "design": "levy", "subjects": [20, 40], "question": "averse"},
    "reu-both-colours": {"design": "both-colours", "subjects": [20, 40], "effect": 0.85},
    "maxmin-correlation": {
        "model": "maxmin",
        "design": "levy",
        "subjects": [20, 40],
        "question": "correlation",
        "effect": 0.5,
    },
    # Quick power should doubt this one: 12 choices say little about a person.
    "few-trials": {
        "model": "maxmin",
        "design": "levy",
        "subjects": [40, 80],
        "trials": 12,
        "effect": 1.3,
    },
}

if __name__ == "__main__":
    options = study_options(__doc__, cases=list(CASES))
    out, tables = options.pop("out"), []
    for case in options.pop("cases"):
        simulated = af.power(**CASES[case], out=out / case, **options)
        print(f"{case}:", *simulated.messages, sep="\n  ", flush=True)
        quick = af.power(**CASES[case], quick=True)
        tables.append(quick.table.merge(simulated.table).assign(case=case))
    table = pd.concat(tables).set_index(["case", "subjects", "trials"])
    table["difference"] = table["approximate_power"] - table["power"]
    shown = ["approximate_power", "power", "power_lower", "power_upper", "difference"]
    shown += ["approximate_false_positive_rate", "false_positive_rate", "doubts"]
    print(table[shown].round(2).to_string())
