"""What may describe a person stays out of results and of starter layouts."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.tasks.personal import shareable
from ambiguity_fit.tasks.starter.layout_text import starter_layout

N = 12
PEOPLE = pd.DataFrame(
    {
        "subject": range(N),
        "Gruppe": ["krank", "gesund"] * (N // 2),
        "Vorname": [f"Vorname{letter}" for letter in "abcdefghijkl"],
        "Alter": 20 + np.arange(N) // 2,
        "Geburt": [f"1990-01-{day + 1:02}" for day in range(N)],
        "Labor": "192.0.2.7",
        "Diagnose": ["keine"] * (N - 1) + ["selten"],
        "postcode": [1011, 1012] * (N // 2),
    }
)


def study(people=PEOPLE):
    rng = np.random.default_rng(1)
    trials = pd.DataFrame(
        {"Termin": np.repeat([1, 2], 12), "Bild": [f"b{n}.png" for n in range(24)]}
    )
    table = people.merge(trials, how="cross").assign(p=0.5, ambiguity=0.5)
    by_visit = table["subject"] * 2 + table["Termin"]
    return table.assign(
        matching_p=rng.random(len(table)),
        Zeit=rng.random(len(table)),
        Taste=np.where(table.index == 5, 9, rng.integers(1, 3, len(table))),
        Gewicht=60 + by_visit,
        Rechner=[f"2001:db8::{own}" for own in by_visit],
        Kommentar=np.where(table.index == 3, "ich wohne nebenan", None),
    )


def carried(trials):
    return list(trials.table.columns.drop(["subject", "p_low", "p_high", "matching_p"]))


def test_columns_are_judged_by_their_shape():
    trials = shareable(af.read(study()))
    assert carried(trials) == ["Gruppe", "Termin", "Bild", "Zeit", "Taste"]
    assert "Vorname, Alter, Geburt" in " ".join(trials.describe())


def test_what_the_model_uses_or_the_user_names_is_kept_for_good():
    trials = shareable(af.read(study()), ["Alter"], ["geburt"])
    assert carried(shareable(trials, ["Alter"]))[:3] == ["Gruppe", "Alter", "Geburt"]
    with pytest.raises(af.InputError, match="Did you mean 'Geburt'"):
        shareable(af.read(study()), carry="Gebrut")


def test_one_person_alone_shares_nothing_but_the_scan():
    trials = shareable(af.read(study(PEOPLE.head(1)).assign(run=1, task="bets")))
    assert {"run", "task", "Zeit"} <= set(carried(trials))
    assert set(carried(trials)).isdisjoint([*PEOPLE, "Rechner", "Kommentar"])


def test_ids_that_are_addresses_are_pointed_out():
    table = study().assign(subject=lambda own: own["Vorname"] + "@example.org")
    assert "look like e-mail" in shareable(af.read(table)).warnings[0]


def test_ignore_reaches_the_participants_and_takes_wildcards_in_wide_files(load, save):
    people = save("people.csv", "subject,name,email,age\na,Ann,ann@example.org,30\n")
    layout = """ignore = ["Location*", "IPAdress"]
        wide = { matching_p = "amb_{ambiguity}" }
        columns = { p = { value = 0.5 }, ambiguity = { divide_by = 100 } }"""
    text = "subject,IPAddress,LocationLatitude,amb_50,amb_80\na,x,1,0.4,0.3\n"
    trials = load(text, layout, participants=people, ignore=["email", "name"])
    assert carried(trials) == ["IPAddress", "age"]
    assert trials.warnings == ("There is no column 'IPAdress' to ignore.",)


@pytest.mark.parametrize("ids", ["subject", "Proband"])
def test_a_starter_copies_nothing_about_a_person(ids, save):
    path = save("study.csv", study().rename(columns={"subject": ids}).to_csv(index=False))
    text = starter_layout([path])
    assert not [
        own for own in ("Vornamea", "1990", "192.0", "selten", "db8", "nebenan") if own in text
    ]
    assert '"gesund", "krank"' in text


def test_a_starter_knows_a_survey_s_extra_header_rows(save):
    rows = [
        "IPAddress,1_bet",
        "IP Address,Which?",
        '"{""ImportId"":""ip""}","{""ImportId"":""Q1""}"',
    ]
    text = starter_layout([save("survey.csv", "\n".join([*rows, "192.0.2.1,1", "192.0.2.2,0"]))])
    assert "\nextra_header_rows = 2" in text and "192.0" not in text and '1_bet: "0", "1"' in text


@pytest.mark.parametrize(
    ("name", "patterns"),
    [
        ("sub-{}_task-{}_beh.tsv", ['"*_task-amb_*"', '"*_task-memory_*"']),
        ("{}_{}.tsv", ['"*amb*"', '"*memory*"']),
    ],
)
def test_a_starter_s_patterns_hold_no_piece_of_an_id(name, patterns, save):
    for who in ("8c49a8c24d42", "f5059be3cecb"):
        save("lab/" + name.format(who, "amb"), "p\tchoice\n0.5\t1\n")
        save("lab/" + name.format(who, "memory"), "item\tscore\n1\t2\n")
    text = starter_layout([save("lab/README.txt", "").parent])
    assert [line for line in text.splitlines() if line.startswith("files")] == [
        f"files = [{own}]" for own in patterns
    ]
    assert "8c4" not in text and "cecb" not in text


def test_a_starter_leaves_open_whether_0_and_1_are_a_width(save):
    text = starter_layout([save("a.csv", "subject,p,ambiguity,choice\na,0.5,0,1\na,0.5,1,0\n")])
    assert "\nambiguity =" not in text and "only a flag" in text
