"""The result of `types`: which of several Models describes each person."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike, json_bytes, read_json
from ambiguity_fit.outputs import write_file
from ambiguity_fit.results.display import as_html, as_text, bulleted

TYPES_FILE = "types.json"
TABLE_FILES = {"table": "types.csv", "subjects": "types_subjects.csv", "group": "types_group.csv"}
_FORMAT = {"format": "ambiguity-fit types", "format_version": 1}
_OTHERS = ("converged", "messages", "seed", "models", "read")


@dataclass(frozen=True, eq=False, repr=False)
class Types:
    """The result of `types`. Intervals are 95%.

    Attributes:
        table: For each `model`, the share of the population that it describes.
        subjects: Each subject's `probability` of being of each type.
        group: Each type's own population and effects, with the columns of `Fit.group`.
        converged: Whether the chains agree on all of these.
        messages: The findings and their caveats, in words.
        seed: The seed that repeats the result.
        models: Each Model as it was used, in words.
        read: What was read, and what was left out.
        describes_data: Whether the mixture's answers are like people's. If not, the shares mean
            nothing. None in a result that was saved without this check.
    """

    table: pd.DataFrame
    subjects: pd.DataFrame
    group: pd.DataFrame
    converged: bool
    messages: list[str]
    seed: int
    models: dict[str, str]
    read: list[str]
    describes_data: bool | None = None

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the three tables, by the name of their file."""
        return {file: getattr(self, name) for name, file in TABLE_FILES.items()}

    def to_json(self) -> bytes:
        tables = {name: getattr(self, name).astype(object) for name in TABLE_FILES}
        lists = {name: x.where(x.notna(), None).to_dict("list") for name, x in tables.items()}
        checked = [] if self.describes_data is None else ["describes_data"]
        others = {name: getattr(self, name) for name in (*_OTHERS, *checked)}
        return json_bytes(_FORMAT | lists | others)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write types.json in a folder, for `load` and `report`."""
        write_file(Path(folder) / TYPES_FILE, self.to_json(), "types", overwrite)

    @classmethod
    def load(cls, folder: PathLike) -> "Types":
        """Read what `save` or the command `types` wrote in a folder."""
        saved = read_json(Path(folder) / TYPES_FILE, _FORMAT)
        if lacking := {*TABLE_FILES, *_OTHERS} - saved.keys():
            raise InputError(f"The types in {folder} are damaged: there is no {min(lacking)}.")
        table, subjects, group = (pd.DataFrame(saved[name]) for name in TABLE_FILES)
        others: list[Any] = [*(saved[name] for name in _OTHERS), saved.get("describes_data")]
        return cls(table, subjects, group, *others)

    def __repr__(self) -> str:
        if self.describes_data is False:
            return bulleted(self.messages)
        return as_text(self.table.iloc[:, :4], self.messages, "{:.2f}")

    def _repr_html_(self) -> str:
        tables = [] if self.describes_data is False else [self.table.iloc[:, :4]]
        return as_html("Types", tables, self.messages, "{:.2f}")
