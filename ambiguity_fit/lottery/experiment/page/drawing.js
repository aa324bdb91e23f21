// What chance decides before a session begins.
"use strict";

/** Draw all that no answer may change: the order, the sides and colours, and what is paid. */
function drawnBeforehand() {
  const { trials, length } = study;
  const four = range(4).map((k) => ({ isLeft: k % 2 === 0, colour: k >> 1 }));
  // The first two have both sides and both colours, and so have the last two.
  const inFours = range(Math.ceil(length / 4)).flatMap(() =>
    shuffled([[0, 3], [1, 2]]).flatMap((pair) => shuffled(pair).map((k) => four[k])),
  );
  const state = {};
  if (study.table) {
    state.layouts = shuffled(inFours.slice(0, length));
  } else {
    state.order = settings.shuffle ? shuffledInBlocks(trials) : range(length);
    // Like trials are dealt their layouts together, so that each is balanced in itself.
    const looks = trials.map((row) => JSON.stringify(LOOKS.map((name) => row[name])));
    const dealt = range(length).sort((a, b) => (looks[a] > looks[b]) - (looks[a] < looks[b]));
    state.layouts = state.order.map((item) => inFours[dealt.indexOf(item)]);
  }
  if (settings.payment.enabled) {
    const position = randomBelow(length);
    const item = study.table ? randomBelow(trials.length) : state.order[position];
    state.paid = { position, item, shares: trueShares(trialOf(trials[item], state.layouts[position])) };
  }
  return state;
}

const LOOKS = ["response", "urn", "bet_on", "p_low", "p_high", "prize", "other", "ref_prize", "ref_p"];

function shuffledInBlocks(trials) {
  const blocks = [...new Set(trials.map(({ block }) => block))];
  return blocks.flatMap((block) => shuffled(range(trials.length).filter((k) => trials[k].block === block)));
}
