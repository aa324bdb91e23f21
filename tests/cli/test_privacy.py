"""Personal columns are planted in a study, and looked for in all that any command gives out."""

import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import app, main

CASE = Path(__file__).parents[1] / "cases" / "leaks"
FOLDER = "hiv-clinic-2026"
# None of these can turn up by chance among the digits of a result.
SECRETS = [
    *("@leak.example", "203.0.113.", "1987-03-", "SECRETTEXT", "RAREGROUP", "PREGNANT"),
    *("SESSNAME", "17150000", "52.5137290", "Vorname_"),
]
ONLY_ON_SCREEN = [FOLDER, "never-came", "consent"]  # where the files are, and what else is there
DATA = f"{FOLDER}/export --layout l.toml --participants {FOLDER}/people.csv"
SHORT = "--seed 1 --draws 20 --tune 40 --chains 2"
STUDY = f"--model maxmin --design pilot.csv --replicates 1 --cores 1 {SHORT}"
AGENT = """
import ambiguity_fit as af

class Midpoint(af.LotteryAgent):
    def match(self, params, data):
        return data["midpoint"]
"""
COMMANDS = {
    "fit": [
        *(f"{DATA} --model {name} {SHORT} --out out/{name}" for name in ("maxmin", "neutral")),
        f"{DATA} --model maxmin --formula aversion~grp {SHORT} --out out/groups",
    ],
    "compare": ["out/maxmin out/neutral --out out/compare"],
    "types": [f"{DATA} --model maxmin --model neutral {SHORT} --out out/types"],
    "score": ["out/maxmin pilot.csv"],
    "report": ["out/maxmin --out out/page.html"],
    "table": ["out/maxmin"],
    "figure": ["out/maxmin subjects --out out/subjects.svg"],
    "methods": ["out/maxmin"],
    "check": ["out/maxmin"],
    "sensitivity": ["out/maxmin"],
    "regressors": ["out/maxmin", "out/maxmin --out out/bids"],
    "predict": ["out/maxmin trials.csv", "out/maxmin pilot.csv", "out/maxmin nameless.csv"],
    "indices": ["events.csv", "trials.csv"],
    "contrast": ["out/groups aversion --of grp"],
    "robustness": [f"out/neutral {SHORT} --cores 1 --out out/robustness"],
    "simulate": [
        "--model maxmin --design pilot.csv --seed 1 --out out/pilot",
        "--model maxmin --design trials.csv --seed 1 --out out/all",
        "--model maxmin --design nameless.csv --seed 1 --out out/nameless",
        "--model maxmin --design levy --people named.csv --seed 1 --out out/people",
    ],
    "recover": [f"{STUDY} --subjects 3 --out out/recover"],
    "calibrate": [f"{STUDY} --subjects 3 --out out/calibrate"],
    "power": [
        f"{STUDY} --subjects 4 --effect 1 --out out/power",
        "--quick --model maxmin --design pilot.csv --subjects 40 --effect 1 --out out/quick",
    ],
    "design check": ["pilot.csv --model maxmin"],
    "design optimise": [f"{k} --model maxmin --trials 5" for k in ("pilot.csv", "out/maxmin")],
    "experiment": [
        "--design pilot.csv --out out/fixed",
        "--design nameless.csv --out out/nameless-study",
        "--design nameless.csv --adaptive 5 --population out/maxmin --out out/adaptive",
    ],
    "layout": ["trials.csv"],
    "check-agent": ["agent.py --design pilot.csv"],
}
TAKE_NO_DATA = {"demo", "models", "solve bandit", "solve minimax"}
SHOW_OWN_DATA = {"tidy"}


def commands_of(parent, prefix=""):
    for name, command in parent.resolved_commands().items():
        if not name.startswith("-") and name == command.name[0]:
            inner = list(commands_of(command, f"{prefix}{name} "))
            yield from inner or [prefix + name]


