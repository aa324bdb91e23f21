"""Files as people save them give the same table, or a message that names the cause."""

import gzip
import json
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from scipy.io import savemat

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.formats import sheets
from ambiguity_fit.tasks.reading import read

FILES = Path(__file__).with_name("files")  # written by R, with write.R
CLEAN = """\
subject,p,ambiguity,prize,ref_prize,choice,rt
Zoë,0.25,0,1250.5,400,1,0.75
Zoë,0.5,0.24,800,400,0,1.125
007,0.5,0.5,1200,400,,2.5
"""
HEADER, BODY = CLEAN.split("\n", 1)
COLUMNS = {
    "subject": ["Zoë", "Zoë", "007"],
    "p": [0.25, 0.5, 0.5],
    "ambiguity": [0, 0.24, 0.5],
    "prize": [1250.5, 800, 1200],
    "ref_prize": [400, 400, 400],
    "choice": [1, 0, None],
    "rt": [0.75, 1.125, 2.5],
}
GRID = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
EXPECTED = pd.DataFrame(
    {
        "subject": ["Zoë", "Zoë", "007"],
        "p_low": [0.25, 0.38, 0.25],
        "p_high": [0.25, 0.62, 0.75],
        "prize": [1250.5, 800, 1200],
        "other": 0.0,
        "ref_prize": 400.0,
        "ref_p": 1.0,
        "ref_other": 0.0,
        "choice": [1, 0, np.nan],
        "rt": [0.75, 1.125, 2.5],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAVED = {
    "clean": CLEAN,
    "decimal commas": EUROPEAN,
    "decimal commas and thousands": EUROPEAN.replace("1250", "1.250").replace("1200", "1.200"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "runs of spaces": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "header case and spaces": " Subject,P ,AMBIGUITY,Prize,Ref Prize,Choice,rt\n" + BODY,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "empty last columns": CLEAN.replace("\n", ",,\n"),
    "title": 'Study 2, "pilot\n\n' + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "footer": CLEAN + "Exported on Monday\n",
    "header again": CLEAN.replace("007", f"{HEADER}\n007"),
    "thousands and currency": CLEAN.replace("1250.5", '"$1,250.50"').replace("1200", '"$1,200"'),
    "currency codes": EUROPEAN.replace("1250,5", "CHF 1'250,50").replace("1200", "1.200 CHF"),
    "crowns": EUROPEAN.replace("800", "800,- kr").replace("1200", "kr. 1.200"),
    "rupees": CLEAN.replace("800", "₹800").replace("400", "₹ 400"),
    "dollars two ways": CLEAN.replace("800", "US$800").replace("400", "400 USD"),
    "percent signs": CLEAN.replace("0.25", "25%").replace("0.24", "24 %"),
    "true and false": CLEAN.replace("400,1", "400,TRUE").replace("400,0", "400,False"),
    "NA": CLEAN.replace(",,", ",n/a,"),
}


def assert_expected(trials):
    pd.testing.assert_frame_equal(trials.table, EXPECTED, check_exact=True)


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_delimited_text(load, content):
    assert_expected(load(content))


def test_a_title_and_a_footer_are_reported_by_line(load):
    left_out = load(f"Pilot\n{CLEAN}The end\n").record.left_out
    assert [(entry.reason, entry.spans) for entry in left_out] == [
        ("above the header", ((1, 1),)),
        ("no trial in them", ((6, 6),)),
    ]


@pytest.mark.parametrize("delimiter", ";\t")
def test_a_number_that_could_be_thousands_needs_the_decimal_mark(load, delimiter):
    text = "subject,p,prize,ref_prize,choice\na,50%,1.200,1,1\n".replace(",", delimiter)
    with pytest.raises(InputError, match=r"line 2: column 'prize' is '1.200'.*decimal ="):
        load(text)
    assert load(text, 'decimal = "."').table["prize"].item() == 1.2
    assert load(text, 'decimal = ","').table["prize"].item() == 1200


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", HEADER, "no rows under its header"),
        ("a.csv", CLEAN.replace("0.24", "0,24"), "line 3: there are 8 cells under 7 headers"),
        ("a.csv", CLEAN.replace("007", '"007'), "line 4: a quotation mark is unclosed"),
        ("a.txt", CLEAN.replace(",", " "), "line 4: there are 6 cells under 7 headers"),
        ("a.csv", CLEAN.replace("rt", "prize"), "several columns that read as 'prize'"),
        ("a.csv", CLEAN.replace("800", "€800").replace("1200", "$1200"), "one currency"),
        ("a.csv", CLEAN.replace("800", "CHF 8").replace("400", "4 kr"), "one currency"),
        ("a.csv", CLEAN.replace("800", "AMB 800"), "not a number"),
        ("a.csv", CLEAN + "Mean,0.5,0.25,1083,400,1,1.4\n", "line 5.*summary row"),
        ("a.csv", b"\x89PNG\0\0\0", "not a text file"),
        ("a.xlsx", CLEAN, "Cannot read a.xlsx: it is plain text"),
        ("a.dta", CLEAN, "it is plain text"),
        ("a.rds", CLEAN, "it is plain text"),
        ("a.json", CLEAN, "not valid JSON.*plain text"),
        ("a.json", '[{"subject": "a"},\n{"subject": "b', "line 2.*cut short"),
        ("a.json", '[{"choice": 1, "choice": 0}]', "the key 'choice' twice"),
        ("a.json", '[{"a":' * 5_000, "Cannot read a.json"),
        ("a.csv", "<!DOCTYPE html><p>Sign in, please", "it is a web page"),
        ("a.csv", b"<stata_dta><header>", "it is a Stata file. Give it the ending .dta"),
        ("a.xls", b"$FL2@(#) IBM SPSS", "it is an SPSS file"),
        ("a.jrzip", b"PK\x03\x04\x14study_result_1", "it is a zip archive. Unpack it"),
        ("a.sav", "version https://git-lfs.github.com/spec/v1", "only a pointer"),
        ("a.rds", gzip.compress(b"X\n\0\0\0\3 cut short"), "Cannot read a.rds"),
        ("a.mat", CLEAN, "Cannot read a.mat"),
        ("a.parquet", CLEAN, "Cannot read a.parquet"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_unreadable_files(load, name, content, message):
    with pytest.raises(InputError, match=message):
        load({name: content})


@pytest.mark.parametrize("loss", ["($5)", "$(5.00)", "-€5", "€-5", "(5 kr)", "\N{MINUS SIGN}CHF 5"])
def test_a_loss_with_a_currency(load, loss):
    assert load(CLEAN.replace("800", loss)).table["prize"][1] == -5


def test_a_short_row_is_named(load):
    assert "study.csv, line 4: there are fewer cells" in load(CLEAN[:-6]).warnings[0]


def workbook(folder, **grids):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, grid in grids.items():
        sheet = book.create_sheet(name)
        for row in grid:
            sheet.append(row)
    book.save(folder / "study.xlsx")
    return folder / "study.xlsx"


def test_workbook_with_a_title_a_margin_and_notes(tmp_path):
    grid = [["Pilot study"], [], *([None, *row] for row in GRID)]
    trials = read(workbook(tmp_path, Notes=[["Run in May"]], Trials=grid))
    assert_expected(trials)
    assert "Of the sheets 'Notes', 'Trials', read 'Trials'." in trials.record.notes


@pytest.mark.parametrize(
    "prizes", [["1.250,5", "800", "1.200"], ["1,250.5", "800", "1,200"], ["1250,5", 800, 1200]]
)
def test_numbers_stored_as_text_beside_real_ones(tmp_path, prizes):
    columns = COLUMNS | {"prize": prizes}
    assert_expected(
        read(workbook(tmp_path, Trials=[GRID[0], *zip(*columns.values(), strict=True)]))
    )
    assert_expected(read(pd.DataFrame(columns)))


def test_the_decimal_mark_settles_text_and_leaves_stored_numbers_alone(save):
    layout = save("layout.toml", 'decimal = ","')
    as_text = pd.DataFrame(COLUMNS | {"ref_prize": "1.000"})
    with pytest.raises(InputError, match="decimal ="):
        read(as_text)
    table = read(as_text, layout).table
    assert table[["ref_prize", "rt"]].iloc[1].tolist() == [1000, 1.125]
    assert_expected(read(pd.DataFrame(COLUMNS), layout))


def test_workbook_messages_give_the_row_on_screen(tmp_path):
    grid = [["Pilot study"], [], *GRID, ["b", 0.5, 0, "ten", 400, 1, 1]]
    with pytest.raises(InputError, match="row 7: column 'prize' is 'ten'"):
        read(workbook(tmp_path, Trials=grid))


def test_a_sheet_with_one_more_column_does_not_hide_another(tmp_path):
    fuller = [[*GRID[0], "other"], ["b", 0.5, 0, 900, 400, 1, 1, 0]]
    path = workbook(tmp_path, May=GRID, June=fuller)
    with pytest.raises(InputError, match=r"several sheets.*--sheet"):
        read(path)
    assert_expected(read(path, sheet="may"))
    assert read(path, sheet="*").table["subject"].tolist() == ["Zoë", "Zoë", "007", "b"]


def test_one_sheet_per_subject(tmp_path):
    grid = [row[1:] for row in GRID]
    table = read(workbook(tmp_path, P01=grid[:3], P02=grid[:2]), sheet="P{subject}").table
    assert table["subject"].tolist() == ["01", "01", "02"]


def test_parquet(tmp_path):
    pd.DataFrame(COLUMNS).to_parquet(tmp_path / "study.parquet")
    assert_expected(read(tmp_path / "study.parquet"))


FRAME = pd.DataFrame(COLUMNS)
RECORDS = json.loads(FRAME.to_json(orient="records"))
JSON = {
    **{way: FRAME.to_json(orient=way) for way in ("records", "columns", "split")},
    "table": FRAME.to_json(orient="table", index=False),
    "lines": FRAME.to_json(orient="records", lines=True),
    "lists": json.dumps(COLUMNS),
    "a list on each line": f"{json.dumps(RECORDS[:2])}\n{json.dumps(RECORDS[2:])}\n",
    "lists end to end": json.dumps(RECORDS[:2], indent=1) + json.dumps(RECORDS[2:]),
    "in an object": json.dumps({"trials": RECORDS}),
    "in each person": json.dumps(
        [
            {
                "subject": who,
                "data": {"trials": json.loads(own.iloc[:, 1:].to_json(orient="records"))},
            }
            for who, own in FRAME.groupby("subject", sort=False)
        ]
    ),
    "under a database's keys": json.dumps({f"-Nx{n}": own for n, own in enumerate(RECORDS)}),
    "encoded twice": json.dumps(json.dumps(RECORDS)),
    "decomposed accents": json.dumps(RECORDS).replace("\\u00eb", "e\\u0308"),
}
WRITERS = {
    "a.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "a.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "old.dta": lambda path: FRAME.to_stata(path, write_index=False, version=114),
    "short.dta": lambda path: FRAME.astype({"ambiguity": "float32"}).to_stata(
        path, write_index=False, version=118, convert_strl=["subject"]
    ),
    "encoded.dta": lambda path: (
        FRAME.astype(dict.fromkeys(["subject", "ambiguity", "prize"], "str"))
        .astype(dict.fromkeys(["subject", "ambiguity", "prize"], "category"))
        .to_stata(path, write_index=False, version=118)
    ),
    "a.sav": lambda path: pyreadstat.write_sav(FRAME, path),
}


@pytest.mark.parametrize("text", JSON.values(), ids=JSON)
def test_json(load, text):
    assert_expected(load({"study.json": text}, ignore="key" if "-Nx" in text else ()))


@pytest.mark.parametrize("name", WRITERS)
def test_other_formats(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert_expected(read(tmp_path / name))


@pytest.mark.parametrize("name", ["factors.rds", "latin1.rds", "labelled.zsav", "labelled.dta"])
def test_files_that_r_wrote(name):
    trials = read(FILES / name)
    assert_expected(replace(trials, table=trials.table[list(EXPECTED)]))


def test_an_r_workspace():
    trials = read(FILES / "workspace.RData")
    assert_expected(replace(trials, table=trials.table[list(EXPECTED)]))
    assert trials.table[["group", "age", "day", "z", "steps"]].astype(object).fillna("").to_dict(
        "list"
    ) == {
        "group": ["control", "control", "patient"],
        "age": [30, 30, ""],
        "day": ["2020-01-02", "2020-01-02", ""],
        "z": [-1, 0, 1],
        "steps": ["1; 2", "", "3"],
    }
    assert "Of the data frames 'trials', 'people', read 'trials'." in trials.record.notes
    assert any(note.endswith("no data frames: fit, twice, n.") for note in trials.record.notes)


def test_r_s_odd_columns_and_an_empty_frame_beside_the_trials():
    trials = read(FILES / "odd.RData")
    assert trials.table["prize"].tolist() == [20, 6, 8]
    assert trials.record.left_out == ()
    assert "Did not read these columns, which only R can open: when." in trials.record.notes
    with pytest.raises(InputError, match="several columns called 'prize'"):
        read(FILES / "twice.rds")


@pytest.mark.parametrize(
    "results",
    [[{"trials": RECORDS[:2]}, RECORDS[2:]], [{k: {"trials": RECORDS} for k in ("demo", "main")}]],
    ids=["two shapes", "two phases"],
)
def test_json_with_trials_in_two_places_loses_and_merges_none(load, results):
    with pytest.raises(InputError, match="several tables"):
        load({"a.json": "\n".join(map(json.dumps, results))})


def test_nested_fields_of_a_trial_stay_with_it(load):
    more = {"id": 12345678901234567891, "screen": {"side": "left"}, "past": [{"p": 1, "prize": 2}]}
    table = load({"a.txt": json.dumps([record | more for record in RECORDS])}).table
    assert len(table) == 3
    assert table[["id", "screen.side", "past"]].iloc[0].tolist() == [
        "12345678901234567891",
        "left",
        '[{"p": 1, "prize": 2}]',
    ]


def test_a_trial_s_field_does_not_hide_its_session_s(load):
    sessions = [{"id": "a", "trials": [own | {"id": n} for n, own in enumerate(RECORDS)]}]
    table = load({"a.json": json.dumps(sessions)}).table
    assert table[["parent.id", "id"]].to_numpy().tolist() == [["a", 0], ["a", 1], ["a", 2]]


def labelled(save, columns, labels):
    pyreadstat.write_sav(FRAME.assign(**columns), "a.sav", variable_value_labels=labels)
    return lambda layout="": read("a.sav", save("layout.toml", layout))


@pytest.mark.parametrize("codes", [(0, 1), (1, 2)])
def test_codes_that_their_labels_contradict_need_a_rule_in_either_spelling(save, codes):
    labels = {"choice": dict(zip(codes, ["Lottery", "Sure amount"], strict=True))}
    reading = labelled(save, {"choice": [*codes, None]}, labels)
    with pytest.raises(InputError, match=f"{codes[1]} is 'Sure amount'.*`recode`"):
        reading()
    assert_expected(reading('columns.choice.recode = { lottery = 1, "sure amount" = 0 }'))
    assert_expected(reading("columns.choice.recode = {{ {} = 1, {} = 0 }}".format(*codes)))


def test_people_who_share_a_label_stay_apart(save):
    reading = labelled(save, {"subject": [1, 1, 2]}, {"subject": {1: "Kim", 2: "Kim"}})
    assert reading().table["subject"].tolist() == ["1", "1", "2"]


def test_a_code_that_is_only_labelled_as_missing_is_a_blank(save):
    labels = {"choice": {0: "refused", 1: "accepted", -9: "No answer"}, "age": {99: "refused"}}
    table = labelled(save, {"choice": [1, 0, -9], "age": [30, 30, 99]}, labels)().table
    assert table[["choice", "age"]].fillna(-1).to_numpy().tolist() == [[1, 30], [0, 30], [-1, -1]]


def test_a_score_named_after_a_labelled_item_is_a_number(save):
    reading = labelled(save, {"worry": [1, 1, 2]}, {"worry": {1: "never", 2: "often"}})
    assert reading('columns.worry.mean = "worry"').table["worry"].tolist() == [1, 1, 2]


def test_labels_of_amounts(save):
    def prizes(codes, labels):
        by_code = {"prize": dict(zip(codes, labels, strict=True))}
        return labelled(save, {"prize": codes}, by_code)().table["prize"].tolist()

    assert prizes([1, 4, 5], ["$1,250.50", "$800", "$1,200"]) == [1250.5, 800, 1200]
    assert prizes([1, 2, 3], ["100", "200", "300"]) == [100, 200, 300]
    assert prizes([500, 800, 1200], ["$5", "$8", "$12"]) == [500, 800, 1200]
    with pytest.raises(InputError, match="1 is 'small'"):
        prizes([1, 2, 3], ["small", "fair", "large"])


def test_a_label_such_as_2_dollars_is_not_the_code_2(save):
    reading = labelled(save, {"prize": [1, 2, 3]}, {"prize": {1: "$2", 2: "$3", 3: "nothing"}})
    rule = 'columns.prize.recode = { "$2" = 2, "$3" = 3, nothing = 0 }'
    assert reading(rule).table["prize"].tolist() == [2, 3, 0]
    assert reading(f'drop.prize = "$3"\n{rule}').table["prize"].tolist() == [2, 0]


def test_a_name_that_looks_like_an_amount_is_matched_as_a_name(load):
    study = CLEAN.replace(",rt", ",site").replace("0.75", "FR1").replace("1.125", "FR2")
    assert len(load(study, 'drop.site = "RM1"').table) == 3
    assert len(load(study, 'drop.site = "fr1"').table) == 2


def test_a_long_id_in_a_short_float_keeps_its_digits():
    frame = FRAME.assign(subject=np.float32(12_345_678))
    assert set(read(frame).table["subject"]) == {"12345678"}


def test_each_wide_column_has_its_own_labels(save):
    frame = pd.DataFrame({"subject": ["a", "b"], "site": [1, 2], "r_8": [1, 1], "r_9": [1, 2]})
    labels = {"site": {1: "lab", 2: "pilot"}, "r_8": {1: "urn"}, "r_9": {1: "sure", 2: "urn"}}
    pyreadstat.write_sav(frame, "a.sav", variable_value_labels=labels)
    layout = """wide.choice = "r_{prize}"
        drop.site = "pilot"
        columns = { p.value = 0.5, ref_prize.value = 5, choice.recode = { urn = 1, sure = 0 } }"""
    table = read("a.sav", save("layout.toml", layout)).table
    assert table[["site", "prize", "choice"]].to_numpy().tolist() == [["lab", 8, 1], ["lab", 9, 0]]


@pytest.mark.parametrize("session", ["200101_0900", "060412AB"])
def test_z_tree_tables_may_change_their_columns_between_treatments(load, session):
    lines = [
        "1 subjects Period Subject p prize ref_prize choice",
        "1 subjects 1 1 0.5 8 4 1",
        "1 session Subject FinalProfit",
        "1 session 1 10",
        "2 subjects Period Subject Age choice prize p ref_prize",
        "2 subjects 1 1 30 0 9 0.25 4",
    ]
    text = "".join(f"{session} {line} \n".replace(" ", "\t") for line in lines)
    table = load({"200101_0900.xls": text}).table
    assert table[["p_low", "prize", "choice"]].to_numpy().tolist() == [[0.5, 8, 1], [0.25, 9, 0]]


def test_a_cell_of_many_lines_under_the_header_is_no_header(load):
    consent = '"Consent\n' + "Read this; then sign; or stop.\n" * 150 + '"'
    text = f"{HEADER}\n{consent},,,,,,\n{BODY}"
    assert_expected(load(text, "extra_header_rows = 1"))


@pytest.mark.parametrize("cell", ["Z1048576", "XFD1048576", "XFD1000"])
def test_a_stray_cell_is_named_before_room_is_made_for_it(tmp_path, cell):
    book = openpyxl.load_workbook(path := workbook(tmp_path, Trials=GRID))
    book.active[cell] = 1
    book.save(path)
    with pytest.raises(InputError, match=f"reaches to the cell {cell},"):
        read(path)


def test_columns_without_a_header_are_numbered_from_the_edge_of_the_sheet(tmp_path):
    grid = [[None, None, *GRID[0][1:]], *([None, *row] for row in GRID[1:])]
    assert_expected(read(workbook(tmp_path, Trials=grid), columns={"subject": "column_2"}))


def test_dataframe_of_any_types_is_left_unchanged():
    types = {"subject": "category", "ambiguity": "float32", "choice": "boolean"}
    frame = pd.DataFrame(COLUMNS).astype(types).set_index("subject")
    before = frame.copy()
    trials = read(frame)
    assert trials.table.index.equals(frame.index)
    assert_expected(replace(trials, table=trials.numbered))
    pd.testing.assert_frame_equal(frame, before)


VECTORS = {
    name: np.array(values, dtype=object if name == "subject" else float)
    for name, values in COLUMNS.items()
}


@pytest.mark.parametrize(
    "variables",
    [
        {"Data": VECTORS},
        VECTORS,
        {"Data": VECTORS | {"ref_prize": 400, "screen": {"width": 800}, "levels": [1, 2]}},
        {"Data": np.array([*GRID[1:3], (*GRID[3][:5], [], 2.5)], [(n, "O") for n in COLUMNS])},
    ],
    ids=["struct", "loose vectors", "scalars and settings", "struct array"],
)
def test_matlab(tmp_path, variables):
    savemat(tmp_path / "study.mat", variables)
    assert_expected(read(tmp_path / "study.mat"))


def test_matlab_arrays_of_three_dimensions_are_read_and_the_rest_is_named(save):
    picked = np.arange(3 * 8 * 2).reshape(3, 8, 2) % 5 < 2  # subject, trial, option
    study = {"amount": np.tile(np.arange(6, 14), (3, 1)).T, "picked": picked, "keys": [1, 2]}
    savemat("a.mat", {"study": study | {"scan": np.ones((2, 2, 2, 2))}})
    layout = """columns = { p.value = 0.5, ref_prize.value = 5 }
        wide = { prize = "amount.{subject}", choice = "picked.{subject}.1" }"""
    trials = read("a.mat", save("layout.toml", layout))
    assert trials.table.groupby("subject")["choice"].agg(list).tolist() == picked[..., 0].tolist()
    assert any(note.endswith("8 trials: keys, scan.") for note in trials.record.notes)
    with pytest.raises(
        InputError, match=r"equal fields.*picked has three dimensions.*picked\.3\.2"
    ):
        read("a.mat", save("layout.toml", layout.replace(".1", "")))


def test_matlab_vectors_of_unequal_length_are_not_lined_up(tmp_path):
    savemat(tmp_path / "study.mat", {"Data": VECTORS | {"choice": [1, 0]}})
    with pytest.raises(InputError, match="choice has 2"):
        read(tmp_path / "study.mat")


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(501_000_000)
    monkeypatch.delattr(Path, "read_bytes")
    with pytest.raises(InputError, match="501 MB, and the limit is 500 MB"):
        read(tmp_path / "huge.csv")


def test_a_file_past_the_row_limit_is_refused(load):
    with pytest.raises(InputError, match="5,000,001 rows, and the limit is 5,000,000"):
        load("subject\n" + "a\n" * 5_000_001)


def test_the_row_limit_holds_for_the_whole_study(load, monkeypatch):
    monkeypatch.setattr(sheets, "MOST_ROWS", 5)
    with pytest.raises(InputError, match="The study holds 6 rows"):
        load({"a.csv": CLEAN, "b.csv": CLEAN})
