"""`tidy` and `layout` as a user runs them, and the examples in their docs."""

import csv
import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from ambiguity_fit.cli.main import main
from ambiguity_fit.tables.layouts.layout import Condition, Layout, Rule

ROOT = Path(__file__).parents[2]
CHOICES = "subject,p_low,p_high,prize,ref_prize,choice\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in an empty folder, on the text of study.csv and layout.toml."""
    monkeypatch.chdir(tmp_path)

    def command(line, study="", layout=""):
        Path("study.csv").write_text(study, encoding="utf-8")
        Path("layout.toml").write_text(layout, encoding="utf-8")
        return main(shlex.split(line)), *capsys.readouterr()

    return command


BAD_DATA = {
    "missing column": (
        "subject,p,ref_prize,choice\na,0.5,5,1\n",
        ["study.csv has no column 'prize'", "--column prize=YOURS", "--set prize=VALUE"],
    ),
    "misspelt column": (
        "subject,p,prise,ref_prize,choice\na,0.5,10,5,1\n",
        ["no column 'prize'", "--column prize=prise"],
    ),
    "misspelt optional column": (
        "subject,p,ambiguty,prize,ref_prize,choice\na,0.5,0.5,10,5,1\n",
        ["--column ambiguity=ambiguty"],
    ),
    "edges reversed": (
        CHOICES + "a,0,1,10,5,1\na,0.75,0.25,10,5,1\n",
        ["study.csv, line 3", "'p_low' is 0.75", "swapped"],
    ),
    "edges in percent": (
        CHOICES + "a,25,75,10,5,1\na,13,87,10,5,1\n",
        ["lines 2-3", "'p_low' is 25, 13", "divide_by = 100"],
    ),
    "choices coded 1 and 2": (
        CHOICES + "a,0,1,10,5,2\na,0,1,10,5,1\na,0,1,10,5,2\n",
        ["lines 2, 4", "'choice' is 2", "recode = { 1 = 1, 2 = 0 }"],
    ),
    "no reference option": (
        "subject,p,prize,choice\na,0.5,10,1\n",
        ["no column 'ref_prize'", "--set ref_prize=5", "--set ref_p=0.5"],
    ),
    "certainty equivalents as shares": (
        "subject,p,prize,ce\na,0.5,10,0.45\na,0.75,10,0.7\n",
        ["lines 2-3", "'ce' is 0.45, 0.7", "prize reaches 10", "unit of the prize"],
    ),
    "certainty equivalents in cents": (
        "subject,p,prize,ce\na,0.5,10,450\n",
        ["line 2", "'ce' is 450", "unit of the prize"],
    ),
    "text for a number": (
        CHOICES + "a,0,1,ten,5,1\n",
        ["line 2", "'prize' is 'ten'", "not a number"],
    ),
    "blank prize": (CHOICES + "a,0,1,,5,1\n", ["line 2", "'prize' is blank", "Fill it in"]),
}


@pytest.mark.parametrize(("study", "phrases"), BAD_DATA.values(), ids=BAD_DATA)
def test_bad_data_are_refused_with_the_place_and_the_fix(run, study, phrases):
    status, out, err = run("tidy study.csv", study)
    assert (status, out) == (2, "")
    assert [phrase for phrase in phrases if phrase not in err] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "one or more files"),
        ("absent.csv", "no file or folder absent.csv"),
        ("study.csv study.csv", "given twice"),
        ("study.csv --colum p=x", "--colum"),
        ("study.csv --column subject", "as in subject=sub"),
        ("study.csv --set ref_prise=5", "Did you mean 'ref_prize'"),
        ("study.csv --set other=1 --set other=2", "gives other twice"),
        ("study.csv --layout hbayes", "Did you mean 'hbayesdm'"),
        ("study.csv --layout absent.toml", "Cannot read absent.toml"),
        ("study.csv --participants absent.csv", "Cannot read absent.csv"),
        ("study.csv --exclude missed=many", "needs a plain number"),
    ],
)
def test_bad_options(run, arguments, message):
    status, out, err = run(f"tidy {arguments}", CHOICES + "a,0,1,10,5,1\n")
    assert (status, out) == (2, "")
    assert message in err


def test_missed_trials_are_counted_and_a_blank_elsewhere_drops_nothing(run):
    study = "who,p,prize,choice,rt\na,.5,9,1,\na,.5,8,,2\nb,.5,9,NA,\nb,.5,8,,\nb,.5,7,0,\n"
    status, out, err = run("tidy study.csv --column subject=who --set ref_prize=5", study)
    assert status == 0
    assert [row["choice"] for row in csv.DictReader(io.StringIO(out))] == ["1.0", "", "", "", "0.0"]
    assert "5 lottery trials of 2 subjects" in err
    assert "3 missed trials, kept but not fitted: b (2), a (1)." in err