def test_every_command_is_searched():
    assert set(commands_of(app)) == {*COMMANDS, *TAKE_NO_DATA, *SHOW_OWN_DATA}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(CASE, tmp_path / "work"))
    for name in ("pilot.csv", "trials.csv"):
        table = pd.read_csv(name)
        number = table["subject"].str[1:].astype(int)
        table.assign(Breite=52.513729 + (number + 1) / 1e10).to_csv(name, index=False)
    pd.read_csv("pilot.csv").drop(columns="subject").to_csv("nameless.csv", index=False)
    people = pd.DataFrame({"subject": [*table["subject"].unique(), "never-came"]})
    af.write_csv(people.assign(Rufname="Vorname_" + people["subject"]), f"{FOLDER}/people.csv")
    af.write_csv(pd.read_csv("trials.csv"), f"{FOLDER}/export/survey.csv")
    Path("agent.py").write_text(AGENT)
    Path(FOLDER, "export", "s001 consent.pdf").touch()
    about = table.drop_duplicates("subject")[["subject", "contact", "host", "born", "comment"]]
    af.write_csv(about, "named.csv")
    events = pd.DataFrame({"event": ["a", "b", "c", "a+b", "a+c", "b+c"], "matching_p": 0.4})
    af.write_csv(about.merge(events.assign(p_low=0, p_high=1), how="cross"), "events.csv")


def written():
    """The name and bytes of each file and, for a fit, the text of what is packed inside it."""
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    fits = [af.load(path).trials for path in files if path.suffix == ".nc"]
    return {
        **{str(path): f"{path} {path.read_bytes().decode('latin-1')}" for path in files},
        **{f"fit {n}": x.table.to_csv() + x.record_json() for n, x in enumerate(fits)},
    }


@pytest.mark.slow
def test_no_command_gives_out_what_describes_a_person(study, capsys):
    assert main(shlex.split("tidy trials.csv")) == main(shlex.split(f"tidy {DATA}")) == 0
    own = "".join(capsys.readouterr())
    assert [secret for secret in [*SECRETS, *ONLY_ON_SCREEN] if secret not in own] == []
    printed = {}
    for name, lines in COMMANDS.items():
        for line in lines:
            status = main(shlex.split(f"{name} {line}"))
            printed[f"{name} {line}"] = "".join(capsys.readouterr())
            assert status in (0, 3), printed[f"{name} {line}"]
    files = written()
    leaks = [(k, x) for k, text in (printed | files).items() for x in SECRETS if x in text]
    leaks += [(k, x) for k, text in files.items() for x in ONLY_ON_SCREEN if x in text]
    assert leaks == []
    assert "out/bids/sub-s001/ses-1/func/sub-s001_ses-1_task-ambiguity_run-1_events.tsv" in files
    assert "grp" in af.load("out/maxmin").trials.table


def test_a_trial_list_says_what_it_lost_and_a_fit_keeps_what_it_is_asked_to(study):
    with pytest.warns(UserWarning, match="contact, host, born, comment, ethnicity.*stamp"):
        table = af.simulate("maxmin", "pilot.csv", seed=1).trials.table
    assert not any(secret in table.to_csv() for secret in SECRETS) and "onset" in table
    options = {"seed": 1, "draws": 10, "tune": 20, "quiet": True}
    af.fit("trials.csv", "maxmin", carry=["contact", "session"], **options).save("fit.nc")
    kept, given = af.regressors("fit.nc"), pd.read_csv("trials.csv")
    assert kept[["contact", "session"]].equals(given[["contact", "session"]]) and "host" not in kept


def test_a_fit_of_format_1_opens_whole_and_passes_nothing_on():
    fit = af.load(Path(__file__).parents[1] / "stored" / "format-1-carried.nc")
    assert {"email", "original_ce_low", "original_rounding"} < set(fit.trials.table)
    assert "email" not in af.regressors(fit) and "email" in af.regressors(fit, carry="email")
