"""The commands that run many fits, and `design`."""

import sys
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from cyclopts import App, Parameter

import ambiguity_fit as af
from ambiguity_fit.arguments import Running, Sampling
from ambiguity_fit.cli.agents import AgentFiles, named_agents, named_model
from ambiguity_fit.cli.analysis import SavedFit, loaded
from ambiguity_fit.cli.experiment import NOT_ADAPTIVE, Adaptive
from ambiguity_fit.cli.fitting import NOT_CONVERGED
from ambiguity_fit.cli.modelling import parse_truth, people_or_subjects
from ambiguity_fit.cli.options import Design, Names, OneModel, Overwrite, Repeated, Truth
from ambiguity_fit.cli.output import (
    QUICK_POWER,
    as_files,
    checked_folder,
    print_csv,
    print_text,
    write_results,
)
from ambiguity_fit.errors import InputError
from ambiguity_fit.outputs import Output, write_file

if TYPE_CHECKING:
    from ambiguity_fit.studies.outcome import Outcome

Counts = Annotated[tuple[int, ...], Parameter(consume_multiple=True)]
_TABLES = {
    "recovery": ["recovery.csv", "tradeoffs.csv", "replicates.csv"],
    "calibration": ["calibration.csv", "ranks.csv", "replicates.csv"],
    "power": ["power.csv", "replicates.csv"],
    "robustness": ["robustness.csv", "robustness_estimates.csv", "robustness.svg"],
}


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class StudyOptions(Sampling, Running):
    """How to run a study.

    Attributes:
        scheduler: The address of a running Dask scheduler, to use in place of this machine.
    """

    out: Path = field()
    overwrite: Overwrite = False
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    quiet: Annotated[bool, Parameter(parse=False)] = False

    def output(self, kind: str, *inputs: Path | str | None) -> Output:
        return checked_folder(self.out, "study", _TABLES[kind], inputs, self.overwrite)

    def settings(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "overwrite"}


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class PowerOptions(StudyOptions):
    """How to run a power study.

    Attributes:
        out: A folder that gets each result as it finishes. A rerun resumes from it. Only --quick
            can do without one.
    """

    out: Path | None = None  # type: ignore[assignment]


def recover(
    *,
    model: Repeated = (),
    fit_with: Repeated = (),
    agent: AgentFiles = (),
    design: Design = None,
    subjects: int | None = None,
    people: Path | None = None,
    formula: Repeated = (),
    correlate: Names = (),
    truth: Truth = (),
    picking: Adaptive = NOT_ADAPTIVE,
    options: StudyOptions,
) -> int:
    """Simulate, fit and repeat, to see how well a design recovers each parameter.

    Args:
        model: What generates the answers: an agent, a built-in Model or a Model file. May be
            repeated. By default a saved fit's, or the agents of --agent, or reu.
        fit_with: What is fitted. May be repeated. By default, every --model.
        subjects: How many people. 30 by default, or as many as the design has.
        people: Instead of --subjects, a table of people, as for `simulate`.
        formula: A formula for the fits, as in "phi ~ group". May be repeated.
        correlate: What the fits correlate, as for `fit`. May be repeated.
    """
    output = options.output("recovery", design, people)
    from ambiguity_fit.results.fit import is_saved_fit

    named = named_agents(agent)
    result = af.recover(
        model or ([] if is_saved_fit(design) else named),
        picking.applied(design, agent),
        people_or_subjects(people, subjects),
        fit_with=fit_with,
        formula=formula,
        correlate=correlate,
        truth=parse_truth(truth),
        **options.settings(),
    )
    return _finish(result, output)


def calibrate(
    *,
    model: OneModel = None,
    agent: AgentFiles = (),
    design: str | None = None,
    subjects: int | None = None,
    people: Path | None = None,
    formula: Repeated = (),
    correlate: Names = (),
    bias: Repeated = (),
    options: StudyOptions,
) -> int:
    """Check a Model's fits by simulation-based calibration, with people drawn from its priors.

    Args:
        design: A built-in design, a CSV file of trials, or a saved fit.
        subjects: How many people. 30 by default, or as many as the design has.
        people: Instead of --subjects, a table of people with their predictors.
        formula: A formula, as in "phi ~ group". May be repeated.
        correlate: What the fits correlate, as for `fit`. May be repeated.
        bias: NAME=SHIFT: spoil the simulator on purpose, to see the check fail.
    """
    output = options.output("calibration", design, people)
    result = af.calibrate(
        named_model(model, agent, design),
        design,
        people_or_subjects(people, subjects),
        formula=formula,
        correlate=correlate,
        bias=parse_truth(bias, "--bias"),
        **options.settings(),
    )
    return _finish(result, output)


