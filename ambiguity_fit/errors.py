"""The errors that users see, and the phrases that their messages share."""

import difflib
from collections.abc import Iterable, Sequence


class AmbiguityFitError(Exception):
    """Base class. Its message is complete, so the command line prints no traceback."""


class InputError(AmbiguityFitError, ValueError):
    """Data, a Model or an option is wrong. The message says where, and how to mend it."""


class WriteError(AmbiguityFitError, OSError):
    """A result could not be written, as on a full disk. What was there before is unchanged."""


class SamplingError(AmbiguityFitError, RuntimeError):
    """The sampler could not start or did not finish."""


class InputWarning(UserWarning):
    """Something about the data that does not stop the work, but that its user should know."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a later run of the sampler. `result` is that of the last finished run."""

    def __init__(self, result: object = None) -> None:
        super().__init__(
            "The last finished run, which had not converged, is this error's `result`."
        )
        self.result = result

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Interrupted, ()  # a study's worker has no use for it


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join items with commas, counting those past `most` instead of showing them."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def in_prose(items: Iterable[str]) -> str:
    """Join items as a sentence does: a, b and c."""
    words = list(items)
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def aligned(rows: Sequence[tuple[str, str]], indent: str = "  ") -> list[str]:
    """Return a line for each name and its text, with the texts one under another."""
    width = max((len(name) for name, _ in rows), default=0)
    return [f"{indent}{name:<{width}}  {text}" for name, text in rows]


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not a known `kind`, with the nearest match and the valid names."""
    by_lower_case = {option.lower(): option for option in known}
    near = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[near[0]]!r}?" if near else ""
    choices = f" Choose from: {listed(by_lower_case.values(), 30)}." if by_lower_case else ""
    return f"Unknown {kind} {name!r}.{hint}{choices}"
