"""Studies in Chromium. Every host is a mock on loopback."""

import io
import os
import shutil
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
import tomli_w
from scipy import stats

import ambiguity_fit as af
from ambiguity_fit.experiment.jspsych import ADDRESS
from tests.experiment.browser import (
    PHONE,
    Person,
    amounts_in,
    installed_jspsych,
    next_screen,
    running_lab,
)

pytestmark = pytest.mark.slow

MIXED = pd.read_csv(
    io.StringIO("""\
response,p_low,p_high,prize,other,ref_prize,ref_p_low,ref_p_high,urn,bet_on,ref_urn,ref_bet_on,draws,hits,list_values
choice,0.2,0.6,25,0,9,1,1,A,red,,,,,
choice,0.1,0.9,1250.5,-8,20,0.3,0.6,A,blue,B,red,5,3,
ce,0,1,20,0,,,,B,blue,,,,,
matching_p,0.1,0.5,,,,,,A,red,,,,,
matching_p,0.1,0.5,-10,0,,,,A,blue,,,,,
ce,0.2,0.8,20,0,,,,B,red,,,,,2 4 6 8 10
matching_p,0.2,0.8,20,0,,,,B,red,,,,,0.4 0.5 0.6
""")
)
BRIEF = {"practice": 0, "check": False}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    if not (os.environ.get("CI") or all(map(shutil.which, ["chromium", "npm"]))):
        pytest.skip("Chromium or npm is not installed")
    jspsych = installed_jspsych(tmp_path_factory.mktemp("npm"))
    with running_lab(tmp_path_factory.mktemp("site"), jspsych) as lab:
        yield lab


@pytest.fixture
def lab(running):
    yield running
    for context in running.browser.contexts:
        context.close()
    running.uploads.clear()
    assert running.errors == running.strays == []


@pytest.fixture
def write(lab, request):
    def written(design, settings=BRIEF, **options):
        name = request.node.name.replace("[", "-").rstrip("]")
        usual = {"pause_ms": 0, "data": {"save": f"{lab.address}/save?name={{file}}"}}
        (file := lab.folder / f"{name}.toml").write_text(tomli_w.dumps(usual | settings), "utf-8")
        af.write_experiment(design, lab.folder / name, settings=file, **options)
        return f"{name}/index.html"

    return written


def uploaded(lab):
    [(_, text)] = lab.uploads
    return pd.read_csv(io.StringIO(text))


def kept(lab, folder):
    folder.mkdir(exist_ok=True)
    for path, text in lab.uploads:
        (folder / path.partition("name=")[2]).write_text(text, "utf-8")
    return folder


@pytest.mark.parametrize("picture", ["bar", "urn"])
def test_each_kind_of_answer_is_recorded_as_it_was_shown(lab, write, picture, tmp_path):
    settings = {"shuffle": False, "picture": picture, "practice": 1, "urns": {"A": {"belief_a": 3}}}
    link = write(MIXED, settings) + "?PROLIFIC_PID=007&STUDY_ID=s1&email=x"
    page, screens = lab.open(link, viewport=PHONE, has_touch=True), []

    def watch(screen):
        screens.append(screen)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    last = Person(aversion=0.5).take_part(page, "touch", watch=watch)
    assert {"instructions", "practice", "check", "trial"} < {screen["kind"] for screen in screens}
    assert any("Drawn so far: 3 blue, 2 red" in screen["text"] for screen in screens)
    trials = af.read(kept(lab, tmp_path))
    table = trials.table
    # By hand, with m = midpoint - width / 4. For the loss, the mask is on the better outcome, 0.
    assert table["choice"][:2].tolist() == [0, 1] and table["ce"][2] == 5
    assert table["matching_p"][3:5].tolist() == [0.2, 0.6]
    assert table.loc[5, ["ce_low", "ce_high"]].tolist() == [6, 8]
    assert np.isnan(table["matching_low"][6]) and table["matching_high"][6] == 0.4
    assert set(table["subject"]) == {"007"} and table["bet_on"].tolist() == MIXED["bet_on"].tolist()
    carried = "study_id, trial, lottery_side, rt, check_errors, paid, payment."
    assert f"Further columns, carried along: {carried}" in trials.describe()
    assert table["payment"].dropna().tolist() == amounts_in(last["text"])[:1]


def test_a_fixed_study_is_balanced_and_its_files_recover_people(lab, write, tmp_path):
    link, truth = write("levy"), np.linspace(-0.6, 0.9, 5)
    for seed, aversion in enumerate(truth):
        person = Person(aversion, 0.9, 40, rng=np.random.default_rng(seed))
        person.take_part(lab.open(f"{link}?subject=p{seed}", seed), "keys")
    trials = af.read(kept(lab, tmp_path))
    table = trials.table
    assert not trials.warnings and table.groupby("subject").size().eq(84).all()
    assert table.groupby(["subject", "lottery_side", "bet_on"]).size().eq(21).all()
    left = (table["lottery_side"] == "left").groupby(
        [table[k] for k in ("subject", "p_low", "p_high", "prize")]
    )
    assert (2 * left.sum() - left.size()).abs().max() <= 2
    found = af.fit(trials, "maxmin", seed=1, quiet=True).subjects().query("parameter == 'aversion'")
    assert (np.abs(found["median"] - truth) < 3 * found["sd"]).all() and found["sd"].max() < 0.2


