"""Build the manual as a site in out/site, with a reference for each command and public name."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from ambiguity_fit.cli.main import app

ROOT = Path(__file__).parents[1]
STUB = ROOT / "ambiguity_fit" / "__init__.pyi"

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


def build() -> int:
    pages = ROOT / "out" / "pages"
    shutil.rmtree(pages, ignore_errors=True)
    shutil.copytree(ROOT / "docs", pages)
    commands = app.generate_docs()
    commands = commands[commands.index("## ambiguity-fit ") :]
    for page in pages.glob("*.md"):
        # The site has only docs/, so a link to another file of the repository keeps just its text.
        text = re.sub(r"\[([^\]]+)\]\(\.\./[^)]*\)", r"`\1`", page.read_text("utf-8"))
        text = text.replace("<!-- public names -->", _reference())
        page.write_text(text.replace("<!-- commands -->", commands), "utf-8")
    return subprocess.call([sys.executable, "-m", "zensical", "build", "-cs"], cwd=ROOT)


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


if __name__ == "__main__":
    sys.exit(build())
