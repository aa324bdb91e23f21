"""Draws the figures of docs/tutorial.md. Give it the folder in which you followed the tutorial."""

import sys
from pathlib import Path

import ambiguity_fit as af

IMAGES = Path(__file__).parents[1] / "docs" / "images"

if __name__ == "__main__":
    fit = af.load(Path(sys.argv[1]) / "results")
    figures = {
        "masks": af.plot_masks(),
        "choices": af.plot_choices(fit, "group"),
        "groups": af.plot_conditions(fit),
    }
    for name, figure in figures.items():
        figure.savefig(IMAGES / f"tutorial-{name}.png", dpi=110)
