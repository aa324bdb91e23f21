"""From a raw folder to a report: the whole analysis of one study. Copy it, and edit the capitals.

uv run python scripts/pipeline.py data/bids data/bids.toml results/pipeline
"""

import argparse
import sys
from pathlib import Path

import ambiguity_fit as af

MODELS = ["reu", "maxmin"]  # agents, or Model files
FORMULAS: dict[str, list[str]] = {}  # as in {"reu": ["phi ~ group"]}
EXCLUDE = {"missed": 0.2}  # decide this before you look at the estimates
SEED = 1


def analyse(raw: Path, layout: Path, out: Path) -> bool:
    """Write every result under `out`, and return whether every fit converged."""
    trials = af.read(raw, layout, exclude=EXCLUDE)
    print(*trials.describe(), sep="\n")
    fits = {}
    for model in MODELS:
        name = Path(model).stem
        fit = fits[name] = af.fit(trials, model, formula=FORMULAS.get(model, []), seed=SEED)
        fit.save(out / name / "fit.nc")
        tables = {"group": fit.group(), "subjects": fit.subjects(), "trials": af.regressors(fit)}
        for table_name, table in tables.items():
            af.write_csv(table, out / name / f"{table_name}.csv")
        print(af.report(fit, out / name))
    comparison = af.compare(fits)
    comparison.save(out / "comparison")
    print(comparison, af.report(comparison, out / "comparison"), sep="\n")
    return all(fit.checks.converged for fit in fits.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("raw", "layout", "out"):
        parser.add_argument(argument, type=Path)
    sys.exit(0 if analyse(**vars(parser.parse_args())) else 3)
