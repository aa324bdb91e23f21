// A trial's options, and their pictures.
//
// An option is { sure } or a lottery. A lottery pays amounts[0] for its urn's first colour and
// amounts[1] for the second, and the first colour's share is from `low` to `high`.
"use strict";

function urnCalled(name) {
  return study.urns.find((urn) => urn.name === (name ?? ""));
}

/** Return the lottery (side "") or the reference option (side "ref_") of a row of the design. */
function optionOf(row, side, colour) {
  const prize = row[`${side}prize`] ?? settings.default_prize;
  const other = row[`${side}other`] ?? 0;
  const [low, high] = ["low", "high"].map((edge) => row[`${side}p_${edge}`] ?? row.ref_p);
  if (low === 1 || (prize === other && low === high)) return { sure: prize };
  if (high === 0) return { sure: other };
  const isBetOn = ({ label }) => label === row[`${side}bet_on`];
  const usual = urnCalled(row[`${side}urn`]);
  const urn = { ...usual, colours: usual.otherColours.find((pair) => pair.some(isBetOn)) ?? usual.colours };
  let bet = urn.colours.findIndex(isBetOn);
  // A named urn has a belief of its own, so its bets stay on one colour unless the design says.
  if (bet < 0) bet = urn.name && low < high ? 0 : colour;
  const hits = side || low === high ? 0 : row.hits ?? 0;
  const draws = side || low === high ? 0 : row.draws ?? 0;
  // Without `ref_source`, `source` is a column like any other.
  const common = { urn, bet, source: "ref_source" in row ? row[`${side}source`] : null };
  return bet
    ? { ...common, amounts: [other, prize], low: exact(1 - high), high: exact(1 - low), seen: [draws - hits, hits] }
    : { ...common, amounts: [prize, other], low, high, seen: [hits, draws - hits] };
}

/** The position of the colour that a lottery's better outcome needs. */
function betterColour(lottery) {
  return lottery.amounts[1] > lottery.amounts[0] ? 1 : 0;
}

/** Return a trial as it is shown. `layout` has the lottery's side and the colour that wins. */
function trialOf(row, layout) {
  const { response } = row;
  const lottery = optionOf(row, "", layout.colour);
  const amounts = [row.prize ?? settings.default_prize, row.other ?? 0];
  const trial = { row, lottery, isLeft: layout.isLeft, kind: response === "choice" ? "choice" : "slider" };
  if (response === "choice") return { ...trial, reference: optionOf(row, "ref_", lottery.bet ?? layout.colour) };

  const [worse, better] = [Math.min(...amounts), Math.max(...amounts)];
  const like = lottery.urn ? lottery : { urn: urnCalled(""), amounts };
  const offer = (value) => {
    if (response === "ce") return { sure: value };
    const share = betterColour(like) ? exact(1 - value) : value;
    return { urn: { ...like.urn, name: "" }, amounts: like.amounts, low: share, high: share, seen: [0, 0] };
  };
  const stated = { ...trial, worse, better, offer };
  if (row.list_values) return { ...stated, kind: "list", values: row.list_values.split(" ").map(Number) };
  const [least, most] = response === "ce" ? [worse, better] : [0, 1];
  return { ...stated, least, most, step: row._step, steps: Math.round((most - least) / row._step) };
}

function shareInWords(low, high) {
  return low === high ? percent(low) : say("range", { low: percent(low), high: percent(high) });
}

/** Make a patch of one colour. The second is also striped, for those who cannot tell hues apart. */
function patch(urn, colour, shape) {
  const made = element("span", { class: `${shape} ${colour === null ? "cover" : colour ? "striped" : ""}` });
  if (colour !== null) made.style.backgroundColor = urn.colours[colour].fill;
  return made;
}

function picture({ urn, low, high }) {
  // A drawn offer may lie between two whole balls.
  const shape = [low, high].every((share) => Number.isInteger(exact(100 * share))) ? settings.picture : "bar";
  let parts;
  if (shape === "urn") {
    const [first, hidden] = [low, high].map((share) => Math.round(100 * share));
    parts = range(100).map((ball) => patch(urn, ball < first ? 0 : ball < hidden ? null : 1, "ball"));
  } else {
    const shares = [[0, low], [null, high - low], [1, 1 - high]].filter(([, share]) => share > 0);
    parts = shares.map(([colour, share]) => {
      const part = patch(urn, colour, "part");
      part.style.height = `${100 * share}%`;
      if (colour === null && share >= 0.12) part.append("?");
      return part;
    });
  }
  return element("span", { class: `picture ${shape}`, "aria-hidden": "true" }, parts);
}

/** Return what an option's card holds. */
function described(option) {
  if ("sure" in option) {
    return [element("span", { class: "sure" }, money(option.sure)), element("span", {}, say("sure"))];
  }
  const { urn, amounts, low, high, seen, source } = option;
  const [first, second] = urn.colours.map(({ name }) => name);
  const outcome = (colour, share) =>
    element(
      "span",
      { class: "outcome" },
      element("b", {}, patch(urn, colour, "swatch"), say("outcome", { amount: money(amounts[colour]), colour: urn.colours[colour].name })),
      " ",
      element("span", {}, share),
    );
  const counts = { first, second, first_count: seen[0], second_count: seen[1] };
  const names = [urn.name && say("urn", { urn: urn.name }), String(source ?? "")].filter((name) => name);
  return [
    names.length > 0 && element("span", { class: "urn-name" }, names.join(", ")),
    outcome(0, shareInWords(low, high)),
    picture(option),
    outcome(1, shareInWords(exact(1 - high), exact(1 - low))),
    seen[0] + seen[1] > 0 && element("span", { class: "seen" }, say("seen", counts)),
  ].filter((part) => part);
}

function card(option) {
  return element("div", { class: "card", dir: settings.direction }, described(option));
}

/** Put the lottery on its side. That is left or right in every language. */
function sideBySide(trial, lottery, other, kind = "") {
  return element("div", { class: `pair ${kind}`, dir: "ltr" }, trial.isLeft ? [lottery, other] : [other, lottery]);
}
