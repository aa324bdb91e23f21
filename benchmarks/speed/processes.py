"""Whole processes, timed: this checkout's command, or a peer's script."""

import compileall
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[2]
LAYOUTS = ROOT / "tests" / "layouts"
_COMMAND = "import sys; from ambiguity_fit.cli.main import main; sys.exit(main())"
_NOT_CONVERGED = 3


class Cost(NamedTuple):
    """CPU seconds with those of child processes, seconds on the clock, and the peak in MiB."""

    cpu: float
    wall: float
    memory: float


def timed(command: list[Any], folder: Path, **environment: str) -> Cost:
    """Run a command in a folder, which gets its output as last.log."""
    start = time.monotonic()
    with (folder / "last.log").open("w") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=os.environ | environment,
            stdout=log,
            stderr=log,
        )
        _, status, used = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, _NOT_CONVERGED):
        # The folder is often temporary, so its log would be gone before anyone read it.
        raise RuntimeError(f"{command} failed:\n{(folder / 'last.log').read_text()}")
    return Cost(used.ru_utime + used.ru_stime, time.monotonic() - start, used.ru_maxrss / 1024)


class Version:
    """This checkout's package, with a folder and caches of its own."""

    def __init__(self, out: Path) -> None:
        self.folder = out.resolve() / "now"
        self.folder.mkdir(parents=True, exist_ok=True)
        compileall.compile_dir(ROOT / "ambiguity_fit", quiet=1)  # as installing does

    def command(self, *arguments: Any, cache: str = "cache") -> Cost:
        return self.python(_COMMAND, *arguments, cache=cache)

    def python(self, code: str, *arguments: Any, cache: str = "cache") -> Cost:
        return timed(
            [sys.executable, "-c", code, *arguments],
            self.folder,
            PYTHONPATH=str(ROOT),
            AMBIGUITY_FIT_CACHE=str(self.folder / cache),
            NUMBA_CACHE_DIR=str(self.folder / cache / "numba"),
            PYTENSOR_FLAGS=f"base_compiledir={self.folder / cache}",
        )

    def checks(self, fit: str) -> dict[str, Any]:
        return json.loads((self.folder / fit / "checks.json").read_text())
