"""Folders as experiments leave them, and a true account of what was read."""

import json
from pathlib import Path

import pytest

import ambiguity_fit as af
from ambiguity_fit.errors import InputError
from ambiguity_fit.tasks.personal import shareable
from ambiguity_fit.tasks.reading import read
from ambiguity_fit.tasks.trials import Trials

HEADER = "subject,p,prize,ref_prize,choice\n"


def run(who, trials=6):
    return HEADER + "".join(f"{who},0.5,{6 + 2 * n},4,{int(n > 1)}\n" for n in range(trials))


@pytest.fixture
def lab(save):
    def folder(**files):
        for name, text in ({"s1_csv": run("s1"), "s2_csv": run("s2")} | files).items():
            save(f"lab/{name.replace('_', '.')}", text)
        return read("lab")

    return folder


def test_empty_and_aborted_runs_are_named_together_and_kept_on_record(lab):
    trials = lab(
        a_csv="subject,welcome.keys\na,space\n",
        b_csv="",
        c_csv="\n",
        d_csv=HEADER,
        e_csv="subject,p,prize,ref_prize\n" + "e,0.5,6,4\n" * 6,
        f_csv=HEADER + "f,,,,\n",
        g_json=json.dumps([{"image": f"{n}.png"} for n in range(20)]),
    )
    assert trials.table["subject"].unique().tolist() == ["s1", "s2"]
    assert trials.record.files == (str(Path("lab/s1.csv")), str(Path("lab/s2.csv")))
    assert trials.warnings == ()
    shared = shareable(trials)
    stored = Trials.restore(shared.task, shared.table, shared.record_json())
    assert (
        "Left out 7 files that gave no trial: a.csv, b.csv, c.csv, d.csv, e.csv, f.csv, g.json."
        in stored.describe()
    )


@pytest.mark.parametrize(
    "text",
    [
        run("x").replace("choice", "picked"),
        run("x", 1).replace("choice", "picked"),
        run("x").replace(HEADER, "who,a,b,c,d\n"),
        run("x").replace("prize,ref", "amount,ref"),
    ],
)
def test_trials_under_other_headers_are_never_taken_for_an_aborted_run(lab, text):
    with pytest.raises(InputError, match=r"lab[/\\]x\.csv"):
        lab(x_csv=text)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (run("x") + 'x,"', b"\0\0\0"),
        (run("x").replace("choice", "a"), run("y").replace("choice", "b")),
        (run("s1", 2), run("s2", 1)),
    ],
    ids=["damaged", "other headers", "begun again"],
)
def test_all_files_at_fault_are_named_at_once(lab, x, y):
    with pytest.raises(InputError, match=r"x\.csv.*y\.csv"):
        lab(x_csv=x, y_csv=y)


def test_a_copy_in_another_format_is_named_and_not_read(lab):
    trials = lab(s1_dta="a copy")
    assert trials.record.notes == ("Did not read 1 other file in lab: s1.dta.",)


def test_a_namesake_of_a_file_with_no_trial_is_not_passed_over_quietly(lab):
    (warning,) = lab(s3_txt="notes\n", s3_json="[]", **{"@db_txt": "a\tb\n" * 9}).warnings
    assert str(Path("lab/s3.json")) in warning


def test_rows_that_lose_only_some_of_their_trials_are_not_called_left_out(load):
    layout = """wide.choice = "r_{prize}"
        drop.prize = [5, 6]
        columns = { p.value = 0.5, ref_prize.value = 5 }"""
    trials = load("subject,r_5,r_6,r_9\na,0,0,1\nb,0,1,1\n", layout)
    said = "Left out 4 of the trials in 2 rows (prize is 5 or 6): study.csv, lines 2-3."
    assert said in trials.describe()


def test_rows_that_another_source_reads_are_not_called_left_out(load):
    layout = """[[source]]
        keep.prize = [6, 8]
        [[source]]
        sheet = "any"
        keep.prize = 10"""
    assert {gap.spans for gap in load(run("a", 4), layout).record.left_out} == {((5, 5),)}


@pytest.mark.slow
def test_a_harmless_remark_stays_out_of_the_verdict_and_words_need_no_model(save):
    from ambiguity_fit.lottery.designs import LOTTERY_DESIGNS
    from ambiguity_fit.reporting.finding import verdict_of

    design = LOTTERY_DESIGNS["levels"]().trials
    table = af.simulate("maxmin", design, subjects=8, seed=1).trials.table
    amounts = ["prize", "other", "ref_prize", "ref_other"]
    words = {size: f"level {size:g}" for size in sorted(set(table[amounts].to_numpy().ravel()))}
    table[amounts] = table[amounts].map(words.get)
    trials = af.read(table, outcomes=list(words.values()), ignore="absent")
    fit = af.fit(trials, "maxmin", seed=1)
    assert "value" in set(fit.group()["parameter"])
    assert "There is no column 'absent' to ignore." in fit.checks.messages
    assert "absent" not in str(verdict_of(fit)) and "checking" not in verdict_of(fit).headline
