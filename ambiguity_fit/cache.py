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
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

from ambiguity_fit.files import try_writing

VARIABLE = "AMBIGUITY_FIT_CACHE"
_PREFIX = "compiled-"
_PYTENSOR_FOLDER = "base_compiledir"
_LIBRARIES = ("numba", "llvmlite", "numpy", "scipy", "pytensor")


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


def direct_pytensor() -> None:
    """Keep PyTensor in the same folder. It makes its own on import, and fails if it cannot."""
    if "pytensor" not in sys.modules:
        flags = _pytensor_flags() | {_PYTENSOR_FOLDER: str(cache_folder())}
        os.environ["PYTENSOR_FLAGS"] = ",".join(f"{k}={shlex.quote(x)}" for k, x in flags.items())
    # On Windows it asks for a C++ compiler, which nothing here uses.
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
        if path.parent == package / "numerics" or re.search(rb"numerics\.kernel|numba", source):
            digest.update(source)
    return digest.hexdigest()[:16]
