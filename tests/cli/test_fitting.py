"""The commands that simulate, fit and analyse, run in this process."""

import gc
import io
import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.agents.registry import all_agents
from ambiguity_fit.cli.main import main
from ambiguity_fit.sampling import run
from ambiguity_fit.tables.writing import write_csv

SHORT = ["--draws", "20", "--tune", "60", "--chains", "2", "--seed", "3"]
FORMULA = ["--model", "maxmin", "--formula", "aversion ~ group + visit"]


def command(*arguments):
    return main([str(argument) for argument in arguments])


@pytest.fixture(scope="module")
def clinic_csv(clinic, tmp_path_factory):
    path = tmp_path_factory.mktemp("clinic") / "trials.csv"
    write_csv(clinic.trials.table, path)
    return path


@pytest.fixture(scope="module")
def results(clinic_csv, clinic_fit):
    out = clinic_csv.with_name("out")
    assert command("fit", clinic_csv, *FORMULA, *SHORT, "--out", out) == 3
    return out


def test_help_does_not_import_the_sampler():
    code = "from ambiguity_fit.cli.main import main; main(['fit', '--help']); import sys; "
    code += "sys.exit('pymc' in sys.modules or 'pandas' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0
    assert "--formula" in done.stdout


def test_fit_writes_the_documented_files(results):
    headers = {
        "group.csv": "parameter,level,median,mean,sd,lower,upper,ess_bulk,r_hat,determined",
        "subjects.csv": "subject,parameter,level,median,mean,sd,lower,upper,determined",
        "reliability.csv": "parameter,level,median,lower,upper",
        "effects.csv": "parameter,term,median,lower,upper,p_positive",
    }
    assert {path.name for path in results.glob("[!.]*")} == {
        *headers,
        "fit.nc",
        "checks.json",
        "report.html",
        "choices.svg",
        "conditions.svg",
    }
    for name, header in headers.items():
        assert (results / name).read_text("utf-8").startswith(header)
    checks = json.loads((results / "checks.json").read_text("utf-8"))
    assert checks["converged"] is False
    assert {"divergences", "max_r_hat", "min_ess_bulk", "undetermined", "messages"} < set(checks)
    ids = pd.read_csv(results / "subjects.csv", dtype=str, keep_default_na=False)["subject"]
    assert {"007", "7", "NA", "1e3", "Zoë", "'=1+1"} < set(ids)


def test_the_unit_of_money_changes_nothing(results, clinic):
    table = clinic.trials.table
    scaled = table.assign(prize=table["prize"] * 1000, ref_prize=table["ref_prize"] * 1000)
    model = af.load(results).model
    fit = af.fit(scaled, model, draws=20, tune=60, chains=2, seed=3, quiet=True)
    pd.testing.assert_frame_equal(fit.subjects(), af.load(results).subjects(), check_exact=True)


def test_the_analyses_print_tables(results, clinic_csv, capsys):
    for arguments, column, rows in [
        (["check", results, "--by", "prize", "--by", "odds"], "observed", 8),
        (["regressors", results], "value_chosen", 3948),
        (["predict", results, clinic_csv], "predicted", 3948),
    ]:
        assert command(*arguments) == 0
        printed = capsys.readouterr()
        assert len(pd.read_csv(io.StringIO(printed.out))[column]) == rows
        assert "did not converge" in printed.err


def test_compare_names_no_winner_among_unconverged_fits(results, tmp_path, capsys):
    af.load(results).save(tmp_path / "copy.nc")
    assert command("compare", results, tmp_path / "copy.nc", "--out", tmp_path) == 0
    assert "No winner is named" in capsys.readouterr().out
    assert len(pd.read_csv(tmp_path / "comparison_subjects.csv")) == 48


def test_simulate_writes_trials_and_truth(tmp_path):
    arguments = ["--design", "levy", "--subjects", 3, "--truth", "rho=0.7", "--out", tmp_path]
    assert command("simulate", "--model", "maxmin", "--seed", 1, *arguments) == 0
    assert len(af.read(tmp_path / "trials.csv").table) == 3 * 84
    truth = pd.read_csv(tmp_path / "truth.csv")
    assert truth.columns.tolist() == ["subject", "parameter", "level", "value"]
    assert set(truth.query("parameter == 'rho'")["value"]) == {0.7}


def test_models_lists_every_agent_and_prints_a_file_to_edit(capsys, tmp_path):
    assert command("models") == 0
    listing = capsys.readouterr().out
    assert all(f"\n{agent}: " in f"\n{listing}" for agent in all_agents())
    assert command("models", "reu") == 0
    (tmp_path / "mine.toml").write_text(capsys.readouterr().out)
    assert af.Model.load(tmp_path / "mine.toml").priors["phi"]["link"] == "1-2*sinh(2*x)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "max-min"], "Did you mean 'maxmin'"),
        (["--formula", "phi ~ grop"], "Did you mean 'group'"),
        (["--sed", "1"], "--sed"),
        (["--draws", "many"], "many"),
    ],
)
def test_bad_options_are_refused_before_compiling(
    arguments, message, clinic_csv, tmp_path, capsys, monkeypatch
):
    monkeypatch.delattr(run, "compile_density")
    assert command("fit", clinic_csv, *arguments, "--out", tmp_path / "out") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_results_never_replace_an_input(clinic_csv, tmp_path, capsys):
    (tmp_path / "subjects.csv").write_text("subject,age\n007,30\n")
    arguments = ["--participants", tmp_path / "subjects.csv", "--out", tmp_path]
    assert command("fit", clinic_csv, *arguments) == 2
    assert "one of the inputs" in capsys.readouterr().err


def test_an_interrupted_write_leaves_no_result(clinic_csv, clinic_fit, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(af, "fit", lambda *_, **__: clinic_fit, raising=False)
    monkeypatch.setattr(type(clinic_fit.checks), "to_json", interrupt)
    assert command("fit", clinic_csv, "--out", tmp_path) == 130
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "name", ["compare", "regressors", "predict", "check", "sensitivity", "report"]
)
@pytest.mark.slow
def test_commands_on_saved_fits_import_only_what_they_need(name, results, clinic_csv, tmp_path):
    others = {
        "compare": [shutil.copy(results / "fit.nc", tmp_path)],
        "regressors": ["--out", tmp_path],
        "predict": [clinic_csv],
        "report": ["--out", tmp_path],
    }
    slow = {"pymc", "nutpie", "arviz_stats", "dask", "matplotlib", "scipy.stats", "scipy.optimize"}
    smoothing = {"arviz_stats", "scipy.stats", "scipy.optimize"}
    needed = {"sensitivity": smoothing, "compare": smoothing}
    needed["report"] = {"matplotlib", "scipy.optimize"}  # for the premiums that need no model
    code = "import sys; from ambiguity_fit.cli.main import main; assert main() == 0; "
    code += f"sys.exit(', '.join(sys.modules.keys() & {slow - needed.get(name, set())}) or 0)"
    arguments = [sys.executable, "-c", code, name, results, *others.get(name, [])]
    done = subprocess.run(arguments, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_command_called_from_python_leaves_the_session_as_it_was():
    before = gc.get_threshold(), gc.callbacks.copy(), dict(os.environ)
    assert main(["--version"]) == 0
    assert (gc.get_threshold(), gc.callbacks, dict(os.environ)) == before
