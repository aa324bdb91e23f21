"""Adaptive trials: each choice is the one whose answer is expected to say most about the person.

The engine knows no model. It has a table of the chance that each of many possible people, the
particles, takes the lottery on each candidate trial. Answers reweight the particles.

This file needs only NumPy and Python 3.8, so that PsychoPy can run it.
"""

from __future__ import annotations

import base64
import contextlib
import csv
import io
import numbers
import os
import random
import re
from pathlib import Path
from typing import Any

import numpy as np

# page/picker.js has the same rules, and a test holds the two together.
GAP = 3  # so many other trials come between two showings of a candidate
NEGLIGIBLE = 1e-6  # of the heaviest particle's weight
TIE = 1e-9  # information that differs by less is equal
_ROUGH = 1e-4  # more than the error of information in single precision
LEAST_ESS = 30  # fewer effective particles cannot show that a precision was reached
_FORMULA = re.compile(r"'*\s*[=+@-]")


class Table:
    """The chance of taking the lottery, by particle and candidate, from what Python exported."""

    def __init__(self, exported: dict[str, Any]) -> None:
        self.exported, self.candidates = exported, exported["candidates"]
        self.levels = np.array(exported["levels"])
        codes = np.frombuffer(base64.b64decode(exported["chances"]), np.uint8)
        self.codes = codes.reshape(-1, len(self.candidates))
        self._by_candidate = np.ascontiguousarray(self.codes.T)
        both = np.array([self.levels, _entropy(self.levels)], np.float32)
        self._rough = np.hstack([values[self.codes] for values in both])

    def __reduce__(self) -> tuple[type, tuple]:
        return Table, (self.exported,)

    def log_likelihood(self, candidate: int, choice: int) -> np.ndarray:
        return np.log(self.levels if choice else 1 - self.levels)[self._by_candidate[candidate]]

    def best(self, log_weights: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """Return the allowed candidates with the most mutual information: all, if they tie."""
        weights = np.exp(log_weights - log_weights.max())
        weights[weights < NEGLIGIBLE] = 0
        weights /= weights.sum()
        # Single precision is twice as fast, so it makes a short list, which is then ranked exactly.
        heavy = np.flatnonzero(weights)
        some = heavy if 3 * len(heavy) < len(weights) else slice(None)
        chance, noise = np.split(weights[some].astype(np.float32) @ self._rough[some], 2)
        rough = np.where(allowed, _entropy(chance) - noise, -np.inf)
        short = np.flatnonzero(rough >= rough.max() - _ROUGH)
        codes, weights = self._by_candidate[short][:, heavy], weights[heavy]
        exact = _entropy(self.levels[codes] @ weights) - _entropy(self.levels)[codes] @ weights
        return short[exact >= exact.max() - TIE]


class Engine:
    """One person's session. Call `next` and `record` in turn, until `next` returns None.

    Args:
        table: The table of chances.
        trials: The most trials. By default there is no limit.
        precision: Stop once the posterior sd of these parameters is as small, as in
            {"aversion": 0.2}. A plain number is for the first parameter.
        pay: Draw the trial that is paid, and its position, before the session. Needs `trials`.
        seed: For that draw. The other trials depend on the answers alone.
        subject: The person's id, for the log.
        log: A CSV file that is kept up to date. If it exists, the session resumes from it.
    """

    error: type[Exception] = ValueError

    def __init__(
        self,
        table: Table,
        *,
        trials: int | None = None,
        precision: float | dict[str, float] | None = None,
        pay: bool = False,
        seed: int | None = None,
        subject: str | None = None,
        log: str | os.PathLike | None = None,
    ) -> None:
        if trials is not None and not (isinstance(trials, numbers.Integral) and trials >= 1):
            raise self.error(f"trials must be a whole number from 1, not {trials!r}.")
        if pay and trials is None:
            raise self.error("To draw the trial that is paid, give the number of trials.")
        self.table, self.length, self.pays = table, trials, pay
        self.seed = random.SystemRandom().randrange(2**31) if seed is None else int(seed)
        self.subject = "1" if subject is None else str(subject)
        self.precision = self._checked_precision(precision)
        self.rows: list[dict[str, Any]] = []
        self.history: list[tuple[int, int | None]] = []
        self._log_weights = np.zeros(len(table.codes))
        self._shown = np.zeros(len(table.candidates), int)
        self.offered: int | None = None  # the candidate that is waiting for an answer
        self._is_due = False  # whether the offered trial is the paid one
        self._log = None if log is None else Path(log)
        if self._log is not None and self._log.exists():
            with self._log.open(newline="", encoding="utf-8-sig") as file:
                rows = [{k: _value(x) for k, x in row.items()} for row in csv.DictReader(file)]
            if not rows and self._log.stat().st_size:
                raise self.error(f"{log} is not the log of a session. Name another file.")
            self.resume(rows, subject)

    def next(self) -> dict[str, Any] | None:
        """Return the next trial, or None at the end. It stays the same until it is answered."""
        if self.offered is None and len(self.rows) < (self.length or np.inf):
            is_precise = self._is_precise()
            self.offered = self._paid_if_due(is_precise)
            self._is_due = self.offered is not None
            if not (self._is_due or is_precise):
                self.offered = self._most_informative()
        return None if self.offered is None else dict(self.table.candidates[self.offered])

    def record(self, choice: int | None, **more: Any) -> None:
        """Take the answer: 1 for the lottery, 0 for the reference option, None if it was missed.

        Further values, such as rt=0.8, go into the log.
        """
        if self.offered is None:
            raise self.error("No trial is waiting for an answer. Call next() first.")
        answer = self._checked_choice(choice)
        row = {"subject": self.subject, "trial": len(self.rows) + 1}
        row.update(self.table.candidates[self.offered], choice=answer)
        if self.pays:
            row.update(paid=int(self._is_due), seed=self.seed)
        if not self.rows:
            row.update(self.table.exported["first_row"])
        if taken := sorted(more.keys() & row.keys()):
            raise self.error(f"The log already has a column {taken[0]!r}. Use another name.")
        row.update(more)
        if self._log is not None:  # first, so that a call which fails can be made again
            _write(self._log, [*self.rows, row])
        self._add(self.offered, answer, row)

    @property
    def paid(self) -> dict[str, Any] | None:
        """The row of the log that is paid, once it has been answered."""
        return next((dict(row) for row in self.rows if _text(row.get("paid")) == "1.0"), None)

    def estimates(self) -> Any:
        """Return a row for each of the person's parameters, with its 95% interval."""
        weights, quantities = self._particles()
        return [
            {"subject": self.subject, "parameter": name, "level": level, **summary(values, weights)}
            for (name, level), values in quantities.items()
        ]

    def _particles(self) -> tuple[np.ndarray, dict[tuple[str, str], np.ndarray]]:
        """Return the particles' weights, and their values by parameter and level."""
        listed = self.table.exported["quantities"]
        weights = np.exp(self._log_weights - self._log_weights.max())
        return weights / weights.sum(), {
            (name, level): np.frombuffer(base64.b64decode(values), "<f8")
            for name, level, values in listed
        }

    def _paid_if_due(self, is_ending: bool) -> int | None:
        """Return the paid candidate at its position, or sooner if the session would end first."""
        if not (self.pays and self.length) or self.paid is not None:
            return None
        draw = random.Random(self.seed)  # only random() is the same in every Python
        candidate, position = (int(draw.random() * n) for n in (len(self._shown), self.length))
        return candidate if is_ending or len(self.rows) >= position else None

    def _most_informative(self) -> int:
        allowed = self._shown < self._shown.min() + self.table.exported["repeats"]
        for candidate, _ in reversed(self.history[-GAP:]):
            allowed[candidate] &= allowed.sum() == 1
        tied = self.table.best(self._log_weights, allowed)
        return int(tied[len(self.rows) % len(tied)])  # in turn, so that both colours are shown

    def _add(self, candidate: int, choice: int | None, row: dict[str, Any]) -> None:
        if choice is not None:
            self._log_weights += self.table.log_likelihood(candidate, choice)
        self._shown[candidate] += 1
        self.history.append((candidate, choice))
        self.rows.append(row)
        self.offered = None

    def resume(self, rows: list[dict[str, Any]], subject: str | None = None) -> None:
        """Take the rows of a log as answered. If a `subject` is given, it must be theirs."""
        columns = self.table.exported["identifying"]
        known = {
            tuple(_text(row[name]) for name in columns): position
            for position, row in enumerate(self.table.candidates)
        }
        ids = sorted({str(row["subject"]) for row in rows if "subject" in row})
        if len(ids) > 1 or (ids and subject is not None and ids != [str(subject)]):
            raise self.error(f"The log is of subject {', '.join(ids)}. Give each their own log.")
        self.subject = ids[0] if ids else self.subject
        for number, row in enumerate(rows, 1):
            candidate = known.get(tuple(_text(row.get(name)) for name in columns))
            if candidate is None or "choice" not in row:
                raise self.error(
                    f"Row {number} of the log is not an answer to one of the candidates. Resume "
                    "with the same candidates, or name another log."
                )
            if self.pays and _text(row.get("seed")):
                self.seed = int(row["seed"])
            choice = self._checked_choice(row["choice"])
            row = {**row, **self.table.candidates[candidate], "choice": choice}
            self._add(candidate, choice, {**row, "subject": self.subject})

    def _is_precise(self) -> bool:
        if not self.precision:
            return False
        weights, quantities = self._particles()
        return 1 / (weights @ weights) >= LEAST_ESS and all(
            summary(values, weights)["sd"] <= self.precision[name]
            for (name, _), values in quantities.items()
            if name in self.precision
        )

    def _checked_precision(self, given: Any) -> dict[str, float]:
        if given is None:
            return {}
        names = list(dict.fromkeys(name for name, *_ in self.table.exported["quantities"]))
        precision = given if isinstance(given, dict) else {names[0]: given}
        for name, sd in precision.items():
            if name not in names or not (isinstance(sd, numbers.Real) and float(sd) > 0):
                raise self.error(
                    f"precision is {given!r}. Give a standard deviation above 0, for any of: "
                    f"{', '.join(names)}."
                )
        return precision

    def _checked_choice(self, choice: Any) -> int | None:
        codes = {"1.0": 1, "0.0": 0, "": None}
        if _text(choice) not in codes:
            raise self.error(
                f"The choice is {choice!r}. Give 1 for the lottery, 0 for the reference option, "
                "or None for a missed trial."
            )
        return codes[_text(choice)]


def summary(values: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """Summarise weighted particles, whose weights sum to 1."""
    ess = 1 / (weights @ weights)
    order = np.flatnonzero(weights > 1e-9 * weights.max())
    order = order[np.argsort(values[order])]
    values, weights = values[order], weights[order]
    lower, median, upper = np.interp([0.025, 0.5, 0.975], weights.cumsum() - weights / 2, values)
    mean = weights @ values
    sd = np.sqrt(weights @ (values - mean) ** 2)
    found = {"median": median, "mean": mean, "sd": sd, "lower": lower, "upper": upper}
    return {name: float(value) for name, value in {**found, "ess_bulk": ess}.items()}


def _entropy(chance: np.ndarray) -> np.ndarray:
    return -chance * np.log(chance) - (1 - chance) * np.log1p(-chance)


def _text(cell: Any) -> str:
    """Spell a value as it would be after a trip through a CSV file, so that the two compare."""
    try:
        number = float(cell)
    except (TypeError, ValueError):
        return "" if cell is None else str(cell)
    return "" if np.isnan(number) else repr(round(number, 9) + 0.0)


def _guarded(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    is_risky = isinstance(cell, str) and _FORMULA.match(cell) and not re.fullmatch(r"-[\d.]+", cell)
    return f"'{cell}" if is_risky else cell


def _value(cell: Any) -> Any:
    """Undo the writing of a cell. Text such as 007 stays text."""
    for kind in (int, float):
        with contextlib.suppress(TypeError, ValueError):
            if str(kind(cell)) == cell:
                return kind(cell)
    return cell[1:] if str(cell).startswith("'") and _FORMULA.match(cell) else cell or None


def _write(path: Path, rows: list[dict[str, Any]]) -> None:
    """Replace a log, whole or not at all."""
    text, columns = io.StringIO(), list(dict.fromkeys(name for row in rows for name in row))
    lines: list[list] = [columns, *([row.get(name) for name in columns] for row in rows)]
    csv.writer(text, lineterminator="\n").writerows(map(_guarded, line) for line in lines)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(text.getvalue().encode())
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
