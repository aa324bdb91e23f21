"""How often cross-validation assigns answers to the agent that gave them.

The case `not-sticky` fits sticky players with no stickiness, to show what that does to alpha.
"""

import itertools
from typing import Any

import pandas as pd

import ambiguity_fit as af
from scripts.study_options import study_options

# Rounds of ten steps, and people about as consistent and sticky as Gershman's.
ROUNDS = pd.DataFrame([*itertools.product((0.7, 1.4), (0.4, 0.6))] * 5, columns=["sigma", "p0"])
ROUNDS = ROUNDS.assign(r=0, theta_lo=-1, theta_hi=1, delta=0.105, dt=1, n_steps=10)
PLAYERS = {
    "design": ROUNDS,
    "subjects": 20,
    "truth": {"sensitivity": "LogNormal(1.8, 0.4)", "stickiness": "Normal(1, 0.5)"},
}
CASES: dict[str, dict[str, Any]] = {
    "lottery": {"model": ["reu", "maxmin"], "design": "both-colours"},
    "bandit": {"model": ["robust-bandit", "delta-rule", "kalman"], **PLAYERS},
    "not-sticky": {
        "model": "robust-bandit",
        "fit_with": af.Model("robust-bandit", fixed={"stickiness": 0.0}),
        **PLAYERS,
    },
}

if __name__ == "__main__":
    options = study_options(__doc__, replicates=20, cases=list(CASES))
    folder = options.pop("out")
    for name in options.pop("cases"):
        recovery = af.recover(**CASES[name], out=folder / name, **options)
        alpha = recovery.table.query("parameter == 'alpha'")
        tables = recovery.confusion, alpha[["scope", "correlation", "bias", "coverage"]]
        print(name, *(x.to_string(index=False) for x in tables if len(x)), sep="\n")
        print(recovery.messages[0], flush=True)
