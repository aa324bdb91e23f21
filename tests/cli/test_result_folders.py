"""What `fit` and its followers do to a folder. The fit itself is made once, elsewhere."""

import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.reporting import report as writing
from ambiguity_fit.results.checks.convergence import Settings
from ambiguity_fit.sampling import run as fitting
from ambiguity_fit.sampling.sampler import Sampler

STORED = Path(__file__).parents[1] / "stored"


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def run(clinic_fit, tmp_path, monkeypatch):
    """Runs commands in a folder that has data/trials.csv, with no sampling and no drawing."""
    monkeypatch.chdir(tmp_path)
    # Its short chains may fall either side of the limits, which set the exit status.
    fit = replace(clinic_fit, checks=replace(clinic_fit.checks, converged=True))
    monkeypatch.setattr(af, "fit", lambda *_, **__: fit, raising=False)
    monkeypatch.setattr(writing, "page_files", lambda _: {"report.html": b"page"})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    af.write_csv(clinic_fit.trials.table.head(168), "data/trials.csv")
    return lambda line: main(line.split())


def test_a_new_fit_takes_the_old_one_s_regressors_away(run, capsys):
    assert run("fit data --out out") == run("regressors out --out out") == 0
    assert len(list(Path("out").glob("sub-*/*/func/*_events.tsv"))) == 94
    Path("out/notes.txt").write_text("mine")
    assert run("fit data --out out") == 0
    names = {path.name for path in Path("out").glob("[!.]*")}
    assert names == {
        "fit.nc",
        "group.csv",
        "subjects.csv",
        "reliability.csv",
        "effects.csv",
        "checks.json",
        "report.html",
        "notes.txt",
    }
    assert run(f"regressors {STORED}/format-1-groups.nc --out out") == 2
    assert "another fit" in capsys.readouterr().err
    with pytest.raises(af.InputError, match="another fit's results"):
        af.load(STORED / "format-1-groups.nc").save("out/fit.nc")


def test_a_new_fit_takes_the_old_one_s_tables_figures_and_methods_away(run, capsys):
    assert run("fit data --out out") == 0
    stale = {
        "out/table.md": "table out",
        "out/paper/people.svg": "figure out/fit.nc subjects",
        "out/methods.txt": "methods out",
        "out/page.html": "report out",
    }
    others = {"table.md": "table out", "out/other.md": f"table {STORED}/format-1-groups.nc"}
    for name, command in (stale | others).items():
        assert run(f"{command} --out {name}") == 0
    assert run("table out effects --out out/table.md") == run("fit data --out out") == 0
    assert [name for name in stale | others if Path(name).exists()] == list(others)
    assert "Removed what belonged to the earlier results: table.md" in capsys.readouterr().err


def test_regressors_leave_the_root_of_a_bids_folder_valid(run):
    Path("bids").mkdir()
    Path("bids/dataset_description.json").write_text("{}")
    assert run("fit data --out out") == run("regressors out --out bids") == 0
    assert [path.name for path in Path("bids").glob("[!.]*.*")] == ["dataset_description.json"]
    assert Path("bids/derivatives/ambiguity-fit/regressors.csv").exists()


def test_an_interrupted_retry_keeps_the_finished_run_and_replaces_no_fit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    af.write_csv(af.simulate("maxmin", "narrow-masks", 4, seed=1).trials.table, "trials.csv")
    short = lambda plan, seed: Settings(seed, 40, 100)  # noqa: E731
    monkeypatch.setattr(fitting, "default_settings", short)
    monkeypatch.setattr(writing, "page_files", lambda _: {})
    run = Sampler._run

    def interrupted(sampler, *arguments, **options):
        if interrupted.has_finished:
            interrupted.has_finished = False
            raise KeyboardInterrupt
        run(sampler, *arguments, **options)
        interrupted.has_finished = bool(sampler.sampled)

    interrupted.has_finished = False
    monkeypatch.setattr(Sampler, "_run", interrupted)
    for seed, folder in ((1, "out"), (2, "out/interrupted")):
        assert main(f"fit trials.csv --model maxmin --seed {seed} --out out".split()) == 130
        kept = af.load(folder)
        assert kept.seed == seed and kept.settings.draws == 40 and not kept.checks.converged
    assert af.load("out").seed == 1


