"""Simulated participants in a browser. They see only the words on the screen, as people do."""

import io
import re
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from ambiguity_fit.lottery.experiment.jspsych import ADDRESS, VERSION
from tests.experiment.hosts import Hosts, serving

PHONE, LAPTOP = {"width": 360, "height": 640}, {"width": 1366, "height": 768}
BRIEF = {"practice": 0, "check": False}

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

# Mulberry32 in place of the browser's own random numbers.
SEEDED = """{
  let state = %d + 7919 * (window.name = Number(window.name) + 1);
  crypto.getRandomValues = (array) => array.map(() => {
    let t = (state = (state + 0x6d2b79f5) | 0);
    t = Math.imul(t ^ (t >>> 15), t | 1);
    t ^= t + Math.imul(t ^ (t >>> 7), t | 61);
    return (t ^ (t >>> 14)) >>> 0;
  });
}"""
NEXT_SCREEN = """async () => {
  let screen, waits = 0;
  while (!(screen = document.querySelector(".screen:not([data-screen=saving])"))) {
    if (waits++ > 5000) throw new Error(`No screen came: ${document.body.innerText}`);
    await new Promise((resolve) => setTimeout(resolve, 1));
  }
  const all = (selector) => [...screen.querySelectorAll(selector)];
  const middle = (part) => (({x, y, width, height}) => [x + width / 2, y + height / 2])(
    part.getBoundingClientRect());
  const slider = screen.querySelector("[type=range]");
  return {
    kind: screen.dataset.screen,
    trial: JSON.parse(screen.dataset.trial ?? null),
    text: screen.innerText,
    cards: all(".card").map((card) => card.innerText),
    places: all(".card").map(middle),
    rows: all(".row").map((row) => [...row.children].map((label) => label.innerText)),
    slider: slider && [slider.min, slider.max, slider.step].map(Number),
  };
}"""
_AMOUNT = "(\N{MINUS SIGN}?)\\$([\\d.,]+)"


def installed_jspsych(folder):
    """Install the pinned jsPsych from npm, and return its folder."""
    options = ["--prefix", folder, "--no-audit", "--no-fund", "--ignore-scripts", "--silent"]
    subprocess.run(["npm", "install", *options, f"jspsych@{VERSION}"], check=True)
    return Path(folder) / "node_modules" / "jspsych"


@dataclass(kw_only=True)
class Lab(Hosts):
    """A browser, and a server on loopback for the studies in `folder` and for their results.

    Attributes:
        strays: Requests to any other host. They are stopped.
    """

    browser: object
    jspsych: Path
    tabs: int = 0
    strays: list = field(default_factory=list)
    errors: list = field(default_factory=list)

    def profile(self, viewport=LAPTOP, **options):
        """Return a new profile. jsPsych's host is answered from the npm copy."""
        context = self.browser.new_context(viewport=viewport, **options)
        context.set_default_timeout(20_000)
        context.route(re.compile(f"^(?!{re.escape(self.address)}/)http"), self._elsewhere)
        context.on("weberror", lambda event: self.errors.append(event.error.stack))
        return context

    def open(self, link, seed=1, profile=None, **options):
        """Open a link in a new tab, and by default in a new profile."""
        page = (profile or self.profile(**options)).new_page()
        self.tabs += 1
        page.add_init_script(SEEDED % (seed * 1_000_003 + self.tabs * 104_729))
        page.goto(link if link.startswith("file:") else f"{self.address}/{link}")
        return page

    def _elsewhere(self, route):
        url = route.request.url
        if url.startswith(ADDRESS):
            path = self.jspsych / url.removeprefix(ADDRESS)
            route.fulfill(path=path, headers={"Access-Control-Allow-Origin": "*"})
        else:
            self.strays.append(url)
            route.abort()


@contextmanager
def running_lab(folder, jspsych):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            ignore_default_args=["--disable-back-forward-cache"],
        )
        with serving(Lab(Path(folder), browser=browser, jspsych=jspsych)) as lab:
            yield lab


def next_screen(page):
    return page.evaluate(NEXT_SCREEN)


def amounts_in(text):
    found = re.findall(_AMOUNT, text)
    return [float(size.rstrip(".,").replace(",", "")) * (-1 if sign else 1) for sign, size in found]


def chances_in(text):
    return [float(number) / 100 for number in re.findall(r"([\d.]+)%", text)]


@dataclass
class Person:
    """A max-min subject, written from the manual's formulas."""

    aversion: float = 0.5
    rho: float = 1.0
    sensitivity: float = 1e9
    noise: float = 0.0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def utility(self, amount):
        return np.sign(amount) * abs(amount) ** self.rho

    def value(self, card):
        amounts, chances = amounts_in(card), chances_in(card)
        if not chances:
            return self.utility(amounts[0])
        of_better = np.reshape(chances, (2, -1))[np.argmax(amounts)]
        m = of_better.mean() - self.aversion * np.ptp(of_better) / 2
        return m * self.utility(max(amounts)) + (1 - m) * self.utility(min(amounts))

    def prefers_right(self, cards):
        span = np.ptp([self.utility(amount) for amount in amounts_in(" ".join(cards))])
        lead = (self.value(cards[1]) - self.value(cards[0])) / span
        return bool(self.rng.random() < expit(self.sensitivity * lead))

    def states(self, card, is_price):
        worse, better = sorted(amounts_in(card))
        if is_price:
            price = brentq(lambda x: self.utility(x) - self.value(card), worse, better)
            return price + self.rng.normal(0, self.noise * (better - worse))
        low, high = map(self.utility, (worse, better))
        return (self.value(card) - low) / (high - low) + self.rng.normal(0, self.noise)

    def answer(self, page, screen, by="mouse"):
        if screen["rows"]:
            offers = [next(text for text in row if text != "Lottery") for row in screen["rows"]]
            values = [(chances_in(text) or amounts_in(text))[0] for text in offers]
            kept = np.searchsorted(values, self.states(screen["cards"][0], "%" not in offers[0]))
            words = offers[0] if kept == 0 else "Lottery"
            page.locator(".row").nth(max(kept - 1, 0)).get_by_text(words).click()
            page.keyboard.press("Enter")
        elif screen["slider"]:
            (least, most, step), card = screen["slider"], max(screen["cards"], key=len)
            stated = np.clip(self.states(card, "sure amount" in screen["text"]), least, most)
            value = least + step * round((stated - least) / step)
            page.locator("[type=range]").fill(f"{value:.10g}")
            page.keyboard.press("Enter")
        elif by == "keys":
            page.keyboard.press(["ArrowLeft", "ArrowRight"][self.prefers_right(screen["cards"])])
        else:
            act = {"mouse": page.mouse.click, "double": page.mouse.dblclick}.get(by)
            (act or page.touchscreen.tap)(*screen["places"][self.prefers_right(screen["cards"])])

    def take_part(self, page, by="mouse", trials=None, watch=lambda screen: None):
        """Go on to the last screen, or for so many `trials`, and return the screen reached."""
        for _ in range(1000):
            watch(screen := next_screen(page))
            if screen["kind"] == "end" or (screen["kind"] == "trial" and trials == 0):
                return screen
            if screen["kind"] == "instructions":
                page.keyboard.press("Enter")
            elif screen["kind"] == "check":
                page.locator(".answers button:enabled").first.click()
            else:
                self.answer(page, screen, by)
            trials = trials and trials - (screen["kind"] == "trial")
        raise AssertionError(f"The study does not go on from {screen}")
