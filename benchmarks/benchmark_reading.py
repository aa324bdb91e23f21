"""Show that reading costs time and memory in proportion to the rows, in every format.

Run from the root of the checkout, on Linux or macOS: uv run python -m benchmarks.benchmark_reading
Give endings, such as csv dta, to measure only those.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import rdata
from scipy.io import savemat

from ambiguity_fit.tasks.reading import read

SIZES = (100_000, 1_000_000)


def write_ztree(study: pd.DataFrame, path: Path) -> None:
    study = study.rename(columns={"subject": "Subject"})
    lines = study.to_csv(sep="\t", index=False, lineterminator="\n").splitlines()
    path.write_text("".join(f"200101_0900\t1\tsubjects\t{line}\t\n" for line in lines))


def write_workbook(study: pd.DataFrame, path: Path) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in chain([tuple(study)], study.itertuples(index=False)):
        sheet.append(row)
    book.save(path)


WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "csv": lambda study, path: study.to_csv(path, index=False),
    "csv.gz": lambda study, path: study.to_csv(path, index=False),
    "json": lambda study, path: study.to_json(path, orient="records"),
    "jsonl": lambda study, path: study.to_json(path, orient="records", lines=True),
    "dta": lambda study, path: study.to_stata(path, write_index=False, version=118),
    "sav": pyreadstat.write_sav,
    "rds": lambda study, path: rdata.write_rds(path, study),
    "xls": write_ztree,
    "mat": lambda study, path: savemat(path, {"study": {k: study[k].to_numpy() for k in study}}),
    "parquet": lambda study, path: study.to_parquet(path),
    "xlsx": write_workbook,
}


def write_study(path: Path, ending: str, rows: int) -> None:
    rng = np.random.default_rng(1)
    prize = rng.choice([5, 8, 12, 25], rows)
    study = {
        "subject": np.arange(rows) // 100,
        "p": 0.5,
        "ambiguity": rng.choice([0, 0.24, 0.5, 0.74], rows),
        "prize": prize,
        "ref_prize": 5,
        "choice": (rng.random(rows) < prize / 30).astype(int),
        "rt": rng.uniform(0.3, 3, rows),
    }
    WRITERS[ending](pd.DataFrame(study), path)


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure(path: Path) -> tuple[float, float]:
    """CPU seconds, and megabytes on top of the imports."""
    memory, start = peak_megabytes(), time.process_time()
    read(path)
    return time.process_time() - start, peak_megabytes() - memory


def main() -> None:
    print("format        rows   CPU s      MB   per row, against the smallest: time  memory")
    # A fresh process for each step, because peak memory never falls.
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        for ending in sys.argv[1:] or WRITERS:
            path, per_row = Path(folder) / f"study.{ending}", []
            for rows in SIZES:
                fresh.submit(write_study, path, ending, rows).result()
                seconds, megabytes = fresh.submit(measure, path).result()
                per_row.append(np.array([seconds, megabytes]) / rows)
                slower, larger = per_row[-1] / per_row[0]
                print(
                    f"{ending:8} {rows:9,} {seconds:7.1f} {megabytes:7.0f} "
                    f"{slower:37.2f} {larger:7.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
