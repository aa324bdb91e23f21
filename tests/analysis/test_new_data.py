"""New people and trials are held against the fit's own ranges and units."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.analysis.people import scoring
from ambiguity_fit.model.planning import planned

CASES = Path(__file__).parents[1] / "cases"


@pytest.fixture(scope="module")
def fit():
    model = af.Model("maxmin", formula="aversion ~ age", options={"utility": "power"})
    return af.fit(CASES / "score-range.csv.gz", model, seed=1, draws=200, tune=200, quiet=True)


@pytest.fixture
def new():
    return pd.read_csv(CASES / "score-range-new-true-ages.csv.gz")


@pytest.mark.parametrize("use", [af.score, af.predict])
@pytest.mark.parametrize("name", ["new", "new-months"])
def test_an_age_that_the_fit_has_not_seen_is_refused(fit, use, name):
    ages = fit.trials.table["age"]
    with pytest.raises(af.InputError, match=f"age is .* runs from {ages.min()} to {ages.max()}"):
        use(fit, CASES / f"score-range-{name}.csv.gz")


@pytest.mark.parametrize("use", [af.score, af.predict])
@pytest.mark.parametrize("factor", [100, 0.01])
def test_amounts_in_another_unit_are_refused(fit, new, use, factor):
    with pytest.raises(af.InputError, match="Give amounts in the fit's unit"):
        use(fit, new.assign(prize=new["prize"] * factor, ref_prize=new["ref_prize"] * factor))


def test_a_little_beyond_the_fit_is_allowed(fit, new):
    older = new.assign(age=fit.trials.table["age"].max() + 3, prize=2 * new["prize"])
    assert af.predict(fit, older)["predicted"].between(0, 1).all()


def test_a_person_is_judged_alike_whoever_else_is_in_the_file(fit, new):
    odd = pd.concat([new[new["subject"] == "ns000"]] * 8).assign(subject="first")
    odd["choice"] = (odd["p_low"] < odd["p_high"]).astype(int)
    alone = af.score(fit, new).set_index(["subject", "parameter"])
    beside = af.score(fit, pd.concat([odd, new], ignore_index=True))
    beside = beside.set_index(["subject", "parameter"]).loc[alone.index]
    pd.testing.assert_frame_equal(beside, alone, atol=1e-6)


def test_few_particles_determine_nothing_and_python_says_so(fit, new, monkeypatch):
    monkeypatch.setattr(scoring, "effective_size", lambda weights: np.ones(weights.shape[1]))
    monkeypatch.setattr(scoring, "_MOST_EFFORT", 1)
    with pytest.warns(UserWarning, match="few particles"):
        assert not af.score(fit, new)["determined"].any()


@pytest.mark.parametrize("name", ["invents", "hides"])
@pytest.mark.parametrize(
    "asked", [{"correlate": ["aversion", "anx"]}, {"formula": "aversion ~ anx"}]
)
def test_one_typo_decides_no_correlation_or_slope(name, asked):
    with pytest.raises(af.InputError, match=r"anx is (440|275) for subject s\d+, and otherwise"):
        af.fit(CASES / f"corr-outlier-{name}.csv.gz", "maxmin", seed=1, **asked)


def plan_with(scores):
    people = pd.DataFrame({"subject": map(str, range(len(scores))), "anx": scores})
    trials = people.merge(pd.DataFrame({"p": 0.5, "ambiguity": [0.2, 0.8]}), how="cross")
    return planned(
        af.Model("maxmin", formula="aversion ~ anx"), af.read(trials.assign(matching_p=0.4))
    )


def test_two_typos_do_not_hide_each_other():
    with pytest.raises(af.InputError, match="anx is 410, 390"):
        plan_with([*np.linspace(20, 60, 40), 410, 390])


@pytest.mark.parametrize("size", [6, 20, 200])
def test_honest_scores_are_not_refused(size):
    rng = np.random.default_rng(size)
    for draw in (rng.normal, rng.uniform, lambda size: rng.gamma(4, size=size)):
        assert "anx" in plan_with(draw(size=size))[0].predictors


@pytest.mark.parametrize(
    ("agent", "names"), [("reu", {"phi": 1}), ("neo-additive", {"aversion": 0, "insensitivity": 0})]
)
def test_with_no_mask_no_attitude_is_estimated(new, agent, names):
    plan, _ = planned(af.Model(agent), af.read(new.query("p_low == p_high")))
    assert plan.fixed.items() >= names.items() and "rho" in plan.estimates
    assert f"{min(names)}: not estimated, because no trial has a mask" in " ".join(plan.decisions)


def test_a_fit_with_no_mask_predicts_none(new):
    known = new.query("p_low == p_high")
    fit = af.fit(known, "maxmin", seed=1, draws=20, tune=40, quiet=True)
    assert len(af.predict(fit, known)) == len(known)
    with pytest.raises(af.InputError, match="no trial with a mask"):
        af.predict(fit, new)
    with pytest.raises(af.InputError, match="did not estimate aversion"):
        af.adaptive(fit, "levy")


@pytest.mark.parametrize(
    ("layout", "options", "said"),
    [
        ('[drop]\nstatus = "withdrawn"', {}, "We excluded 5 further participants by their status."),
        ("[drop]\nmood = ''", {}, "We excluded 36 further trials by their mood."),
        (
            "",
            {"formula": "aversion ~ mood", "drop_missing": True},
            "We excluded 36 further trials with no mood.",
        ),
    ],
)
@pytest.mark.slow
def test_the_methods_say_who_and_what_was_left_out(tmp_path, layout, options, said):
    (tmp_path / "layout.toml").write_text(layout)
    trials = af.read(CASES / "methods-drop.csv.gz", tmp_path / "layout.toml")
    fit = af.fit(trials, "maxmin", seed=1, draws=20, tune=40, quiet=True, **options)
    fit.save(tmp_path / "fit.nc")
    assert said in af.methods(tmp_path / "fit.nc")[0]
