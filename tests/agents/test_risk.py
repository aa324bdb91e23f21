"""What the default account of risk has on each kind of design, and what follows from it."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.model.description import describe_plan
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.population import draw_priors
from tests.plans import planned

REFINING = ["bend", "twist", "prelec", "dominance"]


def simulated(design, **options):
    return af.simulate("maxmin", design, 2, seed=1, **options).trials.table


def crossed(**columns):
    return pd.MultiIndex.from_product(columns.values(), names=list(columns)).to_frame(index=False)


def refinements(table, model="maxmin"):
    plan, _ = planned(table, model)
    return [name for name in REFINING if name in plan.estimates]


LEVY, LONG_ODDS = simulated("levy"), simulated("long-odds")
THREE, MANY = [0.25, 0.5, 0.75], np.geomspace(6, 90, 40)


@pytest.mark.parametrize(
    ("design", "expected"),
    [
        ("levy", ["bend", "twist", "dominance"]),
        ("prize-grid", ["bend", "twist"]),
        ("price-list", ["bend", "prelec"]),
        ("levels", ["bend", "twist", "prelec"]),
        ("both-colours", []),
        (crossed(p=[0.5], prize=MANY, ref_prize=[5]), []),
        (crossed(p=THREE, prize=[20], ref_prize=[5]), []),
        (crossed(p=THREE[:2], prize=MANY, ref_prize=[5]), ["bend"]),
        (crossed(p=THREE, prize=-MANY, ref_prize=[-5]), ["bend", "twist"]),
        (crossed(p=THREE, prize=[33], other=[5], ref_prize=[9, 14, 20, 26]), ["prelec"]),
        (crossed(p=[0.5], prize=[20, 100]), []),
        (crossed(p=[0.5], prize=[5, 10, 20, 50, 100]), ["bend", "twist"]),
    ],
)
def test_the_stimuli_decide_what_refines_rho(design, expected):
    assert refinements(simulated(design)) == expected


@pytest.mark.parametrize(
    "model",
    [
        *("cra-linear", "cra-exp", "levy-linear", "reu-published"),
        af.Model("maxmin", options={"utility": "power"}),
        af.Model("maxmin", options={"utility": "levels"}),
        af.Model("maxmin", fixed={"rho": 0.8}),
    ],
)
def test_published_models_a_plain_power_and_a_fixed_rho_are_not_refined(model):
    assert refinements(LEVY, model) == refinements(LONG_ODDS, model) == []


def test_the_plan_says_why():
    for table, words in (
        (LEVY, "bend and twist: estimated"),
        (simulated("mixed-signs"), "bend, twist and prelec: estimated"),
        (LEVY.query("p_low == 0.5"), "shape"),
    ):
        assert words in describe_plan(af.Model("maxmin"), planned(table, "maxmin")[0])


def predictions(table, new=None, **values):
    plan, observed = planned(table, "maxmin")
    draw = draw_priors(plan, (1, 1), np.random.default_rng(0))
    draw |= {name: np.full(draw[name].shape, x) for name, x in values.items()}
    return Evaluator(plan, draw).predictions(
        observed if new is None else planned(new, "maxmin")[1]
    )[0]


@pytest.mark.parametrize("design", ["levy", "long-odds", "mixed-signs"])
def test_the_unit_of_money_changes_no_digit(design):
    table = simulated(design)
    cents = table.assign(**table.filter(["prize", "other", "ref_prize", "ce"]) * 137.3)
    assert (predictions(table) == predictions(cents)).all()


def test_rho_is_the_power_between_the_outer_knots_and_other_prizes_lie_in_order():
    prizes = [6, 8, 10, 12, 18, 25, 60]
    new = crossed(subject=["s1"], p=[0.5], prize=prizes, ref_prize=[5], choice=[1])
    leads = predictions(LEVY, new, rho=0.7, bend=0.9, twist=-0.6)
    assert leads[5] == pytest.approx(0.5 - (5 / 25) ** 0.7) and (np.diff(leads) > 0).all()
    assert leads[1] > 0.5 - (5 / 8) ** 0.7


@pytest.mark.parametrize("bend", [-6, -2, 2, 6])
def test_no_bend_makes_a_price_leap_or_overflow(bend):
    """For 20 or 100, the inverse of utility is at most 1 / (rho * its piece's share) as steep."""
    chances = np.geomspace(0.05, 0.95, 200)
    table, rho = simulated("price-list"), 0.4
    new = crossed(subject=["s1"], prize=[20, 100], p=chances, ce=[10])
    prices = predictions(table, new, rho=rho, bend=bend, prelec=1).reshape(2, -1)
    knots = np.log(list(planned(table, "maxmin")[0].options["knots"].values()))
    slopes = np.diff(np.log(prices)) / np.diff(np.log(chances))
    assert ((prices > 0) & (prices <= 1)).all() and slopes.min() > 0
    assert slopes.max() <= np.ptp(knots) / np.diff(knots).min() / rho


def test_simulated_people_bend_unless_their_rho_is_stated():
    def spreads(design="levy", **truth):
        rows = af.simulate("maxmin", design, 5, truth=truth, seed=1).truth
        return rows.query("subject != ''").groupby("parameter")["value"].std()

    assert spreads()["bend"] > 0 == spreads(rho=0.8)["bend"]
    assert spreads(rho=0.8, bend="Normal(0, 1)")["bend"] > 0
    # A fit would leave prelec out of this design, but it was asked for.
    assert spreads(prelec="LogNormal(-0.4, 0.2)")["prelec"] > 0


@pytest.mark.parametrize(
    ("known", "mask"),
    [([0.25, 0.5, 0.75], (0.25, 0.75)), ([0.13, 0.25, 0.38], (0.13, 0.87)), ([0.5], (0, 1))],
)
def test_the_premium_is_for_a_mask_that_the_known_chances_cover(known, mask):
    odds = pd.DataFrame(
        {"p": [*known, *[0.5] * 4], "ambiguity": [0] * len(known) + [0.24, 0.5, 0.74, 1]}
    )
    design = odds.merge(crossed(prize=[8, 25], ref_prize=[5]), how="cross")
    derived = planned(simulated(design), "reu")[0].derived
    assert (derived.stimulus["low"], derived.stimulus["high"]) == mask
    assert derived.reach == pytest.approx((50 - 100 * max(known), 50 - 100 * min(known)))
