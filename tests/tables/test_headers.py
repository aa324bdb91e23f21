"""Headers that are missing, repeated, out of place, or in another order."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ambiguity_fit import InputError, read

CASES = Path(__file__).parents[1] / "cases"
HEADER = ["subject", "p", "ambiguity", "prize", "ref_prize", "choice", "rt", "task"]
ROWS = [
    [subject, "0.5", width, str(prize), "5", str(int(prize > 10)), str(700 + 31 * n), "bet"]
    for n, (subject, width, prize) in enumerate(
        (subject, width, prize) for subject in "abc" for width in ("0", "0.5") for prize in (6, 20)
    )
]
KEEP = '[keep]\ntask = "bet"'


def test_a_later_header_names_the_rows_under_it():
    folder = CASES / "stacked-headers"
    table = read(folder / "other_order_screens.txt", folder / "keep.toml").table
    assert len(table) == 72
    by_subject = table.groupby("subject")["prize"].agg(list)
    assert (
        by_subject["e"] == by_subject["a"] and table.query("subject == 'e'")["rt"].iloc[0] == 2531
    )


@pytest.mark.parametrize(
    ("second", "notes"),
    [
        ("note,choice,subject,p,prize,ref_prize,rt\nhm,0,b,0.25,8,5,900\n", ["", "hm"]),
        ("CHOICE,Subject,p,prize,ref prize\n0,b,0.25,8,5\n", None),
    ],
)
def test_a_later_header_may_have_other_columns(load, second, notes):
    trials = load("subject,p,prize,ref_prize,choice,rt\na,0.5,12,5,1,800\n" + second)
    assert trials.table[["subject", "p_low", "prize", "choice"]].to_numpy().tolist() == [
        ["a", 0.5, 12, 1],
        ["b", 0.25, 8, 0],
    ]
    assert notes is None or trials.table["note"].fillna("").tolist() == notes
    assert "line 3: this header has other columns" in trials.warnings[0]


def test_a_workbook_and_a_data_frame_follow_a_later_header_too(tmp_path):
    turned = [row[::-1] for row in [HEADER, *ROWS[4:]]]
    frame = pd.DataFrame([*ROWS[:4], *turned], columns=HEADER)
    frame.to_excel(tmp_path / "study.xlsx", index=False)
    clean = read(pd.DataFrame(ROWS, columns=HEADER)).table
    for data in (frame, tmp_path / "study.xlsx"):
        pd.testing.assert_frame_equal(read(data).table.reset_index(drop=True), clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((CASES / "stacked-headers/csv_and_json.txt").read_text(), "line 14: a run in JSON"),
        ('[{"subject": "a", "choice": 1}]\nsubject,choice\nb,1\n', "line 2: a run in CSV"),
        ("subject,p,ce\na,0.5,2\na,0.2,1\nsubject;p;ce\nb;0.5;2\n", "line 4: a run with another"),
    ],
)
def test_runs_in_two_forms_are_refused_by_name(load, text, message):
    with pytest.raises(InputError, match=message):
        load({"runs.txt": text})


def test_a_file_with_no_header_keeps_every_trial():
    folder = CASES / "no-header-row"
    trials = read(folder / "trials.txt", folder / "by_position.toml")
    assert trials.size() == "8 lottery trials of 2 subjects"
    assert trials.table["prize"].tolist()[:4] == [12, 20, 12, 30]
    with pytest.raises(InputError, match="line 1 looks like data"):
        read(folder / "trials.txt", folder / "from_starter.toml")


@pytest.mark.parametrize("ids", [["s01", "s02"], ["ann", "bo"], ["ann", "ann"]])
def test_no_header_is_needed_whatever_the_ids(load, ids):
    layout = '[columns]\nsubject = "column_1"\np = "column_2"\nmatching_p = "column_3"'
    assert load(f"{ids[0]},0.5,0.4\n{ids[1]},0.25,0.2\n", layout).table["subject"].tolist() == ids


def test_headers_may_be_numbers(load):
    layout = '[wide]\nce = "{prize}"\n[columns]\nsubject = "@row"\np = { value = 0.5 }'
    assert load("@id,10,20\nx,10,20\ny,4,8\n", layout).table["prize"].tolist() == [10, 20, 10, 20]


@st.composite
def rearranged(draw):
    """Return rows among which headers were put anywhere or nowhere, some in another order."""
    places = draw(st.lists(st.integers(0, len(ROWS)), max_size=4))
    places += [0] * draw(st.booleans())
    lines, order = [], range(len(HEADER))
    for position, row in enumerate([*ROWS, None]):
        for _ in range(places.count(position)):
            order = draw(st.just(order) | st.permutations(order))
            lines.append([HEADER[n] for n in order])
        lines += [[row[n] for n in order]] if row else []
    return lines


@given(rearranged(), st.sampled_from(",;\t "), st.booleans())
@pytest.mark.slow
@settings(max_examples=150)
def test_headers_anywhere_give_the_clean_table_or_a_refusal(
    tmp_path_factory, lines, separator, keeps
):
    folder = tmp_path_factory.mktemp("headers")
    (folder / "study.txt").write_text("\n".join(map(separator.join, lines)))
    (folder / "layout.toml").write_text(KEEP * keeps)
    if set(lines[0]) != set(HEADER):
        with pytest.raises(InputError, match="looks like data"):
            read(folder / "study.txt", folder / "layout.toml")
        return
    clean = read(pd.DataFrame(ROWS, columns=HEADER)).table
    found = read(folder / "study.txt", folder / "layout.toml").table
    pd.testing.assert_frame_equal(found, clean, check_like=True)
