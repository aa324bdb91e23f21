"""Runs the replicates of any study: in this process, on a local cluster, or on a remote one."""

import itertools
import logging
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import joblib
import numpy as np

from ambiguity_fit import __version__
from ambiguity_fit.errors import AmbiguityFitError, InputError
from ambiguity_fit.files import PathLike
from ambiguity_fit.fitting.progress import progress, remark
from ambiguity_fit.fitting.sampler import SPENT
from ambiguity_fit.model.arguments import checked_count, chosen_seed
from ambiguity_fit.studies import store
from ambiguity_fit.studies.store import Record, Results

MAX_REPLICATES = 99_999
_CONNECT_SECONDS = 20

type Task = tuple[int, int]  # a replicate's number, and a condition


class Job(Protocol):
    """What one replicate does. It is sent to workers, so it holds its data and no file names."""

    @property
    def kind(self) -> str: ...

    @property
    def n_conditions(self) -> int: ...

    def settings(self) -> dict[str, Any]:
        """Return, fit for JSON, everything besides the seed that the results depend on."""

    def run(self, condition: int, seed: int) -> Record:
        """Return one replicate's results, fit for JSON. They include `converged`."""


@dataclass(frozen=True, kw_only=True)
class Running:
    """How a study is run.

    Attributes:
        replicates: How many simulated experiments. A rerun may ask for more.
        seed: Makes the study repeatable. By default that of `out`, or else a new one.
        out: A folder that gets each result as it finishes. A rerun resumes from it.
        cores: Workers on this machine. By default, as many as the job has cores.
        scheduler: The address of a running Dask scheduler, to use instead.
        quiet: Print no progress.
    """

    replicates: int = 100
    seed: int | None = None
    out: PathLike | None = None
    cores: int | None = None
    scheduler: str | None = None
    quiet: bool = False


def run_study(job: Job, running: Running) -> Results:
    """Run every replicate that is not finished yet. One that fails is recorded, and tried anew."""
    replicates = checked_count("replicates", running.replicates, 1, MAX_REPLICATES)
    cores = joblib.cpu_count() if running.cores is None else running.cores
    checked_count("cores", cores, 1, 4096)
    folder = None if running.out is None else Path(running.out)
    header = store.stored_header(folder) if folder else None
    seed = header["seed"] if header and running.seed is None else chosen_seed(running.seed)
    settings = store.as_stored(job.settings() | {"version": __version__})
    records: list[Record] = []
    if folder:
        store.begin(folder, job.kind, settings, seed, replicates)
        records = store.read_results(folder).finished
    done = {(record["number"], record["condition"]) for record in records}
    every = itertools.product(range(1, replicates + 1), range(job.n_conditions))
    tasks = [task for task in every if task not in done]
    resumed = f", after {len(done):,} that were finished before" * bool(done)
    remark(
        f"Running {len(tasks):,} simulated experiments with seed {seed}{resumed}...", running.quiet
    )

    workers = min(cores, len(tasks))
    if tasks and (running.scheduler or workers > 1):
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


def replicate_seed(seed: int, number: int) -> int:
    return int(np.random.SeedSequence([seed, number]).generate_state(1)[0])


def replicate(job: Job, seed: int, number: int, condition: int, version: str) -> Record:
    """Run one replicate, and say what it cost."""
    record: Record = {
        "number": number,
        "condition": condition,
        "seed": replicate_seed(seed, number),
    }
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
    job: Job, seed: int, tasks: list[Task], workers: int, running: Running
) -> Iterator[Record]:
    from distributed import KilledWorker, as_completed

    with ExitStack() as stack:
        client = _connect(stack, running.scheduler, workers)
        if not client.nthreads():
            remark("The scheduler has no workers yet. Waiting for one...", running.quiet)
        waiting, queue = iter(tasks), as_completed(loop=client.loop)
        pending: dict[Any, Task] = {}
        while True:
            # A short queue keeps the scheduler's memory flat, and follows workers as they join.
            room = 2 * max(sum(client.nthreads().values()), 1) - len(pending)
            for task in itertools.islice(waiting, max(room, 0)):
                future = client.submit(replicate, job, seed, *task, __version__, pure=False)
                pending[future] = task
                queue.add(future)
            if not pending:
                return
            future = next(queue)
            number, condition = pending.pop(future)
            try:
                yield future.result()
            except KilledWorker:
                lost = {
                    "seed": replicate_seed(seed, number),
                    "error": "It kept killing its worker.",
                }
                yield {"number": number, "condition": condition, **lost}
            except Exception as error:
                raise AmbiguityFitError(
                    f"The cluster failed: {error!r}. Check that it is up, and that its workers "
                    "have ambiguity-fit installed. A rerun resumes from the finished replicates."
                ) from None


def _connect(stack: ExitStack, scheduler: str | None, workers: int) -> Any:
    import dask
    from distributed import Client, LocalCluster

    if scheduler:
        try:
            client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
        return stack.enter_context(client)
    # Whoever can reach a scheduler can run code as this user, and the machine may be shared.
    # So it listens on loopback only, demands a one-off certificate, and serves no web pages.
    pages: dict[str, list[str]] = {
        f"distributed.{part}.http.routes": [] for part in ("scheduler", "worker")
    }
    stack.enter_context(dask.config.set(pages))
    cluster = LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
    return stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
