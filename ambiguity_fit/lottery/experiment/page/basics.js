// What every screen needs: the study, elements, words, numbers and chance.
"use strict";

const study = JSON.parse(document.getElementById("study").textContent);
const settings = study.settings;

/** Make an element. Strings among its children become text, and are never parsed as HTML. */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else if (value !== false) made.setAttribute(name, value === true ? "" : value);
  }
  made.append(...children.flat().filter((child) => child).flatMap(withWholeAmounts));
  return made;
}

/** Browsers would break a line between a minus sign and a currency's. */
function withWholeAmounts(child) {
  if (typeof child !== "string") return child;
  const whole = (amount) => Object.assign(element("span", { class: "whole" }), { textContent: amount });
  const parts = child.split(/(\u2212\S+)/).map((part, k) => (k % 2 ? whole(part) : part));
  return parts.length > 1 ? element("span", {}, parts) : child;
}

/** Make a button, which takes the second half of a double click for nothing. */
function button(label, act, attributes = {}) {
  const click = (event) => event.detail > 1 || act();
  return element("button", { type: "button", class: "jspsych-btn", click, ...attributes }, label);
}

function filled(template, values) {
  return template.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);
}

function say(key, values = {}) {
  return filled(settings.text[key], values);
}

function paragraphs(key, values) {
  const parts = say(key, values).split(/\n\s*\n/);
  return parts.filter((text) => text.trim()).map((text) => element("p", {}, text));
}

// A currency's sign stays on the line of its number. A word, such as "points", need not.
const SPACE_BY_SIGN = / (?=\p{Sc})|(?:\B|^) (?=\d)/gu;

function money(amount, template = settings.money, mostDigits = 6) {
  const digits = { minimumFractionDigits: amount % 1 ? 2 : 0, maximumFractionDigits: mostDigits };
  const size = Math.abs(amount).toLocaleString(settings.language, digits);
  return (amount < 0 ? "\u2212" : "") + filled(template, { amount: size }).replace(SPACE_BY_SIGN, "\u00a0");
}

function bonusMoney(amount, mostDigits) {
  return money(amount, settings.payment.money || settings.money, mostDigits);
}

function percent(share) {
  return share.toLocaleString(settings.language, { style: "percent", maximumFractionDigits: 2 });
}

/** Remove the error of floating point, as in 0.30000000000000004. */
function exact(number) {
  return Number(number.toFixed(10));
}

function random() {
  return crypto.getRandomValues(new Uint32Array(1))[0] / 2 ** 32;
}

function randomBelow(count) {
  return Math.floor(random() * count);
}

function randomId() {
  return range(10).map(() => "abcdefghjkmnpqrstuvwxyz"[randomBelow(23)]).join("");
}

function range(count) {
  return [...Array(count).keys()];
}

function shuffled(items) {
  return items.map((item) => [random(), item]).sort((a, b) => a[0] - b[0]).map(([, item]) => item);
}
