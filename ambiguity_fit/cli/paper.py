"""The commands that make the parts of a paper: tables, figures and the methods paragraph."""

import inspect
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import ambiguity_fit as af
from ambiguity_fit.cli.agents import AgentFiles
from ambiguity_fit.cli.analysis import SavedFit, loaded
from ambiguity_fit.cli.data import named_values
from ambiguity_fit.cli.options import Overwrite, Repeated
from ambiguity_fit.cli.output import print_text
from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.outputs import write_file

Format = Literal["markdown", "latex", "html"]

_SUFFIXES: dict[str, Format] = {".md": "markdown", ".tex": "latex", ".html": "html"}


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
        result: A saved fit, or the folder of a fit, a comparison, types or a robustness study.
        which: For a fit: estimates (the default), effects, simple-effects, correlations or priors.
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
    result: Path,
    which: Literal[
        "choices",
        "stated-values",
        "conditions",
        "subjects",
        "effects",
        "beliefs",
        "correlations",
        "scatter",
        "predictive",
        "robustness",
    ],
    /,
    *,
    out: Path,
    by: str | None = None,
    overlay: bool = False,
    log: bool = False,
    parameter: str | None = None,
    label: Annotated[Repeated, Parameter(metavar="OLD=NEW")] = (),
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str | None = None,
    agent: AgentFiles = (),
    overwrite: Overwrite = False,
) -> None:
    """Draw one figure of a saved fit, or of a robustness study.

    Args:
        result: A saved fit, or the folder of a fit or of `robustness`.
        which: The figure.
        out: A .pdf, .png or .svg file.
        by: For choices, stated-values and predictive, a column to split the trials by.
        overlay: For choices and stated-values, draw the levels of --by in one panel.
        log: For choices and stated-values, give the horizontal axis a log scale.
        parameter: For conditions, subjects, effects and robustness, what to draw.
        label: Your own words for any on the figure, as in "ctl=Controls". May be repeated.
        xlabel: The label of each horizontal axis.
        ylabel: The label of each vertical axis.
        title: A title for the whole figure.
    """
    from ambiguity_fit.figures import plot_format, save_figure

    plot_format(out)
    plot = getattr(af, f"plot_{which.replace('-', '_')}")
    options = {"by": by, "overlay": overlay, "log": log, "parameter": parameter}
    given = {name: value for name, value in options.items() if value}
    if unused := given.keys() - inspect.signature(plot).parameters.keys():
        raise InputError(f"The figure {which} takes no --{min(unused)}.")
    words = named_values("--label", label, "ctl=Controls")
    opened = af.load_study(result) if which == "robustness" else loaded(result, agent)
    if getattr(opened, "kind", which) != which:
        raise InputError(f"{result} holds another kind of study. Give the folder of `robustness`.")
    drawn = af.relabel(plot(opened, **given), words, xlabel=xlabel, ylabel=ylabel, title=title)
    save_figure(drawn, out, overwrite, made_from=result)
    print(f"Wrote {out}", file=sys.stderr)


def methods(
    fit: SavedFit,
    /,
    *,
    bibtex: bool = False,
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
