"""Participants' files from version 0.3.0."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import ambiguity_fit as af

CASES = Path(__file__).parents[1] / "cases"


def test_files_with_no_visit_are_of_the_first():
    trials = af.read(CASES / "two-visits")
    counts = trials.table.groupby(["subject", "visit"]).size().unstack()
    assert counts.to_dict("list") == {1: [28] * 3, 2: [28] * 3}
    assert any("taken as visit 1" in line for line in trials.describe())


@pytest.mark.slow
def test_two_visits_are_fitted():
    fit = af.fit(CASES / "two-visits", "maxmin", formula="aversion ~ visit", seed=1, quiet=True)
    assert fit.effects().iloc[0]["parameter"] == "aversion"


def test_a_blank_visit_in_other_data_stays_blank(grid):
    table = grid.assign(subject="a", choice=[0, 1] * 30, visit=[None, 2] * 30)
    assert af.read(table).table["visit"].isna().sum() == 30


@pytest.mark.parametrize("change", ["none", "session_id", "fixed", "in Python"])
def test_two_sessions_with_one_id_are_refused_though_they_share_no_trial(change, tmp_path):
    shutil.copytree(CASES / "one-link-twice", tmp_path, dirs_exist_ok=True)
    for path in tmp_path.iterdir():
        table = pd.read_csv(path)
        table = table.assign(session_id=path.stem) if change == "session_id" else table
        gone = {"fixed": ["adaptive_candidates"], "in Python": ["lottery_side", "rt"]}
        table.drop(columns=gone.get(change, [])).to_csv(path, index=False)
    with pytest.raises(af.InputError, match=r"'yyztsxqjny' is in both .* add --column run=@run"):
        af.read(tmp_path)
    assert af.read(tmp_path, columns={"run": "@run"}).table["run"].max() == 2


def test_jatos_s_plain_export_is_read_by_each_run_s_header():
    table = af.read(CASES / "jatos-plain-text.txt").table
    answers = {name: table[name].dropna().tolist() for name in ("ce", "matching_p", "choice")}
    assert answers == {"ce": [0.82] * 14, "matching_p": [0.18] * 14, "choice": [1] * 14}
