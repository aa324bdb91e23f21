"""The package as a new user gets it: outside the checkout, and with no C or C++ compiler."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]


def uv(*arguments, cwd):
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], cwd=cwd, check=True)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo_runs_after_an_install(source, tmp_path):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, cwd=ROOT)
        (target,) = tmp_path.glob("*.whl")
    uv("venv", "--python", sys.executable, "env", cwd=tmp_path)
    programs = tmp_path / "env" / "bin"
    uv("pip", "install", "--python", programs / "python", target, cwd=tmp_path)
    # The wheel starts from an empty cache, as a new user does.
    home = tmp_path if source == "wheel" else Path.home()
    done = subprocess.run(
        ["ambiguity-fit", "demo", "--out", "out"],
        cwd=tmp_path,
        env={"PATH": str(programs), "HOME": str(home)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "truth and estimate correlate 0.9" in done.stdout
    assert "arning" not in done.stderr and "g++" not in done.stderr
    assert (tmp_path / "out" / "report.html").exists()


@pytest.mark.parametrize("during", ["Compiling", "Sampling"])
def test_ctrl_c_leaves_nothing(during, tmp_path):
    command = [Path(sys.executable).with_name("ambiguity-fit"), "demo", "--draws", "200000"]
    with subprocess.Popen(
        [*command, "--out", tmp_path / "out"], stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            next(line for line in run.stderr if line.startswith(during))
            if during == "Sampling":
                assert "% done" in run.stderr.readline()
            os.kill(run.pid, signal.SIGINT)
            assert run.wait(timeout=120) == 130
        finally:
            run.kill()
        assert "Traceback" not in run.stderr.read()
    assert not (tmp_path / "out").exists()
