"""Whole processes, timed: this checkout's command, an earlier commit's, or a peer's script."""

import compileall
import io
import json
import os
import subprocess
import sys
import tarfile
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
        raise RuntimeError(f"{command} failed. See {folder / 'last.log'}.")
    return Cost(used.ru_utime + used.ru_stime, time.monotonic() - start, used.ru_maxrss / 1024)


class Version:
    """The package as it is, or at a commit, with a folder and caches of its own.

    A commit cannot change, so its costs are kept in that folder and are not measured twice.
    """

    def __init__(self, out: Path, commit: str | None = None) -> None:
        self.folder = out.resolve() / (commit or "now")
        self.folder.mkdir(parents=True, exist_ok=True)
        self._source, self._commit = self.folder / "source" if commit else ROOT, commit
        if commit and not self._source.exists():
            archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
            with tarfile.open(fileobj=io.BytesIO(archive)) as tree:
                tree.extractall(self._source, filter="data")
        compileall.compile_dir(self._source / "ambiguity_fit", quiet=1)  # as installing does

    def command(self, *arguments: Any, cache: str = "cache") -> Cost:
        return self.python(_COMMAND, *arguments, cache=cache)

    def python(self, code: str, *arguments: Any, cache: str = "cache") -> Cost:
        record, key = self.folder / "costs.json", " ".join(map(str, [cache, code, *arguments]))
        known = json.loads(record.read_text()) if self._commit and record.exists() else {}
        if key not in known:
            known[key] = timed(
                [sys.executable, "-c", code, *arguments],
                self.folder,
                PYTHONPATH=str(self._source),
                AMBIGUITY_FIT_CACHE=str(self.folder / cache),
                NUMBA_CACHE_DIR=str(self.folder / cache / "numba"),
                PYTENSOR_FLAGS=f"base_compiledir={self.folder / cache}",
            )
            record.write_text(json.dumps(known, indent=1))
        return Cost(*known[key])

    def checks(self, fit: str) -> dict[str, Any]:
        return json.loads((self.folder / fit / "checks.json").read_text())
