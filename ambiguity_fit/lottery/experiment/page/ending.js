// The last two screens. The bonus is shown only once the answers have left, so that it cannot decide
// whether they do.
"use strict";

const QUIET_SECONDS = 3;

function ending(session) {
  let rounds = 0;
  const saving = screenOf((done) => {
    const [waiting, since] = [element("p"), Date.now()];
    const clock = setInterval(() => {
      const seconds = Math.round((Date.now() - since) / 1000);
      if (seconds >= QUIET_SECONDS) waiting.textContent = say("still_saving", { seconds, most: PATIENCE_MS / 1000 });
    }, 1000);
    rounds += 1;
    save(session).then(() => setTimeout(done));
    return { kind: "saving", contents: [...paragraphs("saving"), element("progress"), waiting], onDone: () => clearInterval(clock) };
  });
  const last = screenOf((done) => {
    // The buttons come before the details of the payment, so that a phone shows them at once.
    const [bonus, ...details] = paymentInWords(session.state.result.payment);
    return { kind: "end", label: idInWords(session), contents: [bonus, whereResultsAre(session, done, rounds > 1), ...details] };
  });
  return { timeline: [saving, last], loop_function: () => true };
}

function whereResultsAre(session, retry, hasRetried) {
  const { isSent, result } = session.state;
  const canFinish = window.jatos || settings.data.completion_url;
  const hasFailed = !isSent && settings.data.save !== "download";
  const again = !isSent && button(say("download"), () => download(session), { "data-download": true });
  // If the server stays down, people must still be able to complete the study and be paid.
  const buttons = hasFailed
    ? [button(say("retry"), retry, { "data-retry": true }), again, canFinish && hasRetried && button(say("finish_unsent"), finish, { "data-finish-unsent": true })]
    : [canFinish && button(say(hasLaterComponent() ? "next" : "finish"), finish, { "data-finish": true }), again, !isSent && !canFinish && nextParticipantButton(session, "next_participant")];
  const words = paragraphs(isSent ? "saved" : hasFailed ? "not_saved" : "downloaded", { file: result.file });
  return element("div", { class: hasFailed ? "feedback" : "status" }, words, element("div", { class: "answers" }, buttons));
}

function paymentInWords(payment) {
  if (!payment) return [];
  const { number, option, share, ball, amount, bonus } = payment;
  const { endowment } = study;
  const sums = { endowment: money(endowment), amount: money(amount), total: money(exact(endowment + amount)), bonus: bonusMoney(bonus) };
  return [
    element("h1", {}, say("bonus", sums)),
    ...paragraphs("paid_trial", { number }),
    ...paidAnswer(payment),
    ...paragraphs("paid_option"),
    card(option.urn ? { ...option, low: share, high: share } : option),
    ...(option.urn ? paragraphs("paid_ball", { ...sums, colour: option.urn.colours[ball].name }) : []),
    ...(endowment > 0 ? paragraphs("paid_sum", sums) : []),
    ...(isConverted() ? paragraphs("paid_rate", sums) : []),
  ];
}

/** Show the paid decision again, with the answer that was given. */
function paidAnswer({ trial, answer, offer, isLottery }) {
  if (trial.kind === "choice") {
    const cards = [card(trial.lottery), card(trial.reference)];
    cards[isLottery ? 0 : 1].append(element("b", { class: "picked" }, say("picked")));
    return [sideBySide(trial, ...cards)];
  }
  const inList = isLottery ? say("lottery") : offerInWords(trial, offer);
  const given = trial.kind === "list" ? inList : offerInWords(trial, answer[trial.row.response]);
  return [card(trial.lottery), ...paragraphs("paid_offer", { offer: offerInWords(trial, offer) }), ...paragraphs("paid_answer", { answer: given })];
}
