"""The lottery options on the public studies that need them, against published figures."""

import numpy as np
import pytest

import ambiguity_fit as af
from ambiguity_fit.analysis.loo import pointwise_loo
from ambiguity_fit.model.likelihood import Likelihood
from tests.plans import planned
from tests.real_studies import read_study

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fitted(real_data):
    def fit(study, model):
        found = af.fit(read_study(real_data, study, as_choices=True), model, seed=1, quiet=True)
        print(found.settings, found.checks, found.group().to_string(), sep="\n")
        assert found.checks.converged
        return found

    return fit


def test_levels_beat_the_authors_best_model(fitted):
    elpd = pointwise_loo(fitted("korem-qualmod", af.Model("maxmin", options={"utility": "levels"})))
    print(f"elpd_loo {elpd['elpd'].sum():.1f}")
    assert len(elpd) == 5518
    assert elpd["elpd"].sum() > -1563.3


def test_cra_linear_gives_hbayesdm_s_estimates(fitted):
    group = fitted("korem-qualmod", "cra-linear").group().set_index("parameter")["mean"]
    assert group[["aversion", "aversion_sd"]].tolist() == pytest.approx([0.40, 0.58], abs=0.02)


def test_cra_linear_gives_the_tutorial_s_likelihood(real_data):
    table = read_study(real_data, "vives-tutorial").table.query("subject == '9'")
    plan, observed = planned(table, "cra-linear")
    published = {"rho": 1.0390528, "aversion": 0.5435474, "sensitivity": 1 / 0.2546461}
    likelihood = Likelihood(plan.agent, plan.constants)
    blocks = likelihood.blocks(observed.drop(columns="subject").assign(unit=0))
    found = likelihood.logp(blocks, {name: np.array([own]) for name, own in published.items()})
    assert -found.sum() == pytest.approx(13.44807, abs=5e-6)


def test_predictions_rise_with_the_hits_that_people_saw(fitted):
    check = af.predictive_check(fitted("bland-rosokha-draws", "reu"), ["odds", "draws", "hits"])
    print(check.to_string())
    for draws in (3, 6):
        own = check.query(f"odds == 'masked' and draws == {draws}")
        # Different people saw each count, so neither rate need rise at every step.
        assert own["median"].corr(own["hits"]) > 0.9
        assert own["median"].corr(own["observed"]) > 0.95
        assert np.ptp(own["median"]) > np.ptp(own["observed"]) / 2
