import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from tests.conftest import ROOT

EXAMPLE = ROOT / "data" / "inference" / "trials.csv"


def reports(**changes):
    columns = {"subject": "a", "n": 4, "k": [1, 3], "prior": 0.5, "report": [0.3, 0.7]} | changes
    return pd.DataFrame({name: own for name, own in columns.items() if own is not None})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"k": [1, 5]}, "line 3: column 'k' is 5. That is above n"),
        ({"k": [-1, 3]}, "line 2: column 'k' is -1"),
        ({"k": [1, np.nan]}, "line 3: column 'k' is blank"),
        ({"n": 4.5}, "column 'n' is 4.5"),
        ({"n": 2_000_000}, "whole number from 0 to 1,000,000"),
        ({"prior": [0.5, 1]}, "line 3: column 'prior' is 1"),
        ({"prior": None}, "no column 'prior'"),
        ({"report": [30, 70]}, "column 'report' is 30, 70. It must be from 0 to 1. If it is in"),
        ({"report": None, "posterior": 0.4}, "add --column report=posterior"),
        ({"precision": 1}, "column 'precision' is 1"),
        ({"accuracy": 0.7}, "add --column precision=accuracy"),
        ({"high_if_1": 0.7}, "no column 'high_if_0'"),
        ({"high_if_1": 0.7, "high_if_0": [0.2, np.nan]}, "line 3: column 'high_if_0' is blank"),
        ({"high_if_1": 0.7, "high_if_0": 0.2, "precision": 0.7}, "strength twice"),
        ({"rounding": 0.03}, "column 'rounding' is 0.03"),
        ({"rounding": 5}, "column 'rounding' is 5"),
    ],
)
def test_a_broken_table_gets_a_clear_error(changes, message, tmp_path, capsys):
    reports(**changes).to_csv(tmp_path / "study.csv", index=False)
    assert main(["tidy", str(tmp_path / "study.csv")]) == 2
    printed = capsys.readouterr()
    assert message in " ".join(printed.err.split())
    assert printed.out == ""


def test_a_precision_is_two_equal_strengths():
    table = af.read(reports(precision=[0.7, np.nan])).table
    np.testing.assert_array_equal(table[["high_if_1", "high_if_0"]], [[0.7, 0.3], [np.nan] * 2])


def test_each_subjects_rounding_is_read_from_their_reports():
    answers = {
        "percent": [0.2, 0.7] * 6 + [0.73],
        "fives": [0.2, 0.65] * 6,
        "tens": [0.2, 0.7] * 6 + [np.nan],
        "too few": [0.2, 0.7] + [0, 0.5, 1] * 6,
    }
    table = pd.concat(reports(subject=who, k=2, report=own) for who, own in answers.items())
    found = af.read(table).table.groupby("subject")["rounding"].max().to_dict()
    assert found == {"percent": 0.01, "fives": 0.05, "tens": 0.1, "too few": 0.01}
    assert set(af.read(table, constants={"rounding": 0.02}).table["rounding"]) == {0.02}


def test_reports_about_the_wrong_state_are_noticed():
    table = pd.read_csv(EXAMPLE)
    assert af.read(table).warnings == ()
    backwards = table["n"] - table["k"]
    assert "looks reversed:" in af.read(table.assign(k=backwards)).warnings[0]
    one = table.assign(k=table["k"].mask(table["subject"] == "s2", backwards))
    assert "reversed for 1 subject (s2)" in af.read(one).warnings[0]
