"""The command `experiment`, and the options that make a simulated design adaptive."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import ambiguity_fit as af
from ambiguity_fit.cli.agents import AgentFiles, named_agents
from ambiguity_fit.cli.options import Overwrite
from ambiguity_fit.cli.output import print_text
from ambiguity_fit.errors import InputError


@Parameter(name="*", group="Adaptive trials")
@dataclass(frozen=True, kw_only=True)
class Adaptive:
    """Whether trials are picked from each person's answers.

    Attributes:
        adaptive: Give each person this many choices, picked from the design by their answers.
        population: What is known of people beforehand: a saved fit, or an agent or a Model, whose
            priors then serve.
    """

    adaptive: Annotated[int | None, Parameter(metavar="N")] = None
    population: Annotated[str | None, Parameter(metavar="FIT")] = None

    def applied(self, design: str | None, agent: AgentFiles) -> Any:
        """Return the design to simulate."""
        if self.adaptive is None and self.population is None:
            return design
        if self.adaptive is None or self.population is None or design is None:
            raise InputError(
                "Adaptive trials need --adaptive, their number, --design, the candidates, and "
                "--population, a saved fit or a Model such as maxmin."
            )
        named_agents(agent)
        return af.adaptive_design(self.population, design, self.adaptive)


NOT_ADAPTIVE = Adaptive()


def experiment(
    *,
    design: str,
    out: Path,
    settings: Path | None = None,
    jspsych: Path | None = None,
    picking: Adaptive = NOT_ADAPTIVE,
    agent: AgentFiles = (),
    overwrite: Overwrite = False,
) -> None:
    """Write a study for the browser, whose participants' files `fit` reads as they are.

    Args:
        design: A built-in lottery design, or a CSV file of trials.
        out: The folder for index.html and all that it needs.
        settings: A TOML file of texts and settings. By default the folder's own settings.toml,
            which is written if it is not there.
        jspsych: The folder of jsPsych's npm package, to copy it for use with no network.
    """
    named_agents(agent)
    print_text(
        af.write_experiment(
            design,
            out,
            adaptive=picking.adaptive,
            population=picking.population,
            settings=settings,
            jspsych=jspsych,
            overwrite=overwrite,
        )
    )
