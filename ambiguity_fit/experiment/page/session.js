// One participant's session: who they are, what was drawn for them, and their answers. It is kept
// in the browser's storage after every answer, so that a reload carries on where they were.
"use strict";

class Session {
  /** `given` returns the value of one of the link's parameters. */
  constructor(given) {
    // Prolific leaves its placeholders in the link of a preview.
    const value = (name) => String(given(name) ?? "").trim().replace(/^\{\{%.*%\}\}$/, "");
    this.ids = { subject: settings.ids.subject.map(value).find((id) => id) || given("_new") || newId() };
    for (const name of study.keep.filter(value)) this.ids[name.toLowerCase()] = value(name);
    const folder = location.pathname.replace(/index\.html$/, "");
    this.key = `ambiguity-fit ${JSON.stringify([study.name, folder, this.ids])}`;
    this.state = this.stored() ?? drawnBeforehand();
    this.store();
    addEventListener("storage", ({ key }) => key === this.key && this.giveWay());
    if (study.table) {
      this.picker = new Picker(study.table, study.trials.length);
      for (const { item, answer } of this.state.answers) this.picker.record(item, answer.choice);
    }
  }

  /** Another tab has moved on. Stop, and catch up when this one is used again. */
  giveWay() {
    if (this.isStale) return;
    this.isStale = true;
    document.getElementById("task").remove();
    for (const sign of ["focus", "pointerdown", "keydown"]) addEventListener(sign, () => location.reload());
    document.body.append(element("p", { class: "screen", "data-screen": "elsewhere" }, say("elsewhere")));
  }

  stored() {
    try {
      return JSON.parse(localStorage.getItem(this.key));
    } catch {
      return null;
    }
  }

  store(changes = {}) {
    Object.assign(this.state, changes);
    try {
      localStorage.setItem(this.key, JSON.stringify(this.state));
    } catch {
      // Storage is blocked or full, so have the browser ask before the page is left.
      window.onbeforeunload = this.state.isSent || this.state.isDownloaded ? null : () => true;
    }
  }

  /** Return which row of the design comes next. */
  nextItem() {
    const { order, paid, answers } = this.state;
    if (!study.table) return order[answers.length];
    return paid?.position === answers.length ? paid.item : this.picker.next();
  }

  trial(item, position) {
    return trialOf(study.trials[item], this.state.layouts[position]);
  }

  record(item, answer, rt) {
    this.store({ answers: [...this.state.answers, { item, answer, rt }] });
    this.picker?.record(item, answer.choice);
  }

  /** Return the tidy table. */
  rows() {
    const { answers, paid, payment, checkErrors } = this.state;
    const blanks = answers.flatMap(({ answer }) => Object.keys(answer)).map((name) => [name, null]);
    return answers.map(({ item, answer, rt }, position) => {
      const trial = this.trial(item, position);
      const isPaid = paid?.position === position;
      return {
        ...this.ids,
        trial: position + 1,
        ...shownColumns(trial),
        ...Object.fromEntries(blanks),
        ...answer,
        lottery_side: trial.isLeft ? "left" : "right",
        rt,
        ...(settings.check && { check_errors: checkErrors }),
        ...(paid && { paid: Number(isPaid), payment: isPaid ? payment.bonus : null }),
        ...(position === 0 && study.firstRow),
      };
    });
  }
}

/** Give a new id, and put it in the link: a reload keeps it, and the next person gets another. */
function newId() {
  const link = new URL(location.href);
  link.searchParams.set("_new", randomId());
  history.replaceState(null, "", link);
  return link.searchParams.get("_new");
}

/** Return a trial's row of the design, with the colours that won where the design left them open. */
function shownColumns({ row, lottery, reference }) {
  const names = study.columns.filter((name) => name !== "response");
  const columns = Object.fromEntries(names.map((name) => [name, row[name]]));
  const label = (option) => option?.urn?.colours[option.bet].label ?? null;
  if (!("bet_on" in row)) columns.bet_on = label(lottery);
  if ("ref_p_low" in row && !("ref_bet_on" in row)) columns.ref_bet_on = label(reference);
  return columns;
}

/** Draw all that no answer may change: the order, the sides and colours, and what is paid. */
function drawnBeforehand() {
  const { trials, length } = study;
  const four = range(4).map((k) => ({ isLeft: k % 2 === 0, colour: k >> 1 }));
  // The first two have both sides and both colours, and so have the last two.
  const inFours = range(Math.ceil(length / 4)).flatMap(() =>
    shuffled([[0, 3], [1, 2]]).flatMap((pair) => shuffled(pair).map((k) => four[k])),
  );
  const state = { run: randomId(), answers: [], checkErrors: 0, hasBegun: false };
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
