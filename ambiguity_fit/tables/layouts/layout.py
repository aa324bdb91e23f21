"""Layouts: plain data that say how a lab's files map to the tidy table.

This vocabulary is a stored format. Words may be added, but none may change its meaning.
"""

import os
from collections.abc import Iterable, Mapping
from operator import lt
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    Tag,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ambiguity_fit.errors import InputError, listed, unknown_name
from ambiguity_fit.files import PathLike, read_toml
from ambiguity_fit.tables.cells import cell_text, name_key
from ambiguity_fit.tables.layouts import patterns

RUN = "@run"
BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parents[2].glob("*/layouts/*.toml"))}


def _as_text(value: object) -> str:
    if isinstance(value, dict | list):
        hint = ' (a key with a point in it needs quotes, as in "0.5" = 1)'
        raise ValueError(f"expected one number or piece of text{hint * isinstance(value, dict)}")
    return cell_text(value).strip()


def _as_list(value: object) -> Iterable[object]:
    return value if isinstance(value, list | tuple) else [value]


def _as_conditions(value: object) -> object:
    if not isinstance(value, bool | dict) or value == {}:
        raise ValueError('expected true, or a condition such as { domain = "loss" }')
    return value if isinstance(value, dict) else {} if value else None


def _checked_pattern(pattern: str) -> str:
    patterns.parsed(pattern)
    return pattern


Cell = Annotated[str, BeforeValidator(_as_text)]
Cells = Annotated[list[Cell], BeforeValidator(_as_list)]
Pattern = Annotated[Cell, AfterValidator(_checked_pattern)]
Patterns = Annotated[list[Pattern], BeforeValidator(_as_list)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: object) -> object:
        if not isinstance(given, dict):
            given = cls._from_shorthand(given)
        known = [field.alias or name for name, field in cls.model_fields.items()]
        keys = [name_key(key) for key in given]
        for key in keys:
            if key not in known:
                raise ValueError(unknown_name("key", key, known))
            if keys.count(key) > 1:
                raise ValueError(f"the key {key!r} is given twice")
        return dict(zip(keys, given.values(), strict=True))

    @classmethod
    def _from_shorthand(cls, given: object) -> dict[str, object]:
        raise ValueError("expected a table of keys and values")


class EvenSteps(_Section):
    """A list's values, evenly spaced. Each part is a number, or the name of a column."""

    first: float | str
    last: float | str
    rows: int | str | None = None
    step: float | str | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.rows is None) == (self.step is None):
            raise ValueError("give `first` and `last` with either `rows` or `step`")
        return self


def _form_of_values(given: object) -> str:
    return "column" if isinstance(given, str) else "list" if isinstance(given, list) else "range"


Values = Annotated[
    Annotated[str, Tag("column")]
    | Annotated[list[Cell], Tag("list")]
    | Annotated[EvenSteps, Tag("range")],
    Discriminator(_form_of_values),
]


class Condition(_Section):
    """Holds for a cell that is one of the values, or is a number within the bounds."""

    values: Cells = []
    above: float | None = None
    below: float | None = None

    @classmethod
    def _from_shorthand(cls, given: object) -> dict[str, object]:
        return {"values": given}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.values) == (self.above is not None or self.below is not None):
            raise ValueError("give either some values, or `above` and/or `below`")
        return self

    @property
    def is_outside(self) -> bool:
        """Whether the bounds point away from each other, as in below 0.2 or above 10."""
        return self.above is not None and self.below is not None and self.above >= self.below

    def __str__(self) -> str:
        if self.values:
            return " or ".join(value or "blank" for value in self.values)
        bounds = {"above": self.above, "below": self.below}
        words = [f"{word} {bound:g}" for word, bound in bounds.items() if bound is not None]
        return (" or " if self.is_outside else " and ").join(words)


