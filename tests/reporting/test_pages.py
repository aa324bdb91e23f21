import base64
import html
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.reporting.finding import finding_of, verdict_of
from ambiguity_fit.reporting.fit_page import fit_page

STORED = Path(__file__).parents[1] / "stored"
ODD_IDS = ["<script>", "$x^$", "_under", "山田", "a very long id " * 5]


@pytest.fixture(scope="module")
def odd_fit(standard_study, standard_fit):
    """A short fit on a ridge, of people and urns with awkward names."""
    table = af.simulate("reu", "one-colour", seed=1).trials.table
    ids = dict(zip(table["subject"].unique(), ODD_IDS, strict=False))
    table = table.assign(
        subject=table["subject"].replace(ids), urn=table["urn"].replace("A", "$<b>^$")
    )
    return af.fit(table, seed=1, draws=100, tune=200, chains=2, quiet=True)


@pytest.fixture(scope="module")
def odd_page(odd_fit, tmp_path_factory):
    return af.report(odd_fit, tmp_path_factory.mktemp("page"))


def pictures(page):
    found = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', page)
    return [html.unescape(base64.b64decode(own).decode()) for own in found]


def test_users_text_stays_text(odd_page, odd_fit):
    page = odd_page.read_text("utf-8")
    for own in (page, odd_fit._repr_html_()):
        assert "<script>" not in own and "<b>" not in own
    assert "&lt;script&gt;" in page
    drawn = "".join(pictures(page))
    assert all(f">{text}</text>" in drawn for text in (*ODD_IDS[:4], "Urn $<b>^$"))


def test_an_unconverged_fit_says_so_first_and_in_its_methods(odd_page, odd_fit):
    page = odd_page.read_text("utf-8")
    assert (
        page.index("did not converge. Do not report")
        < page.index("provisional")
        < page.index("<h2>")
    )
    assert "MUST NOT BE REPORTED" in af.methods(odd_fit)[0]


def test_a_ridge_heads_the_page_and_withholds_the_finding(odd_fit):
    fit = replace(odd_fit, checks=replace(odd_fit.checks, converged=True))
    assert "lies on a ridge" in verdict_of(fit).headline
    assert finding_of(fit)[0].startswith("These data cannot say whether")


def test_a_page_does_not_say_where_the_data_live(standard_fit, tmp_path):
    af.write_csv(standard_fit.trials.table, tmp_path / "study.csv")
    page = fit_page(replace(standard_fit, trials=af.read(tmp_path / "study.csv")))
    assert page.sections[0].bullets[0].endswith("from study.csv.")


def test_a_sound_fit_states_its_finding(standard_fit):
    phi = standard_fit.group().iloc[0]
    assert phi["upper"] < 1
    assert f"is averse to ambiguity: phi is {phi['median']:.3g}" in finding_of(standard_fit)[0]
    paragraph, references = af.methods(standard_fit)
    assert "1,800 answers from 30 participants" in paragraph and "seed 1." in paragraph
    assert f"PyMC {standard_fit.versions['pymc']}" in paragraph
    assert any("Klibanoff" in own for own in references)


def test_report_rebuilds_the_same_page_from_the_saved_fit(odd_fit, odd_page, tmp_path):
    odd_fit.save(tmp_path / "fit.nc")
    assert main(["report", str(tmp_path / "fit.nc")]) == 0
    assert (tmp_path / "report.html").read_text("utf-8") == odd_page.read_text("utf-8")
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "fit.nc")]) == 2


@pytest.mark.parametrize("kind", ["recovery", "power", "calibration", "comparison"])
def test_every_saved_result_has_a_page(kind, tmp_path):
    page = af.report(STORED / f"format-1-{kind}", tmp_path).read_text("utf-8")
    assert f"<h1>{kind.capitalize()}" in page
    assert pictures(page)


def test_figures_have_labelled_axes_and_save_as_pdf(standard_fit, clinic_fit, tmp_path):
    figures = [
        af.plot_masks(),
        af.plot_mask_width(),
        af.plot_beliefs(standard_fit, mask=(0.2, 0.7)),
        af.plot_subjects(clinic_fit, "premium", level="2"),
        af.plot_effects(clinic_fit),
    ]
    for figure in figures:
        assert all(panel.get_xlabel() and panel.get_ylabel() for panel in figure.axes)
        figure.savefig(tmp_path / "figure.pdf")


@pytest.mark.slow
def test_in_a_browser_nothing_overflows_runs_or_is_fetched(odd_page, clinic_fit, tmp_path):
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    if not program and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    kinds = ["recovery", "power", "calibration", "comparison"]
    results = [clinic_fit, *(STORED / f"format-1-{kind}" for kind in kinds)]
    paths = [odd_page, *(af.report(own, tmp_path / str(i)) for i, own in enumerate(results))]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(offline=True)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for path in paths:
            for width in (375, 1280):
                page.set_viewport_size({"width": width, "height": 800})
                page.goto(path.as_uri())
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
                assert page.locator("script").count() == 0
                assert page.locator("#verdict").bounding_box()["y"] < 200
            for image in page.evaluate("[...document.images].map(image => image.src)"):
                page.set_content(base64.b64decode(image.partition(",")[2]).decode())
                assert page.evaluate(_SPOILT_LABELS) == [], path
    assert {url for url in requests if not url.startswith("data:")} == {
        own.as_uri() for own in paths
    }


# Labels that leave their figure, or that overlap another. Slanted ones have loose boxes.
_SPOILT_LABELS = """() => {
  const frame = document.querySelector("svg").getBoundingClientRect();
  const labels = [...document.querySelectorAll("text")].filter(own => own.textContent.trim());
  const box = own => own.getBoundingClientRect();
  const slanted = own => /rotate\\(-40/.test(own.getAttribute("transform"));
  const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
  return labels.filter(own =>
    box(own).left < frame.left - 1 || box(own).right > frame.right + 1
    || box(own).top < frame.top - 1 || box(own).bottom > frame.bottom + 1
    || labels.some(other => other !== own && !slanted(own) && !slanted(other)
                            && overlap(box(own), box(other)))
  ).map(own => own.textContent);
}"""
