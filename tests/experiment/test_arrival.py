"""The study loads, and its data arrive, in Chromium. Every host is a mock on loopback."""

import io
import re

import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.lottery.experiment.addresses import DATAPIPE
from ambiguity_fit.lottery.experiment.jspsych import ADDRESS
from tests.conftest import ROOT
from tests.experiment.browser import BRIEF, MIXED, Person, next_screen
from tests.experiment.hosts import HANGS, OURS, QUESTIONNAIRE, REPLY_LOST

pytestmark = pytest.mark.slow

MAIN_BUTTON = """() => [...document.querySelectorAll("button")]
  .filter((button) => getComputedStyle(button).color === "rgb(255, 255, 255)")
  .map((button) => button.innerText)"""


@pytest.fixture
def jatos(lab, write):
    """Return a function that puts a study on JATOS, and returns its link."""
    lab.client = ROOT.parent / "shared" / "jatos" / "javascripts"
    if not lab.client.is_dir():
        pytest.skip("JATOS's client is not beside this checkout")

    def installed(design, components=(OURS, QUESTIONNAIRE), **data):
        link = write(design, BRIEF | {"data": {"save": "jatos", **data}})
        lab.assets, lab.components = (lab.folder / link).parent, components
        return "publix/CODE"

    return installed


def test_under_jatos_a_link_has_one_session_and_the_questionnaire_follows(lab, jatos, grid):
    link = jatos(grid[3:7], completion_url=f"{lab.address}/elsewhere") + "?prolific_pid=abc"
    Person().take_part(first := lab.open(link), trials=2)
    page = lab.open(link, profile=first.context)
    assert page.url != first.url and "has made 2 of 4" in next_screen(page)["text"]
    last = Person().take_part(page)
    page = lab.open(link, profile=first.context)
    assert Person().take_part(page)["text"] == last["text"]
    page.locator("[data-finish]").click()
    page.get_by_text("A questionnaire").wait_for()
    assert lab.uploaded()["subject"].tolist() == ["abc"] * 4 and not lab.ended


@pytest.mark.parametrize("has_link", [False, True])
def test_as_the_last_component_it_ends_the_study(lab, jatos, grid, has_link):
    data = {"completion_url": f"{lab.address}/elsewhere"} if has_link else {}
    Person().take_part(page := lab.open(jatos(grid[:1], (OURS,), **data)))
    page.get_by_role("button", name="Finish").click()
    page.get_by_text("Another site" if has_link else "The study has ended").wait_for()
    assert len(lab.ended) == 1 and lab.uploaded()["subject"].tolist() == ["jatos-1"]


def test_jatos_s_plain_export_has_one_order_of_columns(lab, jatos, tmp_path):
    link = jatos(MIXED)
    for seed in range(4):
        Person().take_part(lab.open(f"{link}?subject=p{seed}", seed))
    assert len({text.partition("\n")[0] for _, text in lab.uploads}) == 1
    (export := tmp_path / "export.txt").write_text("\n".join(text for _, text in lab.uploads))
    assert af.read(export).table.groupby("subject").size().tolist() == [7] * 4


def test_without_its_link_from_jatos_nobody_begins(lab, jatos, grid):
    profile = lab.profile()
    profile.route("**/jquery.ajax-retry.min.js*", lambda route: route.abort())
    page = lab.open(jatos(grid[:1]) + "?subject=p1", profile=profile)
    page.locator("#not-loaded").wait_for()
    assert page.locator(".screen").count() == 0


