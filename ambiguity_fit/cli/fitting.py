"""The commands `fit` and `demo`."""

import os
import sys
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import Parameter

import ambiguity_fit as af
from ambiguity_fit.arguments import DEFAULT_AGENT, Sampling
from ambiguity_fit.cli.agents import AgentFiles, named_model
from ambiguity_fit.cli.data import Columns, DataOptions
from ambiguity_fit.cli.options import Names, Overwrite, Repeated
from ambiguity_fit.cli.output import (
    as_files,
    checked_folder,
    keeping_finished_run,
    print_estimates,
    write_results,
)
from ambiguity_fit.errors import InputError, WriteError
from ambiguity_fit.outputs import Output

if TYPE_CHECKING:
    from ambiguity_fit.results.fit import Fit

NOT_CONVERGED = 3
_RESULTS = ("fit.nc", "group.csv", "subjects.csv", "checks.json")


@Parameter(name="*", group="Sampling")
@dataclass(frozen=True, kw_only=True)
class SamplingOptions(Sampling):
    """How to sample.

    Attributes:
        seed: Makes the result repeatable. By default one is chosen, printed and recorded.
        cores: Chains run at once. By default, as many as the job has cores.
    """

    seed: int | None = None
    cores: int | None = None


def fit(
    *data: Path,
    model: str | None = None,
    agent: AgentFiles = (),
    formula: Repeated = (),
    correlate: Names = (),
    partial: bool = False,
    drop_missing: bool = False,
    carry: Columns = (),
    out: Path,
    overwrite: Overwrite = False,
    options: DataOptions | None = None,
    sampling: SamplingOptions | None = None,
) -> int:
    """Fit a hierarchical model to your data, and check the result.

    The exit status is 0 when done, 2 for bad input, and 3 when the results were written but the
    sampler did not converge.

    Args:
        data: The study's files or folders.
        model: An agent, a built-in Model or a Model file. The command `models` lists them. By
            default reu, or the agent of --agent.
        formula: Predictors of a parameter, as in "phi ~ group + age". May be repeated.
        correlate: A parameter, or a column that describes people, to correlate with the others that
            are named so. Give it two times or more. For one condition, write "phi[conflict]".
        partial: Also give each correlation with the other names held constant.
        drop_missing: Leave out, and name, the people or trials that lack a formula's predictor.
        carry: A column to keep in the results, though it may describe a person. May be repeated.
        out: The folder for fit.nc, group.csv, subjects.csv, checks.json, report.html and, where
            they apply, reliability.csv, effects.csv, simple_effects.csv, correlations.csv,
            slips.csv and the main figures as SVG files.
    """
    options = options or DataOptions()
    names = [
        *_RESULTS,
        *(["effects.csv"] if formula else []),
        *(["correlations.csv"] if correlate else []),
    ]
    output = checked_folder(out, "fit", names, [*data, options.participants], overwrite)
    settings = asdict(sampling or SamplingOptions())
    chosen = named_model(model, agent) or DEFAULT_AGENT
    chosen = af.Model.load(chosen).with_formula(formula, correlate)
    if partial and not chosen.correlate:
        raise InputError("--partial is about correlations, so name some with --correlate.")
    trials = options.read(data, chosen.implementation.task)
    with keeping_finished_run(output, _write_fit):
        result = af.fit(trials, chosen, drop_missing=drop_missing, carry=carry, **settings)
    try:
        _write_fit(result, output, partial)
    finally:  # the estimates are printed even if they cannot be saved
        _print_fit(result, partial)
    return 0 if result.checks.converged else NOT_CONVERGED


