"""The manual's site, and the public names as a type checker sees them."""

import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

import ambiguity_fit as af
from ambiguity_fit.cli.main import app

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def run(*arguments):
    done = subprocess.run([sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout.decode()


def test_the_site_builds_strictly_has_every_name_and_loads_nothing_from_elsewhere():
    run("tools.manual")
    pages = {
        path.stem: BeautifulSoup(path.read_text("utf-8"), "html.parser")
        for path in (ROOT / "out" / "site").glob("*.html")
    }
    documented = {heading["id"].rpartition(".")[2] for heading in pages["api"].select("h3")}
    assert documented >= set(af.__all__)
    commands = {f"ambiguity-fit-{name}" for name in app if not name.startswith("-")}
    assert {heading["id"] for heading in pages["commands"].select("h2")} == commands
    for name, page in pages.items():
        loaded = [tag.get("src") or tag["href"] for tag in page.select("[src], link[href]")]
        assert loaded and not [address for address in loaded if "//" in address], name


def test_a_type_checker_sees_every_public_name(tmp_path):
    script = tmp_path / "script.py"
    uses = (f"reveal_type(af.{name})" for name in af.__all__)
    script.write_text("\n".join(["import ambiguity_fit as af", *uses]))
    revealed = run("mypy", "--follow-imports", "silent", script)
    assert revealed.count("Revealed type") == len(af.__all__) and 'is "Any"' not in revealed
