"""The commands `simulate` and `models`."""

import sys
from pathlib import Path
from typing import Any

import ambiguity_fit as af
from ambiguity_fit.arguments import DEFAULT_AGENT
from ambiguity_fit.cli.agents import AgentFiles, named_agents, named_model
from ambiguity_fit.cli.data import named_values
from ambiguity_fit.cli.experiment import NOT_ADAPTIVE, Adaptive
from ambiguity_fit.cli.options import Overwrite, Repeated
from ambiguity_fit.cli.output import as_files, checked_folder, print_text, write_results
from ambiguity_fit.errors import InputError


def simulate(
    *,
    model: str | None = None,
    agent: AgentFiles = (),
    design: str | None = None,
    subjects: int | None = None,
    people: Path | None = None,
    out: Path,
    overwrite: Overwrite = False,
    truth: Repeated = (),
    seed: int | None = None,
    picking: Adaptive = NOT_ADAPTIVE,
) -> None:
    """Simulate people's answers on a design, and write the truth behind them.

    Args:
        model: An agent, a built-in Model or a Model file. The command `models` lists them. By
            default reu, or the agent of --agent.
        design: A built-in design, or a CSV file of trials. By default, both-colours for lotteries.
        subjects: How many people. 30 by default, unless the design has a subject column.
        people: Instead of --subjects, a table with a row for each person, or each visit of a
            person. Columns named after a parameter are true values, and the rest join the trials.
        out: The folder for trials.csv and truth.csv.
        truth: NAME=VALUE: a true value or population, as in noise=0.05, "phi=Normal(0, 1)" or, for
            one urn, belief_mean.A=0.3. For messy stated values: slip=0.05, fifty_fifty=0.1 and
            rounding=0.05. May be repeated.
        seed: Makes the result repeatable. By default one is chosen and printed.
    """
    names = ["trials.csv", "truth.csv"]
    output = checked_folder(out, "simulation", names, [design, people], overwrite)
    offered = picking.applied(design, agent)
    chosen = named_model(model, agent) or (offered.model if picking.adaptive else DEFAULT_AGENT)
    study = af.simulate(
        chosen, offered, people_or_subjects(people, subjects), truth=parse_truth(truth), seed=seed
    )
    print(f"Simulated {study.trials.size()}, with seed {study.seed}.", file=sys.stderr)
    write_results(output, as_files({"trials.csv": study.trials.table, "truth.csv": study.truth}))


def models(name: str | None = None, /, *, agent: AgentFiles = ()) -> None:
    """List the agents with their parameters and priors, the built-in Models and the designs.

    Args:
        name: An agent, a built-in Model or a Model file to print as a Model file, with its default
            priors written out, for you to copy and edit.
    """
    from ambiguity_fit.model.description import describe_catalogue, spelt_out

    named = named_agents(agent)
    if name is None:
        print_text(describe_catalogue(named))
    else:
        print_text(spelt_out(af.Model.load(name)).to_toml().strip())


def people_or_subjects(people: Path | None, subjects: int | None) -> Path | int | None:
    if people and subjects is not None:
        raise InputError("Give either --subjects or --people.")
    return people or subjects


def parse_truth(given: tuple[str, ...], option: str = "--truth") -> dict[str, Any]:
    from ambiguity_fit.model.simulation.truth import nested

    def value(text: str) -> float | str:
        try:
            return float(text)
        except ValueError:
            return text

    return nested({k: value(v) for k, v in named_values(option, given, "noise=0.05").items()})
