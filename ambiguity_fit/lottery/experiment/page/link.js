// What a link says about its participant.
"use strict";

// Prolific, Qualtrics and Sona leave these in a preview. As an id, everybody would share one.
const UNFILLED = /^(\$?\{.*\}|%.*%)$/;

/** Return the link's name and value for each column that it gives: subject, visit and those kept. */
function linkParts(parameters) {
  const plain = (name) => name.toLowerCase().replace(/[\s_-]/g, "");
  const given = parameters.map(([name, value]) => [name, String(value).trim()]);
  const usable = given.filter(([, value]) => value && !UNFILLED.test(value));
  const first = (names) => names.flatMap((wanted) => usable.filter(([name]) => plain(name) === plain(wanted)))[0];
  const wanted = [
    ["subject", settings.ids.subject],
    ["visit", settings.ids.visit],
    ...study.keep.map((name) => [name.toLowerCase(), [name]]),
  ];
  return Object.fromEntries(wanted.map(([column, names]) => [column, first(names)]).filter(([, part]) => part));
}

/** A session belongs to a person and a visit. All else in a link may change between two openings. */
function sessionKey({ subject = "", visit = "1" }) {
  // Under JATOS, each opening has a path of its own.
  const folder = location.pathname.replace(/index\.html$/, "").replace(window.jatos?.studyResultUuid ?? "", "");
  return `ambiguity-fit ${JSON.stringify([folder, subject.toLowerCase(), visit.toLowerCase()])}`;
}
