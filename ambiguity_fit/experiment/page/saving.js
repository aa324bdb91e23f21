// Getting the results to the lab: by JATOS or by POST, with retries, or else as a download.
"use strict";

const WAITS_MS = [0, 1000, 2000, 4000];
const TIMEOUT_MS = 20000;

function csvOf(rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  // The long cell of an adaptive session goes last.
  columns.sort((a, b) => (a in study.firstRow) - (b in study.firstRow));
  const lines = [columns, ...rows.map((row) => columns.map((name) => row[name]))];
  return lines.map((line) => `${line.map(csvCell).join(",")}\n`).join("");
}

function csvCell(value) {
  if (typeof value !== "string") return String(value ?? "");
  // An apostrophe keeps a spreadsheet from running text as a formula. `fit` takes it off.
  const text = /^'*\s*[=+@-]/.test(value) ? `'${value}` : value;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** The name is the same on every attempt, so that a server can keep one copy. */
function fileName(session) {
  return `trials-${session.ids.subject.replace(/[^\w-]/g, "_").slice(0, 60)}-${session.state.run}.csv`;
}

function download(session) {
  const href = URL.createObjectURL(new Blob([csvOf(session.rows())], { type: "text/csv" }));
  element("a", { href, download: fileName(session) }).click();
  session.store({ isDownloaded: true });
}

async function post(session) {
  const stop = new AbortController();
  setTimeout(() => stop.abort(), TIMEOUT_MS);
  const reply = await fetch(filled(settings.data.save, { file: fileName(session) }), {
    method: "POST",
    body: csvOf(session.rows()), // as text/plain, which needs no preflight request
    credentials: "omit",
    redirect: "error", // a redirect may drop the body, and still end in a status of 200
    signal: stop.signal,
  });
  if (!reply.ok) throw new Error(`The server answered ${reply.status}.`);
}

/** Send the results unless they have arrived before. If that fails, download them. */
async function save(session) {
  const { save: place } = settings.data;
  // JATOS tries again by itself.
  const waits = { download: [], jatos: [0] }[place] ?? WAITS_MS;
  for (const wait of waits) {
    if (session.state.isSent) break;
    await new Promise((resolve) => setTimeout(resolve, wait));
    try {
      await (place === "jatos" ? jatos.submitResultData(csvOf(session.rows())) : post(session));
      session.store({ isSent: true });
    } catch (error) {
      console.warn("The results were not sent.", error);
    }
  }
  if (!session.state.isSent && !session.state.isDownloaded) download(session);
}

function finish() {
  const { completion_url: link } = settings.data;
  if (!window.jatos) location.assign(link);
  else if (link) jatos.endStudyAndRedirect(link);
  else jatos.endStudy();
}