def demo(
    *,
    out: Path | None = None,
    overwrite: Overwrite = False,
    sampling: SamplingOptions | None = None,
) -> int:
    """Simulate the standard study, fit it, and show the truth beside the estimates.

    Args:
        out: A folder for the fit's files. By default nothing is written.
    """
    output = out and checked_folder(out, "fit", _RESULTS, [], overwrite)
    sampling = sampling or SamplingOptions()
    sampling = replace(sampling, seed=1 if sampling.seed is None else sampling.seed)
    print("Simulating 30 people who price 60 masked lotteries on 3 urns.", file=sys.stderr)
    study = af.simulate(seed=sampling.seed)
    result = af.fit(study.trials, **asdict(sampling))
    if output:
        _write_fit(result, output)
    truth = study.truth.rename(columns={"value": "truth"})
    group = result.group().assign(subject="").merge(truth)
    print_estimates(group, ["parameter", "level", "truth"])
    attitude = next(iter(result.plan.terms))
    people = result.subjects().merge(truth).query("parameter == @attitude")
    covered = people["truth"].between(people["lower"], people["upper"]).sum()
    correlation = people["truth"].corr(people["median"])
    print(
        f"\nEach person's {attitude}: truth and estimate correlate {correlation:.3f}, "
        f"and {covered} of {len(people)} intervals hold the truth."
    )
    return 0 if result.checks.converged else NOT_CONVERGED


def _write_fit(result: "Fit", output: Output, partial: bool = False) -> None:
    """Write the results or, if that fails, keep the draws somewhere else."""
    from ambiguity_fit.analysis.contrasts import simple_effects
    from ambiguity_fit.results.checks.slips import stated_with_slips
    from ambiguity_fit.results.storage import fit_bytes

    tables = {"group.csv": result.group(), "subjects.csv": result.subjects()}
    further = {
        "reliability.csv": result.reliability(),
        "effects.csv": result.effects(),
        "simple_effects.csv": simple_effects(result).drop(columns="p_within_rope"),
        "correlations.csv": result.correlations(),
        **({"partial_correlations.csv": result.correlations(partial=True)} if partial else {}),
    }
    tables |= {name: table for name, table in further.items() if len(table)}
    if stated_with_slips(result.plan):
        tables["slips.csv"] = result.slips()
    saved = fit_bytes(result)
    files = {"fit.nc": saved, **as_files(tables), "checks.json": result.checks.to_json().encode()}
    try:
        write_results(output, files, result)
    except (WriteError, InputError) as error:
        raise WriteError(f"{error} {_rescued(saved)}") from None


def _rescued(saved: bytes) -> str:
    path = None
    try:
        handle, path = tempfile.mkstemp(".nc", "ambiguity-fit-")
        with os.fdopen(handle, "wb") as file:
            file.write(saved)
    except OSError:
        if path:
            Path(path).unlink()
        return "The fit could not be kept anywhere else. Its seed will repeat it."
    return f"The fit itself was kept as {path}, which af.load and the other commands can read."


def _print_fit(result: "Fit", partial: bool) -> None:
    import pandas as pd

    from ambiguity_fit.analysis.contrasts import simple_effects

    table = result.group()
    if not (result.plan.has_population and len(table)):
        table = pd.concat([result.subjects(), table.assign(subject="")], ignore_index=True)
    if any(finding.kind.startswith("levels ") for finding in result.checks.findings):
        by_level = table["parameter"].isin(table["parameter"][table["level"] != ""])
        is_average = by_level & (table["level"] == "")
        table = table.assign(level=table["level"].mask(is_average, "(average)"))
        order = pd.factorize(table["parameter"])[0] * 2 + is_average
        table = table.loc[order.sort_values(kind="stable").index]
    print_estimates(table, list(table.filter(["subject", "parameter", "level"])))
    if len(result.effects()):
        print()
        print_estimates(result.effects(), ["parameter", "level", "term"])
    if len(simple := simple_effects(result)):
        print("\nSimple effects:")
        print_estimates(simple, ["parameter", "level", "term", "within"])
    if len(result.correlations()):
        print("\nCorrelations, on the latent scale:")
        print_estimates(result.correlations(), ["first", "second"])
    if partial:
        print("\nPartial correlations, on the latent scale:")
        print_estimates(result.correlations(partial=True), ["first", "second"])
