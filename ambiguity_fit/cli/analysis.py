"""The commands that analyse saved fits, and the model-free `indices`."""

import filecmp
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import ambiguity_fit as af
from ambiguity_fit.cli.agents import AgentFiles, named_agents
from ambiguity_fit.cli.data import Columns, DataOptions
from ambiguity_fit.cli.options import Overwrite
from ambiguity_fit.cli.output import (
    as_files,
    checked_folder,
    print_csv,
    print_text,
    saved_folder,
    write_results,
    write_saved,
)
from ambiguity_fit.errors import InputError, listed

SavedFit = Annotated[Path, Parameter(help="A saved fit, or its folder.")]


def compare(
    *fits: Path,
    leave_out: Literal["trial", "sequence", "subject"] = "trial",
    agent: AgentFiles = (),
    out: Path | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Rank fits of the same answers by how well they predict a left-out trial or person.

    Args:
        fits: Two or more saved fits, or their folders.
        leave_out: Each trial in turn, each round or block of learning, or each subject. Only
            subjects can judge a predictor between people, and hBayesDM's LOOIC is by subject.
        out: A folder for comparison.csv, comparison_subjects.csv and report.html.
    """
    output = out and saved_folder(out, af.Comparison, fits, overwrite)
    named_agents(agent)
    result = af.compare(*fits, leave_out=leave_out)
    if output:
        write_saved(result, output)
    print_text(result)


def check(
    fit: SavedFit,
    /,
    *,
    by: Columns = (),
    prior: bool = False,
    agent: AgentFiles = (),
) -> None:
    """Print, as CSV, people's mean answers beside those that the model predicts.

    Args:
        by: A column to split the trials by, such as prize or subject. May be repeated. For
            lotteries there are also mask (the default), odds (known or masked) and domain (gain or
            loss).
        prior: Predict from the priors, and not from the posterior.
    """
    table = af.predictive_check(loaded(fit, agent), by or None, prior=prior)
    print_csv(table)
    print(
        f"{table['outside'].sum()} of {len(table)} observed means lie outside the model's 95% "
        "interval. Chance alone puts up to 1 in 20 there.",
        file=sys.stderr,
    )


def contrast(
    fit: SavedFit,
    parameter: str,
    /,
    *,
    of: Annotated[str, Parameter(metavar="COLUMN")],
    within: Columns = (),
    rope: Annotated[tuple[float, ...], Parameter(consume_multiple=True)] = (),
    agent: AgentFiles = (),
) -> None:
    """Print, as CSV, one predictor's effect within levels of others, and the evidence for it.

    Args:
        parameter: A parameter that has a formula, or premium.
        of: The predictor whose effect is wanted.
        within: A column, for each of its levels, or one value, as in drug=on or age=30. May be
            repeated. By default, the average and then whatever --of interacts with.
        rope: Effects too small to matter, on the parameter's own scale: a half-width, or two ends.
    """
    table = af.contrast(loaded(fit, agent), parameter, of, within, rope or None)
    print_csv(table)
    if not table["determined"].all():
        print("Do not interpret a row that is not determined.", file=sys.stderr)


def sensitivity(fit: SavedFit, /, *, agent: AgentFiles = ()) -> None:
    """Print, as CSV, how far each group estimate leans on its prior."""
    print_csv(af.prior_sensitivity(loaded(fit, agent)))


def regressors(
    fit: SavedFit,
    /,
    *,
    out: Path | None = None,
    task: str | None = None,
    agent: AgentFiles = (),
    carry: Columns = (),
    overwrite: Overwrite = False,
) -> None:
    """Print, as CSV, every trial with the model's values for it.

    Args:
        out: A folder to write regressors.csv to instead. If the trials have the columns onset and
            duration, it gets BIDS events files too.
        task: The task's name in those files. By default the column task, or else ambiguity.
        carry: A column to show though it may describe a person, from a fit saved by 0.2.0.
    """
    from ambiguity_fit.analysis.events import event_files, has_timing, unfit_ids

    source = fit / "fit.nc" if fit.is_dir() else fit
    table = af.regressors(loaded(fit, agent), carry=carry)
    if out is None:
        print_csv(table)
        if has_timing(table):
            print("For BIDS events files, give a folder with --out.", file=sys.stderr)
        return
    if (out / "fit.nc").is_file() and not filecmp.cmp(out / "fit.nc", source, shallow=False):
        raise InputError(
            f"{out} holds another fit, which these would pass for. Choose another --out."
        )
    # The validator of BIDS refuses a table at the root.
    is_bids = (out / "dataset_description.json").exists()
    name = f"{'derivatives/ambiguity-fit/' if is_bids else ''}regressors.csv"
    output = checked_folder(out, "regressors", [name], [source], overwrite)
    files = as_files({name: table})
    if not has_timing(table):
        print("No events files, which need the columns onset and duration.", file=sys.stderr)
    elif unfit := unfit_ids(table):
        print(
            f"Warning: no events files for subject {listed(map(repr, unfit), 30)}. A BIDS label "
            "keeps only letters, digits and +, so theirs would be empty or not their own.",
            file=sys.stderr,
        )
        table = table[~table["subject"].isin(unfit)]
    try:
        files |= event_files(table, task) if has_timing(table) else {}
    finally:  # regressors.csv is written even if the events files cannot be made
        write_results(output, files)


def predict(
    fit: SavedFit, trials: Path, /, *, seed: int | None = None, agent: AgentFiles = ()
) -> None:
    """Print, as CSV, the predicted answers to new trials.

    Args:
        trials: A trial list in tidy columns. A subject who is not in the fit is a new person, and
            so is everybody in a list with no subject column.
        seed: For the draws of new people and of noise. By default, the fit's.
    """
    print_csv(af.predict(loaded(fit, agent), trials, seed=seed))


def indices(
    *data: Path, event: str = "event", by: Columns = (), options: DataOptions | None = None
) -> None:
    """Print, as CSV, each subject's premium with no model or, for events, Baillon's two indices.

    Args:
        data: Choices, prices or lists with masked and known odds, or matching probabilities.
        event: The column that names each event, as in red, green, blue and red+green, or E1 and
            E12.
        by: A column to split each subject's trials by, such as a source, a visit or mask. May be
            repeated.
    """
    table = af.ambiguity_indices((options or DataOptions()).read(data), by, event=event)
    print_csv(table)
    if "attitude" in table:
        from ambiguity_fit.lottery.premiums import counts_in_words

        splits = table.columns[1 : table.columns.get_loc("premium")].tolist()
        for levels, rows in table.groupby(splits, dropna=False) if splits else [((), table)]:
            where = f"{listed(levels)}: " if levels else ""
            print(where + counts_in_words(rows["attitude"]), file=sys.stderr)
    elif blank := (table["missing"] != "").sum():
        print(f"{blank} of {len(table)} rows are blank, for want of an answer.", file=sys.stderr)


def report(
    result: Path,
    /,
    *,
    out: Path | None = None,
    overwrite: Overwrite = False,
    agent: AgentFiles = (),
) -> None:
    """Write the HTML page of a saved fit, study or comparison again.

    Args:
        result: A saved fit, or a folder of results.
        out: The page, or a folder for report.html. By default it goes beside the result.
    """
    named_agents(agent)
    print(f"Wrote {af.report(result, out, overwrite=overwrite)}", file=sys.stderr)


def loaded(path: Path, agent_files: tuple[Path, ...]) -> "af.Fit":
    from ambiguity_fit.results.fit import load_fit

    named_agents(agent_files)
    fit = load_fit(path)
    if not fit.checks.converged:
        print(f"Warning: {path} did not converge. Do not report these values.", file=sys.stderr)
    return fit
