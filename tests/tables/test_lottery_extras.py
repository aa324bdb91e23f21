"""Draws, masked references and outcomes that are words."""

import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.lottery.answers import dominated
from ambiguity_fit.model.observations import observations
from ambiguity_fit.model.planning import planned
from ambiguity_fit.model.resolving.formulas import parameters_on

PLAIN = {"subject": ["a", "b"], "p_low": 0, "p_high": 1, "prize": 20, "ref_prize": 5, "choice": 1}
MASKED = {"ref_p_low": 0.2, "ref_p_high": 0.8}
WORDS = ["none", "Slight relief", "cure"]
WORDED = {"prize": ["cure", " slight  RELIEF"], "other": "none", "ref_prize": "Slight relief"}


def read(columns, **options):
    return af.read(pd.DataFrame(PLAIN | columns), **options)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"draws": 3}, "no column 'hits'"),
        ({"hits": 1}, "no column 'draws'"),
        ({"draws": 3, "hits": [1, None]}, "row 1: column 'hits' is blank"),
        ({"draws": 3, "hits": 4}, "more than 'draws'"),
        ({"draws": 3, "hits": 0.5}, "whole number"),
        ({"draws": 0, "hits": -1}, "list it under `missing`"),
        ({"draws": 1001, "hits": 1}, "from 0 to 1,000"),
        ({"NumDraws": 3}, "--column draws=NumDraws"),
        ({"ref_draws": 3}, "Only draws from the lottery's urn"),
        ({"ref_p_low": 0.2}, "no column 'ref_p_high'"),
        ({"ref_p_low": 0.8, "ref_p_high": 0.2}, "swapped"),
        ({"ref_p_low": 20, "ref_p_high": 80}, "percent"),
        ({"ref_p_low": [0.2, None], "ref_p_high": [0.8, None]}, "Each trial needs it"),
        ({"ref_p_lo": 0.2, "ref_p_hi": 0.8}, "--column ref_p_low=ref_p_lo"),
        ({"ref_ambiguity": 0.5}, "as ref_p_low and ref_p_high"),
        ({"ref_urn": "A"}, "no column 'ref_p_low'"),
        (MASKED | {"ref_p": 1}, "not the middle"),
        (MASKED | {"urn": "A"}, "no column 'ref_urn'"),
        (MASKED | {"bet_on": ["red", "blue"], "ref_bet_on": "green"}, "3 colours"),
        (WORDED, "give their order"),
    ],
)
def test_what_would_be_misread_is_refused(columns, message):
    with pytest.raises(af.InputError, match=message):
        read(columns)


def test_a_blank_is_no_draws_and_the_report_counts_the_rest():
    trials = read({"draws": [4, None], "hits": [3, None]})
    assert trials.table[["draws", "hits"]].to_numpy().tolist() == [[4, 3], [0, 0]]
    assert "Up to 4 draws were seen on 1 masked trial, and 75.0% were hits." in trials.describe()


def test_known_and_masked_references_mix_and_read_back():
    trials = read({"ref_p": [None, 1], "ref_p_low": [0.2, None], "ref_p_high": [0.6, None]})
    edges = trials.table[["ref_p_low", "ref_p", "ref_p_high"]]
    assert edges.to_numpy().tolist() == [[0.2, 0.4, 0.6], [1, 1, 1]]
    pd.testing.assert_frame_equal(af.read(trials.table).table, trials.table)


def test_both_options_spell_an_urn_one_way():
    trials = read(MASKED | {"urn": "Left", "ref_urn": ["left", "Right"]})
    assert observations(trials)["ref_urn"].cat.categories.tolist() == ["Right", "left"]


def test_a_masked_reference_dominates_only_if_it_does_at_every_chance():
    edges = {"p_high": 0.5, "ref_prize": 20, "ref_p_low": [0.6, 0.4], "ref_p_high": 1}
    assert dominated(read(edges).table).fillna(-1).tolist() == [1, -1]


def test_words_keep_the_user_s_spelling_and_order():
    trials = read(WORDED, outcomes=WORDS)
    assert trials.table["prize"].tolist() == ["cure", "Slight relief"]
    assert "against a sure Slight relief" in " ".join(trials.describe())
    pd.testing.assert_frame_equal(af.read(trials.table).table, trials.table)
    plan, _ = planned(af.Model("maxmin"), trials)
    assert list(plan.options["levels"]) == WORDS and "step_1" in plan.terms
    assert "step_1" in parameters_on(plan, af.Model("maxmin"))
    with pytest.raises(af.InputError, match='utility = "levels"'):
        planned(af.Model("maxmin", options={"utility": "power"}), trials)


def test_a_design_file_gives_the_order_of_its_words_and_so_do_the_simulated_trials(save):
    design = pd.DataFrame(PLAIN | WORDED).drop(columns=["subject", "choice"])
    path = save("design.csv", design.assign(outcomes=" < ".join(WORDS)).to_csv(index=False))
    assert (
        main(
            ["simulate", "--design", str(path), "--subjects", "3", "--seed", "1", "--out", "study"]
        )
        == 0
    )
    prizes = af.read("study/trials.csv").table["prize"]
    assert prizes.tolist() == ["cure", "Slight relief"] * 3
    assert prizes.cat.categories.tolist() == WORDS


def test_a_layout_and_the_command_line_give_the_same_order(tmp_path, capsys):
    data, layout = tmp_path / "data.csv", tmp_path / "layout.toml"
    pd.DataFrame(PLAIN | WORDED | {"prize": [25, 5]}).drop(columns="other").to_csv(
        data, index=False
    )
    layout.write_text(
        f"outcomes = {WORDS}\n[columns]\nother = {{ value = 'none' }}\n"
        "prize = { recode = { 25 = 'cure', 5 = 'slight relief' } }"
    )
    assert main(["tidy", str(data), "--layout", str(layout)]) == 0
    data.write_text(printed := capsys.readouterr().out)
    assert "cure,none,Slight relief" in printed
    assert main(["tidy", str(data), "--outcomes", " < ".join(WORDS)]) == 0
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize(
    ("columns", "outcomes", "message"),
    [
        (WORDED, WORDS[:2], "'cure'. That is not among the outcomes"),
        (WORDED | {"ref_prize": 1}, WORDS, "not among the outcomes"),
        ({"prize": "cure", "ref_prize": "none"}, WORDS, "no column 'other'"),
        (WORDED | {"ref_p": 0.5}, WORDS, "no column 'ref_other'"),
        (WORDED | {"choice": None, "ce": 1}, WORDS, "needs outcomes that are amounts"),
        (WORDED, [*WORDS, "Cure"], "different words"),
        (WORDED, "none, relief, cure", "from worst to best"),
    ],
)
def test_words_are_never_guessed(columns, outcomes, message):
    with pytest.raises(af.InputError, match=message):
        read(columns, outcomes=outcomes)


def test_a_layout_may_make_columns_of_its_own_with_names_like_these(tmp_path):
    (tmp_path / "layout.toml").write_text('[columns]\nhit = "x"\ndrawn = "x"\nreturn = "x"')
    assert read({"x": 1}, layout=tmp_path / "layout.toml").table["hit"].tolist() == [1, 1]
