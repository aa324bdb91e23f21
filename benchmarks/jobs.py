"""What the studies that have a Job of their own share."""

from dataclasses import asdict
from typing import Any

from ambiguity_fit.arguments import Sampling


def split_options(options: dict[str, Any]) -> tuple[Sampling, dict[str, Any]]:
    """Separate the settings of each fit from those of the run."""
    of_fit = {name: options[name] for name in asdict(Sampling()) if name in options}
    return Sampling(**of_fit), {name: x for name, x in options.items() if name not in of_fit}