def test_results_can_live_beside_the_data_and_never_replace_them(run, capsys):
    assert run("fit data --out data") == run("fit data --out data") == 0
    assert capsys.readouterr().err.count("Read 168 lottery trials") == 2
    Path("lab").mkdir()
    shutil.copy("data/trials.csv", "lab/group.csv")
    assert run("fit lab --out lab --overwrite") == 2
    assert Path("lab/group.csv").read_bytes() == Path("data/trials.csv").read_bytes()


def test_a_file_that_is_opened_during_the_fit_costs_nothing(run, clinic_fit, monkeypatch, capsys):
    assert run("fit data --out out") == 0
    before, replace = contents("out"), os.replace

    def locked(source, target):
        if "subjects.csv" in (Path(source).name, Path(target).name):
            raise PermissionError(13, "Permission denied", source)
        replace(source, target)

    def fit(*_, **__):
        monkeypatch.setattr(os, "replace", locked)
        return clinic_fit

    monkeypatch.setattr(af, "fit", fit)
    capsys.readouterr()
    assert run("fit data --out out") == 2
    printed = capsys.readouterr()
    assert "subjects.csv is open in another program" in printed.err and "aversion" in printed.out
    assert contents("out") == before
    [kept] = Path().glob("*.nc")
    assert kept.name in printed.err and af.load(kept).seed == clinic_fit.seed


def test_a_full_disk_gives_one_error_and_the_estimates(run, capsys):
    resource = pytest.importorskip("resource", reason="Windows cannot limit the size of files")
    assert run("fit data --out out") == 0
    before, limits = contents("."), resource.getrlimit(resource.RLIMIT_FSIZE)
    capsys.readouterr()
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        status = run("fit data --out out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    printed = capsys.readouterr()
    assert status == 2 and printed.err.count("Error:") == 1 and "aversion" in printed.out
    assert contents(".") == before


def test_an_id_that_bids_cannot_hold_costs_only_its_own_events(
    run, clinic_fit, monkeypatch, capsys
):
    table = af.regressors(clinic_fit).replace({"subject": {"p2": "山田", "p3": "p_4"}})
    monkeypatch.setattr(af, "regressors", lambda *_, **__: table, raising=False)
    clinic_fit.save("fit.nc")
    assert run("regressors fit.nc --out out") == 0
    assert "'山田', 'p_4', 'p4'" in capsys.readouterr().err
    assert len(list(Path("out").glob("sub-*"))) == 21
    table["run"] = "first"
    assert run("regressors fit.nc --out other") == 2 and Path("other/regressors.csv").exists()


EARLIER = {
    "study": ("simulate --subjects 2 --seed 1 --out study", "trials.csv"),
    "fit": ("fit data --out fit", "subjects.csv"),
    "recovery": (
        "recover --model maxmin --design narrow-masks --subjects 3 --replicates 1 "
        "--draws 50 --tune 100 --chains 2 --out recovery",
        "recovery.csv",
    ),
    "comparison": (
        f"compare fit {STORED}/format-1-folders/fit/../fit/fit.nc --out comparison",
        "comparison.csv",
    ),
}


@pytest.mark.parametrize("kind", EARLIER)
def test_results_with_no_stamps_open_and_are_replaced_only_on_request(kind, run, capsys):
    shutil.copytree(STORED / "format-1-folders", ".", dirs_exist_ok=True)
    line, name = EARLIER[kind]
    opened = {"fit": "Fit", "recovery": "Recovery", "comparison": "Comparison"}
    if kind in opened:
        assert type(af.load(kind)).__name__ == opened[kind]
    before = contents(kind)
    assert run(line) == 2 and "--overwrite" in capsys.readouterr().err
    assert contents(kind) == before
    assert run(f"{line} --overwrite") in (0, 3) and Path(kind, name).exists()


def test_load_opens_every_kind_of_result_from_its_folder_or_file(tmp_path):
    assert isinstance(af.load(STORED / "format-1-types"), af.Types)
    assert af.load(STORED / "format-1-power" / "study.json").kind == "power"
    with pytest.raises(af.InputError, match="has no result"):
        af.load(tmp_path)
