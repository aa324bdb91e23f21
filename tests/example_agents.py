"""The agents of the manual, as the files that a reader would save."""

import itertools
import re
from pathlib import Path

import pandas as pd

from ambiguity_fit.agents.registry import agents_in

PAGE = Path(__file__).parents[1] / "docs" / "adding-an-agent.md"
SOURCES = dict(re.findall(r"(?ms)^```python\n# (\w+)\.py\n(.*?)^```", PAGE.read_text("utf-8")))


def example(name, folder, *edits):
    """Save an example, with each of some pairs of text replaced, and return its agent."""
    source = SOURCES[name]
    for old, new in edits:
        assert old in source
        source = source.replace(old, new)
    (folder / f"{name}.py").write_text(source)
    return agents_in(folder / f"{name}.py")[0]


def offers():
    """The design of the discounting agent."""
    rows = itertools.product([22, 25, 30, 40, 60, 100], [2, 7, 14, 30, 60, 120, 240, 365], [10, 20])
    return pd.DataFrame(rows, columns=["later", "days", "now"])
