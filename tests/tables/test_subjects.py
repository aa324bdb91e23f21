"""Who is who: ids, several files, folders, the participants table and exclusions."""

from pathlib import Path

import pandas as pd
import pytest

from ambiguity_fit.errors import InputError
from ambiguity_fit.tables.record import Exclusion
from ambiguity_fit.tasks.reading import read
from ambiguity_fit.tasks.trials import Trials

HEADER = "subject,p,prize,ref_prize,choice\n"
NO_ID = "p,prize,ref_prize,choice\n0.5,{},5,1\n"


def study(*ids, prize=10, choice=1):
    return HEADER + "".join(f"{subject},0.5,{prize},5,{choice}\n" for subject in ids)


def test_ids_that_nearly_match_stay_apart_and_are_named(load):
    trials = load({"a.csv": study("007", "Ann"), "b.csv": study("7", "ann", prize=8)})
    assert trials.table["subject"].tolist() == ["007", "Ann", "7", "ann"]
    assert "'007' and '7', 'Ann' and 'ann'" in trials.warnings[0]


def test_a_blank_id_is_refused(load):
    with pytest.raises(InputError, match="line 3: column 'subject' is blank"):
        load(study("a", ""))


def test_the_same_file_twice(save):
    path = save("lab/a.csv", study("a"))
    with pytest.raises(InputError, match="given twice"):
        read([path, Path("lab").absolute()])


def test_a_copy_under_another_name(load):
    with pytest.raises(InputError, match=r"'a' is in both a\.csv and b\.csv.*the same answers"):
        load({"a.csv": study("a"), "b.csv": study("a")})
    files = dict.fromkeys(["a.csv", "b.csv"], NO_ID.format(10))
    assert "a.csv and b.csv are identical" in load(files, columns={"subject": "@file"}).warnings[0]


def test_one_id_in_two_files_that_disagree(load):
    files = {"a.csv": study("a"), "b.csv": study("a", choice=0)}
    with pytest.raises(InputError, match=r"different answers.*--column run=@run"):
        load(files)
    assert load(files, columns={"run": "@file"}).table["run"].tolist() == ["a", "b"]


def test_two_tasks_join_by_id_and_disagreeing_traits_are_named(load):
    text = "subject,p,prize,ref_prize,choice,age\na,0.5,{},5,1,{}\n"
    trials = load({"a.csv": text.format(10, 30), "b.csv": text.format(8, 61)})
    assert "Joined the trials of 1 subject from more than one file, by id." in trials.record.notes
    assert "Files disagree about the age of 'a'" in trials.warnings[0]


def test_row_numbers_never_join_two_files(load):
    files = {"a.csv": NO_ID.format(10), "b.csv": NO_ID.format(8)}
    with pytest.raises(InputError, match="never matched by position"):
        load(files, columns={"subject": "@row"})


def test_a_file_of_several_people_is_not_read_as_one(load):
    text = study("a", "a", "b", "b").replace("subject", "ppt")
    with pytest.raises(InputError, match="--column subject=ppt"):
        load(text, columns={"subject": "@file"})


def test_pasted_trials_are_named_but_designed_repeats_are_not(load):
    header = HEADER.replace("\n", ",rt\n")
    trials = "a,0.5,10,5,1,0.71\na,0.5,8,5,0,0.93\n"
    assert "lines 4-5: these rows repeat" in load(header + trials * 2).warnings[0]
    assert load(header + trials + trials.replace("\n", "5\n")).warnings == ()
    assert load(study("a", "a", "a")).warnings == ()


def test_a_file_that_lacks_a_column_of_the_others_is_named(load):
    fuller = "subject,p,prize,ref_prize,ref_p,choice\nb,0.5,10,5,0.5,1\n"
    assert "a.csv lacks 'ref_p'" in load({"a.csv": study("a"), "b.csv": fuller}).warnings[0]


def test_a_folder_names_what_it_did_not_read(save):
    save("lab/participants 1-9.csv", study("a"))
    save("lab/later/b.TXT", study("b"))
    for name in ("README.txt", "c.log", ".hidden.csv", "~$open.xlsx"):
        save(f"lab/{name}", "no trials")
    trials = read("lab")
    assert sorted(trials.table["subject"]) == ["a", "b"]
    assert trials.record.notes == ("Did not read 2 other files in lab: README.txt, c.log.",)