def power(
    *,
    question: Literal["averse", "groups", "change", "correlation"] = "groups",
    effect: float | None = None,
    subjects: Counts = (20, 40, 80),
    trials: Counts = (),
    model: OneModel = None,
    agent: AgentFiles = (),
    design: Design = None,
    parameter: str | None = None,
    partner: str | None = None,
    retest: float | None = None,
    neutral: float | None = None,
    truth: Truth = (),
    quick: bool = False,
    picking: Adaptive = NOT_ADAPTIVE,
    options: PowerOptions = PowerOptions(),
) -> int:
    """Find the chance of detecting an effect, and of a false positive, for each size of study.

    Args:
        question: Is the group averse, do two groups differ, do people change between two visits,
            or is there a correlation?
        effect: Its size in standard deviations between people (0.5 by default), or the correlation
            (0.3).
        subjects: Numbers of people in all, as in --subjects 20 40 80.
        trials: Numbers of trials, or of bandit rounds. By default, the design's.
        parameter: The parameter that has the effect. By default, the agent's attitude to ambiguity.
        partner: For --question correlation, another parameter. By default, an outside score.
        retest: For --question change, the correlation between a person's true values at the two
            visits. By default 0.7.
        neutral: For --question averse, the value to test against, where the parameter has none.
        quick: Approximate the power in seconds, without fitting anything, and say where the
            approximation cannot be trusted.
    """
    ask = partial(
        af.power,
        named_model(model, agent, design),
        picking.applied(design, agent),
        subjects,
        question=question,
        parameter=parameter,
        effect=effect,
        trials=trials or None,
        partner=partner,
        retest=retest,
        neutral=neutral,
        truth=parse_truth(truth),
        **options.settings(),
    )
    if not quick:
        if options.out is None:
            raise InputError(
                "A simulated power study needs --out, a folder for its results. For an "
                "approximation in seconds, give --quick."
            )
        output = options.output("power", design)
        return _finish(cast("Outcome", ask()), output)
    folder = options.out and checked_folder(
        options.out, "quick power", [QUICK_POWER], [design], options.overwrite
    )
    result = ask(quick=True, out=None)
    if folder:
        write_results(folder, as_files({QUICK_POWER: result.table}), result)
    print_text(result)
    return 0


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class RobustnessOptions(StudyOptions):
    """How to run the variants.

    Attributes:
        out: A folder for robustness.csv, robustness.svg and report.html. A rerun resumes from it.
        seed: For the refits. By default, the fit's.
    """

    out: Path | None = None  # type: ignore[assignment]
    seed: int | None = None
    replicates: Annotated[int, Parameter(parse=False)] = 1


def robustness(
    fit: SavedFit,
    /,
    *,
    agent: AgentFiles = (),
    options: RobustnessOptions = RobustnessOptions(),
) -> int:
    """Fit the same answers under other reasonable Models, and say whether the results hold."""
    output = options.output("robustness", fit) if options.out else None
    settings = {name: x for name, x in options.settings().items() if name != "replicates"}
    return _finish(af.robustness(loaded(fit, agent), **settings), output)


def _finish(result: "Outcome", output: Output | None) -> int:
    if output:
        write_results(output, as_files(result.tables()), result)
    print_text(result)
    return 0 if result.sound else NOT_CONVERGED


design = App(name="design", help="Judge a trial list, or choose a better one, without sampling.")


@design.command
def check(
    design: Design = None,
    *,
    model: OneModel = None,
    agent: AgentFiles = (),
    subjects: int = 30,
    truth: Truth = (),
) -> None:
    """Say what a trial list cannot determine, and what to add.

    Args:
        subjects: How many people will take part.
    """
    model = named_model(model, agent, design)
    print_text(af.check_design(design, model, subjects, truth=parse_truth(truth)))


@design.command(alias="optimize")
def optimise(
    design: str | None = None,
    *,
    trials: int = 60,
    parameter: Repeated = (),
    model: OneModel = None,
    agent: AgentFiles = (),
    subjects: int = 30,
    repeats: int = 4,
    truth: Truth = (),
    out: Path | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Pick the trials that measure some parameters best, as a conditions file.

    Args:
        design: The candidates: a built-in design, a CSV file of trials, or a saved fit. For
            lotteries, by default all-masks.
        trials: How many to pick.
        parameter: What to measure well. May be repeated. By default, the agent's attitude to
            ambiguity.
        subjects: How many people will take part.
        repeats: The most times that one candidate may be picked.
        out: The CSV file to write. By default it is printed.
    """
    if out:
        Output(out.parent, "design", overwrite, inputs=[design]).check([out.name])
    model = named_model(model, agent, design)
    picked = af.optimise_design(
        design, trials, parameter, model, subjects, repeats=repeats, truth=parse_truth(truth)
    )
    if out:
        from ambiguity_fit.tables.writing import csv_bytes

        write_file(out, csv_bytes(picked), "design", overwrite)
        print(f"Wrote {out}", file=sys.stderr)
    else:
        print_csv(picked)
    print("The list suits the people assumed. Confirm it with `recover`.", file=sys.stderr)
