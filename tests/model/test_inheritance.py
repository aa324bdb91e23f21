"""A formula's predictors reach a person's other parameters, and levels must be identified."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.model.terms.regression import Regression
from tests.plans import planned

PEOPLE = pd.DataFrame(
    {"subject": list("abcdef"), "group": ["x", "y"] * 3, "age": [20, 31, 45, 27, 52, 38]}
)
LEVY = af.simulate("maxmin", "levy", PEOPLE, seed=1).trials.table
IS_KNOWN = LEVY["p_low"] == LEVY["p_high"]
OTHERS = ["rho", "bend", "twist", "sensitivity"]


def formulas(table, *given, agent="maxmin", **settings):
    plan, _ = planned(table, af.Model(agent, formula=given, **settings))
    terms = plan.having(Regression).items()
    return {name: " + ".join(map(":".join, term.terms[1:])) for name, term in terms}


def test_every_other_personal_parameter_gets_all_the_predictors():
    assert formulas(LEVY, "aversion ~ group") == dict.fromkeys(["aversion", *OTHERS], "group")
    found = formulas(LEVY, "aversion ~ group", "rho ~ age")
    assert (found["sensitivity"], found["rho"], found["bend"]) == ("group + age", "age", "age")


def test_opting_out_gives_the_plain_terms():
    model = af.Model("maxmin", formula=["aversion ~ group", "rho + sensitivity ~ 1"])
    terms, plain = (planned(LEVY, each)[0].terms for each in (model, "maxmin"))
    assert [terms[name] for name in OTHERS] == [plain[name] for name in OTHERS]


def test_nothing_is_inherited_that_would_be_confounded_or_refused():
    source = np.where(IS_KNOWN, "none", np.where(LEVY.index % 2, "vague", "conflict"))
    assert set(formulas(LEVY.assign(source=source), "aversion ~ source")) == {
        "aversion",
        "sensitivity",
    }
    assert set(formulas(LEVY, "aversion ~ prize")) == {"aversion"}
    doses = LEVY.assign(dose=(LEVY["group"] == "y") * 5)
    assert formulas(doses, "aversion ~ group", "rho ~ dose")["sensitivity"] == "group"
    assert "rho" not in formulas(LEVY, "aversion ~ group", priors={"rho": {"mu": "Uniform(-2, 0)"}})


def test_a_shared_parameter_varies_by_person_once_a_predictor_does():
    table = LEVY.assign(half=LEVY.index % 2)
    for formula, personal in (("lapse ~ group", ((),)), ("lapse ~ half", ())):
        assert (
            planned(table, af.Model("maxmin", formula=formula))[0].terms["lapse"].personal
            == personal
        )


def test_a_blank_is_refused_only_where_it_is_needed():
    source = pd.Series(np.where(LEVY.index % 2, "vague", "conflict")).mask(IS_KNOWN)
    assert (
        "source"
        in formulas(LEVY.assign(source=source), "aversion + sensitivity ~ source")["aversion"]
    )
    source[source.first_valid_index()] = None
    with pytest.raises(af.InputError, match="source is missing in 1 trial of 1 subject"):
        formulas(LEVY.assign(source=source), "aversion ~ source")
    # A person's group holds for their known odds too, where the file gives it only beside masks.
    model = af.Model("maxmin", formula="aversion ~ group")
    assert (
        planned(LEVY.assign(group=LEVY["group"].mask(IS_KNOWN)), model)[0].terms
        == planned(LEVY, model)[0].terms
    )


def two_sources(**columns):
    trials = pd.DataFrame({"p_low": [0.1, 0.3], "p_high": [0.9, 0.7], "prize": 10, "choice": 1})
    trials = trials.assign(ref_p_low=trials["p_low"], ref_p_high=trials["p_high"], ref_prize=10)
    trials = trials.assign(source="vague", ref_source="conflict").assign(**columns)
    return PEOPLE.merge(trials, how="cross")


def test_two_sources_with_one_mask_identify_only_their_difference():
    for agent, name in (("maxmin", "aversion"), ("reu", "phi")):
        assert name not in planned(two_sources(), agent)[0].estimates  # a preference takes over
        plan, _ = planned(
            two_sources(), af.Model(agent, fixed={"preference": 0.5}, estimate=[name])
        )
        assert set(plan.unidentified) == {(name, level) for level in ("", "conflict", "vague")}
    assert not planned(two_sources(ref_p_low=0.2, ref_p_high=0.8), "maxmin")[0].unidentified


def test_two_urns_identify_only_the_sum_of_their_beliefs_if_one_brings_a_loss():
    bets = {"urn": "A", "bet_on": "blue", "ref_urn": "B", "ref_bet_on": "blue", "ref_prize": -10}
    table = two_sources(**bets, ref_other=0, other=0).drop(columns=["source", "ref_source"])
    plan, _ = planned(
        table, af.Model("neutral", fixed={"belief_concentration": 4, "loss_aversion": 1})
    )
    assert [(x.parameter, x.first, x.second, x.sign) for x in plan.combinations] == [
        ("belief_mean", "A", "B", 1)
    ]


@pytest.mark.slow
def test_a_default_fit_with_inherited_formulas_serves_every_analysis(tmp_path):
    people = PEOPLE.merge(pd.DataFrame({"visit": [1, 2]}), how="cross")
    trials = af.simulate("maxmin", "levy", people, seed=1).trials
    fit = af.fit(
        trials,
        "maxmin",
        formula="rho ~ group + visit",
        draws=40,
        tune=60,
        chains=2,
        seed=1,
        quiet=True,
    )
    fit.save(tmp_path / "fit.nc")
    fit = af.load(tmp_path / "fit.nc")
    assert fit.effects()["parameter"].iloc[0] == "rho" and "aversion" in fit.plan.inherited
    assert not {"bend", "twist_sd", "sensitivity_reliability"} & set(fit.checks.undetermined)
    assert "We regressed aversion, rho, bend, twist and sensitivity" in af.methods(fit)[0]
    assert "knots at 5, 8, 12, 25" in af.methods(fit)[0]
    predicted = af.predict(fit, trials.table.head(84).assign(subject="new", prize=17))["predicted"]
    assert predicted.between(0, 1).all() and predicted.nunique() == 6
    assert af.regressors(fit)["value_lottery"].notna().all()
