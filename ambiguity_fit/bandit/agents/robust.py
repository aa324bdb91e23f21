"""The bandit player who distrusts the risky arm's noise."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from ambiguity_fit.bandit.agents.bayes import BayesBandit, bayesian_advantage
from ambiguity_fit.declarations import (
    POSITIVE,
    Constants,
    DerivedQuantity,
    Option,
    Parameter,
    Population,
)
from ambiguity_fit.errors import listed
from ambiguity_fit.numerics.arrays import Arrays, Floats, Tensors
from ambiguity_fit.tasks.base import Task

# The default prior is centred on the alpha that raises a study's myopic cutoffs by this much.
_TYPICAL_RISE = 0.2
_NEGLIGIBLE_PREMIUM = 0.5  # percentage points


def _around(alpha: float) -> dict[str, Any]:
    centre = f"{np.log(alpha):.4g}"
    return {
        "prior": Population("exp(x)", f"Normal({centre}, 1.5)"),
        "typical": f"LogNormal({centre}, 0.7)",
    }


class RobustBandit(BayesBandit):
    name = "robust-bandit"
    summary = "distrusts the risky arm's noise, and so quits it at a higher belief"
    in_prose = (
        "We used the robust bandit model (Pourbabaee, 2021). In it, a person learns whether the "
        "risky arm is good, and prefers that arm while this belief is above a cutoff. Distrust of "
        "the arm's noise raises the cutoff, and ambiguity aversion is 1 / alpha."
    )
    references: ClassVar = {
        "Pourbabaee, 2021": (
            "Pourbabaee, F. (2021). Robust experimentation in the continuous time bandit problem. "
            "arXiv:2104.00102."
        ),
    }
    alpha = Parameter(
        "alpha",
        "trust in the risky arm's noise, so that ambiguity aversion is 1 / alpha. It has the unit "
        "of r, and its default prior moves with the study's units",
        domain=POSITIVE,
        **_around(0.405),
    )
    options = (
        Option(
            "kappa",
            "0 learns by Bayes' rule; 1 thinks that risky payoffs are depressed, and allows for it",
            default=0.0,
            limits=(0.0, 1.0),
        ),
    )

    def rescale(self, parameter: Parameter, stimuli: pd.DataFrame) -> Parameter:
        if parameter.name != "alpha":
            return parameter
        # Each condition counts once, because the number of its rows depends on the answers.
        cost = np.exp(np.log(np.unique(stimuli["cost"])).mean())
        return replace(parameter, **_around(cost / _TYPICAL_RISE))

    def prepare(self, rows: pd.DataFrame, response: str, constants: Constants) -> Arrays:
        if constants["kappa"] == 0:
            return {"terms": np.stack([rows["cost"], bayesian_advantage(rows)])}
        index = rows["log_odds"] + rows["bonus"]
        drift = constants["kappa"] * rows["distrust"]
        return {"terms": np.stack([rows["cost"], rows["break_even"], index, drift])}

    def predict(
        self, params: Tensors, data: Tensors, response: str, constants: Constants
    ) -> TensorVariable:
        aversion = (1 / params["alpha"])[data["unit"]]
        if constants["kappa"] == 0:
            return data["terms"][1] - aversion * data["terms"][0]
        cost, break_even, index, drift = (data["terms"][which] for which in range(4))
        return pt.sigmoid(index + aversion * drift) - break_even - aversion * cost

    def aversion(self, posterior: Any, stimuli: pd.DataFrame) -> Floats:
        return 1 / posterior.parameter(stimuli, "alpha")

    def derived(self, stimuli: pd.DataFrame) -> DerivedQuantity:
        even: dict[str, Any] = {"log_odds": 0.0, "distrust": 0.0, "bonus": 0.0, "break_even": 0.5}
        return DerivedQuantity(
            Task.derived_name,
            "percentage points that distrust adds to the belief at which the two arms pay alike, "
            "in the study's noisiest condition",
            "percentage points",
            "alpha",
            even | {"cost": float(stimuli["cost"].max()), "response": "arm"},
            neutral=0.0,
            scale=-100.0,
        )

    def advise(self, parameter: str, partners: Collection[str], stimuli: pd.DataFrame) -> str:
        if parameter != "alpha":
            return ""
        return (
            "Rounds in which the belief comes near the cutoff, at several values of sigma, tell "
            "most about alpha."
        )

    def caution(self, subjects: pd.DataFrame) -> list[str]:
        premiums = subjects[subjects["parameter"] == Task.derived_name]
        who = premiums.loc[premiums["lower"] < _NEGLIGIBLE_PREMIUM, "subject"].unique()
        if not len(who):
            return []
        return [
            f"{len(who)} of {premiums['subject'].nunique()} subjects cannot be told from a "
            f"Bayesian, whose alpha is infinite: {listed(who)}. The data give only a lower bound "
            "on their alpha, and the prior sets its median and upper end, so report their premium. "
            "No alpha describes somebody who explores more than a Bayesian."
        ]