def test_the_browser_picks_the_trials_that_python_picks(lab, write, grid, tmp_path):
    link, truth = write(grid, adaptive=24, population="maxmin"), [-0.4, 0.2, 0.8]
    for seed, aversion in enumerate(truth):
        person = Person(aversion, 0.9, 30, rng=np.random.default_rng(seed))
        page = lab.open(f"{link}?subject=p{seed}", seed)
        person.take_part(page, trials=7)
        page.reload()
        person.take_part(page)
    trials = af.read(kept(lab, tmp_path))
    for _, rows in trials.table.groupby("subject"):
        session = af.adaptive("maxmin", grid, seed=1)
        assert len(rows) == 24 and rows["paid"].sum() == 1
        for row in rows.to_dict("records"):
            assert row["paid"] or session.next().items() <= row.items()
            session.resume([row])
    fit = af.fit(trials, "maxmin", seed=1, quiet=True)
    found = fit.subjects().query("parameter == 'aversion'")
    assert (np.abs(found["median"] - truth) < 3 * found["sd"]).all()
    assert found["median"].is_monotonic_increasing and "own answers" in str(fit.checks)


@pytest.mark.parametrize("pause_ms", [0, 400])
def test_double_clicks_and_held_keys_answer_one_trial(lab, write, grid, pause_ms):
    settings = BRIEF | {"pause_ms": pause_ms, "payment": {"enabled": False}}
    page = lab.open(write(grid[:5], settings) + "?subject=a")
    place = Person().take_part(page, trials=0)["places"][0]
    page.mouse.dblclick(*place, delay=60)
    assert "Decision 2 of 5" in next_screen(page)["text"]
    for _ in range(6):
        page.keyboard.down("ArrowLeft")
        next_screen(page)
    page.keyboard.up("ArrowLeft")
    assert "Decision 3 of 5" in next_screen(page)["text"]
    Person().take_part(page, "double")
    table = uploaded(lab)
    assert sorted(table["prize"]) == grid["prize"][:5].tolist() and "paid" not in table


def test_reloads_and_a_second_tab_lose_and_repeat_nothing(lab, write, grid):
    page = lab.open(write(grid[:6]))  # with no id in the link
    before = Person().take_part(page, trials=2)
    page.reload()
    assert next_screen(page) == before
    (second := page.context.new_page()).goto(page.url)
    Person().take_part(second, trials=2)
    page.locator("[data-screen=elsewhere]").click()
    page.get_by_text("Decision 5 of 6").wait_for()
    last = Person().take_part(page)
    page.reload()
    assert next_screen(page) == last
    table = uploaded(lab)
    assert sorted(table["prize"]) == grid["prize"][:6].tolist() and table["subject"].nunique() == 1
    page.goto(page.url.partition("?")[0])  # the next person at this computer
    assert next_screen(page)["kind"] == "instructions"


def test_a_failing_upload_is_tried_again_and_then_downloaded(lab, write, grid):
    link = write(grid[:2])
    lab.failures[:] = [301]  # to a page that answers 200, without the file
    assert "have been saved" in Person().take_part(lab.open(f"{link}?subject=a"))["text"]
    assert len(uploaded(lab)) == 2 and not lab.failures

    lab.uploads.clear()
    lab.failures[:] = [503] * 4
    page = lab.open(f"{link}?subject=b")
    with page.expect_download() as download:
        last = Person().take_part(page)
    assert "could not be sent" in last["text"] and not lab.uploads
    page.locator("[data-retry]").dblclick()
    page.get_by_text("have been saved").wait_for()
    name, text = download.value.suggested_filename, download.value.path().read_text()
    assert lab.uploads == [(f"/save?name={name}", text)]
    assert next_screen(page)["cards"] == last["cards"]


def test_it_runs_from_a_folder_with_no_network(lab, write, grid, tmp_path):
    link = write(grid[:3], BRIEF | {"data": {}}, jspsych=lab.jspsych)
    page = lab.open((lab.folder / link).as_uri(), offline=True)
    Person().take_part(page, trials=1)
    page.reload()
    with page.expect_download() as download:
        Person().take_part(page, trials=2)
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert len(af.read(tmp_path).table) == 3 and "unpkg" not in (lab.folder / link).read_text()


