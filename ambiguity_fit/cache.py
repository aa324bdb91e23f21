"""Where compiled code is kept: one folder, named after everything that went into it."""

import atexit
import hashlib
import logging
import os
import re
import shlex
import shutil
import sys
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

from ambiguity_fit.files import try_writing

VARIABLE = "AMBIGUITY_FIT_CACHE"
_PREFIX = "compiled-"
_PYTENSOR_FOLDER = "base_compiledir"
_LIBRARIES = ("numba", "llvmlite", "numpy", "scipy", "pytensor", "nutpie")


@cache
def cache_folder() -> Path:
    """Return the folder for this code, or a temporary one if that cannot be written to."""
    given = os.environ.get(VARIABLE) or _pytensor_flags().get(_PYTENSOR_FOLDER)
    root = Path(given).expanduser() if given else platformdirs.user_cache_path("ambiguity-fit")
    # A process that this one starts inherits the folder itself, through PyTensor's flags.
    root = root.parent if root.name.startswith(_PREFIX) else root
    folder = root.absolute() / f"{_PREFIX}{_fingerprint()}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try_writing(folder)
    except OSError as error:
        print(
            f"Cannot keep compiled code in {root} ({error.strerror}), so each run compiles anew. "
            f"Set {VARIABLE} to a folder that you can write to.",
            file=sys.stderr,
        )
        root = Path(tempfile.mkdtemp(prefix="ambiguity-fit-"))
        atexit.register(shutil.rmtree, root, ignore_errors=True)
        folder = root / folder.name
        folder.mkdir()
    return folder


@cache
def kernel_folder() -> Path:
    """Return the folder for this kind of processor, without any entry that has been damaged."""
    from llvmlite.binding import get_host_cpu_features

    folder = cache_folder() / f"cpu-{zlib.crc32(get_host_cpu_features().flatten().encode()):08x}"
    folder.mkdir(exist_ok=True)
    _check_entries(folder)
    atexit.register(_check_entries, folder)
    return folder


def _check_entries(folder: Path) -> None:
    """Note each new entry's checksum, and remove what has changed, as damaged code still runs."""
    for entry in folder.glob("*/*.nb[ic]"):
        note = entry.with_name(f"{entry.name}.sha256")
        with suppress(OSError):  # another process may be doing the same
            digest = hashlib.sha256(entry.read_bytes()).digest()
            if not note.exists():
                note.write_bytes(digest)
            elif note.read_bytes() != digest:
                entry.unlink()
                note.unlink()


def prepare_pytensor() -> None:
    """Leave PyTensor alone, unless the user has moved the cache or its import would complain."""
    # It makes a folder in the home when it is imported, and fails if it cannot.
    is_homeless = not (Path.home().is_dir() and os.access(Path.home(), os.W_OK))
    if "pytensor" not in sys.modules and (os.environ.get(VARIABLE) or is_homeless):
        flags = _pytensor_flags() | {_PYTENSOR_FOLDER: str(cache_folder())}
        os.environ["PYTENSOR_FLAGS"] = ",".join(f"{k}={shlex.quote(x)}" for k, x in flags.items())
    if not shutil.which("g++"):  # it asks for one on Windows, though nothing here uses it
        logging.getLogger("pytensor.configdefaults").addFilter(
            lambda record: "g++ not" not in record.getMessage()
        )


def _pytensor_flags() -> dict[str, str]:
    """Split the flags as PyTensor will, at commas and with a shell's quotes."""
    words = shlex.shlex(os.environ.get("PYTENSOR_FLAGS", ""), posix=True)
    words.whitespace, words.whitespace_split = ",", True
    pairs = (word.strip().partition("=") for word in words)
    return {name: value for name, equals, value in pairs if equals}


def _fingerprint() -> str:
    """numba notices a change only in the file that defines a function, and not in its helpers."""
    digest = hashlib.sha256(" ".join([sys.version, *map(version, _LIBRARIES)]).encode())
    package = Path(__file__).parent
    for path in sorted(package.rglob("*.py")):
        source = path.read_bytes()
        if path.is_relative_to(package / "numerics") or re.search(
            rb"numerics\.kernel|numba", source
        ):
            digest.update(source)
    return digest.hexdigest()[:16]
