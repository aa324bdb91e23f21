// Picks adaptive trials from a table of chances, by the same rules as the package's engine.py.
"use strict";

const GAP = 3;
const NEGLIGIBLE = 1e-6;
const TIE = 1e-9;

function entropy(chance) {
  return -chance * Math.log(chance) - (1 - chance) * Math.log1p(-chance);
}

class Picker {
  constructor({ levels, chances, repeats }, count) {
    const bytes = atob(chances);
    this.codes = new Uint8Array(bytes.length); // a row of `count` candidates for each particle
    for (let at = 0; at < bytes.length; at++) this.codes[at] = bytes.charCodeAt(at);
    this.levels = Float64Array.from(levels);
    this.entropies = this.levels.map(entropy);
    this.count = count;
    this.repeats = repeats;
    this.logWeights = new Float64Array(bytes.length / count);
    this.shown = new Array(count).fill(0);
    this.history = [];
    // A first run is ten times slower, while the browser compiles it. Spend that as the page loads.
    for (const _ of range(3)) this.next();
  }

  record(candidate, choice) {
    const { codes, count, logWeights } = this;
    const logs = this.levels.map((chance) => Math.log(choice ? chance : 1 - chance));
    for (let particle = 0; particle < logWeights.length; particle++) {
      logWeights[particle] += logs[codes[particle * count + candidate]];
    }
    this.shown[candidate] += 1;
    this.history.push(candidate);
  }

  next() {
    const limit = Math.min(...this.shown) + this.repeats;
    let allowed = range(this.count).filter((candidate) => this.shown[candidate] < limit);
    for (const recent of this.history.slice(-GAP).reverse()) {
      if (allowed.length > 1) allowed = allowed.filter((candidate) => candidate !== recent);
    }
    const information = this.information();
    const most = Math.max(...allowed.map((candidate) => information[candidate]));
    const tied = allowed.filter((candidate) => information[candidate] >= most - TIE);
    return tied[this.history.length % tied.length];
  }

  information() {
    const { codes, count, logWeights, levels, entropies } = this;
    const heaviest = logWeights.reduce((a, b) => Math.max(a, b));
    const [chance, noise] = [new Float64Array(count), new Float64Array(count)];
    let total = 0;
    for (let particle = 0; particle < logWeights.length; particle++) {
      const weight = Math.exp(logWeights[particle] - heaviest);
      if (weight < NEGLIGIBLE) continue;
      total += weight;
      addParticle(chance, noise, codes, particle * count, weight, levels, entropies);
    }
    return chance.map((sum, candidate) => entropy(sum / total) - noise[candidate] / total);
  }
}

// A function of its own, so that the browser optimises it early.
function addParticle(chance, noise, codes, start, weight, levels, entropies) {
  for (let candidate = 0; candidate < chance.length; candidate++) {
    const code = codes[start + candidate];
    chance[candidate] += weight * levels[code];
    noise[candidate] += weight * entropies[code];
  }
}
