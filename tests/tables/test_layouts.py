"""Every word of a layout. Users store these files, so no case here may change its result."""

import numpy as np
import pytest

from ambiguity_fit.errors import InputError
from ambiguity_fit.tasks.reading import read

OFFER = {"subject": "a", "p": 0.5, "prize": 10, "ref_prize": 5}


def csv(**columns):
    """A file with these columns, and a plain offer for those not given. None leaves one out."""
    length = max(len(cells) for cells in columns.values() if cells is not None)
    table = {name: [cell] * length for name, cell in (OFFER | {"choice": 1}).items()} | columns
    table = {name: cells for name, cells in table.items() if cells is not None}
    rows = [list(table), *zip(*table.values(), strict=True)]
    return "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)


RULES = {
    "rename": ('prize = "Cash won"', {"prize": None, "cash_won": [8, 9]}, [8, 9]),
    "from": ('prize = { from = ["x", "y", "z"] }', {"prize": None, "z": [1], "y": [8]}, [8]),
    "value": ("other = { value = 2 }", {"choice": [1, 0]}, [2, 2]),
    "divide_by": ("prize = { divide_by = 100 }", {"prize": [850, 1200]}, [8.5, 12]),
    "percent once": ("ref_p = { divide_by = 100 }", {"ref_p": [50, "25%"]}, [0.5, 0.25]),
    "missing": (
        'choice = { missing = [-1, "slow"] }',
        {"choice": ["-1.0", "Slow", 0]},
        [np.nan, np.nan, 0],
    ),
    "recode": (
        "choice = { recode = { 1 = 1, 2 = 0 } }",
        {"choice": [2, "1.0", ""]},
        [0, 1, np.nan],
    ),
    "recode words": (
        'choice = { recode = { bag = 1, "sure thing" = 0 } }',
        {"choice": ["Sure thing", " BAG"]},
        [0, 1],
    ),
    "default after divide_by": (
        "ref_p = { missing = -1, divide_by = 100, default = 1 }",
        {"ref_p": [50, -1, ""]},
        [0.5, 1, 1],
    ),
    "same_as": (
        'choice = { same_as = "side" }',
        {"choice": ["left", "left", "Right", "right", ""], "side": ["left", "right"] * 2 + [""]},
        [1, 0, 0, 1, np.nan],
    ),
    "differs_from": (
        'choice = { missing = 0, differs_from = "side" }',
        {"choice": [1, 2, 0], "side": [2, 2, 2]},
        [1, 0, np.nan],
    ),
    "prefix": ('subject = { prefix = "lab_" }', {"subject": ["007", "7"]}, ["lab_007", "lab_7"]),
    "recode ids exactly": (
        'subject = { recode = { 007 = "a", 7 = "b" } }',
        {"subject": ["007", "7"]},
        ["a", "b"],
    ),
    "file name": ('subject = "@file"', {"subject": None, "choice": [1]}, ["study"]),
    "row number": ('subject = "@row"', {"subject": None, "choice": [1, 0]}, ["1", "2"]),
    "carried": ('seconds = { from = "ms", divide_by = 1000 }', {"ms": [1500, 250]}, [1.5, 0.25]),
}


@pytest.mark.parametrize(("rule", "columns", "expected"), RULES.values(), ids=RULES)
def test_column_rules(load, rule, columns, expected):
    table = load(csv(**columns), f"[columns]\n{rule}").table
    np.testing.assert_equal(table[rule.split()[0]].tolist(), expected)


def test_edge(load):
    masks = ["[0.25,0.75]", "(0.1; 0.9)", "20-60%", "0.3 to 0.4", "0.5", "[0,1]", "[0,0.75]"]
    layout = """[columns]
    p_low = { from = "bag", edge = "low" }
    p_high = { from = "bag", edge = "high" }"""
    table = load(csv(p=None, bag=masks), layout).table
    assert table["p_low"].tolist() == [0.25, 0.1, 0.2, 0.3, 0.5, 0, 0]
    assert table["p_high"].tolist() == [0.75, 0.9, 0.6, 0.4, 0.5, 1, 0.75]
    with pytest.raises(InputError, match=r"'half'\. That is not an interval"):
        load(csv(p=None, bag=["half"]), layout)


