"""Small files in shapes that labs have, each of which stands for a kind."""

import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy.io import savemat

from ambiguity_fit import InputError, read
from ambiguity_fit.tasks.starter.layout_text import starter_layout

CASES = Path(__file__).parents[1] / "cases"


def case(name, file, layout=None, **options):
    return read(CASES / name / file, layout and CASES / name / layout, **options)


def test_wide_sees_its_columns_before_ignore():
    table = case("ignore-wide", "trials.csv", "layout.toml").table
    assert table[["ref_prize", "choice"]].to_numpy().tolist() == [[5, 1], [10, 0], [5, 1], [10, 1]]
    assert "player.note" not in table


def test_one_file_feeds_two_sources_in_its_own_order():
    trials = case("true-chance-on-masked-trials", "trials.csv", "two_sources.toml")
    given = pd.read_csv(CASES / "true-chance-on-masked-trials" / "trials.csv")
    assert trials.table["prize"].tolist() == given["prize"].tolist() and given["hidden"].sum() == 9
    assert (trials.table["p_high"] - trials.table["p_low"]).tolist() == given["hidden"].tolist()
    assert not trials.record.left_out


@pytest.mark.parametrize(
    ("text", "shared"),
    [
        ("subject,p,x,ce\na,0.5,1,4\na,0.2,2,3\n", ""),
        ("subject,p,q_1,q_2\na,0.5,4,3\n", 'wide.ce = "q_{x}"\n'),
        ("subject,p,x,ce\na,0.5,1;2,4;3\n", 'unpack = ["x", "ce"]\n'),
    ],
)
def test_two_sources_never_read_one_answer_twice(load, text, shared):
    layout = shared + "columns.prize.value = 9\n[[source]]\nkeep.x = 1\n[[source]]\nkeep.x = "
    assert sorted(load(text, layout + "2").table["ce"]) == [3, 4]
    with pytest.raises(InputError, match="line 2: more than one"):
        load(text, layout + "[1, 2]")


def test_two_sources_may_read_two_answers_of_one_row(load):
    layout = '[[source]]\ncolumns.ce = "first"\n[[source]]\ncolumns.ce = "second"'
    assert load("subject,p,prize,first,second\na,0.5,9,4,4\n", layout).table["ce"].tolist() == [
        4,
        4,
    ]


def test_a_column_may_be_a_product(tmp_path):
    with pytest.raises(InputError, match="product"):
        case("hits-as-a-share", "prices.csv", "layout.toml")
    text = (CASES / "hits-as-a-share" / "layout.toml").read_text()
    (tmp_path / "a.toml").write_text(
        text.replace('"share_won"', '{ product = ["seen", "share_won"] }')
    )
    table = case("hits-as-a-share", "prices.csv", tmp_path / "a.toml").table
    assert table["hits"].tolist()[:4] == [2, 5, 3, 9]


def test_numbers_in_single_quotes():
    assert case("quoted-numbers", "trials.tsv").table["prize"].tolist() == [12, 7.5, 30, 9]


def test_a_cell_array_with_a_matrix_for_each_subject():
    trials = case("mat-cell-arrays", "study.mat", "layout.toml")
    assert trials.size() == "24 lottery trials of 3 subjects"
    assert trials.table["choice"].sum() == 17


def test_a_cell_array_with_a_row_of_names(tmp_path):
    cells = [["subject", "p", "matching_p"], ["a", 0.5, 0.4], ["b", 0.25, 0.2]]
    savemat(tmp_path / "a.mat", {"data": np.array(cells, dtype=object)})
    table = read(tmp_path / "a.mat").table
    assert table[["subject", "matching_p"]].to_numpy().tolist() == [["a", 0.4], ["b", 0.2]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["table_v7", "table_v73", "string_v7", "string_v73"])
def test_matlab_s_objects_are_named_and_not_taken_for_data(name):
    with pytest.raises(InputError, match=r"only MATLAB can open.*writetable") as refusal:
        case("matlab-tables", f"{name}.mat")
    assert "_Class" not in str(refusal.value) and "subsystem" not in str(refusal.value)


def test_an_impossible_date_does_not_refuse_a_file(tmp_path):
    frame = pd.DataFrame({"subject": ["a", "b"], "p": 0.5, "matching_p": 0.4, "seen": 1.3e10})
    path = tmp_path / "a.sav"
    pyreadstat.write_sav(frame, path, variable_format={"seen": "DATE11"})
    path.write_bytes(path.read_bytes().replace(struct.pack("d", 1.3e10), struct.pack("d", 9e14), 1))
    trials = read(path)
    assert len(trials.table) == 2 and "impossible date" in trials.record.notes[0]


@pytest.mark.parametrize(
    ("file", "header"), [("bets", "Payoff"), ("prices", "value"), ("screens", "width")]
)
def test_a_starter_does_not_guess_from_a_name_that_may_mean_anything(file, header):
    starter = starter_layout([CASES / "starter-wrong-guesses" / f"{file}.csv"])
    assert f"{header}: " in starter and f'"{header}"' not in starter


def test_rates_of_choices_are_refused_as_rates():
    with pytest.raises(InputError, match="rates cannot be fitted") as refusal:
        case(
            "choice-rates",
            "problems.csv",
            constants={"subject": "all"},
            columns={"choice": "share"},
        )
    assert "recode" not in str(refusal.value)
