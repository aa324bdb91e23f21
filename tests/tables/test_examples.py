"""The lottery files in data/ hold one study in many shapes. Plain pandas says what it is."""

from pathlib import Path

import pandas as pd
import pytest

from ambiguity_fit.tasks.reading import read

DATA = Path(__file__).parents[2] / "data"
LAYOUTS = {
    "tidy.csv": None,
    "tidy.parquet": None,
    "workbook.xlsx": DATA / "workbook.toml",
    "survey.csv": DATA / "survey.toml",
    "matlab": DATA / "matlab.toml",
    "bids": DATA / "bids.toml",
    "hbayesdm.txt": "hbayesdm",
    "adopy.csv": "adopy",
}
OTHER_TASKS = ["bandit", "inference"]


def test_every_example_is_tested():
    examples = {path.name for path in DATA.iterdir() if path.suffix not in (".toml", ".md")}
    assert examples == {*LAYOUTS, "published.csv", "drug-trial.csv", *OTHER_TASKS}
    assert set(DATA.glob("*.toml")) <= set(LAYOUTS.values())


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_shape_gives_the_same_trials(name):
    source = pd.read_csv(DATA / "tidy.csv", dtype={"subject": str})
    expected = source.assign(
        p_low=source["p"] - source["ambiguity"] / 2, p_high=source["p"] + source["ambiguity"] / 2
    )
    trials = read(DATA / name, LAYOUTS[name])
    columns = ["subject", "p_low", "p_high", "prize", "choice"]
    ours, theirs = (
        table[columns].sort_values(columns, ignore_index=True) for table in (trials.table, expected)
    )
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, rtol=1e-12)
    reference = [10, 0.5] if isinstance(LAYOUTS[name], str) else [5, 1]
    assert (trials.table[["ref_prize", "ref_p"]] == reference).all(axis=None)
    assert trials.warnings == ()


def test_published_columns():
    source = pd.read_csv(DATA / "published.csv", dtype={"sub_idx": str, "mix_idx": str})
    table = read(DATA / "published.csv", "published").table
    assert list(table) == ["subject", "urn", "p_low", "p_high", "matching_p"]
    assert table.to_numpy().tolist() == source.to_numpy().tolist()


@pytest.mark.parametrize("task", OTHER_TASKS)
def test_other_tasks_are_known_by_their_columns(task):
    path = DATA / task / "trials.csv"
    trials = read(path)
    assert (trials.task, len(trials.table)) == (task, len(pd.read_csv(path)))


def test_bids_participants():
    people = DATA / "bids" / "participants.tsv"
    table = read(DATA / "bids", DATA / "bids.toml", participants=people).table
    assert sorted(set(table.loc[table["group"] == "patient", "subject"])) == ["01", "03", "05"]
