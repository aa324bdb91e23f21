// Saying whose session this is, and going on to the next participant.
"use strict";

function who({ state: { ids } }) {
  return ids.visit ? say("id_and_visit", { id: ids.subject, visit: ids.visit }) : ids.subject;
}

function idInWords(session) {
  return say(session.link.subject ? "your_id" : "your_random_id", { id: who(session) });
}

/** On a shared computer, a stored session may be the last person's. */
function whoseSession(session) {
  const { answers, result } = session.state;
  const values = { id: who(session), number: answers.length, trials: study.length };
  return screenOf((done) => ({
    kind: "instructions",
    contents: [
      element("h1", {}, say("ask_who", values)),
      ...paragraphs(result ? "has_finished" : "has_begun", values),
      element(
        "div",
        { class: "answers", "data-resume": true },
        button(say("same_person", values), done, { "data-next": true, "data-focus": true }),
        nextParticipantButton(session, "other_person"),
      ),
    ],
    onDone: () => session.claim(),
  }));
}

function nextParticipantButton(session, key) {
  const act = () => {
    if (!session.link.subject) return session.handOn();
    const back = button(say("back"), () => location.reload());
    const screen = document.querySelector(".screen");
    screen.dataset.screen = "instructions";
    screen.replaceChildren(element("p", { class: "label" }), ...paragraphs("own_id"), window.jatos ? back : linkForm(session.link, back));
    screen.querySelector("input")?.focus();
  };
  return button(say(key), act, { "data-other-person": true });
}

/** Show all that the link says, so that the last person's group is not passed on unseen. */
function linkForm(link, back) {
  const fields = Object.entries(link).map(([column, [name, value]]) => {
    const isId = column === "subject";
    const attributes = { name, value: isId ? "" : value, required: isId, pattern: ".*\\S.*", autocomplete: "off" };
    return element("label", {}, name, element("input", attributes));
  });
  const send = element("button", { class: "jspsych-btn", "data-next": true }, say("next"));
  return element("form", { class: "answers" }, fields, send, back);
}
