"""What formulas accept and refuse, before anything is compiled."""

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.model.terms.formulas import parse_formula
from tests.plans import planned


@pytest.fixture(scope="module")
def table():
    people = pd.DataFrame(
        {
            "subject": [f"p{number}" for number in range(8)],
            "group": ["control", "patient"] * 4,
            "age": [23, 35, 41, 52, 30, 64, 27, 48],
            "site": [1, 2, 3, 1, 2, 3, 1, 2],
        }
    ).merge(pd.DataFrame({"visit": [1, 2]}), how="cross")
    return af.simulate("maxmin", "levy", people, seed=1).trials.table


def plan_of(table, formula, **settings):
    return planned(table, af.Model("maxmin", formula=formula, **settings))[0]


def test_parses_crossings_categories_and_what_varies_by_subject():
    parsed = parse_formula("phi + rho ~ `my group` * C(visit) + (C(visit) | subject)")
    assert parsed.parameters == ("phi", "rho")
    assert parsed.terms == ((), ("my group",), ("visit",), ("my group", "visit"))
    assert parsed.personal == ((), ("visit",))
    assert parsed.categories == {"visit"}


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("group + age", "Write a parameter, ~"),
        ("phi ~", "Write a parameter, ~"),
        ("fi ~ group", "Unknown parameter of reu"),
        ("phi ~ log(age)", "runs no code"),
        ("phi ~ age**2", "no powers"),
        ("phi ~ 0 + group", "intercept cannot be removed"),
        ("phi ~ group:age", "Write group \\* age"),
        ("phi ~ group + (group | site)", "by subject only"),
        ("phi ~ group | subject", "in brackets"),
        ("phi ~ group + (drug | subject)", "outside the brackets too"),
        ("phi ~ group age", "between backticks"),
        ("phi ~ " + "*".join("abcdefghijklmnopqrstuvwxyz"), "4 times at most"),
        (["phi ~ group", "phi ~ age"], "two formulas"),
    ],
)
def test_refuses_a_malformed_formula(formula, message):
    with pytest.raises(af.InputError, match=message):
        af.Model("reu", formula=formula)


@pytest.mark.parametrize(
    "template", ["{}", "{{{}}}", "C({})", "I({})", "age + ({} | subject)", "`{}`"]
)
def test_a_formula_in_a_model_file_cannot_run_code(template, table, tmp_path):
    marker = tmp_path / "ran"
    code = template.format(f"open({str(marker)!r}, 'w')")
    (tmp_path / "m.toml").write_text(f'agent = "maxmin"\nformula = "aversion ~ {code}"')
    with pytest.raises(af.InputError):
        af.fit(table, tmp_path / "m.toml")
    assert not marker.exists()


def for_p3(table, column, value):
    return table.assign(**{column: table[column].astype(object).mask(table.subject == "p3", value)})


@pytest.mark.parametrize(
    ("change", "formula", "message"),
    [
        (lambda t: t, "grup", "Unknown column 'grup'. Did you mean 'group'"),
        (lambda t: t, "choice", "cannot be a predictor"),
        (lambda t: for_p3(t, "age", None), "age", "missing in 168 trials of 1 subject: p3"),
        (lambda t: for_p3(t, "group", "n/a"), "group", "group is missing.*p3"),
        (lambda t: for_p3(t, "age", "50ish"), "age", "numbers, but also '50ish', for subject p3"),
        (lambda t: for_p3(t, "group", "sibling"), "group", "'sibling' of group has one member"),
        (lambda t: for_p3(t, "group", "Patient"), "group", "differ only in case"),
        (lambda t: t.assign(group="all"), "group", "'all' in every trial"),
        (lambda t: t.assign(born=2020 - t.age), "age + born", "born is collinear with age"),
        (lambda t: t.assign(ill=t.group == "patient"), "group + ill", "collinear with group"),
        (lambda t: t.query("group == 'control' or visit == 1"), "group * visit", "never occur"),
        (lambda t: t, "group + (group | subject)", "does not change within subjects"),
        (lambda t: t[t.subject < "p3"], "age + site", "3 subjects cannot tell"),
        (
            lambda t: t.assign(group=t.group.mask(t.index == 5, "patient")),
            "group",
            "changes within subject p0 .* and nobody else",
        ),
    ],
)
def test_refuses_what_the_trials_cannot_estimate(change, formula, message, table):
    with pytest.raises(af.InputError, match=message):
        plan_of(change(table), f"aversion ~ {formula}")


def test_refuses_a_formula_on_what_is_not_estimated(table):
    with pytest.raises(af.InputError, match='estimate = \\["belief_mean"\\]'):
        af.fit(table, "reu", formula="belief_mean ~ group")


def test_effects_within_subjects_vary_by_subject_unless_told_otherwise(table):
    def personal(formula):
        return plan_of(table, formula).terms["aversion"].personal

    assert personal("aversion ~ group * visit") == ((), ("visit",))
    assert personal("aversion ~ group * visit + (1 | subject)") == ((),)


def test_numbers_are_slopes_unless_marked_or_two_valued(table):
    assert not plan_of(table, "aversion ~ site").predictors["site"].levels
    assert plan_of(table, "aversion ~ C(site)").predictors["site"].levels == ("1", "2", "3")
    assert plan_of(table, "aversion ~ visit").predictors["visit"].levels == ("1", "2")


def test_gain_or_loss_needs_no_column(table):
    sign = np.where(table["visit"] == 1, 1, -1)
    mixed = table.assign(prize=table["prize"] * sign, ref_prize=table["ref_prize"] * sign)
    assert plan_of(mixed, "aversion ~ domain").predictors["domain"].levels == ("gain", "loss")


def test_a_subject_who_missed_a_visit_is_kept(table):
    plan = plan_of(table.query("subject != 'p3' or visit == 1"), "aversion ~ visit")
    assert len(plan.subjects) == 8


def test_the_prior_depends_on_no_unit_and_no_reference_level(table):
    def prior_covariance(table):
        plan, observed = planned(
            table, af.Model("maxmin", formula="aversion ~ C(site) * visit + age")
        )
        regression = plan.terms["aversion"]
        rows = observed.iloc[::84]
        scaled = regression.design(regression.bases(rows), len(rows)) * regression.prior()[1]
        return scaled @ scaled.T

    recoded = table.assign(
        age=table["age"] * 365 + 7,
        site=table["site"].map({1: "z", 2: "a", 3: "m"}),
        visit=table["visit"].map({1: "pre", 2: "post"}),
    )
    np.testing.assert_allclose(prior_covariance(recoded), prior_covariance(table), atol=1e-12)