TIMED = csv(subject=list("abcd"), rt=[0.1, 1, 9, ""], phase=["Practice", "main", "main", "end"])


@pytest.mark.parametrize(
    ("condition", "meeting"),
    [
        ('phase = "practice"', "a"),
        ('phase = ["practice", "end"]', "ad"),
        ('phase = { values = "main" }', "bc"),
        ('rt = ""', "d"),
        ("rt = { above = 1 }", "c"),
        ("rt = { below = 1 }", "a"),
        ("rt = { above = 0.2, below = 5 }", "b"),
        ("rt = { below = 0.2, above = 5 }", "ac"),
    ],
)
def test_conditions(load, condition, meeting):
    kept, dropped, missed = (
        load(TIMED, f"[{word}]\n{condition}") for word in ("keep", "drop", "missed")
    )
    assert "".join(kept.table["subject"]) == meeting
    assert set(dropped.table["subject"]) == set("abcd") - set(meeting)
    assert dropped.record.left_out[0].count == len(meeting)
    assert missed.missed().to_dict() == {subject: subject in meeting for subject in "abcd"}


def test_every_keep_must_hold_and_any_drop_suffices(load):
    conditions = 'phase = "main"\nrt = { above = 5 }'
    assert load(TIMED, f"[keep]\n{conditions}").table["subject"].tolist() == ["c"]
    assert load(TIMED, f"[drop]\n{conditions}").table["subject"].tolist() == ["a", "d"]


def test_ignore(load):
    trials = load(TIMED, 'ignore = ["RT", "phaze"]')
    assert "rt" not in trials.table
    assert trials.warnings == ("There is no column 'phaze' to ignore.",)


def test_extra_header_rows(load):
    trials = load(csv(subject=["Who?", "a"], choice=["Which?", 0]), "extra_header_rows = 1")
    assert trials.table["subject"].tolist() == ["a"]
    assert trials.record.left_out[0].spans == ((2, 2),)


def test_options_override_the_layout(load):
    layout = 'task = "lottery"\n[columns]\nprize = "x"\nref_p = { value = 0.5 }'
    options = {"columns": {"prize": "y"}, "constants": {"ref_p": 0.25}}
    table = load(csv(prize=None, x=[8], y=[9]), layout, **options).table
    assert table[["prize", "ref_p"]].to_numpy().tolist() == [[9, 0.25]]


def test_sources_share_the_top_settings_and_take_fields_from_paths(load):
    files = {"lab/s01.csv": csv(subject=None, x=[8]), "web.csv": csv(subject=["01"], y=[900])}
    layout = """
    columns.other = { value = 1 }
    [[source]]
    files = "{site}/s{subject}.csv"
    columns.prize = "x"
    [[source]]
    files = "web.*"
    columns.subject = { prefix = "web" }
    columns.prize = { from = "y", divide_by = 100 }
    """
    table = load(files, layout).table.fillna("")
    assert table[["subject", "prize", "other", "site"]].to_numpy().tolist() == [
        ["01", 8, 1, "lab"],
        ["web01", 9, 1, ""],
    ]


def wide(patterns):
    return f"""
    wide = {{ {patterns} }}
    columns.p = {{ divide_by = 100, default = 0.5 }}
    columns.ref_prize = {{ value = 5 }}"""


def test_wide_pairs_columns_with_equal_fields(load):
    text = "subject,c_25_8,c_75_9,t_75_9,t_25_8,age\na,0,1,1.5,2.5,30\nb,1,,3.5,4.5,40\n"
    table = load(text, wide('choice = "c_{p}_{prize}", rt = "t_{p}_{prize}"')).table
    assert table[["subject", "p_low", "prize", "choice", "rt", "age"]].fillna(
        -1
    ).to_numpy().tolist() == [
        ["a", 0.25, 8, 0, 2.5, 30],
        ["a", 0.75, 9, 1, 1.5, 30],
        ["b", 0.25, 8, 1, 4.5, 40],
        ["b", 0.75, 9, -1, 3.5, 40],
    ]


def test_wide_lists_near_misses(load):
    text = "subject,risk_25_8,Rsk_25_9,risk_25_8_RT,age\na,0,1,2,30\n"
    trials = load(text, wide('choice = "risk_{p}_{prize}"'))
    assert len(trials.table) == 1
    assert "not read as trials: Rsk_25_9, risk_25_8_RT." in trials.warnings[0]