@pytest.mark.parametrize("host", ["server", "jatos"])
def test_a_failed_upload_cannot_be_finished_by_mistake(lab, write, grid, host, request):
    data = {"save": f"{lab.address}/save?name={{file}}", "completion_url": f"{lab.address}/done"}
    on_jatos = host == "jatos" and request.getfixturevalue("jatos")(grid[:2])
    lab.failures[:] = [503 if on_jatos else 301] + [503] * 7  # a redirect ends in a status of 200
    page = lab.open(on_jatos or write(grid[:2], BRIEF | {"data": data}))
    with page.expect_download() as download:
        last = Person().take_part(page)
    assert "could not be sent" in last["text"] and page.evaluate(MAIN_BUTTON) == ["Try again"]
    assert page.locator("[data-finish], [data-finish-unsent]").count() == 0
    page.locator("[data-retry]").dblclick()
    page.locator("[data-finish-unsent]").wait_for()
    assert page.evaluate(MAIN_BUTTON) == ["Try again"] and not lab.uploads
    page.locator("[data-retry]").click()
    page.locator("[data-finish]").wait_for()
    [(path, text)] = lab.uploads
    assert text == download.value.path().read_text() and next_screen(page)["cards"] == last["cards"]
    assert on_jatos or path == f"/save?name={download.value.suggested_filename}"


def test_a_hanging_server_shows_the_time_pass_and_is_given_up(lab, write, grid):
    lab.failures[:] = [HANGS]
    (profile := lab.profile()).clock.install()
    page = lab.open(write(grid[:1]), profile=profile)
    with page.expect_request("**/save*"):
        Person().answer(page, Person().take_part(page, trials=0))
    for seconds in (5, 20):
        profile.clock.fast_forward(seconds * 1000)
        passed = page.get_by_text("We try for up to 30 seconds").inner_text()
        assert int(re.search(r"and (\d+) have", passed)[1]) >= seconds
    with page.expect_download():
        profile.clock.fast_forward(6000)
    assert "could not be sent" in next_screen(page)["text"]


def test_datapipe_gets_one_file_even_if_its_reply_is_lost(lab, write, grid, tmp_path):
    link = write(grid[:2], BRIEF | {"data": {"save": "datapipe", "datapipe_id": "abc123"}})
    page = (lab.folder / link).read_text("utf-8")
    assert DATAPIPE in page
    (lab.folder / link).write_text(page.replace(DATAPIPE, f"{lab.address}/api/data/"), "utf-8")
    lab.failures[:] = [REPLY_LOST]
    assert "have been saved" in Person().take_part(lab.open(f"{link}?subject=a"))["text"]
    assert len(pd.read_csv(io.StringIO(lab.uploads[0][1]))) == 2
    assert len(af.read(lab.kept(tmp_path)).table) == 2

    data = {"save": f"{lab.address}/api/data/", "datapipe_id": "mistyped"}
    page = lab.open(write(grid[:2], BRIEF | {"data": data}, overwrite=True))
    assert "could not be sent" in Person().take_part(page)["text"]


@pytest.mark.parametrize("file", ["study.js", "style.css", "index.browser.min.js", "jspsych.css"])
def test_a_file_that_fails_is_reported_and_a_slow_one_is_not(lab, write, grid, file):
    link, profile, held = write(grid[:1]), lab.profile(), []
    profile.route(f"**/{file}*", lambda route: held.append(route))
    (page := profile.new_page()).goto(f"{lab.address}/{link}", wait_until="commit")
    page.get_by_text("Loading the study").wait_for()
    page.wait_for_timeout(4500 if file == "study.js" else 100)
    assert not page.locator("#not-loaded").is_visible()
    held[0].abort()
    page.locator("#not-loaded").wait_for()
    page.wait_for_load_state()
    assert page.locator(".screen").count() == 0 and not page.locator("#loading").is_visible()


def test_a_changed_jspsych_is_not_run(lab, write, grid):
    changed = (lab.jspsych / "dist/index.browser.min.js").read_text("utf-8") + ";"
    headers, profile = {"Access-Control-Allow-Origin": "*"}, lab.profile()
    profile.route(f"{ADDRESS}**/*.js", lambda route: route.fulfill(body=changed, headers=headers))
    page = lab.open(write(grid[:2]), profile=profile)
    assert page.evaluate("window.initJsPsych") is None and page.locator("#not-loaded").is_visible()