def test_jatos_gives_the_id_and_gets_the_results(lab, write, grid):
    link = write(
        grid[:2], BRIEF | {"data": {"save": "jatos", "completion_url": "https://lab.example/"}}
    )
    (lab.folder / link).with_name("jatos.js").write_text("""var jatos = {
      onLoad(start) {
        setTimeout(() => start(jatos.urlQueryParameters = {PROLIFIC_PID: "abc"}), 50);
      },
      submitResultData: (body) => fetch("/jatos", {method: "POST", body}),
      endStudyAndRedirect(url) { window.ended = url; },
    };""")
    Person().take_part(page := lab.open(link))
    page.locator("[data-finish]").click()
    assert uploaded(lab)["subject"].tolist() == ["abc", "abc"]
    assert page.evaluate("window.ended") == "https://lab.example/"


def test_a_changed_jspsych_is_not_run(lab, write, grid):
    page = lab.open(write(grid[:2]))
    next_screen(page)
    changed = (lab.jspsych / "dist/index.browser.min.js").read_text("utf-8") + ";"
    headers = {"Access-Control-Allow-Origin": "*"}
    page.route(f"{ADDRESS}**/*.js", lambda route: route.fulfill(body=changed, headers=headers))
    page.reload()
    assert page.evaluate("window.initJsPsych") is None and page.locator("#not-loaded").count()


def test_text_stays_text(lab, write, grid, tmp_path):
    odd = """=</script><img src=x onerror="window.ran=1">{trials}$&,'"""
    texts = {"title": odd.replace("{trials}", ""), "welcome": odd, "not_loaded": "<img src=x>"}
    colours = {"blue": {"name": odd}}
    design = grid[-2:].assign(urn=odd, bet_on="blue", source=odd, ref_source="x", **{"<img>": 1})
    link = write(design, {"text": texts, "colours": colours, "money": "<img>${amount}"})
    page, texts = lab.open(f"{link}?subject={quote(odd)}&visit={quote(odd)}"), []

    def watch(screen):
        texts.append(screen["text"])
        assert page.evaluate("document.images.length + (window.ran ?? 0)") == 0

    person = Person()
    person.prefers_right = lambda cards: True
    person.take_part(page, watch=watch)
    assert any(f"Urn {odd}, {odd}" in text and f" if {odd}" in text for text in texts)
    assert lab.uploads[0][1].splitlines()[1].startswith("\"'=")
    table = af.read(kept(lab, tmp_path)).table
    assert (table[["subject", "visit", "urn", "source"]] == odd).all(axis=None)


def test_payment_is_fair_and_honesty_pays_best(lab, write):
    page = lab.open(write(MIXED, BRIEF | {"urns": {"A": {"belief_a": 2, "belief_b": 5}}}))
    next_screen(page)
    drawn = pd.DataFrame(page.evaluate("range(3000).map(() => drawnBeforehand().paid)"))
    for name in ("item", "position"):
        assert stats.chisquare(np.bincount(drawn[name], minlength=7)).pvalue > 0.001
    # The first bet is on red at 20 to 60%, and the second saw 3 blue balls in 5.
    for item, shapes, mask in ((0, (2, 5), (0.4, 0.8)), (1, (5, 7), (0.1, 0.9))):
        shares = drawn.loc[drawn["item"] == item, "shares"].str[0]
        mean = stats.beta(*shapes).expect(lb=mask[0] - 0.005, ub=mask[1] + 0.005, conditional=True)
        assert shares.between(*mask).all() and abs(shares.mean() - mean) < 4 * shares.sem()

    def mean_amount(item, answer, share):
        return page.evaluate(
            """([item, answer, share]) => {
              const trial = trialOf(study.trials[item], {isLeft: true, colour: 0});
              const amounts = range(40000).map(() => played(trial, answer, [share, null]).amount);
              return amounts.reduce((a, b) => a + b) / amounts.length;
            }""",
            [item, answer, share],
        )

    # Each lottery's urn has 30% blue. Offers are even over the slider's 101 steps, or the rows.
    steps = np.linspace(0, 1, 101)
    for item, answer, expected in [
        (0, {"choice": 1}, 17.5),
        (0, {"choice": 0}, 9),
        (2, {"ce": 6}, np.maximum(20 * steps, 6).mean()),
        (2, {"ce": 16}, np.where(steps < 0.795, 6, 20 * steps).mean()),
        (3, {"matching_p": 0.7}, 10 * np.maximum(steps, 0.7).mean()),
        (4, {"matching_p": 0.7}, -10 * (1 - np.maximum(steps, 0.7)).mean()),
        (5, {"ce_low": 6, "ce_high": 8}, (3 * 14 + 8 + 10) / 5),
        (6, {"matching_low": None, "matching_high": 0.4}, 10),
        (6, {"matching_low": 0.6, "matching_high": None}, 14),
    ]:
        assert mean_amount(item, answer, 0.3) == pytest.approx(expected, abs=0.2)
