// The jsPsych timeline.
"use strict";

function introduction(session) {
  const pages = instructionPages();
  let page = 0;
  const instructions = screenOf((done) => {
    const turn = (step) => () => {
      page += step;
      done();
    };
    const buttons = [nextButton(turn(1)), page > 0 && button(say("back"), turn(-1))];
    const label = page === 0 && idInWords(session);
    return { kind: "instructions", label, contents: [...pages[page], element("div", { class: "buttons" }, buttons)] };
  });
  const practice = practiceTrials().map((trial) =>
    screenOf((done) => ({ kind: "practice", label: say("practice_label"), trial, contents: ANSWERS[trial.kind](trial, done) })),
  );
  const onError = () => session.store({ checkErrors: session.state.checkErrors + 1 });
  const check = (settings.check ? questions() : []).map((question) =>
    screenOf((done) => ({ kind: "check", label: say("check_label"), contents: questionScreen(question, done, onError) })),
  );
  return [
    { timeline: [instructions], loop_function: () => page < pages.length },
    ...(practice.length ? [notice("practice"), ...practice] : []),
    ...check,
    notice("ready", () => session.store({ hasBegun: true })),
  ];
}

function nextTrial(session) {
  return screenOf((done) => {
    const position = session.state.answers.length;
    const item = session.nextItem();
    const trial = session.trial(item, position);
    return {
      kind: "trial",
      label: say("progress", { number: position + 1, trials: study.length }),
      trial,
      contents: ANSWERS[trial.kind](trial, done),
      onDone: (answer, rt) => session.record(item, answer, rt),
    };
  });
}

async function start() {
  if (window.jatos) await new Promise((resolve) => jatos.onLoad(resolve));
  if (!document.getElementById("not-loaded").hidden) return;
  const parameters = window.jatos ? Object.entries(jatos.urlQueryParameters) : [...new URLSearchParams(location.search)];
  const jsPsych = initJsPsych({ display_element: "task", default_iti: settings.pause_ms });
  const session = await Session.open(linkParts(parameters));
  const { hasBegun, answers, result } = session.state;
  addEventListener("keydown", onKey, true);
  addEventListener("resize", () => fitWords(true));
  // Back may bring a page to life as it was left, whoever sits there now.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
  document.getElementById("loading").hidden = true;
  await jsPsych.run([
    ...(hasBegun ? [whoseSession(session)] : introduction(session)),
    ...range(result ? 0 : study.length - answers.length).map(() => nextTrial(session)),
    ending(session),
  ]);
}

start().catch((error) => {
  console.error(error);
  notLoaded();
});
