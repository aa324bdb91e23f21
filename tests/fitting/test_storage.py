import json
import shutil
from dataclasses import asdict
from pathlib import Path

import h5netcdf
import pandas as pd
import pytest
import xarray as xr

import ambiguity_fit as af

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def saved(clinic_fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "fit.nc"
    clinic_fit.save(path)
    return path


@pytest.mark.parametrize("which", ["standard_fit", "clinic_fit"])
def test_a_loaded_fit_does_what_a_fresh_one_does(which, request, tmp_path):
    fresh = request.getfixturevalue(which)
    fresh.save(tmp_path / "fit.nc")
    af.load(tmp_path / "fit.nc").save(tmp_path / "fit.nc")
    loaded = af.load(tmp_path)
    for table in (af.Fit.group, af.Fit.subjects, af.Fit.effects):
        pd.testing.assert_frame_equal(table(loaded), table(fresh))
    pd.testing.assert_frame_equal(loaded.trials.table, fresh.trials.table)
    xr.testing.assert_equal(loaded.trace, fresh.trace)
    for name in ("model", "plan", "settings", "checks", "versions", "seed"):
        assert getattr(loaded, name) == getattr(fresh, name)
    assert loaded.describe() == fresh.describe()
    assert loaded.trials.record == fresh.trials.record


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.nc")))
def test_fits_stored_by_every_release_open_whole(name):
    """These files must never be made again: they stand for the fits that users have kept."""
    fit = af.load(STORED / f"{name}.nc")
    expected = json.loads((STORED / f"{name}.json").read_text("utf-8"))
    for run in expected["checks"].get("runs", []):
        run.setdefault("unvisited", [])  # what a file without these must open with
        run.setdefault("jumped", 0)
    assert asdict(fit.checks).items() >= expected["checks"].items()
    for table in ("group", "subjects", "effects", "correlations"):
        assert getattr(fit, table)()["median"].tolist() == pytest.approx(expected.get(table, []))
    total = fit.to_arviz()["log_likelihood"]["answer"].sum().item()
    assert total == pytest.approx(expected["log_likelihood"])


def edited(saved, tmp_path, **attributes):
    path = shutil.copy(saved, tmp_path)
    with h5netcdf.File(path, "r+") as file:
        file.attrs.update(attributes)
    return path


def test_a_later_format_asks_for_an_upgrade(saved, tmp_path):
    with pytest.raises(af.InputError, match="Upgrade"):
        af.load(edited(saved, tmp_path, format_version=99))


def test_a_formula_in_a_saved_fit_cannot_run_code(saved, tmp_path):
    formula = f"aversion ~ open({str(tmp_path / 'ran')!r}, 'w')"
    model = af.Model("maxmin").to_dict() | {"formula": formula}
    path = edited(saved, tmp_path, model=json.dumps(model))
    with pytest.raises(af.InputError, match="runs no code"):
        af.load(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["format-1-beliefs", "format-2-slips"])
def test_a_fit_with_a_stretch_of_zeros_is_refused_or_unharmed(name, tmp_path):
    whole = (STORED / f"{name}.nc").read_bytes()
    expected, refused = af.load(STORED / f"{name}.nc"), 0
    for start in range(0, len(whole) - 4096, 4096):
        (tmp_path / "fit.nc").write_bytes(whole[:start] + bytes(4096) + whole[start + 4096 :])
        try:
            xr.testing.assert_equal(af.load(tmp_path).trace, expected.trace)
        except af.InputError:
            refused += 1
    assert refused > 5


def test_one_changed_draw_is_noticed(saved, tmp_path):
    with h5netcdf.File(path := shutil.copy(saved, tmp_path), "r+") as file:
        file["posterior"]["rho"][0, 0, 0] = 1.0
    with pytest.raises(af.InputError, match="damaged"):
        af.load(path)


def test_other_files_are_refused(saved, tmp_path):
    (tmp_path / "cut.nc").write_bytes(saved.read_bytes()[:5000])
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    for name, message in {
        "cut": "damaged",
        "other": "not in the format",
        "absent": "no file",
    }.items():
        with pytest.raises(af.InputError, match=message):
            af.load(tmp_path / f"{name}.nc")


def test_a_copy_of_an_old_fit_is_whole_but_for_personal_columns(tmp_path):
    old = af.load(STORED / "format-1-carried.nc")
    old.save(tmp_path / "fit.nc")
    copy = af.load(tmp_path)
    assert "email" in old.trials.table and "email" not in copy.trials.table
    assert copy.plan == old.plan and copy.checks == old.checks
    pd.testing.assert_frame_equal(copy.subjects(), old.subjects())