def test_masks_and_rows_left_out_are_reported(run):
    study = CHOICES + "a,0,1,10,5,1\na,0.25,0.75,10,5,1\na,0.5,0.5,10,5,0\npilot,0,1,10,5,1\n"
    _, _, err = run("tidy study.csv --layout layout.toml", study, 'drop.subject = "pilot"')
    assert "2 masks on 2 trials (0-1, 0.25-0.75), and a known chance on 1." in err
    assert "Left out 1 row (subject is pilot): study.csv, line 5." in err


@pytest.mark.slow
def test_a_real_process_keeps_ids_in_any_locale_and_prints_no_traceback(tmp_path):
    def tidy(study):
        (tmp_path / "study.csv").write_text(study, encoding="utf-8")
        command = [Path(sys.executable).with_name("ambiguity-fit"), "tidy", tmp_path / "study.csv"]
        ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
        return subprocess.run(command, capture_output=True, encoding="utf-8", env=ascii_only)

    ids = ["007", "7", "NA", "1e3", "Zoë"]
    done = tidy(CHOICES + "".join(f"{subject},0,1,10,5,1\n" for subject in ids))
    assert [row["subject"] for row in csv.DictReader(io.StringIO(done.stdout))] == ids
    refused = tidy(CHOICES + "a,0,1,10,5,2\n")
    assert refused.returncode == 2
    assert refused.stderr.startswith("Error: ") and refused.stderr.count("\n") == 1


def test_a_pipe_that_closes_early_is_no_error(tmp_path):
    (tmp_path / "study.csv").write_text(CHOICES + "a,0,1,10,5,1\na,0,1,6,5,0\n" * 10_000)
    code = "import sys; from ambiguity_fit.cli.main import main; sys.exit(main())"
    command, pipe = [sys.executable, "-c", code, "tidy", tmp_path / "study.csv"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as run:
        assert run.stdout.readline().startswith(b"subject")
        run.stdout.close()
        assert b"Error" not in run.stderr.read() and run.wait() == 0


def test_a_starter_layout_guesses_nothing_and_works_once_completed(run):
    study = "ppt,prob,cover,amount,resp\na,50,24,10,f\na,25,0,8,j\n"
    _, starter, _ = run("layout study.csv", study)
    assert run("tidy study.csv --layout layout.toml", study, starter)[0] == 2
    completed = re.sub(r"(?m)^# ((subject|p|ambiguity|prize|choice) = )", r"\1", starter)
    completed = completed.replace('"f" = ?', '"f" = 1').replace('"j" = ?', '"j" = 0')
    _, out, _ = run("tidy study.csv --layout layout.toml --set ref_prize=5", study, completed)
    table = pd.read_csv(io.StringIO(out))[["p_low", "p_high", "prize", "choice"]]
    assert table.to_numpy().tolist() == [[0.38, 0.62, 10, 1], [0.25, 0.25, 8, 0]]


@pytest.mark.parametrize("name", ["bids", "matlab", "survey.csv", "workbook.xlsx"])
def test_a_starter_is_a_valid_layout(run, name):
    data = shlex.quote(str(ROOT / "data" / name))
    status, starter, _ = run(f"layout {data}")
    assert status == 0
    _, _, err = run(f"tidy {data} --layout layout.toml", layout=starter)
    assert re.search("has no column|is not a number", err)


def test_the_starter_for_a_known_format_is_its_built_in_layout(run):
    study = (ROOT / "data" / "hbayesdm.txt").read_text()
    _, starter, _ = run("layout study.csv", study)
    _, _, err = run("tidy study.csv --layout layout.toml", study, starter)
    assert "against a 50% chance of 10" in err


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


@pytest.mark.parametrize("page", ["your-data.md", "layouts.md"])
def test_commands_in_the_docs(page, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("ambiguity-fit ")]
    assert {main(command) for command in commands} == {0}
    printed = capsys.readouterr().err.replace(os.sep, "/")
    assert [report for report in blocks(page, "text") if report not in printed] == []


def test_python_in_the_docs(monkeypatch):
    monkeypatch.chdir(ROOT)
    [code], names = blocks("your-data.md", "python"), {}
    exec(code, names)
    assert len(names["trials"].table) == 144


TABLES = blocks("layouts.md", "csv")
EXAMPLES = list(zip(TABLES[::2], blocks("layouts.md", "toml"), TABLES[1::2], strict=True))


@pytest.mark.parametrize(("study", "layout", "result"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_layouts_in_the_docs(run, study, layout, result):
    _, out, _ = run("tidy study.csv --layout layout.toml", study, layout)
    ours, shown = (pd.read_csv(io.StringIO(text)) for text in (out, result))
    pd.testing.assert_frame_equal(ours[list(shown)], shown, check_dtype=False)


def test_the_docs_give_every_word_of_a_layout():
    page = (ROOT / "docs" / "layouts.md").read_text(encoding="utf-8")
    fields = [item for kind in (Layout, Rule, Condition) for item in kind.model_fields.items()]
    words = [field.alias or name for name, field in fields]
    assert [word for word in words if not re.search(rf"[`\[{{] ?{word}\b", page)] == []
