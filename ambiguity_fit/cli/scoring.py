"""The commands `score` and `types`, which take people one at a time."""

from dataclasses import asdict
from pathlib import Path

import ambiguity_fit as af
from ambiguity_fit.cli.agents import AgentFiles, named_agents
from ambiguity_fit.cli.analysis import SavedFit, loaded
from ambiguity_fit.cli.data import DataOptions
from ambiguity_fit.cli.fitting import NOT_CONVERGED, SamplingOptions
from ambiguity_fit.cli.options import Names, Overwrite, Repeated
from ambiguity_fit.cli.output import (
    keeping_finished_run,
    print_csv,
    print_text,
    saved_folder,
    write_saved,
)


def score(
    fit: SavedFit,
    /,
    *data: Path,
    seed: int | None = None,
    agent: AgentFiles = (),
    options: DataOptions | None = None,
) -> None:
    """Print, as CSV, estimates for new people, and where they stand in a fit's population.

    Args:
        data: The new people's files or folders.
        seed: For the particles. By default, the fit's.
    """
    fitted = loaded(fit, agent)
    trials = (options or DataOptions()).read(data, fitted.trials.task)
    print_csv(af.score(fitted, trials, seed=seed))


def types(
    *data: Path,
    model: Repeated = (),
    separate: Names = (),
    agent: AgentFiles = (),
    out: Path,
    overwrite: Overwrite = False,
    options: DataOptions | None = None,
    sampling: SamplingOptions | None = None,
) -> int:
    """Estimate the share of people that each of several Models describes, and who they are.

    The exit status is 3 when the results were written but the sampler did not converge.

    Args:
        data: The study's files or folders.
        model: An agent, a built-in Model or a Model file. Give it once for each type. By default,
            the types are averse, neutral and seeking.
        separate: A parameter, such as rho, that is to have a population of its own in each type,
            as an attitude does. May be repeated.
        out: The folder for types.csv, types_subjects.csv, types_group.csv and report.html.
    """
    options = options or DataOptions()
    output = saved_folder(out, af.Types, [*data, options.participants], overwrite)
    named, settings = named_agents(agent), asdict(sampling or SamplingOptions())
    models = model or named
    task = af.Model.load(models[0]).implementation.task if models else None
    with keeping_finished_run(output, write_saved):
        result = af.types(options.read(data, task), models, separate=separate, **settings)
    try:
        write_saved(result, output)
    finally:
        print_text(result)
    return 0 if result.converged else NOT_CONVERGED
