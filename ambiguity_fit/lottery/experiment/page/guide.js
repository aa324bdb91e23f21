// What comes before the trials: instructions, sample urns, practice and the check. Each part is
// there only if the design needs it.
"use strict";

const allTrials = study.trials.flatMap((row) => [0, 1].map((colour) => trialOf(row, { isLeft: true, colour })));
const allLotteries = allTrials.flatMap(({ lottery, reference }) => [lottery, reference]).filter((option) => option?.urn);
const allMasked = allLotteries.filter(({ low, high }) => low < high);
const hasMasks = allMasked.length > 0;

/** The key of the text that explains how a trial is answered. */
function howToAnswer({ kind, row }) {
  return { choice: "how_to_choose", list: "how_to_list" }[kind] ?? (row.response === "ce" ? "how_to_price" : "how_to_match");
}

function example(low, high) {
  const prizes = allLotteries.flatMap(({ amounts }) => amounts).filter((amount) => amount > 0);
  const prize = prizes.sort((a, b) => a - b)[prizes.length >> 1] ?? settings.default_prize;
  const lottery = { urn: urnCalled(""), amounts: [prize, 0], low, high, seen: [0, 0] };
  const words = { chance: percent(low), low: percent(low), high: percent(high), prize: money(prize), other: money(0) };
  return [lottery, { ...words, colour: lottery.urn.colours[0].name }];
}

function instructionPages() {
  const has = (kind) => allTrials.some((trial) => trial.kind === kind);
  const explained = (key, [lottery, words], more = []) => [...paragraphs(key, words), ...more, card(lottery)];
  const { enabled, rate } = settings.payment;
  const unit = 10 ** Math.max(0, Math.ceil(-Math.log10(rate) - 1e-9));
  return [
    [element("h1", {}, say("title")), ...paragraphs("welcome", { trials: study.length })],
    explained("known", example(0.3, 0.3), settings.picture === "bar" ? paragraphs("bar") : []),
    hasMasks && explained("masked", example(0.2, 0.7)),
    whatChanges(),
    allLotteries.some(({ seen }) => seen[0] + seen[1]) && paragraphs("draws"),
    ...study.urns.filter(({ samples }) => samples.length).map(samplesPage),
    ...[...new Set(allTrials.map(howToAnswer))].map((key) => paragraphs(key)),
    enabled &&
      [
        paragraphs("how_paid"),
        has("slider") && paragraphs("how_slider_paid"),
        has("list") && paragraphs("how_list_paid"),
        study.endowment > 0 && paragraphs("endowment", { amount: money(study.endowment) }),
        isConverted() && paragraphs("rate", { amount: money(unit), bonus: bonusMoney(exact(unit * rate)) }),
      ].flatMap((part) => part || []),
  ].filter((page) => page && page.length);
}

/** Explain what differs from one decision to the next. */
function whatChanges() {
  const winners = new Set(allLotteries.map((lottery) => lottery.urn.colours[betterColour(lottery)].label));
  const sources = [...new Set(allLotteries.map(({ source }) => source).filter((source) => source))];
  return [
    winners.size > 1 && paragraphs("colours_change"),
    paragraphs("new_urns"),
    allMasked.some(({ urn }) => urn.name) && paragraphs("named_urns"),
    allTrials.some(sharesOneUrn) && paragraphs("same_urn"),
    sources.length > 0 && paragraphs("sources", { sources: sources.join("\n") }),
  ].flatMap((part) => part || []);
}

function samplesPage(urn) {
  const samples = shuffled(urn.samples).map((share) =>
    element("div", {}, picture({ urn, low: share, high: share }), `${percent(share)} ${urn.colours[0].name}`),
  );
  const words = paragraphs(urn.name ? "samples" : "samples_of_all", { count: samples.length, urn: urn.name });
  return [...words, element("div", { class: "samples" }, samples)];
}

/** Return trials of each kind, masked and known in turn. */
function practiceTrials() {
  return [...new Set(allTrials.map(howToAnswer))].flatMap((key) => {
    const alike = shuffled(allTrials.filter((trial, k) => k % 2 === 0 && howToAnswer(trial) === key));
    return range(settings.practice).map((turn) => {
      const fitting = alike.filter(({ lottery }) => lottery.low < lottery.high === (turn % 2 === 0));
      const { row } = fitting[turn >> 1] ?? alike[turn % alike.length];
      return trialOf(row, { isLeft: turn % 2 === 0, colour: turn % 2 });
    });
  });
}

/** Return each question of the check. Its right answer is the first. */
function questions() {
  const [known, ofKnown] = example(0.6, 0.6);
  const [masked, ofMasked] = example(0.1, 0.8);
  const exactly = (share) => say("check_exactly", { chance: percent(share) });
  return [
    {
      ask: say("check_known", ofKnown),
      lottery: known,
      answers: [0.6, 0.4, 0.5].map(percent),
      help: paragraphs("known", ofKnown),
    },
    hasMasks && {
      ask: say("check_masked", ofMasked),
      lottery: masked,
      answers: [say("check_between", ofMasked), exactly(0.1), exactly(0.5)],
      help: paragraphs("masked", ofMasked),
    },
    settings.payment.enabled && {
      ask: say("check_paid"),
      answers: ["check_paid_right", "check_paid_best", "check_paid_last"].map((key) => say(key)),
      help: paragraphs("how_paid"),
    },
  ].filter((question) => question);
}

/** A wrong answer is counted, explained and taken away, so everybody gets through. */
function questionScreen({ ask, lottery, answers, help }, done, onError) {
  const feedback = element("div", { class: "feedback", role: "alert", tabindex: -1 });
  const buttons = answers.map((text, position) =>
    button(text, () => {
      if (position === 0) return done();
      onError();
      buttons[position].disabled = true;
      feedback.replaceChildren(...paragraphs("check_wrong"), ...help);
      feedback.focus();
    }),
  );
  return [element("h1", {}, ask), lottery && card(lottery), element("div", { class: "answers" }, shuffled(buttons)), feedback];
}
