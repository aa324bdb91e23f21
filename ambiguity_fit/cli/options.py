"""Options that several commands share."""

from typing import Annotated

from cyclopts import Parameter

Repeated = Annotated[tuple[str, ...], Parameter(negative=(), show_default=False)]
Names = Annotated[Repeated, Parameter(metavar="NAME")]
Overwrite = Annotated[
    bool,
    Parameter(
        negative=(),
        help="Also replace files that ambiguity-fit did not write, or that were edited since.",
    ),
]
