// A finished session's result: its file, and what it was paid for.
"use strict";

const ANSWER_COLUMNS = ["choice", "ce", "matching_p", "ce_low", "ce_high", "matching_low", "matching_high"];

function resultOf(session, answers) {
  const { ids, paid } = session.state;
  const trials = answers.map(({ item }, position) => session.trial(item, position));
  const [trial, answer] = [trials[paid?.position], answers[paid?.position]?.answer];
  const payment = paid && { number: paid.position + 1, trial, answer, ...played(trial, answer, paid.shares) };
  return {
    // Other answers never get this name, so they cannot overwrite these.
    file: `trials-${ids.subject.replace(/[^\w-]/g, "_").slice(0, 60)}-${randomId()}.csv`,
    text: csvOf(tidyRows(session.state, trials, answers, payment)),
    payment,
  };
}

/** Every row of every participant has its columns in the same order. */
function tidyRows({ ids, checkErrors }, trials, answers, payment) {
  const asked = ANSWER_COLUMNS.filter((name) => answers.some(({ answer }) => name in answer));
  const kept = study.keep.map((name) => name.toLowerCase()).filter((name) => name in ids);
  return answers.map(({ answer, rt }, position) => {
    const { visit, ...shown } = shownColumns(trials[position]);
    const isPaid = payment?.number === position + 1;
    return {
      subject: ids.subject,
      visit: ids.visit ?? visit ?? 1,
      ...Object.fromEntries(kept.map((name) => [name, ids[name]])),
      trial: position + 1,
      ...(settings.data.datapipe_id && { trial_type: "ambiguity-fit" }), // which DataPipe asks for
      ...shown,
      ...Object.fromEntries(asked.map((name) => [name, answer[name]])),
      lottery_side: trials[position].isLeft ? "left" : "right",
      rt,
      ...(settings.check && { check_errors: checkErrors }),
      ...(payment && { paid: Number(isPaid), payment: isPaid ? payment.bonus : null }),
      ...(position === 0 && study.firstRow),
    };
  });
}

/** Return a trial's row of the design, with the colours that were shown as winning. */
function shownColumns({ row, lottery, reference }) {
  const names = study.columns.filter((name) => name !== "response");
  const columns = Object.fromEntries(names.map((name) => [name, row[name]]));
  const label = (option) => option?.urn?.colours[option.bet].label ?? null;
  columns.bet_on = label(lottery);
  if ("ref_p_low" in row || "ref_bet_on" in row) columns.ref_bet_on = label(reference);
  return columns;
}

function csvOf(rows) {
  const columns = Object.keys(rows[0]);
  const lines = [columns, ...rows.map((row) => columns.map((name) => row[name]))];
  return lines.map((line) => `${line.map(csvCell).join(",")}\n`).join("");
}

function csvCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  // An apostrophe keeps a spreadsheet from running text as a formula. `fit` takes it off.
  const text = /^'*\s*[=+@-]/.test(value) ? `'${value}` : value;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
