"""Which stated values were probably slips, or fifty-fifty answers."""

import numpy as np
import pandas as pd

from ambiguity_fit.model.declarations import response_under
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.plan import Plan
from ambiguity_fit.numerics.arrays import Arrays
from ambiguity_fit.responses.stated import Stated
from ambiguity_fit.results.checks.findings import Finding
from ambiguity_fit.tasks.schemas import SCHEMAS
from ambiguity_fit.tasks.trials import Trials

COLUMNS = ["slip_probability", "fifty_fifty_probability"]
_DRAWS = 250


def stated_with_slips(plan: Plan) -> dict[str, Stated]:
    """Return the responses whose answers the Plan allows to be slips or fifty-fifty."""
    responses = {name: response_under(name, plan.options) for name in plan.responses}
    return {
        name: response
        for name, response in responses.items()
        if isinstance(response, Stated)
        and any(plan.fixed.get(rate.name) != 0 for rate in response.parameters[1:])
    }


def slip_probabilities(plan: Plan, sampled: Arrays, observed: pd.DataFrame) -> pd.DataFrame:
    """Return the COLUMNS, which are posterior probabilities, for each answer that has them."""
    evaluator = Evaluator(plan, sampled, _DRAWS)
    tables = [pd.DataFrame(columns=COLUMNS, dtype=float)]
    for name, response in stated_with_slips(plan).items():
        for chunk in evaluator.chunks(observed[observed["response"] == name], copies=4):
            slip, half = (evaluator.parameter(chunk, rate.name) for rate in response.parameters[1:])
            *_, at_random, holds_half = response.cells(chunk, plan.constants)
            whole = np.maximum(np.exp(evaluator.log_likelihood(chunk)), 1e-300)
            shares = ((1 - half) * slip * at_random / whole, half * holds_half / whole)
            means = np.transpose([share.mean(axis=0) for share in shares])
            tables.append(pd.DataFrame(means, chunk.index, COLUMNS))
    return pd.concat(tables).sort_index()


def probable_slips(
    trials: Trials, observed: pd.DataFrame, plan: Plan, sampled: Arrays
) -> pd.DataFrame:
    """Return the trials whose answer is more likely a slip or fifty-fifty than a considered one."""
    probabilities = slip_probabilities(plan, sampled, observed)
    probable = probabilities[probabilities.sum(axis="columns") > 0.5]
    table = trials.numbered.filter(SCHEMAS[trials.task].columns).loc[probable.index]
    table.insert(0, "row", probable.index + 1)
    return table.join(probable).reset_index(drop=True)


def slip_findings(slips: pd.DataFrame) -> list[Finding]:
    is_slip = slips[COLUMNS[0]] >= slips[COLUMNS[1]]
    most = slips["subject"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    figures = {
        "slips": int(is_slip.sum()),
        "halves": int((~is_slip).sum()),
        "counts": most.to_dict(),
    }
    return [Finding("slips", "note", "", figures)] if len(slips) else []