def test_a_link_to_data_that_were_not_fetched_is_refused(save, link):
    save("lab/a.csv", study("a"))
    link("lab/b.csv", "elsewhere.csv")
    with pytest.raises(InputError, match=r"lead to no file: lab[/\\]b\.csv"):
        read("lab")


def test_bids_names_give_subject_and_session_and_derivatives_are_not_read(save):
    text = NO_ID.format(10).replace(",", "\t")
    save("bids/dataset_description.json", "{}")
    for folder, session in [("", "pre"), ("", "post"), ("derivatives/", "pre")]:
        name = f"sub-01/ses-{session}/beh/sub-01_ses-{session}_task-bet_beh.tsv"
        save(f"bids/{folder}{name}", text)
    table = read("bids").table
    assert table[["subject", "session"]].to_numpy().tolist() == [["01", "post"], ["01", "pre"]]


def test_participants_join_by_id_and_unmatched_ids_are_named(load, save):
    people = save("people.csv", "ID;Age\n7;20,5\nz;1\nNA;30\n007;40\n")
    trials = load(study("007", "7", "NA", "b"), participants=people)
    assert trials.table["Age"].fillna(-1).tolist() == [40, 20.5, 30, -1]
    assert "In people.csv but without trials: z." in trials.record.notes
    assert "whose columns from it are blank: b." in trials.warnings[0]


def test_participants_as_a_dataframe(load):
    people = pd.DataFrame({"subject": [2, 1], "group": ["x", "y"]})
    assert load(study(1, 2), participants=people).table["group"].tolist() == ["y", "x"]


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ("age,group\n20,x\n", "needs a column of ids"),
        ("subject,age\n7,20\n", "007 is not 7"),
        ("subject,age\n007,20\n007,21\n", "lines 2-3.*disagree"),
        ("subject,prize\n007,20\n", "belongs with the trials"),
    ],
)
def test_wrong_participants(load, save, people, message):
    with pytest.raises(InputError, match=message):
        load(study("007"), participants=save("people.csv", people))


# A lottery for 5 is dominated by a sure 5, and a 50% chance of 5 by one of 60% to 90%.
FLAWED = """\
subject,p_low,p_high,prize,ref_prize,ref_p,catch_answer,choice
sound,0.5,0.5,5,5,1,,0
sound,0.6,0.9,5,5,0.5,,1
sound,0.2,0.9,5,5,0.5,,0
sound,0.5,0.5,90,5,1,1,1
absent,0.5,0.5,5,5,1,,0
absent,0.5,0.5,90,5,1,1,
careless,0.5,0.5,5,5,1,,0
careless,0.6,0.9,5,5,0.5,,0
careless,0.2,0.9,5,5,0.5,,1
asleep,0.5,0.5,90,5,1,1,0
asleep,0.5,0.5,90,5,1,1,1
"""


@pytest.mark.parametrize(
    ("rule", "who"), [("missed", "absent"), ("dominated", "careless"), ("catch", "asleep")]
)
def test_exclusion_rules(load, rule, who):
    trials = load(FLAWED, f"[exclude]\n{rule} = 0.4")
    assert trials.record.excluded == (Exclusion(who, rule, 0.5, 0.4),)
    assert set(trials.table["subject"]) == {"sound", "absent", "careless", "asleep"} - {who}
    restored = Trials.restore(trials.task, trials.table, trials.record_json())
    assert restored.record == trials.record
    assert any(line.startswith(f"Excluded subject {who}") for line in restored.describe())
    at_the_limit = load(FLAWED, f"[exclude]\n{rule} = 0.4", exclude={rule: 0.5})
    assert len(at_the_limit.table) == 11


def test_nobody_is_excluded_by_default(load):
    assert len(load(FLAWED).table) == 11


@pytest.mark.parametrize(
    ("exclude", "message"),
    [
        ({"mised": 0.2}, "Did you mean 'missed'"),
        ({"missed": 20}, "share from 0 to below 1"),
        ({"catch": 0.2}, "catch_answer"),
        ({"dominated": 0.2}, "exclude every subject"),
    ],
)
def test_wrong_exclusions(load, exclude, message):
    with pytest.raises(InputError, match=message):
        load(study("a", prize=5), exclude=exclude)
