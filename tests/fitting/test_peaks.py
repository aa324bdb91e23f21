"""People whose posterior has two peaks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import ambiguity_fit as af
from ambiguity_fit.model.planning import planned
from ambiguity_fit.sampling.compiler import compile_density
from ambiguity_fit.sampling.density import build_density
from ambiguity_fit.sampling.peaks import Peaks


class Mirrored(af.LotteryAgent):
    """Answers alike for either sign of its lean."""

    lean = af.Parameter(
        "lean", "0 is neutral", af.Population("x", "Normal(0.3, 1)"), two_peaks=True
    )

    def match(self, params, data):
        return data["midpoint"] - params["lean"][data["unit"]] ** 2 * data["width"] / 4


MIRRORED = af.Model(Mirrored, fixed={"noise": 0.05}, options={"rounded": False})


def leaning(leans):
    rows = [(f"s{number}", 0.5 - lean**2 * 0.2) for number, lean in enumerate(leans)] * 12
    return af.read(
        pd.DataFrame(rows, columns=["subject", "matching_p"]).assign(p_low=0.1, p_high=0.9)
    )


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 10])
def test_chains_start_on_each_peak_as_often_as_its_probability(count):
    plan, observed = planned(MIRRORED, leaning([1] * count))
    compiled, rng = compile_density(build_density(plan, observed)), np.random.default_rng(1)
    scattered = np.tile(compiled.start, (300 // count, 1))
    scattered[:, -count:] += rng.uniform(-1, 1, (len(scattered), count))
    peaks = Peaks.of(plan, observed, compiled)
    starts = peaks.starts(compiled, lambda x: scattered if x is None else x, rng)
    lean = compiled.expand(starts, ["lean"])["lean"]
    assert np.abs(lean) == pytest.approx(1, abs=0.2)
    # The likelihood is the same at -1 and 1, so the odds are the prior's. Its mean is 0.3, and its
    # variance that of a lone subject, or else the square of the median of HalfNormal(1).
    variance = 2 if count == 1 else 0.6745**2
    assert (lean > 0).mean() == pytest.approx(expit(2 * 0.3 / variance), abs=0.08)


@pytest.mark.parametrize(("leans", "missed"), [([1], ["s0"]), ([0], []), ([1, 0, 0, 0], ["s0"])])
def test_a_peak_that_no_chain_reached_is_named(leans, missed):
    fit = af.fit(leaning(leans), MIRRORED, seed=1, chains=1, draws=1000, quiet=True)
    assert fit.checks.runs[-1].unvisited == missed
    assert ("no chain reached (for subject s0)" in fit.checks.messages[0]) == bool(missed)
    assert ("the answers of subject s0, and" in str(fit.checks)) == bool(missed)


class Trapping(Mirrored):
    """Does not declare its two peaks, so each chain stays on the one that it starts near."""

    lean = replace(Mirrored.lean, two_peaks=False)


def test_a_run_with_a_longer_warm_up_does_not_fall_into_the_same_traps():
    model = af.Model(Trapping, fixed={"noise": 0.02}, options={"rounded": False})
    short = {"seed": 1, "chains": 40, "draws": 10, "quiet": True}
    first, again = (
        af.fit(leaning([1]), model, tune=tune, **short).sampled()["lean"].mean(axis=1) > 0
        for tune in (500, 1000)
    )
    assert 0.2 < first.mean() < 0.8 and (first != again).mean() > 0.25


class Straight(Mirrored):
    """Has one peak, though it declares two."""

    def match(self, params, data):
        return data["midpoint"] - params["lean"][data["unit"]] * data["width"] / 4


def test_the_outermost_draw_of_a_narrow_peak_is_no_second_peak():
    model = af.Model(Straight, fixed={"noise": 0.005}, options={"rounded": False})
    trials = leaning(np.linspace(0, 1, 60))
    fit = af.fit(trials, model, seed=1, chains=1, draws=1000, quiet=True)
    assert fit.checks.runs[-1].unvisited == []


@pytest.mark.slow
def test_two_peaks_are_weighed_as_by_quadrature():
    leans = np.array([1.0, 0.8, 0.0, 0.0])
    fit = af.fit(leaning(leans), MIRRORED, seed=1, quiet=True)
    assert fit.checks.converged and fit.checks.runs[-1].jumped == 4

    lean, mu, sigma = np.linspace(-2, 2, 801), np.linspace(-4, 4, 161), np.arange(0.01, 4, 0.02)
    likelihood = np.exp(-12 * (0.2 * (lean[:, None] ** 2 - leans**2) / 0.05) ** 2 / 2)
    population = stats.norm.pdf(lean, mu[:, None, None], sigma[:, None])
    # Not with @, on which NumPy's OpenBLAS crashes under Wine for these shapes.
    evidence = np.einsum("msl,lp->msp", population, likelihood)
    above = np.einsum("msl,lp->msp", population * (lean > 0), likelihood)
    posterior = np.outer(stats.norm.pdf(mu, 0.3), stats.norm.pdf(sigma)) * evidence.prod(axis=-1)
    posterior /= posterior.sum()
    positive = (posterior[..., None] * above / evidence.clip(1e-300)).sum(axis=(0, 1))

    draws = fit.sampled()
    assert 1 - positive[0] > 0.1  # both peaks matter
    assert (draws["lean"] > 0).mean(axis=(0, 1))[:2] == pytest.approx(positive[:2], abs=0.03)
    assert draws["lean_mu"].mean() == pytest.approx(posterior.sum(axis=1) @ mu, abs=0.03)
    assert draws["lean_sigma"].mean() == pytest.approx(posterior.sum(axis=0) @ sigma, abs=0.03)


def leaning_at_visits(leans):
    rows = [
        (f"s{number}", f"v{visit}", 0.5 - lean**2 * 0.2)
        for number, own in enumerate(leans)
        for visit, lean in enumerate(own)
    ]
    table = pd.DataFrame(rows * 12, columns=["subject", "visit", "matching_p"])
    return af.read(table.assign(p_low=0.1, p_high=0.9))


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(("first", "missed"), [([1, 0], ["s0"]), ([0, 0, 1], ["s0"]), ([0, 0], [])])
def test_a_peak_of_one_visit_alone_is_named(first, missed, count):
    trials = leaning_at_visits([first, *[[0] * len(first)] * (count - 1)])
    fit = af.fit(trials, MIRRORED, formula="lean ~ visit", seed=1, chains=1, draws=1000, quiet=True)
    assert fit.checks.runs[-1].unvisited == missed


@pytest.mark.slow
def test_the_peaks_of_one_visit_are_weighed_as_by_quadrature():
    leans = np.array([[1, 0], [0, 0], [0, 0], [0, 0]])
    fit = af.fit(leaning_at_visits(leans), MIRRORED, formula="lean ~ visit", seed=1, quiet=True)
    assert fit.checks.converged

    # A person's leans are their mean, plus and minus half their difference.
    x, sigma = np.linspace(-1.2, 1.2, 241), np.arange(0.01, 3, 0.02)
    mu = np.linspace(-1.5, 1.5, 31)
    first, second = np.add.outer(x, x), np.subtract.outer(x, x)
    population = stats.norm.pdf(x, mu[:, None, None], sigma[:, None]).reshape(-1, len(x))

    def evidence(own, where=True):
        misses = (first**2 - own[0] ** 2) ** 2 + (second**2 - own[1] ** 2) ** 2
        return population @ (where * np.exp(-12 * (0.2 / 0.05) ** 2 * misses / 2)) @ population.T

    of_mean = np.outer(stats.norm.pdf(mu, 0.3), stats.norm.pdf(sigma))
    of_half = np.outer(stats.norm.pdf(mu, 0, 0.5), stats.norm.pdf(sigma))
    others = np.outer(of_mean, of_half) * evidence(leans[1]) ** 3
    posterior = (others * evidence(leans[0])).reshape(2 * of_mean.shape)
    positive = (others * evidence(leans[0], first > 0)).sum() / posterior.sum()
    spreads = [np.einsum(f"abcd,{k}->", posterior, sigma) / posterior.sum() for k in "bd"]

    draws = fit.sampled()
    assert (draws["lean_people"][..., 0, 0, 0] > 0).mean() == pytest.approx(positive, abs=0.03)
    assert draws["lean_spreads"].mean(axis=(0, 1)) == pytest.approx(spreads, abs=0.03)


@pytest.mark.slow
def test_minimax_tells_weak_signals_from_dismissed_ones():
    kappa = [-3.0, -2.5, -1.0, 0.0, 0.5, 2.0, 2.1, 2.2]
    people = pd.DataFrame({"subject": list("abcdefgh"), "kappa": kappa, "delta": 1.0})
    study = af.simulate("minimax", "inference", people, seed=1)
    fit = af.fit(study.trials, "minimax", seed=1, quiet=True)
    assert fit.checks.converged
    assert "restarted" not in [run.then for run in fit.checks.runs]
    found = fit.subjects().query("parameter == 'kappa'")
    assert (np.abs(found["mean"] - kappa) < 4 * found["sd"]).all()
    assert (found["upper"][:3] < 0).all() and (found["lower"][5:] > 1).all()


@pytest.mark.slow
def test_the_peak_is_found_under_a_formula():
    people = pd.DataFrame({"subject": list("abcdef"), "kappa": [-2.5, -1, 0, 0.5, 2, 2.1]})
    visits = people.assign(delta=1.0).merge(pd.DataFrame({"visit": [1, 2]}), how="cross")
    study = af.simulate("minimax", "inference", visits, seed=1)
    formula = ["kappa ~ visit", "delta + noise ~ 1"]
    # One run, so that no sweep or new start can make up for chains that began on the wrong peak.
    fit = af.fit(study.trials, "minimax", formula=formula, seed=1, draws=1000, quiet=True)
    found = fit.subjects().query("parameter == 'kappa'").merge(people, on="subject")
    assert ((found["mean"] - found["kappa"]).abs() < 0.1 + 4 * found["sd"]).all()
    assert (found.query("kappa >= 2")["lower"] > 1).all()
