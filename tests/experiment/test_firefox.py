"""The main path in Firefox. Playwright cannot drive Debian's build, so this speaks BiDi."""

import asyncio
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from tornado.websocket import websocket_connect

import ambiguity_fit as af
from tests.experiment.browser import MIXED, NEXT_SCREEN, SEEDED, amounts_in
from tests.experiment.hosts import Hosts, serving

pytestmark = pytest.mark.slow

ENTER, RIGHT = "\ue007", "\ue014"
MIDDLE = """(() => {
  const part = document.querySelector(%r);
  part.scrollIntoView({block: "center"});
  const {x, y, width, height} = part.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
})()"""


class Firefox:
    def __init__(self, address, runner):
        async def connect():
            return await websocket_connect(f"{address}/session")

        self.runner, self.socket = runner, runner.run(connect())
        self.send("session.new", capabilities={})
        self.tab = self.send("browsingContext.create", type="tab")["context"]
        self.send("script.addPreloadScript", functionDeclaration=f"() => {SEEDED % 1}")

    def send(self, method, **params):
        async def exchange():
            await self.socket.write_message(
                json.dumps({"id": 1, "method": method, "params": params})
            )
            return json.loads(await asyncio.wait_for(self.socket.read_message(), 60))

        reply = self.runner.run(exchange())
        assert reply["type"] == "success", reply
        return reply["result"]

    def evaluate(self, code):
        code, tab = f"(async () => JSON.stringify(await {code}))()", {"context": self.tab}
        found = self.send("script.evaluate", expression=code, target=tab, awaitPromise=True)
        return json.loads(found["result"]["value"])

    def screen(self):
        return self.evaluate(f"({NEXT_SCREEN})()")

    def perform(self, kind, steps):
        actions = [{"type": kind, "id": kind, "actions": steps}]
        self.send("input.performActions", context=self.tab, actions=actions)

    def press(self, *keys):
        self.perform("key", [{"type": x, "value": k} for k in keys for x in ("keyDown", "keyUp")])

    def click(self, selector):
        x, y = map(round, self.evaluate(MIDDLE % selector))
        clicks = [{"type": step, "button": 0} for step in ("pointerDown", "pointerUp")]
        self.perform("pointer", [{"type": "pointerMove", "x": x, "y": y}, *clicks])


@contextmanager
def running_firefox(profile):
    profile.mkdir()
    options = ["--headless", "--remote-debugging-port", "0", "--profile", profile]
    with (
        subprocess.Popen(["firefox-esr", *options], stderr=subprocess.PIPE, text=True) as process,
        asyncio.Runner() as runner,
    ):
        try:
            found = next(filter(None, (re.search(r"ws://\S+", line) for line in process.stderr)))
            yield Firefox(found[0], runner)
        finally:
            process.terminate()


def take_part(firefox, until):
    """Take every lottery, put sliders one step past their middle, and switch in a list's row 3."""
    while until not in (screen := firefox.screen())["text"]:
        if screen["kind"] == "check":
            firefox.click(".answers button:enabled")
        elif screen["kind"] == "instructions":
            firefox.press(ENTER)
        elif screen["slider"]:
            firefox.click("[type=range]")
            firefox.press(RIGHT, ENTER)
        elif screen["rows"]:
            firefox.click("[name=row-1][value='1']")
            firefox.press(ENTER)
        else:
            firefox.click("[data-choice='1']")
    return screen


@pytest.fixture
def site(tmp_path):
    with serving(Hosts(tmp_path / "study")) as hosts:
        yield hosts


def test_every_kind_of_answer_with_a_reload(site, jspsych, tmp_path):
    if not (os.environ.get("CI") or shutil.which("firefox-esr")):
        pytest.skip("Firefox is not installed")
    settings = f'shuffle = false\n[data]\nsave = "{site.address}/save?name={{file}}"'
    (tmp_path / "lab.toml").write_text(settings)
    af.write_experiment(MIXED, site.folder, settings=tmp_path / "lab.toml", jspsych=jspsych)
    with running_firefox(tmp_path / "profile") as firefox:
        for until in ("Decision 4 of 7", "Your bonus is"):
            link = f"{site.address}/index.html?subject=p1"
            firefox.send("browsingContext.navigate", context=firefox.tab, url=link, wait="complete")
            assert ("has made 3 of 7" in firefox.screen()["text"]) == (until == "Your bonus is")
            last = take_part(firefox, until)
    table = af.read(site.kept(tmp_path / "answers")).table
    assert table["choice"][:2].tolist() == [1, 1] and table["ce"][2] == 10.2
    assert table["matching_p"][3:5].tolist() == [0.51, 0.51]
    assert table.loc[5, ["ce_low", "ce_high"]].tolist() == [4, 6]
    assert table["payment"].dropna().tolist() == amounts_in(last["text"])[:1]
