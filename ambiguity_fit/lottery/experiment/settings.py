"""A study's settings and texts: the lab's TOML file, laid over the defaults and checked."""

import math
import re
import tomllib
from collections.abc import Collection
from importlib.resources import files
from typing import Any

from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.files import PathLike, read_toml
from ambiguity_fit.lottery.experiment.addresses import checked_addresses

DEFAULTS = files("ambiguity_fit.lottery.experiment") / "settings.toml"

_PLACEHOLDER = re.compile(r"\{(\w*)\}")
_ADDRESS = r"https?://[^\s/]+\S*"
_MONEY = r"[^{}]*\{amount\}[^{}]*"
# What an entry of these tables holds. Their keys are the lab's own.
_ENTRIES: dict[str, dict[str, Any]] = {
    "colours": {"name": "", "fill": ""},
    "urns": {"belief_a": 1.0, "belief_b": 1.0, "samples": 12},
}
_PATTERNS = {
    "language": (r"[A-Za-z]{2,3}(-[A-Za-z]{4})?(-[A-Za-z]{2}|-\d{3})?", 'a code such as "pt-BR"'),
    "direction": ("ltr|rtl", '"ltr" or "rtl"'),
    "money": (_MONEY, 'text with {amount} in it, such as "{amount} €"'),
    "picture": ("bar|urn", '"bar" or "urn"'),
    "data.save": (
        f"download|jatos|datapipe|{_ADDRESS}",
        '"download", "jatos", "datapipe" or an https:// address',
    ),
    "data.datapipe_id": (r"[\w-]*", "the experiment ID that DataPipe shows"),
    "data.completion_url": (f"|{_ADDRESS}", "an https:// address"),
    "payment.money": (f"|{_MONEY}", 'text with {amount} in it, such as "£{amount}"'),
    "colours.fill": ("#([0-9A-Fa-f]{3}){1,2}", 'a colour such as "#1f5fa8"'),
    "colours.name": (r".*\S.*", "a word"),
}
_RANGES = {
    "practice": (0, 20),
    "pause_ms": (0, 10_000),
    "default_prize": (1e-6, math.inf),
    "payment.rate": (1e-9, math.inf),
    "payment.endowment": (0, math.inf),
    "urns.belief_a": (0.01, 1000),
    "urns.belief_b": (0.01, 1000),
    "urns.samples": (0, 60),
}
_WHOLE = ("practice", "urns.samples")
# Without these placeholders, a text would hide what is offered, asked or paid.
_NEEDED = {
    **dict.fromkeys(["outcome", "endowment", "paid_ball"], ("amount",)),
    **dict.fromkeys(["range", "check_between"], ("low", "high")),
    **dict.fromkeys(["your_id", "your_random_id", "ask_who"], ("id",)),
    **dict.fromkeys(["bonus", "paid_rate"], ("bonus",)),
    "rate": ("amount", "bonus"),
    "offer_chance": ("chance", "amount"),
    "offer_otherwise": ("other",),
    "seen": ("first_count", "second_count"),
    "urn": ("urn",),
    "check_known": ("prize",),
    "check_masked": ("colour",),
    "check_exactly": ("chance",),
    "paid_offer": ("offer",),
    "paid_answer": ("answer",),
    "paid_sum": ("total",),
}


def load_settings(path: PathLike | None) -> dict[str, Any]:
    """Return the defaults, with whatever a file changes."""
    if path is None:
        return _usual()
    given = read_toml(path)
    try:
        merged = _merged(_usual(), given, "")
        return merged | {"data": checked_addresses(merged["data"])}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def still_english(settings: dict[str, Any], colours: Collection[str]) -> list[str]:
    """Return the texts, and the `colours` that are shown, which a translation has left out."""
    usual = _usual()
    same = [key for key, text in usual["text"].items() if settings["text"][key] == text]
    is_english = settings["language"].lower().partition("-")[0] == "en"
    if is_english and len(same) > len(usual["text"]) / 2:
        return []
    return same + [f"colours.{key}" for key in usual["colours"] if key in colours]


def _usual() -> dict[str, Any]:
    return tomllib.loads(DEFAULTS.read_text("utf-8"))


def _merged(usual: dict[str, Any], given: Any, table: str) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise InputError(f"{table} must be a table, with {listed(usual) or 'named entries'}.")
    merged = dict(usual)
    for key, value in given.items():
        name = f"{table}.{key}".removeprefix(".")
        if table in _ENTRIES and usual.keys() != _ENTRIES[table].keys():
            merged[key] = _entry(table, usual.get(key), key, value)
        elif key not in usual:
            where = f"setting under [{table}]" if table else "setting"
            raise InputError(unknown_name(where, key, usual))
        elif isinstance(usual[key], dict):
            merged[key] = _merged(usual[key], value, name)
        else:
            merged[key] = _checked(name, value, usual[key])
    return {key: merged[key] for key in [*given, *usual]}  # the lab's own colours come first


def _entry(table: str, usual: dict[str, Any] | None, key: str, given: Any) -> dict[str, Any]:
    entry = _merged(usual or _ENTRIES[table], given, table)
    if blank := [name for name, value in entry.items() if value == ""]:
        raise InputError(f"{table}.{key} needs a {blank[0]}.")
    return entry


def _checked(name: str, value: Any, usual: Any) -> Any:
    if name in _RANGES:
        (least, most), kinds = _RANGES[name], (int,) if name in _WHOLE else (int, float)
        is_right = type(value) in kinds and least <= value <= most and math.isfinite(value)
        wanted = f"a {'whole ' if name in _WHOLE else ''}number from {least:g}"
        wanted += f" to {most:g}" if math.isfinite(most) else ""
    elif isinstance(usual, bool):
        is_right, wanted = isinstance(value, bool), "true or false"
    elif isinstance(usual, list):
        is_right = isinstance(value, list) and all(isinstance(x, str) and x for x in value)
        wanted = 'a list of names, such as ["subject"]'
    else:
        pattern, wanted = _PATTERNS.get(name, ("(?s).*", "text in quotes"))
        is_right = isinstance(value, str) and bool(re.fullmatch(pattern, value))
    if not is_right:
        raise InputError(f"{name} must be {wanted}, not {value!r}.")
    if name.startswith("text."):
        known = dict.fromkeys(_PLACEHOLDER.findall(usual))
        if unknown := [word for word in _PLACEHOLDER.findall(value) if word not in known]:
            allowed = listed(f"{{{word}}}" for word in known) or "nothing in braces"
            raise InputError(f"{name} has {{{unknown[0]}}}, but can use {allowed}.")
        for word in _NEEDED.get(name.removeprefix("text."), ()):
            if f"{{{word}}}" not in value:
                raise InputError(f"{name} needs {{{word}}}, as in {usual!r}.")
    return value
