"""Slow, plain versions of the lottery models, which share no code with the package."""

import math

import mpmath as mp
import numpy as np
from scipy import integrate, interpolate, optimize, special, stats


def exact_matching(low, high, a, b, phi):
    """E[p^phi]^(1/phi) from incomplete Beta functions, in mpmath's current precision."""
    low, high, a, b, phi = map(mp.mpf, (low, high, a, b, phi))
    if low == high:
        return low
    if low == 0 and a + phi <= 0:
        return mp.mpf(0)

    def log_mass(c):
        if c > 0:
            return mp.log(mp.betainc(c, b, low, high))
        return mp.log(mp.betainc(b, c, 1 - high, 1 - low))

    if phi == 0:
        return mp.exp(mp.diff(log_mass, a))
    return mp.exp((log_mass(a + phi) - log_mass(a)) / phi)


def matching(agent, low, high, person, belief, margin=0.01):
    """One agent's matching probability for a mask on the better outcome."""
    middle, width = (low + high) / 2, high - low
    if width == 0:
        return low
    if agent == "maxmin":
        return middle - person["aversion"] * width / 2
    if agent == "levy-exp":
        return middle ** (1 + person["aversion"] * width)
    if agent == "neo-additive":
        a, b = person["insensitivity"], person["aversion"]
        return (1 - a) * middle + (a - b) / 2
    if agent == "regret":
        return middle
    ends = max(low, margin * high), min(high, 1 - margin * (1 - low))

    def integral(function):
        def integrand(p):
            return function(p) * p ** (belief[0] - 1) * (1 - p) ** (belief[1] - 1)

        return integrate.quad(integrand, *ends, epsabs=0, epsrel=1e-12)[0]

    if agent == "reu-exp":
        k = person["k"]
        return -math.log(integral(lambda p: math.exp(-k * p)) / integral(lambda p: 1)) / k
    phi = person["phi"] if agent == "reu" else 1
    return (integral(lambda p: p**phi) / integral(lambda p: 1)) ** (1 / phi)


def utility(x, person):
    """`values` maps each outcome to its utility, in place of a power."""
    if "values" in person:
        return person["values"][x]
    size = bent(abs(x), person) if x and "knots" in person else abs(x) ** person["rho"]
    return size if x >= 0 else -person.get("loss_aversion", 1) * size


def bent(size, person):
    """Draw straight lines between the knots, on log scales, and extend the outer ones."""
    knots = np.log(person["knots"])
    slopes = np.exp([person["bend"], person["twist"], -person["bend"]])
    mean = stats.hmean if person["has_prices"] else np.average
    slopes *= person["rho"] / mean(slopes, weights=np.diff(knots))
    heights = np.r_[0, np.cumsum(slopes * np.diff(knots))]
    heights += person["rho"] * knots[-1] - heights[-1]
    return math.exp(interpolate.make_interp_spline(knots, heights, k=1)(math.log(size)))


def valued(agent, low, high, prize, other, person, belief):
    """An option's matching probability and value. `belief` is about the chance of `prize`."""
    if prize < other:
        low, high, prize, other, belief = 1 - high, 1 - low, other, prize, belief[::-1]
    m = matching(agent, low, high, person, belief) - person.get("penalty", 0) * (low < high)

    def w(p):
        return math.exp(-((-math.log(p)) ** person.get("prelec", 1))) if 0 < p < 1 else p

    better, worse = utility(prize, person), utility(other, person)
    weights = w(m) if better > 0 else 1 - w(1 - m), w(1 - m) if worse < 0 else 1 - w(m)
    return m, weights[0] * better + weights[1] * worse


def trial_log_likelihood(agent, trial, person, belief, ref_belief=(1, 1), rule="range"):
    """The log-likelihood of one row of a tidy table. Each belief is about the colour bet on."""
    hits, draws = trial.get("hits", 0), trial.get("draws", 0)
    belief = belief[0] + hits, belief[1] + draws - hits
    outcomes = [trial["prize"], trial["other"]]
    m, value = valued(agent, trial["p_low"], trial["p_high"], *outcomes, person, belief)
    worse, better = sorted(outcomes)
    if not math.isnan(trial["choice"]):
        mask = [trial.get(edge, trial["ref_p"]) for edge in ("ref_p_low", "ref_p_high")]
        theirs = [trial["ref_prize"], trial["ref_prize" if mask[0] == 1 else "ref_other"]]
        _, reference = valued(agent, *mask, *theirs, person, ref_belief)
        utilities = [utility(x, person) for x in outcomes + theirs]
        unit = {
            "range": max(utilities) - min(utilities),
            "difference": person.get("unit", 1),
            "ratio": abs(value) + abs(reference),
        }[rule]
        theirs = theirs[:1] if mask[0] == 1 else theirs
        sign = (min(outcomes) >= max(theirs)) - (min(theirs) >= max(outcomes))
        span = np.ptp(utilities) / unit if rule == "difference" else 1
        edge = sign * person.get("dominance", 0) * span
        attentive = special.expit(person["sensitivity"] * ((value - reference) / unit + edge))
        chance = person["lapse"] / 2 + (1 - person["lapse"]) * attentive
        return math.log(chance if trial["choice"] else 1 - chance)
    predicted, answer = m, trial["matching_p"]
    if math.isnan(answer):
        if "values" in person:
            price = np.interp(value, list(person["values"].values()), list(person["values"]))
        else:
            price = optimize.brentq(lambda x: utility(x, person) - value, -1e4, 1e4, xtol=1e-13)
        predicted, answer = ((x - worse) / (better - worse) for x in (price, trial["ce"]))
    noise = stats.norm(predicted, person["noise"])
    if person.get("is_exact"):
        ends = {0: noise.logcdf(0), 1: noise.logsf(1)}
        return ends.get(np.clip(answer, 0, 1), noise.logpdf(answer))
    return cell_log_likelihood(answer - 0.0005, answer + 0.0005, predicted, person)


def cell_log_likelihood(low, high, predicted, person):
    """The log chance of an interval of the scale from 0 to 1, whose ends are open."""
    slip, fifty_fifty = person.get("slip", 0), person.get("fifty_fifty", 0)
    low, high = -mp.inf if low <= 0 else mp.mpf(low), mp.inf if high >= 1 else mp.mpf(high)
    side = 1 if low + high < 2 * predicted else -1  # the tail in which no digits cancel
    below, above = (mp.ncdf(side * (edge - predicted) / person["noise"]) for edge in (low, high))
    at_random = min(high, 1) - max(low, 0)
    holds_half = 0.5 if 0.5 in (low, high) else low < 0.5 < high
    meant = (1 - slip) * abs(above - below) + slip * at_random
    return float(mp.log((1 - fifty_fifty) * meant + fifty_fifty * holds_half))
