import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ambiguity_fit as af
from ambiguity_fit.analysis.evidence import bayes_factors
from ambiguity_fit.cli.main import main
from ambiguity_fit.reporting.finding import finding_of

MODEL = af.Model(
    "maxmin",
    formula=["aversion ~ group * drug + age", "noise ~ 1"],
    correlate=["aversion[on]", "aversion[off]", "anxiety"],
)


@pytest.fixture(scope="module")
def trial():
    """The drug raises patients' aversion alone. Anxiety goes with aversion on the drug alone."""
    rng, n = np.random.default_rng(1), 40
    off, on = rng.normal(0.3, 0.25, (2, n))
    people = pd.DataFrame({"subject": range(n), "group": ["control", "patient"] * (n // 2)})
    people = people.assign(age=rng.integers(20, 60, n), anxiety=on + rng.normal(0, 0.1, n))
    on = on + 0.5 * (people["group"] == "patient")
    visits = [people.assign(drug=k, aversion=np.tanh(x)) for k, x in (("off", off), ("on", on))]
    study = af.simulate("maxmin", "narrow-masks", pd.concat(visits), seed=1)
    return af.fit(study.trials, MODEL, seed=1, draws=500, quiet=True)


def test_simple_effects_are_differences_between_the_groups_own_levels(trial):
    table = af.contrast(trial, "aversion", of="drug", within="group", rope=0.15).set_index("within")
    draws = trial.draws("aversion")
    for group in ("control", "patient"):
        change, row = draws[f"{group}, on"] - draws[f"{group}, off"], table.loc[f"group={group}"]
        expected = [*change.quantile([0.5, 0.025, 0.975]), (change.abs() < 0.15).mean()]
        assert row[["median", "lower", "upper", "p_within_rope"]].tolist() == pytest.approx(
            expected
        )
    control, patient = table["bayes_factor"]
    assert control < 1 and patient > 100 and table.loc["group=patient", "lower"] > 0.2


@pytest.mark.parametrize("name", ["aversion", "premium"])
@pytest.mark.parametrize("of", ["drug", "age"])
def test_the_average_is_the_fits_own_effect(trial, name, of):
    row, ends = af.contrast(trial, name, of).iloc[0], ["median", "lower", "upper"]
    effect = trial.effects().set_index(["parameter", "term"]).loc[name, row["term"]]
    assert row["within"] == "" and row[ends].tolist() == pytest.approx(effect[ends].tolist())


@pytest.mark.parametrize("estimate", [0.0, 0.1, 0.2, 0.3, 0.4])
def test_the_bayes_factor_is_the_closed_form_for_a_normal_mean(estimate):
    error, prior = 0.125, 1.0
    variance = 1 / (error**-2 + prior**-2)
    draws = np.random.default_rng(1).normal(estimate * variance / error**2, variance**0.5, 4000)
    under = [stats.norm.pdf(estimate, 0, np.hypot(error, k * prior)) for k in (1, 0.5, 2)]
    expected = np.divide(under, stats.norm.pdf(estimate, 0, error))
    tolerance = 0.1 if estimate < 2 * error else 0.25  # few draws lie in a tail
    assert list(bayes_factors(draws, prior).values()) == pytest.approx(expected, rel=tolerance)


def test_the_bayes_factor_holds_for_a_skewed_posterior():
    posterior = stats.skewnorm(3, -0.1, 0.3)
    found = bayes_factors(posterior.rvs(4000, random_state=1), 1.0)["bayes_factor"]
    assert found == pytest.approx(stats.norm.pdf(0) / posterior.pdf(0), rel=0.1)


def test_the_report_has_simple_effects_and_never_says_that_there_is_no_effect(trial, tmp_path):
    said = " ".join(finding_of(trial))
    assert "drug[on - off] on aversion within group=patient is" in said
    page = af.report(trial, tmp_path).read_text("utf-8")
    assert "Simple effects" in page and "No clear difference" in page
    assert "no effect" not in page.lower()
    assert "group=patient" in af.table(trial, "simple-effects")


def test_the_command(trial, tmp_path, capsys):
    trial.save(path := str(tmp_path / "fit.nc"))
    asked = ["contrast", path, "premium", "--of", "drug", "--within", "group=patient"]
    assert main([*asked, "--within", "age=30", "--rope", "-1", "2"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert table[["within", "p_within_rope"]].to_numpy().tolist() == [["group=patient, age=30", 0]]
    out = str(tmp_path / "scatter.svg")
    assert main(["figure", path, "scatter", "--out", out, "--label", "anxiety=Worry"]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("noise", "drug"), "Unknown parameter with predictors 'noise'"),
        (("aversion", "dose"), "Unknown predictor of aversion"),
        (("aversion", "drug", "site"), r"aversion ~ drug \* site"),
        (("aversion", "drug", "group=patients"), "Did you mean 'patient'"),
        (("aversion", "drug", {"age": 300}), "cannot be 300"),
        (("aversion", "drug", None, -0.1), "rope is a positive number"),
    ],
)
def test_refusals(trial, arguments, message):
    with pytest.raises(af.InputError, match=message):
        af.contrast(trial, *arguments)


def test_draws_are_those_of_the_tables(trial):
    for table, labels in ((trial.group(), "level"), (trial.effects(), "term")):
        for row in table.itertuples():
            draws = trial.draws(row.parameter)[getattr(row, labels) or "overall"]
            assert draws.median() == pytest.approx(row.median)
    own = trial.subjects().query("parameter == 'premium' and level == 'on'").set_index("subject")
    medians = trial.draws("premium", subjects=True)["on"].median()
    np.testing.assert_allclose(medians[own.index], own["median"])


def test_each_condition_has_correlations_of_its_own(trial, tmp_path):
    pairs = trial.correlations().set_index(["first", "second"])
    assert pairs.loc[("aversion (on)", "anxiety"), "lower"] > 0.6
    for pair in [("aversion (on)", "aversion (off)"), ("aversion (off)", "anxiety")]:
        assert pairs.loc[pair, "lower"] < 0 < pairs.loc[pair, "upper"]
    assert "aversion_reliability" not in set(trial.group()["parameter"])
    trial.save(tmp_path / "fit.nc")
    assert (
        af.load(tmp_path / "fit.nc")
        .correlations(partial=True)
        .equals(trial.correlations(partial=True))
    )


@pytest.mark.parametrize(
    ("formula", "names", "message"),
    [
        ((), ["aversion[on]", "anxiety"], "no conditions"),
        ("aversion ~ drug", ["aversion[onn]", "anxiety"], "Did you mean 'on'"),
        ("aversion ~ drug", ["aversion[on]", "aversion"], "with itself"),
        ("aversion ~ drug + (1 | subject)", ["aversion[on]", "anxiety"], "correlate perfectly"),
    ],
)
def test_conditions_that_cannot_be_correlated(trial, formula, names, message):
    with pytest.raises(af.InputError, match=message):
        af.fit(trial.trials, "maxmin", formula=formula, correlate=names, seed=1)


def test_figures_keep_unlike_trials_apart_and_take_labels(trial):
    assert [len(ax.lines) for ax in af.plot_stated_values(trial).axes] == [3, 3]
    figure = af.plot_stated_values(trial, "drug", overlay=True, log=True)
    [panel] = figure.axes
    assert panel.get_xscale() == "log"
    af.relabel(figure, {"on": "Drug $1"}, xlabel="Cover")
    names = [text.get_text() for text in figure.legends[0].get_texts()]
    assert names[:2] == ["off", r"Drug \$1"] and panel.get_xlabel() == "Cover"
    conditions = af.relabel(af.plot_conditions(trial), {"off": "Placebo"})
    conditions.draw_without_rendering()
    assert conditions.axes[0].get_xticklabels()[0].get_text() == "Placebo"
    with pytest.raises(af.InputError, match="Unknown label 'dose'"):
        af.relabel(figure, {"dose": "x"})
