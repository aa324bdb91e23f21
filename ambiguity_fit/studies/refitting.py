"""What all studies share: fitting a simulated experiment, and counting the fits that fail."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from ambiguity_fit.arguments import Sampling
from ambiguity_fit.errors import listed
from ambiguity_fit.model.evaluation import agent_signature
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.model.resolving.outliers import simulated_values
from ambiguity_fit.model.spec import Model
from ambiguity_fit.results.fit import Fit
from ambiguity_fit.results.summaries import population_table
from ambiguity_fit.studies.store import Results
from ambiguity_fit.tasks.trials import Trials

# Above this share of unconverged replicates, a study is not to be trusted.
TOLERATED = 0.1


@simulated_values()
def refit(
    trials: Trials, model: Model, seed: int, sampling: Sampling, checks_answers: bool = False
) -> Fit:
    """Fit on one core, because the replicates already fill the machine."""
    from ambiguity_fit.sampling.run import sample  # reading a study's results needs no sampler

    return sample(trials, model, sampling, seed, 1, quiet=True, checks_answers=checks_answers)


@simulated_values()
def rehearse(trials: Trials, model: Model, sampling: Sampling) -> None:
    """Prepare one fit without sampling, so that bad input is refused before the study starts."""
    from ambiguity_fit.sampling.run import prepare

    prepare(trials, model, sampling)


def agent_settings(models: Iterable[Model], simulate: Callable[[], Trials]) -> dict[str, Any]:
    """Return a checksum of each user-written agent, so that a study notices if it is changed."""
    checksums = {}
    for model in (model for model in models if not model.implementation.is_built_in):
        plan, observed = planned(Model(model.implementation, options=model.options), simulate())
        draws = draw_priors(plan, (1, 16), np.random.default_rng(0))
        behaviour = [f"{total:.7g}" for total in agent_signature(plan, draws, observed)]
        checksums[model.agent] = hashlib.sha256(repr((plan.terms, behaviour)).encode()).hexdigest()
    return {"the agent's code": checksums} if checksums else {}


def all_estimates(result: Fit) -> pd.DataFrame:
    """Stack the group's estimates, whose `subject` is empty, and then people's."""
    group = population_table(result.group(), result.effects(), result.correlations())
    tables = group.assign(subject=""), result.subjects()
    columns = ["subject", "parameter", "level", "median", "lower", "upper", "determined"]
    return pd.concat([table[columns] for table in tables if len(table)], ignore_index=True)


def replicate_table(results: Results) -> pd.DataFrame:
    """Return one row for each replicate, with its seed and how it ended."""
    return pd.DataFrame(
        {
            "replicate": record["number"],
            "condition": results.settings["conditions"][record["condition"]],
            "seed": record["seed"],
            "status": _status(record),
            "error": record.get("error", ""),
        }
        for record in results.records
    )


def accounting(results: Results) -> list[str]:
    """Say how many replicates failed or did not converge."""
    counts, total = Counter(map(_status, results.records)), len(results.records)
    if counts["converged"] == total:
        return [f"All {total:,} simulated experiments were fitted, and converged."]
    messages = []
    if counts["failed"]:
        errors = Counter(record["error"] for record in results.records if "error" in record)
        messages.append(
            f"{counts['failed']:,} of {total:,} simulated experiments FAILED, and are missing from "
            f"the results. A rerun tries them again. {listed(errors, 2)}"
        )
    if stuck := counts["not converged"]:
        is_many = stuck > TOLERATED * total
        advice = (
            " That is many: use the default sampler settings, or more draws." if is_many else ""
        )
        messages.append(
            f"{stuck:,} of {total:,} simulated experiments did not converge. They are kept in the "
            f"results, since leaving them out would flatter the design.{advice}"
        )
    return messages


def is_sound(replicates: pd.DataFrame) -> bool:
    """Whether no replicate failed, and few did not converge."""
    status = replicates["status"]
    return not (status == "failed").any() and (status != "converged").mean() <= TOLERATED


def _status(record: dict[str, Any]) -> str:
    if "error" in record:
        return "failed"
    return "converged" if record["converged"] else "not converged"
