// Payment for one trial. Which trial, and what its urns hold, are drawn before the session. The
// ball and any offer are drawn after the last answer, and only once.
"use strict";

/** Draw the first colour's true share in the lottery and in the reference option. */
function trueShares({ lottery, reference }) {
  const share = trueShare(lottery);
  const isSameUrn =
    lottery.urn?.name && ["urn", "low", "high"].every((name) => lottery[name] === reference?.[name]);
  return [share, isSameUrn ? share : trueShare(reference)];
}

/** Draw from the urn's Beta distribution, given the cover and the draws that were shown. */
function trueShare(option) {
  if (!option?.urn) return null;
  const { urn, low, high, seen } = option;
  const whole = range(101).map((balls) => balls / 100).filter((share) => low <= share && share <= high);
  const shares = whole.length > 1 ? whole : [low, high];
  const logs = shares.map((share) =>
    [share, 1 - share]
      .map((part, colour) => {
        // The density at an end may be infinite, so it is taken a quarter of a ball inside.
        const density = (urn.shapes[colour] - 1) * Math.log(Math.max(part, 0.0025));
        return density + (seen[colour] && seen[colour] * Math.log(part));
      })
      .reduce((a, b) => a + b),
  );
  const scores = logs.map((log) => log - Math.log(-Math.log(random() + 2 ** -33))); // Gumbel-max
  return shares[scores.indexOf(Math.max(...scores))];
}

/** Play the paid trial. A slider or a list is set against a random offer, so honesty is best. */
function played(trial, answer, shares) {
  const result = { isLottery: answer.choice === 1 };
  if (trial.kind === "slider") {
    result.offer = exact(trial.least + randomBelow(trial.steps + 1) * trial.step);
    result.isLottery = result.offer < answer[trial.row.response];
  } else if (trial.kind === "list") {
    result.offer = trial.values[randomBelow(trial.values.length)];
    result.isLottery = result.offer < (answer.ce_high ?? answer.matching_high ?? Infinity);
  }
  const option = optionWon(trial, result);
  result.amount = option.sure;
  if (option.urn) {
    result.share = shares[result.isLottery ? 0 : 1] ?? option.low;
    result.ball = random() < result.share ? 0 : 1;
    result.amount = option.amounts[result.ball];
  }
  result.bonus = Math.round(exact((study.endowment + result.amount) * settings.payment.rate * 100)) / 100;
  return result;
}

function optionWon(trial, { isLottery, offer }) {
  return isLottery ? trial.lottery : trial.reference ?? trial.offer(offer);
}

function paidTrial(session) {
  const { item, position } = session.state.paid;
  return session.trial(item, position);
}

function settlePayment(session) {
  const { paid, payment, answers } = session.state;
  if (paid && !payment) {
    session.store({ payment: played(paidTrial(session), answers[paid.position].answer, paid.shares) });
  }
}

function paymentInWords(session) {
  const { paid, payment } = session.state;
  if (!paid) return [];
  const trial = paidTrial(session);
  const option = optionWon(trial, payment);
  const uncovered = option.urn ? { ...option, low: payment.share, high: payment.share } : option;
  const ball = { colour: option.urn?.colours[payment.ball].name, amount: money(payment.amount) };
  return [
    element("h1", {}, say("bonus", { bonus: bonusMoney(payment.bonus) })),
    ...paragraphs("paid_trial", { number: paid.position + 1 }),
    ...("offer" in payment ? paragraphs("paid_offer", { offer: offerInWords(trial, payment.offer) }) : []),
    ...paragraphs("paid_option"),
    card(uncovered),
    ...(option.urn ? paragraphs("paid_ball", ball) : []),
  ];
}
