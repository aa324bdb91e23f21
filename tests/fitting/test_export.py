"""`to_arviz`, against PyMC's own log-likelihood and through ArviZ's own functions."""

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr


@pytest.fixture(scope="module")
def tree(clinic_fit):
    return clinic_fit.to_arviz(thin=5)


def test_the_log_likelihood_is_that_of_a_plain_pymc_model(clinic_fit, tree):
    table = clinic_fit.trials.table.dropna(subset="choice")
    who = pd.Index(clinic_fit.plan.subjects).get_indexer(table["subject"])
    low, high, prize, visit = table[["p_low", "p_high", "prize", "visit"]].to_numpy().T
    with pm.Model() as plain:
        people = pm.Flat("aversion_people", shape=(1, 2, 24))[0][:, who]
        rho, sensitivity = (pm.Flat(name, shape=24)[who] for name in ("rho", "sensitivity"))
        lapse = pm.Flat("lapse")
        aversion = pm.math.tanh(people[0] + people[1] * (3 - 2 * visit))
        m = (low + high) / 2 - aversion * (high - low) / 2
        attentive = pm.math.sigmoid(sensitivity * (m * prize**rho - 5**rho) / prize**rho)
        pm.Bernoulli("answer", lapse / 2 + (1 - lapse) * attentive, observed=table["choice"])
    few = {"draw": slice(5)}
    theirs = pm.compute_log_likelihood(
        xr.DataTree.from_dict({"posterior": tree["posterior"].isel(few)}),
        model=plain,
        progressbar=False,
        compile_kwargs={"mode": "FAST_COMPILE"},
    )
    ours = tree["log_likelihood"]["answer"].isel(few)
    np.testing.assert_allclose(ours, theirs["log_likelihood"]["answer"], rtol=1e-9)
    assert ours["trial"].values.tolist() == table.index.tolist()


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:.*look binary")
def test_arviz_takes_the_tree(tree):
    summary = az.psense_summary(tree, var_names=["aversion_effect", "rho_group"])
    assert len(summary) == 3 and summary["likelihood"].gt(0).all()
    few = tree.isel(draw=slice(10), trial=slice(300))
    for plot in (az.plot_ppc_pava, az.plot_ppc_tstat):
        assert plot(few).viz["figure"].item().axes
    plt.close("all")


def test_replicated_ratings_look_like_the_real_ones(standard_fit):
    tree = standard_fit.to_arviz(thin=50)
    made_up, real = tree["posterior_predictive"]["answer"], tree["observed_data"]["answer"]
    assert float((made_up.mean(["chain", "draw"]) - real).std()) == pytest.approx(0.03, rel=0.1)
    assert az.plot_ppc_dist(tree, num_samples=5).viz["figure"].item().axes
    plt.close("all")