class Rule(_Section):
    """How to make one column. The steps apply in the order of these fields."""

    # Of several names, the first that the file has.
    source: Cells = Field(default=[], alias="from")
    value: Cell | None = None
    missing: Cells = []
    recode: dict[str, Cell] | None = None
    sum: Cells = []
    mean: Cells = []
    product: Cells = []
    reversed: Cells = []
    range: list[float] = []
    edge: Literal["low", "high"] | None = None
    switch: Literal["row", "rows before", "value"] | None = None
    values: Values | None = None
    never: Cells = []
    divide_by: float | None = None
    subtract_from: float | None = None
    # The rows to negate. Empty conditions, from `true`, mean all of them.
    negate: Annotated[dict[str, Condition] | None, BeforeValidator(_as_conditions)] = None
    same_as: Cell | None = None
    differs_from: Cell | None = None
    default: Cell | None = None
    prefix: Cell | None = None

    @classmethod
    def _from_shorthand(cls, given: object) -> dict[str, object]:
        if not isinstance(given, str):
            raise ValueError(f"name a column in quotes, or set a constant: {{ value = {given} }}")
        return {"from": given}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.value is not None and len(self.model_fields_set) > 1:
            raise ValueError("`value` sets a constant, and goes with no other key")
        if self.same_as is not None and self.differs_from is not None:
            raise ValueError("give `same_as` or `differs_from`, not both")
        if self.divide_by == 0:
            raise ValueError("`divide_by` cannot be 0")
        if (self.switch is None) != (self.values is None) or (self.never and not self.switch):
            raise ValueError("a price list needs both `switch` and `values`")
        if self.switch and (
            self.side or self.items or self.negate or self.subtract_from is not None
        ):
            raise ValueError("after `switch` can come only `divide_by` and `negate = true`")
        if sum(map(bool, (self.source, self.sum, self.mean, self.product))) > 1:
            raise ValueError("give only one of `from`, `sum`, `mean` and `product`")
        if (self.reversed or self.range) and not self.items:
            raise ValueError("`reversed` and `range` go with `sum` or `mean`")
        if (self.reversed or self.range) and not (len(self.range) == 2 and lt(*self.range)):
            raise ValueError("give the items' lowest and highest answer, as in range = [1, 5]")
        return self

    @property
    def items(self) -> list[str]:
        return self.sum or self.mean or self.product

    @property
    def divisor(self) -> float:
        """What the values of a list are divided by."""
        return (self.divide_by or 1) * (-1 if self.negate == {} else 1)

    @property
    def side(self) -> str | None:
        return self.same_as or self.differs_from


class Join(_Section):
    """A table of problems to join. `on` maps each key's name in the trials to that in the table."""

    file: str
    on: dict[str, str] = Field(min_length=1)
    sheet: Pattern | None = None

    @field_validator("file")
    @classmethod
    def _beside_the_layout(cls, file: str, info: ValidationInfo) -> str:
        if "\0" in file:
            raise ValueError("that is not the name of a file")
        return str(Path(info.context or "") / os.path.expanduser(file))  # noqa: PTH111

    @field_validator("on", mode="before")
    @classmethod
    def _same_names(cls, given: Any) -> object:
        return given if isinstance(given, dict) else {str(k): k for k in _as_list(given)}


class Lists(_Section):
    """Settings for collapsing choice lists. `by` tells apart a person's lists for one stimulus."""

    by: Cells = []
    staircase: bool = False


