// How a screen is shown and answered.
"use strict";

const SMALLEST_PERCENT = 65;

/** A jsPsych plugin for one screen. `build(done)` returns its kind, label, contents and trial. */
class ScreenPlugin {
  static info = {
    name: "ambiguity-fit-screen",
    version: "1.0.0",
    parameters: { build: { type: window.jsPsychModule?.ParameterType.FUNCTION } },
    data: {},
  };

  constructor(jsPsych) {
    this.jsPsych = jsPsych;
  }

  trial(display, { build }) {
    const done = (answer) => {
      if (!screen.isConnected) return; // it has been answered
      screen.remove();
      onDone?.(answer, Math.round(performance.now() - shownAt) / 1000);
      this.jsPsych.finishTrial(answer ?? {});
    };
    const { kind, label, contents, trial, onDone } = build(done);
    const screen = element(
      "div",
      { class: "screen", tabindex: -1, "data-screen": kind, "data-trial": Boolean(trial) && JSON.stringify(shownColumns(trial)) },
      element("p", { class: "label" }, label),
      contents,
    );
    display.replaceChildren(screen);
    fitWords();
    scrollTo(0, 0);
    (screen.querySelector("[data-focus]") ?? screen).focus({ preventScroll: true });
    const shownAt = performance.now();
  }
}

/** Shrink the text of options until no word or amount sticks out, alike for the two of a pair. */
function fitWords(mayGrow = false) {
  for (const group of document.querySelectorAll(".pair, .screen > .card")) {
    if (mayGrow) {
      group.style.fontSize = "";
      group.classList.remove("crammed");
    }
    const boxes = [group, ...group.querySelectorAll(".card, label")];
    const sticksOut = () => boxes.some((box) => box.scrollWidth > box.clientWidth);
    let size = parseInt(group.style.fontSize || "100");
    while (sticksOut() && size > SMALLEST_PERCENT) group.style.fontSize = `${(size -= 5)}%`;
    if (sticksOut()) group.classList.add("crammed");
  }
}

function onKey(event) {
  const isOnSlider = event.target.type === "range";
  // A key that is held down must not answer the next screen too.
  if (event.repeat && (event.key === "Enter" || (!isOnSlider && /^Arrow(Left|Right)$/.test(event.key)))) {
    event.preventDefault();
    event.stopPropagation();
  } else if (!(event.altKey || event.ctrlKey || event.metaKey)) {
    const shortcuts = [...document.querySelectorAll("[aria-keyshortcuts]")];
    shortcuts.find((target) => target.getAttribute("aria-keyshortcuts") === event.key)?.click();
  }
}

function screenOf(build) {
  return { type: ScreenPlugin, build };
}

function nextButton(act) {
  return button(say("next"), act, { "data-next": true, "data-focus": true });
}

function notice(key, onDone) {
  return screenOf((done) => ({ kind: "instructions", contents: [...paragraphs(key), nextButton(done)], onDone }));
}
