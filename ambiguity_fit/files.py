"""Reading settings files, and writing any file so that it is whole or absent."""

import json
import os
import platform
import re
import time
import tomllib
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ambiguity_fit.errors import InputError

type PathLike = str | os.PathLike[str]

_PARTIAL = ".ambiguity-fit-partial-"
_LONGEST_WRITE = 3600  # seconds
_MOST_TOML = 2_000_000
_MOST_DEPTH = 30
_KEY = r"""[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?m)(?:^|[\[{{,])(?:{_KEY}\.){{{_MOST_DEPTH}}}")


def partial_name() -> str:
    """Return a new name for a temporary file, which says what process it belongs to."""
    return f"{_PARTIAL}{_this_machine()}-{os.getpid()}-{uuid.uuid4().hex[:12]}"


def abandoned_files(folder: Path) -> list[Path]:
    """Return a folder's temporary files whose process has ended."""

    def is_abandoned(path: Path) -> bool:
        import psutil

        owner = re.match(rf"{_this_machine()}-(\d+)-", path.name.removeprefix(_PARTIAL))
        if owner and not psutil.pid_exists(int(owner[1])):
            return True
        # Another machine's processes cannot be seen. ctime is renewed when a file is moved.
        with suppress(OSError):
            return time.time() - path.stat().st_ctime > _LONGEST_WRITE
        return False

    return [path for path in folder.glob(f"{_PARTIAL}*") if path.is_file() and is_abandoned(path)]


def _this_machine() -> str:
    return f"{zlib.crc32(platform.node().encode()):08x}"


def try_writing(folder: Path) -> None:
    """Raise OSError if a folder is read-only. There, on Windows, tempfile would try for hours."""
    probe = folder / partial_name()
    probe.touch()
    probe.unlink()


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces it only if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(partial_name())
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def read_toml(path: PathLike) -> dict[str, Any]:
    """Parse a TOML file, raising InputError if it cannot be read."""
    too_deep = InputError(f"{path} nests its tables or lists more than {_MOST_DEPTH} deep.")
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(_MOST_TOML + 1)
        if len(text) > _MOST_TOML:
            raise InputError(f"{path} is over {_MOST_TOML / 1e6:g} MB. Is it a file of settings?")
        if _LONG_KEY.search(text):  # which the parser takes quadratic time over
            raise too_deep
        settings = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except InputError:
        raise
    except ValueError as error:  # also for a number of thousands of digits
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1 if number else -1]
        raise InputError(
            f"{path} is not valid TOML: {error}, in {line[:100]!r}. Use plain spaces, straight "
            'quotes around text, as in name = "text", and a decimal point, as in 0.5.'
        ) from None
    level: list[Any] = [settings]
    for _ in range(_MOST_DEPTH):
        nested = (own for own in level if isinstance(own, dict | list))
        level = [
            part for own in nested for part in (own.values() if isinstance(own, dict) else own)
        ]
    if level:
        raise too_deep
    return settings


def json_bytes(contents: Mapping[str, Any]) -> bytes:
    return (json.dumps(contents, ensure_ascii=False) + "\n").encode()


def write_json(path: PathLike, contents: Mapping[str, Any]) -> None:
    with atomic_path(path) as temporary:
        temporary.write_bytes(json_bytes(contents))


def read_json(path: PathLike, expected: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Read a file of results, and check it against an `expected` format."""
    try:
        contents = dict(json.loads(Path(path).read_text("utf-8")))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged: {error}") from None
    if expected:
        check_format(contents, expected, path)
    return contents


def check_format(found: Mapping[Any, Any], expected: Mapping[str, Any], path: PathLike) -> None:
    """Refuse a file of another `format`, or whose `format_version` is later than ours."""
    if found.get("format") != expected["format"]:
        raise InputError(f"{path} is not in the format {expected['format']!r}.")
    if found["format_version"] > expected["format_version"]:
        raise InputError(
            f"{path} has format version {found['format_version']}, and this release reads up to "
            f"{expected['format_version']}. Upgrade ambiguity-fit to open it."
        )
