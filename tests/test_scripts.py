"""Every long study, with 2 replicates and short chains."""

import runpy
import sys
from importlib import import_module
from pathlib import Path

import pytest

import ambiguity_fit as af

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PRINTS = {
    "recover_lottery": "belief_mean",
    "recover_bandit": "alpha",
    "recover_inference": "kappa",
    "study_model_recovery": "generated_by",
    "study_calibration": "biased:",
    "study_false_positives": "A difference was found in",
    "study_contrasts": "group=patient",
    "study_events": "belief_mean",
    "study_ready_types": "Estimate less truth",
    "study_extensions": "cannot tell: aversion",
    "study_stated_values": "least spread / true",
    "study_verdict": "said to miss",
    "study_risk": "inverse-s-prices",
}
ONE_CASE = {
    "study_calibration": "biased",
    "study_model_recovery": "lottery",
    "study_extensions": "penalty",
    "study_stated_values": "messy",
    "study_verdict": "levy",
    "study_risk": "inverse-s-prices",
    "study_false_positives": "beliefs",
}


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.syspath_prepend(ROOT / "scripts")
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        [path] = ROOT.glob(f"[bs]*/{name}.py")
        runpy.run_path(str(path), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", PRINTS)
def test_a_study_runs(name, run, tmp_path):
    short = [
        "--replicates",
        "2",
        "--cores",
        "1",
        "--draws",
        "100",
        "--tune",
        "200",
        "--chains",
        "2",
    ]
    one_case = ["--cases", ONE_CASE[name]] if name in ONE_CASE else []
    printed = run(name, "--out", tmp_path, *short, *one_case)
    assert PRINTS[name] in printed
    assert "experiments FAILED" not in printed


def test_the_standard_study_runs(run):
    assert "r for phi" in run("study_standard", "--replicates", 2)


def test_the_pipeline_goes_from_a_raw_folder_to_reports(run, tmp_path):
    with pytest.raises(SystemExit, match="0"):
        run("pipeline", ROOT / "data" / "bids", ROOT / "data" / "bids.toml", tmp_path)
    pages = {path.parent.name for path in tmp_path.rglob("report.html")}
    assert pages == {"reu", "maxmin", "comparison"}


def test_a_design_check_knows_which_design_suits_each_extension():
    for name, case in import_module("benchmarks.study_extensions").cases().items():
        good, bad = (af.check_design(own, case.model).undetermined for own in case[1:])
        assert not good, name
        assert any(own.startswith(name) for own in bad), name
