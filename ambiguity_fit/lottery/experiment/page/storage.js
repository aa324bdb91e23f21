// Keeping a session in the browser. There are three copies, since local storage may be full, and
// all but the tab's own history may be blocked. The one with the highest `step` is the latest.
"use strict";

const DATABASE_WAIT_MS = 3000;

/** Return what `act` gives, or undefined if the browser refuses. */
function attempt(act) {
  try {
    return act();
  } catch {
    return undefined;
  }
}

const database = new Promise((resolve) => {
  const opening = indexedDB.open("ambiguity-fit");
  opening.onupgradeneeded = () => opening.result.createObjectStore("sessions");
  opening.onsuccess = opening.onerror = () => resolve(opening.result);
}).catch(() => undefined);

/** Run one request, and give its result, or undefined if it fails or hangs. */
function inDatabase(ask) {
  return new Promise((resolve) => {
    setTimeout(resolve, DATABASE_WAIT_MS);
    database
      .then((opened) => {
        const transaction = opened.transaction("sessions", "readwrite");
        const request = ask(transaction.objectStore("sessions"));
        transaction.oncomplete = transaction.onabort = () => resolve(request.result);
      })
      .catch(() => resolve());
  });
}

function storedLocally(key) {
  return attempt(() => JSON.parse(localStorage.getItem(key)));
}

async function latestCopy(key) {
  const others = [history.state?.[key], await inDatabase((sessions) => sessions.get(key))];
  const copies = [storedLocally(key), ...others.map((text) => attempt(() => JSON.parse(text)))];
  return copies.filter((copy) => copy).sort((a, b) => b.step - a.step)[0];
}

/** Return whether local storage took it, and a promise that the database has had its turn. */
function storeCopies(key, state) {
  const text = JSON.stringify(state);
  attempt(() => history.replaceState({ [key]: text }, ""));
  attempt(() => localStorage.setItem(key, text));
  return {
    isKept: storedLocally(key)?.step === state.step,
    written: inDatabase((sessions) => sessions.put(text, key)),
  };
}
