// One participant's session: who they are, what was drawn for them, and their answers. It is stored
// after every answer, so that a reload carries on where they were.
"use strict";

class Session {
  static async open(link) {
    const ids = Object.fromEntries(Object.entries(link).map(([column, [, value]]) => [column, value]));
    return new Session(link, ids, await latestCopy(sessionKey(ids)));
  }

  constructor(link, ids, stored) {
    Object.assign(this, { link, linkIds: ids, key: sessionKey(ids), state: stored ?? { step: 0 } });
    this.tabs = attempt(() => new BroadcastChannel(this.key));
    this.tabs?.addEventListener("message", ({ data: step }) => step > this.state.step && this.giveWay());
    // Somebody who has finished keeps their result and their bonus, whatever the design is now.
    this.isResumed = Boolean(stored?.result || (stored?.hasBegun && stored.design === study.name));
    if (this.isResumed) {
      Object.assign(study, stored.terms.study);
      Object.assign(settings, stored.terms.settings);
    } else {
      this.begin();
    }
    if (study.table && !this.state.result) {
      this.picker = new Picker(study.table, study.trials.length);
      for (const { item, answer } of this.state.answers) this.picker.record(item, answer.choice);
    }
  }

  begin() {
    const { step, ids, checkErrors = 0 } = this.state;
    const subject = ids?.subject ?? (window.jatos ? `jatos-${jatos.studyResultId}` : randomId());
    // What answers mean, and what they pay, must not change with the settings.
    const terms = {
      study: { urns: study.urns, endowment: study.endowment },
      settings: { default_prize: settings.default_prize, money: settings.money, payment: settings.payment },
    };
    this.state = { step, ids: { subject, ...this.linkIds }, design: study.name, terms, checkErrors, answers: [] };
    this.store(drawnBeforehand());
  }

  /** The person has said that this session is theirs. Their newest link may correct a group. */
  claim() {
    const { ids } = this.state;
    this.store({ ids: { ...ids, ...this.linkIds, subject: ids.subject } });
  }

  /** Give a link with no id to the next person. The last one's session stays, under their id. */
  async handOn() {
    const { ids, step } = this.state;
    await storeCopies(sessionKey(ids), this.state).written;
    const subject = (window.jatos ? `jatos-${jatos.studyResultId}-` : "") + randomId();
    await storeCopies(this.key, { step: step + 1, ids: { subject } }).written;
    location.reload();
  }

  /** Another tab has moved on. Stop, and catch up when this one is used again. */
  giveWay() {
    if (this.isStale) return;
    this.isStale = true;
    window.onbeforeunload = null;
    document.getElementById("task").remove();
    for (const sign of ["focus", "pointerdown", "keydown"]) addEventListener(sign, () => location.reload());
    document.body.append(element("p", { class: "screen", "data-screen": "elsewhere" }, say("elsewhere")));
  }

  store(changes) {
    if (storedLocally(this.key)?.step > this.state.step) this.giveWay();
    if (this.isStale) return;
    Object.assign(this.state, changes, { step: this.state.step + 1 });
    const { isKept } = storeCopies(this.key, this.state);
    const isAtRisk = !(isKept || this.state.isSent || this.state.isDownloaded);
    document.getElementById("not-kept").hidden = !isAtRisk;
    window.onbeforeunload = isAtRisk ? (event) => event.preventDefault() : null;
    this.tabs?.postMessage(this.state.step);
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

  /** The last answer settles the file and the bonus, once and for all. */
  record(item, answer, rt) {
    const answers = [...this.state.answers, { item, answer, rt }];
    this.store({ answers, ...(answers.length === study.length && { result: resultOf(this, answers) }) });
    this.picker?.record(item, answer.choice);
  }
}
