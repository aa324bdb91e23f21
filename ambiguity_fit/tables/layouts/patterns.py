"""Patterns for the names of files, sheets and wide columns, such as "sub-{subject}_*.tsv"."""

import re
import unicodedata
from functools import lru_cache

import pyarrow.compute as pc

MOST_GAPS = 50
_GAP = re.compile(r"(\{[^{}]*\}|\*+)")


def fields_in(pattern: str, name: str) -> dict[str, str] | None:
    """The text under each {field}, or None if the name does not fit. Case does not count."""
    expression, fields, literals = parsed(pattern)
    name = unicodedata.normalize("NFC", name.encode(errors="replace").decode())
    if not all(literal in name.casefold() for literal in literals):  # much quicker to rule out
        return None
    # Arrow matches in linear time. Python's time grows exponentially with the number of stars.
    found = pc.extract_regex(name, expression).as_py()
    return None if found is None else dict(zip(fields, found.values(), strict=True))


@lru_cache(maxsize=1024)
def parsed(pattern: str) -> tuple[str, list[str], list[str]]:
    """Return a pattern's expression, fields and literal texts, or raise ValueError."""
    pieces = _GAP.split(unicodedata.normalize("NFC", pattern.strip()))
    literal = "".join(pieces[::2])
    names = [piece[1:-1] for piece in pieces[1::2] if piece.startswith("{")]
    if len(pieces) // 2 > MOST_GAPS:
        raise ValueError(f"a pattern may have at most {MOST_GAPS} fields and stars")
    if "{" in literal or "}" in literal or not all(name.isidentifier() for name in names):
        raise ValueError(f"in {pattern!r}, write each field as one word in braces, like {{amount}}")
    if len(set(names)) < len(names):
        raise ValueError(f"{pattern!r} names a field twice")
    if "" in pieces[2:-1:2]:
        raise ValueError(f"in {pattern!r}, two fields or stars need some text between them")
    # Otherwise "Risk_{p}_{amount}" would take in Risk_50_20_RT, with an amount of "20_RT".
    field = "[^/_]+?" if "_" in literal else "[^/]+?"
    parts = (
        re.escape(piece) if n % 2 == 0 else "[^/]*" if piece[0] == "*" else f"(?P<f{n}>{field})"
        for n, piece in enumerate(pieces)
    )
    return f"(?i)^{''.join(parts)}$", names, [text.casefold() for text in pieces[::2]]
