"""Correlations, groupings and sources in the model, against plain formulas and with no sampler."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ambiguity_fit as af
from ambiguity_fit.analysis.new_trials import new_columns
from ambiguity_fit.model.evaluation import Evaluator
from ambiguity_fit.model.population import (
    conditionals,
    draw_measures,
    draw_people,
    draw_priors,
    for_new_people,
)
from ambiguity_fit.model.quantities import correlations
from ambiguity_fit.model.resolving.missing import without_missing
from ambiguity_fit.results.reliability import reliability_table
from ambiguity_fit.sampling.density import build_density
from tests.densities import Flat
from tests.example_agents import example
from tests.model.test_to_pymc import assert_same_density
from tests.plans import planned

PEOPLE = pd.DataFrame(
    {
        "subject": list("abcdef"),
        "site": list("xxxyyz"),
        "group": list("ppqqpq"),
        "anxiety": [31.0, 45, 52, 28, 39, 60],
        "age": [20.0, None, 41, 33, None, 58],
    }
)
FOUR = af.Model("maxmin", correlate=["aversion", "anxiety", "rho", "age"])


@pytest.fixture(scope="module")
def table():
    return af.simulate("maxmin", "levy", PEOPLE, seed=1).trials.table.iloc[::11]


@pytest.fixture(scope="module")
def sources():
    return af.simulate("maxmin", "two-sources", 4, seed=1).trials.table


def test_the_prior_is_lkj(table):
    """Its correlations and partial correlations are Beta variables with known shapes."""
    plan = planned(table, FOUR)[0]
    prior = draw_priors(plan, (20_000,), np.random.default_rng(1), people=False)
    for partial, shape in ((False, 3), (True, 2)):
        pairs = correlations(plan, prior, partial)
        assert len(pairs) == 6
        for draws in pairs.values():
            assert stats.kstest(draws, stats.beta(shape, shape, -1, 2).cdf).pvalue > 1e-3


@pytest.mark.parametrize("name", ["phi", "premium"])
def test_a_correlation_has_the_sign_of_the_parameter_and_not_of_its_latent(table, name):
    plan = planned(table, af.Model("reu", correlate=[name, "rho"]))[0]
    rng = np.random.default_rng(1)
    draw = {k: x[0] for k, x in draw_priors(plan, (1,), rng, people=False).items()}
    draw["correlation_vine"] = np.array([0.85])
    people = draw_people(plan, draw, pd.DataFrame(index=range(4000)), rng)
    rising = people["phi"] if name == "phi" else -people["phi"]
    r = 2 * np.sin(np.pi / 6 * stats.spearmanr(rising, people["rho"]).statistic)
    assert abs(r) == pytest.approx(0.7, abs=0.03)
    assert correlations(plan, draw)[name, "rho"] == pytest.approx(r, abs=0.03)


def test_under_the_priors_a_persons_real_scores_say_nothing_about_them(table):
    prior = draw_priors(planned(table, FOUR)[0], (20_000,), np.random.default_rng(1))
    mu, sigma = prior["aversion_mu"], prior["aversion_sigma"]
    for own in prior["aversion"].T:
        assert stats.kstest((np.arctanh(own) - mu) / sigma, "norm").pvalue > 1e-3


def test_people_are_drawn_given_the_measures_that_they_have(table):
    plan, rng = planned(table, FOUR)[0], np.random.default_rng(1)
    draw = {k: x[0] for k, x in draw_priors(plan, (1,), rng, people=False).items()}
    r = correlations(plan, draw)
    [lacking] = (part for part in conditionals(plan, draw) if 1 in part.people)
    assert lacking.people.tolist() == [1, 4]
    score = stats.zscore(PEOPLE["anxiety"])[1] - draw["measure.2_coefficients"].item()
    score /= draw["measure.2_spreads"].item()
    sigma, slope = draw["aversion_sigma"], r["aversion", "anxiety"]
    assert lacking.means[0, 0] == pytest.approx(draw["aversion_mu"] + sigma * slope * score)
    assert lacking.root[0, 0] == pytest.approx(sigma * np.sqrt(1 - slope**2))
    assert np.array_equal(
        np.isnan(draw_measures(plan, draw, rng).correlation.scores),
        np.isnan(plan.correlation.scores),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "centred"),
    [
        ({"correlate": ["sensitivity", "aversion", "rho"]}, True),
        ({"correlate": ["anxiety", "rho"], "formula": "rho ~ group + (1 | site)"}, False),
        ({"formula": ["aversion ~ (1 | scanner)", "lapse ~ (1 | site)"]}, False),
    ],
    ids=["parameters", "a measure and a formula", "groupings"],
)
def test_fit_samples_the_density_of_the_plain_model(table, settings, centred):
    table = table.assign(scanner=np.resize(["old", "new", "third"], len(table)))
    assert_same_density(table, af.Model("maxmin", **settings), centred)


def test_a_lacking_measure_is_an_unknown_with_the_density_of_a_known_one(table):
    plan, observed = planned(table, FOUR)
    age, anxiety = plan.correlation.measures
    filled = age.scored([0.3 if score is None else score for score in age.scores])
    whole = replace(plan, correlation=replace(plan.correlation, measures=(filled, anxiety)))
    lacks, has = (build_density(each, observed).model for each in (plan, whole))
    rng = np.random.default_rng(1)
    point = {k: rng.normal(0, 0.3, x.shape) for k, x in has.initial_point(0).items()}
    guessed = point | {"people.lacking": np.full(2, 0.3)}
    flat = [np.concatenate([guessed[x.name] for x in each.value_vars]) for each in (lacks, has)]
    assert Flat(lacks, []).logp(flat[0]) == pytest.approx(Flat(has, []).logp(flat[1]))


def test_reliability_is_that_of_classical_test_theory(table):
    """With a true variance of 1 and an error variance of 0.5, it is 2/3."""
    plan, observed = planned(table, af.Model("neutral", fixed={"rho": 1.0, "lapse": 0.0}))
    n, rng = 3000, np.random.default_rng(1)
    measured = rng.normal(0, 1.5**0.5, n)
    latents = rng.normal(measured / 1.5, 3**-0.5, (1, 200, n)) + rng.normal(size=(1, 200, 1))
    draws = {"sensitivity": 100 / (1 + np.exp(-latents)), "sensitivity_sigma": np.ones((1, 200))}
    found = reliability_table(replace(plan, subjects=tuple(map(str, range(n)))), draws, observed)
    assert found["median"].item() == pytest.approx(2 / 3, abs=0.02)


def test_each_option_is_valued_with_the_attitude_to_its_own_source(sources):
    plan, observed = planned(sources, af.Model("maxmin", fixed={"rho": 1.0}))
    term = plan.terms["aversion"]
    assert term.predictors["source"].levels == ("conflict", "vague")
    draws = draw_priors(plan, (1, 1), np.random.default_rng(1))
    aversion = {
        row.level: row.draws.ravel() for row in term.subjects(draws, plan.subjects, observed)
    }
    person = pd.Index(plan.subjects).get_indexer(sources["subject"])

    def value(side):
        low, high, source = (sources[side + name] for name in ("p_low", "p_high", "source"))
        attitude = np.where(
            source == "vague", aversion["vague"][person], aversion["conflict"][person]
        )
        return ((low + high) / 2 - attitude * (high - low) / 2) * sources[f"{side}prize"]

    scale = sources[["prize", "ref_prize"]].max(axis=1)
    predicted = Evaluator(plan, draws).predictions(observed)[0]
    np.testing.assert_allclose(predicted, (value("") - value("ref_")) / scale, atol=1e-9)


def test_simulated_people_prefer_the_source_that_they_are_less_averse_to():
    truth = {"aversion": {"conflict": 0.6, "vague": 0.1}, "sensitivity": 10, "rho": 1, "lapse": 0}
    study = af.simulate("maxmin", "two-sources", 400, truth=truth, seed=1)
    alike = study.trials.table.query("prize == 20 and p_low == ref_p_low == 0.1")
    vague = alike["choice"] == (alike["source"] == "vague")
    assert vague.mean() == pytest.approx(1 / (1 + np.exp(-10 * 0.5 * 0.4)), abs=0.02)
    rows = study.truth.query("subject == '' and parameter == 'aversion'")
    assert dict(zip(rows["level"], rows["value"], strict=True)) == truth["aversion"]


def test_the_formula_for_sources_is_added_to_others_and_can_be_declined(sources):
    grouped = sources.assign(group=sources["subject"] > "s2")
    alone = sources.drop(columns="ref_source").assign(in_list=0)
    added = planned(grouped, af.Model("maxmin", formula="aversion ~ group"))[0]
    assert added.terms["aversion"].terms == ((), ("group",), ("source",))
    assert not planned(sources, af.Model("maxmin", formula="aversion ~ 1"))[0].predictors
    assert not planned(alone, "maxmin")[0].predictors
    capitals = sources.rename(columns={"source": "Source", "ref_source": "Ref_Source"})
    assert planned(capitals, "maxmin")[0].counterparts == {"source": "ref_source"}


def test_people_who_lack_a_predictor_are_left_out_on_request_and_named(table):
    model = af.Model("maxmin", formula="aversion ~ age")
    with pytest.raises(af.InputError, match="--drop-missing"):
        planned(table, model)
    trials, [said] = without_missing(af.read(table), model)
    assert set(trials.table["subject"]) == set("acdf")
    assert said == "Left out, as asked, 2 subjects with no age: b, e."
    assert said in trials.describe()


@pytest.mark.parametrize(
    ("settings", "columns", "message"),
    [
        ({"correlate": "aversion"}, {}, "needs two names"),
        ({"correlate": ["age", "anxiety"]}, {}, "one must be a parameter"),
        ({"correlate": ["aversion", "anxeity"]}, {}, "anxiety"),
        ({"correlate": ["aversion", "premium"]}, {}, "with itself"),
        ({"correlate": ["aversion", "lapse"]}, {}, "everybody shares it"),
        ({"correlate": ["aversion", "prize"]}, {}, "changes within subject"),
        ({"correlate": ["aversion", "site"]}, {}, "3 categories"),
        ({"correlate": ["aversion", "x"]}, {"x": [1, 2, 3, 4, 5, 999]}, "Leave the cell blank"),
        ({"correlate": ["aversion", "sensitivity"]}, {"sensitivity": range(6)}, "both a param"),
        ({"correlate": ["aversion", "x"]}, {"x": [1, 2, 3, 4, 5, "refused"]}, "'refused'"),
        ({"correlate": ["rho", "anxiety", "x"]}, {"x": PEOPLE["anxiety"] * 2}, "follows from"),
        ({"correlate": ["rho", "anxiety"], "formula": "rho ~ anxiety"}, {}, "in the formula"),
        ({"formula": "rho ~ (1 | x)"}, {"x": list("uvwxyz")}, "of their own"),
        ({"formula": "rho ~ (1 | x)"}, {"x": list("aAabbb")}, "only in case"),
        ({"formula": "rho ~ group + (group | site)"}, {}, "intercept alone"),
        ({"formula": "rho ~ (1 | site/group)"}, {}, "one column"),
        ({"formula": "rho ~ site + (1 | site)"}, {}, "both a predictor and a grouping"),
    ],
)
def test_what_cannot_be_estimated_is_refused(table, settings, columns, message):
    table = table.merge(PEOPLE[["subject"]].assign(**columns))
    with pytest.raises(af.InputError, match=message):
        planned(table, af.Model("maxmin", **settings))


def described(plan, rows, known=False):
    """Return the Plan for the people of some new rows."""
    rng, subject = np.random.default_rng(1), rows["subject"]
    columns = new_columns(plan, rows, rows.assign(response="choice"), pd.Series(known, rows.index))
    draws = draw_priors(plan, (1,), rng, people=False)
    return for_new_people(plan, draws, columns.assign(subject=subject), rng)[0]


def test_a_new_persons_site_and_score_count_on_whichever_row_they_stand(table):
    model = af.Model("maxmin", formula="rho ~ (1 | site)", correlate=["rho", "anxiety"])
    plan = planned(table, model)[0]
    rows = pd.DataFrame(
        {
            "subject": list("mmnn"),
            "site": [None, "y", "NA", None],
            "anxiety": [None, 60, None, None],
        }
    )
    theirs = described(plan, rows)
    assert theirs.coded["site"].by_subject == (1, 3)
    np.testing.assert_allclose(theirs.correlation.scores, [[plan.correlation.scores[0, 5], np.nan]])
    with pytest.raises(af.InputError, match="only in case or spaces: 'y', 'Y'"):
        described(plan, rows.assign(site="Y"))
    with pytest.raises(af.InputError, match="site differs from the fit's for subject a\\."):
        described(plan, rows.assign(subject=list("aadd"), site="y"), known=True)


def test_what_a_users_predict_reads_cannot_depend_on_the_source(sources, tmp_path):
    """It would get the lottery's source alone, whatever the reference option's is."""
    gambler = example("gambler", tmp_path)
    assert planned(sources, af.Model(gambler))[0].terms["aversion"].terms == ((), ("source",))
    with pytest.raises(af.InputError, match="bias applies to a whole trial"):
        planned(sources, af.Model(gambler, formula="bias ~ source"))
    with pytest.raises(af.InputError, match="Only an attitude"):
        af.simulate(gambler, "two-sources", truth={"bias": {"vague": 0.1}}, seed=1)


def test_a_design_check_says_that_it_takes_all_sources_alike():
    assert "all sources alike" in af.check_design("two-sources", "maxmin").messages[-1]


def test_what_sources_cannot_mean_is_refused(sources):
    with pytest.raises(af.InputError, match="applies to a whole trial"):
        planned(sources, af.Model("maxmin", formula="rho ~ source"))
    with pytest.raises(af.InputError, match="needs the lottery's source"):
        af.read(sources.drop(columns="source"))
    with pytest.raises(af.InputError, match="may leave it blank"):
        af.read(sources.assign(ref_source=sources["ref_source"].mask(sources.index == 3)))
    with pytest.raises(af.InputError, match="source 'vage'"):
        af.simulate("maxmin", "two-sources", truth={"aversion": {"vage": 0.1}}, seed=1)
