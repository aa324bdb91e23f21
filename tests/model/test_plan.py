"""What a fit decides from the trials."""

import pytest

import ambiguity_fit as af
from ambiguity_fit.model.description import describe_plan
from ambiguity_fit.model.terms.plain import Varying
from tests.plans import planned

LEVY = af.simulate("maxmin", "levy", 3, seed=1).trials.table
STANDARD = af.simulate("reu", "both-colours", 3, seed=1).trials.table


def test_centred_masks_without_urns_leave_beliefs_uniform():
    plan, _ = planned(LEVY, "reu")
    assert not plan.estimates_indexed
    assert list(plan.having(Varying)) == ["phi", "rho", "bend", "twist", "sensitivity"]
    assert "beliefs: not estimated" in describe_plan(af.Model("reu"), plan)


@pytest.mark.parametrize("table", [STANDARD, STANDARD.drop(columns="urn"), LEVY.assign(urn="A")])
def test_urns_or_varied_midpoints_bring_beliefs(table):
    assert [k for k in planned(table, "reu")[0].estimates if k.startswith("belief")] == [
        "belief_mean",
        "belief_concentration",
    ]


def test_rho_is_one_without_known_risks_unless_the_model_insists():
    masked = LEVY.query("p_low < p_high")
    assert planned(masked, "reu")[0].fixed == {"rho": 1}
    assert "rho" in planned(masked, af.Model("reu", estimate=["rho"]))[0].having(Varying)


def test_rho_drops_out_between_equal_prizes():
    assert planned(LEVY.assign(ref_prize=LEVY["prize"], ref_p=0.5), "reu")[0].fixed == {"rho": 1}


def test_a_parameter_can_be_fixed_for_one_urn():
    plan, _ = planned(STANDARD, af.Model("reu", fixed={"belief_mean": {"B": 0.5}}))
    assert plan.terms["belief_mean"].estimated == ("A", "C")
    assert plan.terms["belief_concentration"].estimated == ("A", "B", "C")


def test_an_unknown_urn_is_refused():
    with pytest.raises(af.InputError, match="Unknown urn 'D'"):
        planned(STANDARD, af.Model("reu", fixed={"belief_mean": {"D": 0.5}}))


def test_the_plan_depends_on_neither_answers_nor_order():
    other = STANDARD.assign(matching_p=STANDARD["matching_p"] / 2).sample(frac=1, random_state=0)
    assert planned(other, "reu")[0] == planned(STANDARD, "reu")[0]
