"""Results that are saved as one JSON file. docs/saved-files.md describes them."""

from dataclasses import MISSING, dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Self

import pandas as pd

from ambiguity_fit.errors import InputError
from ambiguity_fit.files import PathLike, json_bytes, read_json
from ambiguity_fit.outputs import MAIN_FILES, write_file
from ambiguity_fit.results.display import Shown


@dataclass(frozen=True, eq=False, repr=False)
class Saved(Shown):
    """`files` names the CSV file of each field that is a table."""

    kind: ClassVar[str]
    files: ClassVar[dict[str, str]]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return every table, by the name of its file."""
        return {file: getattr(self, name) for name, file in self.files.items()}

    def to_json(self) -> bytes:
        tables = {name: getattr(self, name).astype(object) for name in self.files}
        lists = {name: x.where(x.notna(), None).to_dict("list") for name, x in tables.items()}
        optional = {x.name for x in fields(self) if x.default is None}
        known = {k: x for k, x in vars(self).items() if x is not None or k not in optional}
        return json_bytes(self._format() | known | lists)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the result in a folder, for `load` and `report`."""
        write_file(Path(folder) / MAIN_FILES[self.kind], self.to_json(), self.kind, overwrite)

    @classmethod
    def load(cls, folder: PathLike) -> Self:
        """Read what `save`, or the command, wrote in a folder."""
        saved = read_json(path := Path(folder) / MAIN_FILES[cls.kind], cls._format())
        if lacking := {x.name for x in fields(cls) if x.default is MISSING} - saved.keys():
            raise InputError(f"{path} is damaged: it has no {min(lacking)}.")
        saved |= {name: pd.DataFrame(saved[name]) for name in cls.files}
        return cls(**{x.name: saved[x.name] for x in fields(cls) if x.name in saved})

    @classmethod
    def _format(cls) -> dict[str, Any]:
        return {"format": f"ambiguity-fit {cls.kind}", "format_version": 1}
