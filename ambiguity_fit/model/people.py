"""Who takes part in a simulation, and which trials each of them gets."""

import os

import numpy as np
import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.files import PathLike
from ambiguity_fit.model.arguments import checked_count
from ambiguity_fit.tables.reading import read_people
from ambiguity_fit.tasks.base import MAX_TRIALS

DEFAULT_SUBJECTS = 30

type Subjects = int | pd.DataFrame | PathLike | None


def seat(trials: pd.DataFrame, subjects: Subjects) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of sittings, and every trial with the position of its sitting as `subject`.

    A sitting is one person's pass through the trial list. A person may have several.
    """
    if "subject" in trials:
        position, names = pd.factorize(trials["subject"])
        if not (subjects is None or (isinstance(subjects, int) and subjects == len(names))):
            raise InputError(
                f"The design's subject column has {len(names)} subjects, and others were asked "
                "for. Leave those out, or give one person's trials without that column."
            )
        return pd.DataFrame({"subject": names}), trials.assign(subject=position)
    most = MAX_TRIALS // len(trials)
    if isinstance(subjects, pd.DataFrame | str | os.PathLike):
        sittings = read_people(subjects)
        checked_count("The number of rows of people", len(sittings), 1, most)
        if shared := sittings.columns.intersection(trials.columns).tolist():
            raise InputError(f"Both the design and the people have {listed(shared)}. Rename one.")
    else:
        count = checked_count(
            "subjects", DEFAULT_SUBJECTS if subjects is None else subjects, 1, most
        )
        names = [f"s{number:0{len(str(count))}}" for number in range(1, count + 1)]
        sittings = pd.DataFrame({"subject": names})
    return sittings, pd.DataFrame({"subject": np.arange(len(sittings))}).merge(trials, how="cross")


def with_people(table: pd.DataFrame, sittings: pd.DataFrame) -> pd.DataFrame:
    """Undo `seat`: give each trial its person's id and the other columns of its sitting."""
    position = table["subject"].to_numpy()
    if "round" in table and sittings["subject"].duplicated().any():
        nth = sittings.groupby("subject").cumcount().to_numpy()[position] + 1
        table = table.assign(round=nth.astype(str) + "_" + table["round"])  # ids must not recur
    return table.assign(**sittings.iloc[position].set_axis(table.index))
