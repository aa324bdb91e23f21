"""One person, one session, one file, in Chromium."""

import io

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from tests.experiment.browser import BRIEF, Person, next_screen
from tests.experiment.hosts import REPLY_LOST

pytestmark = pytest.mark.slow

# Takes all the room that is left, and keeps what is there from growing.
FILL = """() => {
  for (let size = 2 ** 22; size >= 1; size /= 2) {
    try { localStorage.other = (localStorage.other ?? "") + "x".repeat(size); } catch {}
  }
}"""
BLOCK = """for (const name of ["localStorage", "sessionStorage", "indexedDB"]) {
  Object.defineProperty(window, name, {get() { throw new DOMException("", "SecurityError"); }});
}"""


def text_of(page):
    return next_screen(page)["text"]


def click_and_load(page, selector):
    with page.expect_event("load"):
        page.locator(selector).click()


def test_two_visits_as_the_manual_says_can_be_fitted(lab, write, grid, tmp_path):
    link, profile = write(grid[3::10]), lab.profile()
    for query in ("", "&visit=2"):
        Person().take_part(lab.open(f"{link}?subject=p1{query}", profile=profile))
    assert "already finished" in text_of(lab.open(f"{link}?subject=p1&visit=1", profile=profile))
    assert af.read(lab.kept(tmp_path)).table["visit"].value_counts().to_dict() == {1: 6, 2: 6}


@pytest.mark.parametrize(
    "query", ["", "?_new=abc", "?PROLIFIC_PID={{%PROLIFIC_PID%}}", "?id=%SURVEY_CODE%", "?who=a"]
)
def test_a_link_with_no_id_can_be_copied(lab, write, grid, query):
    page = lab.open(write(grid[:1]) + query)
    address = page.url
    assert "This link has no id" in text_of(page)
    Person().take_part(page)
    assert page.url == address
    Person().take_part(lab.open(address.removeprefix(f"{lab.address}/"), seed=2))
    assert len({text.splitlines()[1].split(",")[0] for _, text in lab.uploads}) == 2


@pytest.mark.parametrize("name", ["Subject", "prolific_pid", "Participant-ID"])
def test_names_in_a_link_may_be_spelt_otherwise(lab, write, grid, name):
    page = lab.open(f"{write(grid[:1])}?{name}=p7&Visit=2&GROUP=a")
    assert "Your id is p7 (visit 2)." in text_of(page)
    Person().take_part(page)
    assert lab.uploaded().loc[0, ["subject", "visit", "group"]].tolist() == ["p7", 2, "a"]


@pytest.mark.parametrize("upload_fails", [False, True])
def test_nothing_starts_a_finished_person_afresh(lab, write, grid, upload_fails):
    link, profile = write(grid[3:6]), lab.profile()
    lab.failures[:] = [503] * 4 * upload_fails
    last = Person().take_part(lab.open(f"{link}?PROLIFIC_PID=p1&SESSION_ID=a", profile=profile))
    write(grid[20:25], BRIEF | {"payment": {"rate": 7}, "colours": {"green": {}, "yellow": {}}})
    page = lab.open(f"{link}?PROLIFIC_PID=p1&SESSION_ID=b&STUDY_ID=c", profile=profile)
    assert "Are you participant p1?" in text_of(page) and "already finished" in text_of(page)
    again = Person().take_part(page)
    assert again["cards"] == last["cards"] and "have been saved" in again["text"]
    assert again["text"].split("\n\n")[1] == last["text"].split("\n\n")[1]  # the bonus
    table = lab.uploaded()
    assert sorted(table["prize"]) == grid["prize"][3:6].tolist()
    assert set(table["session_id"]) == {"a"}


def test_a_new_session_id_carries_on_and_a_new_design_begins_again(lab, write, grid):
    link, profile = write(grid[:4]), lab.profile()
    Person().take_part(lab.open(f"{link}?subject=p1&SESSION_ID=a", profile=profile), trials=2)
    page = lab.open(f"{link}?subject=p1&SESSION_ID=b", profile=profile)
    assert "has made 2 of 4 decisions" in text_of(page)
    write(grid[10:13])
    page.reload()
    Person().take_part(page)
    assert lab.uploaded()[["p_low", "session_id"]].values.tolist() == [[0.5, "b"]] * 3


def test_the_next_person_at_a_lab_s_computer(lab, write, grid):
    page = lab.open(write(grid[:3], BRIEF | {"data": {}}) + "?subject=p1&group=patient")
    with page.expect_download():
        Person().take_part(page)
    page.get_by_text("Next participant").click()
    assert page.get_by_label("group").input_value() == "patient"
    page.get_by_label("subject").fill("p2")
    page.get_by_label("group").fill("control")
    click_and_load(page, "[data-next]")
    assert "Your id is p2." in text_of(page)
    Person().take_part(page, trials=1)
    page.go_back(wait_until="commit")
    page.get_by_text("Are you participant p1?").wait_for()
    page.go_forward(wait_until="commit")
    page.get_by_text("Are you participant p2?").wait_for()
    with page.expect_download() as download:
        Person().take_part(page)
    table = pd.read_csv(download.value.path())
    assert table[["subject", "group"]].values.tolist() == [["p2", "control"]] * 3


