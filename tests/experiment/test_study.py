"""Writing a study's folder."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.lottery.columns import COLUMNS
from ambiguity_fit.lottery.designs import LOTTERY_DESIGNS

SCREENS = Path(__file__).with_name("screens")


def study_in(folder):
    page = (folder / "index.html").read_text("utf-8")
    return json.loads(re.search('type="application/json">(.*?)</script>', page)[1])


@pytest.mark.parametrize(
    "design",
    [k for k in LOTTERY_DESIGNS if k not in ("natural-events", "ellsberg", "three-outcomes")],
)
def test_every_built_in_design_becomes_a_study(design, tmp_path):
    af.write_experiment(design, tmp_path)
    assert len(study_in(tmp_path)["trials"]) == len(LOTTERY_DESIGNS[design]().trials)


def test_the_folder_s_settings_are_used_and_never_lost(tmp_path, capsys):
    command, own = (
        ["experiment", "--design", "mixed-signs", "--out", str(tmp_path)],
        tmp_path / "settings.toml",
    )
    assert main(command) == 0
    assert "of $0.00 to $52.00" in capsys.readouterr().out  # the endowment covers a loss of 20
    own.write_text(edited := own.read_text("utf-8").replace("Continue", "Weiter"), "utf-8")
    name = study_in(tmp_path)["name"]
    assert main(command) == 0
    assert study_in(tmp_path)["settings"]["text"]["next"] == "Weiter"
    assert study_in(tmp_path)["name"] == name  # so that participants keep their progress
    (other := tmp_path / "other.toml").write_text("practice = 0")
    assert main([*command, "--settings", str(other)]) == 2
    assert own.read_text("utf-8") == edited


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("practise = 2", "Did you mean 'practice'"),
        ("practice = 1.5", "whole number from 0 to 20"),
        ('shuffle = "no"', "true or false"),
        ('money = "EUR"', "with {amount} in it"),
        ('text = "hello"', "must be a table"),
        ('[text]\nprogress = "{n} of {trials}"', "has {n}, but can use {number}, {trials}"),
        ('[data]\ncompletion_url = "javascript:alert(1)"', "https:// address"),
        ('[colours]\nblue = { fill = "url(x)" }', "a colour such as"),
        ('[colours]\npink = { fill = "#f0a" }', "colours.pink needs a name"),
        ("[urns]\nZ = { belief_a = 2 }", "Unknown urn 'Z'"),
        ('[ids]\nkeep = ["prize"]', "a column of the results already"),
        ('[data]\nsave = "https://lab.example/{filename}"', "has {filename}, which is never"),
        ('[data]\nsave = "https://lab.example/{{file}}"', "has {{file}}, which is never"),
        ('[data]\nsave = "https://lab.example/%7Bfile%7D"', "Write {file}"),
        ('[data]\ncompletion_url = "https://lab.example/?id={id}"', "has {id}, which is never"),
        ('[data]\nsave = "https://pipe.jspsych.org/api/data/"', "DataPipe needs the experiment ID"),
        ('[data]\ndatapipe_id = "abc"', 'is "download" and not "datapipe"'),
        ('[data]\nsave = "https://script.google.com/macros/s/x/exec"', "cannot receive"),
        ('[text]\noutcome = "bei {colour}"', "text.outcome needs {amount}"),
        ('[text]\nbonus = "Danke."', "text.bonus needs {bonus}"),
        ('picture = "urn"', "cannot show the chance 0.666667"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(text, message, tmp_path):
    (settings := tmp_path / "lab.toml").write_text(text)
    with pytest.raises(af.InputError, match=re.escape(message)):
        af.write_experiment("three-events", tmp_path / "study", settings=settings)
    assert not (tmp_path / "study").exists()


def test_bad_arguments_are_refused(tmp_path, grid):
    lists = grid.assign(subject=["a", "b"] * 30)
    for design, options, message in [
        ("levy", {"adaptive": 10}, "needs both --adaptive"),
        ("levy", {"jspsych": tmp_path}, "npm install jspsych@8"),
        (lists, {}, "different lists for its 2 subjects"),
    ]:
        with pytest.raises(af.InputError, match=message):
            af.write_experiment(design, tmp_path, **options)


def test_one_person_s_file_as_the_design_passes_on_only_its_trials(grid, tmp_path):
    theirs = grid.assign(subject="p1", session_id="s-old", age=41, rt=range(60), choice=1)
    said = af.write_experiment(theirs.assign(Block=[1, 2] * 30, event=["a", "b"] * 30), tmp_path)
    study = study_in(tmp_path)
    assert set(study["columns"]) - {*COLUMNS, "response"} == {"block"}
    assert "SESSION_ID" in study["keep"] and "never shown to participants: event." in said


def test_labels_get_their_own_colours_and_samples_follow_the_belief(tmp_path):
    urns = {"urn": ["A", "A", "B", "B"], "bet_on": ["Yellow", "red", "up", "down"]}
    design = pd.DataFrame(urns).assign(p_low=0, p_high=1)
    (tmp_path / "settings.toml").write_text("[urns]\nA = { belief_a = 2, samples = 4 }")
    assert "'down' is shown as blue" in af.write_experiment(design, tmp_path)
    _, a, b = study_in(tmp_path)["urns"]
    shown = [(colour["label"], colour["name"]) for colour in a["colours"] + b["colours"]]
    assert shown == [("Yellow", "yellow"), ("red", "red"), ("down", "blue"), ("up", "red")]
    assert a["samples"] == [round((eighths / 8) ** 0.5, 2) for eighths in (1, 3, 5, 7)]


def test_the_bundle_holds_nothing_about_the_people_of_the_fit(clinic_fit, tmp_path):
    def bundle(name):
        af.write_experiment("levy", tmp_path / name, adaptive=10, population=fit)
        return [
            (tmp_path / name / file).read_bytes() for file in ("index.html", "adaptive_session.py")
        ]

    clinic_fit.save(tmp_path / "fit.nc")
    fit = af.load(tmp_path / "fit.nc")
    first = bundle("first")
    for variable in fit.trace["posterior"].data_vars.values():
        if "subject" in variable.dims:
            variable.values[...] = 0.5
    assert (fit.sampled()["rho"] == 0.5).all() and bundle("second") == first
    assert not any(text in file for file in first for text in (b'"p17"', b"Zo\\u00eb", b"patient"))
    af.write_experiment("levy", tmp_path / "first")
    assert not (tmp_path / "first" / "adaptive_session.py").exists()


def test_the_closing_advice_can_be_followed(tmp_path):
    (tmp_path / "lab.toml").write_text("practice = 1")
    for practice in (1, 3):
        said = af.write_experiment("levy", tmp_path / "study", settings=tmp_path / "lab.toml")
        assert study_in(tmp_path / "study")["settings"]["practice"] == practice
        Path(re.search("edit (.*) and run this again", said)[1]).write_text("practice = 3")


def test_what_a_translation_leaves_in_english_is_listed(tmp_path):
    def left(text):
        (tmp_path / "settings.toml").write_text(text, "utf-8")
        found = re.search("Still in English: (.*). Their", af.write_experiment("levy", tmp_path))
        return found and found[1]

    german = (SCREENS / "german.toml").read_text("utf-8")
    assert left(german) is None and left('[text]\nnext = "Go on"') is None
    partly = re.sub("(?m)^(next|red) = .*", "", german)
    assert left(partly) == left(partly.replace('language = "de"', "")) == "next, colours.red"


def test_the_promised_range_has_only_what_can_be_paid(tmp_path):
    assert "of $4.00 to $20.00" in af.write_experiment(SCREENS / "minmax.csv", tmp_path)
    said = af.write_experiment(SCREENS / "oddstep.csv", tmp_path)
    assert "in steps of 5, so it has steps of 2.5" in said and "of 0.05" not in said


@pytest.mark.parametrize(
    "design",
    [
        "p,prize,sure\n0.5,20,5",
        "prob,amount,ref_prize\n0.5,20,5",
        "p_low,p_high,prize,ref_prize\n25,75,20,5",
        "p_low,p_high,prize,ref_prize\n0.2,0.7,20,5\n0.2,,20,5",
        "p_low,p_high,prize,ref_prize\n0.2,0.7,high,low",
        "p_low,p_high,prize,ref_prize\n0.2,0.7,$20,5 EUR",
        "p_low,p_high,prize,ref_prize,ref_source\n0.2,0.7,20,5,a",
        "p_low,p_high,prize,ref_prize,draws,hits\n0.2,0.7,20,5,4,0.5",
        "p_low,p_high,prize,rounding\n0.2,0.7,20,15",
        "prize,ref_prize\n20,5",
        "p_low,p_high,prise,ref_prize\n0.2,0.7,20,5",
    ],
)
def test_a_design_s_error_advises_no_option_that_the_command_lacks(design, tmp_path):
    (tmp_path / "design.csv").write_text(design)
    with pytest.raises(af.InputError) as error:
        af.write_experiment(tmp_path / "design.csv", tmp_path / "study")
    assert not re.search("--[a-z]|layout", str(error.value).replace(str(tmp_path), ""))
