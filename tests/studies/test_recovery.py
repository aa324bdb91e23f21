from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ambiguity_fit as af
from ambiguity_fit.cli.main import main
from ambiguity_fit.studies.recovery_tables import Recovery
from ambiguity_fit.studies.scenario import make_scenario
from ambiguity_fit.studies.store import Results

SHORT = ["--draws", "100", "--tune", "200", "--chains", "2", "--cores", "1", "--seed", "1"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, standard_fit):
    out = tmp_path_factory.mktemp("recovery")
    assert (
        main(["recover", "--design", "one-colour", "--replicates", "2", "--out", str(out), *SHORT])
        == 3
    )
    return out


@pytest.mark.slow
def test_says_that_r_is_high_and_yet_phi_is_not_determined(folder):
    table = pd.read_csv(folder / "recovery.csv").set_index(["parameter", "scope"])
    assert table.columns[:5].tolist() == [
        "correlation",
        "bias",
        "rmse",
        "coverage",
        "interval_width",
    ]
    assert table.loc[("phi", "subject"), "correlation"].item() > 0.9
    assert table.loc[("phi", "group"), "determined"].item() == 0
    messages = " ".join(af.load_study(folder).messages)
    assert "and yet group phi is NOT determined" in messages and "other colour" in messages
    assert "2 of 2 simulated experiments did not converge" in messages


def made_up(records):
    settings = {"conditions": ["g"], "fitted": {"f": {}}}
    return Recovery.of(Results("recovery", settings, 0, records))


def test_the_measures_against_their_closed_forms():
    rng, records = np.random.default_rng(0), []
    for number in range(60):
        keys = {"subject": [f"s{i}" for i in range(50)] * 2, "parameter": ["a"] * 50 + ["b"] * 50}
        keys["level"] = [""] * 100
        a, b = rng.normal(size=(2, 50))
        median = np.r_[a + 0.3 + 0.4 * rng.normal(size=50), 0.6 * b - 0.8 * a]
        estimates = {
            "median": median,
            "lower": median - 0.7,
            "upper": median + 0.7,
            "determined": True,
        }
        fit = {"estimates": keys | estimates, "unlike": [], "ridges": []}
        common = {"number": number, "condition": 0, "seed": 0, "converged": True}
        records.append(common | {"truth": keys | {"value": np.r_[a, b]}, "fits": {"f": fit}})
    result = made_up(records)
    row = result.table.iloc[0]
    expected = {"correlation": 1.16**-0.5, "bias": 0.3, "rmse": 0.5, "coverage": 0.8413 - 0.0062}
    for name, value in expected.items():
        assert row[name] == pytest.approx(value, abs=3.5 * row[f"{name}_mcse"])
    assert row["bias_mcse"] == pytest.approx(0.4 / 3000**0.5, rel=0.3)
    assert row["interval_width"] == pytest.approx(1.4)
    crossed = result.tradeoffs.set_index(["true", "estimated"])["correlation"]
    assert crossed["a", "b"] == pytest.approx(-0.8, abs=0.03)
    assert any("too seldom: subject a" in message for message in result.messages)


def test_a_study_in_which_everything_failed_says_so():
    result = made_up([{"number": 1, "condition": 0, "seed": 0, "error": "no memory"}])
    assert result.table.empty and not result.sound
    assert "no memory" in str(result)


def test_a_saved_fit_gives_its_design_and_its_population(standard_fit):
    study = make_scenario(None, standard_fit, 1000).simulate(1)
    assert len(study.trials.table) == 60_000
    truth = study.truth.set_index(["subject", "parameter", "level"])["value"]
    group = standard_fit.group().set_index(["parameter", "level"])["median"]
    assert truth["", "belief_a", "A"] == pytest.approx(group["belief_a", "A"])
    below, median, above = truth.drop("").xs("phi", level=1).quantile([0.16, 0.5, 0.84])
    assert median == pytest.approx(group["phi", ""], abs=0.1)
    assert (above - below) / 2 == pytest.approx(group["phi_sd", ""], rel=0.1)


def test_a_saved_fit_with_a_formula_gives_its_effects(clinic_fit):
    study = make_scenario(None, clinic_fit).simulate(1)
    truth = study.truth.query("parameter == 'aversion'").set_index(["subject", "level"])["value"]
    fitted = clinic_fit.effects().iloc[0]
    assert truth["", fitted["term"]] == pytest.approx(fitted["median"], abs=0.02)
    masked = (
        study.trials.table.query("p_low < p_high and prize > 5").groupby("group")["choice"].mean()
    )
    assert masked["patient"] < masked["control"]


def test_a_saved_fit_of_one_person_with_a_formula_gives_that_persons_estimates():
    visits = pd.DataFrame({"subject": "a", "drug": ["off", "on"]})
    trials = af.simulate("maxmin", "levy", visits, seed=1).trials
    model = af.Model("maxmin", formula=["aversion ~ drug", "rho + sensitivity ~ 1"])
    fit = af.fit(trials, model, seed=1, draws=100, tune=150, chains=2, quiet=True)
    truth = make_scenario(None, fit).simulate(1).truth.set_index(["parameter", "level"])["value"]
    assert truth["rho", ""] == pytest.approx(np.median(fit.draws("rho", subjects=True)))


def test_studies_stored_by_every_release_open_whole():
    stored = Path(__file__).parents[1] / "stored"
    for kind in ("recovery", "calibration", "power"):
        table = af.load_study(stored / f"format-1-{kind}").table
        written = pd.read_csv(stored / f"format-1-{kind}" / f"{kind}.csv").select_dtypes(float)
        numbers = written.dropna(axis=1, how="all")
        pd.testing.assert_frame_equal(table[numbers.columns], numbers, check_dtype=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fit_with": "grether"}, "explains inference trials"),
        ({"formula": "phi ~ group"}, "Unknown column"),
        ({"model": ["reu", "maxmin"], "truth": {"psi": 1}}, "Unknown parameter"),
        ({"replicates": 0}, "replicates must be"),
        ({"draws": 1}, "draws must be"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(arguments, message, tmp_path):
    with pytest.raises(af.InputError, match=message):
        af.recover(**arguments, subjects=3, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
