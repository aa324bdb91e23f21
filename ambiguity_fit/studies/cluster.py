"""Running tasks on Dask: on a cluster of this machine's cores, or on the user's own."""

import itertools
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import cloudpickle
import dask
from distributed import Client, KilledWorker, LocalCluster, wait
from distributed.deploy import Cluster

from ambiguity_fit.errors import AmbiguityFitError, InputError
from ambiguity_fit.sampling.progress import remark

_CONNECT_SECONDS = 20
_LOOK_SECONDS = 2
_REMIND_SECONDS = 300
_LOCAL_MINUTES = 1.0  # a local worker that dies is replaced within seconds, or never
_OF_THIS_PROCESS: dict[bytes, Callable] = {}  # for workers that are threads
_RESUME = "A rerun with the same `out` resumes from the finished replicates."


def run_on_cluster[T](
    function: Callable[..., T],
    tasks: Sequence[tuple],
    lost: Callable[..., T],
    scheduler: Any,
    workers: int,
    minutes: float,
    quiet: bool,
) -> Iterator[T]:
    """Yield each task's result as it finishes, or `lost(*task)` if it keeps killing workers.

    Raises:
        AmbiguityFitError: If the cluster fails, or has no worker for longer than `minutes`.
    """
    # As bytes, which only workers open. A scheduler in this process would otherwise rebuild a
    # notebook's agent, and leave its class with a frozen copy of the notebook's variables.
    packed = cloudpickle.dumps(function)
    with ExitStack() as stack:
        _OF_THIS_PROCESS[packed] = function
        stack.callback(_OF_THIS_PROCESS.pop, packed, None)
        client = _connect(stack, scheduler, workers)
        watch = _Watch(_LOCAL_MINUTES if scheduler is None else minutes, quiet)
        waiting, pending = iter(tasks), dict[Any, tuple]()
        stack.callback(lambda: [future.release() for future in pending])
        while True:
            threads = _guarded(lambda: sum(client.nthreads().values()))
            # A short queue keeps the scheduler's memory flat, and follows workers as they join.
            for task in itertools.islice(waiting, max(2 * max(threads, 1) - len(pending), 0)):
                pending[client.submit(_call, packed, *task, pure=False)] = task
            if not pending:
                return
            watch.see(threads)
            # This raises on a timeout. Any other fault shows in the futures.
            with suppress(Exception), client.as_current():
                wait(list(pending), _LOOK_SECONDS, "FIRST_COMPLETED")
            for future in [sent for sent in pending if sent.done() and sent.status != "lost"]:
                task = pending.pop(future)
                try:
                    yield _guarded(future.result)
                except KilledWorker:
                    yield lost(*task)


def _call(packed: bytes, *task: Any) -> Any:
    return (_OF_THIS_PROCESS.get(packed) or cloudpickle.loads(packed))(*task)


class _Watch:
    """Says when a cluster has no workers, and gives up when that has lasted `minutes`."""

    def __init__(self, minutes: float, quiet: bool) -> None:
        self.minutes, self.quiet = minutes, quiet
        self.last_worker, self.next_remark = time.monotonic(), 0.0

    def see(self, threads: int) -> None:
        now = time.monotonic()
        if threads:
            self.last_worker, self.next_remark = now, 0.0
        elif (left := self.minutes - (now - self.last_worker) / 60) <= 0:
            raise AmbiguityFitError(
                f"The cluster has had no workers for {self.minutes:g} minutes. Their jobs may have "
                f"expired, or may still be queued, for which --wait gives more time. {_RESUME}"
            )
        elif now >= self.next_remark:
            self.next_remark = now + _REMIND_SECONDS
            remark(f"The cluster has no workers. Waiting {left:.2g} minutes for one...", self.quiet)


def _guarded[T](ask: Callable[[], T]) -> T:
    try:
        return ask()
    except KilledWorker:
        raise
    except Exception as error:
        raise AmbiguityFitError(
            f"The cluster failed: {error!r}. Check that it is up, and that its workers have "
            f"ambiguity-fit installed. {_RESUME}"
        ) from None


def _connect(stack: ExitStack, scheduler: Any, workers: int) -> Client:
    """Return a client. A client or cluster that the user gave is not closed afterwards."""
    if isinstance(scheduler, Client):
        return scheduler
    if scheduler is None:
        scheduler = stack.enter_context(_local_cluster(stack, workers))
    elif not isinstance(scheduler, str | Cluster):
        raise InputError(f"scheduler is a Dask cluster, client or address, not {scheduler!r}.")
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    return stack.enter_context(client)


def _local_cluster(stack: ExitStack, workers: int) -> LocalCluster:
    # Whoever can reach a scheduler can run code as this user, and the machine may be shared.
    # So it listens on loopback only, demands a one-off certificate, and serves no web pages.
    pages: dict[str, list[str]] = {
        f"distributed.{part}.http.routes": [] for part in ("scheduler", "worker")
    }
    # Dask would have workers hand back every freed array, and fetching them again is slow.
    memory = {"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}
    stack.enter_context(dask.config.set({**pages, **memory}))
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        security=True,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.CRITICAL,
    )
