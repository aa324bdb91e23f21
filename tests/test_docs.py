"""The manual's examples, each page from an empty folder, with short chains and short studies."""

import re
import shlex
import shutil
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

from ambiguity_fit.arguments import Sampling
from ambiguity_fit.cli.main import main
from ambiguity_fit.sampling import run
from ambiguity_fit.studies import calibration, power, recovery, robustness, runner
from ambiguity_fit.studies.variants import variants_of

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
def test_examples_run(page, tmp_path, monkeypatch, chosen_seeds, capsys):
    usual, text = run.default_settings, page.read_text("utf-8")
    if "```text" not in text:  # a page that shows its output needs whole chains
        monkeypatch.setattr(Sampling, "may_retry", False)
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
    monkeypatch.setattr(robustness, "variants_of", first_variants)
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
    printed = " ".join("".join(capsys.readouterr()).split())
    for language, block in blocks:
        if language == "text":
            check_shown(" ".join(block.split()), printed)


def first_variants(fit):
    variants, refused = variants_of(fit)
    return dict(islice(variants.items(), 3)), refused


def check_shown(shown, printed):
    """The words must be the same. Another processor gives other draws, so numbers may be near."""
    number = r"(-?\d+(?:\.\d+)?(?:e-\d+)?)"
    words, numbers = (re.split(number, shown)[k::2] for k in (0, 1))
    found = re.search(number.join(map(re.escape, words)), printed)
    assert found, shown
    if "R-hat" not in shown:
        for ours, theirs in zip(numbers, found.groups(), strict=True):
            is_count = "." not in ours + theirs
            near = pytest.approx(float(ours), rel=0.1, abs=0.04 * max(map(float, numbers)))
            assert float(theirs) == (float(ours) if is_count else near), shown
