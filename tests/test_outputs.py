"""Nothing of the user's is replaced, and a folder of results is wholly old or wholly new."""

import errno
import itertools
import os
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.files import partial_name
from ambiguity_fit.outputs import STAMPS, Output

OLD = {"fit.nc": b"old fit", "group.csv": b"old", "effects.csv": b"old", "sub-1/func/e.tsv": b"old"}
NEW = {"fit.nc": b"new fit", "group.csv": b"new", "slips.csv": b"new"}
MINE = {"notes.txt": b"mine", "figures/a.png": b"mine"}
# Every way in which Python changes a disk, as its audit events name them.
CHANGES = ("open", "os.mkdir", "os.rename", "os.remove", "os.rmdir")

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="the writer is a forked process")
pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")


def contents(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {own.as_posix(): (folder / own).read_bytes() for own in paths if own.parts[0][0] != "."}


def output(folder, **options):
    return Output(folder, "fit", supersedes=["fit"], **options)


def filled(folder):
    output(folder).write(OLD)
    for name, text in MINE.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text)
    return folder


def disturbed(folder, step, fault):
    """Write in a child process, with a fault at its n-th use of the disk. Returns how it ended."""
    if child := os.fork():
        return ["written", "refused", "killed", "never reached"][os.waitpid(child, 0)[1] >> 8]
    uses, status = itertools.count(), 4

    def hook(event, _):
        if event in CHANGES and next(uses) == step:
            if fault == "kill":
                os._exit(2)
            raise KeyboardInterrupt if fault == "Ctrl-C" else OSError(fault, os.strerror(fault))

    try:
        sys.addaudithook(hook)
        output(folder).write(NEW)
        status = 0 if next(uses) > step else 3
    except (OSError, KeyboardInterrupt, af.InputError):
        status = 1
    finally:
        os._exit(status)


def every_step(tmp_path, fault):
    for step in itertools.count():
        folder = filled(tmp_path / str(step) / "results")
        if (ending := disturbed(folder, step, fault)) == "never reached":
            assert step > 20
            return
        yield folder, ending


@pytest.mark.slow
@needs_fork
@pytest.mark.parametrize("fault", ["kill", "Ctrl-C", errno.ENOSPC, errno.EACCES])
def test_at_no_step_do_old_results_stand_beside_new_ones(fault, tmp_path):
    seen = set()
    for folder, ending in every_step(tmp_path, fault):
        found = contents(folder)
        assert found.items() <= (OLD | MINE).items() or found.items() <= (NEW | MINE).items()
        assert fault == "kill" or found in (OLD | MINE, NEW | MINE)
        assert ending != "written" or found == NEW | MINE
        output(folder).check([])  # the next command completes the change, or clears it away
        assert contents(folder) in (OLD | MINE, NEW | MINE)
        assert [path.name for path in folder.glob(".*")] == [STAMPS]
        seen.add(contents(folder) == NEW | MINE)
        output(folder).write(NEW)  # and its stamps are those of its files
        assert contents(folder) == NEW | MINE
    assert seen == {False, True}


def test_a_write_that_is_under_way_is_left_alone(tmp_path):
    (busy := tmp_path / partial_name()).touch()
    output(tmp_path).write(NEW)
    assert busy.exists()


def test_nothing_is_made_outside_the_folder_or_by_tempfile(tmp_path, monkeypatch):
    """On Windows, tempfile tries for hours in a read-only place, and its folders are private."""
    monkeypatch.setattr(tempfile, "_get_candidate_names", None)
    before = filled(tmp_path / "results").parent.stat().st_mtime_ns
    output(tmp_path / "results").check(NEW)
    output(tmp_path / "results").write(NEW)
    assert tmp_path.stat().st_mtime_ns == before