@pytest.mark.parametrize("endings", [("", ""), ("", ".1"), ("...2", "...3")])
def test_wide_repeats_as_r_and_pandas_rename_them(load, endings):
    text = "subject,q_25_8_red{},q_25_8_red{}\na,0,1\n".format(*endings)
    table = load(text, wide('choice = "q_{p}_{prize}_{colour}"')).table
    assert table[["colour", "choice"]].to_numpy().tolist() == [["red", 0], ["red", 1]]


def test_wide_repeat_is_not_taken_for_a_decimal(load):
    text = "subject,q_25_8,q_25_8.1,q_25_8.5\na,0,1,1\n"
    with pytest.raises(InputError, match=r"may repeat 'q_25_8', or be for 8\.1"):
        load(text, wide('choice = "q_{p}_{prize}"'))
    table = load(text, wide('choice = ["q_{p}_{prize}", "q_{p}_{prize}.*"]')).table
    assert table["prize"].tolist() == [8, 8, 8.5]


@pytest.mark.parametrize(
    "layout",
    [
        b'\xef\xbb\xbf[columns]\r\nprize = "Ca\xc3\xb1a"\r\n',
        '[Columns]\nPrize = { From = " CAÑA " }',
        'columns.prize.from = "Can\N{COMBINING TILDE}a"',
    ],
)
def test_layouts_as_people_save_them(load, layout):
    assert load(csv(prize=None, Caña=[8]), layout).table["prize"].item() == 8


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("[colums]", "Unknown key 'colums'. Did you mean 'columns'"),
        ("columns.p = { divide = 100 }", "Did you mean 'divide_by'"),
        ('columns.ref_prise = "x"', "Did you mean 'ref_prize'"),
        ('columns.prize = "prise"', "Unknown column 'prise'. Did you mean 'prize'"),
        ("columns.prize = \"__import__('os')\"", "Unknown column"),
        ("columns.ref_prize = 5", r"set a constant: \{ value = 5 \}"),
        ('columns.prize = { value = "ten" }', "needs a plain number"),
        ('columns.prize = { value = 5, from = "x" }', "goes with no other key"),
        ("columns.prize = { divide_by = 0 }", "cannot be 0"),
        ('columns.prize = { prefix = "1" }', "cannot have a `prefix`"),
        ("columns.choice = { default = 0 }", "never imputed"),
        ("columns.choice = { recode = { 1 = 1 } }", "line 3.*is '2'.*knows only '1'"),
        ("columns.choice = { recode = { 0.5 = 1 } }", "needs quotes"),
        ('columns.choice = { same_as = "side" }', "same two sides"),
        ('[columns]\nignore = "side"', "move it above"),
        ('[keep]\nside = "up"', "side is not up"),
        ('files = "{a}{b}.csv"', "need some text between them"),
        ('files = "*.tsv"', "and not study.csv"),
        ('columns.subject = "@run"', "only be copied"),
        ('drop."@run" = 1', "only be copied"),
        ('wide.choice = "q_{x}"', "No column of study.csv fits"),
        ('task = "lotery"', "Did you mean 'lottery'"),
        ("columns.p = “x”", "straight quotes"),
    ],
)
def test_wrong_layouts(load, layout, message):
    with pytest.raises(InputError, match=message):
        load(csv(choice=[1, 2], side=["left", "right"]), layout)


ADOPY = "p_var,a_var,r_var,r_fix,choice\n0.5,0.5,30,10,1\n"


def test_adopy_file_without_ids_is_one_person(save):
    table = read(save("ann.csv", ADOPY), "adopy").table
    assert table.iloc[0].tolist() == ["ann", 0.25, 0.75, 30, 0, 10, 0.5, 0, 1]


def test_mapping_a_built_in_format_by_hand_cannot_miss_its_reference(load):
    text = "subject," + ADOPY.replace("\n0", "\na,0")
    columns = {"p": "p_var", "ambiguity": "a_var", "prize": "r_var", "ref_prize": "r_fix"}
    with pytest.raises(InputError, match=r"--layout adopy, which also sets ref_p=0\.5"):
        load(text, columns=columns)
    assert load(text, columns=columns, constants={"ref_p": 1}).table["ref_p"].item() == 1
