"""What people see, in Chromium."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from tests.experiment.browser import BRIEF, MIXED, PHONE, Person, amounts_in, next_screen

pytestmark = pytest.mark.slow

SCREENS = Path(__file__).with_name("screens")
GERMAN, PAY = (
    tomllib.loads((SCREENS / f"{name}.toml").read_text("utf-8")) for name in ("german", "pay")
)
IN_ORDER = BRIEF | {"shuffle": False}
# The words and amounts that lie on two lines, or outside their box or the screen.
BROKEN = """() => {
  const walker = document.createTreeWalker(document.querySelector(".screen"), NodeFilter.SHOW_TEXT);
  const found = [];
  for (let node; (node = walker.nextNode()); ) {
    const box = node.parentElement.closest(".card, label, .screen").getBoundingClientRect();
    for (const word of node.data.matchAll(/[^ \\n-]+/g)) {
      const range = new Range();
      range.setStart(node, word.index);
      range.setEnd(node, word.index + word[0].length);
      const {left, right} = range.getBoundingClientRect();
      const lines = new Set([...range.getClientRects()].map(({top}) => top)).size;
      const sticksOut = left < box.left || right > Math.min(box.right, innerWidth);
      if (lines > 1 || sticksOut) found.push(word[0]);
    }
  }
  return found;
}"""


def answer_anyhow(page, screen):
    """Go on from a screen, in any language."""
    if screen["slider"]:
        page.locator("[type=range]").press("End")
    elif screen["rows"]:
        page.locator("[type=radio]").nth(3).check()
    found = page.evaluate(BROKEN)
    page.locator("[data-next], [data-choice], .answers button:enabled").first.click()
    return found


@pytest.mark.parametrize(
    ("design", "settings"),
    [("big", {}), ("long", GERMAN), ("big", GERMAN), ("long", GERMAN | {"picture": "bar"})],
)
def test_no_amount_or_word_breaks_on_a_phone(lab, write, design, settings):
    page = lab.open(write(SCREENS / f"{design}.csv", settings), viewport=PHONE)
    while (screen := next_screen(page))["kind"] != "end":
        assert answer_anyhow(page, screen) == []
    assert page.evaluate(BROKEN) == []


def test_a_finger_that_scrolls_leaves_the_slider_alone(lab, write):
    small = {"width": 360, "height": 480}
    page = lab.open(write(SCREENS / "ps.csv", PAY), viewport=small, has_touch=True, is_mobile=True)
    Person().take_part(page, trials=0)
    slider, protocol = page.locator("[type=range]"), page.context.new_cdp_session(page)

    def swipe(share, across, down):
        page.evaluate("scrollTo(0, 1000)")
        box, before = slider.bounding_box(), page.evaluate("scrollY")
        x, y = box["x"] + 14 + share * (box["width"] - 28), box["y"] + box["height"] / 2
        for step in range(11):
            touch = [{"x": x + across * step / 10, "y": y + down * step / 10}]
            kind = "touchMove" if step else "touchStart"
            protocol.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touch})
        protocol.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        page.wait_for_timeout(400)
        assert (page.evaluate("scrollY") < before) == (down > 0)
        return page.locator(".reading").inner_text(), float(slider.input_value())

    assert swipe(0.9, 3, 60)[0] == "" and page.locator("[data-next]").is_disabled()
    tapped = swipe(0.25, 0, 0)
    assert tapped[1] == pytest.approx(-35, abs=1) and tapped[0]
    assert swipe(0.9, 3, 60) == swipe(0.25, -10, 60) == tapped
    assert swipe(0.25, (slider.bounding_box()["width"] - 28) / 2, 0)[1] == pytest.approx(-5, abs=1)


@pytest.mark.parametrize("design", ["third", "blankbet"])
def test_bet_on_is_the_colour_that_was_shown_to_win(lab, write, design, tmp_path):
    shown = []

    def watch(screen):
        if screen["kind"] == "trial":
            lines = max(screen["cards"], key=len).splitlines()
            shown.extend(line.split()[-1] for line in lines if line.startswith("$2"))

    Person().take_part(lab.open(write(SCREENS / f"{design}.csv", IN_ORDER)), watch=watch)
    asked = pd.read_csv(SCREENS / f"{design}.csv")["bet_on"]
    assert af.read(lab.kept(tmp_path)).table["bet_on"].tolist() == shown
    assert asked.fillna(pd.Series(shown)).tolist() == shown


def test_a_slider_reaches_both_ends_and_its_step_is_recorded(lab, write, tmp_path):
    odd = pd.DataFrame({"response": "ce", "p_low": 0.5, "p_high": 0.5, "prize": [251, 17.37]})
    fine = pd.DataFrame([{"response": "matching_p", "p_low": 0, "p_high": 1, "rounding": 1 / 15}])
    design = pd.concat([pd.read_csv(SCREENS / "oddstep.csv"), odd, fine]).fillna({"prize": 10})
    page = lab.open(write(design.fillna({"other": 0}), IN_ORDER))
    Person().take_part(page, trials=0)
    while (screen := next_screen(page))["kind"] != "end":
        answer_anyhow(page, screen)
    table = af.read(lab.kept(tmp_path)).table
    assert table["ce"].fillna(table["matching_p"]).tolist() == [12.5, 10, 1, 1, 251, 17.37, 1]
    assert table["rounding"].dropna().tolist() == pytest.approx([2.5, 0.5, 0.1, 0.05, 1 / 15])


def test_the_nearest_step_pays_best(lab, write):
    next_screen(page := lab.open(write(SCREENS / "coarse.csv")))
    accepted = page.evaluate("""() => [0, 5, 10, 15, 20].map((ce) => {
      const trial = trialOf(study.trials[0], {isLeft: true, colour: 0});
      const plays = range(20000).map(() => played(trial, {ce}, [0.35, null]));
      return plays.map(({isLottery, amount}) => isLottery ? null : amount);
    })""")
    for worth, nearest in [(2, 0), (3, 1), (7, 1), (8, 2), (18.5, 4)]:
        earned = np.nan_to_num(np.array(accepted, float), nan=worth).mean(axis=1)
        assert earned.argmax() == nearest


def test_the_instructions_say_what_changes_and_what_the_bar_is(lab, write):
    def instructions(design, **settings):
        texts = []
        page = lab.open(write(design, BRIEF | settings))
        Person().take_part(page, trials=0, watch=lambda screen: texts.append(screen["text"]))
        return "\n".join(texts[:-1])

    points = ["colour that wins changes", "has new urns", "The bar shows", "names its source"]
    said = instructions(SCREENS / "long.csv")
    assert all(point in said for point in points) and "Widersprüchliche Experten" in said
    one_colour = pd.read_csv(SCREENS / "minmax.csv").assign(bet_on="red")
    said = instructions(one_colour, picture="urn")
    assert [point in said for point in points] == [False, True, False, False]


@pytest.mark.parametrize(
    ("row", "answer"),
    [(0, "Your choice"), (2, "Your answer was: $5 for sure."), (5, "Your answer was: ")],
)
def test_the_last_screen_has_the_paid_answer_and_the_sum(lab, write, row, answer):
    payment = {"endowment": 30, "rate": 0.035, "money": "€{amount}"}
    last = Person().take_part(lab.open(write(MIXED.loc[[row]], BRIEF | {"payment": payment})))
    [line] = (line for line in last["text"].splitlines() if line.startswith("You started"))
    start, won, total = amounts_in(line)
    bonus = lab.uploaded()["payment"][0]
    assert start == 30 and total == start + won and bonus == pytest.approx(0.035 * total, abs=0.006)
    assert answer in last["text"] and f"is worth €{bonus:.2f} of bonus" in last["text"]
    assert row or [card for card in last["cards"] if answer in card] == ["$9\nfor sure\n" + answer]
