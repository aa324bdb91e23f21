"""The commands that ask questions of saved fits, and of answers."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import ambiguity_fit as af
from ambiguity_fit.cli.data import DataOptions, Repeated
from ambiguity_fit.cli.output import (
    check_folder,
    check_results_folder,
    print_csv,
    print_text,
    write_folder,
    write_page,
    write_tables,
)


def compare(*fits: Path, out: Path | None = None) -> None:
    """Rank fits of the same answers by how well they predict a left-out trial.

    Parameters
    ----------
    fits
        Two or more saved fits, or their folders.
    out
        A folder for comparison.csv, comparison_subjects.csv and report.html.
    """
    names = ("comparison.csv", "comparison_subjects.csv")
    if out:
        check_results_folder(out, ["comparison.json", *names], fits)
    result = af.compare(*fits)
    if out:
        write_tables(out, dict(zip(names, (result.table, result.subjects), strict=True)))
        result.save(out)
        write_page(result, out)
    print_text(result)


def check(
    fit: Path,
    /,
    *,
    by: Annotated[Repeated, Parameter(metavar="COLUMN")] = (),
    prior: Annotated[bool, Parameter(negative=())] = False,
) -> None:
    """Print, as CSV, people's mean answers beside those that the model predicts.

    Parameters
    ----------
    fit
        A saved fit, or its folder.
    by
        A column to split the trials by, such as prize or subject. May be repeated. For lotteries
        there are also mask (the default), odds (known or masked) and domain (gain or loss).
    prior
        Predict from the priors, and not from the posterior.
    """
    table = af.predictive_check(_loaded(fit), by or None, prior=prior)
    print_csv(table)
    print(
        f"{table['outside'].sum()} of {len(table)} observed means lie outside the model's 95% "
        "interval. Chance alone puts up to 1 in 20 there.",
        file=sys.stderr,
    )


def sensitivity(fit: Path, /) -> None:
    """Print, as CSV, how far each group estimate leans on its prior.

    Parameters
    ----------
    fit
        A saved fit, or its folder.
    """
    print_csv(af.prior_sensitivity(_loaded(fit)))


def regressors(fit: Path, /, *, out: Path | None = None, task: str = "ambiguity") -> None:
    """Print, as CSV, every trial with the model's values for it.

    Parameters
    ----------
    fit
        A saved fit, or its folder.
    out
        A folder to write regressors.csv to instead. If the trials have the columns onset,
        duration and run, it gets BIDS events files too.
    task
        The task's name in those files.
    """
    from ambiguity_fit.analysis.events import (
        event_files,
        has_timing,
        refuse_overwriting,
        write_events_file,
    )
    from ambiguity_fit.tables.writing import write_csv

    table = af.regressors(_loaded(fit))
    if out is None:
        print_csv(table)
        if has_timing(table):
            print("For BIDS events files, give a folder with --out.", file=sys.stderr)
        return
    events = event_files(table, task) if has_timing(table) else {}
    writers = {"regressors.csv": partial(write_csv, table)}
    writers |= {name: partial(write_events_file, rows) for name, rows in events.items()}
    check_folder(out, writers, [fit])
    refuse_overwriting(out, events)
    write_folder(out, writers)
    if not events:
        print("No events files, which need the columns onset, duration and run.", file=sys.stderr)


def predict(fit: Path, trials: Path, /, *, seed: int | None = None) -> None:
    """Print, as CSV, the predicted answers to new trials.

    Parameters
    ----------
    fit
        A saved fit, or its folder.
    trials
        A trial list in tidy columns. A subject who is not in the fit is a new person, and so is
        everybody in a list with no subject column.
    seed
        For the draws of new people and of noise. By default, the fit's.
    """
    print_csv(af.predict(_loaded(fit), trials, seed=seed))


def indices(
    *data: Path,
    event: str = "event",
    by: Annotated[Repeated, Parameter(metavar="COLUMN")] = (),
    options: DataOptions | None = None,
) -> None:
    """Print, as CSV, Baillon's model-free aversion and insensitivity for each subject.

    Parameters
    ----------
    data
        Matching probabilities on three events and their three unions.
    event
        The column that names each event, as in red, green, blue and red+green, or E1 and E12.
    by
        A column to split each subject's trials by, such as a source or visit. May be repeated.
    """
    table = af.ambiguity_indices((options or DataOptions()).read(data), by, event=event)
    print_csv(table)
    if blank := (table["missing"] != "").sum():
        print(f"{blank} of {len(table)} rows are blank, for want of an answer.", file=sys.stderr)


def report(result: Path, /, *, out: Path | None = None) -> None:
    """Write the HTML page of a saved fit, study or comparison again.

    Parameters
    ----------
    result
        A saved fit, or a folder of results.
    out
        The page, or a folder for report.html. By default it goes beside the result.
    """
    print(f"Wrote {af.report(result, out)}", file=sys.stderr)


def _loaded(path: Path) -> "af.Fit":
    fit = af.load(path)
    if not fit.checks.converged:
        print(f"Warning: {path} did not converge. Do not report these values.", file=sys.stderr)
    return fit
