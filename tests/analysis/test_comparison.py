from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ambiguity_fit as af
from ambiguity_fit.analysis import loo
from ambiguity_fit.analysis.loo import pointwise_loo
from ambiguity_fit.model import evaluation


def thinned(fit, **changes):
    """The same fit with fewer draws, and perhaps with a parameter's draws spoilt."""
    trace = fit.trace.isel(draw=slice(100)).copy()
    for name, change in changes.items():
        trace["posterior"][name] = change(trace["posterior"][name])
    return replace(fit, trace=trace, checks=replace(fit.checks, converged=True))


@pytest.fixture(scope="module")
def good(clinic_fit):
    return thinned(clinic_fit)


@pytest.fixture(scope="module")
def comparison(good):
    return af.compare({"blunt": thinned(good, sensitivity=lambda own: own / 3), "good": good})


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_chunks_give_arviz_s_scores(good, monkeypatch):
    monkeypatch.setattr(evaluation, "CHUNK_VALUES", 400 * 700)
    # ArviZ has no better score for a trial that sways the fit, so ours is not used either.
    monkeypatch.setattr(loo, "_MOST_SWAY", np.inf)
    monkeypatch.setattr(loo, "pareto_limit", lambda draws: np.inf)
    ours, theirs = pointwise_loo(good), az.loo(good.to_arviz())
    assert ours["elpd"].sum() == pytest.approx(theirs.elpd, abs=0.5)
    assert ours["p_loo"].sum() == pytest.approx(theirs.p, abs=0.5)
    assert np.median(np.abs(ours["elpd"] - theirs.elpd_i.values)) < 1e-3


def test_names_a_clear_winner(comparison):
    assert comparison.winner == "good"
    assert comparison.table["model"].tolist() == ["good", "blunt"]
    assert "good predicts best" in str(comparison)


def test_clusters_the_standard_error_by_subject(comparison):
    people = comparison.subjects.pivot(index="subject", columns="model", values="elpd_loo")
    differences = people["blunt"] - people["good"]
    row = comparison.table.iloc[1]
    assert row["elpd_diff"] == pytest.approx(differences.sum())
    assert row["se_diff"] == pytest.approx(24 * differences.sem())


def test_names_no_winner_within_the_uncertainty_whatever_the_row_order(good):
    shuffled = af.read(good.trials.table.sample(frac=1, random_state=0))
    other = replace(thinned(good, rho=lambda own: own * 1.002), trials=shuffled)
    result = af.compare(good, other)
    assert result.winner is None
    assert "No winner" in result.messages[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[table["subject"] != "p3"], "only one has subject p3"),
        (lambda table: table.iloc[1:], "one has 3,945 answers and the other 3,944"),
        (
            lambda table: table.assign(
                choice=table["choice"].mask(table["subject"] == "7", 1 - table["choice"])
            ),
            "differ for subject 7",
        ),
    ],
)
def test_refuses_fits_of_different_data(good, change, message):
    with pytest.raises(af.InputError, match=message):
        af.compare(good, replace(good, trials=af.read(change(good.trials.table))))


def test_refuses_a_single_fit(good):
    with pytest.raises(af.InputError, match="two fits or more"):
        af.compare(good)


def test_a_trial_that_pins_its_subject_is_scored_as_in_closed_form():
    """With a known population and noise, a person's other answer gives a Normal prediction."""
    population, noise, widths = {"link": "x", "mu": 0.2, "sd": 0.3}, 0.01, np.array([0.1, 0.8])
    model = af.Model(
        "maxmin",
        options={"rounded": False, "censored": False},
        priors={"aversion": population},
        fixed={"noise": noise},
        truth={"aversion": population},
    )
    design = pd.DataFrame({"p": 0.5, "ambiguity": widths})
    table = af.simulate(model, design, 12, seed=1).trials.table.iloc[:-1]  # the last has one answer
    fit = af.fit(table, model, seed=1, draws=500, chains=2, quiet=True)
    gaps, slope = 0.5 - table["matching_p"].to_numpy(), np.resize(widths / 2, 23)
    other, has_other = np.minimum(np.arange(23) ^ 1, 22), np.arange(23) < 22
    precision = 0.3**-2 + has_other * (slope[other] / noise) ** 2
    mean = (0.2 / 0.3**2 + has_other * slope[other] * gaps[other] / noise**2) / precision
    exact = stats.norm.logpdf(gaps, slope * mean, np.sqrt(slope**2 / precision + noise**2))
    found = pointwise_loo(fit)
    assert (az.loo(fit.to_arviz()).pareto_k > 0.7).sum() >= 6
    assert (found["pareto_k"] < 0.7).all()
    np.testing.assert_allclose(found["elpd"], exact, atol=0.25)


def test_a_pareto_k_of_nan_counts_as_high(good, monkeypatch):
    scores = pointwise_loo(good).assign(pareto_k=np.nan)
    monkeypatch.setattr("ambiguity_fit.analysis.comparison.pointwise_loo", lambda *_: scores)
    assert (af.compare({"a": good, "b": good}).table["high_pareto_k"] == len(scores)).all()
