"""Seeds, counts and settings, as users give them. The docstrings are also the commands' help."""

import secrets
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import Any

from ambiguity_fit.errors import InputError

DEFAULT_AGENT = "reu"
# Each has table.py with a SCHEMA, task.py with a TASK, and perhaps agents/, models/ and layouts/.
TASK_FOLDERS = ("lottery", "bandit", "inference", "choices")


@dataclass(frozen=True)
class Sampling:
    """How each fit samples.

    Attributes:
        draws: Draws kept from each chain. By default 1,000, and a run that does not converge goes
            on or is tried again, a few times at most. Giving --draws, --tune or --target-accept
            turns that off.
        tune: Warm-up steps of each chain.
        chains: Number of chains.
        target_accept: The sampler's target acceptance rate. By default 0.9, or 0.95 where beliefs
            are estimated, and less in a very large study. Higher is slower and safer.
    """

    draws: int | None = None
    tune: int | None = None
    chains: int = 4
    target_accept: float | None = None

    @property
    def may_retry(self) -> bool:
        return self.chains > 1 and (self.draws, self.tune, self.target_accept) == (None, None, None)


@dataclass(frozen=True)
class Running:
    """How a study is run.

    Attributes:
        replicates: How many simulated experiments. A rerun may ask for more.
        seed: Makes the study repeatable. By default that of `out`, or else a new one, which is
            printed and recorded.
        out: A folder that gets each result as it finishes. A rerun resumes from it.
        cores: Workers on this machine. By default, as many as the job has cores.
        scheduler: A Dask cluster, a client, or a scheduler's address, to use instead.
        wait: How many minutes to wait while that has no worker.
        quiet: Print no progress.
    """

    replicates: int = 100
    seed: int | None = None
    out: str | PathLike | None = None
    cores: int | None = None
    scheduler: Any = None
    wait: float = 30
    quiet: bool = False


def checked_count(name: str, value: object, least: int, most: int) -> int:
    """Return `value` as an int, or raise InputError unless it is a whole number in range."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)


def chosen_seed(seed: int | None) -> int:
    """Return the user's seed, or a new one that can be recorded and given next time."""
    return secrets.randbelow(2**31) if seed is None else checked_count("seed", seed, 0, 2**63 - 1)
