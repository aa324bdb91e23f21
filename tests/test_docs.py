"""The manual's examples, each page from an empty folder, with short chains and 2 replicates."""

import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from ambiguity_fit.cli.main import main
from ambiguity_fit.sampling import retries, run
from ambiguity_fit.studies import calibration, power, recovery, robustness, runner

ROOT = Path(__file__).parents[1]
# The reader's own tests run its two pages, and check what they print.
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RUN_HERE = [page for page in PAGES if page.stem not in ("your-data", "layouts", "benchmarks")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", own.lower()).replace(" ", "-") for own in headings
            ]


@pytest.mark.slow
@pytest.mark.parametrize("page", RUN_HERE, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path, monkeypatch, chosen_seeds):
    usual = run.default_settings
    monkeypatch.setattr(retries, "MAX_RUNS", 1)
    monkeypatch.setattr(
        run, "default_settings", lambda *given: replace(usual(*given), draws=50, tune=100)
    )
    for module in (calibration, power, recovery):
        monkeypatch.setattr(
            module,
            "run_study",
            lambda job, how: runner.run_study(job, replace(how, replicates=2, cores=1)),
        )
    monkeypatch.setattr(
        robustness, "run_study", lambda job, how, _: runner.run_study(job, replace(how, cores=1))
    )
    text = page.read_text("utf-8")
    if " data/" in text:
        shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names, blocks = {}, re.findall(r"(?ms)^```(\w+)\n(.*?)^```", text)
    assert blocks or page.stem in ("checks", "saved-files", "sampler", "development")
    for language, block in blocks:
        if language == "python":
            if re.match(r"# \w+\.py", block):
                Path(block.split()[1]).write_text(block)
            exec(block, names)
        elif language == "sh":
            for line in block.splitlines():
                program, *arguments = shlex.split(line.partition(" > ")[0], comments=True)
                assert program == "ambiguity-fit"
                assert main(arguments) in (0, 3), line
        elif language == "csv":
            Path("trials.csv").write_text(block)
        elif language == "toml" and block.startswith("# "):
            Path(block.split()[1]).write_text(block)
