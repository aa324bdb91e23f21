"""It makes no difference which option of a choice a file has as its lottery."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ambiguity_fit as af
from ambiguity_fit.model import planning
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.population import draw_priors
from ambiguity_fit.results.migration import with_earlier_meanings
from ambiguity_fit.tasks.registry import TASKS
from tests.plans import planned

ODDS = [(0, 0), (0.25, 0.25), (0.5, 0.5), (0.75, 0.75), (1, 1), (0.25, 0.75)]


def offers(prizes, other, **reference):
    rows = [(*odds, prize) for odds in ODDS for prize in prizes]
    trials = pd.DataFrame(rows, columns=["p_low", "p_high", "prize"])
    return trials.assign(other=other, in_list=0, **reference)


DESIGNS = {
    **{name: name for name in ("levy", "mixed-signs", "ellsberg", "two-sources")},
    "no outcome of 0": offers([12, 16, 25, 40], 4, ref_prize=10),
    "losses": offers([-5, -8, -12, -25], 0, ref_prize=-5),
    "a risky reference": offers([8, 12, 20, 30, 45], 0, ref_prize=15, ref_p=0.5),
}


def either_way(table, share):
    """Return the same choices, with the options' places changed in a share of them."""
    if "ref_p_low" not in table:
        table = table.assign(ref_p_low=table["ref_p"], ref_p_high=table["ref_p"])
    table = table.drop(columns="ref_p")
    names = {name: f"ref_{name}" for name in table if f"ref_{name}" in table}
    other = table.rename(columns=names | {ref: name for name, ref in names.items()})
    is_turned = np.random.default_rng(1).random(len(table)) < share
    turned = other.assign(choice=1 - table["choice"])[is_turned]
    return pd.concat([table[~is_turned], turned]).sort_index()


@pytest.fixture(scope="module", params=DESIGNS)
def table(request):
    return af.simulate("maxmin", DESIGNS[request.param], 3, seed=1).trials.table


def test_the_model_the_likelihood_and_the_premiums_are_the_same(table):
    task, (plan, observed) = TASKS["lottery"], planned(table, "maxmin")
    evaluator = Evaluator(plan, draw_priors(plan, (1, 4), np.random.default_rng(1)))
    expected, premiums = evaluator.log_likelihood(observed), af.ambiguity_indices(table)
    assert premiums["premium"].notna().any()
    for share in (0.5, 1):
        trials = af.read(either_way(table, share))
        other, turned = planning.planned(af.Model("maxmin"), trials)
        assert other == plan
        np.testing.assert_allclose(evaluator.log_likelihood(turned), expected, atol=1e-8)
        pd.testing.assert_frame_equal(af.ambiguity_indices(trials), premiums)
        assert task.telling_parts(turned).equals(task.telling_parts(observed))
        assert task.derived(trials.table).equals(task.derived(table))


def test_prices_are_compared_whichever_outcome_is_the_prize():
    table = pd.DataFrame({"subject": "a", "p_low": [0.5, 0], "p_high": [0.5, 1], "ce": [5, 3]})
    usual, mixed = (
        af.ambiguity_indices(table.assign(prize=[10, prize], other=[0, 10 - prize]))
        for prize in (10, 0)
    )
    assert usual["premium"].item() == mixed["premium"].item() == pytest.approx(20)


@pytest.mark.parametrize(
    "offer",
    [{"ref_prize": range(2, 20, 3), "ref_p": 1.0}, {"ref_prize": 20, "ref_p": np.r_[1:7] / 8}],
)
def test_a_list_whose_offers_are_the_lottery_does_not_pass_for_separate_choices(offer):
    rows = pd.DataFrame({**offer, "choice": [1, 1, 1, 0, 0, 0]})
    table = rows.assign(subject="a", p_low=0.0, p_high=1.0, prize=20, other=0, ref_other=0)
    assert len(af.read(table).table) == 1
    turned = either_way(table, 1)
    with pytest.raises(af.InputError, match="their offers are given as the lottery"):
        af.read(turned)
    assert len(af.read(turned.assign(in_list=0)).table) == 6
    simulated = af.simulate("maxmin", turned.drop(columns="choice"), 4, seed=1).trials.table
    assert len(af.read(simulated).table) == 24


HIDDEN = pd.DataFrame({"subject": "a", "p_low": 0.0, "p_high": 1.0, "choice": [1, 0, 1, 1, 0, 0]})
HIDDEN = HIDDEN.assign(prize=12, other=0, ref_prize=3, ref_other=0, ref_p=1.0)


def test_draws_from_the_references_urn_are_not_passed_over():
    with pytest.raises(af.InputError, match="Make the sampled option the lottery"):
        af.read(either_way(HIDDEN.assign(draws=4, hits=3), 0.5))


@pytest.mark.parametrize("reference", [{}, {"ref_p_low": 0.0, "ref_p_high": 1.0}])
def test_an_option_that_people_learn_about_keeps_its_place_in_a_block(reference):
    table = HIDDEN.assign(feedback_block=1, seen_outcome=12, ref_seen_outcome=3, **reference)
    for share in (0, 1):
        assert len(af.read(either_way(table, share)).table) == 6
    with pytest.raises(af.InputError, match="now the lottery and now the reference"):
        af.read(either_way(table, 0.5))
    assert len(af.read(either_way(table, 0.5).assign(feedback_block=range(6))).table) == 6


SURE_FIRST = pd.DataFrame(
    {"subject": "a", "p": 1, "prize": [10, 11], "ref_p": 0.5, "ref_prize": 20, "ref_other": 4}
).assign(choice=[1, 0], in_list=0)


def test_a_sure_lotterys_0_counts_only_in_a_fit_that_was_saved_so():
    fixed = {"rho": 1.0, "lapse": 0.0}
    plan, observed = planned(SURE_FIRST, af.Model("maxmin", fixed=fixed))
    earlier = replace(plan, options={k: x for k, x in plan.options.items() if k != "as_paid"})
    for each, span in ((plan, 20 - 4), (earlier, 20 - 0)):
        evaluator = Evaluator(each, {"sensitivity": np.full((1, 1, 1), 8.0)})
        expected = expit(8 * (np.array([10, 11]) - 12) / span)
        np.testing.assert_allclose(evaluator.chance_of_one(observed, "choice")[0], expected)


def test_an_earlier_fit_keeps_the_predictor_that_it_was_fitted_with():
    trials = af.simulate("maxmin", "two-masks", 3, seed=1).trials
    lottery_alone = np.where(trials.table["p_low"] < trials.table["p_high"], "masked", "known")
    model = af.Model("maxmin", formula="sensitivity ~ odds")
    plan, _ = planned(trials.table.assign(odds=lottery_alone), model)
    assert (TASKS["lottery"].derived(trials.table)["odds"] == "masked").all()
    np.testing.assert_array_equal(with_earlier_meanings(trials, plan).table["odds"], lottery_alone)
