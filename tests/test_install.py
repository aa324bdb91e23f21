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


def installed(folder, home, *requirements):
    """Install into a new environment, and return a function that runs its command."""
    uv("venv", "--python", sys.executable, "env", cwd=folder)
    programs = folder / "env" / "bin"
    uv("pip", "install", "--python", programs / "python", *requirements, cwd=folder)

    def run(*arguments):
        done = subprocess.run(
            ["ambiguity-fit", *arguments],
            cwd=folder,
            env={"PATH": str(programs), "HOME": str(home)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert "arning" not in done.stderr and "g++" not in done.stderr
        return done.stdout

    return run


def test_demo_runs_after_an_install_from_git(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git repository")
    run = installed(tmp_path, Path.home(), f"git+{ROOT.as_uri()}")
    assert "truth and estimate correlate 0.9" in run("demo", "--out", "out")
    assert (tmp_path / "out" / "report.html").exists()


def test_the_wheel_works_with_the_lowest_declared_versions_and_an_empty_cache(tmp_path):
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, cwd=ROOT)
    lowest = ["--resolution", "lowest-direct", "--requirements", ROOT / "pyproject.toml"]
    run = installed(tmp_path, tmp_path, *lowest, *tmp_path.glob("*.whl"))
    assert "truth and estimate correlate 0.9" in run("demo", "--out", "out")
    run("report", "out", "--out", "again.html")
    assert "The sampler converged" in (tmp_path / "again.html").read_text("utf-8")


@pytest.mark.parametrize("during", ["Compiling", "Sampling"])
def test_ctrl_c_leaves_nothing(during, tmp_path):
    command = [Path(sys.executable).with_name("ambiguity-fit"), "demo", "--draws", "200000"]
    with subprocess.Popen(
        [*command, "--out", tmp_path / "out"],
        stderr=subprocess.PIPE,
        text=True,
        # A suite that a shell runs in the background would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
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
