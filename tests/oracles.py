"""Slow, plain versions of the lottery models, which share no code with the package."""

import math

import mpmath as mp
from scipy import integrate, stats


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
    ends = max(low, margin * high), min(high, 1 - margin * (1 - low))
    phi = person["phi"] if agent == "reu" else 1

    def moment(power):
        def integrand(p):
            return p ** (power + belief[0] - 1) * (1 - p) ** (belief[1] - 1)

        return integrate.quad(integrand, *ends, epsabs=0, epsrel=1e-12)[0]

    return (moment(phi) / moment(0)) ** (1 / phi)


def trial_log_likelihood(agent, trial, person, belief):
    """The log-likelihood of one row of a tidy table. `belief` is about the colour bet on."""
    low, high, better, worse = trial["p_low"], trial["p_high"], trial["prize"], trial["other"]
    if better < worse:
        low, high, better, worse, belief = 1 - high, 1 - low, worse, better, belief[::-1]
    m = matching(agent, low, high, person, belief)

    def u(x):
        return math.copysign(abs(x) ** person["rho"], x)

    value = m * u(better) + (1 - m) * u(worse)
    if not math.isnan(trial["choice"]):
        outcomes = [better, worse, trial["ref_prize"], trial["ref_other"]]
        reference = trial["ref_p"] * u(outcomes[2]) + (1 - trial["ref_p"]) * u(outcomes[3])
        if trial["ref_p"] == 1:
            outcomes.pop()
        advantage = (value - reference) / (u(max(outcomes)) - u(min(outcomes)))
        attentive = 1 / (1 + math.exp(-person["sensitivity"] * advantage))
        chance = person["lapse"] / 2 + (1 - person["lapse"]) * attentive
        return math.log(chance if trial["choice"] else 1 - chance)
    predicted, answer = m, trial["matching_p"]
    if math.isnan(answer):
        price = math.copysign(abs(value) ** (1 / person["rho"]), value)
        predicted, answer = ((x - worse) / (better - worse) for x in (price, trial["ce"]))
    noise = stats.norm(predicted, person["noise"])
    return (
        noise.logcdf(0) if answer <= 0 else noise.logsf(1) if answer >= 1 else noise.logpdf(answer)
    )
