"""Studies in Chromium. Every host is a mock on loopback."""

from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ambiguity_fit as af
from tests.experiment.browser import BRIEF, MIXED, PHONE, Person, amounts_in, next_screen

pytestmark = pytest.mark.slow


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
    trials = af.read(lab.kept(tmp_path))
    table = trials.table
    # By hand, with m = midpoint - width / 4. For the loss, the mask is on the better outcome, 0.
    assert table["choice"][:2].tolist() == [0, 1] and table["ce"][2] == 5
    assert table["matching_p"][3:5].tolist() == [0.2, 0.6]
    assert table.loc[5, ["ce_low", "ce_high"]].tolist() == [6, 8]
    assert np.isnan(table["matching_low"][6]) and table["matching_high"][6] == 0.4
    assert set(table["subject"]) == {"007"} and table["bet_on"].tolist() == MIXED["bet_on"].tolist()
    carried = "visit, study_id, trial, lottery_side, rt, check_errors, paid, payment."
    assert f"Further columns, carried along: {carried}" in trials.describe()
    assert table["payment"].dropna().tolist() == amounts_in(last["text"])[:1]


def test_a_fixed_study_is_balanced_and_its_files_recover_people(lab, write, tmp_path):
    link, truth = write("levy"), np.linspace(-0.6, 0.9, 5)
    for seed, aversion in enumerate(truth):
        person = Person(aversion, 0.9, 40, rng=np.random.default_rng(seed))
        person.take_part(lab.open(f"{link}?subject=p{seed}", seed), "keys")
    trials = af.read(lab.kept(tmp_path))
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
    trials = af.read(lab.kept(tmp_path))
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
    table = lab.uploaded()
    assert sorted(table["prize"]) == grid["prize"][:5].tolist() and "paid" not in table


def test_it_runs_from_a_folder_with_no_network(lab, write, grid, tmp_path):
    link = write(grid[:3], BRIEF | {"data": {}}, jspsych=lab.jspsych)
    page = lab.open((lab.folder / link).as_uri(), offline=True)
    Person().take_part(page, trials=1)
    page.reload()
    assert "has made 1 of 3" in next_screen(page)["text"]
    with page.expect_download() as download:
        Person().take_part(page, trials=2)
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert len(af.read(tmp_path).table) == 3 and "unpkg" not in (lab.folder / link).read_text()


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
    table = af.read(lab.kept(tmp_path)).table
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

    # Each lottery's urn has 30% blue. Offers are even over the rows, or between the steps.
    steps = np.linspace(0.005, 0.995, 100)
    for item, answer, expected in [
        (0, {"choice": 1}, 17.5),
        (0, {"choice": 0}, 9),
        (2, {"ce": 6}, np.maximum(20 * steps, 6).mean()),
        (2, {"ce": 16}, np.where(steps < 0.8, 6, 20 * steps).mean()),
        (3, {"matching_p": 0.7}, 10 * np.maximum(steps, 0.7).mean()),
        (4, {"matching_p": 0.7}, -10 * (1 - np.maximum(steps, 0.7)).mean()),
        (5, {"ce_low": 6, "ce_high": 8}, (3 * 14 + 8 + 10) / 5),
        (6, {"matching_low": None, "matching_high": 0.4}, 10),
        (6, {"matching_low": 0.6, "matching_high": None}, 14),
    ]:
        assert mean_amount(item, answer, 0.3) == pytest.approx(expected, abs=0.2)
