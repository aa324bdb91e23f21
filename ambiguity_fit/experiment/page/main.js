// The jsPsych timeline.
"use strict";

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
    scrollTo(0, 0);
    (screen.querySelector("[data-focus]") ?? screen).focus({ preventScroll: true });
    const shownAt = performance.now();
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

function introduction(session) {
  const pages = instructionPages();
  let page = 0;
  const instructions = screenOf((done) => {
    const turn = (step) => () => {
      page += step;
      done();
    };
    const buttons = [nextButton(turn(1)), page > 0 && button(say("back"), turn(-1))];
    return { kind: "instructions", contents: [...pages[page], element("div", { class: "buttons" }, buttons)] };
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

/** The bonus is shown only once the answers have left, so that it cannot decide whether they do. */
function ending(session) {
  const saving = screenOf((done) => {
    settlePayment(session);
    save(session).then(() => setTimeout(done));
    return { kind: "saving", contents: paragraphs("saving") };
  });
  const last = screenOf((done) => {
    const { isSent } = session.state;
    const hasFailed = !isSent && settings.data.save !== "download";
    const words = paragraphs(isSent ? "saved" : hasFailed ? "not_saved" : "downloaded", { file: fileName(session) });
    const buttons = [
      hasFailed && button(say("retry"), done, { "data-retry": true }),
      !isSent && button(say("download"), () => download(session), { "data-download": true }),
      (window.jatos || settings.data.completion_url) && button(say("finish"), finish, { "data-finish": true }),
    ];
    const status = element("div", { class: hasFailed ? "feedback" : "status" }, words, element("div", { class: "answers" }, buttons));
    // The buttons come before the details of the payment, so that a phone shows them at once.
    const [bonus, ...details] = paymentInWords(session);
    return { kind: "end", contents: [bonus, status, ...details] };
  });
  return { timeline: [saving, last], loop_function: () => true };
}

function run(given) {
  const session = new Session(given);
  const jsPsych = initJsPsych({ display_element: "task", default_iti: settings.pause_ms });
  const { hasBegun, answers } = session.state;
  addEventListener("keydown", onKey, true);
  document.getElementById("not-loaded").remove();
  jsPsych.run([
    ...(hasBegun ? [] : introduction(session)),
    ...range(study.length - answers.length).map(() => nextTrial(session)),
    ending(session),
  ]);
}

if (window.initJsPsych && window.jatos) {
  jatos.onLoad(() => run((name) => (name === "_new" ? `jatos-${jatos.studyResultId}` : jatos.urlQueryParameters[name])));
} else if (window.initJsPsych) {
  run((name) => new URLSearchParams(location.search).get(name));
}
