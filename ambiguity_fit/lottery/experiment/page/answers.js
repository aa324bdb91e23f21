// The three ways to answer. Each returns a screen's contents, and calls `done` with the answer's
// tidy columns.
"use strict";

const ANSWERS = {
  choice(trial, done) {
    const [lottery, reference] = [trial.lottery, trial.reference].map((option, position) => {
      const choice = 1 - position;
      const key = trial.isLeft === Boolean(choice) ? "ArrowLeft" : "ArrowRight";
      const attributes = { class: "jspsych-btn card", dir: settings.direction, "data-choice": choice, "aria-keyshortcuts": key };
      return button(described(option), () => done({ choice }), attributes);
    });
    return [element("h1", {}, say("ask_choice")), sideBySide(trial, lottery, reference)];
  },

  slider(trial, done) {
    const { response } = trial.row;
    const isPrice = response === "ce";
    const ask = say(isPrice ? "ask_price" : "ask_match");
    const offered = element("div", { class: "card", dir: settings.direction }, say("move_slider"));
    const next = button(say("next"), () => done({ [response]: exact(Number(slider.value)) }), { disabled: true, "data-next": true });
    const reading = element("b");
    const attributes = { "aria-label": ask, "data-focus": true, keydown: (event) => event.key === "Enter" && next.click() };
    const [slider, move] = sliderOf(trial, attributes, (value) => {
      next.disabled = value === undefined;
      offered.replaceChildren(...(next.disabled ? [say("move_slider")] : described(trial.offer(value))));
      reading.replaceChildren(element("span", {}, !next.disabled && offerInWords(trial, value)));
      slider.setAttribute("aria-valuetext", reading.textContent);
      fitWords();
    });
    const nudge = (label, sign, steps) =>
      element("button", { type: "button", class: "jspsych-btn nudge", "aria-label": say(label), click: () => move(steps) }, sign);
    const ends = [trial.least, trial.most].map((end) => element("span", {}, isPrice ? money(end) : percent(end)));
    return [
      element("h1", {}, ask),
      sideBySide(trial, card(trial.lottery), offered),
      element(
        "div",
        { class: "scale", dir: "ltr" },
        nudge("less", "\u2212", -1),
        element("div", {}, slider, element("div", { class: "ends" }, ends)),
        nudge("more", "+", 1),
      ),
      element("p", { class: "reading" }, reading),
      next,
    ];
  },

  list(trial, done) {
    const { values, row } = trial;
    const stem = row.response === "ce" ? "ce" : "matching";
    let kept; // the number of rows in which the lottery is preferred
    const answer = () => ({ [`${stem}_low`]: values[kept - 1] ?? null, [`${stem}_high`]: values[kept] ?? null });
    const next = button(say("next"), () => done(answer()), { disabled: true, "data-next": true });
    const radios = values.map((_, position) =>
      [1, 0].map((choice) => {
        const change = () => {
          kept = position + choice;
          radios.forEach((pair, other) => (pair[other < kept ? 0 : 1].checked = true));
          next.disabled = false;
        };
        const keydown = (event) => event.key === "Enter" && next.click();
        return element("input", { type: "radio", name: `row-${position}`, value: choice, change, keydown });
      }),
    );
    const rows = values.map((value, position) => {
      const words = [say("lottery"), offerInWords(trial, value)];
      const [lottery, offer] = words.map((text, column) =>
        element("label", { dir: settings.direction }, radios[position][column], element("span", {}, text)),
      );
      const attributes = { class: "row", role: "radiogroup", "aria-label": words[1] };
      return element("div", attributes, trial.isLeft ? [lottery, offer] : [offer, lottery]);
    });
    const amounts = { prize: money(trial.better), other: money(trial.worse) };
    return [
      element("h1", {}, say("ask_list")),
      ...(row.response === "ce" ? [] : paragraphs("offer_otherwise", amounts)),
      sideBySide(trial, card(trial.lottery), element("div", { class: "rows" }, rows), "list"),
      next,
    ];
  },
};

function offerInWords(trial, value) {
  if (trial.row.response === "ce") return `${money(value)} ${say("sure")}`;
  return say("offer_chance", { chance: percent(value), amount: money(trial.better) });
}
