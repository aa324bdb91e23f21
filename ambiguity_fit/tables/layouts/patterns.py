"""Patterns for the names of files, sheets and wide columns, such as "sub-{subject}_*.tsv"."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from functools import lru_cache

MOST_GAPS = 50
_GAP = re.compile(r"(\{[^{}]*\}|\*+)")


def fields_in(pattern: str, name: str) -> dict[str, str] | None:
    """The text under each {field}, or None if the name does not fit. Case does not count.

    A field takes as little as it can, and a star as much. A regular expression would do the same,
    in a time that grows exponentially with the number of stars.
    """
    literals, fields, barrier = parsed(pattern)
    name = unicodedata.normalize("NFC", name)
    if not (first := literals[0].match(name)):
        return None
    stops = [*(found.start() for found in barrier.finditer(name)), len(name)]
    slashes = [*(stop for stop in stops[:-1] if name[stop] == "/"), len(name)]

    def reachable(ends: list[int], start: int, field: str) -> range:
        """Return which of a gap's possible `ends` it can reach from `start`."""
        limits = stops if field else slashes
        last = limits[bisect_left(limits, start)]
        return range(bisect_left(ends, start + bool(field)), bisect_right(ends, last))

    # From the right: where each gap may end, so that the rest of the pattern still fits.
    ends: list[list[int]] = [[len(name)]]
    for literal, following in zip(literals[:0:-1], [None, *fields[:0:-1]], strict=False):
        spans = (found.span(1) for found in literal.finditer(name))
        if following is None:
            ends.append([start for start, end in spans if end == len(name)])
        else:
            ends.append([start for start, end in spans if reachable(ends[-1], end, following)])
    found, position = {}, first.end(1)
    for field, literal, own in zip(fields, literals[1:], ends[:0:-1], strict=True):
        if not (choices := reachable(own, position, field)):
            return None
        end = own[choices[0 if field else -1]]
        found[field] = name[position:end]
        position = literal.match(name, end).end(1)  # type: ignore[union-attr]
    return {field: found[field] for field in fields if field} if position == len(name) else None


@lru_cache(maxsize=1024)
def parsed(pattern: str) -> tuple[list[re.Pattern[str]], list[str], re.Pattern[str]]:
    """Return a pattern's literal texts, the fields between them ("" for a star), and what no field
    may hold. Raises ValueError if it is malformed.
    """
    pieces = _GAP.split(unicodedata.normalize("NFC", pattern.strip()))
    literal = "".join(pieces[::2])
    names = [piece[1:-1] for piece in pieces[1::2] if piece.startswith("{")]
    if len(pieces) // 2 > MOST_GAPS:
        raise ValueError(f"a pattern may have at most {MOST_GAPS} fields and stars")
    if "{" in literal or "}" in literal or not all(name.isidentifier() for name in names):
        raise ValueError(f"in {pattern!r}, write each field as one word in braces, like {{prize}}")
    if len(set(names)) < len(names):
        raise ValueError(f"{pattern!r} names a field twice")
    if "" in pieces[2:-1:2]:
        raise ValueError(f"in {pattern!r}, two fields or stars need some text between them")
    literals = [re.compile(f"(?=({re.escape(text)}))", re.IGNORECASE) for text in pieces[::2]]
    # Otherwise "Risk_{p}_{prize}" would take in Risk_50_20_RT, with a prize of "20_RT".
    barrier = re.compile("[/_]" if "_" in literal else "/")
    return literals, [piece.strip("{*}") for piece in pieces[1::2]], barrier