@pytest.mark.skipif(not hasattr(os, "chown"), reason="groups are set in another way")
def test_results_get_their_folder_s_group(tmp_path):
    others = {4242} if os.getuid() == 0 else set(os.getgroups()) - {os.getgid()}
    group = min(others, default=os.getgid())
    os.chown(tmp_path, -1, group)
    tmp_path.chmod(0o2775)
    usual = os.umask(0o002)
    try:
        output(tmp_path).write(OLD)
    finally:
        os.umask(usual)
    for path in tmp_path.rglob("*"):
        assert path.stat().st_gid == group and path.stat().st_mode & 0o060 == 0o060


def test_the_folder_stays_the_same_one_and_nothing_is_left_beside_it(tmp_path, monkeypatch):
    monkeypatch.chdir(filled(tmp_path / "results"))
    output(Path()).write(NEW)
    assert contents(Path()) == NEW | MINE and not Path("sub-1").exists()
    assert Path.cwd() == tmp_path / "results" and os.listdir(tmp_path) == ["results"]  # noqa: PTH208
    assert [path.name for path in Path().glob(".*")] == [STAMPS]


@pytest.mark.parametrize("name", ["group.csv", "effects.csv"])
def test_an_edited_result_is_neither_replaced_nor_removed(name, tmp_path):
    (filled(tmp_path) / name).write_bytes(b"with my notes")
    with pytest.raises(af.InputError, match=f"{name} was edited.*--overwrite"):
        output(tmp_path).write(NEW)
    assert contents(tmp_path) == OLD | MINE | {name: b"with my notes"}
    output(tmp_path, overwrite=True).write(NEW)
    assert contents(tmp_path) == NEW | MINE


def test_stamps_cannot_point_outside_their_folder(tmp_path):
    output(tmp_path).write({"victim.csv": b"x", "other.csv": b"x"})
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / STAMPS).write_text(
        (tmp_path / STAMPS).read_text().replace("victim", "../victim")
    )
    output(tmp_path / "out").write(NEW)
    assert (tmp_path / "victim.csv").exists()


COMMANDS = {
    "study/trials.csv": "simulate --subjects 2 --seed 1 --out study",
    "list.csv": "design optimise narrow-masks --model maxmin --trials 5 --out list.csv",
    "plot.svg": "solve minimax --n 3 --plot plot.svg",
    "page.html": f"report {Path(__file__).with_name('stored')}/format-1-comparison --out page.html",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_its_own_file_and_nobody_else_s(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    line, path = COMMANDS[name].split(), Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_text("subject,choice\nreal,1\n")
    assert main(line) == 2 and "--overwrite" in capsys.readouterr().err
    assert path.read_text() == "subject,choice\nreal,1\n"
    assert main([*line, "--overwrite"]) == 0 and main(line) == 0
    path.write_bytes(path.read_bytes() + b"edited")
    assert main(line) == 2 and path.read_bytes().endswith(b"edited")


def test_a_table_that_the_user_saved_is_not_a_result(tmp_path):
    real = pd.DataFrame({"subject": ["a"], "choice": [1]})
    for table in (real.head(0), real):
        af.write_csv(table, tmp_path / "trials.csv")
    assert main(["simulate", "--subjects", "2", "--seed", "1", "--out", str(tmp_path)]) == 2
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "trials.csv"), real)


@pytest.mark.parametrize(
    "save",
    [
        lambda path, **more: af.write_csv(pd.DataFrame({"a": [1]}), path, **more),
        lambda path, **more: af.Model("reu").save(path, **more),
        lambda path, **more: af.load(
            Path(__file__).with_name("stored") / "format-1-groups.nc"
        ).save(path, **more),
    ],
    ids=["write_csv", "Model.save", "Fit.save"],
)
def test_a_function_needs_overwrite_too(save, tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(af.InputError, match="overwrite=True"):
        save(tmp_path / "file")
    save(tmp_path / "file", overwrite=True)
    save(tmp_path / "file")
    assert (tmp_path / "file").read_bytes() != b"mine"
