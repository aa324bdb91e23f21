"""The commands that make the parts of a paper: tables, figures and the methods paragraph."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import ambiguity_fit as af
from ambiguity_fit.cli.agents import AgentFiles
from ambiguity_fit.cli.analysis import SavedFit, loaded
from ambiguity_fit.cli.options import Overwrite, Repeated
from ambiguity_fit.cli.output import print_text
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.outputs import write_file

Format = Literal["markdown", "latex", "html"]

_SUFFIXES: dict[str, Format] = {".md": "markdown", ".tex": "latex", ".html": "html"}
# The option that each figure takes, beside the fit.
_FIGURE_OPTIONS = {
    "choices": "by",
    "stated-values": "by",
    "predictive": "by",
    "conditions": "parameter",
    "subjects": "parameter",
    "effects": "parameter",
    "beliefs": "",
    "correlations": "",
}


def table(
    result: Path,
    which: str | None = None,
    /,
    *,
    format: Format | None = None,
    parameter: Repeated = (),
    out: Path | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Print a table for a paper, rounded, with a title and a note.

    Args:
        result: A saved fit, or the folder of a fit, a comparison or types.
        which: For a fit: estimates (the default), effects, correlations or priors.
        format: By default Markdown, or what the name of --out asks for. Open the HTML in a browser,
            and paste it into Word.
        parameter: A parameter whose estimates or effects to list. May be repeated. By default, all.
        out: A .md, .tex or .html file to write instead.
    """
    named = _SUFFIXES.get(out.suffix.lower()) if out else None
    if out and not named:
        raise InputError(
            f"Cannot save a table as {out}. End the name with one of {listed(_SUFFIXES)}. "
            "Word opens .html."
        )
    if format and named and format != named:
        raise InputError(f"--format is {format}, but the name {out} asks for {named}.")
    text = af.table(result, which, format or named or "markdown", parameters=parameter)
    _deliver(text, out, result, overwrite)


def figure(
    fit: SavedFit,
    which: Literal[
        "choices",
        "stated-values",
        "conditions",
        "subjects",
        "effects",
        "beliefs",
        "correlations",
        "predictive",
    ],
    /,
    *,
    out: Path,
    by: str | None = None,
    parameter: str | None = None,
    agent: AgentFiles = (),
    overwrite: Overwrite = False,
) -> None:
    """Draw one figure of a saved fit.

    Args:
        which: The figure.
        out: A .pdf, .png or .svg file.
        by: For choices, stated-values and predictive, a column to split the trials by.
        parameter: For conditions, subjects and effects, the parameter to draw.
    """
    from ambiguity_fit.figures import plot_format, save_figure

    plot_format(out)
    given = {name: value for name, value in {"by": by, "parameter": parameter}.items() if value}
    if unused := given.keys() - {_FIGURE_OPTIONS[which]}:
        raise InputError(f"The figure {which} takes no --{min(unused)}.")
    plot = getattr(af, f"plot_{which.replace('-', '_')}")
    save_figure(plot(loaded(fit, agent), **given), out, overwrite, made_from=fit)
    print(f"Wrote {out}", file=sys.stderr)


def methods(
    fit: SavedFit,
    /,
    *,
    bibtex: Annotated[bool, Parameter(negative=())] = False,
    out: Path | None = None,
    overwrite: Overwrite = False,
) -> None:
    """Print a methods paragraph for a paper, and its references.

    The table of priors that it points to comes from `ambiguity-fit table FIT priors`.

    Args:
        bibtex: Print only the references, as BibTeX.
        out: A file to write instead.
    """
    result = loaded(fit, ())
    paragraph, references = af.methods(result)
    text = af.bibtex(result) if bibtex else "\n\n".join([paragraph, "References", *references])
    _deliver(text, out, fit, overwrite)


def _deliver(text: str, out: Path | None, source: Path, overwrite: bool) -> None:
    text = text.removesuffix("\n")
    if out is None:
        print_text(text)
        return
    write_file(out, f"{text}\n".encode(), "text", overwrite, made_from=source)
    print(f"Wrote {out}", file=sys.stderr)
