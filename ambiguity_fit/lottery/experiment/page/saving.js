// Getting the results to the lab: by JATOS, DataPipe or POST, with retries, or else as a download.
"use strict";

const WAITS_MS = [0, 1000, 2000, 4000];
const PATIENCE_MS = 30000; // for all attempts together

function download(session) {
  const { file, text } = session.state.result;
  element("a", { href: URL.createObjectURL(new Blob([text], { type: "text/csv" })), download: file }).click();
  session.store({ isDownloaded: true });
}

function post(address, request, timeout) {
  const stop = new AbortController();
  setTimeout(() => stop.abort(), timeout);
  // A redirect may drop the body, and still end in a status of 200.
  return fetch(address, { method: "POST", credentials: "omit", redirect: "error", signal: stop.signal, ...request });
}

async function toServer({ file, text }, timeout) {
  // As text/plain, it needs no preflight request.
  const reply = await post(filled(settings.data.save, { file }), { body: text }, timeout);
  if (!reply.ok) throw new Error(`The server answered ${reply.status}.`);
}

async function toDataPipe({ file, text }, timeout) {
  const body = JSON.stringify({ experimentID: settings.data.datapipe_id, filename: file, data: text });
  const reply = await post(settings.data.save, { body, headers: { "Content-Type": "application/json" } }, timeout);
  const { error } = await reply.json();
  // If it has this name already, an earlier attempt arrived and only its reply was lost.
  if (!reply.ok && !/FILE_EXISTS$/.test(error)) throw new Error(`DataPipe answered ${error}.`);
}

function toJatos({ text }, timeout) {
  const { httpRetry, httpTimeout } = jatos;
  Object.assign(jatos, { httpRetry: 0, httpTimeout: timeout }); // its own retries take three minutes
  const sent = jatos.submitResultData(text);
  Object.assign(jatos, { httpRetry, httpTimeout });
  return sent;
}

/** Send the results unless they have arrived before. If that fails, download them. */
async function save(session) {
  const { save: place, datapipe_id: isDataPipe } = settings.data;
  const send = place === "jatos" ? toJatos : isDataPipe ? toDataPipe : toServer;
  const deadline = Date.now() + PATIENCE_MS;
  for (const wait of place === "download" ? [] : WAITS_MS) {
    const timeout = deadline - Date.now() - wait;
    if (session.state.isSent || timeout <= 0) break;
    await new Promise((resolve) => setTimeout(resolve, wait));
    if (session.isStale) return;
    try {
      await send(session.state.result, timeout);
      session.store({ isSent: true });
    } catch (error) {
      console.warn("The results were not sent.", error);
    }
  }
  if (!(session.state.isSent || session.state.isDownloaded || session.isStale)) download(session);
}

/** Whether JATOS has more for this participant, such as a questionnaire. */
function hasLaterComponent() {
  return window.jatos?.componentList.some(({ active, position }) => active && position > jatos.componentPos);
}

function finish() {
  const { completion_url: link } = settings.data;
  if (!window.jatos) location.assign(link);
  else if (link && !hasLaterComponent()) jatos.endStudyAndRedirect(link);
  else jatos.startNextComponent(); // which ends the study after the last one
}
