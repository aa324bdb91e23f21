"""Renaming, negating, complements and scores in a layout."""

import pytest

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.layouts.layout import BUILT_IN

PLAIN = "[columns]\np.value = 0.5\nref_prize.value = 5\n"
ITEMS = "subject,q1,q2,q3\na,1,2,5\nb,4,-99,2\n"
WIDE = ITEMS.replace("q3", "q3,r_8,r_9").replace(",5\n", ",5,0,1\n").replace(",2\n", ",2,1,1\n")
SCORES = """
total = { sum = "q*", reversed = "q2", range = [1, 5], missing = -99 }
average = { mean = ["q1", "q2", "q3"], reversed = ["q2"], range = [1, 5], missing = -99 }
"""


@pytest.mark.parametrize(("third", "old"), [("r9", "r9"), ("r_8", "r_8 #2")])
def test_a_misnamed_header_is_renamed_before_it_is_stacked(load, third, old):
    layout = f'rename = {{ "{old}" = "r_9" }}\nwide.choice = "r_{{prize}}"\n{PLAIN}'
    trials = load(f"subject,r_8,{third}\na,0,1\n", layout)
    assert trials.table[["prize", "choice"]].to_numpy().tolist() == [[8, 0], [9, 1]]
    with pytest.raises(InputError, match=r"Under \[rename\]: Unknown column"):
        load("subject,r_8\na,0\n", layout)


def test_a_loss_is_negated_on_all_rows_or_on_some(load):
    study = "subject,frame,prize,cost,choice\na,Loss,10,300,1\na,gain,10,0,0\n"
    rules = 'prize.negate.frame = "loss"\nother = { from = "cost", divide_by = 100, negate = true }'
    table = load(study, PLAIN + rules).table
    assert table[["prize", "other"]].astype(str).to_numpy().tolist() == [
        ["-10.0", "-3.0"],
        ["10.0", "0.0"],
    ]


def test_a_negated_price_list_turns_its_interval_round(load):
    rule = 'ce = { from = "row", switch = "row", values = [2, 4, 6], negate = true }'
    table = load("subject,p,prize,row\na,0.5,-10,2\n", f"[columns]\n{rule}").table
    assert table[["ce_low", "ce_high"]].to_numpy().tolist() == [[-4, -2]]


@pytest.mark.parametrize("in_participants", [False, True])
def test_scores(load, save, in_participants):
    people = save("people.csv", ITEMS) if in_participants else None
    study = "subject,r_8,r_9\na,0,1\nb,1,1\n" if in_participants else WIDE
    layout = f'wide.choice = "r_{{prize}}"\n{PLAIN}{SCORES}'
    table = load(study, layout, participants=people).table
    assert table["total"].fillna(-1).tolist() == [1 + 4 + 5] * 2 + [-1] * 2
    assert table["average"].tolist() == pytest.approx([10 / 3] * 2 + [3] * 2)
    assert "q1" not in table


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('{ sum = "q*", range = [1, 5] }', "'q2' is '-99'.*1 to 5"),
        ('{ sum = "q*", reversed = "q2" }', r"range = \[1, 5\]"),
        ('{ sum = "q1", reversed = "q3", range = [1, 5] }', "not among its items"),
        ('{ sum = "item*" }', "looking for the items of total"),
        ('{ sum = "q*", mean = "q*" }', "only one of"),
        ('{ from = "q1", negate = "yes" }', "expected true, or a condition"),
    ],
)
def test_bad_rules(load, rule, message):
    with pytest.raises(InputError, match=message):
        load(WIDE, f'wide.choice = "r_{{prize}}"\n{PLAIN}total = {rule}')


def test_hbayesdm_s_headers_may_have_any_case_and_underscores(load):
    study = "subj_id\tProb\tambig\trewardVar\tREWARD_FIX\tchoice\n007\t0.5\t0\t90\t50\t1\n"
    with pytest.raises(InputError, match="--layout hbayesdm"):
        load(study)
    table = load(study, BUILT_IN["hbayesdm"].read_text()).table
    assert table[["subject", "prize", "ref_prize"]].iloc[0].tolist() == ["007", 90, 50]
