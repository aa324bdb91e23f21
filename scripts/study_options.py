"""The options that every study script takes."""

import argparse
from pathlib import Path
from typing import Any


def study_options(description: str | None, **defaults: Any) -> dict[str, Any]:
    """Return keyword arguments for `recover`, `calibrate` or `power`, from the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--out", type=Path, required=True, help="a rerun resumes from this folder")
    parser.add_argument("--scheduler", help="the address of a Dask scheduler")
    for name in ("replicates", "seed", "cores", "draws", "tune", "chains"):
        parser.add_argument(f"--{name}", type=int)
    if "cases" in defaults:
        parser.add_argument("--cases", nargs="+", choices=defaults["cases"])
    parser.set_defaults(**{"replicates": 100, "seed": 1} | defaults)
    return {name: own for name, own in vars(parser.parse_args()).items() if own is not None}