def test_the_next_person_with_no_id_and_the_last_one_s_way_back(lab, write, grid):
    link = write(grid[:3])
    first = text_of(page := lab.open(link)).split("yours is ")[1].partition(".")[0]
    Person().take_part(page, trials=2)
    page.reload()
    assert f"Are you participant {first}?" in text_of(page)
    click_and_load(page, "[data-other-person]")
    assert first not in text_of(page)
    Person().take_part(page)
    assert first not in set(lab.uploaded()["subject"]) and len(lab.uploaded()) == 3
    assert "has made 2 of 3" in text_of(lab.open(f"{link}?subject={first}", profile=page.context))


def test_a_second_tab_takes_over(lab, write, grid):
    page = lab.open(link := write(grid[:6]))
    before = Person().take_part(page, trials=2)
    second = lab.open(link, profile=page.context)
    assert Person().take_part(second, trials=0) == before
    Person().take_part(second, trials=2)
    click_and_load(page, "[data-screen=elsewhere]")
    assert "has made 4 of 6" in text_of(page)
    Person().take_part(page)
    assert sorted(lab.uploaded()["prize"]) == grid["prize"][:6].tolist()


@pytest.mark.parametrize("storage", ["fills", "is blocked"])
def test_storage_that_fails_is_told_of_and_overwrites_nothing(lab, write, grid, storage):
    profile = lab.profile()
    profile.add_init_script(BLOCK * (storage == "is blocked"))
    page = lab.open(link := write(grid[:6]) + "?subject=p1", profile=profile)
    page.on("dialog", lambda dialog: dialog.accept())
    Person().take_part(page, trials=2)
    assert page.locator("#not-kept").is_visible() == (storage == "is blocked")
    if storage == "fills":
        page.evaluate(FILL)
    Person().take_part(page, trials=2)
    assert page.get_by_text("cannot store your progress").is_visible()
    page.reload()
    assert "has made 4 of 6" in text_of(page)
    Person().take_part(page)
    page.reload()
    assert "already finished" in text_of(page)
    if storage == "fills":
        page.close()
        assert "already finished" in text_of(lab.open(link, profile=profile))
    assert len(lab.uploaded()) == 6


def test_new_colours_leave_a_session_as_it_was(lab, write, grid):
    page, shown = lab.open(write(grid[30:38])), []

    def watch(screen):
        if screen["kind"] == "trial":
            winner = max(screen["cards"], key=len).split("$0 if ")[1].split()[0]
            shown.append({"blue": "red", "red": "blue"}[winner])

    Person().take_part(page, trials=4, watch=watch)
    write(grid[30:38], BRIEF | {"colours": {"green": {}, "yellow": {}}})
    page.reload()
    shown.pop()  # it was not answered
    Person().take_part(page, watch=watch)
    assert lab.uploaded()["bet_on"].tolist() == shown


def walk(lab, link, seed):
    """Take part amid mishaps. Return each trial that was answered, with the choice."""
    rng, profile, clicked = np.random.default_rng(seed), lab.profile(), []
    profile.on("dialog", lambda dialog: dialog.accept())
    page = lab.open("elsewhere", profile=profile)
    if rng.random() < 0.2:
        page.evaluate(FILL)
    page.goto(f"{lab.address}/{link}")
    lab.failures[:] = [[], [], [503], [REPLY_LOST], [301, 500]][rng.integers(5)]
    tabs, mishaps_after_the_end = [page], 2
    while True:
        screen = next_screen(page)
        has_ended = screen["kind"] == "end" and "have been saved" in screen["text"]
        if has_ended and (mishaps_after_the_end := mishaps_after_the_end - 1) < 0:
            profile.close()
            return clicked
        if screen["kind"] == "elsewhere":
            page.reload()
        elif has_ended or rng.random() < 0.25:
            match rng.choice(["reload", "back", "new tab", "other tab", "fill"]):
                case "reload":
                    page.reload()
                case "back":
                    page.evaluate("window.wasLeft = true")
                    page.goto(f"{lab.address}/elsewhere")
                    page.evaluate("history.back()")
                    page.wait_for_function("window.initJsPsych && !window.wasLeft")
                case "new tab":
                    tabs.append(page := lab.open(link, profile=profile))
                case "other tab":
                    page = tabs[rng.integers(len(tabs))]
                case "fill":
                    page.evaluate(FILL)
        elif screen["kind"] == "trial":
            choice = int(rng.integers(2))
            page.locator(f"[data-choice='{choice}']").click()
            clicked.append([screen["trial"]["prize"], screen["trial"]["bet_on"], choice])
            if rng.random() < 0.2:  # at once, and after the last answer during the upload
                page.reload()
        else:
            page.locator("[data-next], [data-retry]").click()


def test_a_random_walk_ends_in_one_true_file_for_each(lab, write, grid, tmp_path):
    link = write(grid[3::10].assign(prize=[8, 12, 16, 20, 24, 28]))
    for seed in range(12):
        before = len(lab.uploads)
        clicked = walk(lab, link + f"?subject=p{seed}" * (seed % 3 > 0), seed)
        [(_, text)] = set(lab.uploads[before:])
        table = pd.read_csv(io.StringIO(text))
        assert table[["prize", "bet_on", "choice"]].values.tolist() == clicked and len(clicked) == 6
    fit = af.fit(af.read(lab.kept(tmp_path)), "maxmin", seed=1, draws=50, tune=100, quiet=True)
    assert len(fit.plan.subjects) == 12 and len(fit.trials.table) == 72
