"""Price lists, bisections and tables of problems, each read by a layout alone."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.tables.layouts.list_cells import items_in

OPEN = np.nan
LOTTERY = "[columns]\np_low = { value = 0 }\np_high = { value = 1 }\nprize = { value = 20 }\n"


def assert_intervals(trials, expected, stem="ce"):
    np.testing.assert_array_equal(trials.table[[f"{stem}_low", f"{stem}_high"]], expected)


def switches(*given):
    return "subject,switch\n" + "".join(f"s{n},{own}\n" for n, own in enumerate(given))


def test_the_first_row_after_the_switch(load):
    layout = """
        [wide]
        switch = "{odds}_switch"
        [columns]
        p = { value = 0.5 }
        ambiguity = { from = "odds", recode = { known = 0, unknown = 1 } }
        prize = { value = 20 }
        ce = { from = "switch", switch = "row", values = { first = 2, last = 20, step = 2 } }
    """
    trials = load("subject,known_switch,unknown_switch\na,5,3\nc,4,1\nd,11,\n", layout)
    assert_intervals(trials, [(8, 10), (4, 6), (6, 8), (OPEN, 2), (20, OPEN), (OPEN, OPEN)])
    assert trials.missed().tolist() == [0, 0, 1]
    assert "5 intervals for 'ce'" in " ".join(trials.describe())


@pytest.mark.parametrize(
    ("rule", "given"),
    [
        ('switch = "row", values = [5, 10, 15]', (1, 3, 4)),
        ('switch = "row", values = [15, 10, 5]', (4, 2, 1)),
        ('switch = "row", values = [5, 10, 15], never = ["none", 0]', (1, 3, "None")),
        ('switch = "rows before", values = { first = 5, last = 15, rows = 3 }', (0, 2, 3)),
        ('switch = "rows before", values = { first = 15, last = 5, step = 5 }', (3, 1, 0)),
        (
            'switch = "value", values = [500, 1000, 1500], never = 0, divide_by = 100',
            (500, 1500, 0),
        ),
    ],
)
def test_every_way_to_log_a_switch(load, rule, given):
    trials = load(switches(*given), f'{LOTTERY}ce = {{ from = "switch", {rule} }}')
    assert_intervals(trials, [(OPEN, 5), (10, 15), (15, OPEN)])
    assert set(trials.table["list_values"]) == {"5 10 15"}


@pytest.mark.parametrize("values", ['"offers"', '{ first = "from", last = "to", rows = 3 }'])
def test_each_problem_has_a_list_of_its_own(load, save, values):
    save(
        "problems.csv", "id;most;offers;from;to\n1;4;[1, 2, 3];1;3\n2;2,5;0,5 1,125 1,75;0,5;1,75\n"
    )
    layout = f"""
        join = {{ file = "problems.csv", on = {{ list = "id" }} }}
        [columns]
        p = {{ value = 0.5 }}
        prize = "most"
        ce = {{ from = "switch", switch = "row", values = {values} }}
    """
    trials = load("subject,list,switch\na,1.0,3\na,2,2\n", layout)
    assert_intervals(trials, [(2, 3), (0.5, 1.125)])
    assert trials.table["prize"].tolist() == [4, 2.5]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('switch = "row", values = [5, 10]', "line 3.*'4'.*from 1 to 3"),
        ('switch = "value", values = [1, 5]', "one of the `values`"),
        ('switch = "row", values = [5, 15, 10]', "only rise or only fall"),
        ('switch = "row", values = { first = 1, last = 10, step = 4 }', "whole rows"),
        ('switch = "row", values = { first = 1, last = 1e12, step = 1 }', "1,000 whole rows"),
        ('switch = "row"', "both `switch` and `values`"),
        ('switch = "row", values = "subject"', "not a list of numbers"),
    ],
)
def test_a_switch_that_cannot_be_is_refused(load, rule, message):
    with pytest.raises(af.InputError, match=message):
        load(switches(1, 4), f'{LOTTERY}ce = {{ from = "switch", {rule} }}')


def rows_of(lists, offers=(5, 10, 15), extra=""):
    return f"subject,ref_prize,choice,rt{extra and ',visit'}\n" + "".join(
        f"{who},{offer},{choice.strip('-')},{offer}{extra and f',{n}'}\n"
        for n, (who, choices) in enumerate(lists)
        for offer, choice in zip(offers, choices, strict=True)
    )


def test_a_list_is_one_interval_unless_it_switches_twice_or_backwards(load):
    lists = zip("abcdefg", ["110", "000", "111", "101", "011", "1-0", "---"], strict=True)
    trials = load(rows_of(lists), LOTTERY + "[lists]")
    table = trials.table.set_index("subject")
    edges = table.loc[list("abcf"), ["ce_low", "ce_high"]]
    np.testing.assert_array_equal(edges, [(10, 15), (OPEN, 5), (15, OPEN), (5, 15)])
    assert table.loc[["d", "e"], "choice"].tolist() == [1, 0, 1, 0, 1, 1]
    assert table.loc["d", "rt"].tolist() == [5, 10, 15] and np.isnan(table.loc["a", "rt"])
    assert trials.missed().to_dict() == dict.fromkeys("abcdef", 0) | {"g": 1}
    said = " ".join(trials.describe())
    assert "Of 7 lists, 5 became" in said and "2 subjects: d (1), e (1)" in said
    pd.testing.assert_frame_equal(af.read(trials.table).table, trials.table, check_like=True)


def test_the_order_of_a_list_s_rows_does_not_matter(load):
    text = rows_of([("a", "011")], offers=(15, 5, 10))
    assert_intervals(load(text, LOTTERY + "[lists]"), [(10, 15)])


def test_two_lists_of_one_lottery_are_never_merged_by_accident(load):
    text = rows_of([("a", "110"), ("a", "100")], extra="visit")
    with pytest.raises(af.InputError, match=r"lines 5-7.*by = "):
        load(text, LOTTERY + "[lists]")
    trials = load(text, LOTTERY + "[lists]\nby = 'visit'")
    assert_intervals(trials, [(10, 15), (5, 10)])
    assert trials.table["visit"].tolist() == [0, 1]


def test_a_staircase_may_come_back_to_an_offer(load):
    text = rows_of([("a", "1010")], offers=(8, 12, 10, 12))
    assert_intervals(load(text, LOTTERY + "[lists]\nstaircase = true"), [(10, 12)])


@pytest.mark.parametrize(
    ("prize", "choices", "expected"), [(9, "1100", (0.4, 0.7)), (-9, "0001", (0, 0.3))]
)
def test_known_chances_bracket_the_chance_of_the_better_outcome(load, prize, choices, expected):
    rows = zip((0.1, 0.4, 0.7, 1), choices, strict=True)
    text = "subject,ref_p,choice\n" + "".join(f"a,{p},{choice}\n" for p, choice in rows)
    layout = LOTTERY.replace("20", str(prize)) + f"ref_prize = {{ value = {prize} }}\n[lists]"
    assert_intervals(load(text, layout), [expected], "matching")


def test_choices_that_make_no_list_are_said_to(load):
    text = "subject,p,prize,ref_prize,choice\na,0.2,12,4,0\na,0.8,10,4,1\n"
    with pytest.raises(af.InputError, match="is no list"):
        load(text, "[lists]")
    trials = load(text + "a,0.8,10,9,0\n", "[lists]")
    assert len(trials.table) == 2 and "1 choice outside any list" in " ".join(trials.describe())


BISECTION = f"""unpack = ["picks", "offers"]
{LOTTERY.replace("20", "100")}ref_prize = "offers"
choice = {{ from = "picks", recode = {{ urn = 1, sure = 0 }} }}
"""
STEPS = (
    "subject,picks,offers\n"
    'a,"[""urn"",""sure"",""urn""]","[50,75,62]"\nb,"[""sure"",""sure"",""urn""]","[50,25,12]"\n'
)


def test_lists_inside_cells_are_choices_or_the_interval_that_they_bracket(load):
    table = load(STEPS, BISECTION).table
    assert table["choice"].tolist() == [1, 0, 1, 0, 0, 1]
    assert table["ref_prize"].tolist() == [50, 75, 62, 50, 25, 12]
    assert_intervals(load(STEPS, BISECTION + "[lists]"), [(62, 75), (12, 25)])


def test_lists_of_unequal_length_are_named_and_never_paired(load):
    trials = load(STEPS + 'c,"[""urn"",""urn"",""sure""]","[50,75]"\n', BISECTION)
    assert set(trials.table["subject"]) == {"a", "b"}
    assert "study.csv (line 4)" in trials.warnings[0]
    assert trials.record.left_out[0].spans == ((4, 4),)


def test_other_screens_are_dropped_before_lists_are_unpacked(load):
    text = "subject,screen,picks,offers\na,text,hello; you,\na,task,urn; sure,40; 60\n"
    trials = load(text, BISECTION + "[keep]\nscreen = 'task'\noffers = { below = 50 }")
    assert trials.table["ref_prize"].tolist() == [40] and not trials.warnings


@pytest.mark.parametrize(
    "text",
    ['["a b", "c"]', "['a b','c']", 'c("a b", "c")', "a b; c;", "a b|c", "a b,c"],
)
def test_lists_as_programs_and_people_write_them(text):
    assert items_in(text) == ["a b", "c"]


@pytest.mark.parametrize(
    ("text", "items"),
    [
        ("[1.5 2. 3.]", ["1.5", "2.", "3."]),
        ("2,5 5", ["2,5", "5"]),
        ("[1,,3]", ["1", "", "3"]),
        ("[]", []),
    ],
)
def test_lists_of_numbers(text, items):
    assert items_in(text) == items


POSITIONS = """[columns]
p = { from = "@position", divide_by = 10 }
prize = { value = 10 }
ref_prize = { value = 4 }
choice = { from = "pick", recode = { A = 0, B = 1 } }
"""


def test_a_position_counts_each_subject_s_kept_rows_with_the_missed_ones(load):
    text = "subject,phase,pick\n" + "".join(
        f"{who},{row}\n" for row in ("practice,A", "main,A", "main,", "main,B") for who in "ab"
    )
    trials = load(text, POSITIONS + "[drop]\nphase = 'practice'")
    assert trials.table["p_low"].tolist() == [0.1, 0.1, 0.2, 0.2, 0.3, 0.3] and not trials.warnings
    within = load(text, "position_within = 'phase'\n" + POSITIONS)
    assert within.table["p_low"].tolist() == [0.1, 0.1, *trials.table["p_low"]]
    assert "counts to 3 for some, and only to 1" in within.warnings[0]


def test_counting_the_whole_file_is_pointed_out(load):
    text = "subject,pick\n" + "".join(f"s{n // 9},A\n" for n in range(18))
    with pytest.raises(af.InputError, match="use @position"):
        load(text, POSITIONS.replace("@position", "@row"))


def test_a_table_of_problems_beside_the_layout_is_joined_and_not_read_as_trials(save):
    save("study/problems.csv", "n,kind,p,prize\n1,real,0.3,10\n2,filler,0.5,1\n3,real,0.7,30\n")
    save("study/answers.csv", "subject,ce\na,3\na,0.5\na,20\n")
    join = "[join]\nfile = 'problems.csv'\non = { '@position' = 'n' }\n[drop]\nkind = 'filler'"
    table = af.read("study", save("study/layout.toml", join)).table
    assert table[["p_low", "prize", "ce"]].to_numpy().tolist() == [[0.3, 10, 3], [0.7, 30, 20]]


@pytest.mark.parametrize(
    ("problems", "message"),
    [
        ("item,p,prize\n1,0.3,10\n", "line 3.*'2'.*no such problem"),
        ("item,p,prize\n1,0.3,10\n2,0.3,10\n2,0.4,10\n", "lines 3-4.*disagree"),
        ("item,p,prize,ce\n1,0.3,10,1\n", "Both .* have a column 'ce'"),
        ("number,p,prize\n1,0.3,10\n", "Unknown column 'item'"),
    ],
)
def test_a_join_never_guesses(load, save, problems, message):
    save("problems.csv", problems)
    with pytest.raises(af.InputError, match=message):
        load("subject,item,ce\na,1,3\na,2,4\n", "[join]\nfile = 'problems.csv'\non = 'item'")


@pytest.mark.parametrize(
    ("columns", "row", "message"),
    [
        ("ce_low,ce_high", "9,8", "swapped"),
        ("ce_low", "8", "no column 'ce_high'"),
        ("ce_lower,ce_upper", "8,9", "--column ce_low=ce_lower"),
        ("ce_low,ce_high", "800,900", "unit of the prize"),
        ("matching_low,matching_high", "45,50", "divide it by 100"),
        ("ce_low,ce_high,ce", "8,9,12", "outside ce_low to ce_high"),
        ("ce_low,ce_high,matching_p", "8,9,0.5", "only one"),
        ("ce_low,ce_high,list_values", "8,9,2 4 8 16", "not among"),
        ("ce,rounding", "8,50", "at most half"),
    ],
)
def test_bad_intervals_are_refused(load, columns, row, message):
    with pytest.raises(af.InputError, match=message):
        load(f"subject,p,prize,{columns}\na,0.5,20,{row}\n")


def test_an_interval_is_fitted_in_place_of_its_middle(load):
    table = load("subject,p,prize,ce_low,ce_high,ce\na,0.5,20,8,9,8.5\na,0.5,20,,,7\n").table
    np.testing.assert_array_equal(table[["ce", "original_ce"]], [[OPEN, 8.5], [7, 7]])


def test_a_round_responder_among_unrounded_people_needs_few_answers_to_show_it():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"subject": np.repeat(range(20), 6), "p": [0.3, 0.7] * 60})
    table["matching_p"] = table["p"] + rng.normal(0, 0.03, 120) * (table["subject"] > 0)
    assert "steps of 0.1." in " ".join(af.read(table).describe())
    assert "steps of 0.01." in " ".join(af.read(table.round(2)).describe())
    assert (
        len(af.simulate(design=table.drop(columns="subject"), subjects=2, seed=1).trials.table)
        == 240
    )
