"""MkDocs hooks for the manual: list the public names, and unlink files that the site lacks."""

import re
from pathlib import Path
from typing import Any

STUB = Path(__file__).parents[1] / "ambiguity_fit" / "__init__.pyi"
MARKER = "<!-- public names -->"

# Each heading has the names that come from these folders. The last takes whatever is left.
HEADINGS = {
    "Reading data": ("tasks", "tables", "lottery.indices"),
    "Models, simulation and fitting": ("model", "sampling", "results"),
    "After a fit": ("analysis",),
    "Reports, tables and methods": ("reporting",),
    "Figures": (),
    "Planning a study": ("studies",),
    "Running an experiment": ("lottery.experiment",),
    "Solving the theories": ("theory", "lottery.theory"),
    "Your own agent": ("agents", "lottery.agents", "declarations"),
    "Errors": ("errors",),
    "Other names": (),
}
# What public functions return, though users never import it.
RETURNED = (
    "results.checks.verdict.Checks",
    "studies.recovery_tables.Recovery",
    "studies.calibration.Calibration",
    "studies.power_tables.Power",
    "studies.quick_power.QuickPower",
    "lottery.experiment.session.Session",
    "lottery.experiment.engine.Engine",
    "theory.bandit.solution.BanditSolution",
    "theory.minimax.solution.MinimaxSolution",
)


def on_page_markdown(markdown: str, **_: Any) -> str:
    # The site has only docs/, so a link to another file of the repository keeps just its text.
    markdown = re.sub(r"\[([^\]]+)\]\(\.\./[^)]*\)", r"`\1`", markdown)
    return markdown.replace(MARKER, _reference()) if MARKER in markdown else markdown


def _reference() -> str:
    imports = re.findall(r"(?m)^from \.([\w.]+) import \(?\s*(\w+)", STUB.read_text("utf-8"))
    by_folder = {folder: heading for heading, folders in HEADINGS.items() for folder in folders}
    entries: dict[str, list[str]] = {heading: [] for heading in HEADINGS}
    for path in [*map(".".join, imports), *RETURNED]:
        folder = ".".join(path.split(".")[: 2 if path.startswith("lottery") else 1])
        folder = "agents" if path.endswith(".check_agent") else folder
        heading = "Figures" if ".plot_" in path else by_folder.get(folder)
        entries[heading or "Other names"].append(f"::: ambiguity_fit.{path}\n")
    return "\n".join(f"## {k}\n\n" + "\n".join(lines) for k, lines in entries.items() if lines)
