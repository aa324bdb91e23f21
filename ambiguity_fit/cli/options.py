"""Options that several commands share."""

from typing import Annotated

from cyclopts import Parameter

Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]
Names = Annotated[Repeated, Parameter(metavar="NAME")]
OneModel = Annotated[
    str | None,
    Parameter(
        help="An agent, a built-in Model or a Model file. The command `models` lists them. By "
        "default that of a saved fit as design, or the agent of --agent, or reu."
    ),
]
Design = Annotated[
    str | None,
    Parameter(
        help="A built-in design, a CSV file of trials, or a saved fit, whose estimates are the "
        "truth."
    ),
]
Truth = Annotated[
    Repeated,
    Parameter(help="NAME=VALUE: what people are like, as for `simulate`. May be repeated."),
]
Overwrite = Annotated[
    bool,
    Parameter(
        help="Also replace files that ambiguity-fit did not write, or that were edited since.",
    ),
]
