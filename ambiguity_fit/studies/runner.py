"""Runs the replicates of any study: in this process, on a local cluster, or on a remote one."""

import itertools
import os
import time
from collections.abc import Iterator
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Protocol

import joblib
import numpy as np

from ambiguity_fit import __version__
from ambiguity_fit.arguments import Running, checked_count, chosen_seed
from ambiguity_fit.errors import AmbiguityFitError, InputError
from ambiguity_fit.sampling.progress import SPENT, progress, remark
from ambiguity_fit.studies import store
from ambiguity_fit.studies.store import Replicate, Results

MAX_REPLICATES = 99_999

type Ticket = tuple[int, int]  # a replicate's number, and a condition


class Job(Protocol):
    """What one replicate does. It is sent to workers, so it holds its data and no file names."""

    @property
    def kind(self) -> str: ...

    @property
    def n_conditions(self) -> int: ...

    def settings(self) -> dict[str, Any]:
        """Return everything besides the seed that the results depend on, in JSON's types."""

    def run(self, condition: int, seed: int) -> Replicate:
        """Return one replicate's results, in JSON's types. They include `converged`."""


def run_study(job: Job, running: Running, runs: str = "simulated experiments") -> Results:
    """Run every unfinished replicate. A failure is recorded, and a rerun retries it."""
    replicates = checked_count("replicates", running.replicates, 1, MAX_REPLICATES)
    cores = joblib.cpu_count() if running.cores is None else running.cores
    checked_count("cores", cores, 1, 4096)
    if not (isinstance(running.wait, Real) and running.wait > 0):
        raise InputError(f"wait is a positive number of minutes, not {running.wait!r}.")
    folder = None if running.out is None else Path(running.out)
    header = store.stored_header(folder) if folder else None
    seed = header["seed"] if header and running.seed is None else chosen_seed(running.seed)
    settings = store.as_stored(job.settings() | {"version": __version__})
    records: list[Replicate] = []
    if folder:
        settings, moved = store.begin(folder, job.kind, settings, seed, replicates)
        if moved:
            note = f"The study starts anew. Another version's replicates are now in {moved}."
            remark(note, running.quiet)
        records = store.read_results(folder).finished
    done = {(record["number"], record["condition"]) for record in records}
    every = itertools.product(range(1, replicates + 1), range(job.n_conditions))
    tasks = [task for task in every if task not in done]
    resumed = f", after {len(done):,} that were finished before" if done else ""
    note = f"Running {len(tasks):,} {runs} with seed {seed}{resumed}..."
    remark(note, running.quiet)

    workers = min(cores, len(tasks))
    if tasks and (running.scheduler is not None or workers > 1):
        finishing = _on_cluster(job, seed, tasks, workers, running)
    else:
        finishing = (replicate(job, seed, *task, __version__) for task in tasks)
    failed = 0
    with progress(len(tasks), "failed", running.quiet) as report:
        for record in finishing:
            if folder:
                store.write_record(folder, record)
            records.append(store.as_stored(record))
            failed += "error" in record
            report(len(records) - len(done), failed)
    return Results(job.kind, settings, seed, store.in_order(records))


def _new_record(study_seed: int, number: int, condition: int) -> Replicate:
    seed = int(np.random.SeedSequence([study_seed, number]).generate_state(1)[0])
    return {"number": number, "condition": condition, "seed": seed}


def replicate(job: Job, seed: int, number: int, condition: int, version: str) -> Replicate:
    """Run one replicate, and say what it cost."""
    record = _new_record(seed, number, condition)
    before, start = dict(SPENT), time.process_time()
    try:
        if version != __version__:
            raise AmbiguityFitError(f"A worker has version {__version__}, and not {version}.")
        record |= job.run(condition, record["seed"])
    except Exception as error:  # one bad replicate must not end a long study
        record["error"] = f"{type(error).__name__}: {error}"
    spent = {name: value - before.get(name, 0) for name, value in SPENT.items()}
    return record | {"cost": spent | {"all": time.process_time() - start, "process": os.getpid()}}


def _on_cluster(
    job: Job, seed: int, tasks: list[Ticket], workers: int, running: Running
) -> Iterator[Replicate]:
    from ambiguity_fit.studies.cluster import run_on_cluster

    def lost(number: int, condition: int) -> Replicate:
        return _new_record(seed, number, condition) | {"error": "It kept killing its worker."}

    function = partial(replicate, job, seed, version=__version__)
    return run_on_cluster(
        function, tasks, lost, running.scheduler, workers, running.wait, running.quiet
    )