class Source(_Section):
    """How to read the files that share one shape."""

    files: Patterns = []
    sheet: Pattern | None = None
    decimal: Literal[".", ","] | None = None
    extra_header_rows: int = Field(default=0, ge=0)
    rename: dict[str, Cell] = {}
    ignore: Cells = []
    wide: dict[str, Patterns] = {}
    unpack: Cells = []
    position_within: Cells = []
    join: Join | None = None
    keep: dict[str, Condition] = {}
    drop: dict[str, Condition] = {}
    missed: dict[str, Condition] = {}
    columns: dict[str, Rule] = {}
    lists: Lists | None = None

    @model_validator(mode="after")
    def _runs_are_only_copied(self) -> Self:
        """Runs are numbered after every other step, once all files have been read."""
        plain = {k: x for k, x in self.columns.items() if x.model_fields_set == {"source"}}
        others = {k: x for k, x in self.columns.items() if k not in plain or k == "subject"}
        if RUN in self.model_copy(update={"columns": others}).headers():
            raise ValueError(f'{RUN} can only be copied as it is, as in run = "{RUN}"')
        return self

    @field_validator("rename", "wide", "keep", "drop", "missed", "columns", mode="before")
    @classmethod
    def _no_stray_setting(cls, table: object) -> object:
        """TOML puts a line that is added at the end of a file into the last table."""
        settings = ("files", "decimal", "extra_header_rows", "ignore", "unpack", "position_within")
        for key in table if isinstance(table, dict) else ():
            if key in settings:
                raise ValueError(f"`{key}` is a setting, so move it above the first [table]")
        return table

    def overridden_by(self, other: "Source") -> "Source":
        """These settings with those that `other` gives. Tables merge key by key."""
        merged = {name: getattr(self, name) for name in Source.model_fields}
        for name in other.model_fields_set:
            new = getattr(other, name)
            if isinstance(new, dict):
                given = set(map(name_key, new))
                new = {k: v for k, v in merged[name].items() if name_key(k) not in given} | new
            merged[name] = merged[name] + new if name == "ignore" else new
        return Source.model_construct(**merged)

    @property
    def filtered_by(self) -> list[str]:
        """The columns by which these settings may leave out answers."""
        return [*self.keep, *self.drop, *self.unpack]

    def headers(self) -> set[str]:
        """The file's columns that these settings mention."""
        names = {*self.ignore, *self.rename, *self.keep, *self.drop, *self.missed}
        names |= {*self.unpack, *self.position_within, *(self.join.on if self.join else ())}
        for target, rule in self.columns.items():
            names |= {*(rule.source or rule.items or [target]), *(rule.negate or ())}
            names |= {rule.side} if rule.side else set()
        return names


class Layout(Source):
    """A whole study. Its own settings hold for every source that does not replace them."""

    task: str | None = None
    outcomes: Cells = []
    exclude: dict[str, float] = {}
    source: Annotated[list[Source], BeforeValidator(_as_list)] = []

    def sources(self, overrides: Source) -> list[Source]:
        return [
            self.overridden_by(part).overridden_by(overrides) for part in self.source or [Source()]
        ]


def load_layout(layout: PathLike | None) -> Layout:
    """Open a built-in layout by name, or a TOML file."""
    if layout is None:
        return Layout()
    path = BUILT_IN.get(str(layout).lower(), Path(layout))
    if not path.exists() and not path.suffix:
        raise InputError(f"{unknown_name('layout', str(layout), BUILT_IN)} Or give a TOML file.")
    return validated(Layout, read_toml(path), str(layout), path.parent)


def built_in_for(headers: Iterable[str]) -> str | None:
    """The built-in layout that was written for these headers, if there is one."""
    keys = {name_key(header) for header in headers}
    for name in BUILT_IN:
        rules = [rule for rule in load_layout(name).columns.values() if rule.source]
        if all(keys.intersection(map(name_key, rule.source)) for rule in rules):
            return name
    return None


def validated[T: BaseModel](
    kind: type[T], given: Mapping[str, Any], origin: str, folder: Path | None = None
) -> T:
    """Check settings, and word pydantic's complaints for the person who typed them."""
    try:
        return kind.model_validate(dict(given), context=folder)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            steps = [str(step + 1) if isinstance(step, int) else step for step in problem["loc"]]
            message = problem["msg"].removeprefix("Value error, ").rstrip(".")
            instead = "" if problem["type"] == "value_error" else f", not {problem['input']!r:.80}"
            problems.append(f"{'.'.join(steps) or 'top level'}: {message}{instead}")
        raise InputError(f"In {origin}, {listed(problems, 3)}.") from None
