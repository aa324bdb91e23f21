"""Every long study, with 2 replicates and short chains."""

import runpy
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PRINTS = {
    "recover_lottery": "belief_mean",
    "recover_bandit": "alpha",
    "recover_inference": "kappa",
    "study_one_colour": "group phi is NOT determined",
    "study_model_recovery": "generated_by",
    "study_calibration": "biased:",
    "study_optimised_design": "RMSE for phi is",
    "study_false_positives": "joint fit: a difference in",
    "study_effects": "phi_reliability",
}


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.syspath_prepend(ROOT / "scripts")
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "scripts" / f"{name}.py"), run_name="__main__")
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
    printed = run(name, "--out", tmp_path, *short)
    assert PRINTS[name] in printed
    assert "experiments FAILED" not in printed


def test_the_standard_study_runs(run):
    assert "r for phi" in run("study_standard", "--replicates", 2)


def test_the_pipeline_goes_from_a_raw_folder_to_reports(run, tmp_path):
    with pytest.raises(SystemExit, match="0"):
        run("pipeline", ROOT / "data" / "bids", ROOT / "data" / "bids.toml", tmp_path)
    pages = {path.parent.name for path in tmp_path.rglob("report.html")}
    assert pages == {"reu", "maxmin", "comparison"}
