// Payment for one trial. Which trial, and what its urns hold, are drawn before the session. The
// ball and any offer are drawn after the last answer, and only once.
"use strict";

/** Draw the first colour's true share in the lottery and in the reference option. */
function trueShares(trial) {
  const share = trueShare(trial.lottery);
  return [share, sharesOneUrn(trial) ? share : trueShare(trial.reference)];
}

/** Whether both options are bets on one covered urn. */
function sharesOneUrn({ lottery, reference }) {
  const { urn, low, high } = lottery;
  return Boolean(urn?.name) && urn.name === reference?.urn?.name && low < high && low === reference.low && high === reference.high;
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
    // With offers half-way between two steps, the nearest step pays best, as a fit assumes.
    result.offer = exact(trial.least + (randomBelow(trial.steps) + 0.5) * trial.step);
    result.isLottery = result.offer < answer[trial.row.response];
  } else if (trial.kind === "list") {
    result.offer = trial.values[randomBelow(trial.values.length)];
    result.isLottery = result.offer < (answer.ce_high ?? answer.matching_high ?? Infinity);
  }
  const option = result.isLottery ? trial.lottery : trial.reference ?? trial.offer(result.offer);
  Object.assign(result, { option, amount: option.sure });
  if (option.urn) {
    result.share = shares[result.isLottery ? 0 : 1] ?? option.low;
    result.ball = random() < result.share ? 0 : 1;
    result.amount = option.amounts[result.ball];
  }
  result.bonus = Math.round(exact((study.endowment + result.amount) * settings.payment.rate * 100)) / 100;
  return result;
}

/** Whether the bonus is in another unit than the amounts that are shown. */
function isConverted() {
  return settings.payment.rate !== 1 || settings.payment.money !== "";
}
